"""Sets of a table's columns, as masks over the columns of one block after another."""

from typing import Any

import numpy as np

from latentia.contracts import Array, Cells
from latentia.encoding.rows import Rows
from latentia.encoding.schema import Block


def named(rows: Rows, name: Any) -> Array:
    return np.array([column.name == name for block in rows.blocks for column in block.columns])


def to_latent(rows: Rows, chosen: Array) -> Array:
    return np.repeat(chosen, np.concatenate([block.widths for block in rows.blocks]))


def by_block(rows: Rows, chosen: Array) -> list[Array]:
    return np.split(chosen, np.cumsum([len(block.columns) for block in rows.blocks])[:-1])


def only_columns(rows: Rows, chosen: Array) -> Rows:
    """The same encoding of some columns."""
    if chosen.all():
        return rows
    blocks: list[Block] = []
    cells = []
    for block, part, own in zip(rows.blocks, rows.cells, by_block(rows, chosen), strict=True):
        if own.any():
            columns = [block.columns[j] for j in np.flatnonzero(own)]
            parameters = {name: values[own] for name, values in block.parameters.items()}
            blocks.append(Block(columns, parameters, blocks[-1].span.stop if blocks else 0))
            cells.append(Cells(*(array.compress(own, axis=1) for array in part)))
    return Rows(blocks, cells)
