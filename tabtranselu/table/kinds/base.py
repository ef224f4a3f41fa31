"""What every kind of column can do."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import pandas as pd

from ..cells import Cells


def mostly(is_match: Any) -> bool:
    """Whether all of the values match, or at least ten that make up nine tenths of them.

    A few stray words among many numbers or dates are faults to report, and not categories.
    """
    if len(is_match) == 0:
        return False
    return bool(is_match.all() or (is_match.sum() >= 10 and is_match.mean() >= 0.9))


@dataclass(frozen=True)
class Kind:
    """Base class for the kinds of column.

    Training calls ``recognises``, ``learn``, ``read``, ``review`` and ``having_read``, in this
    order. New rows go through ``plain`` or ``read``, and then ``features``.

    Attributes
    ----------
    missing : float or None
        The share of training rows that were missing. It is None until ``having_read`` records it.
    """

    name: ClassVar[str]
    missing: float | None = None

    @property
    def has_training_summary(self) -> bool:
        """Whether ``read`` can compare its rows with those of training."""
        return self.missing is not None

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        """Whether the column looks like this kind."""
        return False

    @classmethod
    def clues(cls, cells: Cells) -> dict[str, set[str]]:
        """Return what unambiguous values show of the table's decimal mark or order of dates."""
        return {}

    @property
    def convention(self) -> str | None:
        """The decimal mark or the order of dates that training had."""
        return None

    def new_clues(self, cells: Cells) -> dict[str, set[str]]:
        """Return the clues in new rows that differ from the convention of training."""
        return {option: clues - {self.convention} for option, clues in self.clues(cells).items()}

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        """Learn how the training rows are spelled."""
        return cls()

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        """Return floats, categories, UTC times or text, by the name of each part of the column.

        The part named "" is its value. A number in several units has a second part, "unit".
        """
        raise NotImplementedError

    def plain(self, items: list[Any]) -> Any:
        """Return what ``read`` would give for a few values that need no checks, or else None.

        It is a short cut for served requests, in which ``read`` would take most of the time.
        """

    def review(self, cells: Cells) -> None:
        """Warn if the training rows may be of another kind than the one that was guessed."""

    def having_read(self, values: pd.Series) -> Self:
        """Return a copy with a summary of the training values."""
        return replace(self, missing=float(values.isna().mean()))

    def features(self, values: pd.Series) -> dict[str, Any]:
        """Return the floats and categories that models get, by the name of each part."""
        return {"": values}

    def describe(self, values: pd.Series) -> str:
        """Return a line about the column for the user."""
        return f"{self.name}, {values.min():.10g} to {values.max():.10g}"
