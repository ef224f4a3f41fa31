"""Gaps and numbers as people spell them, and the tools that match a column's texts.

Each function takes a column's distinct texts. The patterns run in Arrow's RE2, whose time is linear
in the text. In them, ``\\pL`` is any letter, ``\\pZ`` any space, and ``\\p{Sc}`` any currency sign.
"""

from collections import defaultdict
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute

Texts: TypeAlias = pd.Series | pyarrow.Array

TEXT = pd.StringDtype("pyarrow")
EXACT_INTEGER_LIMIT = 2**53  # from here on, a float may change a whole number's digits

# These mean a gap only among numbers and dates. As a category, NA may be Namibia.
MISSING_WORDS = (
    *("na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", "<na>", "\\n"),
    *("-", "--", "–", "—", ".", "#n/a", "#div/0!", "#value!", "#num!", "#ref!"),
)
GAPS = ("", "?", *MISSING_WORDS)  # each way to write a gap, in lower case

# 03/2024 and 03.2024 are months, although the second also looks like a number.
MONTH_OF_YEAR = r"(?P<month>0[1-9]|1[0-2])[/.](?P<year>(?:19|20)\d\d)"

_CURRENCY_CODES = (
    "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|SGD|HKD|KRW|TRY"
    "|RUB|AED"
)
_CURRENCY_SIGN = r"(?:US|A|C|R|HK|NZ)?\p{Sc}"  # € or US$
CURRENCY = rf"(?i:{_CURRENCY_SIGN}|Rs\.?|kr\.?|Fr\.|zł|Kč|{_CURRENCY_CODES})"
CURRENCY_SIGNS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "inr": "₹", "rs": "₹", "rs.": "₹"}

_GROUP_MARKS = " '’\u00a0\u202f"  # beside a point or a comma, these may stand between thousands
_EXPONENT = r"(?:[eE][-+]?\d+)"
_INFINITY = r"(?i:inf(?:inity)?)"
_DIGITS = rf"[.,]?\d(?:[\d.,{_GROUP_MARKS}]*\d)?[.,]?{_EXPONENT}?"  # under either decimal mark
_UNIT = r"[\pL\p{Sc}°%‰][\pL\p{Sc}°/.²³]{0,11}[23]?"  # kg, km/h, °C or m2
_UNIT_SECOND_WORD = rf"(?: ft| m| {CURRENCY})"  # as in "sq ft" or "Mio. €"
# An amount is negative in any of the forms -$5, $-5, 5- and ($5).
_AMOUNT = (
    r"(?P<leading_sign>[-+(]?)\pZ?"
    rf"(?P<unit_before>{CURRENCY}?)\pZ?"
    r"(?P<inner_sign>[-(]?)"
    rf"(?P<digits>{_DIGITS}|{_INFINITY})"
    r"(?P<trailing_sign>-?)\)?\pZ?"
    rf"(?P<unit_after>(?:{_UNIT}{_UNIT_SECOND_WORD}?)?)\)?"
)


def as_texts(cells: pd.Series) -> pd.Series:
    """Convert any cells to ``TEXT``. What is not valid Unicode gets backslash escapes."""
    try:
        return cells.astype(TEXT)
    except UnicodeError:  # binary data, or half of a surrogate pair
        return cells.astype(object).map(_escaped, na_action="ignore").astype(TEXT)


def _escaped(cell: object) -> str:
    return str(cell).encode(errors="backslashreplace").decode()


def matches(texts: Texts, pattern: str) -> np.ndarray:
    """For each text, whether all of it matches the pattern. A gap does not match."""
    if not len(texts):  # compiling a pattern can take longer than a column's whole reading
        return np.zeros(0, bool)
    is_match = compute.match_substring_regex(_as_arrow(texts), f"^(?:{pattern})$")
    return is_match.fill_null(fill_value=False).to_numpy(zero_copy_only=False)


def named_groups(texts: Texts, *patterns: str) -> dict[str, pyarrow.Array]:
    """Each named group's text, taken from the first of the patterns that each text matches.

    A group is null where it is empty, where that pattern lacks it, and where no pattern matches.
    """
    unmatched = _as_arrow(texts)
    groups = defaultdict[str, pyarrow.Array](lambda: pyarrow.nulls(len(texts), unmatched.type))
    for pattern in patterns:
        if unmatched.null_count == len(unmatched):
            break
        extracted = compute.extract_regex(unmatched, f"^(?:{pattern})$")
        for field, group in zip(extracted.type, extracted.flatten(), strict=True):
            group = compute.if_else(compute.equal(group, ""), None, group)
            groups[field.name] = compute.coalesce(groups[field.name], group)
        unmatched = compute.if_else(extracted.is_valid(), None, unmatched)
    return groups


def as_floats(texts: pyarrow.Array, gap: float = np.nan) -> np.ndarray:
    """Plain numbers as floats. Arrow's conversion is exact, unlike ``pandas.to_numeric``."""
    return texts.cast(pyarrow.float64()).fill_null(gap).to_numpy(zero_copy_only=False)


def _as_arrow(texts: Texts) -> pyarrow.Array:
    if isinstance(texts, pd.Series):
        texts = pyarrow.array(texts.array)
    if isinstance(texts, pyarrow.ChunkedArray):
        texts = texts.combine_chunks()
    return texts.cast(pyarrow.large_string())


def amounts(texts: pd.Series) -> pd.DataFrame:
    """Read each text as a number under both decimal marks, and give its unit in lower case.

    The value is NaN under a mark with which the text is no number.

    >>> amounts(pd.Series(["1,200", "(4.5 kg)", "12%"], dtype=TEXT)).to_numpy().tolist()
    [[1200.0, 1.2, ''], [-4.5, nan, 'kg'], [0.12, 0.12, '%']]

    Returns
    -------
    DataFrame
        With the columns ".", "," and "unit", and the index of ``texts``.
    """
    digits = _as_arrow(texts)
    units = np.full(len(texts), "", object)
    divisors = np.ones(len(texts))

    # Most texts are bare numbers, and are spared the long pattern.
    is_dressed = ~matches(digits, r"-?[\d.,]+")
    if is_dressed.any():
        dressed = compute.replace_substring_regex(digits.filter(is_dressed), "[−–]", "-")
        groups = named_groups(dressed, _AMOUNT)
        digits = compute.replace_with_mask(digits, is_dressed, groups["digits"])
        units[is_dressed] = _units(groups)
        divisors[is_dressed] = _signs(groups) * np.where(units[is_dressed] == "%", 100, 1)

    columns = {
        ".": _numbers(digits, decimal=".", thousands=",") / divisors,
        ",": _numbers(digits, decimal=",", thousands=".") / divisors,
        "unit": pd.array(units, dtype=TEXT),
    }
    return pd.DataFrame(columns, index=texts.index)


def _units(groups: dict[str, pyarrow.Array]) -> list[str]:
    """What stands before and after the digits, joined: $872K has the unit "$k"."""
    prefixes = groups["unit_before"].fill_null("").to_pylist()
    suffixes = groups["unit_after"].fill_null("").to_pylist()
    units = [(prefix + suffix).lower() for prefix, suffix in zip(prefixes, suffixes, strict=True)]
    return [CURRENCY_SIGNS.get(unit, unit) for unit in units]


def _signs(groups: dict[str, pyarrow.Array]) -> np.ndarray:
    is_negative = matches(groups["leading_sign"], "[-(]")
    is_negative |= matches(groups["inner_sign"], "[-(]")
    is_negative |= matches(groups["trailing_sign"], "-")
    return np.where(is_negative, -1, 1)


def _numbers(digits: pyarrow.Array, *, decimal: str, thousands: str) -> np.ndarray:
    """The numbers that these digits spell with these marks, or NaN."""
    group_mark = f"[{thousands}{_GROUP_MARKS}]"
    # The last group has three digits. Those before it may have two, as in India's 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:{group_mark}\d{{2,3}})*{group_mark}\d{{3}}"
    with_whole_part = rf"(?:{grouped}|\d+)(?:[{decimal}]\d*)?"
    fraction_alone = rf"[{decimal}]\d+"
    number = rf"-?(?:(?:{with_whole_part}|{fraction_alone}){_EXPONENT}?|{_INFINITY})"

    valid = compute.if_else(matches(digits, number), digits, None)
    ungrouped = compute.replace_substring_regex(valid, group_mark, "")
    return as_floats(compute.replace_substring(ungrouped, ",", "."))
