"""Quality scores of partitions, and similarity scores against a ground truth.

A partition is a result, an array in node order, a Series or dict by node id, a list of sets, a
frame or the path of a node table. A label is missing if it is -1 or null, or its id is absent.
A cover is a collection of sets that may overlap: a list or dict of sets, a table with a row per
node and set, or a GMT file.
"""

from gpu_hicode.core.contingency import JaccardScores
from gpu_hicode.metrics.quality import community_modularity, hiddenness, modularity
from gpu_hicode.metrics.similarity import ami, best_layers, cover_jaccard, jaccard, nmi

__all__ = [
    "JaccardScores",
    "ami",
    "best_layers",
    "community_modularity",
    "cover_jaccard",
    "hiddenness",
    "jaccard",
    "modularity",
    "nmi",
]
