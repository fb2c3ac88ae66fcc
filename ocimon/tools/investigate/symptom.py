"""This module finds what there is to investigate: the move that stands out most in a scope."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ocimon.analysis.moves import LEAD_IN, Move, current, find_moves, find_silences, in_trouble
from ocimon.analysis.precedents import Precedent, precedent
from ocimon.analysis.triage import BOOT
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.catalog.metric import CPU
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, Window
from ocimon.tools.investigate.reading import Asked, Reader, is_telling, is_vital, metrics_of
from ocimon.tools.kit.alarms import firing_on
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import FEW
from ocimon.tools.kit.scoping import Selection

RECENT = 3 * HOUR
"""A question that names no time is about a change that began within this long."""
OLDER = (DAY, 3 * DAY)
"""Failing that, what is still wrong is traced this far back."""
AFTER_A_MOMENT = HOUR
NARROW = 25
"""Up to this many resources, every metric of each is looked at."""
MOST_JUDGED = 200
"""Only this many of the largest moves have their history read."""
_NOISES = 4
_NOISES_AT_A_MOMENT = 1.5
"""A change must be this many times its metric's noise. Less will do where the asker says when to look."""


class Symptom(NamedTuple):
    move: Move
    precedent: Precedent


class Standing(NamedTuple):
    """This level is trouble, and was so before the time that was searched."""

    id: str
    metric: Metric
    value: float


@dataclass
class Search:
    """A Search keeps what it has seen on the way, as a calm answer must account for it."""

    context: Context
    reader: Reader
    selection: Selection
    resources: Sequence[Resource]
    """These are the scope's, and for a narrow one the services beside it."""
    window: Window
    timing: Literal["open", "window", "moment"]
    """The asker gave no start, a window, or a moment to compare before and after."""
    metric_type: str | None

    found: list[Symptom] = field(default_factory=list)
    """The one to investigate is first."""
    over: list[Symptom] = field(default_factory=list)
    """This trouble was news, but has ended."""
    standing: list[Standing] = field(default_factory=list)
    checked: dict[Metric, set[str]] = field(default_factory=lambda: defaultdict(set))
    unjudged: int = 0

    @property
    def is_narrow(self) -> bool:
        return len(self.selection.instances) <= NARROW

    @property
    def heard(self) -> set[str]:
        return set().union(*self.checked.values())

    def run(self) -> None:
        """It looks at the likeliest first, and stops at what it finds."""
        vital = metrics_of(self.resources, is_vital)
        asked = metrics_of(
            self.resources, lambda metric: metric.key == self.metric_type and is_telling(metric)
        )
        rest = metrics_of(
            self.resources if self.is_narrow else (), lambda m: is_telling(m) and not is_vital(m)
        )
        if self.timing == "moment":
            end = min(self.window.end, self.window.start + AFTER_A_MOMENT)
            soon = Window(self.window.start - FIVE_MINUTES, end)
            if any(self._look(some, soon, _NOISES_AT_A_MOMENT) for some in (asked, vital, rest)):
                return
            self.timing = "window"
        for some in (asked, vital):
            if self._look(some, self.window) or (self.timing == "open" and self._look_further_back(some)):
                return
        self._look(rest, self.window)

    def _look_further_back(self, asked: Asked) -> bool:
        if not self.is_narrow:
            alarmed = {(one.metric, one.id) for one in self.standing if self._is_alarmed(one.id)}
            asked = {m: some for m in asked if (some := [r for r in asked[m] if (m, r.id) in alarmed])}
        return any(self._look(asked, Window.ending(self.window.end, length)) for length in OLDER)

    def _look(self, asked: Asked, window: Window, noises: float = _NOISES) -> bool:
        longest = Window.ending(window.end, OLDER[-1] + LEAD_IN) if self.timing == "open" else None
        span = Window(window.start - LEAD_IN, window.end)
        moves, fleet = [], self.context.fleet
        for metric, frame in self.reader.minutes(asked, span, longest if self.is_narrow else None).items():
            moves += find_moves(frame, metric, window, noises)
            if metric == CPU:
                moves += (
                    move for move in find_silences(frame, metric, window) if fleet.resources[move.id].running
                )
            if window.end == self.window.end and window.length <= self.window.length:
                levels = current(frame)
                known = {(one.id, one.metric) for one in self.standing}
                troubled = (
                    Standing(frame.columns[n], metric, levels[n])
                    for n in np.flatnonzero(in_trouble(metric, levels))
                )
                self.standing += (one for one in troubled if (one.id, metric) not in known)
            self.checked[metric].update(frame.columns[frame.loc[window.start :].notna().any()])
        symptoms = self._with_precedents([move for move in moves if self._may_count(move)], window.end)
        self.found = sorted(
            (one for one in symptoms if self._counts(one, window)), key=self._weight, reverse=True
        )
        if self.found:  # What went wrong on one resource began with the first of its moves.
            lead = self.found[0].move
            own = (
                s
                for s in self.found
                if s.move.id == lead.id and abs(s.move.began - lead.began) <= FIVE_MINUTES
            )
            self.found.insert(0, self.found.pop(self.found.index(min(own, key=lambda s: s.move.began))))
        self.over += (s for s in symptoms if s.move.ended and s.precedent.is_news and s not in self.found)
        return bool(self.found)

    def _may_count(self, move: Move) -> bool:
        created = self.context.fleet.resources[move.id].created
        if (
            created
            and move.began < created + BOOT
            and not (move.is_trouble and self.window.end > created + BOOT)
        ):
            return False
        if move.ended and self.timing == "moment":
            return move.is_trouble or self.is_narrow
        return not move.ended or move.is_trouble or self.is_narrow or self.timing == "window"

    def _with_precedents(self, moves: list[Move], end: datetime) -> list[Symptom]:
        moves.sort(key=lambda move: (move.is_trouble, not move.ended, move.strength), reverse=True)
        self.unjudged = max(self.unjudged, len(moves) - MOST_JUDGED)
        return with_precedents(self.reader, moves[:MOST_JUDGED], end)

    def _counts(self, symptom: Symptom, window: Window) -> bool:
        """The more series are searched, the more of them move by chance, so the more it takes."""
        move, past = symptom
        is_own, is_old = (
            move.id in self.own_ids,
            window.length > self.window.length and self.timing == "open",
        )
        is_bad = (move.is_trouble or (move.metric.watch_normal and move.is_worse)) and not past.is_routine
        is_urgent = is_bad and (move.metric.kind != INSTANCE or not past.is_known)
        if move.ended and self.timing == "open":
            return self.is_narrow and is_own and (is_urgent or (past.is_news and not is_old))
        if move.ended or not (is_own and (is_vital(move.metric) or move.metric.key == self.metric_type)):
            return past.is_news or is_urgent
        if self._is_named and not is_old and self.timing == "open":
            return True
        return past.is_news or is_urgent or (is_bad and (self.is_narrow or self._is_alarmed(move.id)))

    def _weight(self, symptom: Symptom) -> tuple[float, ...]:
        """Of what began together, a machine comes before the balancer that it makes slow."""
        move = symptom.move
        age = (self.window.end - move.began) // RECENT
        is_instance = move.metric.kind == INSTANCE
        return (
            not move.ended,
            move.id in self.own_ids,
            -age,
            move.is_trouble,
            symptom.precedent.is_news,
            is_instance,
            move.strength,
        )

    @property
    def _is_named(self) -> bool:
        return bool(self.selection.scope.instances) and len(self.selection.instances) <= FEW

    @cached_property
    def own_ids(self) -> set[str]:
        return {resource.id for resource in self.selection.instances}

    def _is_alarmed(self, ocid: str) -> bool:
        return ocid in self._alarmed

    @cached_property
    def _alarmed(self) -> set[str]:
        fired = firing_on(self.context, self.resources)
        return {one.instance.id for one in fired if one.instance and one.since <= self.window.end}


def with_precedents(reader: Reader, moves: Sequence[Move], end: datetime) -> list[Symptom]:
    if not moves:
        return []
    ids = defaultdict(list)
    for move in moves:
        ids[move.metric].append(move.id)
    asked = {metric: reader.snapshot.fleet.of(dict.fromkeys(some)) for metric, some in ids.items()}
    starts = [move.began for move in moves]
    pasts = reader.weeks(asked, min(starts), max(starts))
    return [Symptom(move, precedent(pasts[move.metric][move.id], move, end)) for move in moves]
