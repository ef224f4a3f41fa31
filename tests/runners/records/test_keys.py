import json
import re
import shutil

import pandas as pd
import pytest

from tabtranselu.runners.records import code, definitions, keys
from tabtranselu.runners.records.specs import Cell, Setup
from tabtranselu.runners.trials import config
from tabtranselu.runners.trials.models import resolve
from tests.processes import ROOT, forget_code, run_on_copy

SMALL = ["run", "-m", "dataset=wine_cultivars", "seeds=2", "mlflow=false"]


def test_only_what_changed_is_retrained(own, cli):
    words = [*SMALL, "--config-dir", own, "model=moody,majority"]
    cli(*words)
    assert "4 finished, 2 to run" in cli(*words, "seeds=3")
    for addition, expected in (("# a comment\n", "0 stale"), ("LIMIT = 2\n", "3 stale")):
        (own / "moody.py").write_text((own / "moody.py").read_text() + addition)
        forget_code()
        assert expected in cli("status")
    assert "have changed since these were run: moody" in cli("report")
    assert "2 finished, 2 to run" in cli(*words)
    assert "moody (older:" in cli("report", "--all")


def test_key_covers_the_models_own_code_and_libraries():
    with config.composer() as composer:
        models = [composer.job([f"model={name}"]).model for name in ("tabtranselu", "xgboost")]
    ours, theirs = (keys.current_code(resolve(m, "regression")) for m in models)
    assert "torch" in set(ours.libraries) - set(theirs.libraries)
    assert "xgboost" in set(theirs.libraries) - set(ours.libraries)


KEYS = """
import json
from tabtranselu.runners.environment import conf_file
from tabtranselu.runners.records import keys
from tabtranselu.runners.records.specs import Cell, Setup

names = "tabtranselu_plus resnet tabtransformer xgboost mlp_scaled".split()
variants = {name: (name, {}) for name in names}
variants["xgboost, tuned"] = ("xgboost", {"tune": 2})
variants["xgboost, stopped on brier"] = ("xgboost", {"stop_on": "brier"})
variants["an object of ours"] = ("tabtranselu_plus", {})
ids = {}
for variant, (name, options) in variants.items():
    model = conf_file(f"model/{name}")
    prepare = conf_file("inputs")[model["input"]]
    estimator = model["classifier"]
    if variant == "an object of ours":
        estimator = {"object": "", "uses": [estimator]}
    setup = Setup(estimator=estimator, input=prepare, **options)
    data = {"task": "classification", "fingerprint": "", "rows": 1, "features": 1}
    parts = {"spec": {"name": "", "target": "", "path": "t"}, "data": data, "split": {}}
    cell = Cell(dataset="", model="", setup=setup, code=keys.current_code(setup), **parts)
    ids[variant] = keys.keyed(cell).id
print(json.dumps(ids))
"""
STEERED_BY_LOG_LOSS = {
    "resnet",
    "tabtransformer",
    "mlp_scaled",
    "an object of ours",
    "xgboost, tuned",
    "xgboost, stopped on brier",  # where the rows do not define that
}
OURS = {"tabtranselu_plus", "an object of ours"}
EVERY = STEERED_BY_LOG_LOSS | {"tabtranselu_plus", "xgboost"}


class Copy:
    """The project as it is installed, to be edited."""

    def __init__(self, folder):
        self.package = folder / "tabtranselu"
        for name in ("tabtranselu", "baselines", "runners", "conf"):
            shutil.copytree(ROOT / name, self.package / name.removeprefix("tabtranselu"))

    def run(self, program):
        return run_on_copy(program, self.package.parent).stdout

    def edit(self, pattern, old, new):
        paths = [path for path in self.package.glob(pattern) if old in path.read_text()]
        assert paths, old
        for path in paths:
            path.write_text(path.read_text().replace(old, new))

    def keys(self):
        return set(json.loads(self.run(KEYS)).items())


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    return Copy(tmp_path_factory.mktemp("untouched")).keys()


NEW_METRIC = """METRICS = [
    Metric(name="worst", title="", task="regression", function=max, greater_is_better=False),
"""


def wording_and_places(copy):
    copy.edit("metrics.py", 'title="log loss"', 'title="cross-entropy"')
    copy.edit("recipes.py", 'help="', 'help="In short: ')
    copy.edit("**/*.py", "\nimport ", "\n# a comment\nimport ")
    copy.edit("engine/*.c", "#include", "/* a comment */\n#include")
    copy.edit("table/schema.py", "Add the column", "Please add the column")
    copy.edit("table/frames.py", "def fold(", "def unused():\n    pass\n\n\ndef fold(")
    copy.edit("runners/reporting/tables.py", '"n/a"', '"none"')
    for old, new in (("baselines/rtdl", "baselines/deep"), ("table/target", "table/labels")):
        (copy.package / f"{old}.py").rename(copy.package / f"{new}.py")
    copy.edit("conf/model/*.yaml", "baselines.rtdl", "baselines.deep")
    copy.edit("**/*.py", "table.target import", "table.labels import")
    copy.edit("**/*.py", "table import target", "table import labels")
    for path in (copy.package / "estimators.py", copy.package / "baselines" / "neural.py"):
        path.write_text(re.sub(r"\btarget\.(?=[a-z])", "labels.", path.read_text()))


def a_new_metric_and_another_brier_score(copy):
    copy.edit("metrics.py", "METRICS = [\n", NEW_METRIC)
    copy.edit("metrics.py", "return total / 2", "return total")


def our_lowering(copy):
    copy.edit("engine/lowering.py", '"relu", x', '"selu", x')


def our_network_and_training(copy):
    copy.edit("nn/network.py", "_OUTPUT_GAIN = 0.1", "_OUTPUT_GAIN = 0.2")
    copy.edit("nn/tokens.py", "_ROUGH = 3.0", "_ROUGH = 4.0")
    copy.edit("nn/layers.py", "functional.selu", "functional.elu")
    copy.edit("training/steps.py", "_SPEED = 5.0", "_SPEED = 6.0")
    copy.edit("training/optimizer.py", "range(4)", "range(5)")
    copy.edit("recipes.py", "default=0.125", "default=0.126")


@pytest.mark.parametrize(
    ("change", "retrained"),
    [
        (wording_and_places, set()),
        (our_network_and_training, OURS),
        (our_lowering, OURS),
        (("engine/dense.c", "CHUNK 18", "CHUNK 9"), OURS | {"tabtransformer"}),
        (("baselines/neural.py", "fused=True", "fused=False"), {"resnet", "tabtransformer"}),
        (
            (
                "runners/trials/trial.py",
                "split_of(dataset, cell.split, seed)",
                "split_of(dataset, cell.split, 0)",
            ),
            EVERY,
        ),
        (("splits.py", "in_class + 0.5", "in_class + 0.4"), EVERY),
        (("metrics.py", "1e-15", "1e-7"), STEERED_BY_LOG_LOSS),
        (a_new_metric_and_another_brier_score, {"xgboost, stopped on brier", "an object of ours"}),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else getattr(value, "__name__", ""),
)
def test_an_edit_retrains_what_it_can_change_and_no_more(change, retrained, untouched, tmp_path):
    copy = Copy(tmp_path)
    change(copy) if callable(change) else copy.edit(*change)
    assert {name for name, _ in copy.keys() - untouched} == retrained


def test_an_edit_to_a_metric_leaves_no_stale_score(cli, results, tmp_path):
    words, copy = [*SMALL, "model=majority"], Copy(tmp_path)
    cli(*words)
    before = pd.read_csv(results / "run" / "trials.csv")["accuracy"]
    copy.edit("metrics.py", "np.average(is_right,", "0.5 * np.average(is_right,")
    program = f"from tabtranselu.runners.cli import main\nassert main({words}) == 0"
    assert "2 finished, 0 to run" in copy.run(program)
    assert pd.read_csv(results / "run" / "trials.csv")["accuracy"].tolist() == pytest.approx(
        before / 2
    )


def test_device_kind_and_kernels_count_where_they_are_used(monkeypatch):
    with config.composer() as composer:
        models = [composer.job([f"model={name}"]).model for name in ("tabtranselu", "xgboost")]
    ours, theirs = (resolve(model, "regression") for model in models)
    on_cpu = [keys.current_code(setup) for setup in (ours, theirs)]
    assert keys.current_code(ours, "cuda:1") == keys.current_code(ours, "cuda") != on_cpu[0]
    assert keys.current_code(theirs, "cuda") == on_cpu[1]
    monkeypatch.setenv("TABTRANSELU_KERNELS", "torch")
    assert keys.current_code(ours) != on_cpu[0] and keys.current_code(theirs) == on_cpu[1]


def test_each_name_of_an_assignment_leads_to_what_it_uses(tmp_path):
    module = definitions.Module(name="tabtranselu.chained", path=tmp_path / "chained.py")
    module.path.write_text("from . import recipes\na = b = recipes.PAPER\nc, d = recipes.PAPER\n")
    for name in "abcd":
        assert definitions.definition(module, name).uses >= {"tabtranselu.chained.recipes.PAPER"}


def test_a_users_model_depends_on_what_it_takes_from_our_package(tmp_path, monkeypatch):
    (tmp_path / "takes_one.py").write_text("import tabtranselu\nRULE = tabtranselu.Validation\n")
    monkeypatch.syspath_prepend(tmp_path)
    texts = "".join(code.reach(frozenset(["takes_one.RULE"])).texts)
    assert "class Validation" in texts
    assert "class Predictor" not in texts


def test_a_cells_id_changes_with_each_thing_that_it_covers():
    setup = Setup(estimator={"_target_": "sklearn.svm.SVC", "C": 1})
    cell = Cell(
        dataset="",
        model="",
        setup=setup,
        code=keys.current_code(setup),
        spec={"name": "", "target": "", "path": "t"},
        data={"task": "classification", "fingerprint": "a", "rows": 1, "features": 1},
        split={},
    )

    def id_with(part, **changes):
        changed = getattr(cell, part).model_copy(update=changes)
        return keys.computed_id(cell.model_copy(update={part: changed}))

    ids = [
        keys.computed_id(cell),
        id_with("data", fingerprint="b"),
        id_with("split", kind="time"),
        id_with("setup", estimator=setup.estimator | {"C": 2}),
        id_with("code", source="edited"),
        id_with("code", libraries={"sklearn": "0.1"}),
        id_with("code", device="cuda"),
    ]
    assert len(set(ids)) == len(ids)
    assert keys.computed_id(cell.model_copy(update={"model": "renamed"})) == ids[0]


def test_every_key_covers_the_rule_that_finds_copies():
    assert "def find_copies(" in "".join(code.reach(frozenset(keys._HARNESS)).texts)
