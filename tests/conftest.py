import functools
import gc
import os
import shutil
import sys

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import pytest  # noqa: E402
import torch  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

from tabtranselu.deploy import expectation  # noqa: E402
from tabtranselu.engine import library  # noqa: E402
from tabtranselu.inspect.plotting import render  # noqa: E402
from tabtranselu.runners import environment  # noqa: E402
from tabtranselu.runners.api import explaining  # noqa: E402
from tabtranselu.runners.cli import main  # noqa: E402
from tabtranselu.runners.reporting import page  # noqa: E402
from tabtranselu.runners.reporting.content import Content  # noqa: E402
from tabtranselu.runners.tracking import connection  # noqa: E402
from tests import tables  # noqa: E402
from tests.processes import ROOT, forget_users_modules  # noqa: E402

connection.configure()  # before MLflow is imported

from tests import remembered  # noqa: E402


def pytest_collection_finish():
    """The libraries' objects stay, so no test and no fork needs to search them for garbage."""
    gc.freeze()


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    """Every test has its own output folder, and no source that needs a network."""
    monkeypatch.setenv("TABTRANSELU_RESULTS", str(tmp_path / "results"))
    monkeypatch.setenv("TABTRANSELU_SOURCES", "folder")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    before = dict(os.environ)
    yield tmp_path / "results"
    for name in set(os.environ) - set(before):
        del os.environ[name]


@pytest.fixture(autouse=True)
def no_plots(request, monkeypatch):
    """Drawing is most of a small run's time, so only tests marked `plots` draw."""
    if not request.node.get_closest_marker("plots"):
        monkeypatch.setattr(Content, "plots", lambda *_: iter(()))


@pytest.fixture
def blank_figures(monkeypatch):
    """For a test that runs `explain` or `evaluate`, and does not look at their figures."""
    for module in (explaining, page):
        monkeypatch.setattr(module, "render", lambda _, kind: blank_figure(kind))


@pytest.fixture
def one_further_fit(monkeypatch):
    """For a test that saves a model of few rows, and does not look at its expected score."""
    all_folds = expectation._folds_to_test

    def first_fold(rows, rule, *, once):
        return all_folds(rows, rule, once=once)[:1]

    monkeypatch.setattr(expectation, "_folds_to_test", first_fold)


@functools.cache
def blank_figure(kind):
    return render(Figure(figsize=(1, 1)), kind)


@pytest.fixture(autouse=True)
def one_worker(request, monkeypatch):
    """The tests already use every core. Those that are about several workers ask for them."""
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(environment, "cores", lambda: 1)


@pytest.fixture(autouse=True)
def remembered_calls(request, monkeypatch):
    if not request.node.get_closest_marker("from_scratch"):
        remembered.reuse(monkeypatch)


@pytest.fixture
def cli(capsys):
    """Run a command in this process, check its exit status, and return all that it printed."""

    def run(*words, status=0):
        code = main([str(word) for word in words])
        printed = "".join(capsys.readouterr())
        assert code == status, printed
        assert "Traceback" not in printed
        return printed

    return run


@pytest.fixture
def churn():
    return tables.churn()


@pytest.fixture
def own(tmp_path, churn, monkeypatch):
    """A user's config folder: the documented example, with a model that misbehaves on request."""
    folder = shutil.copytree(ROOT / "docs" / "example", tmp_path / "my conf")
    churn.to_csv(folder / "churn.csv", index=False)
    shutil.copy(ROOT / "tests" / "samples" / "moody.py", folder)
    (folder / "model" / "moody.yaml").write_text(
        "classifier: {_target_: moody.Moody}\ninput: raw\n"
    )
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder
    for name in ("moody", "my_models"):
        sys.modules.pop(name, None)
    forget_users_modules()


@pytest.fixture(params=["compiled", "torch"])
def kernels(request, monkeypatch):
    monkeypatch.setenv("TABTRANSELU_KERNELS", request.param)
    if request.param == "compiled" and not shutil.which("cc"):
        pytest.skip("no C compiler")
    assert library.available() == (request.param == "compiled")
    torch.manual_seed(0)


@pytest.fixture
def agree():
    """Check that two outputs are equal, and so are their gradients."""

    def check(ours, theirs, inputs):
        torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=2e-5)
        direction = torch.randn_like(ours)
        gradients = (torch.autograd.grad(out, inputs, direction) for out in (ours, theirs))
        for mine, other in zip(*gradients, strict=True):
            rounding = 2e-5 * float(other.abs().max())  # of large terms that cancel in a sum
            torch.testing.assert_close(mine, other, rtol=1e-4, atol=max(2e-4, rounding))

    return check
