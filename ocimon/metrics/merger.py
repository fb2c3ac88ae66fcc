"""Turning replies into one rectangle of points."""

import threading

import numpy as np

from ocimon.metrics.block import Block, Mask, Values
from ocimon.sources.protocol import MetricReply, MetricRequest


class Merger:
    """Joins streams into a row for each instance. A rename or a move gives one bucket two streams."""

    def __init__(self, block: Block) -> None:
        self._block = block
        self._lock = threading.Lock()
        self._join = {"max": np.maximum, "min": np.minimum}.get(block.aggregate, np.add)
        self._neutral = {"max": -np.inf, "min": np.inf}.get(block.aggregate, 0.0)
        self._joined = np.full((len(block.ids), len(block.stamps)), self._neutral)
        self._streams = np.zeros(self._joined.shape, np.uint8)

    def add(self, request: MetricRequest, reply: MetricReply) -> None:
        with self._lock:
            rows = self._block.ids.get_indexer(reply.values.index.astype(object))
            values = reply.values.to_numpy(float)[rows >= 0].reshape(-1, request.buckets)
            rows, columns = rows[rows >= 0], self._block.columns(request.window)
            present = ~np.isnan(values)
            self._join.at(self._joined[:, columns], rows, np.where(present, values, self._neutral))
            np.add.at(self._streams[:, columns], rows, present.view(np.uint8))

    def clear(self, rows: Mask) -> None:
        self._joined[rows] = self._neutral
        self._streams[rows] = 0

    def values(self) -> Values:
        if self._block.aggregate in ("mean", "rate"):
            self._joined /= np.maximum(self._streams, 1)
        self._joined[self._streams == 0] = np.nan
        return self._joined
