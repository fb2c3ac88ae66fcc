from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from ocimon.core.errors import InputError
from ocimon.core.times import DAY, HOUR, MINUTE, Window
from ocimon.ui.state.url import UrlState, fixed, setting_like

NOW = datetime(2026, 6, 17, 5, 32, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [(" web ", "*web*"), ("10.0.0.1", "10.0.0.1"), ("１０.０.０.１", "10.0.0.1"), ("web-?1", "web-?1")],
)
def test_a_search_is_for_part_of_a_name_but_a_whole_address(typed, meant):
    assert UrlState({"search": typed}).scope.instances == [meant]


@pytest.mark.parametrize("params", [{"tag": ""}, {"tz": "UT"}, {"lang": "fr"}, {"search": "x" * 999}])
def test_a_damaged_link_is_refused(params):
    with pytest.raises(InputError):
        UrlState(params).check()


def test_unknown_settings_are_ignored_and_listed_with_likely_typos_first():
    url = UrlState({"utm_source": "chat", "ref": "", "compartmen": "prod", "region": "tokyo"})
    url.check()
    assert (url.scope.region, url.scope.compartment) == ("tokyo", None)
    assert url.unknown == ["compartmen", "ref"]
    assert url.known.params == {"region": "tokyo"}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("tags", "tag"), ("form", "from"), ("amp;to", "to"), ("Fault-Domain", "fault_domain"), ("token", None)],
)
def test_a_mistyped_setting_gets_a_close_match(typed, meant):
    assert setting_like(typed) == meant


@pytest.mark.parametrize("name", ["Region", " region", "ｒｅｇｉｏｎ"])
def test_a_setting_is_known_however_its_name_is_typed(name):
    url = UrlState({name: "tokyo"})
    assert (url.scope.region, url.unknown, url.changed({"region": None})) == ("tokyo", [], {})


def test_a_list_takes_any_comma_and_a_choice_only_its_options():
    assert UrlState({"except": "a=1, b，c、d,"}).listed("except") == ("a=1", "b", "c", "d")
    assert UrlState({"show": " Idle"}).choice("show", ["idle"]) == "idle"
    with pytest.raises(InputError, match="must be one of idle"):
        UrlState({"show": "idel"}).choice("show", ["idle"])


@pytest.mark.parametrize(
    ("params", "resumed"),
    [
        ({}, {}),
        ({"range": "3h"}, {"range": "3h"}),
        ({"range": "today"}, {"range": "today"}),
        ({"range": "yesterday"}, {"range": "24h"}),
        ({"range": "6h", "to": "2026-06-16T05:00Z"}, {"range": "6h"}),
        ({"from": "2026-06-01T05:00Z", "to": "2026-06-08T05:00Z"}, {"range": "7d"}),
    ],
)
def test_back_to_now_keeps_the_range_through_any_number_of_zooms(params, resumed):
    url = UrlState(params)
    for minutes in (40, 10, 3):
        assert url.changed(url.resumed(NOW, UTC)) == resumed
        zoomed = Window.ending(NOW - 5 * MINUTE, minutes * MINUTE)
        url = UrlState(url.changed(url.paused(zoomed, NOW, UTC)))
        assert url.window(NOW, UTC) == zoomed


def test_each_table_keeps_its_order_and_the_link_stays_valid():
    url = UrlState({})
    for number in range(100):
        url = UrlState(url.changed(url.reordered(f"table:{number}", "cpu", number % 2 == 1)))
    url.check()
    orders = [url.order(f"table:{number}") for number in (99, 98, 0)]
    assert orders == [("cpu", True), ("cpu", False), (None, False)]


@pytest.mark.parametrize(
    ("params", "browser", "zone"),
    [
        ({}, "Asia/Tokyo", ZoneInfo("Asia/Tokyo")),
        ({"tz": "UTC"}, "Asia/Tokyo", UTC),
        ({}, "../../etc", UTC),
        ({}, None, UTC),
    ],
)
def test_the_zone_is_the_browsers_or_utc(params, browser, zone):
    assert UrlState(params).zone(browser) is zone


def test_a_fixed_range_means_the_same_later_and_elsewhere():
    now, live = datetime(2026, 6, 17, 5, 32, tzinfo=UTC), UrlState({"range": "3h"})
    window = live.window(now, ZoneInfo("Asia/Tokyo"))
    shared = UrlState(live.changed(fixed(window)))
    assert shared.window(now + 30 * HOUR, ZoneInfo("America/New_York")) == window


def test_a_shared_90_days_still_opens_tomorrow_with_what_is_left():
    now, live = datetime(2026, 6, 17, 5, 32, tzinfo=UTC), UrlState({"range": "90d"})
    window = UrlState(live.changed(fixed(live.window(now, UTC)))).window(now + DAY, UTC)
    assert (window.end, window.length) == (now, 89 * DAY)


@pytest.mark.parametrize(
    ("asked", "browser", "language"),
    [
        ("", "ja-JP", "ja"),
        ("en", "ja-JP", "en"),
        (" JA-jp", "en-US", "ja"),
        ("ｊａ", None, "ja"),
        ("fr", "ja", "ja"),
        ("", "fr-FR", "en"),
    ],
)
def test_the_language_is_the_links_or_else_the_browsers(asked, browser, language):
    assert UrlState({"lang": asked}).language(browser) == language


@pytest.mark.parametrize(
    ("params", "kept"),
    [
        ({"tag": "", "tz": "utc", "Lang": "ja-JP", "chat": "1"}, {"tz": "UTC", "lang": "ja", "chat": "1"}),
        ({"tz": "UT", "lang": "fr", "region": "x"}, {}),
    ],
)
def test_the_whole_fleet_keeps_only_the_chat_and_a_valid_zone_and_language(params, kept):
    url = UrlState(params)
    assert url.changed(url.cleared()) == kept
