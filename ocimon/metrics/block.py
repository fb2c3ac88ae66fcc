"""A Block is a rectangle of points: some instances, over whole buckets of one metric."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.core.times import Window
from ocimon.sources.protocol import Aggregate, MetricRequest

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]
"""Like Values, a Mask has a row for each instance and a column for each bucket."""
Streams = tuple[MetricRequest, pd.DataFrame]
"""A request comes with the `values` of its reply."""


@dataclass(frozen=True, eq=False)
class Block:
    metric: Metric
    aggregate: Aggregate
    step: timedelta
    window: Window
    """It is aligned to the step."""
    instances: Sequence[Resource]

    @cached_property
    def ids(self) -> "pd.Index[str]":
        return pd.Index([instance.id for instance in self.instances], dtype=object)

    @cached_property
    def row_keys(self) -> "pd.Index[str]":
        """The cache files each instance under its key.

        The key changes when it has moved, or OCI has left it out of replies, as its old rows are then wrong.
        """
        if not any(instance.former_compartment_ids or instance.barred_at for instance in self.instances):
            return self.ids
        return pd.Index([_row_key(instance) for instance in self.instances], dtype=object)

    @cached_property
    def stamps(self) -> NDArray[np.int64]:
        """A stamp is the end of a bucket, in seconds since 1970."""
        step = int(self.step.total_seconds())
        return np.arange(int(self.window.start.timestamp()), int(self.window.end.timestamp()), step) + step

    def columns(self, part: Window) -> slice:
        return slice(*((edge - self.window.start) // self.step for edge in (part.start, part.end)))

    def merge(self, replies: Iterable[Streams]) -> Values:
        """Streams are joined into a row for each instance. Each GPU, rename or move adds a stream."""
        combine = self.metric.combine if self.aggregate in ("mean", "rate") else self.aggregate
        join = {"max": np.maximum, "min": np.minimum}.get(combine, np.add)
        neutral = {"max": -np.inf, "min": np.inf}.get(combine, 0.0)
        joined = np.full((len(self.ids), len(self.stamps)), neutral)
        streams = np.zeros(joined.shape, np.uint8)
        for request, frame in replies:
            rows = self.ids.get_indexer(frame.index.astype(object))
            values = frame.to_numpy(float)[rows >= 0].reshape(-1, request.buckets)
            rows, columns, present = rows[rows >= 0], self.columns(request.window), ~np.isnan(values)
            join.at(joined[:, columns], rows, np.where(present, values, neutral))
            np.add.at(streams[:, columns], rows, present.view(np.uint8))
        if combine == "mean":
            joined /= np.maximum(streams, 1)
        joined[streams == 0] = np.nan
        return joined


def _row_key(instance: Resource) -> str:
    barred = [instance.barred_at.isoformat()] if instance.barred_at else []
    return " ".join((instance.id, *instance.former_compartment_ids, *barred))


def rows_with(points: Mask) -> NDArray[np.intp]:
    return np.flatnonzero(points.any(axis=1))
