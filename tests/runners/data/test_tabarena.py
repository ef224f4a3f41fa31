"""TabArena's index, its splits, and its tables from a folder or from a stand-in for OpenML."""

import json

import numpy as np
import pandas as pd
import pytest

from tabtranselu import InputError
from tabtranselu.runners import environment
from tabtranselu.runners.data import openml, tabarena, tabarena_tables
from tabtranselu.runners.data.loading import UnavailableError, load
from tabtranselu.runners.data.specs import DatasetSpec, SplitSpec
from tabtranselu.runners.data.tabarena_splits import openml_splits
from tabtranselu.runners.records.store import Store
from tabtranselu.runners.trials import config, grid, planning

GIVEN = SplitSpec(kind="given")
FISH = "QSAR_fish_toxicity"  # a regression on 907 rows and 6 columns
FISH_TASK = "openml-task:363698"


def loaded(name, **keys):
    return load(DatasetSpec(name=name, path=name, target="", **keys), GIVEN)


def made_up_table(rows, columns):
    numbers = np.random.default_rng(0).random((rows, columns + 1))
    return pd.DataFrame(numbers).add_prefix("x").rename(columns={f"x{columns}": "y"})


def planned_cells(results, *overrides):
    with config.composer() as composer:
        requests = grid.requests(composer, [["model=linear", *overrides]])
    return planning.plan(requests, planning.read_tables(requests), Store(results)).experiment.cells


@pytest.fixture
def folder(monkeypatch, tmp_path):
    """An empty folder for TabArena's tables, beside an empty cache."""
    monkeypatch.setenv("TABTRANSELU_DATA", str(tmp_path))
    monkeypatch.setenv("TABTRANSELU_CACHE", str(tmp_path / "cache"))
    (tmp_path / "tabarena").mkdir()
    return tmp_path / "tabarena"


@pytest.fixture
def serve(folder, monkeypatch):
    """Make OpenML answer every task with this table and these splits."""
    monkeypatch.setenv("TABTRANSELU_SOURCES", "folder,openml")

    def answer_with(table, splits):
        lines = ["@relation splits", "@attribute type {TRAIN,TEST}"]
        lines += [f"@attribute {name} numeric" for name in ("rowid", "repeat", "fold")]
        lines.append("@data")
        for number, split in enumerate(splits):
            for side, rows in zip(("TRAIN", "TEST"), split, strict=True):
                lines += [f"{side},{row},{number // 3},{number % 3}" for row in rows]
        dataset = {"parquet": "table", "arff": "", "md5": None, "ignored": ["absent id"]}
        task = {"target": "y", "kind": "regression", "splits": "splits", "dataset": dataset}
        files = {"table": table.to_parquet(), "splits": "\n".join(lines).encode()}

        def download(kind, address, *_):
            if kind == "openml_task":
                return json.dumps(task).encode()
            return files[address]

        monkeypatch.setattr(openml, "download", download)

    return answer_with


def test_the_index_and_the_published_results_cover_the_same_tables_and_splits():
    tables = tabarena.tables()
    tiers = [table.tier for table in tables.values()]
    assert [tiers.count(tier) for tier in ("development", "confirmation", None)] == [22, 7, 22]
    assert len({table.openml_task for table in tables.values()}) == 51
    published = tabarena.published()
    split_counts = published.groupby("table")["split"].nunique().to_dict()
    assert split_counts == {name: table.split_count for name, table in tables.items()}
    assert published.loc[published["split"] == 0, "method"].nunique() == 84
    assert not published.duplicated(["table", "method", "split"]).any()


@pytest.mark.parametrize(
    ("name", "split", "size", "first_five", "total"),
    [
        ("diabetes", 0, 256, [53, 107, 242, 722, 283], 99_538),
        ("diabetes", 4, 256, [22, 332, 545, 650, 728], 100_091),
        ("concrete_compressive_strength", 0, 344, [246, 510, 834, 539, 807], 172_036),
        ("website_phishing", 4, 451, [339, 1032, 134, 1133, 479], 318_164),
    ],
)
def test_the_splits_have_the_check_values(name, split, size, first_five, total):
    table = tabarena.tables()[name]
    stratify = table.task != "regression"
    labels = np.zeros(table.rows)
    if stratify:
        if not tabarena_tables.local_file(table).exists():
            pytest.skip(f"needs tabarena/{name}.parquet in {environment.data_folder()}")
        labels = loaded(f"tabarena:{name}").y
    train, test = openml_splits(labels, stratify=stratify, repeats=2)[split]
    assert (len(test), test[:5].tolist(), test.sum()) == (size, first_five, total)
    assert sorted([*train, *test]) == list(range(table.rows))


def test_every_row_and_column_is_kept_with_the_type_that_the_file_gives_it(folder):
    table = made_up_table(907, 6)
    table["x0"] = np.arange(907)  # like an id
    table["x1"] = pd.Categorical(np.arange(907) % 3)  # like numbers
    table["x2"] = ["nan"] * 906 + ["Total"]  # like gaps, and a row of totals
    table["x3"] = table["y"]  # like a leak
    table["x4"] = pd.date_range("2020-01-01", periods=907).strftime("%Y-%m-%d")
    table.to_parquet(folder / f"{FISH}.parquet")
    dataset = loaded(f"tabarena:{FISH}")
    assert dataset.X.shape == (907, 6)
    assert dataset.X["x0"].tolist() == list(range(907))
    assert dataset.X["x1"].cat.categories.tolist() == ["0", "1", "2"]
    assert dataset.X["x2"].tolist() == table["x2"].tolist()
    assert np.array_equal(dataset.X["x3"], dataset.y)
    assert dataset.X["x4"].iloc[1] == pd.Timestamp("2020-01-02")
    assert len(dataset.given) == 30


@pytest.mark.parametrize(
    ("name", "table", "message"),
    [
        (FISH, made_up_table(906, 6), "906 rows and 6 features, not 907 and 6"),
        (FISH, made_up_table(907, 7), "907 rows and 7 features"),
        (FISH, made_up_table(907, 6).assign(y="a"), "not that of a regression task"),
        ("diabetes", made_up_table(768, 8).assign(y=[0] * 500 + [1] * 268), "another order"),
    ],
)
def test_a_local_copy_that_is_another_table_is_refused(folder, name, table, message):
    table.to_parquet(folder / f"{name}.parquet")
    with pytest.raises(UnavailableError, match=message):
        loaded(f"tabarena:{name}")


def test_a_damaged_file_a_mistyped_name_and_a_change_of_columns_are_explained(folder):
    (folder / "heloc.parquet").write_text("a,b\n")
    with pytest.raises(UnavailableError, match=r"heloc.parquet is not .* cannot be read"):
        loaded("tabarena:heloc")
    with pytest.raises(InputError, match="Did you mean 'tabarena:credit-g'"):
        loaded("tabarena:credit_g")
    with pytest.raises(InputError, match="use openml-task:363676"):
        loaded("tabarena:heloc", drop=["a"])


def test_a_group_is_its_local_tables_if_there_are_any(folder):
    assert len(config.without_suites(["tabarena:all"])) == 51
    for name in ("diabetes", "heloc"):
        (folder / f"{name}.parquet").touch()
    assert config.without_suites(["tabarena:all"]) == ["tabarena:diabetes", "tabarena:heloc"]
    assert config.without_suites(["tabarena:development"]) == ["tabarena:diabetes"]
    assert len(config.without_suites(["tabarena:confirmation"])) == 7


def test_a_table_in_a_list_has_the_config_that_it_has_alone():
    names = ["tabarena:Fitness_Club", "tabarena:heloc"]
    with config.composer() as composer:
        alone = [composer.job([f"dataset={name}"]) for name in names]
        assert composer.dataset_jobs([], names) == alone


def test_a_trial_names_its_table_and_tests_tabarenas_rows(folder, cli, results):
    made_up_table(1030, 8).to_parquet(folder / "concrete_compressive_strength.parquet")
    cli("run", "dataset=tabarena:development", "model=linear", "seeds=[0]", "mlflow=false")
    trial = pd.read_csv(results / "run" / "trials.csv").iloc[0]
    assert trial["tabarena_table"] == "concrete_compressive_strength"
    assert Store(results).arrays(trial["key"])["test_rows"].sum() == 172_036


def test_a_task_is_tabarenas_table_only_as_it_was_published(serve, results):
    serve(made_up_table(907, 6), openml_splits(np.zeros(907), stratify=False, repeats=10))
    cells = planned_cells(results, f"datasets=[tabarena:{FISH},{FISH_TASK}]")
    assert [cell.tabarena_table for cell in cells] == [FISH, FISH]
    assert cells[0].id == cells[1].id
    for change in ("split.test_size=0.5", "dataset.drop=[x0]"):
        (cell,) = planned_cells(results, f"dataset={FISH_TASK}", change)
        assert cell.tabarena_table is None


def test_a_task_with_other_splits_is_not_tabarenas_table(serve, results, capsys):
    splits = openml_splits(np.zeros(907), stratify=False, repeats=10)
    serve(made_up_table(907, 6), splits[::-1])
    (cell,) = planned_cells(results, f"datasets=[tabarena:{FISH},{FISH_TASK}]")
    assert (cell.dataset, cell.tabarena_table) == (FISH_TASK, None)
    assert "its splits are different" in capsys.readouterr().err


def test_in_the_arena_a_rival_stops_on_the_error_and_our_recipe_as_it_ships(results):
    datasets = "datasets=[breast_cancer,wine_cultivars]"
    rival = planned_cells(results, "experiment=arena", "model=resnet", datasets)
    assert [cell.setup.stop_on for cell in rival] == ["roc_auc", None]  # None: its log loss
    ours = planned_cells(results, "experiment=arena", "model=tabtranselu_quartet", datasets)
    assert [cell.setup.stop_on for cell in ours] == [None, None]
