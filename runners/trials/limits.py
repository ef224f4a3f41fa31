"""End a fit that runs past its time limit, even if it is inside a library's compiled code.

Only the end of its process can do that, so timers are set whose signals kill the process. A trial
has its worker's process already; ``call_in_process`` gives one to any other fit.
"""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Self, TypeVar

import cloudpickle

from ...deadline import Deadline, ProcessorSeconds
from ...errors import InputError
from .. import interrupts
from . import devices

KEYED = False  # it can fail a trial, but never changes a result: see records/code.py
TIMER_SIGNALS = (signal.SIGPROF, signal.SIGALRM)
# A fit that sleeps, hangs or waits for other processes uses no processor time, so it is judged by
# the clock. One that gets more than this share of a core is only held up by a busy machine.
_WAITING_SHARE = 0.04
_POLL_SECONDS = 0.2

Result = TypeVar("Result")


class TimeLimitError(InputError):
    """A fit was ended at its hard limit, and nothing of it is kept."""


@dataclass(frozen=True)
class HardLimit:
    """The processor seconds after which a process is ended. With None it never is."""

    seconds: float | None = None

    @classmethod
    def tight(cls, time_limit: float | None) -> Self:
        """For a model that cannot stop by itself."""
        if time_limit is None:
            return cls()
        return cls(1.1 * time_limit + 1)

    @classmethod
    def loose(cls, time_limit: float | None) -> Self:
        """For work that should keep to the limit by itself, but has steps that it must finish."""
        if time_limit is None:
            return cls()
        return cls(2 * time_limit + 20)

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Kill this very process if the block takes too long."""
        if self.seconds is None:
            yield
            return
        for number in TIMER_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        has_ended = threading.Event()
        watch = threading.Thread(target=_kill_if_waiting, args=(self.seconds, has_ended))
        watch.start()
        signal.setitimer(signal.ITIMER_PROF, min(self.seconds, 1e7))  # the timer takes no more
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            has_ended.set()
            watch.join()


def _kill_if_waiting(limit: float, has_ended: threading.Event) -> None:
    start = time.monotonic()
    processor_start = time.process_time()
    while not has_ended.wait(_POLL_SECONDS):
        seconds = time.monotonic() - start
        if seconds > limit and time.process_time() - processor_start < _WAITING_SHARE * seconds:
            os.kill(os.getpid(), signal.SIGALRM)


NO_LIMIT = HardLimit()


class SharedDeadline(Deadline):
    """A limit on the processor time of this process, and of those that it starts for its fits."""

    def __init__(self, seconds: float | None) -> None:
        if seconds is not None:
            seconds = ProcessorSeconds(seconds)
        super().__init__(seconds)

    def _now(self) -> float:
        times = os.times()
        return time.process_time() + times.children_user + times.children_system


def call_in_process(function: Callable[[], Result], limit: HardLimit) -> Result:
    """Return what the function returns, or raise what it raises; or else ``TimeLimitError``."""
    context: Any = multiprocessing.get_context(devices.start_method())
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=_call, args=(cloudpickle.dumps(function), limit, writer))
    try:
        with interrupts.postponed():
            process.start()
        writer.close()
        reply = cloudpickle.loads(reader.recv_bytes())
    except EOFError:
        process.join()
        if -process.exitcode in TIMER_SIGNALS:
            raise TimeLimitError from None
        raise RuntimeError("its process was killed, ran out of memory or crashed") from None
    finally:
        reader.close()
        if process.pid is not None:
            process.kill()
            process.join()
    if isinstance(reply, Exception):
        raise reply
    return reply


def _call(pickled_function: bytes, limit: HardLimit, writer: Connection) -> None:
    interrupts.leave_to_parent()
    function = cloudpickle.loads(pickled_function)
    devices.use_one_thread()
    try:
        with limit.enforced():
            result = function()
        reply = cloudpickle.dumps(result)
    except Exception as error:  # whatever the model's library raises
        reply = cloudpickle.dumps(error)
    writer.send_bytes(reply)
