"""Write tables as terminal text, Markdown, LaTeX and CSV. Users' text stays text in each."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from ..files.writing import spreadsheet_safe
from .tables import Table

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "\n": " ",
}


def _cells(table: Table, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    return [
        [
            bold % escape(text) if (r, c) in table.bold else escape(text)
            for c, text in enumerate(row)
        ]
        for r, row in enumerate([table.header, *table.rows], -1)
    ]


def as_text(table: Table) -> str:
    rows = _cells(table, lambda text: re.sub(r"[\x00-\x1f]", " ", text), "%s *")
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([table.title, *lines, table.caption.replace("Bold:", "*:")]).rstrip() + "\n"


def markdown_text(text: str) -> str:
    """An underscore inside a word means nothing in Markdown, so it stays readable."""
    special = r"[\\`*\[\]<>|&$#~]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", text).replace("\n", " ")


def as_markdown(table: Table) -> str:
    rows = _cells(table, markdown_text, "**%s**")
    rows.insert(1, ["---"] * len(table.header))
    lines = [f"| {' | '.join(row)} |" for row in rows]
    heading = f"## {markdown_text(table.title)}"
    return "\n".join([heading, "", *lines, "", markdown_text(table.caption)]).rstrip() + "\n"


def _latex_text(text: str) -> str:
    """pdfLaTeX stops at letters outside Western European scripts, so those become code points."""
    return "".join(
        _LATEX.get(c, c if " " <= c <= "~" or c in _ACCENTED else f"U+{ord(c):04X}") for c in text
    )


_ACCENTED = set(map(chr, range(0xC0, 0x100))) - set("ÐÞðþ×÷")


def as_latex(table: Table) -> str:
    header, *rows = (" & ".join(row) + r" \\" for row in _cells(table, _latex_text, r"\textbf{%s}"))
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            f"% {_latex_text(table.caption)}",
            rf"\begin{{tabular}}{{{'l' * len(table.header)}}}",
            r"\toprule",
            header,
            r"\midrule",
            *rows,
            r"\bottomrule",
            "\\end{tabular}\n",
        ]
    )


def as_csv(rows: Sequence[dict[str, Any]], columns: Sequence[str]) -> str:
    return spreadsheet_safe(pd.DataFrame(rows, columns=columns)).to_csv(index=False)
