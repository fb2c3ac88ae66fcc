"""This module loads the catalogue of metrics. All that ocimon knows of a metric derives from its entry."""

import tomllib
from fnmatch import fnmatchcase
from functools import lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING, Literal

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

from ocimon.catalog.fleet import Instance
from ocimon.core.i18n import ENGLISH, Language, current_language

SAMPLES_A_MINUTE = 6
"""The agent samples every ten seconds."""

Unit = Literal["%", "B/s", "ops/s", ""]

_STRICT = ConfigDict(extra="forbid")
_CATALOG = tomllib.loads((files(__package__) / "instance.toml").read_text("utf-8"))


@dataclass(frozen=True, config=_STRICT)
class Namespace:
    """A namespace needs an entry only where it differs from these defaults."""

    agent: bool = False
    dimensions: tuple[str, ...] = ()
    plugin: str = ""
    pause_minutes: int = 0


@dataclass(frozen=True, eq=False, kw_only=True, config=_STRICT)
class Metric:
    """A Metric is one entry of instance.toml. docs/architecture.md explains each field."""

    key: str
    namespace: str
    oci_name: str
    titles: dict[Language, str]
    type: Literal["gauge", "count", "counter"] = "gauge"
    unit: Unit = ""
    bad: Literal["high", "low"] = "high"
    combine: Literal["mean", "max", "sum"] = "mean"
    words: tuple[str, ...] = ()
    shapes: tuple[str, ...] = Field(("*",), min_length=1)
    fallback: str | None = None
    live: bool = False
    internal: bool = False
    demo_peak: float | None = None

    @property
    def title(self) -> str:
        return self.titles.get(current_language()) or self.titles.get(ENGLISH, self.key)

    @property
    def from_agent(self) -> bool:
        return NAMESPACES[self.namespace].agent

    @property
    def level(self) -> Literal["mean", "rate"]:
        """This aggregate gives the value that people mean by the metric."""
        return "mean" if self.type == "gauge" else "rate"

    @property
    def exact_statistics(self) -> tuple[str, ...]:
        """OCI computes these from the raw samples. The others are taken over means, and may be estimates."""
        exact = {"mean": ("mean", "max", "min"), "max": ("max",), "sum": ()}
        return exact[self.combine] if self.type == "gauge" else ()

    def applies_to(self, instance: Instance) -> bool:
        """An instance of unknown shape may have any metric."""
        return _matches(instance.shape, self.shapes)

    def is_turned_off(self, instance: Instance) -> bool:
        return self.from_agent and not instance.monitoring


@lru_cache(maxsize=4096)
def _matches(shape: str, globs: tuple[str, ...]) -> bool:
    return not shape or any(fnmatchcase(shape.lower(), glob.lower()) for glob in globs)


ALL_METRICS = {key: Metric(key=key, **entry) for key, entry in _CATALOG["metrics"].items()}
METRICS = {key: metric for key, metric in ALL_METRICS.items() if not metric.internal}
"""These are the metrics that can be asked for."""
LIVE_METRICS = {key: metric for key, metric in METRICS.items() if metric.live}
NAMESPACES = {metric.namespace: Namespace() for metric in ALL_METRICS.values()} | {
    name: Namespace(**entry) for name, entry in _CATALOG["namespaces"].items()
}

# The analyses have rules about these in particular.
CPU, MEMORY, GPU = METRICS["cpu"], METRICS["memory"], METRICS["gpu"]
HYPERVISOR_CPU = ALL_METRICS["hypervisor_cpu"]
HOST_DOWN, HOST_DEFECT, MAINTENANCE = (ALL_METRICS[k] for k in ("host_down", "host_defect", "maintenance"))

if TYPE_CHECKING:
    MetricType = str
else:
    MetricType = Literal[tuple(METRICS)]
