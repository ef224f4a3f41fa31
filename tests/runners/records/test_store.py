import json
import shutil

import pandas as pd

from tabtranselu.runners.records.specs import FORMAT_VERSION
from tests.processes import SAMPLES

SMALL = ["run", "-m", "dataset=wine_cultivars", "seeds=2", "mlflow=false"]


def test_verify_finds_a_changed_metric(cli, results):
    cli(*SMALL, "model=random_forest")
    assert "2 retrained, 0 with faults" in cli("verify", "--retrain", 2)
    path = next(results.glob("trials/*/record.json"))
    record = json.loads(path.read_text())
    record["metrics"]["accuracy"] = 0.123
    path.write_text(json.dumps(record))
    assert "accuracy is stored as 0.123" in cli("verify", status=1)
    path.write_text(json.dumps(record | {"format_version": FORMAT_VERSION + 1}))
    assert "Upgrade" in cli("status", status=2)


def test_format_1_still_opens(cli, results):
    shutil.copytree(SAMPLES / "results-v1", results)
    assert "2 records checked, 0 retrained, 0 with faults" in cli("verify")
    cli("report")
    assert len(pd.read_csv(results / "run" / "trials.csv")) == 2


def test_format_2_still_opens(cli, results):
    shutil.copytree(SAMPLES / "results-v2", results)
    assert "2 records checked, 0 retrained, 0 with faults" in cli("verify")
    assert "0.9" in cli("report")


def test_unknown_fields_are_kept_and_reading_moves_nothing(cli, results):
    cli(*SMALL, "model=linear")
    later, damaged = results.glob("trials/*/record.json")
    record = json.loads(later.read_text())
    record["later"] = record["cell"]["later"] = record["cell"]["setup"]["later"] = 1
    later.write_text(json.dumps(record))
    damaged.write_text("{")
    experiment = results / "run" / "experiment.json"
    experiment.write_text(experiment.read_text().replace('"setup":{', '"setup":{"later":1,'))
    assert "1 finished" in cli("status")
    assert "(n=1)" in cli("report")
    assert "1 with faults" in cli("verify", status=1)
    assert damaged.read_text() == "{" and not (results / "damaged").exists()
    assert "1 finished, 1 to run" in cli(*SMALL, "model=linear")
    assert json.loads(later.read_text()) == record
