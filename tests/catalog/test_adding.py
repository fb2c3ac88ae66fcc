"""A metric or a kind is added in one file, and nothing outside a tool knows it by name."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from ocimon.tools.kit.tool import Role
from ocimon.tools.registry import TOOLS

ROOT = Path(__file__).parents[2]
EXAMPLES = re.findall(r"(?s)```toml\n(.*?)```", (ROOT / "docs/catalogue.md").read_text("utf-8"))
ENTRY = """
[metrics.jobs]
namespace = "batch"
oci_name = "JobsDone"
type = "count"
unit = "ops/s"
bad = "low"
combine = "sum"
titles = { en = "finished jobs", ja = "完了ジョブ" }
words = ["job rate"]
demo_peak = 40
"""
PROGRAM = """
import json
from ocimon.catalog.metric import NAMESPACES
from ocimon.chat.reader.read import read
from ocimon.core.times import HOUR
from ocimon.metrics.layer import open_layer
from ocimon.tools.registry import TOOLS, run
from ocimon.tools.view import View
from tests.stand_ins.oci import Vm, balancer
from tests.stand_ins.oci.monitoring import Streams
from tests.stand_ins.oci.resources import SEARCH_TYPES, Service
from tests.tools.stories import serving, signal

def worker(name, *per_sample, **more):
    return Vm(name, custom={("batch", None): {"JobsDone": list(per_sample)}}, **more)

def by(dimension, **signals):
    return Streams(({dimension: value}, signal) for value, signal in signals.items())

def posted_by_an_app(ocid, length):
    # Search does not know this type, so the stand-in serves only its stream.
    streams = Streams([({"instanceId": ocid}, length)])
    return Service(ocid, "App", "myapp", {"QueueLength": streams}, resource_group="workers")

fast, slow = worker("fast-01", 20.0, 30.0, pool="batch"), worker("slow-01", 10.0)
lb = balancer("lb")
lb.signals["BackendTimeouts"] = by("lbComponent", backendSet=20.0, listener=20.0)
roles = by("dbInstanceRole", PRIMARY=signal(41, (3 * HOUR, 2 * HOUR, 97)), READ_REPLICA=99.0)
services = [
    lb,
    Service("edge", "NetworkLoadBalancer", "oci_nlb", {"ProcessedBytes": 5e4, "UnhealthyBackendsPerNlb": 1}),
    Service("pg", "PostgresqlDbSystem", "oci_postgresql", {"CpuUtilization": roles}),
    Service("data", "Volume", "oci_blockstore", {"VolumeReadOps": by("attachmentId", a=100.0, b=50.0)}),
    posted_by_an_app(fast.id, 7.0),
    posted_by_an_app("ocid1.instance.oc1..elsewhere", 9.0),
]
types = (*SEARCH_TYPES, "NetworkLoadBalancer", "PostgresqlDbSystem", "Volume")
jobs = {"metric_type": "jobs"}
questions = ["worst job rate", "完了ジョブが3未満", "alert me if job rate hits 2"]
kinds = ["CPU of pg", "list the network load balancers", "why is the network load balancer slow?"]
with serving([fast, slow], services=services, search_types=types) as oci:
    def values(key, **more):
        return [[row["name"], row["value"]] for row in oci.ask("get_metrics", metric_type=key, **more).rows]

    fleet = oci.layer.snapshot().fleet
    found = {
        "values": [values("jobs"), values("jobs", statistic="mean", window="20d")],
        "calls": [read(q, fleet, View())[0].arguments for q in questions],
        "draft": run("draft_alarm", jobs | {"threshold": 2}, oci.layer).summary,
        "help": TOOLS["get_metrics"].schema()["properties"]["metric_type"],
        "documented": {key: values(key) for key in ("queue", "timeouts", "processed", "volume_reads")},
        "postgresql": values("cpu", instances="pg"),
        "triage": [[row["name"], row["finding"]] for row in oci.ask("triage").rows],
        "unjudged": [[one.name, one.reason] for one in oci.ask("triage", kind="volume").no_data],
        "timeline": [[row["name"], row["type"]] for row in oci.ask("timeline").rows],
        "checks": {check.name: [check.status, check.detail] for check in oci.layer.source.checks()},
        "drafted": TOOLS["draft_alarm"].schema()["properties"]["metric_type"]["enum"],
        "of_compute": list(NAMESPACES),
        "asked": [[c.tool, c.arguments] for q in kinds for c in read(q, oci.layer.snapshot().fleet, View())],
        "pools": {i.name: bool(i.pool_id) for i in oci.layer.snapshot().renewed().fleet.instances.values()},
    }
with open_layer(demo=True) as demo:
    found["demo"] = run("get_history", jobs | {"instances": ["db-01"]}, demo, View(language="ja")).summary
    asked = {"kind": "network_load_balancer", "metric_type": "unhealthy_backends"}
    rows = run("get_metrics", asked, demo).rows
    found["demo_kind"] = {row["name"]: row["value"] for row in rows}
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """The catalogue is read on import, so another process has the entry and the manual's examples."""
    folder = tmp_path_factory.mktemp("catalogue")
    (folder / "own.toml").write_text("\n".join([ENTRY, *EXAMPLES]), "utf-8")
    (folder / ".env").write_text("OCIMON_CATALOG=own.toml\n")
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", PROGRAM]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_one_entry_adds_a_metric_everywhere(found):
    # Six samples a minute make a tenth of each sample a second, and the lowest is the worst.
    assert found["values"] == 2 * [[["slow-01", 1], ["fast-01", 5]]]
    assert found["calls"] == [
        {"metric_type": "jobs", "order": "asc", "limit": 1},
        {"metric_type": "jobs", "filter": "lt", "threshold": 3},
        {"metric_type": "jobs", "filter": "le", "threshold": 2},
    ]
    assert "finished jobs < 2 ops/s" in found["draft"]
    assert "on 1 of 2 instances" in found["draft"]
    assert "jobs" in found["help"]["enum"]
    assert "jobs, timeouts, volume_reads: ops/s" in found["help"]["description"]
    assert found["demo"].startswith("db-01 の完了ジョブは")


def test_the_manuals_examples_are_read_from_oci(found):
    assert found["documented"] == {
        "queue": [["fast-01", 7]],
        "timeouts": [["lb", 2]],
        "processed": [["edge", 5000]],
        "volume_reads": [["data", 15]],
    }
    assert found["postgresql"] == [["pg", 41]]


def test_a_new_kind_is_judged_and_checked(found):
    assert found["triage"] == [["edge", "1 backend unhealthy for at least 8 days."]]
    assert found["unjudged"] == [
        ["data", "no metric of its kind has trouble_at or watch_normal in the catalogue"]
    ]
    assert found["timeline"] == [["pg", "finding_began"], ["pg", "finding_ended"]]
    checked = found["checks"]["Network load balancers (optional)"]
    assert checked == ["ok", "Found: 1. Metrics that OCI lists: 2 of 2."]


def test_a_custom_stream_neither_invents_an_instance_nor_takes_one_from_its_pool(found):
    assert found["pools"] == {"fast-01": True, "slow-01": False}


def test_alarms_are_drafted_and_counted_only_for_metrics_that_are_plainly_of_instances(found):
    assert "jobs" in found["drafted"]
    assert "queue" not in found["drafted"]
    assert {"batch", "myapp", "oci_nlb", "oci_lbaas"} & set(found["of_compute"]) == {"batch"}


def test_the_demo_has_untroubled_members_of_a_new_kind(found):
    assert found["demo_kind"] == {"network-load-balancer-01": 0, "network-load-balancer-02": 0}


def test_the_reader_knows_a_users_own_kinds(found):
    assert found["asked"] == [
        ["get_metrics", {"metric_type": "cpu", "kind": "postgresql", "instances": ["pg"]}],
        ["list_instances", {"kind": "network_load_balancer"}],
        ["investigate", {"kind": "network_load_balancer"}],
    ]


def test_the_chat_knows_no_tool_by_name():
    files = [*ROOT.glob("ocimon/chat/**/*.py"), ROOT / "ocimon/locales/words.toml"]
    assert not {
        path.name: names for path in files if (names := re.findall("|".join(TOOLS), path.read_text("utf-8")))
    }


def test_a_tool_outranks_only_tools_and_each_role_has_one():
    assert {name for tool in TOOLS.values() for name in tool.outranks} <= TOOLS.keys()
    assert sorted(tool.role for tool in TOOLS.values() if tool.role) == sorted(get_args(Role))
