"""The real dashboard in a real browser, as a new user meets it: 1280 x 800, and a fresh profile."""

import re
import shutil
import socket
import subprocess

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from scipy import stats

from tests.processes import TABTRANSELU, free_port, serving

ODD_NAME = "=<b>R&D | *5%*_$x^$ [a](b) 表"
ABLATION = f"""# @package _global_
name: changes
seeds: 3
workers: 1
sections: [changes]
datasets: [wine_cultivars]
models: [majority, {{model: linear, name: '{ODD_NAME}'}}]
"""
SWEEP = ["run", "-m", "name=sweep", "dataset=wine_cultivars", "model=knn", "workers=1", "seeds=2"]
# Whether the whole text is drawn: nothing clips it, covers it, or puts it off the screen.
IS_LEGIBLE = """element => {
    const range = document.createRange();
    range.selectNodeContents(element);
    return [...range.getClientRects()].filter(box => box.width > 2).every(box =>
        [box.left + 1, box.right - 1].every(x =>
            element.contains(document.elementFromPoint(x, box.top + box.height / 2))));
}"""
WAIT_MS = 60_000


@pytest.fixture
def page(tmp_path):
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[offline])
        page = browser.new_page(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
        page.set_default_timeout(WAIT_MS)
        yield page
        for number, tab in enumerate(page.context.pages):  # to look at, if the test has failed
            tab.screenshot(path=tmp_path / f"tab-{number}.png")
        browser.close()


def link_in(text):
    return re.search(r"http\S+", text)[0]


def see(page, element):
    element = element.first
    expect(element).to_be_in_viewport(timeout=WAIT_MS)
    page.wait_for_function(IS_LEGIBLE, arg=element.element_handle(), polling=200)


def see_row(page, *texts):
    """These texts stand side by side in a row of a table, and each can be read."""
    row = page.get_by_role("row").filter(has=page.get_by_text(texts[0], exact=True))
    for text in texts:
        see(page, row.get_by_text(text, exact=True))


def new_tab(page, link):
    with page.context.expect_page(timeout=WAIT_MS) as opened:
        link.click()
    opened.value.set_default_timeout(WAIT_MS)
    return opened.value


def accuracies(folder):
    """Each model's accuracy by seed, as the report's file of trials has it."""
    trials = pd.read_csv(folder / "trials.csv").set_index("seed")
    return {model: rows["accuracy"] for model, rows in trials.groupby("model")}


def mean_and_std(scores):
    return f"{scores.mean():.4f} ± {scores.std():.4f}"


def check_a_sweep(page, link, folder):
    scores = accuracies(folder)

    def see_results():
        for count in (100, 3):
            setting = f"n_neighbors={count}"
            see_row(page, setting, mean_and_std(scores[f"knn {setting}"]))

    page.goto(link)
    see_results()
    page.reload()
    see_results()
    assert page.url == link  # so a bookmark is the printed link

    page.get_by_role("link", name="n_neighbors=3", exact=True).click()
    see(page, page.locator("span, div", has_text=re.compile("^Config:.*n_neighbors=3")).last)
    for seed, score in scores["knn n_neighbors=3"].items():
        see_row(page, str(seed), f"{score:.4f}")
    page.go_back()
    see_results()

    page.get_by_role("link", name="sort and chart the runs").click()
    expect(page.get_by_role("link", name="n_neighbors=100: 0.")).to_be_visible(timeout=WAIT_MS)
    for heading in ("accuracy_mean", "accuracy_std"):
        see(page, page.get_by_role("columnheader").get_by_text(heading))


def check_an_ablation_by_mlflows_own_navigation(page, address, folder):
    page.goto(f"{address}/#/experiments")
    page.get_by_role("link", name="changes", exact=True).click()
    link = page.get_by_role("link", name="Open the results")
    see(page, link)
    page = new_tab(page, link)

    changed, baseline = accuracies(folder).values()  # in the order of their names
    see_row(page, ODD_NAME, mean_and_std(changed))
    points = 100 * (changed - baseline)
    difference = page.get_by_role("cell").get_by_text(f"{points.mean():+.2f} (")
    see(page, difference)
    low, high = map(float, re.search(r"\((\S+) to (\S+)\)", difference.inner_text()).groups())
    assert (low + high) / 2 == pytest.approx(points.mean(), abs=0.01)
    assert high - low > 2 * stats.sem(points)

    page = new_tab(page, page.get_by_role("link", name="Open the report"))
    report = page.frame_locator("iframe").locator("body")
    expect(report).to_contain_text(ODD_NAME, timeout=WAIT_MS)


@pytest.mark.slow
def test_a_new_user_sees_the_results(own, cli, results, page):
    (own / "experiment").mkdir()
    (own / "experiment" / "odd.yaml").write_text(ABLATION)
    assert "`tabtranselu ui`" in cli("reproduce", "odd", "-cd", own, "seeds=1", "model=majority")
    cli("reproduce", "odd", "-cd", own, "mlflow=false")  # `ui` catches up

    port = free_port()
    address = f"http://127.0.0.1:{port}"
    command = [*TABTRANSELU, "ui", "--port", port]
    with serving(command, port, stdout=subprocess.PIPE, text=True) as ui:
        first_link = link_in(next(line for line in ui.stdout if "http" in line))
        sweep_link = link_in(cli(*SWEEP, "model.params.n_neighbors=100,3"))
        assert sweep_link.startswith(address)
        second_ui = cli("ui")
        assert first_link in second_ui and sweep_link in second_ui

        check_a_sweep(page, sweep_link, results / "sweep")
        check_an_ablation_by_mlflows_own_navigation(page, address, results / "changes")
    assert "`tabtranselu ui`" in cli("sync", "sweep")


def test_ui_messages(cli):
    assert "no results" in cli("ui", status=2)
    cli("run", "dataset=wine_cultivars", "model=majority", "seeds=1", "mlflow=false")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "busy" in cli("ui", "--port", busy.getsockname()[1], status=2)
