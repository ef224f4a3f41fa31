"""The "auto" values and the learning rate, against figures worked out by hand."""

from dataclasses import replace

import pytest

from tabtranselu.recipes import COMPACT
from tabtranselu.training.schedule import Schedule


def test_the_rate_warms_up_and_then_decays():
    recipe = replace(COMPACT, learning_rate=0.8, warmup_steps=3, decay_rate=0.5, decay_steps=1)
    schedule = Schedule(recipe, rows=1000, trained=1000, validated=True)
    rates = [schedule.rate(step) for step in range(5)]
    assert rates == pytest.approx([0.2, 0.2, 0.15, 0.1, 0.05])


@pytest.mark.parametrize(
    ("rows", "batch_size", "epochs", "patience"),
    [
        (128, 32, 200, 16),  # 4 steps an epoch, so all is stretched fourfold
        (2_500, 104, 50, 4),  # 25 steps
        (100_000, 256, 50, 2),  # 391 steps
    ],
)
def test_auto_values_follow_the_size_of_the_table(rows, batch_size, epochs, patience):
    schedule = Schedule(COMPACT, rows=rows, trained=rows, validated=True)
    assert schedule.batch_size == batch_size
    assert schedule.epochs == epochs
    assert schedule.patience == patience


def test_without_early_stopping_there_are_fewer_epochs():
    assert Schedule(COMPACT, rows=2_500, trained=2_500, validated=False).epochs == 15
    tiny = Schedule(COMPACT, rows=20, trained=20, validated=True, full_batch=True)
    assert (tiny.epochs, tiny.batch_size) == (40, 20)
