"""Whether groups survive losing a member or a fault domain."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ocimon.analysis import failover
from ocimon.analysis.groups import sharing_groups
from ocimon.catalog.fleet import UNLISTED
from ocimon.catalog.metric import CPU
from ocimon.chat.assistant import Assistant
from ocimon.chat.model.providers import Provider
from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.sources.protocol import Details, SourceError
from ocimon.tools.registry import run
from tests.conftest import FakeClock
from tests.stand_ins.model import ModelStandIn, calls
from tests.stand_ins.oci import Vm
from tests.stand_ins.oci.audit import done_to
from tests.stand_ins.source import MemorySource, instance
from tests.tools.stories import NOW, serving, signal, since

TIMES = pd.date_range(end=NOW - 2 * MINUTE, periods=31 * 288, freq="5min")
AGO = NOW - TIMES
SHAPE = "VM.Standard.E4.Flex"


def member(name, domain=1, ocpus=2, **more):
    place = {"availability_domain": "x:AD-1", "fault_domain": f"FAULT-DOMAIN-{domain}"}
    return instance(name, **{"shape": SHAPE, "ocpus": ocpus, "memory_gb": 16, **place, **more})


def level(usual, *spells):
    return pd.Series(signal(usual, *spells)(TIMES.as_unit("s").asi8), TIMES)


def outlook(members, load):
    return {kind: loss.verdict(load) for kind, loss in failover.losses(members, CPU).items()}


def five_minutes(ago, value):
    return ago + 5 * MINUTE, ago, value


@pytest.fixture
def source():
    return MemorySource(FakeClock(NOW))


@pytest.fixture
def ask(source):
    with MetricsLayer(source, source.clock) as layer:
        yield lambda **arguments: run("failover", arguments, layer)


def verdicts(result):
    return {row["group"]: (row["member_verdict"], row["domain_verdict"]) for row in result.rows}


@pytest.mark.parametrize(
    ("instances", "expected"),
    [
        ([member("web-01"), member("WEB-2"), member("api-01")], {"*web*": 2}),
        ([member("db-primary"), member("db-standby"), member("db-proxy")], {"db-*": 2}),
        ([member("db-01"), member("db-standby-01"), member("db-secondary")], {"db-*": 3}),
        ([member("ns1.prod"), member("ns2.prod"), member("ns1.dev")], {"ns*.prod": 2}),
        ([member("経理1号機"), member("経理待機系")], {"経理*": 2}),
        (
            [member("web-01"), member("web-02", compartment="dev"), member("web-03", region="us-ashburn-1")],
            {},
        ),
        ([member("web-01", tags={"Ops.Env": "prod"}), member("web-02", tags={"env": "dev"})], {}),
        ([member("web-01", tags={"env": "prod"}), member("web-02")], {"web-*": 2}),
        ([member("instance-20250101-0900"), member("instance-20250607-1015")], {}),
        ([member("vm-001"), member("VM002")], {}),
        ([member("mail"), member("wiki"), member("erp")], {}),
        ([member("web-01"), member("web-02", state=UNLISTED), member("web-03", state="TERMINATED")], {}),
        ([member("web-01"), member("web-02", state="STOPPED")], {"web-*": 1}),
        ([member("web-01", pool_id="a", pool="front"), member("web-02")], {"front": 1}),
        (
            [member(f"web-{n}", compartment=path) for n in (1, 2) for path in ("prod", "dev")],
            {"web-* (prod)": 2, "web-* (dev)": 2},
        ),
    ],
)
def test_only_instances_that_may_share_work_are_a_group(instances, expected):
    assert {group.name: len(group.running) for group in sharing_groups(instances)} == expected


def test_every_figure_agrees_with_plain_pandas(source, ask):
    chance, used, machines = np.random.default_rng(3), {}, []
    for n in range(12):
        one = member(f"m{n}", n % 3 + 1, [2, 4, 8][n % 5 % 3], pool_id=f"p{n // 4}", pool=f"pool-{n // 4}")
        cpu = pd.Series(chance.uniform(10, 20, len(TIMES)), TIMES)
        cpu[TIMES[chance.integers(len(TIMES), size=3)]] = 60  # Each has bursts of its own,
        cpu[TIMES[3000 * (n // 4) + 1000]] = 35 + 15 * (n // 4)  # and the pool has one that is shared.
        machines.append(source.add(one, cpu=cpu))
        used[one.id] = cpu[AGO < 30 * DAY - HOUR] / 100 * one.ocpus
    table = pd.DataFrame(machines).set_index("id")
    rows = {row["group"]: row for row in ask().rows}
    for pool, sizes in table.groupby("pool"):
        total, row = pd.DataFrame(used)[sizes.index].sum(axis=1), rows[pool]
        lost = {"member": sizes.ocpus.max(), "domain": sizes.groupby("fault_domain").ocpus.sum().max()}
        assert (row["peak"], pd.Timestamp(row["peak_time"])) == (pytest.approx(total.max()), total.idxmax())
        for kind, ocpus in lost.items():
            assert row[f"{kind}_load"] == pytest.approx(100 * total.max() / (sizes.ocpus.sum() - ocpus))
        assert ask(instances=[sizes.name.iloc[0]]).rows == [row]
    assert len(rows) == 3


@pytest.mark.parametrize("ago", [29 * DAY, 3 * DAY, 2 * MINUTE])
def test_a_shared_burst_is_found_among_higher_ones_that_were_not_shared(source, ask, ago):
    for n in (1, 2):
        cpu = level(10)
        cpu.iloc[3 * n :: 12] = 65
        cpu[(ago <= AGO) & (ago + 5 * MINUTE > AGO)] = 55
        cpu[(AGO >= 10 * DAY) & (AGO < 11 * DAY) & (cpu == 10)] = 14
        source.add(member(f"web-{n}", n), cpu=cpu)
    [row] = ask().rows
    assert (row["member_verdict"], row["member_load"], row["member_more"]) == ("fails", 110, 1)


@pytest.mark.parametrize(
    ("cpu", "verdict"), [(40, "survives"), (40.1, "tight"), (50, "tight"), (50.1, "fails")]
)
def test_a_load_is_never_shown_on_the_wrong_side_of_its_limit(source, ask, cpu, verdict):
    for n in (1, 2):
        source.add(member(f"web-{n}", n), cpu=level(cpu))
    result = ask()
    assert verdicts(result) == {"web-*": (verdict, verdict)}
    assert f"would peak at {2 * cpu:g}%" in result.summary


def test_what_is_missing_never_earns_a_survival(source, ask):
    def pair(name, cpu, second, **more):
        source.add(member(f"{name}-1", 1), cpu=cpu)
        source.add(member(f"{name}-2", 2, **more), **({} if second is None else {"cpu": second}))

    pair("mute", level(5), None)
    pair("overloaded", level(5), level(5), ocpus=0.05)
    pair("young", level(5)[AGO < 2 * DAY], level(5)[AGO < 2 * DAY])
    pair("gap", level(30, five_minutes(3 * DAY, 60)), level(30)[(AGO < 2 * DAY) | (AGO > 4 * DAY)])
    pair("blip", level(10), level(10)[(AGO < 2 * DAY) | (AGO > 4 * DAY)])
    pair("unsized", level(5), level(5), ocpus=None)
    pair("unplaced", level(5), level(5), fault_domain="")
    result = ask()
    assert verdicts(result) == {
        "overloaded-*": ("fails", "fails"),
        **dict.fromkeys(["mute-*", "young-*", "gap-*", "unsized-*"], ("unknown", "unknown")),
        "unplaced-*": ("survives", "unknown"),
        "blip-*": ("survives", "survives"),
    }
    assert [result.rows[at]["group"] for at in (0, -1)] == ["overloaded-*", "blip-*"]
    assert {one.name for one in result.no_data} == {"mute-2", "gap-2"}


def test_a_month_that_was_read_in_part_is_unknown(source, ask):
    def fail_for_the_past(request):
        if request.region == "ap-osaka-1" and request.aggregate == "max":
            raise SourceError("OCI did not answer.")

    source.before_read = fail_for_the_past
    for name, region in (("here", "ap-tokyo-1"), ("there", "ap-osaka-1")):
        for n in (1, 2):
            source.add(member(f"{name}-{n}", n, region=region), cpu=level(5))
    result = ask()
    assert verdicts(result) == {"there-*": ("unknown", "unknown"), "here-*": ("survives", "survives")}
    assert result.incomplete


def test_percentages_from_before_a_resize_are_not_used(source):
    pair = [source.add(member(f"web-{n}", n), cpu=level(90, since(10 * DAY, 20))) for n in (1, 2)]
    with MetricsLayer(source, source.clock) as layer:
        source.clock.now = NOW - 10 * DAY - 20 * MINUTE
        layer.refresh()
        source.listed = {one.id: replace(one, ocpus=8) for one in pair}
        for source.clock.now in (NOW - 10 * DAY, NOW):
            layer.refresh()
        [row] = run("failover", {}, layer).rows
    assert (row["member_load"], row["days"]) == (40, 10)


@pytest.fixture(scope="module")
def tenancy():
    def trio(name, cpu, memory=40, **more):
        return [Vm(f"{name}-{n}", cpu, memory, fault_domain=n, **more) for n in (1, 2, 3)]

    sale = (10 * DAY, 10 * DAY - 2 * HOUR, 70)
    extra = [
        Vm(f"extra-{n}", 70, pool="shop", created=NOW - sale[0]).end(NOW - sale[1], listed=False)
        for n in range(3)
    ]
    booted = signal(20, (5 * DAY, 5 * DAY - 10 * MINUTE, 100))
    gpu = {"shape": "VM.GPU.A10.2", "custom": {("gpu_infrastructure_health", None): {"GpuUtilization": 90}}}
    fleet = [
        *trio("shop", signal(20, sale), pool="shop"),
        *extra,
        *trio("oke", 10, 60, cluster="k", node_pool="pods"),
        *trio("cache", 10, 90),
        *trio("burst", 40, baseline="BASELINE_1_2"),
        *trio("train", 5, **gpu),
        *(Vm(f"rack-{n}", 10) for n in (1, 2, 3)),
        *trio("roll", 20)[:2],
        Vm("roll-3", booted, fault_domain=3, created=NOW - 5 * DAY),
        Vm("pair-1", 10),
        Vm("pair-2", 10, fault_domain=2).end(NOW - DAY, "STOPPED"),
        Vm("bastion"),
    ]
    grown = trio("grown", signal(90, since(10 * DAY, 20)))
    sizes = {"previous": {"shapeConfig": {"ocpus": 1}}, "current": {"shapeConfig": {"ocpus": 2}}}
    audit = [done_to(vm, NOW - 10 * DAY, "computeApi.UpdateInstance", state_change=sizes) for vm in grown]
    with serving([*fleet, *grown], audit=audit) as oci:
        yield oci


@pytest.mark.parametrize(
    ("group", "expected", "words"),
    [
        ("shop", ["cpu", 210, 210, 4, 6], "6 reporting then, 3 running now"),
        ("pods", ["memory", 90, 90, 1, 2], "Is tight after losing one member: memory"),
        ("cache-*", ["cpu", 15, 15, 0, 0], "Survives losing one member"),
        ("burst-*", ["cpu", 120, 120, 1, 2], "Staying within 80% takes 1 more of its largest size"),
        ("train-*", ["gpu", 135, 135, 2, 3], "5.4 GPUs"),
        ("rack-*", ["cpu", 15, None, 0, 1], "no member outside it could take the load"),
        ("roll-*", ["cpu", 30, 30, 0, 0], "Members: 3."),
        ("grown-*", ["cpu", 30, 30, 0, 0], "in 10 days of data"),
        ("pair-*", ["cpu", None, None, 1, 1], "no other could take its load"),
    ],
)
def test_each_sort_of_group_is_weighed_by_what_would_move(tenancy, group, expected, words):
    [row] = (row for row in tenancy.ask("failover").rows if row["group"] == group)
    assert [
        row[key] for key in ("metric", "member_load", "domain_load", "member_more", "domain_more")
    ] == expected
    assert words in row["working"]


def test_a_scope_chooses_groups_and_a_lone_instance_gets_a_plain_answer(tenancy):
    whole, one = tenancy.ask("failover"), tenancy.ask("failover", instances=["shop-1"])
    assert "1 running instance is in no group" in whole.summary
    assert one.rows == [row for row in whole.rows if row["group"] == "shop"]
    [chart] = one.charts
    assert [line.value for line in chart.levels] == [4, pytest.approx(8.4)]
    assert max(chart.series[0].values) == pytest.approx(8.4)
    before = len(tenancy.queries)
    assert tenancy.ask("failover", instances=["bastion"]).summary.startswith("bastion: in no pool")
    assert len(tenancy.queries) == before


def test_a_pool_that_churns_is_judged_by_its_series():
    def gone(name, ago, cpu):
        return Vm(name, cpu, pool="ci", created=NOW - ago - HOUR).end(NOW - ago, listed=False)

    departed = [gone(f"old-{n}", HOUR + n // 7 * HOUR, 10) for n in range(2100)]
    running = [Vm(f"now-{n}", 10, pool="ci", fault_domain=n, created=NOW - HOUR) for n in (1, 2)]
    with serving([*departed, gone("busy", 5 * DAY, 90), *running]) as oci:
        [row] = oci.ask("failover").rows
        assert (row["peak"], row["members_at_peak"], row["days"]) == (pytest.approx(3.2), 8, 13)
        assert len(oci.layer.peek().fleet.instances) < 10


@pytest.mark.parametrize("seed", range(5))
def test_the_remedies_are_enough_and_no_more(seed):
    chance = random.Random(seed)

    for _ in range(40):
        members = [
            member(f"m{n}", chance.randint(1, 3), chance.choice([2, 8])) for n in range(chance.randint(1, 6))
        ]
        load, largest = chance.uniform(0.1, 20), max(one.ocpus for one in members)
        for kind, count in failover.more_members(members, CPU, load).items():
            grown = list(members)
            for n in range(count):
                assert outlook(grown, load)[kind] != "survives"
                held = {d: sum(m.ocpus for m in grown if m.fault_domain[-1] == str(d)) for d in (1, 2, 3)}
                grown.append(member(f"new{n}", min(held, key=held.get), largest))
            assert outlook(grown, load)[kind] == "survives"
        least = failover.least_sizes(members, CPU, load, {one.id: 1 for one in members})
        assert outlook([replace(one, ocpus=least[one.id]) for one in members], load) == outlook(members, load)


def test_a_shrink_stops_where_its_group_would_fare_worse_whatever_the_scope(source):
    for n in (1, 2, 3):
        source.add(member(f"web-{n}", n, 8), cpu=level(25), memory=level(60))
    source.add(member("alone", ocpus=8), cpu=level(25), memory=level(60))
    source.add(member("erp-1", 1, 32), cpu=level(80), memory=level(80))
    source.add(member("erp-2", 2, 8), cpu=level(25), memory=level(80))
    with MetricsLayer(source, source.clock) as layer:
        rows = {row["name"]: row for row in run("rightsize", {}, layer).rows}
        assert "erp-2" not in rows  # Its group already fails.
        assert run("rightsize", {"instances": "web-2"}, layer).rows == [rows["web-2"]]
    assert [rows[name]["new_ocpus"] for name in ("web-1", "web-2", "web-3", "alone")] == [4, 4, 4, 3]


@pytest.mark.parametrize("shape", [SHAPE, "VM.Standard2.8"])
def test_an_idle_member_that_its_group_relies_on_is_a_standby(source, shape):
    busy, idle = {"cpu": level(25), "memory": level(60)}, {"cpu": level(1), "memory": level(5)}
    source.add(member("db-1", 1, 8, shape=shape), **busy)
    source.add(member("db-2", 2, 8, shape=shape), **idle)
    source.add(member("db-3", 3, 4, shape=shape), **idle)
    source.add(member("old-primary", 1, 8, shape=shape), **idle)
    source.add(member("old-standby", 2, 8, shape=shape), **idle)
    for n in (1, 2):
        source.add(member(f"gone-{n}", n, 8, shape=shape), **idle)
    with MetricsLayer(source, source.clock) as layer:
        result = run("rightsize", {"verdict": "idle"}, layer)
        [included] = run("rightsize", {"instances": "db-2", "standbys": "include"}, layer).rows
    assert {row["name"]: row["held_back"] for row in result.rows} == dict.fromkeys(
        ["db-3", "gone-1", "gone-2"], False
    )
    assert {one.name: one.reason for one in result.left_out} == {
        "db-2": "it is idle, but its group would bear a failure less well without it",
        "old-primary": "it is idle, but its group would bear a failure less well without it",
        "old-standby": "its name marks it as a standby",
    }
    assert included["working"].endswith("Without it, its group would bear a failure less well.")


@pytest.mark.parametrize("memory, idle", [(45, 0), (30, 1)])
def test_a_quiet_node_pool_keeps_the_nodes_that_its_pods_need(source, memory, idle):
    for n in range(3 + idle):
        node = member(f"oke-{n}", n % 3 + 1, node_pool_id="ocid1.nodepool.oc1..p")
        source.add(node, cpu=level(3), memory=level(memory))
    with MetricsLayer(source, source.clock) as layer:
        result = run("rightsize", {"verdict": "idle"}, layer)
    assert (len(result.rows), len(result.left_out)) == (idle, 3)


@pytest.mark.parametrize("seed", range(3))
def test_following_all_the_advice_leaves_each_group_its_verdicts(source, seed):
    chance, groups = random.Random(seed), {}
    for name in ("api", "web", "cache", "queue", "index", "proxy"):
        percents = [chance.choice([8, 20, 45]), *chance.choices([1, 1, 8, 20], k=chance.randint(1, 5))]
        members = [member(f"{name}-{n}", n % 3 + 1, chance.choice([2, 8])) for n in range(len(percents))]
        groups[name] = members, sum(one.ocpus * at / 100 for one, at in zip(members, percents, strict=True))
        for one, percent in zip(members, percents, strict=True):
            source.add(one, cpu=level(percent), memory=level(5))
    with MetricsLayer(source, source.clock) as layer:
        rows = run("rightsize", {}, layer).rows
    assert {row["verdict"] for row in rows} == {"idle", "shrink"}
    sizes = {row["id"]: 0 if row["verdict"] == "idle" else row["new_ocpus"] for row in rows}
    for members, load in groups.values():
        after = [replace(one, ocpus=sizes.get(one.id, one.ocpus)) for one in members]
        assert outlook(after, load) == outlook(members, load)


def test_the_demo_has_groups_that_survive_are_tight_and_fail():
    with MetricsLayer(DemoSource(lambda: NOW), lambda: NOW) as layer:
        rows = run("failover", {}, layer).rows
    assert {row["member_verdict"] for row in rows} == {"survives", "tight", "fails"}


def test_a_model_reads_the_verdicts_but_no_name(source):
    for n in (1, 2):
        source.add(member(f"zanzibar-{n}", n), cpu=level(60))
        source.add(member(f"quokka{n}", n, pool_id="ocid1.instancepool.oc1..p"), cpu=level(5))
    source.extra = Details(group_names={"ocid1.instancepool.oc1..p": "Marmot Front"})
    with ModelStandIn() as model, MetricsLayer(source, source.clock) as layer:
        model.will(calls("failover", read_result=True), calls("answer", facts=["f2"]))
        provider = Provider("compatible", model.url, "m", "chat", lambda *_: {})
        answer = Assistant(layer, provider=provider).ask("Are we N+1?")
    sent = model.requests[1].text.lower()
    assert "would peak at 120%" in sent and not [n for n in ("zanzibar", "quokka", "marmot") if n in sent]
    assert "zanzibar-*" in answer.answer and answer.results[0].rows[1]["group"] == "Marmot Front"
