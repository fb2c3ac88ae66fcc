"""The guard compares a model's calls with the built-in reader's."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ocimon.catalog.fleet import INSTANCE
from ocimon.chat.answer import Call
from ocimon.chat.assumptions import LEVELS
from ocimon.chat.reader.reading import Reading
from ocimon.chat.reader.vocabulary import NAME_KINDS, Term
from ocimon.chat.unseen import LOOSELY_MEANT, SYMPTOMS
from ocimon.chat.wording import leads_on
from ocimon.core.errors import InputError
from ocimon.core.text import fold
from ocimon.core.times import HOUR, MINUTE, Window
from ocimon.tools.kit.arguments import Period, Scope
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.kinds import AnyKindScope, KindScope, with_kind
from ocimon.tools.kit.tool import Tool
from ocimon.tools.registry import find_tool

_COMPARISON = {"filter", *LEVELS}
_STATED_BY = {
    "metric": {"metric_type"},
    "number": _COMPARISON,
    "time": {"time"},
    "statistic": {"statistic"},
    "rank": {"order"},
    **{kind: {"scope"} for kind in NAME_KINDS},
}
"""Where some words were not understood, a reading is trusted only for what the known ones say."""


@dataclass(frozen=True)
class _Query:
    """A Query is what a call means, however it was spelled."""

    tool: Tool
    given: dict[str, Any]
    values: dict[str, Any]
    """These are all its own arguments, with their defaults."""
    window: Window | None
    instances: frozenset[str] | None
    """These are None if a name is unknown."""


def differences(
    calls: Sequence[Call], reading: Reading, asked: Sequence[Term], context: Context, explores: bool
) -> set[str]:
    """This names the arguments in which the calls depart from the reading.

    A model that explores may look anywhere, but a query of the kind that was asked for must be right.
    """
    if explores and not (reading.exact and reading.calls):
        return set()
    if not reading.calls:
        return {"function"} if reading.exact and reading.unseen else set()
    made = _queries(calls, context)
    try:
        wanted = _queries(reading.calls, context)
    except InputError:
        return set()
    stated = {aspect for term in asked for aspect in _STATED_BY.get(term.kind, ())}
    stated |= {"kind" for term in asked if term.kinds and INSTANCE not in term.kinds}
    # The reader answers "how is web-01?" with several queries, and a model may choose among them.
    needed = [one for one in wanted if {"metric_type", "threshold"} & stated & {*one.given}]
    found: set[str] = set()
    met = []
    for query in wanted:
        is_optional = len(wanted) > 1 and query not in needed
        if rivals := [rival for rival in made if _competes(rival, query, is_optional)]:
            found |= min((set(_departures(rival, query, context, explores)) for rival in rivals), key=len)
            met.append(query)
    if not reading.exact:
        return found & stated
    if not (explores or (met and all(query in met for query in needed))):
        found.add("function")
    if not found and sum(c.narrows for c in calls[1:]) < sum(c.narrows for c in reading.calls[1:]):
        found.add("within")
    return found


def _queries(calls: Sequence[Call], context: Context) -> list[_Query]:
    queries: list[_Query] = []
    for place, call in enumerate(calls):
        tool, given = find_tool(call.tool), call.arguments
        arguments = tool.validate(given)
        if isinstance(arguments, KindScope):
            with suppress(InputError):  # The tool will say what is wrong.
                arguments = with_kind(arguments, context)
        values = arguments.model_dump(exclude={*Scope.model_fields, *Period.model_fields})
        values = {key: fold(value) if isinstance(value, str) else value for key, value in values.items()}
        values["order"] = "asc" if getattr(arguments, "ascending", False) else "desc"
        period = Period(**{key: given[key] for key in Period.model_fields if key in given})
        window = context.window(period, HOUR) if period.model_fields_set else None
        wider = queries[-1].instances if place and call.narrows and leads_on(calls[:place]) else None
        scope = {key: given[key] for key in Scope.model_fields if key in given}
        instances = None
        with suppress(InputError):
            scope |= {} if wider is None else {"within": "fleet"}
            selection = context.select(AnyKindScope(**scope, kind=values.get("kind", INSTANCE)))
            instances = frozenset(i.id for i in selection.instances if wider is None or i.id in wider)
        queries.append(_Query(tool, given, values, window, instances))
    return queries


def _competes(rival: _Query, query: _Query, is_optional: bool) -> bool:
    """A history and a plain lookup of named instances answer the same questions."""
    if is_optional and rival.values.get("metric_type") != query.values.get("metric_type"):
        return False
    is_plain = "instances" in query.given and not {"filter", "order", "group_by"} & {*query.given}
    return rival.tool is query.tool or (
        is_plain and {rival.tool.role, query.tool.role} == {"values", "history"}
    )


def _departures(rival: _Query, query: _Query, context: Context, explores: bool) -> Iterator[str]:
    keys = (query.given if explores else query.values).keys() & query.values.keys() & rival.values.keys()
    left_open = set(_left_open(rival, query))
    yield from (key for key in keys - left_open if rival.values[key] != query.values[key])
    # A level that the model chose must lie on the side that was asked for.
    wrong_side = ("lt", "le") if query.given.get("order") == "desc" else ("gt", "ge")
    if "filter" in left_open and "order" in query.given and rival.given.get("filter") in wrong_side:
        yield "filter"
    # A start alone asks for before and after it, which no window does.
    is_pivot_lost = query.tool.explains and "start" in query.given and "start" not in rival.given
    if is_pivot_lost or not _is_same_time(rival.window, query.window, context):
        yield "time"
    is_known = None not in (rival.instances, query.instances)
    if is_known and "scope" not in left_open and rival.instances != query.instances:
        yield "scope"


def _left_open(rival: _Query, query: _Query) -> Iterator[str]:
    """The question leaves these to the model."""
    asked, chosen = query.given, rival.given
    # "High CPU" and "alert me" leave the level open, but "top 5" has none.
    is_vague = query.tool.role != "values" or ("order" in asked and "limit" not in asked)
    if is_vague and "threshold" not in asked and "threshold" in chosen:
        yield from ("order", *_COMPARISON)
    # The symptom of "why is it slow?" may well be latency.
    if query.tool.explains and "metric_type" not in asked:
        yield "metric_type"
    if "order" not in asked and "limit" not in chosen:
        yield "order"
    # "The busiest" is the first row, however many follow it.
    if asked.get("limit", 1) == 1 and {"limit", "order"} & asked.keys():
        yield "limit"
    # A role such as "db" has no one right glob, and "Tokyo against Ashburn" may be by region.
    are_globs = all("*" in str([given.get("instances"), given.get("exclude")]) for given in (asked, chosen))
    if are_globs or chosen.get("group_by") in asked:
        yield "scope"


def _is_same_time(chosen: Window | None, asked: Window | None, context: Context) -> bool:
    """Where the question names no time, any stretch that runs up to now will do."""
    if asked is None or chosen is None:
        return asked is None and (chosen is None or chosen.end >= context.snapshot.as_of)
    return max(abs(chosen.start - asked.start), abs(chosen.end - asked.end)) <= MINUTE


def surely_unseen(reading: Reading, asked: Sequence[Term]) -> list[str]:
    """Beside a model's query, a word such as "disk" or "patch" is taken to be part of what it answers."""
    named = {term.value for term in asked if term.kind == "elsewhere"} - {*LOOSELY_MEANT}
    is_all = reading.exact or not any(term.kind in ("metric", "rank", "sort", "intent") for term in asked)
    return [topic for topic in reading.unseen if topic in named and (is_all or topic in SYMPTOMS)]
