"""This module speaks the Chat Completions API, and allows for the quirks of its servers."""

from collections.abc import Iterator, Sequence
from typing import Any
from uuid import uuid4

from ocimon.chat.model.limits import check_call_count, check_call_size
from ocimon.chat.model.messages import (
    BROKEN_OFF,
    REFUSED,
    ChatMessage,
    Json,
    ModelReply,
    ModelRequest,
    Step,
    ToolCall,
    blocked,
    filters_fired,
    tool_name,
)
from ocimon.chat.model.profiles import Profile
from ocimon.core.i18n import _

PATH = "/chat/completions"
THINKING_FIELDS = ("reasoning_content", "reasoning")
_TEXT_PARTS = ("text", "output_text")


def body(request: ModelRequest, profile: Profile) -> Json:
    sent: Json = {
        "messages": [message for entry in request.transcript for message in _messages(entry, profile)],
        "stream_options": {"include_usage": True},
        profile.limit_option: request.output_limit,
    }
    if profile.may_store_chats:
        sent["store"] = False
    if profile.calls_need_effort_none or (request.small and profile.takes_effort_none):
        sent["reasoning_effort"] = "none"
    if request.small and profile.takes_template_options:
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
    failure = ""
    if "content_filter" in finishes or filters_fired(choices):
        failure = blocked("answer", choices)
    elif any(delta.get("refusal") for delta in deltas):
        failure = _(REFUSED)
    elif not ended or finishes & {"error", "abort"}:
        failure = _(BROKEN_OFF)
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
    drafts: list[Json] = []
    open_at: dict[int | None, Json] = {}
    for delta in deltas:
        legacy = [{"function": delta["function_call"]}] if delta.get("function_call") else []
        for part in delta.get("tool_calls") or legacy:
            function, index = part.get("function") or {}, part.get("index")
            draft, name, piece = open_at.get(index), function.get("name"), function.get("arguments")
            if whole or draft is None or (name and _begins_another_call(part.get("id"), draft)):
                draft = open_at[index] = {"id": part.get("id"), "name": "", "given": "", "extra": {}}
                drafts.append(draft)
                check_call_count(drafts)
            draft["name"] = tool_name(str(name)) if name else draft["name"]
            draft["given"] = draft["given"] + piece if isinstance(piece, str) else piece or draft["given"]
            check_call_size(draft["name"], draft["given"])
            if part.get("extra_content"):
                draft["extra"] = {"extra_content": part["extra_content"]}
    ids = [draft["id"] for draft in drafts]
    for draft in drafts:
        if not draft["id"] or ids.count(draft["id"]) > 1:
            draft["id"] = uuid4().hex[:9]
    return [ToolCall(**draft) for draft in drafts]


def _begins_another_call(id_: str | None, draft: Json) -> bool:
    if id_:
        return bool(id_ != draft["id"])
    return bool(draft["given"]) and ToolCall(**draft).arguments is not None
