"""Load balancers and databases are found and read through the real SDK, past the traps of their streams."""

from datetime import timedelta

import numpy as np
import pytest

from ocimon.core.errors import InputError, OcimonError
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.registry import run
from tests.stand_ins.oci import OSAKA, Vm, autonomous, balancer, mysql
from tests.stand_ins.oci.resources import SEARCH_TYPES


@pytest.fixture
def serving(tenancy, clock):
    def start(*services, variables=None, **options):
        oci = tenancy(Vm("web-01"), services=list(services), **options)
        oci.layer = MetricsLayer(oci.source(**variables or {}), clock)
        return oci

    return start


def values(oci, metric_type, **arguments):
    rows = run("get_metrics", {"metric_type": metric_type, **arguments}, oci.layer).rows
    return {row["name"]: round(row["value"], 6) for row in rows}


@pytest.mark.parametrize(
    "over", [{}, {"statistic": "mean", "window": "3d"}, {"statistic": "max", "window": "2h"}]
)
@pytest.mark.parametrize(
    ("metric_type", "expected"),
    [("requests", 120), ("errors", 2.5), ("latency", 900), ("connections", 340), ("unhealthy_backends", 2)],
)
def test_a_balancers_streams_count_once(serving, metric_type, expected, over):
    oci = serving(balancer("lb", requests=120, failures=3, latency=900, connections=340, unhealthy=2))
    assert values(oci, metric_type, kind="load_balancer", **over) == {"lb": expected}


def test_a_balancer_that_never_failed_has_no_errors_and_one_without_traffic_has_no_rate(serving):
    oci = serving(balancer("fine"), balancer("unused", requests=0))
    assert values(oci, "errors") == {"fine": 0}


def test_a_balancers_first_errors_are_read_before_oci_is_asked_for_their_spelling_again(serving, clock):
    oci = serving(balancer("lb"))
    assert values(oci, "errors") == {"lb": 0}
    oci.services[:] = [balancer("lb", failures=40)]
    clock.now += timedelta(minutes=10)
    assert values(oci, "errors") == {"lb": 40}


def test_a_mean_error_rate_is_of_all_responses(serving, clock):
    half = (clock() - timedelta(minutes=30)).timestamp() // 60 * 60
    busy = balancer(
        "lb", requests=lambda t: np.where(t > half, 90, 10), failures=lambda t: np.where(t > half, 0, 5)
    )
    assert values(serving(busy), "errors", statistic="mean", window="1h") == {"lb": 5}


def test_one_of_many_autonomous_databases_is_read_by_its_upper_case_ocid(serving):
    oci = serving(*(autonomous(f"db-{n}", cpu=10.0 + n) for n in range(6)))
    assert values(oci, "cpu", instances="db-4") == {"db-4": 14}
    assert any("OCID1.AUTONOMOUSDATABASE" in call.body["query"] for call in oci.queries)


def test_heatwave_is_not_the_databases_cpu(serving):
    assert values(serving(mysql("shop", cpu=31.0)), "cpu", kind="mysql") == {"shop": 31}


def test_an_hourly_level_stands_until_the_next_is_due(serving):
    oci = serving(autonomous("orders", storage=93.0))
    [row] = run("get_metrics", {"metric_type": "storage"}, oci.layer).rows
    assert (row["value"], row["timestamp"]) == (93, "2026-06-17T05:00:00Z")
    assert values(oci, "storage", statistic="mean", window="15m") == {"orders": 93}
    [above] = run("time_above", {"metric_type": "storage", "threshold": 90, "window": "5h"}, oci.layer).rows
    assert (above["minutes"], above["times"]) == (300, 1)


def test_so_many_balancers_that_their_streams_pass_the_cap_are_all_read(serving):
    oci = serving(*(balancer(f"lb-{n}", latency=100.0 + n) for n in range(600)))
    assert values(oci, "latency") == {f"lb-{n}": 100 + n for n in range(600)}


def test_one_search_a_region_finds_every_kind(serving):
    oci = serving(balancer("lb"), autonomous("adb", region=OSAKA), mysql("sql"), empty_regions=(OSAKA,))
    found = oci.layer.snapshot().with_services().fleet.services.values()
    assert {(s.name, s.kind, s.state) for s in found} == {
        ("lb", "load_balancer", "RUNNING"),
        ("adb", "autonomous_database", "RUNNING"),
        ("sql", "mysql", "RUNNING"),
    }
    assert oci.counts()["search"] == 2


def test_a_type_that_search_lacks_costs_only_its_own_kind(serving):
    oci = serving(balancer("lb"), search_types=tuple(set(SEARCH_TYPES) - {"MysqlDbSystem"}))
    assert values(oci, "latency") == {"lb": 50}


@pytest.mark.parametrize("fault", ["hang", 404, 503])
def test_instances_are_answered_for_whatever_search_does(serving, fault):
    oci = serving(balancer("lb"))
    oci.fail(fault, operation="search")
    result = run("get_metrics", {"metric_type": "memory"}, oci.layer)
    assert [row["name"] for row in result.rows] == ["web-01"]
    assert not result.caveats


def test_a_failed_search_is_not_a_tenancy_without_balancers(serving):
    oci = serving(balancer("lb"), variables={"OCIMON_OCI_TIMEOUT": "1"})
    oci.fail(503, operation="search")
    result = run("list_instances", {"kind": "load_balancer"}, oci.layer)
    assert result.incomplete
    assert "could not be listed in ap-tokyo-1" in result.summary


def test_a_failed_list_of_spellings_is_not_a_lack_of_data(serving):
    oci = serving(balancer("lb"), variables={"OCIMON_OCI_TIMEOUT": "1"})
    oci.fail(503, operation="list_metrics")
    with pytest.raises(OcimonError, match="could not be read"):
        values(oci, "latency")


def test_the_kind_is_that_of_what_is_named(serving):
    oci = serving(autonomous("orders", cpu=77.0), mysql("shop"), balancer("web-01"))
    assert run("get_history", {"instances": "orders"}, oci.layer).arguments["kind"] == "autonomous_database"
    assert values(oci, "cpu", instances="web-01") == {"web-01": 10}
    assert values(oci, "latency", instances="web-01") == {"web-01": 50}
    with pytest.raises(InputError, match="Give kind autonomous_database or mysql"):
        values(oci, "storage")
    with pytest.raises(InputError, match='"orders" is of the kind autonomous_database'):
        run("rightsize", {"instances": "orders"}, oci.layer)
    with pytest.raises(InputError, match="mysql has no metric_type latency"):
        values(oci, "latency", instances="shop")


def test_a_balancer_knows_its_backends_even_where_an_address_repeats(serving):
    oci = serving(balancer("lb", backends=("10.0.0.1", "10.0.0.2", "192.168.0.9")))
    own, other = Vm("app-01", address="10.0.0.1"), Vm("app-02", address="10.0.0.2", compartment="apps")
    oci.fleet += [own, other, Vm("twin", address="10.0.0.1", compartment="dev")]
    snapshot = oci.layer.snapshot().with_details()
    [found] = snapshot.backends(list(snapshot.fleet.services.values())).values()
    assert (found.ids, found.unknown) == ((own.id, other.id), 1)


def test_workers_are_chosen_and_grouped_by_cluster_and_node_pool(serving, clock):
    oci = serving()
    oci.fleet += [
        Vm("oke-c1-n1-s1-0", cpu=20.0, cluster="shop", node_pool="blue"),
        Vm("oke-c1-n1-s1-1", cpu=80.0).end(clock() - timedelta(hours=2), listed=False),
        Vm("oke-c1-n2-s1-0", cpu=40.0, cluster="shop", node_pool="green", system_tags=False),
        Vm("oke-c2-n3-s1-0", cpu=60.0, cluster="tools", node_pool="default"),
    ]
    assert values(oci, "cpu", cluster="SHOP") == {"oke-c1-n1-s1-0": 20, "oke-c1-n2-s1-0": 40}
    grouped = {
        "metric_type": "cpu",
        "cluster": "shop",
        "group_by": "node_pool",
        "statistic": "max",
        "window": "1d",
    }
    rows = run("get_metrics", grouped, oci.layer).rows
    assert [(row["group"], row["count"], row["value"]) for row in rows] == [("blue", 2, 80), ("green", 1, 40)]
