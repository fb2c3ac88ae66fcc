from ocimon.core.errors import Check
from ocimon.core.i18n import using_language
from ocimon.core.times import HOUR
from ocimon.doctor import checks
from ocimon.metrics.layer import MetricsLayer
from tests.stand_ins.oci import (
    OSAKA,
    AlarmRule,
    OciStandIn,
    Vm,
    autonomous,
    balancer,
    compartment_id,
    mysql,
    synthetic,
)


class Model:
    def check(self):
        return Check("Model", "ok", "Answers.")


def examine(oci, **variables):
    with MetricsLayer(oci.source(OCIMON_OCI_TIMEOUT=2, **variables), oci.clock) as layer:
        return {check.name: check for check in checks(layer, Model())}


def trouble(found):
    return {name: check.status for name, check in found.items() if check.status != "ok"}


def test_a_healthy_tenancy_passes_everything(clock):
    with OciStandIn(synthetic(20), clock, rate_limit=None) as oci:
        found = examine(oci)
    assert trouble(found) == {}
    assert {
        "OCI credentials",
        "Clock",
        "Regions",
        "Permission to read metrics",
        "Model",
        "Cache",
    } < found.keys()
    assert f"{oci.counts()['points']:,} points" in found["Points read"].detail
    # The probes are narrow: OCI turns down a listing of all metrics as too expensive.
    assert all(call.operation for call in oci.calls)


def test_alarms_that_triage_cannot_read_are_not_passed(clock):
    with OciStandIn([Vm("web")], clock, rate_limit=None, alarms=[AlarmRule("CPU")]) as oci:
        oci.fail(404, operation="list_alarm_statuses")
        assert trouble(examine(oci)) == {"Not read: alarms": "warning"}


def test_each_missing_permission_comes_with_its_policy_line(clock):
    grants = {
        "summarize": "read metrics",
        "list_instances": "read instances",
        "list_compartments": "inspect compartments",
        "list_regions": "inspect tenancies",
        "list_alarms": "read alarms",
        "list_attachments": "inspect vnic-attachments",
        "list_private_ips": "inspect private-ips",
        "list_pools": "inspect instance-pools",
        "list_node_pools": "inspect cluster-node-pools",
        "search_logs": "read audit-events",
    }
    with OciStandIn([Vm("a", address="10.0.0.2")], clock, rate_limit=None) as oci:
        for operation, grant in grants.items():
            oci.recover()
            oci.fail(404, operation=operation)
            found = oci.source().checks()
            remedies = [check.remedy for check in found if check.status != "ok"]
            assert remedies, operation
            assert all(f"Allow group ocimon to {grant} in tenancy" in remedy for remedy in remedies)
            assert any(check.status == "failed" for check in found) == (
                grant in ("read metrics", "read instances")
            )


def test_rights_to_one_compartment_fail_nothing(clock):
    with OciStandIn([Vm("a")], clock, rate_limit=None, rights="prod") as oci:
        assert set(trouble(examine(oci, COMPARTMENT_ID=compartment_id("prod"))).values()) == {"warning"}
        found = examine(oci, COMPARTMENT_ID=compartment_id("prod"), OCIMON_REGIONS="nrt")
    assert trouble(found) == {"Not read: alarms": "warning"}


def test_each_kind_is_counted_and_its_metrics_are_compared_with_ocis(clock):
    partial = mysql("sql")
    del partial.signals["DbVolumeUtilization"]
    services = [balancer("a"), balancer("b"), autonomous("hidden"), partial]
    options = {"rate_limit": None, "uninspectable": ("AutonomousDatabase",)}
    with OciStandIn([Vm("web")], clock, services=services, **options) as oci:
        found = examine(oci)
        oci.rights = "prod"
        narrow = examine(oci, COMPARTMENT_ID=compartment_id("prod"), OCIMON_REGIONS="nrt")
    assert trouble(found) == {
        "Autonomous Databases (optional)": "warning",
        "MySQL systems (optional)": "warning",
    }
    assert "to inspect autonomous-databases in tenancy" in found["Autonomous Databases (optional)"].remedy
    assert "no data: DbVolumeUtilization." in found["MySQL systems (optional)"].detail
    assert found["Load balancers (optional)"].detail.startswith("Found: 2. Metrics that OCI lists: 6 of 7.")
    assert "unhealthyBackendServers → UnHealthyBackendServers" in found["Load balancers (optional)"].detail
    assert found["Other resources"].detail.startswith("Running load balancers: 2.")
    assert all(
        narrow[name].detail == found[name].detail for name in (*trouble(found), "Load balancers (optional)")
    )


def test_optional_kinds_have_their_policy_lines_and_fail_nothing(clock):
    with OciStandIn(
        [Vm("web")], clock, rate_limit=None, search_types=("LoadBalancer", "MysqlDbSystem")
    ) as oci:
        found = examine(oci)
        oci.fail(400, operation="search")
        oci.fail(400, operation="list_search_types")
        assert trouble(examine(oci)) == {"OCI Search": "warning"}
    assert trouble(found) == {"Autonomous Databases (optional)": "warning"}
    assert "no resource type autonomousdatabase" in found["Autonomous Databases (optional)"].detail
    assert "to read load-balancers in tenancy" in found["Load balancers (optional)"].remedy
    assert "to inspect clusters in tenancy" in found["Names of OKE clusters"].remedy


def test_clock_skew_warns_and_then_fails(clock):
    with OciStandIn([Vm("a")], clock, rate_limit=None, skew=120) as oci:
        assert trouble(examine(oci)) == {"Clock": "warning"}
        oci.skew = -600
        found = examine(oci)
    assert trouble(found) == {"OCI credentials": "failed", "Clock": "failed"}
    assert "ahead of" in found["Clock"].detail


def test_instances_without_metrics_are_named_with_the_reason(clock):
    quiet = Vm("quiet").end(clock() - HOUR, state="RUNNING")
    fleet = [Vm("fine"), Vm("off", monitoring=False), quiet, Vm("new", None, None, created=clock())]
    with OciStandIn(fleet, clock, rate_limit=None) as oci:
        detail = examine(oci)["Current memory"].detail
    assert all(
        part in detail for part in ("off: monitoring plugin", "quiet: silent since", "new: just launched")
    )


def test_a_web_filter_s_page_is_not_taken_for_a_missing_policy(clock):
    with OciStandIn([Vm("a")], clock, rate_limit=None) as oci:
        oci.fail("blocked", service="telemetry")
        found = examine(oci)
    assert "proxy or web filter blocked" in found["OCI connection"].detail
    assert not [check for check in found.values() if "Allow" in check.detail + check.remedy]


def test_outages_are_named_and_the_model_is_still_checked(clock):
    with OciStandIn([Vm("a"), Vm("b", region=OSAKA)], clock, rate_limit=None) as oci:
        oci.fail(503, region=OSAKA)
        assert trouble(examine(oci)) == {
            "Regions": "failed",
            f"Not read: {OSAKA}": "warning",
            "Not read: alarms": "warning",
        }
        oci.fail(503)
        found = examine(oci)
    assert (trouble(found), found["Model"].status) == ({"OCI connection": "failed"}, "ok")


def test_checks_in_japanese(clock):
    fleet = [Vm("fine"), *(Vm(f"off-{n}", monitoring=False) for n in range(12))]
    with OciStandIn(fleet, clock, rate_limit=None) as oci, using_language("ja"):
        found = examine(oci)
    assert found["インスタンス"].detail.startswith("稼働中: 13台。")
    assert found["現在のメモリー使用率"].detail.startswith("データあり: 1台。データなし: 12台。off-")
    assert " ほか2件: " in found["現在のメモリー使用率"].detail
    assert "plugin" not in found["現在のメモリー使用率"].detail + found["現在のメモリー使用率"].remedy
