"""The table of every change to what the library stores, oldest first.

When you move a class, or add or remove an attribute that gets pickled or saved, append an entry
to ``CHANGES``. ``tests/test_release_*.py`` open what each release stored.
"""

from typing import Any

from .entries import Added, Converted, Moved, Removed, State, StateChange, find

MODEL_FILE = "model.json"  # in place of a class: the description inside a saved model

_ESTIMATORS = ["estimators.TabTranSELUClassifier", "estimators.TabTranSELURegressor"]
_RECIPE = "recipes.Recipe"
_RECIPE_HOLDERS = [_RECIPE, *_ESTIMATORS]
_LAYERS_WITH_DROPOUT = [
    "nn.network.TabTranSELU",
    "nn.layers.Residual",
    "nn.layers.SelfAttention",
    "nn.layers.CrossAttention",
]
_TABTRANSFORMERS = [
    "baselines.tabtransformer.TabTransformerClassifier",
    "baselines.tabtransformer.TabTransformerRegressor",
]


def _detailed_schema(schema: State, *, categories: dict[str, list[str]], metadata: State) -> State:
    """Turn a schema that only names each column's kind into one that says how to read it."""
    file_options = metadata.get("reading", {})
    details: dict[str, dict[str, Any]] = {}
    for name, kind in schema["kinds"].items():
        if kind == "number":
            details[name] = {"decimal": file_options.get("decimal", ".")}
        elif kind == "category":
            details[name] = {"known": categories[name]}
        elif kind == "empty":
            details[name] = {}
        else:
            # In 2026, when 0.2 was current, it read two-digit years as 1976 to 2075.
            details[name] = {"order": file_options.get("date_order"), "first_year": 1976}
    return {
        "kinds": schema["kinds"],
        "details": details,
        "by_name": schema["by_name"],
        "missing": file_options.get("missing", []),
    }


def _detail_saved_schema(description: State) -> None:
    if "details" in description["schema"]:
        return
    columns = description["encoding"]["categories"]
    description["schema"] = _detailed_schema(
        description["schema"],
        categories={column["name"]: column["values"] for column in columns},
        metadata=description["metadata"],
    )


def _detail_pickled_schema(estimator: State) -> None:
    if "schema_" not in estimator or "kinds" not in vars(estimator["schema_"]):
        return
    schema = _detailed_schema(
        dict(vars(estimator["schema_"])),
        categories={column.name: column.values for column in estimator["encoding_"].categories},
        metadata=estimator.get("metadata_", {}),
    )
    estimator["schema_"] = find("table.storing.restored")(schema)


def _add_fitted_recipe(estimator: State) -> None:
    """A fitted estimator had only its parameters to say how it was built."""
    if "network_" not in estimator or "recipe_" in estimator:
        return
    params = estimator | {"members": estimator["network_"].members}
    for change in CHANGES:
        if isinstance(change, StateChange) and _RECIPE in change.classes:
            change.apply(params)
    estimator["recipe_"] = find(_RECIPE).of(params)


def _add_blend_of_one_network(estimator: State) -> None:
    if "network_" in estimator and "blend_" not in estimator:
        estimator["companions_"] = []
        estimator["blend_"] = find("blending.Blend")()


def _add_feed_forward_norm(block: State) -> None:
    from torch import nn

    block["_modules"].setdefault("feed_forward_norm", nn.Identity())


def _always_hold_dropout(module: State) -> None:
    """A layer without dropout had None in its place."""
    if "dropout" not in module["_modules"]:
        module.pop("dropout", None)
        module["_modules"]["dropout"] = find("nn.parts.Dropout")(0.0).eval()


def _rename_unshared_tokens(grouping: State) -> None:
    if "own" in grouping:
        grouping["unshared"] = grouping.pop("own")


def _add_usual_loss(memory: State) -> None:
    memory.setdefault("loss", find("losses.USUAL"))


def _rank_interval_scores(intervals: State) -> None:
    """Intervals held every sorted score, and so every rank."""
    if "scores" not in intervals:
        return
    scores = intervals.pop("scores")
    half = (len(scores) + 1) // 2
    intervals["rows"] = len(scores)
    intervals["ranks"] = list(range(1, half + 1))
    intervals["lows"] = scores[:half]
    intervals["highs"] = scores[::-1][:half]


def _name_interval_levels(intervals: State) -> None:
    """Intervals named their scores by rank, from the outermost in."""
    if "ranks" not in intervals:
        return
    ranks = intervals.pop("ranks")
    intervals["levels"] = [1 - 2 * rank / (intervals["rows"] + 1) for rank in reversed(ranks)]
    intervals["lows"] = intervals["lows"][::-1]
    intervals["highs"] = intervals["highs"][::-1]


def _add_typical_baseline(profile: State) -> None:
    """Reasons were measured against the typical row, in three orders and their reverses."""
    if "baseline" not in profile:
        profile["baseline"] = {name: [value] * 3 for name, value in profile["typical"].items()}


CHANGES: list[Moved | StateChange] = [
    # Between 0.1 (file format 1) and 0.2.0 (format 2)
    Added(
        _RECIPE_HOLDERS,
        {"periodic_scale": 0.0, "head_copies": 1, "muon_rate": 0.0, "member_average": "logits"},
    ),
    # Between 0.2.0 and 0.3.0 (format 3)
    Moved("encoding", "table.encoding", ["CategoryColumn", "Encoding", "NumberColumn"]),
    Moved("schema", "table.schema", ["Schema"]),
    Moved("layers", "nn.layers", ["CrossAttention", "FeedForward", "Residual", "SelfAttention"]),
    Moved("layers", "nn.parts", ["Dense", "Dropout", "LayerNorm"]),
    Moved("network", "nn.network", ["Decoder", "Head", "TabTranSELU"]),
    Moved("tokens", "nn.tokens", ["SinusoidTokens", "ViewTokens"]),
    Converted([MODEL_FILE], _detail_saved_schema),
    Converted(["table.gated.Gated"], _detail_pickled_schema),
    Converted(_ESTIMATORS, _add_fitted_recipe),
    Added(
        _RECIPE_HOLDERS,
        {"encoder": True, "full_heads": False, "embedding_gain": 1.0, "layer_dropout": 0.0},
    ),
    Added(_RECIPE_HOLDERS, {"neighbours": 0, "most_tokens": 0}),
    Added(_ESTIMATORS, {"column_types": None, "categorical_features": None, "keep_case": False}),
    Added(_ESTIMATORS, {"class_weight": None, "stop_on": None, "cv": None, "time_limit": None}),
    Added(["nn.network.TabTranSELU"], {"encoder": True, "embedding_gain": 1.0}),
    Added(["baselines.inputs._Input"], {"column_types": None}),
    Added(["baselines.svm.CalibratedSVC"], {"cv": None}),
    Added(
        ["baselines.mlp.StoppedMLPClassifier", "baselines.mlp.StoppedMLPRegressor"],
        {"cv": None, "time_limit": None},
    ),
    Added(
        ["baselines.rtdl.RtdlClassifier", "baselines.rtdl.RtdlRegressor"],
        {"gradient_clip": None, "time_limit": None, "cv": None, "column_types": None},
    ),
    Added(_TABTRANSFORMERS, {"keras_attention": False, "column_types": None, "time_limit": None}),
    Added(["baselines.tabtransformer.Block"], {"keras": False}),
    Converted(["baselines.tabtransformer.Block"], _add_feed_forward_norm),
    # Between 0.3.0 and 0.4.0 (format 4)
    Moved("training.validation", "splits", ["Fold", "Validation"]),
    Added(["table.schema.Schema"], {"unreadable_as_missing": False}),
    Added(["table.kinds.numbers.Number"], {"shortened": False}),
    Added(["table.text.Text"], {"hashed": False}),
    Added(["table.times.Duration"], {"bare_seconds": None}),
    Added(["deploy.predictor.Predictor"], {"weight_column": None}),
    Converted(["deploy.intervals.Intervals"], _rank_interval_scores),
    Converted(["deploy.intervals.Intervals"], _name_interval_levels),
    Removed(["deploy.intervals.Intervals"], ["_forest"]),
    Added(["deploy.thresholds.Threshold"], {"promised": None}),
    Converted(_LAYERS_WITH_DROPOUT, _always_hold_dropout),
    Added(["nn.network.TabTranSELU"], {"grouping": None, "memory": None}),
    Added(["nn.tokens.ViewTokens"], {"periodic": False}),
    Converted(["nn.grouping.Grouping"], _rename_unshared_tokens),
    Added(_RECIPE_HOLDERS, {"loss": "auto", "quantile": None}),
    Converted(["nn.memory.Memory"], _add_usual_loss),
    Added(["deploy.predictor.Predictor"], {"basis": None, "group_column": None}),
    Added(["deploy.predictor.Predictor"], {"entities": None}),
    Added(["deploy.profile.Profile"], {"rare_counts": {}, "target": None, "sketch": None}),
    Added(["splits.Validation"], {"copies": None}),
    Added(
        _RECIPE_HOLDERS,
        {"companions": (), "generated_features": 0, "screening": False, "cooldown": 0.0},
    ),
    Added(
        _RECIPE_HOLDERS,
        {
            "most_epochs": 50,
            "batches": 24,
            "gate_rate": 5.0,
            "head_rate": 1.0,
            "initial_scale": 1.0,
        },
    ),
    Added(["table.encoding.Encoding"], {"formulas": {}}),
    Added([MODEL_FILE], {"companions": {}, "blend": {"shares": {"main": 1.0}, "temperature": 1.0}}),
    Converted(_ESTIMATORS, _add_blend_of_one_network),
    Converted(["deploy.profile.Profile"], _add_typical_baseline),
]
