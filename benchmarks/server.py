"""The page in play, in headless Chromium at 1366 × 768, against Mesa's stock SolaraViz.

Each side plays as fast as it can, one decision a redraw, on the same scenario and engine. A redraw
is a new picture that has reached the browser: our view's HTML, or a set of the stock page's four
figures (see stock_page.py). They are counted for 5 s, after 1 s of play. The stock page gets the
better of two pauses between steps, 20 ms and its default of 100; with 1 ms it never redraws.

A try at freezing the page drags a slider with the mouse during play. It passes if, within 5 s,
the server has taken the slider's last value and has gone on to make more decisions.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, expect, sync_playwright

from benchmarks.harness import Row

VIEWS = {
    "experts-and-novices": ("This decision", "So far"),
    "diffusion-confidence": ("This decision",),
    "network-consensus": ("Network",),
    "learning-weights": ("Learning",),
}
DRAGS = 50
PAUSES = (20, 100)

_COUNT_PICTURES = """async ([selector, seconds]) => {
    const seen = new Set();
    const look = () => document.querySelectorAll(selector).forEach((x) => seen.add(x.outerHTML));
    look();
    const before = seen.size, began = performance.now(), observer = new MutationObserver(look);
    observer.observe(document.body, { subtree: true, childList: true, attributes: true });
    await new Promise((done) => setTimeout(done, 1000 * seconds));
    observer.disconnect();
    return (1000 * (seen.size - before)) / (performance.now() - began);
}"""


@contextmanager
def _opened(browser: Browser, *command: str) -> Iterator[Page]:
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as errors:
        server = subprocess.Popen([sys.executable, "-m", *command], stderr=errors)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        try:
            while not (address := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
                if server.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.1)
            page.goto(address[0])
            yield page
        finally:
            page.close()
            server.kill()  # the stock page does not stop during play
            server.wait()


def _rate(page: Page, picture: str) -> float:
    page.wait_for_timeout(1000)
    return page.evaluate(_COUNT_PICTURES, [picture, 5])


def _stock_rate(browser: Browser, scenario: str, pause: int) -> float:
    with _opened(browser, "benchmarks.stock_page", scenario, str(pause)) as page:
        page.wait_for_selector("img")
        page.get_by_role("button", name="▶").click()
        return _rate(page, "img") / 4


def _freezes(page: Page) -> int:
    slider, frozen = page.locator('[data-slider="world.prior"]'), 0
    box = slider.bounding_box()
    assert box
    for attempt in range(DRAGS):
        page.mouse.move(box["x"] + box["width"] / 2, middle := box["y"] + box["height"] / 2)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * (0.1 + attempt * 0.37 % 0.8), middle, steps=10)
        page.mouse.up()
        taken = re.compile(rf"prior = {re.escape(slider.input_value())}\n")
        try:
            expect(page.locator("textarea")).to_have_value(taken)
            expect(page.locator("output")).not_to_have_text(page.inner_text("output"))
        except AssertionError:
            frozen += 1
    return frozen


def measure(options: Namespace) -> Iterator[Row]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for scenario, views in VIEWS.items():
            theirs = max(_stock_rate(browser, scenario, pause) for pause in PAUSES)
            with _opened(browser, "abm", "serve", scenario, "--port=0", "--no-browser") as page:
                page.get_by_label("pace").select_option("flat out")
                page.get_by_role("button", name="Play").click()
                for view in views:
                    page.get_by_role("button", name=view).click()
                    ours, work = _rate(page, ".abm main"), f"redraws: {scenario}, {view}"
                    rates = f"{ours:.1f}/s", f"{theirs:.1f}/s"
                    yield Row(work, "SolaraViz", *rates, ours / theirs if theirs else None, "3×")
                if scenario == "experts-and-novices":
                    frozen = f"{_freezes(page)} of {DRAGS}"
                    yield Row("freezes when dragging in play", "–", frozen, "–", None, "none")
