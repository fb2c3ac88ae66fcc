"""What the pages show of load balancers and databases."""

from datetime import UTC

import pytest

from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.core.times import HOUR, MINUTE, Window
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.export import cell
from ocimon.tools.view import View
from ocimon.ui.state.url import UrlState
from ocimon.ui.views.instance_data import metric_charts, resources_called
from ocimon.ui.views.service_data import backends_of, balancers_before, searched_alone, services_in
from ocimon.ui.widgets.chart_data import colours_for
from ocimon.ui.widgets.charts import time_spec
from tests.stand_ins.oci import Vm, autonomous, balancer, mysql
from tests.tools.stories import NOW, serving, signal, since

FLEET = [
    Vm("shop-01", cpu=2.0, address="10.0.0.1"),
    Vm("shop-02", cpu=70.0, address="10.0.0.2"),
    Vm("other-01", address="10.0.0.3"),
]
SICK = balancer(
    "Shop-LB",
    failures=3,
    latency=900,
    unhealthy=signal(0, since(10 * MINUTE, 1)),
    backends=("10.0.0.1", "10.0.0.2", "192.0.2.9"),
)
SERVICES = [
    SICK,
    balancer("busy-lb", requests=500, compartment="dev"),
    autonomous("orders", storage=93.0, tags={"team": "payments"}),
    mysql("gone", state="DELETED"),
]


@pytest.fixture(scope="module")
def oci():
    with serving(FLEET, services=SERVICES) as served:
        yield served


@pytest.fixture
def context(oci):
    return Context(oci.layer.snapshot().with_services(), View(window=Window.ending(NOW, HOUR)))


def names(resources):
    return sorted(resource.name for resource in resources)


@pytest.mark.parametrize(
    ("params", "shown", "alone"),
    [
        ({}, ["Shop-LB", "busy-lb", "orders"], False),
        ({"search": "ｓｈｏｐ-lb"}, ["Shop-LB"], True),
        ({"search": "-LB"}, ["Shop-LB", "busy-lb"], True),
        ({"search": SICK.id.upper()}, ["Shop-LB"], True),
        ({"search": "shop"}, ["Shop-LB"], False),
        ({"search": "other"}, [], False),
        ({"search": "nothing"}, [], False),
        ({"search": "orders", "compartment": "dev"}, [], True),
        ({"tag": "team=payments"}, ["orders"], False),
        ({"shape": "E4"}, [], False),
    ],
)
def test_the_filters_choose_services(context, params, shown, alone):
    assert names(services_in(context.fleet, UrlState(params))) == shown
    assert bool(searched_alone(context.fleet, UrlState(params))) == alone


def test_the_page_finds_any_kind(context):
    assert names(resources_called(context, "shop-lb")) == ["Shop-LB"]
    assert names(resources_called(context, "*shop*")) == ["Shop-LB", "shop-01", "shop-02"]


def test_a_troubled_service_leads_its_table(oci):
    result = oci.ask("overview", kind="load_balancer")
    assert [[cell(row, column) for column in result.columns] for row in result.rows] == [
        ["Shop-LB", "100 req/s", "3.0%", "900 ms", "200", "1", "prod"],
        ["busy-lb", "500 req/s", "0.0%", "50 ms", "200", "0", "dev"],
    ]


def charts_of(context, name):
    [resource] = resources_called(context, name)
    metrics = tuple(RESOURCE_KINDS[resource.kind].main_metrics)
    charts = metric_charts(context, resource.id, metrics).charts
    return {metric.key: chart for metric, chart in zip(metrics, charts, strict=True)}


def value_axis(chart):
    layers = time_spec(chart, UTC, colours_for([chart]))["layer"]
    return next(layer["encoding"]["y"] for layer in layers if "y" in layer["encoding"])


def test_each_chart_has_an_axis_that_suits_its_values(context):
    charts = charts_of(context, "Shop-LB")
    assert value_axis(charts["errors"])["scale"]["domain"] == [0, 8]
    assert "ms" in value_axis(charts["latency"])["axis"]["labelExpr"]
    assert value_axis(charts["unhealthy_backends"])["axis"]["tickMinStep"] == 1
    idle = charts_of(context, "shop-01")["cpu"]
    assert value_axis(idle)["scale"]["domain"] == [0, 100]


def test_an_hourly_level_is_drawn_without_gaps_and_says_so(context):
    storage = charts_of(context, "orders")["storage"]
    assert storage.title == "Storage, posted every 1 h · highest 93.0%"
    assert set(storage.series[0].values) == {93}
    assert [level.value for level in storage.levels] == [90]


def test_a_balancer_and_its_backends_know_each_other(context):
    result = backends_of(context, SICK.id)
    assert [(row["name"], row["cpu"]) for row in result.rows] == [("shop-02", 70), ("shop-01", 2)]
    assert result.notes[0].startswith("1 backend's address belongs to no instance")
    behind = {i.name: names(balancers_before(context.snapshot, i)) for i in context.fleet.instances.values()}
    assert behind == {"shop-01": ["Shop-LB"], "shop-02": ["Shop-LB"], "other-01": []}
