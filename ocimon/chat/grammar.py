"""From a question's terms to the calls that use every one of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from ocimon.chat.call import Call
from ocimon.chat.scopes import scopes_in
from ocimon.chat.sentence import Phrase, Sentence, Unread
from ocimon.chat.vocabulary import Term
from ocimon.errors import InputError
from ocimon.metric import METRICS
from ocimon.periods import is_moment, length_of
from ocimon.times import MINUTE
from ocimon.tools.arguments import Period, Scope
from ocimon.tools.registry import TOOLS
from ocimon.tools.result import Result
from ocimon.tools.view import View

Arguments = dict[str, Any]

MOST_CALLS = 4
OPPOSITE = {"gt": "le", "ge": "lt", "lt": "ge", "le": "gt"}
COMPARISON = "(not (metric|span|statistic|place)*)? (before|reach) number after? | number (after|reach) (span|place)* not?"
_RANGE = "before number (and|to) number | number to number"
_CONDITION = ("filter", "threshold", "upper")

# Words for the first tool that a question for the second may use in passing.
_ABSORBED = {
    "triage": ("forecast_memory", "list_alarms", "handover", "what_changed"),
    "list_alarms": ("uncovered", "draft_alarm"),
    "what_changed": ("draft_alarm", "handover", "get_history"),
    "get_history": ("forecast_memory",),
}
_BARE_WORDS = {"the", "usage", "please", "は", "か", "です", "どう", "使用率", "利用率"}


@dataclass(frozen=True)
class _Condition:
    arguments: Arguments
    unit: str
    upward: bool | None
    """Whether it was worded with "over" rather than "under", before any negation. None for a range."""


def compose(terms: Sequence[Term], view: View, previous: Result | None) -> list[Call]:
    """Raises Unread unless each term finds its place in valid calls."""
    sentence = Sentence(terms)
    period = _period(sentence)
    conditions = _conditions(sentence)
    ranking, implied = _ranking(sentence)
    intent, options = _intent(sentence)
    # In "alert me if this happens again" the tool itself takes what it needs from the last result.
    if (
        intent == "draft_alarm"
        and sentence.take("refer (?!thing)")
        and previous
        and not sentence.find("name")
    ):
        options["within"] = "previous"
    scopes, grouping = scopes_in(sentence, view, previous)
    metrics = (
        list(dict.fromkeys(m for [term] in sentence.take("metric") for m in term.value.split())) or implied
    )
    statistic, span = sentence.take_one("statistic"), sentence.take_one("span")
    counted, state = sentence.take("count"), sentence.take_one("state")
    sentence.finish()

    measures = bool(conditions or ranking or statistic not in (None, "latest"))
    whole = bool(intent or (metrics and measures) or (not metrics and not measures and (counted or state)))
    before: Arguments = {}
    if previous and _follows(sentence, whole, bool(metrics), measures):
        before = _inherited(previous, scopes[0] | period, sentence, replaced=bool(metrics and measures))
        keeps_tool = previous.tool in ("time_above", "draft_alarm") or not measures
        intent = intent or (previous.tool if keeps_tool and not whole else None)
        metrics = metrics or ([before["metric_type"]] if "metric_type" in before else [])
    named = bool((before | scopes[0]).get("instances"))
    over_time = "window" in period and not (measures or grouping)
    tool = intent or ("get_history" if named and over_time else "get_metrics")
    if not (intent or metrics or measures or period) and (
        counted or state or grouping or not _one_by_one(scopes[0])
    ):
        if not (counted or state or sentence.all.of("thing") or sentence.all.of("name")):
            raise Unread
        tool = "list_instances"
    if (
        tool in ("get_metrics", "get_history")
        and not metrics
        and (named or intent)
        and not (conditions or ranking)
    ):
        metrics = ["cpu", "memory"]

    fields = TOOLS[tool].arguments.model_fields if tool in TOOLS else {}
    common = options | grouping | ranking | _period_for(tool, period)
    if state and (tool == "list_instances" or state != "running"):
        common["state"] = state
    if statistic not in (None, "latest") and tool != "get_metrics":
        common["statistic"] = statistic
    before = {key: value for key, value in before.items() if key in fields}
    calls = []
    for scope, (step, (metric, condition)) in product(
        scopes, enumerate(_pairs(sentence, metrics, conditions))
    ):
        arguments = _with_measure(tool, before | scope | common, metric, condition)
        if tool == "get_metrics":
            arguments |= _statistic(sentence, arguments, condition, statistic, span, bool(period))
        if step and conditions and "or" not in [term.value for term in sentence.all.of("and")]:
            if ranking or grouping or len(scopes) > 1:
                raise Unread
            arguments["within"] = "previous"
        calls.append(_valid(tool, arguments))
    if len(calls) > MOST_CALLS:
        raise Unread
    return calls


def comparison_in(phrase: Phrase) -> str:
    """What a match of COMPARISON asks for. In "80% or more" and "hit 80%+" the later word decides."""
    stated = phrase.value("after") or phrase.value("before") or "ge"
    return OPPOSITE.get(stated, stated) if phrase.of("not") else stated


def _period(sentence: Sentence) -> Arguments:
    if any(word.text != "over" for [word] in sentence.take("before (?=time)")):
        raise Unread
    said = sentence.take_one("time")
    return {} if said is None else {"end" if is_moment(said) else "window": said}


def _period_for(tool: str, period: Arguments) -> Arguments:
    """A question about an instant asks for its value then, or for what went on around it."""
    if tool == "draft_alarm" and (length := length_of(period.get("window", ""))):
        return {"minutes": length / MINUTE}
    if "end" in period and tool != "get_metrics":
        return {"window": f"around {period['end']}"}
    return period


def _conditions(sentence: Sentence) -> list[_Condition]:
    found = {}
    if sentence.find("before number thing(?!place)") and not sentence.find("before number")[0][1].value:
        raise Unread
    for phrase in sentence.find(_RANGE):
        low, high = phrase.of("number")
        if phrase.value("before") in (None, "between") and sentence.take(_RANGE):
            scale = high.number / _written(high) if high.value and not low.value and high.number else 1
            ends = sorted((low.number * scale, high.number))
            arguments = {"filter": "between", "threshold": ends[0], "upper": ends[1]}
            found[low.start] = _Condition(arguments, high.value or low.value, None)
    for phrase in sentence.take(COMPARISON, keep=("metric", "span", "statistic")):
        [level] = phrase.of("number")
        upward = (phrase.value("after") or phrase.value("before") or "ge") in ("gt", "ge")
        arguments = {"filter": comparison_in(phrase), "threshold": level.number}
        found[level.start] = _Condition(arguments, level.value, upward)
    return [found[start] for start in sorted(found)]


def _written(level: Term) -> float:
    return float(re.sub(r"[^\d.].*", "", level.text.replace(",", "")) or level.number)


def _ranking(sentence: Sentence) -> tuple[Arguments, list[str]]:
    """The order and limit, and the metric that a word such as "busiest" implies."""
    sizes = sentence.take("(?<=rank|sort) place? number | number (?=rank|thing|metric thing|field)")
    words = [word for [word] in sentence.take("rank|sort")]
    if not words:
        if sizes:
            raise Unread
        return {}, []
    # In "top 3 lowest" the later word gives the direction.
    directed = [word for word in words if word.value and word.text not in ("top", "トップ")] or words
    orders = {(word.value or "desc").split()[0] for word in directed}
    implied = ["cpu"] if any(word.value.endswith("cpu") for word in words) else []
    numbers = [size[-1] for size in sizes]
    if len(orders) > 1 or len(numbers) > 1 or any(size.value for size in numbers):
        raise Unread
    # "The memory of the busiest" ranks by one metric and asks for another.
    if implied and any(phrase[0].value != "cpu" for phrase in sentence.find("metric place taken")):
        raise Unread
    several = "many" in [term.value for term in sentence.all] or any(word.kind == "sort" for word in words)
    several |= any(word.text in ("上位", "下位", "hogs") for word in words)
    several |= any(term.text.endswith("s") for term in sentence.all.of("field"))
    limit = numbers[0].number if numbers else None if several else 1
    return {"order": orders.pop()} | ({} if limit is None else {"limit": limit}), implied


def _intent(sentence: Sentence) -> tuple[str | None, Arguments]:
    against = sentence.take_one("against")
    intents = {word.value for [word] in sentence.take("intent")} | ({"what_changed"} if against else set())
    intents -= {weak for weak, strong in _ABSORBED.items() if intents.intersection(strong)}
    if len(intents) > 1 or any(word.value not in intents for [word] in sentence.take("aside")):
        raise Unread
    intent = next(iter(intents), None)
    if intent == "uncovered":
        return "list_alarms", {"state": "uncovered"}
    return intent, {"against": against} if against else {}


def _follows(sentence: Sentence, whole: bool, has_metric: bool, measures: bool) -> bool:
    """Whether the question leaves to the one before it whatever it does not say."""
    terms = sentence.all
    if terms.value("refer") == "those":
        return not (whole or has_metric)
    if terms[0].kind == "and" or terms.value("follow") == "":
        return True
    if whole:
        return False
    bare = all(term.text in _BARE_WORDS for term in terms.of("filler"))
    if has_metric:
        return bare and not terms.of("name")
    return measures or bare or bool(terms.of("follow"))


def _inherited(previous: Result, said: Arguments, sentence: Sentence, replaced: bool) -> Arguments:
    dropped = [*_CONDITION, "order", "limit"] if replaced else []
    if sentence.all.of("before") or sentence.all.of("after"):
        dropped += _CONDITION
    if said.keys() & Period.model_fields.keys() or sentence.all.value("statistic") == "latest":
        dropped += Period.model_fields
    if "instances" in said or said.get("within") == "fleet":
        dropped += [*Scope.model_fields, "limit", "group_by", "group_tag"]
    elif said.keys() & Scope.model_fields.keys() - {"exclude"} and sentence.all.value("follow") != "only":
        dropped += ["instances", "within"]
    kept = {key: value for key, value in previous.arguments.items() if key not in dropped}
    if "exclude" in said:
        said["exclude"][:0] = kept.get("exclude", [])
    units = {
        METRICS[m].unit for m in [*(sentence.all.value("metric") or "").split(), kept.get("metric_type")] if m
    }
    return {key: value for key, value in kept.items() if len(units) < 2 or key not in _CONDITION}


def _one_by_one(scope: Arguments) -> bool:
    return "instances" in scope and "*" not in "".join(scope["instances"])


def _pairs(
    sentence: Sentence, metrics: list[str], conditions: list[_Condition]
) -> Sequence[tuple[str | None, _Condition | None]]:
    """Each call's metric and condition."""
    spoken = Sentence(sentence.all)
    if len(metrics) > 1 and len(metrics) == len(conditions) == len(spoken.find("metric")):
        return list(zip(metrics, conditions, strict=True))
    if len(metrics) > 1 and sentence.all.of("metric"):
        listed = len({term.value for term in sentence.all.of("metric")}) > 1
        plain = not (conditions or sentence.all.of("rank"))
        if not plain and (
            len(conditions) > 1 or not spoken.find("metric and? metric") if listed else conditions
        ):
            raise Unread
    return list(product(metrics or [None], conditions or [None]))


def _with_measure(
    tool: str, arguments: Arguments, metric: str | None, condition: _Condition | None
) -> Arguments:
    if condition and metric and condition.unit not in ("", METRICS[metric].unit):
        raise Unread
    if metric and (tool, metric) != ("forecast_memory", "memory"):
        arguments = arguments | {"metric_type": metric}
    arguments = arguments | (condition.arguments if condition else {})
    if tool == "time_above" and arguments.get("filter") == "gt":
        del arguments["filter"]
    return arguments


def _statistic(
    sentence: Sentence,
    arguments: Arguments,
    condition: _Condition | None,
    stated: str | None,
    span: str | None,
    timed: bool,
) -> Arguments:
    """Over a window, "over 80%" means at its peak, "stayed over" at its lowest, and anything else on average."""
    terms, window = sentence.all, arguments.get("window")
    if stated in ("max", "min") and not (condition or window or {"order", "instances"} & arguments.keys()):
        if terms.value("thing") == "one":
            return {"order": "desc" if stated == "max" else "asc", "limit": 1}
    if stated and not (stated == "latest" and window):
        return {"statistic": stated}
    if span and not condition:
        raise Unread
    if terms.value("not") == "never" or (terms.of("reach") and window):
        span = span or "ever"
    lasting = Sentence(terms).find("place before? time")
    if (
        timed
        and lasting
        and lasting[0][0].text == "for"
        and length_of(lasting[0][-1].value)
        and not terms.of("not")
    ):
        span = span or "always"
    if (
        condition
        and condition.upward is not None
        and (window or span == "always" or terms.value("not") == "never")
    ):
        if span or condition.upward:
            return {"statistic": "max" if condition.upward == (span != "always") else "min"}
    if not window or arguments.get("statistic", "latest") != "latest":
        return {}
    if _one_by_one(arguments) and len(arguments["instances"]) == 1 and terms.of("rank"):
        return {"statistic": "max" if arguments["order"] == "desc" else "min"}
    return {"statistic": "max" if not condition and arguments.get("filter") in ("gt", "ge") else "mean"}


def _valid(tool: str, arguments: Arguments) -> Call:
    if tool not in TOOLS:
        raise Unread
    try:
        TOOLS[tool].validate(arguments)
    except InputError:
        raise Unread from None
    order = TOOLS[tool].schema()["properties"]
    tidy = {key: arguments[key] for key in order if key in arguments}
    return Call(tool, {k: int(v) if isinstance(v, float) and v.is_integer() else v for k, v in tidy.items()})
