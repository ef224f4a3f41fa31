"""Every kind of page, as a browser shows it on a laptop and on a phone. Nothing is trained."""

import re
import shutil

import numpy as np
import pytest
import yaml
from playwright.sync_api import sync_playwright
from scipy.special import expit

from tabtranselu.runners.analysis import elo
from tabtranselu.runners.analysis.results import Results
from tabtranselu.runners.data.specs import DatasetSpec, DataSummary, SplitSpec
from tabtranselu.runners.environment import CONF
from tabtranselu.runners.paper.embeddings import EDUCATION
from tabtranselu.runners.records import keys
from tabtranselu.runners.records.specs import Cell, Code, Experiment, Setup
from tabtranselu.runners.records.store import Record, Store, scores_of
from tabtranselu.runners.reporting import report
from tabtranselu.runners.reporting.content import Content

pytestmark = pytest.mark.slow

LAPTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 720}
ROWS = 2000
SEEDS = (0, 1, 2, 3)
DATASETS = ("adult", "bank_balanced", "bank", "credit_g")
IN_TABARENA = dict(zip(DATASETS, ["anneal", "credit-g", "diabetes", "Diabetes130US"], strict=True))
# How far apart each model sets the classes. Those of equal skill differ only by chance.
SKILLS = {
    "tabtranselu": 1.2,
    "tabtranselu_memory_no_transformer (bagged)": 1.2,
    "xgboost_native": 0.7,
    "xgboost_native tune=8": 1.2,
    "tabtranselu_no_selu": 0.6,
    "tabtranselu_untrained": 0.1,
    "no decoder": 1.2,
    "mean pooling": 0.5,
    "knn n_neighbors=3": 0.6,
    "knn n_neighbors=30": 1.2,
    "tabm": 0.3,
}
FIELD = [
    "tabtranselu",
    "tabtranselu_memory_no_transformer (bagged)",
    "xgboost_native",
    "tabtranselu_untrained",
]
# For each kind of page: its models, its number of datasets, and the first table's deciding column.
KINDS = {
    "table2": (FIELD, 3, "verdict"),
    "table3": (["tabtranselu", "tabtranselu_no_selu"], 3, "Bank Marketing (all rows)"),
    "figures": (["tabtranselu", "tabtranselu_untrained"], 1, "verdict"),
    "sensitivity": (["tabtranselu", "no decoder", "mean pooling"], 2, "Bank Marketing (balanced)"),
    "changes": (["tabtranselu", "no decoder", "mean pooling"], 3, "Bank Marketing (all rows)"),
    "tuned": (["xgboost_native", "xgboost_native tune=8"], 1, "seconds"),
    "ranking": (FIELD, 4, "standing"),
    "arena": ([*FIELD, "tabm"], 4, "Elo"),
    "demo": (FIELD, 2, "Bank Marketing (balanced): accuracy"),
    "sweep": (["knn n_neighbors=3", "knn n_neighbors=30"], 1, "standing"),
    "compare": (FIELD, 1, "standing"),
}


def made_up_cell(store, dataset, model):
    """Store four folds of a model's predictions. A trial takes as many seconds as its place."""
    place = DATASETS.index(dataset) + 1
    title = yaml.safe_load((CONF / "dataset" / f"{dataset}.yaml").read_text())["title"]
    cell = Cell(
        dataset=dataset,
        model=model,
        spec=DatasetSpec(name=dataset, title=title, target="y", path="t.csv"),
        data=DataSummary(
            task="classification", fingerprint=dataset, rows=ROWS, features=3, classes=("a", "b")
        ),
        split=SplitSpec(folds=len(SEEDS)),
        setup=Setup(
            estimator={},
            tune=8 if "tune=8" in model else 0,
            protocol="bagged" if "(bagged)" in model else "default",
        ),
        code=Code(source="s", libraries={}),
        seeds=SEEDS,
        id=f"made{place}-up{list(SKILLS).index(model)}",
        swept=dict(re.findall(r"(n_neighbors)=(\d+)", model)),
        ours=model.startswith("tabtranselu"),
    )
    random = np.random.default_rng([100, place, list(SKILLS).index(model)])
    for seed, key in keys.trial_keys(cell).items():
        arrays = made_up_arrays(random, SKILLS[model], seed)
        record = Record(
            key=key,
            seed=seed,
            experiment="made-up",
            cell=cell,
            metrics=scores_of(arrays),
            times={"cpu_seconds": place},
            train_rows=ROWS - len(arrays["y_true"]),
            test_rows=len(arrays["y_true"]),
            tuning={"candidates": [{}] * 8, "best": 1} if cell.setup.tune else None,
            finished_at=0,
        )
        store.write(record, arrays)
    return cell


def made_up_arrays(random, skill, seed):
    test_rows = np.arange(seed, ROWS, len(SEEDS))
    classes = test_rows // len(SEEDS) % 2
    chances = expit(2 * skill * (skill * (2 * classes - 1) + random.normal(size=len(classes))))
    return {
        "test_rows": test_rows,
        "y_true": classes,
        "predictions": np.column_stack([1 - chances, chances]),
        "embeddings/categories/education": random.normal(size=(len(EDUCATION), 4)),
        "labels/categories/education": np.array(EDUCATION),
        "embeddings/columns": random.normal(size=(3, 4)),
        "labels/columns": np.array(["education", "education-num", "age"]),
    }


def made_up_experiment(kind, store, cells):
    """An experiment with the title, sections, metric and notes of its config, if it has one."""
    models, dataset_count, _ = KINDS[kind]
    chosen = []
    for dataset in DATASETS[:dataset_count]:
        for model in models:
            if model == "tabm" and dataset != "adult":
                continue
            if (dataset, model) not in cells:
                cells[dataset, model] = made_up_cell(store, dataset, model)
            cell = cells[dataset, model]
            is_published = model == "tabtranselu" and dataset != "bank"
            if is_published and kind in ("table2", "table3", "figures"):
                cell = cell.model_copy(update={"published": (0.7, 0.004)})
            if kind == "arena":
                changes = {"tabarena_table": IN_TABARENA[dataset], "seeds": (0,)}
                cell = cell.model_copy(update=changes)
            chosen.append(cell)

    config = CONF / "experiment" / f"{kind}.yaml"
    settings = yaml.safe_load(config.read_text()) if config.exists() else {}
    if kind in ("ranking", "changes"):  # these are named after their section
        settings = {"sections": [kind], "metric": "log_loss"}
    settings["notes"] = [note["text"] for note in settings.get("notes", [])]
    kept = settings.keys() & {"title", "sections", "metric", "notes"}
    return Experiment(name=kind, cells=chosen, **{name: settings[name] for name in kept})


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """A function that opens a kind of page at a size, in one browser for all of these tests."""
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("needs chromium")
    folder = tmp_path_factory.mktemp("pages")
    store = Store(folder / "results")
    cells = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Content, "plots", lambda *_: iter(()))
        patch.setattr(elo, "_RESAMPLES", 10)
        patch.setattr(elo, "FEWEST_TABLES_TO_RESAMPLE", 3)
        for kind in KINDS:
            built = report.build(Results(made_up_experiment(kind, store, cells), store))
            (folder / f"{kind}.html").write_text(built.html, encoding="utf-8")

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(offline=True)

        def open_page(kind, size=LAPTOP):
            page.set_viewport_size(size)
            page.goto((folder / f"{kind}.html").as_uri())
            return page

        yield open_page
        browser.close()


# What a reader sees of each table that is displayed.
TABLES = """() => [...document.querySelectorAll("table")].filter(t => t.offsetWidth).map(t => {
  const section = t.closest("section"), frame = t.closest(".scroll").parentElement;
  const text = element => element.textContent.replaceAll("\\u00a0", " ");
  const box = element => element.getBoundingClientRect();
  const fits = element => box(element).width > 0 && box(element).right <= innerWidth;
  return {
    title: text(section.querySelector("h2")),
    header: [...t.rows[0].cells].map(text),
    in_view: [...t.rows[0].cells].filter(fits).map(text),
    rows: [...t.tBodies[0].rows].map(row => [...row.cells].map(text)),
    first_row_ends: box(t.rows[1]).bottom + scrollY,
    overflows: box(t).width > box(frame).width + 1,
    cues: [...frame.querySelectorAll(".cue, label")].filter(fits).map(text),
    terms: [...section.querySelectorAll(".key strong")].map(text).join(" "),
  };
})"""


def sentences(page):
    return page.locator("#answer").inner_text().replace("\n\n", " ")


def column(table, name):
    position = table["header"].index(name)
    return {row[0]: row[position] for row in table["rows"]}


@pytest.mark.parametrize("kind", KINDS)
def test_the_deciding_column_is_in_view_and_the_others_have_a_cue(opened, kind):
    _, _, deciding_column = KINDS[kind]
    for size in (LAPTOP, PHONE):
        page = opened(kind, size)
        tables = page.evaluate(TABLES)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        assert deciding_column in tables[0]["in_view"]
        if kind != "figures":  # which opens on its claims
            assert tables[0]["first_row_ends"] < size["height"]
        for table in tables:
            is_whole = table["in_view"] == table["header"] and not table["overflows"]
            assert is_whole == (not table["cues"]), table["title"]
            assert size is LAPTOP or not table["overflows"], table["title"]
        page.reload()
        assert page.evaluate(TABLES) == tables


def test_a_phone_shows_every_verdict_and_the_other_columns_on_request(opened):
    parts = opened("table2", PHONE).evaluate(TABLES)[:2]
    assert [part["in_view"][1:] for part in parts] == [
        ["Adult: accuracy", "paper", "verdict"],
        ["Bank Marketing (balanced): accuracy", "paper", "verdict"],
    ]

    page = opened("compare", PHONE)
    page.get_by_text("Show 4 more columns").first.click()
    assert "Scroll sideways for more columns →" in page.evaluate(TABLES)[0]["cues"]
    page.locator(".scroll").first.evaluate("box => box.scrollLeft = 1000")
    assert "average precision" in page.evaluate(TABLES)[0]["in_view"]
    assert 0 <= page.locator("tbody th").first.bounding_box()["x"] < 20


MARKS = r"[?≈†‡]| =$|^-$|^n/a$|^(?:cannot tell|worse|matches|higher|lower|tied|behind|untested)$"


@pytest.mark.parametrize("kind", KINDS)
def test_a_page_defines_its_marks_and_uses_titles(opened, kind):
    page = opened(kind)
    for table in page.evaluate(TABLES):
        texts = [text for row in table["rows"] for text in row[1:]]
        marks = {mark.strip() for text in texts for mark in re.findall(MARKS, text)}
        assert {mark for mark in marks if mark not in table["terms"]} == set(), table["title"]
    statuses = page.locator(".claim .mark").all_inner_texts()
    assert set(statuses) == set(page.locator("#claims .key strong").all_inner_texts())
    assert set(re.findall(r"\w+_\w+|tune=", page.inner_text("body"))) <= {"n_neighbors"}


@pytest.mark.parametrize(("kind", "count"), [("table2", 7), ("figures", 2)])
def test_a_page_counts_the_claims_that_it_lists(opened, kind, count):
    page = opened(kind)
    assert f"Of the paper's {count} claims" in sentences(page)
    assert page.locator(".claim").count() == count


def test_a_sentence_on_a_change_is_as_certain_as_its_row(opened):
    page = opened("sensitivity")
    assert sentences(page).startswith("Of 2 changes to TabTranSELU, 1 has a clear effect")
    on_adult = column(page.evaluate(TABLES)[0], "Adult")
    assert on_adult["no decoder"].endswith("?") and on_adult["mean pooling"].endswith("worse")
    assert f"“mean pooling” is {on_adult['mean pooling']} on Adult" in sentences(page)
    assert page.locator(".warning").count() == 0

    page = opened("table3")
    effects, scores, *_ = page.evaluate(TABLES)
    gap = column(effects, "Adult")["TabTranSELU"].removesuffix(" better")
    assert sentences(page).startswith(f"SELU helps. On Adult it adds {gap} (95% interval ")
    assert "?" not in str(effects["rows"] + scores["rows"])


def test_a_tie_for_first_place_is_said(opened):
    for kind in ("compare", "ranking"):
        assert "first place is" in sentences(opened(kind)).lower(), kind
    assert "tie" not in sentences(opened("sweep"))
    assert "First place is in effect a tie on Adult" in opened("table2").inner_text("body")


def test_a_model_on_fewer_tables_is_rated_in_a_table_of_its_own(opened):
    tables = {table["title"]: table for table in opened("arena").evaluate(TABLES)}
    wide = tables["Ratings on 4 of the 51 tables (split 0)"]
    assert {row[1] for row in wide["rows"]} == {"all 4", "3 development", "1 confirmation"}
    assert "TabM" not in column(wide, "Elo")
    narrow = column(tables["Ratings on 1 of the 51 tables (split 0)"], "seconds")
    assert len(narrow) == 5 and set(narrow.values()) == {"1"}

    seconds = column(tables["The whole pool, on 4 of the 51 tables (split 0)"], "seconds")
    assert seconds.pop("TabTranSELU") == "2.5" and len(seconds) == 84
    assert all(text == "-" or text.endswith("‡") for text in seconds.values())


def test_a_tuned_row_is_called_tuned(opened):
    page = opened("tuned")
    assert "Tuning clearly helps Native XGBoost." in sentences(page)
    assert "A model with 8 tries is tuned" in page.inner_text("section")
    assert page.evaluate(TABLES)[0]["rows"][0][0] == "Native XGBoost (8 tries)"
