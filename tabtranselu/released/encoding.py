"""``tabtranselu.encoding``, as pickles from 0.2 name it."""

from tabtranselu.table.encoding import CategoryColumn, Encoding, NumberColumn

__all__ = ["CategoryColumn", "Encoding", "NumberColumn"]
