"""This module defines the entries of the catalogue. docs/catalogue.md explains each field."""

from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field
from pydantic.dataclasses import dataclass

from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.core.i18n import ENGLISH, LANGUAGES, Language, _, current_language, listed

MetricUnit = Literal["%", "B/s", "ops/s", "req/s", "ms", ""]
Unit = Literal[MetricUnit, "OCPUs", "GB"]
Size = Literal["ocpus", "memory_gb"]
"""These fields of a Resource say how large it is."""

LEAST_MOVE: dict[Unit, float] = {"%": 5.0, "B/s": 100_000.0, "ops/s": 20.0, "req/s": 1.0, "ms": 20.0, "": 0.5}
"""A smaller change is noise, unless the metric's entry says otherwise."""

_STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)


def _in_known_languages(titles: dict[Language, str]) -> dict[Language, str]:
    if not titles.get(ENGLISH, "").strip() or not titles.keys() <= LANGUAGES.keys():
        raise ValueError(_("titles needs en, and takes only {languages}", languages=listed(LANGUAGES)))
    return titles


_Titles = Annotated[dict[Language, str], AfterValidator(_in_known_languages)]
_Key = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=40)]
_OciName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.$-]*$")]
"""Such a name is written into queries, so it can hold nothing else."""
_Words = tuple[Annotated[str, Field(pattern=r"^([^(),]|\([^(),]*\))+$")], ...]


@dataclass(frozen=True, config=_STRICT)
class Namespace:
    """A namespace needs an entry only where it differs from these defaults."""

    agent: bool = False
    dimensions: tuple[str, ...] = ()
    plugin: str = ""
    pause_minutes: int = 0


@dataclass(frozen=True, eq=False, kw_only=True, config=_STRICT)
class Metric:
    """A Metric is one thing that is measured of one kind of resource."""

    # These come from where the entry stands.
    key: _Key
    kind: str = INSTANCE
    from_agent: bool = False

    namespace: _OciName
    oci_name: _OciName
    titles: _Titles
    resource_group: _OciName | None = None
    id_dimension: _OciName = "resourceId"
    upper_case_ids: bool = False
    where: dict[_OciName, str] = Field(default_factory=dict)
    type: Literal["gauge", "count", "counter"] = "gauge"
    unit: MetricUnit = ""
    percent_of: Size | None = None
    divided_by: _OciName | None = None
    bad: Literal["high", "low"] = "high"
    combine: Literal["mean", "max", "min", "sum"] = "mean"
    add_over: _OciName | None = None
    streams: int = Field(1, ge=1, le=100)
    interval_minutes: int = Field(1, ge=1, le=60)
    least_move: float | None = Field(None, gt=0)
    trouble_at: float | None = None
    watch_normal: bool = False
    words: _Words = ()
    shapes: tuple[str, ...] = Field(("*",), min_length=1)
    fallback: str | None = None
    live: bool = False
    internal: bool = False
    demo_peak: float | None = None

    def __post_init__(self) -> None:
        if self.kind != INSTANCE and (self.live or self.percent_of or self.fallback or self.shapes != ("*",)):
            raise ValueError(_("live, percent_of, fallback and shapes are only for metrics of instances"))
        if self.live and (self.unit, self.bad, self.shapes) != ("%", "high", ("*",)):
            raise ValueError(_("a live metric must be a percentage that every shape has, and bad when high"))
        if self.percent_of and (self.unit, self.type, self.combine) != ("%", "gauge", "mean"):
            raise ValueError(_("percent_of needs a percentage that is a gauge, combined by its mean"))
        if self.divided_by and (self.unit, self.type) != ("%", "count"):
            raise ValueError(_("divided_by needs a count, with a percentage as its unit"))
        if self.interval_minutes > 1 and self.type != "gauge":
            raise ValueError(_("interval_minutes is only for a gauge"))

    @property
    def id(self) -> str:
        """Several kinds can have a metric of one key, but no two metrics have one id."""
        return self.key if self.kind == INSTANCE else f"{self.kind}.{self.key}"

    @property
    def title(self) -> str:
        return self.titles.get(current_language()) or self.titles[ENGLISH]

    @property
    def level(self) -> Literal["mean", "rate"]:
        """This aggregate gives the value that people mean by the metric."""
        return "mean" if self.type == "gauge" else "rate"

    @property
    def noise(self) -> float:
        """A change must be at least this large to count as one."""
        return self.least_move or LEAST_MOVE[self.unit]

    @property
    def exact_statistics(self) -> tuple[str, ...]:
        """OCI computes these from the raw samples. The others are taken over means, and may be estimates."""
        if self.divided_by:
            return ("mean",)
        if self.type != "gauge" or self.add_over or self.interval_minutes > 1:
            return ()
        return {"mean": ("mean", "max", "min"), "max": ("max",), "min": ("min",), "sum": ()}[self.combine]

    def applies_to(self, resource: Resource) -> bool:
        """An instance of unknown shape may have any metric of instances."""
        return resource.kind == self.kind and _matches(resource.shape, self.shapes)

    def is_turned_off(self, resource: Resource) -> bool:
        return self.from_agent and not resource.monitoring


@lru_cache(maxsize=4096)
def _matches(shape: str, globs: tuple[str, ...]) -> bool:
    return not shape or any(fnmatchcase(shape.lower(), glob.lower()) for glob in globs)


@dataclass(frozen=True, eq=False, kw_only=True, config=_STRICT)
class ResourceKind:
    """A ResourceKind is one sort of thing that is watched, such as instances or load balancers."""

    key: _Key
    all_metrics: dict[str, Metric]

    search_type: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9]*$")]
    titles: _Titles
    plural: str = ""
    words: _Words = ()
    role: Literal["balancer", "database"] | None = None
    grant: Annotated[str, Field(pattern=r"^(inspect|read) [a-z-]+$")] | None = None
    console_path: Annotated[str, Field(pattern=r"^[a-z][a-z0-9/-]*$")] | None = None

    def __post_init__(self) -> None:
        if not self.metrics:
            raise ValueError(_("a kind needs a metric that is not internal"))

    @property
    def metrics(self) -> dict[str, Metric]:
        """These can be asked for. The first is meant where a question names none."""
        return {key: metric for key, metric in self.all_metrics.items() if not metric.internal}

    @property
    def main_metrics(self) -> list[Metric]:
        """These are meant by "how is it?"."""
        return [metric for metric in self.metrics.values() if metric.live or self.key != INSTANCE]

    @property
    def title(self) -> str:
        return self.titles.get(current_language()) or self.titles[ENGLISH]

    @property
    def plural_title(self) -> str:
        """Only English needs another form."""
        return (self.plural or f"{self.title}s") if current_language() == ENGLISH else self.title
