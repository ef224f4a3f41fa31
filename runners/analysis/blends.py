"""A greedy blend of models (Caruana et al. 2004), from their records. Nothing is trained."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...metrics import score_all
from ..records.specs import Setup
from ..records.store import Store
from .cells import CellResult

NAME, _ROUNDS = "blend", 40


@dataclass(frozen=True)
class Blend:
    result: CellResult  # its time is that of all the models, since choosing needs them all
    weights: dict[str, float]  # the mean over the seeds, largest first
    arrays: list[dict[str, np.ndarray]]


def greedy_weights(answers: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Add, again and again, the model that most lowers the log loss or the squared error.

    ``answers`` is (models, rows) or (models, rows, classes). Rows with a gap are passed over.
    """
    classes = answers.ndim == 3
    own = answers[:, np.arange(len(y)), y] if classes else answers - y
    own = own[:, ~np.isnan(own).any(0)]
    counts, best, lowest = np.zeros(len(own)), np.full(len(own), 1 / len(own)), np.inf
    for size in range(1, _ROUNDS + 1) if own.size else ():
        tried = (counts @ own + own) / size
        losses = (-np.log(tried.clip(1e-15)) if classes else tried**2).mean(1)
        counts[losses.argmin()] += 1
        if losses.min() < lowest * (1 - 1e-9):
            best, lowest = counts / size, losses.min()
    return best


def of(cells: Sequence[CellResult], names: Sequence[str], store: Store) -> Blend | None:
    """Of the named cells, or all, that have out-of-fold predictions; on their shared seeds."""
    named = [r for r in cells if not names or {r.cell.model, r.cell.bare_model} & set(names)]
    parts = [r for r in named if r.records and "out_of_fold" in store.arrays(r.records[0].key)]
    if len(parts) < 2:
        return None
    identity = hashlib.sha256(" ".join(r.cell.id for r in parts).encode()).hexdigest()[:16]
    setup = Setup(estimator={"of": [r.cell.model for r in parts]}, protocol="bagged")
    changes = {"model": NAME, "id": f"{identity}-{NAME}", "setup": setup, "swept": {}}
    cell = parts[0].cell.model_copy(update=changes | {"published": None, "ours": False})
    records, weights, arrays = [], [], []
    for seed in cell.seeds:
        trials = [record for r in parts for record in r.records if record.seed == seed]
        stored = [store.arrays(record.key) for record in trials]
        if sum("out_of_fold" in own for own in stored) < len(parts):
            continue
        answers = np.stack([own["out_of_fold"] for own in stored])
        weights.append(greedy_weights(answers, stored[0]["y_train"]))
        blended = np.tensordot(weights[-1], np.stack([own["predictions"] for own in stored]), 1)
        arrays.append({"y_true": stored[0]["y_true"], "predictions": blended})
        values = {
            "key": f"{cell.id}-{seed}",
            "cell": cell,
            "metrics": score_all(stored[0]["y_true"], blended),
            "times": {name: sum(t.times.get(name, 0) for t in trials) for name in trials[0].times},
            "params": dict(zip(setup.estimator["of"], weights[-1].tolist(), strict=True)),
        }
        nothing: dict[str, object] = {
            "history": [],
            "diagnostics": {},
            "tuning": None,
            "warnings": [],
        }
        records.append(trials[0].model_copy(update=values | nothing | {"timed_out": False}))
    if not records:
        return None
    shares = sorted(zip(np.mean(weights, 0).tolist(), setup.estimator["of"], strict=True))[::-1]
    result = CellResult(cell, parts[0].metric, records, {})
    return Blend(result, {model: share for share, model in shares}, arrays)
