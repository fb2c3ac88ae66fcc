"""This module reads a history, and divides it into the series that an answer speaks of."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from ocimon.analysis.series import starts_of
from ocimon.catalog.entries import Metric
from ocimon.catalog.nouns import _
from ocimon.core.times import MINUTE, Window
from ocimon.metrics.grid import readable
from ocimon.metrics.history import History, history
from ocimon.metrics.snapshot import Provenance
from ocimon.metrics.statistics import summarize
from ocimon.tools.kit.charts import MOST_LINES
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import count_instances, format_value
from ocimon.tools.kit.reasons import explain_missing
from ocimon.tools.kit.result import Fact, NoData, Row
from ocimon.tools.kit.scoping import Selection, nothing_read


@dataclass(frozen=True)
class Subject:
    """A Subject has one series: that of an instance, or the mean across the instances of a scope."""

    label: str
    ids: list[str] = field(hash=False)
    scope: str | None = None
    """These are the scope's words. An instance has none."""

    @classmethod
    def of_all(cls, context: Context, ids: list[str], scope: str = "") -> "Subject":
        """A count that includes instances that have since gone says so."""
        label, running = count_instances(len(ids)), sum(i.running for i in context.fleet.of(ids))
        if running < len(ids) and len(ids) > 1:
            label = _(
                "all {count:,} instances that ran in that time ({running:,} still running)",
                count=len(ids),
                running=running,
            )
        return cls(label, ids, scope)

    def named(self, metric: str) -> str:
        """A summary calls the series this."""
        if self.scope is None:
            return _("{metric} of {label}", metric=metric, label=self.label)
        return _("{metric} of {instances}", metric=metric, instances=self.label)

    def measure(self, metric: Metric) -> str:
        """A fact calls the series this. It leaves an instance's name to `about`."""
        return metric.title if self.scope is None else self.named(metric.title)

    @property
    def id(self) -> str | None:
        return self.ids[0] if self.scope is None else None

    def fact(self, text: str, **more: Any) -> Fact:
        return Fact(about=self.label if self.scope is None else self.scope, id=self.id, text=text, **more)

    def row(self, context: Context, **cells: Any) -> Row:
        return context.row(context.fleet.resources[self.id], **cells) if self.id else cells


def subjects_of(context: Context, selection: Selection, ids: list[str], together: bool) -> list[Subject]:
    """A few instances are taken one by one, unless they are asked for `together`."""
    if ids and (together or len(ids) > MOST_LINES):
        return [Subject.of_all(context, ids, selection.words or _("the whole fleet"))]
    return [Subject(context.fleet.labels[ocid], [ocid]) for ocid in ids]


@dataclass(frozen=True)
class ScopeHistory:
    """This is one metric of a selection over a window, with a reason for each instance that lacks it."""

    context: Context
    past: History
    means: "pd.Series[float]"
    """Each instance that reported has its exact mean here."""
    read: Provenance
    no_data: list[NoData]

    @classmethod
    def of(cls, context: Context, metric: Metric, window: Window, selection: Selection) -> "ScopeHistory":
        past = history(context.snapshot, metric, window, selection.instances, exact=True)
        means = summarize(context.snapshot, metric, "mean", window, selection.instances)
        read = Provenance.combine([past, means])
        reported = means.values[past.mean.notna().any() & ~means.values.index.isin(read.unread)].dropna()
        if reported.empty and read.gaps:
            raise nothing_read(read.gaps)
        no_data = explain_missing(context, metric, selection.other_than(reported.index), read, window)
        return cls(context, past, reported, read, no_data)

    @property
    def is_estimate(self) -> bool:
        """The peaks are then those of means."""
        return self.past.peak is None and self.past.step > MINUTE

    @cached_property
    def period(self) -> str:
        return self.context.period(self.past.window)

    def value(self, number: float) -> str:
        return format_value(number, self.past.metric.unit)

    def points(self, subject: Subject) -> pd.DataFrame:
        """There is a row for every interval. Its `weight` is the minutes reported, by all instances."""
        means, ends = self.past.mean[subject.ids], self.past.mean.index
        starts = starts_of(ends, readable(self.past.window, self.context.snapshot.as_of).start)
        count = means.count(axis=1)
        columns = {"mean": means.mean(axis=1), "peak": self.past.highest[subject.ids].max(axis=1)}
        return pd.DataFrame(
            {
                "start": starts,
                "end": ends,
                **columns,
                "count": count,
                "weight": count * ((ends - starts) / MINUTE),
            }
        )
