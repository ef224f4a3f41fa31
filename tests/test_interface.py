from scripts.interface import markdown

DOCSTRING = """Fit a ``model``.

Size, speed and memory
----------------------
width : int
depth, heads : int
    How many
    there are.

Examples
--------
>>> 1 + 1
2"""
MARKDOWN = """Fit a `model`.

**Size, speed and memory**

- `width` (int)
- `depth, heads` (int): How many there are.

**Examples**

```pycon
>>> 1 + 1
2
```"""


def test_a_docstring_becomes_markdown():
    assert markdown(DOCSTRING) == MARKDOWN
