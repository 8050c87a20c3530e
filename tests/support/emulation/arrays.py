"""Arrays that hold NumPy data but allow only what CuPy's arrays allow."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import numpy as np

CUPY_API = json.loads(Path(__file__).with_name("cupy_api.json").read_text())
"""The names that CuPy 14.0 shares with NumPy, each with its keywords where they can be read."""


@dataclass
class DeviceTrace:
    """A record of the emulated device's launches and transfers to the host."""

    events: list = field(default_factory=list)  # a kernel's name, or "sync" for a transfer
    max_transfer_size: int = 0  # elements

    def clear(self):
        self.events, self.max_transfer_size = [], 0

    def record_transfer(self, size):
        self.events.append("sync")
        self.max_transfer_size = max(self.max_transfer_size, size)


device_trace = DeviceTrace()


def unwrap_argument(value):
    """Return the NumPy data of an argument; raise TypeError for a host array."""
    if isinstance(value, DeviceArray):
        return value._data
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(unwrap_argument, value))
    if isinstance(value, slice):
        bounds = (value.start, value.stop, value.step)
        return slice(*(end if end is None else int(end) for end in bounds))
    if hasattr(value, "__array__") and not isinstance(value, np.generic | type):
        raise TypeError(f"a host {type(value).__name__} is mixed with arrays on the device")
    return value


def wrap_result(value):
    """Wrap a NumPy result as CuPy returns it: even a scalar stays on the device."""
    if isinstance(value, np.ndarray | np.generic):
        return DeviceArray(np.asarray(value))
    if isinstance(value, list | tuple):
        return tuple(map(wrap_result, value))
    return value


def wrap_function(name, function):
    """Wrap `function` as the CuPy function `name`, which takes and returns device arrays."""
    keywords = CUPY_API[name] and CUPY_API[name].split()

    def wrapper(*arguments, **options):
        if keywords is not None and (unknown := set(options) - set(keywords)):
            raise TypeError(f"CuPy's {name} does not take {sorted(unknown)}")
        options = {key: unwrap_argument(value) for key, value in options.items()}
        with np.errstate(all="ignore"):
            return wrap_result(function(*unwrap_argument(arguments), **options))

    return wrapper


def perturb_last_bit(function):
    """Wrap `function` to change the last bit of non-integer results, as a GPU's libm may."""

    def wrapper(*arguments, **options):
        result = np.asarray(function(*arguments, **options))
        if result.dtype.kind == "f":
            np.nextafter(result, 0, out=result, where=result != np.rint(result))
        return result

    return wrapper


def _sum(array, axis=None, *arguments, **options):
    # A GPU adds in another order than NumPy, so a result must not depend on it.
    return np.sum(np.flip(array, axis) if np.ndim(array) else array, axis, *arguments, **options)


def _argsort(array, axis=-1, kind=None):
    if kind not in (None, "stable"):
        raise ValueError("CuPy's sorts are stable, and take no other kind")
    return np.argsort(array, axis, kind="stable")


def _repeat(array, repeats, axis=None):
    if isinstance(repeats, np.ndarray):
        raise ValueError("CuPy's repeat takes no array of counts")
    return np.repeat(array, repeats, axis)


METHODS = {"sum": _sum, "argsort": _argsort, "repeat": _repeat}


class DeviceArray:
    __slots__ = ("__weakref__", "_data")
    __array_priority__ = 100
    __hash__ = None

    def __init__(self, data):
        if data.dtype.kind not in "biufc":
            raise ValueError(f"CuPy has no arrays of {data.dtype}")
        self._data = data

    def __getattr__(self, name):
        if name.startswith("_") or f"ndarray.{name}" not in CUPY_API:
            raise AttributeError(f"CuPy's arrays have no {name}")
        member = getattr(np.ndarray, name)
        if not callable(member):
            return wrap_result(getattr(self._data, name))
        method = wrap_function(f"ndarray.{name}", METHODS.get(name, member))
        return lambda *arguments, **options: method(self, *arguments, **options)

    @property
    def data(self):
        return SimpleNamespace(ptr=self._data.ctypes.data)

    def get(self):
        device_trace.record_transfer(self._data.size)
        return self._data.copy()

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed; use to_host")

    def __array_ufunc__(self, ufunc, method, *arguments, **options):
        from tests.support.emulation.namespace import cupy

        return getattr(getattr(cupy, ufunc.__name__), method)(*arguments, **options)

    def __array_function__(self, function, types, arguments, options):
        from tests.support.emulation.namespace import cupy

        module = cupy.linalg if function.__module__ == "numpy.linalg" else cupy
        return getattr(module, function.__name__)(*arguments, **options)

    def __getitem__(self, index):
        return wrap_result(self._data[unwrap_argument(index)])

    def __setitem__(self, index, value):
        index, value = unwrap_argument(index), unwrap_argument(value)
        if isinstance(value, list | tuple):
            raise ValueError("CuPy cannot fill an array from a list")
        if np.ndim(value) == 1 and isinstance(index, np.ndarray) and index.dtype.kind in "iu":
            # Of two writes to one index, NumPy keeps the last and a GPU keeps either.
            index, value = (index[::-1], value[::-1]) if self.ndim == 1 else (index, value)
        self._data[index] = value

    def __len__(self):
        return len(self._data)

    def __iter__(self):
        return (self[position] for position in range(len(self)))

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __format__(self, spec):
        return format(self.get(), spec)

    def __repr__(self):
        return f"DeviceArray({self._data!r})"

    def __reduce__(self):
        return DeviceArray, (self.get(),)


def _make_operator(name):
    def apply_operator(self, *others):
        if any(isinstance(other, list | tuple) for other in others):
            raise TypeError("CuPy's operators take no lists")
        with np.errstate(all="ignore"):
            method = getattr(self._data, name)
            result = (perturb_last_bit(method) if "pow" in name else method)(
                *unwrap_argument(others)
            )
        return self if result is self._data else wrap_result(result)

    return apply_operator


_BINARY_OPERATORS = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and",
    "or",
    "xor",
    "lshift",
    "rshift",
]
_OTHER_OPERATORS = [
    "lt",
    "le",
    "gt",
    "ge",
    "eq",
    "ne",
    "neg",
    "pos",
    "abs",
    "invert",
    "matmul",
    "rmatmul",
    "divmod",
]
for _name in [
    prefix + name for name in _BINARY_OPERATORS for prefix in ("", "r", "i")
] + _OTHER_OPERATORS:
    setattr(DeviceArray, f"__{_name}__", _make_operator(f"__{_name}__"))
