"""This module speaks the Responses API, without server-side storage."""

from collections.abc import Iterator, Sequence

from ocimon.chat.model.messages import ChatMessage, Json, ModelReply, ModelRequest, Step, ToolCall, failure_of
from ocimon.chat.model.profiles import Profile

PATH = "/responses"
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


def body(request: ModelRequest, profile: Profile) -> Json:
    sent: Json = {
        "input": [item for entry in request.transcript for item in _items(entry)],
        "store": False,
        "reasoning": {"effort": "none" if request.small and profile.takes_effort_none else "low"},
        "include": ["reasoning.encrypted_content"],
        "max_output_tokens": request.output_limit,
    }
    if request.tools:
        # Left unsaid, the server would rewrite each schema so that every argument is required.
        sent["tools"] = [{"type": "function", "strict": False, **tool} for tool in request.tools]
    if request.schema:
        sent["text"] = {
            "format": {"type": "json_schema", "name": "query", "schema": request.schema, "strict": False}
        }
    return sent


def _items(entry: ChatMessage | Step) -> Iterator[Json]:
    if isinstance(entry, ChatMessage):
        yield {"role": entry.role, "content": entry.text}
        return
    calls = ({"type": "function_call", "call_id": c.id, **c.replayed, **c.extra} for c in entry.reply.calls)
    items = list(entry.reply.items)
    while items and items[-1]["type"] == "reasoning":
        items.pop()
    # Nothing is stored, so reasoning without its content cannot be sent back; nor can the ids bound to it.
    lost = any(item["type"] == "reasoning" and not item.get("encrypted_content") for item in items)
    for item in items:
        if not (lost and item["type"] == "reasoning"):
            fields = next(calls) if item["type"] == "function_call" else item
            yield {key: v for key, v in fields.items() if v is not None and not (lost and key == "id")}
    yield from calls
    for call, output in entry.answered:
        yield {"type": "function_call_output", "call_id": call.id, "output": output}


def reply(events: Sequence[Json]) -> ModelReply:
    """This reads a stream's events, or a whole response as the only event."""
    ends = [event["response"] for event in events if event.get("type") in _ENDINGS]
    final: Json = next(iter(ends or [event for event in events if "output" in event]), {})
    items = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
    items = items or final.get("output") or []
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    failure = failure_of(
        events,
        filtered=(final.get("incomplete_details") or {}).get("reason") == "content_filter",
        refused=any(part["type"] == "refusal" for part in parts),
        broken=not final or final.get("status", "completed") not in ("completed", "incomplete"),
    )
    usage = final.get("usage") or {}
    return ModelReply(
        text="\n".join(part["text"] for part in parts if part["type"] == "output_text"),
        calls=[_call(item) for item in items if item["type"] == "function_call"],
        items=items,
        cut_short=final.get("status") == "incomplete",
        failure=failure,
        input_tokens=int(usage.get("input_tokens") or 0),
        cached_tokens=int((usage.get("input_tokens_details") or {}).get("cached_tokens") or 0),
        output_tokens=int(usage.get("output_tokens") or 0),
    )


def _call(item: Json) -> ToolCall:
    return ToolCall(item.get("call_id", ""), str(item["name"]), item.get("arguments"), {"id": item.get("id")})
