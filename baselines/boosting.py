"""Stop each booster on held-out rows, and at a deadline. A model's YAML names one as `stopping`.

All watch log loss or squared error, as the networks do, and keep their best round.
"""

from typing import Any

from ..deadline import Deadline
from .protocols import Rows

PATIENCE = 100  # rounds


class _Watch:
    def __init__(self, deadline: Deadline) -> None:
        self.deadline, self.timed_out = deadline, False

    def is_up(self) -> bool:
        self.timed_out = self.deadline.passed
        return self.timed_out

    def after_iteration(self, info: Any) -> bool:
        """CatBoost's callback: whether to go on."""
        return not self.is_up()


def fit_catboost(model: Any, train: Rows, held_out: Rows | None, deadline: Deadline) -> bool:
    watch = _Watch(deadline)
    options: dict[str, Any] = {} if deadline.share() is None else {"callbacks": [watch]}
    if held_out:
        options |= {"eval_set": held_out, "early_stopping_rounds": PATIENCE}
    model.fit(*train, **options)
    return watch.timed_out


def fit_lightgbm(model: Any, train: Rows, held_out: Rows | None, deadline: Deadline) -> bool:
    import lightgbm

    watch, best = _Watch(deadline), None

    def stop(state: Any) -> None:  # LightGBM's own callback forgets its best if another ends it
        nonlocal best
        scores = state.evaluation_result_list
        if best is None or not scores or scores[0][2] < best[1][0][2]:
            best = state.iteration, scores
        last = state.iteration + 1 == state.end_iteration
        if last or state.iteration - best[0] >= PATIENCE or watch.is_up():
            raise lightgbm.callback.EarlyStopException(*best)

    rows = {"eval_X": held_out[0], "eval_y": held_out[1]} if held_out else {}
    model.fit(*train, **rows, callbacks=[stop])
    return watch.timed_out


def fit_xgboost(model: Any, train: Rows, held_out: Rows | None, deadline: Deadline) -> bool:
    import xgboost

    watch = _Watch(deadline)

    class Stop(xgboost.callback.TrainingCallback):
        def after_iteration(self, *state: Any, **named: Any) -> bool:
            return watch.is_up()

    early = [xgboost.callback.EarlyStopping(rounds=PATIENCE)] if held_out else []
    model.set_params(callbacks=[*early, Stop()])
    model.fit(*train, eval_set=held_out and [held_out], verbose=False)
    model.set_params(callbacks=None)
    return watch.timed_out
