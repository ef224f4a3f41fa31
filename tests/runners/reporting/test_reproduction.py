import json
import shutil

import pandas as pd
import pytest

from tabtranselu.runners.reporting import reproduction

WORDS = ["reproduce", "table2", "dataset=breast_cancer", "seeds=[100,101]", "mlflow=false"]
MODELS = "models=[{model:tabtranselu,params:{epochs:1,width:8}},linear]"


@pytest.fixture
def reference(cli, results, tmp_path, monkeypatch):
    """A reference that this very code has made."""
    monkeypatch.setattr(reproduction, "reference_folder", lambda: tmp_path / "reference")
    assert "identical to the reference" not in cli(*WORDS, MODELS)
    return shutil.copytree(results / "table2", tmp_path / "reference" / "table2")


def test_it_counts_identical_trials_and_explains_the_others(reference, cli, results):
    shutil.rmtree(results)
    printed = cli(*WORDS, MODELS)
    assert "4 of 4 trials are identical to the reference" in printed
    assert "same predictions on any processor: tabtranselu" in " ".join(printed.split())
    assert "they are computed by other libraries (BLAS: " in " ".join(printed.split())

    trials = pd.read_csv(reference / "trials.csv")
    trials.loc[(trials["model"] == "linear") & (trials["seed"] == 101), "predictions"] = "other"
    trials.to_csv(reference / "trials.csv", index=False)
    for change, cause in [
        ({"blas": "mkl"}, "another BLAS kernel"),
        ({"sklearn": "0.1"}, "0.1 there"),
    ]:
        provenance = json.loads((reference / "provenance.json").read_text())
        provenance["environment"] |= change
        (reference / "provenance.json").write_text(json.dumps(provenance))
        count, explanation = cli(*WORDS, MODELS).splitlines()[-2:]  # nothing is trained
        assert count.startswith("3 of 4 trials") and cause in explanation
        assert "breast_cancer / linear: 1 of 2 differ" in explanation


def test_a_trial_in_torch_is_not_promised(reference, cli, monkeypatch):
    monkeypatch.setenv("TABTRANSELU_KERNELS", "torch")
    printed = " ".join(cli(*WORDS, MODELS).split())
    assert "they are computed in torch: tabtranselu epochs=1 width=8" in printed
    assert (
        "2 of 4 trials are identical" in printed
        and "Likely cause: it was computed in torch" in printed
    )
