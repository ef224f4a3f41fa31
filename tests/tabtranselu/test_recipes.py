import json
from dataclasses import FrozenInstanceError

import pytest

from tabtranselu import InputError, TabTranSELUClassifier, load_model, save_model
from tests.processes import SAMPLES

RELEASED = json.loads((SAMPLES / "release-0.2.0" / "interface.json").read_text())


@pytest.mark.parametrize(("name", "released"), [("plus", "parameters"), ("paper", "paper")])
def test_a_name_keeps_the_values_that_it_was_released_with(name, released):
    params = json.loads(json.dumps(TabTranSELUClassifier.from_recipe(name).get_params()))
    assert params.items() >= RELEASED[released].items()


def test_unknown_name():
    with pytest.raises(InputError, match="Did you mean 'plus'"):
        TabTranSELUClassifier.from_recipe("pluss")


def test_set_params_changes_nothing_that_was_fitted(churn, tmp_path):
    sizes = [16]
    model = TabTranSELUClassifier(epochs=4, members=2, head_layers=sizes, random_state=0)
    fitted = model.fit(churn[["amount", "country"]], churn["Churn"]).predict_proba(churn)
    sizes.append(3)
    model.set_params(tokens="sinusoid", member_average="logits", shrinkage=1e3, members=5, width=7)
    save_model(model, tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert (model.predict_proba(churn) == fitted).all()
    assert (loaded.predict_proba(churn) == fitted).all()
    assert loaded.recipe_ == model.recipe_ and loaded.shrinkage == 20
    with pytest.raises(FrozenInstanceError):
        model.recipe_.width = 3
    again = TabTranSELUClassifier.from_recipe(loaded.recipe_)
    assert (
        again.fit(churn[["amount", "country"]], churn["Churn"]).predict_proba(churn) == fitted
    ).all()
