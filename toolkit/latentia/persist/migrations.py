"""Bring the content of an older file up to the current format, one format at a time.

A migration sees only content. It imports none of the classes, so that they are free to change.
"""

from collections.abc import Callable

from latentia.persist.entries import Content
from latentia.persist.schema import FORMAT


def migrate(content: Content, version: int) -> Content:
    for step in range(version, FORMAT):
        content = _FROM[step](content)
    return content


def _from_format_1(old: Content) -> Content:
    """Format 1 held the fields of the classes of its day. Its earliest files lack some of them."""
    kind = old["estimator"].lower()
    return {
        "kind": kind,
        "settings": old["params"],
        "plugins": old["plugins"],
        "versions": old["versions"],
        "notes": old["notes"],
        "result": _RESULTS_OF_FORMAT_1[kind](old["result"]),
    }


def _renamed(old: Content, **names: str) -> Content:
    """Each keyword is a new name, and its value the old one. Other entries keep their names."""
    new_names = {was: now for now, was in names.items()}
    return {new_names.get(name, name): value for name, value in old.items()}


def _column_types(old: Content) -> Content:
    blocks = [
        {
            "likelihood": block["columns"][0]["likelihood"],
            "names": [column["name"] for column in block["columns"]],
            "levels": [column["levels"] for column in block["columns"]],
            "parameters": block["parameters"],
            "first_latent_column": block["first"],
        }
        for block in old["blocks"]
    ]
    return _renamed(old, modelled_columns="names") | {"blocks": blocks}


def _bfr(old: Content) -> Content:
    absent = {"layout": None, "n_seen": None, "draws": None, "seed": 0, "fingerprints": None}
    new = _renamed(absent | old, wholly_missing="empty", n_observed="n_seen", column_types="layout")
    new |= _renamed(
        new.pop("model"),
        batch_means="means",
        batch_weights="batch_shares",
        coefficients="coef",
        covariate_means="covariate_centre",
    )
    new |= {"depth": None} | new.pop("encoding")
    new |= _renamed(new.pop("design"), batch_codes="batch", design="covariates")
    if depth := new["depth"]:
        new["depth"] = _renamed(depth, limit="reach")
    if draws := new["draws"]:
        new["draws"] = _renamed(draws, coefficient_deviations="coef", batch_mean_deviations="means")
    if layout := new["column_types"]:
        own = {"plain_positions": layout["plain"], "size_unit": layout["size_unit"]}
        new["column_types"] = _column_types(layout["schema"]) | own
    # Fingerprints of one dimension were computed in another way, and cannot be compared.
    if new["fingerprints"] is not None and new["fingerprints"].ndim != 2:
        new["fingerprints"] = None
    return new | {"tie_checksums": None}


def _choice(old: Content) -> Content:
    new = _renamed(old, candidates="table", best_settings="best_params", best_fit="best")
    return new | {"best_fit": _from_format_1(old["best"])}


def _glfm(old: Content) -> Content:
    new = _renamed(old, data="table")
    new |= _column_types(new.pop("schema"))
    new |= _renamed(new.pop("features"), feature_positions="columns", feature_flipped="flipped")
    new["chains"] = [
        _renamed(chain, membership_bits="packed", noise_sd="sd", log_posterior="score")
        for chain in old["chains"]
    ]
    return new


def _cibp(old: Content) -> Content:
    new: Content = {"excluded": []} | old | {"arms": old["arms"] | {"pooled": None}}
    return _glfm(new.pop("fit")) | {"control_fit": _glfm(new.pop("controls"))} | new


def _comparison(old: Content) -> Content:
    return _renamed({"sizes": None} | old, group_sizes="sizes")


def _biomarkers(old: Content) -> Content:
    new = _renamed(
        {"sides": None} | old, data="table", subgroup_members="sides", column_roles="columns"
    )
    new |= dict.fromkeys(("effects", "prespecified", "benefit"))
    new |= {"arms": old["arms"] | {"pooled": None}}
    outcome = {"event_value": None} | new.pop("response")
    return new | {"outcome": _renamed(outcome, event_column="event", positive_label="positive")}


_RESULTS_OF_FORMAT_1: dict[str, Callable[[Content], Content]] = {
    "bfr": _bfr,
    "survival": dict,
    "choice": _choice,
    "glfm": _glfm,
    "cibp": _cibp,
    "comparison": _comparison,
    "biomarkers": _biomarkers,
}
_FROM = {1: _from_format_1}
"""By format, the step to the next one."""
