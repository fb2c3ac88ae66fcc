"""This module defines the entries of the catalogue. docs/catalogue.md explains each field."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice, product
from math import inf
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints
from pydantic.dataclasses import dataclass

from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.core.i18n import ENGLISH, LANGUAGES, N_, Language, _, current_language, listed

MetricUnit = Literal["%", "B/s", "ops/s", "req/s", "ms", ""]
Unit = Literal[MetricUnit, "OCPUs", "GB"]
Size = Literal["ocpus", "memory_gb"]
"""These fields of a Resource say how large it is."""

LEAST_MOVE: dict[Unit, float] = {"%": 5.0, "B/s": 100_000.0, "ops/s": 20.0, "req/s": 1.0, "ms": 20.0, "": 0.5}
"""A smaller change is noise, unless the metric's entry says otherwise."""

_STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)
_MOST_SPELLINGS = 200
_ROW_KEYS = ("id", "name", "label", "kind", "note", "time", "timestamp", "value")
"""A row can have a column for each metric, beside these."""


def spelled_out(entries: str) -> Iterator[str]:
    """Commas separate the entries, in which `(a|b)` stands for either."""
    for entry in re.split(r",\s+", entries):
        yield from map("".join, product(*(part.split("|") for part in re.split("[()]", entry))))


def _shaped(pattern: str, remedy: str) -> AfterValidator:
    def check(text: str) -> str:
        if not (re.fullmatch(pattern, text) and text.isprintable()):
            raise ValueError(_(remedy))
        return text

    return AfterValidator(check)


def _in_every_language(titles: dict[Language, str]) -> dict[Language, str]:
    """English stands in for a title that is left out."""
    if not titles.get(ENGLISH) or not titles.keys() <= LANGUAGES.keys():
        raise ValueError(_("titles needs en, and takes only {languages}", languages=listed(LANGUAGES)))
    return {language: titles.get(language) or titles[ENGLISH] for language in LANGUAGES}


def _with_few_spellings(word: str) -> str:
    if any(True for _spelling in islice(spelled_out(word), _MOST_SPELLINGS, None)):
        raise ValueError(_("one entry may stand for at most {limit} words", limit=_MOST_SPELLINGS))
    return word


_Text = Annotated[str, StringConstraints(strip_whitespace=True)]
_Title = Annotated[_Text, _shaped(r"[^|]{0,60}", N_("write one line of at most 60 characters, without |"))]
_Titles = Annotated[dict[Language, _Title], AfterValidator(_in_every_language)]
_Key = Annotated[
    str,
    _shaped(
        r"[a-z][a-z0-9_]{0,39}",
        N_("the table's name must begin with a letter, and have at most 40 of a-z, 0-9 and _"),
    ),
]
_OciName = Annotated[
    _Text,
    _shaped(
        r"[A-Za-z][A-Za-z0-9_.$-]{0,254}",
        N_("write OCI's name for it, which begins with a letter and has only letters, digits and _ . $ -"),
    ),
]
"""Such a name is written into queries, so it can hold nothing else."""
_Word = Annotated[
    _Text,
    _shaped(
        r"([^(),]|\([^(),]*\))+", N_("write each in quotes of its own, with any ( closed and not nested")
    ),
    AfterValidator(_with_few_spellings),
]
_SearchType = Annotated[
    _Text, _shaped("[A-Za-z][A-Za-z0-9]*", N_("write one type of OCI Search, such as networkloadbalancer"))
]
_Grant = Annotated[
    _Text, _shaped("(inspect|read) [a-z-]+", N_("write inspect or read and a type, such as inspect volumes"))
]
_ConsolePath = Annotated[
    _Text,
    _shaped(
        "[a-z][a-z0-9/-]*[a-z0-9]",
        N_("write what stands between the Console's host and the OCID, such as db/adbs"),
    ),
]


@dataclass(frozen=True, config=_STRICT)
class Namespace:
    """A namespace needs an entry only where it differs from these defaults."""

    agent: bool = False
    dimensions: tuple[str, ...] = ()
    plugin: str = ""
    pause_minutes: int = Field(default=0, ge=0, le=60)


@dataclass(frozen=True, eq=False, kw_only=True, config=_STRICT)
class Metric:
    """A Metric is one thing that is measured of one kind of resource."""

    # These come from where the entry stands.
    key: _Key
    kind: str = INSTANCE
    from_agent: bool = False
    custom: bool = False
    """It is the user's own, so nothing is known of its streams but what its entry says."""

    namespace: _OciName
    oci_name: _OciName
    titles: _Titles
    resource_group: _OciName | None = None
    id_dimension: _OciName = "resourceId"
    upper_case_ids: bool = False
    where: dict[_OciName, _Text] = Field(default_factory=dict)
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
    watch_collapse: bool = False
    words: tuple[_Word, ...] = ()
    shapes: tuple[str, ...] = Field(("*",), min_length=1)
    fallback: str | None = None
    live: bool = False
    internal: bool = False
    demo_peak: float | None = Field(None, gt=0)

    def __post_init__(self) -> None:
        if self.key in _ROW_KEYS:
            raise ValueError(_("{name} is a column of every table, so choose another name", name=self.key))
        if self.custom and self.live:
            raise ValueError(_("live is only for built-in metrics; yours is read whenever it is asked for"))
        if self.kind == INSTANCE and (self.trouble_at is not None or self.watch_normal):
            raise ValueError(_("trouble_at and watch_normal are not for metrics of instances"))
        if self.watch_collapse and (
            self.kind == INSTANCE or self.trouble_at is not None or self.watch_normal
        ):
            raise ValueError(_("watch_collapse is not for instances, nor beside trouble_at or watch_normal"))
        # A sum of percentages can pass 100.
        most = inf if self.combine == "sum" or self.add_over else 100
        if self.unit == "%" and not 0 <= (self.trouble_at or 0) <= most:
            raise ValueError(_("trouble_at must be from 0 to 100, since the unit is a percentage"))
        if self.kind != INSTANCE and (self.live or self.percent_of or self.fallback or self.shapes != ("*",)):
            raise ValueError(_("live, percent_of, fallback and shapes are only for metrics of instances"))
        if self.live and (self.unit, self.bad, self.shapes) != ("%", "high", ("*",)):
            raise ValueError(_("a live metric must be a percentage that every shape has, and bad when high"))
        if self.percent_of and (self.unit, self.type, self.combine) != ("%", "gauge", "mean"):
            raise ValueError(_("percent_of needs a percentage that is a gauge, combined by its mean"))
        if self.divided_by and (self.unit, self.type) != ("%", "count"):
            raise ValueError(_("divided_by needs a count, with a percentage as its unit"))
        if self.unit == "%" and self.type != "gauge" and not self.divided_by:
            raise ValueError(_("a percentage must be a gauge, or a count with divided_by"))
        if self.divided_by and self.add_over:
            raise ValueError(_("divided_by adds up all streams, so it takes no add_over"))
        if self.interval_minutes > 1 and self.type != "gauge":
            raise ValueError(_("interval_minutes is only for a gauge"))

    @property
    def id(self) -> str:
        """Several kinds can have a metric of one key, but no two metrics have one id."""
        return self.key if self.kind == INSTANCE else f"{self.kind}.{self.key}"

    @property
    def title(self) -> str:
        return self.titles[current_language()]

    @property
    def level(self) -> Literal["mean", "rate"]:
        """This aggregate gives the value that people mean by the metric."""
        return "mean" if self.type == "gauge" else "rate"

    @property
    def watched_side(self) -> Literal["high", "low"]:
        """Triage looks for trouble on this side. Traffic ranks by the most, but fails by falling."""
        return "low" if self.watch_collapse else self.bad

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

    @property
    def is_plain(self) -> bool:
        """Its namespace, its name and an OCID as `resourceId` are all that a query of it needs."""
        extras = (self.resource_group, self.where, self.divided_by, self.add_over, self.upper_case_ids)
        return self.id_dimension == "resourceId" and self.interval_minutes == 1 and not any(extras)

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

    search_type: _SearchType
    titles: _Titles
    plural: _Title = ""
    words: tuple[_Word, ...] = ()
    role: Literal["balancer", "database"] | None = None
    grant: _Grant | None = None
    console_path: _ConsolePath | None = None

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
        return self.titles[current_language()]

    @property
    def plural_title(self) -> str:
        """Only English needs another form."""
        return (self.plural or f"{self.title}s") if current_language() == ENGLISH else self.title
