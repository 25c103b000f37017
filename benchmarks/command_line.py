"""Every command as a whole process, from start to answer, against the fastest peer's process.

The jobs are those of `jobs.py` that have a command. A peer loads only what it needs, and prints its
bare result. `jeffreys app` is timed in `app.py`.

    python benchmarks/command_line.py [WORD]
"""

import sys
import tempfile

from jobs import IMPORTS, IN_R, MEMBERS, ON_FILES, ON_TABLES, OUR_SETUP, SIZES, write
from timing import HERE, duration, heading, peer, process, row

JEFFREYS = (sys.executable, "-m", "jeffreys")
ALSO_LARGE = ("ttest", "correlation", "contingency", "Study, run")


def peer_time(name, code, path, studies):
    if name in IN_R:
        read = (
            f"d <- read.csv({path!r}, stringsAsFactors = TRUE)"
            if "d$" in code or "d)" in code
            else ""
        )
        script = "\n".join([IMPORTS[name], read, code])
        return process(peer("Rscript"), "-e", script, budget=0.8)
    lines = [f"import sys; sys.path.append({str(HERE)!r}); path = {path!r}", IMPORTS[name]]
    names = compile(code, name, "eval").co_names
    if {"d", "s", "pd"} & {*names}:
        lines.append("import pandas as pd")
    lines += [
        f"{table} = pd.read_csv({file!r})"
        for table, file in (("d", path), ("s", studies))
        if table in names
    ]
    return process(peer("python"), "-c", "\n".join([*lines, f"print(({code}))"]), budget=0.8)


def compare(jobs, rows, folder):
    """Print a table, and return the jobs that are under 2×."""
    paths, gaps = write(rows, folder), []
    exec(OUR_SETUP, dict(paths))
    heading(f"Commands, with a file of {rows:,} rows")
    for job in jobs:
        words = [
            word.replace("FILE", paths["path"]).replace("STUDIES", paths["studies"])
            for word in job.command.split()
        ]
        ours = process(*JEFFREYS, *words, budget=0.6)
        theirs, name = min((peer_time(*pair, **paths), pair[0]) for pair in job.peers.items())
        row(f"`{job.command}`", ours, name, theirs)
        if theirs < 2 * ours:
            gaps.append((f"`{job.command}`, {rows:,} rows", ours, name, theirs))
    return gaps


def main():
    word = "".join(sys.argv[1:])
    jobs = [job for job in ON_TABLES + ON_FILES + MEMBERS if job.command and word in job.command]
    with tempfile.TemporaryDirectory() as folder:
        gaps = compare(jobs, SIZES["small"], folder)
        gaps += compare([job for job in jobs if job.name in ALSO_LARGE], SIZES["large"], folder)
    print()
    for words in ("--version", "--help", "ttest --help"):
        print(
            f"`jeffreys {words}` takes {duration(process(*JEFFREYS, *words.split(), budget=0.6))}."
        )
    heading("Under 2×")
    for gap in gaps:
        row(*gap)


if __name__ == "__main__":
    main()
