import io
import os
import sys

import pytest

from tabtranselu.runners import terminal


def test_a_character_that_the_terminal_lacks_is_spelled_out(monkeypatch):
    content = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(content, "ascii"))
    with terminal.filtered():
        print("Nuë", flush=True)
    assert content.getvalue() == b"Nu\\xeb\n"


@pytest.mark.parametrize("flush", [True, False])
def test_a_command_goes_on_when_its_reader_has_left(flush, monkeypatch):
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    with os.fdopen(writing_end, "w") as pipe:  # closing it flushes it, as Python's exit does
        monkeypatch.setattr(sys, "stdout", pipe)
        with terminal.filtered():
            print("one line", flush=flush)
            print("another")
