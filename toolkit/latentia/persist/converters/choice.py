"""A choice among BFR settings, which holds the best fit whole."""

from latentia.bfr.analysis.choice import Ranking
from latentia.persist.converters import kinds
from latentia.persist.entries import Content


def to_content(choice: Ranking) -> Content:
    return {
        "candidates": choice.table,
        "best_settings": choice.best_params,
        "folds": choice.folds,
        "best_fit": kinds.to_content(choice.best),
    }


def from_content(saved: Content) -> Ranking:
    return Ranking(
        table=saved["candidates"],
        best_params=saved["best_settings"],
        folds=saved["folds"],
        best=kinds.from_content(saved["best_fit"]),
    )
