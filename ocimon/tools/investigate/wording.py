"""This module words an investigation as facts. It says what moved together, and never what caused what."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from math import isnan

from ocimon.analysis.levels import RATIO, in_trouble
from ocimon.analysis.moves import Move, current
from ocimon.analysis.precedents import ALIKE
from ocimon.analysis.triage import SUSTAINED
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.catalog.kinds import METRICS_BY_KEY
from ocimon.core.i18n import N_, _, all_of, listed, ngettext, sentences, some_of
from ocimon.core.text import fold
from ocimon.core.times import FIVE_MINUTES, MINUTE
from ocimon.tools.investigate.clues import Scene
from ocimon.tools.investigate.neighbours import Neighbours, is_database
from ocimon.tools.investigate.symptom import Search, Symptom
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.events import Event
from ocimon.tools.kit.numbers import FEW, QUOTED, format_duration, format_value
from ocimon.tools.kit.result import Fact, Figure, NoData
from ocimon.tools.kit.statements import not_judged
from ocimon.tools.kit.terms import term

_OWNER_KEYS = re.compile(r"(?<![a-z])(owner|team|squad|contact|on.?call)(?![a-z])|担当|チーム|所有者")
_SPREAD = {
    "region": N_(
        "It reaches most of the region: {moved:,} of {total:,} instances in {place} made the same move."
    ),
    "fault_domain": N_(
        "It reaches one fault domain: {moved:,} of {total:,} instances in {place} made the same move."
    ),
}


def about(context: Context, ids: Sequence[str], text: str) -> Fact:
    labels = [context.fleet.labels[ocid] for ocid in ids]
    return Fact(about=some_of(labels, FEW), id=ids[0] if len(ids) == 1 else None, text=text)


def in_a_row(facts: Sequence[Fact]) -> str:
    """A resource is named once for the facts about it that stand together."""
    abouts = ["", *(fact.about for fact in facts)]
    return sentences(
        *(
            f"{fact.about}: {fact.text}" if fact.about and fact.about != before else fact.text
            for fact, before in zip(facts, abouts, strict=False)
        )
    )


def level(metric: Metric, value: float) -> str:
    is_whole = abs(value) >= 10 or (metric.unit == "" and value == round(value))
    return format_value(value, metric.unit, 0 if is_whole and metric.unit != "B/s" else 1)


def _levels(metric: Metric, values: Sequence[float]) -> str:
    return " → ".join(level(metric, value) for value in values)


def change(move: Move) -> str:
    """This is such as "CPU 25% → 99%". A rate of bytes says more by its ratio, so it has that too."""
    metric, levels = move.metric, move.levels
    if move.is_silence:
        return _("no more data")
    after = _levels(metric, levels)
    words = {"metric": metric.title, "before": level(metric, move.before), "after": after}
    if metric.unit in ("B/s", "ops/s") and move.before > 0 and levels[-1] >= RATIO * move.before:
        return _("{metric} {before} → {after} (×{ratio:,.1f})", ratio=levels[-1] / move.before, **words)
    return _("{metric} {before} → {after}", **words)


def headline(context: Context, scene: Scene) -> Fact:
    count = len({clue.move.id for clue in scene.clues})
    text = ngettext(
        "{count:,} resource made a move that stands out, at {time}.",
        "{count:,} resources moved together, at {time}.",
        count,
        time=context.time(scene.symptom.began),
    )
    return Fact(text=text, figures={"count": Figure(title=_("resources that moved"), value=count)})


def onset(context: Context, move: Move, end: datetime) -> str:
    later = (
        _("It went to {level} at about {time}.", level=level(move.metric, to), time=context.time(began))
        if began
        else _("It went gradually to {level}.", level=level(move.metric, to))
        for began, to in move.stages[1:]
    )
    earlier = move.earlier and _(
        "It had gone from {before} to {after} at about {time}.",
        before=level(move.metric, move.earlier.before),
        after=level(move.metric, move.earlier.after),
        time=context.time(move.earlier.began),
    )
    return sentences(_outline(context, move, end), *later, earlier or "")


def _outline(context: Context, move: Move, end: datetime) -> str:
    words = {"change": capitalized(change(move)), "time": context.time(move.began)}
    if move.swings and move.ended:
        span = context.span(move.began, move.ended)
        return _("{change} and back, {count:,} times from {span}.", count=move.swings, span=span, **words)
    if move.swings:
        return _("{change} and back, {count:,} times since {time}.", count=move.swings, **words)
    if move.ended and move.afterwards:
        span, settled = context.span(move.began, move.ended), _levels(move.metric, move.afterwards)
        return _("{change} from {span}, and then {level}.", span=span, level=settled, **words)
    if move.ended:
        return _("{change} from {span}, and then back.", span=context.span(move.began, move.ended), **words)
    if move.rise:
        return _("{change}, gradually since about {time}.", **words)
    if end >= context.snapshot.as_of and end - move.began < SUSTAINED:
        return _("{change}, new since {time} ({age} ago).", age=format_duration(end - move.began), **words)
    return _("{change} since {time}.", **words)


def move_fact(context: Context, move: Move, text: str) -> Fact:
    if move.is_silence and not (resource := context.fleet.resources[move.id]).running:
        text = sentences(text, _("Its state is now {state}.", state=term("state", resource.state)))
    fact, metric = about(context, [move.id], text), move.metric
    if move.is_silence:
        return fact
    titles = {
        "before": _("{metric} before", metric=metric.title),
        "after": _("{metric} after", metric=metric.title),
    }
    figures = {key: Figure(title=titles[key], value=getattr(move, key), unit=metric.unit) for key in titles}
    return fact.model_copy(update={"shows": ["rise" if move.size > 0 else "fall"], "figures": figures})


def reach(context: Context, scene: Scene, neighbours: Neighbours) -> str:
    symptom = scene.symptom
    subject = context.fleet.resources[symptom.id]
    if found := scene.reach:
        domain = listed([subject.fault_domain, subject.availability_domain.rpartition(":")[2]])
        place = subject.region if found.place == "region" else domain
        return _(_SPREAD[found.place], moved=found.moved, total=found.total, place=place)
    alike = {move.id for move in scene.same_moves}
    if subject.kind != INSTANCE:
        return ""
    peers = {peer.id for peer in neighbours.peers if symptom.metric in scene.heard(peer.id)}
    if peers and peers <= alike:
        [subject] = context.with_group_names([subject])
        if pool := subject.pool or subject.node_pool:
            return _("It reaches all of {pool}.", pool=pool)
        return _("It reaches all its peers.")
    others = ngettext(
        "{count:,} other instance made the same move.",
        "{count:,} other instances made the same move.",
        len(alike),
    )
    still = ngettext(
        "{count:,} peer did not move with it.", "{count:,} peers did not move with it.", len(peers - alike)
    )
    if count := _already_in_trouble(scene, peers - alike):
        already = ngettext(
            "{count:,} of them was already at a bad level.",
            "{count:,} of them were already at a bad level.",
            count,
        )
        return sentences(others if alike else "", still, already)
    if alike:
        return sentences(others, still if peers else "")
    return sentences(_("It is this host only."), still) if peers else _("It has no peers to compare with.")


def _already_in_trouble(scene: Scene, ids: Collection[str]) -> int:
    """Trouble that goes from one member to the next is not that of the last one alone."""
    symptom = scene.symptom
    if symptom.is_silence:
        return 0
    levels = current(scene.frames[symptom.metric].loc[: symptom.began, list(ids)])
    return int(in_trouble(symptom.metric, levels).sum())


def same_moves(context: Context, scene: Scene) -> Iterator[Fact]:
    if moves := scene.same_moves:
        yield about(context, [move.id for move in moves], _("The same move was made at the onset."))
    if not scene.symptom.ended and (ends := {move.id: move.ended for move in moves if move.ended}):
        yield about(
            context, list(ends), _("That part ended at {time}.", time=context.time(max(ends.values())))
        )


def clue_facts(context: Context, scene: Scene, backends: Mapping[str, float]) -> dict[str, Fact]:
    """Each resource's other moves are one fact, by OCID, in the order of its best clue."""
    symptom, by_resource, facts = scene.symptom, defaultdict(list), {}
    for clue in scene.clues[1:]:
        by_resource[clue.move.id].append(clue.move)
    for ocid, moves in by_resource.items():
        changes = some_of([_of_backends(move, backends) or change(move) for move in moves], QUOTED)
        changes, lead = capitalized(changes), symptom.began - min(move.began for move in moves)
        message = N_("{changes}, at the onset.")
        if lead > MINUTE and not symptom.rise:
            message = N_("{changes}, starting {length} before the onset.")
        elif -lead > FIVE_MINUTES and not symptom.rise:
            message = N_("{changes}, starting {length} after the onset.")
        text = _(message, changes=changes, length=format_duration(abs(lead)))
        ends = [move.ended for move in moves if move.ended]
        if len(ends) == len(moves) and not symptom.ended:
            text = sentences(text, _("That part ended at {time}.", time=context.time(max(ends))))
        facts[ocid] = move_fact(context, moves[0], text)
    return facts


def _of_backends(move: Move, backends: Mapping[str, float]) -> str:
    if move.metric.key != "unhealthy_backends" or move.size < 0 or not (total := backends.get(move.id)):
        return ""
    return _("{unhealthy:,.0f} of {total:,.0f} backends unhealthy", unhealthy=move.after, total=total)


def normality(context: Context, symptom: Symptom) -> str:
    move, past = symptom
    if not past.is_known:
        return _("There is too little history to say whether that is normal.")
    if past.is_routine:
        verdict = _("That level is normal for this time of day.")
    elif past.last_alike:
        verdict = _(
            "It made such a move on {alike} of the {known} days before, last at about {time}.",
            alike=past.days_alike,
            known=past.days_known,
            time=context.time(past.last_alike),
        )
    elif (past.yesterday - move.before) / move.size >= ALIKE:
        message = N_("It was there at this time the day before too, but not for so long in {known} days.")
        verdict = _(message, known=past.days_known)
    elif past.has_been_there:
        message = N_("It made no such move in the {known} days before, but has been there within two weeks.")
        verdict = _(message, known=past.days_known)
    else:
        verdict = _("It made no such move in the {known} days before.", known=past.days_known)
    if past.is_untimely and (past.days_alike or past.has_been_there) and not move.is_silence:
        verdict = sentences(verdict, _("That level is not normal for this time of day."))
    then = [
        _(message, value=level(move.metric, value))
        for message, value in (
            (N_("{value} the day before"), past.yesterday),
            (N_("{value} a week before"), past.last_week),
        )
        if not (isnan(value) or move.is_silence)
    ]
    if not then:
        return verdict
    levels = _("At that time of day, {metric} was {levels}.", metric=move.metric.title, levels=all_of(then))
    return sentences(verdict, levels)


def changed_before(context: Context, move: Move, step: datetime, event: Event) -> Fact:
    """The step is the move's onset, or the time of another of its levels."""
    lead = step - event.time
    if step != move.began:
        message = N_("At {time}, before its change of level at about {step}: {event}")
        text = _(message, time=context.time(event.time), step=context.time(step), event=event.nameless)
    elif lead < MINUTE:
        text = _("At the onset: {event}", event=event.nameless)
    else:
        text = _("{lead} before the onset: {event}", lead=format_duration(lead), event=event.nameless)
    return (
        about(context, [event.id], text) if event.id and event.id in context.fleet.labels else Fact(text=text)
    )


def owner(resource: Resource) -> str:
    tags = [f"{key}={value}" for key, value in sorted(resource.tags.items()) if _OWNER_KEYS.search(fold(key))]
    return _("Its owner, by its tags: {tags}.", tags=some_of(tags, QUOTED)) if tags else ""


def unmoved_metrics(scene: Scene) -> str:
    symptom = scene.symptom
    moved = {clue.move.metric for clue in scene.clues if clue.move.id == symptom.id}
    titles = [m.title for m in scene.heard(symptom.id) if m not in moved and not m.internal]
    if not titles or symptom.is_silence:
        return ""
    return _("These did not move at the onset: {metrics}.", metrics=listed(titles))


def unmoved_neighbours(context: Context, scene: Scene, neighbours: Neighbours) -> Iterator[Fact]:
    symptom, moved = scene.symptom, {clue.move.id for clue in scene.clues}

    def still(resources: Sequence[Resource]) -> list[str]:
        return [one.id for one in resources if one.id not in moved and scene.heard(one.id)]

    if services := still(neighbours.services):
        yield about(context, services, _("No metric moved at the onset."))
    if context.fleet.resources[symptom.id].kind == INSTANCE or not (count := len(still(neighbours.peers))):
        return
    if neighbours.are_backends:
        text = ngettext(
            "{count:,} backend did not move with it.", "{count:,} backends did not move with it.", count
        )
    else:
        text = ngettext(
            "{count:,} instance in its compartment did not move with it.",
            "{count:,} instances in its compartment did not move with it.",
            count,
        )
    yield Fact(text=text)


def unchecked(
    context: Context, search: Search, silent: Sequence[NoData], neighbours: Neighbours | None = None
) -> Iterator[Fact]:
    heard = {metric.key for metric, ids in search.checked.items() if ids}
    if search.metric_type and search.metric_type not in heard:
        title = METRICS_BY_KEY[search.metric_type][0].title
        yield Fact(
            text=_("There is no {metric} data here, so the other metrics were searched.", metric=title)
        )
    unasked, looked_at = (neighbours.unasked, neighbours.services) if neighbours else (0, ())
    others = context.fleet.services.keys() - {one.id for one in (*search.resources, *looked_at)}
    count = sum(one.running and is_database(one) for one in context.fleet.of(others))
    databases = ngettext("{count:,} database elsewhere", "{count:,} databases elsewhere", count)
    backends = ngettext(
        "the backends of {count:,} load balancer", "the backends of {count:,} load balancers", unasked
    )
    names = listed([_("logs"), _("processes"), backends if unasked else "", databases if count else ""])
    yield Fact(text=_("Not checked: {names}.", names=names))
    if len(silent) > QUOTED:
        yield about(context, [one.id for one in silent], _("There is no data to judge from."))
    else:
        yield from not_judged(silent)
