"""A model's calls are compared with the built-in reader's."""

import pytest

from ocimon.tools.kit.arguments import Scope
from ocimon.tools.view import View
from tests.stand_ins.model import calls


def cpu(side=None, level=None, **more):
    compared = {"filter": side, "threshold": level} if side else {}
    return calls("get_metrics", **{"metric_type": "cpu", **compared, **more})


def memory(*compared, **more):
    return cpu(*compared, metric_type="memory", **more)


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("Which are above 80% CPU?", cpu("gt", 80.0, order="desc")),
        ("CPUが８０％以上", cpu("ge", 80)),
        ("high cpu", cpu("gt", 80)),
        ("low cpu", cpu("lt", 20)),
        ("less than 10% CPU free", cpu("gt", 90)),
        ("Welche haben mehr als achtzig Prozent?", cpu("gt", 80)),
        ("Who uses the most memory?", memory(limit=5)),
        ("peak CPU in the last day", cpu(statistic="max", window="24h")),
        ("peak CPU of web-01 in the last 2 hours", calls("get_history", instances="web-01", window="2h")),
        ("CPU history of web-01", calls("get_history", instances="web-01", window="6h")),
        ("CPU in prod/shop", cpu(scope=["instances=web-01", "instances=web-02"])),
        ("CPU of web-01 in prod", cpu(scope=["instance_1 (web)", "compartment: compartment_1"])),
        ("CPU of the web servers", cpu(scope=["instances=*web*"])),
        ("over 80% CPU and over 60% memory", memory("gt", 60) + cpu("gt", 80, within="previous")),
        ("How is web-01?", cpu(instances="web-01")),
        ("What is wrong in staging?", calls("what_changed", compartment="staging", read_result=True)),
        ("Alert me when memory is high", calls("draft_alarm", metric_type="memory", threshold=85)),
    ],
)
def test_a_right_call_runs_at_once(connect, model, question, reply):
    model.will(reply, calls("answer"))
    answer = connect().ask(question)
    assert (answer.answered_by, answer.notice, bool(answer.results)) == ("model", "", True)
    assert not any("Nothing was run" in request.text for request in model.requests)


@pytest.mark.parametrize(
    ("question", "reply", "aspect"),
    [
        ("Which are above 80% CPU?", cpu("ge", 80), "filter"),
        ("Which are not over 80% CPU?", cpu("gt", 80), "filter"),
        ("CPUが80%未満のもの", cpu("le", 80), "filter"),
        ("Which are above 80% CPU?", cpu("gt", 90), "threshold"),
        ("Which are above 80% CPU?", cpu(), "filter, threshold"),
        ("Which are above 80% CPU?", cpu("gt", 80, limit=1), "limit"),
        ("Which are above 80% CPU?", cpu("gt", 80, end="yesterday 15:00"), "time"),
        ("Which are above 80% CPU?", cpu("gt", 90, read_result=True), "threshold"),
        ("Which are above 80% CPU?", calls("triage"), "function"),
        ("Which are above 80% CPU?", calls("answer", background="That is a lot."), "function"),
        ("between 10% and 20% CPU", cpu("between", 10, upper=30), "upper"),
        ("high cpu", cpu("lt", 20), "filter"),
        ("top 2 by CPU", cpu("gt", 80, limit=2), "filter, threshold"),
        ("top 2 by CPU", cpu(limit=5), "limit"),
        ("the 3 least busy hosts", cpu(limit=3), "order"),
        ("Who uses the most memory?", cpu(limit=1), "metric_type"),
        ("peak CPU yesterday", cpu(statistic="max", window="24h"), "time"),
        ("peak CPU yesterday", cpu(statistic="mean", window="yesterday"), "statistic"),
        ("CPU of web-01", cpu(instances="web-02"), "scope"),
        ("Show the CPU", cpu(compartment="staging"), "scope"),
        ("CPU except in staging", cpu(compartment="staging"), "scope"),
        ("top 5 CPU except web-01", cpu(limit=5), "scope"),
        ("anything wrong in staging?", calls("triage"), "scope"),
        ("over 80% CPU and over 60% memory", cpu("gt", 80), "metric_type, threshold"),
        ("over 80% CPU and over 60% memory", cpu("gt", 80) + memory("gt", 60), "within"),
        ("CPU and memory of web-01", cpu(instances="web-01"), "metric_type"),
        ("Which pods are over 80% CPU?", cpu("gt", 80), "function"),
    ],
)
def test_a_difference_gets_one_objection(connect, model, question, reply, aspect):
    model.default = reply
    connect().ask(question)
    assert f"differs in: {aspect}." in model.requests[1].outputs[0]


def test_a_model_that_corrects_itself_answers(assistant, model):
    model.will(cpu("gt", 90), cpu("gt", 80))
    answer = assistant.ask("Which are above 80% CPU?")
    assert ([result.total for result in answer.results], answer.answered_by, answer.notice) == (
        [2],
        "model",
        "",
    )


def test_a_model_that_insists_is_run_beside_a_button_for_the_other_reading(assistant, model):
    model.default = cpu("gt", 90)
    answer = assistant.ask("Which are above 80% CPU?")
    assert (answer.results[0].total, len(model.requests)) == (1, 2)
    assert "differs" in answer.notice and "CPU > 80%" in answer.choices[0].label
    other = assistant.ask(answer.choices[0].question, [answer])
    assert (other.results[0].total, other.answered_by, len(model.requests)) == (2, "built-in", 2)


def test_a_model_that_makes_another_mistake_is_not_insisting(assistant, model):
    model.will(cpu("gt", 90), memory("gt", 80))
    answer = assistant.ask("Which are above 80% CPU?")
    assert (answer.results[0].total, answer.answered_by) == (2, "built-in")


def test_the_page_s_filters_may_be_spelled_out(assistant, model):
    model.will(cpu(compartment="staging"))
    answer = assistant.ask("CPU here", view=View(filters=Scope(compartment="staging")))
    assert (answer.results[0].total, len(model.requests)) == (4, 1)
