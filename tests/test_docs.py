import re
import shlex
from pathlib import Path

import pandas as pd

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
    quickly = {"compare": ["--folds", 2, "--time-limit", 0.2, "--no-mlflow"]}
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


def test_the_readmes_ratings_are_the_references():
    ratings = pd.read_csv(ROOT / "results/reference/arena/ratings.csv")
    ratings = ratings.set_index(["model", "protocol", "tables"]).sort_index()
    for model, protocol, *shown in table_in("README.md", "Elo"):
        rows = (ratings.loc[model.strip("`"), protocol, own] for own in ("confirmation", "all"))
        assert shown == [f"{row.elo:.0f} ({row.low:.0f} to {row.high:.0f})" for row in rows]


def test_the_arenas_page_quotes_the_reference():
    reference = table_in("results/reference/arena/table.md", "other model")
    for row in table_in("docs/arena.md", "Against"):
        assert [row[0].replace("`", ""), *row[1:]] in reference


def test_the_recipes_ablation_is_the_references():
    trials = pd.read_csv(ROOT / "results/reference/ablation/trials.csv")
    trials["loss"] = trials["log_loss"].fillna(trials["rmse"])
    losses = trials.pivot_table("loss", "model", "dataset")[["bank_balanced", "phoneme", "abalone"]]
    rises = (100 * (losses / losses.loc["tabtranselu_memory"] - 1)).round(1)
    rows = table_in("docs/recipe.md", "Ablation")
    shown = {name: [float(cell.strip("%")) for cell in cells] for name, *cells in rows}
    assert shown == rises.drop("tabtranselu_memory").T.to_dict("list")


def test_the_readmes_speeds_are_those_of_the_page_on_speed():
    bullet = re.search(r"\*\*Speed\.\*\*(.*?)See ", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    headlines = re.findall(r"\*\*(\d+\.\d+)×\*\*", (ROOT / "docs" / "speed.md").read_text())
    fit, prediction, recipe = (f"{float(figure):.1f}" for figure in headlines[:3])
    assert re.findall(r"\d+\.\d+", bullet) == [fit, prediction, recipe]


def test_the_recipes_page_quotes_the_leaderboard():
    trials = pd.read_csv(ROOT / "results/reference/leaderboard/trials.csv")
    trials["loss"] = trials["log_loss"].fillna(trials["rmse"])
    means = trials.groupby(["model", "dataset"])[["loss", "cpu_seconds"]].mean()
    ours, theirs = means.loc["tabtranselu_plus"], means.loc["catboost"]
    wins, share = (ours < theirs)["loss"].sum(), (ours.sum() / theirs.sum())["cpu_seconds"]
    assert f"on {wins} of the 10, in {share:.2f} of" in (ROOT / "docs" / "recipe.md").read_text()
