"""Decide what an experiment's report says: the answer, the warnings, the tables and the plots."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from ..analysis import ranks, scores
from ..analysis.agreement import agreements
from ..analysis.answer import answer
from ..analysis.results import Results
from ..paper import embeddings
from . import (
    agreement,
    cautions,
    diagnostics,
    effects,
    further_tables,
    headlines,
    outputs,
    paper_headlines,
    plots,
    ranking,
    reproduction,
    variant_claims,
)
from .arena import Arena
from .main_table import main_table
from .names import Names
from .next_steps import next_steps
from .page import Text
from .plots import Plot
from .protocols import protocol_text
from .tables import Table

_EMBEDDINGS = "Embeddings"  # the heading of the paper's figures
# These limit the plots only. The tables hold every dataset and model.
_MOST_DATASETS = 12
_MOST_MODELS = 30
_MOST_DATASETS_WITH_DIAGNOSTICS = 3


class Content:
    """The parts of one report. The experiment's ``sections`` say which optional ones it has."""

    def __init__(self, results: Results, extra_warnings: Sequence[str] = ()) -> None:
        self.results = results
        self.sections = results.experiment.sections
        self.readable_names = Names(results.experiment, readable=True)
        self.scores = scores.with_reference(results)
        self._extra_warnings = extra_warnings

        self.claims = []
        if "claims" in self.sections:
            self.claims = paper_headlines.claims_of(results)
        self.arena = None
        if "ratings" in self.sections:
            self.arena = Arena(results, self.scores)
        self.agreements = []
        if "agreement" in self.sections:
            self.agreements = agreements(self.scores.rows)
        self._effects = effects.effects_of(results)
        self._claims_by_model = variant_claims.claims_by_model(results)
        self._matrices = []
        if "ranking" in self.sections:
            self._matrices = list(ranks.score_matrices(results))

    @cached_property
    def readable_text(self) -> Text:
        """The text for the page and for LaTeX."""
        return self.text(self.readable_names)

    @cached_property
    def provenance(self) -> dict[str, Any]:
        return outputs.provenance(self.results)

    @cached_property
    def against_reference(self) -> list[str]:
        """What the page says of the trials that the committed reference has too."""
        return reproduction.against_reference(self.results, self.readable_names)

    def text(self, names: Names) -> Text:
        warnings = cautions.warnings(self.results, self.scores.rows, names)
        warnings += self._extra_warnings
        if self.arena is not None:
            warnings += self.arena.warnings(names)
        if "agreement" in self.sections and not self.agreements:
            warnings.append(agreement.NOTHING_TO_COMPARE)
        first_table, *other_tables = self._tables(names)
        claims_text = None
        if self.claims:
            claims_text = paper_headlines.claims_text(self.claims, names)
        notes = cautions.notes(self.results, names)
        if self._rated_arena is not None:
            notes = self._rated_arena.notes(names) + notes
        opening_plots = ""
        if "embeddings" in self.sections:
            opening_plots = _EMBEDDINGS
        return Text(
            headline=self.headline(names),
            steps=next_steps(self.results, names),
            warnings=warnings,
            opening_table=self._opening_table(names),
            main_table=first_table,
            further_tables=[table for table in other_tables if table.rows],
            notes=notes,
            claims=claims_text,
            opening_plots=opening_plots,
        )

    @property
    def _rated_arena(self) -> Arena | None:
        """The arena if it has ratings, which then take the place of the usual table and plots."""
        if self.arena is not None and self.arena.coverages:
            return self.arena
        return None

    def headline(self, names: Names) -> list[str]:
        """The sentences that open the report."""
        if self.agreements:
            return agreement.headline(self.agreements, names)
        if self._rated_arena is not None:
            return self._rated_arena.headline(names)
        if not any(result.values() for result in self.results.cells):
            return ["No trial has a score, so there is no answer yet."]
        if self.claims:
            return paper_headlines.headline(self.results, self.claims, names)
        if self._effects is not None:
            about_claims = variant_claims.summary(self._claims_by_model, self.results, names)
            return effects.headline(self._effects, names) + about_claims
        return headlines.headline(self.results, names)

    def _opening_table(self, names: Names) -> Table | None:
        """The table that the opening sentences are drawn from, unless that is the main one."""
        if self.agreements or self._rated_arena is not None:
            return None
        if self._effects is not None:
            return effects.effects_table(self.results, self._effects, names)
        if self._matrices:
            return ranking.ranking_table(self._matrices[0], names)
        return None

    def _tables(self, names: Names) -> list[Table]:
        """The main table and those that follow it. Some of the others may be empty."""
        results = self.results
        if self.agreements:
            protocols = protocol_text(results.experiment)
            return agreement.tables(self.agreements, names, further_caption=protocols)
        if self._rated_arena is not None:
            all_tables = self._rated_arena.tables(names)
        else:
            all_tables = [main_table(results, names, with_marks=self._effects is None)]
        all_tables += self._ranking_tables(names)
        all_tables.append(variant_claims.claims_table(self._claims_by_model, names))
        if "units" in self.sections:
            all_tables.append(further_tables.units_table(results, names))
        all_tables.append(further_tables.blends_table(results, names))
        all_tables.append(further_tables.tuning_table(results, names))
        if self._effects is not None:
            all_tables.append(further_tables.effect_tests_table(self._effects, names))
        elif self._rated_arena is None:
            all_tables += further_tables.differences_tables(results, names)
        all_tables.append(further_tables.datasets_table(results, names))
        return all_tables

    def _ranking_tables(self, names: Names) -> list[Table]:
        if self._matrices:  # the ranking on the most datasets opens the report
            comparison = ranking.head_to_head_table(self.results, self._matrices[0], names)
            return [
                comparison,
                *(ranking.ranking_table(matrix, names) for matrix in self._matrices[1:]),
            ]
        is_one_table = len(self.results.by_dataset) == 1 or self.results.experiment.entities
        has_other_answer = self._rated_arena is not None or set(self.sections) - {"ratings"}
        if has_other_answer or is_one_table:
            return []
        widest_matrix = next(ranks.score_matrices(self.results), None)  # which the headline quotes
        if widest_matrix is None:
            return []
        return [ranking.ranking_table(widest_matrix, names)]

    def plots(self, names: Names) -> Iterator[tuple[str, Plot]]:
        """Each plot with the heading that it stands under. They are made one at a time."""
        results = self.results
        if self.agreements:
            return
        if self._rated_arena is not None:
            for plot in self._rated_arena.plots(names):
                yield "Ratings", plot
            return
        if "embeddings" in self.sections:
            for name, figure in embeddings.figures(results.by_label, results.store).items():
                title, caption = embeddings.CAPTIONS[name]
                yield _EMBEDDINGS, Plot(name, title, caption, figure)
        for matrix in self._matrices:
            for plot in ranking.ranking_plots(matrix, names):
                yield "Ranking", plot
        yield from self._plots_by_dataset(names)

    def _plots_by_dataset(self, names: Names) -> Iterator[tuple[str, Plot]]:
        results = self.results
        for dataset in list(results.by_dataset)[:_MOST_DATASETS]:
            heading = f"Plots for {names.dataset(dataset)}"
            if len(results.ranked(dataset)) > _MOST_MODELS:
                heading += f" (the first {_MOST_MODELS} models)"
            for plot in self._dataset_plots(dataset, names):
                yield heading, plot

    def _dataset_plots(self, dataset: str, names: Names) -> Iterator[Plot]:
        results = self.results
        ranked = results.ranked(dataset)[:_MOST_MODELS]
        if not ranked:
            return
        yield from plots.sweep_plots(results.by_dataset[dataset], names)
        yield plots.seeds_plot(ranked, names)
        yield plots.time_plot(ranked, names)
        is_users_table = bool(ranked[0].cell.spec.path)
        if is_users_table and len(results.by_dataset) <= _MOST_DATASETS_WITH_DIAGNOSTICS:
            dataset_answer = answer(results, dataset)
            if dataset_answer is not None:
                yield from diagnostics.of_best_models(results, dataset_answer, names)
        yield from plots.training_plots(ranked, names)
