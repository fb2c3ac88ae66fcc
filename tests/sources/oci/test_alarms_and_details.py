from dataclasses import replace

import pytest

from ocimon.core.times import HOUR, MINUTE
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.registry import run
from tests.stand_ins.oci import OSAKA, TOKYO, AlarmRule, Vm, compartment_id, pool_id

TENANCY_POLICY = "Add the policy: Allow group ocimon to read alarms in tenancy"


def alarms_of(source):
    found = source.alarms(source.inventory())
    subtrees = found.read_subtrees([alarm for alarm in found.alarms if alarm.subtree is None], True).watched
    return {a.name: replace(a, subtree=subtrees.get(a.id, a.subtree)) for a in found.alarms}, found.gaps


def test_alarms_say_on_which_instances_they_fire(tenancy, clock):
    a, b, now = Vm("a"), Vm("b"), clock()
    firing = {a.id: now - HOUR, b.id: now - MINUTE}
    rules = [
        AlarmRule("hot", firing=firing, suppressed=(now - HOUR, now + HOUR)),
        AlarmRule("fleet", compartment="root", subtree=True, suppressed=(now + MINUTE, now + HOUR)),
        AlarmRule("off", compartment="root", enabled=False),
    ]
    alarms, gaps = alarms_of(tenancy(a, b, alarms=rules, page_size=1, ragged_pages=True).source())
    assert (alarms["hot"].firing_since, alarms["hot"].firing_on, gaps) == (now - HOUR, firing, ())
    assert {name: (alarm.suppressed, alarm.subtree, alarm.enabled) for name, alarm in alarms.items()} == {
        "hot": (True, False, True),
        "fleet": (False, True, True),
        "off": (False, False, False),
    }


@pytest.mark.parametrize(("rights", "expected"), [("root", {"mine", "fleet"}), ("prod", {"mine"})])
def test_a_compartment_gets_the_alarms_that_watch_it(tenancy, rights, expected):
    rules = [
        AlarmRule("mine", compartment="prod/web"),
        AlarmRule("theirs", compartment="dev"),
        AlarmRule("root only", compartment="root"),
        AlarmRule("fleet", compartment="root", subtree=True),
    ]
    oci = tenancy(Vm("a", compartment="prod/web"), Vm("b", compartment="dev"), alarms=rules, rights=rights)
    result = run(
        "list_alarms",
        {"state": "all"},
        MetricsLayer(oci.source(COMPARTMENT_ID=compartment_id("prod")), oci.clock),
    )
    assert {row["alarm"] for row in result.rows} == expected


def test_alarms_that_cannot_be_read_are_a_gap_and_not_none(tenancy):
    oci = tenancy(Vm("a"), Vm("b", region=OSAKA), alarms=[AlarmRule("hot")])
    oci.fail(404, operation="list_alarms", region=OSAKA)
    alarms, gaps = alarms_of(oci.source())
    assert list(alarms) == ["hot"]
    assert [gap.place for gap in gaps] == [OSAKA]
    assert TENANCY_POLICY in gaps[0].remedy


@pytest.mark.parametrize("status", [400, 404])
@pytest.mark.parametrize("variables", [{}, {"COMPARTMENT_ID": compartment_id("prod")}])
def test_central_alarms_that_cannot_be_seen_are_a_gap(tenancy, variables, status):
    central = AlarmRule("fleet", compartment="root", subtree=True)
    oci = tenancy(Vm("a"), alarms=[AlarmRule("mine"), central], empty_regions=[OSAKA])
    oci.fail(status, operation="list_alarms", subtree=True)
    alarms, gaps = alarms_of(oci.source(**variables))
    assert "mine" in alarms
    assert {gap.place for gap in gaps} == {f"any other compartment in {each}" for each in (TOKYO, OSAKA)}
    assert all(str(status) in gap.cause and TENANCY_POLICY in gap.remedy for gap in gaps)


@pytest.mark.parametrize("variables", [{}, {"COMPARTMENT_ID": compartment_id("prod")}])
def test_an_alarm_of_unknown_reach_is_kept_and_is_a_gap(tenancy, clock, variables):
    vm = Vm("a")
    oci = tenancy(vm, alarms=[AlarmRule("fleet", compartment="root", subtree=True, firing={vm.id: clock()})])
    oci.fail(404, operation="get_alarm")
    alarms, [gap] = alarms_of(oci.source(**variables))
    assert list(alarms["fleet"].firing_on) == [vm.id]
    assert gap.place == f"any compartment below root in {TOKYO}"
    assert TENANCY_POLICY in gap.remedy


def test_an_alarm_on_a_compartment_that_could_not_be_listed_is_kept(tenancy):
    oci = tenancy(Vm("a", compartment="root"), alarms=[AlarmRule("hidden")])
    oci.fail(404, operation="list_compartments")
    assert list(alarms_of(oci.source())[0]) == ["hidden"]


@pytest.mark.parametrize("denied", ["nothing", "list_private_ips", "get_vnic"])
def test_addresses_come_from_whichever_call_is_allowed(tenancy, denied):
    a, b = Vm("a", address="10.0.0.2", host_name="alpha"), Vm("b", address="10.0.0.3", region=OSAKA)
    oci = tenancy(a, b, Vm("c"))
    oci.fail(404, operation=denied)
    source = oci.source()
    assert source.details(source.inventory()).addresses == {a.id: ("10.0.0.2", "alpha"), b.id: ("10.0.0.3",)}


def test_details_are_empty_without_rights_and_outlast_an_outage(tenancy):
    vm = Vm("a", address="10.0.0.2", pool="web")
    oci = tenancy(vm)
    source = oci.source(OCIMON_OCI_TIMEOUT=1)
    fleet = source.inventory()
    fleet = replace(fleet, instances={vm.id: replace(fleet.instances[vm.id], pool_id=pool_id("web"))})
    oci.fail(404)
    nothing = source.details(fleet)
    assert (nothing.addresses, nothing.group_names) == ({}, {})
    oci.recover()
    known = source.details(fleet)
    assert (known.addresses, known.group_names) == ({vm.id: ("10.0.0.2",)}, {pool_id("web"): "web"})
    oci.fail(503)
    assert source.details(fleet) == known


def test_alarm_names_take_one_listing_a_region_and_no_permission_is_needed(tenancy):
    oci = tenancy(Vm("a"), Vm("b", region=OSAKA), alarms=[AlarmRule(f"rule {n}") for n in range(5)])
    source = oci.source()
    fleet = source.inventory()
    oci.fail(404, operation="list_alarms")
    assert source.details(fleet).alarm_names == set()
    oci.recover()
    oci.calls.clear()
    assert source.details(fleet).alarm_names == {f"rule {n}" for n in range(5)}
    asked = [call.operation for call in oci.calls if "alarm" in call.operation]
    assert asked == ["list_alarms"] * len(fleet.regions)
