"""This module finds when an instance that has gone quiet last reported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.core.times import DAY, HOUR, LATE, MINUTE, Window, floor
from ocimon.metrics.grid import steps_for
from ocimon.metrics.snapshot import Snapshot

SEARCHED = 7 * DAY
# Finding the minute takes a request for each hour in which some instance fell silent.
_HOURS_REFINED = 6


@dataclass(frozen=True)
class LastHeard:
    times: Mapping[str, datetime]
    """An OCID not heard within SEARCHED is absent. A time is to the minute, or among many to the hour."""
    unread: frozenset[str] = frozenset()
    """These may have reported later, in a time that could not be read."""


def last_heard(snapshot: Snapshot, metric: Metric, instances: Sequence[Resource]) -> LastHeard:
    unread: set[str] = set()

    def last_points(step: timedelta, window: Window, among: Sequence[Resource]) -> dict[str, datetime]:
        reading = snapshot.read_as_posted(metric, metric.level, step, window, among)
        frame = reading.frame
        unread.update(reading.unread)
        rows, columns = np.nonzero(frame.notna().to_numpy())
        return dict(zip(frame.columns[columns], frame.index[rows], strict=True))  # Later rows win.

    def search() -> LastHeard:
        settled = floor(snapshot.as_of - LATE, HOUR)
        heard = last_points(MINUTE, Window(settled, snapshot.as_of), instances)
        hours = last_points(
            HOUR, Window.ending(settled, SEARCHED), [i for i in instances if i.id not in heard]
        )
        for hour in sorted(set(hours.values()))[-_HOURS_REFINED:]:
            step = steps_for(hour - HOUR, snapshot.as_of)[0]
            heard |= last_points(
                step, Window.ending(hour, HOUR), [i for i in instances if hours.get(i.id) == hour]
            )
        return LastHeard(
            {ocid: at for ocid, at in (hours | heard).items() if ocid not in unread}, frozenset(unread)
        )

    if not instances:
        return LastHeard({})
    return snapshot.once(("last heard", metric, tuple(instance.id for instance in instances)), search)
