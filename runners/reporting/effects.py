"""For an experiment that changes one model in several ways: what each change does to it.

Such a report judges every model against that baseline, and none against the best.
"""

from dataclasses import dataclass, replace

from ..analysis.cells import CellResult, Comparison, compare
from ..analysis.results import Results
from ..analysis.statistics import Estimate
from ..paper.claims import SELU_PAIR
from ..records.specs import Cell, protocol_mark
from .names import Names, metric_name
from .tables import Table
from .wording import counted, gap_text, listed

_MOST_EXAMPLES = 3
_MOST_DATASETS_ON_A_PHONE = 3


@dataclass(frozen=True)
class Effect:
    """One change on one dataset."""

    comparison: Comparison  # the baseline, minus the changed model
    is_clear: bool

    @classmethod
    def by_interval(cls, comparison: Comparison) -> "Effect":
        """An effect that is clear if its 95% interval excludes zero."""
        if comparison.estimate.interval is None:
            return cls(comparison, is_clear=False)
        low, high = comparison.estimate.interval
        return cls(comparison, is_clear=low > 0 or high < 0)

    @property
    def model(self) -> str:
        return self.comparison.second.cell.model

    @property
    def dataset(self) -> str:
        return self.comparison.first.cell.dataset

    @property
    def change(self) -> Estimate:
        """The changed model's score minus the baseline's."""
        estimate = self.comparison.estimate
        return replace(estimate, mean=0 - estimate.mean)  # subtracting avoids a negative zero

    @property
    def is_gain(self) -> bool:
        return self.comparison.lead < 0

    @property
    def relative_size(self) -> float:
        return abs(self.comparison.lead) / (self.comparison.first.error or 1)

    @property
    def text(self) -> str:
        """Such as "0.45 points better"."""
        if self.comparison.lead == 0:
            return "no change"
        if self.is_gain:
            return f"{gap_text(self.comparison)} better"
        return f"{gap_text(self.comparison)} worse"

    @property
    def marked_text(self) -> str:
        if self.is_clear or self.comparison.lead == 0:
            return self.text
        return f"{self.text} ?"

    @property
    def finding(self) -> str:
        if not self.is_clear:
            return "cannot tell"
        if self.is_gain:
            return "better"
        return "worse"


@dataclass(frozen=True, kw_only=True)
class Effects:
    baseline: str
    effects: list[Effect]
    is_adjusted: bool  # whether "clear" allows for the number of changes

    @property
    def rule(self) -> str:
        """What makes an effect clear, as a clause."""
        if self.is_adjusted:
            return "its p-value, adjusted for the number of changes, is under 0.05"
        return "its 95% interval excludes zero"


def effects_of(results: Results) -> Effects | None:
    """The experiment's effects, or None if it has no baseline to measure them from."""
    sections = results.experiment.sections
    if "changes" in sections and results.against_each:
        effects = [
            Effect(comparison, comparison.distinguishable)
            for comparison in results.against_each.values()
        ]
        return Effects(baseline=results.against, effects=effects, is_adjusted=True)
    if "units" in sections and "claims" in sections:
        return _selu_effects(results)
    return None


def _selu_effects(results: Results) -> Effects | None:
    """The paper names this comparison in advance, so it is judged as its claims are."""
    with_selu, without_selu = SELU_PAIR
    effects = []
    for (dataset, model), result in results.by_label.items():
        baseline = results.by_label.get((dataset, without_selu))
        if baseline is None or model == without_selu:
            continue
        comparison = compare(baseline, result)
        if comparison is not None:
            effects.append(Effect.by_interval(comparison))
    if all(effect.model != with_selu for effect in effects):
        return None
    return Effects(baseline=without_selu, effects=effects, is_adjusted=False)


def tuning_effects(results: Results) -> dict[CellResult, Effect]:
    """For each tuned cell whose untuned form was run too, what the tuning did."""
    effects = {}
    for tuned in results.cells:
        untuned = results.by_label.get((tuned.cell.dataset, _untuned_label(tuned.cell)))
        if untuned is None or untuned.cell.setup.tune or untuned is tuned:
            continue
        comparison = compare(untuned, tuned)
        if comparison is not None:
            effects[tuned] = Effect.by_interval(comparison)
    return effects


def _untuned_label(cell: Cell) -> str:
    """The label of the same model without tuning. The protocol "tuned" tunes a bag."""
    label = cell.model.replace(f" tune={cell.setup.tune}", "")
    return label.replace(protocol_mark("tuned"), protocol_mark("bagged"))


def headline(measured: Effects, names: Names) -> list[str]:
    """Count the changes that have a clear effect, and name the largest effects."""
    clear_effects = [effect for effect in measured.effects if effect.is_clear]
    changes = counted(len({effect.model for effect in measured.effects}), "change")
    clear_count = len({effect.model for effect in clear_effects})
    opening = f"Of {changes} to {names.model(measured.baseline)}"

    if not clear_effects:
        sentences = [
            f"{opening}, none has an effect that these splits can tell from chance.",
            f"The largest differences, which could be chance: {_largest(measured.effects, names)}.",
        ]
    else:
        verb = "has" if clear_count == 1 else "have"
        subject = "That effect" if len(clear_effects) == 1 else "The largest clear effects"
        sentences = [
            f"{opening}, {clear_count} {verb} a clear effect on at least one dataset.",
            f"{subject}: {_largest(clear_effects, names)}.",
        ]
    sentences[-1] += f" {units_text(measured.effects)}"
    return sentences


def _largest(effects: list[Effect], names: Names) -> str:
    largest_first = sorted(effects, key=lambda effect: -effect.relative_size)
    return listed(
        [
            f"“{names.model(effect.model)}” is {effect.text} on {names.dataset(effect.dataset)}"
            for effect in largest_first[:_MOST_EXAMPLES]
        ]
    )


def effects_table(results: Results, measured: Effects, names: Names) -> Table:
    """A row for each change, in the experiment's order, and a column for each dataset."""
    by_label = {(effect.dataset, effect.model): effect for effect in measured.effects}
    datasets = list(results.by_dataset)
    changed_models = {effect.model for effect in measured.effects}
    models = [model for model in results.models if model in changed_models]

    rows = []
    bold = set()
    for row_number, model in enumerate(models):
        row = [names.model(model)]
        for dataset in datasets:
            effect = by_label.get((dataset, model))
            if effect is None:
                row.append("-")
                continue
            if effect.is_clear:
                bold.add((row_number, len(row)))
            row.append(effect.marked_text)
        rows.append(row)

    key = {"Bold": f"the effect is clear: {measured.rule}", "?": "the difference could be chance"}
    if any("-" in row for row in rows):
        key["-"] = "it has no score on this dataset"
    return Table(
        f"Each variant against {names.model(measured.baseline)}",
        ["variant", *(names.dataset(dataset) for dataset in datasets)],
        rows,
        f"Each figure is the mean difference on the same splits. {units_text(measured.effects)}",
        bold=bold,
        key=key,
        deciding=tuple(range(1, 1 + min(len(datasets), _MOST_DATASETS_ON_A_PHONE))),
    )


def units_text(effects: list[Effect]) -> str:
    """Say what the points or the percentages in these effects' texts stand for."""
    signs = {effect.comparison.first.metric: effect.comparison.first.sign for effect in effects}
    scores = [metric_name(metric) for metric, sign in signs.items() if sign > 0]
    losses = [metric_name(metric) for metric, sign in signs.items() if sign < 0]
    sentences = []
    if scores:
        sentences.append(f"A point is 0.01 of {' or '.join(scores)}.")
    if losses:
        sentences.append(f"A percentage is a share of the larger {' or '.join(losses)}.")
    return " ".join(sentences)
