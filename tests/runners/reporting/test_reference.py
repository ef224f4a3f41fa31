"""How a run is set against a reference, and against the paper. Nothing is trained."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from tabtranselu.errors import InputError
from tabtranselu.runners.analysis.results import Results
from tabtranselu.runners.records.store import Store
from tabtranselu.runners.reporting import (
    cautions,
    outputs,
    plots,
    reference,
    report,
    reproduction,
)
from tabtranselu.runners.reporting.content import Content
from tabtranselu.runners.reporting.names import Names
from tests.made_up import stored_experiment

TARGET = np.arange(8.0)


def report_folder(folder, rmse_by_seed, *, settings="{}", source="abc"):
    folder.mkdir()
    rows = [f"t,linear,{seed},{rmse},\n" for seed, rmse in rmse_by_seed.items()]
    (folder / "trials.csv").write_text("dataset,model,seed,rmse,accuracy\n" + "".join(rows))
    model = f"{settings}; source {source}; seeds {list(rmse_by_seed)}"
    provenance = {"models": {"linear (regression)": model}}
    (folder / "provenance.json").write_text(json.dumps(provenance))
    return folder


def test_only_the_shared_seeds_are_compared(tmp_path):
    ours = report_folder(tmp_path / "ours", {0: 1.0, 1: 2.0})
    theirs = report_folder(tmp_path / "theirs", {0: 1.0, 1: 2.0, 2: 9.0})
    assert reference.differences(ours, theirs).splitlines() == [
        f"This run shares 2 trials with the reference in {theirs}, on the seeds 0 and 1.",
        "The scores are identical in 2 of them.",
        "Not compared: 1 trial that only the reference has.",
    ]


def test_differences_are_given_in_figures_and_in_words(tmp_path):
    ours = report_folder(tmp_path / "ours", {0: 1.0, 1: 3.0}, settings='{"a": 1}', source="new")
    theirs = report_folder(tmp_path / "theirs", {0: 1.0, 1: 2.0, 2: 9.0})
    text = " ".join(reference.differences(ours, theirs).split())
    assert "t linear rmse 1 of 2 2.0000 1.5000 +0.5" in text
    assert "The scores are identical in 1 of them." in text
    assert text.endswith("The settings differ for linear. The code differs for linear.")


def test_runs_on_other_seeds_are_not_called_different(tmp_path):
    ours = report_folder(tmp_path / "ours", {100: 1.0})
    theirs = report_folder(tmp_path / "theirs", {0: 2.0})
    assert reference.differences(ours, theirs).startswith("Nothing can be compared")


def test_a_reference_needs_trials_but_no_provenance(tmp_path):
    with pytest.raises(InputError, match=r"has no trials\.csv"):
        reference.differences(tmp_path, tmp_path)
    trials = tmp_path / "trials.csv"
    trials.write_text("dataset,model,seed,rmse\nt,linear,0,1.5\n")
    assert "identical in 1 of them" in reference.differences(tmp_path, tmp_path)

    messages = {
        "a,b\n1,2\n": "has no column 'dataset'",
        "": "cannot be read",
        "dataset,model,seed\nt,linear,0\n": "has no column of scores",
        "dataset,model,seed,rmse\nt,linear,0,1\nt,linear,0,2\n": "lists a trial twice",
    }
    for text, message in messages.items():
        trials.write_text(text)
        with pytest.raises(InputError, match=message):
            reference.differences(tmp_path, tmp_path)


@pytest.fixture
def made_up(results):
    store = Store(results)
    return Results(stored_experiment(store, TARGET, {"near": TARGET + 1}), store)


def change_records(results, **changes):
    for result in results.cells:
        result.records[:] = [record.model_copy(update=changes) for record in result.records]


def test_the_page_counts_identical_trials(made_up, tmp_path, monkeypatch):
    monkeypatch.setattr(Content, "plots", lambda *_: iter(()))
    monkeypatch.setattr(reproduction, "reference_folder", lambda: tmp_path / "reference")
    change_records(made_up, predictions_digest="abc")
    first = report.publish(made_up)
    assert "Against the reference" not in first.html

    committed = shutil.copytree(first.folder, tmp_path / "reference" / "made-up")
    page = report.publish(made_up, keep_unchanged=True).html
    assert "2 of 2 trials are identical to the reference" in page
    assert str(committed) not in page

    (committed / "trials.csv").write_text("")
    assert "cannot be read" in report.build(made_up).html


def test_the_environment_leaves_out_what_each_model_says_of_itself(made_up):
    change_records(made_up, runtime={"reproducible": "yes", "cores": "2"})
    assert outputs.provenance(made_up)["environment"] == {"cores": "2"}


@pytest.mark.parametrize(("seed_count", "is_noted"), [(5, True), (10, False)])
def test_verdicts_on_few_seeds_have_a_note(made_up, seed_count, is_noted):
    (result,) = made_up.cells
    records = [
        result.records[0].model_copy(update={"seed": seed, "metrics": {"accuracy": 0.8}})
        for seed in range(seed_count)
    ]
    cell = result.cell.model_copy(update={"published": (0.8, 0.004)})
    result = replace(result, cell=cell, metric="accuracy", records=records)
    results = SimpleNamespace(
        cells=[result], by_dataset={}, standings={}, blends={}, experiment=made_up.experiment
    )
    notes = " ".join(cautions.notes(results, Names(made_up.experiment, readable=False)))
    assert (f"These verdicts rest on {seed_count} seeds" in notes) == is_noted


@pytest.mark.parametrize("losses", [["train_loss"], ["train_loss", "validation_loss"]])
def test_a_caption_names_a_dashed_line_only_if_there_is_one(made_up, losses):
    change_records(made_up, history=[{"epoch": 1, **dict.fromkeys(losses, 0.5)}])
    (plot,) = plots.training_plots(made_up.cells, Names(made_up.experiment, readable=True))
    assert ("dashed" in plot.caption) == ("validation_loss" in losses)
