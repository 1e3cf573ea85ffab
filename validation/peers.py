"""What people use today for the same jobs."""

import contextlib
import io

import numpy as np
import pandas as pd
from sklearn.decomposition import FactorAnalysis
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from latentia.contracts import Array

_FACTORS = 30


def combat_then_factors(X: pd.DataFrame, batch: pd.Series) -> tuple[Array, Array]:
    """Scores and loadings."""
    from combatlearn import ComBat

    corrected, analysis = ComBat(batch).fit_transform(X), FactorAnalysis(_FACTORS, random_state=0)
    scores = analysis.fit_transform((corrected - corrected.mean()) / corrected.std())
    return scores, analysis.components_


def mofa(X: pd.DataFrame, batch: pd.Series, mode: str) -> tuple[Array, Array]:
    """Scores and loadings of the factors that stay alive."""
    from mofapy2.run.entry_point import entry_point

    groups = [rows.to_numpy(copy=True) for _, rows in X.groupby(batch)]
    with contextlib.redirect_stdout(io.StringIO()):
        entry = entry_point()
        entry.set_data_matrix([groups], ["gaussian"])
        entry.set_model_options(factors=_FACTORS)
        entry.set_train_options(convergence_mode=mode, seed=0)
        entry.build()
        entry.run()
    nodes = entry.model.getExpectations()
    z = nodes["Z"]["E"][np.argsort(np.argsort(batch.to_numpy(), kind="stable"))]
    live = z.std(axis=0) > 1e-6
    return z[:, live], (nodes["W"][0]["E"] * z.std(axis=0)).T[live]


def forest(hidden: pd.DataFrame) -> pd.DataFrame:
    """missForest's scheme, with 50 trees and three rounds."""
    is_label = hidden.columns.str.endswith("c")
    filled = hidden.fillna(hidden.mean().mask(is_label, hidden.mode().iloc[0]))
    for name in [*hidden.isna().sum().sort_values().index] * 3:
        kind = RandomForestClassifier if name.endswith("c") else RandomForestRegressor
        gaps, others = hidden[name].isna(), filled.drop(columns=name)
        forest = kind(50, max_features="sqrt", random_state=0)
        forest.fit(others[~gaps], filled.loc[~gaps, name])
        filled.loc[gaps, name] = forest.predict(others[gaps])
    return filled
