"""``tabtranselu.embeddings``, as programs from 0.2 name it."""

from tabtranselu.inspect.embeddings import (
    category_embeddings,
    column_embeddings,
    nearest,
    plot_embeddings,
    project,
)

__all__ = ["category_embeddings", "column_embeddings", "nearest", "plot_embeddings", "project"]
