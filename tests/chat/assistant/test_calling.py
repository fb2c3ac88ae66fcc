"""A model that cannot call functions is held to a schema, and each answer says how it was reached."""

import json
from datetime import timedelta

import pytest

from ocimon.chat.calling import FAILURES_TO_SWITCH, RETRY_AFTER
from tests.stand_ins.model import calls, fails, says

PLAIN = "Which instances are over 80% CPU?"
UNCLEAR = "CPU is shy o' 12%"
RIGHT = calls("get_metrics", metric_type="cpu", filter="gt", threshold=80)
UNUSABLE = [
    fails(400, "registry.example/library/gemma:2b does not support tools"),
    fails(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
    fails(500, "tools param requires --jinja flag"),
    fails(400, "Function calling is not supported for this model."),
    says("Sure! Which region?"),
    says('{"name": "get_metrics", "arguments": {"metric_type": "memory"}}'),
    calls("get_metrics", metric_type="everything"),
]


def allowed(request):
    """These are the replies that the request's schema allows."""

    def only_value(schema):
        if "enum" in schema:
            return schema["enum"][0]
        return {key: only_value(part) for key, part in schema["properties"].items()}

    options = request.body["response_format"]["json_schema"]["schema"]["properties"]["call"]["anyOf"]
    return [only_value(option) for option in options]


def picks(**wanted):
    return lambda r: says(json.dumps({"call": next(c for c in allowed(r) if wanted.items() <= c.items())}))


def test_one_reply_in_words_changes_nothing(connect, model):
    model.will(*[says("Sure! Which region?"), RIGHT] * FAILURES_TO_SWITCH)
    assistant = connect()
    answers = [assistant.ask(PLAIN) for _ in range(2 * FAILURES_TO_SWITCH)]
    assert [answer.answered_by for answer in answers] == ["built-in", "model"] * FAILURES_TO_SWITCH
    assert {answer.results[0].total for answer in answers} == {2}
    assert "called no function" in answers[0].notice and not assistant.limitation


@pytest.mark.parametrize("unusable", UNUSABLE)
def test_repeated_failures_change_the_mode_until_functions_work_again(connect, model, clock, unusable):
    model.default, assistant = unusable, connect()
    for _ in range(FAILURES_TO_SWITCH):
        assert not assistant.limitation
        answer = assistant.ask(PLAIN)
        assert (answer.results[0].total, answer.answered_by, bool(answer.notice)) == (2, "built-in", True)
    assert "3 times in a row" in assistant.limitation
    clock.now += RETRY_AFTER - timedelta(seconds=1)
    spared = assistant.ask(PLAIN)
    assert spared.exchanges == [] and "nothing to decide" in spared.method
    clock.now += timedelta(seconds=1)
    model.default = RIGHT
    assert (assistant.ask(PLAIN).answered_by, assistant.limitation) == ("model", "")


def test_a_hosted_model_is_never_moved(connect, model):
    model.default = says("Sure! Which region?")
    assistant = connect(OCIMON_PROVIDER="openai", OPENAI_API_KEY="sk-test")
    assert {len(assistant.ask(PLAIN).exchanges) for _ in range(FAILURES_TO_SWITCH + 1)} == {1}
    assert not assistant.limitation


def test_a_small_model_decides_what_an_unknown_word_means(connect, model):
    model.will(picks(filter="lt"))
    answer = connect(OCIMON_CALLS="Constrained").ask(f"{UNCLEAR} except batch-01")
    [request] = model.requests
    assert {call.get("threshold") for call in allowed(request)} == {12, None}
    assert (answer.results[0].total, answer.answered_by) == (3, "model")
    assert "closest readings" in answer.method and "over 12%" in answer.choices[0].question
    assert request.body["temperature"] == 0
    assert "tools" not in request.body and "batch-01" not in request.text


@pytest.mark.parametrize(
    "reply", [picks(tool="none"), says(""), says("[]"), says('{"call": {"tool": "rightsize"}}')]
)
def test_a_reply_that_picks_no_reading_leaves_the_choice_to_the_user(connect, model, reply):
    model.will(reply)
    answer = connect(OCIMON_CALLS="constrained").ask(UNCLEAR)
    assert (answer.results, answer.answered_by) == ([], "built-in")
    assert any("under 12%" in choice.question for choice in answer.choices)


def test_a_small_model_comments_once(connect, model):
    model.will(says("instance_1 is at 7%. This may be a busy loop. Check its processes."))
    answer = connect(OCIMON_CALLS="constrained").ask("CPU of web-01?", explain=True)
    assert (answer.commentary, answer.next_steps) == ("This may be a busy loop.", "Check its processes.")
    assert "93.4%" in answer.answer and "web-01" not in model.requests[0].text
