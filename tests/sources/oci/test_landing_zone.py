"""Answers in a tenancy with too many compartments to ask each one."""

import threading
from dataclasses import replace

import pytest

from ocimon.core.errors import InputError
from ocimon.core.threads import Urgency, current_urgency
from ocimon.core.times import FIVE_MINUTES, HOUR, MINUTE, floor
from ocimon.metrics import rota
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.oci.inventory import FEW_PLACES, SPOT_CHECKS
from ocimon.tools.kit import scoping
from ocimon.tools.registry import run
from tests.metrics.test_layer import eventually
from tests.stand_ins.oci import TOKYO, AlarmRule, Vm, compartment_id, pool_id

COUNT = FEW_PLACES + 6
CPU = {"metric_type": "cpu"}


@pytest.fixture
def vms():
    return [Vm(f"vm-{n:02}", n, compartment=f"lz/c{n:02}", tags={"half": str(n % 2)}) for n in range(COUNT)]


def values(result):
    return {row["name"]: row["value"] for row in result.rows}


def held(oci, operation):
    """The operation is answered only once the returned event is set."""
    release, answer = threading.Event(), getattr(oci, operation)
    setattr(oci, operation, lambda call: release.wait(10) and answer(call))
    return release


def test_a_first_answer_lists_no_compartment_that_search_and_metrics_agree_on(tenancy, vms, clock):
    oci = tenancy(*vms)
    layer = MetricsLayer(oci.source(), clock)
    result = run("get_metrics", CPU | {"tag": "half=1", "shape": "E4", "fault_domain": "FD-1"}, layer)
    assert values(result) == {vm.name: vm.cpu for vm in vms[1::2]}
    assert "OCI Search" in result.summary
    assert oci.counts()["list_instances"] == 2


def test_an_instance_that_search_lacks_costs_a_first_answer_few_listings(tenancy, vms, clock):
    empty = [f"lz/empty{n}" for n in range(100)]
    oci = tenancy(*vms, Vm("new", 99, compartment=empty[50], indexed=False), empty_compartments=empty)
    assert values(run("get_metrics", CPU, MetricsLayer(oci.source(), clock)))["new"] == 99
    assert oci.counts()["list_instances"] <= SPOT_CHECKS + 2


@pytest.mark.parametrize("tool", ["overview", "get_history"])
def test_the_overview_and_a_history_do_not_wait_for_the_full_listing(tenancy, vms, clock, tool):
    oci = tenancy(*vms)
    result = run(tool, {}, MetricsLayer(oci.source(), clock))
    assert result.rows and "OCI Search" in result.summary
    assert oci.counts()["list_instances"] == 2


def test_the_full_listing_adds_only_sizes_and_what_needs_them_waits(tenancy, vms, clock):
    layer = MetricsLayer(tenancy(*vms).source(), clock)
    outlined = layer.snapshot().fleet.instances[vms[50].id]
    result = run("get_metrics", CPU | {"amount": "used", "instances": ["vm-50"]}, layer)
    assert (values(result), result.caveats) == ({"vm-50": 1}, [])
    listed = layer.snapshot().fleet.instances[vms[50].id]
    assert listed == replace(outlined, ocpus=2, memory_gb=16, outlined=False)


def test_an_inventory_question_waits_for_the_full_listing(tenancy, vms, clock):
    unseen = Vm("unseen", compartment="lz/c00", indexed=False, monitoring=False)
    result = run("list_instances", {}, MetricsLayer(tenancy(*vms, unseen).source(), clock))
    assert [row["ocpus"] for row in result.rows] == [2] * (COUNT + 1)


def test_whoever_must_hide_names_can_wait_for_every_one(tenancy, vms, clock):
    unseen = Vm("unseen", compartment="lz/c00", indexed=False, monitoring=False, address="10.0.0.9")
    fleet = MetricsLayer(tenancy(*vms, unseen).source(), clock).snapshot().with_details().fleet
    assert fleet.instances[unseen.id].addresses == ("10.0.0.9",)


def test_a_place_is_listed_at_once_where_search_is_not_borne_out(tenancy, vms, clock):
    stale = {vm.id: replace(vm) for vm in vms[:3]}
    vms[0].end(clock() - HOUR, "STOPPED")
    vms[1].name = "renamed"
    stale[vms[2].id].state = "STOPPED"
    vms[3].monitoring = False
    new = Vm("new", compartment="lz/c04", indexed=False)
    fleet = MetricsLayer(tenancy(*vms, new, stale_index=stale).source(), clock).snapshot().fleet
    listed = {(i.name, i.state, i.monitoring) for i in fleet.instances.values() if not i.outlined}
    assert listed == {
        ("vm-00", "STOPPED", True),
        ("vm-03", "RUNNING", False),
        *((name, "RUNNING", True) for name in ("renamed", "vm-02", "vm-04", "new")),
    }


def test_a_resize_during_a_sleep_is_seen_through_the_outline(tenancy, vms, clock):
    with MetricsLayer(tenancy(*vms).source(), clock) as layer:
        layer.start()
        layer.peek()
        eventually(lambda: (snapshot := layer.peek()) and not snapshot.fleet.provisional)
        vms[0].ocpus = 8
        clock.now += HOUR
        fleet = layer.snapshot().with_sizes().fleet
    assert [i.name for i in fleet.instances.values() if i.resized] == ["vm-00"]


def test_relisting_holds_up_no_question_even_without_a_background_refresh(tenancy, vms, clock):
    oci = tenancy(*vms)
    layer = MetricsLayer(oci.source(), clock)
    layer.snapshot().with_sizes()
    release, vms[0].name = held(oci, "list_compartments"), "renamed"
    clock.now += FIVE_MINUTES
    result = run("get_metrics", CPU, layer)
    assert (result.as_of, "vm-00" in values(result)) == (floor(clock.now, MINUTE), True)
    release.set()
    eventually(lambda: layer.snapshot().fleet.instances[vms[0].id].name == "renamed")


def test_a_mistyped_name_does_not_wait_for_addresses_and_says_so(tenancy, clock, monkeypatch):
    monkeypatch.setattr(scoping, "_PATIENCE", 0.05)
    oci = tenancy(Vm("web-01", 7, address="10.0.0.2", host_name="alpha"))
    layer, release = MetricsLayer(oci.source(), clock), held(oci, "list_attachments")
    with pytest.raises(InputError, match=r"still loading.*web-01"):
        run("get_metrics", CPU | {"instances": ["wbe-01"]}, layer)
    threading.Timer(0.2, release.set).start()
    for text in ("10.0.0.2", "alpha"):
        assert values(run("get_metrics", CPU | {"instances": [text]}, layer)) == {"web-01": 7}
    with pytest.raises(InputError) as raised:
        run("get_metrics", CPU | {"instances": ["wbe-01"]}, layer)
    assert "loading" not in str(raised.value)


def test_a_pool_still_answers_to_what_it_was_called_before_its_name_was_known(tenancy, clock):
    layer = MetricsLayer(tenancy(Vm("a", 7, pool="web"), Vm("b")).source(), clock)
    nickname = f"pool-{pool_id('web')[-6:]}"
    for pool in (nickname, "web", nickname):
        assert values(run("get_metrics", CPU | {"pool": pool}, layer)) == {"a": 7}


def test_many_compartments_under_one_are_read_as_the_tenancy_is_and_nothing_else_shows(tenancy, vms, clock):
    oci = tenancy(*vms, Vm("outside", 99))
    layer = MetricsLayer(oci.source(COMPARTMENT_ID=compartment_id("lz")), clock)
    result = run("get_metrics", CPU | {"statistic": "max", "window": "3h"}, layer)
    assert values(result) == {vm.name: vm.cpu for vm in vms}
    assert all(query.subtree for query in oci.queries)
    assert "outside" not in {instance.name for instance in layer.snapshot().fleet.instances.values()}


@pytest.mark.parametrize("can_search", [True, False])
def test_without_the_tenancy_s_alarms_search_says_where_they_are(tenancy, vms, clock, can_search):
    alarm = AlarmRule("hot", compartment="lz/c07", firing={vms[7].id: clock() - HOUR})
    oci = tenancy(*vms, alarms=[alarm], rights="lz")
    layer = MetricsLayer(oci.source(COMPARTMENT_ID=compartment_id("lz"), OCIMON_REGIONS=TOKYO), clock)
    layer.snapshot()
    if not can_search:
        oci.fail(400, operation="search")
    result = run("list_alarms", {}, layer)
    assert ([row["name"] for row in result.rows], result.incomplete) == (["vm-07"], True)
    assert (oci.counts()["list_alarms"] < 5) == can_search


class TestWithoutTheTenancysMetrics:
    RATION = 6

    @pytest.fixture
    def oci(self, tenancy, vms, monkeypatch):
        monkeypatch.setattr(rota, "PROMPT_PLACES", 2)
        return tenancy(*vms[:18], rights="lz")

    @pytest.fixture
    def layer(self, oci, clock):
        source = oci.source(COMPARTMENT_ID=compartment_id("lz"), OCIMON_REGIONS=TOKYO)
        source.rate = 0.26  # The layer plans for this rate, and the test need not wait for it.
        with MetricsLayer(source, clock) as layer:
            yield layer

    def next_minute(self, oci, layer, clock):
        """This returns the compartments that were read."""
        oci.calls.clear()
        clock.now += MINUTE
        layer.peek()
        eventually(lambda: layer._tended == floor(clock.now, MINUTE) and len(self.read(oci)) >= self.RATION)
        eventually(lambda: not layer._turns.is_running)
        return self.read(oci)

    def read(self, oci):
        return {query.target for query in oci.queries if not query.subtree}

    def test_an_answer_gives_each_place_s_age(self, oci, layer, vms, clock):
        assert not run("get_metrics", CPU, layer).caveats
        oci.calls.clear()
        clock.now += 3 * MINUTE
        result = run("get_metrics", CPU, layer)
        assert values(result) == {vm.name: vm.cpu for vm in vms[:18]}
        behind = {gap.compartment: gap.cause for gap in result.gaps}
        unread = {vm.compartment for vm in vms[:18] if compartment_id(vm.compartment) not in self.read(oci)}
        assert (unread - behind.keys(), set(behind.values())) == (set(), {"3 min behind"})
        assert len(behind) >= 18 - self.RATION
        assert result.incomplete
        assert "(3 min behind)" in result.summary

    def test_a_small_scope_and_a_value_that_would_be_stale_are_read_afresh(self, layer, vms, clock):
        run("get_metrics", CPU, layer)
        clock.now += 3 * MINUTE
        assert not run("get_metrics", CPU | {"compartment": "lz/c10"}, layer).caveats
        clock.now += 10 * MINUTE
        result = run("get_metrics", CPU, layer)
        assert (values(result), result.caveats) == ({vm.name: vm.cpu for vm in vms[:18]}, [])

    @pytest.mark.parametrize("tool", ["get_history", "triage", "rightsize", "failover", "what_changed"])
    def test_one_compartment_s_past_is_read_from_it_alone(self, oci, layer, vms, tool):
        vms[10].pool = "web"
        layer.snapshot()
        oci.calls.clear()
        result = run(tool, {"compartment": "lz/c10"}, layer)
        assert {gap.subject for gap in result.gaps} <= {"alarms"}
        assert self.read(oci) == {compartment_id("lz/c10")}

    def test_a_compartment_s_past_has_what_departed_from_it_and_what_moved_into_it(
        self, layer, vms, oci, clock
    ):
        oci.fleet.append(Vm("gone", 70, compartment="lz/c10").end(clock() - HOUR, listed=False))
        vms[11].cpu = lambda times: (times < (clock() - 2 * HOUR).timestamp()) * 90.0
        vms[11].change(clock() - HOUR, compartment="lz/c10")
        oci.fleet.append(Vm("stays", compartment="lz/c11"))
        peaks = CPU | {"compartment": "lz/c10", "statistic": "max", "window": "3h"}
        assert values(run("get_metrics", peaks, layer)) == {"vm-11": 90, "gone": 70, "vm-10": 10}

    def test_the_past_of_many_places_gives_way_to_that_of_a_few(self, layer, monkeypatch):
        layer.snapshot()
        read, urgencies = layer.source.read, []
        monkeypatch.setattr(
            layer.source, "read", lambda one: urgencies.append(current_urgency()) or read(one)
        )
        peaks = CPU | {"statistic": "max", "window": "3d"}
        run("get_metrics", peaks | {"compartment": "lz/c10"}, layer)
        assert set(urgencies) == {Urgency.QUESTION}
        run("get_metrics", peaks, layer)
        assert Urgency.BACKFILL in urgencies

    def test_every_place_gets_its_turn_and_a_viewed_one_every_minute(self, oci, layer, vms, clock):
        run("get_metrics", CPU | {"compartment": "lz/c10"}, layer)
        layer.start()
        eventually(lambda: layer._tended and layer._turns._run and not layer._turns.is_running)
        minutes = [self.next_minute(oci, layer, clock) for _ in range(4)]
        assert all(compartment_id("lz/c10") in read and len(read) <= self.RATION + 1 for read in minutes)
        assert set().union(*minutes) == {compartment_id(vm.compartment) for vm in vms[:18]}
