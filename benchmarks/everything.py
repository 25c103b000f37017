"""Every public function and result member, through arrays, pandas and Polars, against its peers.

The jobs are in `jobs.py`. Each is set against the fastest of its peers. A peer that takes four
times our time, and over a second, is stopped. `evidence_from_draws` and `evidence_from_pymc` are in
`bridge_sampling.py`, and posteriors of three or more parameters in `monte_carlo.py`.

    python benchmarks/everything.py [small] [large] [members] [growth] [--only WORD]

`growth` runs only when it is named. It gives our time and memory at ten times the rows.
"""

import argparse
import inspect
import math
import tempfile
import tracemalloc
import warnings
from functools import partial

import pandas as pd
import polars as pl
from jobs import IMPORTS, IN_R, MEMBERS, ON_FILES, ON_TABLES, OUR_SETUP, SIZES, tables, write
from timing import duration, in_python, in_r, seconds

import jeffreys as jf

BUDGET = 0.1
FRAMES = {"arrays": dict, "pandas": pd.DataFrame, "Polars": pl.DataFrame}
TIMED_ELSEWHERE = {"evidence_from_draws", "evidence_from_pymc"}

# Each gives a job's time, minus its limit if it was stopped, or 0 if it needs too much memory.
PYTHON_PEERS = """
import signal, pandas as pd
from timing import clock
exec(given["imports"])
path, d, s = given["path"], pd.read_csv(given["path"]), pd.read_csv(given["studies"])
class Stopped(BaseException): pass
def time(job, limit):
    code, end = compile(job, "job", "eval"), clock() + limit
    def stop(*_):
        if clock() > end: raise Stopped
    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, limit, 0.1)
    try: first = seconds(lambda: eval(code, globals()), 0)
    except Stopped: return -limit
    finally: signal.setitimer(signal.ITIMER_REAL, 0)
    if first > 3 * given["budget"]: return first
    return min(first, seconds(lambda: eval(code, globals()), given["budget"]))
answer(list(map(time, given["jobs"], given["limits"])))
"""
R_PEERS = """
d <- read.csv(given$path, stringsAsFactors = TRUE)
time <- function(job, limit) {
  run <- function() eval(parse(text = job))
  setTimeLimit(cpu = limit); used <- proc.time()
  first <- tryCatch(seconds(run, 1), error = identity); setTimeLimit()
  if (sum((proc.time() - used)[1:2]) >= limit) return(-limit)
  if (!is.numeric(first)) return(if (grepl("cannot allocate", first$message)) 0 else stop(first))
  if (first > 3 * given$budget) return(first)
  min(first, seconds(run, max(1, min(20, given$budget / first))))
}
answer(I(suppressMessages(unname(mapply(time, given$jobs, given$limits)))))
"""


def scope_of(d, s, paths):
    scope = {"d": d, "s": s, "path": paths["path"]}
    exec(OUR_SETUP, scope)
    return scope


def runner(job, scope):
    return partial(eval, compile(job.ours, job.name, "eval"), scope)


def fastest_peers(jobs, ours, paths):
    """For each job that has a peer: the least time, whether it was stopped, and the peer's name."""
    found = {}
    imports = "\n".join(code for peer, code in IMPORTS.items() if peer not in IN_R)
    for is_r, run in ((False, partial(in_python, PYTHON_PEERS)), (True, partial(in_r, R_PEERS))):
        pairs = [(job, peer) for job in jobs for peer in job.peers if (peer in IN_R) == is_r]
        if not pairs:
            continue
        codes = [job.peers[peer] for job, peer in pairs]
        limits = [max(1, 4 * min(ours[job.name].values())) for job, _ in pairs]
        times = run(jobs=codes, limits=limits, imports=imports, budget=BUDGET, **paths)
        for (job, peer), time in zip(pairs, times, strict=True):
            if time:
                found[job.name] = min(found.get(job.name, (math.inf,)), (abs(time), time < 0, peer))
    return found


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(title, *columns):
    print(f"\n### {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def compare(title, jobs, scopes, paths, small):
    """Print a table, and return a row for each job over a millisecond that is under 2×."""
    ours, gaps = {}, []
    for job in jobs:
        runner(job, small)()  # Modules load on first use.
        ours[job.name] = {kind: seconds(runner(job, one), BUDGET) for kind, one in scopes.items()}
    peers = fastest_peers(jobs, ours, paths)
    print_heading(title, "job", "fastest peer", *scopes)
    for name, times in ours.items():
        if name not in peers:
            print_row(name, "none", *map(duration, times.values()))
            continue
        theirs, stopped, peer = peers[name]
        over, cells, short = "over " * stopped, [], []
        for kind, time in times.items():
            ratio = theirs / time
            shown = f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×"
            cells.append(f"{duration(time)}, {over}{shown}")
            if time > 1e-3 and ratio < 2:
                short.append(f"{kind}: " * (len(times) > 1) + cells[-1])
        against = f"{peer}, {over}{duration(theirs)}"
        print_row(name, against, *cells)
        if short:
            gaps.append((name, title, against, "; ".join(short)))
    return gaps


def growth(jobs, folder, rows=50_000):
    """Memory is the peak of what Python and NumPy allocate, which leaves out Arrow's buffers."""
    print_heading(f"From {rows:,} rows to ten times as many", "job", "time", "×", "memory", "×")
    scopes = [scope_of(*map(pd.DataFrame, tables(n)), write(n, folder)) for n in (rows, 10 * rows)]
    for job in jobs:
        times, peaks = [], []
        runner(job, scopes[0])()
        for scope in scopes:
            times.append(seconds(run := runner(job, scope), BUDGET))
            tracemalloc.start()
            run()
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        longer, larger = (f"{after / before:.1f}" for before, after in (times, peaks))
        print_row(job.name, duration(times[1]), longer, f"{peaks[1] / 1e6:.0f} MB", larger)


def untimed_functions():
    code = OUR_SETUP + "".join(job.ours for job in ON_TABLES + ON_FILES + MEMBERS)
    functions = {name for name in jf.__all__ if inspect.isfunction(getattr(jf, name))}
    return sorted(name for name in functions - TIMED_ELSEWHERE if f"jf.{name}" not in code)


def main():
    warnings.simplefilter("ignore", jf.ReadingNotice)
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=[*SIZES, "members"])
    parser.add_argument("--only", default="", help="only the jobs with this word in their names")
    asked, gaps = parser.parse_args(), []
    on_tables, on_files, members = (
        [job for job in jobs if asked.only in job.name] for jobs in (ON_TABLES, ON_FILES, MEMBERS)
    )
    with tempfile.TemporaryDirectory() as folder:
        small = scope_of(*tables(SIZES["small"]), write(SIZES["small"], folder))
        for part in asked.parts:
            if part == "growth":
                growth(on_tables + on_files, folder)
                continue
            rows = SIZES["small" if part == "members" else part]
            paths, (d, s) = write(rows, folder), tables(rows)
            scopes = {kind: scope_of(make(d), make(s), paths) for kind, make in FRAMES.items()}
            one = {"jeffreys": scopes["arrays"]}
            if part == "members":
                gaps += compare(
                    "Other functions, and members of results", members, one, paths, small
                )
            else:
                gaps += compare(f"A table of {rows:,} rows", on_tables, scopes, paths, small)
                gaps += compare(f"A file of {rows:,} rows", on_files, one, paths, small)
    if missing := untimed_functions():
        print(f"\nThese functions have no job: {', '.join(missing)}.")
    print_heading("Over a millisecond and under 2×", "job", "where", "fastest peer", "jeffreys")
    for gap in gaps:
        print_row(*gap)


if __name__ == "__main__":
    main()
