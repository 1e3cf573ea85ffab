"""How a table of mixed types is read, which the BFR and the feature models both save."""

from latentia.encoding.columns import Column
from latentia.encoding.schema import Block, Schema
from latentia.persist.entries import Content


def column_types_content(schema: Schema) -> Content:
    return {
        "modelled_columns": schema.names,
        "blocks": [_block_content(block) for block in schema.blocks],
        "events": schema.events,
        "left_out": schema.left_out,
    }


def column_types_from(saved: Content) -> Schema:
    return Schema(
        names=saved["modelled_columns"],
        blocks=[_block_from(block) for block in saved["blocks"]],
        events=saved["events"],
        left_out=saved["left_out"],
    )


def _block_content(block: Block) -> Content:
    return {
        "likelihood": block.likelihood,
        "names": [column.name for column in block.columns],
        "levels": [column.levels for column in block.columns],
        "parameters": block.parameters,
        "first_latent_column": block.first,
    }


def _block_from(saved: Content) -> Block:
    columns = [
        Column(name=name, likelihood=saved["likelihood"], levels=levels)
        for name, levels in zip(saved["names"], saved["levels"], strict=True)
    ]
    return Block(
        columns=columns, parameters=saved["parameters"], first=saved["first_latent_column"]
    )
