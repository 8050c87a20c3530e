"""A substitute for the `cupy` module: NumPy's functions, with the restrictions of CuPy 14.0."""

from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

import numpy as np

from tests.support.emulation.arrays import (
    CUPY_API,
    METHODS,
    DeviceArray,
    perturb_last_bit,
    unwrap_argument,
    wrap_function,
    wrap_result,
)
from tests.support.emulation.launching import RawModule

DEVICE_MEMORY_BYTES = 8 * 2**30

# The types for which CuPy has an atomic operation.
_ATOMIC_DTYPES = dict.fromkeys(
    ("add", "maximum", "minimum"), ("int32", "uint32", "uint64", "float32", "float64")
) | dict.fromkeys(("bitwise_and", "bitwise_or"), ("int32", "int64", "uint32", "uint64"))
_INEXACT = ("exp", "exp2", "expm1", "log", "log1p", "log2", "power", "sin", "cos", "tanh")
_UFUNC_METHODS = {
    "reduce": ("add", "multiply"),
    "accumulate": ("add", "multiply"),
    "reduceat": ("add",),
}


class Ufunc:
    def __init__(self, name):
        self._name, self._ufunc = name, getattr(np, name)
        self._function = perturb_last_bit(self._ufunc) if name in _INEXACT else self._ufunc

    def __call__(self, *arguments, **options):
        if "where" in options or any(isinstance(value, list | tuple) for value in arguments):
            raise TypeError(f"CuPy's {self._name} takes no lists and no where")
        return wrap_function(self._name, self._function)(*arguments, **options)

    def at(self, array, index, values):
        if array.dtype.name not in _ATOMIC_DTYPES.get(self._name, ()):
            raise TypeError(f"CuPy has no {self._name}.at for {array.dtype}")
        self._ufunc.at(*unwrap_argument((array, index, values)))

    def __getattr__(self, method):
        if method != "outer" and self._name not in _UFUNC_METHODS.get(method, ()):
            raise AttributeError(f"CuPy has no {self._name}.{method}")
        return wrap_function(self._name, getattr(self._ufunc, method))


def _bincount(x, weights=None, minlength=None):
    if len(x) == 0:
        raise ValueError("CuPy's bincount takes no empty array")
    if weights is None:
        raise AssertionError("CuPy's unweighted bincount wastes memory; use arrays.bincount")
    return np.bincount(x[::-1], weights[::-1], minlength or 0)


def _lexsort(keys):
    if not isinstance(keys, np.ndarray):
        raise TypeError("CuPy's lexsort takes one 2-D array")
    return np.lexsort(keys)


def _searchsorted(a, v, **options):
    if not isinstance(v, np.ndarray | int | float):
        raise NotImplementedError("CuPy's searchsorted takes arrays and Python numbers")
    return np.searchsorted(a, v, **options)


def _poison_allocator(allocate):
    def allocate_poisoned(*arguments, **options):
        array = allocate(*arguments, **options)
        array.ravel("K").view(np.uint8)[: 2**24] = 0xA5
        return array

    return allocate_poisoned


_OVERRIDES = METHODS | {
    "bincount": _bincount,
    "lexsort": _lexsort,
    "searchsorted": _searchsorted,
    "empty": _poison_allocator(np.empty),
    "empty_like": _poison_allocator(np.empty_like),
}


def _make_array_constructor(copy):
    def convert(data, dtype=None, **options):
        if isinstance(data, DeviceArray):
            return wrap_result(np.array(unwrap_argument(data), dtype, copy=copy))
        if isinstance(data, list | tuple) and data and isinstance(data[0], DeviceArray):
            data = unwrap_argument(data)
        return wrap_result(np.array(data, dtype, order=options.get("order", "K")))

    return convert


class Namespace(ModuleType):
    def __init__(self, name, numpy_module, prefix=""):
        super().__init__(name)
        self.__spec__, self._numpy_module, self._prefix = (
            ModuleSpec(name, None),
            numpy_module,
            prefix,
        )

    def __getattr__(self, name):
        if self._prefix + name not in CUPY_API:
            raise AttributeError(f"{self.__name__} has no {name}")
        member = _OVERRIDES.get(self._prefix + name) or getattr(self._numpy_module, name)
        if isinstance(member, np.ufunc):
            member = Ufunc(name)
        elif callable(member) and not isinstance(member, type):
            member = wrap_function(self._prefix + name, member)
        setattr(self, name, member)
        return member


cupy = Namespace("cupy", np)
vars(cupy).update(
    __version__="emulated",
    ndarray=DeviceArray,
    array=_make_array_constructor(copy=True),
    asarray=_make_array_constructor(copy=None),
    asnumpy=lambda array: array.get() if isinstance(array, DeviceArray) else np.asarray(array),
    linalg=Namespace("cupy.linalg", np.linalg, "linalg."),
    RawModule=RawModule,
    get_default_memory_pool=lambda: SimpleNamespace(free_bytes=int, get_limit=int),
    cuda=SimpleNamespace(
        Device=lambda: SimpleNamespace(attributes={"MultiProcessorCount": 1}),
        runtime=SimpleNamespace(memGetInfo=lambda: (DEVICE_MEMORY_BYTES, DEVICE_MEMORY_BYTES)),
    ),
)
