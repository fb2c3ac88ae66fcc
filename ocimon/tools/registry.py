"""This module lists the tools, and is the one way in which any of them is run."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, get_type_hints

from pydantic import ValidationError
from rapidfuzz import process

from ocimon.core.errors import InputError
from ocimon.core.i18n import _, listed, using_language
from ocimon.core.input_limits import excerpt
from ocimon.core.validation import explain
from ocimon.metrics.layer import MetricsLayer
from ocimon.metrics.snapshot import Snapshot
from ocimon.tools.draft_alarm import draft_alarm
from ocimon.tools.forecast_memory import forecast_memory
from ocimon.tools.get_history import get_history
from ocimon.tools.get_metrics.tool import get_metrics
from ocimon.tools.handover.tool import handover
from ocimon.tools.kit.arguments import Arguments, Period, Scope
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Result
from ocimon.tools.list_alarms import list_alarms
from ocimon.tools.list_instances import list_instances
from ocimon.tools.rightsize.tool import rightsize
from ocimon.tools.time_above import time_above
from ocimon.tools.triage.tool import triage
from ocimon.tools.view import View
from ocimon.tools.what_changed.tool import what_changed

MAX_FAULTS = 5
"""One error lists at most this many faults."""
_CLOSE_ENOUGH = 80


@dataclass(frozen=True)
class Tool:
    """A Tool is a function of an argument model and a Context. Its name and docstring describe it."""

    function: Callable[[Any, Context], Result]

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join(inspect.cleandoc(self.function.__doc__ or "").split())

    @property
    def arguments(self) -> type[Arguments]:
        model: type[Arguments] = next(iter(get_type_hints(self.function).values()))
        return model

    def schema(self) -> dict[str, Any]:
        """The JSON Schema has no references, unions or defaults, which some servers drop or refuse."""
        full = self.arguments.model_json_schema()
        shared = [*Period.model_fields, *Scope.model_fields]
        required = full.get("required", [])
        properties = {}
        for name in sorted(full["properties"], key=lambda name: (name not in required, name in shared)):
            field = full["properties"][name]
            flat = {**field.get("anyOf", [{}])[0], **field}
            properties[name] = {key: flat[key] for key in flat if key not in ("anyOf", "default", "title")}
        return {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        }

    def validate(self, arguments: Mapping[str, Any]) -> Arguments:
        try:
            return self.arguments.model_validate(arguments)
        except ValidationError as error:
            faults = error.errors()
        reasons = list(dict.fromkeys(map(_explained, faults)))[:MAX_FAULTS]
        reason = reduce(lambda first, second: _("{first}; {second}", first=first, second=second), reasons)
        remedy = ""
        if any(fault["type"] == "extra_forbidden" for fault in faults):
            remedy = _("It takes {arguments}.", arguments=listed(self.schema()["properties"]))
        raise InputError(
            _("The arguments of {tool} are invalid: {reason}.", tool=self.name, reason=reason), remedy
        )


def _explained(fault: Mapping[str, Any]) -> str:
    name = excerpt(str(fault["loc"][0])) if fault["loc"] else ""
    if fault["type"] == "extra_forbidden":
        return _("there is no argument {name}", name=name)
    reason = explain(fault)
    if name == "metric_type" and fault["type"] == "literal_error":
        reason = _("{reason}. OCI's agent reports nothing else, such as disk space", reason=reason)
    return _("{name}: {reason}", name=name, reason=reason) if name else reason


TOOLS = {
    function.__name__: Tool(function)
    for function in (
        get_metrics,
        get_history,
        list_instances,
        triage,
        forecast_memory,
        rightsize,
        what_changed,
        time_above,
        list_alarms,
        draft_alarm,
        handover,
    )
}


def find_tool(name: str) -> Tool:
    if tool := TOOLS.get(name.strip().lower().replace("-", "_")):
        return tool
    name = excerpt(name)
    remedy = _("The tools are {names}.", names=listed(TOOLS))
    if closest := process.extractOne(name, list(TOOLS), score_cutoff=_CLOSE_ENOUGH):
        remedy = _("Did you mean {names}?", names=closest[0])
    raise InputError(_('There is no tool "{name}".', name=name), remedy)


def run(
    name: str,
    arguments: Mapping[str, Any],
    layer: MetricsLayer | Snapshot,
    view: View | None = None,
    previous: Result | None = None,
) -> Result:
    """The tool answers from current data or, given a snapshot, as of its time however long ago that was."""
    view = view or View()
    with using_language(view.language):
        tool = find_tool(name)
        validated = tool.validate(arguments)
        if isinstance(layer, Snapshot):
            context = Context(layer.renewed(), view, previous)
        else:
            context = Context(layer.snapshot(), view, previous, asked_at=layer.clock())
        result = tool.function(validated, context)
    given = validated.model_dump(mode="json", exclude_unset=True)
    return result.model_copy(update={"tool": tool.name, "arguments": given})
