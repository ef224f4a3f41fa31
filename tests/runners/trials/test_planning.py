import pandas as pd
import pytest

from tabtranselu.runners.records.store import Store
from tabtranselu.runners.trials import config, devices, grid

SMALL = ["run", "-m", "dataset=wine_cultivars", "seeds=2", "mlflow=false"]


def test_a_later_command_sees_its_own_folder_and_environment(monkeypatch, tmp_path):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        with config.composer() as composer:
            job = composer.job(["dataset=openml-task:31", "dataset.path=table.csv"])
        assert job.dataset.path == str(tmp_path / name / "table.csv")
    for title in ("First", "Second"):
        monkeypatch.setenv("TITLE", title)
        with config.composer() as composer:
            assert composer.job(["title=${oc.env:TITLE}"]).settings.title == title


def test_every_experiment_composes(monkeypatch, tmp_path):
    monkeypatch.setenv("TABTRANSELU_DATA", str(tmp_path))
    with config.composer() as composer:
        grids = {
            n: grid.requests(composer, [[f"experiment={n}"]])
            for n in composer.options("experiment")
        }
    tables = {request.dataset.name: request.dataset for request in grids["arena"]}.values()
    assert len(tables) == 51 and sum(table.confirmation for table in tables) == 7
    assert all(table.credit for table in tables)
    for request in grids["screen"]:
        assert not request.dataset.confirmation and 0 not in request.settings.seeds
    assert len(grids["table2"]) == 21 and all(grids.values())
    assert all(request.as_published for request in grids["table3"])
    assert sum(request.as_published for request in grids["sensitivity"]) == 2


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model=xgbost", "Did you mean 'xgboost'"),
        ("dataset=adlt", "bank_balanced"),
        ("seed=3", "Did you mean 'seeds'"),
        ("seeds=0", "count from 1"),
        ("split.test_size=2", "less than 1"),
        ("split.kind=group", "column"),
        ("name=../x", "plain folder name"),
        ("model.params.epoch=2", "Did you mean 'epochs'"),
        ("model.params.pooling=max", "'flatten' or 'mean'"),
        ("model=logreg model.params.C=-1", "'C' parameter"),
        ("model=xgboost model.params.max_depth=-4", "max_depth"),
        ("model=majority tune=3", "search"),
        ("model=[", "Error"),
        ("device=gpu", "device"),
    ],
)
def test_refused_before_training(cli, results, override, message):
    assert message in cli(*SMALL, *override.split(), status=2)
    assert not Store(results).all_keys()


def test_built_in_name_cannot_be_shadowed(own, cli):
    (own / "model" / "mlp.yaml").write_text("{}")
    assert "Rename it" in cli(*SMALL, "--config-dir", own, status=2)


def test_missing_library_names_the_install_command(own, cli):
    (own / "model" / "gone.yaml").write_text("classifier: {_target_: absent.Model}\nextra: field")
    assert 'pip install ".[field]"' in cli(*SMALL, "--config-dir", own, "model=gone", status=2)


def test_a_library_that_does_not_load_fails_its_own_cells(own, cli, results):
    (own / "boosted.py").write_text('raise OSError("dlopen: Library not loaded: libomp.dylib")')
    (own / "model" / "boosted.yaml").write_text("classifier: {_target_: boosted.Model}")
    printed = cli(*SMALL, "--config-dir", own, "model=boosted,majority", status=1)
    assert "brew install libomp" in printed and len(Store(results).all_keys()) == 2


def test_workers_take_turns_on_the_gpus_and_only_when_asked(own, cli, tmp_path, monkeypatch):
    """With made-up GPUs, and a model that only notes where and when it was told to run."""
    (own / "noting.py").write_text(f"""
import time, torch
from sklearn.dummy import DummyClassifier
class Noting(DummyClassifier):
    def __init__(self, device="auto"):
        super().__init__()
        self.device = device
    def fit(self, X, y):
        for step in (1, -1):
            with open({str(tmp_path / "log")!r}, "a") as log:
                print(self.device, step, file=log)
            time.sleep(0.3)
        return super().fit(X, y)
""")
    (own / "model" / "noting.yaml").write_text("classifier: {_target_: noting.Noting}")
    words = [*SMALL, "--config-dir", own, "model=noting", "seeds=6", "workers=6"]
    monkeypatch.setattr(devices, "gpu_count", lambda: 2)

    def busiest(*more):
        assert "6 to run" in (printed := cli(*words, *more))
        log = pd.read_csv(tmp_path / "log", sep=" ", names=["device", "step"])
        (tmp_path / "log").unlink()
        return printed, log.groupby("device")["step"].agg(lambda s: s.cumsum().max()).to_dict()

    printed, used = busiest("device=auto")
    assert "Device: cpu" in printed and list(used) == ["cpu"]
    printed, used = busiest("device=cuda")
    assert "Device: cuda" in printed and list(used) == ["cuda:0", "cuda:1"]
    assert max(used.values()) <= devices.TRIALS_A_GPU
    assert "finds 2 CUDA devices" in cli(*words, "device=cuda:2", "seeds=7", status=2)
