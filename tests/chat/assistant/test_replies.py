"""Real servers' replies, and the faults reported of them, read through the real SDK."""

import pytest

from ocimon.chat.model.client import ModelClient
from ocimon.chat.model.messages import ChatMessage, ModelError, ModelRequest, Step
from ocimon.chat.model.providers import Provider
from tests.stand_ins.model import recording, says, streams

HELLO = ChatMessage("user", "Hello")
CALLS = {
    "openai_chat_parallel_tools.sse": [
        ("GetWeatherArgs", {"city": "Edinburgh", "country": "GB", "units": "c"}),
        ("get_stock_price", {"ticker": "AAPL", "exchange": "NASDAQ"}),
    ],
    "openai_responses_tool_call.sse": [("get_capital", {"country": "PotatoLand"})],
    "ollama_chat_tool_call.json": [("final_result", {"city": "Paris", "country": "France"})],
    "vllm_chat_tool_call_finish_stop.sse": [("open_locker", {"number": 7})],
    "gemini_chat_empty_call_id.json": [("get_current_time", {})],
    "gateway_chat_repeated_id_no_finish.sse": [("llm_version", {})],
}
FAILURES = {
    "azure_chat_async_filter.sse": r"\(custom_blocklists\) blocked the answer",
    "llamacpp_chat_error_midstream.sse": "peg-native format",
    "openai_chat_refusal.sse": "refused",
    "openai_responses_400_orphan_reasoning.json": "required following item",
}


@pytest.fixture
def send(model):
    def send(reply, *transcript, api="chat"):
        model.will(reply)
        connection = ModelClient(Provider("compatible", model.url, "any", api, lambda *_: {}))
        return connection.send(ModelRequest([HELLO, *transcript]), [])

    return send


@pytest.fixture
def replay(send, shared):
    def replay(name):
        reply = recording(shared / "recordings/llm" / name, 400 if "400" in name else 200)
        return send(reply, api="responses" if "responses" in name else "chat")

    return replay


def fragments(*parts, finish="tool_calls"):
    chunks = [{"choices": [{"delta": {"tool_calls": [part]}}]} for part in parts]
    return streams(*chunks, {"choices": [{"delta": {}, "finish_reason": finish}]})


def part(name=None, arguments=None, **more):
    return {"function": {"name": name, "arguments": arguments}, **more}


def made(reply):
    return [(call.name, call.arguments) for call in reply.calls]


@pytest.mark.parametrize("name", CALLS)
def test_recorded_calls_are_read_and_can_be_sent_back(replay, send, name):
    reply = replay(name)
    assert made(reply) == CALLS[name]
    assert reply.input_tokens > 0
    step = Step(reply, ["done"] * len(reply.calls))
    assert send(says("Fine."), step, api="responses" if "responses" in name else "chat").text == "Fine."


@pytest.mark.parametrize("name", FAILURES)
def test_recorded_failures_say_why(replay, name):
    with pytest.raises(ModelError, match=FAILURES[name]):
        replay(name)


def test_recorded_texts(replay):
    assert replay("openai_chat_length.sse").cut_short
    final = replay("openai_responses_final_answer.sse")
    assert ("Potato" in final.text, final.cut_short, final.output_tokens) == (True, False, 16)


def test_responses_output_goes_back_in_order(replay, send, model):
    reply = replay("openai_responses_tool_call.sse")
    send(says("Fine."), Step(reply, ["done"]), api="responses")
    reasoning, message, call, output = model.requests[-1].messages[1:]
    assert reasoning["encrypted_content"] == reply.items[0]["encrypted_content"]
    assert message["phase"] == "commentary"
    assert (call["id"][:3], call["call_id"]) == ("fc_", output["call_id"])


def test_reasoning_without_its_content_is_not_sent_back(send, model):
    output = [
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": None},
        {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "a", "arguments": "{}"},
    ]
    reply = send(streams({"type": "response.completed", "response": {"output": output}}), api="responses")
    send(says("Fine."), Step(reply, ["done"]), api="responses")
    assert "rs_1" not in model.requests[-1].text
    assert "fc_1" not in model.requests[-1].text


@pytest.mark.parametrize(
    "event",
    [
        {"type": "error", "code": "server_error", "message": "It fell over."},
        {"type": "response.failed", "response": {"status": "failed", "error": {"message": "It fell over."}}},
    ],
)
def test_a_failure_inside_a_responses_stream(send, event):
    with pytest.raises(ModelError, match="It fell over"):
        send(streams(event), api="responses")


@pytest.mark.parametrize("finish", ["tool_calls", "stop", None])
@pytest.mark.parametrize(
    "parts",
    [
        [part("a", '{"x":1}', index=0, id="1"), part("b", "{}", index=0, id="2")],
        [part("a", '{"x":1}', index=0, id=""), part("b", "{}", index=0, id="")],
        [part("a", '{"x":', id="1"), part(arguments="1}"), part("b", "{}", id="2")],
        [
            part("a", '{"x":', index=0, id="1"),
            part("b", "{}", index=1, id="1"),
            part(arguments="1}", index=0),
        ],
        [part("a", {"x": 1}, index=0), part("b", "null", index=1)],
    ],
)
def test_two_calls_stay_two_however_they_are_streamed(send, parts, finish):
    reply = send(fragments(*parts, finish=finish))
    assert made(reply) == [("a", {"x": 1}), ("b", {})]
    assert len({call.id for call in reply.calls} - {"", None}) == 2


def test_a_stream_that_ends_inside_a_call_is_a_failure(send):
    with pytest.raises(ModelError, match="broke off"):
        send(fragments(part("a", '{"x":', index=0, id="1"), finish=None))


def test_the_older_function_call_field(send):
    delta = {"function_call": {"name": "a", "arguments": "{}"}}
    assert made(send(streams({"choices": [{"delta": delta, "finish_reason": "function_call"}]}))) == [
        ("a", {})
    ]


def test_a_thought_signature_goes_back(send, model):
    signature = {"google": {"thought_signature": "opaque"}}
    reply = send(fragments(part("a", "{}", id="1", extra_content=signature)))
    send(says("Fine."), Step(reply, ["done"]))
    assert model.requests[-1].messages[1]["tool_calls"][0]["extra_content"] == signature


@pytest.mark.parametrize("text", ["<think>Is it 99%?</think>Calm.", "Is it 99%?</think> Calm."])
def test_thinking_is_not_part_of_the_text(send, text):
    assert send(says(text)).text == "Calm."
