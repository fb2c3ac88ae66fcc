import json

import pytest

from ocimon.chat import constrained
from ocimon.chat.answer import Call
from ocimon.chat.handles import Handles
from ocimon.chat.reader.read import read
from ocimon.tools.registry import TOOLS
from ocimon.tools.view import View


def request(question, fleet, previous=None):
    return constrained.request(question, fleet, View(), previous, Handles(fleet, question))


def allowed(question, fleet):
    """What `calls` makes of each reply that the schema allows."""

    def only_value(schema):
        if "enum" in schema:
            return schema["enum"][0]
        return {key: only_value(part) for key, part in schema["properties"].items()}

    schema = request(question, fleet).schema
    replies = (json.dumps({"call": only_value(option)}) for option in schema["properties"]["call"]["anyOf"])
    return [constrained.calls(reply) for reply in replies]


def test_known_words_leave_the_model_no_way_to_drop_or_reverse_them(fleet):
    question = "Kindly show which are not over 80% CPU and under 50% memory"
    assert allowed(question, fleet) == [read(question.removeprefix("Kindly"), fleet, View()), []]


def test_a_question_of_known_words_cannot_be_declined(fleet):
    assert allowed("top 3 by CPU", fleet) == [read("top 3 by CPU", fleet, View())]


def test_no_guess_turns_a_limit_into_a_threshold(fleet):
    assert allowed("Kindly show the top 2 by CPU", fleet) == [read("top 2 by CPU", fleet, View()), []]


def test_an_unknown_subject_is_not_answered_with_cpu_and_memory(fleet):
    assert constrained.readings("What's the queue depth on web-01?", fleet, View(), None) == []


def test_the_model_decides_what_an_unknown_word_means(fleet):
    choices = allowed("CPU is shy o' 12%", fleet)
    assert {calls[0].arguments["filter"] for calls in choices if calls} == {"gt", "ge", "lt", "le"}
    assert {"triage", "rightsize"} <= {
        calls[0].tool for calls in allowed("Anything misbehaving?", fleet) if calls
    }


@pytest.mark.parametrize(
    "question",
    [
        "Which gobble more than 8 GB of memory?",
        "Which have over 1000 threads?",
        "Top 5 by connections",
        "Over 80% CPU, sparing web-01",
        "web-01の接続数は？",
    ],
)
def test_a_question_that_no_call_fits_is_declined_without_a_request(fleet, question):
    assert isinstance(request(question, fleet), str)


def test_no_name_is_sent_and_the_prompt_begins_alike(fleet, result_of):
    earlier = result_of(
        Call("get_metrics", {"metric_type": "cpu", "exclude": ["web-02"], "tag": "team=payments"})
    )
    sent = request("and memory in staging, except 経理サーバー?", fleet, earlier)
    assert not [name for name in ("web-02", "payments", "staging", "経理") if name in repr(sent)]
    shared = request("top 3 by CPU", fleet).transcript[:-1]
    assert sent.transcript[: len(shared)] == shared


def test_a_choice_is_not_taken_for_a_name(fleet):
    assert "shrink" in repr(request("What can shrink?", fleet).schema)


@pytest.mark.parametrize("reply", ["", "[]", "{}", '{"call": 1}', '{"call": {"tool": "triage", "then": 1}}'])
def test_a_reply_outside_the_schema_makes_no_call(reply):
    assert constrained.calls(reply) == []


def test_the_prompts_examples_are_valid_calls():
    examples = [call for call in constrained.EXAMPLES.values() if call.tool != "none"]
    assert all(TOOLS[call.tool].validate(call.arguments) for call in examples)
