"""A comparison of subpopulations."""

from latentia.persist.entries import Content
from latentia.trials.compare import Differences


def to_content(found: Differences) -> Content:
    return {
        "effect_size": found.effect_size,
        "effect_kind": found.effect_kind,
        "p_value": found.p_value,
        "fdr": found.fdr,
        "group_sizes": found.sizes,
    }


def from_content(saved: Content) -> Differences:
    return Differences(
        effect_size=saved["effect_size"],
        effect_kind=saved["effect_kind"],
        p_value=saved["p_value"],
        fdr=saved["fdr"],
        sizes=saved["group_sizes"],
    )
