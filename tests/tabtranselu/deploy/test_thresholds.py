import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import metrics

from tabtranselu import InputError
from tabtranselu.deploy.thresholds import Goal, Threshold
from tabtranselu.predicted import PredictedRows
from tabtranselu.rows import Rows

RANDOM = np.random.default_rng(100)
RISK = RANDOM.beta(1, 5, 150).round(2)  # with ties
Y = (RANDOM.random(150) < RISK).astype(int)
METRICS = {
    "f1": metrics.f1_score,
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
}
COSTS = "false_alarm=1,miss=10"
pytestmark = pytest.mark.filterwarnings("ignore:There are too few")


def choose(goal, target, risk, *, positive=1, **structure):
    rows = Rows(features=None, target=target, **structure)
    held_out = PredictedRows.among(rows, np.column_stack([1 - risk, risk]))
    return Threshold.choose(Goal.parse(goal), held_out, positive=positive)


@pytest.mark.parametrize("metric", METRICS)
def test_no_other_threshold_scores_better(metric):
    best = max(METRICS[metric](Y, threshold <= RISK) for threshold in [*set(RISK), 2])
    assert METRICS[metric](Y, choose(metric, Y, RISK).probability <= RISK) == pytest.approx(best)


@pytest.mark.parametrize("goal", [*METRICS, "recall=0.8", "precision=0.2", COSTS])
def test_neither_the_unit_of_the_weights_nor_the_order_of_the_classes_matters(goal):
    weights = np.random.default_rng(101).integers(1, 4, len(Y))
    expected = choose(goal, Y, RISK, weights=weights)
    for unit in (1e-200, 0.3, 1e200):
        assert choose(goal, Y, RISK, weights=unit * weights) == expected
    mirrored = choose(goal, 1 - Y, 1 - RISK, positive=0, weights=weights)
    assert mirrored.probability == pytest.approx(expected.probability)


@pytest.mark.parametrize("metric", METRICS)
def test_for_a_metric_a_weight_counts_as_that_many_copies(metric):
    copies = np.random.default_rng(101).integers(1, 4, len(Y)) * (1 + 2 * Y * (RISK < 0.2))
    repeated = choose(metric, Y.repeat(copies), RISK.repeat(copies))
    assert choose(metric, Y, RISK, weights=copies) == repeated


def test_a_given_threshold_and_a_goal_out_of_reach():
    assert choose(0.3, Y, RISK).probability == 0.3
    with pytest.raises(InputError, match="the most is 0.5, and 0.02 can be promised"):
        choose("precision=0.9", np.array([0, 1]), np.full(2, 0.5))


@pytest.mark.parametrize("text", ["f2", "precision=90", "miss=3", "1.5", "recall=nan", ""])
def test_goals_that_mean_nothing(text):
    with pytest.raises(InputError, match="A threshold is one of"):
        Goal.parse(text)


def test_a_recall_misses_no_more_rows_than_the_binomial_test_allows():
    target = np.arange(200) % 2
    risk = np.linspace(0, 1, 200)
    threshold = choose("recall=0.8", target, risk)
    misses = np.sum(risk[target == 1] < threshold.probability)
    assert stats.binom.cdf(misses, 100, 0.2) <= 0.05 < stats.binom.cdf(misses + 1, 100, 0.2)
    assert threshold.promised == 0.8


@pytest.mark.parametrize("name", ["recall", "precision"])
def test_too_few_rows_say_what_they_can_promise(name):
    """Ten rows are all found, with no false alarm. That shows a share of 0.05 ** (1 / 10)."""
    target = np.arange(40) >= 30
    with pytest.warns(UserWarning, match=f"too few rows to promise a {name} of 0.9.*reaches 0.74"):
        threshold = choose(f"{name}=0.9", target.astype(int), np.linspace(0, 0.5, 40))
    assert threshold.promised == 0.74
    assert list(np.linspace(0, 0.5, 40) >= threshold.probability) == list(target)


def scored_rows(generator, count, *, cluster_size=1):
    """Three rows in ten are positive. Rows of a cluster share half of their scores' noise."""
    target = (generator.random(count) < 0.3).astype(int)
    shared = generator.normal(size=count // cluster_size).repeat(cluster_size)
    noise = (shared + generator.normal(size=count)) / np.sqrt(2)
    return target, expit(2.5 * target + noise)


def independent(generator):
    return *scored_rows(generator, 600), {}


def weighted(generator):
    target, risk = scored_rows(generator, 2_000)
    weights = np.where(target == 1, 1.0, 10.0)
    is_kept = generator.random(len(target)) < 1 / weights
    return target[is_kept], risk[is_kept], {"weights": weights[is_kept]}


def grouped(generator):
    return *scored_rows(generator, 1_200, cluster_size=30), {"groups": np.arange(1_200) // 30}


def in_time(generator):
    return *scored_rows(generator, 1_200, cluster_size=24), {"times": np.arange(1_200)}


@pytest.mark.parametrize("draw", [independent, weighted, grouped, in_time])
@pytest.mark.parametrize(("name", "least"), [("recall", 0.8), ("precision", 0.7)])
def test_a_promise_is_kept_nine_times_in_ten(draw, name, least):
    """The scores of each class are normal, so the true precision and recall are known."""
    generator = np.random.default_rng(100)
    thresholds = []
    for _ in range(60):
        target, risk, structure = draw(generator)
        thresholds.append(choose(f"{name}={least}", target, risk, **structure))
    cuts = stats.logistic.ppf([threshold.probability for threshold in thresholds])
    recalls = stats.norm.sf(cuts - 2.5)
    precisions = 0.3 * recalls / (0.3 * recalls + 0.7 * stats.norm.sf(cuts))
    shares = {"recall": recalls, "precision": precisions}[name]
    promised = [threshold.promised for threshold in thresholds]
    assert np.mean(shares >= promised) >= 0.9
    assert np.median(promised) == least
    assert np.median(shares) < least + 0.17  # it is not kept by asking for far more


def test_a_recall_holds_for_the_mean_of_members_that_are_nearly_sure():
    generator = np.random.default_rng(100)
    target = np.arange(20_000) % 2
    shared = 12 * target - 4 + generator.normal(0, 4, len(target))
    by_member = expit(shared + generator.normal(size=(8, len(target))))
    threshold = choose("recall=0.7", target, by_member[0])
    recall = np.mean(by_member.mean(axis=0)[target == 1] >= threshold.probability)
    assert 0.7 <= recall < 0.75


def test_no_lucky_threshold_promises_a_precision_that_none_has():
    generator = np.random.default_rng(100)
    promised = []
    for _ in range(60):
        target = (generator.random(1_000) < 0.49).astype(int)
        risk = generator.random(1_000)
        target[risk.argmax()] = 1  # so that the goal is not refused as out of reach
        promised.append(choose("precision=0.5", target, risk).promised)
    assert np.mean(np.array(promised) == 0.5) <= 0.1


def test_costs_keep_their_implied_threshold_for_true_probabilities():
    generator = np.random.default_rng(100)
    risks = generator.beta(1, 5, size=(30, 400))
    targets = (generator.random(risks.shape) < risks).astype(int)
    thresholds = [choose(COSTS, *rows).probability for rows in zip(targets, risks, strict=True)]
    assert thresholds.count(1 / 11) >= 27
    assert choose(COSTS, targets[0, :0], risks[0, :0]).probability == 1 / 11


@pytest.mark.parametrize("shift", [-2, 2])
def test_costs_move_it_for_probabilities_that_are_clearly_off(shift):
    generator = np.random.default_rng(100)
    logits = generator.normal(-2, 2, size=5_000)
    target = (generator.random(len(logits)) < expit(logits)).astype(int)
    threshold = choose(COSTS, target, expit(logits + shift))
    assert stats.logistic.ppf(threshold.probability) == pytest.approx(shift - np.log(10), abs=0.7)


def test_a_probability_at_the_threshold_is_positive():
    probabilities = np.array([[0.75, 0.25], [0.8, 0.2], [0.0, 1.0]])
    assert list(Threshold(1, 0.25, "0.25").decide(probabilities)) == [1, 0, 1]
    assert list(Threshold(1, 1.0, "1").decide(probabilities)) == [0, 0, 1]
