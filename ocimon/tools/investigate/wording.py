"""This module words an investigation. It says what moved together, and never what caused what."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from math import isnan

from ocimon.analysis.moves import RATIO, Move
from ocimon.analysis.triage import SUSTAINED
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.core.i18n import N_, _, all_of, listed, ngettext, sentences, some_of
from ocimon.core.text import fold
from ocimon.core.times import FIVE_MINUTES, MINUTE
from ocimon.tools.investigate.clues import Evidence
from ocimon.tools.investigate.neighbours import Neighbours
from ocimon.tools.investigate.symptom import Search, Symptom
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.events import Event
from ocimon.tools.kit.numbers import FEW, QUOTED, format_duration, format_value
from ocimon.tools.kit.result import Fact, Figure

_OWNER_KEYS = re.compile(r"(?<![a-z])(owner|team|squad|contact|on.?call)(?![a-z])|担当|チーム|所有者")
_SPREAD = {
    "region": N_(
        "It reaches most of the region: {moved:,} of {total:,} instances in {place} made the same move."
    ),
    "fault_domain": N_(
        "It reaches one fault domain: {moved:,} of {total:,} instances in {place} made the same move."
    ),
}


def level(metric: Metric, value: float) -> str:
    is_whole = abs(value) >= 10 or (metric.unit == "" and value == round(value))
    return format_value(value, metric.unit, 0 if is_whole and metric.unit != "B/s" else 1)


def change(move: Move) -> str:
    """This is such as "CPU 25% → 99%". A rate of bytes says more by its ratio, so it has that too."""
    metric = move.metric
    if move.is_silence:
        return _("no more data from its agent")
    words = {"metric": metric.title, "before": level(metric, move.before), "after": level(metric, move.after)}
    if metric.unit in ("B/s", "ops/s") and move.before > 0 and move.after >= RATIO * move.before:
        return _("{metric} {before} → {after} (×{ratio:,.1f})", ratio=move.after / move.before, **words)
    return _("{metric} {before} → {after}", **words)


def onset(context: Context, move: Move, end: datetime, also: Sequence[Move] = ()) -> str:
    """This is the first line of an investigation."""
    what = change(move)
    if also:
        what = _("{change}, with {others}", change=what, others=all_of(map(change, also[:QUOTED])))
    words = {"label": context.fleet.labels[move.id], "change": what, "time": context.time(move.began)}
    if move.ended:
        return _(
            "From {span}, and over by now, {label}: {change}.",
            span=context.span(move.began, move.ended),
            **words,
        )
    if move.rise:
        return _("Gradually since about {time}, {label}: {change}.", **words)
    if end >= context.snapshot.as_of and end - move.began < SUSTAINED:
        age = format_duration(end - move.began)
        return _("New, since {time} ({age} ago), {label}: {change}.", age=age, **words)
    return _("Since {time}, {label}: {change}.", **words)


def move_fact(context: Context, move: Move, text: str, *, about: bool = True) -> Fact:
    if move.is_silence:
        return Fact(text=text)
    metric = move.metric
    titles = {
        "before": _("{metric} before", metric=metric.title),
        "after": _("{metric} after", metric=metric.title),
    }
    figures = {key: Figure(title=titles[key], value=getattr(move, key), unit=metric.unit) for key in titles}
    subject = {"about": context.fleet.labels[move.id], "id": move.id} if about else {}
    return Fact(**subject, text=text, shows=["rise" if move.size > 0 else "fall"], figures=figures)


def reach(context: Context, evidence: Evidence, neighbours: Neighbours) -> str:
    symptom, fleet = evidence.clues[0].move, context.fleet
    subject = fleet.resources[symptom.id]
    if found := evidence.reach:
        place = (
            subject.region
            if found.place == "region"
            else listed([subject.fault_domain, subject.availability_domain.rpartition(":")[2]])
        )
        return _(_SPREAD[found.place], moved=found.moved, total=found.total, place=place)
    if subject.kind != INSTANCE:
        return ""
    alike = [move.id for move in same_moves(evidence)]
    frame = evidence.frames[symptom.metric]
    peers = [peer.id for peer in neighbours.peers if peer.id in frame and frame[peer.id].notna().any()]
    labels = some_of([fleet.labels[ocid] for ocid in alike], FEW)
    if peers and set(peers) <= set(alike):
        if subject.pool or subject.node_pool:
            return _(
                "It reaches all of {pool}: also {labels}.",
                pool=subject.pool or subject.node_pool,
                labels=labels,
            )
        return _("It reaches all its peers: also {labels}.", labels=labels)
    still = len(set(peers) - set(alike))
    unchanged = ngettext(
        "{count:,} peer did not move with it.", "{count:,} peers did not move with it.", still
    )
    if alike:
        return sentences(_("The same move is on {labels}.", labels=labels), unchanged if still else "")
    return sentences(
        _("It is this host only."), unchanged if still else _("It has no peers to compare with.")
    )


def same_moves(evidence: Evidence) -> list[Move]:
    """Other resources moved in the symptom's metric, and the same way."""
    symptom, *others = (clue.move for clue in evidence.clues)
    alike = (
        move for move in others if move.metric == symptom.metric and move.is_silence == symptom.is_silence
    )
    return [move for move in alike if move.is_silence or move.size * symptom.size > 0]


def other_clues(context: Context, evidence: Evidence, backends: Mapping[str, float]) -> Iterator[Fact]:
    """Each other resource has one fact, in the order of its best clue."""
    symptom, by_resource = evidence.clues[0].move, defaultdict(list)
    for move in (clue.move for clue in evidence.clues if clue.move.id != symptom.id):
        by_resource[move.id].append(move)
    for ocid, moves in by_resource.items():
        changes = listed(_of_backends(move, backends) or change(move) for move in moves)
        lead = symptom.began - min(move.began for move in moves)
        if lead > MINUTE and not symptom.rise:
            text = _("{changes}, starting {lead} earlier.", changes=changes, lead=format_duration(lead))
        elif -lead > FIVE_MINUTES and not symptom.rise:
            text = _("{changes}, starting {lag} later.", changes=changes, lag=format_duration(-lead))
        else:
            text = _("{changes}, at the same time.", changes=changes)
        yield move_fact(context, moves[0], text)


def _of_backends(move: Move, backends: Mapping[str, float]) -> str:
    if move.metric.key != "unhealthy_backends" or move.size < 0 or not (total := backends.get(move.id)):
        return ""
    return _("{unhealthy:,.0f} of {total:,.0f} backends unhealthy", unhealthy=move.after, total=total)


def normality(symptom: Symptom) -> str:
    move, past = symptom
    if not past.is_known:
        return _("There is too little history to say whether that is normal.")
    if past.is_routine:
        verdict = _("That is normal for this time of day.")
    elif past.days_alike:
        verdict = _(
            "It made such a move on {alike} of the {known} days before.",
            alike=past.days_alike,
            known=past.days_known,
        )
    else:
        verdict = _("It made no such move in the {known} days before.", known=past.days_known)
    if move.is_silence:
        return verdict
    then = [
        _(message, value=level(move.metric, value))
        for message, value in (
            (N_("{value} the day before"), past.yesterday),
            (N_("{value} a week before"), past.last_week),
        )
        if not isnan(value)
    ]
    return sentences(verdict, _("At that time of day it was {levels}.", levels=all_of(then)) if then else "")


def changed_before(move: Move, event: Event) -> str:
    lead = move.began - event.time
    if lead < MINUTE:
        return _("At the same time: {event}", event=event.text)
    return _("{lead} earlier: {event}", lead=format_duration(lead), event=event.text)


def owner(context: Context, resource: Resource) -> str:
    tags = [f"{key}={value}" for key, value in sorted(resource.tags.items()) if _OWNER_KEYS.search(fold(key))]
    return _("Its owner, by its tags: {tags}.", tags=some_of(tags, QUOTED)) if tags else ""


def unmoved(
    context: Context, evidence: Evidence, neighbours: Neighbours, troubled: set[str]
) -> Iterator[str]:
    """Whatever is in trouble already is not called normal, however still it was."""
    symptom, labels = evidence.clues[0].move, context.fleet.labels
    moved = {(clue.move.id, clue.move.metric) for clue in evidence.clues}
    stirred = troubled | {ocid for ocid, _metric in moved}
    if calm := [
        labels[one.id] for one in neighbours.services if one.id not in stirred and evidence.heard(one.id)
    ]:
        yield _("{labels} did not move with it.", labels=all_of(calm))
    if context.fleet.resources[symptom.id].kind != INSTANCE:
        count = sum(peer.id not in stirred and bool(evidence.heard(peer.id)) for peer in neighbours.peers)
        if count and symptom.id in neighbours.backends and not neighbours.unasked:
            yield ngettext(
                "{count:,} backend did not move with it.", "{count:,} backends did not move with it.", count
            )
        elif count:
            yield ngettext(
                "{count:,} instance in its compartment did not move with it.",
                "{count:,} instances in its compartment did not move with it.",
                count,
            )
    own = [m.title for m in evidence.heard(symptom.id) if (symptom.id, m) not in moved]
    if own and not symptom.is_silence:
        yield _("Unmoved on {label}: {metrics}.", label=labels[symptom.id], metrics=listed(own))


def asides(context: Context, search: Search, told: set[tuple[str, Metric]]) -> Iterator[str]:
    """These are the scope's other troubles, none of which the answer may hide."""

    def quoted(symptoms: Sequence[Symptom]) -> str:
        moves = {
            (s.move.id, s.move.metric): s.move for s in symptoms if (s.move.id, s.move.metric) not in told
        }
        told.update(moves)
        items = [
            _(
                "{label} ({change}, from {time})",
                label=context.fleet.labels[m.id],
                change=change(m),
                time=context.time(m.began),
            )
            for m in moves.values()
        ]
        return some_of(items, QUOTED)

    if others := quoted(search.found):
        yield _("Apart from that, these stand out too: {items}.", items=others)
    standing = [
        _(
            "{label} ({metric} {value})",
            label=context.fleet.labels[s.id],
            metric=s.metric.title,
            value=level(s.metric, s.value),
        )
        for s in search.standing
        if (s.id, s.metric) not in told
    ]
    if standing:
        yield _("At a bad level, apart from any change: {items}.", items=some_of(standing, QUOTED))
    if over := quoted(search.over):
        yield _("Over by now: {items}.", items=over)


def calm(context: Context, search: Search, is_whole: bool, moment: datetime | None) -> str:
    own = search.heard & search.own_ids
    titles = (m.title for m, ids in search.checked.items() if not (m.internal or ids.isdisjoint(own)))
    period, metrics = context.period(search.window), listed(dict.fromkeys(titles))
    if not is_whole:
        verdict = _("Nothing stands out over {period} in what could be read.", period=period)
    elif search.standing or search.over:
        verdict = _("Nothing new stands out over {period}.", period=period)
    elif moment:
        message = N_("Nothing stands out after {time}, against the time before and the daily rhythm.")
        verdict = _(message, time=context.time(moment))
    else:
        verdict = _("Nothing stands out over {period}.", period=period)
    checked = ngettext(
        "Checked {count:,} resource, for {metrics}.",
        "Checked {count:,} resources, for {metrics}.",
        len(own),
        metrics=metrics,
    )
    beside = context.some_labels([one.id for one in search.resources if one.id in search.heard - own])
    return sentences(verdict, checked, _("Also checked: {labels}.", labels=beside) if beside else "")


def unchecked(context: Context, silent: Sequence[str], neighbours: Neighbours | None) -> str:
    items = [_("logs"), _("processes")]
    if count := neighbours.unasked if neighbours else 0:
        items.append(
            ngettext(
                "the backends of {count:,} load balancer", "the backends of {count:,} load balancers", count
            )
        )
    lacking = _("There is no data from {labels}.", labels=context.some_labels(silent)) if silent else ""
    return sentences(_("Not checked: {names}.", names=listed(items)), lacking)
