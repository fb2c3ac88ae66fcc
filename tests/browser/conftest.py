"""A real server in its own process, and a real Chromium to look at it."""

import shutil
from contextlib import ExitStack
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.clock import SharedClock
from tests.browser.driving import PATIENCE, running_server, serving_fleet
from tests.browser.errors import BrowserErrors
from tests.conftest import unavailable

CHROMIUMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


@pytest.fixture(scope="module")
def browser():
    """Per module, because Playwright keeps an event loop running that would break `asyncio.run` elsewhere."""
    path = next(filter(None, map(shutil.which, CHROMIUMS)), None)
    if path is None:
        unavailable("no Chromium on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def new_page(browser):
    """Opens a page with cookies of its own, where any error fails the test. Takes Playwright's options."""
    errors = BrowserErrors()
    with ExitStack() as contexts:

        def open_page(**options):
            defaults = {"viewport": {"width": 1440, "height": 900}, "timezone_id": "Asia/Tokyo"}
            context = contexts.enter_context(
                browser.new_context(reduced_motion="reduce", **defaults | options)
            )
            context.set_default_timeout(PATIENCE)
            errors.watch(context)
            return context.new_page()

        yield open_page
    assert not errors.found(), f"The browser reported errors: {errors.found()}"


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def start_server(tmp_path):
    """Starts `ocimon serve` with these arguments and settings, and returns the Server."""
    with ExitStack() as servers:
        yield lambda *arguments, **options: servers.enter_context(
            running_server(tmp_path, *arguments, **options)
        )


@pytest.fixture(scope="module")
def clock(tmp_path_factory):
    return SharedClock(tmp_path_factory.mktemp("clock") / "now")


@pytest.fixture(scope="module")
def url(request, tmp_path_factory, clock):
    """One server shows the module's `FLEET` to all of its tests."""
    with serving_fleet(tmp_path_factory.mktemp("server"), request.module.FLEET, clock) as oci:
        yield oci.url


@pytest.fixture(scope="module")
def demo_url(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("server")) as server:
        yield server.url
        assert "Traceback" not in server.log.read_text()


@pytest.fixture
def serving(tmp_path):
    """This serves a fleet to one test, which may break its OCI and move its clock."""
    environment = {"OCIMON_OCI_TIMEOUT": "3"}
    return partial(serving_fleet, tmp_path, clock=SharedClock(tmp_path / "now"), environment=environment)
