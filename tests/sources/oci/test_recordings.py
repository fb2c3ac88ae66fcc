"""Real replies from OCI, through the parsers."""

import json
from datetime import UTC, datetime

import pytest

from ocimon.catalog.entries import Metric
from ocimon.core.times import MINUTE, Window
from ocimon.sources.oci.alarms import parse_alarm
from ocimon.sources.oci.inventory import parse_instance
from ocimon.sources.oci.streams import parse_reply
from ocimon.sources.oci.tenancy import Place, parse_compartments, parse_regions
from ocimon.sources.protocol import Denied, MetricRequest
from tests.stand_ins.oci import Vm, compartment_id
from tests.stand_ins.oci.tenancy import Rejection


@pytest.fixture
def recorded(shared):
    def body(name):
        return json.loads((shared / f"recordings/oci/cli_cassette_{name}.json").read_text())["exchanges"][0][
            "body"
        ]

    return body


def at(hour, minute):
    return datetime(2019, 2, 22, hour, minute, tzinfo=UTC)


def test_a_metric_reply_keeps_its_gaps(recorded):
    metric = Metric(
        key="requests", namespace="oci_telemetry", oci_name="RequestCount", titles={"en": "requests"}
    )
    request = MetricRequest(metric, "sum", MINUTE, Window(at(15, 50), at(15, 55)), "us-phoenix-1", "tenancy")
    reply = parse_reply(json.dumps(recorded("summarize_metrics_data")), request)
    assert reply.values.fillna(-1).to_numpy().tolist() == [[1, -1, -1, -1, -1]]
    assert reply.values.index[0] == reply.sightings[0].id
    assert reply.sightings[0].id.endswith("4z433gsuextcq")


def test_instances_from_before_flexible_shapes(recorded):
    instances = [
        parse_instance(item, Place("us-phoenix-1", "c"), "qa") for item in recorded("list_instances")
    ]
    first = instances[0]
    assert (first.name, first.region, first.state) == ("cli_test_instance_vcr", "us-phoenix-1", "RUNNING")
    assert (first.shape, first.ocpus, first.monitoring) == ("VM.Standard1.1", None, True)
    assert first.created == datetime(2019, 2, 12, 8, 24, 25, 312000, tzinfo=UTC)
    assert "REDACTED" not in repr(instances)


def test_regions(recorded):
    regions = parse_regions(recorded("list_region_subscriptions"))
    assert regions == ("eu-frankfurt-1", "uk-london-1", "us-ashburn-1", "us-phoenix-1")


def test_compartments(recorded):
    items = recorded("list_compartments")
    root = items[0]["compartmentId"]
    active = {item["id"]: item["name"] for item in items if item["lifecycleState"] == "ACTIVE"}
    assert parse_compartments(items, root, root) == {root: "root", **active}


def test_a_suppressed_alarm_can_be_firing(recorded):
    definition = recorded("list_alarms")[0]
    alarms = [parse_alarm(definition, s, "us-phoenix-1", at(15, 55)) for s in recorded("list_alarms_status")]
    assert alarms[0].query == "RequestCount[1m].sum() > 0"
    assert [alarm.firing_since for alarm in alarms[:5]] == [None, None, at(15, 51), at(15, 51), at(13, 50)]
    assert [alarm.suppressed for alarm in alarms[:5]] == [False] * 4 + [True]


def test_a_search_result_names_the_compartments_to_list(recorded, tenancy):
    oci = tenancy(Vm("a", compartment="z"), empty_compartments=[f"c{n}" for n in range(70)])
    items = [item | {"compartmentId": compartment_id("z")} for item in recorded("search_structured")["items"]]
    oci.search = lambda call: items
    assert [instance.name for instance in oci.source().inventory().instances.values()] == ["a"]
    assert oci.counts()["list_instances"] < 20


def test_a_real_404_is_a_denial(recorded, tenancy):
    def deny(call):
        rejection = Rejection(404)
        rejection.body = recorded("error_404")
        raise rejection

    oci = tenancy(Vm("a"))
    oci.list_instances = deny
    with pytest.raises(Denied, match="404 NotAuthorizedOrNotFound"):
        oci.source().inventory()
