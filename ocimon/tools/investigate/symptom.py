"""This module finds what there is to investigate: the move that stands out most in a scope."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ocimon.analysis.alarms import Firing
from ocimon.analysis.catalogued import in_bad_state
from ocimon.analysis.course import with_its_course
from ocimon.analysis.findings import Finding
from ocimon.analysis.levels import NOISES, in_trouble, is_far
from ocimon.analysis.moves import LEAD_IN, LEVEL, Move, current, find_moves, find_silences
from ocimon.analysis.precedents import Precedent, precedent
from ocimon.analysis.swings import find_swings
from ocimon.analysis.triage import BOOT, SUSTAINED
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, MINUTE, Window, floor
from ocimon.tools.investigate.reading import (
    Asked,
    SeriesReader,
    is_pulse,
    is_telling,
    is_vital,
    metrics_of,
)
from ocimon.tools.investigate.triaged import far_from_their_best, findings_on
from ocimon.tools.kit.alarms import firing_by
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import FEW
from ocimon.tools.kit.scoping import Selection

Timing = Literal["open", "window", "moment"]
"""The asker gave no start, a window, or a moment to compare before and after."""
RECENT = 3 * HOUR
"""A question that names no time is about a change that began within this long."""
OLDER = (DAY, 3 * DAY)
"""Failing that, what is still wrong is traced this far back."""
NARROW = 25
"""Up to this many resources, every metric of each is looked at."""
MOST_JUDGED = 100
"""Only this many of the largest moves have their history read."""
_AFTER_A_MOMENT = HOUR
_NOISES_AT_A_MOMENT = 1.5
"""Where the asker says when to look, a change need be only this many times its metric's noise."""
_ONLY_PRESSING = 3
"""A search this broad names only what is pressing."""


class Symptom(NamedTuple):
    move: Move
    precedent: Precedent

    def given(self, findings: Sequence[Finding]) -> "Symptom":
        """What triage lists is not called routine. It may be a daily job, but one that has overrun."""
        move, past = self
        if not (own := [one for one in findings if (one.id, one.metric) == (move.id, move.metric)]):
            return self
        is_untimely = not move.ended and any(one.kind in ("degraded", "anomaly") for one in own)
        return Symptom(move, replace(past, is_routine=False, is_untimely=past.is_untimely or is_untimely))


@dataclass
class Search:
    """A Search keeps what it has seen on the way, as a calm answer must account for it."""

    context: Context
    reader: SeriesReader
    selection: Selection
    resources: Sequence[Resource]
    """These are the scope's, and for a narrow one the services beside it."""
    window: Window
    timing: Timing
    metric_type: str | None

    found: list[Symptom] = field(default_factory=list)
    """The one to investigate is first."""
    passed_over: list[Symptom] = field(default_factory=list)
    """These moved in the window, but not so as to stand out."""
    bad_levels: dict[tuple[str, Metric], float] = field(default_factory=dict)
    """These are trouble at the window's end, whenever they were reached."""
    findings: list[Finding] = field(default_factory=list)
    """Triage is asked here only if the moves gave no answer. Those of the scope's own resources are first."""
    followed: list[Finding] = field(default_factory=list)
    checked: dict[Metric, set[str]] = field(default_factory=lambda: defaultdict(set))
    unjudged: int = 0

    @property
    def is_narrow(self) -> bool:
        return len(self.selection.instances) <= NARROW

    @property
    def is_named(self) -> bool:
        return bool(self.selection.scope.instances) and len(self.selection.instances) <= FEW

    @property
    def is_answered(self) -> bool:
        """The first move is of the scope itself, and is not over unless the asker gave a time."""
        leads = (one.move for one in self.found[:1])
        return any(move.id in self.own_ids and not (move.ended and self.timing == "open") for move in leads)

    @property
    def opening(self) -> list[Finding]:
        """This finding is told before all else. Only a named resource's comes before another's move."""
        if self.is_answered or (self.found and not self.is_named):
            return []
        return [one for one in self.findings[:1] if one.id in self.own_ids]

    @property
    def heard(self) -> set[str]:
        return set().union(*self.checked.values())

    @property
    def _is_traced(self) -> bool:
        return self.timing == "open" and self.is_narrow

    @property
    def _traced(self) -> Window:
        return Window.ending(self.window.end, OLDER[-1] + LEAD_IN)

    @cached_property
    def own_ids(self) -> set[str]:
        return {resource.id for resource in self.selection.instances}

    @cached_property
    def firing(self) -> list[Firing]:
        return firing_by(self.context, self.resources, self.window.end)

    def run(self) -> None:
        self._look_at_moves()
        if not self.is_answered:
            self._follow_triage()

    def _look_at_moves(self) -> None:
        """It looks at the likeliest first, and stops once it finds something that is still going on."""
        asked = metrics_of(self.resources, lambda m: m.key == self.metric_type and is_telling(m))
        vital = metrics_of(self.resources, lambda m: is_vital(m) and m not in asked)
        rest = metrics_of(
            self.resources if self.is_narrow else (),
            lambda m: is_telling(m) and m not in asked and m not in vital,
        )
        if self.timing == "moment":
            start, end = self.window.start, min(self.window.end, self.window.start + _AFTER_A_MOMENT)
            soon = Window(start - FIVE_MINUTES, end)
            if any(self._look(some, soon, _NOISES_AT_A_MOMENT) for some in (asked, vital, rest)):
                return
            self.timing = "window"
        for some in (asked, vital):
            if self._look(some, self.window) or self._look_further_back(some):
                return
        if not self.found:
            self._look(rest, self.window)

    def triaged(self, resources: Sequence[Resource]) -> list[Finding]:
        """This asks about the resources, and about any service in doubt. The scope's own are first."""
        asked = {one.id: one for one in (*resources, *self._services_in_doubt())}
        findings = findings_on(self.context, self.reader, list(asked.values()), self.window.end)
        return sorted(findings, key=lambda finding: finding.id not in self.own_ids)

    def _services_in_doubt(self) -> list[Resource]:
        """Where the last days were read, they clear most services. A bad level is told without triage."""
        services = [one for one in self.resources if one.kind != INSTANCE]
        if not self._is_traced:
            return services
        going_on = {(move.id, move.metric) for move, _past in self.found if not move.ended}
        doubted = far_from_their_best(self.reader, services, self._traced, going_on)
        doubted |= {finding.id for finding in in_bad_state(services, ())}
        doubted |= {move.id for move, _past in self.passed_over if move.is_trouble}
        doubted |= self.own_ids if self.is_named else set()
        pulses = set().union(*(ids for metric, ids in self.checked.items() if is_pulse(metric)))
        return [one for one in services if one.id in doubted or one.id not in pulses]

    def _follow_triage(self) -> None:
        """The move behind a finding is sought where triage dates it, whatever its metric and its past."""
        self.findings = self.triaged([one for one in self.resources if one.kind == INSTANCE])
        for finding in self.findings:
            if (window := self._onset_window(finding)) and len(self.followed) < FEW and not self.is_answered:
                self.followed.append(finding)
                self._look({finding.metric: self.context.fleet.of([finding.id])}, window)

    def _onset_window(self, finding: Finding) -> Window | None:
        """There is none for a finding that is no suspect. Among many machines, some always have one."""
        is_service, end = finding.id in self.context.fleet.services, self.window.end
        goes_back = self.timing == "open" and (is_service or self.is_named)
        earliest = end - OLDER[-1] if goes_back else self.window.start
        if not (finding.since and finding.since >= earliest and (is_service or self.is_narrow)):
            return None
        if not metrics_of(
            self.context.fleet.of([finding.id]), lambda m: m == finding.metric and is_telling(m)
        ):
            return None
        return Window(max(earliest, floor(finding.since - LEVEL, MINUTE)), end)

    def _is_listed(self, move: Move) -> bool:
        """The move still holds, and is the one behind a finding that was followed."""
        own = (one for one in self.followed if (one.id, one.metric) == (move.id, move.metric))
        return not move.ended and any(finding.is_rise == (move.size > 0) for finding in own)

    def _look_further_back(self, asked: Asked) -> bool:
        if self.timing != "open":
            return False
        if not self.is_narrow:
            wrong = {(ocid, metric) for ocid, metric in self.bad_levels if ocid in self._alarmed}
            asked = {m: some for m in asked if (some := [r for r in asked[m] if (r.id, m) in wrong])}
        return any(self._look(asked, Window.ending(self.window.end, length)) for length in OLDER)

    def _look(self, asked: Asked, window: Window, noises: float = NOISES) -> bool:
        longest = self._traced if self._is_traced else None
        frames = self.reader.minutes(asked, Window(window.start - LEAD_IN, self.window.end), longest)
        moves = []
        for metric, frame in frames.items():
            self._note(metric, frame)
            swings = list(find_swings(frame, metric, window, NOISES))
            flapping = {move.id: move for move in swings}
            courses = (
                with_its_course(one, frame[one.id]) for one in find_moves(frame, metric, window, noises)
            )
            steps = [one for one in courses if is_far(metric, one.before, one.after, noises)]
            moves += swings + [m for m in steps if not (m.id in flapping and flapping[m.id].overlaps(m))]
            if is_pulse(metric):
                moves += find_silences(frame, metric, window)
        for symptom in self._with_precedents(list(filter(self._may_count, moves))):
            if self._stands_out(symptom):
                self.found.append(symptom)
            elif not self._is_old(symptom.move):
                self.passed_over.append(symptom)
        if self.found:
            self._rank()
        return any(self.timing == "window" or not one.move.ended for one in self.found)

    def _note(self, metric: Metric, frame: pd.DataFrame) -> None:
        levels = current(frame)
        for column in np.flatnonzero(in_trouble(metric, levels)).tolist():
            self.bad_levels.setdefault((frame.columns[column], metric), levels[column])
        self.checked[metric].update(frame.columns[frame.loc[self.window.start :].notna().any()])

    def _may_count(self, move: Move) -> bool:
        """This needs no history, and so spares the reading of it."""
        resource = self.context.fleet.resources[move.id]
        if any(one.move.overlaps(move) for one in self.found):
            return False
        if move.is_silence:
            return resource.running or (self.is_named and move.id in self.own_ids)
        if resource.created and move.began < resource.created + BOOT:
            # A start is busy. What counts is where it settles: in trouble, or away from its pool's past.
            is_lent = self.reader.is_from_elders(move)
            age = self.window.end - resource.created
            if move.ended or not (age >= SUSTAINED if is_lent else move.is_trouble and age >= BOOT):
                return False
        if self._is_listed(move):
            return True
        if self._is_old(move) and (move.ended or not (move.is_bad or self.is_named)):
            return move.id in self.own_ids and self._is_pressing(move)
        return self._is_pressing(move) or self._breadth(move) < _ONLY_PRESSING

    def _is_old(self, move: Move) -> bool:
        return self.timing == "open" and move.began < self.window.start

    def _with_precedents(self, moves: list[Move]) -> list[Symptom]:
        moves.sort(key=lambda move: (move.is_trouble, not move.ended, move.strength), reverse=True)
        moves, self.unjudged = moves[:MOST_JUDGED], max(self.unjudged, len(moves) - MOST_JUDGED)
        if not moves:
            return []
        fleet, end = self.context.fleet, self.window.end
        moved: dict[Metric, list[str]] = defaultdict(list)
        for move in moves:
            moved[move.metric].append(move.id)
        asked = {metric: fleet.of(dict.fromkeys(ids)) for metric, ids in moved.items()}
        pasts = self.reader.weeks(asked, min(move.began for move in moves), end)
        return [Symptom(move, precedent(pasts[move.metric][move.id], move, end)) for move in moves]

    def _breadth(self, move: Move) -> int:
        """This counts the ways in which the search went beyond one named resource's vital signs, now."""
        is_asked = is_vital(move.metric) or move.metric.key == self.metric_type
        return sum(
            (
                not self.is_named,
                not self.is_narrow and self.timing != "moment",
                not (is_asked and move.id in self.own_ids),
                self._is_old(move),
                self.timing == "open" and move.ended is not None,
            )
        )

    def _stands_out(self, symptom: Symptom) -> bool:
        """The broader the search, the more it finds by chance, so the more it takes."""
        move, past = symptom
        breadth = self._breadth(move)
        if self._is_listed(move):
            return True
        if past.is_routine:
            return not move.ended and move.is_trouble and (not breadth or move.id in self._alarmed)
        if self._is_pressing(move) or (move.is_bad and not past.is_known):
            return True
        bars = (
            True,
            move.is_bad or not past.days_alike,
            past.is_unheard_of or (past.is_news and past.is_untimely and move.is_bad),
        )
        return bars[breadth]

    def _is_pressing(self, move: Move) -> bool:
        """A busy machine may just be working. These are trouble whatever it is for."""
        is_alarmed = not move.ended and move.id in self._alarmed
        return move.is_bad and (move.is_silence or move.metric.kind != INSTANCE or is_alarmed)

    @cached_property
    def _alarmed(self) -> set[str]:
        return {one.instance.id for one in self.firing if one.instance}

    def _rank(self) -> None:
        """Unless the asker named it, the symptom is the first of the moves that a resource made at once."""
        self.found.sort(key=self._weight, reverse=True)
        lead = self.found[0].move
        if lead.metric.key == self.metric_type:
            return
        own = (s for s in self.found if s.move.id == lead.id and bool(s.move.ended) == bool(lead.ended))
        together = (one for one in own if abs(one.move.began - lead.began) <= FIVE_MINUTES)
        first = min(together, key=lambda symptom: symptom.move.began)
        self.found.sort(key=lambda symptom: symptom is not first)

    def _weight(self, symptom: Symptom) -> tuple[float, ...]:
        """Of what began together, a machine comes before the balancer that it makes slow.

        One that is saturated now and then comes after one that is where it has never been.
        """
        move = symptom.move
        age = (self.window.end - move.began) // RECENT
        return (
            self.timing == "window" or not move.ended,
            move.metric.key == self.metric_type,
            move.id in self.own_ids,
            -age if self.timing == "open" else 0,
            move.is_bad and (self._is_pressing(move) or not symptom.precedent.has_been_there),
            move.id in self._alarmed,
            symptom.precedent.is_unheard_of,
            move.is_bad,
            move.metric.kind == INSTANCE,
            move.size > 0,
            move.strength,
        )
