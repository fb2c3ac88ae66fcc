"""This module runs an investigation, and makes a Result of it."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from ocimon.analysis.anomalies import HISTORY
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS, AnyMetricType
from ocimon.core.errors import InputError
from ocimon.core.i18n import _, pgettext, sentences
from ocimon.core.threads import in_thread
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, LOOK_BACK, MINUTE, Window, floor
from ocimon.tools.investigate import wording
from ocimon.tools.investigate.charts import clue_charts
from ocimon.tools.investigate.clues import Clue, Evidence, gather
from ocimon.tools.investigate.neighbours import MOST_SERVICES, Neighbours, neighbours_of, services_beside
from ocimon.tools.investigate.reading import Reader
from ocimon.tools.investigate.symptom import NARROW, OLDER, RECENT, Search
from ocimon.tools.kit.arguments import Period
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.events import event_marks, events_in, foremost
from ocimon.tools.kit.kinds import AnyKindScope
from ocimon.tools.kit.numbers import QUOTED, format_duration
from ocimon.tools.kit.reasons import explain_missing, first_reasons
from ocimon.tools.kit.result import Caveat, Column, Fact, NoData, Result, Row, iso
from ocimon.tools.kit.scoping import nothing_read
from ocimon.tools.kit.tool import Tool

_REACH = LOOK_BACK[FIVE_MINUTES] - HISTORY - 2 * DAY
"""Before this, OCI no longer has the five-minute buckets of the week to compare with."""
_LONGEST = OLDER[-1]
_JUST_BEFORE = HOUR
_MOST_CLUES = 30


class InvestigationQuery(Period, AnyKindScope):
    metric_type: AnyMetricType | None = Field(None, description="The symptom, if known.")

    @property
    def needs_sizes(self) -> bool:
        return False


def investigate(query: InvestigationQuery, context: Context) -> Result:
    """Why, since when, how far: finds the onset, what moved with it, and what was changed just before.

    Give start alone to compare before and after that time.
    """
    search = _searched(query, context)
    return _explained(context, search) if search.found else _calm(query, context, search)


def first_lines(query: InvestigationQuery, context: Context) -> Result:
    """This is the opening of `investigate`, for a page to show while the rest is read."""
    search = _searched(query, context)
    text = wording.onset(context, search.found[0].move, search.window.end) if search.found else ""
    return context.result(text, until=search.window.end)


def _searched(query: InvestigationQuery, context: Context) -> Search:
    now = context.snapshot.as_of
    window = context.window(query, RECENT)
    window = Window(floor(window.start, MINUTE), floor(min(window.end, now), MINUTE))
    timing = "window" if query.window or (query.start and query.end) else "moment" if query.start else "open"
    if window.start - (OLDER[-1] if timing == "open" else 0 * DAY) < now - _REACH:
        cause = _("An investigation reaches back only {days} days.", days=(_REACH - OLDER[-1]).days)
        raise InputError(cause, _("Ask about a later time, or about now."))
    if timing == "moment":
        window = Window(window.start, min(window.end, window.start + RECENT))
    if window.length > _LONGEST + HOUR:
        cause = _("An investigation searches at most {days} days at once.", days=_LONGEST.days)
        raise InputError(cause, _("Give a shorter window, or the time at which it began."))
    # Whatever has gone is of interest only if the question is about the past.
    selection = context.select(query, None if window.end >= now and timing == "open" else window)
    resources = [one for one in selection.instances if one.may_report or window.end < now or selection.named]
    if len(selection.instances) <= NARROW and not query.kind:
        resources += services_beside(context.fleet, resources)[:MOST_SERVICES]
    search = Search(
        context, Reader(context.snapshot), selection, resources, window, timing, query.metric_type
    )
    search.run()
    if not search.heard and (gaps := search.reader.provenance.gaps):
        raise nothing_read(gaps)
    return search


def _calm(query: InvestigationQuery, context: Context, search: Search) -> Result:
    read, no_data = search.reader.provenance, _no_data(context, search)
    gaps = context.snapshot.service_gaps
    if search.heard & search.own_ids:
        is_whole = context.is_whole(search.selection, read.gaps)
        verdict = wording.calm(
            context, search, is_whole, search.window.start if query.start and not query.end else None
        )
        silent = [one.id for one in no_data]
        told = [verdict, *wording.asides(context, search, set()), wording.unchecked(context, silent, None)]
    else:
        told = [sentences(_("There is no data to judge from."), first_reasons(no_data))]
    return _result(context, search, [Fact(text=text) for text in told], no_data=no_data, gaps=gaps)


def _explained(context: Context, search: Search) -> Result:
    symptom, reader, end = search.found[0], search.reader, search.window.end
    subject = context.fleet.resources[symptom.move.id]
    neighbours = neighbours_of(context.snapshot, subject)
    began = symptom.move.began
    before = Window(began - _JUST_BEFORE - symptom.move.rise / 4, began + FIVE_MINUTES)
    around = [subject, *neighbours.services, *neighbours.peers]
    changes = in_thread(lambda: events_in(context, around, before, alarms=False), "ocimon-changes")
    evidence = gather(reader, symptom.move, neighbours, search.resources, end)
    move, happened = evidence.clues[0].move, changes.result()
    earlier = foremost(
        [event for event in happened.events if not event.failed and event.time <= move.began + MINUTE], 2
    )

    own = [clue.move for clue in evidence.clues[1:] if clue.move.id == move.id]
    alike = {one.id for one in wording.same_moves(evidence)}
    others = list(wording.other_clues(context, evidence, _backend_counts(reader, evidence)))
    quoted = [fact for fact in others if fact.id not in alike][:QUOTED]
    told = {(clue.move.id, clue.move.metric) for clue in evidence.clues}
    troubled = {one.id for one in search.standing}
    unchanged = _("Audit shows no change in the {length} before.", length=format_duration(_JUST_BEFORE))
    no_data = _no_data(context, search, besides=subject.id)
    silent = [
        *(one.id for one in no_data),
        *(one.id for one in neighbours.services if not evidence.heard(one.id)),
    ]
    texts = [
        *(wording.changed_before(move, event) for event in reversed(earlier)),
        unchanged if happened.audited and not earlier else "",
        wording.normality(symptom._replace(move=move)),
        wording.owner(context, subject),
        *wording.unmoved(context, evidence, neighbours, troubled),
        *wording.asides(context, search, told),
        wording.unchecked(context, list(dict.fromkeys(silent)), neighbours),
    ]
    spread = wording.reach(context, evidence, neighbours)
    facts = [
        wording.move_fact(context, move, wording.onset(context, move, end, own), about=False),
        *([Fact(text=spread)] if spread else []),
        *quoted,
        *(Fact(text=text) for text in texts if text),
    ]
    family = [subject, *neighbours.peers] if subject.kind == INSTANCE else neighbours.peers
    return _result(
        context,
        search,
        facts,
        more=[fact for fact in others if fact not in quoted],
        gaps=[*context.snapshot.service_gaps, *happened.gaps],
        caveats=happened.caveats,
        no_data=no_data,
        total=len(evidence.clues),
        rows=[_row(context, clue, subject, neighbours) for clue in evidence.clues[:_MOST_CLUES]],
        columns=[
            Column(key="label", title=_("Resource")),
            Column(key="change", title=pgettext("column", "Change")),
            Column(key="began", title=_("Began"), kind="time"),
            Column(key="unusual", title=_("Times its usual move"), kind="number", decimals=0),
            Column(key="follows", title=_("Follows the symptom"), kind="number", decimals=2),
        ],
        charts=clue_charts(context, evidence, family, event_marks(earlier, evidence.window)),
        notes=[
            _(
                "These are suspects, ranked by how unusual each move is, how closely it follows the symptom and which came first. Moving together does not prove a cause."
            )
        ],
    )


def _result(
    context: Context,
    search: Search,
    facts: Sequence[Fact],
    more: Sequence[Fact] = (),
    caveats: Sequence[Caveat] = (),
    **fields: Any,
) -> Result:
    """The summary is the facts in a row, so that it and a model's choice of them cannot disagree."""
    if search.unjudged > 0:
        text = _("So much moved that {count:,} smaller moves were not judged.", count=search.unjudged)
        caveats = [*caveats, Caveat(kind="left_out", text=text, remedy=_("Narrow the scope or the window."))]
    lines = (f"{fact.about}: {fact.text}" if fact.about else fact.text for fact in facts)
    return context.result(
        sentences(*lines),
        headline=facts[0],
        facts=[*facts[1:], *more],
        selection=search.selection,
        read=search.reader.provenance,
        caveats=caveats,
        until=search.window.end,
        read_as=_("what stands out over {period}", period=context.period(search.window)),
        checked=len(search.heard & search.own_ids),
        **fields,
    )


def _no_data(context: Context, search: Search, besides: str = "") -> list[NoData]:
    missing, reasons = search.selection.other_than(search.heard | {besides}), []
    for key, kind in RESOURCE_KINDS.items():
        if some := [one for one in missing if one.kind == key]:
            metric = next(iter(kind.metrics.values()))
            reasons += explain_missing(context, metric, some, search.reader.provenance, search.window)
    return reasons


def _backend_counts(reader: Reader, evidence: Evidence) -> dict[str, float]:
    """A count of unhealthy backends says more beside the count of all."""
    counts = {}
    for move in (clue.move for clue in evidence.clues if clue.move.metric.key == "unhealthy_backends"):
        if metric := RESOURCE_KINDS[move.metric.kind].all_metrics.get("backends"):
            frame = reader.minutes({metric: reader.snapshot.fleet.of([move.id])}, evidence.window)[metric]
            counts |= {move.id: float(frame[move.id].max())} if frame[move.id].notna().any() else {}
    return counts


def _row(context: Context, clue: Clue, subject: Resource, neighbours: Neighbours) -> Row:
    move, resource = clue.move, context.fleet.resources[clue.move.id]
    relation = "scope"
    if resource.id == subject.id:
        relation = "itself"
    elif resource in neighbours.services:
        relation = RESOURCE_KINDS[resource.kind].role or "service"
    elif resource in neighbours.peers:
        relation = (
            "peer"
            if subject.kind == INSTANCE
            else "backend"
            if neighbours.backends and not neighbours.unasked
            else "scope"
        )
    return context.row(
        resource,
        kind=resource.kind,
        relation=relation,
        metric_type=move.metric.key,
        change=wording.change(move),
        before=move.before,
        after=None if move.is_silence else move.after,
        began=iso(move.began),
        ended=iso(move.ended),
        unusual=clue.unusual,
        follows=clue.follows,
        score=clue.score,
    )


INVESTIGATE = Tool(
    investigate, counts_trouble=True, words={"": "investigate, investigation, root cause, 調査"}
)
FIRST_LINES = Tool(first_lines)
