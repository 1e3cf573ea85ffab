"""A latent feature model, with the draws of its chains."""

from latentia.glfm.align import Features
from latentia.glfm.chains import Draws
from latentia.glfm.result import FeatureFit
from latentia.persist.converters.column_types import column_types_content, column_types_from
from latentia.persist.entries import Content


def to_content(fit: FeatureFit) -> Content:
    return {
        "data": fit.table,
        "labelled": fit.labelled,
        **column_types_content(fit.schema),
        "membership": fit.features.membership,
        "feature_positions": fit.features.columns,
        "feature_flipped": fit.features.flipped,
        "chains": [_chain_content(chain) for chain in fit.chains],
        "seed": fit.seed,
    }


def from_content(saved: Content) -> FeatureFit:
    return FeatureFit(
        table=saved["data"],
        labelled=saved["labelled"],
        schema=column_types_from(saved),
        features=Features(
            membership=saved["membership"],
            columns=saved["feature_positions"],
            flipped=saved["feature_flipped"],
        ),
        chains=[_chain_from(chain) for chain in saved["chains"]],
        seed=saved["seed"],
    )


def _chain_content(chain: Draws) -> Content:
    return {
        "membership_bits": chain.packed,
        "weights": chain.weights,
        "noise_sd": chain.sd,
        "parameters": chain.parameters,
        "traces": chain.traces,
        "log_posterior": chain.score,
    }


def _chain_from(saved: Content) -> Draws:
    return Draws(
        packed=saved["membership_bits"],
        weights=saved["weights"],
        sd=saved["noise_sd"],
        parameters=saved["parameters"],
        traces=saved["traces"],
        score=saved["log_posterior"],
    )
