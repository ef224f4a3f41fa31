"""When a fit's time is up."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from .errors import TooLittleTimeError


class ProcessorSeconds(float):
    """A limit on the processor's time, not the clock's: a busy machine does not shorten it."""


class Deadline:
    """The moment, ``seconds`` from now, by which work must end. With None it never comes."""

    def __init__(self, seconds: float | None) -> None:
        self._counts_processor_time = isinstance(seconds, ProcessorSeconds)
        self._end = math.inf
        if seconds is not None:
            self._end = self._now() + seconds

    @property
    def left(self) -> float:
        """The seconds that are left, which are infinite if there is no limit."""
        return max(self._end - self._now(), 0.0)

    @property
    def passed(self) -> bool:
        return self.left == 0

    def share(self, parts: int = 1) -> float | None:
        """One of so many equal parts of the time left, as a time limit on the same clock."""
        return self._as_limit(self.left / parts)

    def scaled(self, factor: float) -> "Deadline":
        """A deadline on the same clock, with this multiple of the time left."""
        return Deadline(self._as_limit(self.left * factor))

    def _as_limit(self, seconds: float) -> float | None:
        if math.isinf(seconds):
            return None
        if self._counts_processor_time:
            return ProcessorSeconds(seconds)
        return seconds

    def _now(self) -> float:
        if self._counts_processor_time:
            return time.process_time()
        return time.monotonic()


@dataclass
class Preparation:
    """The work that comes before training, such as reading and encoding a table.

    Attributes
    ----------
    deadline : Deadline
    was_hurried : bool
        A step sets this if it has done less than it would without a limit.
    """

    deadline: Deadline
    was_hurried: bool = False

    def check_time(self, doing: str, *, advice: str = "use fewer rows or columns") -> None:
        """Refuse the fit if its time is up. Call this between steps of a fraction of a second."""
        if self.deadline.passed:
            raise TooLittleTimeError(
                f"The time limit ran out while {doing}, before any training. "
                f"Raise the limit, or {advice}."
            )


_preparation: ContextVar[Preparation | None] = ContextVar("preparation", default=None)


@contextmanager
def preparing(deadline: Deadline) -> Iterator[Preparation]:
    """Within this block, tables are read and encoded by this deadline, or the fit is refused."""
    preparation = Preparation(deadline)
    token = _preparation.set(preparation)
    try:
        yield preparation
    finally:
        _preparation.reset(token)


def current_preparation() -> Preparation:
    """That of the enclosing ``preparing`` block. Outside one, as in predicting, it has no limit."""
    return _preparation.get() or Preparation(Deadline(None))
