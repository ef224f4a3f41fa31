import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
ESTIMATORS = (ROOT / "docs" / "estimators.md").read_text()


def test_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", ESTIMATORS, re.DOTALL)[1], names := {})
    assert names["probabilities"].shape == (150, 3)


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
