"""Amounts that are shortened with a letter or a word, such as $872K or 1.2 million."""

import functools
from typing import NamedTuple

import pandas as pd

from .values import CURRENCY, CURRENCY_SIGNS, TEXT, matches

_FACTORS = {
    **dict.fromkeys(["k", "thousand", "tsd", "tsd."], 1e3),
    **dict.fromkeys(["l", "lac", "lacs", "lakh", "lakhs"], 1e5),
    **dict.fromkeys(["万", "萬"], 1e4),
    **dict.fromkeys(["亿", "億"], 1e8),
    **dict.fromkeys(["m", "mm", "mn", "mio", "mio.", "mil", "million"], 1e6),
    **dict.fromkeys(["cr", "crore", "crores"], 1e7),
    **dict.fromkeys(["b", "bn", "bil", "mrd", "mrd.", "billion"], 1e9),
    **dict.fromkeys(["t", "tn", "trillion"], 1e12),
}
_ALSO_UNITS = {"k", "l", "m", "mm", "mil", "b", "t"}  # kelvins, litres, metres, bytes and so on
_USUALLY_UNITS = {"l", "mm", "mil"}
_LARGEST_JUMP = 100  # from the largest bare number to the smallest shortened one


class _Magnitude(NamedTuple):
    currency: str  # empty if there is none
    factor: float


@functools.lru_cache(maxsize=1024)
def _is_currency(unit: str) -> bool:
    return bool(matches(pd.Series([unit], dtype=TEXT), CURRENCY)[0])


@functools.lru_cache(maxsize=1024)
def _magnitude(unit: str) -> _Magnitude | None:
    """Split a unit such as "$k" into its currency and its factor. "kg" and "$" give None."""
    for word, factor in _FACTORS.items():
        if unit == word:
            return _Magnitude("", factor)
        for rest in (unit.removeprefix(word).strip(), unit.removesuffix(word)):
            if rest != unit and _is_currency(rest) and not _is_currency(unit):
                return _Magnitude(CURRENCY_SIGNS.get(rest, rest), factor)
    return None


def are_meant(amounts: pd.DataFrame, texts: pd.Series) -> bool:
    """Whether a letter without a currency is a factor in this column, and not a unit.

    It is a factor in 1.2K beside 3M, or beside 950. It is a unit in 5K beside 400m.
    """
    units = set(amounts["unit"].unique()) - {""}
    if not units:
        return False
    if not all(_magnitude(unit) or _is_currency(unit) for unit in units):
        return False
    if not units <= _ALSO_UNITS:  # there is a currency, or a word such as "million"
        return True
    if units & _USUALLY_UNITS:
        return False
    are_race_lengths = matches(texts, ".*K").any() and matches(texts, ".*m").any()
    if are_race_lengths:
        return False
    if len(units) > 1:
        return "m" in units
    (letter,) = units
    return _continues_bare_numbers(amounts, _FACTORS[letter])


def _continues_bare_numbers(amounts: pd.DataFrame, factor: float) -> bool:
    """Whether the amounts with a letter start where those without one end: 950, then 1.2K."""
    sizes = amounts["."].fillna(amounts[","]).abs()
    has_letter = (amounts["unit"] != "").to_numpy(bool)
    smallest = sizes[has_letter].min()
    largest_bare = sizes[~has_letter].max()
    return bool(smallest < largest_bare and smallest * factor <= _LARGEST_JUMP * largest_bare)


def expanded(amounts: pd.DataFrame, *, bare: bool, kept: tuple[str, ...] = ()) -> pd.DataFrame:
    """The amounts in full: 872 in the unit "$k" becomes 872,000 in the unit "$".

    Amounts without a currency are expanded only if ``bare`` is set. Those in the ``kept`` units
    are left as they are.
    """
    for unit in set(amounts["unit"].unique()) - {"", *kept}:
        magnitude = _magnitude(unit)
        if magnitude is None or not (magnitude.currency or bare):
            continue
        amounts = amounts.copy()
        has_unit = (amounts["unit"] == unit).to_numpy(bool)
        in_full = amounts.loc[has_unit, [".", ","]] * magnitude.factor
        amounts.loc[has_unit, [".", ","]] = in_full.round(6)
        amounts.loc[has_unit, "unit"] = magnitude.currency
    return amounts
