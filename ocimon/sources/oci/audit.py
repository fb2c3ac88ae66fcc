"""This module reads changes from Audit through Logging Search, inside that service's limits."""

import threading
from collections import defaultdict, deque
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import NamedTuple

from ocimon.catalog.change import AUDIT_LAG, Change, Changes
from ocimon.catalog.fleet import Fleet, Gap, Place
from ocimon.core.i18n import N_, _
from ocimon.core.threads import in_parallel
from ocimon.core.times import DAY, HOUR, MINUTE, Window, ceil, floor, is_recent
from ocimon.sources.oci.audit_events import FILTER, Record, paired, parse_entry
from ocimon.sources.oci.connection import PAGE_SIZE, Connection, Throttled, attempt_each, parsing
from ocimon.sources.oci.journal import Journal, Page
from ocimon.sources.oci.policy import SEARCH_LOGS
from ocimon.sources.oci.tenancy import ROOT
from ocimon.sources.protocol import Denied, Refused, SourceError

MOST_EVENTS = 5 * PAGE_SIZE
"""One search reads this many of the newest audit events."""
_MOST_PAGES = 12
"""The longest range takes seven queries, even if each is empty."""
_MOST_NARROWER = 12
"""A region gets this many more searches, where the one for all of it is barred or cut."""
_LONGEST_QUERY = 14 * DAY
_A_MINUTE, _AT_ONCE = 60, 3
"""OCI allows a region 100 and 5, which the tenancy's other users share."""
_DENIAL_STANDS = 15 * MINUTE
_LONGEST_OPERATION = HOUR
"""The search reaches this far beyond each end of a window, to find the other half of a pair."""


class _Log(NamedTuple):
    """A _Log is what one search covers."""

    region: str
    compartment_id: str
    subtree: bool = False

    def search(self, window: Window) -> dict[str, str]:
        name = "_Audit_Include_Subcompartment" if self.subtree else "_Audit"
        return {
            "timeStart": floor(window.start, MINUTE).isoformat(),
            "timeEnd": ceil(window.end, MINUTE).isoformat(),
            "searchQuery": f'search "{self.compartment_id}/{name}" | where {FILTER} | sort by datetime desc',
        }


class _Found(NamedTuple):
    changes: list[Change]
    cut_before: datetime | None

    def divided(self, places: Collection[Place]) -> dict[Place, "_Found"]:
        by_compartment = defaultdict(list)
        for change in self.changes:
            by_compartment[change.compartment_id].append(change)
        return {place: _Found(by_compartment[place.compartment_id], self.cut_before) for place in places}


_Outcome = _Found | SourceError


class _Allowance:
    """An _Allowance holds one region's searches within the limits."""

    def __init__(self) -> None:
        self.at_once = threading.Semaphore(_AT_ONCE)
        self._lock = threading.Lock()
        self._sent = deque[datetime](maxlen=_A_MINUTE)

    def spend(self, now: datetime) -> None:
        with self._lock:
            if len(self._sent) == _A_MINUTE and is_recent(self._sent[0], now, MINUTE):
                cause = _("ocimon has used its share of this minute's log searches.")
                raise Throttled(cause, _("Try again in a minute."))
            self._sent.append(now)


class AuditReader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._journals: dict[_Log, Journal[Record]] = {}
        self._allowances: dict[str, _Allowance] = {}
        self._failures: dict[_Log, tuple[SourceError, datetime]] = {}

    def read(self, fleet: Fleet, places: Collection[Place], window: Window) -> Changes:
        wanted = defaultdict(list)
        for place in sorted(places):
            wanted[place.region].append(place)
        by_region = in_parallel(partial(self._read_region, fleet, window), wanted.values())
        outcomes = {place: outcome for region in by_region for place, outcome in region.items()}
        read = {place: found for place, found in outcomes.items() if isinstance(found, _Found)}
        denials, gaps, readable = list[Gap](), list[Gap](), {place.region for place in read}
        for (region, ocid), error in outcomes.items():
            if isinstance(error, SourceError):
                path = fleet.compartments.get(ocid, "") if region in readable else ""
                gap = Gap(region, path, error.cause, error.remedy, "changes")
                (denials if isinstance(error, Denied) else gaps).append(gap)
        return Changes(
            tuple(change for found in read.values() for change in found.changes),
            frozenset(outcomes.keys() - read.keys()),
            tuple(dict.fromkeys(denials)),
            tuple(dict.fromkeys(gaps)),
            max((found.cut_before for found in read.values() if found.cut_before), default=None),
        )

    def _read_region(self, fleet: Fleet, window: Window, places: list[Place]) -> dict[Place, _Outcome]:
        """One search covers all that is watched. Only where it is barred or cut are narrower ones tried."""
        outcomes: dict[Place, _Outcome] = {}
        logs = {_Log(places[0].region, self._connection.top_id, subtree=True): places}
        spare = _MOST_NARROWER
        while logs and spare >= 0:
            narrower: dict[_Log, list[Place]] = {}
            for log, outcome in attempt_each(partial(self._search, window=window), logs).items():
                if isinstance(outcome, _Found):
                    outcomes |= outcome.divided(logs[log])
                    may_do_better = outcome.cut_before is not None
                else:
                    outcomes = dict.fromkeys(logs[log], outcome) | outcomes
                    may_do_better = isinstance(outcome, Denied | Refused)
                if may_do_better and log.subtree:
                    narrower |= _logs_below(fleet, log, logs[log])
            logs, spare = narrower, spare - len(narrower)
        return outcomes

    def _search(self, log: _Log, window: Window) -> _Found:
        now = self._connection.clock()
        journal = Journal(
            partial(self._read_page, log),
            lag=AUDIT_LAG,
            longest_query=_LONGEST_QUERY,
            most_entries=MOST_EVENTS,
            most_pages=_MOST_PAGES,
        )
        # Whole hours let windows that differ a little share their searches.
        start, end = (
            floor(window.start - _LONGEST_OPERATION, HOUR),
            ceil(window.end + _LONGEST_OPERATION, HOUR),
        )
        reach = Window(start, min(end, floor(now, MINUTE)))
        records, cut_before = self._journals.setdefault(log, journal).read(reach, now)
        changes = [change for change in paired(records) if window.start <= change.time <= window.end]
        return _Found(changes, cut_before if cut_before and cut_before > window.start else None)

    def _read_page(self, log: _Log, window: Window, token: str | None) -> Page[Record]:
        now = self._connection.clock()
        with suppress(KeyError):
            error, when = self._failures[log]
            if is_recent(when, now, _DENIAL_STANDS if isinstance(error, Denied) else MINUTE):
                raise type(error)(error.cause, error.remedy)
        allowance = self._allowances.setdefault(log.region, _Allowance())
        allowance.spend(now)
        paging = {"limit": PAGE_SIZE, **({"page": token} if token else {})}
        try:
            with allowance.at_once, parsing(N_("list of audit events")):
                reply = self._connection.call(SEARCH_LOGS, log.region, log.search(window), **paging)
                return [
                    parse_entry(each, log.region) for each in reply.data["results"] or ()
                ], reply.next_page
        except SourceError as error:
            # A traceback would keep the whole reply alive.
            self._failures[log] = type(error)(error.cause, error.remedy), now
            raise


def probe(connection: Connection) -> None:
    """One minute of one compartment is searched as any other, so that a refused filter shows too."""
    log = _Log(connection.home_region, connection.top_id)
    minute = Window.ending(floor(connection.clock(), MINUTE), MINUTE)
    connection.call(SEARCH_LOGS, log.region, log.search(minute), limit=1)


def _logs_below(fleet: Fleet, log: _Log, places: list[Place]) -> dict[_Log, list[Place]]:
    """The places are divided among the log's own compartment and its children's subtrees."""
    ids = {path: ocid for ocid, path in fleet.compartments.items()}
    top = fleet.compartments.get(log.compartment_id, ROOT)
    depth = 0 if top == ROOT else top.count("/") + 1
    branches = defaultdict(list)
    for place in places:
        path = fleet.compartments.get(place.compartment_id, "")
        child = ids.get("/".join(path.split("/")[: depth + 1]), log.compartment_id)
        branches[place.compartment_id if child == log.compartment_id else child].append(place)
    # A lone place needs nothing that is below it or beside it.
    return {
        _Log(*among[0]) if len(among) == 1 else _Log(log.region, ocid, subtree=True): among
        for ocid, among in branches.items()
    }
