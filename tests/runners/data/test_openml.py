"""Tasks and suites, with the real client and a loopback mock."""

import hashlib
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

from tabtranselu import InputError
from tabtranselu.runners.data import openml
from tabtranselu.runners.records.store import Store
from tests.processes import TABTRANSELU

ROWS = [f"{row},{row % 7},{'?' if row == 3 else 'ab'[row % 7 > 3]}" for row in range(40)]
HEAD = "@relation t\n@attribute row numeric\n@attribute x numeric\n@attribute y {a,b}\n@data\n"
TABLE = HEAD + "\n".join(ROWS)
SPLITS = (
    "@relation s\n@attribute type {TRAIN,TEST}\n@attribute rowid numeric\n"
    "@attribute repeat numeric\n@attribute fold numeric\n@data\n"
) + "\n".join(
    f"{'TEST' if row // 20 == fold else 'TRAIN'},{row},0,{fold}"
    for fold in (1, 0)
    for row in range(40)
)


def xml(root, **fields):
    inner = "".join(f"<oml:{key}>{value}</oml:{key}>" for key, value in fields.items())
    return f'<oml:{root} xmlns:oml="http://openml.org/openml">{inner}</oml:{root}>'


def task(number, kind, target, base):
    source = xml("data_set", data_set_id=7, target_feature=target)
    folds = '<oml:parameter name="number_repeats">1</oml:parameter>'
    folds += '<oml:parameter name="number_folds">2</oml:parameter></oml:estimation_procedure>'
    rule = xml(
        "estimation_procedure", id=1, type="crossvalidation", data_splits_url=f"{base}/splits"
    )
    inputs = (
        f'<oml:input name="source_data">{source}</oml:input><oml:input name="estimation_procedure">'
    )
    inputs += rule.replace("</oml:estimation_procedure>", folds) + "</oml:input></oml:task>"
    return xml("task", task_id=number, task_type_id=kind, task_type="T").replace(
        "</oml:task>", inputs
    )


@pytest.fixture
def asked(monkeypatch, tmp_path):
    pages, log = {"/table": TABLE, "/splits": SPLITS}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            log.append(self.path)
            body = pages.get(self.path.partition("?")[0].removeprefix("/api/v1/xml"))
            self.send_response(200 if body else 412)
            self.end_headers()
            self.wfile.write((body or xml("error", code=151, message="Unknown task")).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        base = f"http://127.0.0.1:{http.server_port}"
        about = {"id": 7, "name": "t", "version": 1, "description": "t", "status": "active"}
        about |= {"upload_date": "2020-01-01T00:00:00", "url": f"{base}/table", "format": "ARFF"}
        about |= {
            "md5_checksum": hashlib.md5(TABLE.encode()).hexdigest(),
            "row_id_attribute": "row",
        }
        pages["/data/7"] = xml("data_set_description", **about)
        columns = (
            xml("feature", index=i, name=n, data_type="numeric") for i, n in enumerate("rxy")
        )
        pages["/data/features/7"] = xml("data_features").replace("></", f">{''.join(columns)}</")
        pages |= {"/task/1": task(1, 1, "y", base), "/task/2": task(2, 2, "x", base)}
        suite = {"id": 5, "main_entity_type": "task", "name": "s", "description": "s"}
        suite |= {"status": "active", "creation_date": "2020", "creator": 1}
        suite |= {"data": "<oml:data_id>7</oml:data_id>"}
        suite |= {"tasks": "<oml:task_id>1</oml:task_id><oml:task_id>2</oml:task_id>"}
        pages["/study/5"] = xml("study", **suite)
        monkeypatch.setenv("TABTRANSELU_OPENML_SERVER", f"{base}/api/v1/xml")
        monkeypatch.setenv("TABTRANSELU_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=http.serve_forever, daemon=True).start()
        yield log
        http.shutdown()


@pytest.mark.slow
def test_a_suite_is_one_command_on_a_launcher_and_keeps_its_own_splits(asked, cli, results):
    words = ["reproduce", "arena", "dataset=openml-suite:5", "models=[linear,majority]", "seeds=3"]
    launched = [*TABTRANSELU, *words, "mlflow=false", "hydra/launcher=parallel"]
    done = subprocess.run(launched, capture_output=True, text=True)
    assert done.returncode == 0 and "launcher reported" not in done.stderr, done.stderr
    assert asked.count("/splits") == 2  # by the submitting command, and not again by its jobs
    trials, store = pd.read_csv(results / "arena" / "trials.csv"), Store(results)
    assert len(trials) == 8  # three splits were asked for, and these tasks have two
    tested = trials.set_index(["dataset", "model", "fold"])["key"].map(
        lambda key: store.arrays(key)["test_rows"].tolist()
    )
    # Row 3 has no class, so the classification task's later rows move up by one.
    assert tested["openml-task:1", "linear", 0] == list(range(19))
    assert tested["openml-task:1", "majority", 1] == list(range(19, 39))
    assert tested["openml-task:2", "linear", 1] == list(range(20, 40))
    assert {cell.data.features for cell in store.experiment("arena").cells} == {1}
    assert "0 with faults" in cli("verify")
    one = ["run", "model=majority", "mlflow=false"]
    assert "has 2 splits" in cli(*one, "dataset=openml-task:1", "seeds=[100]", status=2)
    assert "Unknown task" in cli(*one, "dataset=openml-task:9", status=1)
    assert "OpenML's number" in cli(*one, "dataset=openml-task:x", status=2)


def test_a_table_without_its_checksum_is_refused(monkeypatch):
    description = {"parquet": None, "arff": "t.arff", "md5": "0" * 32, "ignored": []}
    answers = {"openml_dataset": json.dumps(description).encode(), "url": TABLE.encode()}
    monkeypatch.setattr(openml, "download", lambda kind, *arguments: answers[kind])
    with pytest.raises(InputError, match="not have the checksum"), openml.local_file("openml:7"):
        pass
