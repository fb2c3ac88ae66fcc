import pytest

from ocimon.catalog.metric import CPU
from ocimon.core.times import MINUTE, Window, floor
from ocimon.sources.oci.inventory import FEW_PLACES, SPOT_CHECKS, parse_instance
from ocimon.sources.oci.tenancy import Place
from ocimon.sources.protocol import Denied, MetricRequest
from tests.stand_ins.oci import OSAKA, TENANCY, TOKYO, Vm, compartment_id, synthetic
from tests.stand_ins.oci.tenancy import CLOUD_INIT

MANY = [f"empty-{n:02}" for n in range(FEW_PLACES)]


def names(fleet):
    return sorted(instance.name for instance in fleet.instances.values())


def nested():
    paths = ["root", "prod", "prod/web", "prod/web/edge", "production", "dev"]
    return [Vm(path, compartment=path) for path in paths] + [Vm("osaka", region=OSAKA)]


def test_every_region_and_nested_compartment_is_listed(tenancy):
    vms = nested()
    fleet = tenancy(*vms).source().inventory()
    assert {(i.id, i.compartment, i.region) for i in fleet.instances.values()} == {
        (vm.id, vm.compartment, vm.region) for vm in vms
    }
    assert (fleet.regions, fleet.tenancy_id, fleet.gaps) == ((OSAKA, TOKYO), TENANCY, ())


def test_an_instance_is_described_without_its_metadata(tenancy, clock):
    tags = {"env": "本番", "ops.team": "sre"}
    vm = Vm("a", region="us-phoenix-1", tags=tags, baseline="BASELINE_1_8", maintenance_due=clock())
    instance = tenancy(vm).source().inventory().instances[vm.id]
    assert (instance.region, instance.tags, instance.maintenance_due) == ("us-phoenix-1", tags, clock())
    assert (instance.ocpus, instance.memory_gb, instance.baseline) == (2, 16, 0.125)
    assert CLOUD_INIT not in repr(instance)


@pytest.mark.parametrize(
    ("agent", "monitoring"),
    [
        (None, True),
        ({"pluginsConfig": [{"name": "Bastion", "desiredState": "DISABLED"}]}, True),
        ({"isMonitoringDisabled": True}, False),
        ({"areAllPluginsDisabled": True}, False),
        ({"pluginsConfig": [{"name": "Compute Instance Monitoring", "desiredState": "DISABLED"}]}, False),
    ],
)
def test_each_switch_turns_monitoring_off(agent, monitoring):
    item = Vm("a").as_json() | {"agentConfig": agent}
    assert parse_instance(item, Place(TOKYO, TENANCY), "root").monitoring is monitoring


def test_short_and_empty_pages_are_not_the_end(tenancy):
    assert len(tenancy(*synthetic(40), page_size=3, ragged_pages=True).source().inventory().instances) == 40


def test_a_compartment_is_watched_with_its_children(tenancy):
    fleet = tenancy(*nested()).source(COMPARTMENT_ID=compartment_id("prod")).inventory()
    assert names(fleet) == ["osaka", "prod", "prod/web", "prod/web/edge"]
    assert (fleet.tenancy_id, fleet.gaps) == (None, ())


def test_rights_to_one_compartment_are_enough(tenancy):
    oci = tenancy(*nested(), rights="prod")
    fleet = oci.source(COMPARTMENT_ID=compartment_id("prod")).inventory()
    assert list(fleet.compartments.values()) == names(fleet) == ["prod", "prod/web", "prod/web/edge"]
    assert [gap.place for gap in fleet.gaps] == [f"any region other than {TOKYO}"]

    fleet = oci.source(COMPARTMENT_ID=compartment_id("prod"), OCIMON_REGIONS="NRT, ap-osaka-1").inventory()
    assert "osaka" in names(fleet)
    assert fleet.gaps == ()


def test_those_rights_are_found_without_being_named(tenancy):
    fleet = tenancy(*nested(), rights="prod").source().inventory()
    assert names(fleet) == ["prod", "prod/web", "prod/web/edge"]
    assert {"root", "any compartment below root"} < {gap.place for gap in fleet.gaps}


def test_a_denied_compartment_is_named_once_with_its_policy(tenancy):
    fleet = tenancy(*nested(), denied=["dev"]).source().inventory()
    assert [(gap.place, gap.remedy) for gap in fleet.gaps] == [
        (
            "dev",
            "Add the policy: Allow group ocimon to read instances in tenancy "
            "(outside the default identity domain, write the group as '<domain>'/'ocimon')",
        )
    ]


def test_a_region_that_is_down_is_named_once(tenancy):
    oci = tenancy(*nested())
    oci.fail(503, region=OSAKA)
    fleet = oci.source(OCIMON_OCI_TIMEOUT=1).inventory()
    assert [gap.place for gap in fleet.gaps] == [OSAKA]
    assert len(fleet.instances) == 6


def test_other_regions_are_still_listed_when_the_home_region_goes_down(tenancy):
    oci = tenancy(*nested())
    source = oci.source(OCIMON_OCI_TIMEOUT=1)
    source.inventory()
    oci.fail(503, region=TOKYO)
    fleet = source.inventory()
    assert (names(fleet), [gap.place for gap in fleet.gaps]) == (["osaka"], [TOKYO])


def test_a_compartment_that_does_not_exist_is_an_error(tenancy):
    with pytest.raises(Denied, match=f"Check COMPARTMENT_ID.*in compartment id {compartment_id('typo')}"):
        tenancy(*nested()).source(COMPARTMENT_ID=compartment_id("typo")).inventory()


def test_search_spares_most_calls_for_empty_compartments(tenancy):
    oci = tenancy(Vm("a"), empty_compartments=MANY)
    assert names(oci.source().inventory()) == ["a"]
    assert oci.counts()["list_instances"] == 2 + SPOT_CHECKS


@pytest.mark.parametrize("fault", [404, 400])
def test_everything_is_listed_when_search_fails(tenancy, fault):
    oci = tenancy(Vm("a", compartment="z"), empty_compartments=MANY)
    oci.fail(fault, operation="search")
    fleet = oci.source().inventory()
    assert (names(fleet), fleet.gaps) == (["a"], ())


def test_everything_is_listed_when_the_index_is_empty_or_caught_lagging(tenancy):
    hidden = Vm("hidden", compartment="z", indexed=False)
    assert names(tenancy(hidden, empty_compartments=MANY).source().inventory()) == ["hidden"]
    oci = tenancy(Vm("a"), Vm("b", compartment="b", indexed=False), hidden, empty_compartments=MANY)
    assert names(oci.source().inventory()) == ["a", "b", "hidden"]


def test_a_new_instance_does_not_discredit_the_index(tenancy, clock):
    new = Vm("b", compartment="b", indexed=False, created=clock() - MINUTE)
    oci = tenancy(Vm("a"), new, empty_compartments=MANY)
    assert names(oci.source().inventory()) == ["a", "b"]
    assert oci.counts()["list_instances"] <= SPOT_CHECKS + 2


def test_metrics_give_away_an_instance_that_the_index_lacks(tenancy, clock):
    oci = tenancy(Vm("a"), Vm("new", compartment="z", indexed=False), empty_compartments=MANY)
    source = oci.source()
    source.read(
        MetricRequest(
            CPU, "mean", MINUTE, Window.ending(floor(clock(), MINUTE), MINUTE), TOKYO, TENANCY, True
        )
    )
    assert names(source.inventory()) == ["a", "new"]


def test_an_instance_without_index_or_metrics_is_found_in_turn(tenancy):
    oci = tenancy(
        Vm("a"), Vm("new", compartment="z", indexed=False, monitoring=False), empty_compartments=MANY
    )
    source = oci.source()
    assert ["a", "new"] in [names(source.inventory()) for _ in range(len(MANY) // SPOT_CHECKS + 1)]
