"""What each chart has on the screen after a refresh, a change of range, a zoom and the way back."""

import sys
from datetime import datetime

import numpy as np
import pytest
from playwright.sync_api import expect

from ocimon.core.times import HOUR, MINUTE, floor
from ocimon.ui.state.url import stamp
from tests.browser.driving import (
    ask,
    button,
    charts,
    choose,
    drag_across,
    drawn,
    eventually,
    free_port,
    late_ticks,
    params,
    settled,
    type_into,
    visit,
)
from tests.stand_ins.oci import Vm


def level(minute):
    """Neighbouring minutes differ, so a point tells when it is from."""
    return 10 + minute % 37


def sawtooth(seconds):
    return level(np.ceil(seconds / 60))


FLEET = [
    Vm("saw", cpu=sawtooth, memory=sawtooth, compartment="one"),
    Vm("hot", cpu=97, memory=30, compartment="hot"),
    *(Vm(f"flat-{n}", cpu=n + 1, memory=n + 1, compartment="many") for n in range(5)),
]


def saw_between(start, end):
    moments = [start + n * MINUTE for n in range(1, (end - start) // MINUTE + 1)]
    return {(moment, level(moment.timestamp() // 60)) for moment in moments}


def saw_in_last(length, clock):
    now = floor(clock(), MINUTE)
    return saw_between(now - length, now)


def expect_drawn(chart, points, mark="line", field="value"):
    def check():
        assert set(drawn(chart, mark, field)) == points

    eventually(check)


@pytest.mark.parametrize("address", ["/?compartment=one", "/instance?instance=saw"])
def test_cpu_and_memory_follow_the_clock_the_range_and_a_zoom(page, url, clock, address):
    def expect_both(points):
        for number in (0, 1):
            expect_drawn(charts(page).nth(number), points)

    visit(page, url + address)
    expect_both(saw_in_last(HOUR, clock))
    clock.advance(2 * MINUTE)
    expect_both(saw_in_last(HOUR, clock))
    choose(page, "Time range", "Last 3 hours")
    expect_both(saw_in_last(3 * HOUR, clock))

    settled(page)
    drag_across(page, charts(page).first)
    expect(page.get_by_text("Read as: mean CPU")).to_be_attached()
    settled(page)
    button(page, "Zoom in").click()
    expect(page.get_by_text("Not live")).to_be_visible()
    page.wait_for_url(lambda address: "from=" in address)
    expect_both(saw_between(*(datetime.fromisoformat(params(page)[edge]) for edge in ("from", "to"))))

    button(page, "Back to now").click()
    expect_both(saw_in_last(3 * HOUR, clock))
    clock.advance(MINUTE)
    expect_both(saw_in_last(3 * HOUR, clock))


def test_a_band_comes_and_goes_with_the_filter_and_is_refreshed(page, url, clock):
    visit(page, f"{url}/?compartment=one")
    chart = charts(page).first
    choose(page, "Compartment", "many")
    for _ in range(2):
        clock.advance(MINUTE)
        fifth_percentile = {(moment, 1.2) for moment, _ in saw_in_last(HOUR, clock)}
        expect_drawn(chart, fifth_percentile, "area", "low")
    choose(page, "Compartment", "one")
    expect_drawn(chart, saw_in_last(HOUR, clock))
    assert drawn(chart, "area", "low") == []


def test_the_heat_map_follows_the_clock_the_range_and_the_way_back(page, url, clock):
    end = floor(clock(), MINUTE) - 2 * HOUR
    visit(page, f"{url}/heat_map?compartment=one&from={stamp(end - HOUR)}&to={stamp(end)}")
    chart = charts(page).first
    expect_drawn(chart, saw_between(end - HOUR, end), "rect")
    button(page, "Back to now").click()
    expect_drawn(chart, saw_in_last(HOUR, clock), "rect")
    clock.advance(MINUTE)
    expect_drawn(chart, saw_in_last(HOUR, clock), "rect")
    choose(page, "Time range", "Last 15 minutes")
    expect_drawn(chart, saw_in_last(15 * MINUTE, clock), "rect")


def test_a_findings_chart_follows_the_clock(page, url, clock):
    visit(page, f"{url}/triage?compartment=hot")
    clock.advance(5 * MINUTE)

    def check():
        assert drawn(charts(page).first)[-1:] == [(floor(clock(), MINUTE), 97)]

    eventually(check)


def test_the_chart_of_a_size_follows_the_filter(page, url):
    def expect_level(value):
        def check():
            assert {value for _, value in drawn(charts(page).first)} == {value}

        eventually(check)

    visit(page, f"{url}/capacity?search=flat-2")
    expect_level(3)
    type_into(page, "Search", "flat-3")
    expect_level(4)


def test_an_answers_chart_gives_way_to_that_of_another_conversation(page, url, clock):
    visit(page, f"{url}/conversations")
    chat = ask(page, "chart the CPU of saw for the last hour")
    first = saw_in_last(HOUR, clock)
    expect_drawn(charts(chat).first, first)
    saved = params(page)["chat"]
    button(page, "New chat").click()
    expect(charts(chat)).to_have_count(0)
    ask(page, "chart the CPU of hot for the last hour")
    expect_drawn(charts(chat).first, {(moment, 97) for moment, _ in first})
    page.locator(f".st-key-open-{saved} button").click()
    expect_drawn(charts(chat).first, first)


def test_a_page_follows_a_clock_that_is_set_back(page, url, clock):
    visit(page, f"{url}/?compartment=one")
    expect_drawn(charts(page).first, saw_in_last(HOUR, clock))
    clock.advance(-HOUR)
    expect_drawn(charts(page).first, saw_in_last(HOUR, clock))
    expect(page.get_by_text(", 20 s ago")).to_be_visible()


CRASHING_IN_UTC = """
from ocimon.cli import main
from ocimon.ui import sidebar
draw = sidebar._draw_zone
sidebar._draw_zone = lambda visit: 1 / 0 if visit.url["tz"] else draw(visit)
main()
"""


def test_a_tick_that_crosses_a_crash_leaves_its_message_on_the_screen(page, start_server):
    port = free_port()
    command = [sys.executable, "-c", CRASHING_IN_UTC, "serve", "--demo", "--port", str(port)]
    server = start_server(command=command, port=port)
    with late_ticks(page, f"{server.url}/conversations"):
        settled(page)
        page.get_by_text("UTC", exact=True).click()
        expect(page.get_by_test_id("stException")).to_be_visible()
    assert page.get_by_test_id("stException").is_visible()
    assert "ZeroDivisionError" in server.log.read_text()
    assert "division" not in page.content()
