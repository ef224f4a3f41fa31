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
from .main_table import protocol_text
from .names import Names
from .plots import Plot, TimedScore, against_time, row_axes
from .tables import Table, number
from .wording import listed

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

        sentences = [_about_the_leader(overall, model, names)]
        duel = ratings.duel(overall, model, rival)
        if duel is not None:
            judgement = "is clear" if duel.is_clear else "could be chance"
            sentences.append(
                f"Against the best rival, {names.model(rival)}, {names.model(model)} stands at "
                f"{_lead_text(duel)} Elo, which {judgement}: it has the lower error on "
                f"{duel.wins} of {duel.tables} tables, and takes {_time_ratio_text(duel)} times "
                "as long on the median one."
            )
        if "confirmation" in self.sets:
            duel = ratings.duel(self.sets["confirmation"], model, rival)
            if duel is not None:
                sentences.append(
                    f"On the confirmation tables alone, it has the lower error on {duel.wins} of "
                    f"{duel.tables}, at {_lead_text(duel)} Elo."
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
            messages.append(f"Rated on only some of the tables: {named}.")
        if not self.sets:
            messages.append("No ratings: they need two models that have scores on the same split.")
        elif self.sets["all"].resampled.empty:
            messages.append("With so few tables, the ratings have no intervals.")
        return messages

    def tables(self, names: Names) -> list[Table]:
        overall = self.sets["all"]
        title = f"Ratings on all {len(overall.errors)} tables"
        tables = [_ratings_table(title, overall, names, caption=self._ratings_caption(names))]
        for name, rated in self.sets.items():
            if name != "all":
                title = f"Ratings on the {len(rated.errors)} {name} tables"
                tables.append(_ratings_table(title, rated, names))
        if self._where_all_ran is not None:
            title = f"Ratings on the {len(self._where_all_ran.errors)} tables where every model ran"
            tables.append(_ratings_table(title, self._where_all_ran, names))
        tables.append(self._duels_table(names))
        tables.append(_errors_table(overall, self.scores.rows, names))
        return tables

    def _ratings_caption(self, names: Names) -> str:
        overall = self.sets["all"]
        anchor = "the mean"
        if overall.anchored:
            anchor = names.model(str(self.results.experiment.anchor))
        caption = (
            f"Bold: the highest rating. Elo puts {anchor} at 1000; 400 points more means ten wins "
            "to one. Intervals come from resampling the tables. Distance is the share of its error "
            "that the best model on a split would save. Ranks and distances are only for models "
            "that ran on every table. Seconds are the processor's, to fit and predict. "
        )
        if overall.table["times_from_elsewhere"].any():
            caption += "‡: timed on another machine. "
        return caption + protocol_text(self.results.experiment)

    def _duels_table(self, names: Names) -> Table:
        model = self.results.against
        rows = []
        for other in self.sets["all"].table.index.drop(model, errors="ignore"):
            for set_name, rated in self.sets.items():
                duel = ratings.duel(rated, model, other)
                if duel is not None:
                    rows.append([names.model(other), set_name, *_duel_figures(duel)])
        caption = "Errors and times are relative to the other model's, table by table."
        if self.scores.rows["elsewhere"].any():
            caption += " Some ratios compare times from two machines."
        title = f"{names.model(model)} against each model"
        return Table(title, _DUELS_HEADER, rows, caption, in_terminal=False)

    def plots(self, names: Names) -> Iterator[Plot]:
        yield _ratings_plot(self.sets["all"].table, names)
        yield _time_plot(self.sets["all"].table, names)


def _best_rival(table: pd.DataFrame, model: str) -> str:
    """The best other model. For one of ours, it is the best that is not ours, if there is one."""
    others = table.drop(model)
    if table.loc[model, "ours"] and not others["ours"].all():
        others = others[~others["ours"]]
    return str(others.index[0])


def _about_the_leader(overall: Ratings, model: str, names: Names) -> str:
    leader = str(overall.table.index[0])
    sentence = (
        f"{names.model(leader)} leads {len(overall.table)} models on {len(overall.errors)} tables, "
        f"with {_rating_text(overall, leader)}"
    )
    if model != leader:
        place = overall.table.index.get_loc(model) + 1
        rating = _rating_text(overall, model)
        sentence += f"; {names.model(model)} is in place {place}, with {rating}"
    return f"{sentence}."


def _rating_text(rated: Ratings, model: str) -> str:
    row = rated.table.loc[model]
    text = f"Elo {row['elo']:.0f}"
    if not pd.isna(row["low"]):
        text += f" (95% interval {row['low']:.0f} to {row['high']:.0f})"
    if row["datasets"] < len(rated.errors):
        text += f", from {row['datasets']} of them"
    return text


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


def _ratings_table(title: str, rated: Ratings, names: Names, *, caption: str = "") -> Table:
    rows = [
        [names.model(str(model)), *_rating_figures(row)] for model, row in rated.table.iterrows()
    ]
    return Table(title, _RATINGS_HEADER, rows, caption, bold={(0, _RATINGS_HEADER.index("Elo"))})


def _rating_figures(row: pd.Series) -> list[str]:
    interval = "-"
    if not pd.isna(row["low"]):
        interval = f"{row['low']:.0f} to {row['high']:.0f}"
    seconds = _or_dash(row["median_seconds"], ".1f")
    if row["times_from_elsewhere"]:
        seconds += " ‡"
    return [
        f"{row['elo']:.0f}",
        interval,
        f"{row['win_rate']:.0%}",
        _or_dash(row["mean_rank"], ".1f"),
        _or_dash(row["distance"], ".1%"),
        seconds,
        str(row["datasets"]),
        f"{row['timed_out']} / {row['failed']}",
    ]


def _or_dash(value: float, format_spec: str) -> str:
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
    caption = (
        "1 - ROC AUC for two classes, log loss for more, and RMSE for regression. Bold: the "
        "best mean. So few splits cannot test a gap. †: stopped by the time limit."
    )
    return Table("The error on each table", header, rows, caption, bold=bold, in_terminal=False)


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


def _time_plot(table: pd.DataFrame, names: Names) -> Plot:
    """Only models that ran on the most tables are shown, since times on others do not compare."""
    shown = table[table["datasets"] == table["datasets"].max()].dropna(subset="median_seconds")
    points = [
        TimedScore(model, seconds=row["median_seconds"], score=row["elo"])
        for model, row in shown.iterrows()
    ]
    caption = "Up and to the left is better. Times are those of the median table"
    if shown["times_from_elsewhere"].any():
        caption += ", some from another machine"
    figure = against_time(points, names, score_label="Elo")
    return Plot("time", "Quality against time.", f"{caption}.", figure)
