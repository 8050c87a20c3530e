"""A limit of one thread on NumPy's and SciPy's BLAS during a search.

Idle BLAS threads spin, and so compete with the kernels that run between two small matrix products.
With many views, that makes a search four times slower.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  (the controller knows only the libraries loaded before it)
from threadpoolctl import ThreadpoolController

_BLAS = ThreadpoolController().select(user_api="blas")
# The limit is process-wide, so it is reference-counted across concurrent searches.
_LOCK, _LIMIT, _n_active_searches = threading.Lock(), ExitStack(), 0


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread, and restore the previous thread count on exit."""
    global _n_active_searches
    with _LOCK:
        if not _n_active_searches:
            _LIMIT.enter_context(_BLAS.limit(limits=1))
        _n_active_searches += 1
    try:
        yield
    finally:
        with _LOCK:
            _n_active_searches -= 1
            if not _n_active_searches:
                _LIMIT.close()
