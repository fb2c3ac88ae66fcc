"""A busy browser's messages cross the server's. None may undo a click, or bring back a view that was left."""

import re
from functools import partial

import pytest
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg

from ocimon.core.times import HOUR, MINUTE, floor
from ocimon.ui.state.url import stamp
from tests.browser.driving import button, charts, drawn, eventually, params, settled, visit
from tests.stand_ins.oci import Vm

FLEET = [Vm("web-01", cpu=40)]
LIVE = {"range": "3h"}


class Wire:
    """This sits between a page and its server. It keeps the page's requests, to send them again later."""

    def __init__(self, page):
        self.page = page
        self.ticks, self.passes_ticks = {}, True
        self.before_click = lambda click: None
        page.route_web_socket("**/_stcore/stream", self._connect)

    def _connect(self, browser):
        self._server = browser.connect_to_server()
        browser.on_message(self._pass_on)

    def _pass_on(self, data):
        message = BackMsg.FromString(data)
        request = message.rerun_script
        if request.is_auto_rerun:
            self.ticks[request.fragment_id] = request
            if not self.passes_ticks:
                return
        elif message.HasField("rerun_script"):
            self.before_click(request)
        self._server.send(message.SerializeToString())

    def next_ticks(self, count=1):
        """This waits until that many of the page's timers have ticked."""
        settled(self.page)
        self.ticks.clear()
        eventually(lambda: self._has_ticks(count))
        return list(self.ticks.values())

    def _has_ticks(self, count):
        settled(self.page)
        assert len(self.ticks) >= count

    def send(self, *requests):
        for request in requests:
            self._server.send(BackMsg(rerun_script=request).SerializeToString())
            # The server rightly changes nothing in reply, so there is nothing to wait for.
            self.page.wait_for_timeout(500)


@pytest.fixture
def wire(page):
    return Wire(page)


@pytest.fixture
def paused(page, wire, url, clock):
    """The page shows a past hour, and this is a tick that it sent."""
    end = floor(clock(), MINUTE) - HOUR
    visit(page, f"{url}/?range=3h&from={stamp(end - HOUR)}&to={stamp(end)}")
    return wire.next_ticks()[0]


def expect_live(page, clock):
    def check():
        assert [moment for moment, _ in drawn(charts(page).first)[-1:]] == [floor(clock(), MINUTE)]

    eventually(check)
    settled(page)


def back_to_now(page, clock):
    button(page, "Back to now").click()
    expect_live(page, clock)


def toggle_utc(page):
    page.get_by_test_id("stSidebar").get_by_text("UTC", exact=True).click()
    expect(page.get_by_text(re.compile("^as of .* UTC, "))).to_be_visible()
    settled(page)


def test_a_late_tick_does_not_bring_back_the_range_before(page, wire, clock, paused):
    back_to_now(page, clock)
    wire.send(paused)
    assert params(page) == LIVE
    clock.advance(MINUTE)
    expect_live(page, clock)


def test_a_late_tick_does_not_draw_its_own_url_when_there_is_news(page, wire, clock, paused):
    back_to_now(page, clock)
    wire.passes_ticks = False
    clock.advance(MINUTE)
    paused.ClearField("widget_states")
    # These last until the server has read the new minute.
    wire.send(*[paused] * 20)
    assert not page.get_by_text("Not live").count()


def test_a_late_tick_does_not_bring_back_the_page_before(page, wire, url):
    visit(page, url)
    ticks = wire.next_ticks(2)
    page.locator(".st-key-fleet-table").locator("a.opens").first.click()
    heading = page.get_by_role("heading", name="web-01")
    expect(heading).to_be_visible()
    settled(page)
    wire.send(*ticks)
    assert heading.is_visible()
    assert "/instance?" in page.url


def test_a_tick_that_overtakes_a_click_does_not_use_it_up(page, wire, url):
    held = []

    def overtake(tick, click):
        held.append(BackMsg(rerun_script=click).rerun_script)
        click.fragment_id, click.is_auto_rerun = tick.fragment_id, True

    def has_clicked():
        page.wait_for_timeout(1000)
        assert held

    visit(page, url)
    # Any later tick would mend the page. Without them, its slow parts stay placeholders.
    wire.passes_ticks = False
    for tick, zone in zip(wire.next_ticks(2), ["UTC", "JST"], strict=False):
        wire.before_click = partial(overtake, tick)
        page.get_by_test_id("stSidebar").get_by_text("UTC", exact=True).click()
        eventually(has_clicked)
        wire.send(held.pop())
        expect(page.get_by_text(re.compile(f"^as of .* {zone}, "))).to_be_visible()
        page.locator("[data-test-script-state=notRunning]").wait_for()
    assert params(page) == {}


def test_a_click_does_not_work_the_controls_that_are_on_their_way_out(page, wire, clock, paused):
    back_to_now(page, clock)

    def add_old_controls(click):
        present = {widget.id for widget in click.widget_states.widgets}
        click.widget_states.widgets.extend(w for w in paused.widget_states.widgets if w.id not in present)

    wire.before_click = add_old_controls
    toggle_utc(page)
    assert params(page) == LIVE | {"tz": "UTC"}


def test_the_page_returns_to_its_url_after_a_click_that_carried_the_one_before(page, wire, clock, paused):
    back_to_now(page, clock)
    wire.send({"query_string": paused.query_string, "page_script_hash": paused.page_script_hash})
    wire.next_ticks()
    expect_live(page, clock)
    assert params(page) == LIVE


def test_the_page_keeps_no_message_that_it_could_drop_before_the_server_refers_to_it(page, wire, url):
    visit(page, url)
    assert not wire.next_ticks()[0].cached_message_hashes


def test_the_second_half_of_a_double_click_starts_no_conversation_however_late(page, wire, url):
    clicks = []
    visit(page, f"{url}/conversations")
    wire.before_click = clicks.append
    example, turn = button(page.locator(".st-key-chat"), "over 80% CPU"), page.locator(".st-key-turn-0")
    example.click()
    expect(turn).to_contain_text("web-01")
    settled(page)
    chat = params(page)["chat"]
    page.wait_for_timeout(2000)
    wire.send(*(click for click in clicks if "chat=" not in click.query_string))
    settled(page)
    assert params(page)["chat"] == chat

    button(page, "New chat").click()
    expect(turn).to_have_count(0)
    settled(page)
    example.click()
    expect(turn).to_contain_text("web-01")
    assert params(page)["chat"] != chat
