"""The MetricsLayer is the one cache of a process, and keeps it current while somebody is looking."""

import logging
import threading
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Self

import platformdirs
from pydantic import Field

from ocimon.catalog.fleet import Gap, Resource
from ocimon.catalog.kinds import check_catalog
from ocimon.catalog.metric import CPU, LIVE_METRICS, SAMPLES_A_MINUTE
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _
from ocimon.core.settings import Settings
from ocimon.core.threads import Job, Urgency, at_urgency, in_parallel, in_thread
from ocimon.core.times import (
    DAY,
    HOUR,
    LATE,
    MINUTE,
    STALE_AFTER,
    Clock,
    Stopwatch,
    Window,
    floor,
    is_recent,
    utc_now,
)
from ocimon.metrics.cache import Tile, TileCache, TileKey
from ocimon.metrics.disk import DiskCache
from ocimon.metrics.fetcher import Fetcher
from ocimon.metrics.inventory import FleetTracker
from ocimon.metrics.rota import Place, by_place
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.metrics.statistics import LIVE
from ocimon.sources.protocol import Source, SourceError

_LOG = logging.getLogger(__name__)
_SLEEP_AFTER = 5 * MINUTE
_SAVE_EVERY = 5 * MINUTE
_BACKGROUND_OVERDUE = 3 * MINUTE
"""A reader refreshes for itself if the background has not tried for this long."""
_READ_AT_ONCE = 4
"""Under a rota, a refresh waits for this many places and one in each region, which shows any outage."""
_DEFAULT_CACHE_MB = 512
_POINTS_A_REFRESH = len(LIVE_METRICS) * 7
"""A refresh reads each live metric for the new minute, the five before, and one that is dropped."""


class CacheSettings(Settings):
    cache_mb: int = Field(_DEFAULT_CACHE_MB, ge=16, description="The most memory that cached points take.")
    cache_dir: Path | None = Field(None, description="Where the cache is saved. Default: your cache folder.")


@dataclass(frozen=True)
class Status:
    as_of: datetime | None
    error: OcimonError | None
    """This is why the last refresh read nothing."""
    asleep: bool
    cache_bytes: int
    cache_points: int
    requests: int
    points: int
    """These were read from the source since this process started."""
    points_a_month: int
    """This is at the pace so far, and no less than refreshing around the clock takes."""
    samples_a_month: int
    """These are the raw samples behind those points, and the most that OCI could bill."""


class MetricsLayer:
    def __init__(
        self,
        source: Source,
        clock: Clock = utc_now,
        cache_dir: Path | None = None,
        cache_mb: float = _DEFAULT_CACHE_MB,
    ) -> None:
        self.source = source
        self.clock = clock
        self._disk = DiskCache(cache_dir, source.identity) if cache_dir and source.identity else None
        saved = self._disk.load_fleet() if self._disk else None
        self._tracker = FleetTracker(source, saved[1] if saved else None)
        self._cache_bytes = int(cache_mb * 2**20)
        self._spent: Counter[str] = Counter()
        self._closing = threading.Event()
        self._fetcher = self._new_fetcher()
        self._snapshot = Snapshot(*saved, (), self._fetcher) if saved else None
        self._error: OcimonError | None = None
        self._elapsed = Stopwatch(clock)
        self._saved = timedelta(0)
        self._attempted: datetime | None = None
        self._tended: datetime | None = None
        self._turns = Job("ocimon-rota")
        self._looked: timedelta | None = None
        self._heard: set[tuple[str, str]] = set()
        """These regions and compartments had points when they were last refreshed."""
        self._refreshing = threading.Lock()
        self._saving = threading.Lock()
        self._publishing = threading.Lock()
        self._started = False
        self._forget_the_future()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_details: object) -> None:
        self.close()

    def start(self) -> None:
        """From now on, the layer refreshes in the background."""
        in_thread(self._keep_current, "ocimon-refresh")
        self._started = True

    def close(self) -> None:
        self._closing.set()
        self._save()

    def peek(self) -> Snapshot | None:
        """This returns the last good snapshot, however old, and never waits."""
        self._looked = self._elapsed()
        with self._publishing:
            self._snapshot = self._snapshot and self._snapshot.renewed()
        return self._last_good

    def snapshot(self) -> Snapshot:
        """This returns a snapshot with current values, or raises the reason why there is none."""
        now, attempted, self._looked = self.clock(), self._attempted, self._elapsed()
        if not (self._started and attempted and is_recent(attempted, now, _BACKGROUND_OVERDUE)):
            self.refresh()
        snapshot = self.peek()
        if self._error and (snapshot is None or now - snapshot.as_of > STALE_AFTER or not self._succeeded):
            raise self._error
        if snapshot is None:
            raise OcimonError(_("The server's clock has just been set back."), _("Try again."))
        return snapshot

    def refresh(self) -> None:
        """A refresh reads the newest CPU and memory, at most once a minute. A failure is kept in `status`."""
        with self._refreshing, at_urgency(Urgency.REFRESH):
            self._forget_the_future()
            as_of = floor(self.clock(), MINUTE)
            if as_of == self._attempted:
                return
            snapshot = self._snapshot
            try:
                snapshot, self._error = self._read_current(as_of), None
            except OcimonError as error:
                _LOG.info("Refresh failed: %s", error)
                self._error = error
                snapshot = snapshot and replace(snapshot, outages=(Gap("", "", error.cause, error.remedy),))
            with self._publishing:
                self._snapshot, self._attempted = snapshot, as_of
            self._fetcher.cache.evict(as_of)

    def status(self) -> Status:
        """Asking for it does not count as looking, takes no lock and scans nothing."""
        steady = self._tracker.fleet.running_count * _POINTS_A_REFRESH * (30 * DAY // MINUTE)
        # The first day is mostly loading history, which would not go on all month.
        to_a_month = 30 * DAY / max(DAY, self._elapsed())
        snapshot = self._last_good
        return Status(
            as_of=snapshot.as_of if snapshot else None,
            error=self._error,
            asleep=self._asleep,
            cache_bytes=self._fetcher.cache.bytes,
            cache_points=self._fetcher.cache.points,
            requests=self._spent["requests"],
            points=self._spent["points"],
            points_a_month=max(steady, int(self._spent["points"] * to_a_month)),
            samples_a_month=max(steady * SAMPLES_A_MINUTE, int(self._spent["samples"] * to_a_month)),
        )

    @property
    def _succeeded(self) -> bool:
        """This process must have read something itself, so that saved data never hides broken credentials."""
        return self._spent["points"] > 0

    @property
    def _asleep(self) -> bool:
        return self._looked is None or self._elapsed() - self._looked > _SLEEP_AFTER

    @property
    def _last_good(self) -> Snapshot | None:
        snapshot = self._snapshot
        return snapshot if snapshot and snapshot.as_of <= self.clock() else None

    def _forget_the_future(self) -> None:
        """The cache is emptied if the clock has been set back.

        While it was ahead, points that did not exist yet were cached as settled, and nothing says which.
        """
        latest = self._attempted or (self._snapshot.as_of if self._snapshot else None)
        if latest is None or latest <= self.clock():
            return
        _LOG.warning("The clock is behind the cached metrics, so they are read again.")
        with self._saving, self._publishing:
            self._snapshot = self._attempted = self._error = None
            if self._disk:
                self._disk.clear()
            # Whoever still reads from an earlier snapshot fills the old cache, not this one.
            self._fetcher = self._new_fetcher()

    def _new_fetcher(self) -> Fetcher:
        cache = TileCache(self._cache_bytes, self._load_tile)
        return Fetcher(self.source, cache, self._tracker, self._spent, self._closing)

    def _read_current(self, as_of: datetime) -> Snapshot:
        self._fetcher.forget_denials()
        self._tracker.keep_listed(as_of, in_background=self._started)
        self._tracker.service_lookup.keep_current(as_of, patience=0)
        snapshot, window = Snapshot(as_of, self._tracker.fleet, (), self._fetcher), Window.ending(as_of, LIVE)
        live = [i for i in snapshot.fleet.instances.values() if i.may_report and i.existed_in(window)]
        live = self._within_budget(snapshot, window, live)
        read = partial(snapshot.read, step=MINUTE, window=window, instances=live)
        readings = in_parallel(lambda metric: read(metric, metric.level), LIVE_METRICS.values())
        outages = tuple(gap for gap in Provenance.combine(readings).gaps if gap.subject == "instances")
        if live and all(len(reading.unread) == len(live) for reading in readings):
            raise SourceError(outages[0].cause, outages[0].remedy)
        new = (i for i in self._tracker.fleet.instances.values() if i.id not in snapshot.fleet.instances)
        # A compartment that falls silent all at once may have been barred, which only a listing shows.
        lately = readings[0].frame.loc[as_of - LATE :].notna().any()
        heard = {
            (i.region, i.compartment_id) for i, has_points in zip(live, lately, strict=True) if has_points
        }
        asked = by_place(live).keys()
        fell_silent, self._heard = (self._heard & asked) - heard, (self._heard - asked) | heard
        if self._tracker.may_have_missed(new, as_of) or (fell_silent and not outages):
            self._tracker.relist(as_of)
        snapshot = Snapshot(as_of, self._tracker.fleet, outages, self._fetcher)
        if self._started or not self._fetcher.rota.in_force:  # Otherwise no place gets a turn.
            self._fetcher.note_refresh(snapshot.reachable_regions, window)
        return snapshot

    def _within_budget(self, snapshot: Snapshot, window: Window, live: list[Resource]) -> list[Resource]:
        """The refresh reads these. Where the rate allows no query for each place, the rota reads the rest."""
        rota, places = self._fetcher.rota, by_place(live)
        if is_costly := len(places) > rota.ration:
            # This shows whether one query may span a region.
            snapshot.read(CPU, CPU.level, MINUTE, window, live[:1])
        rota.in_force = is_costly and not self._fetcher.spans_subtree(live[0].region)
        if not rota.in_force:
            return live
        one_a_region = {place[0]: place for place in places}.values()
        first = {*rota.due(places, snapshot.as_of)[:_READ_AT_ONCE], *one_a_region}
        return [instance for place in sorted(first) for instance in places[place]]

    def _take_turns(self, snapshot: Snapshot) -> None:
        """Each place whose turn it is gets its last hour brought up to date, as the overview charts that."""
        rota, now, hour = self._fetcher.rota, snapshot.as_of, Window.ending(snapshot.as_of, HOUR)
        places = by_place(i for i in snapshot.fleet.instances.values() if i.existed_in(hour))

        def read(place: Place) -> None:
            if self._attempted == now and not self._closing.is_set():
                rota.note_turn(place, now)
                for metric in LIVE_METRICS.values():
                    snapshot.read(metric, metric.level, MINUTE, hour, places[place])

        in_parallel(read, rota.due(places, now))

    def _keep_current(self) -> None:
        while not self._closing.wait(0.2):
            try:
                self._refresh_if_watched()
            except Exception:  # noqa: BLE001
                # This thread must outlive any fault, or a wall display would freeze for good.
                _LOG.exception("Refresh failed unexpectedly")

    def _refresh_if_watched(self) -> None:
        with self._refreshing:
            self._forget_the_future()
        if self._asleep:
            return
        if (minute := floor(self.clock(), MINUTE)) != self._attempted:
            try:
                self.refresh()
            except Exception:
                self._error = OcimonError(_("The refresh failed unexpectedly."), _("See the server's log."))
                self._attempted = minute
                raise
        # The last minute's turns end as soon as they see that it is over.
        if self._tended != self._attempted and not self._turns.is_running:
            self._tended = self._attempted
            self._tend()

    def _tend(self) -> None:
        """This follows each refresh, whoever made it. Only saving is waited for."""
        if (snapshot := self._snapshot) and not self._error:
            if snapshot.fleet.provisional:
                self._tracker.complete(snapshot.as_of)
            if self._fetcher.rota.in_force:
                self._turns.start(partial(self._take_turns, snapshot), Urgency.BACKFILL)
        if self._elapsed() - self._saved >= _SAVE_EVERY:
            self._save()
        if snapshot and not self._error:
            self._tracker.detail_lookup.keep_current(snapshot.as_of, patience=0)

    def _load_tile(self, key: TileKey) -> Tile | None:
        return self._disk.load_tile(key, self._tracker.fleet.resources) if self._disk else None

    def _save(self) -> None:
        self._saved = self._elapsed()
        with self._saving:
            if not (self._disk and self._snapshot and self._succeeded):
                return
            try:
                self._disk.discard_unused(self._fetcher.cache.keys())
                # The fleet goes first, as its time tells the next start if the tiles are from the future.
                self._disk.save_fleet(self._snapshot.as_of, self._tracker.fleet)
                self._fetcher.cache.save_changed(self._disk.save_tile)
            except Exception as error:  # noqa: BLE001 - a failed save costs only a warm start
                _LOG.warning("The metrics cache was not saved: %r", error)


def open_layer(demo: bool = False) -> MetricsLayer:
    """This opens the layer that the environment describes."""
    from ocimon.sources import open_source

    check_catalog()
    settings = CacheSettings.load()
    cache_dir = settings.cache_dir or platformdirs.user_cache_path("ocimon")
    return MetricsLayer(open_source(demo), cache_dir=cache_dir.expanduser(), cache_mb=settings.cache_mb)
