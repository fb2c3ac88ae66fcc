"""A Visit tells the chat whether the screen shows the present."""

from datetime import UTC
from types import SimpleNamespace

import pytest

from ocimon.ui.state.url import UrlState
from ocimon.ui.state.visit import Visit
from tests.tools.stories import NOW

FIXED = {"from": "2026-06-16T01:00Z", "to": "2026-06-16T02:00Z"}


@pytest.mark.parametrize(
    ("page", "params", "about_now"),
    [
        ("overview", {"range": "24h"}, True),
        ("overview", FIXED, False),
        ("overview", {"focus": "2026-06-17T05:00Z/2026-06-17T05:10Z"}, False),
        ("triage", FIXED, False),
        ("capacity", FIXED, True),
    ],
)
def test_only_a_page_that_shows_the_past_takes_the_chat_there(page, params, about_now):
    store = SimpleNamespace(mutes=tuple, decisions=SimpleNamespace(all=tuple))
    services = SimpleNamespace(layer=SimpleNamespace(clock=lambda: NOW), store=store)
    assert Visit("ann", services, None, UrlState(params), UTC, page, "").view.about_now == about_now
