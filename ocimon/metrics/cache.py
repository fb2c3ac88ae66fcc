"""The points held in memory, and which of them must be read again."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from ocimon.core.times import HOUR, LATE, MINUTE, STALE_AFTER
from ocimon.metrics.block import Block, Mask, Values, rows_with
from ocimon.metrics.tile import WIDTH, Tile, TileKey

_IDLE = 2 * HOUR


class TileCache:
    """Tiles up to a size limit; the least recently used go first."""

    def __init__(self, limit_bytes: int, load: Callable[[TileKey], Tile | None] = lambda _: None) -> None:
        self._limit = limit_bytes
        self._load = load
        self._lock = threading.Lock()
        self._tiles: dict[TileKey, Tile] = {}
        self._last_used: OrderedDict[TileKey, datetime] = OrderedDict()
        self._changed: set[TileKey] = set()

    def read(self, block: Block, as_of: datetime) -> tuple[Values, Mask]:
        """A copy of what is held, and which points are missing or may since have had late data."""
        values = np.full((len(block.ids), len(block.stamps)), np.nan)
        maturity = np.zeros(values.shape, np.uint8)
        with self._lock:
            for key, inside, outside in _overlaps(block):
                if tile := self._use(key, as_of):
                    rows = tile.ids.get_indexer(block.row_keys)
                    held = rows >= 0
                    values[held, outside] = tile.values[rows[held], inside]
                    maturity[held, outside] = tile.maturity[rows[held], inside]
        due = _maturity(block, as_of)
        missing = maturity < np.minimum(due, LATE // MINUTE + 1)
        if block.step == MINUTE:
            # When OCI ingests slowly, an empty minute may yet fill in time to be a current value.
            missing |= (maturity < due) & np.isnan(values)
        return values, missing

    def write(self, block: Block, values: Values, fresh: Mask, as_of: datetime) -> None:
        maturity = _maturity(block, as_of) * fresh
        with self._lock:
            for key, inside, outside in _overlaps(block):
                if not len(touched := rows_with(fresh[:, outside])):
                    continue
                tile = self._tiles[key] = self._use(key, as_of) or Tile()
                self._last_used[key] = as_of
                cells = tile.make_rows(block.row_keys[touched]), inside
                # A slow reader of an older snapshot must not undo a newer read.
                newer = maturity[touched, outside] > tile.maturity[cells]
                tile.values[cells] = np.where(newer, values[touched, outside], tile.values[cells])
                tile.maturity[cells] = np.where(newer, maturity[touched, outside], tile.maturity[cells])
                self._changed.add(key)
        self.evict(as_of)

    def evict(self, as_of: datetime) -> None:
        with self._lock:
            size = sum(tile.size for tile in self._tiles.values())
            for key, used in list(self._last_used.items()):
                if size <= self._limit and as_of - used <= _IDLE:
                    break
                size -= self._tiles.pop(key).size
                del self._last_used[key]
                self._changed.discard(key)

    def save_changed(self, save: Callable[[TileKey, Tile], None]) -> None:
        """`save` gets a copy of each unsaved tile. One that fails stays unsaved, and holds up no other."""
        failure: Exception | None = None
        for key in self.keys():
            with self._lock:
                if key not in self._changed:
                    continue
                self._changed.remove(key)
                tile = self._tiles[key]
                copy = Tile(tile.ids, tile.values.copy(), tile.maturity.copy())
            try:
                save(key, copy)
            except Exception as error:  # noqa: BLE001 - raised again below
                failure = error
                with self._lock:
                    if key in self._tiles:
                        self._changed.add(key)
        if failure:
            raise failure

    def keys(self) -> list[TileKey]:
        with self._lock:
            return list(self._tiles)

    def size(self) -> tuple[int, int]:
        """Bytes and points held."""
        with self._lock:
            tiles = self._tiles.values()
            return sum(t.size for t in tiles), sum(int(np.count_nonzero(t.maturity)) for t in tiles)

    def _use(self, key: TileKey, as_of: datetime) -> Tile | None:
        if tile := self._tiles.get(key) or self._load(key):
            self._tiles[key] = tile
            self._last_used[key] = as_of
            self._last_used.move_to_end(key)
        return tile


def _maturity(block: Block, as_of: datetime) -> NDArray[np.uint8]:
    """Rises each minute while a bucket is young, which makes it due to be read again."""
    age = (int(as_of.timestamp()) - block.stamps) // 60
    return (np.clip(age, 0, STALE_AFTER // MINUTE) + 1).astype(np.uint8)


def _overlaps(block: Block) -> Iterator[tuple[TileKey, slice, slice]]:
    """Each tile under a block, with the columns that they share: the tile's, then the block's."""
    step = int(block.step.total_seconds())
    first = int(block.window.start.timestamp()) // step
    stop = first + len(block.stamps)
    for number in range(first // WIDTH, -(-stop // WIDTH)):
        left, right = max(first, number * WIDTH), min(stop, (number + 1) * WIDTH)
        key = TileKey(block.metric.key, block.aggregate, step, number)
        yield key, slice(left - number * WIDTH, right - number * WIDTH), slice(left - first, right - first)
