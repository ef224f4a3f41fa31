"""A support vector classifier with probabilities."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from ..migrations import Migrated
from ..rows import Rows
from ..splits import Fold
from ..table.gated import all_or_nothing
from .fit_arguments import validation_rule, weighted_rows

_FOLD_COUNT = 5


class CalibratedSVC(ClassifierMixin, Migrated, BaseEstimator):
    """An RBF machine with Platt scaling: a logistic regression on its out-of-fold margins.

    The regression reads one margin for each pair of classes, because scikit-learn's single score
    for each class holds little more than a count of votes.

    Parameters
    ----------
    C, gamma
        As in ``sklearn.svm.SVC``.
    random_state : int or None
        The seed of the folds. They are shuffled, because files are often sorted by time or target.
    cv : Validation, scikit-learn splitter or None
        The rule for the folds. None gives five stratified folds.

    Examples
    --------
    >>> X = np.arange(20.0).reshape(-1, 1)
    >>> CalibratedSVC(random_state=0).fit(X, X[:, 0] > 9).predict([[2.0], [17.0]])
    array([False,  True])
    """

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        random_state: int | None = None,
        cv: Any = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.random_state = random_state
        self.cv = cv

    @all_or_nothing
    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        """Fit the machine and its calibration. The weights count in both."""
        X = np.asarray(X)
        rows = weighted_rows(X, y, sample_weight)
        self.classes_, class_codes = np.unique(rows.target, return_inverse=True)
        rows = replace(rows, target=class_codes)

        all_class_codes = np.unique(y, return_inverse=True)[1]
        rule = validation_rule(self.cv, X, all_class_codes, sample_weight, classifier=True)
        folds = rule.folds(
            rows.target,
            count=_FOLD_COUNT,
            fraction=max(1 / _FOLD_COUNT, 1 / len(rows)),
            shuffled=np.random.RandomState(self.random_state).permutation(len(rows)),
        )

        self.machine_ = self._fit_machine(rows)
        margins, scored = self._out_of_fold_margins(rows, folds)
        self.scaling_ = LogisticRegression(max_iter=1000)
        self.scaling_.fit(margins, scored.target, sample_weight=scored.weights)
        return self

    def _fit_machine(self, rows: Rows) -> SVC:
        machine = SVC(C=self.C, gamma=self.gamma, decision_function_shape="ovo")
        return machine.fit(rows.features, rows.target, sample_weight=rows.weights)

    def _out_of_fold_margins(self, rows: Rows, folds: list[Fold]) -> tuple[np.ndarray, Rows]:
        """Return the margins to calibrate on, and the rows that they belong to.

        Every machine and the calibration must see every class. So a fold whose training rows lack
        a class also trains on that class's rows, and a class that no fold holds out is scored by
        the machine that was fitted on all rows.
        """
        margins = []
        for fold in folds:
            borrowed = _rows_of_absent_classes(rows.target, among=fold.train)
            machine = self._fit_machine(rows.take(np.concatenate([fold.train, borrowed])))
            margins.append(_margins(machine, rows.features[fold.held_out]))

        held_out = np.concatenate([fold.held_out for fold in folds])
        never_held_out = _rows_of_absent_classes(rows.target, among=held_out)
        if len(never_held_out):
            margins.append(_margins(self.machine_, rows.features[never_held_out]))
        return np.concatenate(margins), rows.take(np.concatenate([held_out, never_held_out]))

    @property
    def n_rows_held_(self) -> int:
        """How many training rows the fitted model stores: its support vectors."""
        return len(self.machine_.support_)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.scaling_.predict_proba(_margins(self.machine_, X))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def _margins(machine: SVC, X: np.ndarray) -> np.ndarray:
    """Return (rows, pairs of classes), even for the one pair of a binary target."""
    return machine.decision_function(X).reshape(len(X), -1)


def _rows_of_absent_classes(class_codes: np.ndarray, *, among: np.ndarray) -> np.ndarray:
    """Return the positions of the rows whose class does not occur at the positions ``among``."""
    is_present = np.isin(class_codes, class_codes[among])
    return np.flatnonzero(~is_present)
