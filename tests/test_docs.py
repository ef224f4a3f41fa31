import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from scripts import interface
from tabtranselu.runners.analysis import evaluation

ROOT = Path(__file__).parents[1]
ESTIMATORS = (ROOT / "docs" / "estimators.md").read_text()


def test_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", ESTIMATORS, re.DOTALL)[1], names := {})
    assert names["probabilities"].shape == (150, 3)


def test_python_path_from_comparison_to_evaluation(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(evaluation, "_RESAMPLES", 9)
    page = (ROOT / "docs" / "deploying.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert "reason_3" in names["answers"] and "on 284 rows" in capsys.readouterr().out


def test_python_comparison_with_an_estimator_and_a_scorer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "your-table.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert list(names["comparison"].scores.index) == ["linear", "stump"]


def test_the_tutorials_commands_run(cli, tmp_path, monkeypatch):
    """With little time to train, so their figures are not the page's."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(evaluation, "_RESAMPLES", 9)
    page = (ROOT / "docs" / "tutorial.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    commands = [
        shlex.split(line) for line in re.findall(r"^\$ tabtranselu (.*)", page, re.MULTILINE)
    ]
    assert [words[0] for words in commands] == ["compare", "fit", "evaluate", "explain", "predict"]
    quickly = {"compare": ["--folds", 2, "--time-limit", 1.5, "--no-mlflow"]}
    printed = [cli(*words, *quickly.get(words[0], [])) for words in commands]
    assert "finished comparison" in printed[1] and "To serve it" in printed[1]
    assert "reason_2" in Path("answers.csv").read_text().partition("\n")[0]


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target, part in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
            assert (path := page.parent / (target or page.name)).exists(), f"{page.name}: {target}"
            if part:
                titles = re.findall(r"(?m)^#+ (.*)", path.read_text().lower())
                anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert part in anchors, f"{page.name}: {target}#{part}"


def test_the_reference_page_is_that_of_the_docstrings():
    assert interface.PAGE.read_text() == interface.page(), "Run python scripts/interface.py"


def table_in(page, corner):
    pattern = rf"(?m)^ *\| {corner}.*\n.*\n((?: *\|.*\n)+)"
    table = re.search(pattern, (ROOT / page).read_text())
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in table[1].splitlines()]


def test_the_readmes_table_2_is_the_references():
    summary = pd.read_csv(ROOT / "results/reference/table2/summary.csv")
    cells = summary[summary["metric"] == "accuracy"].set_index(["model", "dataset"])
    models = [
        "tabtranselu",
        "logreg",
        "random_forest",
        "xgboost",
        "mlp",
        "tabtransformer",
        "majority",
    ]
    for model, (_, *shown) in zip(models, table_in("README.md", "Accuracy"), strict=True):
        wanted = []
        for dataset in ("adult", "bank_balanced", "bank"):
            cell = cells.loc[model, dataset]
            wanted.append(f"{cell['mean']:.3f} ± {cell['std']:.3f}")
            if dataset != "bank":
                known = pd.notna(cell["verdict"])
                wanted += [f"{cell['published_mean']:.3f}", cell["verdict"]] if known else ["", ""]
        assert shown == wanted, model
    matches = (cells["verdict"] == "matches").sum()
    assert f"{matches} of its 12 Table 2 cells match" in (ROOT / "README.md").read_text()


def markdown_tables(text):
    """Each table as a list of rows, and each row as a set of (heading, cell)."""
    tables = []
    for table in re.findall(r"(?m)(?:^ *\|.*\n)+", text):
        plain_lines = re.sub(r"[`*\\]", "", table).splitlines()
        header, _, *rows = (re.split(r" *\| *", line.strip())[1:-1] for line in plain_lines)
        tables.append([set(zip(header, row, strict=True)) for row in rows])
    return tables


@pytest.mark.parametrize(
    ("page", "experiment"),
    [("README.md", "arena"), ("docs/arena.md", "arena"), ("docs/recipe.md", "ablation")],
)
def test_ratings_are_quoted_from_the_reference(page, experiment):
    """A page may leave out rows and columns, but each of its tables is part of one table there."""
    text = (ROOT / page).read_text()
    reference = ROOT / "results" / "reference" / experiment
    if not reference.exists():
        assert f"TO FILL: the figures of results/reference/{experiment}" in text
        pytest.skip("the reference has not been run")
    assert "TO FILL" not in text
    stored_tables = markdown_tables((reference / "table.md").read_text())
    quoted_tables = [rows for rows in markdown_tables(text) if "Elo" in "".join(dict(rows[0]))]
    assert quoted_tables
    for quoted in quoted_tables:
        assert any(is_part_of(quoted, stored) for stored in stored_tables), quoted


def is_part_of(quoted, stored):
    return all(any(row <= stored_row for stored_row in stored) for row in quoted)


def test_the_readmes_speeds_are_those_of_the_page_on_speed():
    bullet = re.search(r"\*\*Speed\.\*\*(.*?)See ", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    headlines = re.findall(r"\*\*(\d+\.\d+)×\*\*", (ROOT / "docs" / "speed.md").read_text())
    fit, prediction, recipe = (f"{float(figure):.1f}" for figure in headlines[:3])
    assert re.findall(r"\d+\.\d+", bullet) == [fit, prediction, recipe]
