"""The scores that a predictor expects of the rows that ``evaluate`` is given."""

from dataclasses import dataclass

import pandas as pd

from ...deploy.expectation import Basis
from ...deploy.predictor import Predictor
from ...table.frames import matching
from ..data.entity_keys import entity_keys
from .labelled_rows import LabelledRows
from .verdicts import Expected

_SHARE_IN_ONE_SPLIT = 0.2


@dataclass(frozen=True, kw_only=True)
class Expectation:
    """Expected scores, and what they rest on.

    Attributes
    ----------
    scores : dict
        By metric. It is empty if only one of these rows and the training rows had weights.
    basis : Basis or None
    new_share : float or None
        The share of the rows whose entities are new to the model. It is None if the model knows
        no entities, or if the rows lack their columns.
    """

    scores: dict[str, float]
    basis: Basis | None
    new_share: float | None

    def of(self, metric_name: str, predictor: Predictor) -> Expected | None:
        if metric_name not in self.scores:
            return None
        score = self.scores[metric_name]
        if self.basis is not None:
            return Expected(score=score, basis=self.basis)
        if predictor.profile is None:
            return None
        # The file does not say how many rows were tested, so the fewest that is usual is assumed.
        rows = max(round(_SHARE_IN_ONE_SPLIT * predictor.profile.row_count), 1)
        return Expected(score=score, basis=Basis(source="", rows=rows, groups=None, weighted=False))


def expectation_for(predictor: Predictor, labelled: LabelledRows, raw: pd.DataFrame) -> Expectation:
    """A model that knows entities expects one score for those, and another for new ones."""
    scores = predictor.expected
    basis = predictor.basis
    entities = predictor.entities
    new_share = _new_share(predictor, labelled, raw)
    if entities is not None and new_share is not None:
        scores = entities.expected_for_mix(scores, new_share=new_share)
        if new_share == 0 and entities.basis is not None:
            basis = Basis(**entities.basis)

    was_weighted = predictor.weight_column is not None
    if basis is not None:
        was_weighted |= basis.weighted
    is_weighted = labelled.weight_column is not None
    if was_weighted != is_weighted:  # such scores do not compare
        scores = {}
    return Expectation(scores=scores, basis=basis, new_share=new_share)


def _new_share(predictor: Predictor, labelled: LabelledRows, raw: pd.DataFrame) -> float | None:
    entities = predictor.entities
    if entities is None:
        return None
    names = [matching(name, list(raw.columns)) for name in entities.columns]
    if not all(names):
        return None
    cells = raw[names].set_axis(entities.columns, axis=1).iloc[labelled.positions]
    keys = entity_keys(cells, labelled.values.iloc[labelled.positions], predictor.schema)
    return entities.new_share(keys, labelled.rows.weights)
