"""`verify` and `status`, on records that have been tampered with."""

import json
import shutil

import pytest

from tabtranselu.runners.records.store import Store

RUN = ["run", "dataset=wine_cultivars", "model=linear", "seeds=2", "mlflow=false"]


@pytest.fixture
def store(cli, results):
    cli(*RUN)
    return Store(results)


def rewrite(store, key, /, *, arrays=None, **changes):
    """Store a record again with changes. Its digest fits, so it does not count as damaged."""
    record = store.read(key).model_copy(update=changes)
    all_arrays = store.arrays(key) | (arrays or {})
    shutil.rmtree(store.folder / "trials" / key)
    store.write(record, all_arrays)


def test_verify_finds_other_test_rows_and_a_config_that_is_not_the_keys(store, cli):
    first, second = store.all_keys()
    rewrite(store, first, arrays={"test_rows": store.arrays(second)["test_rows"]})
    path = store.folder / "trials" / second / "record.json"
    record = json.loads(path.read_text())
    record["cell"]["setup"]["estimator"]["C"] = 1e-4
    path.write_text(json.dumps(record))

    lines = cli("verify", "--retrain", 2, status=1).splitlines()
    assert [line.partition("): ")[2].partition(" by up to")[0] for line in lines[:-1]] == [
        "its test rows or labels are not those of its split",
        "its stored config does not match its key",
        "retraining changes predictions",
    ]
    assert lines[-1] == "2 records checked, 2 retrained, 2 with faults."


def test_status_tells_stale_trials_from_missing_ones_and_times_them(store, cli, monkeypatch):
    monkeypatch.setattr("tabtranselu.runners.environment.cores", lambda: 4)
    first, second = store.all_keys()
    config, _, seed = first.split("-")
    rewrite(store, first, key=f"{config}-{'0' * 12}-{seed}", times={"cpu_seconds": 600})
    shutil.rmtree(store.folder / "trials" / second)
    printed = " ".join(cli("status").split())
    assert "0 finished, 0 failed, 1 stale, 1 missing. About 5 min to go on 4 cores" in printed


def test_status_gives_no_time_for_a_cell_that_has_no_record(store, cli):
    shutil.rmtree(store.folder / "trials")
    assert "2 missing. To run the rest: tabtranselu run" in " ".join(cli("status").split())


def test_verify_passes_over_what_it_cannot_retrain(store, cli):
    first, second = store.all_keys()
    (store.folder / "trials" / "notes.txt").write_text("This is no record.")
    rewrite(store, first, timed_out=True)
    cell = store.read(second).cell
    setup = cell.setup.with_params({"_target_": "removed_library.Model"})
    rewrite(store, second, cell=cell.model_copy(update={"setup": setup}))
    printed = cli("verify", "--retrain", 2, status=1)
    assert "it cannot be retrained" in printed
    assert "2 records checked, 1 retrained, 1 with faults." in printed
