"""This module speaks the Chat Completions API, and allows for the quirks of its servers."""

from collections.abc import Iterator, Sequence
from typing import Any

from ocimon.chat.model.limits import check_call
from ocimon.chat.model.messages import ChatMessage, Json, ModelReply, ModelRequest, Step, ToolCall, failure_of
from ocimon.chat.model.profiles import Profile

PATH = "/chat/completions"
THINKING_FIELDS = ("reasoning_content", "reasoning")
_TEXT_PARTS = ("text", "output_text")


def body(request: ModelRequest, profile: Profile) -> Json:
    sent: Json = {
        "messages": [message for entry in request.transcript for message in _messages(entry, profile)],
        "stream_options": {"include_usage": True},
        "max_tokens": request.output_limit,
        "max_completion_tokens": request.output_limit,
    }
    if profile.may_store_chats:
        sent["store"] = False
    if profile.calls_need_effort_none or (request.small and profile.takes_effort_none):
        sent["reasoning_effort"] = "none"
    if request.small:
        sent["chat_template_kwargs"] = {"enable_thinking": False}
    if request.tools:
        sent["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
    if request.schema:
        sent["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "query", "schema": request.schema},
        }
    return sent


def _messages(entry: ChatMessage | Step, profile: Profile) -> Iterator[Json]:
    if isinstance(entry, ChatMessage):
        yield {"role": entry.role, "content": entry.text}
        return
    calls = [{"id": c.id, "type": "function", "function": c.replayed, **c.extra} for c in entry.reply.calls]
    message: Json = {"role": "assistant", "content": entry.reply.text}
    if calls:
        message["tool_calls"] = calls
    if profile.takes_thinking_back:
        message |= entry.reply.thinking
    yield message
    for call, output in entry.answered:
        yield {"role": "tool", "tool_call_id": call.id, "content": output}


def reply(chunks: Sequence[Json]) -> ModelReply:
    """This reads a stream's chunks, or a whole completion as the only chunk."""
    choices = [choice for chunk in chunks for choice in chunk.get("choices") or ()]
    deltas = [choice.get("delta") or choice.get("message") or {} for choice in choices]
    finishes = {choice.get("finish_reason") for choice in choices} - {None, ""}
    usage: Json = next((chunk["usage"] for chunk in reversed(chunks) if chunk.get("usage")), {})
    calls = _calls(deltas, whole=any("message" in choice for choice in choices))
    # Some gateways never send a finish reason, so calls whose arguments are complete count as an ending.
    ended = finishes or usage or (calls and all(call.given and call.arguments is not None for call in calls))
    failure = failure_of(
        choices,
        filtered="content_filter" in finishes,
        refused=any(delta.get("refusal") for delta in deltas),
        broken=not ended or bool(finishes & {"error", "abort"}),
    )
    text = "".join(_text(delta.get("content")) for delta in deltas)
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    return ModelReply(
        text=text.rpartition("</think>")[2].partition("<think>")[0].strip(),
        calls=calls,
        thinking=_thinking(deltas),
        cut_short="length" in finishes,
        failure=failure,
        input_tokens=int(usage.get("prompt_tokens") or 0),
        cached_tokens=int(cached or usage.get("cache_read_input_tokens") or 0),
        output_tokens=int(usage.get("completion_tokens") or 0),
    )


def _text(content: Any) -> str:
    """Content is text or a list of parts, of which some may be thinking."""
    if not isinstance(content, list):
        return content or ""
    parts = ({"text": part} if isinstance(part, str) else part for part in content)
    return "".join(part.get("text") or "" for part in parts if part.get("type", "text") in _TEXT_PARTS)


def _thinking(deltas: Sequence[Json]) -> dict[str, str]:
    pieces = {key: [d[key] for d in deltas if isinstance(d.get(key), str)] for key in THINKING_FIELDS}
    return {key: "".join(found) for key, found in pieces.items() if found}


def _calls(deltas: Sequence[Json], whole: bool) -> list[ToolCall]:
    """Fragments are joined by index. Servers omit it, reuse it, repeat ids and names, or send no id."""
    calls: list[ToolCall] = []
    place_of: dict[int | None, int] = {}
    for delta in deltas:
        legacy = [{"function": delta["function_call"]}] if delta.get("function_call") else []
        for part in delta.get("tool_calls") or legacy:
            index = part.get("index")
            if whole or index not in place_of or _begins_another(part, calls[place_of[index]]):
                place_of[index] = len(calls)
                calls.append(ToolCall(part.get("id") or "", "", ""))
            calls[place_of[index]] = _continued(calls[place_of[index]], part)
    return calls


def _begins_another(part: Json, call: ToolCall) -> bool:
    if not (part.get("function") or {}).get("name"):
        return False
    return bool(part["id"] != call.id if part.get("id") else call.given and call.arguments is not None)


def _continued(call: ToolCall, part: Json) -> ToolCall:
    check_call(call)  # Joining and parsing a call of any length again and again would take quadratic time.
    function = part.get("function") or {}
    piece = function.get("arguments")
    given = call.given + piece if piece and isinstance(piece, str) else piece or call.given
    extra = {"extra_content": part["extra_content"]} if part.get("extra_content") else call.extra
    return ToolCall(call.id, str(function.get("name") or call.name), given, extra)
