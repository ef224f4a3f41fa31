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
    """How to read a user's file. None means: work it out from the file."""

    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    skip_rows: Annotated[int, Field(ge=0)] | None = None
    sheet: str | None = None
    member: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    missing: tuple[str, ...] = ()
    unreadable_as_missing: bool = False
    keep_case: bool = False
    types: dict[str, ColumnType] = {}
