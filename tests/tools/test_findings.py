"""A finding's identity, its mute, its event and its onset, in every place that tells of it."""

import random
import re
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from ocimon.analysis.events import events
from ocimon.analysis.findings import Finding
from ocimon.catalog.mute import Mute
from ocimon.core.errors import OcimonError
from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.tools.kit.digest import digest
from ocimon.tools.kit.export import to_csv, to_markdown
from ocimon.tools.view import View
from tests.stand_ins.oci import AlarmRule, Vm
from tests.stand_ins.source import instance
from tests.tools.stories import NOW, serving, signal, since


def muting(*rows, key=None):
    mutes = [
        Mute(
            row["id"] or "",
            key or row["key"],
            row["label"],
            row["severity"],
            "load test",
            "oncall",
            NOW + DAY,
        )
        for row in rows
    ]
    return View(mutes=lambda: mutes)


def findings(result):
    return [row | each for row in result.rows for each in ({}, *row["others"])]


def test_a_mute_covers_one_metric_or_alarm_and_no_other():
    web = Vm("web", cpu=signal(20, since(2 * HOUR, 60)), memory=signal(30, since(2 * HOUR, 70)))
    with serving([web], alarms=[AlarmRule("First", firing={web.id: NOW - HOUR})]) as oci:
        alarm, on_cpu, on_memory = findings(oci.ask("triage"))
        assert (on_cpu["key"], on_memory["key"]) == ("step/cpu", "step/memory")
        oci.alarms.append(AlarmRule("Later", firing={web.id: NOW}))
        oci.clock.now += MINUTE
        result = oci.ask("triage", muting(alarm, on_cpu))
        assert [(f["kind"], f["metric"]) for f in findings(result)] == [("alarm", "cpu"), ("step", "memory")]
        assert "Later" in result.rows[0]["finding"]
        assert [one.key for one in result.muted] == [alarm["key"], "step/cpu"]

        of_a_kind = oci.ask("triage", muting(on_cpu, key="step"))
        assert [one.key for one in of_a_kind.muted] == ["step/cpu", "step/memory"]
        assert oci.ask("triage", muting(on_cpu | {"severity": on_cpu["severity"] - 1})).muted == []


@pytest.mark.parametrize("tool", ["triage", "handover"])
def test_every_writing_tells_who_muted_why_and_until_when(tool):
    vague = AlarmRule("Average", "CpuUtilization[5m].grouping().mean() > 5", firing={"": NOW - HOUR})
    with serving([Vm("hot", cpu=signal(20, since(2 * HOUR, 97))), Vm("web")], alarms=[vague]) as oci:
        result = oci.ask(tool, muting(*oci.ask("triage").rows))
    assert (result.rows, [one.name for one in result.muted]) == ([], ["hot", "Average"])
    assert "2 findings are muted." in result.summary
    assert "Nothing needs attention" not in result.summary
    assert "load test" not in result.summary  # A model reads the summary.
    texts = [to_markdown(result), to_csv(result).decode(), str(digest(result)["muted"])]
    for text in (*texts, *(snippet.text for snippet in result.snippets)):
        assert text.count("Muted by oncall until 2026-06-18 05:32 UTC: load test") == 2
        assert "None found" not in text


def test_mutes_that_cannot_be_read_hide_nothing():
    def unreadable():
        raise OcimonError("The database is gone.")

    with serving([Vm("hot", cpu=97)]) as oci:
        result = oci.ask("triage", View(mutes=unreadable))
    assert len(result.rows) == 1
    assert "mutes could not be read" in result.summary


def test_different_findings_that_began_together_are_each_told():
    began = 2 * HOUR
    fleet = [
        Vm("down", health={"instance_status": signal(0, since(began, 1))}, compartment="pay"),
        Vm("hot", cpu=signal(20, since(began, 97)), compartment="pay"),
        Vm("grown", memory=signal(30, since(began, 70)), compartment="pay"),
        *(Vm(f"calm-{n}") for n in range(5)),
    ]
    with serving(fleet) as oci:
        still_open = oci.ask("handover").snippets[0].text.split("## Still open")[1]
    assert "3 instances in compartment pay, from 2026-06-17 03:32 UTC" in still_open
    for name, told in {
        "down": "host down",
        "hot": "saturated",
        "grown": "stepped from 30.0% to 70.0%",
    }.items():
        assert re.search(rf"\*\*{name}\*\*: .*{told}", still_open)


@pytest.mark.parametrize("ended", [HOUR, -DAY])
def test_a_burst_across_fault_domains_and_an_hour_is_one_line_that_blames_none(ended):
    fleet = [
        Vm(
            f"vm-{n}",
            cpu=signal(20, ((150 + n % 5) * MINUTE, ended, 97)) if n < 16 else 20,
            fault_domain=n % 3 + 1,
        )
        for n in range(40)
    ]
    with serving(fleet) as oci:
        told = oci.ask("handover").snippets[0].text.split("\n## ")[1]
    assert told.count("\n- ") == 1
    assert "16 instances together, from 2026-06-17 02:58 UTC" in told
    assert "and 8 more" in told


def fleet_of(size):
    places = [(f"part-{n % 12}", f"FD-{n // 12 % 3}") for n in range(size)]
    return [instance(f"vm-{n}", part, fault_domain=domain) for n, (part, domain) in enumerate(places)]


def named_places(hit, fleet):
    return [(e.place, len(e.ids)) for e in events([Finding(i.id, "step", 1, NOW) for i in hit], fleet)]


def test_a_place_is_named_when_it_sets_the_affected_apart_and_seldom_by_chance():
    fleet, chance = fleet_of(480), random.Random(0)
    in_one_domain = chance.sample([i for i in fleet if i.fault_domain == "FD-1"], 16)
    assert named_places(in_one_domain, fleet) == [("fault_domain", 16)]
    in_two = [
        i
        for part in ("part-1", "part-2")
        for i in chance.sample([i for i in fleet if i.compartment == part], 9)
    ]
    assert named_places(in_two, fleet) == [("compartment", 9)] * 2
    assert named_places(in_two[:9], [i for i in fleet if i.compartment == "part-1"]) == [(None, 9)]
    blamed = [any(place for place, _ in named_places(chance.sample(fleet, 16), fleet)) for _ in range(200)]
    assert sum(blamed) <= 10


def test_in_a_fleet_where_trouble_is_constant_a_coincidence_is_no_event():
    fleet, chance = fleet_of(3000), random.Random(0)
    found = [
        Finding(i.id, "step", 1, NOW - chance.randrange(1440) * MINUTE) for i in chance.sample(fleet, 300)
    ]
    assert [event for event in events(found, fleet) if event.place is None] == []


def noisy(base):
    return lambda seconds: base(seconds) + 2 * np.sin(seconds // 60 * 12.9898)


@pytest.mark.parametrize("minutes", [47, 151, 389, 604, 1111])
@pytest.mark.parametrize(("metric", "level"), [("cpu", 96), ("cpu", 65), ("memory", 75)])
def test_every_view_gives_one_onset(minutes, metric, level):
    began = minutes * MINUTE
    with serving([Vm("web", **{metric: noisy(signal(25, since(began, level)))})]) as oci:
        told = [
            oci.ask("triage").rows[0]["since"],
            oci.ask("handover", window="24h").rows[0]["since"],
            *(
                oci.ask("what_changed", window=w, instances=["web"]).rows[0]["began"]
                for w in (f"{minutes + 9}m", f"{2 * minutes}m")
            ),
        ]
    assert set(map(datetime.fromisoformat, told)) == {NOW - began}


def levels_in(text):
    return [float(level) for level in re.findall(r"([\d.]+)%", text)]


@pytest.mark.parametrize("minutes", [100, 217, 611])
@pytest.mark.parametrize("gap", [20, 60])
def test_a_step_of_two_stages_is_told_with_levels_that_were_held_then_and_now(minutes, gap):
    courses = {"even": (45, 75), "late": (32, 75), "early": (62, 80), "overshot": (85, 55)}
    began = minutes * MINUTE
    signals = {
        name: signal(20, since(began, first), since(began - gap * MINUTE, second))
        for name, (first, second) in courses.items()
    }
    with serving([Vm(name, cpu=noisy(cpu)) for name, cpu in signals.items()]) as oci:
        rows = oci.ask("triage").rows
    assert {row["name"] for row in rows} == signals.keys()
    for row in rows:
        at = datetime.fromisoformat(row["since"]).timestamp()
        held = signals[row["name"]](np.array([at - 60, at + 120, NOW.timestamp()]))
        assert levels_in(row["finding"]) == pytest.approx(list(dict.fromkeys(held)), abs=2), row["finding"]
        assert [row["before"], row["value"]] == pytest.approx(held[:2], abs=2)


def test_a_second_step_that_is_under_way_adds_no_level_between_the_two():
    with serving([Vm("web", cpu=signal(20, since(100 * MINUTE, 60), since(10 * MINUTE, 85)))]) as oci:
        assert levels_in(oci.ask("triage").rows[0]["finding"]) == [20, 60]
        oci.clock.now += 5 * MINUTE
        assert levels_in(oci.ask("triage").rows[0]["finding"]) == [20, 60, 85]


def test_a_step_within_one_sample_of_five_minutes_has_the_levels_beside_it():
    at = NOW - 10 * HOUR - 2 * MINUTE
    times = pd.date_range(at - 9 * DAY, NOW, freq="5min")
    cpu = pd.Series(np.select([times <= at - HOUR, times < at, times == at], [20, 35, 58], 80.0), times)
    with serving([Vm("web", cpu=cpu)]) as oci:
        assert "stepped from 35.0% to 80.0%" in oci.ask("triage").rows[0]["finding"]


def test_a_climb_of_an_hour_is_not_called_a_step():
    def climb(seconds):
        return 20 + 55 * ((seconds - (NOW - 4 * HOUR).timestamp()) / 3600).clip(0, 1)

    with serving([Vm("web", cpu=noisy(climb))]) as oci:
        text = oci.ask("triage").rows[0]["finding"]
    assert text.startswith("CPU went from") and levels_in(text) == pytest.approx([20, 75], abs=2)


@pytest.mark.parametrize("minutes", [5, 12, 20, 28, 33, 60])
def test_a_second_step_never_takes_an_instance_off_the_list(minutes):
    cpu = signal(15, since(5 * HOUR, 45), since(minutes * MINUTE, 80))
    with serving([Vm("web", cpu=noisy(cpu))]) as oci:
        assert [row["name"] for row in oci.ask("triage").rows] == ["web"]
        assert [row["status"] for row in oci.ask("handover").rows] != ["ended"]


@pytest.mark.parametrize("levels", [(30, 55, 80), (10, 32, 55, 80)])
def test_what_became_unusual_in_stages_is_dated_from_the_first(levels):
    usual, *stages = levels
    memory = signal(usual, *(since(5 * HOUR - n * 100 * MINUTE, level) for n, level in enumerate(stages)))
    with serving([Vm("web", memory=noisy(memory))]) as oci:
        [row] = oci.ask("triage").rows
    assert datetime.fromisoformat(row["since"]) == NOW - 5 * HOUR


def replaced(old, new, ago):
    return [
        *(Vm(f"new-{n}", pool="web", memory=new, created=NOW - ago) for n in range(3)),
        *(Vm(f"old-{n}", pool="web", memory=old).end(NOW - ago) for n in range(3)),
    ]


@pytest.mark.parametrize(
    ("old", "new", "launched", "began", "levels"),
    [
        (35, 70, 3 * HOUR, 3 * HOUR, [35, 70]),
        (35, 70, 15 * HOUR, 15 * HOUR, [35, 70]),
        (35, signal(35, since(2 * HOUR, 70)), 3 * HOUR, 2 * HOUR, [35, 70]),
        (35, signal(35, since(9 * HOUR, 70)), 33 * HOUR, 9 * HOUR, [35, 70]),
        (35, signal(60, since(HOUR, 85)), 3 * HOUR, 3 * HOUR, [35, 60, 85]),
        (35, signal(85, since(100 * MINUTE, 60)), 3 * HOUR, 3 * HOUR, [35, 85, 60]),
        (signal(35, since(4 * HOUR, 70)), 70, 2 * HOUR, 4 * HOUR, [35, 70]),
    ],
)
def test_a_new_pools_step_is_dated_by_its_memory_and_not_by_its_launch(old, new, launched, began, levels):
    with serving(replaced(old, new, launched)) as oci:
        rows = oci.ask("triage").rows
    assert len(rows) == 3
    for row in rows:
        assert levels_in(row["finding"]) == levels
        assert abs(datetime.fromisoformat(row["since"]) - (NOW - began)) <= 2 * MINUTE


@pytest.mark.parametrize("old", [35, signal(35, since(4 * HOUR, 70))], ids=["at-launch", "before-it"])
def test_one_member_of_a_new_pool_is_not_alone_in_the_pools_step(old):
    with serving(replaced(old, 70, 2 * HOUR)) as oci:
        assert "It reaches all of web." in oci.ask("investigate", instances=["new-0"]).summary


@pytest.mark.parametrize("hours", [4, 2.5])
def test_the_note_has_both_levels_of_a_step_that_has_ended(hours):
    cpu = signal(20, (5 * HOUR, hours * HOUR, 85), (hours * HOUR, 1.5 * HOUR, 55))
    with serving([Vm("web", cpu=cpu)]) as oci:
        [row] = oci.ask("handover").rows
    assert levels_in(row["finding"]) == [85, 55, 20]


@pytest.mark.parametrize(
    ("spell", "kind"),
    [((7 * HOUR, 5 * HOUR, 60), "step"), ((2 * HOUR, 90 * MINUTE, np.nan), "silent")],
    ids=["an-earlier-episode", "a-gap"],
)
def test_an_open_step_hides_nothing_else_from_the_note(spell, kind):
    with serving([Vm("web", cpu=signal(20, since(3 * HOUR, 60), spell))]) as oci:
        rows = oci.ask("handover").rows
    [ended] = (row for row in rows if row["status"] == "ended")
    assert (len(rows), ended["kind"], datetime.fromisoformat(ended["since"])) == (2, kind, NOW - spell[0])


@pytest.mark.parametrize("level", [97, np.nan])
def test_and_so_does_the_note_on_what_has_ended(level):
    with serving([Vm("web", cpu=signal(20, (211 * MINUTE, HOUR, level)))]) as oci:
        then, afterwards = oci.ask("triage", end=(NOW - 2 * HOUR).isoformat()), oci.ask("handover")
    assert then.rows[0]["since"] == afterwards.rows[0]["since"] == "2026-06-17T02:01:00Z"


@pytest.mark.parametrize("ramp", [5, 20, 45])
def test_a_climb_has_one_onset_and_is_not_called_saturated_from_it(ramp):
    def climb(seconds):
        return 30 + 68 * ((seconds - (NOW - 3 * HOUR).timestamp()) / (60 * ramp)).clip(0, 1)

    with serving([Vm("web", cpu=noisy(climb))]) as oci:
        [row] = oci.ask("triage").rows
        began = {oci.ask("what_changed", window=window).rows[0]["began"] for window in ("3h", "8h")}
    assert began == {row["since"]}
    assert NOW - 3 * HOUR <= datetime.fromisoformat(row["since"]) <= NOW - 3 * HOUR + ramp * MINUTE
    assert ramp < 45 or "after a rise that began" in row["finding"]


def test_a_host_that_was_down_in_the_shift_is_in_the_note_once():
    def down(*spells):
        return {"instance_status": signal(0, *spells)}

    fleet = [
        Vm("back", health=down((3 * HOUR, 2 * HOUR, 1))),
        Vm("still", health=down(since(5 * HOUR, 1))),
        Vm("before", health=down((11 * HOUR, 10 * HOUR, 1))),
    ]
    with serving(fleet) as oci:
        rows = oci.ask("handover").rows
    assert [(row["name"], row["status"]) for row in rows] == [("still", "open"), ("back", "ended")]
    assert (rows[1]["since"], rows[1]["until"]) == ("2026-06-17T02:32:00Z", "2026-06-17T03:32:00Z")


def test_a_host_is_dated_from_its_first_minute_down():
    with serving([Vm("web", health={"instance_status": signal(0, since(613 * MINUTE, 1))})]) as oci:
        assert datetime.fromisoformat(oci.ask("triage").rows[0]["since"]) == NOW - 613 * MINUTE


def test_saturation_is_not_dated_from_a_larger_step_before_it():
    cpu = signal(5, since(11 * HOUR, 65), since(10 * HOUR + 20 * MINUTE, 95))
    with serving([Vm("web", cpu=cpu)]) as oci:
        assert datetime.fromisoformat(oci.ask("triage").rows[0]["since"]) == NOW - 620 * MINUTE
