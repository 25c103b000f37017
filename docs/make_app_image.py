"""Take the manual's picture of the app: python docs/make_app_image.py.

It needs Chromium, and takes the system's fonts. The present picture has Inter.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "benchmarks"))

from driving import add_analysis, browser_page, running_app, wait_for_result  # noqa: E402


def main() -> None:
    path = ROOT / "docs/images/app.png"
    with browser_page(device_scale_factor=1.5) as page, tempfile.TemporaryDirectory() as folder:
        page.set_viewport_size({"width": 1280, "height": 900})
        with running_app(page, shutil.copy(ROOT / "examples/toothgrowth.csv", folder)):
            page.click("text=Title and notes")
            page.fill("input.title", "Vitamin C and tooth growth")
            add_analysis(page, "anova")
            page.fill("[data-field=formula] input.code", "len ~ supp * dose")
            wait_for_result(page)
            add_analysis(page, "correlation", x="dose", y="len")
            add_analysis(page, "ttest", value="len", group="supp")
            page.fill("input.title", "Juice or ascorbic acid")
            page.click("summary:text('Rows and new columns')")
            page.fill("[data-field=where] input", "dose < 2")
            page.keyboard.press("Enter")
            page.wait_for_selector("section:not([data-stale]) > .block .answer:has-text('(38)')")
            wait_for_result(page)
            page.evaluate("document.querySelector('.form').scrollTo(0, 0)")
            page.mouse.click(900, 20)
            page.screenshot(path=path)
    with Image.open(path) as image:
        small = image.convert("RGB").quantize(
            256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE
        )
    small.save(path, optimize=True)


if __name__ == "__main__":
    main()
