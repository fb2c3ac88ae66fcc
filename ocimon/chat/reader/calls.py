"""This module makes a question's calls. All that it says goes in, so a tool that cannot take it refuses."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from ocimon.catalog.fleet import INSTANCE, Fleet
from ocimon.catalog.kinds import METRICS_BY_KEY
from ocimon.catalog.metric import MEMORY, METRICS
from ocimon.chat.answer import Call
from ocimon.chat.reader.follow_ups import LastQuestion, about_the_last, follows, inherited, with_figure_placed
from ocimon.chat.reader.kinds import having, metric_of
from ocimon.chat.reader.parts import Condition, Parts, parts_of
from ocimon.chat.reader.scopes import names_one
from ocimon.chat.reader.sentence import CannotRead, Sentence, Terms
from ocimon.chat.reader.vocabulary import Term
from ocimon.chat.reader.words import SIDES
from ocimon.core.errors import InputError
from ocimon.core.periods.sentences import length_of
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.tool import ArgumentValues, Role, Tool, names_instances
from ocimon.tools.registry import TOOLS
from ocimon.tools.view import View

MAX_CALLS = 4
_USUAL_METRICS = 2
"""The metrics that nobody named count as no more calls than this, however many a kind has."""
MAX_TERMS = 200
"""No longer question is read, so the work of the patterns over its terms is bounded."""
_GB = 1e9
_MIRRORED = {"gt": "lt", "ge": "le", "lt": "gt", "le": "ge"}
_BY_ROLE = {tool.role: tool for tool in TOOLS.values() if tool.role}


def compose(terms: Sequence[Term], fleet: Fleet, view: View, last: LastQuestion) -> list[Call]:
    """This raises CannotRead unless each term finds its place in valid calls."""
    if len(terms) > MAX_TERMS or all(term.kind == "filler" for term in terms):
        raise CannotRead
    levels = [result.arguments for result in last.results if {"threshold", "limit"} & result.arguments.keys()]
    placed = with_figure_placed(terms, levels[-1]) if levels else terms
    parts = _among_those_shown(parts_of(Terms(placed), fleet, view, last.previous), last)
    if parts.tool and parts.tool.explains:
        return _calls(about_the_last(parts, last, view), {})
    if not (last.results and follows(parts)):
        return _calls(parts, {})
    if parts.terms.value("refer") == "those":
        return _changed(parts, last.those or last.results[-1])
    return _whole_question_changed(parts, last)


def _among_those_shown(parts: Parts, last: LastQuestion) -> Parts:
    """The instances of several lists are named, so that a follow-up need not make each list again."""
    if parts.terms.value("refer") != "those" or not last.those or last.those is last.previous:
        return parts
    shown = [row["id"] for row in last.those.rows]
    scopes = [{key: scope[key] for key in scope if key != "within"} for scope in parts.scopes]
    return replace(parts, scopes=[{"instances": shown} | scope for scope in scopes])


def _whole_question_changed(parts: Parts, last: LastQuestion) -> list[Call]:
    """Each call of the last question is changed, after those that made the list which it narrowed."""
    results = list(last.results)
    measured = [result for result in results if "metric_type" in result.arguments]
    named = [result for result in measured if result.arguments["metric_type"] in parts.metrics]
    compared = [result for result in results if "threshold" in result.arguments]
    levels = {(SIDES.get(r.arguments.get("filter", "")), r.arguments["threshold"]) for r in compared}
    if parts.conditions and not parts.metrics and len(levels) > 1:
        raise CannotRead  # Nothing says which of the levels is to change.
    if parts.metrics and not (named and parts.conditions):
        results = named or measured or results
    # A new level is for the calls that had one. The others still make part of the answer.
    aimed_at = (named if parts.metrics else compared) if parts.conditions else []
    calls = []
    if results[0].narrows and "instances" not in parts.scopes[0]:
        for result in last.narrowed:
            rescoped = not result.narrows and parts.scopes != [{}]
            calls += _changed(_scope_of(parts), result) if rescoped else [Call(result.tool, result.arguments)]
    for result in results:
        if aimed_at and result not in aimed_at:
            calls += _changed(_scope_of(replace(parts, scopes=[{}]) if result.narrows else parts), result)
        elif result.narrows and calls:
            # The scope is that of the list which it narrows.
            calls += _changed(replace(parts, scopes=[{}]), result)
        else:
            calls += _changed_if_possible(parts, result, results)
    calls = [call for place, call in enumerate(calls) if call not in calls[:place]]
    if not calls or len(calls) > max(MAX_CALLS, len(results)) + len(last.narrowed):
        raise CannotRead
    if calls[0].arguments.get("within") == "previous" and (last.narrowed or len(last.results) > 1):
        calls[0] = Call(calls[0].tool, {k: v for k, v in calls[0].arguments.items() if k != "within"})
    return calls


def _scope_of(parts: Parts) -> Parts:
    """This is a follow-up that changes nothing but the scope."""
    words = Terms(term for term in parts.terms if term.kind == "follow")
    return Parts(words, None, {}, {}, parts.scopes, {}, [], [], {}, None, None, None, False, parts.kinds)


def _changed_if_possible(parts: Parts, result: Result, results: Sequence[Result]) -> list[Call]:
    """Beside other tools, one that cannot take the change is left out."""
    try:
        return _changed(parts, result)
    except CannotRead:
        if any(other.narrows for other in results) or all(other.tool == result.tool for other in results):
            raise
        return []


def _changed(parts: Parts, result: Result) -> list[Call]:
    return _calls(_as_follow_up(parts, result), inherited(parts, result))


def _calls(parts: Parts, earlier: ArgumentValues) -> list[Call]:
    if parts.asks_after_health and not earlier:
        return _state_and_findings(parts)
    tool = parts.tool or _BY_ROLE[_role(parts, earlier | parts.scopes[0])]
    if parts.ranking and tool.role != "values" and not _ranks_its_own_rows(parts, tool):
        return _for_the_top(parts, tool, earlier)
    if "amount" in parts.options and len(parts.conditions) > 1:
        raise CannotRead  # Only one of the levels may be about what is free.
    pairs = _pairs(parts, tool, earlier)
    # A second condition narrows the first one's result, unless "or" stands between them.
    chained = len(pairs) > 1 and parts.conditions and "or" not in (t.value for t in parts.terms.of("and"))
    several_scopes = len(parts.scopes) > 1
    asked = len(pairs) if parts.metrics or parts.conditions else min(len(pairs), _USUAL_METRICS)
    if asked * len(parts.scopes) > MAX_CALLS or (several_scopes and "limit" in parts.ranking):
        raise CannotRead
    if chained and (parts.ranking or parts.grouping or several_scopes or tool.role != "values"):
        raise CannotRead
    steps = [
        _for_each_kind(parts, tool, _arguments(parts, tool, earlier, scope, metric, condition))
        for scope, (metric, condition) in product(parts.scopes, pairs)
    ]
    return _chained(tool, steps) if chained else [call for step in steps for call in step]


def _chained(tool: Tool, steps: Sequence[Sequence[Call]]) -> list[Call]:
    """Each kind has a chain of its own, in which a call narrows the one before. It must have every metric."""
    shared = set.intersection(*(set(map(_kind, step)) for step in steps))
    steps = [[call for call in step if _kind(call) in shared] for step in steps]
    if not shared or len({tuple(map(_kind, step)) for step in steps}) > 1:
        raise CannotRead
    calls = []
    for first, *rest in zip(*steps, strict=True):
        calls += [first, *(_valid(tool, call.arguments | {"within": "previous"}) for call in rest)]
    return calls


def _for_each_kind(parts: Parts, tool: Tool, given: ArgumentValues) -> list[Call]:
    return [_valid(tool, one) for one in parts.kinds.split(tool, given)]


def _kind(call: Call) -> str:
    return str(call.arguments.get("kind", INSTANCE))


def _state_and_findings(parts: Parts) -> list[Call]:
    """This answers "How is prod?". Instances that are named get their current values too."""
    scope, *others = parts.scopes
    fillers = [word.value for word in parts.terms.of("filler")]
    # Small words alone can ask something else, as in "Do we need web-01?" and "Is it only web-01?".
    is_wordy = len(fillers) > 2 and {"how", "look"}.isdisjoint(fillers)
    if parts.terms.of("follow") or "who" in fillers or is_wordy:
        raise CannotRead
    if any(other.keys() != scope.keys() for other in others) or len(parts.scopes) > MAX_CALLS:
        raise CannotRead  # "Is it just web-01 or all of prod?" asks for a comparison.
    calls = [call for one in parts.scopes for call in _for_each_kind(parts, _BY_ROLE["findings"], one)]
    if "instances" in scope and not others:
        for metric in parts.kinds.main_metrics(scope):
            calls += _for_each_kind(parts, _BY_ROLE["values"], scope | {"metric_type": metric})
    return calls


def _ranks_its_own_rows(parts: Parts, tool: Tool) -> bool:
    """The tool ranks for "which changed the most?", but not for "how did the busiest change?"."""
    words = parts.terms.of("rank") + parts.terms.of("sort")
    by_amount = all(word.text in ("most", "biggest", "一番", "いちばん", "最も") for word in words)
    unqualified = not (parts.options or parts.terms.of("metric") or any("cpu" in w.value for w in words))
    return "order" in tool.implied and (by_amount or unqualified)


def _for_the_top(parts: Parts, tool: Tool, earlier: ArgumentValues) -> list[Call]:
    """One call ranks by the current value, and a second asks the tool about those instances."""
    one_ranking = "limit" in parts.ranking and len(parts.metrics) == len(parts.scopes) == 1
    if not one_ranking or earlier or parts.conditions or parts.grouping:
        raise CannotRead
    [metric] = parts.metrics
    ranked = parts.scopes[0] | parts.ranking | {"metric_type": metric}
    top, *other_kinds = _for_each_kind(parts, _BY_ROLE["values"], ranked)
    if other_kinds or not (_kind(top) == INSTANCE or tool.takes("kind")):
        raise CannotRead
    taken = metric if tool.takes("metric_type") else None
    given = _arguments(replace(parts, ranking={}), tool, {}, {"within": "previous"}, taken, None)
    return [top, _valid(tool, given)]


def _as_follow_up(parts: Parts, previous: Result) -> Parts:
    """A follow-up keeps the tool, unless it asks for what only another can give."""
    if (tool := TOOLS.get(previous.tool)) is None:
        raise CannotRead
    takes_levels = not tool.role and tool.takes("metric_type", "threshold")
    keeps_tool = takes_levels or not (parts.measures or parts.asks_for_inventory)
    assumed = tool.implied.get("metric_type", ())
    if not tool.takes("metric_type") and any(metric not in assumed for metric in parts.metrics):
        keeps_tool = False
    metric = previous.arguments.get("metric_type")
    metrics = parts.metrics or ([metric] if metric and not parts.asks_for_inventory else [])
    return replace(parts, tool=parts.tool or (tool if keeps_tool else None), metrics=metrics)


def _role(parts: Parts, scope: ArgumentValues) -> Role:
    terms = parts.terms
    is_sized = any(metric in METRICS for metric in parts.metrics)
    if is_sized and not parts.measures and (parts.counts or terms[-1].text in ("have", "has")):
        raise CannotRead  # "How much memory does it have?" is about its size.
    if "instances" in scope and "window" in parts.period and not (parts.measures or parts.grouping):
        return "history"
    if parts.metrics or parts.measures or parts.period:
        return "values"
    if names_instances(scope) and not (parts.asks_for_inventory or parts.grouping):
        return "values"
    if len({frozenset(one) for one in parts.scopes}) > 1 and terms.value("and") == "or":
        raise CannotRead
    if not (parts.asks_for_inventory or terms.of("resource") or terms.of("name") or scope or parts.grouping):
        raise CannotRead
    return "inventory"


def _pairs(
    parts: Parts, tool: Tool, earlier: ArgumentValues
) -> Sequence[tuple[str | None, Condition | None]]:
    """Each call gets a metric and a condition."""
    metrics: Sequence[str | None] = parts.metrics or [None]
    conditions: Sequence[Condition | None] = parts.conditions or [None]
    words = parts.terms.of("metric")
    if not (parts.metrics or parts.conditions or parts.ranking):
        about_instances = tool.role == "values" and "instances" in parts.scopes[0]
        if about_instances or tool.role == "history":
            metrics = parts.kinds.main_metrics(earlier | parts.scopes[0])
    elif len(metrics) == len(conditions) == len(words):
        return list(zip(metrics, conditions, strict=True))
    elif len(metrics) > 1 and (parts.conditions or parts.terms.of("rank")):
        # Both share it in "CPU and memory over 80%", but not in "memory of those over 80% CPU".
        shared = len(words) == 2 and len(conditions) == 1 and Sentence(parts.terms).find("metric and? metric")
        if not (shared or (len(words) == 1 and not parts.conditions)):
            raise CannotRead
    return list(product(metrics, conditions))


def _arguments(
    parts: Parts,
    tool: Tool,
    earlier: ArgumentValues,
    scope: ArgumentValues,
    metric: str | None,
    condition: Condition | None,
) -> ArgumentValues:
    if condition and "amount" in parts.options:
        parts, metric, condition = _in_amounts(parts, metric, condition)
    if condition and condition.unit:
        metric = _measured_in(condition.unit, metric)
    given = {key: value for key, value in earlier.items() if tool.takes(key)}
    if "exclude" in scope:
        scope = scope | {"exclude": [*given.get("exclude", ()), *scope["exclude"]]}
    given |= scope | parts.options | parts.grouping | parts.ranking | parts.period
    given |= ({"metric_type": metric} if metric else {}) | (condition.arguments if condition else {})
    if parts.state and (parts.state != "running" or tool.role == "inventory"):
        given["state"] = parts.state
    if tool.role == "values":
        return given | _statistic(parts, given, condition)
    if parts.statistic not in (None, "latest"):
        given["statistic"] = parts.statistic
    given = tool.adapt({key: value for key, value in given.items() if value not in tool.implied.get(key, ())})
    for key in (key for key, value in parts.options.items() if not value):
        given[key] = given.pop("end", None)
    given = {key: value for key, value in given.items() if value is not None}
    if given.get("end", "now") != "now" and "window" not in given and tool.takes("window"):
        given["window"] = f"around {given.pop('end').removeprefix('at ')}"
    return given


def _measured_in(unit: str, metric: str | None) -> str | None:
    """A level must be in its metric's unit. One such as "500 ms" fits so few that it names the metric."""
    if any(one.unit == unit for one in METRICS_BY_KEY[metric or "cpu"]):
        return metric
    fitting = [key for key in METRICS_BY_KEY if metric_of(key).unit == unit]
    if metric or not fitting or INSTANCE in having(fitting[0]):
        raise CannotRead
    return fitting[0]


def _in_amounts(parts: Parts, metric: str | None, condition: Condition) -> tuple[Parts, str, Condition]:
    """A level in "under 4 GB free" is an amount, but "under 10% free" is over 90% used."""
    given = condition.arguments
    if condition.unit == "B" and metric in (None, MEMORY.key):
        in_gb = {key: given[key] / _GB for key in ("threshold", "upper") if key in given}
        return parts, MEMORY.key, replace(condition, arguments=given | in_gb, unit="")
    if condition.unit != "%" or parts.options["amount"] != "free" or not metric or condition.upward is None:
        raise CannotRead
    if parts.ranking or parts.statistic in ("max", "min", "p95"):
        raise CannotRead
    used = {"filter": _MIRRORED.get(given["filter"], ""), "threshold": 100 - given["threshold"]}
    return replace(parts, options={}), metric, Condition(used, "%", not condition.upward)


def _statistic(parts: Parts, given: ArgumentValues, condition: Condition | None) -> ArgumentValues:
    """Over a window, "over 80%" means at its peak, "stayed over" at its lowest, the rest on average."""
    terms, stated, timed = parts.terms, parts.statistic, "window" in given
    chosen = condition or parts.grouping or {"order", "instances"} & given.keys()
    if stated in ("max", "min") and terms.value("resource") == "one" and not chosen:
        first = {"order": "desc" if stated == "max" else "asc", "limit": 1}
        return first | ({"statistic": stated} if timed else {})
    if stated and not (stated == "latest" and timed):
        return {"statistic": stated}
    span = parts.span or _implied_span(parts)
    upward = condition.upward if condition else {"gt": True, "ge": True}.get(given.get("filter", ""))
    if span and upward is None:
        raise CannotRead
    if not span and (not timed or given.get("statistic", "latest") != "latest"):
        return {}
    if span or upward:
        return {"statistic": "max" if upward == (span != "always") else "min"}
    if parts.ranking and (names_one([given]) or terms[0].text == "how"):
        return {"statistic": "max" if given["order"] == "desc" else "min"}
    return {"statistic": "mean"}


def _implied_span(parts: Parts) -> str | None:
    terms = parts.terms
    if terms.value("not") == "never":
        return "ever"
    lasting = any(
        p[0].text == "for" and length_of(p[-1].value) for p in Sentence(terms).find("place before? time")
    )
    compared = any(condition.upward is not None for condition in parts.conditions)
    return "always" if lasting and compared and not terms.of("not") else None


def _valid(tool: Tool, given: ArgumentValues) -> Call:
    try:
        tool.validate(given)
    except InputError:
        raise CannotRead from None
    ordered = ((key, given[key]) for key in tool.schema()["properties"] if key in given)
    return Call(tool.name, {k: int(v) if isinstance(v, float) and v.is_integer() else v for k, v in ordered})
