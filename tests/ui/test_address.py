from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from ocimon.errors import InputError
from ocimon.times import DAY, HOUR
from ocimon.ui.address import Address, fixed


@pytest.mark.parametrize(
    ("typed", "meant"),
    [(" web ", "*web*"), ("10.0.0.1", "10.0.0.1"), ("１０.０.０.１", "10.0.0.1"), ("web-?1", "web-?1")],
)
def test_a_search_is_for_part_of_a_name_but_a_whole_address(typed, meant):
    assert Address({"search": typed}).scope.instances == [meant]


@pytest.mark.parametrize("params", [{"compartmen": "prod"}, {"tag": ""}, {"tz": "UT"}, {"search": "x" * 999}])
def test_a_damaged_link_is_refused(params):
    with pytest.raises(InputError):
        Address(params).check()


def test_a_link_may_carry_tracking_parameters():
    address = Address({"utm_source": "chat", "region": "tokyo"})
    address.check()
    assert address.scope.region == "tokyo"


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
    assert Address(params).zone(browser) is zone


def test_a_fixed_range_means_the_same_later_and_elsewhere():
    now, live = datetime(2026, 6, 17, 5, 32, tzinfo=UTC), Address({"range": "3h"})
    window = live.window(now, ZoneInfo("Asia/Tokyo"))
    shared = Address(live.changed(fixed(window)))
    assert shared.window(now + 30 * HOUR, ZoneInfo("America/New_York")) == window


def test_a_shared_90_days_still_opens_tomorrow_with_what_is_left():
    now, live = datetime(2026, 6, 17, 5, 32, tzinfo=UTC), Address({"range": "90d"})
    window = Address(live.changed(fixed(live.window(now, UTC)))).window(now + DAY, UTC)
    assert (window.end, window.length) == (now, 89 * DAY)
