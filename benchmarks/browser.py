"""Headless Chromium, for the page's benchmark and its tests."""

import importlib.util
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

MISSING = "this needs `chromium` on the PATH and the Python package playwright"


def has_chromium() -> bool:
    return bool(shutil.which("chromium") and importlib.util.find_spec("playwright"))


@contextmanager
def chromium() -> Iterator[Any]:
    """A Playwright browser."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        options = ["--disable-gpu", "--disable-quic", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)
        yield browser
        browser.close()
