"""A rectangle of points: some instances, over whole buckets of one metric."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ocimon.catalog.fleet import Instance
from ocimon.catalog.metric import Metric
from ocimon.core.times import Window
from ocimon.sources.protocol import Aggregate

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]
"""Like Values, a row for each instance and a column for each bucket."""


@dataclass(frozen=True, eq=False)
class Block:
    metric: Metric
    aggregate: Aggregate
    step: timedelta
    window: Window
    """Aligned to the step."""
    instances: Sequence[Instance]

    @cached_property
    def ids(self) -> "pd.Index[str]":
        return pd.Index([instance.id for instance in self.instances], dtype=object)

    @cached_property
    def row_keys(self) -> "pd.Index[str]":
        """What the cache files each instance under.

        Learning that one has moved, or that OCI has been leaving it out of replies, makes its old rows moot.
        """
        if not any(instance.former_compartment_ids or instance.barred_at for instance in self.instances):
            return self.ids
        return pd.Index([_row_key(instance) for instance in self.instances], dtype=object)

    @cached_property
    def stamps(self) -> NDArray[np.int64]:
        """The end of each bucket, in seconds since 1970."""
        step = int(self.step.total_seconds())
        return np.arange(int(self.window.start.timestamp()), int(self.window.end.timestamp()), step) + step

    def columns(self, part: Window) -> slice:
        return slice(*((edge - self.window.start) // self.step for edge in (part.start, part.end)))


def _row_key(instance: Instance) -> str:
    barred = [instance.barred_at.isoformat()] if instance.barred_at else []
    return " ".join((instance.id, *instance.former_compartment_ids, *barred))


def rows_with(points: Mask) -> NDArray[np.intp]:
    return np.flatnonzero(points.any(axis=1))
