"""Small pieces of English that many sentences need."""

from collections.abc import Sequence

_MOST_LISTED = 6


def listed(words: Sequence[str], *, most: int = _MOST_LISTED) -> str:
    """Join words as "a, b and c". A longer list than ``most`` ends in "and 3 more"."""
    if len(words) > most:
        named = words[: most - 1]
        words = [*named, f"{len(words) - len(named)} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def counted(count: int, noun: str) -> str:
    """Give "1 seed" or "2 seeds"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count} {noun}s"


def as_sentence(clauses: Sequence[str]) -> str:
    """Join clauses with semicolons, between a capital and a full stop."""
    text = "; ".join(clauses)
    return f"{text[:1].upper()}{text[1:]}."


def better_side(sign: int) -> str:
    """Which end of a horizontal axis is better, for a metric with this sign."""
    if sign > 0:
        return "right"
    return "left"
