"""A factor regression."""

from latentia.bfr.analysis.draws import FactorDraws
from latentia.bfr.predict.model import FactorModel
from latentia.bfr.result import FactorFit
from latentia.encoding.design import Covariate, Depth, Design, Encoding
from latentia.encoding.samples import Layout
from latentia.persist.converters.column_types import column_types_content, column_types_from
from latentia.persist.entries import Content


def to_content(fit: FactorFit) -> Content:
    return {
        "samples": fit.samples,
        "variables": fit.variables,
        "labelled": fit.labelled,
        "scores": fit.scores,
        **_model_content(fit.model),
        **_encoding_content(fit.encoding),
        "batch_codes": fit.design.batch,
        "design": fit.design.covariates,
        "column_types": fit.layout and _layout_content(fit.layout),
        "wholly_missing": fit.empty,
        "n_observed": fit.n_seen,
        "objective": fit.objective,
        "converged": fit.converged,
        "draws": fit.draws and _draws_content(fit.draws),
        "seed": fit.seed,
        "fingerprints": fit.fingerprints,
        "tie_checksums": fit.tie_checksums,
    }


def from_content(saved: Content) -> FactorFit:
    return FactorFit(
        samples=saved["samples"],
        variables=saved["variables"],
        labelled=saved["labelled"],
        scores=saved["scores"],
        model=_model_from(saved),
        encoding=_encoding_from(saved),
        design=Design(batch=saved["batch_codes"], covariates=saved["design"]),
        layout=saved["column_types"] and _layout_from(saved["column_types"]),
        empty=saved["wholly_missing"],
        n_seen=saved["n_observed"],
        objective=saved["objective"],
        converged=saved["converged"],
        draws=saved["draws"] and _draws_from(saved["draws"]),
        seed=saved["seed"],
        fingerprints=saved["fingerprints"],
        tie_checksums=saved["tie_checksums"],
    )


def _model_content(model: FactorModel) -> Content:
    return {
        "loadings": model.loadings,
        "loading_variance": model.loading_variance,
        "inclusion": model.inclusion,
        "scale": model.scale,
        "noise_variance": model.noise_variance,
        "batch_means": model.means,
        "batch_sizes": model.batch_sizes,
        "batch_weights": model.batch_shares,
        "coefficients": model.coef,
        "covariate_means": model.covariate_centre,
    }


def _model_from(saved: Content) -> FactorModel:
    return FactorModel(
        loadings=saved["loadings"],
        loading_variance=saved["loading_variance"],
        inclusion=saved["inclusion"],
        scale=saved["scale"],
        noise_variance=saved["noise_variance"],
        means=saved["batch_means"],
        batch_sizes=saved["batch_sizes"],
        batch_shares=saved["batch_weights"],
        coef=saved["coefficients"],
        covariate_centre=saved["covariate_means"],
    )


def _encoding_content(encoding: Encoding) -> Content:
    depth = encoding.depth
    return {
        "batches": encoding.batches,
        "covariates": [{"name": own.name, "levels": own.levels} for own in encoding.covariates],
        "depth": depth and {"centres": depth.centres, "limit": depth.reach, "degree": depth.degree},
    }


def _encoding_from(saved: Content) -> Encoding:
    if depth := saved["depth"]:
        depth = Depth(centres=depth["centres"], reach=depth["limit"], degree=depth["degree"])
    return Encoding(
        batches=saved["batches"],
        covariates=[
            Covariate(name=own["name"], levels=own["levels"]) for own in saved["covariates"]
        ],
        depth=depth,
    )


def _layout_content(layout: Layout) -> Content:
    return {
        **column_types_content(layout.schema),
        "plain_positions": layout.plain,
        "size_unit": layout.size_unit,
    }


def _layout_from(saved: Content) -> Layout:
    return Layout(
        schema=column_types_from(saved),
        plain=saved["plain_positions"],
        size_unit=saved["size_unit"],
    )


def _draws_content(draws: FactorDraws) -> Content:
    return {
        "loadings": draws.loadings,
        "scores": draws.scores,
        "coefficient_deviations": draws.coef,
        "batch_mean_deviations": draws.means,
        "noise_variance": draws.noise_variance,
        "traces": draws.traces,
    }


def _draws_from(saved: Content) -> FactorDraws:
    return FactorDraws(
        loadings=saved["loadings"],
        scores=saved["scores"],
        coef=saved["coefficient_deviations"],
        means=saved["batch_mean_deviations"],
        noise_variance=saved["noise_variance"],
        traces=saved["traces"],
    )
