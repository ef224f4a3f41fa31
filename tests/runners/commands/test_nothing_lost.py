"""No command destroys what it did not write."""

import os
import shutil
import signal
import stat
import time
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest

import tabtranselu
from tabtranselu import InputError, Predictor
from tabtranselu.runners.analysis import evaluation
from tabtranselu.runners.cli import main
from tabtranselu.runners.files.formats import TableFile
from tabtranselu.runners.reporting import evaluation as reporting
from tests import tables
from tests.processes import Command, wait_for

QUICK = ["--set", "epochs=1", "--set", "members=1", "--set", "companions=[]"]
QUICK += ["--set", "generated_features=0", "--set", "screening=false"]
COMPARE = ["--target", "Churn", "--models", "majority", "--seeds", 1, "--no-mlflow"]
FIT = ["fit", "t.csv", "--target", "Churn", *QUICK, "--out"]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A folder with a table and its model."""
    folder = tmp_path_factory.mktemp("fitted")
    with chdir(folder):
        tables.churn()[["branch", "amount", "Churn"]].to_csv("t.csv", index=False)
        assert main([*FIT, "m.tts"]) == 0
    return folder


@pytest.fixture(autouse=True)
def in_own_copy(fitted, tmp_path, monkeypatch, request):
    shutil.copytree(fitted, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(evaluation, "_RESAMPLES", 6)
    if not request.node.get_closest_marker("plots"):
        monkeypatch.setattr(reporting, "_plots", lambda found: ())


@pytest.mark.plots
def test_evaluate_beside_the_users_own_files(cli):
    Path("plots").mkdir()
    for name in ("plots/mine.png", "plots/1-intro.pdf", "by.csv"):
        Path(name).write_text("mine")
    pd.read_csv("t.csv").eval("amount = amount + 0.125").to_csv("new.csv", index=False)
    before = files()
    for _ in range(2):
        cli("evaluate", "m.tts", "new.csv", "--out", ".")
    assert before.items() <= files().items() and Path("plots/1-roc.pdf").exists()


@pytest.mark.parametrize(
    ("existing", "words"),
    [
        ("q3/scores.csv", ["evaluate", "m.tts", "q3/scores.csv", "--out", "q3"]),
        ("q3/learning.csv", ["explain", "m.tts", "q3/learning.csv", "--out", "q3"]),
        ("q3/by.csv", ["evaluate", "m.tts", "t.csv", "--by", "branch", "--out", "q3"]),
        ("q3/report.html", ["evaluate", "m.tts", "t.csv", "--out", "q3"]),
        ("q3/columns.png", ["explain", "m.tts", "--out", "q3"]),
        ("other.csv", [*FIT, "other.csv"]),
        ("other.csv", ["predict", "m.tts", "t.csv", "--out", "other.csv"]),
        ("other.csv", ["export", "m.tts", "--out", "other.csv"]),
        ("m.onnx", ["export", "m.tts"]),
        ("other.csv", ["evaluate", "m.tts", "t.csv", "--out", "other.csv"]),
        ("results/compare-t/summary.csv", ["compare", "t.csv", *COMPARE]),
        ("results/mine/experiment.json", ["compare", "t.csv", *COMPARE, "--name", "mine"]),
    ],
)
def test_a_users_file_in_the_way_is_refused_and_nothing_changes(existing, words, cli):
    Path(existing).parent.mkdir(parents=True, exist_ok=True)
    Path(existing).write_bytes(Path("t.csv").read_bytes())
    before = files()
    assert existing in cli(*words, status=2)
    assert files() == before


def test_python_refuses_too():
    model = tabtranselu.load_model("m.tts")
    before = files()
    for write in (tabtranselu.save_model, tabtranselu.export_onnx, Predictor.save):
        with pytest.raises(InputError, match="not replaced"):
            write(Predictor.of(model) if write is Predictor.save else model, "t.csv")
    assert files() == before


@pytest.mark.usefixtures("blank_figures")
def test_one_commands_output_is_safe_from_another(cli):
    cli("predict", "m.tts", "t.csv", "--out", "scores.csv")
    cli("explain", "m.tts", "--out", "why")
    before = files()
    cli("evaluate", "m.tts", "t.csv", "--out", ".", status=2)
    cli("predict", "m.tts", "t.csv", "--out", "why/learning.csv", status=2)
    cli(*FIT, "scores.csv", status=2)
    assert files() == before


@pytest.mark.parametrize("name", ["p.csv", "p.tsv", "p.parquet"])
def test_predictions_are_replaced_with_or_without_the_ledger_unless_edited(name, cli):
    cli("predict", "m.tts", "t.csv", "--out", name)
    cli("predict", "m.tts", "t.csv", "--out", name, "--reasons", 1)
    Path(".tabtranselu-outputs").unlink()
    cli("predict", "m.tts", "t.csv", "--out", name, "--id", "branch")
    Path(name).write_bytes(Path(name).read_bytes() + b"checked by me\n")
    assert "changed since" in cli("predict", "m.tts", "t.csv", "--out", name, status=2)


@pytest.mark.parametrize("target", ["Churn", "amount"])
@pytest.mark.parametrize(
    "header", ["id,prediction", "prediction,lower", "prediction,probability_1"]
)
def test_another_programs_predictions_are_not_ours(header, target, cli):
    cli(*FIT, "m.tts", "--target", target)
    Path("mine.csv").write_text(text := f"{header}\n1,0.123456789012345\n")
    cli("predict", "m.tts", "t.csv", "--out", "mine.csv", status=2)
    assert Path("mine.csv").read_text() == text


def test_a_link_that_leads_in_a_circle_is_refused(cli):
    Path("p.csv").symlink_to("p.csv")
    assert "circle" in cli("predict", "m.tts", "t.csv", "--out", "p.csv", status=2)


def test_a_model_keeps_its_mode_and_its_link_and_a_damaged_one_is_fitted_again(cli):
    Path("m.tts").chmod(0o600)
    Path("latest.tts").symlink_to("m.tts")
    os.truncate("m.tts", 200)
    cli(*FIT, "latest.tts")
    assert Path("latest.tts").is_symlink() and Predictor.load("m.tts").target == "Churn"
    assert stat.S_IMODE(Path("m.tts").stat().st_mode) == 0o600


def test_reports_on_other_tables_are_all_kept(cli, churn, results):
    for year, rows in (("2023", churn[:100]), ("2024", churn[100:])):
        Path(year).mkdir()
        rows.to_csv(f"{year}/sales.csv", index=False)
    cli("compare", "2023/sales.csv", *COMPARE)
    first = (results / "compare-sales" / "report.html").read_bytes()
    assert "compare-sales-2/report.html" in cli("compare", "2024/sales.csv", *COMPARE)
    other_target = cli("compare", "2023/sales.csv", *COMPARE, "--target", "amount")
    assert "compare-sales-3/report.html" in other_target
    churn[50:].to_csv("2024/sales.csv", index=False)  # the same command, on a file that has grown
    assert "compare-sales-2/report.html" in cli("compare", "2024/sales.csv", *COMPARE)
    assert (results / "compare-sales" / "report.html").read_bytes() == first

    asked = {"models": ["majority"], "folds": 2, "repeats": 1}
    frames = (churn[:100], churn[100:], churn[:100])
    names = [tabtranselu.compare(rows, "Churn", **asked).folder.name for rows in frames]
    assert names == ["compare-table", "compare-table-2", "compare-table"]


def test_the_evaluation_of_another_file_is_kept(cli):
    pd.read_csv("t.csv")[:100].to_csv("later.csv", index=False)
    cli("evaluate", "m.tts", "t.csv")
    first = Path("m-evaluated/scores.csv").read_text()
    for _ in range(2):
        cli("evaluate", "m.tts", "later.csv")
    assert Path("m-evaluated/scores.csv").read_text() != first
    assert [path.read_text() for path in Path("m-evaluated").glob("*/*/scores.csv")] == [first]


def test_a_report_leaves_the_users_files_and_edits_alone(cli, results):
    cli("compare", "t.csv", *COMPARE)
    folder = results / "compare-t"
    (folder / "plots").mkdir()
    for name in ("plots/mine.pdf", "ratings.csv"):
        (folder / name).write_text("mine")
    cli("report")
    (folder / "table.tex").write_text("mine")
    assert "table.tex has been changed" in cli("compare", "t.csv", *COMPARE, status=2)
    for name in ("plots/mine.pdf", "ratings.csv", "table.tex"):
        assert (folder / name).read_text() == "mine"


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGQUIT, signal.SIGKILL])
def test_a_signal_during_predict_leaves_no_partial_file(number, tmp_path_factory):
    begun = tmp_path_factory.mktemp("signal") / "begun"
    chunks = TableFile.chunks

    def slow_chunks(file):
        yield from chunks(file)
        begun.touch()
        time.sleep(60)

    def prepare():
        TableFile.chunks = slow_chunks
        if number != signal.SIGKILL:  # under `nohup` or `&`, the tests start with some ignored
            signal.signal(number, signal.SIG_DFL)

    before = files()
    command = Command("predict", "m.tts", "t.csv", "--out", "p.csv", prepare=prepare)
    wait_for(begun.exists)
    os.kill(command.pid, number)
    status, printed = command.finish(20)
    assert status == (-number if number == signal.SIGKILL else 128 + number)
    assert "Traceback" not in printed and files() == before


def test_the_report_on_another_kind_of_split_is_kept():
    def folder_name(**split):
        comparison = tabtranselu.compare("t.csv", "Churn", models=["majority"], seeds=1, **split)
        return comparison.folder.name

    by_branch = {"split": "group", "split_column": "branch"}
    assert folder_name() == "compare-t"
    assert folder_name(**by_branch) == "compare-t-2"
    assert folder_name(split="stratified") == "compare-t"
    assert folder_name(**by_branch) == "compare-t-2"
