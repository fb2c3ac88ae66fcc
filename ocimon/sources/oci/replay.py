"""OCI does not say on which streams a grouped alarm fires, so this module runs its query to find them."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from math import isnan
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ocimon.catalog import mql
from ocimon.catalog.alarm import Alarm
from ocimon.catalog.entries import Namespace
from ocimon.catalog.metric import NAMESPACES
from ocimon.core.i18n import N_
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, LOOK_BACK, MINUTE, Window, floor
from ocimon.sources.oci.connection import Connection, parsing
from ocimon.sources.oci.queries import MqlQuery, decode, send
from ocimon.sources.oci.rules import Breach, TriggerRule, resource_of
from ocimon.sources.protocol import Refused, SourceError

_RESET = 10 * MINUTE
"""OCI keeps a stream firing for this long after its last point."""
_REACH = LOOK_BACK[MINUTE] - HOUR
# Tracing a breach back reads a little first, as most are recent. These sizes stay under the cap on points.
_FIRST_STRIDE, _STRIDE = 2 * HOUR, 2 * DAY
_TRACED_AT_ONCE = 25
_OCID_ENDING = 6
_SHORTEST_HALVED = 10 * MINUTE

Stream = frozenset[tuple[str, str]]
Verdicts = dict[datetime, bool]
"""Each minute that OCI has a point for says whether the condition held."""


class Run(NamedTuple):
    """A run is a span of minutes in which a condition held without a break."""

    first: datetime
    last: datetime


_traced: WeakKeyDictionary[Connection, dict[tuple[str, TriggerRule], dict[Stream, Run]]] = WeakKeyDictionary()
"""The runs last found for each alarm and rule save reading the past again. They change no answer."""


def replay(
    connection: Connection,
    alarm: Alarm,
    rules: list[TriggerRule],
    slack: timedelta,
    compartment_ids: list[str],
) -> list[Breach]:
    """`rules` begin with the one that the alarm's status names. A stream breaches the first that holds."""
    now = floor(connection.clock(), MINUTE)
    triggered = alarm.firing_since or now
    began = min(floor(triggered, MINUTE), now)
    judged = max(floor(now - slack, MINUTE), began)
    breaches: dict[Stream, Breach] = {}
    for rule in rules:
        if mql.keeps_instances_apart(rule.query):
            # OCI says that the first rule fires, so if it has just cleared, the minutes before are tried.
            earliest = max(judged - _RESET, began) if rule is rules[0] else judged
            onsets = _Replay(connection, alarm, rule, began, compartment_ids).onsets(earliest, judged)
            for stream, onset in onsets.items():
                breaches.setdefault(stream, Breach(dict(stream), rule, max(onset, triggered)))
    return list(breaches.values())


@dataclass(frozen=True)
class _Replay:
    connection: Connection
    alarm: Alarm
    rule: TriggerRule
    began: datetime
    compartment_ids: list[str]

    def onsets(self, earliest: datetime, latest: datetime) -> dict[Stream, datetime]:
        """These streams fire in the last minute from `earliest` to `latest` in which any does."""
        start = latest - _RESET
        if absence := mql.absence_period(self.rule.query):
            # OCI may know of a silent stream only if the range has its last point.
            start = min(start, max(start - absence, self.began) - FIVE_MINUTES)
        recent = Window(start - self.rule.pending, latest)
        verdicts = self._read(self.rule.query, recent)
        silence = self._silence(verdicts, recent)
        for minutes in range((latest - earliest) // MINUTE + 1):
            runs = {
                stream: run
                for stream, points in verdicts.items()
                if (run := _run_until(points, latest - minutes * MINUTE, silence))
                and run.last - run.first + MINUTE >= self.rule.pending
            }
            if runs:
                return self._trace(runs, verdicts, recent.start, silence)
        return {}

    def _silence(self, verdicts: dict[Stream, Verdicts], window: Window) -> timedelta:
        """A run may lack points for this long, which depends on whether OCI leaves out the false ones."""
        any_false = not all(held for points in verdicts.values() for held in points.values())
        with suppress(Refused):
            if any_false or (verdicts and self._read(mql.never_true(self.rule.query), window)):
                return _RESET
        return NAMESPACES.get(self.alarm.namespace, Namespace()).pause_minutes * MINUTE

    def _trace(
        self, runs: dict[Stream, Run], verdicts: dict[Stream, Verdicts], start: datetime, silence: timedelta
    ) -> dict[Stream, datetime]:
        """Each run is followed back from `start`. One whose beginning is not found gets the alarm's."""
        oldest = floor(self.connection.clock(), MINUTE) - _REACH + mql.longest_interval(self.rule.query)
        limit = max(self.began - self.rule.pending - _RESET, oldest)
        memory = _traced.setdefault(self.connection, {})
        known, whole = memory.get((self.alarm.id, self.rule), {}), {}
        unfinished, stride = dict(runs), _FIRST_STRIDE
        with suppress(SourceError):
            while True:
                for stream, run in unfinished.items():
                    if (before := known.get(stream)) and before.first <= run.first <= before.last:
                        whole[stream] = Run(before.first, run.last)
                    elif run.first > min(verdicts[stream]) or run.first - start > silence + MINUTE:
                        whole[stream] = run
                if start <= limit or not (streams := unfinished.keys() - whole.keys()):
                    whole = unfinished | whole
                    break
                window, stride = Window(max(start - stride, limit), start), _STRIDE
                earlier, start = self._read_streams(streams, window), window.start
                verdicts = {stream: earlier.get(stream, {}) | verdicts[stream] for stream in streams}
                unfinished = {s: _run_until(verdicts[s], runs[s].last, silence) or runs[s] for s in streams}
        memory[self.alarm.id, self.rule] = whole
        return dict.fromkeys(runs, self.began) | {
            stream: run.first + self.rule.pending - MINUTE
            for stream, run in whole.items()
            if run.first - limit > silence + MINUTE
        }

    def _read_streams(self, streams: Collection[Stream], window: Window) -> dict[Stream, Verdicts]:
        ids = [dict(stream).get("resourceId", "") for stream in streams]
        if not all(ids):  # A user's own kind may have its OCID in another dimension.
            return self._read(self.rule.query, window)
        endings = sorted({f"*{ocid[-_OCID_ENDING:]}" for ocid in ids})
        verdicts: dict[Stream, Verdicts] = {}
        for at in range(0, len(endings), _TRACED_AT_ONCE):
            verdicts |= self._read(mql.narrowed(self.rule.query, endings[at : at + _TRACED_AT_ONCE]), window)
        return verdicts

    def _read(self, text: str, window: Window) -> dict[Stream, Verdicts]:
        """A window that OCI refuses is read in halves."""
        try:
            return self._read_at_once(text, window)
        except Refused:
            if window.length <= _SHORTEST_HALVED:
                raise
        middle = floor(window.start + window.length / 2, MINUTE)
        older, newer = (
            self._read(text, Window(*ends)) for ends in pairwise((window.start, middle, window.end))
        )
        return {stream: older.get(stream, {}) | newer.get(stream, {}) for stream in older | newer}

    @parsing(N_("reply to a metric query"))
    def _read_at_once(self, text: str, window: Window) -> dict[Stream, Verdicts]:
        # OCI may count no sample before the start, so the first minute needs its whole interval in range.
        start, alarm = window.start + MINUTE - mql.longest_interval(text), self.alarm
        asked = (alarm.namespace, text, MINUTE, Window(start, window.end), alarm.region)
        queries = (
            MqlQuery(*asked, at, bool(alarm.subtree), alarm.resource_group) for at in self.compartment_ids
        )
        verdicts: defaultdict[Stream, Verdicts] = defaultdict(dict)
        for stream in (stream for query in queries for stream in decode(send(self.connection, query), query)):
            if resource_of(stream.dimensions, alarm):
                points = verdicts[frozenset(stream.dimensions.items())]
                for column, value in zip(stream.columns.tolist(), stream.values.tolist(), strict=True):
                    minute = start + (column + 1) * MINUTE
                    if window.start < minute <= window.end and not isnan(value):
                        points[minute] = points.get(minute, False) or value != 0
        return verdicts


def _run_until(points: Verdicts, end: datetime, silence: timedelta) -> Run | None:
    """This is the run that still holds at `end`, if any."""
    held: list[datetime] = []
    for minute in sorted((minute for minute in points if minute <= end), reverse=True):
        following = held[-1] if held else end + MINUTE
        if not points[minute] or following - minute > silence + MINUTE:
            break
        held.append(minute)
    return Run(held[-1], held[0]) if held else None
