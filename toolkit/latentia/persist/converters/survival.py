"""The survival model on a factor regression's scores."""

from latentia.bfr.analysis.risk import RiskFit
from latentia.persist.entries import Content


def to_content(fit: RiskFit) -> Content:
    return {
        "factors": fit.factors,
        "risk": fit.risk,
        "concordances": fit.concordances,
        "standard_error": fit.standard_error,
        "times": fit.times,
        "censored": fit.censored,
        "batch": fit.batch,
    }


def from_content(saved: Content) -> RiskFit:
    return RiskFit(
        factors=saved["factors"],
        risk=saved["risk"],
        concordances=saved["concordances"],
        standard_error=saved["standard_error"],
        times=saved["times"],
        censored=saved["censored"],
        batch=saved["batch"],
    )
