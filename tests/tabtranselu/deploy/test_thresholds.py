import numpy as np
import pytest
from sklearn import metrics

from tabtranselu import InputError
from tabtranselu.deploy.thresholds import Goal, Threshold

RANDOM = np.random.default_rng(100)
RISK = RANDOM.beta(1, 5, 150).round(2)  # with ties
Y = (RANDOM.random(150) < RISK).astype(int)
SHARES = np.column_stack([1 - RISK, RISK])


def precision(y, alarm):
    return metrics.precision_score(y, alarm, zero_division=0)


MERITS = {
    "f1": metrics.f1_score,
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "precision=0.3": lambda y, a: metrics.recall_score(y, a) * (precision(y, a) >= 0.3),
    "recall=0.8": lambda y, a: precision(y, a) * (metrics.recall_score(y, a) >= 0.8),
    "false_alarm=1,miss=10": lambda y, a: -((a > y).sum() + 10 * (a < y).sum()),
}


@pytest.mark.parametrize("goal", MERITS)
def test_no_other_line_does_better(goal):
    chosen = Threshold.choose(Goal.parse(goal), Y, SHARES, positive=1)
    best = max(MERITS[goal](Y, (line <= RISK).astype(int)) for line in [*set(RISK), 2])
    assert MERITS[goal](Y, chosen.decide(SHARES)) == pytest.approx(best)
    mirrored = Threshold.choose(Goal.parse(goal), 1 - Y, SHARES[:, ::-1], positive=0)
    assert (mirrored.decide(SHARES[:, ::-1]) == 1 - chosen.decide(SHARES)).all()


def test_a_given_line_and_a_goal_out_of_reach():
    assert Threshold.choose(Goal.parse(0.3), Y, SHARES, positive=1).probability == 0.3
    with pytest.raises(InputError, match="the most is 0.5"):
        Threshold.choose(
            Goal.parse("precision=0.9"), np.array([0, 1]), np.full((2, 2), 0.5), positive=1
        )


@pytest.mark.parametrize("text", ["f2", "precision=90", "miss=3", "1.5", "recall=nan", ""])
def test_goals_that_mean_nothing(text):
    with pytest.raises(InputError, match="A threshold is one of"):
        Goal.parse(text)


@pytest.mark.parametrize("goal", MERITS)
@pytest.mark.parametrize("scale", [1, 1e-7, 0.3, 1e9])
def test_a_weight_counts_as_that_many_copies_at_any_scale(goal, scale):
    copies = np.random.default_rng(101).integers(1, 4, len(Y)) * (1 + 2 * Y * (RISK < 0.2))
    repeated = Threshold.choose(
        Goal.parse(goal), Y.repeat(copies), SHARES.repeat(copies, axis=0), positive=1
    )
    weighted = Threshold.choose(Goal.parse(goal), Y, SHARES, positive=1, weights=scale * copies)
    assert weighted == repeated


def test_a_probability_at_the_threshold_is_positive():
    probabilities = np.array([[0.75, 0.25], [0.8, 0.2], [0.0, 1.0]])
    assert list(Threshold(1, 0.25, "0.25").decide(probabilities)) == [1, 0, 1]
    assert list(Threshold(1, 1.0, "1").decide(probabilities)) == [0, 0, 1]
