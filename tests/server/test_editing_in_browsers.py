"""Edits whose outcome depends on the order of a browser's events, in Chromium and in Firefox.

Selenium drives both, as Playwright cannot drive an ordinary Firefox.
"""

import os
import tomllib

import pytest
from selenium import webdriver
from selenium.common import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

import abm


def chromium(program):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    options.add_argument("--headless")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def firefox(program):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox")
    options.add_argument("--headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


class Page:
    """Each method waits for the server's answer."""

    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def control(self, key):
        return self.find(f'[data-key="{key}"]')

    def wait(self, condition):
        # An upload replaces the controls, perhaps between finding one and reading it.
        missing = [NoSuchElementException, StaleElementReferenceException]
        WebDriverWait(self.driver, 60, 0.02, missing).until(lambda _: condition())

    def settle(self):
        self.wait(lambda: self.find('[data-waiting="no"]'))

    def click(self, element):
        element.click()
        self.settle()

    def press(self, name):
        self.click(
            self.driver.find_element("xpath", f'//*[self::button or self::summary][.="{name}"]')
        )

    def type(self, key, *keys):
        self.control(key).send_keys(Keys.CONTROL, "a")
        self.control(key).send_keys(Keys.DELETE, *keys)
        self.settle()

    def choose(self, select, value):
        Select(select).select_by_visible_text(value)
        self.settle()

    def pick(self, name):
        self.choose(self.find('[aria-label="scenario"]'), name)

    def drag(self, key, *places):
        """Through these shares of a slider's width, in one movement."""
        slider = self.find(f'[data-slider="{key}"]')
        self.driver.execute_script("arguments[0].scrollIntoView({ block: 'center' })", slider)
        mouse = ActionChains(self.driver, duration=30).click_and_hold(slider)
        for place in places:
            mouse.move_to_element_with_offset(slider, (place - 0.5) * slider.size["width"], 0)
        mouse.release().perform()
        self.settle()

    @property
    def text(self):
        return self.control("text").get_property("value")

    @property
    def scenario(self):
        return abm.load(tomllib.loads(self.text)).to_dict(resolved=True)

    @property
    def message(self):
        return "".join(x.text for x in self.driver.find_elements("css selector", ".message"))


@pytest.fixture(scope="module", params=[chromium, firefox])
def page(request, program, server):
    with request.param(program) as driver:
        driver.set_window_size(1366, 1000)
        driver.get(server[1])
        (opened := Page(driver)).settle()
        yield opened


def test_what_an_edit_hides_comes_back(page):
    page.pick("prior-and-costs")
    start = page.scenario
    page.drag("members.panel.count", 0.3, 0.1)
    assert page.scenario["members"]["panel"]["count"] < 5
    page.press("Undo")
    assert page.scenario == start
    page.press("Redo")
    page.type("members.panel.count", "7", Keys.ENTER)
    page.type("members.panel.sensitivity.2", Keys.ENTER)
    assert "lower the count" in page.message
    assert page.control("members.panel.sensitivity.2").get_property("value") == "0.9"
    for sensor in ("gaussian", "accuracy"):
        page.choose(page.control("members.panel.sensor"), sensor)
    for _ in range(2):
        page.click(page.control("rule:cost-weighted"))
    assert page.scenario == start

    page.type("rename:panel", "board", Keys.ENTER)
    page.pick("condorcet-jury")
    page.pick("prior-and-costs")
    assert page.scenario["members"] == {"board": start["members"]["panel"]}


def test_typed_text_and_later_edits_are_both_kept(page, tmp_path):
    page.pick("turing")
    page.press("More")
    page.control("text").send_keys(Keys.CONTROL, Keys.END)
    page.control("text").send_keys("\n[learning]\nsteps =")
    page.press("Apply")
    assert "not valid TOML" in page.message
    page.drag("world.prior", 0.8)
    prior = float(page.control("world.prior").get_property("value"))
    (bad := tmp_path / "bad.toml").write_text("members = 1")
    page.find("[type=file]").send_keys(str(bad))
    page.wait(lambda: "bad.toml" in page.message)
    page.control("text").send_keys(Keys.CONTROL, Keys.END)
    page.control("text").send_keys(" 3")
    page.press("Apply")
    assert (page.scenario["learning"]["steps"], page.scenario["world"]["prior"]) == (3, prior)
    assert prior > 0.7 and not page.message


def test_a_click_that_enters_a_bad_value_does_nothing_more(page):
    page.pick("quorum")
    for button in ("Step", "Jump 100,000", "Play"):
        page.type("members.crowd.count", "many")
        page.press(button)
        assert "cannot read 'many'" in page.message and page.find("output").text == "1 decision"
    page.press("Step")
    assert "cannot read 'many'" in page.message and page.find("output").text == "2 decisions"
    page.type("members.crowd.count", "5")
    page.press("Step")
    assert page.scenario["members"]["crowd"]["count"] == 5 and not page.message
    assert page.find("output").text == "2 decisions"


def test_the_list_of_scenarios_shows_the_one_that_is_open(page, tmp_path):
    page.pick("condorcet-jury")
    (mine := tmp_path / "mine.toml").write_text("members.pair.accuracy = [0.6, 0.7]")
    page.find("[type=file]").send_keys(str(mine))
    page.wait(lambda: "members.pair" in page.text)
    assert "mine" in Select(page.find('[aria-label="scenario"]')).first_selected_option.text
