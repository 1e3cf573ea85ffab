"""An imputer, with its table and its ensemble."""

import numpy as np

from latentia.encoding.columns import Column
from latentia.encoding.incomplete import TableCoding
from latentia.encoding.structural import Blanks
from latentia.imputation.ensemble import Ensemble, Member
from latentia.imputation.lookups import Lookup
from latentia.imputation.low_rank import LowRank
from latentia.imputation.mixture import Mixture
from latentia.imputation.model import Features, GapModel
from latentia.imputation.result import Imputation
from latentia.imputation.variables import Variable
from latentia.persist.entries import Content

# An entry for each of thousands of columns would make a file slow, so their arrays are lists.
_LISTED = "centre", "scale", "curve", "seen", "limits"


def to_content(fit: Imputation) -> Content:
    model, coding = fit.model, fit.coding
    pairs = zip(coding.columns, model.features.variables, strict=True)
    return {
        "data": fit.table,
        "labelled": fit.labelled,
        "columns": [_column_content(*pair) for pair in pairs],
        "group": coding.group,
        "left_out": coding.left_out,
        "constants": coding.constants,
        "blanks": [
            {"column": b.column, "key": b.key, "ranges": b.ranges, "otherwise": b.otherwise}
            for b in fit.blanks
        ],
        "lookups": [
            {"key": k.key, "target": k.target, "values": k.values, "certain": k.certain}
            for k in model.lookups
        ],
        "borrowed": model.features.borrowed,
        "survival": model.features.survival,
        "levels": [[_member_content(m) for m in members] for members in model.ensemble.levels],
        "weights": model.ensemble.weights,
        "errors": fit.errors,
        "held_out": fit.held_out,
        "seed": fit.seed,
    }


def from_content(saved: Content) -> Imputation:
    columns = [Column(c["name"], c["likelihood"], c["levels"]) for c in saved["columns"]]
    variables = [_variable_from(each) for each in saved["columns"]]
    levels = [[_member_from(each) for each in members] for members in saved["levels"]]
    model = GapModel(
        Features(variables, saved["borrowed"], saved["survival"]),
        [Lookup(k["key"], k["target"], k["values"], k["certain"]) for k in saved["lookups"]],
        Ensemble(levels, saved["weights"]),
    )
    return Imputation(
        table=saved["data"],
        labelled=saved["labelled"],
        coding=TableCoding(columns, saved["group"], saved["left_out"], saved["constants"]),
        blanks=[
            Blanks(b["column"], b["key"], b["ranges"], b["otherwise"]) for b in saved["blanks"]
        ],
        model=model,
        errors=saved["errors"],
        held_out=saved["held_out"],
        seed=saved["seed"],
    )


def _column_content(column: Column, variable: Variable) -> Content:
    return {
        "name": column.name,
        "likelihood": column.likelihood,
        "levels": column.levels,
        **{name: getattr(variable, name).tolist() for name in _LISTED},
        "decimals": variable.decimals,
        "is_time": variable.is_time,
    }


def _variable_from(saved: Content) -> Variable:
    arrays = {name: np.array(saved[name], dtype=float) for name in _LISTED}
    return Variable(
        saved["likelihood"], **arrays, decimals=saved["decimals"], is_time=saved["is_time"]
    )


def _member_content(member: Member) -> Content:
    if isinstance(member, LowRank):
        own = {"loadings": member.loadings, "noise_variance": member.noise_variance}
        return {"mixture": None, "low_rank": own}
    own = {"means": member.means, "precisions": member.precisions}
    return {"mixture": own | {"log_weights": member.log_weights}, "low_rank": None}


def _member_from(saved: Content) -> Member:
    if (own := saved["mixture"]) is not None:
        return Mixture(own["means"], own["precisions"], own["log_weights"])
    return LowRank(saved["low_rank"]["loadings"], saved["low_rank"]["noise_variance"])
