"""The three things that ``fit`` may be asked for: a recipe, one model, or a comparison's choice.

Each is checked before the table is read. Its ``train`` then settles which models are kept, and
``keeping.py`` fits those to all of the rows.
"""

import sys
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone

from ... import metrics
from ...errors import InputError, unknown
from ...estimators import TabTranSELUClassifier, TabTranSELURegressor
from ...recipes import DEFAULT_NAME
from ...scorers import Scorer
from ..analysis.results import Results
from ..records.specs import Protocol
from ..trials import boosters, models, objects
from ..trials.final import Candidate, FinalFit, check_time_limit
from ..trials.settings import Settings
from . import keeping
from .caller import option
from .contest import Contest, Splits, model_label, scorer_metric, settings_of, splits_of
from .entrants import BEST_OR_BLEND, Entrant, Model, Models, entrants_of, usual_entrants
from .keeping import Kept
from .reusing import Criteria, finished_trials
from .tables import TableRequest
from .workspace import Workspace

# The table is read before the estimator sees it, so these parameters are the table's options.
_TABLE_PARAMETERS = {
    "column_types": "column_types",
    "categorical_features": "column_types",
    "keep_case": "keep_case",
}


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """The arguments of ``fit`` that say what to train."""

    model: Model | None
    models: Models | None
    metric: str | Scorer | None
    recipe: str | None
    params: dict[str, Any]
    test_size: float | None
    protocol: Protocol | None
    tune: int
    time_limit: float | None
    device: str


def checked_request(
    options: FitOptions, table: TableRequest, workspace: Workspace
) -> "RecipeRequest | ModelRequest | ChoiceRequest":
    """Tell which of the three the arguments ask for, and refuse those that do not go together."""
    check_time_limit(options.time_limit)
    for name, replacement in _TABLE_PARAMETERS.items():
        if name in options.params:
            raise InputError(f"Use {option(replacement)} in place of the parameter {name}.")

    model = options.model
    if model is None and options.models is not None:
        model = "best"
    is_choice = isinstance(model, str) and model in BEST_OR_BLEND
    if callable(options.metric) and not is_choice:
        raise InputError(
            'A scorer can only choose among models, as with model="best". To stop one model '
            f"early, name a metric: {', '.join(metrics.choices())}."
        )
    if model is None and not (options.protocol or options.tune):
        return RecipeRequest.of(options, table, workspace)

    if options.recipe or options.test_size:
        raise InputError(
            f"A recipe or {option('test_size')} cannot be combined with {option('model')}, "
            f"{option('models')}, {option('protocol')} or {option('tune')}. To use those with the "
            "published model, give its name, tabtranselu."
        )
    if is_choice:
        return ChoiceRequest.of(replace(options, model=model), table, workspace)
    if model is None:
        options = replace(options, model=f"tabtranselu_{DEFAULT_NAME}")
    return ModelRequest.of(options, table, workspace)


def _settings(options: FitOptions, table: TableRequest, splits: Splits) -> Settings:
    return settings_of(
        splits,
        name=f"fit-{table.spec.name}",
        metric=options.metric,
        protocol=options.protocol or "bagged",
        blend=options.protocol != "default",
        tune=options.tune,
        time_limit=options.time_limit,
        device=options.device,
        mlflow=False,
    )


def _finished(
    options: FitOptions, entrants: list[Entrant], final: FinalFit, workspace: Workspace
) -> Results | None:
    """The finished trials of these models on these rows; or of all, if none is named."""
    if any(entrant.is_object for entrant in entrants):
        return None
    metric_name = options.metric
    if callable(metric_name):  # its models were stopped on their loss
        metric_name = "log_loss"
    criteria = Criteria(
        model_names=frozenset(entrant.name for entrant in entrants),
        protocol=options.protocol,
        tune=options.tune,
        metric_name=metric_name,
    )
    scorer = scorer_metric(options.metric, final.table)
    return finished_trials(final, criteria, workspace, scorer=scorer)


@dataclass(frozen=True, kw_only=True)
class RecipeRequest:
    """TabTranSELU by one of its recipes, trained as its estimator trains: on all cores."""

    recipe: str
    params: dict[str, Any]

    @classmethod
    def of(cls, options: FitOptions, table: TableRequest, workspace: Workspace) -> "RecipeRequest":
        known_params = TabTranSELUClassifier().get_params()
        for name in options.params:
            if name not in known_params:
                raise unknown("parameter", name, known_params)
        if table.split.column and "cv" in options.params:
            raise InputError(
                f"{option('split')} already decides the folds. Leave out the parameter cv."
            )

        params: dict[str, Any] = {"device": options.device, "time_limit": options.time_limit}
        params["verbose"] = workspace.verbose and sys.stderr.isatty()
        if options.test_size is not None:
            params["validation_fraction"] = options.test_size
        if options.metric not in metrics.SAME_AS_LOSS:
            params["stop_on"] = options.metric
        params |= options.params
        recipe = options.recipe or DEFAULT_NAME
        # Check the values before the table is read. Both estimators take the same ones, except
        # for the metric and the loss, which have to wait until the task is known.
        without_metric = params | {"stop_on": None, "loss": "auto", "quantile": None}
        TabTranSELUClassifier.from_recipe(recipe, **without_metric).check_params()
        return cls(recipe=recipe, params=params)

    def train(self, final: FinalFit) -> Kept:
        task = final.table.dataset.task
        if task == "classification":
            estimator = TabTranSELUClassifier.from_recipe(self.recipe, **self.params)
        else:
            estimator = TabTranSELURegressor.from_recipe(self.recipe, **self.params)
        estimator.check_params()
        holds_out_rows = estimator.validation_fraction or estimator.cv
        if final.goal and final.goal.needs_rows and not holds_out_rows:
            raise InputError(
                "This recipe holds out no rows to choose a threshold on. "
                f"Add {option('test_size')}."
            )
        name = f"the recipe {self.recipe!r}"
        setup = models.resolve(objects.spec_of(estimator, name, final.table), task)
        return keeping.from_candidate(final, Candidate(name=name, setup=setup))


@dataclass(frozen=True, kw_only=True)
class ModelRequest:
    """One model, by its name or as an estimator object."""

    entrant: Entrant
    options: FitOptions
    settings: Settings
    workspace: Workspace

    @classmethod
    def of(cls, options: FitOptions, table: TableRequest, workspace: Workspace) -> "ModelRequest":
        if options.models is not None:
            raise InputError(
                f"{option('models')} lists the candidates for the model 'best' or 'blend'. Leave "
                "it out to train one named model."
            )
        (entrant,) = entrants_of([options.model], workspace)
        settings = _settings(options, table, splits_of(table.split, seeds=1))
        return cls(entrant=entrant, options=options, settings=settings, workspace=workspace)

    def train(self, final: FinalFit) -> Kept:
        """If a comparison has tested this very model, the predictor quotes its score."""
        results = None
        if not self.options.params:
            results = _finished(self.options, [self.entrant], final, self.workspace)
        if results:
            return keeping.from_results(final, results, self.entrant.name, among=())
        return keeping.from_candidate(final, self._candidate(final))

    def _candidate(self, final: FinalFit) -> Candidate:
        params = dict(self.options.params)
        if self.entrant.is_object:
            try:
                estimator = clone(self.entrant.model).set_params(**params)
            except ValueError as error:
                raise InputError(str(error)) from None
            spec = replace(self.entrant, model=estimator).spec(final.table)
        else:
            spec = self.entrant.spec(final.table)
            if "class_weight" in params:
                class_weight = params["class_weight"]
                params["class_weight"] = objects.class_weight_by_position(class_weight, final.table)
            params = boosters.with_usual_names(params, boosters.library_of(spec.classifier or {}))
            search = {name: space for name, space in spec.search.items() if name not in params}
            spec = spec.model_copy(update={"params": spec.params | params, "search": search})

        task = final.table.dataset.task
        setup = models.resolve(spec, task, self.settings.budget)
        models.check(spec, setup, task)
        return Candidate(name=model_label(self.entrant.name, self.settings), setup=setup)


@dataclass(frozen=True, kw_only=True)
class ChoiceRequest:
    """The "best" of several models, or their "blend"."""

    entrants: list[Entrant]  # empty, if the user has named none
    options: FitOptions
    settings: Settings
    table: TableRequest
    workspace: Workspace

    @classmethod
    def of(cls, options: FitOptions, table: TableRequest, workspace: Workspace) -> "ChoiceRequest":
        if options.params:
            raise InputError(
                f"{option('params')} applies to one model, so it cannot be used with 'best' or "
                "'blend'. Name a model, or leave it out."
            )
        entrants = []
        if options.models is not None:
            entrants = entrants_of(options.models, workspace)
        splits = splits_of(table.split, seeds=1)
        if options.protocol == "default":  # a single fit has no out-of-fold predictions of its own
            splits = splits_of(table.split, repeats=1)
        return cls(
            entrants=entrants,
            options=options,
            settings=_settings(options, table, splits),
            table=table,
            workspace=workspace,
        )

    def train(self, final: FinalFit) -> Kept:
        results = _finished(self.options, self.entrants, final, self.workspace)
        if results is None:
            if final.time_limit:  # the comparison gets one half, and the kept model the other
                final = replace(final, time_limit=final.time_limit / 2)
            results = self._compare(final)
        names = [entrant.name for entrant in self.entrants]
        choice = str(self.options.model)
        return keeping.from_results(final, results, choice, among=names)

    def _compare(self, final: FinalFit) -> Results:
        settings = self.settings
        is_single_fit = settings.protocol == "default"
        entrants = self.entrants or usual_entrants(
            self.workspace, tunable_only=is_single_fit and settings.tune > 0
        )
        if final.time_limit:
            trial_count = len(entrants) * len(settings.seeds)
            if final.table.entities:  # known and new ones are compared apart
                trial_count *= 2
            settings = settings.model_copy(update={"time_limit": final.time_limit / trial_count})
        method = "on one hold-out"
        if is_single_fit:
            method = "by cross-validation"
        self.workspace.say(
            f"No finished comparison matches this table and these options, so {len(entrants)} "
            f"models are compared {method}."
        )
        contest = Contest(
            request=self.table,
            table=final.table,
            entrants=entrants,
            settings=settings,
            scorer=scorer_metric(self.options.metric, final.table),
        )
        return contest.run(self.workspace).results.of_first_dataset()
