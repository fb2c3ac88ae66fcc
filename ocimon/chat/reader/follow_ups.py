"""This module decides what "and memory?" or "only prod" keeps of the question before it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ocimon.catalog.fleet import INSTANCE
from ocimon.catalog.metric import METRICS
from ocimon.chat.answer import Answer
from ocimon.chat.reader.kinds import having, metric_of
from ocimon.chat.reader.parts import Parts
from ocimon.chat.reader.sentence import CannotRead, Sentence
from ocimon.chat.reader.vocabulary import Term
from ocimon.chat.reader.words import EVERYTHING, OPPOSITE
from ocimon.core.periods.sentences import length_of
from ocimon.tools.kit.arguments import Period, Scope
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.tool import ArgumentValues, Tool, names_instances
from ocimon.tools.registry import TOOLS
from ocimon.tools.view import View

_CONDITION = ("filter", "threshold", "upper")
_RANKING = ("order", "limit")
_BARE = {"the", "usage", "please", "ok", "okay", "は", "か", "です", "どう", "使用率", "利用率"}


@dataclass(frozen=True)
class LastQuestion:
    results: Sequence[Result] = ()
    """These results answered it."""
    narrowed: Sequence[Result] = ()
    """These made the list that its first result narrowed, the widest first."""
    previous: Result | None = None
    """A call with `within="previous"` would narrow this result."""

    @property
    def shown(self) -> list[Result]:
        """These results are the answer, and not a step towards it."""
        following = [*(result.narrows for result in self.results[1:]), False]
        return [result for result, is_a_step in zip(self.results, following, strict=False) if not is_a_step]

    @property
    def those(self) -> Result | None:
        """After "over 80% CPU or over 80% memory", "those" are the rows of both, under neither condition."""
        rows = {row["id"]: row for result in self.shown for row in result.rows if row.get("id")}
        if not (self.previous and rows) or self.shown == [self.previous]:
            return self.previous
        arguments = {key: value for key, value in self.previous.arguments.items() if key not in _CONDITION}
        return self.previous.model_copy(update={"rows": list(rows.values()), "arguments": arguments})


NO_QUESTION = LastQuestion()


def last_question(history: Sequence[Answer]) -> LastQuestion:
    """A declined question does not count, nor do the steps of a model that led to nothing."""
    last = NO_QUESTION
    for answer in (answer for answer in history if answer.results):
        places = set(range(len(answer.results)))
        wanted = places.intersection(answer.featured or ()) or places
        for place in range(len(answer.results) - 1, 0, -1):
            if place in wanted and answer.results[place].narrows:
                wanted.add(place - 1)
        results = [answer.results[place] for place in sorted(wanted)]
        steps = sum(place < min(answer.featured or [0]) for place in wanted)
        # A follow-up repeats the calls that made the list, which stay no part of the question.
        if len(results) > len(last.narrowed) and all(map(_is_repeat, results, last.narrowed)):
            steps = max(steps, len(last.narrowed)) if results[len(last.narrowed)].narrows else steps
        earlier = _chain_to(last) if results[0].narrows else []
        last = LastQuestion(results[steps:], [*earlier, *results[:steps]], answer.topic)
    return last


def _chain_to(last: LastQuestion) -> list[Result]:
    """These results led to the one that "of those" narrows, which comes last."""
    chain: list[Result] = []
    for result in (*last.narrowed, *last.results):
        chain = [*chain, result] if result.narrows else [result]
        if result is last.previous:
            break
    return chain


def _is_repeat(one: Result, other: Result) -> bool:
    own = [{k: v for k, v in r.arguments.items() if k not in Scope.model_fields} for r in (one, other)]
    return one.tool == other.tool and own[0] == own[1]


def with_figure_placed(terms: Sequence[Term], earlier: ArgumentValues) -> Sequence[Term]:
    """In "and 90%?" the figure takes the place of the earlier level, or else of the earlier limit."""
    sentence = Sentence(terms)
    if not sentence.find("^(and|follow|to|place|metric)* number (follow|place|metric|resource)* $"):
        return terms
    [figure] = sentence.all.of("number")
    side = earlier.get("filter", "gt")
    if "limit" in earlier and not figure.value and ("threshold" not in earlier or sentence.find("resource")):
        meaning = Term("rank", earlier.get("order", ""))
    elif "threshold" in earlier and side in OPPOSITE:
        meaning = Term("before", side)
    else:
        return terms
    place = terms.index(figure)
    return [Term("and", ""), *terms[:place], meaning, *terms[place:]]


def follows(parts: Parts) -> bool:
    """A question follows the one before if it leaves to that one what it does not say."""
    terms = parts.terms
    whole = bool(parts.tool or parts.asks_for_inventory or (parts.metrics and parts.measures))
    if terms.value("refer") == "those":
        return not (whole or parts.metrics)
    if terms[0].kind == "and" or terms[0].text == "now" or terms.value("follow") == "":
        return True
    if whole:
        return False
    bare = all(term.text in _BARE for term in terms.of("filler"))
    if parts.metrics:
        return bare and not (
            Sentence(terms).find("name|refer|time") or parts.grouping or _names_a_service(parts)
        )
    return (
        parts.measures
        or bool(terms.of("follow"))
        or (bare and not terms.of("resource"))
        or bool(terms.of("ordinal"))
    )


def about_the_last(parts: Parts, last: LastQuestion, view: View) -> Parts:
    """A bare "why?" or "since when?" takes its subject, metric and time from the answer before it.

    With no such answer, it is about the instance on the page.
    """
    terms, result = parts.terms, last.those
    if terms.value("refer") in ("here", "then") and _points_elsewhere(view, result):
        result = None
    refers = terms.value("refer") in ("it", "here", "those") or terms[0].kind == "and"
    is_open = terms.of("resource") or any(word.text in EVERYTHING for word in terms)
    if terms.of("name") or parts.ranking or _names_a_service(parts) or (is_open and not refers):
        return parts
    given = (one.arguments for one in last.shown)
    measured = list(dict.fromkeys(one["metric_type"] for one in given if "metric_type" in one))
    if not result or (not refers and (parts.period or {*parts.metrics} - {*measured})):
        is_here = view.instance_id and parts.scopes == [{}] and {*parts.metrics} <= METRICS.keys()
        return replace(parts, scopes=[{"instances": [view.instance_id]}]) if is_here else parts
    tool = TOOLS.get(result.tool)
    if not (tool and (tool.role or tool.counts_trouble or tool.takes("end"))):
        raise CannotRead  # "Why?" then asks for the reasons behind some advice.
    # "Why is it slow?" names a symptom of its own.
    is_bare = len(terms.of("intent")) == 1 and len(measured) == 1
    return replace(
        parts,
        scopes=parts.scopes
        if parts.scopes != [{}]
        else [_services_of(result, parts) or _subject_of(result, tool)],
        metrics=parts.metrics or (measured if is_bare else []),
        period=parts.period or _period_of(result.arguments, is_repeated=tool is parts.tool),
    )


def _points_elsewhere(view: View, result: Result | None) -> bool:
    """What is picked on the page is "this", unless the last answer was about that very instance."""
    shown = {row.get("id") for row in result.rows} if result else set()
    return view.dragged or bool(view.instance_id and shown != {view.instance_id})


def _services_of(result: Result, parts: Parts) -> ArgumentValues:
    """ "Which backend?" is about the balancers that a result showed, or else those where it looked."""
    kinds = {kind for key in parts.metrics for kind in having(key)}
    if len(kinds) != 1 or INSTANCE in kinds or "instances" in result.arguments:
        return {}
    shown = (parts.kinds.fleet.services.get(row.get("id") or "") for row in result.rows)
    if ids := list(dict.fromkeys(one.id for one in shown if one and one.kind in kinds)):
        return {"instances": ids}
    places = {key: result.arguments[key] for key in ("compartment", "region") if key in result.arguments}
    return places | {"kind": kinds.pop()}


def _subject_of(result: Result, tool: Tool) -> ArgumentValues:
    """This is what a result picked out, or else all that it was asked about."""
    scope = {key: result.arguments[key] for key in (*Scope.model_fields, "kind") if key in result.arguments}
    ids = list(dict.fromkeys(row["id"] for row in result.rows if row.get("id")))
    picks = (tool.counts_trouble and not tool.explains) or {"filter", "limit"} & result.arguments.keys()
    if ids and (result.narrows or picks) and not names_instances(scope):
        return {"instances": ids} if len(ids) == 1 else {"within": "previous"}
    return scope


def _period_of(earlier: ArgumentValues, is_repeated: bool) -> ArgumentValues:
    """What is asked of the last hour's chart may have begun before it. A peak lies inside its window."""
    is_a_backdrop = length_of(earlier.get("window", "")) and earlier.get("statistic") != "max"
    keys = () if is_a_backdrop and not is_repeated else Period.model_fields
    return {key: earlier[key] for key in keys if key in earlier}


def _names_a_service(parts: Parts) -> bool:
    return any(kind != INSTANCE for kind in parts.kinds.said)


def inherited(parts: Parts, previous: Result) -> ArgumentValues:
    """These are the earlier arguments that the question does not replace."""
    terms, scope, earlier = parts.terms, parts.scopes[0], previous.arguments
    metrics = [metric_of(key) for key in (*parts.metrics, earlier.get("metric_type")) if key]
    amount = earlier.get("amount", "percent")
    units = {metric.unit if amount == "percent" else metric.percent_of for metric in metrics}
    dropped: list[str] = []
    if parts.conditions or len(units) > 1 or parts.options.get("amount", amount) != amount:
        dropped += _CONDITION
    if not all(metric.percent_of for metric in metrics) or any(one.unit == "%" for one in parts.conditions):
        dropped += ["amount"]
    if (parts.metrics and parts.measures) or terms.of("ordinal") or terms.value("refer") == "it":
        dropped += _CONDITION + _RANKING
    if parts.period or parts.statistic == "latest":
        dropped += Period.model_fields
    if "end" in parts.period:
        dropped += ["statistic"]
    if parts.kinds.said and earlier.get("kind", INSTANCE) not in parts.kinds.said:
        dropped += ["instances", "within", "amount"]
    if parts.grouping:
        dropped += ["group_tag"]
    if "instances" in scope or scope.get("within") == "fleet":
        dropped += [*Scope.model_fields, *_RANKING, "group_by", "group_tag"]
        dropped += ["kind"] if "instances" in scope else []
    elif scope.keys() - {"exclude"} and terms.value("follow") != "only":
        dropped += ["instances", "within"]
    return {key: value for key, value in earlier.items() if key not in dropped}
