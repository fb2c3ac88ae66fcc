"""What was sent to the model can be read, whichever API carried it."""

import pytest

from ocimon.chat.model.messages import compact
from ocimon.ui.widgets.sent_text import Part, read_reply, read_request

CALL = {"name": "get_metrics", "arguments": '{"metric_type":"cpu","instances":["a","b"]}'}
TOOL = {"name": "triage", "description": "Finds trouble.\nUse it first."}
OUTPUT = '{"summary":"高い\\n2台","rows":[["a",93.4],["b",null]]}'
OPENING = [{"role": "system", "content": "One.\nTwo."}, {"role": "user", "content": "CPU?"}]
COMPLETIONS = {
    "messages": [
        *OPENING,
        {"role": "assistant", "content": "Looking.", "tool_calls": [{"id": "1", "function": CALL}]},
        {"role": "tool", "tool_call_id": "1", "content": OUTPUT},
    ],
    "tools": [{"type": "function", "function": TOOL}],
}
RESPONSES = {
    "input": [
        *OPENING,
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Looking."}]},
        {"type": "function_call", "call_id": "1", **CALL},
        {"type": "function_call_output", "call_id": "1", "output": OUTPUT},
    ],
    "tools": [{"type": "function", **TOOL}],
}


@pytest.mark.parametrize("body", [COMPLETIONS, RESPONSES])
def test_a_request_is_its_messages_by_role(body):
    request = read_request(compact(body | {"model": "small"}))
    assert request.parts == [
        Part("Instructions (system)", "One.\nTwo."),
        Part("User", "CPU?"),
        Part("Model (assistant)", "Looking."),
        Part("Call of get_metrics", 'metric_type: cpu\ninstances: ["a", "b"]'),
        Part("Result of get_metrics", 'summary:\n  高い\n  2台\nrows:\n  - ["a", 93.4]\n  - ["b", null]'),
    ]
    assert request.tools.endswith("name: triage\ndescription:\n  Finds trouble.\n  Use it first.")
    assert request.options == "model: small"


@pytest.mark.parametrize("sent", ["", "[1]", "{}", '{"messages":[7]}', "[" * 5000])
def test_a_request_of_no_known_form_is_shown_as_it_is(sent):
    assert read_request(sent).parts == [Part("Request", sent)]


def test_a_replys_calls_are_outlined_and_its_words_left_alone():
    received = 'Looking (now).\ntriage({"pool":"web"})\ntriage({broken})'
    assert read_reply(received) == "Looking (now).\ntriage\n  pool: web\ntriage\n  {broken}"
