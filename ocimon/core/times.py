"""This module holds windows of time, and the grids that OCI aggregates on."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

Clock = Callable[[], datetime]

MINUTE = timedelta(minutes=1)
FIVE_MINUTES = timedelta(minutes=5)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)

RETENTION = 90 * DAY
LOOK_BACK = {MINUTE: 7 * DAY, FIVE_MINUTES: 30 * DAY, HOUR: RETENTION, DAY: RETENTION}
"""These are the steps that ocimon asks for, finest first, and how far back OCI answers at each."""

STALE_AFTER = 10 * MINUTE
"""An older point is not a current value."""
LATE = FIVE_MINUTES
"""OCI may take this long to ingest a point."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def utc_now() -> datetime:
    return datetime.now(UTC)


class Stopwatch:
    """A call returns the time since the stopwatch was made, which never runs back although the clock may.

    A step forward counts in full, as a machine that was suspended looks the same.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._last = clock(), time.monotonic()
        self._elapsed = timedelta(0)
        self._lock = threading.Lock()

    def __call__(self) -> timedelta:
        with self._lock:
            then, ticks_then = self._last
            now, ticks = self._last = self._clock(), time.monotonic()
            self._elapsed += now - then if now >= then else timedelta(seconds=ticks - ticks_then)
            return self._elapsed


def is_recent(moment: datetime, now: datetime, length: timedelta) -> bool:
    """A moment is recent if it is less than `length` ago, and not in the future."""
    return timedelta(0) <= now - moment < length


def floor(moment: datetime, step: timedelta) -> datetime:
    return _EPOCH + (moment - _EPOCH) // step * step


def ceil(moment: datetime, step: timedelta) -> datetime:
    return _EPOCH - (_EPOCH - moment) // step * step


@dataclass(frozen=True)
class Window:
    """A Window is the time after `start`, up to and including `end`: OCI stamps a bucket with its end."""

    start: datetime
    end: datetime

    @classmethod
    def ending(cls, end: datetime, length: timedelta) -> "Window":
        return cls(end - length, end)

    @property
    def length(self) -> timedelta:
        return self.end - self.start


def short_duration(length: timedelta) -> str:
    """The result is such as `5m`, `24h` or `7d`, as MQL and the tools write it."""
    if length > DAY and not length % DAY:
        return f"{length // DAY}d"
    return f"{length // MINUTE}m" if length % HOUR else f"{length // HOUR}h"


def clock_time(moment: datetime, zone: tzinfo, now: datetime | None = None) -> str:
    """The result is such as `14:32 JST` on the same day as `now`, and otherwise has the date too."""
    local = moment.astimezone(zone)
    today = now is not None and now.astimezone(zone).date() == local.date()
    return local.strftime("%H:%M %Z" if today else "%Y-%m-%d %H:%M %Z")
