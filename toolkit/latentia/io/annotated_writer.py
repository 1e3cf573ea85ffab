"""Write an AnnData so that an interruption leaves the earlier one whole."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any


def write_annotated(data: Any, path: Path) -> None:
    import anndata
    import dask

    # A lazy matrix may read from an open file, which cannot leave this process.
    with (
        TemporaryDirectory(prefix=".", dir=path.parent) as folder,
        dask.config.set(scheduler="synchronous"),
        anndata.settings.override(allow_write_nullable_strings=True),
    ):
        draft = Path(folder, path.name)
        (data.write_zarr if path.suffix == ".zarr" else data.write_h5ad)(draft)
        if path.is_dir():
            path.rename(Path(folder, "earlier"))
        draft.replace(path)
