"""This module declares the tools to a model as functions, in few bytes, and reads its calls back.

Eleven scope arguments on every tool would be most of each request, so a model gives them as one list.
"""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from ocimon.chat.answer import Call
from ocimon.chat.clarify import Unanswered
from ocimon.chat.model.messages import Json, ToolCall, compact
from ocimon.chat.privacy.handles import HANDLE, Handles
from ocimon.chat.unseen import ACTING, TOPICS
from ocimon.core.errors import InputError
from ocimon.core.i18n import _
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.result import Result
from ocimon.tools.registry import TOOLS, find_tool

READ, SCOPE, ANSWER = "read_result", "scope", "answer"
_REPEATABLE = ("instances", "exclude")
_MOST_REPEATED = 3
_TEXT, _TEXTS = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
_KINDS = ", ".join(kind for kind in Scope.model_fields if kind not in (*_REPEATABLE, "within"))
_CONDITION = re.compile(
    rf"(?P<kind>instance|{'|'.join(Scope.model_fields)}) ?[=:] ?(?P<name>.+)"
    r"|(?P<handle>instance|compartment|pool|cluster|node_pool|tag)_\d.*"
)
"""A handle alone tells its own kind."""
_ROW = re.compile(r"row_([1-9]\d{0,5}|last)")
_SHARED: Json = {
    SCOPE: _TEXTS
    | {
        "description": f"All must hold, each as key=name. Keys: {_KINDS}; instances and exclude (any name), "
        "which repeat and take globs; within=previous (the last result) or fleet (no page filters)."
    },
    READ: {"type": "boolean", "description": "True to read the result and go on."},
}
_ANSWERING = {
    "name": ANSWER,
    "description": "Ends the turn, after reading results or when no query is needed.",
    "parameters": {
        "type": "object",
        "properties": {
            "facts": _TEXTS
            | {
                "description": 'Such as "f3", "f2.mean / f4.mean" or "f5.gb * 24 as GB-hours".'
                " After as, a unit or a short label."
            },
            "guess": _TEXT,
            "next_steps": _TEXT,
            "background": _TEXT,
            "unseen": {"type": "array", "items": _TEXT | {"enum": [*TOPICS, ACTING]}},
        },
    },
}


@cache
def functions() -> list[Json]:
    """An argument that several tools share is described once, and a long list of its values given once."""
    described: set[str] = set()
    declared = []
    for tool in TOOLS.values():
        schema = tool.schema()
        properties = {k: v for k, v in schema["properties"].items() if k not in Scope.model_fields} | _SHARED
        for key, value in properties.items():
            parts = {"description": compact({key: value})}
            if len(value.get("enum", ())) > _MOST_REPEATED:
                parts["enum"] = compact({key: value["enum"]})
            properties[key] = {k: v for k, v in value.items() if parts.get(k) not in described}
            described.update(parts.values())
        parameters = {"type": "object", "properties": properties}
        if schema["required"]:
            parameters["required"] = schema["required"]
        declared.append({"name": tool.name, "description": tool.description, "parameters": parameters})
    return [*declared, _ANSWERING]


def packed(arguments: Mapping[str, Any]) -> Json:
    """This writes a tool's arguments as a model gives them."""
    scope = [f"{kind}={name}" for kind in Scope.model_fields for name in as_list(arguments.get(kind))]
    own = {key: value for key, value in arguments.items() if key not in Scope.model_fields}
    return own | ({SCOPE: scope} if scope else {})


def restored(query: ToolCall, handles: Handles, previous: Result | None) -> Call:
    """This is a model's call with real names, and in the form that the tool takes."""
    tool = find_tool(query.name)
    if query.arguments is None:
        raise InputError(f"The arguments of {tool.name} are not a JSON object.")
    given = {key: _with_rows(value, previous) for key, value in _unpacked(query.arguments).items()}
    arguments = handles.restore_arguments(given)
    for handle in HANDLE.findall(compact(arguments)):
        if not handles.is_a_name(handle):
            raise InputError(f"{handle} stands for nothing. Use only the names that you were given.")
    return Call(tool.name, tool.validate(arguments).model_dump(mode="json", exclude_unset=True))


def _unpacked(given: Mapping[str, Any]) -> Json:
    """A scope in the tool's own form passes as it is."""
    arguments = {key: value for key, value in given.items() if key not in (SCOPE, READ)}
    for condition in as_list(given.get(SCOPE)):
        if not (found := _CONDITION.fullmatch(str(condition).strip())):
            raise InputError(f"Write each part of scope as key=name, with a key among {_KINDS}, instances.")
        kind, name = found["kind"] or found["handle"], found["name"] or found[0]
        kind = "instances" if kind == "instance" else kind
        if kind in _REPEATABLE:
            arguments[kind] = [*as_list(arguments.get(kind)), name]
        elif arguments.setdefault(kind, name) != name:
            raise InputError(f"A scope takes one {kind}. Make a call for each.")
    return arguments


def _with_rows(value: Any, previous: Result | None) -> Any:
    """`row_2` is what the second row of the last result is about."""
    if isinstance(value, list):
        return [_with_rows(one, previous) for one in value]
    if not (isinstance(value, str) and (found := _ROW.fullmatch(value))):
        return value
    rows = previous.rows if previous else []
    subjects = list(dict.fromkeys(filter(None, (row.get("id") or row.get("group") for row in rows))))
    position = len(subjects) if found[1] == "last" else int(found[1])
    if not 1 <= position <= len(subjects):
        raise Unanswered(_("The last result has no such row."))
    return subjects[position - 1]


def as_list(value: Any) -> list[Any]:
    """Models give one item for a list of one, and null or "" for an empty one."""
    if isinstance(value, list):
        return value
    return [value] if value else []
