import re
import signal
import threading
from contextlib import ExitStack, closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

import abm

expect.set_options(timeout=60_000)


@pytest.fixture
def visit(browser, server):
    """Opens tabs, which must raise no error and ask nothing of any other host."""
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def opened(address=server[1]):
        page = stack.enter_context(
            closing(browser.new_page(viewport={"width": 1366, "height": 768}))
        )
        page.set_default_timeout(60_000)
        page.route(lambda url: not url.startswith((address, "blob:")), refuse)
        page.on("pageerror", faults.append)
        # What the content policy blocks never becomes a request, but it does reach the console.
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.goto(address)
        settle(page)
        return page

    with ExitStack() as stack:
        yield opened
    assert not faults
    assert "Traceback" not in server[2].read_text()


def settle(page):
    page.wait_for_selector('.abm[data-waiting="no"]')


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    settle(page)


def play(page):
    page.get_by_label("pace").select_option("flat out")
    page.get_by_role("button", name="Play").click()


def enter(page, key, text):
    box = page.locator(f'[data-key="{key}"]')
    box.fill("")
    box.press_sequentially(text, delay=30)
    box.press("Enter")


def upload(page, text):
    file = {"name": "mine.toml", "mimeType": "text/plain", "buffer": text.encode()}
    page.set_input_files("[type=file]", file)


def test_a_lesson_from_start_to_finish(visit, tmp_path):
    page, other = visit(), visit()
    press(page, "Next disagreement")
    expect(page.locator(".banner")).to_contain_text("The rules disagree")
    press(page, "Reset")
    press(page, "Jump 100,000")
    press(page, "So far")
    expect(page.locator(".banner")).to_contain_text("log-odds would lose least")
    expect(page.locator("output")).to_have_text("100,001 decisions")

    press(page, "Evidence")
    page.locator('[data-slider="threshold"]').fill("2.3")
    expect(page.locator("big").first).to_have_text("9.97")
    press(page, "Sweep")
    page.get_by_label("vary").select_option("world.prior")
    expect(page.locator("h3").first).to_have_text("Loss against world.prior")
    settle(page)
    page.locator(".readout").nth(10).hover()
    expect(page.locator(".readout text:visible").nth(1)).to_have_text("majority: 0.123")
    with page.expect_download() as download:
        press(page, "Download this sweep")
    assert download.value.suggested_filename == "experts-and-novices-sweep.csv"

    enter(page, "members.novices.count", "8")
    expect(page.locator("output")).to_have_text("1 decision")
    with page.expect_download() as download:
        press(page, "Scenario")
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    assert abm.load(saved).sizes == {"experts": 2, "novices": 8}

    for scenario, view, words in [
        ("network-consensus", "Network", "Round 1 of"),
        ("learning-weights", "Learning", "step 2."),
    ]:
        page.get_by_label("scenario", exact=True).select_option(scenario)
        press(page, view)
        press(page, "Step")
        expect(page.locator(".abm main")).to_contain_text(words)

    press(other, "Step")
    expect(other.locator("output")).to_have_text("2 decisions")
    expect(other.locator('[data-key="members.novices.count"]')).to_have_value("3")
    check_small_windows(other)


def check_small_windows(page):
    """The rates stay in sight of their slider, and on a phone of the settings too."""
    press(page, "Evidence")
    for width, height in ((1024, 768), (390, 800)):
        page.set_viewport_size({"width": width, "height": height})
        for part in (".figures", '[data-slider="threshold"]', "output"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert page.locator(".abm main").bounding_box()["width"] == 390
    press(page, "Change the settings")
    enter(page, "members.novices.count", "0")
    expect(page.locator("big").nth(1)).to_have_text("0.9900")  # a split pair has ln B = 0
    expect(page.locator(".figures")).to_be_in_viewport(ratio=1)


def test_bad_input_gives_a_message_and_names_stay_text(visit):
    page, name = visit(), "<img src=x onerror=alert(1)>{{ 1 + 1 }} $x$"
    enter(page, "world.prior", "70")
    expect(page.get_by_role("alert")).to_contain_text("for 70% write 0.7")
    expect(page.locator('[data-key="world.prior"]')).to_have_value("0.5")
    upload(page, "#" * 2**22)
    expect(page.get_by_role("alert")).to_contain_text("limit of 2 MB")
    upload(page, f'title = "IPY_MODEL_{name}"\n[members."{name}"]\ncount = 3\naccuracy = 0.7')
    expect(page.locator("h1")).to_have_text(f"IPY_MODEL_{name}")
    expect(page.locator("td").first).to_have_text(f"{name}.1")
    expect(page.locator(".abm img, .abm [role=alert]")).to_have_count(0)


def test_controls_work_during_play(visit):
    page = visit()
    play(page)
    slider = page.locator('[data-slider="world.prior"]')
    box = slider.bounding_box()
    for share in (0.2, 0.8, 0.3, 0.9, 0.1):
        page.mouse.move(box["x"] + box["width"] / 2, middle := box["y"] + box["height"] / 2)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * share, middle, steps=10)
        page.mouse.up()
        prior = slider.input_value()
        assert float(prior) == pytest.approx(share, abs=0.08)
        expect(page.locator("textarea")).to_have_value(re.compile(f"prior = {prior}\n"))
        expect(page.locator("output")).not_to_have_text(page.inner_text("output"))
    enter(page, "members.experts.accuracy", "0.875")
    expect(page.locator("textarea")).to_have_value(re.compile("accuracy = 0.875\n"))
    press(page, "Pause")
    press(page, "Reset")
    page.wait_for_timeout(300)
    expect(page.locator("output")).to_have_text("1 decision")


def test_the_browser_can_call_nothing_but_the_pages_actions(visit):
    page = visit()
    # With each action, also send ipyvue's message for calling a method by name.
    page.evaluate("""() => {
        const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function (text) {
            const message = JSON.parse(text), id = message.content.comm_id;
            const call = { functionRef: "vue_act", args: [{ do: "step" }] };
            message.content.data.content = { update_ref: call, id, prop: "x" };
            send.call(this, JSON.stringify(message));
            send.call(this, text);
        };
    }""")
    press(page, "Step")
    expect(page.locator("output")).to_have_text("2 decisions")


def test_another_site_can_neither_connect_nor_frame_it(browser, server, tmp_path):
    (tmp_path / "index.html").write_text(f'<iframe src="{server[1]}"></iframe>')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), handler) as site,
        closing(browser.new_page()) as page,
    ):
        threading.Thread(target=site.serve_forever, daemon=True).start()
        with page.expect_console_message(lambda line: "frame-ancestors" in line.text):
            page.goto(f"http://127.0.0.1:{site.server_port}")
        outcome = page.evaluate(
            """(address) => new Promise((done) => {
                const socket = new WebSocket(address);
                socket.onopen = socket.onerror = (event) => done(event.type);
            })""",
            server[1].replace("http", "ws") + "/jupyter/api/kernels/a/channels?session_id=a",
        )
        site.shutdown()
    assert outcome == "error"


def test_one_ctrl_c_stops_it_during_play(browser, start_server):
    process, address, log = start_server()
    with closing(browser.new_page()) as page:
        page.goto(address)
        play(page)
        expect(page.locator("output")).to_have_text(re.compile(r"\d\d+ decisions"))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert log.read_text() == f"The page is at {address} (Ctrl-C stops it)\n"
