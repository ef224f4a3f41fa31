"""The estimators' parameters: the options of one fit, and then the fields of a recipe."""

from dataclasses import dataclass
from typing import Any

from .parameters import TIME_LIMIT, parameter, unchecked
from .recipes import RUNNING, RecipeFields

TABLE = "Your table and your goal"


@dataclass(kw_only=True, eq=False, repr=False)
class FitOptions:
    """The parameters that belong to one table or one machine, and so to no recipe."""

    column_types: Any = parameter(
        default=None,
        rule=unchecked("None, a dict or a Schema"),
        group=TABLE,
        help="Kinds for the columns that should not be guessed, by name or an array's position: "
        "'number', 'category', 'boolean', 'date', 'time', 'duration', 'text', 'private' or "
        "'ignore'. A 'category' keeps its names in a saved model; a 'private' one is stored "
        "as hashes. A ``Schema`` from ``Schema.infer`` fixes how all of them are read.",
    )
    categorical_features: Any = parameter(
        default=None,
        rule=unchecked("None, or a list of names, of positions, or of flags"),
        group=TABLE,
        help="Columns that are categories, whatever they hold: short for ``column_types``.",
    )
    keep_case: bool = parameter(
        default=False,
        rule=unchecked("True or False"),
        group=TABLE,
        help="Keep apart categories that differ only in letter case, such as genotypes.",
    )
    class_weight: Any = parameter(
        default=None,
        rule=unchecked("None, 'balanced' or a dict"),
        group=TABLE,
        help="Each class's weight in the loss. The probabilities are then those of the weighted "
        "table; to keep them true, leave this out and choose a threshold.",
    )
    stop_on: str | None = parameter(
        default=None,
        rule=unchecked("None or a metric's name"),
        group=TABLE,
        help="The metric that picks the best epoch, in place of the loss: any of "
        "``tabtranselu.metrics.choices()`` that suits the task. For regression it sees the "
        "target in its own units, and 'mae', 'pinball_0.9' (at any level) and "
        "'poisson_deviance' also choose the ``loss``.",
    )
    cv: Any = parameter(
        default=None,
        rule=unchecked("None, a number, a Validation, a splitter, or (train, held-out) pairs"),
        group=TABLE,
        help="The rows that members hold out. None: by the ``groups`` given to ``fit``, or else "
        "stratified, with a row's copies in one fold. A ``Validation`` is a rule, drawn with "
        "``members`` and ``validation_fraction``. Anything else fixes the folds: members take "
        "them in turn, and there is at least a member a fold.",
    )

    time_limit: float | None = parameter(
        default=None,
        rule=TIME_LIMIT,
        group=RUNNING,
        help="Seconds for all of ``fit``, from reading the table on. When they are up, it keeps "
        "its best so far and sets ``timed_out_``. If they are too few for a useful model, it "
        "raises ``InputError``.",
    )
    device: str = parameter(
        default="auto",
        rule=unchecked("'auto', 'cpu', 'cuda' or 'cuda:N'"),
        group=RUNNING,
        help="Where to train and predict. 'auto' is the CPU, or in a benchmark the run's device.",
    )
    verbose: bool = parameter(
        default=False, rule=unchecked("True or False"), group=RUNNING, help="Show a progress bar."
    )


@dataclass(kw_only=True, eq=False, repr=False)
class EstimatorParameters(RecipeFields, FitOptions):
    """Gives the estimators their ``__init__``, which stores each argument as scikit-learn asks.

    A dataclass lists the fields of its last base first, so the options lead the signature.
    """
