"""An investigation is reached with or without a model, which reads none of its names."""

import re

import pytest

from ocimon.chat.assistant import Assistant
from ocimon.chat.model.providers import Provider
from ocimon.core.text import fold
from ocimon.core.times import MINUTE
from ocimon.tools.view import View
from tests.stand_ins.model import calls, says
from tests.stand_ins.oci import Vm, autonomous, balancer, deployment
from tests.tools.stories import NOW, serving, signal

SECRET = "zqj"
"""It is in every name and in no word, so that even part of a name shows if it leaves."""
BEGAN = 40 * MINUTE


@pytest.fixture(scope="module")
def oci():
    tags = {
        "owner": "Zqjgiven Zqjfamily",
        "team": "zqjteam",
        "contact": "zqjmail@example.com",
    }
    place = {"compartment": "prod/zqjshop"}
    worker = {"cluster": "zqjcluster", "node_pool": "zqjblue", "tags": tags, **place}
    fleet = [Vm("zqjapi-01", cpu=signal(25, (BEGAN, 0 * MINUTE, 99)), **worker)]
    fleet += [Vm(f"zqjapi-0{n}", cpu=25.0, **worker) for n in (2, 3, 4)]
    slow = signal(100, (BEGAN, 0 * MINUTE, 900))
    services = [
        balancer("zqjfront", latency=slow, tags={"owner": "zqjedge, zqjnet"}, **place),
        autonomous("zqjorders", **place),
    ]
    audit = [deployment("zqjrelease", NOW - BEGAN - 3 * MINUTE, "zqjperson@example.com", **place)]
    with serving(fleet, services=services, audit=audit) as oci:
        oci.layer.snapshot().with_details()
        yield oci


@pytest.fixture
def assistant(oci, model):
    model.default = says("Nothing more.")
    return Assistant(oci.layer, provider=Provider("compatible", model.url, "m", "chat", lambda *_: {}))


def objections(model):
    return re.findall("Your reply differs in: ([a-z_, ]+)", model.requests[-1].text)


def test_since_when_after_a_hot_machine_is_answered_without_a_model(oci):
    assistant = Assistant(oci.layer)
    first = assistant.ask("Which are over 90% CPU?")
    [result] = assistant.ask("いつから？", [first]).results
    assert (result.tool, result.rows[0]["name"]) == ("investigate", "zqjapi-01")


@pytest.mark.parametrize(
    ("language", "question"), [("en", "Why is zqjshop slow?"), ("ja", "zqjshopはなぜ遅い？")]
)
def test_no_name_of_an_investigation_leaves(assistant, model, language, question):
    model.will(calls("investigate", scope=["compartment_1"], read_result=True), calls("answer", facts=["f1"]))
    first = assistant.ask(question, view=View(language=language))
    for name in ("zqjapi-01", "zqjfront", "zqjorders", "zqjrelease", "zqjperson", "Zqjgiven", "zqjteam"):
        assert name in first.results[0].summary
    assert "person_1" in model.requests[1].text and "tag_1" in model.requests[1].text
    assistant.ask("Ask Zqjgiven Zqjfamily or zqjperson about zqjrelease", [first])
    sent = fold(" ".join(request.text for request in model.requests))
    assert re.findall(f".{{0,40}}{SECRET}.{{0,20}}", sent) == []


def test_the_owner_of_a_service_does_not_leave(assistant, model):
    model.will(calls("investigate", metric_type="latency", scope=["instance_1"], read_result=True))
    assert "zqjedge" in assistant.ask("Why is the latency of zqjfront high?").results[0].summary
    assert "tag_1" in model.requests[1].text and SECRET not in fold(model.requests[1].text)


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("Why is zqjshop slow?", calls("investigate", metric_type="latency", scope=["compartment_1"])),
        ("Before and after the deploy 43 minutes ago", calls("investigate", start="43 minutes ago")),
        ("Any deploys today?", calls("timeline", window="today")),
        ("Who changed the load balancers?", calls("timeline", kind="load_balancer", only="changes")),
        ("CPU of the databases", calls("get_metrics", metric_type="cpu", kind="autonomous_database")),
        ("Latency of zqjfront", calls("get_metrics", metric_type="latency", scope=["instance_1"])),
    ],
)
def test_a_models_right_call_runs_at_once(assistant, model, question, reply):
    model.will(reply)
    answer = assistant.ask(question)
    assert (answer.answered_by, len(answer.results), objections(model)) == ("model", 1, [])


@pytest.mark.parametrize(
    ("question", "reply", "aspect"),
    [
        ("Why is zqjshop slow?", calls("list_instances", scope=["compartment_1"]), "function"),
        ("Why is memory high?", calls("investigate", metric_type="cpu"), "metric_type"),
        ("Before and after the deploy 43 minutes ago", calls("investigate", window="43m"), "time"),
        ("CPU of the databases", calls("get_metrics", metric_type="cpu"), "kind, scope"),
    ],
)
def test_a_models_wrong_call_is_challenged(assistant, model, question, reply, aspect):
    model.will(reply)
    assistant.ask(question)
    assert objections(model) == [aspect]


def test_no_answer_says_that_the_fleets_balancers_cannot_be_seen(assistant, model):
    model.will(calls("answer", unseen=["load_balancers"]))
    assert assistant.ask("Ponder the edge").answer == "ocimon cannot see that service."


def test_an_instances_latency_is_declined_with_what_has_one(oci):
    assert Assistant(oci.layer).ask("latency of zqjapi-01").answer == (
        "ocimon cannot see the latency of an instance or an application. "
        "It does read latency from load balancers and Autonomous Databases."
    )
