"""Write tables as terminal text, Markdown, LaTeX and CSV. Users' text stays text in each."""

import re
import shutil
import sys
import textwrap
from collections.abc import Callable

import pandas as pd

from ...quoting import printable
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
    "≈": r"$\approx$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "²": r"$^2$",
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


def one_line(text: str) -> str:
    return printable(re.sub(r"[\n\t]", " ", text))


def as_text(table: Table) -> str:
    rows = _cells(table, one_line, "%s *")
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    caption = wrapped(table.caption.replace("Bold:", "*:"))
    return "\n".join([wrapped(table.title), *lines, caption]).rstrip() + "\n"


def wrapped(text: str) -> str:
    """For a terminal, at its width; in a file or a pipe, a paragraph stays one line."""
    text = one_line(text)
    if not sys.stdout.isatty():
        return text
    width = min(shutil.get_terminal_size().columns, 110)
    return textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)


def markdown_text(text: str) -> str:
    """An underscore inside a word means nothing in Markdown, so it stays readable."""
    special = r"[\\`*\[\]<>|&$#~]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", one_line(text))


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


_NEW_LINE = r"\\"
_ACCENTED = set(map(chr, range(0xC0, 0x100))) - set("ÐÞðþ×÷")


def _latex_header(text: str) -> str:
    lines = textwrap.wrap(text, 16, break_long_words=False)
    return rf"\shortstack[l]{{{_NEW_LINE.join(map(_latex_text, lines))}}}"


def as_latex(table: Table) -> str:
    """No float, so that it can stand in the author's own. It compiles without any package."""
    rows = [list(map(_latex_header, table.header)), *_cells(table, _latex_text, r"\textbf{%s}")[1:]]
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    return "\n".join(
        [
            r"% \input this. booktabs improves its rules, and graphicx fits it to the column.",
            r"\par\noindent\begin{minipage}{\linewidth}\centering",
            *(rf"\providecommand{{\{name}rule}}{{\hline}}" for name in ("top", "mid", "bottom")),
            r"\providecommand{\resizebox}[3]{#3}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{'l' * len(table.header)}}}",
            r"\toprule",
            header,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\par\smallskip\footnotesize\raggedright {_latex_text(table.caption)}",
            "\\end{minipage}\n",
        ]
    )


def as_csv(frame: pd.DataFrame) -> str:
    return spreadsheet_safe(frame).to_csv(index=False)
