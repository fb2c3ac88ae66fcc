"""This module works out right answers from the demo's one-minute values, without the cache or the tools."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd

from benchmarks.evaluation.questions import Question
from ocimon.catalog.metric import CPU, HYPERVISOR_CPU, METRICS
from ocimon.core.times import MINUTE, Window
from ocimon.sources.demo import DemoSource
from ocimon.sources.protocol import MetricRequest

ZONE = ZoneInfo("Asia/Tokyo")
NOW = datetime(2026, 6, 17, 14, 32, tzinfo=ZONE)
_COLUMN = re.compile(
    rf"\b({'|'.join(sorted(METRICS, key=len, reverse=True))})(?:_(mean|max|min|p95|at)_(\w+))?\b"
)


def clock() -> datetime:
    return NOW.astimezone(UTC)


def _window(name: str) -> Window:
    """A window is `30m` or `24h` up to now, or `1615_1703`: 15:00 on the 16th to 03:00 on the 17th."""
    if name[-1] in "mh":
        return Window.ending(clock(), timedelta(minutes=int(name[:-1]) * (60 if name[-1] == "h" else 1)))
    edges = [NOW.replace(day=int(edge[:2]), hour=int(edge[2:]), minute=0) for edge in name.split("_")]
    return Window(edges[0].astimezone(UTC), min(edges[1], NOW).astimezone(UTC))


class Truth:
    """Truth has a row for each instance, and adds columns such as `cpu` and `memory_max_24h` on demand."""

    def __init__(self, source: DemoSource) -> None:
        self._source = source
        self._fleet = source.inventory()
        self._sighted = {}
        self._columns: dict[str, pd.Series] = {}

    def rows(self, question: Question) -> pd.DataFrame:
        """These instances or groups answer the question, in order if it asks for one."""
        for match in _COLUMN.finditer(f"{question.value} {question.where}"):
            if match[0] not in self._columns:
                self._columns[match[0]] = self._measure(*match.groups())
        table = self._inventory().assign(**self._columns)
        values = question.value.split(",") if question.value else []
        table = table.dropna(subset=values, how="all") if values else table.query("listed")
        table = table.query(question.where, engine="python") if question.where else table
        if question.by:
            groups = table.groupby(question.by)
            table = groups[values].mean().assign(count=groups.size())
        if question.top:
            table = table.sort_values(values, ascending=question.top < 0).head(abs(question.top))
        return table

    def _inventory(self) -> pd.DataFrame:
        fleet = self._fleet
        addresses = self._source.details(fleet).addresses
        records = {
            i.id: {
                "name": i.name,
                "compartment": (path := fleet.compartments[i.compartment_id]),
                "env": path.partition("/")[0],
                "region": i.region,
                "shape_name": i.shape,
                "state": i.state,
                "team": i.tags.get("team"),
                "pooled": bool(i.pool_id),
                "ip": addresses.get(i.id, [""])[0],
                "listed": i.id in fleet.instances and i.state != "TERMINATED",
            }
            for i in (self._sighted | dict(fleet.instances)).values()
        }
        return pd.DataFrame.from_dict(records, orient="index")

    def _measure(self, key: str, statistic: str | None, period: str | None) -> pd.Series:
        window = _window(period or "10m")
        minutes = self._minutes(METRICS[key], window)
        if METRICS[key] == CPU:
            agentless = [i.id for i in self._fleet.instances.values() if not i.monitoring]
            minutes = minutes.combine_first(self._minutes(HYPERVISOR_CPU, window)[agentless])
        if statistic in (None, "at"):
            return minutes.ffill().iloc[-1]
        return minutes.quantile(0.95) if statistic == "p95" else minutes.agg(statistic)

    def _minutes(self, metric, window: Window) -> pd.DataFrame:
        aggregate, tenancy = metric.level, self._fleet.tenancy_id
        replies = [
            self._source.read(MetricRequest(metric, aggregate, MINUTE, window, region, tenancy, subtree=True))
            for region in self._fleet.regions
        ]
        self._sighted |= {instance.id: instance for reply in replies for instance in reply.sightings}
        return pd.concat([reply.values for reply in replies]).T
