"""Exception classes. Every message is one line that names the cause and the remedy."""


class HicodeError(Exception):
    """Base class of the exceptions that this package raises for a user's error.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> try:
    ...     gh.louvain([(0, 1)], seed=-1)
    ... except gh.HicodeError as error:
    ...     print(error)
    seed must be an integer of at least 0; got -1
    """


class InputError(HicodeError, ValueError):
    """A graph, file or option is invalid. This is also a ``ValueError``.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> gh.louvain([(0, 1)], resolution=0)
    Traceback (most recent call last):
        ...
    gpu_hicode.errors.InputError: resolution must be a finite number above 0; got 0
    """


class DeviceError(HicodeError, RuntimeError):
    """The device is unavailable or has too little memory. This is also a ``RuntimeError``.

    Examples
    --------
    Use the GPU where possible, and otherwise the CPU:

    >>> import gpu_hicode as gh
    >>> try:
    ...     result = gh.louvain([(0, 1), (2, 3)], device="cuda")
    ... except gh.DeviceError:
    ...     result = gh.louvain([(0, 1), (2, 3)], device="cpu")
    >>> result.n_communities
    2
    """


class MissingPackageError(HicodeError, ImportError):
    """A feature needs an optional package that is not installed. This is also an ``ImportError``.

    Examples
    --------
    >>> from gpu_hicode.errors import MissingPackageError
    >>> issubclass(MissingPackageError, ImportError)
    True
    """
