"""Asides: rows that stand in a table but are no data.

They are empty rows, further headers, notes such as "Source: CRM", and totals.
"""

from .finder import Finder, in_frame, is_label_of_aside, sentences, without_asides

__all__ = ["Finder", "in_frame", "is_label_of_aside", "sentences", "without_asides"]
