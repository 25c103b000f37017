"""Draw the pictures of the manual: python docs/make_images.py. The report's needs Chromium."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

import jeffreys as jf
from jeffreys import likelihoods, priors

DOCS = Path(__file__).resolve().parent
IMAGES, EXAMPLES = DOCS / "images", DOCS.parent / "examples"
BROWSER_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--window-size=840,1000",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]


def shrink(path: Path) -> None:
    """Screen size and a palette keep the repository small."""
    with Image.open(path) as image:
        small = image.convert("RGB")
    small.thumbnail((840, 2000), Image.Resampling.LANCZOS)
    small.quantize(128, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def photograph(result: jf.BayesFactor, path: Path) -> None:
    browser = shutil.which("chromium") or sys.exit(f"{path.name} needs chromium on PATH.")
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        result.report(page)
        own = [f"--user-data-dir={folder}/profile", f"--screenshot={path}", page.as_uri()]
        subprocess.run([browser, *BROWSER_FLAGS, *own], check=True, capture_output=True)
    shrink(path)


def main() -> None:
    teeth = jf.read(EXAMPLES / "toothgrowth.csv")
    ttest = jf.on_frame(jf.ttest, teeth, value="len", group="supp")
    urn, poll = likelihoods.Binomial(1, 6), likelihoods.Binomial(57, 100)
    extra = jf.read(EXAMPLES / "sleep.csv")["extra"].to_numpy()
    failures = jf.posterior(likelihoods.Poisson([3, 5, 4]), priors.LogNormal(0, 0.5))
    machine = jf.posterior(likelihoods.Poisson([3, 5, 4]), priors.Gamma(2, 1))
    trial = jf.posterior(likelihoods.Binomial(7, 20), priors.Beta(1, 1))
    # Each is the example of the page that shows it.
    results = {
        "means": jf.anova("len ~ supp * dose", teeth).marginal_means("supp:dose"),
        "urn": jf.posterior(urn, priors.Beta(1, 1)),
        "poll": jf.bayes_factor(poll, h1=priors.Beta(60, 40), h0=priors.Beta(10, 10)),
        "ttest": ttest,
        "robustness": jf.ttest_from_stats(2.8, 30).robustness(),
        "sequential": jf.sequential(jf.ttest, extra[10:], extra[:10], paired=True),
        "design": jf.design(jf.ttest, effect=0.5, min_n=10, max_n=200),
        "inclusion": jf.regression("rating ~ .", jf.read(EXAMPLES / "attitude.csv")),
        "logistic": jf.regression(
            "diabetes ~ .", jf.read(EXAMPLES / "diabetes.csv"), family="binomial"
        ),
        "forest": jf.meta_analysis(
            [0.42, 0.11, 0.35, -0.08, 0.6, 0.27], [0.15, 0.12, 0.2, 0.18, 0.25, 0.1]
        ),
        "risk": jf.risk(likelihoods.Binomial(0, 10), priors.Beta(2, 2)),
        "decision": machine.decide({"keep": "2 * rate", "replace": 6.5}),
        "sample-plan": trial.decide({"launch": "1000 * (0.35 - p)", "stop": 0}).sample_plan(
            cost=0.2
        ),
        "best-arm": jf.best_arm_from_stats(
            successes=[95, 130, 118], trials=[1900, 2000, 2050], labels=["old", "blue", "green"]
        ),
        "estimate": failures.estimate("pinball(0.8)"),
    }
    IMAGES.mkdir(exist_ok=True)
    for name, result in results.items():
        result.save_plot(IMAGES / f"{name}.png")
        shrink(IMAGES / f"{name}.png")
    for name in ("urn", "poll"):
        results[name].save_plot(IMAGES / f"{name}-de.png", "de")
        shrink(IMAGES / f"{name}-de.png")
    photograph(ttest, IMAGES / "report.png")


if __name__ == "__main__":
    main()
