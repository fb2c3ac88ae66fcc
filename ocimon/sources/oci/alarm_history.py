"""This module reads when an alarm fired and cleared."""

import re
from datetime import datetime
from functools import partial

from ocimon.catalog.alarm import Alarm
from ocimon.catalog.change import AlarmHistory, Transition
from ocimon.core.i18n import N_
from ocimon.core.times import DAY, HOUR, MINUTE, RETENTION, Window, ceil, floor
from ocimon.sources.oci.connection import PAGE_SIZE, Connection, Json, parsing
from ocimon.sources.oci.inventory import parse_time
from ocimon.sources.oci.journal import Entry, Journal, Page
from ocimon.sources.oci.policy import ALARM_HISTORY

_LAG = 10 * MINUTE
"""An entry is stamped some minutes after the moment that it tells of, and is looked up by that stamp."""
_MOST_PAGES = 3
_TRANSITION = re.compile(r"from (\w+) to (\w+)|initial state was (firing)")


class AlarmHistoryReader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._journals: dict[str, Journal[Transition]] = {}

    def read(self, alarm: Alarm, window: Window) -> AlarmHistory:
        now = self._connection.clock()
        journal = Journal(
            partial(self._read_page, alarm),
            lag=_LAG,
            longest_query=RETENTION + DAY,
            most_entries=PAGE_SIZE,
            most_pages=_MOST_PAGES,
        )
        # Nothing has happened since its last change, so a quiet alarm is not read again.
        last = min(ceil(window.end, HOUR), alarm.changed_at or now)
        reach = Window(floor(window.start, HOUR), min(last + _LAG, floor(now, MINUTE)))
        found, cut_before = self._journals.setdefault(alarm.id, journal).read(reach, now)
        return AlarmHistory(
            tuple(each for each in found if window.start <= each.time <= window.end),
            cut_before if cut_before and cut_before > window.start else None,
        )

    @parsing(N_("history of an alarm"))
    def _read_page(self, alarm: Alarm, window: Window, token: str | None) -> Page[Transition]:
        reply = self._connection.call(
            ALARM_HISTORY,
            alarm.region,
            alarm.id,
            alarm_historytype="STATE_TRANSITION_HISTORY",
            timestamp_greater_than_or_equal_to=window.start,
            timestamp_less_than=window.end,
            limit=PAGE_SIZE,
            **({"page": token} if token else {}),
        )
        return [parse_entry(item) for item in reply.data["entries"] or ()], reply.next_page


def parse_entry(item: Json) -> Entry[Transition]:
    """An entry has no field for the state, which only its sentence tells."""
    stamp, summary = datetime.fromisoformat(item["timestamp"]), str(item.get("summary")).lower()
    time, transition = parse_time(item.get("timestampTriggered")) or stamp, None
    if found := _TRANSITION.search(summary):
        before, after = found[1], found[2] or found[3]
        if after == "firing" != before:
            transition = Transition(time, "alarm_fired")
        elif before == "firing" != after:
            transition = Transition(time, "alarm_cleared" if after == "ok" else "alarm_reset")
    return Entry((stamp, transition), stamp, transition)
