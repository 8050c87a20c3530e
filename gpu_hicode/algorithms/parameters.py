"""The tuning parameters of `find_layers`, and of the steps that `recover_multiview` shares.

docs/layers-method.md explains the method that they belong to. Numerical tolerances, which do not
change what is found, are defined where they are used.
"""

# Preparation

MAX_PERIPHERAL_COMPONENT_SIZE = 32
"""A component up to this size is one community, if the largest is at least four times as big."""
WEIGHT_CAP_QUANTILE = 0.99
"""Edge weights are either capped at this quantile or replaced by their ranks."""

# The additive model and its search

PRIOR_EDGE_COUNT = 5.0
"""A community's rate is shrunk towards its layer's rate with the weight of this many edges."""
NATS_PER_RATE = 2.0
"""The description length of one community's rate."""
MIN_EVIDENCE = 5.0
"""The nats that a layer must save: a Bayes factor of about 150."""
WEAK_SIGNAL_NATS_PER_NODE = 2.0
"""Layers that save less are near the detection limit, where they may be detectable only jointly."""
MAX_JOINT_LAYERS = 4
"""The number of layers that is tried near the detection limit, even if fewer save nothing."""
MIN_GAIN_PER_EDGE = 0.01
"""The nats per edge by which a refinement round must improve for refinement to continue."""
MIN_SETTLED_FREQUENCY = 0.975
"""A short Gibbs chain is extended unless the modal labels have this mean frequency."""
MIN_SWEEP_NATS_PER_NODE = 0.008
"""The chain is then extended for as long as a sweep saves this many nats per node."""
MIN_TRACE_GROWTH = 0.25
"""On a large graph, a proposal that loses nats is refined if sweeps recover this fraction."""
MIN_UNCHANGED_ARI = 0.9
"""A layer is tested for splits and merges again once it agrees less with its tested labels."""
MIN_SHARED_GROUPING_ARI = 0.03
"""Two layers that agree more may each hold a part of one grouping, so their union is tried."""
MIN_SPLIT_CONTRAST = 8.0
"""A community is split if its parts are this many times denser than the pairs between them."""
BURN_IN_INVERSE_TEMPERATURE = 0.8
"""The factor on the log-likelihood during the first Gibbs sweeps."""
MIN_LARGE_EDGE_COUNT = 25_000
"""From this size, communities are split and merged, and a proposal must gain from sampling."""
REFERENCE_EDGE_COUNT = 100_000
"""Iteration counts are scaled up on graphs with fewer edges, which have more local optima."""

# The choice between the additive and the transitive search

MAX_UNEXPLAINED_CLOSURE = 0.1
"""The fraction of closed wedges that the additive model may leave unexplained."""
MAX_SPARSE_DENSITY = 0.02
"""A large graph below this density keeps that tolerance for any number of layers."""
MAX_OVERDISPERSION = 1.5
"""The variance of a node's weight into a community, relative to that of independent edges."""
MAX_RATE_EXCESS = 0.1
"""The fraction by which pairs that share two layers may exceed the sum of the layers' rates."""

# Granularity

MAX_SPLIT_EMBEDDEDNESS = 0.61
"""A community is split only if the ratio of cut to internal embeddedness is below this."""
MAX_BOUNDARY_EMBEDDEDNESS = 0.65
"""Above this ratio of cut to internal embeddedness, a boundary may be a cut through a continuum."""
MAX_BOUNDARY_COASSIGNMENT = 0.5
"""Such a boundary is removed only if resampling joins its edges at this relative rate."""
MAX_MEMBER_COASSIGNMENT = 0.15
"""Resampling must also join arbitrary members of the two communities at this relative rate."""
MAX_MIXING_AFFINITY = 0.7
"""Two blocks of a mixing matrix B are merged if B_rs / sqrt(B_rr B_ss) exceeds this."""

# Significance

MIN_NESTED_FRACTION = 0.9
"""A layer is nested in another that holds this fraction of its node pairs, beyond chance."""
MAX_CROSSING_AMI = 0.2
"""Two layers cross if their adjusted mutual information is below this."""
MIN_REDUNDANT_AGREEMENT = 0.3
"""Two layers describe the same grouping if a chance-adjusted index of agreement exceeds this."""
MIN_SPLIT_HALF_ARI = 0.1
"""The adjusted Rand index that detections on disjoint halves of the nodes must reach."""
MIN_EMBEDDEDNESS_VARIATION = 0.37
"""A graph has distinct weak ties if the embeddedness has at least this coefficient of variation."""
MAX_DISCRETE_OVERDISPERSION = 1.15
"""Up to this overdispersion, a layer's groups are certainly discrete and not tiles."""

# Hierarchy

MAX_LEVELS = 8
"""The maximum number of levels in a layer's hierarchy."""
MIN_LEVEL_STABILITY = 0.5
"""A level needs this adjusted Rand index with both the partitions at half and twice its scale."""
MIN_ABRUPT_LEVEL_ARI = 0.8
"""Or it needs that index on average, and this one with either of the two partitions."""
MIN_PLATEAU_STABILITY = 0.7
"""A partition that is this stable, and is unchanged over a halving of resolution, is a plateau."""
MIN_TYPICAL_SIZE = 5.0
"""The least geometric mean of the nodes' community sizes on a level that is no plateau."""
MIN_LEVEL_RATIO = 1.2
"""That mean differs by at least this factor between such a level and every other."""
MAX_OUTLIER_GROUP_SIZE = 10
"""A group up to this size, among much larger ones, does not make a level or fill a count."""
RESERVED_COARSER_LEVELS = 2
"""The number of levels above the default that are selected before the finer ones."""
MIN_RELATIVE_COMMUNITY_SIZE = 0.2
"""A small group counts towards a requested community count from this fraction of the mean size."""
