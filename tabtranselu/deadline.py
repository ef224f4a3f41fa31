"""When a fit's time is up."""

import math
import time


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
