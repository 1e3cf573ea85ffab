"""A trial's arms, which the C-IBP and biomarkers both save."""

from latentia.encoding.trial import Arms
from latentia.persist.entries import Content


def arms_content(arms: Arms) -> Content:
    return {
        "column": arms.column,
        "control": arms.control,
        "treated": arms.treated,
        "pooled": arms.pooled,
    }


def arms_from(saved: Content) -> Arms:
    return Arms(
        column=saved["column"],
        control=saved["control"],
        treated=saved["treated"],
        pooled=saved["pooled"],
    )
