"""The multi-view kernels: posteriors, sufficient statistics and the two-hop operator."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import uint32, uint64
from numba.core import types
from numba.extending import intrinsic

from cpu_fallback.compiling import compile_inline, prefetch
from cpu_fallback.parallel import PADDING, compile_parallel, partition_rows

_LABEL_SHIFT = 8
_MAX_CERTAINTY = 255
_LOG_RATIO_SCALE = 4096
_DEGREE_SCALE = 16
_MAX_FULL_SCAN_COMMUNITIES = 32
# A community this many nats below the best adds less to the normaliser than float32 resolves.
_NEGLIGIBLE_NATS = 20.0
_BLOCK_WIDTH = 8
_PREFETCH_ENTRIES = 24
# Each thread has a private copy of the product. Requiring this many entries per node and thread
# keeps the copies small.
_MIN_ENTRIES_PER_COPY = 4


def compute_posteriors(
    graph: Any, degrees: np.ndarray, beliefs: np.ndarray, parameters: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's most probable community and its posterior probability."""
    bounds = partition_rows(graph[0])
    labels, confidence = np.empty(len(beliefs), np.int32), np.empty(len(beliefs), np.float32)
    shape = (len(bounds) - 1, len(parameters[2]) + degrees.shape[1] + PADDING)
    scratch = np.zeros(shape, np.int64), np.empty(shape), np.empty(shape)
    _compute_row_posteriors(
        tuple(graph),
        (degrees, beliefs),
        tuple(parameters),
        bounds,
        scratch,
        (labels, confidence),
        n_threads=len(bounds) - 1,
    )
    return labels, confidence


@compile_parallel
def _compute_row_posteriors(
    thread: int, graph: Any, nodes: Any, parameters: Any, bounds: np.ndarray, buffers: Any, out: Any
) -> None:
    indptr, indices, patterns = graph
    degrees, beliefs = nodes
    log_ratios, dispersions, log_priors, _, self_corrections = parameters
    scratch = buffers[0][thread], buffers[1][thread], buffers[2][thread]
    log_ratio_sums, scores, degree_factors = scratch
    n_communities = len(log_priors) - 1
    for node in range(uint64(bounds[thread]), uint64(bounds[thread + 1])):
        start, end = uint64(indptr[node]), uint64(indptr[node + uint64(1)])
        for entry in range(start, end):
            belief = uint32(beliefs[uint32(indices[entry])])
            log_ratio = np.int64(log_ratios[uint32(patterns[entry])])
            log_ratio_sums[uint32(belief >> _LABEL_SHIFT)] += log_ratio * np.int64(
                belief & _MAX_CERTAINTY
            )

        own_label, self_correction = beliefs[node] >> _LABEL_SHIFT, 0.0
        for group in range(len(dispersions)):
            degree = degrees[node, group]
            degree_factor = (1.0 + dispersions[group] * (degree / _DEGREE_SCALE)) * (degree >= 0)
            degree_factors[group] = degree_factor
            self_correction += (
                degree_factor * degree_factor * self_corrections[uint64(own_label), group]
            )
        best_score = _pop_score(parameters, scratch, own_label) + self_correction * (
            (beliefs[node] & _MAX_CERTAINTY) / _MAX_CERTAINTY
        )
        scores[0], choice, n_scored = best_score, own_label, 1

        row_length = indptr[node + uint64(1)] - indptr[node]
        scan_all = n_communities <= max(_MAX_FULL_SCAN_COMMUNITIES, row_length)
        for step in range(n_communities if scan_all else row_length):
            label = step
            if not scan_all:
                label = beliefs[uint32(indices[start + uint64(step)])] >> _LABEL_SHIFT
            if label != own_label and (scan_all or log_ratio_sums[uint64(label)] != 0):
                score = scores[uint64(n_scored)] = _pop_score(parameters, scratch, label)
                n_scored += 1
                if score > best_score or (
                    score == best_score and choice != own_label and label < choice
                ):
                    choice, best_score = label, score

        normaliser = 0.0
        if n_scored < n_communities:
            normaliser = (n_communities - n_scored) * np.exp(
                _pop_score(parameters, scratch, n_communities) - best_score
            )
        for index in range(n_scored):
            score_deficit = best_score - scores[index]
            if score_deficit < _NEGLIGIBLE_NATS:
                normaliser += np.exp(-score_deficit) if score_deficit > 0 else 1.0
        out[0][node], out[1][node] = choice, 1.0 / normaliser


@compile_inline
def _pop_score(parameters: Any, scratch: Any, label: int) -> float:
    """Return the score of community `label`, and reset its sum of log-ratios to 0."""
    _, dispersions, log_priors, degree_penalties, _ = parameters
    log_ratio_sums, _, degree_factors = scratch
    score = (
        log_ratio_sums[uint64(label)] * (1 / (_LOG_RATIO_SCALE * _MAX_CERTAINTY))
        + log_priors[uint64(label)]
    )
    log_ratio_sums[uint64(label)] = 0
    for group in range(len(dispersions)):
        score -= degree_factors[group] * degree_penalties[uint64(label), group]
    return score


def accumulate_sufficient_statistics(
    graph: Any, degrees: np.ndarray, beliefs: np.ndarray, n_patterns: int, n_communities: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the label agreement of each pattern, and the degree moments of each community."""
    # Each thread has private tables, which must not be larger than the entries that it visits.
    bounds = partition_rows(graph[0])
    step = 1 + len(bounds) * n_patterns // (len(graph[1]) + 1)
    bounds = np.append(bounds[:-1:step], bounds[-1])
    agreement = np.zeros((len(bounds) - 1, n_patterns + PADDING), np.int64)
    width = 3 * degrees.shape[1] + 1
    moments = np.zeros((len(bounds) - 1, n_communities + PADDING, width), np.int64)
    _accumulate_row_statistics(
        tuple(graph),
        (degrees, beliefs),
        n_communities,
        bounds,
        (agreement, moments),
        n_threads=len(bounds) - 1,
    )
    return agreement[:, :n_patterns].sum(axis=0), moments[:, :n_communities].sum(axis=0)


@compile_parallel
def _accumulate_row_statistics(
    thread: int, graph: Any, nodes: Any, n_communities: int, bounds: np.ndarray, out: Any
) -> None:
    indptr, indices, patterns = graph
    degrees, beliefs = nodes
    agreement, moments = out[0][thread], out[1][thread]
    n_groups = degrees.shape[1]
    for node in range(uint64(bounds[thread]), uint64(bounds[thread + 1])):
        own_label = uint32(beliefs[node] >> _LABEL_SHIFT)
        certainty = np.int64(beliefs[node] & _MAX_CERTAINTY)
        for entry in range(uint64(indptr[node]), uint64(indptr[node + uint64(1)])):
            neighbour = uint32(indices[entry])
            if neighbour > node:
                break
            belief = uint32(beliefs[neighbour])
            sign = n_communities * np.int64(uint32(belief >> _LABEL_SHIFT) == own_label) - 1
            agreement[uint32(patterns[entry])] += (
                certainty * np.int64(belief & _MAX_CERTAINTY) * sign
            )
        for group in range(n_groups):
            degree = np.int64(degrees[node, group])
            if degree >= 0:
                moments[own_label, group] += certainty
                moments[own_label, n_groups + group] += certainty * degree
                moments[own_label, 2 * n_groups + group] += certainty * (
                    degree * degree // _DEGREE_SCALE
                )
        moments[own_label, 3 * n_groups] += certainty


def apply_two_hop_operator(
    graph: Any, classes: np.ndarray, coupling: np.ndarray, damping: np.ndarray, vectors: np.ndarray
) -> np.ndarray:
    """Return the product of the two-hop operator and a block of vectors."""
    bounds = partition_rows(graph[0])
    max_threads = max(1, len(graph[1]) // (_MIN_ENTRIES_PER_COPY * len(vectors)))
    bounds = np.append(bounds[: -1 : -(-(len(bounds) - 1) // max_threads)], bounds[-1])
    n_threads = len(bounds) - 1
    source = _allocate_aligned(1, vectors.size)[0]
    products = _allocate_aligned(n_threads, vectors.size)
    source[:] = vectors.ravel()
    sums = _allocate_aligned(2 * n_threads, (len(coupling) + 1) * _BLOCK_WIDTH)
    class_scratch = np.zeros((2 * n_threads, len(coupling) + 2 * _BLOCK_WIDTH), np.int32)
    _multiply_rows(
        tuple(graph),
        (classes, coupling, damping),
        bounds,
        (sums, class_scratch),
        source,
        products,
        n_threads=n_threads,
    )
    return (products[0] if n_threads == 1 else products.sum(axis=0)).reshape(vectors.shape)


def _allocate_aligned(n_rows: int, width: int) -> np.ndarray:
    """Allocate zeros in which each 8 values fill one cache line, which halves the misses."""
    buffer = np.zeros(n_rows * width + _BLOCK_WIDTH)
    offset = -buffer.ctypes.data // 8 % _BLOCK_WIDTH
    return buffer[offset : offset + n_rows * width].reshape(n_rows, width)


@compile_parallel
def _multiply_rows(
    thread: int,
    graph: Any,
    operator: Any,
    bounds: np.ndarray,
    scratch: Any,
    vectors: np.ndarray,
    products: np.ndarray,
) -> None:
    """At each middle node, sum the vectors by edge class, apply `coupling`, and scatter back."""
    indptr, indices, patterns = graph
    classes, coupling, damping = operator
    (sums, class_scratch), product = scratch, products[thread]
    incoming, outgoing = sums[2 * thread], sums[2 * thread + 1]
    is_present, present_classes = class_scratch[2 * thread], class_scratch[2 * thread + 1]
    last_entry = uint64(len(indices) - 1)
    for middle in range(uint64(bounds[thread]), uint64(bounds[thread + 1])):
        start, end = uint64(indptr[middle]), uint64(indptr[middle + uint64(1)])
        n_present, weight = 0, damping[middle]
        for entry in range(start, end):
            prefetch_index = (
                np.int64(indices[min(entry + uint64(_PREFETCH_ENTRIES), last_entry)]) * _BLOCK_WIDTH
            )
            prefetch(vectors, prefetch_index)
            prefetch(product, prefetch_index)
            edge_class = uint32(classes[uint32(patterns[entry])])
            _add_scaled_row(incoming, edge_class, vectors, indices[entry], 1.0)
            present_classes[uint64(n_present)] = edge_class
            n_present += 1 - is_present[edge_class]
            is_present[edge_class] = 1
        for class_in in present_classes[:n_present]:
            for class_out in present_classes[:n_present]:
                factor = np.rint(weight * coupling[uint32(class_in), uint32(class_out)])
                _add_scaled_row(outgoing, class_out, incoming, class_in, factor)
        for entry in range(start, end):
            node, edge_class = indices[entry], uint32(classes[uint32(patterns[entry])])
            _add_scaled_row(product, node, outgoing, edge_class, 1.0)
            _add_scaled_row(
                product, node, vectors, node, -np.rint(weight * coupling[edge_class, edge_class])
            )
        for class_in in present_classes[:n_present]:
            _add_scaled_row(incoming, class_in, incoming, class_in, -1.0)
            _add_scaled_row(outgoing, class_in, outgoing, class_in, -1.0)
            is_present[class_in] = 0


@intrinsic
def _add_scaled_row(
    _: Any, target: Any, to_row: Any, source: Any, from_row: Any, factor: Any
) -> Any:
    """Compute target[to_row] += factor * source[from_row] as one SIMD operation on rows of 8."""
    vector_type = ir.VectorType(ir.DoubleType(), _BLOCK_WIDTH)

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def get_row_address(index: int) -> Any:
            array = context.make_array(signature.args[index])(context, builder, arguments[index])
            rows = builder.bitcast(array.data, vector_type.as_pointer())
            return builder.gep(rows, [arguments[index + 1]])

        factors = ir.Constant(vector_type, None)
        for lane in range(_BLOCK_WIDTH):
            factors = builder.insert_element(factors, arguments[4], ir.IntType(32)(lane))
        destination = get_row_address(0)
        term = builder.fmul(builder.load(get_row_address(2), align=8), factors)
        builder.store(builder.fadd(builder.load(destination, align=8), term), destination, align=8)

    return types.void(target, types.int64, source, types.int64, types.float64), codegen
