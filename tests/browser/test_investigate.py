"""The Investigate and Timeline pages, the ways to them, and what the overview asks of Audit."""

import json
import re
from datetime import datetime
from urllib.parse import parse_qsl

import numpy as np
import pytest
from playwright.sync_api import expect

from ocimon.core.times import DAY, HOUR, MINUTE, floor
from ocimon.ui.state.url import stamp
from tests.browser.driving import (
    button,
    charts,
    choose,
    drawn,
    eventually,
    params,
    serving_fleet,
    settled,
)
from tests.stand_ins.oci import AlarmRule, Vm, balancer, deployment
from tests.stand_ins.viewer import Viewer

MARKUP = "<img src=x> *v2*"


def step(before, after, start, end=None):
    first, last = start.timestamp(), end.timestamp() if end else np.inf
    return lambda seconds: np.where((seconds > first) & (seconds <= last), after, before)


@pytest.fixture(scope="module")
def oci(tmp_path_factory, clock):
    began = floor(clock(), MINUTE) - 20 * MINUTE
    long_ago = began - 2 * DAY
    hot = Vm("web-01", cpu=step(20, 99, began), address="10.0.0.1")
    old = Vm("old-01", cpu=step(20, 99, long_ago, long_ago + HOUR), compartment="dev")
    alarm = AlarmRule("Hot", firing={hot.id: began + 5 * MINUTE})
    with serving_fleet(
        tmp_path_factory.mktemp("server"),
        [hot, Vm("web-02", cpu=20), Vm("web-03", cpu=22), old],
        clock,
        services=[balancer("web-lb", latency=step(50, 900, began), backends=("10.0.0.1",))],
        alarms=[alarm],
        audit=[deployment(MARKUP, began - 3 * MINUTE)],
    ) as served:
        served.hot, served.old, served.alarm, served.began, served.long_ago = hot, old, alarm, began, long_ago
        yield served


def milliseconds(moment):
    return round(moment.timestamp() * 1000)


def test_the_overview_reads_audit_only_when_asked_and_never_to_refresh(oci, clock):
    def searches():
        return sum(call.operation == "search_logs" for call in oci.calls)

    def is_drawn():
        return viewer.shows("web-lb") and viewer.shows("attention") and not viewer.shows("shimmer")

    before = searches()
    with Viewer(oci.url) as viewer:
        assert viewer.wait(is_drawn)
        assert searches() == before
        viewer.query = "marks=on"
        viewer.run()
        assert viewer.wait(lambda: viewer.shows("Deployment") and is_drawn())
        asked = searches()
        clock.advance(2 * MINUTE)
        viewer.sent.clear()
        assert viewer.wait(lambda: viewer.sent["vega_lite_chart"] and is_drawn())
        assert viewer.shows("Marked up to")
        assert searches() == asked > before


@pytest.mark.parametrize(("query", "line"), [("", "web-01"), ("lines=region", "ap-tokyo-1")])
def test_the_overview_has_a_strip_for_a_lines_alarm_on_its_metric_alone(oci, query, line):
    with Viewer(f"{oci.url}/?{query}") as viewer:
        assert viewer.wait(lambda: viewer.shows("attention") and not viewer.shows("shimmer"))
        html = "".join(element.body for element in viewer.elements("html"))
        strips = ['"stretch"' in chart.spec for chart in viewer.elements("vega_lite_chart")]
    cpu, memory = map(json.loads, re.findall("data-readout='(.*?)'", html))
    [mark] = cpu["marks"]
    assert (mark["label"], memory["marks"], strips) == ("Hot on web-01 (CRITICAL)", [], [True, False])
    assert cpu["times"][mark["first"]] == milliseconds(oci.began + 5 * MINUTE)
    assert re.findall('</i>([^<]*) <small>[^<]*</small> <small><u title="Hot on', html) == [line]


def test_an_isolated_line_is_not_under_another_lines_strip(oci):
    with Viewer(f"{oci.url}/?line=web-02") as viewer:
        assert viewer.wait(lambda: viewer.shows('title="Hot on web-01'))
        assert ['"stretch"' in chart.spec for chart in viewer.elements("vega_lite_chart")] == [False, False]


def test_the_overviews_investigate_is_about_the_line_or_range_that_was_chosen(oci):
    def is_ready(viewer):
        buttons = [one for one in viewer.elements("button") if one.label == "Investigate this"]
        return buttons and not any(one.disabled for one in buttons) and not viewer.shows("shimmer")

    def follow(query):
        with Viewer(f"{oci.url}/?{query}") as viewer:
            assert viewer.wait(lambda: is_ready(viewer))
            viewer.click("Investigate this")
            assert viewer.wait(lambda: viewer.shows('class="facts"')), viewer.query
            [facts] = (one.body for one in viewer.elements("html") if 'class="facts"' in one.body)
            return dict(parse_qsl(viewer.query)), facts

    asked, facts = follow(f"range=3d&line={oci.old.id}&chart=cpu")
    assert (asked["symptom"], "line" in asked, "<p>old-01: CPU 20% → 99%" in facts) == ("cpu", False, True)
    start, end = stamp(oci.began - 5 * MINUTE), stamp(oci.began + 15 * MINUTE)
    asked, facts = follow(f"focus={start}/{end}&chart=cpu")
    assert (asked["resource"], asked["start"], asked["end"]) == (oci.hot.id, start, end)
    assert "<p>web-01: CPU 20% → 99%" in facts


def test_an_alarms_link_opens_an_investigation_that_stays_in_place(new_page, oci, clock):
    page = new_page(viewport={"width": 1440, "height": 600})
    fired = milliseconds(oci.began + 5 * MINUTE)
    page.goto(f"{oci.url}/?resource={oci.hot.id.upper()}&at={fired}&alarm={oci.alarm.id}")
    facts = page.locator(".st-key-facts")
    expect(facts.get_by_role("listitem").filter(has_text=MARKUP)).to_have_count(1)
    expect(facts.locator(".facts p")).to_contain_text("web-01: CPU 20% → 99%")
    expect(page.get_by_text('From the message of alarm "Hot"')).to_be_visible()
    expect(page.get_by_text("Not live")).to_have_count(0)
    expect(page.locator(".chart-legend").first).to_contain_text("Last week")
    settled(page)

    chart, main = charts(page).first, page.get_by_test_id("stMain")
    chart.evaluate("chart => chart.kept = true")
    main.evaluate("main => main.scrollTop = 120")
    clock.advance(2 * MINUTE)

    def is_current():
        assert drawn(chart)[-1] == (floor(clock(), MINUTE), 99)

    eventually(is_current)
    assert (chart.evaluate("chart => chart.kept"), main.evaluate("main => main.scrollTop")) == (True, 120)

    # Scrolling closes a list of options, so the box is brought into view first.
    main.evaluate("main => main.scrollTop = 0")
    settled(page)
    choose(page, "When", "Before and after")
    page.wait_for_url(lambda address: "start=" in address and "at=" not in address)
    expect(page.get_by_role("group", name="Time", exact=True)).to_be_visible()
    settled(page)  # Until then, the button is that of the answer before.
    button(facts, "Timeline").click()
    expect(page.locator(".events-by-day")).to_contain_text(MARKUP)
    assert not {"resource", "alarm", "start"} & params(page).keys()
    with page.expect_download() as download:
        button(page, "Post-mortem timeline").click()
    assert download.value.path().read_text().startswith("# Timeline: ")
    page.go_back()
    expect(facts).to_be_visible()
    assert params(page)["resource"] == oci.hot.id.upper()


def test_a_finding_and_an_answer_lead_to_the_page(oci):
    def follow(label):
        assert viewer.wait(lambda: label in [one.label for one in viewer.elements("button")])
        viewer.click(label)
        return dict(parse_qsl(viewer.query))

    with Viewer(f"{oci.url}/triage?search=web-01") as viewer:
        assert follow("Investigate")["resource"] == oci.hot.id
        assert viewer.wait(lambda: viewer.shows("<p>web-01: CPU 20% → 99%"))
        viewer.ask("investigate web-lb")
        assert "symptom" not in follow("Open the investigation")
        assert viewer.wait(lambda: viewer.shows("<p>web-lb: Latency"))


def test_a_link_opened_days_later_is_about_its_own_time(oci):
    fired = oci.long_ago + 5 * MINUTE
    with Viewer(f"{oci.url}/investigate?resource={oci.old.id}&at={milliseconds(fired)}") as viewer:
        assert viewer.wait(lambda: viewer.elements("vega_lite_chart"))
        assert viewer.shows("old-01: CPU 20% → 99%") and viewer.shows("Not live")
        [shown] = viewer.elements("date_time_input")
        assert stamp(datetime.fromisoformat(f"{shown.default[0]}+09:00")) == stamp(fired + 15 * MINUTE)


@pytest.mark.parametrize(
    ("query", "told"),
    [
        ("resource=nobody", "matches"),
        ("resource={{{dimensions.resourceId}}}", "The link names no resource"),
        ("resource=web-01&at=1000000000000", "90 days"),
        ("resource=web-01&start=2999-01-01T00:00Z", "future"),
    ],
)
def test_a_link_that_cannot_be_followed_says_why_and_keeps_the_picker(oci, query, told):
    with Viewer(f"{oci.url}/investigate?{query}") as viewer:
        assert viewer.wait(lambda: viewer.elements("alert"))
        assert told in viewer.elements("alert")[0].body
        assert "Resource" in [box.label for box in viewer.elements("selectbox")]
        assert not viewer.elements("vega_lite_chart")
