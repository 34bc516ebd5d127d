"""The live page and the report, in headless Chromium."""

import json
import os
import re
import shutil
import signal
import socket
import time

import pytest
from conftest import oeclbf
from graph_tools import OECLBF, started, summary
from PIL import Image

playwright = pytest.importorskip("playwright.sync_api", reason="needs the `test` extra")
CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
ROOM = """
name: Room (1)
duration: 300
bounds: {min: [-9, -9, 0], max: [9, 9, 2]}
obstacles: [{circle: [0, 1.2], radius: 0.3}]
drones:
  - {name: cf1, start: [-2, 0, 1], goal: [-1.5, 0.5, 1]}
  - {name: cf2, start: [2, 0, 1], goal: [1.5, 0.5, 1]}
"""


@pytest.fixture
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium on the path")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(
            executable_path=CHROMIUM, args=[*QUIET, "--enable-unsafe-swiftshader"]
        )
        page = chromium.new_page(viewport={"width": 900, "height": 560})
        page.set_default_timeout(90_000)
        playwright.expect.set_options(timeout=60_000)
        page.requests = []
        page.on("request", lambda request: page.requests.append(request.url))
        yield page
        chromium.close()


def open_page(browser, process):
    url = next(line for line in process.stdout if "View: " in line).split()[-1]
    assert url.startswith("http://127.0.0.1:")
    browser.goto(f"{url}/?fixedDpr=0.3")  # without a GPU, few pixels keep it quick
    return url


def row(browser, name):
    return playwright.expect(browser.locator("#drones tr", has_text=re.compile(f"^{name}")))


@pytest.mark.parametrize("command", ["fly", "sim"])
def test_clicks_on_the_page_move_hold_and_land_a_drone(tmp_path, browser, command):
    (tmp_path / "room.yaml").write_text(ROOM)
    words = [*OECLBF, command, "room.yaml", "--view", "--keep-flying", "--out", "run"]
    with started(words, tmp_path, DISPLAY="") as flight:
        url = open_page(browser, flight)
        for name in ("cf1", "cf2"):
            row(browser, name).to_contain_text("at its goal")
        browser.locator("input[value=all]").first.click()
        browser.get_by_role("option", name="cf1").click()
        browser.get_by_role("button", name="Set goal").click()
        playwright.expect(browser.locator("#note")).to_contain_text("Click the floor")
        browser.mouse.click(250, 450)
        playwright.expect(browser.locator("#note")).to_contain_text("Sent to")
        goal = json.loads(browser.locator("#note").inner_text()[8:-1])
        time.sleep(2)
        row(browser, "cf1").to_contain_text("at its goal")
        browser.get_by_role("button", name="Hold").click()
        row(browser, "cf1").to_contain_text("hold")
        if command == "fly":
            browser.get_by_role("button", name="Land").click()
            row(browser, "cf1").to_contain_text("landed")
        os.killpg(flight.pid, signal.SIGINT)
        printed = flight.communicate(timeout=90)[0]
    assert "Traceback" not in printed
    moved = summary(tmp_path)["drones"][0]
    assert (moved["goal"], moved["success"]) == (pytest.approx(goal), True)
    assert abs(goal[0] + 1.5) + abs(goal[1] - 0.5) > 0.5
    assert all(request.startswith((url, "blob:", "data:")) for request in browser.requests)


def test_a_replay_is_scrubbed_and_no_other_site_can_connect(tmp_path, browser):
    assert oeclbf("sim", "swap", "--record", "--out", tmp_path / "run").exit_code == 0
    with started([*OECLBF, "replay", "run", "--view"], tmp_path, DISPLAY="") as replay:
        port = int(open_page(browser, replay).rpartition(":")[2])
        row(browser, "cf1").to_contain_text(re.compile("seek|explore"))
        browser.get_by_role("slider").press("End")
        row(browser, "cf1").to_contain_text("arrived")
        with socket.create_connection(("127.0.0.1", port)) as link:
            link.sendall(
                b"GET / HTTP/1.1\r\nHost: 127.0.0.1\r\nUpgrade: websocket\r\n"
                b"Connection: Upgrade\r\n"
                b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n"
                b"Origin: http://elsewhere.example\r\n\r\n"
            )
            assert b" 403 " in link.recv(100)
        replay.send_signal(signal.SIGINT)
        assert replay.wait(30) == 0


def test_the_report_is_one_page_that_loads_nothing(tmp_path, browser):
    oeclbf("sim", "walker", "--out", tmp_path / "run")
    assert oeclbf("report", tmp_path / "run", "--animation").exit_code == 0
    browser.goto((tmp_path / "run" / "report.html").as_uri())
    for key in ("paths", "obstacles", "drones", "speed", "modes", "steps"):
        playwright.expect(browser.locator(f"#{key} > svg")).to_be_visible()
    playwright.expect(browser.locator("#events")).to_contain_text("new goal (3.00, 2.50, 1.50)")
    assert [request for request in browser.requests if not request.startswith("data:")] == [
        browser.url
    ]
    with Image.open(tmp_path / "run" / "report.gif") as gif:
        assert gif.n_frames > 100


def test_a_report_keeps_text_as_text_overwrites_nothing_and_names_what_it_lacks(tmp_path):
    run = tmp_path / "run"
    oeclbf("sim", "swap", "--out", run)
    edited = json.loads((run / "summary.json").read_text()) | {"events": [[1, "cf1", "<script>"]]}
    (run / "summary.json").write_text(json.dumps(edited))
    (run / "steps.npz").unlink()  # as version 0.1.0 left it
    assert oeclbf("report", run).exit_code == 0
    assert "&lt;script&gt;" in (run / "report.html").read_text()
    assert "report-2.html" in oeclbf("report", run).output
    assert "would be overwritten" in oeclbf("report", run, "--out", run / "report.html").output
    (run / "trajectory.csv").write_text("t,drone,x,y,z\n0,cf1,1,2")
    assert "trajectory.csv: not as the flight wrote it" in oeclbf("report", run).output
    assert "there is no scenario.json" in oeclbf("report", tmp_path).output
