"""Dataset sources, against a loopback mock. The OpenML client is the real one."""

import hashlib
import io
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

from tabtranselu.runners.data import fetching, loading, openml, sources
from tabtranselu.runners.data.dataset import fingerprint
from tabtranselu.runners.data.specs import DatasetSpec, SplitSpec
from tabtranselu.runners.environment import data_folder
from tabtranselu.runners.paper.embeddings import EDUCATION
from tabtranselu.runners.trials import config

CSV = b"30, Private, <=50K\n41, ?, >50K\n52, State, <=50K.\n23, Private, >50K.\n"


ARFF = b"""@relation toy
@attribute V1 numeric
@attribute V2 {Private,State}
@attribute class {>50K,<=50K}
@data
52,State,<=50K
23,Private,>50K
30,Private,<=50K
41,?,>50K
"""


SPARSE = ARFF.partition(b"52")[0] + b"{0 52, 1 State, 2 <=50K}\n{}\n{0 30, 2 <=50K}\n{0 41}\n"
TABLE = pd.DataFrame(
    {
        "age": [23.0, 30.0, 41.0, 52.0],
        "work": ["Private", "Private", None, "State"],
        "income": [">50K", "<=50K", ">50K", "<=50K"],
    }
)


@pytest.fixture
def server(monkeypatch, tmp_path):
    pages = {"/toy.arff": ARFF, "/toy.csv": CSV, "/other.csv": CSV.replace(b"30", b"31")}
    pages["/sparse.arff"] = SPARSE

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/stall":
                time.sleep(5)
                return
            body = pages.get(self.path.partition("?")[0], b"")
            if self.path.startswith("/once"):  # busy the first time
                pages[self.path] = pages[self.path.removeprefix("/once")]
            self.send_response(200 if body else 503)
            self.end_headers()
            self.wfile.write(body or b"<html>\nbusy\n</html>")

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        base = f"http://127.0.0.1:{http.server_port}"
        sparse = {"format": "Sparse_ARFF", "url": f"{base}/sparse.arff"}
        sparse |= {"md5_checksum": hashlib.md5(SPARSE).hexdigest()}
        further = {7: {}, 8: sparse | {"parquet_url": f"{base}/stall"}}
        further[9] = sparse | {"parquet_url": f"{base}/toy.csv"}
        for number, more in further.items():
            fields = {"id": number, "name": "toy", "version": 1, "description": "toy"}
            fields |= {"upload_date": "2020-01-01T00:00:00", "url": f"{base}/toy.arff"}
            fields |= {"md5_checksum": hashlib.md5(ARFF).hexdigest(), "status": "active"}
            fields |= {"format": "ARFF"} | more
            xml = "".join(f"<oml:{key}>{value}</oml:{key}>" for key, value in fields.items())
            pages[f"/api/v1/xml/data/{number}"] = (
                f'<oml:data_set_description xmlns:oml="http://openml.org/openml">{xml}'
                "</oml:data_set_description>"
            ).encode()
        monkeypatch.setenv("TABTRANSELU_OPENML_SERVER", f"{base}/api/v1/xml")
        monkeypatch.setenv("TABTRANSELU_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("TABTRANSELU_DATA", str(tmp_path))
        monkeypatch.delenv("TABTRANSELU_SOURCES")
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield base
        http.shutdown()


def toy(*origins):
    return DatasetSpec(
        name="toy",
        task="classification",
        target="income",
        columns=list(TABLE),
        labels={">50K.": ">50K", "<=50K.": "<=50K"},
        sort_rows=True,
        files=[
            {"name": "toy.csv", "csv": {"header": None, "skipinitialspace": True, "na_values": "?"}}
        ],
        fingerprint=fingerprint(TABLE),
        sources=[{"kind": "folder"}, {"kind": "cache"}, *origins],
    )


def labels(spec):
    return loading.load(spec, SplitSpec()).y.tolist()


def test_openml_gives_the_same_table_and_fills_the_cache(server):
    assert labels(toy({"kind": "openml", "id": 7})) == labels(toy()) == [1, 0, 1, 0]


@pytest.fixture
def no_pauses(tmp_path, monkeypatch):
    """A download asks a busy server again at once."""
    script = tmp_path / "impatient.py"
    script.write_text(
        "import runpy, time\n"
        "time.sleep = lambda seconds: None\n"
        f"runpy.run_path({fetching._DOWNLOAD_SCRIPT!r}, run_name='__main__')\n"
    )
    monkeypatch.setattr(fetching, "_DOWNLOAD_SCRIPT", str(script))


def test_bad_sources_are_named_and_passed_over(server, no_pauses, capsys, monkeypatch):
    def url(page):
        return {"kind": "url", "urls": [f"{server}/{page}"]}

    with pytest.raises(loading.UnavailableError, match="Put toy.csv"):
        labels(toy(url("down"), url("other.csv")))
    assert not sources.cache_file(toy()).exists()
    down, differs = capsys.readouterr().err.splitlines()
    assert f"{server}/down answered 503" in down and "fingerprint" in differs
    assert labels(toy(url("other.csv"), url("toy.csv"))) == [1, 0, 1, 0]

    sources.cache_file(toy()).write_bytes(sources.cache_file(toy()).read_bytes()[:100])
    assert labels(toy(url("toy.csv"))) == [1, 0, 1, 0]
    assert "damaged" in capsys.readouterr().err

    monkeypatch.setenv("TABTRANSELU_DOWNLOAD_TIMEOUT", "1")
    with pytest.raises(OSError, match="within 1 s"):
        sources.fetch(spec := toy(url("stall")), spec.sources[-1])


def test_wheel_is_read_as_an_archive(server, tmp_path, monkeypatch):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as wheel:
        wheel.writestr("toy/toy.csv", CSV)
        wheel.writestr("toy-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: toy\nVersion: 1\n")
        wheel.writestr("toy-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    (tmp_path / "toy-1-py3-none-any.whl").write_bytes(buffer.getvalue())
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    source = {"kind": "wheel", "requirement": "toy==1", "members": ["toy/toy.csv"]}
    with pytest.raises(loading.UnavailableError):
        labels(toy(source | {"sha256": "0"}))
    assert labels(toy(source | {"sha256": hashlib.sha256(buffer.getvalue()).hexdigest()})) == [
        1,
        0,
        1,
        0,
    ]


@pytest.mark.slow
def test_users_openml_table(server, cli, tmp_path):
    printed = cli(
        "fit", "openml:7", "--target", "class", "--out", tmp_path / "m", "--set", "epochs=1"
    )
    assert "Read 4 rows" in printed


def test_other_datasets_run_when_one_is_unavailable(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("TABTRANSELU_DATA", str(tmp_path))
    printed = cli(
        "run", "-m", "dataset=bank,wine_cultivars", "model=majority", "mlflow=false", status=1
    )
    assert "unavailable" in printed and "Put bank-full.csv" in printed and "±" in printed


@pytest.mark.skipif(
    not (data_folder() / "bank-balanced.csv").exists(), reason="needs the real data"
)
@pytest.mark.slow
def test_real_data():
    with config.composer() as composer:
        specs = {n: composer.job([f"dataset={n}"]).dataset for n in composer.options("dataset")}
    data = {name: loading.load(spec, SplitSpec()) for name, spec in specs.items()}
    assert (data["adult"].X.shape, data["adult"].y.sum()) == ((48842, 14), 11687)
    years = data["adult"].table.groupby("education")["education-num"].first()
    assert tuple(years.sort_values().index) == EDUCATION
    kaggle = pd.read_csv(data_folder() / "bank-balanced.csv")
    ordered = specs["bank"].model_copy(update={"sort_rows": True})
    both = (loading.canonical(ordered, table) for table in (kaggle, data["bank_balanced"].table))
    assert len(set(map(fingerprint, both))) == 1
    for row in pd.read_csv(data_folder() / "suite" / "index.csv").itertuples():
        own = data[row.name]
        features = [name for name in own.features if not name.endswith("(unit)")]
        assert (len(own.y), len(features), own.target) == (row.rows, row.features, row.target)


def test_a_busy_server_is_asked_again(server):
    assert labels(toy({"kind": "url", "urls": [f"{server}/once/toy.csv"]})) == [1, 0, 1, 0]


@pytest.mark.slow
@pytest.mark.parametrize("parquet", ["stall", "toy.csv"], ids=["stalls", "is no Parquet"])
def test_openmls_sparse_arff_stands_in_for_its_parquet(server, parquet, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(openml, "download", hurried(openml.download, monkeypatch))
    words = ["--target", "class", "--out", tmp_path / "m", "--set", "epochs=1"]
    printed = cli("fit", f"openml:{8 if parquet == 'stall' else 9}", *words)
    assert "trying ARFF" in printed and "number, 0 to 52" in printed


def hurried(download, monkeypatch):
    """Only the file that stalls gets the short limit, so a busy machine fails nothing else."""

    def run(kind, url, *more):
        with monkeypatch.context() as patch:
            patch.setenv("TABTRANSELU_DOWNLOAD_TIMEOUT", "1" if url.endswith("stall") else "60")
            return download(kind, url, *more)

    return run


@pytest.mark.parametrize("limit", ["2m", "0", "inf"])
def test_a_download_timeout_that_is_no_number_of_seconds_is_refused(limit, cli, monkeypatch):
    monkeypatch.setenv("TABTRANSELU_DOWNLOAD_TIMEOUT", limit)
    monkeypatch.setattr("subprocess.run", None)  # it is refused before any download starts
    printed = cli("compare", "openml:31", "--target", "class", status=2)
    assert "must be a number of seconds" in printed
