import shutil
import subprocess

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from tabtranselu.runners.reporting.formats import spreadsheet_safe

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
@pytest.mark.slow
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


def test_difference_from_a_reference(cli, results, tmp_path):
    cli(*SMALL, "mlflow=false")
    shutil.copytree(results / "run", tmp_path / "reference" / "run")
    cli(*SMALL, "mlflow=false", "seeds=2")
    printed = cli("report", "--reference", tmp_path / "reference")
    assert "This run shares 4 trials" in printed
    assert "The scores are identical in 4 of them." in printed
    assert printed.rstrip().endswith("2 trials that only the reference has.")
