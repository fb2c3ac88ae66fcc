"""This module loads the catalogue of metrics. All that ocimon knows of a metric derives from its entry."""

import tomllib
from fnmatch import fnmatchcase
from functools import lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import ConfigDict, Field, ValidationError
from pydantic.dataclasses import dataclass

from ocimon.catalog.fleet import Resource
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import ENGLISH, LANGUAGES, Language, _, current_language, listed
from ocimon.core.validation import explain

SAMPLES_A_MINUTE = 6
"""The agent samples every ten seconds."""

MetricUnit = Literal["%", "B/s", "ops/s", ""]
Unit = Literal[MetricUnit, "OCPUs", "GB"]
Size = Literal["ocpus", "memory_gb"]
"""These fields of an Instance say how large it is."""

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
    oci_name: Annotated[str, Field(pattern=r"^[\w.$-]+$")]
    titles: dict[Language, str]
    type: Literal["gauge", "count", "counter"] = "gauge"
    unit: MetricUnit = ""
    percent_of: Size | None = None
    bad: Literal["high", "low"] = "high"
    combine: Literal["mean", "max", "min", "sum"] = "mean"
    words: tuple[Annotated[str, Field(pattern=r"^([^(),]|\([^(),]*\))+$")], ...] = ()
    shapes: tuple[str, ...] = Field(("*",), min_length=1)
    fallback: str | None = None
    live: bool = False
    internal: bool = False
    demo_peak: float | None = None

    def __post_init__(self) -> None:
        if ENGLISH not in self.titles or not self.titles.keys() <= LANGUAGES.keys():
            raise ValueError(_("titles needs en, and takes only {languages}", languages=listed(LANGUAGES)))
        if self.live and (self.unit, self.bad, self.shapes) != ("%", "high", ("*",)):
            raise ValueError(_("a live metric must be a percentage that every shape has, and bad when high"))
        if self.percent_of and (self.unit, self.type, self.combine) != ("%", "gauge", "mean"):
            raise ValueError(_("percent_of needs a percentage that is a gauge, combined by its mean"))
        if self.fallback and _CATALOG["metrics"].get(self.fallback, {}).get("oci_name") != self.oci_name:
            raise ValueError(_("fallback must be the key of an entry with the same oci_name"))

    @property
    def title(self) -> str:
        return self.titles.get(current_language()) or self.titles[ENGLISH]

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
        exact = {"mean": ("mean", "max", "min"), "max": ("max",), "min": ("min",), "sum": ()}
        return exact[self.combine] if self.type == "gauge" else ()

    def applies_to(self, instance: Resource) -> bool:
        """An instance of unknown shape may have any metric."""
        return _matches(instance.shape, self.shapes)

    def is_turned_off(self, instance: Resource) -> bool:
        return self.from_agent and not instance.monitoring


@lru_cache(maxsize=4096)
def _matches(shape: str, globs: tuple[str, ...]) -> bool:
    return not shape or any(fnmatchcase(shape.lower(), glob.lower()) for glob in globs)


def _metric(key: str, entry: dict[str, Any]) -> Metric:
    try:
        return Metric(key=key, **entry)
    except ValidationError as error:
        faults = (": ".join([*map(str, fault["loc"][:1]), explain(fault)]) for fault in error.errors())
        cause = _("[metrics.{key}] in instance.toml is invalid: {faults}.", key=key, faults=listed(faults))
        raise OcimonError(cause, _("docs/architecture.md explains each field.")) from None


ALL_METRICS = {key: _metric(key, entry) for key, entry in _CATALOG["metrics"].items()}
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
