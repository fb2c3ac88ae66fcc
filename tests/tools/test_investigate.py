"""Investigations of stories that are told to the real SDK."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from ocimon.core.errors import InputError
from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.tools.view import View
from tests.stand_ins.oci import (
    OSAKA,
    AlarmRule,
    Vm,
    autonomous,
    balancer,
    deployment,
    done_to,
    mysql,
    synthetic,
)
from tests.tools.stories import NOW, serving, signal, since

AGO = 31 * MINUTE
"""The incidents begin at 05:01."""


def noisy(base, spread, seed=0):
    """Each minute has its own noise, whatever range is asked for."""

    def values(seconds):
        chance = np.modf(np.abs(np.sin(np.ceil(seconds / 60) * 12.9898 + seed * 78.233)) * 43758.5453)[0]
        return (base(seconds) if callable(base) else base) + spread * (2 * chance - 1)

    return values


def counter(usual, ago, rate):
    return lambda at: usual * (at - 1.7e9) + (rate - usual) * np.maximum(0, at - (NOW - ago).timestamp())


def daily(low, high, start, hours):
    """It is high for some hours of each day, from the time of day of `start`."""
    return lambda at: np.where((at - start.timestamp() - 1) % 86400 < hours * 3600, high, low).astype(float)


def pool(count=5, hit=(), ago=AGO, level=99, name="api", **more):
    return [
        Vm(
            f"{name}-{n:02}",
            cpu=noisy(signal(25, since(ago, level)) if n in hit else 25, 1, n),
            **{"pool": name, "fault_domain": 1 + n % 3, "address": f"10.0.0.{n}"} | more,
        )
        for n in range(1, count + 1)
    ]


def checkout(ago=AGO):
    machines = pool(hit=[2], ago=ago, compartment="checkout", tags={"Owner": "payments", "env": "prod"})
    for machine in machines:
        rate = 3.8e6 if machine.name == "api-02" else 1e6
        machine.signals = {"NetworksBytesIn": counter(1e6, ago, rate)}
    front = balancer(
        "checkout-lb",
        latency=signal(180, since(ago - MINUTE, 900)),
        unhealthy=signal(0, since(ago - MINUTE, 1)),
        compartment="checkout",
        backends=tuple(machine.address for machine in machines),
    )
    return machines, {
        "services": [front, autonomous("orders-db", compartment="checkout")],
        "audit": [deployment("v2", NOW - ago - 3 * MINUTE, compartment="checkout")],
    }


def clues(result):
    return [(row["name"], row["metric_type"]) for row in result.rows]


def began(result):
    return NOW - datetime.fromisoformat(result.rows[0]["began"])


@pytest.fixture(scope="module")
def incident():
    machines, around = checkout()
    with serving([*machines, *pool(name="batch", compartment="dev", address="")], **around) as oci:
        yield oci


@pytest.mark.parametrize(
    "scope", [{}, {"compartment": "checkout"}, {"instances": ["api-02"]}, {"instances": ["API-*"]}], ids=str
)
def test_one_answer_tells_the_whole_incident(incident, scope):
    result = incident.ask("investigate", **scope)
    assert result.summary.startswith(
        "api-02: CPU 25% → 99% since 05:01 UTC today. Network in 1.0 MB/s → 3.8 MB/s (×3.8), at the onset. "
        "It is this host only. 4 peers did not move with it. "
        "checkout-lb: Latency 180 ms → 900 ms, 1 of 5 backends unhealthy, at the onset. "
        "orders-db: No metric moved at the onset. "
        '3 min before the onset: Deployment "v2", done by "'
    )
    assert "api-02: It made no such move in the 7 days before." in result.summary
    assert "Its owner, by its tags: Owner=payments. Not checked: logs, processes." in result.summary
    assert [row["relation"] for row in result.rows] == ["itself", "itself", "balancer", "balancer"]
    assert "cause" not in result.summary


def test_charts_share_one_axis_and_have_last_week_and_the_peers(incident):
    charts = incident.ask("investigate", compartment="checkout").charts
    assert {(chart.start, chart.end) for chart in charts} == {(NOW - AGO - 30 * MINUTE, NOW - MINUTE)}
    own, last_week = charts[0].series
    assert (len(charts), charts[0].title, last_week.behind) == (4, "api-02 · CPU", True)
    assert (own.values[-1], last_week.values[-1], charts[0].band.middle[-1]) == pytest.approx(
        (99, 25, 25), abs=1.1
    )
    assert [mark.start for mark in charts[0].marks] == [NOW - AGO, NOW - AGO - 3 * MINUTE]


def test_from_the_balancer_the_backend_is_the_best_suspect(incident):
    result = incident.ask("investigate", instances=["checkout-lb"], metric_type="latency")
    assert clues(result)[0] == ("checkout-lb", "latency")
    best = next(row for row in result.rows if row["relation"] != "itself")
    assert (best["name"], best["relation"]) == ("api-02", "backend")
    assert "4 backends did not move with it." in result.summary


def test_a_calm_host_behind_a_slow_balancer_leads_to_its_hot_peer(incident):
    result = incident.ask("investigate", instances=["api-04"])
    assert ("api-02", "cpu") in clues(result)
    assert "api-04: It did not move at the onset." in result.summary


def test_a_calm_scope_has_no_suspect(incident):
    result = incident.ask("investigate", compartment="dev")
    assert result.summary.startswith(
        "Nothing stands out over the last 3 h. Checked 5 resources, for CPU, memory."
    )
    assert (result.rows, result.charts) == ([], [])


def test_a_symptom_that_the_scope_has_no_data_for_is_not_passed_over(incident):
    summary = incident.ask("investigate", compartment="dev", metric_type="latency").summary
    assert "There is no latency data here, so the other metrics were searched." in summary


def test_before_it_began_nothing_stood_out(incident):
    result = incident.ask("investigate", compartment="checkout", end="04:50")
    assert (result.rows, result.until) == ([], NOW - 42 * MINUTE)


def test_it_is_told_in_japanese_by_the_viewer_s_clock(incident):
    summary = incident.ask("investigate", View(ZoneInfo("Asia/Tokyo"), "ja"), compartment="checkout").summary
    assert summary.startswith("api-02: 今日 14:01 JST から、CPU使用率 25% → 99%。")
    assert "このホストだけです。" in summary


@pytest.mark.parametrize("minutes", [4, 14, 47, 170, 200, 23 * 60 + 7, 60 * 60 + 1])
def test_the_onset_is_found_to_the_minute_at_any_age(minutes):
    with serving(pool(hit=[3], ago=minutes * MINUTE)) as oci:
        result = oci.ask("investigate", pool="api")
        first = oci.ask("first_lines", pool="api")
    assert (clues(result), began(result)) == ([("api-03", "cpu")], minutes * MINUTE)
    assert ("new since" in result.summary) == (minutes < 15)
    assert first.summary
    assert result.summary.startswith(first.summary)


def test_an_earlier_incident_does_not_hide_this_one():
    cpu = signal(25, (5 * HOUR, 150 * MINUTE, 99), since(AGO, 99))
    with serving([Vm("api", cpu=cpu)]) as oci:
        result = oci.ask("investigate", instances=["api"])
    assert (began(result), result.rows[0]["after"]) == (AGO, 99)
    assert "It made such a move on 1 of the 7 days before, last at about 00:30 UTC today." in result.summary


def test_a_blip_that_is_over_does_not_hide_older_trouble():
    hot = Vm("api", cpu=signal(25, since(20 * HOUR, 99)), memory=signal(30, (2 * HOUR, HOUR, 70)))
    with serving([hot]) as oci:
        result = oci.ask("investigate", instances=["api"])
    assert (clues(result), began(result)) == ([("api", "cpu")], 20 * HOUR)
    assert (
        "Memory 30% → 70% from 03:32 UTC to 04:32 UTC today, and then back. That is a separate"
        in result.summary
    )


def test_a_climb_is_dated_from_its_foot_on_each_machine():
    def climb(at):
        return 20 + 60 * np.clip((at - (NOW - 90 * MINUTE).timestamp()) / 2400, 0, 1)

    with serving([Vm(f"api-{n}", memory=noisy(climb, 0.5, n), pool="api") for n in range(3)]) as oci:
        result = oci.ask("investigate")
    assert "gradually since about" in result.summary
    assert "It reaches all of api." in result.summary
    for row in result.rows:
        assert abs(NOW - datetime.fromisoformat(row["began"]) - 90 * MINUTE) <= 3 * MINUTE


@pytest.mark.parametrize(
    ("fleet", "reach"),
    [
        (pool(hit=range(1, 6)) + pool(9, name="web"), "It reaches all of api."),
        (pool(hit=[1, 2]), "1 other instance made the same move. 3 peers did not move with it."),
        (
            pool(12, hit=[3, 6, 9, 12]) + pool(12, hit=[3, 6, 9, 12], name="web", compartment="dev"),
            "It reaches one fault domain: 8 of 8 instances in FAULT-DOMAIN-1, AP-TOKYO-1-AD-1 made the same",
        ),
        (
            pool(hit=range(6))
            + pool(hit=range(5), name="web", compartment="dev")
            + pool(name="x", region=OSAKA),
            "It reaches most of the region: 9 of 10 instances in ap-tokyo-1 made the same move.",
        ),
        (pool(1, hit=[1], pool=""), "It has no peers to compare with."),
    ],
    ids=["pool", "some", "fault domain", "region", "alone"],
)
def test_the_reach_is_found_whatever_the_scope(fleet, reach):
    with serving(fleet) as oci:
        assert reach in oci.ask("investigate", instances=["api-*"]).summary


def test_what_moved_first_is_the_first_suspect():
    machines = pool(address="")
    machines[0].cpu = signal(25, since(AGO, 80))
    services = [
        autonomous("late-db", cpu=signal(20, since(AGO - 4 * MINUTE, 70))),
        autonomous("early-db", cpu=signal(20, since(AGO + 4 * MINUTE, 70))),
    ]
    with serving(machines, services=services) as oci:
        result = oci.ask("investigate", instances=["api-01"])
    assert clues(result) == [("api-01", "cpu"), ("early-db", "cpu"), ("late-db", "cpu")]
    assert "early-db: CPU 20% → 70%, starting 4 min before the onset." in result.summary


def test_a_daily_job_is_neither_a_symptom_nor_a_clue():
    job = Vm("cron", cpu=daily(10, 70, NOW - AGO, 2))
    with serving([job, *pool(hit=[1]), Vm("cron", cpu=job.cpu, compartment="dev")]) as oci:
        assert clues(oci.ask("investigate", compartment="prod")) == [("api-01", "cpu")]
        alone = oci.ask("investigate", compartment="dev")
    assert not alone.rows
    assert (
        "cron (dev): CPU 10% → 70% since 05:01 UTC today. That level is normal for this time of day."
        in alone.summary
    )


@pytest.mark.parametrize("days, is_suspect", [(14, False), (1, True)])
def test_a_spike_with_a_low_tail_is_over_when_the_spike_is(days, is_suspect):
    spikes = [(day * DAY + 150 * MINUTE, day * DAY + 125 * MINUTE, 90) for day in range(days)]
    with serving([Vm("backup", memory=signal(5, since(125 * MINUTE, 17), *spikes))]) as oci:
        result = oci.ask("investigate", instances="backup")
    assert "Memory 5.0% → 90% from 03:02 UTC to 03:27 UTC today" in result.summary
    assert [row["ended"] for row in result.rows] == ["2026-06-17T03:27:00Z"] * is_suspect


@pytest.mark.parametrize("others", [0, 59])
@pytest.mark.parametrize(
    "spells, told",
    [
        (
            [(120, 50), (30, 95)],
            "50% → 95% since 05:02 UTC today. It had gone from 20% to 50% at about 03:32",
        ),
        ([(100, 70), (20, 97)], "20% → 70% → 97% since 03:52 UTC today. It went to 97% at about 05:12"),
        ([(120, 97), (40, 62)], "20% → 97% → 62% since 03:32 UTC today. It went to 62% at about 04:52"),
        ([(70, 98), (40, 45)], "20% → 98% → 45% since 04:22 UTC today. It went to 45% at about 04:52"),
        ([(120, 45), (80, 70), (40, 96)], "20% → 45% → 70% → 96% since 03:32 UTC today. It went to 70% at"),
        ([(150, 50), (60, 98), (45, 50)], "20% → 50% → 98% → 50% since 03:02 UTC today."),
    ],
)
def test_each_level_that_a_move_held_is_told(spells, told, others):
    cpu = signal(20, *(since(minutes * MINUTE, level) for minutes, level in spells))
    with serving([Vm("app", cpu=noisy(cpu, 0.4)), *pool(others)]) as oci:
        result = oci.ask("investigate")
    assert result.summary.startswith(f"app: CPU {told}")
    assert "It made no such move in the 7 days before." in result.summary
    drawn = {round(value) for value in result.charts[0].series[0].values}
    assert drawn == {20, *(level for _minutes, level in spells)}


@pytest.mark.parametrize("start, began", [("03:29", "03:32"), ("04:09", "04:12"), ("04:49", "04:52")])
def test_before_and_after_a_deploy_finds_its_own_step_of_a_staircase(start, began):
    cpu = signal(20, *(since(minutes * MINUTE, level) for minutes, level in [(120, 45), (80, 70), (40, 96)]))
    with serving([Vm("app", cpu=noisy(cpu, 2))]) as oci:
        [row] = oci.ask("investigate", instances="app", start=start).rows
    assert row["began"] == f"2026-06-17T{began}:00Z"


def line(*points):
    """It goes straight from each (minutes ago, value) to the next."""
    ago, values = zip(*points, strict=True)
    return lambda at: np.interp((at - NOW.timestamp()) / 60, np.negative(ago), values)


def test_a_failed_rollback_is_dated_and_a_pair_are_peers():
    cpu = signal(25, (150 * MINUTE, 100 * MINUTE, 95), since(HOUR, 95))
    with serving([Vm("api-01", cpu=cpu), Vm("api-02", cpu=signal(25, since(HOUR, 95)))]) as oci:
        summary = oci.ask("investigate", instances="api-01").summary
    assert "It reaches all its peers. api-02: The same move" in summary
    assert "on 1 of the 7 days before, last at about 03:00 UTC today." in summary


def test_the_chart_on_which_a_line_was_clicked_names_the_symptom():
    app = Vm("app", cpu=signal(20, since(15 * MINUTE, 99)), memory=signal(30, since(HOUR, 70)))
    with serving([app, Vm("db", cpu=app.cpu, memory=app.memory)]) as oci:
        view = View(instance_id=app.id, metric_type="memory")
        leads = [
            oci.ask("investigate", view, instances=name).rows[0]["metric_type"] for name in ("app", "db")
        ]
    assert leads == ["memory", "cpu"]


def test_each_step_has_its_own_change_before_it():
    cpu = signal(20, since(2 * HOUR, 50), since(AGO, 95), since(12 * MINUTE, 70))
    audit = [deployment(f"v{n}", NOW - n * MINUTE) for n in (122, 80, 33, 13)]
    with serving([Vm("app", cpu=cpu)], audit=audit) as oci:
        summary = oci.ask("investigate").summary
    assert '2 min before the onset: Deployment "v122"' in summary
    assert 'before its change of level at about 05:01 UTC today: Deployment "v33"' in summary
    assert 'before its change of level at about 05:20 UTC today: Deployment "v13"' in summary
    assert "v80" not in summary


@pytest.mark.parametrize(
    "cpu, told",
    [
        (signal(50, since(HOUR, 2), since(45 * MINUTE, 95)), "CPU 2.0% → 95% since 04:47 UTC today. It had"),
        (signal(10, since(70 * MINUTE, 95), since(40 * MINUTE, 25)), "to 04:52 UTC today, and then 25%."),
        (line((170, 20), (40, 95), (39, 20)), "CPU 20% → 94% from"),
        (
            line((131, 20), (130, 50), (100, 50), (0, 95)),
            "20% → 50% → 94% since 03:21 UTC today. It went grad",
        ),
    ],
)
def test_no_level_is_told_that_was_never_held(cpu, told):
    with serving([Vm("app", cpu=cpu)]) as oci:
        assert told in oci.ask("investigate", instances="app").summary


def test_traffic_is_followed_from_its_collapse_to_the_present():
    requests = signal(400, since(80 * MINUTE, 10), since(50 * MINUTE, 900), since(25 * MINUTE, 200))
    with serving([Vm("web")], services=[balancer("lb", requests=requests)]) as oci:
        summary = oci.ask("investigate", instances="lb").summary
    assert "10 req/s from 04:12 UTC to 04:42 UTC today, and then 900 req/s → 200 req/s." in summary


def test_the_last_member_of_a_cascade_is_not_this_host_only():
    fleet = [Vm(f"web-{n}", cpu=signal(25, since(n * 20 * MINUTE, 92 + n)), pool="web") for n in (1, 2, 3)]
    with serving(fleet) as oci:
        summary = oci.ask("investigate", instances="web-1").summary
    assert "UTC today. 2 peers did not move with it. 2 of them were already at a bad level." in summary


def test_peers_that_made_the_same_move_are_told_to_have_recovered():
    fleet = [
        Vm(f"web-{n}", cpu=signal(25, (HOUR, ended, 95)), pool="web") for n, ended in enumerate([-DAY, AGO])
    ]
    with serving(fleet) as oci:
        summary = oci.ask("investigate").summary
    assert "web-1: The same move was made at the onset. That part ended at 05:0" in summary


def test_a_daily_job_that_overruns_is_not_said_to_be_unheard_of():
    job, began = daily(15, 93, NOW - 150 * MINUTE, 0.75), signal(15, since(150 * MINUTE, 93))
    with serving([Vm("job", cpu=lambda at: np.maximum(job(at), began(at)))]) as oci:
        summary = oci.ask("investigate", instances="job").summary
    assert "It was there at this time the day before too, but not for so long in 7 days." in summary


def often_saturated(ago):
    """It saturates on most days, each time at another hour, and last did so long ago."""
    earlier = ((day * DAY + (day + 3) * 2 * HOUR, day * DAY + (day + 2) * 2 * HOUR, 99) for day in range(5))
    return signal(25, *earlier, since(ago, 99))


def test_a_move_that_is_unheard_of_leads_before_a_saturation_that_is_common():
    fleet = [Vm("build", cpu=often_saturated(20 * MINUTE)), Vm("api", cpu=signal(20, since(2 * HOUR, 65)))]
    with serving(fleet) as oci:
        result = oci.ask("investigate")
    assert [row["name"] for row in result.rows] == ["api"]
    assert "build: CPU 25% → 99%" in result.summary


@pytest.mark.parametrize("minutes_later, names", [(0, ["api-02", "build"]), (4, ["api-02"])])
def test_a_distant_machine_that_often_moves_so_is_a_clue_only_in_step(minutes_later, names):
    with serving([*pool(hit=[2]), Vm("build", cpu=often_saturated(AGO - minutes_later * MINUTE))]) as oci:
        assert [row["name"] for row in oci.ask("investigate").rows] == names


@pytest.mark.parametrize("hours_apart, is_suspect", [(0, False), (9, True)])
def test_in_a_wide_scope_a_job_of_the_same_hours_last_fortnight_is_told_but_no_suspect(
    hours_apart, is_suspect
):
    then = 10 * DAY + hours_apart * HOUR
    cpu = signal(25, (then + HOUR, then - HOUR, 99), since(AGO, 99))
    with serving([*pool(30), Vm("build", cpu=cpu)]) as oci:
        result = oci.ask("investigate")
    assert result.summary.startswith("build: ")
    assert bool(result.rows) == is_suspect


def test_before_and_after_a_deploy_allows_for_the_daily_rhythm():
    deploy = NOW - 5 * HOUR
    fleet = [Vm(f"web-{n}", cpu=noisy(daily(20, 45, deploy, 9), 1, n)) for n in range(30)]
    fleet.append(Vm("api", cpu=noisy(signal(30, since(5 * HOUR - 2 * MINUTE, 42)), 1)))
    with serving(fleet) as oci:
        result = oci.ask("investigate", start=deploy.isoformat())
        calm = oci.ask("investigate", start=(deploy - DAY).isoformat())
    assert (clues(result), began(result)) == ([("api", "cpu")], 5 * HOUR - 2 * MINUTE)
    assert calm.summary.startswith("Nothing stands out after 2026-06-16 00:32 UTC, against the time before")


def test_a_past_window_finds_what_is_over():
    with serving([Vm("api", cpu=signal(25, (9 * DAY, 9 * DAY - HOUR, 99))), *pool(name="web")]) as oci:
        edges = {"start": NOW - 9 * DAY - 2 * HOUR, "end": NOW - 9 * DAY + 3 * HOUR}
        result = oci.ask("investigate", **{key: time.isoformat() for key, time in edges.items()})
    assert clues(result) == [("api", "cpu")]
    assert abs(began(result) - 9 * DAY) <= 5 * MINUTE
    assert abs(NOW - datetime.fromisoformat(result.rows[0]["ended"]) - 9 * DAY + HOUR) <= 5 * MINUTE


def test_a_silent_agent_is_a_symptom_and_its_host_is_looked_at():
    down = Vm("api", cpu=signal(25, since(AGO, np.nan)), health={"instance_status": signal(0, since(AGO, 1))})
    with serving([down, *pool(name="web")]) as oci:
        result = oci.ask("investigate")
    assert result.summary.startswith("api: No more data since 05:01 UTC today.")
    assert "down" in result.summary
    assert (result.rows[0]["after"], result.no_data) == (None, [])


def test_a_backend_that_was_stopped_is_named_though_it_has_no_metrics():
    machines, around = checkout()
    stopped = machines[1].end(NOW - AGO, "STOPPED")
    stop = {"type": "computeApi.InstanceAction.begin", "details": {"instanceActionType": "stop"}}
    around["audit"] = [done_to(stopped, NOW - AGO - MINUTE, **stop)]
    with serving(machines, **around) as oci:
        result = oci.ask("investigate", compartment="checkout")
    assert result.rows[0]["name"] == "checkout-lb"
    assert "api-02: 2 min before the onset: Stop" in result.summary


@pytest.mark.parametrize("state", ["RUNNING", "STOPPED", "TERMINATED"])
def test_a_dead_backend_is_the_first_suspect_from_its_balancer(state):
    machines, around = checkout()
    machines[1].cpu = signal(25, since(AGO, np.nan))
    if state != "RUNNING":
        machines[1].end(NOW - AGO, state)
    with serving(machines, **around) as oci:
        result = oci.ask("investigate", instances=["checkout-lb"])
        named = oci.ask("investigate", instances=["api-02"]) if state != "TERMINATED" else result
    assert (result.rows[1]["name"], result.rows[1]["after"]) == ("api-02", None)
    assert "4 backends did not move with it." in result.summary
    assert "api-02: No more data" in named.summary
    assert (f"Its state is now {state}." in named.summary) == (state != "RUNNING")


@pytest.mark.parametrize(
    ("ago", "told"), [(AGO, "No more data"), (7 * MINUTE, "Not judged: no data since the onset")]
)
def test_a_database_that_falls_silent_is_not_called_unmoved(ago, told):
    dead = dict.fromkeys(("cpu", "memory", "storage", "connections"), signal(30, since(ago, np.nan)))
    services = [balancer("lb", failures=signal(0.1, since(ago - MINUTE, 60))), mysql("db", **dead)]
    with serving(pool(), services=services) as oci:
        assert f"db: {told}" in oci.ask("investigate", instances=["lb"]).summary


def test_databases_are_sought_elsewhere_only_if_the_compartment_has_none():
    front = balancer("lb", latency=signal(50, since(AGO, 900)), compartment="prod/shop")
    far = autonomous("far-db", cpu=signal(20, since(AGO, 98)), compartment="prod/data")
    with serving(pool(), services=[front, far]) as oci:
        assert ("far-db", "cpu") in clues(oci.ask("investigate", instances=["lb"]))
    with serving(pool(), services=[front, far, autonomous("own-db", compartment="prod/shop")]) as oci:
        summary = oci.ask("investigate", instances=["lb"]).summary
    assert "Not checked: logs, processes, the backends of 1 load balancer, 1 database elsewhere." in summary


@pytest.mark.parametrize("elders", ["terminated", "unlisted", "running"])
@pytest.mark.parametrize("level", [78, 31])
def test_new_pool_members_are_compared_with_the_old(elders, level):
    old = [Vm(f"old-{n}", cpu=30, pool="web") for n in range(3)]
    for member in old if elders != "running" else ():
        member.end(NOW - 45 * MINUTE, listed=elders == "terminated")
    cpu = signal(level, (50 * MINUTE, 44 * MINUTE, 85))
    new = [Vm(f"new-{n}", cpu=cpu, pool="web", created=NOW - 50 * MINUTE) for n in range(3)]
    with serving(old + new) as oci:
        result = oci.ask("investigate")
    risen = {row["name"] for row in result.rows if row["after"]}
    assert risen == ({"new-0", "new-1", "new-2"} if level == 78 else set())
    if risen:
        assert "CPU 30% → 78% since 04:42 UTC today. It was launched at 04:42" in result.summary


@pytest.mark.parametrize("phase", [4, 6, 8, 20])
@pytest.mark.parametrize("now_high", [True, False])
def test_flapping_is_one_move_from_its_first_swing(phase, now_high):
    ago = (6 + now_high) * phase * MINUTE

    def cpu(at):
        minutes = np.ceil((at - (NOW - ago).timestamp()) / 60) - 1
        return np.where((minutes >= 0) & (minutes % (2 * phase) < phase), 99.0, 30.0)

    with serving([Vm("flap", cpu=cpu), *pool()]) as oci:
        result = oci.ask("investigate")
    assert (clues(result), began(result)) == ([("flap", "cpu")], ago)
    assert f"CPU 30% → 99% and back, {3 + now_high} times since" in result.summary


def test_the_symptom_that_is_named_leads_though_another_came_first():
    front = balancer("lb", latency=signal(50, since(AGO + MINUTE, 900)), failures=signal(0.1, since(AGO, 9)))
    with serving(pool(), services=[front]) as oci:
        result = oci.ask("investigate", instances=["lb"], metric_type="errors")
    assert clues(result) == [("lb", "errors"), ("lb", "latency")]


def test_a_boot_is_no_incident():
    born = NOW - 40 * MINUTE
    with serving([Vm("new", cpu=signal(15, (40 * MINUTE, 33 * MINUTE, 95)), created=born), *pool()]) as oci:
        assert not oci.ask("investigate").rows


def test_trouble_without_a_recent_move_is_no_all_clear():
    leak = Vm("leaky", memory=lambda at: np.clip(93 - (NOW.timestamp() - at) / 86400 * 4, 20, 100))
    with serving([leak, Vm("hot", cpu=99)], services=[autonomous("full", storage=95)]) as oci:
        result = oci.ask("investigate")
    assert result.summary.startswith(
        "hot: CPU is at 99.0%, saturated for at least 8 days. No change stands out"
    )
    assert len(result.charts) == 2
    assert {fact.about for fact in result.facts if fact.id} == {"leaky", "hot", "full"}


def test_what_triage_reports_is_investigated_though_it_has_a_precedent():
    stepped = Vm("api", cpu=signal(5, (30 * HOUR, 29 * HOUR + 20 * MINUTE, 40), since(AGO, 50)))
    with serving([stepped, *pool(name="web")]) as oci:
        (finding,), result = oci.ask("triage").rows, oci.ask("investigate")
    assert (result.rows[0]["name"], result.rows[0]["began"]) == (finding["name"], finding["since"])
    assert "on 1 of the 7 days before, last at about 2026-06-15 23:35 UTC." in result.summary


def test_in_a_wide_scope_a_machine_that_often_works_hard_counts_only_with_an_alarm():
    spells = [(n * 29 * HOUR, n * 29 * HOUR - 2 * HOUR, 99) for n in (1, 2, 3)]
    busy = Vm("busy", cpu=signal(20, *spells, since(AGO, 99)))
    with serving([busy, *pool(30)]) as oci:
        result = oci.ask("investigate")
        assert not result.rows
        assert result.summary.startswith("busy: CPU is at 99.0%, saturated since about 05:01 UTC today.")
        assert clues(oci.ask("investigate", instances=["busy"])) == [("busy", "cpu")]
    with serving([busy, *pool(30)], alarms=[AlarmRule("Hot", firing={busy.id: NOW - 20 * MINUTE})]) as oci:
        result = oci.ask("investigate")
    assert clues(result) == [("busy", "cpu")]
    assert 'Alarm "Hot" (CRITICAL) has been firing since 05:12 UTC today.' in result.summary


@pytest.mark.parametrize("operation", ["search_logs", "list_private_ips", "list_balancers", "list_alarms"])
def test_an_optional_permission_costs_only_its_own_part(operation):
    machines, around = checkout()
    with serving(machines, **around) as oci:
        oci.fail(404, operation=operation)
        result = oci.ask("investigate", compartment="checkout")
    assert {("api-02", "cpu"), ("checkout-lb", "latency")} <= set(clues(result))
    if operation == "search_logs":
        assert "Audit shows no change" not in result.summary
        assert any("Audit" in caveat.text for caveat in result.caveats)


def test_a_region_that_cannot_be_read_is_no_all_clear():
    with serving([*pool(), *pool(hit=[1], name="web", region=OSAKA)]) as oci:
        oci.fail(404, operation="summarize", region=OSAKA)
        result = oci.ask("investigate")
    assert result.summary.startswith("Nothing stands out over the last 3 h in what could be read.")
    assert result.incomplete


@pytest.mark.parametrize(
    ("period", "cause"),
    [({"window": "7d"}, "at most 3 days"), ({"start": "2026-05-20 10:00"}, "reaches back")],
)
def test_a_period_past_the_limits_is_refused(incident, period, cause):
    with pytest.raises(InputError, match=cause):
        incident.ask("investigate", **period)


@pytest.mark.parametrize("ago", [AGO, timedelta(days=20)], ids=["incident", "calm"])
def test_one_scope_of_a_large_fleet_takes_few_requests(ago):
    machines, around = checkout(ago)
    with serving(synthetic(5000) + machines, **around) as oci:
        oci.layer.snapshot().with_services()
        listed = len(oci.calls)
        oci.ask("first_lines", compartment="checkout")
        first = len(oci.calls) - listed
        result = oci.ask("investigate", compartment="checkout")
        assert first < len(oci.calls) - listed <= 40
    assert bool(result.rows) == (ago == AGO)
