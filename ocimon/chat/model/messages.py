"""These types hold what is said to a model and what it says back, whichever API carries it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from uuid import uuid4

from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, listed

Json = dict[str, Any]

_CONTROL_TOKEN = re.compile(r"<[^<>]*+>?|\[[A-Z_]++\]")
_NAMESPACE = re.compile(r"^(?:functions?|tools?|default_api)[.:/]|:\d++$")


class ModelError(OcimonError):
    """The model gave no reply that can be used."""


class CannotCall(ModelError):
    """The server or its model has no function calling, or no room in its context for the functions."""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    given: Any
    """The arguments are kept as they came: usually JSON text, but some servers send an object or nothing."""
    extra: Json = field(default_factory=dict)
    """The server wants this back with the call. A thought signature is one example."""

    @cached_property
    def arguments(self) -> Json | None:
        """These are the parsed arguments, or None if they are not a JSON object."""
        try:
            parsed = json.loads(self.given.strip() or "{}") if isinstance(self.given, str) else self.given
        except (ValueError, RecursionError):
            return None
        return (parsed or {}) if isinstance(parsed, dict | None) else None

    @property
    def replayed(self) -> Json:
        """These are the name and arguments in a form that every server accepts back."""
        name = re.sub(r"[^A-Za-z0-9_-]", "_", self.name)[:64] or "unnamed"
        return {"name": name, "arguments": compact(self.arguments or {})}


@dataclass(frozen=True)
class ChatMessage:
    role: str
    text: str


@dataclass(frozen=True)
class ModelReply:
    text: str = ""
    calls: Sequence[ToolCall] = ()
    items: Sequence[Json] = ()
    """This is the output of the Responses API, which must be sent back as it came."""
    thinking: Mapping[str, str] = field(default_factory=dict)
    """This is the thinking of Chat Completions, by the field that carried it."""
    cut_short: bool = False
    failure: str = ""
    """This says why nothing in the reply may be used: a refusal, a filter or a broken stream."""
    input_tokens: int = 0
    cached_tokens: int = 0
    """Most servers count these among the input tokens, and some do not."""
    output_tokens: int = 0
    request_size: int = 0
    """This is the size of the request that was answered, to compare with the next one's."""


@dataclass(frozen=True)
class Step:
    """A Step holds a reply together with an output for each of its calls, so that they are never parted."""

    reply: ModelReply
    outputs: Sequence[str]

    @property
    def answered(self) -> Iterator[tuple[ToolCall, str]]:
        return zip(self.reply.calls, self.outputs, strict=True)


@dataclass(frozen=True)
class ModelRequest:
    transcript: Sequence[ChatMessage | Step]
    tools: Sequence[Json] = ()
    """Each has a `name`, a `description` and `parameters`."""
    must_call: bool = False
    schema: Json | None = None
    """The reply's text is held to this JSON schema."""
    small: bool = False
    """A small local model gets no sampling, no thinking, a short reply and a long wait."""

    @property
    def output_limit(self) -> int:
        return 400 if self.small else 4096

    @property
    def size(self) -> int:
        """This counts the bytes that every server puts in the prompt, so it leaves out calls and thinking."""
        texts = [compact(tool) for tool in self.tools]
        for entry in self.transcript:
            texts += entry.outputs if isinstance(entry, Step) else [entry.text]
        return len("".join(texts).encode(errors="replace"))


def mended(calls: Sequence[ToolCall]) -> Iterator[ToolCall]:
    """Each call gets an id of its own, and loses the control tokens and the namespace around its name."""
    taken = set()
    for call in calls:
        pieces = _CONTROL_TOKEN.split(call.name.rpartition("to=")[2])
        name = next(filter(None, map(str.strip, pieces)), call.name)
        id_ = call.id if call.id and call.id not in taken else uuid4().hex[:9]
        taken.add(id_)
        yield replace(call, id=id_, name=_NAMESPACE.sub("", name))


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def failure_of(payload: Any, *, filtered: bool, refused: bool, broken: bool) -> str:
    """This says why nothing in a reply may be used, if that is so."""
    if names := filters_fired(payload):
        return _("The provider's content filter ({names}) blocked the answer.", names=names)
    if filtered:
        return _("The provider's content filter blocked the answer.")
    if refused:
        return _("The model refused to answer.")
    return _("The model's reply broke off before its end.") if broken else ""


def filters_fired(payload: Any) -> str:
    """This names the Azure content filters that blocked something, anywhere in a reply or an error."""
    return listed(dict.fromkeys(_fired("", payload)))


def _fired(name: str, value: Any) -> list[str]:
    if isinstance(value, list):
        return [found for item in value for found in _fired(name, item)]
    if not isinstance(value, dict):
        return []
    return [name] if value.get("filtered") is True else [f for item in value.items() for f in _fired(*item)]
