import inspect
import json
import re
from dataclasses import FrozenInstanceError, asdict

import pytest

from tabtranselu import InputError, TabTranSELUClassifier, load_model, save_model
from tabtranselu.companions import COMPANIONS
from tabtranselu.recipes import DEFAULT_NAME, RECIPES
from tests.processes import ROOT, SAMPLES

RELEASED = json.loads((SAMPLES / "release-0.2.0" / "interface.json").read_text())


@pytest.mark.parametrize(("name", "released"), [("plus", "parameters"), ("paper", "paper")])
def test_a_name_keeps_the_values_that_it_was_released_with(name, released):
    params = json.loads(json.dumps(TabTranSELUClassifier.from_recipe(name).get_params()))
    assert params.items() >= RELEASED[released].items()


def test_the_later_names_differ_from_plus_only_as_released():
    plus = RECIPES["plus"].params()
    assert plus.items() >= {"encoder": True, "full_heads": False, "neighbours": 0}.items()
    assert plus.items() >= {"embedding_gain": 1, "layer_dropout": 0, "most_tokens": 0}.items()
    compact = plus | {"decoder": False, "most_tokens": 64}
    assert RECIPES["compact"].params() == compact
    assert RECIPES["memory"].params() == compact | {"neighbours": 32}


def test_the_quartet_keeps_its_values():
    """Saved models build their companions from this table, and reports name the recipe."""
    stored = json.loads((SAMPLES / "quartet.json").read_text())
    companions = {name: asdict(difference) for name, difference in COMPANIONS.items()}
    current = json.loads(json.dumps({"recipe": RECIPES["quartet"].params()} | companions))
    for name, values in stored.items():
        assert current[name].items() >= values.items()


def test_the_defaults_are_the_recipe_that_is_named_as_the_default():
    named = TabTranSELUClassifier.from_recipe(DEFAULT_NAME)
    assert TabTranSELUClassifier().get_params() == named.get_params()


def test_the_page_on_estimators_has_the_parameters_that_matter_first():
    page = (ROOT / "docs" / "estimators.md").read_text()
    section = page.partition("## Parameters")[2].partition("\n## ")[0]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\| `[^|]*", section)))
    parameters = list(inspect.signature(TabTranSELUClassifier).parameters)
    assert listed and listed == parameters[: len(listed)]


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
    assert loaded.recipe_ == model.recipe_ and loaded.shrinkage == 5
    with pytest.raises(FrozenInstanceError):
        model.recipe_.width = 3
    again = TabTranSELUClassifier.from_recipe(loaded.recipe_)
    assert (
        again.fit(churn[["amount", "country"]], churn["Churn"]).predict_proba(churn) == fitted
    ).all()
