"""People, what only events name, and resources other than instances reach a model only as handles."""

import re

import pytest

from ocimon.chat.assistant import Assistant
from ocimon.chat.model.providers import Provider
from ocimon.chat.privacy.handles import Handles
from ocimon.core.text import fold
from ocimon.core.times import HOUR, MINUTE
from ocimon.tools.kit.result import Fact, Result
from ocimon.tools.view import View
from tests.stand_ins.model import calls, says
from tests.stand_ins.oci import Vm, autonomous, balancer, deployment, done_to, mysql
from tests.tools.stories import NOW, serving

SECRET = "zqj"
"""It is in every name and in no word, so that even part of a name shows if it leaves."""


@pytest.fixture(scope="module")
def oci():
    worker = Vm("worker-01", compartment="prod/zqjshop", cluster="zqjshop", node_pool="zqjblue")
    fleet = [worker, Vm("worker-02", cluster="zqjcluster", node_pool="zqjgreen"), Vm("web-01")]
    services = [balancer("zqjfront"), autonomous("zqjorders"), mysql("zqjcatalog")]
    audit = [
        deployment("zqjfirst", NOW - 9 * HOUR, "idcs/zqjgiven.zqjfamily@example.com"),
        *(deployment(f"v{n}", NOW - HOUR - n * MINUTE) for n in range(40)),
        done_to(Vm("zqjgone"), NOW - 50 * MINUTE, "computeApi.InstanceAction.begin", actor="zqjone zqjtwo"),
        deployment('a" zqjquote ＂zqjwide」 zqjend', NOW - 40 * MINUTE, 'x" zqjodd'),
        deployment("v99", NOW - 30 * MINUTE, "friday"),
    ]
    with serving(fleet, services=services, audit=audit) as oci:
        oci.layer.snapshot().with_details()
        yield oci


@pytest.fixture
def assistant(oci, model):
    model.default = says("Nothing more.")
    return Assistant(oci.layer, provider=Provider("compatible", model.url, "m", "chat", lambda *_: {}))


def leaks(model):
    return [leak for r in model.requests for leak in re.findall(f".{{0,40}}{SECRET}.{{0,20}}", fold(r.text))]


@pytest.mark.parametrize(("language", "question"), [("en", "Who did what?"), ("ja", "誰が何をしましたか？")])
def test_no_name_in_an_event_leaves_even_when_a_follow_up_types_it(assistant, model, language, question):
    view = View(language=language)
    model.will(calls("timeline", read_result=True), calls("answer", facts=["f1"]))
    first = assistant.ask(question, view=view)
    read = model.requests[1].text
    assert len(set(re.findall(r"person_\d", read))) == 4
    assert "friday" not in read
    assert SECRET in first.results[0].summary
    typed = "ZQJGIVEN, zqjgiven.zqjfamily, zqjtwo, zqjfirst, zqjgone and zqjnew@example.com"
    assistant.ask(f"What about {typed}?", [first], view)
    assert "What about person_1, person_1, person_2, name_1, name_2 and person_3?" in model.requests[2].text
    assert leaks(model) == []


def test_whoever_any_tools_fact_names_is_hidden_in_a_follow_up(oci):
    fact = Fact(text='3 min earlier: Deployment "zqjrelease", done by "zqjuser".')
    earlier = Result(summary="", as_of=NOW, total=0, facts=[fact])
    handles = Handles(oci.layer.snapshot().fleet, "Did zqjuser start zqjrelease?", earlier=[earlier])
    assert handles.question == "Did person_1 start name_1?"


@pytest.mark.parametrize(
    ("typed", "sent", "scope", "metric", "expected"),
    [
        ("zqjfront", "instance_1 (lb)", "instance_1", "latency", "zqjfront"),
        ("zqjorders", "instance_1 (db)", "instances=instance_1 (db)", "cpu", "zqjorders"),
        ("zqjcatalog", "instance_1 (db", "instance_1", "storage", "zqjcatalog"),
        ("zqjcluster", "cluster_1", "cluster_1", "cpu", "worker-02"),
        ("zqjblue", "node_pool_1", "node_pool=node_pool_1", "cpu", "worker-01"),
        ("zqjshop", "compartment_1", "cluster=compartment_1", "cpu", "worker-01"),
    ],
)
def test_services_clusters_and_node_pools_are_hidden_and_restored(
    assistant, model, typed, sent, scope, metric, expected
):
    model.will(calls("get_metrics", metric_type=metric, scope=[scope], read_result=True))
    answer = assistant.ask(f"Ponder {typed} for me")
    assert f"Ponder {sent}" in model.requests[0].text
    assert [row["name"] for row in answer.results[0].rows] == [expected]
    assert leaks(model) == []


@pytest.mark.parametrize("group", ["cluster", "node_pool"])
def test_groups_of_workers_are_hidden(assistant, model, group):
    model.will(calls("get_metrics", metric_type="cpu", group_by=group, read_result=True))
    assert SECRET in assistant.ask("Ponder the workers").results[0].summary
    assert f"{group}_1" in model.requests[1].text
    assert leaks(model) == []
