"""This module names the metrics of compute instances. Those of other kinds are in `kinds.py`."""

from typing import TYPE_CHECKING, Literal

from ocimon.catalog.entries import Namespace
from ocimon.catalog.fleet import INSTANCE
from ocimon.catalog.kinds import CATALOG, SERVICE_KINDS

SAMPLES_A_MINUTE = 6
"""The agent samples every ten seconds."""

ALL_METRICS = CATALOG.kinds[INSTANCE].all_metrics
METRICS = CATALOG.kinds[INSTANCE].metrics
"""These are the metrics that can be asked for."""
LIVE_METRICS = {key: metric for key, metric in METRICS.items() if metric.live}
DRAFTED_METRICS = {
    key: metric for key, metric in METRICS.items() if metric.is_plain and metric.unit not in ("ms", "req/s")
}
"""An alarm can be drafted on these."""

_OF_SERVICES = {metric.namespace for kind in SERVICE_KINDS.values() for metric in kind.all_metrics.values()}
NAMESPACES = {
    metric.namespace: Namespace()
    for metric in ALL_METRICS.values()
    if metric.is_plain and metric.namespace not in _OF_SERVICES
} | dict(CATALOG.namespaces)
"""An alarm in one of these is known to watch instances."""

# The analyses have rules about these in particular.
CPU, MEMORY, GPU = METRICS["cpu"], METRICS["memory"], METRICS["gpu"]
HYPERVISOR_CPU = ALL_METRICS["hypervisor_cpu"]
HOST_DOWN, HOST_DEFECT, MAINTENANCE = (ALL_METRICS[k] for k in ("host_down", "host_defect", "maintenance"))

if TYPE_CHECKING:
    MetricType = str
else:
    MetricType = Literal[tuple(DRAFTED_METRICS)]
