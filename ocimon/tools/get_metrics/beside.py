"""This module finds the services that also meet a condition which was asked of instances."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ocimon.catalog.fleet import Resource
from ocimon.catalog.kinds import METRICS_BY_KEY
from ocimon.catalog.nouns import counted, speaking_of
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import N_, _, sentences, some_of
from ocimon.core.threads import in_parallel, in_thread
from ocimon.core.times import Window
from ocimon.tools.get_metrics.query import MetricQuery
from ocimon.tools.get_metrics.reading import read_values
from ocimon.tools.get_metrics.wording import MetricWording
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.kinds import services_beside
from ocimon.tools.kit.numbers import QUOTED
from ocimon.tools.kit.result import Fact
from ocimon.tools.kit.scoping import Selection

_PATIENCE = 2.0
"""An answer that is ready waits this many seconds for the services' values."""
_ALSO = {
    True: N_("Apart from instances, {quantity} is {condition} on {services}: {leaders}."),
    False: N_("Apart from instances, {quantity} was {condition} on {services}: {leaders}."),
}
"""The key is whether the values are current."""
_APART = N_("That is {condition}, but this {kind} is not counted among the instances.")


@dataclass
class Mention:
    sentences: list[str] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def look_beside(
    query: MetricQuery, context: Context, window: Window, selection: Selection
) -> Callable[[], Mention]:
    """The services are read while the caller reads the instances. What is returned waits for them."""
    kinds = [m.kind for m in METRICS_BY_KEY[query.metric.key] if m.unit == query.metric.unit]
    if not query.condition or query.in_amount or kinds == [query.kind]:
        return Mention
    own = Context(context.snapshot, context.view, asked_at=context.asked_at)

    def look() -> Mention:
        found = services_beside(query, own, selection)
        queries = [query.model_copy(update={"kind": kind}) for kind in kinds if kind in found]
        parts = in_parallel(lambda one: _of_kind(one, own, window, found[one.kind]), queries)
        return Mention(
            [text for part in parts for text in part.sentences],
            [fact for part in parts for fact in part.facts],
            list(dict.fromkeys(note for part in parts for note in part.notes)),
        )

    looking = in_thread(look, "ocimon-beside")

    def outcome() -> Mention:
        try:
            return looking.result(_PATIENCE)
        except (TimeoutError, OcimonError):
            return Mention(notes=[_unchecked()])

    return outcome


def _of_kind(query: MetricQuery, context: Context, window: Window, services: Sequence[Resource]) -> Mention:
    measured, condition = read_values(query, context, window, services), query.condition
    mention = Mention(notes=[_unchecked()] if measured.unread else [])
    if not condition or (values := measured.values[condition.holds(measured.values)]).empty:
        return mention
    values, labels = values.sort_values(ascending=query.ascending, kind="stable"), context.fleet.labels
    wording = MetricWording(context, query, measured, condition.decimals(list(values)), (), (), False)
    with speaking_of(query.kind):
        shown = {str(ocid): wording.hedged(value) for ocid, value in values.items()}
        count = counted(len(values))
    leaders = some_of([f"{labels[ocid]} {value}" for ocid, value in shown.items()], QUOTED)
    words = {"quantity": wording.quantity, "condition": condition.words}
    mention.sentences.append(_(_ALSO[wording.is_now], services=count, leaders=leaders, **words))
    apart = _(_APART, condition=condition.words, kind=query.resource_kind.title)
    for ocid in list(shown)[:QUOTED]:
        text, figures = (
            sentences(wording.statement(shown[ocid]), apart),
            {"value": wording.figure(values[ocid])},
        )
        mention.facts.append(Fact(about=labels[ocid], id=ocid, text=text, figures=figures))
    return mention


def _unchecked() -> str:
    return _("Databases and other services in this scope could not all be checked.")
