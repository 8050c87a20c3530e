"""The tuning parameters of the pattern model and its search.

docs/multiview-method.md explains the method that they belong to. Numerical tolerances, which do
not change what is found, are defined where they are used.
"""

# Patterns and their features

WEIGHT_LEVEL_QUANTILES = (0.25, 0.5, 0.75, 0.9, 0.97)
"""The quantiles of a view's weights that separate its levels. Small communities are in the tail."""
MAX_WEIGHTED_PATTERNS = 4096
"""With more patterns than this, two weight levels are used if that removes most of them."""
MAX_CATEGORIES = 64
"""The limit on missingness groups, on indicator features of one kind, and on edge classes."""
SAMPLE_SIZE = 1024
"""The sample size for quantiles, the Hessian, principal axes, centroids and transitivity."""
MAX_LOG_RATIO = 12.0
"""The bound on |log p / q| of a pattern, in nats."""

# Degree correction

MIN_DENSE_DEGREE = 3.0
"""A view with this mean degree is dense enough for a degree correction of its own."""
MAX_DENSE_VIEWS = 8
"""With more dense views than this, they share one degree correction."""
MIN_OVERDISPERSION = 0.1
"""Activities stay at 1 if they add less than this fraction to the variance of a degree."""

# The sum of the views, and absence from a view

N_DETECTIONS = (3, 5)
"""The independent runs on a large and on a small graph. The most typical is the candidate."""
MIN_RELATIVE_ADVANTAGE = 0.03
"""The candidate wins if its modularity or its map-equation gain is higher by this fraction."""
MIN_FINER_COUNT_RATIO = 2
"""With this many times the communities of the pattern model, any advantage is sufficient."""
MIN_UNTILED_ARI = 0.5
"""It also wins if merging tiles leaves the pattern model's result with less agreement than this."""
MIN_SUMMED_EVIDENCE_RATIO = 0.25
"""In either case it needs this fraction of that result's evidence."""
MIN_ABSENCE_INFORMATION = 0.15
"""Absence from a view is evidence if the communities explain this fraction of its entropy."""

# Spectral initialization

BULK_EIGENVALUE_BOUND = 3.3
"""Eigenvalues of noise end at 2 to 3 times their root mean square, and so below this multiple."""
MAX_RELATIVE_RESIDUAL = 0.15
"""An eigenvector has converged when its residual is this fraction of the eigengap below it."""
SUBSPACE_ITERATIONS_PER_LOG2_N = (0.5, 2.0)
"""The iteration limits of the first embedding, and of the second if the first finds nothing."""
MAX_SPECTRAL_CANDIDATES = 3
"""The number of k-means partitions of an embedding that are refined."""
MIN_INIT_EVIDENCE_RATIO = 0.4
"""Such a partition is refined only if it has this fraction of the best evidence so far."""

# EM and the search

MIN_ITERATIONS = 4
"""The EM sweeps of a refinement round, the Lloyd steps, and the fewest subspace iterations."""
MAX_ITERATIONS = 12
"""The limit on the rounds of each search loop, and on the Newton steps of the regression."""
MAX_SWEEPS = 16
"""The limit on the EM sweeps of the final fit and of a random split."""
UPDATE_SKIP_PROBABILITY = 0.15
"""Synchronous label updates can oscillate, so each is postponed with this probability."""
WEAK_SIGNAL_NATS_PER_NODE = 0.25
"""Below this evidence, the variational bound of the beliefs is tried besides the hard labels."""
MIN_RELATIVE_GAIN = 0.005
"""A search loop continues while the evidence grows by this fraction, and by one nat more."""
MAX_ALL_PAIRS_COMMUNITIES = 48
"""Up to this many communities, any two may merge, and merges are also tried at a loss."""
MIN_MERGE_EVIDENCE_RATIO = 0.9
"""Merges at a loss continue while they keep this fraction of the evidence."""
MAX_MERGE_GROWTH = 0.25
"""A community that has grown by this fraction absorbs no other until the gains are recomputed."""
