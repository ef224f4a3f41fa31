"""An experiment's ratings among TabArena's methods, as sentences, tables, plots and files."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from ..analysis import elo, ratings
from ..analysis.ratings import OURS, Coverage, Lead, Rating
from ..analysis.results import Results
from ..analysis.scores import Scores, against
from ..data import tabarena
from . import arena_tables
from .arena_plot import time_plot
from .formats import as_csv
from .methods import method
from .names import Names
from .plots import Plot
from .protocols import protocol_text
from .tables import Table
from .wording import counted, listed

_TIER_CLAUSES = {
    "development": "which we used to design our recipes",
    "confirmation": "which played no part in our design",
}


class Arena:
    """A report's ratings. ``coverages`` is empty if no trial is on TabArena's splits."""

    def __init__(self, results: Results, scores: Scores) -> None:
        self.results = results
        self.scores = scores
        self.against = against(results, scores)
        first_model = self.against
        if results.models and self.against not in results.models:  # it is the reference's
            first_model = results.models[0]
        self.coverages = ratings.coverages(scores.rows, first_model=first_model)

    def files(self) -> dict[str, str]:
        """The contents of ratings.csv, and of a trials.csv that includes the reference's."""
        files = {"trials.csv": as_csv(self.scores.rows.drop(columns="label"))}
        if self.coverages:
            rows = [row for coverage in self.coverages for row in _csv_rows(coverage)]
            files["ratings.csv"] = as_csv(pd.DataFrame(rows))
        return files

    def headline(self, names: Names) -> list[str]:
        """Place the first model, and set it beside CatBoost and any model named by ``against``."""
        coverage = self.coverages[0]
        model = coverage.models[0]
        rating = coverage.first_rating
        sentences = [
            f"{names.model(model)} is {_place_text(rating)}, among TabArena's published methods "
            f"on {arena_tables.coverage_text(coverage)}."
        ]
        sentences += self._lead_over_against(model, names)
        baseline_methods = arena_tables.baseline_methods(rating)
        for baseline in baseline_methods:
            sentences.append(f"Its {_method_lead_text(rating, baseline)}.")
        for tier in ratings.TIERS:
            if tier not in coverage.by_tier:
                continue
            rating = coverage.by_tier[tier][model]
            tables = counted(len(rating.errors), f"{tier} table")
            sentences.append(
                f"On the {tables}, {_TIER_CLAUSES[tier]}, it is {_place_text(rating)}."
            )
            if tier == "confirmation":
                sentences[-1] += f" There its {_method_lead_text(rating, baseline_methods[0])}."
        return sentences

    def _lead_over_against(self, model: str, names: Names) -> list[str]:
        """Compare the two on the most tables that both were run on."""
        if model == self.against:
            return []
        for coverage in self.coverages:
            by_model = coverage.by_tier["all"]
            if model in by_model and self.against in by_model:
                lead = ratings.lead_over_model(by_model[model], by_model[self.against])
                return [f"Its {_lead_text(lead, names.model(self.against))}."]
        return []

    def warnings(self, names: Names) -> list[str]:
        messages = self._about_the_reference(names) + self._about_other_tables(names)
        trials = ratings.on_published_splits(self.scores.rows)
        unrated_count = self.scores.rows["tabarena_table"].count() - len(trials)
        if unrated_count:
            messages.append(
                f"The ratings leave out {counted(unrated_count, 'trial')} on splits that TabArena "
                "does not use. On a table of 2,500 rows or more, it uses the splits from 0 to 8."
            )
        if not self.coverages:
            return messages
        unscored = trials.loc[trials["error"].isna(), "label"].value_counts()
        if len(unscored):
            counts = [f"{count} of {names.model(str(model))}" for model, count in unscored.items()]
            messages.append(
                f"A trial with no score takes the last place on its table: {listed(counts)}."
            )
        time_limits = [f"{limit:g} s" for limit in sorted(set(trials["time_limit"].dropna()))]
        if len(time_limits) > 1:
            messages.append(f"The time limits differ: {listed(time_limits)}.")
        return messages + self._about_the_coverage()

    def _about_the_reference(self, names: Names) -> list[str]:
        messages = []
        if self.scores.borrowed:
            messages.append(
                f"{self.scores.borrowed} of the {len(self.scores.rows)} scores were not run here: "
                f"they come from the reference in {self.results.experiment.reference}. Their times "
                "may be from another machine."
            )
        if self.scores.refused:
            datasets = [names.dataset(dataset) for dataset in self.scores.refused]
            messages.append(
                "The reference's scores are not used for these datasets, which it lacks or ran "
                f"with other data or splits: {listed(datasets)}."
            )
        return messages

    def _about_other_tables(self, names: Names) -> list[str]:
        trials = self.scores.rows
        others = trials.loc[trials["tabarena_table"].isna(), "dataset"].unique()
        if len(others) == 0:
            return []
        datasets = listed([names.dataset(dataset) for dataset in others])
        return [
            f"There is no rating on {datasets}. A rating needs TabArena's own rows and splits: "
            "name a table as tabarena:credit-g, or a tier as tabarena:development, and leave its "
            "columns and its split unchanged."
        ]

    def _about_the_coverage(self) -> list[str]:
        messages = []
        table_count = len(self.coverages[0].tables)
        if table_count < arena_tables.FEW_TABLES:
            caveat = "its intervals may be too narrow"
            if table_count < elo.FEWEST_TABLES_TO_RESAMPLE:
                caveat = f"an interval needs {elo.FEWEST_TABLES_TO_RESAMPLE}"
            messages.append(
                f"This rating covers only {counted(table_count, 'table')}: {caveat}. Compare it "
                "only on the same tables."
            )
        later = [coverage for coverage in self.coverages if coverage.split_numbers != [0]]
        if later:
            rating = later[0].first_rating
            messages.append(
                f"Only {len(rating.pool) - 1} methods are published on the splits from 1 up, so "
                f"the ratings there are against those, with {method(rating.anchor).phrase} at "
                f"{elo.ANCHOR_ELO}. They are for exploring, and do not compare with split 0's."
            )
        return messages

    def notes(self, names: Names) -> list[str]:
        sentences = [
            "Each model is rated separately, in a pool that holds only itself and TabArena's "
            "published methods.",
            "A split is one of TabArena's numbered divisions of a table into training and test "
            "rows.",
        ]
        if len(self.coverages) > 1:
            sentences.append("Compare two ratings only if they are listed under the same heading.")
        narrow_models = []
        for coverage in self.coverages:
            if self._is_only_for_the_reference(coverage):
                narrow_models += [names.model(model) for model in coverage.exact_models]
        if narrow_models:
            sentences.append(
                f"The reference has {listed(narrow_models)} on only some of these tables or "
                "splits. Those ratings are listed apart, in report.html and table.md."
            )
        filled_counts = self.coverages[0].first_rating.pool["filled"]
        if filled_counts.any():
            sentences.append(
                "Where a published method has no score, it gets the default random forest's, as "
                f"in TabArena. Here that applies to {counted((filled_counts > 0).sum(), 'method')}."
            )
        return [" ".join([*sentences, tabarena.CREDIT])]

    def _is_only_for_the_reference(self, coverage: Coverage) -> bool:
        """Whether it is a part of another coverage, for models that the command did not name."""
        named_models = {*self.results.models, self.against}
        return bool(coverage.rated_again) and named_models.isdisjoint(coverage.exact_models)

    def _protocol_text(self) -> str:
        rows = self.scores.rows
        is_other_model = ~rows["label"].isin(self.results.models)
        borrowed = rows[is_other_model & (rows["source"] == "reference")]
        return protocol_text(self.results.experiment, reference_protocols=set(borrowed["protocol"]))

    def tables(self, names: Names) -> list[Table]:
        """The ratings on each coverage come first, then the pool, and then each table's errors."""
        first, *others = self.coverages
        tables = [arena_tables.ratings_table(first, names, further_caption=self._protocol_text())]
        for coverage in others:
            reason = _reason_for_a_table(coverage, names)
            table = arena_tables.ratings_table(coverage, names, further_caption=reason)
            tables.append(replace(table, in_terminal=not self._is_only_for_the_reference(coverage)))
        if first.split_numbers == [0]:
            tables.append(arena_tables.well_known_methods_table(first, names))
        for coverage in self.coverages:
            table = arena_tables.changes_table(coverage, names, against=self.against)
            tables.append(replace(table, in_terminal=coverage is first))
        tables.append(arena_tables.leads_table(first, names))
        tables += [arena_tables.errors_table(coverage, names) for coverage in self.coverages]
        tables.append(arena_tables.pool_table(first, names))
        return tables

    def plots(self, names: Names) -> Iterator[Plot]:
        yield time_plot(self.coverages[0], names)


def _reason_for_a_table(coverage: Coverage, names: Names) -> str:
    """Say why some models are rated a second time, if they are."""
    if not coverage.rated_again:
        return ""
    models = listed([names.model(model) for model in coverage.exact_models])
    return (
        f"This separate table is for {models}, which ran on fewer tables or splits. The other "
        "models are rated again on the same ones."
    )


def _place_text(rating: Rating) -> str:
    row = rating.ours
    text = f"in place {row['place']:.0f} of {len(rating.pool)}"
    if pd.isna(row["low"]):
        return f"{text}, with a rough Elo of {row['elo']:.0f}"
    return f"{text}, with Elo {row['elo']:.0f} (95% interval {row['low']:.0f} to {row['high']:.0f})"


def _method_lead_text(rating: Rating, baseline: str) -> str:
    return _lead_text(ratings.lead_over_method(rating, baseline), method(baseline).phrase)


def _lead_text(lead: Lead, other: str) -> str:
    """The figures have the signs that they have in the tables."""
    return (
        f"lead over {other} is {lead.elo:+z.0f} Elo ({_interval_text(lead)}); it wins on "
        f"{lead.wins} of {counted(lead.tables, 'table')}"
    )


def _interval_text(lead: Lead) -> str:
    if lead.interval is None:
        return "perhaps by chance"
    low, high = lead.interval
    text = f"95% interval {low:+z.0f} to {high:+z.0f}"
    if low <= 0 <= high:
        text += ", so it could be chance"
    return text


def _csv_rows(coverage: Coverage) -> list[dict[str, object]]:
    """For each tier, each model's row; and the published methods' in the first model's pool."""
    splits = " ".join(str(number) for number in coverage.split_numbers)
    rows = []
    for tier, by_model in coverage.by_tier.items():
        for model, rating in by_model.items():
            shared = {"datasets": len(rating.errors), "splits": splits, "pool": model}
            shared["coverage"] = len(coverage.tables)
            for name, figures in rating.pool.to_dict("index").items():
                if name == OURS:
                    rows.append(_our_row(rating, tier) | figures | shared)
                elif model == coverage.models[0]:
                    rows.append(_published_row(str(name), tier) | figures | shared)
    return rows


def _our_row(rating: Rating, tier: str) -> dict[str, object]:
    trials = rating.trials
    return {
        "tables": tier,
        "model": trials["model"].iloc[0],
        "protocol": trials["protocol"].iloc[0],
        "published": False,
        "timed_out": trials["status"].eq("timed out").sum(),
        "failed": trials["error"].isna().sum(),
    }


def _published_row(code: str, tier: str) -> dict[str, object]:
    return {
        "tables": tier,
        "model": code,
        "protocol": method(code).protocol,
        "published": True,
        "timed_out": 0,
        "failed": 0,
    }
