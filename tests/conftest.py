import gc
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"
OUTSIDE_SETTINGS = ("OCI_", "OCIMON_", "OPENAI_", "AZURE_", "COMPARTMENT_ID")
LOCALE = ("LANG", "LC_")


class FakeClock:
    """Stands still until a test moves `now`."""

    def __init__(self, now=datetime(2026, 6, 17, 5, 32, 20, tzinfo=UTC)):
        self.now = now

    def __call__(self):
        return self.now


def unavailable(reason):
    """Skip on a developer's machine; in CI nothing may be skipped."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def own_home(tmp_path_factory):
    """Keep the developer's credentials, caches, settings and locale out of every test and its processes."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith((*OUTSIDE_SETTINGS, *LOCALE, "XDG_"))]:
            patch.delenv(name)
        patch.setenv("HOME", str(home))
        patch.setenv("LANG", "C.UTF-8")
        patch.chdir(home)
        yield home


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        unavailable("the recordings and traces in ../shared are missing")
    return SHARED


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture(scope="module", autouse=True)
def short_collections():
    """Collecting all that earlier modules left could outlast the one-second deadlines of some tests."""
    gc.collect()
    gc.freeze()
