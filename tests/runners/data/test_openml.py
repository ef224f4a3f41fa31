"""Tasks and suites, with the real client and a loopback mock."""

import hashlib
import json
import socket
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from tabtranselu import InputError
from tabtranselu.runners.data import openml
from tabtranselu.runners.data.fetching import download
from tabtranselu.runners.data.loading import load
from tabtranselu.runners.data.specs import DatasetSpec, SplitSpec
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


def task_page(number, kind, target, base):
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


def dataset_page(base, **fields):
    about = {"id": 7, "name": "t", "version": 1, "description": "t", "status": "active"}
    about |= {"upload_date": "2020-01-01T00:00:00", "url": f"{base}/table", "format": "ARFF"}
    about |= {"md5_checksum": hashlib.md5(TABLE.encode()).hexdigest(), "row_id_attribute": "row"}
    return xml("data_set_description", **about, **fields)


@dataclass
class Server:
    base: str = ""
    pages: dict = field(default_factory=dict)
    asked: list = field(default_factory=list)
    overloaded: set = field(default_factory=set)  # the pages that give error 107 once

    def answer(self, path):
        self.asked.append(path)
        page = path.partition("?")[0].removeprefix("/api/v1/xml")
        if page in self.overloaded:
            self.overloaded.remove(page)
            return 412, xml("error", code=107, message="Database connection error")
        if page not in self.pages:
            return 412, xml("error", code=151, message="Unknown task")
        return 200, self.pages[page]


@pytest.fixture
def server(monkeypatch, tmp_path):
    server = Server(pages={"/table": TABLE, "/splits": SPLITS})

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = server.answer(self.path)
            if isinstance(body, str):
                body = body.encode()
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        server.base = f"http://127.0.0.1:{http.server_port}"
        pages = server.pages
        pages["/data/7"] = dataset_page(server.base)
        columns = (
            xml("feature", index=i, name=n, data_type="numeric") for i, n in enumerate("rxy")
        )
        pages["/data/features/7"] = xml("data_features").replace("></", f">{''.join(columns)}</")
        pages["/task/1"] = task_page(1, 1, "y", server.base)
        pages["/task/2"] = task_page(2, 2, "x", server.base)
        suite = {"id": 5, "main_entity_type": "task", "name": "s", "description": "s"}
        suite |= {"status": "active", "creation_date": "2020", "creator": 1}
        suite |= {"data": "<oml:data_id>7</oml:data_id>"}
        suite |= {"tasks": "<oml:task_id>1</oml:task_id><oml:task_id>2</oml:task_id>"}
        pages["/study/5"] = xml("study", **suite)
        monkeypatch.setenv("TABTRANSELU_OPENML_SERVER", f"{server.base}/api/v1/xml")
        monkeypatch.setenv("TABTRANSELU_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield server
        http.shutdown()


@pytest.mark.slow
def test_a_suite_is_one_command_on_a_launcher_and_keeps_its_own_splits(server, cli, results):
    words = ["reproduce", "arena", "dataset=openml-suite:5", "models=[linear,majority]", "seeds=3"]
    launched = [*TABTRANSELU, *words, "mlflow=false", "hydra/launcher=parallel"]
    done = subprocess.run(launched, capture_output=True, text=True)
    assert done.returncode == 0 and "launcher reported" not in done.stderr, done.stderr
    assert (
        server.asked.count("/splits") == 2
    )  # by the submitting command, and not again by its jobs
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


@pytest.mark.slow
def test_a_wide_task_loads_after_error_107_from_a_file_that_lacks_the_row_ids(server):
    numbers = np.random.default_rng(0).random((40, 1776))
    table = pd.DataFrame(numbers).add_prefix("x").assign(y=["a", "b"] * 20)
    server.pages["/table.pq"] = table.to_parquet()
    server.pages["/data/7"] = dataset_page(server.base, parquet_url=f"{server.base}/table.pq")
    server.overloaded.add("/task/1")
    spec = DatasetSpec(name="wide", path="openml-task:1", target="")
    dataset = load(spec, SplitSpec(kind="given"))
    assert not server.overloaded
    assert np.array_equal(dataset.X, numbers)
    assert [test.tolist() for _, test in dataset.given] == [list(range(20)), list(range(20, 40))]


@pytest.mark.slow
def test_without_a_folder_or_a_network_the_arena_gives_up_at_its_first_table(
    cli, monkeypatch, tmp_path
):
    downloads = []

    def counted_download(*arguments):
        downloads.append(arguments)
        return download(*arguments)

    monkeypatch.setattr(openml, "download", counted_download)
    monkeypatch.delenv("TABTRANSELU_SOURCES")
    monkeypatch.setenv("TABTRANSELU_DATA", str(tmp_path))
    monkeypatch.setenv("TABTRANSELU_CACHE", str(tmp_path / "cache"))
    with socket.socket() as deaf:  # it is bound and does not listen, so it refuses connections
        deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("TABTRANSELU_OPENML_SERVER", f"http://{host}/api/v1/xml")
        tables = "datasets=[tabarena:heloc,tabarena:jm1]"
        printed = cli("reproduce", "arena", "model=linear", tables, status=2)
    assert f"OpenML cannot be reached: no connection to {host}." in printed
    assert "tabarena/heloc.parquet" in printed
    assert len(downloads) == 1
