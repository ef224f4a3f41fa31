"""Run a command. Its libraries are imported only once it has been chosen."""

import argparse
import atexit
import gc
import importlib
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..errors import InputError
from ..quoting import shell_command
from . import command_line, interrupts, terminal
from .api import caller

_COMMANDS_WITH_TRIALS = ("run", "reproduce", "rank", "compare")
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_BAD_INPUT = 2  # the exit status


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    with terminal.filtered(), interrupts.raising():
        args = command_line.parse(words)
        if args.command in (*_COMMANDS_WITH_TRIALS, "verify"):
            # A trial has one thread, so that its result does not depend on the number of workers.
            for name in _THREAD_VARIABLES:
                os.environ[name] = "1"
        # Searching the libraries' objects for garbage takes a fifth of the start-up, and most of
        # the exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        with caller.from_command_line(shell_command(["tabtranselu", *words])):
            return _run(args)


def _run(args: argparse.Namespace) -> int:
    """What a user can mend is shown as a message, and not as a traceback."""
    try:
        module = importlib.import_module(f".commands.{args.module}", __package__)
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return getattr(module, args.command)(args)
    except InputError as error:
        return _fail(str(error)[:4000])
    except OSError as error:
        reason = str(error.strerror or error)
        if error.filename:
            reason += f": {error.filename}"
        return _fail(f"{reason}. Check the path, its permissions and the free space.")
    except MemoryError:
        return _fail("Out of memory. Use fewer rows, or a smaller model.")
    except KeyboardInterrupt as interrupt:
        return _stopped(args.command, interrupt)


def _show_warning(message: Warning | str, *place: Any, **details: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def _fail(message: str) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return _BAD_INPUT


def _stopped(command: str, interrupt: KeyboardInterrupt) -> int:
    message = "\nStopped."
    if command in _COMMANDS_WITH_TRIALS:
        message += " Finished trials are kept. Run the same command again to resume."
    with suppress(OSError):  # after a hang-up there is no terminal
        print(message, file=sys.stderr)
    signal_number = signal.SIGINT
    if interrupt.args:  # `interrupts.raising` turns other signals into this exception too
        signal_number = interrupt.args[0]
    return 128 + signal_number
