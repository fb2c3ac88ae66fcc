"""This module makes a Result of an investigation: of its suspects, or of there being none."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from ocimon.analysis.moves import LEVEL
from ocimon.catalog.fleet import INSTANCE, Gap, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.core.i18n import N_, _, listed, ngettext, pgettext, sentences
from ocimon.core.threads import in_thread
from ocimon.core.times import FIVE_MINUTES, HOUR, MINUTE, Window
from ocimon.tools.investigate import asides, wording
from ocimon.tools.investigate.charts import clue_charts
from ocimon.tools.investigate.clues import Clue, Scene, gather
from ocimon.tools.investigate.neighbours import Neighbours, neighbours_of
from ocimon.tools.investigate.reading import SeriesReader
from ocimon.tools.investigate.symptom import Search
from ocimon.tools.kit.alarms import firing_by
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.events import event_marks, events_in, foremost
from ocimon.tools.kit.numbers import QUOTED, format_duration
from ocimon.tools.kit.reasons import explain_missing
from ocimon.tools.kit.result import Caveat, Column, Fact, NoData, Result, Row, iso
from ocimon.tools.kit.statements import not_judged
from ocimon.tools.triage.wording import evidence, open_fact

_JUST_BEFORE = HOUR
_MOST_CLUES = 30
_UNCHANGED = N_("Audit shows no change in the {length} before the onset.")
_BESIDE = N_("It was checked as well, being in the same compartment.")
_LAUNCHED = N_("It was launched at {time}, and is compared with its pool's older members.")
_NO_PROOF = N_(
    "These are suspects, ranked by how unusual each move is, how closely it follows the symptom and which "
    "came first. Moving together does not prove a cause."
)


class _Elision(Fact):
    """It counts the facts that a summary leaves out, so it means nothing among the facts themselves."""


def calm(context: Context, search: Search, is_moment: bool) -> Result:
    no_data, own = _no_data(context, search), search.heard & search.own_ids
    findings = search.findings
    found = [open_fact(context, finding, search.window.end) for finding in findings]
    if not own:
        quoted, others = _quoted([fact for fact in found if fact.id in search.own_ids])
        headline = Fact(text=_("There is no data to judge from."))
        told = [*quoted, headline, *islice(not_judged(no_data), QUOTED)]
        return _result(context, search, headline, told, others, no_data=no_data)
    troubles = [
        *found,
        *asides.alarms(context, search.firing),
        *asides.other_troubles(context, search, {(finding.id, finding.metric) for finding in findings}),
    ]
    period = context.period(search.window)
    is_whole = context.is_whole(
        search.selection, [*search.reader.provenance.gaps, *context.snapshot.service_gaps]
    )
    is_troubled = any(fact.id in search.own_ids for fact in troubles)
    if is_troubled and not is_whole:
        message = N_("No change stands out over {period} in what could be read, but not all is well.")
        verdict = _(message, period=period)
    elif not is_whole:
        verdict = _("Nothing stands out over {period} in what could be read.", period=period)
    elif is_troubled:
        verdict = _("No change stands out over {period}, but not all is well.", period=period)
    elif is_moment:
        message = N_("Nothing stands out after {time}, against the time before and the daily rhythm.")
        verdict = _(message, time=context.time(search.window.start))
    else:
        verdict = _("Nothing stands out over {period}.", period=period)
    titles = (m.title for m, ids in search.checked.items() if not (m.internal or ids.isdisjoint(own)))
    checked = ngettext(
        "Checked {count:,} resource, for {metrics}.",
        "Checked {count:,} resources, for {metrics}.",
        len(own),
        metrics=listed(dict.fromkeys(titles)),
    )
    headline, lesser = Fact(text=sentences(verdict, checked)), list(asides.lesser_moves(context, search))
    beside = sorted(search.heard - own, key=context.fleet.labels.__getitem__)
    remarks = troubles + (lesser if search.is_narrow else [])
    quoted, others = _quoted(sorted(remarks, key=lambda fact: fact.id not in search.own_ids))
    # Whoever comes from a finding is told of it first, and only then that nothing moved.
    opening = quoted[: len(search.opening)]
    told = [
        *opening,
        headline,
        *quoted[len(opening) :],
        *([wording.about(context, beside, _(_BESIDE))] if beside else []),
        *wording.unchecked(context, search, no_data),
    ]
    more = others + ([] if search.is_narrow else lesser)
    charts = [evidence(context, finding, search.window.end) for finding in findings[:QUOTED]]
    return _result(context, search, headline, told, more, no_data=no_data, charts=charts)


def explained(context: Context, search: Search) -> Result:
    symptom, reader, end = search.found[0], search.reader, search.window.end
    subject = context.fleet.resources[symptom.move.id]
    neighbours = neighbours_of(context.snapshot, subject)
    began = symptom.move.began
    since = began - _JUST_BEFORE - symptom.move.rise / 4
    around = [subject, *neighbours.services, *neighbours.peers, *neighbours.stopped]
    span = symptom.move.with_other_steps(Window(since, began + FIVE_MINUTES), LEVEL, FIVE_MINUTES, end)
    changes = in_thread(lambda: events_in(context, around, span, alarms=False), "ocimon-changes")
    judged = [one for one in search.resources if search.is_named and one.id in search.own_ids]
    judged += [subject] if symptom.move.is_silence or symptom.precedent.is_routine else []
    triaged = in_thread(lambda: search.triaged(judged), "ocimon-findings")
    scene = gather(reader, symptom.move, neighbours, search.resources, end)
    move, happened = scene.symptom, changes.result()
    done = [event for event in happened.events if not event.failed]
    earlier = foremost([e for e in done if since <= e.time <= move.began + MINUTE], QUOTED)
    # Where the level changed again, that may have had a cause, or a cure, of its own.
    at_steps = {
        step: event
        for step in symptom.move.other_steps
        for event in foremost([e for e in done if step - LEVEL <= e.time <= step and e not in earlier], 1)
    }

    def of_subject(*texts: str) -> list[Fact]:
        return [wording.about(context, [subject.id], text) for text in texts if text]

    clues = wording.clue_facts(context, scene, _backend_counts(reader, scene))
    alike = [one.id for one in scene.same_moves]
    quoted, others = _quoted([fact for ocid, fact in clues.items() if ocid not in (subject.id, *alike)])
    stirred = {clue.move.id for clue in scene.clues}
    involved = {one.id: one for one in (*search.resources, *context.fleet.of(stirred))}
    fired = asides.alarms(context, firing_by(context, list(involved.values()), end))
    own_trouble = [fact for fact in fired if fact.id == subject.id]
    findings = list({(f.id, f.key): f for f in (*triaged.result(), *search.findings)}.values())
    moved = {(clue.move.id, clue.move.metric) for clue in scene.clues}
    symptom = symptom.given(findings)
    going_on = {(c.move.id, c.move.metric) for c in scene.clues if not c.move.ended}
    going_on |= {(one.move.id, one.move.metric) for one in search.found if not one.move.ended}
    untold = [
        f for f in findings if f not in search.opening and (f.state or (f.id, f.metric) not in going_on)
    ]
    own_trouble += (open_fact(context, finding, end) for finding in untold if finding.id == subject.id)
    told_of = moved | {(finding.id, finding.metric) for finding in (*search.opening, *untold)}
    troubles, other_troubles = _quoted(
        [
            *(one for one in fired if one.id != subject.id),
            *(open_fact(context, finding, end) for finding in untold if finding.id != subject.id),
            *asides.other_troubles(context, search, told_of),
        ]
    )
    unchanged = _(_UNCHANGED, length=format_duration(_JUST_BEFORE))
    no_data = _no_data(context, search, besides=stirred)
    close = [*neighbours.services, *(neighbours.peers if neighbours.are_backends else ())]
    accounted = stirred | {one.id for one in no_data}
    unheard = [
        context.no_data(one, _("no data since the onset"))
        for one in close
        if not (one.id in accounted or scene.heard(one.id))
    ]
    # Whoever named a resource wants to hear of it, wherever the trouble is.
    is_elsewhere = search.is_named and subject.id not in search.own_ids
    spared = sorted((search.own_ids & search.heard) - stirred) if is_elsewhere else []
    launched = subject.created if reader.is_from_elders(move) else None
    told = [
        *(open_fact(context, finding, end) for finding in search.opening),
        wording.move_fact(context, move, wording.onset(context, move, end)),
        *of_subject(_(_LAUNCHED, time=context.time(launched)) if launched else ""),
        *([clues[subject.id]] if subject.id in clues else []),
        *of_subject(wording.reach(context, scene, neighbours)),
        *wording.same_moves(context, scene),
        *quoted,
        *([wording.about(context, spared, _("It did not move at the onset."))] if spared else []),
        *wording.unmoved_neighbours(context, scene, neighbours),
        *(wording.changed_before(context, move, move.began, event) for event in reversed(earlier)),
        *([Fact(text=unchanged)] if happened.audited and not earlier else []),
        *(wording.changed_before(context, move, step, event) for step, event in at_steps.items()),
        *of_subject(
            wording.normality(context, symptom), wording.unmoved_metrics(scene), wording.owner(subject)
        ),
        *own_trouble[:QUOTED],
        *troubles,
        *wording.unchecked(context, search, [*no_data, *unheard], neighbours),
    ]
    family = [subject, *neighbours.peers] if subject.kind == INSTANCE else neighbours.peers
    return _result(
        context,
        search,
        wording.headline(context, scene),
        told,
        [*others, *own_trouble[QUOTED:], *other_troubles, *(clues[ocid] for ocid in alike)],
        gaps=happened.gaps,
        caveats=happened.caveats,
        no_data=no_data,
        total=len(scene.clues),
        rows=[_row(context, clue, subject, neighbours) for clue in scene.clues[:_MOST_CLUES]],
        charts=clue_charts(
            context, reader, scene, family, event_marks([*earlier, *at_steps.values()], scene.shown)
        ),
        notes=[_(_NO_PROOF)],
    )


def _quoted(facts: list[Fact]) -> tuple[list[Fact], list[Fact]]:
    """The summary has the first few, and counts the others."""
    count = len(facts) - QUOTED
    more = ngettext("{count:,} more is left out here.", "{count:,} more are left out here.", count)
    return facts[:QUOTED] + ([_Elision(text=more)] if count > 0 else []), facts[QUOTED:]


def _result(
    context: Context,
    search: Search,
    headline: Fact,
    told: Sequence[Fact],
    more: Sequence[Fact] = (),
    *,
    gaps: Sequence[Gap] = (),
    caveats: Sequence[Caveat] = (),
    **fields: Any,
) -> Result:
    """The summary is the `told` facts in a row, so that it and a model's choice of them cannot disagree."""
    if search.unjudged > 0:
        text = _("So much moved that {count:,} smaller moves were not judged.", count=search.unjudged)
        caveats = [*caveats, Caveat(kind="left_out", text=text, remedy=_("Narrow the scope or the window."))]
    whole = (fact for fact in (*told, *more) if fact is not headline and not isinstance(fact, _Elision))
    facts = {(fact.about, fact.text): fact for fact in whole}
    return context.result(
        wording.in_a_row(told),
        headline=headline,
        facts=facts.values(),
        selection=search.selection,
        read=search.reader.provenance,
        gaps=[*context.snapshot.service_gaps, *gaps],
        caveats=caveats,
        until=search.window.end,
        read_as=_("what stands out over {period}", period=context.period(search.window)),
        checked=len(search.heard & search.own_ids),
        columns=[
            Column(key="label", title=_("Resource")),
            Column(key="change", title=pgettext("column", "Change")),
            Column(key="began", title=_("Began"), kind="time"),
            Column(key="unusual", title=_("Times its usual move"), kind="number", decimals=0),
            Column(key="follows", title=_("Follows the symptom"), kind="number", decimals=2),
        ],
        **fields,
    )


def _no_data(context: Context, search: Search, besides: Iterable[str] = ()) -> list[NoData]:
    missing, reasons = search.selection.other_than(search.heard.union(besides)), []
    for key, kind in RESOURCE_KINDS.items():
        if some := [one for one in missing if one.kind == key]:
            metric = next(iter(kind.metrics.values()))
            reasons += explain_missing(context, metric, some, search.reader.provenance, search.window)
    return reasons


def _backend_counts(reader: SeriesReader, scene: Scene) -> dict[str, float]:
    """A count of unhealthy backends says more beside the count of all."""
    counts: dict[str, float] = {}
    for move in (clue.move for clue in scene.clues if clue.move.metric.key == "unhealthy_backends"):
        if metric := RESOURCE_KINDS[move.metric.kind].all_metrics.get("backends"):
            frame = reader.minutes({metric: reader.snapshot.fleet.of([move.id])}, scene.window)[metric]
            counts |= {move.id: float(frame[move.id].max())} if frame[move.id].notna().any() else {}
    return counts


def _row(context: Context, clue: Clue, subject: Resource, neighbours: Neighbours) -> Row:
    move, resource = clue.move, context.fleet.resources[clue.move.id]
    relation = "scope"
    if resource.id == subject.id:
        relation = "itself"
    elif resource.kind != INSTANCE and resource in (*neighbours.services, *neighbours.stopped):
        relation = RESOURCE_KINDS[resource.kind].role or "service"
    elif resource in neighbours.peers:
        relation = "backend" if neighbours.are_backends else "peer" if subject.kind == INSTANCE else "scope"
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
