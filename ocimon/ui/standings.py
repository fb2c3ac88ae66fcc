"""This module works out the state of each resource, and of groups of them. It draws nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache

from ocimon.analysis.findings import CATALOGUED
from ocimon.analysis.triage import SUSTAINED, Excuse
from ocimon.catalog.alarm import GRAVE
from ocimon.catalog.fleet import INSTANCE, Fleet, Gap, Resource
from ocimon.core.i18n import _, listed, pgettext
from ocimon.core.text import fold
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.numbers import format_duration
from ocimon.tools.kit.result import Column, Result, Row
from ocimon.tools.kit.selection import tag_value

_URGENT = ("host_down", "memory_full", "saturated", "leak", "silent", *CATALOGUED)
_MOST_TAGS = 50
TAG = "tag:"
STATE = "standing"
"""This is the key of a table's column of states, which sorts by the row's `rank`."""


class Severity(IntEnum):
    """The worst sorts first."""

    CRITICAL = 0
    WARNING = 1
    UNKNOWN = 2
    MUTED = 3
    OK = 4

    @property
    def shape(self) -> str:
        """Colour never stands alone."""
        return "●▲?–✓"[self]

    @property
    def title(self) -> str:
        return (
            pgettext("state", "Critical"),
            pgettext("state", "Warning"),
            pgettext("state", "Not judged"),
            pgettext("state", "Muted"),
            pgettext("state", "OK"),
        )[self]


@dataclass(frozen=True, slots=True)
class Standing:
    """A Standing is what triage made of one resource, or of an alarm that names none."""

    resource: Resource | None
    label: str
    compartment: str
    severity: Severity
    kinds: tuple[str, ...] = ()
    excuse: str = ""
    """This says why a high CPU or memory is no finding."""

    @property
    def words(self) -> str:
        return capitalized(listed(map(finding_title, self.kinds))) if self.kinds else self.severity.title


@dataclass(frozen=True)
class Tile:
    name: str
    """This is empty for whatever has no pool, or lacks the tag."""
    counts: Counter[Severity]
    partial: bool = False
    """Some of it may not have been listed."""
    standing: Standing | None = None
    """A tile that stands for one resource has this."""

    @property
    def severity(self) -> Severity:
        return min([*self.counts, Severity.UNKNOWN if self.partial else Severity.OK])


def severity_of(kind: str, severity: float) -> Severity:
    is_urgent = severity >= GRAVE if kind == "alarm" else kind in _URGENT
    return Severity.CRITICAL if is_urgent else Severity.WARNING


def finding_title(kind: str) -> str:
    return {
        "host_down": pgettext("finding", "host down"),
        "memory_full": pgettext("finding", "memory full"),
        "saturated": pgettext("finding", "saturated"),
        "unavailable": pgettext("finding", "unavailable"),
        "unhealthy": pgettext("finding", "unhealthy"),
        "degraded": pgettext("finding", "degraded"),
        "threshold": pgettext("finding", "past threshold"),
        "leak": pgettext("finding", "leak"),
        "silent": pgettext("finding", "silent"),
        "alarm": pgettext("finding", "alarm"),
        "throttled": pgettext("finding", "throttled"),
        "step": pgettext("finding", "step"),
        "anomaly": pgettext("finding", "anomaly"),
        "outlier": pgettext("finding", "outlier"),
        "maintenance": pgettext("finding", "maintenance"),
    }[kind]


def _excuse_words(excuse: Excuse) -> str:
    length = format_duration(SUSTAINED)
    return {
        "boot": _("just started"),
        "cpu_job": _("CPU is high daily at this time"),
        "cpu_brief": _("CPU high for under {length}", length=length),
        "memory_job": _("memory is high daily at this time"),
        "memory_brief": _("memory high for under {length}", length=length),
        "memory_usual": _("memory is usually this high"),
    }[excuse]


def standings_of(
    result: Result,
    judged: Iterable[Resource],
    gaps: Sequence[Gap],
    fleet: Fleet,
    excuses: Mapping[str, Sequence[Excuse]],
) -> dict[str, Standing]:
    """These are by OCID, or an alarm's key, in triage's order. What is stopped has none."""
    standings = {}
    for row in result.rows:
        findings = [row, *row["others"]]
        worst = min(severity_of(one["kind"], one["severity"]) for one in findings)
        kinds = tuple(dict.fromkeys(one["kind"] for one in findings))
        standing = Standing(fleet.resources.get(row["id"]), row["label"], row["compartment"], worst, kinds)
        standings[row["id"] or row["key"]] = standing

    def add(one: Resource, severity: Severity) -> None:
        standings.setdefault(one.id, Standing(one, fleet.labels[one.id], one.compartment, severity))

    for one in fleet.of(missing.id for missing in result.no_data):
        add(one, Severity.UNKNOWN)
    muted = {one.id for one in result.muted}
    for one in judged:
        if any(_could_hide_a_finding(gap, one) for gap in gaps):
            add(one, Severity.UNKNOWN)
        else:
            add(one, Severity.MUTED if one.id in muted else Severity.OK)
    for ocid in excuses.keys() & standings.keys():
        standings[ocid] = replace(standings[ocid], excuse=listed(map(_excuse_words, excuses[ocid])))
    return standings


def _could_hide_a_finding(gap: Gap, resource: Resource) -> bool:
    if gap.subject == "alarms":  # An alarm in any compartment of a region can watch any other.
        return gap.region in ("", resource.region)
    return gap.hides(resource) and gap.subject != ("services" if resource.kind == INSTANCE else "host_health")


@lru_cache(maxsize=1)
def groupings(fleet: Fleet) -> list[str]:
    """The map offers compartments, pools if there are any, and the commonest tags."""
    resources = fleet.resources.values()
    tags = Counter(key for one in resources for key in one.tags).most_common(_MOST_TAGS)
    pools = ["pool"] if any(one.pool for one in resources) else []
    return ["compartment", *pools, *sorted((TAG + key for key, _count in tags), key=fold)]


def _group_of(standing: Standing, by: str) -> str:
    if by == "compartment":
        return standing.compartment
    if standing.resource is None:
        return ""
    return (
        standing.resource.pool if by == "pool" else tag_value(standing.resource, by.removeprefix(TAG)) or ""
    )


def tiles_of(
    standings: Mapping[str, Standing], unlisted: Sequence[Gap], by: str, opened: str | None = None
) -> list[Tile]:
    """The troubled come first, and the rest by name. A lone or opened group is shown by its members."""
    counts: dict[str, Counter[Severity]] = defaultdict(Counter)
    for standing in standings.values():
        counts[_group_of(standing, by)][standing.severity] += 1
    # Whatever could not be listed has a compartment, but may be in any pool and have any tag.
    hidden = {gap.compartment if by == "compartment" else "" for gap in unlisted}
    for name in hidden - {""}:
        counts.setdefault(name, Counter())
    if len(counts) == 1 and not hidden:
        [opened] = counts
    if members := [one for one in standings.values() if _group_of(one, by) == opened]:
        tiles = [Tile(one.label, Counter([one.severity]), standing=one) for one in members]
    else:
        tiles = [Tile(name, its, partial=bool(hidden & {"", name})) for name, its in counts.items()]
    return sorted(tiles, key=lambda one: (one.severity, -_troubled(one), not one.name, fold(one.name)))


def _troubled(tile: Tile) -> int:
    return tile.counts[tile.severity] if tile.severity < Severity.UNKNOWN else 0


def with_states(table: Result, standings: Mapping[str, Standing] | None, triage: Result | None) -> Result:
    """The table gains a column of states, and triage's caveats. The troubled rows move to the top."""
    places = {ocid: place for place, (ocid, one) in enumerate((standings or {}).items()) if one.kinds}

    def stated(row: Row) -> Row:
        if standing := (standings or {}).get(row["id"]):
            severity, words = standing.severity, standing.words
            if standing.excuse:
                row = row | {"note": listed(filter(None, [row.get("note"), standing.excuse]))}
        elif row["running"]:
            severity, words = Severity.UNKNOWN, Severity.UNKNOWN.title if triage else _("Not checked yet")
        else:
            return row | {STATE: _("Not running"), "rank": len(Severity)}
        return row | {STATE: f"{severity.shape} {words}", "rank": int(severity)}

    def place(row: Row) -> tuple[int, int]:
        """Rows without data keep their place, as a few hundred of them would bury the busiest."""
        return min(row["rank"], Severity.UNKNOWN), places.get(row["id"], 0)

    name, *others = table.columns
    column = Column(key=STATE, title=pgettext("column", "State"))
    limits = [one for one in (triage.caveats if triage else []) if one not in table.caveats]
    rows = sorted(map(stated, table.rows), key=place)
    if all(one.key != "note" for one in others) and any(row.get("note") for row in rows):
        others.append(Column(key="note", title=_("Note")))
    return table.model_copy(
        update={"rows": rows, "columns": [name, column, *others], "caveats": [*table.caveats, *limits]}
    )
