"""The draws as a NetCDF file, in today's format and in earlier ones."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from reports.core.parameters import Values
from reports.models.adapter import Adapter

if TYPE_CHECKING:
    from xarray import Dataset, DataTree

# For each earlier format, today's name for a statistic and that format's name for it. Dimensions need no such table,
# since arrays are read by position.
EARLIER_NAMES = {1: {"total_log_likelihood": "log_likelihood"}}
STATISTICS = ("diverging", "total_log_likelihood", "log_prior")


def as_bytes(tree: "DataTree") -> bytes:
    """The file's bytes. They are built in memory, because HDF5 does not fail cleanly on a full disk."""
    import h5netcdf
    from xarray.backends import H5NetCDFStore

    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        for name, group in tree.children.items():  # `to_netcdf` does the same, but first imports Dask if it is there
            _without_nul(group.to_dataset()).dump_to_store(H5NetCDFStore(file, group=name, mode="w"))
    return content.getvalue()


def _without_nul(group: "Dataset") -> "Dataset":
    """The group with no NUL in its labels, since HDF5's strings cannot hold one."""
    labels = {name: axis.to_numpy().tolist() for name, axis in group.coords.items() if axis.dtype.kind in "UO"}
    return group.assign_coords({name: [x.replace("\0", r"\x00") for x in axis] for name, axis in labels.items()})


def read(path: Path, model: Adapter, file_format: int) -> tuple[Values, Values]:
    """The parameters' draws and each draw's statistics, as arrays (chain, draw, …) under today's names."""
    import h5netcdf

    saved_as = EARLIER_NAMES.get(file_format, {})
    blocks = [block for block in model.layout.blocks.values() if block.kind != "derived"]
    with h5netcdf.File(path, "r") as file:
        chains = {block.name: block.whole(file["posterior"][block.name][...]) for block in blocks}
        stats = {name: file["sample_stats"][saved_as.get(name, name)][...] for name in STATISTICS}
    stats["diverging"] = stats["diverging"].astype(bool)  # NetCDF has no such type
    return model.with_derived(model.layout.shaped(chains, leading=2)), stats
