"""What the benchmarks share: a clock, the peers' processes and the table of ratios.

The peers live in a folder that `benchmarks/install_peers.sh` fills, named by JEFFREYS_PEERS.
On a busy machine, JEFFREYS_CLOCK=cpu makes `seconds` count CPU time instead of wall time.
"""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"

_R_PRELUDE = """
suppressMessages(library(BayesFactor)); options(BFprogress = FALSE)
given <- jsonlite::fromJSON(file("stdin"))
seconds <- function(job, repeats = 3) min(replicate(repeats, {
  used <- proc.time(); start <- Sys.time(); job()
  wall <- as.numeric(Sys.time() - start, units = "secs")
  cpu <- sum((proc.time() - used)[1:2]) + 0.001  # R counts whole milliseconds.
  if (Sys.getenv("JEFFREYS_CLOCK") == "cpu") min(wall, cpu) else wall }))
answer <- function(value) cat("\\n", jsonlite::toJSON(value, digits = NA, auto_unbox = TRUE), "\\n")
"""
_PYTHON_PRELUDE = f"""
import json, sys, warnings
warnings.simplefilter("ignore")
sys.path.append({str(HERE)!r})
from timing import seconds
given = json.load(sys.stdin)
def answer(value): print("\\n" + json.dumps(value))
"""


def cpu_time() -> float:
    """Of this process, and of those that it has waited for."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


clock = cpu_time if os.environ.get("JEFFREYS_CLOCK") == "cpu" else time.perf_counter


def seconds(job: Callable[[], object], budget: float = 0.5) -> float:
    """The best time of `job`, over as many runs as fit the budget."""
    best, end = float("inf"), clock() + budget
    while True:
        start = clock()
        job()
        now = clock()
        best = min(best, now - start)
        if now > end:
            return best


def process(*command: str | Path, budget: float = 2) -> float:
    """The best time of a whole process. Python may keep its bytecode, as any installation does."""
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    run = partial(subprocess.run, command, check=True, capture_output=True, env=env)
    if command[0] == sys.executable:
        run()
    return seconds(run, budget)


def peer(program: str) -> Path:
    folder = os.environ.get("JEFFREYS_PEERS")
    if folder is None:
        sys.exit("Run benchmarks/install_peers.sh DIR, then set JEFFREYS_PEERS=DIR.")
    return Path(folder) / {"python": "py/bin/python", "Rscript": "r/bin/Rscript"}[program]


def _run(command: list[str | Path], given: dict[str, object]):
    done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"The peer failed:\n{done.stderr}")
    return json.loads(done.stdout.strip().splitlines()[-1])


def in_python(code: str, **given: object):
    """Run code beside the Python peers. It has `given` and `seconds`, and ends in `answer(...)`."""
    return _run([peer("python"), "-c", _PYTHON_PRELUDE + code], given)


def in_r(code: str, **given: object):
    """The same in R, with BayesFactor loaded."""
    return _run([peer("Rscript"), "-e", _R_PRELUDE + code], given)


def duration(value: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if value >= size:
            return f"{value / size:.3g} {unit}"
    return f"{value * 1e9:.3g} ns"


def heading(title: str) -> None:
    print(f"\n### {title}\n\n| job | jeffreys | peer | its time | ratio | goal | note |")
    print("| --- | ---: | --- | ---: | ---: | ---: | --- |")


def row(job: str, ours: float, name: str, theirs: float, goal: float = 2, note: str = "") -> None:
    """One line of a Markdown table. A ratio short of its goal says so."""
    ratio = theirs / ours
    shown = f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×"
    verdict = f"{goal:,g}×" + ("" if ratio >= goal else " **missed**")
    cells = (job, duration(ours), name, duration(theirs), shown, verdict, note)
    print(f"| {' | '.join(cells)} |", flush=True)
