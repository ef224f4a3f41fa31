import math

import numpy as np
import pytest
import torch
from torch import nn

from tabtranselu.engine.trainer import Adam, Treatment
from tabtranselu.recipes import PAPER
from tabtranselu.training.optimizer import FlatOptimizer, orthogonalise
from tabtranselu.training.schedule import Schedule

ADAM = Adam(beta1=0.9, beta2=0.95, epsilon=1e-7)


def test_published_schedule():
    schedule = Schedule(PAPER, 1000, 1000, validated=False)
    assert (schedule.epochs, schedule.batch_size) == (3, 64)
    rates = [schedule.rate(step) for step in (0, 10, 20, 40)]
    assert rates == pytest.approx([0.005, 0.005 * math.sqrt(0.9), 0.0045, 0.00405])


def test_flat_adam_equals_adamw():
    ours, theirs = (nn.Parameter(torch.linspace(-1, 2, 7)) for _ in range(2))
    flat = FlatOptimizer({ours: Treatment(rate=2.0, decay=0.1)}, ADAM)
    stock = torch.optim.AdamW([theirs], 0.02, (0.9, 0.95), 1e-7, 0.1)
    for _ in range(20):
        flat.step(ours.sin().sum(), 0.01)
        stock.zero_grad()
        theirs.sin().sum().backward()
        stock.step()
    np.testing.assert_allclose(ours.detach(), theirs.detach(), atol=1e-5)


@pytest.mark.parametrize("shape", [(2, 24, 6), (2, 6, 24)])
def test_orthogonalise_keeps_the_directions_and_evens_out_their_sizes(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    uneven = left * torch.logspace(0, -1.5, 6) @ right * torch.tensor([1e-6, 1e3])[:, None, None]
    in_own_axes = left.mT @ orthogonalise(uneven) @ right.mT
    np.testing.assert_allclose(in_own_axes, torch.eye(6).expand(2, 6, 6), atol=0.35)
    np.testing.assert_allclose(in_own_axes * (1 - torch.eye(6)), 0, atol=1e-3)
    assert not orthogonalise(torch.zeros(shape)).any()


def test_muon_equals_torchs_and_leaves_the_other_parameters_to_adam():
    start = torch.randn(12, 5, generator=torch.Generator().manual_seed(0))
    ours = [nn.Parameter(start[None].clone()), nn.Parameter(torch.ones(5))]
    theirs = [nn.Parameter(start.clone()), nn.Parameter(torch.ones(5))]
    flat = FlatOptimizer({ours[0]: Treatment(decay=0.5, muon=0.2), ours[1]: Treatment()}, ADAM)
    stock = [
        torch.optim.Muon(
            theirs[:1], 0.01, 0.5, 0.9, False, ns_steps=4, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.Adam(theirs[1:], 0.01, (0.9, 0.95), 1e-7),
    ]
    for _ in range(20):
        flat.step(sum(parameter.sin().sum() for parameter in ours), 0.01)
        sum(parameter.sin().sum() for parameter in theirs).backward()
        for optimizer in stock:
            optimizer.step()
            optimizer.zero_grad()
    np.testing.assert_allclose(ours[0][0].detach(), theirs[0].detach(), atol=3e-3)  # bfloat16 there
    np.testing.assert_allclose(ours[1].detach(), theirs[1].detach(), atol=1e-5)
