"""This module remembers whether each alarm watches a subtree, which takes a request for each to learn.

OCI's lists of alarms leave that out, and the time of an alarm's last change too. So a definition is read
again when its entry in the list changes, and otherwise a few each minute, oldest first.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from threading import Lock
from typing import NamedTuple

from ocimon.catalog.alarm import Alarm
from ocimon.core.i18n import N_
from ocimon.core.threads import SingleFlight, Urgency, at_urgency
from ocimon.core.times import FIVE_MINUTES, HOUR, MINUTE, floor, is_recent
from ocimon.sources.oci.connection import Connection, Json, attempt_each, parsing
from ocimon.sources.oci.policy import GET_ALARM
from ocimon.sources.protocol import SourceError

_FEW = 10
"""So many requests take about a second of OCI's rate limit."""
_FRESH_FOR = FIVE_MINUTES
_TRUSTED_FOR = 6 * HOUR


class Known(NamedTuple):
    subtree: bool
    read_at: datetime
    summary: Json
    """This was the alarm's entry in the list."""


@parsing(N_("definition of an alarm"))
def read_definition(connection: Connection, alarm: Alarm) -> Json:
    return dict(connection.call(GET_ALARM, alarm.region, alarm.id).data)


def watches_subtree(definition: Json) -> bool:
    return bool(definition.get("metricCompartmentIdInSubtree"))


class SubtreeMemory:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._known: dict[str, Known] = {}
        self._reads = SingleFlight()
        self._lock = Lock()
        self._rotated_at: datetime | None = None

    def look_up(
        self, alarms: Sequence[Alarm], summaries: Mapping[str, Json], *, wait: bool
    ) -> dict[str, Known | SourceError]:
        """The outcomes are by OCID. Unless told to `wait`, it leaves the unread out if they are many."""
        now = self._connection.clock()
        with self._lock:
            self._known = {i: k for i, k in self._known.items() if is_recent(k.read_at, now, _TRUSTED_FOR)}
            known = {a.id: k for a in alarms if (k := self._known.get(a.id)) and k.summary == summaries[a.id]}
            due = self._take_turn(known, now)
        by_id = {alarm.id: alarm for alarm in alarms}
        unread = [ocid for ocid in by_id if ocid not in known]
        if len(unread) > _FEW and not wait:
            unread = []

        def read(ocid: str) -> Known:
            return self._reads.run(ocid, lambda: self._read(by_id[ocid], summaries[ocid]))

        first = attempt_each(read, [*unread[:_FEW], *due])
        outcomes: dict[str, Known | SourceError] = known | {
            ocid: outcome
            for ocid, outcome in first.items()
            if isinstance(outcome, Known) or ocid not in known
        }
        # If the first few all fail, as without the permission, thousands more are not tried.
        if unread[_FEW:] and not any(isinstance(outcome, Known) for outcome in outcomes.values()):
            return outcomes | dict.fromkeys(unread[_FEW:], first[unread[0]])
        # These wait for the alarms' rate limit, and must leave the host's connections to other questions.
        with at_urgency(Urgency.BACKFILL):
            return outcomes | attempt_each(read, unread[_FEW:])

    def _take_turn(self, known: Mapping[str, Known], now: datetime) -> list[str]:
        """These few are to be read again. Only one caller a minute gets any."""
        old = [ocid for ocid, each in known.items() if not is_recent(each.read_at, now, _FRESH_FOR)]
        if not old or self._rotated_at == floor(now, MINUTE):
            return []
        self._rotated_at = floor(now, MINUTE)
        return sorted(old, key=lambda ocid: known[ocid].read_at)[:_FEW]

    def _read(self, alarm: Alarm, summary: Json) -> Known:
        # Another caller may have read it while this one worked through its list.
        now, known = self._connection.clock(), self._known.get(alarm.id)
        if not (known and known.summary == summary and is_recent(known.read_at, now, _FRESH_FOR)):
            known = Known(watches_subtree(read_definition(self._connection, alarm)), now, summary)
            with self._lock:
                self._known[alarm.id] = known
        return known
