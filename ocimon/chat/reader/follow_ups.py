"""This module decides what "and memory?" or "only prod" keeps of the question before it."""

from ocimon.catalog.metric import METRICS
from ocimon.chat.reader.parts import Parts
from ocimon.tools.kit.arguments import Period, Scope
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.tool import ArgumentValues

_CONDITION = ("filter", "threshold", "upper")
_RANKING = ("order", "limit")
_BARE = {"the", "usage", "please", "ok", "okay", "は", "か", "です", "どう", "使用率", "利用率"}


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
        return bare and not (terms.of("name") or terms.of("time") or parts.grouping)
    return (
        parts.measures
        or bool(terms.of("follow"))
        or (bare and not terms.of("resource"))
        or bool(terms.of("ordinal"))
    )


def inherited(parts: Parts, previous: Result) -> ArgumentValues:
    """These are the earlier arguments that the question does not replace."""
    terms, scope, earlier = parts.terms, parts.scopes[0], previous.arguments
    units = {METRICS[metric].unit for metric in (*parts.metrics, earlier.get("metric_type")) if metric}
    dropped: list[str] = []
    if parts.conditions or len(units) > 1:
        dropped += _CONDITION
    if (parts.metrics and parts.measures) or terms.of("ordinal") or terms.value("refer") == "it":
        dropped += _CONDITION + _RANKING
    if parts.period or parts.statistic == "latest":
        dropped += Period.model_fields
    if "end" in parts.period:
        dropped += ["statistic"]
    if parts.grouping:
        dropped += ["group_tag"]
    if "instances" in scope or scope.get("within") == "fleet":
        dropped += [*Scope.model_fields, *_RANKING, "group_by", "group_tag"]
    elif scope.keys() - {"exclude"} and terms.value("follow") != "only":
        dropped += ["instances", "within"]
    return {key: value for key, value in earlier.items() if key not in dropped}
