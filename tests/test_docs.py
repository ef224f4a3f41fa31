import re
import shlex
from pathlib import Path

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
    assert "reason_3" in names["answers"] and "On 284 rows" in capsys.readouterr().out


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
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
