import re
import shutil
import socket
import subprocess

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from tabtranselu.runners.reporting.formats import spreadsheet_safe
from tests.processes import TABTRANSELU, free_port, serving

NASTY = "=<b>R&D 5%_$x^$ \"q\" 'é' 表"


SMALL = ["run", "-m", "dataset=wine_cultivars", "model=majority,linear", "seeds=3"]


@pytest.fixture
def nasty(own, cli, results):
    lines = ["# @package _global_", "seeds: 2", "datasets: [wine_cultivars]", "models:", "- mlp"]
    name = NASTY.replace("'", "''")
    lines += [f"- {{model: linear, name: '{name}'}}", f"title: '{name}'", "mlflow: false"]
    (own / "experiment").mkdir()
    (own / "experiment" / "odd.yaml").write_text("\n".join(lines))
    cli("reproduce", "odd", "-cd", own)
    return results / "run"


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[offline])
        yield browser.new_page(viewport={"width": 1700, "height": 800})
        browser.close()


@pytest.mark.plots
def test_report_on_a_narrow_screen(nasty, page, tmp_path):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((nasty / "report.html").as_uri())
    page.screenshot(path=tmp_path / "report.png", full_page=True)
    assert page.locator("h1").inner_text() == NASTY and page.locator("b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 3
    assert all(url.startswith(("file:", "data:")) for url in asked)
    headline = page.locator("#answer p").first
    assert headline.inner_text().startswith(f"{NASTY} is best, with accuracy ")
    assert headline.bounding_box()["y"] < page.locator("table").first.bounding_box()["y"] < 700
    assert page.locator("figcaption").count() == 3
    image = page.locator("figure img").first.bounding_box()
    assert 9 * image["width"] / (3.5 * 72) > 11  # 9-point text, in pixels
    page.locator(".scroll").first.evaluate("table => table.scrollLeft = 300")
    assert 0 <= page.locator("tbody th").first.bounding_box()["x"] < 20


@pytest.mark.plots
@pytest.mark.parametrize(
    ("target", "plots"),
    [
        ("Churn", {"roc", "precision-recall", "calibration", "confusion"}),
        ("country", {"roc", "precision-recall", "calibration", "confusion"}),
        ("amount", {"predicted", "residuals"}),
    ],
)
def test_a_users_table_gets_plots_of_its_predictions(target, plots, churn, cli, results, tmp_path):
    churn.replace({"Yes": "$x^$ <b>", "DE": NASTY}).to_csv(tmp_path / "t.csv", index=False)
    words = ["--target", target, "--models", "linear", "--seeds", 1, "--no-mlflow"]
    cli("compare", tmp_path / "t.csv", *words)
    drawn = {path.stem.partition("-")[2] for path in (results / "compare-t").glob("plots/*.pdf")}
    assert drawn == plots | {"splits", "time"}
    assert "<b>" not in (results / "compare-t" / "report.html").read_text()


def test_text_stays_text_in_csv_and_markdown(nasty):
    assert f"'{NASTY}" in set(pd.read_csv(nasty / "summary.csv")["model"])
    assert r"=\<b\>R\&D" in (nasty / "table.md").read_text()
    frame = spreadsheet_safe(pd.DataFrame({"@a": ["-1", "-", "+x", "<=50K"]}))
    assert frame["'@a"].tolist() == ["-1", "-", "'+x", "<=50K"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(nasty):
    for packages, body in (
        ("", r"\input{table}"),
        (r"\usepackage{booktabs,graphicx}", r"\begin{table}\input{table}\caption{A}\end{table}"),
    ):
        page = rf"\documentclass[twocolumn]{{article}}{packages}"
        page += rf"\begin{{document}}{body}\end{{document}}"
        done = subprocess.run(["pdflatex", "-halt-on-error", page], cwd=nasty, capture_output=True)
        assert done.returncode == 0, done.stdout[-800:]
    assert b"Overfull" not in done.stdout and "\nMLP &" in (nasty / "table.tex").read_text()


def test_dashboard_opens_on_the_results(nasty, own, cli, page, tmp_path):
    cli("run", "dataset=breast_cancer", "model=majority", "seeds=1")  # it has to leave the view
    sweep = ["-m", "name=sweep", "model=knn", "model.params.n_neighbors=100,3", "seeds=1"]
    cli("run", "dataset=wine_cultivars", *sweep)
    cli("reproduce", "odd", "-cd", own)  # without MLflow: `ui` catches up

    standing = pd.read_csv(nasty / "summary.csv").query("model == 'mlp'")["standing"].iloc[0]

    def column(name, texts):
        cells = page.locator(f'.ag-cell[col-id="{name}"]')
        expect(cells).to_have_count(len(texts), timeout=90_000)
        rows = sorted(cells.all(), key=lambda cell: cell.bounding_box()["y"])
        assert [cell.inner_text().strip().splitlines()[-1] for cell in rows] == texts

    port = free_port()
    with serving(
        [*TABTRANSELU, "ui", "--port", port], port, stdout=subprocess.PIPE, text=True
    ) as ui:
        links = (found[0] for line in ui.stdout if (found := re.search(r"http\S+", line)))
        page.goto(next(links))
        names = ["summary", f"wine_cultivars / {NASTY}", "wine_cultivars / mlp"]
        column("attributes.`Run Name`", names)
        column("tags.`note`", ["the report", "best", standing])
        expect(page.get_by_role("columnheader", name="accuracy_mean").first).to_be_visible()
        expect(page.locator("p", has_text="Open the report")).to_contain_text(NASTY)
        page.screenshot(path=tmp_path / "dashboard.png")

        page.goto(page.get_by_role("link", name="Open the report").evaluate("link => link.href"))
        expect(page.frame_locator("iframe").locator("h1")).to_have_text(NASTY, timeout=60_000)

        page.goto(next(links))
        column("metrics.`swept.n_neighbors`", ["-", "3", "100"])


def test_ui_messages(cli):
    assert "no results" in cli("ui", status=2)
    cli(*SMALL, "mlflow=false")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "busy" in cli("ui", "--port", busy.getsockname()[1], status=2)


def test_difference_from_a_reference(cli, results, tmp_path):
    cli(*SMALL, "mlflow=false")
    shutil.copytree(results / "run", tmp_path / "reference" / "run")
    assert "12 of 12 figures are identical" in cli("report", "--reference", tmp_path / "reference")
    cli(*SMALL, "mlflow=false", "seeds=2")
    assert "0 of 12 figures" in cli("report", "--reference", tmp_path / "reference")
