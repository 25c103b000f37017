"""The app in Chromium, for its benchmark and for its picture in the manual."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def browser_page(**options):
    chromium = shutil.which("chromium") or sys.exit("This needs chromium on PATH.")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(viewport={"width": 1366, "height": 768}, **options)
        page.set_default_timeout(120_000)
        yield page


@contextmanager
def running_app(page, *arguments, env=None):
    """Start the command, and open its address in the page. Gives the server's process."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "jeffreys", "app", "--no-browser", "--folder", folder]
        with subprocess.Popen(
            [*command, *arguments], stdout=subprocess.PIPE, text=True, env=env
        ) as server:
            try:
                server.stdout.readline()
                page.goto(server.stdout.readline().strip())
                yield server
            finally:
                server.terminate()


def add_analysis(page, command, **columns):
    page.click("#outline > button")
    page.click(f"[data-command='{command}']")
    page.wait_for_selector("dialog", state="detached")
    page.wait_for_selector(".report > div")
    for name, column in columns.items():
        page.select_option(f"[data-field={name}] select", column)


def wait_for_result(page):
    page.wait_for_selector(".report[aria-busy=false] [data-part=answer]")
