"""The HTML report, in a real browser."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from lanerunner import CaseResult, LaneResult, Location, Report, Status, render_report
from lanerunner.budget.records import Calibration, Measurement, Reference

WAITED = Measurement(40, 10, 2, asleep=10, runnable=[30])
BUDGET = {
    "wall_ms": 30_000,
    "measurement": WAITED._asdict(),
    "reference": Reference(WAITED._replace(wall=20, runnable=[10]), Calibration(1, 1, 1, "")).as_data(),
}
ATTACK = "<script>document.title = 'ran'</script><img src='x'> " + "long" * 200
CASES = (
    CaseResult("slow", "budget", Status.INFRA, Location("cases.yaml", 2), "40s > 30s", BUDGET),
    CaseResult("wrong", "text", Status.REGRESSION, Location("cases.yaml", 3), ATTACK),
    *(CaseResult(f"fine{n}", "text", Status.PASS, Location("cases.yaml")) for n in range(998)),
)
REPORT = Report(1, (LaneResult("t", CASES, contract=f"# The promise\n\n{ATTACK}\n\n![picture](y.png)"),))


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        missing = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
        missing("THE HTML REPORT WAS NOT TESTED IN A BROWSER: chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic", "--disable-sync"])


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_the_page_with_a_thousand_cases(browser, tmp_path, width, scheme):
    file = tmp_path / "report.html"
    file.write_text(render_report(REPORT, "html"), encoding="utf-8")
    page = browser.new_page(viewport={"width": width, "height": 700}, color_scheme=scheme)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())

    assert page.title() == "Red: the content diverges - lanerunner"
    assert page.locator("header h1").bounding_box()["y"] < 150
    assert [title.split()[0] for title in page.locator(".findings h2").all_inner_texts()] == ["Content", "Infra:"]
    assert page.locator(".findings pre").first.inner_text() == ATTACK
    brightness = page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (brightness < 100) == (scheme == "dark")

    track = page.locator(".track").first
    running, waiting, asleep = (track.locator(f".{part}").bounding_box() for part in ("running", "waiting", "asleep"))
    assert waiting["width"] == pytest.approx(2 * running["width"], abs=2)
    assert track.locator("b").bounding_box()["x"] == pytest.approx(asleep["x"], abs=2)

    page.click(".lane summary")
    assert page.locator(".contract h1").inner_text() == "The promise"
    assert page.locator(".cases > li:visible").count() == 1000
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.check("#quiet")
    assert page.locator(".cases > li:visible").count() == 2
    assert requests == [file.as_uri()]


def test_a_race_is_plotted_against_its_limit(browser):
    race = {
        "ratios": [1.1, 1.14, 1.02],
        "ratio": 1.09,
        "low": 1.06,
        "high": 1.12,
        "limit": 1.05,
        "summary": "9% slower",
    }
    details = {"race": race, "measurement": WAITED._asdict()}
    case = CaseResult("raced", "budget", Status.OVER_BUDGET, Location("cases.yaml"), "9% slower", details)
    page = browser.new_page()
    page.set_content(render_report(Report(1, (LaneResult("t", (case,)),)), "html"))

    limit, band = (page.locator(f"svg.race {part}").bounding_box() for part in (".limit", "rect"))
    first, slowest, quickest = (point.bounding_box()["y"] for point in page.locator("svg.race circle").all())
    assert slowest < band["y"] < first < band["y"] + band["height"] < limit["y"] < quickest
    assert not page.locator(".track").count()
    badge, name = (page.locator(f".cases {part}").bounding_box() for part in (".badge", "a"))
    assert badge["x"] + badge["width"] < name["x"]
