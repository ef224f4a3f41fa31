"""When a fit's time is up."""

import math
import time


class ProcessorSeconds(float):
    """A limit on the processor's time, not the clock's: a busy machine does not shorten it."""


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self._clock = time.process_time if isinstance(seconds, ProcessorSeconds) else time.monotonic
        self._end = self._clock() + (math.inf if seconds is None else seconds)

    @property
    def left(self) -> float:
        return max(self._end - self._clock(), 0.0)

    @property
    def passed(self) -> bool:
        return not self.left
