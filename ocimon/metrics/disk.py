"""This module saves the cache in files, which make a restart warm. Any of them may be lost at any time."""

import hashlib
import logging
import os
import sys
import tempfile
import time
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import AwareDatetime, TypeAdapter

from ocimon.catalog.fleet import Fleet
from ocimon.catalog.kinds import CATALOG
from ocimon.core.i18n import _
from ocimon.core.times import DAY
from ocimon.metrics.cache import WIDTH, Tile, TileKey

_LOG = logging.getLogger(__name__)
_INVENTORY: TypeAdapter[tuple[datetime, Fleet]] = TypeAdapter(tuple[AwareDatetime, Fleet])
_LAYOUT = 2
"""This is part of the folder's name. Raise it when the files change, and old ones are never opened."""
_DAMAGED = (OSError, ValueError, TypeError, KeyError, IndexError, pa.ArrowException)


class DiskCache:
    """Each identity and catalogue has one folder, which only its owner can read."""

    def __init__(self, root: Path, identity: str) -> None:
        self._folder = (
            root / hashlib.sha256(f"{_LAYOUT} {CATALOG.digest} {identity}".encode()).hexdigest()[:24]
        )
        self._disowned: set[Path] = set()

    def load_fleet(self) -> tuple[datetime, Fleet] | None:
        path = self._path(["inventory"])
        try:
            as_of, fleet = _INVENTORY.validate_json(_read(path)["json"][0].as_py())
        except _DAMAGED:
            _discard(path)
            return None
        # Saved text is in one language. The first listing gives the cause again, in each reader's.
        cause = _("It could not be read when the instances were last listed.")
        gaps = tuple(replace(gap, cause=cause, remedy="") for gap in fleet.gaps)
        return as_of, replace(fleet, gaps=gaps, service_gaps=())

    def load_tile(self, key: TileKey, known: Container[str]) -> Tile | None:
        path = self._path(key)
        try:
            if path in self._disowned or not path.exists():
                return None
            table = _read(path)
            ids = pd.Index([sys.intern(ocid) for ocid in table["id"].to_pylist()], dtype=object)
            values, maturity = (
                np.array(table[name].combine_chunks().flatten()).reshape(len(ids), WIDTH)
                for name in ("values", "maturity")
            )
        except _DAMAGED:
            _discard(path)
            return None
        # Reading these points again is the only way to meet an instance that is no longer listed.
        return Tile(ids, values, maturity) if all(key.partition(" ")[0] in known for key in ids) else None

    def save_fleet(self, as_of: datetime, fleet: Fleet) -> None:
        self._write(["inventory"], pa.table({"json": [_INVENTORY.dump_json((as_of, fleet))]}))

    def save_tile(self, key: TileKey, tile: Tile) -> None:
        values, maturity = (
            pa.FixedSizeListArray.from_arrays(cells.ravel(), WIDTH) for cells in (tile.values, tile.maturity)
        )
        self._write(key, pa.table({"id": list(tile.ids), "values": values, "maturity": maturity}))

    def discard_unused(self, in_use: Iterable[TileKey]) -> None:
        for path in self._files() - {self._path(key) for key in in_use}:
            # Another process may share the folder.
            with suppress(FileNotFoundError):
                if abs(time.time() - path.stat().st_mtime) > DAY.total_seconds():
                    _discard(path)

    def clear(self) -> None:
        """A tile that cannot be removed is not loaded either."""
        for path in self._files():
            self._disowned.add(path)
            _discard(path)

    def _files(self) -> set[Path]:
        with suppress(OSError):
            return set(self._folder.iterdir())
        return set()

    def _path(self, name: Iterable[object]) -> Path:
        return self._folder / f"{'-'.join(map(str, name))}.parquet"

    def _write(self, name: Iterable[object], table: pa.Table) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A temporary file is private from the start, and renaming it never exposes half a file.
        handle, temporary = tempfile.mkstemp(dir=self._folder)
        try:
            with os.fdopen(handle, "wb") as file:
                pq.write_table(table, file, write_page_checksum=True)
            self._disowned.discard(Path(temporary).replace(self._path(name)))
        finally:
            _discard(Path(temporary))


def _read(path: Path) -> pa.Table:
    return pq.ParquetFile(path, page_checksum_verification=True).read(use_threads=False)


def _discard(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        _LOG.warning("A cache file was not removed: %s", error)
