"""A Tool declares all that the chat, the command line and other agents know of it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, Literal, get_type_hints

from pydantic import ValidationError

from ocimon.core.errors import InputError
from ocimon.core.i18n import _, listed
from ocimon.core.input_limits import excerpt
from ocimon.core.validation import explain
from ocimon.tools.kit.arguments import Arguments, Period, Scope
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.examples import Examples, examples_of
from ocimon.tools.kit.result import Result

ArgumentValues = dict[str, Any]
Role = Literal["values", "history", "inventory", "findings"]

MAX_FAULTS = 5
"""One error lists at most this many faults."""


@dataclass(frozen=True)
class Tool:
    """A Tool is a function of an argument model and a Context. Its name and docstring describe it."""

    function: Callable[[Any, Context], Result]
    counts_trouble: bool = False
    """Its headline stands in any answer that read it, so that no model can give a false all-clear."""
    starters: Sequence[tuple[int, str]] = ()
    """An empty chat suggests these questions, each at its place in the list.

    One with `{instance}` or `{compartment}` needs a fleet that has one to name. A later one takes the place.
    """

    # The rest is for the reader that needs no model. Words are written as in `locales/words.toml`.
    role: Role | None = None
    """The tool answers questions of this sort that have no word for any tool."""
    words: Mapping[str, str] = field(default_factory=dict)
    """These ask for the tool. Each key is the `argument=value` that they also settle, or is empty.

    With no value, the argument takes the moment that the question names.
    """
    asides: str = ""
    """These words mean nothing more beside the tool's own, and alone they ask for no tool or for another."""
    complaints: str = ""
    """These words ask for the tool when they are said of something that is named: "checkout is slow"."""
    outranks: Sequence[str] = ()
    """Questions for the tool use the words of these tools in passing."""
    implied: Mapping[str, Sequence[object]] = field(default_factory=dict)
    """A question may give these values, which are no arguments because the tool assumes them."""
    adapt: Callable[[ArgumentValues], ArgumentValues] = dict
    """This puts what a question gives in the form that the tool takes."""
    undated: Callable[[str], ArgumentValues] = lambda _question: {}
    """This gives further arguments for a folded question that names no time."""
    continues: bool = False
    """Words such as "this" and "again" mean the last result."""
    explains: bool = False
    """Words such as "high" only describe its symptom, and with no subject it is about the last answer."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join(inspect.cleandoc(self.function.__doc__ or "").split())

    @cached_property
    def arguments(self) -> type[Arguments]:
        model: type[Arguments] = next(iter(get_type_hints(self.function).values()))
        return model

    @cached_property
    def asked(self) -> Examples:
        """These are the questions that people ask of the tool."""
        return examples_of(self.name)

    @property
    def examples(self) -> Mapping[str, ArgumentValues]:
        """A small model is shown these questions with their arguments."""
        return self.asked.shown

    def takes(self, *arguments: str) -> bool:
        return self.arguments.model_fields.keys() >= set(arguments)

    @cached_property
    def _full_schema(self) -> dict[str, Any]:
        return self.arguments.model_json_schema()

    def schema(self) -> dict[str, Any]:
        """The JSON Schema has no references, unions or defaults, which some servers drop or refuse."""
        full = self._full_schema
        shared = [*Period.model_fields, *Scope.model_fields]
        required = full.get("required", [])
        properties = {}
        for name in sorted(full["properties"], key=lambda name: (name not in required, name in shared)):
            nested = full["properties"][name]
            flat = {**nested.get("anyOf", [{}])[0], **nested}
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


def names_instances(given: ArgumentValues) -> bool:
    """The arguments name instances one by one, with no glob."""
    return "instances" in given and "*" not in "".join(given["instances"])


def _explained(fault: Mapping[str, Any]) -> str:
    name = excerpt(str(fault["loc"][0])) if fault["loc"] else ""
    if fault["type"] == "extra_forbidden":
        return _("there is no argument {name}", name=name)
    reason = explain(fault)
    if name == "metric_type" and "disk" in str(fault["input"]):
        reason = _("{reason}. OCI's agent reports no disk space", reason=reason)
    return _("{name}: {reason}", name=name, reason=reason) if name else reason
