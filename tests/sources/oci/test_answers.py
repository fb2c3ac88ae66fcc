"""From a tool's arguments to its Result, through the metrics layer and the real SDK."""

import numpy as np
import pandas as pd
import pytest

from ocimon.core.errors import OcimonError
from ocimon.core.times import DAY, HOUR, MINUTE, floor
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.registry import run
from tests.stand_ins.oci import (
    OSAKA,
    TOKYO,
    AlarmRule,
    Vm,
    bitbrains,
    bitbrains_usage,
    compartment_id,
    synthetic,
)

OVER_80 = {"metric_type": "cpu", "filter": "gt", "threshold": 80}

STRICT = {"counts_before_start": False, "refuses_future_end": True, "longest_query": 400, "null_states": True}
either_way = pytest.mark.parametrize("ways", [{}, STRICT], ids=["lenient", "strict"])


def layer_on(oci, **variables):
    return MetricsLayer(oci.source(**variables), oci.clock)


def metrics(layer, metric_type="cpu", **arguments):
    return run("get_metrics", {"metric_type": metric_type, **arguments}, layer)


def values(result):
    assert len({row["id"] for row in result.rows}) == len(result.rows)
    return {row["name"]: row["value"] for row in result.rows}


def until(moment, before, after):
    return lambda times: np.where(times <= moment.timestamp(), before, after)


@pytest.mark.parametrize("fault", [429, 503, 401, "hang", "html"])
def test_through_an_outage_the_last_data_stays_with_its_age_and_then_recovers(tenancy, clock, fault):
    oci = tenancy(Vm("a", until(clock(), 50, 90)))
    layer = layer_on(oci, OCIMON_OCI_TIMEOUT=1)
    before = metrics(layer)
    oci.fail(fault)
    clock.now += 2 * MINUTE
    during = metrics(layer)
    assert (values(during), during.as_of) == ({"a": 50}, before.as_of)
    assert during.gaps
    clock.now += HOUR
    with pytest.raises(OcimonError):
        metrics(layer)
    assert layer.peek().as_of == before.as_of
    oci.recover()
    clock.now += MINUTE
    after = metrics(layer)
    assert (values(after), after.gaps) == ({"a": 90}, [])


@pytest.mark.parametrize(
    ("fault", "missing"),
    [
        ({"kind": 503, "region": OSAKA}, OSAKA),
        ({"kind": "html", "region": OSAKA, "service": "telemetry"}, OSAKA),
        ({"kind": 404, "compartment": "secret"}, "secret"),
    ],
)
def test_a_partial_answer_names_what_is_missing_and_recovers(tenancy, clock, fault, missing):
    oci = tenancy(Vm("calm"), Vm("hot", 95, compartment="secret", region=OSAKA), subtree_status=404)
    layer = layer_on(oci, OCIMON_OCI_TIMEOUT=1)
    oci.fail(**fault)
    partial = metrics(layer, **OVER_80)
    assert partial.rows == []
    assert missing in partial.summary
    oci.recover()
    clock.now += MINUTE
    whole = metrics(layer, **OVER_80)
    assert (values(whole), whole.gaps) == ({"hot": 95}, [])


@pytest.mark.parametrize("status", [400, 404])
def test_compartments_are_read_one_by_one_where_the_subtree_is_denied(tenancy, status):
    result = metrics(layer_on(tenancy(*synthetic(40), subtree_status=status)), **OVER_80)
    assert (values(result).keys(), result.gaps) == ({"web-00000", "web-00020"}, [])


def test_rights_to_one_compartment_answer_for_it_and_its_children(tenancy):
    fleet = [Vm("a", 90), Vm("b", 91, compartment="prod/web"), Vm("c", 92, compartment="dev")]
    layer = layer_on(tenancy(*fleet, rights="prod"), COMPARTMENT_ID=compartment_id("prod"))
    assert values(metrics(layer, **OVER_80)) == {"a": 90, "b": 91}


@pytest.mark.parametrize("oversize", ["refuse", "cut points", "cut streams"])
def test_streams_that_the_inventory_cannot_foresee_are_not_lost_to_the_point_cap(tenancy, clock, oversize):
    fleet = [Vm(f"vm-{n}", n, listed=n < 40) for n in range(75)]
    result = metrics(layer_on(tenancy(*fleet, oversize=oversize)), statistic="p95", window="24h")
    assert values(result) == {vm.name: vm.cpu for vm in fleet}


def test_a_fleet_over_the_stream_cap_is_read_whole(tenancy):
    oci = tenancy(*synthetic(2400, [TOKYO]))
    result = metrics(layer_on(oci), **OVER_80)
    assert (result.total, result.no_data) == (120, [])
    assert {call.status for call in oci.calls} == {200}


def test_a_renamed_instance_stays_one(tenancy, clock):
    at = floor(clock(), MINUTE) - 45 * MINUTE
    layer = layer_on(tenancy(Vm("old", until(at, 90, 10)).change(at, name="new")))
    assert values(metrics(layer, statistic="mean", window="3h")) == {"new": pytest.approx(70)}
    assert values(metrics(layer, statistic="max", window="3h")) == {"new": 90}


@pytest.mark.parametrize("subtree_status", [200, 404])
def test_a_moved_instance_keeps_its_history(tenancy, clock, subtree_status):
    at = floor(clock(), MINUTE) - 30 * MINUTE
    moved = Vm("moved", until(at, 90, 10), compartment="dev").change(at, compartment="prod")
    layer = layer_on(tenancy(moved, Vm("stays", compartment="dev"), subtree_status=subtree_status))
    result = metrics(layer, statistic="mean", window="1h")
    assert values(result) == {"moved": 50, "stays": 10}
    assert values(metrics(layer, compartment="prod")) == {"moved": 10}


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("subtree_status", [200, 404])
def test_an_instance_terminated_an_hour_ago_is_in_that_hour_only(tenancy, clock, listed, subtree_status):
    gone = Vm("gone", 95, compartment="batch").end(clock() - HOUR, listed=listed)
    layer = layer_on(tenancy(Vm("a"), gone, subtree_status=subtree_status))
    now = metrics(layer)
    assert (values(now), now.no_data) == ({"a": 10}, [])
    assert values(metrics(layer, statistic="max", window="2h")) == {"a": 10, "gone": 95}


def test_a_pool_includes_members_that_are_gone(tenancy, clock):
    gone = Vm("gone", 95, pool="web").end(clock() - HOUR, listed=False)
    layer = layer_on(tenancy(Vm("here", pool="web"), gone, Vm("other")))
    assert values(metrics(layer, pool="web", statistic="max", window="3h")) == {"here": 10, "gone": 95}


def test_a_one_minute_spike_five_days_ago_is_found(tenancy, clock):
    at = floor(clock(), MINUTE) - 5 * DAY
    oci = tenancy(Vm("a", lambda times: np.where(times == at.timestamp(), 99, 10)))
    result = metrics(layer_on(oci), statistic="max", window="7d")
    assert values(result) == {"a": 99}
    assert 99 in result.charts[0].series[0].peaks


@pytest.mark.parametrize("days", [26, 89])
def test_a_window_beyond_the_fine_look_back_is_read_at_a_step_that_reaches(tenancy, clock, days):
    layer = layer_on(tenancy(Vm("a", until(clock() - (days - 1) * DAY, 90, 10))))
    assert values(metrics(layer, statistic="max", window=f"{days}d")) == {"a": 90}


def test_without_the_agent_cpu_comes_from_the_hypervisor(tenancy):
    sparse = Vm("off", monitoring=False, hypervisor_cpu=lambda times: np.where(times % 240, np.nan, 88))
    layer = layer_on(tenancy(sparse, Vm("on", hypervisor_cpu=99)))
    rows = metrics(layer).rows
    assert [(row["name"], row["value"], row["source"]) for row in rows] == [
        ("off", 88, "hypervisor"),
        ("on", 10, "agent"),
    ]
    assert [(gap.name, gap.reason) for gap in metrics(layer, "memory").no_data] == [
        ("off", "monitoring plugin is off")
    ]


@pytest.mark.parametrize("statistic", ["latest", "mean", "min"])
def test_a_counter_is_a_rate_even_across_a_restart(tenancy, clock, statistic):
    restart = floor(clock(), MINUTE).timestamp() - 1830
    vm = Vm("a", signals={"NetworksBytesIn": lambda times: (times - restart) % 86400 * 500})
    assert values(metrics(layer_on(tenancy(vm)), "network_in", statistic=statistic, window="2h")) == {
        "a": 500
    }


def test_late_points_are_picked_up(tenancy, clock):
    spike = floor(clock(), MINUTE)
    oci = tenancy(Vm("a", lambda times: np.where(times == spike.timestamp(), 99, 10)), delay=180)
    layer = layer_on(oci)
    assert values(metrics(layer, statistic="max", window="30m")) == {"a": 10}
    clock.now += 4 * MINUTE
    assert values(metrics(layer, statistic="max", window="30m")) == {"a": 99}


def test_an_instance_is_found_by_its_address(tenancy):
    layer = layer_on(tenancy(Vm("a", address="10.0.3.7", host_name="alpha"), Vm("b", address="10.0.3.70")))
    assert list(values(metrics(layer, instances=["10.0.3.7"]))) == ["a"]
    assert list(values(metrics(layer, instances=["alpha"]))) == ["a"]


def test_a_listing_has_a_reporting_instance_that_search_has_not_heard_of(tenancy):
    empty = [f"empty-{n}" for n in range(70)]
    layer = layer_on(tenancy(Vm("a"), Vm("new", compartment="z", indexed=False), empty_compartments=empty))
    assert {row["name"] for row in run("list_instances", {"state": "running"}, layer).rows} == {"a", "new"}


@either_way
def test_answers_equal_the_samples_whatever_the_cache_held_before(tenancy, clock, ways):
    random, now = np.random.default_rng(7), floor(clock(), MINUTE)
    times = pd.date_range(now - 4 * DAY, now + HOUR, freq="50s")
    samples = pd.DataFrame(random.uniform(0, 100, (len(times), 20)), times).add_prefix("vm-")
    layer = layer_on(tenancy(*(Vm(name, cpu) for name, cpu in samples.items()), **ways))
    for minutes in (7, 4000, 61, 1500, 300, 2, 2900, 45):
        clock.now += int(random.integers(3)) * MINUTE
        names = list(random.choice(samples.columns, random.choice([1, 8, 20]), replace=False))
        end = floor(clock(), MINUTE)
        inside = samples.loc[(times > end - minutes * MINUTE) & (times <= end), names]
        for statistic in ("mean", "max"):
            result = metrics(layer, statistic=statistic, window=f"{minutes}m", instances=names)
            assert (values(result), result.gaps) == (pytest.approx(inside.agg(statistic).to_dict()), [])


def test_null_states_hide_nothing(tenancy):
    fleet = [Vm("a", compartment="prod/web", address="10.0.0.2"), Vm("b", region=OSAKA, state=None)]
    layer = layer_on(tenancy(*fleet, alarms=[AlarmRule("hot")], null_states=True))
    result = metrics(layer)
    assert (values(result), result.gaps) == ({"a": 10, "b": 10}, [])
    assert list(values(metrics(layer, instances=["10.0.0.2"]))) == ["a"]
    assert [alarm.name for alarm in layer.snapshot().alarms().alarms] == ["hot"]


@either_way
def test_the_bitbrains_machines_equal_pandas(tenancy, clock, shared, ways):
    folder, now = shared / "data/bitbrains", floor(clock(), MINUTE)
    layer = layer_on(tenancy(*bitbrains(folder, now, day=20), **ways))
    usage = bitbrains_usage(folder, now, day=20).astype({"cpu": float, "memory": float, "vm": str})
    cases = [("cpu", "latest", "11min"), ("memory", "latest", "11min"), ("memory", "mean", "7D")]
    cases += [("cpu", "mean", "24h"), ("cpu", "max", "6D"), ("memory", "min", "24h"), ("cpu", "p95", "6h")]
    for metric, statistic, window in cases:
        start = now - pd.Timedelta(window)
        if window == "7D":  # Only five-minute buckets reach that far.
            start = pd.Timestamp(start).floor("5min")
        samples = usage[(usage.time > start) & (usage.time <= now)].groupby("vm")[metric]
        how = {"latest": "last", "p95": lambda vm: vm.quantile(0.95)}
        expected = samples.agg(how.get(statistic, statistic)).to_dict()
        period = {} if statistic == "latest" else {"window": window.lower()}
        result = metrics(layer, metric, statistic=statistic, **period)
        assert values(result) == pytest.approx(expected, abs=1e-8), (metric, statistic)
        assert len(result.rows) + len(result.no_data) == 485
