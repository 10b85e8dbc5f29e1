"""Chromium, for the console's tests and its benchmark."""

import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    with (
        sync_playwright() as driver,
        closing(driver.chromium.launch(executable_path=chromium_path(), args=QUIET)) as app,
    ):
        yield app


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, view):
    page.get_by_role("link", name=view, exact=True).click()


def log_in(page, token):
    page.get_by_label("Token").fill(token)
    press(page, "Log in")
