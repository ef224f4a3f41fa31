"""A comparison of models on a user's table, as a typed request. ``compare`` and ``fit`` run one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...errors import InputError
from ...metrics import Metric
from ...scorers import Scorer, as_metric
from ..analysis.remedies import FOLDS, REPEATS
from ..data.labelled import OwnTable
from ..data.specs import SplitSpec
from ..data.splits import check_splittable
from ..records.specs import ModelSpec, Protocol, protocol_mark
from ..spec import parse
from ..trials import objects
from ..trials.planning import Tables
from ..trials.settings import Request, Settings, label
from .caller import option
from .entrants import Entrant
from .naming import free_name
from .running import Run, run_experiment
from .tables import TableRequest
from .workspace import Workspace

# The repeats of the cross-validation, from so many rows up. A larger table shows a gap with fewer,
# and a bag costs as much as eight single fits.
_REPEATS_OF_SINGLE_FITS = {0: REPEATS, 5_000: 2, 20_000: 1}
_REPEATS_OF_BAGS = {0: 2, 1_000: 1}
# From so many rows, bags are tested on only some of the usual folds. It keeps a table of 5,000 rows
# to about five minutes on two cores.
_FEWER_FOLDS_OF_BAGS = {2_500: 3}
_HOLD_OUTS = 10


@dataclass(frozen=True, kw_only=True)
class Splits:
    """The outer splits on which the models are tested: one for each seed."""

    split: SplitSpec
    seeds: int | Sequence[int]
    fewer_seeds: dict[int, int] | None = None  # for larger tables


def splits_of(
    split: SplitSpec,
    *,
    folds: int | None = None,
    repeats: int | None = None,
    seeds: int | Sequence[int] | None = None,
    protocol: Protocol = "bagged",
) -> Splits:
    """Hold-outs, if their number or their size is given; otherwise repeated cross-validation."""
    has_test_size = "test_size" in split.model_fields_set
    if folds is None and repeats is None:
        if seeds is not None:
            return Splits(split=split, seeds=seeds)
        if has_test_size:
            return Splits(split=split, seeds=_HOLD_OUTS)

    has_usual_folds = folds is None
    if folds is None:
        folds = FOLDS
    split = parse(SplitSpec, split.model_dump() | {"folds": folds}, "split")
    if repeats is not None:
        _check_repeats(repeats, has_seeds=seeds is not None, by_time=split.kind == "time")
        return Splits(split=split, seeds=folds * repeats)
    if seeds is not None:
        return Splits(split=split, seeds=seeds)
    if split.kind == "time":  # a backtest has no shuffle to repeat
        return Splits(split=split, seeds=folds)
    repeats_by_rows = _REPEATS_OF_BAGS
    if protocol == "default":
        repeats_by_rows = _REPEATS_OF_SINGLE_FITS
    seeds_by_rows = {row_count: folds * count for row_count, count in repeats_by_rows.items()}
    if has_usual_folds and protocol != "default":
        seeds_by_rows |= _FEWER_FOLDS_OF_BAGS
    return Splits(split=split, seeds=seeds_by_rows[0], fewer_seeds=seeds_by_rows)


def _check_repeats(repeats: int, *, has_seeds: bool, by_time: bool) -> None:
    if type(repeats) is not int or repeats < 1 or has_seeds or (by_time and repeats > 1):
        raise InputError(
            f"{option('repeats')} takes a count from 1 up, and cannot be combined with "
            f"{option('seeds')} or a split by time."
        )


def settings_of(
    splits: Splits, *, metric: str | Scorer | None, stop_on: str | None = None, **values: Any
) -> Settings:
    """Check a comparison's settings. ``values`` are further keys of conf/config.yaml.

    A metric's name also stops and tunes the models, unless ``stop_on`` names another. A scorer
    only ranks them: they are trained as for the usual loss.
    """
    if metric is None or callable(metric):
        metric = "log_loss"  # on a regression table, this stands for RMSE
    if stop_on is None and metric != "error":
        stop_on = metric
    settings = Settings.with_defaults(
        split=splits.split,
        seeds=splits.seeds,
        fewer_seeds=splits.fewer_seeds,
        metric=metric,
        stop_on=stop_on,
        **values,
    )
    return settings.with_tuning_budget()


def scorer_metric(metric: str | Scorer | None, table: OwnTable) -> Metric | None:
    """The metric that a scorer stands for on this table. None, if ``metric`` is no scorer."""
    if not callable(metric):
        return None
    dataset = table.dataset
    return as_metric(metric, labels=table.labels, target=dataset.y, weights=dataset.weights)


def model_label(name: str, settings: Settings) -> str:
    changes = {}
    if settings.tune and settings.protocol == "default":
        changes["tune"] = str(settings.tune)
    return label(name + protocol_mark(settings.protocol), changes)


@dataclass(frozen=True, kw_only=True)
class Contest:
    """Models, a table that has been read, and the settings under which they meet on it."""

    request: TableRequest
    table: OwnTable
    entrants: list[Entrant]
    settings: Settings
    scorer: Metric | None = None  # it ranks, in place of the metric that the settings name
    has_default_name: bool = True
    marks_protocol: bool = True  # in the models' labels, as in "linear (bagged)"

    def _label(self, entrant: Entrant) -> str:
        if self.marks_protocol:
            return model_label(entrant.name, self.settings)
        return entrant.name

    def _spec(self, entrant: Entrant, table: OwnTable) -> ModelSpec:
        """The split by entity leaves out the id, which a user's estimator may have named."""
        dataset = self.table.dataset
        for name in dataset.features:
            if entrant.is_object and name not in table.dataset.features:
                model = objects.without_feature(entrant.model, name, dataset)
                entrant = replace(entrant, model=model)
        return entrant.spec(table)

    def run(self, workspace: Workspace) -> Run:
        spec = self.request.spec
        dataset = self.table.dataset
        check_splittable(dataset, self.settings.split)

        changes: dict[str, Any] = {"title": f"{spec.name}: predicting {spec.target}"}
        if self.has_default_name:
            splits = [question.settings.split for question in self._questions(self.settings)]
            changes["name"] = free_name(
                self.settings.name, spec, dataset, workspace.store, splits=splits
            )
        if self.scorer:
            changes["metric"] = self.scorer.name
        has_objects = self.scorer or any(entrant.is_object for entrant in self.entrants)
        if not has_objects:  # which no command could be given
            changes["table_flags"] = self.request.flags()
        settings = self.settings.model_copy(update=changes)

        requests = []
        tables = Tables()
        for question in self._questions(settings):
            tables.loaded[question.label] = question.table.dataset
            requests += [
                Request(
                    dataset=spec,
                    model=self._spec(entrant, question.table),
                    settings=question.settings,
                    dataset_label=question.label,
                    model_label=self._label(entrant),
                )
                for entrant in self.entrants
            ]
        return run_experiment(
            requests, tables, workspace, metric=self.scorer, keeps_earlier_report=True
        )

    def _questions(self, settings: Settings) -> list["_Question"]:
        """One as a rule. Entities make it two: how well models do on known ones, and on new ones.

        The second has the very trials that a split by entity would run, which can reuse them.
        """
        name = self.request.spec.name
        entities = self.table.entities
        if entities is None:
            return [_Question(label=name, table=self.table, settings=settings)]

        summary = entities.summary
        changes: dict[str, Any] = {"entities": summary}
        if settings.fewer_seeds:  # the repeats were left to us, and their time goes to the second
            changes["seeds"] = settings.seeds[: settings.split.folds]
        known = settings.model_copy(update=changes)

        split_changes: dict[str, Any] = {"kind": "group", "column": summary.split.column}
        if settings.split.folds:
            split_changes["folds"] = min(settings.split.folds, summary.count)
        new = known.model_copy(update={"split": settings.split.model_copy(update=split_changes)})
        dataset = replace(entities.table.dataset, notes=[])  # the first has said how it was read
        by_entity = replace(entities.table, dataset=dataset)
        return [
            _Question(label=f"{name} (known {summary.plural})", table=self.table, settings=known),
            _Question(label=f"{name} (new {summary.plural})", table=by_entity, settings=new),
        ]


@dataclass(frozen=True, kw_only=True)
class _Question:
    """The table under one kind of split, which is one dataset of the experiment."""

    label: str
    table: OwnTable
    settings: Settings
