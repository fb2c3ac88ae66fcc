"""A scripted model server on loopback, speaking Chat Completions and Responses.

    with ModelStandIn(calls("get_metrics", metric_type="cpu"), says("All is calm.")) as model:
        ...  # point ocimon at it with `model.environment`, then look at `model.requests`

Each request takes the next reply of the script, or `model.default` once the script has run out. A reply may
be a function of the request. Like the real APIs, the server refuses a history that is not valid.
"""

import json
import re
import select
import threading
import time
from collections import deque
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from tests.stand_ins.network import trickle

USAGE = {"input": 100, "output": 20}


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple = ()
    """Pairs of a name and its arguments: a dict, or text to send as it is."""
    finish: str | None = None
    delay: float = 0
    """Seconds of silence before the first byte."""
    trickles: str = ""
    """The part that never ends: "headers" or "body"."""
    streamed: bool = True
    prompt_tokens: int = USAGE["input"]
    cached_tokens: int = 0
    status: int = 200
    body: bytes | None = None
    """Sent as it is, in place of all the above."""
    headers: dict = field(default_factory=dict)

    def __add__(self, other):
        return replace(self, text=self.text + other.text, calls=self.calls + other.calls)

    def but(self, **changes):
        return replace(self, **changes)


def calls(tool, /, **arguments):
    """One function call. Add replies together for parallel calls."""
    return Reply(calls=((tool, arguments),))


def says(text):
    return Reply(text=text)


def raw(body, content_type="application/json", status=200, **headers):
    return Reply(status=status, body=body.encode(), headers={"Content-Type": content_type, **headers})


def fails(status, message="The server had an error.", headers=None, **error):
    return raw(json.dumps({"error": {"message": message, **error}}), status=status, **(headers or {}))


def streams(*events):
    return raw("".join(f"data: {json.dumps(event)}\n\n" for event in events), "text/event-stream")


def recording(path, status=200):
    kind = "text/event-stream" if path.suffix == ".sse" else "application/json"
    return Reply(status=status, body=path.read_bytes(), headers={"Content-Type": kind})


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    """With names in lower case."""
    content: bytes

    @property
    def body(self):
        return json.loads(self.content)

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def messages(self):
        return self.body.get("messages") or self.body["input"]

    @property
    def question(self):
        return [message["content"] for message in self.messages if message.get("role") == "user"][-1]

    @property
    def outputs(self):
        """What the functions returned, oldest first."""
        returned = [m for m in self.messages if m.get("role") == "tool" or "output" in m]
        return [message.get("output") or message["content"] for message in returned]


class ModelStandIn:
    def __init__(self, *script, default=None):
        self.script = deque(script)
        self.default = default or fails(400, "The script has run out.")
        self.requests = []
        self.refusals = []
        """Why requests were refused as invalid."""
        self.hung_up = threading.Event()
        """Set when a client leaves during a delay, a trickle or a long body."""
        self._closing = threading.Event()
        self._ids = count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.port = self._server.server_port
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/v1"
        self.environment = {"OPENAI_BASE_URL": self.url, "OCIMON_MODEL": "stand-in"}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def will(self, *replies):
        self.script.extend(replies)

    def _reply_to(self, request):
        self.requests.append(request)
        responses = request.path.endswith("/responses")
        if fault := next((_responses_faults if responses else _chat_faults)(request.body), None):
            self.refusals.append(fault)
            return fails(400, fault, type="invalid_request_error")
        try:
            reply = self.script.popleft()
        except IndexError:
            reply = self.default
        reply = reply(request) if callable(reply) else reply
        if reply.body is not None:
            return reply
        made = [
            (f"call_{next(self._ids)}", name, given if isinstance(given, str) else json.dumps(given))
            for name, given in reply.calls
        ]
        whole, events = (_as_response if responses else _as_completion)(reply, made)
        encoded = (
            streams(*events) if reply.streamed and request.body.get("stream") else raw(json.dumps(whole))
        )
        return encoded.but(delay=reply.delay, trickles=reply.trickles)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        stand_in = self.server.stand_in
        content = self.rfile.read(int(self.headers["Content-Length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = stand_in._reply_to(Request(self.path, headers, content))
        if reply.trickles:
            try:
                trickle(self.wfile, reply.trickles, stand_in._closing)
            except ConnectionError:
                stand_in.hung_up.set()
            return
        due = time.monotonic() + reply.delay
        watch = select.poll()  # select() refuses the high descriptors of a long test run.
        watch.register(self.connection, select.POLLIN)
        while time.monotonic() < due and not stand_in._closing.is_set():
            if watch.poll(20):
                stand_in.hung_up.set()
                return
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": len(reply.body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        try:
            self.wfile.write(reply.body)
        except ConnectionError:
            stand_in.hung_up.set()

    def log_message(self, *_):
        pass


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _as_completion(reply, made):
    finish = reply.finish or ("tool_calls" if made else "stop")
    usage = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": USAGE["output"]}
    usage["prompt_tokens_details"] = {"cached_tokens": reply.cached_tokens}
    tool_calls = [
        {"id": id_, "type": "function", "function": {"name": name, "arguments": arguments}}
        for id_, name, arguments in made
    ]
    message = {"role": "assistant", "content": reply.text or None, "tool_calls": tool_calls or None}
    deltas = [{"content": half} for half in _halves(reply.text)]
    for index, (id_, name, arguments) in enumerate(made):
        parts = [{"id": id_, "type": "function", "function": {"name": name}}]
        parts += [{"function": {"arguments": half}} for half in _halves(arguments)]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage}, [
        *({"choices": [{"index": 0, "delta": delta}]} for delta in deltas),
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        {"choices": [], "usage": usage},
    ]


def _as_response(reply, made):
    output = [
        {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "name": name, "arguments": arguments}
        for id_, name, arguments in made
    ]
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        output.insert(0, {"type": "message", "id": "msg_1", "role": "assistant", "content": content})
    reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(reply.finish)
    whole = {
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "output": output,
        "usage": {
            "input_tokens": reply.prompt_tokens,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens},
            "output_tokens": USAGE["output"],
        },
    }
    done = [{"type": "response.output_item.done", "item": item} for item in output]
    return whole, [*done, {"type": f"response.{whole['status']}", "response": whole}]


def _call_faults(id_, name, arguments):
    if not id_:
        yield "A function call has no id."
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        yield f"The function name {name!r} does not match the pattern."
    try:
        if not isinstance(json.loads(arguments), dict):
            yield "A function call's arguments are not an object."
    except (TypeError, ValueError):
        yield "A function call's arguments are not JSON text."


def _option_faults(body):
    for option in ("parallel_tool_calls", "tool_choice"):
        if option in body and not body.get("tools"):
            yield f"'{option}' is only allowed when 'tools' are specified."


def _chat_faults(body):
    yield from _option_faults(body)
    waiting = []
    for message in body["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] in waiting:
                waiting.remove(message["tool_call_id"])
            else:
                yield "A message with role 'tool' must answer a preceding message with 'tool_calls'."
            continue
        if waiting:
            break
        if message.get("content") is None and not message.get("tool_calls"):
            yield "A message has neither content nor 'tool_calls'."
        for call in message.get("tool_calls", ()):
            yield from _call_faults(call["id"], call["function"]["name"], call["function"]["arguments"])
            if call["id"] in waiting:
                yield "Two function calls have one id."
            waiting.append(call["id"])
    if waiting:
        yield "A message with 'tool_calls' must be followed by a 'tool' message for each of them."


def _responses_faults(body):
    yield from _option_faults(body)
    items, waiting = body["input"], []
    for item, following in zip(items, [*items[1:], {}], strict=True):
        if None in item.values():
            yield "An input item has a null field."
        match item.get("type"):
            case "reasoning" if body.get("store") is False and not item.get("encrypted_content"):
                yield f"Item '{item['id']}' not found. Items are not persisted when `store` is false."
            case "reasoning" if following.get("type") not in ("function_call", "message", "reasoning"):
                yield f"Item '{item['id']}' was provided without its required following item."
            case "function_call":
                yield from _call_faults(item["call_id"], item["name"], item["arguments"])
                waiting.append(item["call_id"])
            case "function_call_output" if item["call_id"] in waiting:
                waiting.remove(item["call_id"])
            case "function_call_output":
                yield "No function call was found for a function call output."
    if waiting:
        yield "No output was found for a function call."
