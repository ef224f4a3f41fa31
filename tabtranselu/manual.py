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


def _overview() -> str:
    """A list of the groups, each with the names of its parameters."""
    names_by_group: dict[str, list[str]] = {}
    for field in fields(EstimatorParameters):
        names_by_group.setdefault(field.metadata["group"], []).append(f"``{field.name}``")
    lines = []
    for group, names in names_by_group.items():
        item = f"- {group}: {', '.join(names)}"
        lines += textwrap.wrap(item, _LINE_LENGTH - len(_INDENT), subsequent_indent="  ")
    return textwrap.indent("\n".join(lines), _INDENT)


def _entries() -> str:
    entries = [_entry(field) for field in fields(EstimatorParameters)]
    return textwrap.indent("\n".join(entries), _INDENT)


# The parameters share one section, since scikit-learn's HTML view and IDEs read no other heading.
REFERENCE = f"""
    The defaults are the recipe ``"quartet"``; ``paper()`` and ``from_recipe()`` give the others.
    All parameters are optional, and most fits need only the first two groups:

{_overview()}

    Parameters
    ----------
{_entries()}

    Attributes
    ----------
    recipe_ : Recipe
        The parameters as they were fitted. ``set_params`` changes nothing until the next ``fit``.
    schema_ : Schema
        How each column is read.
    generated_features_ : list of str
        The features that were added, such as "rooms / households" or "city & employer".
    screened_out_ : list of str
        The columns of text, ids or names that were left out, because they said nothing.
    blend_ : Blend
        Its ``shares`` give the weight of the main network and of each companion in a prediction.
    oof_predictions_ : ndarray
        For each training row, the probabilities or the value from the members that held it out,
        and NaN if none did. With ``X_val``, for each of its rows. The epoch and the blend were
        chosen on these rows, which flatters their score a little. But they come from single
        members before the cool-down, so the whole model usually scores better. No pickle or saved
        model keeps them.
    feature_importances_ : ndarray
        Each input column's share of the outputs' first-order sensitivity, on a sample of the
        training rows. Permutation importance on new rows is more reliable.
    n_rows_held_ : int
        How many training rows the model stores, as keys and targets. A saved model has them too.
    history_ : list of dict
        The main network's training and validation loss in each epoch before the cool-down, and
        with ``stop_on`` its validation error.
    timed_out_ : bool
        Whether ``time_limit`` cut the fit short.
    runtime_ : dict
        The device, precision and kernels that trained it. Its "reproducible" is "yes" if the
        same seed gives the same predictions, to the bit, on other processors.
"""
