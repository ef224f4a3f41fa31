"""Small pieces of English that many sentences need."""

import math
from collections.abc import Sequence

from ..analysis.cells import Comparison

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


def gap_text(comparison: Comparison, *, with_interval: bool = False) -> str:
    """The size of the lead: in points where greater is better, or else as a share of the loss."""
    scale, unit = _gap_unit(comparison)
    gap = abs(comparison.lead) * scale
    decimals = 2 if gap < 0.95 else 1
    text = f"{gap:.{decimals}f}{unit}"
    if with_interval and comparison.estimate.interval is not None:
        direction = math.copysign(
            1, comparison.estimate.mean or comparison.first.sign
        )  # that of the gap
        low, high = sorted(direction * scale * end for end in comparison.estimate.interval)
        text += f" (95% interval {low:.{decimals}f} to {high:.{decimals}f})"
    return text


def gap_needed_text(comparison: Comparison, needed: float) -> str:
    """The lead that would be significant, in the unit of ``gap_text``."""
    scale, unit = _gap_unit(comparison)
    gap = needed * scale
    if gap >= 100:
        return f"over 100{unit}"
    decimals = 2 if gap < 0.95 else 1
    return f"{gap:.{decimals}f}{unit}"


def _gap_unit(comparison: Comparison) -> tuple[float, str]:
    """The factor by which a gap is multiplied to be shown, and the unit that follows it."""
    if comparison.first.sign > 0:
        return 100.0, " points"
    larger_loss = max(mean or 0 for mean in comparison.means())
    return 100 / (larger_loss or 1), "%"


def better_side(sign: int) -> str:
    """Which end of a horizontal axis is better, for a metric with this sign."""
    if sign > 0:
        return "right"
    return "left"
