"""The test of a gap: by hand, in a short run of its benchmark, and in whole comparisons."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from benchmarks import marks
from benchmarks.simulated import DESIGNS
from tabtranselu.runners import command_line
from tabtranselu.runners.analysis.gaps import Evidence, Gap, Noise, Plan, gap_between
from tabtranselu.runners.analysis.results import Results
from tabtranselu.runners.records.store import Store

PLAN = Plan(splits=3, test_share=0.2, test_units=150, blocks=200)


@pytest.mark.parametrize(("of_rows", "variance"), [(10, 13), (1, 7)])
def test_the_larger_variance_counts(of_rows, variance):
    # From the rows, (1 + 0.5 × 0.6) times theirs. From the splits, (1/3 + 1/4) × 12.
    noise = Noise(of_rows=of_rows, within_split=1, between_splits=12)
    estimate = Gap(mean=1, noise=noise, plan=PLAN).estimate
    assert estimate.error**2 == pytest.approx(variance)
    assert estimate.degrees_of_freedom == 2 * 2**2


def p_value(first, second):
    models = [
        Evidence(scores=np.array(errors), errors=np.array(errors), effects=np.eye(3) * size)
        for errors, size in ((first, 0.01), (second, 0))
    ]
    return gap_between(*models, PLAN).estimate.p


def test_hard_splits_are_no_reason_for_doubt_but_a_diverged_fit_is():
    assert p_value([2.0, 20, 200], [1.0, 10, 100]) < 0.001
    assert p_value([1.0, 1, 1e6], [1.0, 1, 1]) > 0.05


@pytest.mark.parametrize("title", ["3 hold-outs, 600 rows", "5 backtests, 360 rows"])
def test_it_keeps_its_error_rate_and_beats_the_test_of_splits(title):
    (design,) = (design for design in DESIGNS if design.title == title)
    outcomes = marks.simulate(
        design, tables=24, candidates=[marks.OF_THE_PAPER, marks.BEST_OR_BLEND]
    )
    rates = outcomes.groupby("test").mean(numeric_only=True)
    chosen = rates.loc[marks.BEST_OR_BLEND.name]
    assert chosen.filter(like="false").max() <= 0.05
    assert chosen["found of nine"] > rates.loc[marks.OF_THE_PAPER.name, "found of nine"] + 0.1


@pytest.fixture
def compared(tmp_path, cli, results, monkeypatch):
    """Compare models on a line with noise. Give the output, and the standings by model."""
    generator = np.random.default_rng(100)
    table = pd.DataFrame(generator.normal(size=(600, 2)), columns=["a", "b"])
    table["day"] = np.arange(600) // 5
    table["y"] = (table["a"] + 0.8 * generator.normal(size=600)) * np.linspace(1, 3, 600)
    table.to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.chdir(tmp_path)

    def run(*words):
        printed = cli("compare", *words, "--name", "c", "--workers", 1, "--no-mlflow")
        store = Store(results)
        standings = Results(store.experiment("c"), store).standings
        for standing in standings.values():
            if standing.mark in ("worse", "cannot tell") and standing.comparison:
                assert (standing.comparison.lead > standing.gap_needed) == (
                    standing.mark == "worse"
                )
        return printed, {result.cell.model: standing for result, standing in standings.items()}

    return run


TABLE = ["t.csv", "--target", "y", "--protocol", "default", "--models", "linear,knn,majority"]


def test_three_seeds_show_a_large_gap_and_a_small_one_needs_more_rows(compared):
    printed, standings = compared(*TABLE, "--seeds", 3)
    assert [standing.mark for standing in standings.values()] == ["best", "cannot tell", "worse"]
    assert "These splits cannot tell knn from linear" in printed
    assert not re.search(r"--models \S*majority", printed)

    advice = re.search("To settle knn against linear, get about .* as many rows.*\n(.*)", printed)
    assert command_line.parse(shlex.split(advice[1])[1:]).repeats == 3


@pytest.mark.parametrize("kind", ["time", "group"])
def test_groups_and_times_reach_the_test(compared, kind):
    _, standings = compared(
        *TABLE[:-1], "linear,majority", "--split", kind, "--split-column", "day", "--repeats", 1
    )
    assert standings["majority"].mark == "worse"
    expected_blocks = {"time": 20, "group": 120}[kind]
    assert standings["majority"].comparison.gap.plan.blocks == pytest.approx(expected_blocks)
