"""This module holds what the benchmarks of real tenancies share."""

import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field

from benchmarks.metrics import START, Bench
from tests.stand_ins.oci import OciProcess

LATENCY = 0.15


@dataclass
class Cost:
    seconds: float = 0
    cpu: float = 0
    """These are seconds too, of this process alone."""
    counts: Counter = field(default_factory=Counter)

    def __str__(self):
        return f"{self.seconds:.3g} s, {self.cpu:.3g} s of CPU, {self.counts['requests']:,} requests"


@contextmanager
def tenancy(shape, size, seed=0):
    """This yields a Bench whose stand-in has one of the shapes of `tests/stand_ins/oci/shapes.py`."""
    options = ("--shape", shape, "--size", size, "--seed", seed, "--now", START, "--latency", LATENCY)
    with OciProcess(*options) as stand_in:
        yield Bench(stand_in)


@contextmanager
def costing(bench):
    """The Cost is filled in when the block ends."""
    cost = Cost()
    with bench.counting() as cost.counts:
        began, cpu = time.perf_counter(), time.process_time()
        yield cost
        cost.seconds, cost.cpu = time.perf_counter() - began, time.process_time() - cpu
