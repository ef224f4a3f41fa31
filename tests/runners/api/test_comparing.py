import polars as pl
import pytest

import tabtranselu
from tabtranselu import InputError, Predictor
from tabtranselu.runners.analysis import evaluation


def test_compare_fit_and_evaluate(churn, cli, tmp_path, monkeypatch, capsys):
    frame = churn.assign(Churn=(churn["Churn"] == "Yes").astype(int))
    asked = {"models": ["linear", "majority"], "repeats": 1, "workers": 1}
    found = tabtranselu.compare(frame[:150], target="Churn", **asked)
    assert found.scores["standing"].to_dict() == {"linear": "best", "majority": "worse"}
    assert (
        repr(found).startswith("linear is best") and "Linear model is best" in found._repr_html_()
    )
    tabtranselu.compare(pl.from_pandas(frame[:150]), target="Churn", **asked)
    assert "10 finished, 0 to run" in capsys.readouterr().out
    assert "0 with faults" in cli("verify")
    found.fit(threshold="f1", positive=1).save(tmp_path / "m")
    predictor = Predictor.load(tmp_path / "m")
    later = frame[150:]
    answers = predictor.predict(later)
    is_alarm = answers["probability_1"] >= predictor.threshold.probability
    assert (answers["prediction"] == is_alarm).all()
    assert (answers["prediction"] == later["Churn"]).mean() > 0.7  # the true rule gets 0.76
    margin = later["amount"] / 1500 + 2 * (later["country"] == "NA") - 3.5  # the noise has sd 1
    is_clear = margin.abs() > 1
    assert is_clear.sum() > 20
    assert (answers["prediction"] == (margin > 0))[is_clear].all()
    monkeypatch.setattr(evaluation, "_RESAMPLES", 12)
    scored = tabtranselu.evaluate(predictor, frame[150:], by="country")
    assert scored.scores["score"]["roc_auc"] > 0.85 and scored.by["rows"].sum() == 50
    assert "on 50 rows" in scored.answer
    assert "linear has" in scored.answer and "Linear model has" in scored._repr_html_()
    with pytest.raises(InputError, match="Did you mean 'linear'"):
        found.fit("liner")


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"target": "Chrun"}, "Did you mean"),
        ({"protocol": "bag"}, "protocol"),
        ({"target": [1]}, "name"),
    ],
)
def test_refusals(asked, message, churn):
    with pytest.raises(InputError, match=message):
        tabtranselu.compare(churn, **{"target": "Churn", "models": ["linear"]} | asked)
