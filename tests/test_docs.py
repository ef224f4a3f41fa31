"""The manual's examples run, its links lead somewhere, and its figures are the references'.

A `python` block is run, and a `text` block after it is what it prints. A `console` block has
commands with their output. A `py` block is a fragment, and an `sh` block is only parsed.
"""

import re
import shlex
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold

from scripts import interface
from tabtranselu import TabTranSELUClassifier, TabTranSELURegressor, Validation
from tabtranselu.runners import command_line
from tabtranselu.runners.analysis import elo, evaluation
from tabtranselu.runners.data import tabarena
from tests.processes import forget_users_modules

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]

# The pages of one group run in order, in one folder, because the later use the earlier one's files.
PAGES_WITH_EXAMPLES = [
    ["tutorial", "outputs"],
    ["your-table", "privacy"],
    ["new-model", "records"],
    ["deploying"],
    ["paper"],
    ["tables"],
    ["estimators"],
    ["recipe"],
    ["engine"],
]
# Long examples, and those that need a download, run with these replacements.
REDUCTIONS = {
    "--repeats 1": "--folds 2 --protocol default --time-limit 1.5",
    "--model blend": "--model blend --models lightgbm,linear --time-limit 2",
    " --mlflow": "",  # logging and serving have their own tests
    '"lightgbm"], repeats=1': '"majority"], folds=2, workers=1',
    "dataset=bank_balanced": "dataset=breast_cancer seeds=2",
    "tabarena:development": "tabarena:QSAR_fish_toxicity",
}
# The output of these pages can differ in more than its numbers, when reduced or on another machine.
PAGES_WITH_OTHER_OUTPUT = {"tutorial", "paper", "engine"}
QUICK_FLAGS = {
    "compare": ["--no-mlflow", "--workers", "1"],
    "run": ["mlflow=false", "workers=1"],
    "reproduce": ["mlflow=false", "workers=1"],
    "rank": ["mlflow=false", "workers=1"],
}


def code_blocks(page):
    """Each fenced block as its language and its text, with continued lines joined."""
    text = page.read_text().replace("\\\n", "")
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text)


def reduced(example):
    for original, replacement in REDUCTIONS.items():
        example = example.replace(original, replacement)
    return example


def wording(text):
    """The text without its numbers and its layout, which differ between machines."""
    return " ".join(re.sub(r"[-+]?\d[\d.,]*|-{2,}", " ", text).split())


def assert_shows(shown, printed):
    for line in shown.splitlines():
        if line != "...":
            assert wording(line) in wording(printed), f"The manual has:\n{line}\nNow:\n{printed}"


def run_console_block(block, cli, *, check_output):
    for command, shown in re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |\Z)", block):
        program, *words = shlex.split(reduced(command))
        if program == "make":  # the whole of Table 2: see the test of the paper's page
            continue
        if program == "head":
            printed = Path(words[-1]).read_text()
            shown = shown.splitlines()[0]
        else:
            status = 2 if shown.startswith("Error") else 0
            printed = cli(*words, *QUICK_FLAGS.get(words[0], []), status=status)
        if check_output and reduced(command) == command:
            assert_shows(shown, printed)


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """An empty folder beside docs/example, with a made-up stand-in for one of TabArena's tables."""
    monkeypatch.chdir(tmp_path)
    Path("docs").symlink_to(ROOT / "docs")
    table = tabarena.tables()["QSAR_fish_toxicity"]
    values = np.random.default_rng(100).normal(size=(table.rows, table.columns))
    rows = pd.DataFrame(values).add_prefix("x").assign(target=values[:, 0])
    Path("data/tabarena").mkdir(parents=True)
    rows.to_parquet("data/tabarena/QSAR_fish_toxicity.parquet")
    monkeypatch.setenv("TABTRANSELU_DATA", str(tmp_path / "data"))
    monkeypatch.setattr(evaluation, "_RESAMPLES", 9)
    monkeypatch.setattr(elo, "_RESAMPLES", 10)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    if sys.modules.pop("my_models", None):
        forget_users_modules()


@pytest.mark.filterwarnings("ignore:There are too few rows to promise")
@pytest.mark.slow
@pytest.mark.parametrize("pages", PAGES_WITH_EXAMPLES, ids=lambda pages: pages[0])
def test_examples_run_and_print_what_the_page_shows(pages, readers_folder, cli, capsys):
    for page in pages:
        names = {}
        printed = ""
        check_output = page not in PAGES_WITH_OTHER_OUTPUT
        for language, block in code_blocks(ROOT / "docs" / f"{page}.md"):
            if language == "csv":
                Path("orders.csv").write_text(block)
            elif language == "console":
                run_console_block(block, cli, check_output=check_output)
            elif language == "python":
                exec(reduced(block), names)
                printed = capsys.readouterr().out
            elif language == "text" and check_output:
                assert_shows(block, printed)


def test_no_page_with_examples_is_left_out():
    tested = {page for pages in PAGES_WITH_EXAMPLES for page in pages}
    long_runs = {"arena", "recipe", "rivals", "speed"}
    for page in PAGES:
        languages = {language for language, _ in code_blocks(page)}
        if languages & {"python", "console"}:
            assert page.stem in tested | long_runs, page.name


@pytest.mark.filterwarnings("ignore:The model is no better than a constant")
def test_the_estimators_fragments_run():
    random = np.random.default_rng(100)
    X = pd.DataFrame({"day": np.arange(100), "size": random.normal(size=100)})
    y = random.integers(0, 2, size=100)
    amounts = random.uniform(1, 9, size=100)
    classifier = partial(TabTranSELUClassifier, epochs=1, members=2)
    names = {
        "TabTranSELUClassifier": classifier,
        "TabTranSELURegressor": partial(TabTranSELURegressor, epochs=1, members=2),
        "Validation": Validation,
        "GroupKFold": GroupKFold,
        "model": classifier(),
        "X": X[:80],
        "y": y[:80],
        "X_later": X[80:],
        "y_later": y[80:],
        "customers": np.arange(80) // 2,
        **dict.fromkeys(["prices", "demand", "claims", "years"], amounts[:80]),
    }
    blocks = code_blocks(ROOT / "docs" / "estimators.md")
    fragments = [block for language, block in blocks if language == "py"]
    assert fragments
    for fragment in fragments:
        exec(fragment, names)


def test_every_command_has_flags_that_exist():
    for page in PAGES:
        for _, block in code_blocks(page):
            for command in re.findall(r"(?m)^(?:\$ )?tabtranselu (.*)", block):
                command_line.parse(shlex.split(command, comments=True))


def test_the_yaml_files_in_the_guide_are_those_of_the_example():
    blocks = code_blocks(ROOT / "docs" / "new-model.md")
    shown = {block for language, block in blocks if language == "yaml"}
    assert shown == {path.read_text() for path in ROOT.glob("docs/example/*/*.yaml")}


def test_the_papers_page_shows_the_references_answer():
    _, block = code_blocks(ROOT / "docs" / "paper.md")[0]
    answer = (ROOT / "results/reference/table2/answer.txt").read_text()
    assert answer.splitlines()[0] in block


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
    stored_tables = markdown_tables((reference / "table.md").read_text())
    quoted_tables = [rows for rows in markdown_tables(text) if "Elo" in "".join(dict(rows[0]))]
    assert quoted_tables
    for quoted in quoted_tables:
        assert any(is_part_of(quoted, stored) for stored in stored_tables), quoted


def test_the_rivals_gaps_are_quoted_from_the_reference():
    quoted = markdown_tables((ROOT / "docs/rivals.md").read_text())[0]
    stored = markdown_tables((ROOT / "results/reference/rivals/table.md").read_text())[0]
    assert len(quoted) == len(stored) and is_part_of(quoted, stored)


def is_part_of(quoted, stored):
    return all(any(row <= stored_row for stored_row in stored) for row in quoted)


def test_the_readmes_speeds_are_those_of_the_page_on_speed():
    bullet = re.search(r"\*\*Speed\.\*\*(.*?)See ", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    headlines = re.findall(r"\*\*(\d+\.\d+)×\*\*", (ROOT / "docs" / "speed.md").read_text())
    assert len(headlines) == 3
    assert re.findall(r"\d+\.\d+", bullet) == headlines
