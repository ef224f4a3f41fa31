"""The tables of a report on ratings. Each holds ratings on one coverage only."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..analysis import elo, ratings
from ..analysis.ratings import OURS, Coverage, Lead, Rating
from ..data import tabarena
from .methods import DEFAULT_CATBOOST, ENSEMBLED_CATBOOST, TUNED_CATBOOST, method
from .names import Names
from .tables import Table, number
from .wording import listed

FEW_TABLES = 15  # with fewer, another choice of tables would give quite another rating
# The methods that the terminal shows, with the first of the pool.
_WELL_KNOWN_METHODS = (
    "(Prep)TabM (tuned + ensemble)",
    "REALMLP_GPU (tuned + ensemble)",
    ENSEMBLED_CATBOOST,
    TUNED_CATBOOST,
    DEFAULT_CATBOOST,
    "(Prep)LightGBM (default)",
    "REALMLP_GPU (default)",
    "GBM (default)",
    "XGB (default)",
    ratings.RANDOM_FOREST,
    "LR (default)",
)
_NO_TIME = "it lacks a score on one of these tables, so its time would not compare"
_OUR_MODELS = {
    "tabtranselu_quartet": "the default recipe of this package",
    "tabtranselu": "the model as the paper publishes it",
    "tabtranselu_memory": "a recipe that also attends to its training rows",
}
_CHANGE_HEADER = ["Elo lead", "lower error on", "error, median table", "error, worst table"]
_CHANGE_KEY = {
    "Elo lead": "its Elo minus the other's, with the 95% interval over the same resamples",
    "error": "how much higher or lower its error is, in percent of the other's error",
    "worst table": "the one on which it does least well against the other",
}


def baseline_methods(rating: Rating) -> list[str]:
    """The published methods that a model's lead is given over."""
    if DEFAULT_CATBOOST in rating.pool.index:
        return [DEFAULT_CATBOOST, TUNED_CATBOOST]
    return [rating.anchor, "(Prep)LightGBM (tuned + ensemble)"]


def coverage_text(coverage: Coverage) -> str:
    """Such as "29 of the 51 tables (split 0)"."""
    numbers = coverage.split_numbers
    splits = f"splits {listed([str(number) for number in numbers])}"
    if len(numbers) == 1:
        splits = f"split {numbers[0]}"
    return f"{len(coverage.tables)} of the {len(tabarena.tables())} tables ({splits})"


def ratings_table(coverage: Coverage, names: Names, *, further_caption: str = "") -> Table:
    """A row for each tier and model."""
    first_rating = coverage.first_rating
    header = ["model", "tables", "place", "Elo"]
    for baseline in baseline_methods(first_rating):
        header += [f"lead over {method(baseline).phrase}", "won"]
    header.append("seconds")

    rows = []
    for tier, by_model in coverage.by_tier.items():
        for model in _best_first(by_model):
            rating = by_model[model]
            row = [names.model(model), _tier_text(tier, rating), f"{rating.ours['place']:.0f}"]
            row.append(_elo_text(rating.ours))
            for baseline in baseline_methods(rating):
                row += _change_figures(ratings.lead_over_method(rating, baseline))[:2]
            rows.append([*row, _seconds_text(rating.ours)])

    key = {
        "tables": (
            "how many it is rated on. Development tables were used to design our recipes, and "
            "confirmation tables were not"
        ),
        "place": f"its rank by Elo, beside {len(first_rating.pool) - 1} published methods",
        "Elo": _elo_meaning(first_rating),
        "lead": "its Elo minus that method's, so a negative lead means that it is behind",
        "won": "the tables on which it has a lower error than that method",
        "seconds": "the processor time to fit and predict, with any tuning, on the median table",
    }
    key = _our_models_key(coverage, names) | key | _tabprep_key(header)
    if any("-" in row for row in rows):
        key["-"] = _NO_TIME
    tables = listed(coverage.tables, most=len(coverage.tables))
    caption = f"Every method is rated on these tables only: {tables}. {further_caption}".rstrip()
    title = f"Ratings on {coverage_text(coverage)}"
    return Table(title, header, rows, caption, key=key, deciding=(1, 2, 3))


def _our_models_key(coverage: Coverage, names: Names) -> dict[str, str]:
    """Say which of our models is which."""
    models = {rating.trials["model"].iloc[0] for rating in coverage.by_tier["all"].values()}
    return {names.model(model): text for model, text in _OUR_MODELS.items() if model in models}


def _tabprep_key(texts: list[str]) -> dict[str, str]:
    if any("TabPrep" in text for text in texts):
        return {"TabPrep": "a step that adds generated features, such as ratios of columns"}
    return {}


def _best_first(by_model: dict[str, Rating]) -> list[str]:
    return sorted(by_model, key=lambda model: -by_model[model].ours["elo"])


def _tier_text(tier: str, rating: Rating) -> str:
    """Such as "7 confirmation", or "all 29" for tables of several tiers."""
    tiers = {tabarena.tables()[table].tier for table in rating.errors.index}
    if tier == "all" and (len(tiers) > 1 or tiers == {None}):
        return f"all {len(rating.errors)}"
    return f"{len(rating.errors)} {tiers.pop()}"


def _elo_meaning(rating: Rating) -> str:
    return (
        f"a rating from wins and losses, with {method(rating.anchor).phrase} at {elo.ANCHOR_ELO}. "
        "A lead of 400 means ten wins for each loss. Brackets hold 95% intervals, from resampling "
        f"the tables if there are at least {elo.FEWEST_TABLES_TO_RESAMPLE}. On fewer than "
        f"{FEW_TABLES} tables they tend to be too narrow, and a figure without one is only rough"
    )


def _elo_text(row: pd.Series) -> str:
    if pd.isna(row["low"]):
        return f"{row['elo']:z.0f}"
    return f"{row['elo']:z.0f} ({row['low']:z.0f} to {row['high']:z.0f})"


def _seconds_text(row: pd.Series) -> str:
    seconds = row["median_seconds"]
    if pd.isna(seconds):
        return "-"
    if seconds < 10:
        return f"{seconds:.2g}"
    return f"{seconds:,.0f}"


def _change_figures(lead: Lead) -> list[str]:
    """The cells under ``_CHANGE_HEADER``."""
    elo_text = f"{lead.elo:+z.0f}"
    if lead.interval is not None:
        low, high = lead.interval
        elo_text += f" ({low:+z.0f} to {high:+z.0f})"
    changes = [_change_text(lead.error_change), _change_text(lead.worst_change)]
    return [elo_text, f"{lead.wins} of {lead.tables}", *changes]


def _change_text(change: float) -> str:
    if np.isinf(change):
        return "infinitely higher"
    if change > 0:
        return f"{change:.1%} higher"
    if change < 0:
        return f"{-change:.1%} lower"
    return "the same"


def leads_table(coverage: Coverage, names: Names) -> Table:
    """The first model against CatBoost or, where that is not published, against each method."""
    model = coverage.models[0]
    others = [DEFAULT_CATBOOST, TUNED_CATBOOST, ENSEMBLED_CATBOOST]
    if DEFAULT_CATBOOST not in coverage.first_rating.pool.index:
        others = list(coverage.first_rating.pool.index.drop(OURS))
    rows = []
    for other in others:
        for tier, by_model in coverage.by_tier.items():
            rating = by_model[model]
            figures = _change_figures(ratings.lead_over_method(rating, other))
            rows.append([method(other).title, _tier_text(tier, rating), *figures])
    title = f"{names.model(model)} against published methods"
    header = ["against", "tables", *_CHANGE_HEADER]
    return Table(title, header, rows, key=_CHANGE_KEY, in_terminal=False)


def changes_table(coverage: Coverage, names: Names, *, against: str) -> Table:
    """Each other model against one, as for an ablation. With one model, it has no rows.

    If the coverage lacks the model ``against``, its first model takes that place.
    """
    baseline = against
    if against not in coverage.models:
        baseline = coverage.models[0]
    rows = []
    for tier, by_model in coverage.by_tier.items():
        for model in _best_first(by_model):
            if model != baseline:
                lead = ratings.lead_over_model(by_model[model], by_model[baseline])
                tables = _tier_text(tier, by_model[model])
                rows.append([names.model(model), tables, *_change_figures(lead)])
    title = f"Each model against {names.model(baseline)}, on {coverage_text(coverage)}"
    header = ["model", "tables", *_CHANGE_HEADER]
    return Table(title, header, rows, key=_CHANGE_KEY)


def well_known_methods_table(coverage: Coverage, names: Names) -> Table:
    """The first model beside the best method and some well-known ones."""
    pool = coverage.first_rating.pool
    shown = pool.index[pool.index.isin([pool.index[0], OURS, *_WELL_KNOWN_METHODS])]
    table = _methods_table(coverage, names, list(shown))
    return replace(table, title=f"{names.model(coverage.models[0])} beside well-known methods")


def pool_table(coverage: Coverage, names: Names) -> Table:
    """The first model's whole pool."""
    pool = coverage.first_rating.pool
    table = _methods_table(coverage, names, list(pool.index))
    key = table.key | {
        "filled": "the tables on which it has no score, and gets the random forest's"
    }
    return replace(
        table,
        title=f"The whole pool, on {coverage_text(coverage)}",
        header=[*table.header, "filled"],
        rows=[[*row, str(count)] for row, count in zip(table.rows, pool["filled"], strict=True)],
        caption=(
            "Most default methods are the mean of eight fits. A tuned method's time includes its "
            "search."
        ),
        key=key,
        in_terminal=False,
    )


def _methods_table(coverage: Coverage, names: Names, shown: list[str]) -> Table:
    model = coverage.models[0]
    tiers = [tier for tier in ratings.TIERS if tier in coverage.by_tier]
    rows = []
    for name in shown:
        figures = coverage.first_rating.pool.loc[name]
        title = names.model(model)
        seconds = _seconds_text(figures)
        if name != OURS:
            title = method(name).title
            if seconds != "-":
                seconds += " ‡"
        tier_ratings = [coverage.by_tier[tier][model].pool["elo"][name] for tier in tiers]
        tier_texts = [f"{rating:z.0f}" for rating in tier_ratings]
        rows.append([title, f"{figures['place']:.0f}", _elo_text(figures), *tier_texts, seconds])
    header = ["method", "place", "Elo", *(f"Elo, {tier}" for tier in tiers), "seconds"]
    key = {
        "Bold": "the model that is rated. The other rows are published results",
        "‡": "it was timed on other machines, with eight cores or a GPU",
    }
    key |= _tabprep_key([row[0] for row in rows])
    if any("-" in row for row in rows):
        key["-"] = _NO_TIME
    bold = {(shown.index(OURS), header.index("place")), (shown.index(OURS), header.index("Elo"))}
    return Table("", header, rows, bold=bold, key=key)


def errors_table(coverage: Coverage, names: Names) -> Table:
    """A row for each table: the first model, CatBoost and the best method; then other models."""
    first, *other_models = coverage.models
    by_model = coverage.by_tier["all"]
    published = coverage.first_rating.errors.drop(columns=OURS)
    baseline = baseline_methods(coverage.first_rating)[0]

    rows = []
    for table in coverage.tables:
        errors = published.loc[table]
        name = table
        if tabarena.tables()[table].tier == "confirmation":
            name += " (confirmation)"
        row = [name, _error_text(by_model[first], table), number(errors[baseline])]
        row += [number(errors.min()), method(str(errors.idxmin())).title]
        rows.append(row + [_error_text(by_model[model], table) for model in other_models])

    header = ["table", names.model(first), method(baseline).title, "best published", "best method"]
    header += [names.model(model) for model in other_models]
    key = {}
    if any(text.endswith("†") for row in rows for text in row):
        key["†"] = "the time limit stopped a trial, which kept its best model so far"
    caption = (
        "The error is 1 - ROC AUC for two classes, log loss for more, and RMSE for regression."
    )
    title = f"Errors by table, on {coverage_text(coverage)}"
    return Table(title, header, rows, caption, key=key, deciding=(1, 2, 3), in_terminal=False)


def _error_text(rating: Rating, table: str) -> str:
    error = rating.errors[OURS][table]
    if np.isinf(error):
        return "no score"
    if "timed out" in rating.trials["status"][table].to_numpy():
        return f"{number(error)} †"
    return number(error)
