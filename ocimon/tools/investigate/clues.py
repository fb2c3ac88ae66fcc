"""This module reads the time around a symptom, and finds what moved with it and how far it reaches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import pandas as pd

from ocimon.analysis.events import events
from ocimon.analysis.findings import Finding
from ocimon.analysis.moves import FRESH, LEVEL, Move, find_silences, is_far, to_the_minute
from ocimon.analysis.precedents import precedent
from ocimon.analysis.suspects import PACE, rank_clues
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.core.times import MINUTE, STALE_AFTER, Window
from ocimon.tools.investigate.neighbours import Neighbours
from ocimon.tools.investigate.reading import Frames, Reader, is_telling, is_vital, metrics_of
from ocimon.tools.investigate.symptom import MOST_JUDGED, NARROW

_NOISES = 2
_FOLLOWS = 0.6
_LEAST_UNUSUAL = 3
"""A neighbour is a clue if it moved this many times its noise and its usual, and follows this closely."""
_FOLLOWS_FROM_AFAR = 0.85
"""The rest of a scope is larger, so more of it follows by chance."""
_MOST_PEERS = 12
"""This many peers have every metric read. The rest have their vital ones."""


@dataclass(frozen=True)
class Clue:
    move: Move
    unusual: float
    follows: float
    score: float


@dataclass(frozen=True)
class Reach:
    """This many of a place's instances made the symptom's move. The place is a fault domain or a region."""

    place: str
    moved: int
    total: int


@dataclass(frozen=True)
class Evidence:
    clues: list[Clue]
    """The symptom is first, and then the best of the others."""
    window: Window
    frames: Frames
    pasts: Frames
    reach: Reach | None

    def heard(self, ocid: str) -> list[Metric]:
        return [m for m, frame in self.frames.items() if ocid in frame and frame[ocid].notna().any()]


def gather(
    reader: Reader, symptom: Move, neighbours: Neighbours, scope: Sequence[Resource], end: datetime
) -> Evidence:
    fleet = reader.snapshot.fleet
    subject, margin = fleet.resources[symptom.id], max(LEVEL, symptom.rise / 2)
    window = Window(symptom.began - margin, min(end, symptom.began + symptom.rise + LEVEL))
    near = [subject, *neighbours.services, *neighbours.peers]
    close = near[: 1 + len(neighbours.services) + _MOST_PEERS] + (list(scope) if len(scope) <= NARROW else [])
    asked = metrics_of(close, is_telling) | metrics_of([*near, *scope], is_vital)
    asked[symptom.metric] = metrics_of([*near, *scope], lambda metric: metric == symptom.metric)[
        symptom.metric
    ]
    frames = reader.minutes(asked, window)
    symptom = _exact(reader, symptom, window)

    # A first ranking knows no past, and so says whose past is worth reading.
    near_ids = {one.id for one in near}
    likely = [clue for clue in _ranked(symptom, frames, {}) if _is_clue(clue, symptom, near_ids)][
        :MOST_JUDGED
    ]
    wanted = {(clue.move.metric, clue.move.id) for clue in likely} | {(symptom.metric, symptom.id)}
    shortlist = {m: some for m in asked if (some := [r for r in asked[m] if (m, r.id) in wanted])}
    pasts = reader.weeks(shortlist, symptom.began, symptom.began)
    shown = {metric: frames[metric][[one.id for one in some]] for metric, some in shortlist.items()}
    ranked = _ranked(symptom, shown, pasts)
    own = next(clue for clue in ranked if (clue.move.id, clue.move.metric) == (symptom.id, symptom.metric))
    clues = [replace(own, move=symptom)]
    for clue in (clue for clue in ranked if clue is not own and _is_clue(clue, symptom, near_ids)):
        move = to_the_minute(clue.move, frames[clue.move.metric][clue.move.id])
        if not precedent(pasts[move.metric][move.id], move, window.end).is_routine:
            clues.append(replace(clue, move=move))
    if symptom.is_silence:
        others = (
            m for m in find_silences(frames[symptom.metric], symptom.metric, window) if m.id != symptom.id
        )
        clues[1:1] = [
            Clue(move, own.unusual, 1, own.score)
            for move in others
            if abs(move.began - symptom.began) <= STALE_AFTER
        ]
    return Evidence(clues, window, frames, pasts, _reach(reader, symptom, window))


def _exact(reader: Reader, move: Move, window: Window) -> Move:
    """Among many, the symptom was found in five-minute buckets."""
    asked = {move.metric: reader.snapshot.fleet.of([move.id])}
    series = reader.minutes(asked, window)[move.metric][move.id]
    if move.is_silence and (last := series.last_valid_index()):
        return replace(move, began=last)
    return to_the_minute(move, series)


def _ranked(symptom: Move, frames: Frames, pasts: Frames) -> list[Clue]:
    metrics = {metric.id: metric for metric in frames}
    key = (symptom.metric.id, symptom.id)
    around = pd.concat({metric.id: frame for metric, frame in frames.items()}, axis=1)
    noise = pd.Series([metrics[metric].noise for metric, _ocid in around.columns], around.columns)
    is_lively = (around.max() - around.min() >= noise) | (around.columns == key)
    # One stray minute is no move.
    around = (
        around.loc[:, is_lively].rolling(FRESH, center=True, min_periods=1).median().where(around.notna())
    )
    if symptom.is_silence:
        around[key] = (around.index > symptom.began).astype(float)
    past = pd.concat({m.id: frame for m, frame in pasts.items()}, axis=1) if pasts else pd.DataFrame()
    past = past.loc[: symptom.began - PACE] if pasts else past
    table = rank_clues(around, past, key, noise, symptom.began, max(PACE, symptom.rise))
    return [
        Clue(
            Move(ocid, metrics[metric], row["moved_at"] - MINUTE, row["before"], row["after"]),
            *(row[name] for name in ("unusual", "follows", "score")),
        )
        for (metric, ocid), row in zip(table.index, table.to_dict("records"), strict=True)
    ]


def _is_clue(clue: Clue, symptom: Move, near_ids: set[str]) -> bool:
    move = clue.move
    if move.is_silence or not is_far(move.metric, move.before, move.after, _NOISES):
        return False
    if move.id in near_ids and (move.id == symptom.id or move.metric.kind != INSTANCE):
        return clue.follows >= _FOLLOWS and clue.unusual >= _LEAST_UNUSUAL
    return clue.follows >= _FOLLOWS_FROM_AFAR and clue.unusual >= _LEAST_UNUSUAL


def _reach(reader: Reader, symptom: Move, window: Window) -> Reach | None:
    """A fault domain or a region can fail as one, whatever the scope, so all of the region is looked at."""
    fleet = reader.snapshot.fleet
    subject = fleet.resources[symptom.id]
    if subject.kind != INSTANCE or symptom.rise or not symptom.metric.live:
        return None
    everyone = [i for i in fleet.instances.values() if i.region == subject.region and i.existed_in(window)]
    frame = reader.minutes({symptom.metric: everyone}, window)[symptom.metric]
    before = frame.loc[: symptom.began - STALE_AFTER].median()
    after = frame.loc[symptom.began + FRESH * MINUTE :].median()
    present = fleet.of(before.dropna().index)
    has_moved = after.isna() if symptom.is_silence else (after - before) / symptom.size >= 0.5
    moved = {one.id for one in present if has_moved[one.id]} | {symptom.id}
    if len(moved) > FRESH and 2 * len(moved) > len(present):
        return Reach("region", len(moved), len(present))
    for event in events([Finding(ocid, "step", 1, symptom.began) for ocid in sorted(moved)], present):
        if event.place == "fault_domain" and symptom.id in event.ids:
            domain = (subject.availability_domain, subject.fault_domain)
            total = sum((one.availability_domain, one.fault_domain) == domain for one in present)
            return Reach("fault_domain", len(event.ids), total)
    return None
