"""These types hold what is said to a model and what it says back, whichever API carries it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from ocimon.core.errors import OcimonError
from ocimon.core.i18n import N_, _, listed

Json = dict[str, Any]

REFUSED = N_("The model refused to answer.")
BROKEN_OFF = N_("The model's reply broke off before its end.")
_BLOCKED = {
    "question": (
        N_("The provider's content filter blocked the question."),
        N_("The provider's content filter ({names}) blocked the question."),
    ),
    "answer": (
        N_("The provider's content filter blocked the answer."),
        N_("The provider's content filter ({names}) blocked the answer."),
    ),
}
_CONTROL_TOKEN = re.compile(r"<[^<>]*+>?|\[[A-Z_]++\]")
_NAMESPACE = re.compile(r"^(?:functions?|tools?|default_api)[.:/]|:\d++$")


class ModelError(OcimonError):
    """The model gave no reply that can be used."""


class CannotCall(ModelError):
    """The server or its model has no function calling."""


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


def tool_name(written: str) -> str:
    """This is a function's name without the control tokens and the namespace that a server left on it."""
    pieces = _CONTROL_TOKEN.split(written.rpartition("to=")[2])
    name = next(filter(None, map(str.strip, pieces)), written)
    return _NAMESPACE.sub("", name)


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def filters_fired(payload: Any) -> list[str]:
    """This names the Azure content filters that blocked something, anywhere in a reply or an error."""
    if isinstance(payload, list):
        return [name for part in payload for name in filters_fired(part)]
    if not isinstance(payload, dict):
        return []
    fired = []
    for name, value in payload.items():
        verdicts = value if isinstance(value, list) else [value]
        if any(isinstance(verdict, dict) and verdict.get("filtered") is True for verdict in verdicts):
            fired.append(name)
        else:
            fired += filters_fired(value)
    return fired


def blocked(part: Literal["question", "answer"], payload: Any) -> str:
    """This sentence says what a content filter blocked."""
    plain, with_names = _BLOCKED[part]
    names = listed(dict.fromkeys(filters_fired(payload)))
    return _(with_names, names=names) if names else _(plain)
