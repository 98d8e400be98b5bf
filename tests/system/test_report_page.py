"""The energy report, from a real run, in a real browser."""

import subprocess
import sysconfig
from pathlib import Path

import pytest

WATTDB = Path(sysconfig.get_path("scripts")) / "wattdb"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    (directory / "board.toml").write_text(
        f'name = "{MARKUP}"\nidle_w = 20\npeak_w = 25\nasleep_w = 1\n'
        "wake_s = 0.1\nsuspend_s = 0.1\nswitch_w = 5\n"
    )
    arguments = (
        "bench energy --scale 0.01 --workload scans --storage 2 --profile board.toml --static 1 "
        "--duration 2s --steady 3s --latency-target 1s"
    )
    subprocess.run([WATTDB, *arguments.split()], cwd=directory, check=True)
    return directory / "energy-report.html"


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_the_page_draws_every_chart_by_itself_and_fits_the_screen(report, browser, width, scheme):
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())

    charts = page.locator(".chart").all()
    assert len(charts) == 5
    for chart in charts:
        chart.locator(".trace").first.wait_for(state="attached")
    assert (errors, requests) == ([], [report.as_uri()])
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("tr.stressed th").all_inner_texts() == ["adaptive", "adaptive"]
    assert MARKUP in page.locator("dl").inner_text()
    assert page.locator("img").count() == 0
