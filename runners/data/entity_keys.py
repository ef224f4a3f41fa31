"""The values by which an entity of training is recognised in another file or dataframe."""

import pandas as pd

from ...table.cells import Cells
from ...table.frames import fold
from ...table.kinds import digits_only_form
from ...table.private import Private
from ...table.reading import Reading
from ...table.schema import Schema


def entity_keys(cells: pd.DataFrame, values: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """A key for each row, from the entities' columns as they came and as ``schema`` read them.

    The schema drops some ids and merges the rare ones, so those are taken from the ``cells``.
    """
    keys = {}
    for name, column in cells.items():
        kind = schema.used.get(str(name))
        if kind is None or isinstance(kind, Private):
            ids = Cells(column, Reading())
            spellings = ids.texts.astype(object).map(lambda text: digits_only_form(fold(text)))
            keys[name] = ids.spread(spellings).array
        else:
            keys[name] = values[name].array
    return pd.DataFrame(keys)
