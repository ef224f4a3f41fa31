import pytest

from tabtranselu.runners.analysis import evaluation


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(evaluation, "_RESAMPLES", 12)


@pytest.fixture
def churn(churn):
    """Without the column of ids, which a quiet call would warn of."""
    return churn.drop(columns="id")


@pytest.fixture
def quick():
    """Arguments for a small comparison."""
    return {"folds": 3, "repeats": 1, "protocol": "default", "workers": 1, "verbose": False}
