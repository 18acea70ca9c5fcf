"""A headless Chromium: the one that TUNER_CHROMIUM names, or else the first on PATH."""

import os
import shutil
from contextlib import contextmanager

NO_BROWSER = "needs Chromium: put it on PATH, or name it in TUNER_CHROMIUM"


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("TUNER_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        with playwright.chromium.launch(executable_path=find_chromium(), args=flags) as browser:
            yield browser
