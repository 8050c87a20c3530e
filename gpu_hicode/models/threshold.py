"""The exact-recovery threshold of the multi-view block model."""

import math

from gpu_hicode.utils.validation import check_integer


def threshold(n: int, communities: int = 2) -> float:
    """Return K log(n) / n, the divergence above which exact recovery is possible.

    Parameters
    ----------
    n : int
        The number of nodes.
    communities : int, default 2
        K, the number of equal-sized communities. The paper proves the case K = 2.

    Returns
    -------
    float
        The threshold, in the units of `divergence`.

    References
    ----------
    .. [1] Zhang, Ma, Zhang, Wang and Li, "Community Detection in the Multi-View Stochastic
       Block Model", Theorems 1 and 2.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> round(gh.theory.threshold(1000), 4)
    0.0138
    """
    n = check_integer("n", n, 2)
    return check_integer("communities", communities, 2, n) * math.log(n) / n
