"""Reader of the multinet library's .mpx files, which have sections of comma-separated rows."""

from gpu_hicode.errors import InputError
from gpu_hicode.inputs.indexing import check_no_interlayer_edges
from gpu_hicode.inputs.inference.separators import split_cells
from gpu_hicode.inputs.options import ReadOptions, is_disabled
from gpu_hicode.inputs.readers.records import COUPLINGS, GraphRecords
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.formatting import format_value, format_values

_HEADINGS = (
    *("TYPE", "VERSION", "LAYERS", "ACTORS", "VERTICES", "NODES", "EDGES"),
    *(f"{owner} ATTRIBUTES" for owner in ("ACTOR", "VERTEX", "NODE", "EDGE")),
)

type _Sections = dict[str, list[list[str]]]


def read_multinet(text: bytes, options: ReadOptions) -> EdgeTable:
    """Read actors as nodes, and each multinet layer as a view."""
    sections = _split_sections(text.decode())
    records = GraphRecords()
    attribute_names = [row[0] for row in sections["ACTOR ATTRIBUTES"]]
    for name, *attributes in sections["ACTORS"]:
        records.add_node(name, dict(zip(attribute_names, attributes, strict=False)))
        if any(attributes[len(attribute_names) :]):
            records.ignored["undeclared values in #ACTORS"] = None
    for name, *_ in sections["VERTICES"] + sections["NODES"]:
        records.nodes.setdefault(name, {})
        records.ignored["layers and values in #VERTICES"] = None
    layers = _add_edges(records, sections, options)
    records.views = [*dict.fromkeys([row[0] for row in sections["LAYERS"]] + sorted(set(layers)))]
    index_by_view = {view: index for index, view in enumerate(records.views)}
    records.edge_views = [index_by_view[layer] for layer in layers]
    return records.to_table(options)


def _add_edges(records: GraphRecords, sections: _Sections, options: ReadOptions) -> list[str]:
    """Add the rows of #EDGES to `records`, and return the layer of each added edge."""
    is_multilayer = any(row[0].lower() == "multilayer" for row in sections["TYPE"])
    declarations, layers, n_interlayer_edges = sections["EDGE ATTRIBUTES"], [], 0
    for row in sections["EDGES"]:
        if len(row) < 3 + is_multilayer or not all(row[: 3 + is_multilayer]):
            raise InputError(
                f"the edge {format_values(row)} lacks an actor or a layer; complete it"
            )
        source, target, layer, *attributes = [row[0], *row[2:]] if is_multilayer else row
        # Layer-specific attributes precede the attributes common to all layers.
        names = [entry[1] for entry in declarations if len(entry) == 3 and entry[0] == layer]
        names += [entry[0] for entry in declarations if len(entry) == 2]
        if any(attributes[len(names) :]):
            raise InputError(
                f"the edge {format_values(row)} has an undeclared value; declare it under #EDGE "
                "ATTRIBUTES, or add #TYPE multilayer if the row is actor, layer, actor, layer"
            )
        if is_multilayer and row[1] != layer:
            if source == target:
                records.ignored[COUPLINGS] = None
                continue
            n_interlayer_edges += 1
        records.sources.append(source)
        records.targets.append(target)
        records.edges.append({k: v for k, v in zip(names, attributes, strict=False) if v})
        layers.append(layer)
    if not is_disabled(options.view):
        check_no_interlayer_edges(n_interlayer_edges)
    return layers


def _split_sections(text: str) -> _Sections:
    """Return the rows of each section by heading. Rows before the first heading are edges."""
    sections: _Sections = {heading: [] for heading in _HEADINGS}
    rows = sections["EDGES"]
    for line in map(str.strip, text.split("\n")):
        if line.startswith("#"):
            heading = " ".join(line[1:].upper().strip(",").split())
            keyword, _, value = heading.partition(" ")
            if keyword in ("TYPE", "VERSION") and value:
                rows = sections[keyword]
                rows.append([value])
            elif heading in sections:
                rows = sections[heading]
            else:
                raise InputError(
                    f"{format_value(line)} is not a section of an mpx file; if it is a comment, "
                    "begin it with --"
                )
        elif line.strip(",") and not line.startswith("--"):
            rows.append(split_cells(line, ","))
    if any(len(row) > 1 for row in sections["TYPE"] + sections["VERSION"]):
        raise InputError("rows follow #TYPE or #VERSION; put #EDGES above them")
    return sections
