"""This module names the metrics of compute instances. Those of other kinds are in `kinds.py`."""

from typing import TYPE_CHECKING, Literal

from ocimon.catalog.entries import Namespace
from ocimon.catalog.fleet import INSTANCE
from ocimon.catalog.kinds import CATALOG

SAMPLES_A_MINUTE = 6
"""The agent samples every ten seconds."""

ALL_METRICS = CATALOG.kinds[INSTANCE].all_metrics
METRICS = CATALOG.kinds[INSTANCE].metrics
"""These are the metrics that can be asked for."""
LIVE_METRICS = {key: metric for key, metric in METRICS.items() if metric.live}
NAMESPACES = {metric.namespace: Namespace() for metric in ALL_METRICS.values()} | dict(CATALOG.namespaces)

# The analyses have rules about these in particular.
CPU, MEMORY, GPU = METRICS["cpu"], METRICS["memory"], METRICS["gpu"]
HYPERVISOR_CPU = ALL_METRICS["hypervisor_cpu"]
HOST_DOWN, HOST_DEFECT, MAINTENANCE = (ALL_METRICS[k] for k in ("host_down", "host_defect", "maintenance"))

if TYPE_CHECKING:
    MetricType = str
else:
    MetricType = Literal[tuple(METRICS)]
