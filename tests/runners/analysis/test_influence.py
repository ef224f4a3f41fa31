"""Each formula against the metric itself, differentiated numerically."""

from dataclasses import replace

import numpy as np
import pytest

from tabtranselu import metrics
from tabtranselu.runners.analysis.influence import influence_of
from tabtranselu.runners.data.specs import SplitSpec

BY_GROUP = SplitSpec(kind="group", column="g")
CASES = [(name, 0) for name in metrics.names("regression")]
CASES += [(name, classes) for name in metrics.names("classification") for classes in (2, 3)]


def trial(class_count, *, rows=60, groups=5):
    generator = np.random.default_rng(100)
    target = generator.normal(size=rows)
    predictions = target + generator.normal(size=rows)
    if class_count:
        target = generator.integers(class_count, size=rows)
        votes = generator.integers(1, 4, size=(rows, class_count)) + np.eye(class_count)[target]
        predictions = votes / votes.sum(axis=1, keepdims=True)  # with many ties
    weights = generator.exponential(size=rows)
    weights[:2] = 0
    return {
        "y_true": target,
        "predictions": predictions,
        "test_weights": weights,
        "test_groups": np.arange(rows) % groups,
    }


@pytest.mark.parametrize(("name", "class_count"), CASES)
def test_a_formula_is_the_derivative_of_its_metric(name, class_count):
    metric = metrics.get(name)
    arrays = trial(class_count)
    influence = influence_of(metric, arrays, split=BY_GROUP, seed=0, row_count=60)

    def score(group, growth):
        weights = arrays["test_weights"] * (1 + growth * (arrays["test_groups"] == group))
        return metric.score(arrays["y_true"], arrays["predictions"], weights=weights)

    for group in range(3):
        derivative = (score(group, 1e-6) - score(group, 0)) / 1e-6
        expected = derivative / np.sqrt(1 - influence.shares[group])
        assert influence.effects[group] == pytest.approx(expected, rel=1e-3, abs=1e-8)


def test_a_metric_without_a_formula_is_jackknifed():
    mae = metrics.get("mae")
    by_formula, by_jackknife = (
        influence_of(metric, trial(0), split=BY_GROUP, seed=0, row_count=60).effects
        for metric in (mae, replace(mae, name="mine"))
    )
    assert len(by_jackknife) < len(by_formula)
    assert by_jackknife[:5] == pytest.approx(by_formula[:5])


def test_the_squares_add_up_to_the_variance_of_a_mean():
    errors = np.array([1.0, 2, 4, 8])
    arrays = {"y_true": np.zeros(4), "predictions": errors, "test_rows": np.arange(4)}
    influence = influence_of(metrics.get("mae"), arrays, split=SplitSpec(), seed=0, row_count=9)
    assert np.square(influence.effects).sum() == pytest.approx(errors.var(ddof=1) / 4)


@pytest.mark.parametrize("kind", ["group", "time"])
def test_an_older_record_without_groups_or_times_gives_none(kind):
    arrays = {"y_true": np.zeros(4), "predictions": np.ones(4), "test_rows": np.arange(4)}
    split = SplitSpec(kind=kind, column="c", folds=2)
    assert influence_of(metrics.get("mae"), arrays, split=split, seed=0, row_count=9) is None


def test_copies_of_the_test_rows_are_no_further_evidence():
    once = trial(class_count=0) | {"test_rows": np.arange(60)}
    tripled = {name: np.tile(values, 3) for name, values in once.items()}
    tripled |= {"test_copies": tripled["test_rows"], "test_rows": np.arange(180)}
    asked = {"split": SplitSpec(), "seed": 0, "row_count": 180}
    expected = influence_of(metrics.get("rmse"), once, **asked)
    influence = influence_of(metrics.get("rmse"), tripled, **asked)
    assert influence.units == 60
    assert influence.effects == pytest.approx(expected.effects)
