"""Write the Markdown pages that the dashboard shows: the results, a cell, and a fitted model.

They are artifacts, so each has an address that needs no view state, and outlasts a reload. In a
window 1,280 pixels wide MLflow leaves them 480, which is room for three columns.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from ..analysis.cells import CellResult
from ..analysis.results import Results
from ..reporting.content import Content
from ..reporting.effects import Effect, Effects, effects_of
from ..reporting.formats import markdown_text
from ..reporting.main_table import standing_meanings
from ..reporting.names import Names, metric_name
from ..reporting.tables import number
from . import runs, view
from .writing import Run

_POINTS = 100  # in a score of 1


def answer(results: Results) -> list[str]:
    """Say what is missing from the results, and then what the report concludes from them."""
    sentences = list(results.experiment.unavailable.values())
    incomplete = [result for result in results.cells if result.problems]
    if incomplete:
        share = f"{len(incomplete)} of {len(results.cells)}"
        sentences.append(f"Trials failed or were not run in {share} cells.")
    content = Content(results)
    sentences += content.headline(content.readable_names)
    if any(result.cell.swept for result in results.cells):
        sentences.append(
            "The best of a sweep is picked on test scores, so its score is optimistic."
        )
    return sentences


class ResultsPage:
    """The answer, and a table for each dataset in which each cell links to its own page."""

    def __init__(
        self, results: Results, experiment_id: str, run_ids: dict[CellResult, str]
    ) -> None:
        self.results = results
        self.experiment_id = experiment_id
        self.run_ids = run_ids
        self.names = Names(results.experiment, readable=True)
        self.effects = effects_of(results)

    def text(self, sentences: Sequence[str], summary_id: str) -> str:
        """Most of the answer stands below the tables, so that they start in view.

        That of an ablation stands above them, since it has the main difference on each dataset.
        """
        report = view.artifact_link(self.experiment_id, summary_id, "report.html")
        table = view.link(self.experiment_id, view.RESULTS)
        # MLflow ignores a link to another artifact of the same run. With "?" it opens a new tab.
        links = f"[Open the report](?{report}), or [sort and chart the runs]({table})."
        opening_count = 1
        if self.effects is not None:
            opening_count = len(sentences)
        opening = markdown_text(" ".join(sentences[:opening_count]))

        blocks = [f"{opening} {links}"]
        for dataset in self.results.by_dataset:
            blocks += [f"**{markdown_text(self.names.dataset(dataset))}**", self._table(dataset)]
        blocks.append(markdown_text(" ".join(self._key())))
        blocks.append(markdown_text(" ".join(sentences[opening_count:])))
        return _joined(blocks)

    def _table(self, dataset: str) -> str:
        cells = view.rows_of(self.results, dataset)
        last_heading = "standing"
        if self.effects is not None:
            last_heading = "difference (95%)"
        header = ["model", metric_name(cells[0].metric), last_heading]
        rows = []
        for result, label in zip(cells, self._labels(cells), strict=True):
            link = view.artifact_link(self.experiment_id, self.run_ids[result], view.RESULTS_PAGE)
            remarks = "; ".join(self._remarks(result))
            rows.append([f"[{markdown_text(label)}]({link})", runs.score_text(result), remarks])
        return _table(header, rows)

    def _labels(self, cells: list[CellResult]) -> list[str]:
        """Return the swept settings if those tell the cells apart, or else the models' titles."""
        settings = [runs.swept_text(result.cell) for result in cells]
        if all(settings) and len(set(settings)) == len(cells) > 1:
            return settings
        return [self.names.model(result.cell.model) for result in cells]

    def _remarks(self, result: CellResult) -> list[str]:
        """Return the cell's difference or standing, its verdict, and what it lacks."""
        remarks = []
        if self.effects is not None:
            remarks.append(_difference(result, self.effects))
        elif result in self.results.standings:
            remarks.append(self.results.standings[result].mark)
        if self.effects is None and result.verdict:
            remarks.append(f"paper: {result.verdict}")
        if self.results.lacks_seeds(result) and not result.problems:
            remarks.append(f"on its own {len(result.values())} seeds")
        remarks.append(markdown_text(runs.reason(result)))
        return [remark for remark in remarks if remark]

    def _key(self) -> list[str]:
        sentences = ["Each score is the mean ± standard deviation over the seeds."]
        if self.effects is not None:
            baseline = self.names.model(self.effects.baseline)
            sentences.append(
                f"A difference is the model minus {baseline} on the same splits, with its 95% "
                "interval. It is in points (0.01) where a higher score is better, and otherwise "
                f"in the metric's units. It is bold if {self.effects.rule}."
            )
            return sentences
        for mark, meaning in standing_meanings(self.results).items():
            sentences.append(f"“{mark}”: {meaning}.")
        if any(result.verdict for result in self.results.cells):
            sentences.append("“paper”: how our mean compares with the published one.")
        return sentences


def _difference(result: CellResult, measured: Effects) -> str:
    if result.cell.model == measured.baseline:
        return "baseline"
    for effect in measured.effects:
        if effect.comparison.second is not result:
            continue
        if effect.is_clear:
            return f"**{_effect_text(effect)}**"
        return _effect_text(effect)
    return ""


def _effect_text(effect: Effect) -> str:
    """Return the model's score minus the baseline's, such as "+0.45 (-0.10 to 1.00)"."""
    baseline = effect.comparison.first

    def written(difference: float) -> str:
        if baseline.sign > 0:
            return f"{difference * _POINTS:+.2f}"
        return number(difference, like=baseline.mean(), signed=True)

    change = effect.change
    if change.interval is None:
        return written(change.mean)
    ends = [written(end).removeprefix("+") for end in change.interval]
    return f"{written(change.mean)} ({' to '.join(ends)})"


def cell_page(result: CellResult) -> str:
    """Return the page of a cell: its config, and each seed's score."""
    cell = result.cell
    metric = metric_name(result.metric)
    config = runs.config(cell)
    scores = result.values()

    rows = []
    for record in result.records:
        score = number(scores.get(record.seed), like=result.mean())
        rows.append([str(record.seed), score, f"{runs.training_seconds(record):.1f}"])
    for seed, problem in result.problems.items():
        rows.append([str(seed), markdown_text(problem), ""])
    rows.append(["mean ± std", runs.score_text(result), ""])

    blocks = [_settings("Config", config)]
    blocks.append(_table(["seed", metric, "seconds to train"], rows))
    defaults = {name: value for name, value in runs.params(result).items() if name not in config}
    blocks.append(_settings("The estimator's other parameters", defaults))
    return _joined(blocks)


def model_page(run: Run) -> str:
    """Return the page of a fitted model: its scores and its parameters."""
    rows = []
    for point in run.metrics:
        if point.name.startswith(("expected_", "oof_")) and point.name != "oof_rows":
            rows.append([markdown_text(point.name), number(point.value)])
    blocks = [f"**{markdown_text(run.name)}**"]
    if rows:
        blocks.append(_table(["metric", "score"], rows))
        blocks.append(
            "`expected` is the estimated score on new rows. `oof` is the out-of-fold score, which "
            "is a little optimistic, since early stopping used the same rows."
        )
    blocks.append(_settings("Parameters", run.params))
    return _joined(blocks)


def _settings(title: str, settings: dict[str, Any]) -> str:
    if not settings:
        return ""
    pairs = ", ".join(f"{name}={value}" for name, value in settings.items())
    return f"**{title}:** {markdown_text(pairs)}"


def _table(header: list[str], rows: list[list[str]]) -> str:
    """The rows are Markdown already, and the header is plain text."""
    headings = [markdown_text(heading) for heading in header]
    rule = ["---"] * len(header)
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, rule, *rows))


def _joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(block for block in blocks if block) + "\n"
