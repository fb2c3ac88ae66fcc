"""This module turns a recorded request to the model, of either API, into text that a person can read."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from textwrap import indent
from typing import Any

from ocimon.core.i18n import _

_CALL = re.compile(r"^([\w.-]+)\((\{.*\})\)$", re.MULTILINE)
_INDENT = "  "


@dataclass(frozen=True)
class Part:
    """A Part is a message, a function call or its result."""

    label: str
    text: str


@dataclass(frozen=True)
class ReadableRequest:
    parts: list[Part] = field(default_factory=list)
    tools: str = ""
    options: str = ""


def read_request(sent: str) -> ReadableRequest:
    """A request of no known form is one part, as it was sent."""
    try:
        body = dict(json.loads(sent))
        items, tools = body.pop("messages", None) or body.pop("input"), body.pop("tools", [])
        names: dict[str, str] = {}
        parts = [part for item in items for part in _parts(item, names)]
        definitions = "\n\n".join(_outline(tool.get("function", tool)) for tool in tools)
        return ReadableRequest(parts, definitions, _outline(body))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ReadableRequest([Part(_("Request"), sent)])


def read_reply(received: str) -> str:
    """A reply is recorded as its text, and then a line for each call."""
    return _CALL.sub(lambda call: f"{call[1]}\n{indent(_pretty(call[2]), _INDENT)}", _pretty(received))


def _parts(item: dict[str, Any], names: dict[str, str]) -> Iterator[Part]:
    """`names` gathers the function of each call, since a result gives only the call's id."""
    if item.get("type") == "function_call":
        yield _call(item["call_id"], item, names)
    elif call_id := item.get("tool_call_id") or item.get("call_id"):
        label = _("Result of {function}", function=names.get(call_id, call_id))
        yield Part(label, _text(item.get("output") or item.get("content")))
    elif item.get("type") == "reasoning":
        summary = _text(item.get("summary"))
        yield Part(_("The model's reasoning"), summary or _("It is encrypted, and is sent back as it came."))
    else:
        if reasoning := item.get("reasoning_content") or item.get("reasoning"):
            yield Part(_("The model's reasoning"), _text(reasoning))
        if text := _text(item.get("content")):
            roles = {
                "system": _("Instructions (system)"),
                "user": _("User"),
                "assistant": _("Model (assistant)"),
            }
            yield Part(roles.get(item["role"], item["role"]), text)
        for call in item.get("tool_calls") or ():
            yield _call(call["id"], call["function"], names)


def _call(call_id: str, function: dict[str, Any], names: dict[str, str]) -> Part:
    names[call_id] = function["name"]
    return Part(_("Call of {function}", function=function["name"]), _pretty(function["arguments"]))


def _text(content: str | list[dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part.get("text") or _outline(part) for part in content)
    return _pretty(content or "")


def _pretty(text: str) -> str:
    """Text that is a JSON object or array is outlined, and any other is left as it is."""
    try:
        value = json.loads(text)
        return _outline(value) if isinstance(value, dict | list) else text
    except (ValueError, RecursionError):
        return text


def _outline(value: Any) -> str:
    """Unlike indented JSON, an outline has real line breaks in its strings, and keeps a row on one line."""
    if isinstance(value, str):
        return value
    if not _is_block(value):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, list):
        return "\n".join("- " + indent(_outline(item), _INDENT).removeprefix(_INDENT) for item in value)
    return "\n".join(
        f"{key}:\n{indent(_outline(item), _INDENT)}" if _is_block(item) else f"{key}: {_outline(item)}"
        for key, item in value.items()
    )


def _is_block(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict | list) or _is_block(item) for item in value)
    return "\n" in value if isinstance(value, str) else isinstance(value, dict) and bool(value)
