"""A headless Chromium."""

import os
import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver

_QUIET = ("background-networking", "component-update", "sync", "quic", "gpu", "dev-shm-usage")


@contextmanager
def chromium():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not program or not driver:
        pytest.skip("chromium and chromedriver are not on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in ("headless", "window-size=1280,900", *(f"disable-{x}" for x in _QUIET)):
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # It won't start as root otherwise.
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser
