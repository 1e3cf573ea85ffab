"""Combine the analyses of several imputed copies."""

from typing import Any

import numpy as np
import pandas as pd

from latentia.api.arguments import positive_number
from latentia.contracts import InputError
from latentia.imputation.pooling import rubins_rules


def pool(results: Any, variances: Any = None, *, df: float | None = None) -> pd.DataFrame:
    """Rubin's rules, with Barnard and Rubin's degrees of freedom.

    Parameters
    ----------
    results : list
        A statsmodels result for each copy, or each copy's estimates: a number, or one for each
        term. The pair `(estimates, variances)` may also stand here alone.
    variances : list, optional
        With estimates, their squared standard errors or their covariance matrices.
    df : float, optional
        The degrees of freedom that the analysis would have without gaps. By default the results'
        own, or infinite.

    Returns
    -------
    DataFrame
        A row for each term: `estimate`, `standard_error`, `ci_low`, `ci_high`, `p_value`,
        `degrees_of_freedom`, and the share of `missing_information`.
    """
    if not pd.api.types.is_list_like(results):
        raise InputError("pool takes a list, with a result for each imputed copy.")
    if variances is None:
        results, variances, own_df = _unpacked(results)
        df = own_df if df is None else df
    estimates, spreads = _by_copy(results), _by_copy(variances)
    if len(estimates) < 2:
        raise InputError("pool needs the results of at least two imputed copies.")
    if set(spreads.columns) == set(estimates.columns):
        spreads = spreads[estimates.columns]
    if spreads.shape != estimates.shape or (spreads < 0).any(axis=None):
        raise InputError("pool needs a variance, from 0 up, for each estimate.")
    complete = np.inf if df is None or df == np.inf else positive_number("df", df)
    found = rubins_rules(estimates.to_numpy(), spreads.to_numpy(), complete)
    return pd.DataFrame(found._asdict(), estimates.columns.rename("term"))


def _unpacked(results: Any) -> tuple[Any, Any, float | None]:
    """Estimates, variances, and any degrees of freedom."""
    is_pair, results = isinstance(results, tuple), list(results)
    if all(hasattr(each, "bse") for each in results):
        names = [getattr(each.params, "index", None) for each in results]
        if results and names[0] is None and len(results[0].model.exog_names) == len(results[0].bse):
            names = [each.model.exog_names for each in results]
        estimates = [pd.Series(each.params, own) for each, own in zip(results, names, strict=True)]
        variances = [np.asarray(each.bse) ** 2 for each in results]
        variances = [pd.Series(v, e.index) for v, e in zip(variances, estimates, strict=True)]
        return (
            estimates,
            variances,
            min((getattr(r, "df_resid", np.inf) for r in results), default=1),
        )
    if not is_pair and all(isinstance(each, tuple) and len(each) == 2 for each in results):
        return *zip(*results, strict=True), None  # type: ignore[return-value]
    if len(results) != 2:
        raise InputError("pool takes statsmodels results, or (estimates, variances).")
    return results[0], results[1], None


def _by_copy(values: Any) -> pd.DataFrame:
    """Copies × terms."""
    if isinstance(values, pd.DataFrame):
        return values.astype(float)
    rows = [
        pd.Series(np.diag(each), getattr(each, "index", None)) if np.ndim(each) == 2 else each
        for each in (values if pd.api.types.is_list_like(values) else [values])
    ]
    terms = [pd.Series(each, dtype=float) for each in rows]
    if len({frozenset(each.index) for each in terms}) > 1:
        raise InputError("Every copy's analysis must have the same terms.")
    return pd.DataFrame(terms).reset_index(drop=True)
