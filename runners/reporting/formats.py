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

_WIDEST_TERMINAL_LINE = 110
_WIDEST_LATEX_HEADER = 16

_MARKDOWN_SPECIAL = re.compile(
    r"""
    [\\`*\[\]<>|&$\#~]
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore, unless it has a letter or digit on each side
    """,
    re.VERBOSE,
)
_LATEX_ESCAPES = {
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
_LATEX_ACCENTED_LETTERS = set(map(chr, range(0xC0, 0x100))) - set("ÐÞðþ×÷")
_LATEX_NEW_LINE = r"\\"


def _body(table: Table, *, escape: Callable[[str], str], bold_format: str) -> list[list[str]]:
    """The table's rows in one format. ``bold_format`` has a %s for a bold cell's text."""
    rows = [[escape(text) for text in row] for row in table.rows]
    for row, column in table.bold:
        rows[row][column] = bold_format % rows[row][column]
    return rows


def one_line(text: str) -> str:
    return printable(re.sub(r"[\n\t]", " ", text))


def wrapped(text: str) -> str:
    """Wrap a paragraph at the terminal's width. In a file or a pipe, it stays one line."""
    text = one_line(text)
    if not sys.stdout.isatty():
        return text
    width = min(shutil.get_terminal_size().columns, _WIDEST_TERMINAL_LINE)
    return textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)


def as_text(table: Table) -> str:
    header = [one_line(text) for text in table.header]
    body = _body(table, escape=one_line, bold_format="%s *")
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    rule = ["-" * width for width in widths]

    lines = [wrapped(table.title)]
    for row in (header, rule, *body):
        padded = [text.ljust(width) for text, width in zip(row, widths, strict=True)]
        lines.append("  ".join(padded).rstrip())
    for term, meaning in table.key.items():
        lines.append(wrapped(f"{term.replace('Bold', '*')}: {meaning}."))
    lines.append(wrapped(table.caption))
    return "\n".join(lines).rstrip() + "\n"


def markdown_text(text: str) -> str:
    """Escape text for Markdown. An underscore inside a word means nothing there, so it stays."""
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", one_line(text))


def as_markdown(table: Table) -> str:
    header = [markdown_text(text) for text in table.header]
    rule = ["---"] * len(header)
    body = _body(table, escape=markdown_text, bold_format="**%s**")

    lines = [f"## {markdown_text(table.title)}", ""]
    lines += [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
    if table.key:
        lines.append("")
    for term, meaning in table.key.items():
        lines.append(f"- **{markdown_text(term)}**: {markdown_text(meaning)}.")
    lines += ["", markdown_text(table.caption)]
    return "\n".join(lines).rstrip() + "\n"


def _latex_text(text: str) -> str:
    return "".join(_latex_character(character) for character in text)


def _latex_character(character: str) -> str:
    if character in _LATEX_ESCAPES:
        return _LATEX_ESCAPES[character]
    is_printable_ascii = " " <= character <= "~"
    if is_printable_ascii or character in _LATEX_ACCENTED_LETTERS:
        return character
    return f"U+{ord(character):04X}"  # pdfLaTeX stops at letters of other scripts


def _latex_header(text: str) -> str:
    lines = textwrap.wrap(text, _WIDEST_LATEX_HEADER, break_long_words=False)
    stacked = _LATEX_NEW_LINE.join(_latex_text(line) for line in lines)
    return rf"\shortstack[l]{{{stacked}}}"


def _latex_row(texts: list[str]) -> str:
    return f"{' & '.join(texts)} {_LATEX_NEW_LINE}"


def as_latex(table: Table) -> str:
    """The table is no float, so that it can stand in the author's own. It needs no package."""
    header = [_latex_header(text) for text in table.header]
    body = _body(table, escape=_latex_text, bold_format=r"\textbf{%s}")
    alignments = "l" * len(header)
    lines = [
        r"% \input this. booktabs improves its rules, and graphicx fits it to the column.",
        r"\par\noindent\begin{minipage}{\linewidth}\centering",
        r"\providecommand{\toprule}{\hline}",
        r"\providecommand{\midrule}{\hline}",
        r"\providecommand{\bottomrule}{\hline}",
        r"\providecommand{\resizebox}[3]{#3}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        _latex_row(header),
        r"\midrule",
        *(_latex_row(row) for row in body),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\par\smallskip\footnotesize\raggedright {_latex_text(table.caption_with_key)}",
        r"\end{minipage}",
    ]
    return "\n".join(lines) + "\n"


def as_csv(frame: pd.DataFrame) -> str:
    return spreadsheet_safe(frame).to_csv(index=False)
