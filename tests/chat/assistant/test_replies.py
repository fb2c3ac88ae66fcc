"""Real servers' replies, and the faults reported of them, read through the real SDK."""

import gzip
import json
import time

import pytest

from ocimon.chat.model.client import ModelClient
from ocimon.chat.model.messages import CannotCall, ChatMessage, ModelError, ModelRequest, Step
from ocimon.chat.model.providers import Provider
from tests.stand_ins.model import Reply, calls, fails, raw, recording, says, streams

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


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("context_length_exceeded", "does not fit the model's context"),
        ("insufficient_quota", "out of quota"),
        ("content_filter", "blocked the answer"),
    ],
)
def test_a_failure_inside_a_stream_is_explained_as_any_other(send, code, words):
    failed = {"status": "failed", "error": {"code": code, "message": "No."}}
    with pytest.raises(ModelError, match=words):
        send(streams({"type": "response.failed", "response": failed}), api="responses")


def test_responses_calls_that_share_an_id_get_their_own(send):
    output = [{"type": "function_call", "call_id": "c", "name": name, "arguments": "{}"} for name in "ab"]
    reply = send(streams({"type": "response.completed", "response": {"output": output}}), api="responses")
    assert len({call.id for call in reply.calls}) == 2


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
        [part("a", {"x": 1}, index=0), part(arguments="", index=0), part("b", "{}", index=1)],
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


def deltas(*given, finish="stop"):
    return streams(*({"choices": [{"delta": d}]} for d in given), {"choices": [{"finish_reason": finish}]})


@pytest.fixture
def client(model):
    return ModelClient(Provider("compatible", model.url, "any", "chat", lambda *_: {}))


@pytest.fixture(params=["chat", "responses"])
def either(request, model):
    return ModelClient(Provider("compatible", model.url, "any", request.param, lambda *_: {}))


def test_content_may_be_a_list_of_parts(send):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Is it 99%?"}]}
    call = {"tool_calls": [part("a", "{}", id="1")]}
    reply = send(deltas({"content": [thinking, {"type": "text", "text": "Ca"}]}, {"content": "lm."}, call))
    assert (reply.text, made(reply)) == ("Calm.", [("a", {})])


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_thinking_goes_back_in_its_own_field_until_it_is_refused(client, model, field):
    model.will(deltas({field: "A count "}, {field: "is wanted."}, {"tool_calls": [part("a", "{}", id="1")]}))
    request = ModelRequest([HELLO, Step(client.send(ModelRequest([HELLO]), []), ["done"])])
    model.will(fails(400, f"The {field} must be passed back."), fails(400, f"'{field}' is unsupported"))
    model.default = says("Fine.")
    with pytest.raises(ModelError, match="passed back"):
        client.send(request, [])
    assert [client.send(request, []).text for _ in range(2)] == ["Fine."] * 2
    assert [r.messages[1].get(field) for r in model.requests[1:]] == ["A count is wanted."] * 2 + [None] * 2


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(
    "written",
    [
        "get_metrics<|channel|>commentary",
        "functions.get_metrics",
        "functions.get_metrics:0",
        "[TOOL_CALLS]get_metrics[ARGS]",
        "<|channel|>commentary to=functions.get_metrics <|constrain|>json",
        "<tool_call>\nget_metrics",
    ],
)
def test_control_tokens_are_not_part_of_a_name(send, written, api):
    assert made(send(calls(written, top=3), api=api)) == [("get_metrics", {"top": 3})]


def test_only_constrained_calls_turn_thinking_off_and_none_samples(client, model):
    model.default = says("Fine.")
    for small in (True, False):
        client.send(ModelRequest([HELLO], small=small), [])
    options = ("temperature", "reasoning_effort", "chat_template_kwargs")
    assert [[request.body.get(option) for option in options] for request in model.requests] == [
        [0, "none", {"enable_thinking": False}],
        [0, None, None],
    ]


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ("reasoning_effort", "Harmony does not support reasoning_effort='none'"),
        ("reasoning_effort", 'invalid think value: "none"'),
        ("chat_template_kwargs", "property 'chat_template_kwargs' is unsupported"),
        ("temperature", "invalid temperature: only 1 is allowed for this model"),
    ],
)
def test_only_the_refused_option_is_dropped(client, model, option, complaint):
    model.default = lambda request: fails(400, complaint) if option in request.body else says("Fine.")
    for _ in range(2):
        client.send(ModelRequest([HELLO], small=True), [])
    first, *later = (request.body.keys() for request in model.requests)
    assert later == [first - {option}] * 2


def test_a_model_that_must_think_is_asked_to_think_little(model):
    model.will(
        fails(400, "'none' is not supported with this model.", param="reasoning.effort"), says("Fine.")
    )
    client = ModelClient(Provider("openai", model.url, "any", "responses", lambda *_: {}))
    client.send(ModelRequest([HELLO], small=True), [])
    assert [request.body["reasoning"]["effort"] for request in model.requests] == ["none", "low"]


@pytest.mark.parametrize(
    "delta",
    [{"reasoning": "Hm."}, {"content": "<think>Hm."}, {"reasoning_content": "Hm.", "content": '{"ca'}],
)
def test_thinking_that_uses_up_a_constrained_call_is_named(client, model, delta):
    model.will(deltas(delta, finish="length"))
    with pytest.raises(ModelError, match="thinking used up its 400 tokens"):
        client.send(ModelRequest([HELLO], schema={"type": "object"}, small=True), [])


TOOLS = [{"name": "a", "description": "Four " * 3000, "parameters": {}}]
LONG = ModelRequest([HELLO], TOOLS)


@pytest.mark.parametrize(("counted", "cached"), [(2048, 0), (2050, 2049), (1500, 0)])
def test_a_prompt_that_was_cut_in_silence_is_noticed(either, model, counted, cached):
    model.will(calls("a").but(prompt_tokens=counted, cached_tokens=cached))
    exchanges = []
    with pytest.raises(CannotCall, match=f"only {counted:,} tokens.*OLLAMA_CONTEXT_LENGTH"):
        either.send(LONG, exchanges)
    assert exchanges[0].input_tokens == counted


def two_steps(client, model, first, second):
    model.will(calls("a").but(**first), says("Fine.").but(**second))
    step = Step(client.send(LONG, []), ["12.5," * 800])
    return client.send(ModelRequest([HELLO, step], TOOLS), [])


def test_messages_that_were_dropped_from_a_later_step_are_noticed(client, model):
    with pytest.raises(CannotCall, match="only 3,700 tokens"):
        two_steps(client, model, {"prompt_tokens": 3600}, {"prompt_tokens": 3700})


@pytest.mark.parametrize(
    ("first", "second", "cached"),
    [(3600, 5600, 0), (4096, 6000, 0), (0, 0, 0), (3600, 1900, 0), (12, 1900, 0), (3600, 3000, 3600)],
    ids=["whole", "round", "uncounted", "cold cache", "warm cache", "cache apart"],
)
def test_a_prompt_that_fitted_raises_no_alarm(either, model, first, second, cached):
    counts = {"prompt_tokens": first}, {"prompt_tokens": second, "cached_tokens": cached}
    assert two_steps(either, model, *counts).text == "Fine."


@pytest.mark.parametrize(
    "refusal",
    [
        fails(400, "Too long.", type="exceed_context_size_error"),
        fails(400, "This model's maximum context length is 4096 tokens."),
        fails(400, "The prompt (length 5000) is longer than the maximum model length of 4096."),
    ],
)
def test_an_overflow_gives_up_functions_only_if_they_were_offered(client, model, refusal):
    model.default = refusal
    for request in (LONG, ModelRequest([HELLO], small=True)):
        with pytest.raises(ModelError, match="OLLAMA_CONTEXT_LENGTH") as raised:
            client.send(request, [])
        assert isinstance(raised.value, CannotCall) == bool(request.tools)


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize("kind", ["text/event-stream", "application/json"])
@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_a_huge_reply_is_not_read_to_its_end(client, model, status, kind, encoding):
    body = b"data: " + b"a" * 30_000_000
    headers = {"Content-Type": kind, "Content-Encoding": encoding}
    model.will(
        Reply(status=status, headers=headers, body=gzip.compress(body, 1) if encoding == "gzip" else body)
    )
    exchanges = []
    with pytest.raises(ModelError, match="larger than 4 MB"):
        client.send(ModelRequest([HELLO]), exchanges)
    assert [exchange.received for exchange in exchanges] == ["The model's reply is larger than 4 MB."]
    assert encoding == "gzip" or model.hung_up.wait(5)


def test_a_compressed_reply_is_read(send):
    plain = deltas({"content": "Calm."})
    packed = plain.but(body=gzip.compress(plain.body), headers=plain.headers | {"Content-Encoding": "gzip"})
    assert send(packed).text == "Calm."


@pytest.mark.parametrize("streamed", [True, False])
@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (calls("a", name="x" * 16_000), "calls is longer than 16,000"),
        (Reply(calls=(("a", {}),) * 33), "more than 32 calls"),
        (says("x" * 64_001), "reply is longer than 64,000"),
    ],
)
def test_each_part_of_a_reply_has_a_limit(either, model, reply, words, streamed):
    model.will(reply.but(streamed=streamed))
    with pytest.raises(ModelError, match=words):
        either.send(ModelRequest([HELLO]), [])


def test_the_record_of_a_reply_is_bounded(client, model):
    model.will(says("x" * 60_000))
    exchanges = []
    assert len(client.send(ModelRequest([HELLO]), exchanges).text) == 60_000
    assert exchanges[0].received == "x" * 20_000 + "…"


@pytest.mark.parametrize("unit", ["<think>", "<", "[A", ":1", "unknown ", "tool_", "sk-", "!"])
def test_long_repeated_text_is_read_quickly(client, model, unit):
    text = f"unknown {unit * (400_000 // len(unit))}x"
    began = time.process_time()
    for reply in (says(f"{text}</think>{'x' * 64_001}"), calls(text, given=text), fails(400, text)):
        model.will(reply)
        with pytest.raises(ModelError):
            client.send(LONG, [])
    assert time.process_time() - began < 5


@pytest.mark.parametrize(
    "body", ["[" * 100_000, json.dumps({"usage": {"prompt_tokens": float("inf")}})], ids=len
)
def test_json_that_no_server_means_is_not_a_reply(send, body):
    with pytest.raises(ModelError, match="not a model's reply"):
        send(raw(body))
