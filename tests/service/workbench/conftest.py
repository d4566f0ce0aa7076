import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.service.live import Live
from tests.service.workbench.bench import CHROMIUM_OPTIONS


@pytest.fixture(scope="module")
def browser(missing):
    if not (chromium := shutil.which("chromium")):
        missing("chromium is not on the PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_OPTIONS) as browser,
    ):
        yield browser


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with Live(tmp_path_factory.mktemp("workbench"), plugins=Path(__file__).parent / "plugin") as live:
        yield live
