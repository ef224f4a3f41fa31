"""A schema as plain values, for a saved model's JSON, and back."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from .. import migrations
from .cells import Cells
from .kinds import Kind
from .schema import KINDS, Schema


@dataclass(frozen=True)
class Blank(Kind):
    """A column that is read as missing in every row. Only a stored schema can have one."""

    name: ClassVar = "empty"

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        return {"": pd.Series(np.nan, index=cells.raw.index)}


_STORED_KINDS: dict[str, type[Kind]] = KINDS | {Blank.name: Blank}


def stored(schema: Schema) -> dict[str, Any]:
    return {
        "kinds": schema.kinds,
        "details": {name: asdict(kind) for name, kind in schema.columns.items()},
        "by_name": schema.by_name,
        "missing": schema.missing,
        "unreadable_as_missing": schema.unreadable_as_missing,
    }


def restored(values: dict[str, Any]) -> Schema:
    values = migrations.upgraded(Schema, values)
    columns = {}
    for name, kind_name in values["kinds"].items():
        columns[name] = _restored_kind(_STORED_KINDS[kind_name], values["details"][name])
    return Schema(
        columns=columns,
        by_name=values["by_name"],
        missing=tuple(values["missing"]),
        unreadable_as_missing=values["unreadable_as_missing"],
    )


def _restored_kind(kind: type[Kind], details: dict[str, Any]) -> Kind:
    fields = migrations.upgraded(kind, details)
    for name, value in fields.items():
        if isinstance(value, list):  # JSON has no tuples
            fields[name] = tuple(value)
    return kind(**fields)
