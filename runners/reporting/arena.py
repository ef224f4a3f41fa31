"""The ratings of an experiment and its reference, as sentences, tables, plots and files."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from ..analysis import ratings
from ..analysis.ratings import Duel, Ratings
from ..analysis.results import Results
from ..analysis.scores import Scores
from .formats import as_csv
from .main_table import protocol_text
from .names import Names
from .plots import Plot, TimedScore, against_time, row_axes
from .tables import Table, number
from .wording import counted, listed

_MOST_MODELS_LISTED = 9
_RATINGS_HEADER = [
    "model",
    "Elo",
    "95% interval",
    "win rate",
    "mean rank",
    "distance from best",
    "median seconds",
    "tables",
    "timed out / failed",
]
_DECIDING_RATINGS = ("Elo", "95% interval", "median seconds")
_SET_CAPTIONS = {
    "development": "Our models were designed on these tables, which may flatter them.",
    "confirmation": "These tables played no part in the design of our models.",
}
_DUELS_HEADER = [
    "other model",
    "tables",
    "Elo lead",
    "lower error on",
    "median error",
    "worst error",
    "median time ratio",
]


class Arena:
    """A report's ratings. ``sets`` holds them by set of tables, and is empty if there are none."""

    def __init__(self, results: Results, scores: Scores) -> None:
        self.results = results
        self.scores = scores
        self.sets = ratings.by_set(scores.rows, results.experiment.anchor)

    @cached_property
    def _where_all_ran(self) -> Ratings | None:
        return ratings.where_all_ran(self.scores.rows, self.results.experiment.anchor)

    def files(self) -> dict[str, str]:
        """The contents of ratings.csv, and of a trials.csv that includes the reference's."""
        trials = self.scores.rows.drop(columns=["label", "elsewhere"])
        rated = pd.DataFrame(columns=["tables"])
        if self.sets:
            by_set = {name: set_ratings.table for name, set_ratings in self.sets.items()}
            rated = pd.concat(by_set, names=["tables"]).reset_index(level="tables")
        return {"trials.csv": as_csv(trials), "ratings.csv": as_csv(rated)}

    def headline(self, names: Names) -> list[str]:
        """Name the leader, and set ``results.against`` beside its best rival."""
        overall = self.sets["all"]
        model = self.results.against
        if model not in overall.table.index:
            model = str(overall.table.index[0])
        rival = _best_rival(overall.table, model)

        sentences = _about_first_place(overall, names)
        subject = names.model(model)
        if model != overall.table.index[0]:
            place = overall.table.index.get_loc(model) + 1
            rating = _rating_text(overall, model)
            sentences.append(f"{subject} is in place {place}, with {rating}.")
            subject = "It"
        duel = ratings.duel(overall, model, rival)
        if duel is not None:
            sentences.append(
                f"{subject} is {_gap_text(duel)} its best rival, {names.model(rival)}; "
                f"{_judgement(duel)}. It has the lower error on {duel.wins} of {duel.tables} "
                f"tables, and on the median table it takes {_time_ratio_text(duel)} times as long."
            )
            if overall.table.loc[[model, rival], "times_from_elsewhere"].any():
                sentences[-1] += " That ratio may compare times from two machines."
        if "confirmation" in self.sets:
            duel = ratings.duel(self.sets["confirmation"], model, rival)
            if duel is not None:
                sentences.append(
                    f"On the {duel.tables} confirmation tables, which development never used, "
                    f"it is {_gap_text(duel)} that rival, and has the lower error on {duel.wins}."
                )
        return sentences

    def warnings(self, names: Names) -> list[str]:
        trials = self.scores.rows
        messages = []
        if self.scores.borrowed:
            messages.append(
                f"{self.scores.borrowed} of the {len(trials)} scores were not run here: "
                f"they come from the reference in {self.results.experiment.reference}."
            )
        if self.scores.refused:
            datasets = [names.dataset(dataset) for dataset in self.scores.refused]
            messages.append(
                "The reference's scores are not used where it has other data or splits, or none: "
                f"{listed(datasets)}."
            )
        time_limits = [f"{limit:g} s" for limit in sorted(set(trials["time_limit"].dropna()))]
        if len(time_limits) > 1:
            messages.append(f"The time limits differ: {listed(time_limits)}.")
        table_counts = trials.groupby("label")["dataset"].nunique()
        on_fewer_tables = table_counts.index[table_counts < table_counts.max()]
        if len(on_fewer_tables):
            models = [names.model(str(model)) for model in on_fewer_tables]
            named = listed(models, most=_MOST_MODELS_LISTED)
            messages.append(f"These models ran on only some of the tables: {named}.")
        if not self.sets:
            messages.append("No ratings: they need two models that have scores on the same split.")
        elif self.sets["all"].resampled.empty:
            messages.append("With so few tables, the ratings have no intervals.")
        return messages

    def tables(self, names: Names) -> list[Table]:
        overall = self.sets["all"]
        title = f"Ratings on all {len(overall.errors)} tables"
        caption = protocol_text(self.results.experiment)
        tables = [self._ratings_table(title, overall, names, caption=caption)]
        for name, caption in _SET_CAPTIONS.items():
            if name in self.sets:
                rated = self.sets[name]
                title = f"Ratings on the {len(rated.errors)} {name} tables"
                tables.append(self._ratings_table(title, rated, names, caption=caption))
        if self._where_all_ran is not None:
            shared = counted(len(self._where_all_ran.errors), "table")
            title = f"Ratings on the {shared} where every model ran"
            tables.append(self._ratings_table(title, self._where_all_ran, names))
        tables.append(self._duels_table(names))
        tables.append(_errors_table(overall, self.scores.rows, names))
        return tables

    def _ratings_table(
        self, title: str, rated: Ratings, names: Names, *, caption: str = ""
    ) -> Table:
        tied = _tied_with_the_leader(rated)
        seconds = _comparable_seconds(rated)
        medians = seconds.median()
        rows = []
        for model, row in rated.table.iterrows():
            figures = _rating_figures(row, is_tied=model in tied, seconds=medians.get(model))
            rows.append([names.model(str(model)), *figures])

        anchor = "The mean"
        if rated.anchored:
            anchor = names.model(str(self.results.experiment.anchor))
        key = {
            "Elo": (
                f"a rating from wins and losses. {anchor} is at 1000, and a lead of 400 means ten "
                "wins for each loss. Its interval comes from resampling the tables"
            ),
            "Bold": "the highest rating",
        }
        if tied:
            key["="] = "it is tied with the first: the 95% interval of their gap includes zero"
        key |= {
            "win rate": "how often it has a lower error than another model on the same split",
            "mean rank": "its place among the models that ran on every table; 1 is best",
            "distance from best": "the share of its error that the best model on a split saves",
            "median seconds": (
                "the processor time to fit and predict, as the median over the same "
                f"{counted(len(seconds), 'table')} for every model"
            ),
        }
        if any("-" in row for row in rows):
            key["-"] = "it ran on too few of these tables for this figure to be comparable"
        if any(text.endswith("‡") for row in rows for text in row):
            key["‡"] = "it was timed on another machine"
        deciding = tuple(_RATINGS_HEADER.index(name) for name in _DECIDING_RATINGS)
        bold = {(0, _RATINGS_HEADER.index("Elo"))}
        return Table(title, _RATINGS_HEADER, rows, caption, bold=bold, key=key, deciding=deciding)

    def _duels_table(self, names: Names) -> Table:
        model = self.results.against
        rows = []
        for other in self.sets["all"].table.index.drop(model, errors="ignore"):
            for set_name, rated in self.sets.items():
                duel = ratings.duel(rated, model, other)
                if duel is not None:
                    rows.append([names.model(other), set_name, *_duel_figures(duel)])
        subject = names.model(model)
        key = {
            "Elo lead": f"the rating of {subject} minus the other's, with its 95% interval",
            "lower error on": f"how many of the tables that both ran {subject} wins",
            "median error, worst error": (
                "how far its error is above (+) or below (-) the other's, on the median table and "
                "on its worst one"
            ),
            "median time ratio": "its time over the other's, on the median table that both ran",
        }
        caption = ""
        if self.scores.rows["elsewhere"].any():
            caption = "Some ratios compare times from two machines."
        title = f"{subject} against each model"
        return Table(title, _DUELS_HEADER, rows, caption, key=key, in_terminal=False)

    def plots(self, names: Names) -> Iterator[Plot]:
        yield _ratings_plot(self.sets["all"].table, names)
        yield _time_plot(self.sets["all"], names)


def _best_rival(table: pd.DataFrame, model: str) -> str:
    """The best other model. For one of ours, it is the best that is not ours, if there is one."""
    others = table.drop(model)
    if table.loc[model, "ours"] and not others["ours"].all():
        others = others[~others["ours"]]
    return str(others.index[0])


def _tied_with_the_leader(rated: Ratings) -> list[str]:
    """The other models whose gap to the first could be chance, best first."""
    leader, *others = map(str, rated.table.index)
    tied = []
    for model in others:
        duel = ratings.duel(rated, leader, model)
        if duel is not None and duel.interval is not None and not duel.is_clear:
            tied.append(model)
    return tied


def _comparable_seconds(rated: Ratings) -> pd.DataFrame:
    """The times of the models that ran on the most tables, on the tables that all of them have."""
    table_counts = rated.table["datasets"]
    models = table_counts.index[table_counts == table_counts.max()]
    return rated.seconds[models].dropna(axis="columns", how="all").dropna()


def _about_first_place(overall: Ratings, names: Names) -> list[str]:
    leader = str(overall.table.index[0])
    opening = (
        f"{names.model(leader)} is first of {len(overall.table)} models on "
        f"{counted(len(overall.errors), 'table')}, with {_rating_text(overall, leader)}"
    )
    tied = [names.model(model) for model in _tied_with_the_leader(overall)]
    if not tied:
        return [f"{opening}."]
    return [f"{opening}, but first place is in effect a tie with {listed(tied)}."]


def _rating_text(rated: Ratings, model: str) -> str:
    row = rated.table.loc[model]
    text = f"Elo {row['elo']:.0f}"
    if not pd.isna(row["low"]):
        text += f" (95% interval {row['low']:.0f} to {row['high']:.0f})"
    if row["datasets"] < len(rated.errors):
        text += f", from {row['datasets']} of them"
    return text


def _gap_text(duel: Duel) -> str:
    """Such as "232 Elo (95% interval 144 to 340) ahead of"."""
    text = f"{abs(duel.lead):.0f} Elo"
    if duel.interval is not None:
        low, high = sorted(math.copysign(1, duel.lead) * end for end in duel.interval)
        text += f" (95% interval {low:.0f} to {high:.0f})"
    if duel.lead < 0:
        return f"{text} behind"
    return f"{text} ahead of"


def _judgement(duel: Duel) -> str:
    if duel.interval is None:
        return "there are too few tables to test that"
    if duel.is_clear:
        return "that gap is clear"
    return "that gap could be chance"


def _lead_text(duel: Duel) -> str:
    if duel.interval is None:
        return f"{duel.lead:+.0f}"
    low, high = duel.interval
    return f"{duel.lead:+.0f} ({low:+.0f} to {high:+.0f})"


def _time_ratio_text(duel: Duel) -> str:
    if duel.time_ratio < 10:
        return f"{duel.time_ratio:.2g}"
    return f"{duel.time_ratio:.0f}"


def _duel_figures(duel: Duel) -> list[str]:
    return [
        _lead_text(duel),
        f"{duel.wins} of {duel.tables}",
        f"{duel.error_change:+.1%}",
        f"{duel.worst_change:+.1%}",
        _time_ratio_text(duel),
    ]


def _rating_figures(row: pd.Series, *, is_tied: bool, seconds: float | None) -> list[str]:
    elo = f"{row['elo']:.0f}"
    if is_tied:
        elo += " ="
    interval = "-"
    if not pd.isna(row["low"]):
        interval = f"{row['low']:.0f} to {row['high']:.0f}"
    seconds_text = _or_dash(seconds, ".1f")
    if row["times_from_elsewhere"] and not pd.isna(seconds):
        seconds_text += " ‡"
    return [
        elo,
        interval,
        f"{row['win_rate']:.0%}",
        _or_dash(row["mean_rank"], ".1f"),
        _or_dash(row["distance"], ".1%"),
        seconds_text,
        str(row["datasets"]),
        f"{row['timed_out']} / {row['failed']}",
    ]


def _or_dash(value: float | None, format_spec: str) -> str:
    if pd.isna(value):
        return "-"
    return format(value, format_spec)


def _errors_table(rated: Ratings, trials: pd.DataFrame, names: Names) -> Table:
    """A row for each table, the confirmation tables last; and a column for each model."""
    timed_out = trials[trials["status"] == "timed out"]
    stopped_cells = set(zip(timed_out["dataset"], timed_out["label"], strict=True))
    confirmation = set(trials.loc[trials["tables"] == "confirmation", "dataset"])
    datasets = sorted(rated.errors.index, key=lambda name: (name in confirmation, name))
    models = list(rated.table.index)

    rows = []
    bold = set()
    for row_number, dataset in enumerate(datasets):
        errors = rated.errors.loc[dataset]
        row = [names.dataset(dataset)]
        if dataset in confirmation:
            row[0] += " (confirmation)"
        for column_number, model in enumerate(models, start=1):
            row.append(_error_text(errors[model], stopped=(dataset, model) in stopped_cells))
            if errors[model] == errors.min():
                bold.add((row_number, column_number))
        rows.append(row)

    header = ["table", *(names.model(model) for model in models)]
    key = {"Bold": "the lowest mean error. One table has too few splits to test a gap"}
    if stopped_cells:
        key["†"] = "the time limit stopped a trial, which kept its best model so far"
    if any("-" in row for row in rows):
        key["-"] = "the model did not run on every split of this table"
    caption = (
        "The error is 1 - ROC AUC for two classes, log loss for more, and RMSE for regression."
    )
    title = "The error on each table"
    return Table(title, header, rows, caption, bold=bold, key=key, in_terminal=False)


def _error_text(error: float, *, stopped: bool) -> str:
    if pd.isna(error):
        text = "-"
    elif np.isinf(error):
        text = "failed"
    else:
        text = number(error)
    if stopped:
        text += " †"
    return text


def _ratings_plot(table: pd.DataFrame, names: Names) -> Plot:
    axes = row_axes([names.model(model) for model in table.index])
    for position, (model, row) in enumerate(table.iterrows()):
        look = names.look(model)
        axes.plot([row["low"], row["high"]], [position, position], color=look["color"])
        axes.plot(row["elo"], position, **look)
    axes.set_xlabel("Elo")
    caption = "Further right is better. Each line is a 95% interval from resampling the tables."
    return Plot("ratings", "Ratings.", caption, axes.figure)


def _time_plot(rated: Ratings, names: Names) -> Plot:
    """Only models that ran on the most tables are shown, since times on others do not compare."""
    seconds = _comparable_seconds(rated)
    medians = seconds.median().dropna()
    shown = rated.table.loc[medians.index]
    points = [
        TimedScore(model, seconds=medians[model], score=row["elo"])
        for model, row in shown.iterrows()
    ]
    caption = (
        "Up and to the left is better. Times are medians over the same "
        f"{counted(len(seconds), 'table')}"
    )
    if shown["times_from_elsewhere"].any():
        caption += ", some from another machine"
    figure = against_time(points, names, score_label="Elo")
    return Plot("time", "Quality against time.", f"{caption}.", figure)
