"""The estimators' parameters and attributes, as ``help()`` shows them for both."""

import textwrap
from dataclasses import Field, fields
from typing import Any

from .options import EstimatorParameters

_INDENT = " " * 4
_LINE_LENGTH = 100


def _entry(field: Field[Any]) -> str:
    """One parameter, in NumPy's style."""
    title = f"{field.name} : {field.metadata['rule'].expected}, default={field.default!r}"
    lines = textwrap.wrap(field.metadata["help"], _LINE_LENGTH - 2 * len(_INDENT))
    return title + "\n" + textwrap.indent("\n".join(lines), _INDENT)


def _parameter_sections() -> str:
    """A section for each group of parameters, in the order of the signature."""
    entries_by_group: dict[str, list[str]] = {}
    for field in fields(EstimatorParameters):
        entries_by_group.setdefault(field.metadata["group"], []).append(_entry(field))
    sections = []
    for group, entries in entries_by_group.items():
        underline = "-" * len(group)
        sections.append("\n".join([group, underline, *entries]))
    return textwrap.indent("\n\n".join(sections), _INDENT)


REFERENCE = f"""
    The defaults are the recipe ``"compact"``; ``paper()`` and ``from_recipe()`` give the others.
    The parameters are all optional. Most fits need only the first two groups.

{_parameter_sections()}

    Attributes
    ----------
    recipe_ : Recipe
        The parameters as they were fitted. ``set_params`` changes nothing until the next ``fit``.
    schema_ : Schema
        How each column is read.
    oof_predictions_ : ndarray
        For each training row, the probabilities or the value from the members that held it out,
        and NaN if none did. With ``X_val``, for each of its rows. Early stopping chose on these
        rows, so their score is a little kind. Neither a pickle nor ``save_model`` keeps them.
    feature_importances_ : ndarray
        Each input column's share of how far the outputs move with its tokens, to first order, on
        a sample of the training rows. Permutation importance on new rows says more.
    n_rows_held_ : int
        The training rows that the model holds, as keys and targets, also once it is saved.
    history_ : list of dict
        Each epoch's training and validation loss, and with ``stop_on`` its validation error.
    timed_out_ : bool
        Whether ``time_limit`` ended the training.
    runtime_ : dict
        The device, precision and kernels that trained it.
"""
