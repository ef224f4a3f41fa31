"""Amounts that are shortened with a letter or a word, such as $872K or 1.2 million."""

import functools

import pandas as pd

from .values import CURRENCY, SIGNS, TEXT, matches

_FACTORS = {
    **dict.fromkeys(["k", "thousand", "tsd", "tsd."], 1e3),
    **dict.fromkeys(["l", "lac", "lacs", "lakh", "lakhs"], 1e5),
    **{"万": 1e4, "萬": 1e4, "亿": 1e8, "億": 1e8},
    **dict.fromkeys(["m", "mm", "mn", "mio", "mio.", "mil", "million"], 1e6),
    **dict.fromkeys(["cr", "crore", "crores"], 1e7),
    **dict.fromkeys(["b", "bn", "bil", "mrd", "mrd.", "billion"], 1e9),
    **dict.fromkeys(["t", "tn", "trillion"], 1e12),
}
_ALSO_UNITS = {"k", "l", "m", "mm", "mil", "b", "t"}  # kelvins, litres, metres, bytes and so on


@functools.lru_cache(maxsize=1024)
def _is_currency(unit: str) -> bool:
    return bool(matches(pd.Series([unit], dtype=TEXT), CURRENCY)[0])


@functools.lru_cache(maxsize=1024)
def _split(unit: str) -> tuple[str, float] | None:
    """The currency, which may be empty, and the factor: "$k" is ("$", 1000)."""
    for word, factor in _FACTORS.items():
        if unit == word:
            return "", factor
        for rest in {unit.removeprefix(word).strip(), unit.removesuffix(word)} - {unit}:
            if _is_currency(rest) and not _is_currency(unit):
                return SIGNS.get(rest, rest), factor
    return None


def are_meant(amounts: pd.DataFrame, texts: pd.Series) -> bool:
    """Whether a letter with no currency, as in 1.2K, is a factor in this column and no unit."""
    units = set(amounts["unit"].unique()) - {""}
    parts = {unit: _split(unit) for unit in units}
    if not units or not all(part or _is_currency(unit) for unit, part in parts.items()):
        return False
    if not units <= _ALSO_UNITS:  # a currency, or a word such as "million"
        return True
    if units & {"l", "mm", "mil"} or (matches(texts, ".*K").any() and matches(texts, ".*m").any()):
        return False  # 5K beside 400m are races
    if len(units) > 1:
        return "m" in units
    # One letter, as in 1.2K beside 950. It is a factor if that makes the sizes agree.
    sizes = amounts["."].fillna(amounts[","]).abs()
    has_letter = (amounts["unit"] != "").to_numpy(bool)
    smallest = sizes[has_letter].min()
    largest_bare = sizes[~has_letter].max()
    return bool(smallest * _FACTORS[min(units)] <= 100 * largest_bare and smallest < largest_bare)


def expanded(amounts: pd.DataFrame, bare: bool, kept: tuple[str, ...] = ()) -> pd.DataFrame:
    """The amounts in full. ``bare`` expands those without a currency too; ``kept`` units stay."""
    for unit in set(amounts["unit"].unique()) - {"", *kept}:
        part = _split(unit)
        if part is None:
            continue
        currency, factor = part
        if currency or bare:
            amounts = amounts.copy()
            rows = (amounts["unit"] == unit).to_numpy(bool)
            amounts.loc[rows, [".", ","]] = (amounts.loc[rows, [".", ","]] * factor).round(6)
            amounts.loc[rows, "unit"] = currency
    return amounts
