from contextlib import ExitStack

import pytest

from tests.stand_ins.oci import OciStandIn


@pytest.fixture
def tenancy(clock):
    """Starts a stand-in on the test's clock, with no rate limit unless asked for."""
    with ExitStack() as stack:
        yield lambda *fleet, **options: stack.enter_context(
            OciStandIn(list(fleet), **{"clock": clock, "rate_limit": None, **options})
        )
