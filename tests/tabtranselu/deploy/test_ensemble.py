"""Any model, saved and loaded with no code in the file."""

import zipfile

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn.dummy import DummyRegressor
from sklearn.preprocessing import FunctionTransformer

from tabtranselu import InputError, Predictor, Schema, export_onnx, load_model
from tabtranselu.baselines.protocols import Member
from tabtranselu.deploy import archive
from tabtranselu.deploy.ensemble import Ensemble, Part
from tabtranselu.runners.data.labelled import own_frame
from tabtranselu.runners.data.own import FRAME
from tabtranselu.runners.data.specs import DatasetSpec, SplitSpec
from tabtranselu.runners.trials import config, models
from tabtranselu.runners.trials.final import Candidate, FinalFit
from tests.processes import SAMPLES

QUICK = {"epochs": 1, "iterations": 5, "n_estimators": 5, "max_iter": 5}
NAMES = ["catboost", "lightgbm", "xgboost_native", "random_forest", "linear", "mlp_scaled", "svm"]
NAMES += ["knn", "majority", "tabtranselu"]
NETWORKS = ["resnet", "ft_transformer", "tabm", "tabtransformer", "saint", "transtab"]
NETWORKS += ["excelformer"]
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def specs():
    with config.composer() as composer:
        return {
            name: composer.job([f"model={name}"]).model for name in [*NAMES, *NETWORKS, "realmlp"]
        }


def candidate(spec, final, protocol="default", weight=1.0):
    setup = models.resolve(spec, final.table.dataset.task, models.Budget(protocol=protocol))
    taken = models.parameter_names(setup.estimator["_target_"])
    quick = [name for name in QUICK if name in taken]
    setup.estimator.update({name: QUICK[name] for name in quick[:1]})
    return Candidate(name=spec.name, setup=setup, weight=weight)


def saved(final, candidates, path):
    predictor = final.train(candidates).predictor
    predictor.save(path)
    return predictor


def final_for(table, target):
    spec = DatasetSpec(name="t", path=FRAME, target=target)
    return FinalFit(table=own_frame(table, spec, SplitSpec()), split=SplitSpec(), seed=100)


@pytest.mark.parametrize("target", ["Churn", "country", "amount"])
@pytest.mark.slow
def test_a_blend_of_every_kind_answers_as_it_did(target, specs, churn, tmp_path):
    final, names = final_for(churn[:80], target), NAMES + NETWORKS * (target == "Churn")
    parts = [candidate(specs[name], final, weight=1 / len(names)) for name in names]
    before = saved(final, parts, tmp_path / "m")
    Predictor.load(tmp_path / "m").save(tmp_path / "again")
    after, rows = Predictor.load(tmp_path / "again"), churn[80:120].assign(code="new", branch=None)
    features = before.schema.apply(rows)
    for old, new in zip(before.model.parts, after.model.parts, strict=True):
        np.testing.assert_allclose(
            new.answer(features), old.answer(features), 1e-6, err_msg=old.name
        )
    assert after.predict(rows)["prediction"].dtype == before.predict(rows)["prediction"].dtype
    kinds = {name.rpartition(".")[2] for name in zipfile.ZipFile(tmp_path / "m").namelist()}
    assert after.rows_held == 80  # the nearest neighbours' rows
    assert kinds == {"json", "safetensors", "cbm", "ubj", "txt", "skops"}
    with pytest.raises(InputError, match="(catboost|svm) cannot be written as ONNX"):
        export_onnx(after, tmp_path / "m.onnx")
    with pytest.raises(InputError, match="Predictor.load"):
        load_model(tmp_path / "m")


@pytest.mark.parametrize(
    ("target", "names"),
    [
        pytest.param(
            "Churn",
            ["lightgbm", "xgboost_native", "random_forest", "tabtranselu"],
            marks=pytest.mark.slow,
        ),
        ("country", ["lightgbm", "xgboost_native", "linear", "mlp_scaled"]),
        ("amount", ["lightgbm", "xgboost_native", "linear", "mlp_scaled"]),
        ("paid", ["catboost"]),
    ],
)
def test_onnx_of_a_blend_answers_as_it_does(target, names, specs, churn, tmp_path):
    table = churn
    if target == "paid":
        table = churn[["amount", "branch"]].assign(paid=churn["Churn"])
    final = final_for(table[:150], target)
    protocol = "default" if target == "country" else "bagged"
    weights = np.arange(1, len(names) + 1)
    parts = []
    for name, weight in zip(names, weights / weights.sum(), strict=True):
        part = candidate(specs[name], final, protocol, float(weight))
        if part.setup.bags:
            part.setup.estimator.update(width=8, decoder=False)
        parts.append(part)
    saved(final, parts, tmp_path / "m")
    predictor = Predictor.load(tmp_path / "m")
    export_onnx(predictor, tmp_path / "m.onnx")
    rows = table[150:].assign(code="new")
    (found,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, predictor.encode(rows))
    wanted = predictor.predict(rows)[predictor.outputs[-found.shape[1] :]]
    np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-5)


def constant_part(values, weight):
    members = []
    for value in values:
        estimator = DummyRegressor().fit([[0]], [value])
        members.append(Member(estimator, classes=0, present=None, scaler=None, timed_out=False))
    return Part(name="constant", weight=weight, prepare=None, members=members, libraries={})


def test_a_blend_of_bags_worked_out_by_hand(tmp_path):
    rows = pd.DataFrame({"size": [1.5, 2.5]})
    parts = [constant_part([8, 12], weight=0.25), constant_part([16, 24], weight=0.75)]
    Predictor(model=Ensemble(Schema.infer(rows), parts)).save(tmp_path / "m")
    predictor = Predictor.load(tmp_path / "m")
    assert list(predictor.predict(rows)["prediction"]) == [0.25 * 10 + 0.75 * 20] * 2
    assert list(predictor.model.disagreement(rows)) == [0.25**2 * 4 + 0.75**2 * 16] * 2


@pytest.mark.parametrize("name", NAMES[:3])
def test_a_booster_keeps_its_best_round(name, specs, churn, tmp_path):
    final = final_for(churn, "Churn")
    setup = models.resolve(specs[name], "classification", models.Budget(protocol="bagged"))
    setup.estimator.update({"learning_rate": 0.5, specs[name].dry_run: 25})
    before = saved(final, [Candidate(name=name, setup=setup)], tmp_path / "m").predict(churn)
    after = Predictor.load(tmp_path / "m").predict(churn)
    np.testing.assert_allclose(after["probability_Yes"], before["probability_Yes"], 1e-6)
    if name != "catboost":  # it checks its own answers
        export_onnx(Predictor.load(tmp_path / "m"), tmp_path / "m.onnx")


def test_a_file_that_names_a_function_is_refused(specs, churn, tmp_path):
    final = final_for(churn, "Churn")
    saved(final, [candidate(specs["linear"], final)], tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as old, zipfile.ZipFile(tmp_path / "bad", "w") as new:
        for name in old.namelist():
            other = skops.io.dumps(FunctionTransformer(print))
            new.writestr(name, other if name.endswith(".skops") else old.read(name))
    with pytest.raises(InputError, match="refused: it holds builtins.print"):
        Predictor.load(tmp_path / "bad")


def test_what_cannot_be_saved_is_known_before_training(specs, churn):
    final = final_for(churn, "Churn")
    assert final.obstacle(candidate(specs["knn"], final)) is None
    (other := candidate(specs["realmlp"], final)).setup.estimator["settings"] = {"act": "relu"}
    assert "realmlp cannot be saved: its settings" in final.obstacle(other)


@pytest.mark.parametrize(
    ("target", "columns"),
    [
        ("country", ["amount", "code", "branch", "Churn"]),
        ("amount", ["code", "branch", "Churn"]),
        ("Churn", ["amount"]),
    ],
)
def test_realmlp_as_arrays_answers_as_its_package(target, columns, specs, churn, tmp_path):
    table = churn[[*columns, target]].copy()
    table.loc[::7, columns[0]] = None
    final = final_for(table[:150], target)
    (own := candidate(specs["realmlp"], final)).setup.estimator["epochs"] = 8
    before, rows = saved(final, [own], tmp_path / "m"), table[150:].assign(code="new")
    Predictor.load(tmp_path / "m").save(tmp_path / "again")
    old, new = (p.predict(rows).iloc[:, -1] for p in (before, Predictor.load(tmp_path / "again")))
    assert old.std() > 0.001 * old.mean()
    np.testing.assert_allclose(new, old, 1e-4)


@pytest.mark.parametrize(
    ("name", "asked"), [("predictor-v3", {"interval": 0.8, "reasons": 1}), ("networks-v3", {})]
)
def test_a_stored_predictor_opens(name, asked):
    if name == "predictor-v3":
        pytest.importorskip("xgboost", "3.2")  # which saved it
    rows = pd.read_csv(SAMPLES / f"{name}.csv")
    found = Predictor.load(SAMPLES / f"{name}.tts").predict(rows, **asked)
    found = found.drop(columns="value_1", errors="ignore")  # that release had no such column
    pd.testing.assert_frame_equal(found, rows[list(found)], check_dtype=False)


@pytest.mark.parametrize(
    ("version", "told"),
    [("99.0", r"saved it: xgboost 99.0 \(here"), (xgboost.__version__, "damaged")],
)
def test_a_part_that_does_not_open_names_the_libraries_that_changed(version, told, tmp_path):
    with archive.opened(SAMPLES / "predictor-v3.tts") as sample:
        description = sample.description
    (part,) = (part for part in description["parts"] if "xgboost" in part["libraries"])
    description["parts"] = [part | {"libraries": {"xgboost": version}}]
    unknown = {name: b"{}" for name in sample.files if name.endswith(".ubj")}
    archive.Archive(description=description, files=unknown).write(tmp_path / "m.tts")
    with pytest.raises(InputError, match=told):
        Predictor.load(tmp_path / "m.tts")
