"""What a report says, in its order: the answer, the warnings, the tables and the plots."""

from collections.abc import Iterator
from functools import cached_property

from ..analysis import ranks, scores
from ..analysis.answer import answer
from ..analysis.results import Results
from ..paper import claims, embeddings
from . import cautions, diagnostics, headlines, paper_headlines, plots, ranking, tables
from .arena import Arena
from .names import Names
from .next_steps import next_steps
from .page import Text
from .plots import Plot
from .tables import Table

_MOST_DATASETS, _MOST_MODELS = 12, 30  # that get plots; the tables hold them all


class Content:
    def __init__(self, results: Results, extra_warnings: tuple[str, ...] = ()) -> None:
        self.results, self.sections = results, results.experiment.sections
        self.claims = claims.judge(results) if "claims" in self.sections else []
        self.scores = scores.with_reference(results)
        self.arena = Arena(results, self.scores) if "ratings" in self.sections else None
        self._rated = self.arena if self.arena and self.arena.sets else None
        self._extra_warnings = extra_warnings

    @cached_property
    def _fields(self) -> list[ranks.Field]:
        return list(ranks.fields(self.results)) if "ranking" in self.sections else []

    def _headline(self, names: Names) -> list[str]:
        if self._rated:
            return self._rated.headline(names)
        if not any(result.values() for result in self.results.cells):
            return ["No trial has a score, so there is no answer yet."]
        if self.claims:
            return paper_headlines.headline(self.results, self.claims, names)
        return headlines.headline(self.results, names)

    def _tables(self, names: Names) -> list[Table]:
        results = self.results
        main, *further = (
            self._rated.tables(names) if self._rated else [tables.main_table(results, names)]
        )
        further += [ranking.duel_table(results, field, names) for field in self._fields[:1]]
        further += [ranking.ranking_table(field, names) for field in self._fields]
        further += [tables.units_table(results, names)] if "units" in self.sections else []
        further += [tables.blends_table(results, names), tables.tuning_table(results, names)]
        further += [] if self._rated else tables.differences_tables(results, names)
        further.append(tables.datasets_table(results, names))
        return [main, *(table for table in further if table.rows)]

    def text(self, names: Names) -> Text:
        results = self.results
        warnings = [*cautions.warnings(results, self.scores.rows, names), *self._extra_warnings]
        warnings += self.arena.warnings(names) if self.arena else []
        notes = cautions.notes(results, names)
        return Text(
            self._headline(names), next_steps(results), warnings, self._tables(names), notes
        )

    def plots(self, names: Names) -> Iterator[tuple[str, Plot]]:
        """Each under its heading."""
        results = self.results
        if self._rated:
            yield from (("Ratings", plot) for plot in self._rated.plots(names))
            return
        if "embeddings" in self.sections:
            for name, figure in embeddings.figures(results.by_label, results.store).items():
                yield "Embeddings", Plot(name, *embeddings.CAPTIONS[name], figure)
        for field in self._fields:
            yield from (("Ranking", plot) for plot in ranking.ranking_plots(field, names))
        for dataset in list(results.by_dataset)[:_MOST_DATASETS]:
            if not (ranked := results.ranked(dataset)[:_MOST_MODELS]):
                continue
            found = [*plots.sweep_plots(results.by_dataset[dataset], names)]
            found += [plots.seeds_plot(ranked, names), plots.time_plot(ranked, names)]
            users_own = ranked[0].cell.spec.path and len(results.by_dataset) <= 3
            if users_own and (one := answer(results, dataset)):
                found += diagnostics.plots(results, one, names)
            found += plots.curves_plots(ranked, names)
            heading = f"Plots: {names.dataset(dataset)}"
            heading += f" (the first {_MOST_MODELS} models)" * (
                len(results.ranked(dataset)) > _MOST_MODELS
            )
            yield from ((heading, plot) for plot in found)
