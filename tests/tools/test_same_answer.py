"""An answer depends on the question alone: not on what was asked before, nor on how many are in scope."""

import functools
import random
from dataclasses import replace

import numpy as np
import pytest

from ocimon.core.errors import InputError
from ocimon.core.times import DAY, HOUR, MINUTE, Window
from ocimon.metrics import detailed
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.context import Context
from ocimon.tools.registry import TOOLS, run
from tests.stand_ins.oci import AlarmRule, OciStandIn, Vm
from tests.stand_ins.oci.monitoring import Scaled
from tests.tools.stories import NOW, serving, signal, since

CPU = {"metric_type": "cpu"}
WINDOWS = [{"window": w} for w in ("20m", "3h", "24h", "9d", "40d")]
WINDOWS += [{"window": "2h", "end": end} for end in ("2026-06-16T09:10Z", "2026-06-12T03:00Z")]
SCOPES = [{}, {}, {"compartment": "prod"}, {"pool": "web-pool"}, {"tag": "env=prod"}, {"exclude": ["dev"]}]
SCOPES += [{"instances": ["web-01"]}, {"instances": ["*web*"]}]
WINDOWED = [
    ("get_metrics", CPU | {"statistic": "max"}),
    ("get_metrics", CPU | {"statistic": "mean", "group_by": "tag", "group_tag": "env"}),
    ("get_metrics", CPU),
    ("get_history", {}),
    ("time_above", {"threshold": 60}),
    ("what_changed", {}),
    ("what_changed", {"against": "peers"}),
]
CURRENT = [
    ("get_metrics", CPU),
    ("list_instances", {"state": "all"}),
    ("list_alarms", {"state": "all"}),
    ("triage", {}),
    ("handover", {}),
    ("rightsize", {}),
    ("forecast_memory", {}),
    ("draft_alarm", {}),
]


def churning():
    """Pool members come and go, one is replaced under its old name, and one has left its pool."""
    tags = {"env": "prod"}

    def member(name, born, died=None, cpu=30):
        vm = Vm(name, cpu=cpu, pool="web-pool", tags=tags, created=NOW - born)
        return vm.end(NOW - died, listed=False) if died else vm

    return [
        *(member(f"web-old-{n}", (n + 3) * DAY, n * DAY + 37 * MINUTE, cpu=50 + 5 * n) for n in range(6)),
        member("web-brief", 5 * HOUR, 14 * MINUTE, cpu=95),
        *(member(f"web-new-{n}", 30 * HOUR) for n in range(3)),
        Vm("web-01", cpu=77, tags=tags).end(NOW - 4 * DAY, listed=False),
        Vm(
            "web-01",
            cpu=signal(20, since(2 * HOUR, 96)),
            tags=tags,
            created=NOW - 4 * DAY,
            id="ocid1.instance.oc1..b",
        ),
        Vm("detached", pool="web-pool", tags=tags).change(NOW - 3 * DAY, pool=""),
        Vm("was", cpu=66).change(NOW - 3 * DAY, name="ci", compartment="dev").end(NOW - DAY, listed=False),
        Vm("dev-01", compartment="dev", tags={"env": "dev"}),
    ]


def question(chance):
    tool, arguments = chance.choice(WINDOWED + CURRENT)
    window = chance.choice(WINDOWS) if (tool, arguments) in WINDOWED else {}
    return tool, arguments | window | chance.choice(SCOPES)


def outcome(layer, tool, arguments):
    try:
        return run(tool, arguments, layer).model_dump()
    except InputError as error:
        return error.cause


@pytest.fixture(scope="module")
def sources():
    with OciStandIn(churning(), clock=lambda: NOW, rate_limit=None, alarms=[AlarmRule("CPU")]) as oci:
        yield {"oci": oci.source(), "demo": DemoSource(lambda: NOW)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["oci", "demo"])
def test_a_result_is_the_same_whatever_was_asked_before(sources, name, seed):
    def fresh():
        layer = MetricsLayer(sources[name], lambda: NOW)
        layer.snapshot().with_details()
        return layer

    chance, used = random.Random(seed), fresh()
    for _ in range(8):
        asked = question(chance)
        assert outcome(used, *asked) == outcome(fresh(), *asked), asked


@pytest.mark.parametrize("name", ["oci", "demo"])
def test_a_long_range_leaves_no_trace_in_what_is_live(sources, name):
    layer = MetricsLayer(sources[name], lambda: NOW)

    def live():
        past = {"end": (NOW - 3 * DAY).isoformat()}
        tables = [run("overview", moment, layer).rows for moment in ({}, past)]
        return tables, run("list_alarms", {"state": "all"}, layer).rows

    run("get_metrics", CPU | {"end": (NOW - 3 * DAY).isoformat(), "compartment": "root"}, layer)
    before = live()
    run("get_metrics", CPU | {"statistic": "max", "window": "90d"}, layer)
    assert live() == before
    assert not [row for table in before[0] for row in table if "no longer listed" in (row["note"] or "")]


@pytest.mark.parametrize(("tool", "arguments"), WINDOWED + CURRENT)
def test_a_tool_runs_once_though_it_meets_departed_instances(sources, monkeypatch, tool, arguments):
    function, runs = TOOLS[tool].function, []

    @functools.wraps(function)
    def counted(query, context):
        runs.append(query)
        return function(query, context)

    monkeypatch.setitem(TOOLS, tool, replace(TOOLS[tool], function=counted))
    layer = MetricsLayer(sources["oci"], lambda: NOW)
    layer.snapshot().with_details()
    asked = arguments | ({"window": "3d"} if (tool, arguments) in WINDOWED else {})
    cold = outcome(layer, tool, asked)
    assert len(runs) == 1
    assert outcome(layer, tool, asked) == cold


def peaks(oci, window, **more):
    result = oci.ask("get_metrics", statistic="max", window=window, **CPU, **more)
    return {row.get("name") or row["group"]: row["value"] for row in result.rows}


@pytest.mark.parametrize("window", ["1h", "2d"])
def test_a_departed_instance_is_found_though_all_the_others_are_cached(window):
    gone = Vm("gone", cpu=90).end(NOW - 30 * MINUTE, listed=False)
    with serving([Vm("a"), Vm("b"), Vm("c"), gone]) as oci:
        for name in "abc":
            peaks(oci, window, instances=[name])
        assert peaks(oci, window)["gone"] == 90


def test_an_instance_that_came_and_went_while_nobody_looked_is_found():
    brief = Vm("brief", cpu=90, created=NOW + 5 * MINUTE).end(NOW + 15 * MINUTE, listed=False)
    with serving([Vm("web"), brief]) as oci:
        assert peaks(oci, "3h") == {"web": 10}
        oci.clock.now += 40 * MINUTE
        assert peaks(oci, "3h") == {"web": 10, "brief": 90}


@pytest.mark.parametrize("length", [HOUR, 90 * DAY])
def test_departed_instances_are_looked_for_once_while_the_refresh_goes_on(length):
    with serving([Vm("web")]) as oci:
        for minute in range(0, 90, 9):
            snapshot, before = oci.layer.snapshot(), oci.counts()["summarize"]
            Context(snapshot).select(Scope(), Window.ending(snapshot.as_of, length))
            assert (oci.counts()["summarize"] > before) == (minute == 0)
            oci.clock.now += 9 * MINUTE


def test_a_named_instance_that_has_stopped_is_grouped_with_its_pool():
    with serving([Vm("web"), Vm("off", pool="web-pool").end(NOW - HOUR, "STOPPED")]) as oci:
        assert peaks(oci, "3h", instances=["off"], group_by="pool") == {"web-pool": 10}


def nightly(seconds):
    return np.where(seconds % 86400 < 3 * 3600, 95.0, 10.0)


def in_bursts(seconds):
    return np.where(seconds % 3600 < 900, 95.0, 10.0)


class Crowded(DemoSource):
    """A large demo fleet, in which `batch-01` is busy for 1 h 45 min each night."""

    def __init__(self):
        super().__init__(lambda: NOW, size=2851)
        self.points = 0

    def read(self, request):
        reply = super().read(request)
        self.points += reply.values.size
        return reply


def test_a_percentile_is_the_same_alone_and_among_thousands():
    source = Crowded()
    layer, asked = MetricsLayer(source, lambda: NOW), CPU | {"statistic": "p95", "window": "30d"}
    [alone] = run("get_metrics", asked | {"instances": ["batch-01"]}, layer).rows
    assert alone["value"] > 80
    for more in ({"filter": "gt", "threshold": 80}, {"limit": 10}):
        assert alone in run("get_metrics", asked | more, layer).rows
    assert source.points < 2851 * 8640 / 5


@pytest.mark.parametrize("window", ["26h", "8d", "30d", "45d"])
def test_screening_changes_no_percentile(window):
    fleet = [Vm("nightly", cpu=nightly), Vm("bursts", cpu=in_bursts), Vm("never", cpu=None)]
    fleet += [Vm(f"scaled-{n}", cpu=Scaled(nightly, n / 20, 30 - 2 * n)) for n in range(12)]
    fleet += [Vm("spike", cpu=signal(3, (HOUR, 59 * MINUTE, 100)))]
    with serving(fleet) as oci:

        def values(**more):
            result = oci.ask("get_metrics", statistic="p95", window=window, **CPU, **more)
            assert [missing.name for missing in result.no_data] == ["never"]
            return {row["name"]: row["value"] for row in result.rows}

        every = values()
        assert every["nightly"] == 95
        assert every["bursts"] == 95 or window == "45d"  # OCI has only hours that far back.
        ranked = list(every.values())
        assert list(values(limit=3).values()) == ranked[:3]
        assert list(values(limit=2, order="asc").values()) == ranked[:-3:-1]
        assert values(filter="gt", threshold=50) == {name: v for name, v in every.items() if v > 50}
        assert values(filter="le", threshold=35) == {name: v for name, v in every.items() if v <= 35}
        assert values(filter="between", threshold=30, upper=60) == {
            n: v for n, v in every.items() if 30 <= v <= 60
        }


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("time_above", {"threshold": 20, "window": "2d"}),
        ("what_changed", {"metric_type": "cpu", "window": "13h"}),
        ("get_metrics", {"metric_type": "network_in", "statistic": "max", "window": "30d"}),
        ("get_metrics", {"metric_type": "network_in", "statistic": "mean", "window": "12h"}),
    ],
)
def test_so_are_a_change_the_time_above_a_level_and_the_statistics_of_a_rate(tool, arguments):
    layer = MetricsLayer(Crowded(), lambda: NOW)
    [alone] = run(tool, arguments | {"instances": ["batch-01"]}, layer).rows
    assert alone in run(tool, arguments, layer).rows


def test_too_many_to_read_in_detail_are_refused_before_any_is(monkeypatch):
    monkeypatch.setattr(detailed, "MOST_POINTS", 10 * 1440)
    with serving([Vm(f"web-{n}", cpu=n) for n in range(30)]) as oci:
        with pytest.raises(InputError, match=r"30 instances point by point.* the limit is 10"):
            oci.ask("get_metrics", statistic="p95", window="24h", **CPU)
        assert oci.counts()["points"] < 30 * 100
        assert (
            oci.ask("get_metrics", statistic="p95", window="24h", filter="gt", threshold=25, **CPU).total == 4
        )
