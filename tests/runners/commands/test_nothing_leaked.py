"""What can be read from a file that is handed on, and what printed text can do."""

import io
import pickle
import re
import subprocess
import xml.etree.ElementTree
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import BaggingRegressor, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import tabtranselu
from tabtranselu import InputError, Predictor, TabTranSELURegressor
from tabtranselu.deploy.held_rows import rows_held
from tabtranselu.quoting import shell_word
from tabtranselu.runners.api import new_entities

QUICK = ["--set", "epochs=3", "--set", "members=2", "--set", "companions=[]"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def unpacked(content):
    """All of its bytes, with those of any zip in it, however deep."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"".join(unpacked(archive.read(name)) for name in archive.namelist())


def word(random, size):
    return "".join(random.choice(list("bcdfghjklmnpqrstvwz"), size))


def payroll(people=150, months=12):
    random = np.random.default_rng(100)
    staff = pd.DataFrame(
        {
            "employee_id": [
                f"E{number}" for number in random.permutation(90_000)[:people] + 10_000
            ],
            "badge no": random.permutation(9_000_000)[:people] + 1_000_000,
            "who": [f"{word(random, 5)} {word(random, 6)}".title() for _ in range(people)],
            "contact": [f"{word(random, 7)}@example.org" for _ in range(people)],
            "note": [f"is being treated for {word(random, 9)} since May" for _ in range(people)],
            "team": random.choice(["Sales", "Research", "Support"], people),
            "pay": random.normal(5_000, 900, people),
        }
    )
    table = staff.loc[staff.index.repeat(months)].reset_index(drop=True)
    table["hours"] = random.uniform(20, 40, len(table)).round(1)
    table["pay"] = (table["pay"] + random.normal(0, 50, len(table))).round(2)
    return table


def secrets_in(content, table):
    # Each secret is six or more printable characters, so the megabytes of weights need no search.
    content = b"\n".join(re.findall(rb"[ -~]{6,}", unpacked(content))).lower()
    private = table[["employee_id", "badge no", "who", "contact", "note"]].astype(str).stack()
    found = {text for text in set(private) if text.lower().encode() in content}
    whole_numbers = set(re.findall(rb"(?<![\d.])\d{7}(?!\d)", content))  # not a float's digits
    found = {text for text in found if not text.isdigit() or text.encode() in whole_numbers}
    # A note's own word, which a fragment of four letters would give away.
    words = {note.split()[4][:4] for note in table["note"]}
    return found | {word for word in words if f'"{word}"'.encode() in content}


@pytest.mark.parametrize(
    "model",
    [
        QUICK,
        ["--model", "tabtranselu_quartet", *QUICK],
        ["--model", "linear"],
    ],
    ids=["the recipe", "the recipe by name", "a rival"],
)
@pytest.mark.slow
def test_no_id_name_or_note_is_in_any_file(model, cli, results, monkeypatch):
    # One more fit, and not five, then tests the model on new people.
    monkeypatch.setattr(new_entities, "_ENOUGH_ENTITIES", 1)
    monkeypatch.setattr(new_entities, "ENOUGH_ROWS", 1)
    table = payroll()
    table.to_csv("t.csv", index=False)
    cli("fit", "t.csv", "--target", "pay", *model, "--out", "m.tts", "--mlflow")
    cli("export", "m.tts")
    (logged,) = results.glob("mlartifacts/*/artifacts/model")
    handed_on = [path for path in logged.rglob("*") if path.is_file() and "code" not in path.parts]
    for path in [Path("m.tts"), Path("m.onnx"), results / "mlflow.db", *handed_on]:
        assert not secrets_in(path.read_bytes(), table), path
    assert secrets_in(Path("t.csv").read_bytes(), table) >= {*table["employee_id"], *table["note"]}
    assert b"Research" in unpacked(Path("m.tts").read_bytes())
    # It still knows each person.
    answers = Predictor.load("m.tts").predict(table)["prediction"]
    assert np.corrcoef(answers, table["pay"])[0, 1] > 0.9


@pytest.mark.parametrize("dtype", [object, "category"])
def test_nor_in_what_python_saves(dtype):
    table = payroll(40).astype(dict.fromkeys(["employee_id", "who", "contact", "note"], dtype))
    model = TabTranSELURegressor(epochs=1, members=2).fit(table.drop(columns="pay"), table["pay"])
    tabtranselu.save_model(model, "m.tts")
    assert not secrets_in(Path("m.tts").read_bytes(), table)
    assert not secrets_in(pickle.dumps(model), table)
    assert set(model.all_embeddings()["categories/team"].index) == set(table["team"])


def places(rows):
    """A table on which a memory would be kept: only a place's position tells its price."""
    random = np.random.default_rng(100)
    east, north, price = random.random((150, 3))[random.integers(0, 150, rows)].T
    table = pd.DataFrame({"east": east, "north": north, "price": 1e4 * price})
    return table + random.normal(0, 1e-3, table.shape)


def test_the_default_holds_no_targets_and_does_not_grow_with_the_rows(cli):
    sizes = []
    for rows in (1_500, 12_000):
        (table := places(rows)).to_csv("t.csv", index=False)
        # The size varies with the networks and the features that are kept, so both are fixed.
        settings = ["--set", "epochs=3", "--set", "companions=[]", "--set", "generated_features=0"]
        cli("fit", "t.csv", "--target", "price", *settings, "--out", "m.tts")
        predictor = Predictor.load("m.tts")
        assert predictor.rows_held == 0 and len(predictor.intervals.lows) < 50
        assert not any("memory" in name for name in predictor.model.network_.state_dict())
        fitted = TabTranSELURegressor(epochs=1, companions=(), generated_features=0)
        fitted.fit(table[["east", "north"]], table["price"])
        sizes.append([Path("m.tts").stat().st_size, len(pickle.dumps(fitted))])
    assert sizes[1] == pytest.approx(sizes[0], rel=0.03)


@pytest.mark.slow
def test_best_and_blend_store_rows_only_for_a_model_that_is_named(cli):
    (table := places(600)).to_csv("t.csv", index=False)
    words = ["t.csv", "--target", "price"]
    cli("compare", *words, "--models", "knn,linear,majority", "--seeds", 1, "--no-mlflow")
    for wanted in ("best", "blend"):
        told = cli("fit", *words, "--model", wanted, "--out", "m.tts")
        assert "would store training rows: knn" in told and Predictor.load("m.tts").rows_held == 0
    for named in (["--model", "knn"], ["--model", "best", "--models", "knn,linear"]):
        assert "holds 600 training rows" in cli("fit", *words, *named, "--out", "m.tts")

    asked = {"folds": 2, "repeats": 1, "time_limit": 1.0, "protocol": "default"}
    found = tabtranselu.compare(table, "price", models=["svm", "tabtranselu_memory"], **asked)
    with pytest.raises(InputError, match="would store training rows: svm, tabtranselu_memory"):
        found.fit("best")
    assert found.fit("best", models=["svm"]).rows_held > 0


@pytest.mark.parametrize(
    ("estimator", "holds"),
    [
        (make_pipeline(StandardScaler(), KNeighborsRegressor()), True),
        (BaggingRegressor(SVR(), n_estimators=2), True),
        (GaussianProcessRegressor(), True),
        (RandomForestRegressor(3), False),
    ],
)
def test_rows_are_found_inside_other_estimators(estimator, holds):
    table = places(60)
    assert bool(rows_held(estimator.fit(table[["east", "north"]], table["price"]))) == holds


def as_the_shell_reads(text):
    done = subprocess.run(["bash", "-c", f"printf '%s\\0' {text}"], capture_output=True, check=True)
    return done.stdout.decode().split("\0")[:-1]


HOSTILE = ["it's $(echo RAN)", '`echo RAN` "x"; echo RAN', "-x\x1b[2J!\\'" + "y" * 90]


@pytest.mark.parametrize("name", [*HOSTILE, "a\nb\x9bé", ""])
def test_a_word_for_the_shell(name):
    assert as_the_shell_reads(shell_word(name)) == [name] and shell_word(name).isprintable()


@pytest.mark.parametrize("name", HOSTILE)
def test_printed_commands_are_safe_to_paste(name, churn, cli):
    churn.assign(**{name: churn["Churn"] + "!"}).to_csv(f"t{name}.csv", index=False)
    words = ["--target", "Churn", "--models", "linear,majority", "--seeds", 2, "--no-mlflow"]
    printed = cli("compare", f"t{name}.csv", *words, "--name", "x")
    assert printed.replace("\n", "").replace("\r", "").isprintable()
    hint = as_the_shell_reads(re.search(r"prediction time, use (.*)", printed)[1])
    assert "gives the target away" not in cli(
        "compare", f"t{name}.csv", *words, *hint, "--name", "x"
    )
    keep = as_the_shell_reads(re.search(r"tabtranselu (fit .*)", printed)[1])
    assert keep[1] == f"t{name}.csv"


@pytest.mark.plots
def test_control_characters_are_shown_as_text(churn, cli, monkeypatch):
    monkeypatch.setattr("tabtranselu.runners.analysis.evaluation._RESAMPLES", 6)
    table = churn[["country", "amount", "Churn"]].rename(columns={"country": "a\x1b[31m\nb"})
    table = table.replace({"DE": "D\x07\x9bE", "Yes": "Y\x08\ufffees"})
    table.to_parquet("t.parquet")
    printed = cli("fit", "t.parquet", "--target", "Churn", *QUICK, "--out", "m.tts")
    assert r"a\x1b[31m\nb" in printed
    printed += cli("explain", "m.tts", "t.parquet")
    table["amount"] += 0.125  # training rows would get no scores and no plots
    table.to_parquet("t.parquet")
    printed += cli("evaluate", "m.tts", "t.parquet", "--by", 1)
    printed += cli("evaluate", "m.tts", "t.parquet", "--by", "z", status=2)
    printed += repr(tabtranselu.evaluate(Predictor.load("m.tts"), table, by="1"))
    assert printed.replace("\n", "").isprintable()
    figures = list(Path("m-explained").glob("*.svg"))
    assert len(figures) == 4 and all(map(xml.etree.ElementTree.parse, figures))
