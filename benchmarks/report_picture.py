"""Retake docs/report.png from a real `tuner demo`. Arguments, such as --solr URL, go to the demo."""

import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.support import ROOT, TUNER
from tests.support.browser import NO_BROWSER, chromium, find_chromium

PICTURE = ROOT / "docs" / "report.png"
WIDTH = 1080


def main() -> None:
    if not find_chromium():
        sys.exit(f"Skipped: this {NO_BROWSER}.")
    with tempfile.TemporaryDirectory() as folder:
        demo = json.loads(subprocess.check_output([*TUNER, "demo", "--json", *sys.argv[1:]], cwd=folder))
        with chromium() as browser:
            page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=1.5)
            page.goto(Path(folder, demo["report"]).as_uri())
            last = page.locator("#evidence").bounding_box()
            top = {"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"] + 15}
            picture = page.screenshot(clip=top, full_page=True)
    Image.open(io.BytesIO(picture)).convert("RGB").quantize(256).save(PICTURE, optimize=True)
    print(f"{PICTURE}: {PICTURE.stat().st_size / 1000:.0f} KB")


if __name__ == "__main__":
    main()
