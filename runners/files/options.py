"""How to read a user's file."""

from typing import Annotated, Literal

from pydantic import Field

from ..spec import Spec

ColumnType = Literal[
    "number",
    "category",
    "boolean",
    "date",
    "datetime",
    "time",
    "duration",
    "text",
    "private",
    "identifier",
    "ignore",
]


class ReadOptions(Spec):
    """How to read a user's file. An option that is None is worked out from the file.

    Parameters
    ----------
    encoding : str, optional
        Needed for text that is not in UTF-8, UTF-16 or UTF-32.
    separator : str, optional
        One character, or "tab".
    decimal : "." or ",", optional
    header : bool, optional
        Whether the first row has the columns' names.
    skip_rows : int, optional
        How many lines stand above the table.
    sheet : str, optional
        The sheet of a workbook.
    member : str, optional
        The file in a zip.
    date_order : "dmy", "mdy" or "ymd", optional
    missing : tuple of str
        Further spellings of a gap.
    unreadable_as_missing : bool
        Whether a stray word among numbers or dates is a gap, in place of an error.
    keep_case : bool
        Whether categories that differ only in letter case stay apart.
    types : dict
        The kinds that the user has set, such as ``{"zip": "category"}``.
    """

    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    skip_rows: Annotated[int, Field(ge=0, le=10**9)] | None = None
    sheet: str | None = None
    member: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    missing: tuple[str, ...] = ()
    unreadable_as_missing: bool = False
    keep_case: bool = False
    types: dict[str, ColumnType] = {}
