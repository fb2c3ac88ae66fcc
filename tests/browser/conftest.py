"""A real server in its own process, and a real Chromium to look at it."""

import re
import shutil
from contextlib import ExitStack
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.clock import SharedClock
from tests.browser.driving import PATIENCE, running_server, serving_fleet
from tests.conftest import unavailable

CHROMIUMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
# These are logged for a refused request or a closed stream, as when a test stops its server.
NETWORK_NOISE = re.compile(
    "Failed to load resource|WebSocket connection to|Cannot send .* when disconnected"
    "|Client Error.*(attempting to reach|WebSocket onerror)|Streamlit server is not responding"
    "|Connection timed out"
)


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
    """Opens a page with cookies of its own. Takes Playwright's context options.

    An error in any page fails the test, whether it was thrown or only logged, as Vega's are.
    """
    errors = []

    def logged(message):
        if message.type == "error" and not NETWORK_NOISE.match(message.text):
            errors.append(message.text)

    with ExitStack() as contexts:

        def open_page(**options):
            defaults = {"viewport": {"width": 1440, "height": 900}, "timezone_id": "Asia/Tokyo"}
            context = contexts.enter_context(
                browser.new_context(reduced_motion="reduce", **defaults | options)
            )
            context.set_default_timeout(PATIENCE)
            context.on("weberror", lambda thrown: errors.append(thrown.error.message))
            context.on("console", logged)
            return context.new_page()

        yield open_page
    assert not errors, f"The browser reported errors: {errors}"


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
