import csv
import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import goldenv
from goldenv import simulate
from goldenv.report import charts, figures, pages

HOSTILE = ['</script><img src=x onerror="window.hacked=1">', "=SUM(A1)", "<b>bold</b>", "größe 金"]
CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


def above_close(lookback):
    return lambda view: view.close[-1] > view.close[-lookback]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    policies = {name: above_close(lookback) for lookback, name in enumerate(HOSTILE, 5)}
    study = goldenv.compare(
        simulate.known_market("trend", 800).market,
        policies,
        out=tmp_path_factory.mktemp("run"),
        jobs=1,
        fallback=False,
        seeds=2,
        folds=2,
        steps=16_000,
    )
    study.save()
    return study


def test_the_files_hold_the_study_and_names_stay_text(study):
    header, *rows = csv.reader((study.folder / "returns.csv").read_text("utf-8").splitlines())
    assert {"'=SUM(A1)", "größe 金", "ppo"} < set(header)
    assert np.array_equal(np.array(rows)[:, 1:].astype(float), study.returns)
    results = json.loads((study.folder / "results.json").read_text(), parse_constant=pytest.fail)
    assert [row["sharpe"] for row in results["table"]] == study.table["sharpe"].tolist()
    assert "<img" not in study._repr_html_()


@pytest.fixture
def browser():
    if not CHROMIUM:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


def open_offline(browser, path, *, width, chart_count):
    """Open a page, and check that it draws its charts, fits the width and runs no name as code."""
    problems = []
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("requestfailed", lambda request: problems.append(request))
    page.goto(path.as_uri())
    assert page.locator(".chart").first.locator(".trace:visible").count()
    assert page.locator(".js-plotly-plot").count() == chart_count
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("window.hacked") is None
    assert problems == []
    return page


def test_pages_draw_offline_at_desktop_and_phone_width(browser, study, tmp_path):
    for width in (1200, 390):
        page = open_offline(browser, study.folder / "report.html", width=width, chart_count=9)
        assert page.locator(".verdict").first.inner_text().startswith(HOSTILE[0])
        assert set(page.locator(".legendtext").all_text_contents()) & set(HOSTILE)
        assert page.locator(".chart").first.locator(".legendtext").count() <= charts.FEATURED

    values = np.random.default_rng(0).normal(size=1300)
    health = goldenv.monitor(values[:1000], values[1000:] + np.linspace(0, 2, 300))
    path = tmp_path / "health.html"
    path.write_text(pages.health_page(health, "values"), "utf-8")
    open_offline(browser, path, width=390, chart_count=1)


def test_thinning_keeps_peaks_and_troughs():
    values = np.random.default_rng(0).normal(size=1_000_003).cumsum()
    values[[123_457, 987_653]] += [5000, -5000]
    rows = figures.thin(values, 2000)
    assert len(rows) <= 2002
    assert {0, 123_457, 987_653, 1_000_002} <= set(rows)
