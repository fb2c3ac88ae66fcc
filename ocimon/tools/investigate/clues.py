"""This module reads the time around a symptom, and finds what moved with it and how far it reaches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd

from ocimon.analysis.events import events
from ocimon.analysis.findings import Finding
from ocimon.analysis.levels import FRESH, is_far
from ocimon.analysis.moves import LEVEL, Move, find_silences, to_the_minute, with_its_end
from ocimon.analysis.precedents import Precedent, precedent
from ocimon.analysis.suspects import PACE, rank_clues
from ocimon.analysis.usage import median
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.core.times import FIVE_MINUTES, MINUTE, STALE_AFTER, Window
from ocimon.tools.investigate.neighbours import Neighbours
from ocimon.tools.investigate.reading import Frames, SeriesReader, is_pulse, is_telling, is_vital, metrics_of
from ocimon.tools.investigate.symptom import MOST_JUDGED, NARROW

_NOISES = 2
_FOLLOWS = 0.6
_LEAST_UNUSUAL = 3
"""A neighbour is a clue if it moved this many times its noise and its usual, and follows this closely."""
_FOLLOWS_FROM_AFAR = 0.85
"""The rest of a scope is larger, so more of it follows by chance."""
_TWIN = 0.2
"""A twin's size, or its new level, is the symptom's to within this share of the symptom's size."""
_MOST_KIN = 12
"""Up to this many peers are near, and have every metric read. More are as far as the rest of the scope."""


@dataclass(frozen=True)
class Clue:
    move: Move
    unusual: float | None = None
    follows: float | None = None
    score: float | None = None
    """A silence has none of these."""


@dataclass(frozen=True)
class Reach:
    """This many of a place's instances made the symptom's move. The place is a fault domain or a region."""

    place: str
    moved: int
    total: int


@dataclass(frozen=True)
class Scene:
    """A Scene is the time around a symptom: the series that were read, and the clues among them."""

    clues: list[Clue]
    """The symptom is first, and then the best of the others."""
    window: Window
    shown: Window
    """This takes in the symptom's other steps too."""
    frames: Frames
    pasts: Frames
    reach: Reach | None

    @property
    def symptom(self) -> Move:
        return self.clues[0].move

    @property
    def same_moves(self) -> list[Move]:
        """Other resources moved in the symptom's metric, and the same way."""
        symptom, *others = (clue.move for clue in self.clues)
        alike = (m for m in others if m.metric == symptom.metric and m.is_silence == symptom.is_silence)
        return [move for move in alike if move.is_silence or move.size * symptom.size > 0]

    def heard(self, ocid: str) -> list[Metric]:
        return [metric for metric, ids in self._with_data.items() if ocid in ids]

    @cached_property
    def _with_data(self) -> dict[Metric, set[str]]:
        """Only what has posted since the onset can be said not to have moved."""
        since = self.symptom.began + FRESH * MINUTE
        return {m: set(frame.columns[frame.loc[since:].notna().any()]) for m, frame in self.frames.items()}


def gather(
    reader: SeriesReader, symptom: Move, neighbours: Neighbours, scope: Sequence[Resource], end: datetime
) -> Scene:
    subject, margin = reader.snapshot.fleet.resources[symptom.id], max(LEVEL, symptom.rise / 2)
    window = Window(symptom.began - margin, min(end, symptom.began + symptom.rise + LEVEL))
    kin = neighbours.peers if len(neighbours.peers) <= _MOST_KIN else []
    near, everyone = [subject, *neighbours.services, *kin], [*neighbours.peers, *scope]
    asked = metrics_of([*near, *(scope if len(scope) <= NARROW else ())], is_telling)
    asked |= metrics_of([*near, *everyone], lambda metric: is_vital(metric) or metric == symptom.metric)
    stopped = [one for one in neighbours.stopped if one.existed_in(window)]
    asked |= metrics_of([*near, *everyone, *stopped], is_pulse)
    whole = symptom.with_other_steps(window, PACE, PACE, end)
    if any(stage.began is None for stage in symptom.stages) or symptom.afterwards:
        whole = Window(whole.start, end)
    frames = reader.minutes(asked, window, whole)
    symptom = _exact(reader, symptom, window)

    # A first ranking knows no past, and so says whose past is worth reading.
    likely = [clue.move for clue in _ranked(symptom, frames, {}) if _follows(clue, symptom)][:MOST_JUDGED]
    silences = _silences(symptom, frames)[:MOST_JUDGED]
    wanted = {(move.metric, move.id) for move in (symptom, *silences, *likely)}
    shortlist = {m: some for m in asked if (some := [r for r in asked[m] if (m, r.id) in wanted])}
    pasts = reader.weeks(shortlist, symptom.began, end)
    shown = {metric: frames[metric][[one.id for one in some]] for metric, some in shortlist.items()}
    ranked = {(clue.move.id, clue.move.metric): clue for clue in _ranked(symptom, shown, pasts)}
    clues = [replace(ranked.pop((symptom.id, symptom.metric)), move=symptom)]
    near_ids = {one.id for one in (*near, *stopped)}
    for clue in [*map(Clue, silences), *(clue for clue in ranked.values() if _follows(clue, symptom))]:
        move = clue.move
        around, past = frames[move.metric][move.id], pasts[move.metric][move.id]
        move = to_the_minute(move, around)
        if not symptom.swings:
            move = with_its_end(move, pd.concat([around, past[past.index > window.end]]))
        if _is_no_chance(move, symptom, precedent(past, move, end), move.id in near_ids):
            clues.append(replace(clue, move=move))
    return Scene(clues, window, whole, frames, pasts, _reach(reader, symptom, window))


def _silences(symptom: Move, frames: Frames) -> list[Move]:
    """A resource that died has no series left to follow the symptom, and is the first suspect."""
    onset = Window(symptom.began - PACE, symptom.began + STALE_AFTER)
    found = (m for metric in filter(is_pulse, frames) for m in find_silences(frames[metric], metric, onset))
    return sorted((move for move in found if move.id != symptom.id), key=lambda move: move.began)


def _exact(reader: SeriesReader, move: Move, window: Window) -> Move:
    """Among many, the symptom was found in five-minute buckets."""
    asked = {move.metric: reader.snapshot.fleet.of([move.id])}
    series = reader.minutes(asked, window)[move.metric][move.id]
    if move.is_silence and series.notna().any():
        return replace(move, began=series.dropna().index[-1])
    return to_the_minute(move, series)


def _ranked(symptom: Move, frames: Frames, pasts: Frames) -> list[Clue]:
    metrics = {metric.id: metric for metric in frames}
    key = (symptom.metric.id, symptom.id)
    around = pd.concat({metric.id: frame for metric, frame in frames.items()}, axis=1)
    noise = pd.Series([metrics[name].noise for name in around.columns.get_level_values(0)], around.columns)
    around = around.loc[:, (around.max() - around.min() >= noise) | (around.columns == key)]
    # One stray minute is no move.
    steadied = median(np.stack([around.shift(rows).to_numpy() for rows in (-1, 0, 1)]))
    around = pd.DataFrame(steadied, around.index, around.columns).where(around.notna())
    if symptom.is_silence:
        around[key] = (around.index > symptom.began).astype(float)
    past = pd.concat({m.id: frame for m, frame in pasts.items()}, axis=1) if pasts else pd.DataFrame()
    past = past.loc[: symptom.began - PACE] if pasts else past
    table = rank_clues(around, past, key, noise, symptom.began, max(PACE, symptom.rise))
    # A clue is dated half way up, and one that follows a climb is taken to have climbed as long.
    table["began"] = table["moved_at"] - (symptom.rise / 2 or MINUTE)
    return [
        Clue(
            Move(ocid, metrics[metric], row["began"], row["before"], row["after"], rise=symptom.rise),
            *(row[name] for name in ("unusual", "follows", "score")),
        )
        for (metric, ocid), row in zip(table.index, table.to_dict("records"), strict=True)
    ]


def _follows(clue: Clue, symptom: Move) -> bool:
    move = clue.move
    if not (clue.follows and clue.unusual and is_far(move.metric, move.before, move.after, _NOISES)):
        return False
    if _is_twin(move, symptom):
        return clue.follows >= _FOLLOWS
    is_another_machine = move.id != symptom.id and move.metric.kind == INSTANCE
    least = _FOLLOWS_FROM_AFAR if is_another_machine else _FOLLOWS
    return clue.follows >= least and clue.unusual >= _LEAST_UNUSUAL


def _is_twin(move: Move, symptom: Move) -> bool:
    """The same move at the same time shows how far the symptom reaches, however restless that series is."""
    miss = min(abs(move.size - symptom.size), abs(move.after - symptom.after))
    is_as_large = move.size * symptom.size > 0 and miss <= _TWIN * abs(symptom.size)
    return move.metric == symptom.metric and is_as_large and abs(move.began - symptom.began) <= FIVE_MINUTES


def _is_no_chance(move: Move, symptom: Move, past: Precedent, is_near: bool) -> bool:
    """Among many machines, some start a job at any given minute."""
    if past.is_routine:
        return False
    if is_near or move.is_silence:
        return True
    if move.ended and move.ended + PACE < (symptom.ended or move.ended + 2 * PACE):
        return False
    # The more often a series makes such a move, the likelier it is to make one near the onset.
    is_in_step = not past.days_alike or abs(move.began - symptom.began) < FRESH * MINUTE
    return past.is_unheard_of or (_is_twin(move, symptom) and is_in_step) or not past.is_known


def _reach(reader: SeriesReader, symptom: Move, window: Window) -> Reach | None:
    """A fault domain or a region can fail as one, whatever the scope, so all of the region is looked at."""
    fleet = reader.snapshot.fleet
    subject = fleet.resources[symptom.id]
    if subject.kind != INSTANCE or symptom.rise or symptom.swings or not symptom.metric.live:
        return None
    everyone = [i for i in fleet.instances.values() if i.region == subject.region and i.was_there_in(window)]
    frame = reader.minutes({symptom.metric: everyone}, window)[symptom.metric]
    before, after = (
        pd.Series(median(part.to_numpy()), frame.columns)
        for part in (frame.loc[: symptom.began - STALE_AFTER], frame.loc[symptom.began + FRESH * MINUTE :])
    )
    present = fleet.of(before.dropna().index)
    has_moved = after.isna() if symptom.is_silence else (after - before) / symptom.size >= 0.5
    moved = {one.id for one in present if has_moved[one.id] or one.id == symptom.id}
    if len(moved) > FRESH and 2 * len(moved) > len(present):
        return Reach("region", len(moved), len(present))
    for event in events([Finding(ocid, "step", 1, symptom.began) for ocid in sorted(moved)], present):
        if event.place == "fault_domain" and symptom.id in event.ids:
            domain = (subject.availability_domain, subject.fault_domain)
            total = sum((one.availability_domain, one.fault_domain) == domain for one in present)
            return Reach("fault_domain", len(event.ids), total)
    return None
