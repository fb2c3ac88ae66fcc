"""The guard compares a model's calls with the built-in reader's, and names what the model chose by itself."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ocimon.catalog.fleet import Fleet
from ocimon.catalog.metric import CPU, METRICS
from ocimon.chat.answer import Call
from ocimon.chat.reader.reading import Reading
from ocimon.chat.reader.vocabulary import NAME_KINDS, Term
from ocimon.chat.unseen import LOOSELY_MEANT, SYMPTOMS
from ocimon.core.errors import InputError
from ocimon.core.i18n import N_, _, listed, one_of, some_of
from ocimon.core.text import fold
from ocimon.core.times import HOUR, MINUTE, Window
from ocimon.tools.kit.arguments import Period, Scope
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import format_threshold
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.selection import UnknownName, is_glob, matching
from ocimon.tools.kit.tool import Tool
from ocimon.tools.registry import find_tool

_NAMED, _GB = 4, 1e9
_GUESSED_NAMES = {
    "instances": N_("names like {globs} ({labels})"),
    "exclude": N_("leaving out names like {globs} ({labels})"),
}
_LEVELS = ("threshold", "upper")
_COMPARISON = {"filter", *_LEVELS}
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
    calls: Sequence[Call], reading: Reading, asked: Sequence[Term], context: Context, investigates: bool
) -> set[str]:
    """This names the arguments in which the calls depart from the reading.

    A model that investigates may look anywhere, but a query of the kind that was asked for must be right.
    """
    if not reading.calls:
        return {"function"} if reading.exact and reading.unseen and not investigates else set()
    made = _queries(calls, context)
    try:
        wanted = _queries(reading.calls, context)
    except InputError:
        return set()
    stated = {aspect for term in asked for aspect in _STATED_BY.get(term.kind, ())}
    found: set[str] = set()
    unmatched = 0
    for query in wanted:
        # The reader answers "how is web-01?" with several queries, and a model may choose among them.
        is_optional = len(wanted) > 1 and not {"metric_type", "threshold"} & stated & {*query.given}
        rivals = [rival for rival in made if _competes(rival, query, is_optional)]
        if rivals:
            found |= min((set(_departures(rival, query, context, investigates)) for rival in rivals), key=len)
        unmatched += not rivals and (1 if is_optional else len(wanted))
    if not reading.exact:
        return set() if investigates else found & stated
    if unmatched >= len(wanted) and not investigates:
        found.add("function")
    if _narrowings(calls) < _narrowings(reading.calls) and not found:
        found.add("within")
    return found


def _queries(calls: Sequence[Call], context: Context) -> list[_Query]:
    queries: list[_Query] = []
    for call in calls:
        tool, given = find_tool(call.tool), call.arguments
        values = tool.validate(given).model_dump(exclude={*Scope.model_fields, *Period.model_fields})
        if tool.role == "values":
            worst = "asc" if METRICS[values["metric_type"]].bad == "low" else "desc"
            values["order"] = values["order"] or worst
        period = Period(**{key: given[key] for key in Period.model_fields if key in given})
        window = context.window(period, HOUR) if period.model_fields_set else None
        wider = queries[-1].instances if queries and given.get("within") == "previous" else None
        scope = {key: given[key] for key in Scope.model_fields if key in given}
        instances = None
        with suppress(InputError):
            selection = context.select(Scope(**scope | ({} if wider is None else {"within": "fleet"})))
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


def _departures(rival: _Query, query: _Query, context: Context, investigates: bool) -> Iterator[str]:
    keys = query.values.keys() & rival.values.keys()
    if investigates:
        keys &= query.given.keys()
    # "High CPU" and "alert me" leave the level open, but "top 5" has none.
    is_vague = query.tool.role != "values" or ("order" in query.given and "limit" not in query.given)
    if is_vague and "threshold" not in query.given and "threshold" in rival.given:
        keys -= {"order", *_COMPARISON}
        if query.given.get("order") == ("desc" if rival.given.get("filter") in ("lt", "le") else "asc"):
            yield "filter"
    if "order" not in query.given and "limit" not in rival.given:
        keys -= {"order"}
    if query.given.get("limit", 1) == 1 and ("limit" in query.given or "order" in query.given):
        keys -= {"limit"}  # The first row is the same, and no count was asked for.
    yield from (key for key in keys if _folded(rival.values[key]) != _folded(query.values[key]))
    if not _is_same_time(rival.window, query.window, context):
        yield "time"
    # A role such as "db" has no one right glob.
    are_guesses = all("*" in str([q.given.get("instances"), q.given.get("exclude")]) for q in (rival, query))
    is_grouped = rival.given.get("group_by") in query.given  # "Tokyo against Ashburn" may be by region.
    if None not in (rival.instances, query.instances) and rival.instances != query.instances:
        yield from () if are_guesses or is_grouped else ["scope"]


def _is_same_time(chosen: Window | None, asked: Window | None, context: Context) -> bool:
    """Where the question names no time, any stretch that runs up to now will do."""
    if asked is None or chosen is None:
        return asked is None and (chosen is None or chosen.end >= context.snapshot.as_of)
    return max(abs(chosen.start - asked.start), abs(chosen.end - asked.end)) <= MINUTE


def _narrowings(calls: Sequence[Call]) -> int:
    return sum(call.arguments.get("within") == "previous" for call in calls[1:])


def _folded(value: object) -> object:
    return fold(value) if isinstance(value, str) else value


def surely_unseen(reading: Reading, asked: Sequence[Term]) -> list[str]:
    """Beside a model's query, a word such as "disk" or "patch" is taken to be part of what it answers."""
    asks_more = any(term.kind in ("metric", "rank", "sort", "intent") for term in asked)
    sure = {term.value for term in asked if term.kind == "elsewhere"} - {*LOOSELY_MEANT}
    return [
        topic
        for topic in reading.unseen
        if topic in sure and (topic in SYMPTOMS or reading.exact or not asks_more)
    ]


def assumptions(
    results: Sequence[Result], said: Sequence[Term], earlier: Sequence[Result], fleet: Fleet
) -> str:
    """This sentence gives each level and glob that the model chose, since nobody had said it."""
    known: set[object] = {term.number if term.kind == "number" else term.value for term in said}
    known |= {term.number / _GB for term in said if term.value == "B"}
    known |= {result.arguments.get(key) for result in earlier for key in _LEVELS}
    chosen = []
    for given, implied in ((result.arguments, find_tool(result.tool).implied) for result in results):
        metric = METRICS[str(given.get("metric_type") or implied.get("metric_type", [CPU.key])[0])]
        unit = metric.unit if given.get("amount", "percent") == "percent" else ""
        levels = [given[key] for key in _LEVELS if key in given]
        if not known.issuperset(levels):
            level = "–".join(format_threshold(level, unit) for level in levels)
            chosen.append(_("a level of {level} for {metric}", level=level, metric=metric.title))
        for key, message in _GUESSED_NAMES.items():
            if globs := [name for name in given.get(key, ()) if is_glob(fleet, name) and name not in known]:
                chosen.append(_(message, globs=one_of(globs), labels=_labels(fleet, given, globs)))
    return _("Assumed by the model: {choices}.", choices=listed(dict.fromkeys(chosen))) if chosen else ""


def _labels(fleet: Fleet, given: dict[str, Any], globs: list[str]) -> str:
    """These are the listed instances that the globs match in the rest of the scope."""
    scope = {key: given[key] for key in Scope.model_fields if key in given and key != "exclude"}
    with suppress(UnknownName):
        found = matching(fleet, Scope(**scope | {"instances": globs}))
        return some_of(sorted(fleet.labels[one.id] for one in found if one.gone_by is None), _NAMED)
    return ""
