"""The networks that a recipe may train beside its main one. Each errs in another way.

A saved model names its companions, and their networks are built again from this table. So never
change an entry that has been released: add one under a new name.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Difference:
    """How a companion differs from the main network, whose other settings it shares."""

    settings: Mapping[str, Any]
    reads_generated: bool


COMPANIONS = {
    # Generated features can mislead, so this one does without. It takes larger steps and forgets
    # faster than the main network.
    "plain": Difference(
        settings={
            "learning_rate": 0.02,
            "muon_rate": 0.12,
            "weight_decay": 0.15,
            "dropout": 0.15,
            "gate_rate": 2.0,
            "periodic_scale": 2.0,
            "shrinkage": 3.0,
        },
        reads_generated=False,
    ),
    # For noisy tables: coarse curves, heavy dropout and no Muon. Where it helps, it needs few
    # epochs.
    "smooth": Difference(
        settings={
            "learning_rate": 0.015,
            "muon_rate": 0.0,
            "head_rate": 1.0,
            "weight_decay": 0.2,
            "dropout": 0.3,
            "layer_dropout": 0.1,
            "bins": (4,),
            "periodic_scale": 0.0,
            "shrinkage": 3.0,
            "most_epochs": 20,
        },
        reads_generated=True,
    ),
    # For few rows of many columns: nearly a linear model.
    "linear": Difference(
        settings={
            "head_layers": (),
            "head_copies": 1,
            "width": 2,
            "heads": 1,
            "encoder": False,
            "decoder": False,
            "most_tokens": 0,
            "gate_rate": 1.0,
            "bins": (1,),
            "periodic_scale": 0.0,
            "shrinkage": 3.0,
            "initial_scale": 0.2,
            "cooldown": 0.0,
            "most_epochs": 20,
        },
        reads_generated=False,
    ),
}
