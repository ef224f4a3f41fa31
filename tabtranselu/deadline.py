"""When a fit's time is up."""

import math
import time


class ProcessorSeconds(float):
    """A limit on the processor's time, not the clock's: a busy machine does not shorten it."""


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self._kind = ProcessorSeconds if isinstance(seconds, ProcessorSeconds) else float
        self._clock = time.monotonic if self._kind is float else time.process_time
        self._end = self._clock() + (math.inf if seconds is None else seconds)

    @property
    def left(self) -> float:
        return max(self._end - self._clock(), 0.0)

    @property
    def passed(self) -> bool:
        return not self.left

    def share(self, parts: int = 1) -> float | None:
        """An equal share of what is left, as a limit on the same clock."""
        return None if math.isinf(left := self.left) else self._kind(left / parts)
