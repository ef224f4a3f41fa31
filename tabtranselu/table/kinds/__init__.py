"""The kinds of column. Free text, times and private ids are in the modules beside this package.

Each kind recognises its values, learns from the training rows how they are spelled, and reads
later rows to mean the same. Its fields are what a saved model stores.
"""

from .base import Kind, mostly
from .booleans import Boolean
from .categories import Category, digits_only_form
from .ignored import Ignored
from .numbers import Number, twins

__all__ = [
    "Boolean",
    "Category",
    "Ignored",
    "Kind",
    "Number",
    "digits_only_form",
    "mostly",
    "twins",
]
