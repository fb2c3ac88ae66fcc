"""The check of the browser's errors excuses code that a stopped server never sent, and no other."""

import pytest
from playwright.sync_api import expect

from tests.browser.driving import PATIENCE, ask, visit
from tests.browser.errors import BrowserErrors


@pytest.mark.parametrize(
    ("reply", "is_error"),
    [
        (lambda route: route.abort("connectionrefused"), False),
        (lambda route: route.fulfill(status=403), True),
    ],
    ids=["stopped", "refused"],
)
def test_code_that_does_not_arrive(browser, demo_url, reply, is_error):
    errors = BrowserErrors()
    with browser.new_context() as context:
        errors.watch(context)
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        visit(page, f"{demo_url}/conversations")
        page.route("**/static/js/embed.*.js", reply)
        expect(ask(page, "Which instances are over 80% CPU?")).to_contain_text("Failed to fetch")
    assert bool(errors.found()) == is_error
