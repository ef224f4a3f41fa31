"""Asides: rows that stand in a table but are no data.

They are empty rows, further headers, notes such as "Source: CRM", and totals.
"""

from .finder import (
    LEFT_OUT,
    Finder,
    in_frame,
    is_label_of_aside,
    row_sentences,
    sentences,
    without_asides,
)

__all__ = [
    "LEFT_OUT",
    "Finder",
    "in_frame",
    "is_label_of_aside",
    "row_sentences",
    "sentences",
    "without_asides",
]
