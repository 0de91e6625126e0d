"""The report in a real Chromium that has no network."""

import os
import shutil
from dataclasses import replace

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from support import OFFLOAD, device, ideal, two_layers

import orchestrator
from workers.protocol import Timing

HOSTILE = "</script><img src=x onerror=alert(1)><b>&amp;"
EVERYTHING = """\
grid:
  - {model: fc, nodes: [32, 256, 1024], layers: [4, 8], batch: [64, 512], framework: [torch, jax]}
  - {model: lenet, mode: [forward, forward_backward], threads: [1, 2], infeed: host}
measure: {breakdown: true}
prices: {cpu: 1, gpu: 3}
"""
SEARCH = "grid: {model: fc, nodes: [8, 16, 24]}\nsearch: {minimize: step_ms, trials: 2}"

SHOW_EVERY_VIEW = """
const marks = ".point, .hm image, .box";
return [...document.querySelectorAll("select")].flatMap((menu) =>
  [...menu.options].map(({index}) => {
    menu.selectedIndex = index;
    menu.dispatchEvent(new Event("change"));
    const section = menu.parentElement, chart = section.querySelector(".chart");
    const drawn = chart.hidden ? section.querySelector("td") : chart.querySelector(marks);
    const markup = section.querySelector("img, b, tspan[style*=bold]");
    return [section.id, Boolean(drawn), Boolean(markup), chart.textContent];
  }));
"""


@pytest.fixture
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in [
        *("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"),
        *("disable-background-networking", "disable-component-update", "window-size=1400,1000"),
        "host-resolver-rules=MAP * ~NOTFOUND",
        *["no-sandbox"] * (os.geteuid() == 0),
    ]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        chromium.set_network_conditions(offline=True, latency=0, throughput=0)
        yield chromium


def with_infeed(job):
    outcome = ideal(job)
    waits = isinstance(outcome, Timing) and job.workload.infeed == "host"
    return replace(outcome, infeed_share=0.1) if waits else outcome


def test_every_chart_draws_the_filter_works_and_names_stay_text(sqlite_store, browser, tmp_path):
    for on in (device(), device(HOSTILE, "gpu")):
        sqlite_store.launch(EVERYTHING, name=HOSTILE, on=on, respond=with_infeed)
    sqlite_store.launch(
        OFFLOAD.replace("3g", "{name: <b>lab, up_mbps: 9, down_mbps: 9, radio: 3g}"),
        name="edge",
        respond=two_layers,
    )
    sqlite_store.launch(SEARCH, name="search")
    report = orchestrator.report(output=tmp_path / "report.html", db=sqlite_store.db)
    browser.get((tmp_path / "report.html").as_uri())

    views = browser.execute_script(SHOW_EVERY_VIEW)
    assert {key for key, *_ in views} == {section.key for section in report.sections}
    assert [view for view in views if view[1:3] != [True, False]] == []
    assert any(key == "coverage" and HOSTILE in text for key, *_, text in views)
    assert HOSTILE in browser.find_element(By.TAG_NAME, "h1").text
    assert browser.find_elements(By.CSS_SELECTOR, "img, b") == []

    rows = browser.find_element(By.ID, "rows")
    rows.find_element(By.TAG_NAME, "input").send_keys("JAX nodes >= 256 batch=64 onerror")
    assert rows.find_element(By.CLASS_NAME, "note").text == "8 of 66 rows"
    headings = rows.find_elements(By.TAG_NAME, "th")
    place = [each.get_property("textContent") for each in headings].index("nodes") + 1
    for _ in range(2):
        rows.find_element(By.CSS_SELECTOR, f"th:nth-child({place})").click()
    cells = rows.find_elements(By.CSS_SELECTOR, f"td:nth-child({place})")
    assert [each.text for each in cells] == ["1024"] * 4 + ["256"] * 4
    assert browser.get_log("browser") == []
