"""A Tile is the unit in which points are held, saved and evicted."""

import sys
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ocimon.core.times import utc_now
from ocimon.metrics.block import Values

WIDTH = 30
"""A tile is this many buckets wide."""


class TileKey(NamedTuple):
    metric: str
    aggregate: str
    step_seconds: int
    number: int


@dataclass(eq=False)
class Tile:
    """It has a row only for the instances that were asked for, so one instance's long history stays small."""

    ids: "pd.Index[str]" = field(default_factory=lambda: pd.Index([], dtype=object))
    values: Values = field(default_factory=lambda: np.empty((0, WIDTH)))
    maturity: NDArray[np.uint8] = field(default_factory=lambda: np.empty((0, WIDTH), np.uint8))
    """It is 0 for a point never read, or else 1 more than its age in minutes when read, up to a cap."""
    last_used: datetime = field(default_factory=utc_now)
    unsaved: bool = False

    @property
    def size(self) -> int:
        return self.values.nbytes + self.maturity.nbytes + self.ids.memory_usage()

    def make_rows(self, ids: "pd.Index[str]") -> NDArray[np.intp]:
        """This returns the row of each instance, and adds a row for any that has none."""
        rows = self.ids.get_indexer(ids)
        if new := [sys.intern(ocid) for ocid in ids[rows < 0]]:
            rows[rows < 0] = np.arange(len(new)) + len(self.ids)
            self.ids = pd.Index([*self.ids, *new], dtype=object)
            self.values = np.vstack([self.values, np.full((len(new), WIDTH), np.nan)])
            self.maturity = np.vstack([self.maturity, np.zeros((len(new), WIDTH), np.uint8)])
        return rows
