"""The ratings of an experiment and its reference, as sentences, tables, plots and files."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from ..analysis import ratings
from ..analysis.ratings import Duel, Ratings
from ..analysis.results import Results
from ..analysis.scores import Scores
from .formats import as_csv
from .names import Names
from .plots import Plot, TimedScore, against_time, row_axes
from .tables import Table, number, protocol_text
from .wording import listed


def _or_dash(value: float, form: str) -> str:
    return "-" if pd.isna(value) else format(value, form)


def _times(duel: Duel) -> str:
    return format(duel.time_ratio, ".2g" if duel.time_ratio < 10 else ".0f")


def _lead(duel: Duel) -> str:
    ends = f" ({duel.interval[0]:+.0f} to {duel.interval[1]:+.0f})" if duel.interval else ""
    return f"{duel.lead:+.0f}{ends}"


class Arena:
    def __init__(self, results: Results, scores: Scores) -> None:
        self.results, self.scores = results, scores
        self.sets = ratings.by_set(self.scores.rows, results.experiment.anchor)

    @cached_property
    def _shared(self) -> Ratings | None:
        return ratings.where_all_ran(self.scores.rows, self.results.experiment.anchor)

    def files(self) -> dict[str, str]:
        files = {"trials.csv": as_csv(self.scores.rows.drop(columns=["label", "elsewhere"]))}
        parts = [own.table.assign(tables=name) for name, own in self.sets.items()]
        table = pd.concat(parts) if parts else pd.DataFrame(columns=["tables"])
        return files | {"ratings.csv": as_csv(table.set_index("tables").reset_index())}

    def headline(self, names: Names) -> list[str]:
        everything, own = self.sets["all"], self.results.against
        table = everything.table
        own = own if own in table.index else str(table.index[0])

        def rating(label: str) -> str:
            row = table.loc[label]
            ends = (
                ""
                if pd.isna(row["low"])
                else f" (95% interval {row['low']:.0f} to {row['high']:.0f})"
            )
            part = f", from {row['datasets']} of them" * int(
                row["datasets"] < len(everything.errors)
            )
            return f"Elo {row['elo']:.0f}{ends}{part}"

        first, place = str(table.index[0]), table.index.get_loc(own) + 1
        found = [
            f"{names.model(first)} leads {len(table)} models on {len(everything.errors)} tables, "
            f"with {rating(first)}"
            + f"; {names.model(own)} is in place {place}, with {rating(own)}" * (place > 1)
            + "."
        ]
        others = table.drop(own)
        rivals = others[~others["ours"]] if table.loc[own, "ours"] else others
        rival = str(next(iter(rivals.index), others.index[0]))
        if duel := ratings.duel(everything, own, rival):
            sure = duel.interval and duel.interval[0] * duel.interval[1] > 0
            found.append(
                f"Against the best rival, {names.model(rival)}, {names.model(own)} stands at "
                f"{_lead(duel)} Elo, which {'is clear' if sure else 'could be chance'}: it has the "
                f"lower error on {duel.wins} of {duel.tables} tables, and takes "
                f"{_times(duel)} times as long on the median one."
            )
        apart = self.sets.get("confirmation")
        if apart and (duel := ratings.duel(apart, own, rival)):
            found.append(
                f"On the confirmation tables alone, it has the lower error on {duel.wins} of "
                f"{duel.tables}, at {_lead(duel)} Elo."
            )
        return found

    def warnings(self, names: Names) -> list[str]:
        found, experiment = [], self.results.experiment
        if self.scores.borrowed:
            found.append(
                f"{self.scores.borrowed} of the {len(self.scores.rows)} scores were not run here: "
                f"they come from the reference in {experiment.reference}."
            )
        if self.scores.refused:
            found.append(
                "The reference's scores are not used where it has other data or splits, or none: "
                f"{listed(list(map(names.dataset, self.scores.refused)))}."
            )
        limits = sorted(set(self.scores.rows["time_limit"].dropna()))
        if len(limits) > 1:
            found.append(f"The time limits differ: {listed([f'{own:g} s' for own in limits])}.")
        counts = self.scores.rows.groupby("label")["dataset"].nunique()
        if part := [names.model(str(label)) for label in counts.index[counts < counts.max()]]:
            found.append(f"Rated on only some of the tables: {listed(part, most=9)}.")
        if not self.sets:
            found.append("No ratings: they need two models that have scores on the same split.")
        elif self.sets["all"].resampled.empty:
            found.append("With so few tables, the ratings have no intervals.")
        return found

    def _ratings_table(self, title: str, rated: Ratings, names: Names, explained: bool) -> Table:
        rows = [
            [
                names.model(str(label)),
                f"{row.elo:.0f}",
                "-" if pd.isna(row.low) else f"{row.low:.0f} to {row.high:.0f}",
                f"{row.win_rate:.0%}",
                _or_dash(row.mean_rank, ".1f"),
                _or_dash(row.distance, ".1%"),
                _or_dash(row.median_seconds, ".1f") + " ‡" * row.times_from_elsewhere,
                str(row.datasets),
                f"{row.timed_out} / {row.failed}",
            ]
            for label, row in rated.table.iterrows()
        ]
        header = ["model", "Elo", "95% interval", "win rate", "mean rank", "distance from best"]
        header += ["median seconds", "tables", "timed out / failed"]
        anchor = names.model(str(self.results.experiment.anchor)) if rated.anchored else "the mean"
        caption = (
            f"Bold: the highest rating. Elo puts {anchor} at 1000; 400 points more means ten wins "
            "to one. Intervals come from resampling the tables. Distance is the share of its error "
            "that the best model on a split would save. Ranks and distances are only for models "
            "that ran on every table. Seconds are the processor's, to fit and predict. "
            + "‡: timed on another machine. " * bool(rated.table["times_from_elsewhere"].any())
            + protocol_text(self.results)
        )
        return Table(title, header, rows, caption * explained, {(0, 1)})

    def _duels_table(self, names: Names) -> Table:
        own = self.results.against
        rows = [
            [names.model(other), name, _lead(duel), f"{duel.wins} of {duel.tables}"]
            + [f"{duel.error_change:+.1%}", f"{duel.worst_change:+.1%}", _times(duel)]
            for other in self.sets["all"].table.index.drop(own, errors="ignore")
            for name, rated in self.sets.items()
            if (duel := ratings.duel(rated, own, other))
        ]
        header = ["other model", "tables", "Elo lead", "lower error on", "median error"]
        header += ["worst error", "median time ratio"]
        caption = "Errors and times are relative to the other model's, table by table."
        if self.scores.rows["elsewhere"].any():
            caption += " Some ratios compare times from two machines."
        return Table(f"{names.model(own)} against each model", header, rows, caption, set(), False)

    def _errors_table(self, names: Names) -> Table:
        rated, trials = self.sets["all"], self.scores.rows
        errors = rated.errors[rated.table.index]
        stopped = trials[trials["status"] == "timed out"].groupby(["dataset", "label"]).size()
        apart = set(trials["dataset"][trials["tables"] == "confirmation"])
        errors = errors.loc[sorted(errors.index, key=lambda name: (name in apart, name))]

        def text(dataset: str, label: str, error: float) -> str:
            shown = "-" if pd.isna(error) else "failed" if np.isinf(error) else number(error)
            return shown + " †" * ((dataset, label) in stopped)

        rows = [
            [names.dataset(name) + " (confirmation)" * (name in apart)]
            + [text(name, label, error) for label, error in row.items()]
            for name, row in errors.iterrows()
        ]
        lowest = np.argwhere(errors.eq(errors.min(axis=1), axis=0).to_numpy())
        caption = (
            "1 - ROC AUC for two classes, log loss for more, and RMSE for regression. Bold: the "
            "best mean. So few splits cannot test a gap. †: stopped by the time limit."
        )
        header, bold = ["table", *map(names.model, errors)], {(r, c + 1) for r, c in lowest}
        return Table("The error on each table", header, rows, caption, bold, False)

    def tables(self, names: Names) -> list[Table]:
        titles = {name: f"Ratings on the %d {name} tables" for name in self.sets}
        titles["all"] = "Ratings on all %d tables"
        sets = {titles[name]: own for name, own in self.sets.items()}
        if self._shared:
            sets["Ratings on the %d tables where every model ran"] = self._shared
        found = [
            self._ratings_table(title % len(rated.errors), rated, names, explained=place == 0)
            for place, (title, rated) in enumerate(sets.items())
        ]
        return [*found, self._duels_table(names), self._errors_table(names)]

    def plots(self, names: Names) -> Iterator[Plot]:
        table = self.sets["all"].table
        axes = row_axes([names.model(label) for label in table.index])
        for place, (label, row) in enumerate(table.iterrows()):
            axes.plot([row.low, row.high], [place] * 2, color=names.look(label)["color"])
            axes.plot(row.elo, place, **names.look(label))
        axes.set_xlabel("Elo")
        reading = "Further right is better. Each line is a 95% interval from resampling the tables."
        yield Plot("ratings", "Ratings.", reading, axes.figure)
        whole = table[table["datasets"] == table["datasets"].max()].dropna(subset="median_seconds")
        points = list(map(TimedScore, whole.index, whole["median_seconds"], whole["elo"]))
        reading = "Up and to the left is better. Times are those of the median table"
        reading += ", some from another machine" * bool(whole["times_from_elsewhere"].any())
        yield Plot(
            "time",
            "Quality against time.",
            f"{reading}.",
            against_time(points, names, score_label="Elo"),
        )
