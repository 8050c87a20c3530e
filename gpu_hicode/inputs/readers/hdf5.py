"""Reader of AnnData's .h5ad and MuData's .h5mu files. The data matrices are not loaded."""

import io
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from gpu_hicode.errors import InputError
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.sources import translate_parse_errors
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.imports import import_optional


class _LazyElements(Mapping[str, Any]):
    """The elements of an HDF5 group, each read when it is accessed."""

    def __init__(self, group: Any) -> None:
        self.group = group

    def __getitem__(self, key: str) -> Any:
        return _read_element(self.group[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self.group)

    def __len__(self) -> int:
        return len(self.group)


def read_hdf5(data: bytes, options: ReadOptions) -> EdgeTable:
    """Read `obs` and the selected entries of `obsp`, by the rules for AnnData and MuData."""
    from gpu_hicode.inputs.adapters.from_anndata import convert_neighbour_graphs

    h5py = import_optional("h5py", "reading an HDF5 file", "anndata")
    with translate_parse_errors("AnnData or MuData"), h5py.File(io.BytesIO(data)) as file:
        if "obs" not in file:
            raise InputError(
                "it is an HDF5 file, but not AnnData or MuData; save the edges as CSV, Parquet or "
                "GraphML"
            )
        return convert_neighbour_graphs(_read_observations(file), options)


def _read_observations(group: Any) -> SimpleNamespace:
    """Return the fields `obs`, `obsp` and `mod` of an AnnData or MuData group."""
    modalities = group.get("mod", {})
    order = modalities.attrs.get("mod-order", modalities) if modalities else ()
    return SimpleNamespace(
        obs=_read_element(group["obs"]),
        obsp=_LazyElements(group.get("obsp", {})),
        mod={name: _read_observations(modalities[name]) for name in order},
    )


def _read_element(element: Any) -> Any:
    return import_optional("anndata.io", "reading an HDF5 file", "anndata").read_elem(element)
