"""What a saved fit holds, for each kind of result, in the current format.

To add an entry, declare it here, convert it in `converters/`, and give it a value for older files
in `migrations.py`, usually None. Once a format is released, any change here needs a new `FORMAT`.
"""

from latentia.persist.entries import (
    Array,
    ByName,
    Constant,
    Content,
    Entry,
    Group,
    Labels,
    ListOf,
    Maybe,
    SchemaError,
    Series,
    Table,
    Value,
)

FORMAT = 2

_TEXT, _FLAG, _LABEL = Value("text"), Value("flag"), Value("label")
_INTEGER, _NUMBER = Value("integer"), Value("number")

# How the columns of a table of mixed types are read: a block for each likelihood.
_COLUMN_TYPES: dict[str, Entry] = {
    "modelled_columns": Value("list"),
    "blocks": ListOf(
        "blocks",
        Group(
            {
                "likelihood": Value("plugin"),
                "names": ListOf("block_columns", _LABEL),
                "levels": ListOf("block_columns", Maybe(Labels("levels"))),
                "parameters": Value("mapping"),  # the plugin's own
                "first_latent_column": _INTEGER,
            }
        ),
    ),
    "events": Value("mapping"),  # time column → (event column, the value that is an event)
    "left_out": ByName(_TEXT),  # column → reason
}

# Columns are the plain variables, and then the latent columns of the others. Loadings and noise
# are standardised by `scale`. Batches that `adapt` added come after the fitted batches.
_BFR: dict[str, Entry] = {
    "samples": Labels("samples"),
    "variables": Labels("variables"),
    "labelled": _FLAG,
    "scores": Array("samples factors"),
    "loadings": Array("factors columns"),
    "loading_variance": Array("factors columns"),
    "inclusion": Array("factors columns"),
    "scale": Array("columns"),
    "noise_variance": Array("batches columns"),
    "batch_means": Array("batches columns"),
    "batch_sizes": Array("batches", "integer"),
    "batch_weights": Array("batches"),
    "coefficients": Array("terms columns"),
    "covariate_means": Array("terms"),
    "batches": Maybe(Labels("batches")),
    "batch_codes": Array("samples", "integer"),
    "design": Array("samples terms"),
    "covariates": ListOf("covariates", Group({"name": _TEXT, "levels": Maybe(Labels("levels"))})),
    "depth": Maybe(Group({"centres": Array("batches"), "limit": _NUMBER, "degree": _INTEGER})),
    "column_types": Maybe(
        Group(
            _COLUMN_TYPES
            | {"plain_positions": Array("plain_columns", "integer"), "size_unit": Maybe(_NUMBER)}
        )
    ),
    "wholly_missing": Array("columns", "flag"),
    "n_observed": Maybe(Array("fitted_batches columns")),
    "objective": Array("iterations"),
    "converged": _FLAG,
    "draws": Maybe(
        Group(
            {
                "loadings": Array("chains draws factors columns"),
                "scores": Array("chains draws samples factors"),
                "coefficient_deviations": Array("chains draws terms columns"),
                "batch_mean_deviations": Array("chains draws fitted_batches columns"),
                "noise_variance": Array("chains draws fitted_batches columns"),
                "traces": ByName(Array("chains draws")),
            }
        )
    ),
    "seed": _INTEGER,
    "fingerprints": Maybe(Array("variables fingerprint_bytes", "integer")),
    "tie_checksums": Maybe(Array("variables", "integer")),
}

_SURVIVAL: dict[str, Entry] = {
    "factors": Table("factors"),
    "risk": Series("samples"),
    "concordances": Array("repeats"),
    "standard_error": _NUMBER,
    "times": Array("samples"),
    "censored": Array("samples", "flag"),
    "batch": Series("samples"),
}

_GLFM: dict[str, Entry] = {
    "data": Table("rows"),
    "labelled": _FLAG,
    **_COLUMN_TYPES,
    "membership": Array("rows features"),
    # Where each feature is in each draw, and whether the draw holds its complement.
    "feature_positions": Array("chains draws features", "integer"),
    "feature_flipped": Array("chains draws features", "flag"),
    "chains": ListOf(
        "chains",
        Group(
            {
                "membership_bits": Array("draws chain_features row_bytes", "integer"),
                "weights": Array("draws chain_features latent_columns"),
                "noise_sd": Array("draws latent_columns"),
                "parameters": ListOf("blocks", ByName(Array("draws ...", "any"))),
                "traces": ByName(Array("draws")),
                "log_posterior": _NUMBER,
            }
        ),
    ),
    "seed": _INTEGER,
}

_ARMS = Group(
    {"column": _LABEL, "control": _LABEL, "treated": _LABEL, "pooled": Maybe(Value("list"))}
)

_CIBP: dict[str, Entry] = {
    **_GLFM,
    "control_fit": Group(_GLFM, separate=True),
    "arms": _ARMS,
    "treated": Array("rows", "flag"),
    "outcome": _LABEL,
    "excluded": Value("list"),
}

_COMPARISON: dict[str, Entry] = {
    "effect_size": Table("comparisons variables"),
    "effect_kind": Series("variables"),
    "p_value": Table("comparisons variables"),
    "fdr": _NUMBER,
    "group_sizes": Maybe(Array("comparisons groups")),
}

# A term is the product of two parts. A part is a column, a shape and a knot. The columns are the
# markers' and then the factors'. The shapes are 0 none, 1 line, 2 square, 3 above and 4 below.
_TERM_SUM = Group(
    {
        "terms": Array("terms parts fields"),
        "centre": Array("terms"),
        "means": Array("single_effects terms"),
        "mean_squares": Array("terms"),
    }
)
_CODING: dict[str, Entry] = {
    "name": _LABEL,
    "levels": Maybe(Labels("levels")),
    "values": Array("values"),
    "design": Array("values own_columns"),
    "first_column": _INTEGER,
}
_CONDITION = Group(
    {"marker": _LABEL, "sign": _TEXT, "value": _NUMBER, "text": _TEXT, "opposite": _TEXT}
)
_BENEFIT: dict[str, Entry] = {
    "patients": Table("patients"),
    "check": Series("checks"),
    "groups": Table("benefit_groups"),
    "rule_effects": Table("rule_groups"),
    "rule": Maybe(Group({"conditions": ListOf("conditions", _CONDITION), "favours_rest": _FLAG})),
    "codings": ListOf("used_markers", Group(_CODING)),
    "centre": Array("marker_columns"),
    "loadings": Array("factors marker_columns"),
    "noise_variance": Array("marker_columns"),
    "scoring": Array("marker_columns", "flag"),
    "prognosis": _TERM_SUM,
    "modifier": _TERM_SUM,
    "link": Group({"kind": _TEXT, "origin": _NUMBER, "unit": _NUMBER}),
    "contrasts": Array("arms"),
    "intercepts": Array("arms"),
    "overall_error": _NUMBER,
    "quantile": _NUMBER,
}

_BIOMARKERS: dict[str, Entry] = {
    "data": Table("patients"),
    "arms": _ARMS,
    "outcome": Group(
        {
            "column": _LABEL,
            "kind": _TEXT,
            "event_column": _LABEL,
            "event_value": _LABEL,
            "positive_label": _LABEL,
        }
    ),
    "fdr": _NUMBER,
    "counts": Table("arms"),
    "treatment_effect": Series("statistics"),
    "effects": Maybe(Table("scales")),
    "prespecified": Maybe(Table("prespecified_subgroups")),
    "heterogeneity_p": _NUMBER,
    "benefit": Maybe(Group(_BENEFIT)),
    "prognostic": Table("markers"),
    "predictive": Table("markers"),
    "features": Table("features"),
    "membership": Table("patients features"),
    "subgroups": Table("subgroups"),
    "subgroup_members": Maybe(ListOf("subgroups", Array("patients", "flag"))),
    "balance": Table("checked_markers"),
    "assumptions": ByName(_NUMBER),
    "column_roles": Table("columns"),
}

# A column's features are its value or an indicator for each label, and then any curve. They are
# followed by the `borrowed` features' means in the rest of the group, and a sign for each blank.
_IMPUTED_COLUMN: dict[str, Entry] = {
    "name": _LABEL,
    "likelihood": Value("plugin"),
    "levels": Maybe(Labels("labels")),
    **dict.fromkeys(("centre", "scale", "curve", "seen", "limits"), Value("list")),
    "decimals": _INTEGER,
    "is_time": _FLAG,
}
_MIXTURE: dict[str, Entry] = {
    "means": Array("components features"),
    "precisions": Array("components features features"),
    "log_weights": Array("components"),
}
_LOW_RANK: dict[str, Entry] = {
    "loadings": Array("factors features"),
    "noise_variance": Array("features"),
}
_MEMBER = Group({"mixture": Maybe(Group(_MIXTURE)), "low_rank": Maybe(Group(_LOW_RANK))})
_BLANKS: dict[str, Entry] = {
    "column": _INTEGER,
    "key": _INTEGER,
    "ranges": Array("ranges ends"),
    "otherwise": _NUMBER,
}
_LOOKUP: dict[str, Entry] = {
    "key": _INTEGER,
    "target": _INTEGER,
    "values": Array("codes"),
    "certain": _FLAG,
}
_IMPUTER: dict[str, Entry] = {
    "data": Table("rows"),
    "labelled": _FLAG,
    "columns": ListOf("columns", Group(_IMPUTED_COLUMN)),
    "group": _LABEL,
    "left_out": ByName(_TEXT),
    "constants": ByName(_LABEL),
    "blanks": ListOf("blanks", Group(_BLANKS)),
    "lookups": ListOf("lookups", Group(_LOOKUP)),
    "borrowed": Array("borrowed", "integer"),
    "survival": Array("survival", "integer"),  # time column, event column and event code, if any
    "weights": Array("levels features"),
    "levels": ListOf("levels", ListOf("members", _MEMBER)),
    "errors": Table("columns"),
    "held_out": Array("held_out fields"),
    "seed": _INTEGER,
}


def _fit(kind: str, result: dict[str, Entry]) -> Group:
    """What every kind holds, around its own result."""
    entries: dict[str, Entry] = {
        "kind": Constant(kind),
        "settings": Value("mapping"),
        "plugins": ListOf("plugins", Value("plugin")),
        "versions": ByName(_TEXT),
        "notes": ListOf("notes", _TEXT),
        "result": Group(result),
    }
    return Group(entries, separate=True)


_CHOICE: dict[str, Entry] = {
    "candidates": Table("candidates"),
    "best_settings": Value("mapping"),
    "folds": Series("samples"),
    "best_fit": _fit("bfr", _BFR),
}

SCHEMA = {
    "bfr": _fit("bfr", _BFR),
    "survival": _fit("survival", _SURVIVAL),
    "choice": _fit("choice", _CHOICE),
    "glfm": _fit("glfm", _GLFM),
    "cibp": _fit("cibp", _CIBP),
    "comparison": _fit("comparison", _COMPARISON),
    "biomarkers": _fit("biomarkers", _BIOMARKERS),
    "imputer": _fit("imputer", _IMPUTER),
}


def validate(content: Content) -> None:
    """Raise SchemaError unless every entry is there, of its kind, and agrees in its dimensions."""
    if (kind := content["kind"]) not in SCHEMA:
        raise SchemaError(f"'{kind}' is no kind of fit that this version knows")
    SCHEMA[kind].check(content, kind, {})
