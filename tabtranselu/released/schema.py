"""``tabtranselu.schema``, as pickles from 0.2 name it."""

from tabtranselu.table.frames import as_frame
from tabtranselu.table.schema import Schema

__all__ = ["Schema", "as_frame"]
