import io
import sys

from tabtranselu.runners import terminal


def test_a_character_that_the_terminal_lacks_is_spelled_out(monkeypatch):
    content = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(content, "ascii"))
    with terminal.filtered():
        print("Nuë", flush=True)
    assert content.getvalue() == b"Nu\\xeb\n"
