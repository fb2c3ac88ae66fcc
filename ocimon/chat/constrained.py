"""This module gets a query from a model that is too small to call functions well, or whose server cannot.

The reply is held to a JSON schema that allows only the built-in reader's closest readings, so the model
can drop or reverse nothing. It decides which reading the question means, or that it means none.
"""

import json
from collections.abc import Sequence
from functools import cache
from itertools import islice
from zlib import crc32

from ocimon.chat.answer import Call
from ocimon.chat.model.messages import ChatMessage, Json, ModelRequest, compact
from ocimon.chat.privacy.handles import Handles
from ocimon.chat.reader.reading import Option
from ocimon.tools.registry import TOOLS

_NONE = [Call("none", {})]
_UNANSWERABLE = ("What's the capital of Peru?", "Who built the CPU in instance_1?", "おすすめの映画を教えて")
_EXAMPLES_OF_A_TOOL = 2


def request(allowed: Sequence[Option], handles: Handles) -> ModelRequest:
    replies = [_reply(calls, handles) for calls in (*(option.calls for option in allowed), _NONE)]
    schema = _closed({"call": {"anyOf": [_schema(reply) for reply in replies]}})
    return ModelRequest([*_preamble(), ChatMessage("user", handles.question)], schema=schema, small=True)


def chosen(reply: str, allowed: Sequence[Option], handles: Handles) -> Sequence[Call]:
    """There are no calls in a reply that declines, or that the schema would not have allowed."""
    try:
        given = json.loads(reply)
    except (ValueError, RecursionError):
        return []
    return next((calls for calls, _ in allowed if given == {"call": _reply(calls, handles)}), [])


@cache
def _preamble() -> list[ChatMessage]:
    """The examples are mixed, since a small model would carry on a run of one tool.

    Their order is fixed so that a server can cache them: reading the prompt is most of such a model's time.
    """
    tools = "\n".join(
        f"{name}: {tool.description.split('. ')[0].rstrip('.')}." for name, tool in TOOLS.items()
    )
    system = f"Choose the query that answers a question about servers.\n{tools}\nnone: Anything else."
    shown = {
        text: {"tool": name, **given}
        for name, tool in TOOLS.items()
        for text, given in islice(tool.examples.items(), _EXAMPLES_OF_A_TOOL)
    } | {text: {"tool": _NONE[0].tool} for text in _UNANSWERABLE}
    messages = [ChatMessage("system", system)]
    for text in sorted(shown, key=lambda text: crc32(text.encode())):
        messages += [ChatMessage("user", text), ChatMessage("assistant", compact({"call": shown[text]}))]
    return messages


def _reply(calls: Sequence[Call], handles: Handles) -> Json:
    """A further call stands under `then`."""
    call, *rest = calls
    return {"tool": call.tool, **handles.arguments(call.arguments)} | (
        {"then": _reply(rest, handles)} if rest else {}
    )


def _schema(reply: Json) -> Json:
    """This schema allows only the reply."""
    return _closed({key: _schema(value) if key == "then" else _only(value) for key, value in reply.items()})


def _only(value: object) -> Json:
    kind = "string" if isinstance(value, str) else "array" if isinstance(value, list) else "number"
    return {"type": kind, "enum": [value]}


def _closed(properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
