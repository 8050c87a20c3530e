"""The HICODE paper's Figures 2 to 6, drawn from our own runs on the CPU."""

from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.tri import Triangulation

import gpu_hicode as gh
from benchmarks.paper_runs import iter_identification_steps, make_simulation_graph, match_layers
from gpu_hicode.algorithms.community.weakening import weaken_layers
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import get_cpu_backend
from gpu_hicode.core.contingency import ContingencyTable
from gpu_hicode.core.partitions import compute_modularity
from gpu_hicode.generate import Planted

GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
SURFACE_CELLS = 12


def find_published_layers(planted: Planted, **options: Any) -> np.ndarray:
    """Return the published method's layers, in the order of the planted layers they match."""
    graph, truths = planted
    options |= {"method": "hicode", "device": "cpu", "progress": False}
    layers = gh.find_layers(graph, len(truths), **options).labels
    return layers[match_layers(truths, layers)]


def plot_amplification(seed: int) -> Figure:
    """Plot Figure 2: SynL4's layers after 0, 20, 30 and 60 refinement rounds."""
    planted = gh.generate.synl4(seed=seed, device="cpu")
    figure = Figure(figsize=(11, 11.5), layout="constrained")
    figure.suptitle("SynL4: nodes grouped as found, and coloured as planted")
    for column, rounds in zip(figure.subplots(4, 4).T, (0, 20, 30, 60), strict=True):
        layers = find_published_layers(planted, rounds=rounds)
        for number, (axes, labels_pred, truth) in enumerate(
            zip(column, layers, planted.labels, strict=True), 1
        ):
            coordinates = _compute_cluster_layout(labels_pred, truth)
            axes.scatter(
                coordinates.real, coordinates.imag, 14, truth, cmap="tab10", vmin=0, vmax=9
            )
            f1 = gh.metrics.jaccard(labels_pred, truth).f1
            axes.set(title=f"Layer {number}, round {rounds}: F1 {f1:.2f}", aspect="equal")
            axes.axis("off")
    return figure


def _compute_cluster_layout(labels_pred: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return complex coordinates: a Fermat spiral per community, with the spirals on a circle."""
    sizes = np.bincount(labels_pred)
    order = np.lexsort((truth, labels_pred))
    rank = np.argsort(order) - (np.cumsum(sizes) - sizes)[labels_pred]
    widths = 2 * np.sqrt(sizes) + 3
    centres = (
        widths.sum()
        / (2 * np.pi)
        * np.exp(2j * np.pi * (np.cumsum(widths) - widths / 2) / widths.sum())
    )
    return centres[labels_pred] + np.sqrt(rank) * np.exp(1j * GOLDEN_ANGLE * rank)


def plot_edge_sets(seed: int) -> Figure:
    """Plot Figure 3: the adjacency matrix of two layers, ordered by each."""
    graph, labels = gh.generate.block_model(100, [4, 5], [0.5, 0.4], seed=seed, device="cpu")
    source, target = graph.pairs.source, graph.pairs.target
    matrix = np.zeros((100, 100), dtype=int)
    matrix[source, target] = matrix[target, source] = [1, 2] @ (
        labels[:, source] == labels[:, target]
    )
    colours = {"layer 1 only": "tab:blue", "layer 2 only": "tab:red", "both layers": "tab:green"}
    figure = Figure(figsize=(9, 5.4), layout="constrained")
    for number, (axes, layer) in enumerate(zip(figure.subplots(1, 2), labels, strict=True), 1):
        order = np.argsort(layer, kind="stable")
        axes.imshow(matrix[order][:, order], ListedColormap(["white", *colours.values()]))
        axes.set(title=f"Ordered by layer {number}", xticks=[], yticks=[])
    handles = [Patch(color=colour, label=name) for name, colour in colours.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
    return figure


class ModularityLandscape:
    """Partitions near the planted layers, with their NMI to each layer as coordinates."""

    def __init__(self, truths: np.ndarray, seed: int) -> None:
        rng, (n_layers, n_nodes) = np.random.default_rng(seed), truths.shape
        samples = list(truths)
        for truth in truths:
            for count in range(2, n_nodes):
                shuffled, chosen = truth.copy(), rng.choice(n_nodes, count, replace=False)
                shuffled[chosen] = truth[np.roll(chosen, 1)]
                samples.append(shuffled)
        # In a mixture, each node takes its label from one of the layers, or at random.
        for probabilities in rng.dirichlet(np.full(n_layers + 1, 0.4), 3500):
            sources = np.vstack([truths, rng.permutation(truths[0])])
            samples.append(
                sources[rng.choice(n_layers + 1, n_nodes, p=probabilities), np.arange(n_nodes)]
            )
        self.truths, self.samples = truths, samples
        self.coordinates = np.array([self.compute_coordinates(sample) for sample in samples])

    def compute_coordinates(self, labels: np.ndarray) -> np.ndarray:
        """Return a partition's NMI with each planted layer."""
        return np.array([ContingencyTable(labels, truth).compute_nmi() for truth in self.truths])

    def compute_modularities(self, graph: CSRGraph) -> np.ndarray:
        """Return each sample's modularity on `graph`."""
        return np.array(
            [compute_modularity(get_cpu_backend(), graph, sample) for sample in self.samples]
        )

    def plot_surface(
        self, axes: Any, modularities: np.ndarray, pair: tuple[int, int], **style: Any
    ) -> None:
        """Plot the maximum modularity of each grid cell, projected on the layers in `pair`."""
        coordinates = self.coordinates[:, pair]
        descending_order = np.argsort(-modularities)
        cells = np.rint(coordinates[descending_order] * SURFACE_CELLS)
        cell_maxima = descending_order[np.unique(cells, axis=0, return_index=True)[1]]
        mesh = Triangulation(*coordinates[cell_maxima].T)
        # No partition is close to two layers; a triangle across that region shows a false ridge.
        mesh.set_mask(
            np.ptp(coordinates[cell_maxima][mesh.triangles], axis=1).max(axis=1) > 3 / SURFACE_CELLS
        )
        axes.plot_trisurf(mesh, modularities[cell_maxima], linewidth=0.3, shade=False, **style)
        x, y = (f"NMI with layer {layer + 1}" for layer in pair)
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=x, ylabel=y, zlabel="modularity")
        axes.view_init(22, -135)
        axes.set_box_aspect(None, zoom=0.86)

    def plot_surface_with_partition(
        self, axes: Any, graph: CSRGraph, labels_pred: np.ndarray, pair: tuple[int, int]
    ) -> None:
        """Plot a graph's modularity surface, and a red marker at `labels_pred`."""
        self.plot_surface(
            axes,
            self.compute_modularities(graph),
            pair,
            color="lightsteelblue",
            edgecolor="tab:blue",
            alpha=0.6,
        )
        x, y = self.compute_coordinates(labels_pred)[list(pair)]
        modularity = compute_modularity(get_cpu_backend(), graph, labels_pred)
        axes.plot([x, x], [y, y], [0, modularity], "o-", color="tab:red", markevery=[1], zorder=9)
        axes.set_zlim(0, 0.55)


def plot_noise_comparison(seed: int) -> Figure:
    """Plot Figure 4: a second layer adds a second peak; equivalent noise does not."""
    graph, truths = gh.generate.block_model(200, [4, 5], [0.10, 0.11], seed=seed, device="cpu")
    noise = gh.theory.equivalent_noise(200, 5, 0.11)
    # The same seed gives both graphs the same first layer.
    noisy = gh.generate.block_model(200, 4, 0.10, noise=noise, seed=seed, device="cpu").graph
    landscape = ModularityLandscape(truths, seed)
    structured, random = (
        landscape.compute_modularities(variant.to_csr(get_cpu_backend()))
        for variant in (graph, noisy)
    )
    figure = Figure(figsize=(7, 6), layout="constrained")
    axes = figure.add_subplot(projection="3d", computed_zorder=False)
    landscape.plot_surface(axes, structured, (0, 1), cmap="viridis", alpha=0.75)
    landscape.plot_surface(axes, random, (0, 1), color=(0, 0, 0, 0), edgecolor="black")
    axes.set_title("Beside layer 1: a second layer (surface), or random noise (wireframe)")
    return figure


def plot_identification_stage(planted: Planted, landscape: ModularityLandscape) -> Figure:
    """Plot Figure 5: a row per reduced graph, projected on each pair of layers."""
    figure = Figure(figsize=(13, 12), layout="constrained")
    figure.suptitle("Identification under ReduceEdge; the red marker is Louvain's partition")
    rows = figure.subplots(3, 3, subplot_kw={"projection": "3d"})
    for number, (stage, labels_pred) in enumerate(iter_identification_steps(planted.graph, 3)):
        for axes, pair in zip(rows[number], combinations(range(3), 2), strict=True):
            landscape.plot_surface_with_partition(axes, stage, labels_pred, pair)
            axes.set_title(f"G{number}", y=0.95)
    return figure


def plot_refinement_stage(planted: Planted, landscape: ModularityLandscape) -> Figure:
    """Plot Figure 6: each layer with the others reduced, before and after refinement."""
    backend = get_cpu_backend()
    identified = np.stack(
        [labels_pred for _, labels_pred in iter_identification_steps(planted.graph, 3)]
    )
    figure = Figure(figsize=(9, 12), layout="constrained")
    figure.suptitle("Refinement under ReduceEdge; the red marker is the layer found")
    columns = figure.subplots(3, 2, subplot_kw={"projection": "3d"}).T
    for column, rounds in zip(columns, (0, 15), strict=True):
        layers = find_published_layers(
            planted, rounds=rounds, weaken="reduce_edge", initial=identified
        )
        for layer_index, (axes, labels_pred) in enumerate(zip(column, layers, strict=True)):
            others = np.delete(layers, layer_index, axis=0)
            reduced = weaken_layers(
                backend, planted.graph.to_csr(backend), others, "reduce_edge", layer_index
            )
            landscape.plot_surface_with_partition(
                axes, reduced, labels_pred, (layer_index, (layer_index + 1) % 3)
            )
            nmi = landscape.compute_coordinates(labels_pred)[layer_index]
            axes.set_title(f"Layer {layer_index + 1}, round {rounds}: NMI {nmi:.2f}", y=0.95)
    return figure


def save_figures(output_directory: Path, seed: int) -> None:
    """Write figure-2.png to figure-6.png."""
    planted = make_simulation_graph(seed)
    landscape = ModularityLandscape(planted.labels, seed)
    figures = [
        plot_amplification(seed),
        plot_edge_sets(seed),
        plot_noise_comparison(seed),
        plot_identification_stage(planted, landscape),
        plot_refinement_stage(planted, landscape),
    ]
    output_directory.mkdir(parents=True, exist_ok=True)
    for number, figure in enumerate(figures, 2):
        figure.savefig(output_directory / f"figure-{number}.png", dpi=100)
