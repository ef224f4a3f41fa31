"""Turn each signal that asks a command to stop into one ``KeyboardInterrupt``."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_CLEAN_UP_SECONDS = 3.0


@contextmanager
def raising() -> Iterator[None]:
    """Raise ``KeyboardInterrupt``, with the signal's number, when a stopping signal arrives.

    Signals come in pairs: `timeout` sends one to the process and one to its group, and people press
    Ctrl-C twice. A second exception would cut short the clean-up after the first, so it is dropped.
    """
    last_raised = -math.inf

    def stop(number: int, frame: object) -> None:
        nonlocal last_raised
        if time.monotonic() - last_raised > _CLEAN_UP_SECONDS:
            last_raised = time.monotonic()
            raise KeyboardInterrupt(number)

    previous = {}
    for number in STOPPING:
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under `nohup`
            previous[number] = signal.signal(number, stop)
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def postponed() -> Iterator[None]:
    """Hold the signals back. A process that is started inside begins with them held back too."""
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, STOPPING)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def leave_to_parent() -> None:
    """Make a worker ignore the signals that a terminal sends to its whole process group.

    Its parent gets them too, and stops the worker without counting its trial as failed.
    """
    for number in STOPPING:
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPPING)
