"""Our rivals' errors beside the published ones, as sentences, tables and a file."""

from collections.abc import Sequence

import pandas as pd

from ..analysis.agreement import IDENTICAL_GAP, LARGE_GAP, SMALL_GAP, Agreement, TableGap
from ..data import tabarena
from .formats import as_csv
from .names import Names
from .tables import Table, number
from .wording import counted, listed

NOTHING_TO_COMPARE = (
    "No trial has a published error to compare with. Run a rival that TabArena ran, on one of its "
    "tables, with seeds=[0]."
)
_ERROR_TITLES = {"binary": "1 - ROC AUC", "multiclass": "log loss", "regression": "RMSE"}
_LARGE_MARK = "‡"
_TIMED_OUT_MARK = "†"


def headline(agreements: Sequence[Agreement], names: Names) -> list[str]:
    matching = [agreement for agreement in agreements if agreement.verdict == "matches"]
    opening = (
        f"We match TabArena's published errors for {len(matching)} of "
        f"{counted(len(agreements), 'rival')}. A match is a gap of under {SMALL_GAP:.0%} on the "
        "median table."
    )
    sentences = [opening]
    other_gaps = [
        f"{agreement.median_gap:.1%} for {names.model(agreement.model)}"
        for agreement in agreements
        if agreement.verdict != "matches"
    ]
    if other_gaps:
        sentences.append(f"That gap is {listed(other_gaps)}.")

    gaps = [table for agreement in agreements for table in agreement.gaps]
    identical_count = sum(table.is_identical for table in gaps)
    large_count = sum(table.is_large for table in gaps)
    sentences.append(
        f"Of {counted(len(gaps), 'published error')}, one for each rival and table, we reproduce "
        f"{identical_count} to five digits, and miss {large_count or 'none'} by over "
        f"{LARGE_GAP:.0%}."
    )
    return sentences


def tables(agreements: Sequence[Agreement], names: Names, *, further_caption: str) -> list[Table]:
    """The verdicts, and then each rival's errors."""
    error_tables = [_errors_table(agreement, names) for agreement in agreements]
    return [_verdicts_table(agreements, names, further_caption), *error_tables]


def _verdicts_table(agreements: Sequence[Agreement], names: Names, further_caption: str) -> Table:
    over = f"over {LARGE_GAP:.0%}"
    header = ["model", "median gap", "verdict", "tables", "identical", over, "published as"]
    rows = [
        [
            names.model(agreement.model),
            f"{agreement.median_gap:.2%}",
            agreement.verdict,
            str(len(agreement.gaps)),
            str(sum(table.is_identical for table in agreement.gaps)),
            str(sum(table.is_large for table in agreement.gaps)),
            agreement.method,
        ]
        for agreement in agreements
    ]
    key = {
        "median gap": (
            "the absolute difference between our error and the published one, as a share of the "
            "published one, on the median table"
        ),
        "verdict": (
            f"matches if the median gap is under {SMALL_GAP:.0%}, close up to {LARGE_GAP:.0%}, "
            "and differs above that"
        ),
        "identical": f"the tables on which the gap is under {IDENTICAL_GAP:.3%}",
        over: "the tables on which the gap is larger than that",
        "published as": "TabArena's name for the method",
    }
    caption = (
        "Both errors are on the test rows of TabArena's first split of each table (split 0). "
        f"{further_caption} {tabarena.CREDIT}"
    )
    return Table("Agreement with the published errors", header, rows, caption, key=key)


def _errors_table(agreement: Agreement, names: Names) -> Table:
    header = ["table", "error", "ours", "published", "gap"]
    rows = []
    for table in agreement.gaps:
        description = tabarena.tables()[table.name]
        rows.append(
            [
                description.name,
                _ERROR_TITLES[description.task],
                number(table.error),
                number(table.published_error),
                _gap_text(table),
            ]
        )
    key = {}
    if any(table.is_large for table in agreement.gaps):
        key[_LARGE_MARK] = f"a gap of over {LARGE_GAP:.0%}. Above 0, our error is the higher one"
    if any(table.timed_out for table in agreement.gaps):
        key[_TIMED_OUT_MARK] = "the time limit stopped our fit"
    return Table(names.model(agreement.model), header, rows, key=key, deciding=(2, 3, 4))


def _gap_text(table: TableGap) -> str:
    text = f"{table.gap:+.2%}"
    if table.is_identical:
        text = "identical"
    if table.is_large:
        text += f" {_LARGE_MARK}"
    if table.timed_out:
        text += f" {_TIMED_OUT_MARK}"
    return text


def gaps_csv(agreements: Sequence[Agreement]) -> str:
    rows = [
        {
            "model": agreement.model,
            "tabarena_table": table.name,
            "method": agreement.method,
            "error": table.error,
            "published_error": table.published_error,
            "gap": table.gap,
        }
        for agreement in agreements
        for table in agreement.gaps
    ]
    return as_csv(pd.DataFrame(rows))
