"""``tabtranselu.schema``, as pickles from 0.2 name it."""

from tabtranselu.table.schema import Schema, as_frame

__all__ = ["Schema", "as_frame"]
