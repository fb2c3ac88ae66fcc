"""An answer's instances and range become the page's, and a page words its times and rules briefly."""

from datetime import UTC, datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from ocimon.catalog.fleet import Fleet, Resource
from ocimon.chat.outline import new_charts
from ocimon.core.errors import InputError
from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.tools.kit.result import Result
from ocimon.tools.registry import run
from ocimon.tools.view import View
from ocimon.ui.ago import ago_html
from ocimon.ui.state.showing import showing
from ocimon.ui.state.url import UrlState, stamp
from ocimon.ui.state.visit import Visit
from tests.tools.stories import NOW


@pytest.fixture(scope="module")
def layer():
    with MetricsLayer(DemoSource(lambda: NOW), lambda: NOW) as opened:
        opened.snapshot().with_services(None)
        yield opened


def shown(layer, result, later=0 * HOUR, **params):
    url = UrlState(params)
    page, changes, limit = showing([result], layer.snapshot().fleet, url, "overview", NOW + later, UTC)
    return page, url.changed(changes), limit


@pytest.mark.parametrize(
    ("arguments", "params"),
    [
        ({"instances": ["render-01"]}, {"instances": "render-01"}),
        ({"compartment": "prod", "window": "6h"}, {"compartment": "prod", "range": "6h"}),
        ({"group_by": "region"}, {}),
        ({"window": "today"}, {"range": "today"}),
        ({"window": "yesterday"}, {"from": "2026-06-16T00:00Z", "to": "2026-06-17T00:00Z"}),
    ],
)
def test_a_whole_scope_becomes_filters_and_replaces_the_pages(layer, arguments, params):
    result = run("get_metrics", {"metric_type": "cpu", **arguments}, layer)
    assert shown(layer, result, search="db", range="7d", focus="a/b") == ("overview", params, "")


def test_the_page_shows_just_what_was_picked_even_of_mixed_kinds(layer):
    triage = run("triage", {}, layer)
    view = View(filters=UrlState(shown(layer, triage)[1]).scope)
    tables = [run("overview", {"kind": kind}, layer, view) for kind in ("instance", "mysql")]
    kinds = {row["id"]: row["resource_kind"] for row in triage.rows}
    assert {row["id"] for table in tables for row in table.rows} == {
        ocid for ocid, kind in kinds.items() if kind in ("instance", "mysql")
    }
    assert tables[1].rows


def test_a_top_list_and_a_top_group_leave_nothing_out(layer):
    top = run("get_metrics", {"metric_type": "cpu", "limit": 3}, layer)
    _page, params, limit = shown(layer, top)
    assert (len(params["instances"].split(",")), limit) == (3, "")
    group = run("get_metrics", {"metric_type": "cpu", "limit": 1, "group_by": "compartment"}, layer)
    assert shown(layer, group)[1] == {"compartment": group.rows[0]["group"]}


def test_a_service_opens_its_own_page(layer):
    result = run("get_metrics", {"metric_type": "latency", "instances": ["checkout-lb"]}, layer)
    assert shown(layer, result)[:2] == ("instance", {"instance": result.rows[0]["id"]})


def test_an_old_answer_is_shown_at_its_own_time_while_oci_has_that(layer):
    result = run("get_metrics", {"metric_type": "cpu", "window": "3h"}, layer)
    assert shown(layer, result, DAY)[1] == {"from": stamp(NOW - 3 * HOUR), "to": stamp(NOW)}
    with pytest.raises(InputError, match="90 days"):
        shown(layer, result, 91 * DAY)


def test_of_thousands_the_first_are_listed_and_an_unsafe_name_is_an_ocid():
    names = ["twin", "a,b", *(f"web-{number}" for number in range(3000)), "twin"]
    fleet = [Resource(f"ocid1.instance.oc1..{n}", name, "r", "c", "prod") for n, name in enumerate(names)]
    result = Result(summary="", as_of=NOW, total=3000, rows=[{"id": one.id} for one in fleet[:3000]])
    known = Fleet({one.id: one for one in fleet}, {"c": "prod"}, ("r",))
    _page, changes, limit = showing([result], known, UrlState({}), "overview", NOW, UTC)
    assert changes["instances"].split(",")[:3] == [fleet[0].id, fleet[1].id, "web-0"]
    assert limit == "The page shows 50 of the answer's 3,000."


@pytest.mark.parametrize(
    ("name", "now", "length"),
    [
        ("yesterday", "2026-03-09T12:00-04:00", 23 * HOUR),
        ("yesterday", "2026-11-02T00:00-05:00", 25 * HOUR),
        ("today", "2026-03-08T12:00-04:00", 11 * HOUR),
        ("today", "2026-03-09T00:00-04:00", MINUTE),
        ("today", "2026-03-09T00:01-04:00", MINUTE),
    ],
)
def test_today_and_yesterday_are_the_viewers_days(name, now, length):
    moment = datetime.fromisoformat(now).astimezone(UTC)
    assert UrlState({"range": name}).window(moment, ZoneInfo("America/New_York")).length == length


@pytest.mark.parametrize(
    ("params", "late", "text"),
    [
        ({}, 0 * HOUR, "33 h ago"),
        ({"range": "yesterday"}, 0 * HOUR, "2026-06-15 20:32 UTC"),
        ({}, HOUR, "2026-06-15 20:32 UTC"),
    ],
)
def test_only_a_live_page_says_how_long_ago(layer, params, late, text):
    services = SimpleNamespace(layer=SimpleNamespace(clock=lambda: NOW + late))
    visit = Visit("ann", services, layer.snapshot(), UrlState(params), UTC, "overview", "")
    html = ago_html(visit, NOW - 33 * HOUR)
    assert f">{text}<" in html and "2026-06-15 20:32 UTC" in html


def test_a_chart_is_not_drawn_again_at_another_step(layer):
    def charts(window, metric="cpu"):
        given = {"instances": ["render-01"], "metric_type": metric, "window": window}
        return run("get_history", given, layer).charts

    assert new_charts([*charts("1h"), *charts("24h")], charts("12h")) == []
    others = [*charts("1h", "memory"), *charts("30d")]
    assert new_charts(others, charts("12h")) == others


def test_only_the_method_may_be_folded_away(layer):
    result = run("rightsize", {}, layer)
    assert result.rules == result.notes[:1]
    assert any("reboots" in note for note in result.notes[1:])
