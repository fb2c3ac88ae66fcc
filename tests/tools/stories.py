"""A stand-in tenancy at a fixed moment, and signals that tell a story in it."""

from contextlib import contextmanager
from datetime import UTC, datetime

import numpy as np

from ocimon.core.times import DAY
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.registry import run
from tests.conftest import FakeClock
from tests.stand_ins.oci import OciStandIn

NOW = datetime(2026, 6, 17, 5, 32, tzinfo=UTC)


def signal(usual, *spells):
    """`usual`, but for each (from this long ago, until this long ago, value)."""

    def values(seconds):
        result = np.full(len(seconds), float(usual))
        for began, ended, value in spells:
            result[(seconds > (NOW - began).timestamp()) & (seconds <= (NOW - ended).timestamp())] = value
        return result

    return values


def since(ago, value):
    return ago, -DAY, value


@contextmanager
def serving(fleet, variables=None, **options):
    """The stand-in has a `layer`, and `ask` runs a tool on it. Setting `clock.now` moves both."""
    clock = FakeClock(NOW)
    with (
        OciStandIn(fleet, clock=clock, rate_limit=None, **options) as oci,
        MetricsLayer(oci.source(**variables or {}), clock) as layer,
    ):
        oci.layer = layer
        oci.ask = lambda tool, view=None, previous=None, **given: run(tool, given, layer, view, previous)
        yield oci
