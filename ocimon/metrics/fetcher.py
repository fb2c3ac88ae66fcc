"""Filling what the store lacks from the source, once however many ask."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar
from weakref import WeakValueDictionary

import numpy as np

from ocimon.fleet import Gap
from ocimon.metric import CPU
from ocimon.metrics.inventory import Inventory
from ocimon.metrics.merger import Merger
from ocimon.metrics.planner import plan, split
from ocimon.metrics.store import Store
from ocimon.metrics.want import Mask, Values, Want
from ocimon.sources.protocol import Denied, Refused, Reply, Request, Source, SourceError

# Few enough that a long query leaves room in the rate budget for everybody else's.
_WORKERS = 4
_MOST_SPLITS = 8

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_parallel(work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    if len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(_WORKERS, thread_name_prefix="ocimon-read") as pool:
        return list(pool.map(work, items))


@dataclass(frozen=True)
class Fetched:
    values: Values
    unread: Mask
    gaps: tuple[Gap, ...] = ()


class Fetcher:
    def __init__(self, source: Source, store: Store, inventory: Inventory) -> None:
        self.requests = 0
        self.points = 0
        self.closed = False
        self._source = source
        self._store = store
        self._inventory = inventory
        self._lock = threading.Lock()
        self._turns: WeakValueDictionary[object, threading.Lock] = WeakValueDictionary()
        self._denied: dict[tuple[str, str, bool, str], SourceError] = {}

    def forget_denials(self) -> None:
        self._denied = {}

    def fetch(self, want: Want, as_of: datetime, known_gaps: Sequence[Gap] = ()) -> Fetched:
        """Places under `known_gaps` are not tried: waiting for them to fail again helps nobody."""
        values, missing = self._store.read(want, as_of)
        if not missing.any():
            return Fetched(values, missing)
        with self._lock:
            key = (want.metric, want.aggregate, want.step, want.window, hash(tuple(want.ids)))
            turn = self._turns.setdefault(key, threading.Lock())
        # Whoever waits here finds the points in the store when their turn comes.
        with turn:
            values, missing = self._store.read(want, as_of)
            gaps = []
            unread = np.zeros_like(missing)
            for gap in known_gaps:
                hidden = missing & np.array([gap.hides(i) for i in want.instances])[:, None]
                unread |= hidden
                gaps += [gap] if hidden.any() else []

            fetched, failures = self._read(want, missing & ~unread, as_of)
            for request, error in failures.items():
                rows, columns = [request.covers(i) for i in want.instances], want.columns(request.window)
                unread[rows, columns] = missing[rows, columns]
                path = (
                    "" if request.subtree else self._inventory.fleet.compartments.get(request.compartment_id)
                )
                gaps.append(Gap(request.region, path or "", error.cause, error.remedy))

            fresh = missing & ~unread
            np.copyto(values, fetched, where=fresh)
            self._store.write(want, values, fresh, as_of)
        return Fetched(values, unread, tuple({gap.place: gap for gap in gaps}.values()))

    def _read(self, want: Want, missing: Mask, as_of: datetime) -> tuple[Values, dict[Request, SourceError]]:
        fleet, namespace = self._inventory.fleet, want.metric.namespace
        merger = Merger(want)
        failures: dict[Request, SourceError] = {}
        outages: dict[str, SourceError] = {}

        def attempt(request: Request) -> None:
            place = (request.region, request.compartment_id, request.subtree, namespace)
            if error := self._denied.get(place) or outages.get(request.region):
                failures[request] = error
                return
            try:
                replies = self._read_in_parts(request)
            except SourceError as error:
                failures[request] = error
                # OCI may turn down a subtree with either status.
                if isinstance(error, Denied) or (isinstance(error, Refused) and request.subtree):
                    self._denied[place] = error
                elif not isinstance(error, Refused):
                    outages[request.region] = error
                return
            for part, reply in replies:
                merger.add(part, reply)
                if namespace == CPU.namespace:
                    self._inventory.learn(reply.sightings, as_of)

        def subtree_regions() -> set[str]:
            regions = {instance.region for instance in want.instances}
            return {r for r in regions if (r, fleet.tenancy_id, True, namespace) not in self._denied}

        tried = subtree_regions()
        in_parallel(attempt, plan(want, missing, fleet, tried))
        if turned_down := tried - subtree_regions():
            again = np.array([instance.region in turned_down for instance in want.instances])
            merger.clear(again)
            for request in [request for request in failures if request.region in turned_down]:
                del failures[request]
            in_parallel(attempt, plan(want, missing & again[:, None], fleet, ()))
        return merger.values(), failures

    def _read_in_parts(self, request: Request, splits: int = 0) -> list[tuple[Request, Reply]]:
        if self.closed:
            raise SourceError("ocimon is shutting down.")
        with self._lock:
            self.requests += 1
        try:
            reply = self._source.read(request)
        except Refused:
            if splits == _MOST_SPLITS or not (parts := split(request, self._inventory.fleet)):
                raise
            return [read for part in parts for read in self._read_in_parts(part, splits + 1)]
        with self._lock:
            self.points += int(np.isfinite(reply.values.to_numpy(float)).sum())
        return [(request, reply)]
