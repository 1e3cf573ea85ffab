"""The two stages of a case-control feature model."""

from latentia.glfm.result import TrialFit
from latentia.persist.converters import glfm
from latentia.persist.converters.arms import arms_content, arms_from
from latentia.persist.entries import Content


def to_content(trial: TrialFit) -> Content:
    return {
        **glfm.to_content(trial.fit),
        "control_fit": glfm.to_content(trial.controls),
        "arms": arms_content(trial.arms),
        "treated": trial.treated,
        "outcome": trial.outcome,
        "excluded": trial.excluded,
    }


def from_content(saved: Content) -> TrialFit:
    return TrialFit(
        fit=glfm.from_content(saved),
        controls=glfm.from_content(saved["control_fit"]),
        arms=arms_from(saved["arms"]),
        treated=saved["treated"],
        outcome=saved["outcome"],
        excluded=saved["excluded"],
    )
