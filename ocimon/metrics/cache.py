"""The TileCache holds points in memory, and knows which of them must be read again."""

import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ocimon.core.times import HOUR, LATE, MINUTE, STALE_AFTER, utc_now
from ocimon.metrics.block import Block, Mask, Values, rows_with

WIDTH = 30
"""A tile is this many buckets wide."""
_INDEX_BYTES = 40
"""A row's key takes about this much, with its place in the hash table."""


class TileKey(NamedTuple):
    metric: str
    aggregate: str
    step_seconds: int
    number: int


@dataclass(eq=False)
class Tile:
    """Points are held, saved and evicted by the tile. It has a row only for the instances asked for."""

    ids: "pd.Index[str]" = field(default_factory=lambda: pd.Index([], dtype=object))
    values: Values = field(default_factory=lambda: np.empty((0, WIDTH)))
    maturity: NDArray[np.uint8] = field(default_factory=lambda: np.empty((0, WIDTH), np.uint8))
    """It is 0 for a point never read, or else 1 more than its age in minutes when read, up to a cap."""
    last_used: datetime = field(default_factory=utc_now)
    unsaved: bool = False

    @property
    def size(self) -> int:
        return self.values.nbytes + self.maturity.nbytes + len(self.ids) * _INDEX_BYTES

    @property
    def points(self) -> int:
        return int(np.count_nonzero(self.maturity))

    def make_rows(self, ids: "pd.Index[str]") -> NDArray[np.intp]:
        """This returns the row of each instance, and adds a row for any that has none."""
        rows = self.ids.get_indexer(ids)
        if new := [sys.intern(ocid) for ocid in ids[rows < 0]]:
            rows[rows < 0] = np.arange(len(new)) + len(self.ids)
            self.ids = pd.Index([*self.ids, *new], dtype=object)
            self.values = np.vstack([self.values, np.full((len(new), WIDTH), np.nan)])
            self.maturity = np.vstack([self.maturity, np.zeros((len(new), WIDTH), np.uint8)])
        return rows


_IDLE = 2 * HOUR


class TileCache:
    """It keeps tiles up to a size limit, and evicts the least recently used first."""

    def __init__(self, limit_bytes: int, load: Callable[[TileKey], Tile | None]) -> None:
        self._limit = limit_bytes
        self._load = load
        self._lock = threading.Lock()
        self._tiles: OrderedDict[TileKey, Tile] = OrderedDict()
        self.bytes = 0
        self.points = 0
        """Both are kept up as tiles change, so that reading them takes no lock."""

    def read(self, block: Block, as_of: datetime) -> tuple[Values, Mask]:
        """This returns a copy of the points, and which are missing or may since have had late data."""
        values, maturity = self._cells(block, as_of)
        due = _maturity(block, as_of)
        missing = maturity < np.minimum(due, LATE // MINUTE + 1)
        if block.step == MINUTE:
            # When OCI ingests slowly, an empty minute may yet fill in time to be a current value.
            missing |= (maturity < due) & np.isnan(values)
        return values, missing

    def known(self, block: Block, as_of: datetime) -> Mask:
        """These points have been read at least once."""
        return self._cells(block, as_of)[1] > 0

    def _cells(self, block: Block, as_of: datetime) -> tuple[Values, NDArray[np.uint8]]:
        values = np.full((len(block.ids), len(block.stamps)), np.nan)
        maturity = np.zeros(values.shape, np.uint8)
        for key, inside, outside in _overlaps(block):
            with self._using(key, as_of) as tile:
                if tile:
                    rows = tile.ids.get_indexer(block.row_keys)
                    held = rows >= 0
                    values[held, outside] = tile.values[rows[held], inside]
                    maturity[held, outside] = tile.maturity[rows[held], inside]
        return values, maturity

    def write(self, block: Block, values: Values, fresh: Mask, as_of: datetime) -> None:
        maturity = _maturity(block, as_of) * fresh
        for key, inside, outside in _overlaps(block):
            if not len(touched := rows_with(fresh[:, outside])):
                continue
            with self._using(key, as_of) as held:
                tile = held or self._add(key, Tile(last_used=as_of))
                size = tile.size
                cells = tile.make_rows(block.row_keys[touched]), inside
                before = tile.maturity[cells]
                # A slow reader of an older snapshot must not undo a newer read.
                newer = maturity[touched, outside] > before
                tile.values[cells] = np.where(newer, values[touched, outside], tile.values[cells])
                tile.maturity[cells] = np.where(newer, maturity[touched, outside], before)
                tile.unsaved = True
                self.bytes += tile.size - size
                self.points += int(np.count_nonzero(newer & (before == 0)))
        self.evict(as_of)

    def evict(self, as_of: datetime) -> None:
        with self._lock:
            while tile := next(iter(self._tiles.values()), None):
                if self.bytes <= self._limit and as_of - tile.last_used <= _IDLE:
                    break
                self._tiles.popitem(last=False)
                self.bytes -= tile.size
                self.points -= tile.points

    def save_changed(self, save: Callable[[TileKey, Tile], None]) -> None:
        """`save` gets a copy of each unsaved tile. One that fails stays unsaved, and holds up no other."""
        failure: Exception | None = None
        for key in self.keys():
            with self._lock:
                if not ((tile := self._tiles.get(key)) and tile.unsaved):
                    continue
                copy, tile.unsaved = Tile(tile.ids, tile.values.copy(), tile.maturity.copy()), False
            try:
                save(key, copy)
            except Exception as error:  # noqa: BLE001 - It is raised below.
                failure, tile.unsaved = error, True
        if failure:
            raise failure

    def keys(self) -> list[TileKey]:
        with self._lock:
            return list(self._tiles)

    @contextmanager
    def _using(self, key: TileKey, as_of: datetime) -> Iterator[Tile | None]:
        """The lock is held for the block, but not while the tile is read from disk."""
        loaded = None if key in self._tiles else self._load(key)
        with self._lock:
            if tile := self._tiles.get(key) or (loaded and self._add(key, loaded)):
                tile.last_used = as_of
                self._tiles.move_to_end(key)
            yield tile

    def _add(self, key: TileKey, tile: Tile) -> Tile:
        self._tiles[key] = tile
        self.bytes += tile.size
        self.points += tile.points
        return tile


def _maturity(block: Block, as_of: datetime) -> NDArray[np.uint8]:
    """Maturity rises each minute while a bucket is young, which makes it due to be read again."""
    age = (int(as_of.timestamp()) - block.stamps) // 60
    return (np.clip(age, 0, STALE_AFTER // MINUTE) + 1).astype(np.uint8)


def _overlaps(block: Block) -> Iterator[tuple[TileKey, slice, slice]]:
    """Each tile under a block comes with the columns that they share: the tile's, then the block's."""
    step = int(block.step.total_seconds())
    first = int(block.window.start.timestamp()) // step
    stop = first + len(block.stamps)
    for number in range(first // WIDTH, -(-stop // WIDTH)):
        left, right = max(first, number * WIDTH), min(stop, (number + 1) * WIDTH)
        key = TileKey(block.metric.id, block.aggregate, step, number)
        yield key, slice(left - number * WIDTH, right - number * WIDTH), slice(left - first, right - first)
