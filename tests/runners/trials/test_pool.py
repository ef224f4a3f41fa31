import multiprocessing
import os

import pytest
import torch

from tabtranselu.runners.records.store import Store
from tabtranselu.runners.trials import config, devices, grid, planning
from tabtranselu.runners.trials.pool import run_trials


@pytest.fixture
def run(own, results):
    """Run three seeds of a model on one worker. Return the store and the trials' keys."""

    def run_model(model, **options):
        with config.composer(own) as composer:
            requests = grid.requests(
                composer, [["dataset=wine_cultivars", f"model={model}", "seeds=3"]]
            )
        store = Store(results)
        planned = planning.plan(requests, planning.read_tables(requests), store)
        options = {"workers": 1, "progress": False} | options
        run_trials(planned.pending, store, datasets=planned.datasets, experiment="run", **options)
        return store, [trial.key for trial in planned.pending]

    return run_model


def test_a_dead_worker_costs_one_trial_and_is_replaced_in_silence(run, monkeypatch, capfd):
    monkeypatch.setenv("MOODY", "kill")  # on seed 1
    ended = []
    store, keys = run("moody", on_end=lambda trial: ended.append(trial.seed))
    assert ended == [0, 1, 2]
    assert store.all_keys() == [keys[0], keys[2]]
    assert store.failure(keys[1]).startswith("The worker died (SIGKILL)")
    assert capfd.readouterr() == ("", "")


def exit_with_unclaimable_count(store, keys):
    os._exit(sum(not store.claim(key) for key in keys))


def test_an_interrupted_notebook_leaves_its_trials_to_other_commands(run, results):
    keys = []

    def interrupt(trial):  # by now the worker has begun the next seed
        keys.extend(f"{trial.cell.id}-{seed}" for seed in range(3))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run("moody", on_end=interrupt)
    other_command = multiprocessing.get_context("fork").Process(
        target=exit_with_unclaimable_count, args=(Store(results), keys)
    )
    other_command.start()
    other_command.join()
    assert other_command.exitcode == 0


def test_workers_are_forked_unless_torch_would_refuse_that(monkeypatch):
    assert devices.start_method() == "fork"
    monkeypatch.setattr(devices, "gpu_count", lambda: 1)
    assert devices.start_method() == "fork"
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    assert devices.start_method() == "spawn"


@pytest.mark.slow
def test_trials_run_where_autograd_refuses_to_work_in_a_fork(run, own, monkeypatch):
    """There is no GPU here. A fork inherits this imitation of torch's refusal; a spawn does not."""

    def refuse(*args, **options):
        raise RuntimeError("Unable to handle autograd's threading in combination with fork")

    (own / "model" / "backward.yaml").write_text("classifier: {_target_: backward.Backward}\n")
    (own / "backward.py").write_text(
        "import torch\n"
        "from moody import Moody\n\n"
        "class Backward(Moody):\n"
        "    def fit(self, X, y):\n"
        "        torch.ones((), requires_grad=True).backward()\n"
        "        return super().fit(X, y)\n"
    )
    monkeypatch.setattr(devices, "gpu_count", lambda: 1)
    monkeypatch.setattr(torch.autograd, "backward", refuse)
    store, keys = run("backward")
    assert [store.failure(key) for key in keys] == [None] * 3
    assert store.all_keys() == keys
