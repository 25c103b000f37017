"""The app, as a user meets it in Chromium: its start, a change, a large file, and cancelling.

These are times on the clock, so run this on an idle machine.
"""

import os
import shutil
import statistics
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from driving import add_analysis, browser_page, running_app, wait_for_result
from timing import EXAMPLES, duration

# Python may keep its bytecode, as any installation does.
ENV = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
# Milliseconds from a new scale of the prior until each part of the result is in the page.
CHANGE = """async (value) => {
    const box = document.querySelectorAll("[data-field=prior] .parameter [type=text]")[1];
    const arrival = (selector) => new Promise((resolve) => {
        const observer = new MutationObserver(() => {
            if (!document.querySelector(selector)) return;
            observer.disconnect();
            resolve(performance.now() - start);
        });
        observer.observe(document.querySelector(".report"), { childList: true });
    });
    const start = performance.now();
    box.value = value;
    box.dispatchEvent(new Event("input"));
    const fresh = ".report > section:not([data-stale])";
    return Promise.all([arrival(`${fresh} table`), arrival(`${fresh} [data-kind=plot]`)]);
}"""


def row(job, value, goal, shown=duration):
    missed = "" if value <= goal else " **missed**"
    print(f"| {job} | {shown(value)} | {shown(goal)}{missed} |", flush=True)


def processes(server):
    return [own := psutil.Process(server.pid), *own.children(recursive=True)]


@contextmanager
def peak_memory(server):
    """The bytes of all the app's processes, with what they share counted once (Linux's PSS)."""
    samples, done = [], threading.Event()

    def watch():
        while not done.wait(0.1):
            with suppress(psutil.Error):
                samples.append(sum(one.memory_full_info().pss for one in processes(server)))

    threading.Thread(target=watch).start()
    try:
        yield samples
    finally:
        done.set()


def start(page):
    def once():
        began = time.perf_counter()
        with running_app(page, env=ENV):
            page.wait_for_selector(".lesson")
            return time.perf_counter() - began

    row("from the command to the start page", statistics.median(once() for _ in range(5)), 2)


def change(page, folder):
    with running_app(page, shutil.copy(EXAMPLES / "toothgrowth.csv", folder), env=ENV):
        add_analysis(page, "ttest", value="len", group="supp")
        times = []
        for scale in np.linspace(0.5, 1.5, 21):
            wait_for_result(page)
            times.append(page.evaluate(CHANGE, f"{scale:.2f}"))
    table, plot = np.median(times, axis=0) / 1000
    row("a t-test's table after a change, which is saved first", table, 0.05)
    row("its plot", plot, 0.2)


def large_file(page, folder):
    rng, rows = np.random.default_rng(0), 10**6
    columns = {"id": np.arange(rows), "group": rng.choice(["a", "b"], rows)}
    columns |= {name: rng.normal(20, 5, rows).round(4) for name in "xyz"}
    pd.DataFrame(columns).to_csv(path := folder / "large.csv", index=False)
    with running_app(page, env=ENV) as server, peak_memory(server) as memory:
        page.click("text=The urn")  # The workers have then started.
        wait_for_result(page)
        page.click(".brand")
        with page.expect_file_chooser() as chooser:
            page.click("text=Choose a file")
        began = time.perf_counter()
        chooser.value.set_files(path)
        page.wait_for_selector("td.labels:text-matches('a|b')")
        page.evaluate("document.querySelector('.grid').scrollTo(0, 1e9)")
        page.wait_for_selector(f"td:text-is('{rows - 1}')")
        row(
            "10⁶ rows of 5 columns: chosen, copied, and scrolled to the end",
            time.perf_counter() - began,
            3,
        )
        add_analysis(page, "ttest", value="x", group="group")
        wait_for_result(page)
        row(
            "the most memory until its t-test is done",
            max(memory),
            1e9,
            lambda x: f"{x / 1e6:.0f} MB",
        )
        cancel(page, server)


def cancel(page, server):
    """A model of two parameters on the large file, which would run for minutes."""
    add_analysis(page, "estimate", family="custom", prior="typed")
    page.fill("[data-field=log_likelihood] input", "student_t_lpdf(x, 4, a, b)")
    page.fill("[data-field=prior] input.code", "a=normal(0, 50), b=gamma(2, 1)")
    times = []
    for _ in range(3):
        time.sleep(2)
        before = {one: one.cpu_times().user for one in processes(server)}
        time.sleep(0.5)
        busy = max(before, key=lambda one: one.cpu_times().user - before[one])
        began = time.perf_counter()
        page.dispatch_event(".progress button", "click")
        while busy.is_running():
            time.sleep(0.005)
        times.append(time.perf_counter() - began)
        page.click("text=Run again")
    row("from Cancel until the long job's process has ended", statistics.median(times), 0.5)


def main():
    print("| the app | measured | goal |\n| --- | ---: | ---: |")
    with browser_page() as page, tempfile.TemporaryDirectory() as folder:
        start(page)
        change(page, Path(folder))
        large_file(page, Path(folder))


if __name__ == "__main__":
    main()
