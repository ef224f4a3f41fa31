"""Each conversion by itself. `tests/test_release_*.py` run whole commands on what was stored."""

import io
import json
import sys
import tarfile

import mlflow.pyfunc
import pandas as pd
import pytest
from mlflow.pyfunc import scoring_server

from tabtranselu import InputError
from tabtranselu.runners.records import migrations
from tabtranselu.runners.records.store import Store
from tests.processes import SAMPLES

DESCRIPTION = "mlflow.note.content"


@pytest.fixture
def release_0_2(tmp_path):
    with tarfile.open(SAMPLES / "release-0.2.0" / "stored.tar.xz") as archive:
        archive.extractall(tmp_path / "stored", filter="data")
    return tmp_path / "stored"


def test_a_cell_of_format_1_gets_the_id_in_its_folders_names(release_0_2):
    store = Store(release_0_2 / "results")
    cells = store.experiment("run").cells
    assert [cell.ours for cell in cells] == [True, False, False]
    keys = sorted(f"{cell.id}-{seed}" for cell in cells for seed in cell.seeds)
    assert keys == sorted(path.name for path in release_0_2.glob("results/trials/*"))
    for key in keys:
        record = store.read(key)
        assert key == f"{record.cell.id}-{record.seed}"
        assert record.cell.ours == record.cell.model.startswith("tabtranselu")


@pytest.mark.parametrize("text", ['{"format_version": 1, "cell": 7, "cells": [7]}', "[1]"])
def test_a_file_that_cannot_be_converted_is_damaged(release_0_2, text):
    store = Store(release_0_2 / "results")
    key = store.all_keys()[0]
    (store.folder / "trials" / key / "record.json").write_text(text)
    (store.folder / "run" / "experiment.json").write_text(text)
    with pytest.warns(match="is damaged"):
        assert store.read(key) is None
    with pytest.raises(InputError, match="is damaged"):
        store.experiment("run")


@pytest.mark.parametrize(
    ("note", "is_ours"),
    [
        ("best", True),
        ("worse; 1 of 3 failed: no memory", True),
        ("cannot tell; on its own 4 seeds", True),
        ("2 of 3 not run", True),
        ("the report", True),
        ("best, but see the ticket", False),
        ("", False),
    ],
)
def test_an_old_note_is_ours_only_if_we_could_have_written_it(note, is_ours):
    assert ("note" in migrations.mlflow_tags_written({"note": note})) == is_ours


@pytest.mark.parametrize(
    "old_line", ["[Open the report](#/1). Old.", "The report arrives when the command ends."]
)
def test_our_line_of_an_old_description_is_marked_and_kept(old_line):
    logged = {DESCRIPTION: f"Ann's line.\n{old_line}\nAnother."}
    tags = migrations.mlflow_description_tags(logged, "New.")
    assert tags["tabtranselu.description"] == tags["tabtranselu.earlier_description"] == old_line
    assert migrations.mlflow_description_tags(logged | tags, "New.") == {}
    assert migrations.mlflow_description_tags({DESCRIPTION: "Ann's line."}, "New.") == {}


def test_a_model_that_0_2_logged_answers_a_csv_request(release_0_2, monkeypatch):
    # Loading a model replaces MLflow's parser. This puts it back after the test.
    monkeypatch.setattr(scoring_server, "parse_csv_input", scoring_server.parse_csv_input)
    monkeypatch.setattr(sys, "path", list(sys.path))
    model = mlflow.pyfunc.load_model(str(release_0_2 / "logged"))
    rows = pd.DataFrame(json.loads((release_0_2 / "request.json").read_text()))
    request = io.StringIO(rows.to_csv(index=False))
    parsed = scoring_server.parse_csv_input(request, model.metadata.get_input_schema())
    expected = json.loads((release_0_2 / "expected.json").read_text())["logged"]
    assert list(model.predict(parsed)["probability_Yes"]) == pytest.approx(expected, abs=1e-5)
