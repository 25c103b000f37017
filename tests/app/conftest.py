"""A real server for each test session, and Chromium to drive it."""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

EXAMPLES = Path(__file__).parents[2] / "examples"
PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)


class Server:
    def __init__(self, folder, *arguments, env=None):
        self.home = folder / "studies"
        command = [sys.executable, "-m", "jeffreys", "app", "--folder", self.home, *arguments]
        self.process = subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, text=True, env=os.environ | (env or {})
        )
        self.process.stdout.readline()
        self.address = self.process.stdout.readline().strip()
        assert self.address.startswith("http://127.0.0.1:")

    def post(self, path, /, **body):
        request = urllib.request.Request(self.address + path, json.dumps(body).encode())
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)

    def edit(self, name, /, **body):
        return self.post(f"edit/{name}", revision=self.post("view/state")["revision"], **body)

    @property
    def study(self):
        return Path(self.post("view/state")["study"]["path"])

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


class App:
    """The page, with the steps that many tests take."""

    def __init__(self, page, server):
        self.page, self.server = page, server

    def open(self, path, language="en"):
        self.server.edit("open_file", path=str(path))
        self.visit(language)

    def visit(self, language="en", place=""):
        self.page.goto("about:blank")
        self.page.goto(f"{self.server.address}?lang={language}#{place}")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def choose(self, item):
        self.page.get_by_role("menuitem", name=item).click()

    def field(self, name):
        return self.page.locator(f".form [data-field={name}]")

    def pick(self, **columns):
        for name, value in columns.items():
            self.field(name).locator("select").first.select_option(value)

    def add(self, command, **columns):
        self.page.locator("#outline > button").click()
        self.page.locator(f"[data-command='{command}']").dispatch_event("click")
        expect(self.page.locator("dialog")).to_have_count(0)
        self.saved()
        self.pick(**columns)

    def part(self, name):
        return self.page.locator(f"[data-part={name}]:not([data-stale])")

    def says(self, result, language="en"):
        """The sentence is the library's, but for its typesetting."""
        from jeffreys.present.cells import spans

        sentence = "".join(span.text for span in spans(result.brief().answer, language))
        expect(self.part("answer").locator(".answer")).to_have_text(sentence)

    def saved(self):
        expect(self.page.locator(".status")).to_have_attribute("data-status", "saved")

    def finished(self):
        expect(self.page.locator(".report")).to_have_attribute("aria-busy", "false")

    def downloaded(self, action):
        with self.page.expect_download() as download:
            action()
        return download.value.suggested_filename, Path(download.value.path()).read_bytes()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    started = Server(tmp_path_factory.mktemp("app"), "--no-browser")
    yield started
    started.stop()


@pytest.fixture
def start_server(tmp_path):
    started = []

    def start(*arguments, **options):
        started.append(Server(tmp_path, *arguments, **options))
        return started[-1]

    yield start
    for one in started:
        one.stop()


# Playwright runs an event loop, which must be gone before other tests start theirs.
@pytest.fixture(scope="module")
def browser_page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(
            viewport={"width": 1366, "height": 768},
            permissions=["clipboard-read", "clipboard-write"],
        )
        page.set_default_timeout(PATIENCE_MS)
        yield page


@pytest.fixture
def app(browser_page, server):
    """No script may fail, and the page's policy may have nothing to refuse."""
    faults = []

    def on_error(error):
        faults.append(error.stack)

    def on_console(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    browser_page.on("pageerror", on_error)
    browser_page.on("console", on_console)
    yield App(browser_page, server)
    browser_page.goto("about:blank")
    browser_page.remove_listener("pageerror", on_error)
    browser_page.remove_listener("console", on_console)
    assert not faults


@pytest.fixture
def teeth(tmp_path):
    return Path(shutil.copy(EXAMPLES / "toothgrowth.csv", tmp_path))


@pytest.fixture
def examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(EXAMPLES, tmp_path / "examples"))
