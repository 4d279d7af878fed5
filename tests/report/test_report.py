import csv
import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import goldenv
from goldenv import simulate
from goldenv.report import charts, pages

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


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    policies = {
        name: lambda view, n=n: view.close[-1] > view.close[-n] for n, name in enumerate(HOSTILE, 5)
    }
    market, options = (
        simulate.known_market("trend", 800).market,
        {"seeds": 2, "folds": 2, "steps": 16_000},
    )
    study = goldenv.compare(
        market, policies, out=tmp_path_factory.mktemp("run"), jobs=1, fallback=False, **options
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


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")
def test_pages_draw_offline_at_desktop_and_phone_width(study, tmp_path):
    values = np.random.default_rng(0).normal(size=1300)
    health = goldenv.monitor(values[:1000], values[1000:] + np.linspace(0, 2, 300))
    (tmp_path / "health.html").write_text(pages.health_page(health, "values"), "utf-8")
    cases = [(study.folder / "report.html", 1200, 5), (study.folder / "report.html", 390, 5)]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        for path, width, figures in [*cases, (tmp_path / "health.html", 390, 1)]:
            page, problems = (
                browser.new_page(viewport={"width": width, "height": 800}, offline=True),
                [],
            )
            page.on("pageerror", lambda error, problems=problems: problems.append(error))
            page.on("requestfailed", lambda request, problems=problems: problems.append(request))
            page.goto(path.as_uri())
            assert page.locator(".chart").first.locator(".trace:visible").count()
            assert page.locator(".js-plotly-plot").count() == figures
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert (problems, page.evaluate("window.hacked")) == ([], None)
            if figures > 1:
                assert page.locator(".verdict").first.inner_text().startswith(HOSTILE[0])
                assert set(page.locator(".legendtext").all_text_contents()) & set(HOSTILE)
                assert (
                    page.locator(".chart").first.locator(".legendtext").count() <= charts.FEATURED
                )


def test_thinning_keeps_peaks_and_troughs():
    values = np.random.default_rng(0).normal(size=1_000_003).cumsum()
    values[[123_457, 987_653]] += [5000, -5000]
    rows = charts.thin(values, 2000)
    assert len(rows) <= 2002
    assert {0, 123_457, 987_653, 1_000_002} <= set(rows)
