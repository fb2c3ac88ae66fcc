"""A follow-up changes the whole of the last question."""

import pytest

from ocimon.chat.answer import Answer, Call
from ocimon.chat.reader.reading import interpret
from ocimon.tools.view import View
from tests.chat.reading.conftest import brief

WEB_01, WEB_02 = "ocid1.instance.oc1..1", "ocid1.instance.oc1..2"
EITHER = "over 80% CPU or over 80% memory"
BOTH = "over 80% CPU but under 50% memory"
NARROWED = ("top 5 by CPU", "of those, which are over 80% memory?")


@pytest.mark.parametrize(
    ("first", "then", "expected"),
    [
        ("over 80% CPU in prod", "and memory?", "memory gt 80 compartment=prod"),
        ("over 80% CPU in prod", "メモリーは？", "memory gt 80 compartment=prod"),
        ("over 80% CPU in prod", "and network in?", "network_in compartment=prod"),
        ("over 80% CPU in prod", "what about dev?", "cpu gt 80 compartment=dev"),
        ("over 80% CPU in prod", "under 5?", "cpu lt 5 compartment=prod"),
        ("over 80% CPU in prod", "Show only memory over 5%", "memory gt 5"),
        ("over 80% CPU in prod", "メモリーの使用率を表示して", "memory"),
        ("over 80% CPU in prod", "Which instances are in dev?", "list_instances compartment=dev"),
        ("over 80% CPU", "only prod", "cpu gt 80 compartment=prod"),
        ("over 80% CPU", "yesterday?", "cpu gt 80 max window=yesterday"),
        ("CPU except web-01", "and except dev", "cpu exclude=web-01+dev"),
        ("over 80% CPU", "of those, which are over 60% memory?", "memory gt 60 within=previous"),
        ("over 80% CPU", "そのうちメモリーが60%以上は？", "memory ge 60 within=previous"),
        ("top 5 by CPU", "the second one", f"cpu instances={WEB_02}"),
        ("over 80% CPU", "and the memory of the last one?", f"memory instances={WEB_02}"),
        ("What needs attention?", "prodだけ", "triage compartment=prod"),
        ("CPU of web-01", "Alert me if this happens again", "draft_alarm within=previous"),
        ("over 80% CPU", "and 90%?", "cpu gt 90"),
        ("over 80% CPU", "raise it to 90", "cpu gt 90"),
        ("CPUが10%未満", "5%なら？", "cpu lt 5"),
        ("top 5 by CPU", "make it 10", "cpu desc 10"),
        ("Is web-01 ok?", "and memory?", "memory instances=web-01"),
        ("How is web-01?", "and network in?", "network_in instances=web-01"),
        (
            "How is web-01?",
            "and web-02?",
            "triage instances=web-02; cpu instances=web-02; memory instances=web-02",
        ),
        (EITHER, "only prod", "cpu gt 80 compartment=prod; memory gt 80 compartment=prod"),
        (EITHER, "and 90%?", "cpu gt 90; memory gt 90"),
        (EITHER, "what about memory over 60%?", "cpu gt 80; memory gt 60"),
        (EITHER, "of those, top 1 by load", f"load desc 1 instances={WEB_01}+{WEB_02}"),
        (BOTH, "only prod", "cpu gt 80 compartment=prod; memory lt 50 within=previous"),
        (BOTH, "and 90%?", ""),
        (NARROWED, "what about 30%?", "cpu desc 5; memory gt 30 within=previous"),
        (NARROWED, "only prod", "cpu desc 5 compartment=prod; memory gt 80 within=previous"),
        ((*NARROWED, "what about 30%?"), "and 20%?", "cpu desc 5; memory gt 20 within=previous"),
        (NARROWED, "the second one", f"memory instances={WEB_02}"),
        (("over 80% CPU", "xyzzy plugh"), "only prod", "cpu gt 80 compartment=prod"),
    ],
)
def test_a_follow_up_keeps_what_it_does_not_replace(fleet, after, first, then, expected):
    history = after(first) if isinstance(first, str) else after(*first)
    reading = interpret(then, fleet, View(), history)
    assert (brief(reading.calls), reading.exact) == (expected, bool(expected))


@pytest.mark.parametrize(
    "first", ["What needs attention?", "CPU history of web-02 yesterday", "over 80% CPU"]
)
def test_a_question_about_this_instance_inherits_nothing(fleet, after, first):
    reading = interpret("CPU of this instance", fleet, View(instance_id=WEB_01), after(first))
    assert brief(reading.calls) == f"cpu instances={WEB_01}"


def test_only_the_steps_that_mattered_are_repeated(fleet, result_of):
    steps = [
        Call("list_alarms", {}),
        Call("get_metrics", {"metric_type": "cpu", "order": "desc", "limit": 5}),
        Call("get_metrics", {"metric_type": "memory", "filter": "gt", "threshold": 80, "within": "previous"}),
        Call("triage", {}),
    ]
    results = list(map(result_of, steps))
    answer = Answer(question="Why?", answer="", results=results, featured=[2], answered_by="model")
    calls = interpret("and 60%?", fleet, View(), [answer]).calls
    assert brief(calls) == "cpu desc 5; memory gt 60 within=previous"
