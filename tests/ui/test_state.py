"""What the overview and the wall say of the fleet's state."""

import csv
import io
import re
from dataclasses import replace
from datetime import UTC
from html import unescape
from urllib.parse import parse_qsl

import pytest

from ocimon.catalog.fleet import Gap
from ocimon.catalog.mute import Mute
from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.export import to_csv
from ocimon.tools.view import View
from ocimon.ui.standings import Severity, Standing, with_states
from ocimon.ui.state.url import UrlState
from ocimon.ui.state.visit import Visit
from ocimon.ui.views.fleet_state import fleet_state
from ocimon.ui.views.headlines import chosen
from ocimon.ui.views.state_panel import map_tiles
from ocimon.ui.widgets.table import sorted_rows
from tests.stand_ins.oci import AlarmRule, Vm, balancer
from tests.tools.stories import NOW, serving, signal, since

PAGED = Vm("paged", cpu=3, compartment="web", tags={"team": "shop"})
NAGGED = Vm("nagged", cpu=2, compartment="tools")
OLD = Vm("old-00", cpu=97, compartment="batch")
CALM = Vm("calm", cpu=60, compartment="calm", tags={"team": "shop"})
FLEET = [
    *(PAGED, NAGGED, OLD, CALM),
    *(Vm(f"old-{n:02}", cpu=99, compartment="batch") for n in range(1, 7)),
    *(Vm(f"pay-{n}", cpu=signal(20, since(2 * HOUR, 97)), compartment="pay") for n in range(3)),
    Vm("unheard", cpu=None, memory=None, compartment="dark"),
    Vm("off", state="STOPPED", compartment="calm"),
]
ALARMS = [
    AlarmRule("Page", firing={PAGED.id: NOW - 3 * HOUR}, severity="CRITICAL"),
    AlarmRule("Nag", firing={NAGGED.id: NOW - 5 * MINUTE}, severity="WARNING"),
]
SICK = balancer("lb", compartment="edge", unhealthy=signal(0, since(30 * MINUTE, 1)))


@pytest.fixture(scope="module")
def oci():
    with serving(FLEET, alarms=ALARMS, services=[SICK]) as served:
        yield served


def state_in(oci, mutes=(), **filters):
    return fleet_state(Context(oci.layer.snapshot(), View(filters=Scope(**filters), mutes=lambda: mutes)))


def severities(state, by="compartment"):
    return [(tile.name, tile.severity.name) for tile in state.tiles(by)]


def test_old_trouble_does_not_drown_the_new_and_an_event_is_told_once(oci):
    new, ongoing = chosen(state_in(oci).headlines, 5)
    assert [(line.subject, line.text) for line in new] == [
        ("pay", "3 instances together: saturated"),
        ("paged", "CRITICAL alarm Page is firing"),
        ("lb", "1 of 5 backends unhealthy"),
        ("nagged", "WARNING alarm Nag is firing"),
    ]
    assert [(line.subject, line.text) for line in ongoing] == [("old-01", "CPU is saturated, at 99.0%")]
    assert new[1].inquiry == {"resource": PAGED.id, "symptom": "cpu", "start": None}


def test_the_latest_finding_has_a_line_however_mild(oci):
    new, _ongoing = chosen(state_in(oci).headlines, 3)
    assert [line.subject for line in new] == ["pay", "nagged"]


def test_a_step_that_has_moved_on_ends_with_its_present_level():
    with serving([Vm("web", cpu=signal(20, since(3 * HOUR, 85), since(2 * HOUR, 55)))]) as oci:
        [line] = state_in(oci).headlines
    assert line.text == "CPU went from 20.0% to 85.0%, then 55.0%"


def test_a_new_alarm_on_an_old_finding_is_new():
    with serving([OLD], alarms=[AlarmRule("Page", firing={OLD.id: NOW - HOUR})]) as oci:
        [line] = state_in(oci).headlines
    assert (line.is_new, line.since, line.also) == (True, NOW - HOUR, "saturated")


def test_a_tile_takes_its_worst_member_and_services_count(oci):
    assert severities(state_in(oci)) == [
        *(("batch", "CRITICAL"), ("pay", "CRITICAL"), ("edge", "CRITICAL"), ("web", "CRITICAL")),
        *(("tools", "WARNING"), ("dark", "UNKNOWN"), ("calm", "OK")),
    ]
    by_team = {tile.name: tile.counts for tile in state_in(oci).tiles("tag:team")}
    assert by_team["shop"] == {Severity.CRITICAL: 1, Severity.OK: 1}
    assert by_team[""].total() == 13


def test_a_lone_group_is_shown_by_its_members(oci):
    assert severities(state_in(oci, tag="team=shop"), "tag:team") == [("paged", "CRITICAL"), ("calm", "OK")]


def test_an_all_clear_is_earned(oci):
    mute = Mute(PAGED.id, "alarm", "paged", 4, "Known", "me", NOW + DAY)
    muted = state_in(oci, [mute], compartment="web")
    assert severities(muted) == [("paged", "MUTED")]
    assert not (muted.headlines or muted.is_all_clear)
    assert not state_in(oci, compartment="dark").is_all_clear
    assert state_in(oci, compartment="calm").is_all_clear


def test_nothing_is_healthy_while_alarms_cannot_be_read():
    with serving([CALM, PAGED]) as oci:
        oci.fail(404, operation="list_alarms")
        state = state_in(oci)
        table = with_states(oci.ask("overview"), state.standings, state.result)
    assert severities(state) == [("calm", "UNKNOWN"), ("web", "UNKNOWN")]
    assert not state.is_all_clear
    assert "Alarms could not be read" in to_csv(table).decode()


def test_a_compartment_that_cannot_be_listed_has_a_tile(oci):
    state = state_in(oci, compartment="calm")
    gap = Gap("", "secret", "Denied")
    unlisted = replace(state, unlisted=[gap], _tiles={})
    assert severities(unlisted) == [("secret", "UNKNOWN"), ("calm", "OK")]
    assert severities(unlisted, "tag:team") == [("shop", "UNKNOWN")]


def test_the_table_and_its_export_begin_with_the_troubled(oci):
    state = state_in(oci)
    table = with_states(oci.ask("overview"), state.standings, state.result)
    header, *rows = csv.reader(io.StringIO(to_csv(table).decode("utf-8-sig")))
    assert header[:2] == ["Instance", "State"]
    assert [row[:2] for row in rows[10:13]] == [["paged", "● Alarm"], ["nagged", "▲ Alarm"], ["calm", "✓ OK"]]
    assert {row[0]: row[1] for row in rows[13:]} == {"unheard": "? Not judged", "off": "Not running"}
    by_state = sorted_rows(table.rows, table.columns[1], descending=False)
    assert [row["label"] for row in by_state[-4:]] == ["nagged", "unheard", "calm", "off"]


def test_no_row_is_healthy_before_triage_is_in(oci):
    table = with_states(oci.ask("overview"), None, None)
    assert {row["standing"] for row in table.rows} == {"? Not checked yet", "Not running"}


def links_on_map(state, params, by="compartment"):
    """Each tile's name has the settings that it leads to."""
    html = map_tiles(Visit("ann", None, None, UrlState(params), UTC, "overview", ""), state, by)
    links = re.findall(r'href="[^"?]*\??([^"]*)".*?<bdi>(.*?)</bdi>', html, re.S)
    return {name: dict(parse_qsl(unescape(query))) for query, name in links}


def test_the_tile_of_no_group_leads_to_its_members(oci):
    state = state_in(oci)
    opened = links_on_map(state, {}, "tag:team")["(none)"]
    unfolded = links_on_map(state, opened, "tag:team")["2 more"]
    members = links_on_map(state, unfolded, "tag:team")
    assert len(members) == 13 and "paged" not in members
    assert members["nagged"]["instance"] == NAGGED.id
    assert severities(state_in(oci, compartment="tools"), "pool") == [("nagged", "WARNING")]


def test_every_member_of_a_large_group_is_reached_in_bounded_steps(oci):
    many = {str(n): Standing(None, f"vm-{n}", "root", Severity.OK) for n in range(300)}
    state = replace(state_in(oci), standings=many | {"x": Standing(None, "x", "a", Severity.OK)}, _tiles={})
    params, seen = links_on_map(state, {})["root"], set()
    for more in ("289 more", "180 more", "60 more", None):
        tiles = links_on_map(state, params)
        params = tiles.pop(more) if more else None
        assert len(tiles) <= 120
        seen |= tiles.keys()
    assert seen == {one.label for one in many.values()}
    assert len(links_on_map(state, {"members": "root", "tiles": "99"})) == 60
    assert links_on_map(state, {"members": "root", "tiles": "2", "wall": "1"}).keys() == {"a", "root"}


def test_a_row_says_why_a_high_value_is_no_finding():
    nightly = signal(10, *((n * DAY + HOUR, n * DAY - HOUR, 98) for n in range(9)))
    fleet = [
        *(OLD, CALM, Vm("job", cpu=nightly), Vm("cache", cpu=5, memory=97)),
        Vm("spike", cpu=signal(10, since(5 * MINUTE, 98))),
        Vm("booted", cpu=signal(float("nan"), since(20 * MINUTE, 98))),
    ]
    with serving(fleet) as oci:
        state = state_in(oci)
        table = with_states(oci.ask("overview"), state.standings, state.result)
    assert {row["label"]: row["note"] for row in table.rows if row["note"]} == {
        "job": "CPU is high daily at this time",
        "cache": "memory is usually this high",
        "spike": "CPU high for under 15 min",
        "booted": "just started",
    }
    assert "just started" in to_csv(table).decode()


def test_a_joint_line_names_its_place_and_quotes_a_change(oci):
    assert [line.subject for line in state_in(oci, compartment="pay").headlines] == ["pay"]
    rising = [Vm(f"up-{n}", cpu=signal(10, since(3 * HOUR, 60)), compartment=f"c{n}") for n in range(3)]
    with serving(rising) as apart:
        [line] = state_in(apart).headlines
    assert line.subject == "Several compartments"
    assert line.text == "3 instances together. up-0: CPU stepped from 10.0% to 60.0%"
