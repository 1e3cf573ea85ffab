"""AnnData in and out."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from latentia.contracts import InputError
from latentia.contracts.errors import listing
from latentia.contracts.extras import optional
from latentia.io.frames import is_anndata, matrix_of, names_in
from latentia.io.stored import Stored, is_stored

SUFFIXES = ".h5ad", ".zarr"
_MOST_CELLS_IN_MEMORY = 1e8


def stored_matrix(X: Any) -> Stored | None:
    """X, if its cells are not in memory."""
    if not is_anndata(X):
        return Stored.of(X) if is_stored(X) else None
    if not is_stored(matrix := matrix_of(X)):
        return None
    return replace(Stored.of(matrix), samples=X.obs_names, variables=X.var_names, labelled=True)


def design_of(X: Any, batch: Any, covariates: Any, size_factor: Any) -> tuple[Any, ...]:
    """With an AnnData, a name or a few names stand for those columns of `obs`."""
    given = {"batch": batch, "covariates": covariates, "size_factor": size_factor}
    return tuple(_from_obs(X, option, value) for option, value in given.items())


def _from_obs(X: Any, option: str, value: Any) -> Any:
    several = isinstance(value, list | tuple) and len(value) != getattr(X, "n_obs", None)
    if not is_anndata(X) or not (several or isinstance(value, str)):
        return value
    names = names_in(X.obs, value, option)
    return X.obs[names] if several else X.obs[value]


def annotated(like: Any, values: Any, scores: Any, loadings: pd.DataFrame) -> Any:
    """A new AnnData with these cells and the factors. It shares `like`'s layers and the rest."""
    parts = {
        name: {key: part for key, part in getattr(like, name).items() if key is not None}
        for name in ("uns", "obsm", "varm", "obsp", "varp", "layers")
    }
    values = values.to_numpy() if isinstance(values, pd.DataFrame) else values
    raw = None if like.isbacked else like.raw
    result = type(like)(values, like.obs.copy(), like.var.copy(), raw=raw, **parts)
    result.obsm["X_bfr"] = scores
    if loadings.index.equals(like.var_names) or loadings.index.is_unique:
        result.varm["bfr_loadings"] = loadings.reindex(like.var_names).to_numpy()
    return result


def read_annotated(path: Path, layer: str | None = None) -> Any:
    """An .h5ad file or a Zarr store, with any chosen layer as X.

    Of a large one, only obs, var and X, which stays on disk.
    """
    anndata, h5py, zarr = (optional(name, "anndata") for name in ("anndata", "h5py", "zarr"))
    is_zarr = path.suffix.lower() == ".zarr"
    try:
        group = zarr.open_group(path, mode="r") if is_zarr else h5py.File(path)
        obs, var = (anndata.io.read_elem(group[name]) for name in ("obs", "var"))
        layers = list(group["layers"]) if "layers" in group else []
        if layer not in layers and (layer is not None or ("X" not in group and len(var))):
            raise InputError(
                f"{path.name} has no {'X' if layer is None else f'layer {layer!r}'}, and its "
                f"layers are: {listing(layers) or 'none'}. Choose one with sheet= (--layer)."
            )
        if len(obs) * len(var) <= _MOST_CELLS_IN_MEMORY:
            data = (anndata.read_zarr if is_zarr else anndata.read_h5ad)(path)
            if layer is not None:
                data.X = data.layers[layer]
            return data
        matrix = group["X" if layer is None else f"layers/{layer}"]
        if not is_stored(matrix):
            matrix = anndata.io.sparse_dataset(matrix)
    except InputError:
        raise
    except (KeyError, OSError, ValueError) as error:
        raise InputError(f"{path.name} cannot be read as an AnnData: {error}") from error
    return anndata.AnnData(matrix, obs, var)


def write_annotated(data: Any, path: Path) -> None:
    anndata, dask = (optional(name, "anndata") for name in ("anndata", "dask"))
    # A lazy matrix may read from an open file, which cannot leave this process.
    with (
        dask.config.set(scheduler="synchronous"),
        anndata.settings.override(allow_write_nullable_strings=True),
    ):
        (data.write_zarr if path.suffix == ".zarr" else data.write_h5ad)(path)
