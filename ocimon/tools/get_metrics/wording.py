"""This module words the answers of `get_metrics`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from ocimon.catalog.entries import Unit
from ocimon.catalog.nouns import _, ngettext, pgettext
from ocimon.core.i18n import N_, listed, sentences
from ocimon.core.times import MINUTE
from ocimon.metrics.statistics import Measured
from ocimon.tools.get_metrics.query import MetricQuery
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.conditions import MetricCondition
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.grouping import group_columns
from ocimon.tools.kit.numbers import (
    QUOTED,
    count_again,
    count_instances,
    decimals_of,
    format_share,
    format_threshold,
    format_value,
)
from ocimon.tools.kit.reasons import without_data
from ocimon.tools.kit.result import Column, Figure, NoData, Row
from ocimon.tools.kit.selection import kind_title

_STATISTICS = {
    "latest": N_("latest"),
    "mean": N_("mean"),
    "max": N_("peak"),
    "min": N_("minimum"),
    "p95": N_("95th percentile"),
    "at_max": N_("at peak use"),
    "at_p95": N_("at the 95th percentile of use"),
    "sum": N_("sum"),
}
_QUANTITIES = {
    "latest": N_("{metric} at {time}"),
    "mean": N_("mean {metric} over {period}"),
    "max": N_("peak {metric} over {period}"),
    "min": N_("minimum {metric} over {period}"),
    "p95": N_("95th percentile {metric} over {period}"),
    "at_max": N_("{metric} at peak use over {period}"),
    "at_p95": N_("{metric} at the 95th percentile of use over {period}"),
}
_ONE_VALUE = {
    None: (N_("{subject} is {value}."), N_("{subject} was {value}.")),
    True: (N_("{subject} is {value}: {condition}."), N_("{subject} was {value}: {condition}.")),
    False: (N_("{subject} is {value}: not {condition}."), N_("{subject} was {value}: not {condition}.")),
}
"""The key is whether the value meets the condition, if there is one. Each has a present and a past form."""
_LEADERS = {
    (False, False): N_("Highest: {leaders}."),
    (True, False): N_("Lowest: {leaders}."),
    (False, True): N_("Highest: {leaders}; nearest of the rest: {rest}."),
    (True, True): N_("Lowest: {leaders}; nearest of the rest: {rest}."),
}
"""The keys are whether the order is ascending, and whether some only just miss the condition."""
_SPACE_BESIDE_WORD = re.compile(r"(?<=）) (?=[でをが])|(?<=は) (?=約 )")


@dataclass(frozen=True)
class MetricWording:
    context: Context
    query: MetricQuery
    measured: Measured
    decimals: int
    silent: Sequence[NoData]
    unsized: Sequence[NoData]
    partial: bool
    """Some of the scope could not be read."""

    @cached_property
    def values(self) -> "pd.Series[float]":
        return self.measured.values.dropna()

    @cached_property
    def count(self) -> int:
        return len(self.values)

    @cached_property
    def instances(self) -> str:
        """This counts the instances that have a value."""
        return _readable(self.count) if self.partial else count_instances(self.count)

    @property
    def is_single(self) -> bool:
        return self.count == 1 and not (self.query.group_by and self._lone_matches)

    @property
    def _lone_matches(self) -> bool:
        return not self.query.condition or bool(self.query.condition.holds(self.values.iloc[0]))

    @property
    def no_data(self) -> list[NoData]:
        return [*self.silent, *self.unsized]

    @property
    def lacking(self) -> str:
        """Those of unknown size have a caveat instead."""
        return without_data(self.silent)

    @cached_property
    def quantity(self) -> str:
        """This is what was measured and when, such as `peak CPU over the last 24 h`."""
        return self.quantity_of(self.query.measure.title)

    def quantity_of(self, title: str) -> str:
        if self.is_now:
            return _("current {metric}", metric=title)
        context, window = self.context, self.measured.window
        when = {"time": context.time(window.end), "period": context.period(window)}
        return _(_QUANTITIES[self.query.stated_statistic], metric=title, **when)

    @cached_property
    def unit(self) -> Unit:
        return self.query.measure.unit

    @cached_property
    def _statement(self) -> str:
        """Every row's fact has these words, so they are looked up once."""
        present, past = _ONE_VALUE[None]
        return _(present if self.is_now else past, subject=capitalized(self.quantity), value="{value}")

    def statement(self, value: str) -> str:
        return closed_up(self._statement.replace("{value}", value))

    def hedged(self, number: float) -> str:
        return _("about {value}", value=self.value(number)) if self.is_estimate else self.value(number)

    def figure(self, number: float) -> Figure:
        return Figure(title=self.quantity, value=number, unit=self.unit)

    def members(self, count: int) -> str:
        """These are the matching instances that one value stands for."""
        if condition := self.query.condition:
            return _("{instances} {condition}", instances=count_instances(count), condition=condition.words)
        return count_instances(count)

    @cached_property
    def is_now(self) -> bool:
        return self.query.statistic == "latest" and self.measured.window.end >= self.context.snapshot.as_of

    @cached_property
    def is_estimate(self) -> bool:
        sampled = self.measured.sampled_at
        return bool(sampled and (sampled > MINUTE or self.query.statistic == "p95"))

    def value(self, number: float) -> str:
        return format_value(number, self.unit, self.decimals)

    def fit_to(self, near: Sequence[Row]) -> "MetricWording":
        """Values that only just miss the condition may need more decimals than the table does."""
        if not (near and (condition := self.query.condition)):
            return self
        return replace(self, decimals=condition.decimals([row["value"] for row in near], self.decimals))

    def read_as(self) -> str:
        query = self.query
        parts = [query.condition.formula if query.condition else query.measure.title, self._when()]
        if query.group_by:
            parts.append(_("by {group}", group=query.group_tag or kind_title(query.group_by)))
        if query.limit:
            ranking = N_("lowest {limit}") if query.ascending else N_("highest {limit}")
            parts.append(_(ranking, limit=query.limit))
        return listed(parts)

    def summary(self, quoted: Sequence[Row], near: Sequence[Row], matched: int, total: str) -> str:
        """The `total` is that of amounts. Where nothing matched, the nearest rows are quoted."""
        if not self.count:
            return self.nothing()
        if self.is_single:
            return sentences(self._single(), total, self.lacking)
        if self.query.condition:
            headline = self.matches(self.query.condition, matched)
        elif total and not self.query.limit:
            headline = ""
        else:
            subject = _("{metric} of {instances}", metric=self._title, instances=self.instances)
            headline = pgettext("headline", "{subject}.", subject=self._dated(subject))
        leaders = self._leaders(quoted, near, matched)
        if total and self.query.picks_some:
            return sentences(headline, leaders, total, self.lacking)
        return sentences(headline, total, self._average(), leaders, self.lacking)

    def notes(self) -> list[str]:
        statistic = _(_STATISTICS[self.query.group_statistic])
        note = _("A group's value is the {statistic} of its instances'.", statistic=statistic)
        return [note] if self.query.group_by else []

    def columns(self, rows: Sequence[Row], with_source: bool) -> list[Column]:
        context, query, title, unit = self.context, self.query, self._title, self.query.measure.unit
        if query.statistic != "latest":
            title = _(
                "{metric} ({statistic})", metric=title, statistic=_(_STATISTICS[query.stated_statistic])
            )
        decimals = decimals_of((row["value"] for row in rows), unit, self.decimals)
        values = [Column(key="value", title=title, kind="number", unit=unit, decimals=decimals)]
        if amount := query.in_amount:
            values.append(Column(key="size", title=_("Size"), kind="number", unit=unit, decimals=0))
            if query.statistic == "mean":
                values.append(Column(key="value_hours", title=amount.hours_unit, kind="number"))
        if query.group_by:
            return [*group_columns(context, query), *values]
        columns = [
            context.column("instance"),
            *values,
            context.column("compartment"),
            context.column("region"),
        ]
        if query.statistic in ("latest", "max", "min"):
            title = pgettext("column", "At") if query.statistic == "latest" else _("Reached by")
            columns.append(Column(key="timestamp", title=title, kind="time"))
        if with_source:
            columns.append(Column(key="source", title=pgettext("column", "Source")))
        return columns

    @property
    def _title(self) -> str:
        return capitalized(self.query.measure.title)

    def _when(self) -> str:
        """This is `peak over the last 24 h`, `at 14:00`, or `latest`."""
        statistic, window = _(_STATISTICS[self.query.stated_statistic]), self.measured.window
        if self.query.statistic != "latest":
            return _("{statistic} over {period}", statistic=statistic, period=self.context.period(window))
        return statistic if self.is_now else _("at {time}", time=self.context.time(window.end))

    def _dated(self, subject: str) -> str:
        """A value that is not the current one is followed by when it is from."""
        if self.is_estimate and not self.is_now:
            return _("{subject} ({when}, estimated)", subject=subject, when=self._when())
        return subject if self.is_now else _("{subject} ({when})", subject=subject, when=self._when())

    def matches(self, condition: MetricCondition, matched: int) -> str:
        metric = self._dated(self.query.measure.title)
        among = _readable(self.count) if self.partial else count_again(self.count)
        values = {"instances": among, "condition": condition.words, "metric": metric}
        values["share"] = format_share(matched, self.count)
        if self.query.in_amount:
            return _amounts_matching(matched, self.is_now, values)
        if matched and self.is_now:
            return ngettext(
                "{count:,} of {instances} ({share}) is {condition} {metric}.",
                "{count:,} of {instances} ({share}) are {condition} {metric}.",
                matched,
                **values,
            )
        if matched:
            return ngettext(
                "{count:,} of {instances} ({share}) was {condition} {metric}.",
                "{count:,} of {instances} ({share}) were {condition} {metric}.",
                matched,
                **values,
            )
        if self.is_now:
            return _("None of the {instances} are {condition} {metric}.", **values)
        return _("None of the {instances} were {condition} {metric}.", **values)

    def _single(self) -> str:
        """This gives the value of the only instance that has one, and whether it meets the condition."""
        condition = self.query.condition
        ocid, value = self.values.index[0], self.values.iloc[0]
        meets = bool(condition.holds(value)) if condition else None
        subject = _("{metric} of {label}", metric=self._title, label=self.context.fleet.labels[ocid])
        shown = self.value(value)
        if amount := self.query.in_amount:
            size = format_threshold(amount.sizes(self.context.fleet.of([ocid]))[0], amount.unit)
            shown = _("{value} of {size}", value=shown, size=size)
        present, past = _ONE_VALUE[meets]
        text = _(
            present if self.is_now else past,
            subject=self._dated(subject),
            value=self.with_source(shown, ocid),
            condition=condition and condition.words,
        )
        return closed_up(text)

    def _average(self) -> str:
        """The average is given only where all were asked for, which is how "the average CPU" arrives."""
        query = self.query
        if (
            query.filter
            or query.in_amount
            or query.limit
            or query.group_by
            or query.statistic not in ("latest", "mean")
        ):
            return ""
        return _("They average {mean}.", mean=self.value(self.measured.values.mean()))

    def _leaders(self, rows: Sequence[Row], near: Sequence[Row], matched: int) -> str:
        leaders = listed(map(self._quoted, rows[:QUOTED]))
        if not (leaders and matched):
            return _("Nearest: {leaders}.", leaders=leaders) if leaders else ""
        rest = listed(map(self.fit_to(near)._quoted, near))
        return _(_LEADERS[self.query.ascending, bool(near)], leaders=leaders, rest=rest)

    def _quoted(self, row: Row) -> str:
        """A group's amount means little without its size."""
        value = self.with_source(self.value(row["value"]), row.get("id"))
        if "group" in row and "size" in row:
            size, share = format_threshold(row["size"], self.unit), format_share(row["value"], row["size"])
            value = _("{value} of {size} ({share})", value=value, size=size, share=share)
        return f"{row.get('label') or row['group']} {value}"

    def with_source(self, value: str, ocid: str | None) -> str:
        return _("{value} (hypervisor)", value=value) if ocid in self.measured.from_hypervisor else value

    def nothing(self) -> str:
        metric, no_data = self.query.measure.title, self.no_data
        if len(no_data) == 1:
            return _("{label} has no {metric} data: {reason}.", metric=metric, **no_data[0].model_dump())
        if self.measured.unread:
            instances = _readable(len(self.measured.values) - len(self.measured.unread))
            return _("There is no {metric} data for the {instances}.", metric=metric, instances=instances)
        if self.unsized:
            return _("No instance that reported has a known size, so {metric} is unknown.", metric=metric)
        if no_data:
            instances = count_instances(len(no_data))
            return _(
                "There is no {metric} data for any of the {instances}.", metric=metric, instances=instances
            )
        return _("No running instance was found in this scope.")


def closed_up(text: str) -> str:
    """Japanese sets a number off with spaces, which must go where the value begins or ends with a word."""
    return _SPACE_BESIDE_WORD.sub("", text)


def _amounts_matching(matched: int, is_now: bool, values: Mapping[str, str]) -> str:
    if matched and is_now:
        return ngettext(
            "{count:,} of {instances} ({share}) has {condition} of {metric}.",
            "{count:,} of {instances} ({share}) have {condition} of {metric}.",
            matched,
            **values,
        )
    if matched:
        return _("{count:,} of {instances} ({share}) had {condition} of {metric}.", count=matched, **values)
    if is_now:
        return _("None of the {instances} have {condition} of {metric}.", **values)
    return _("None of the {instances} had {condition} of {metric}.", **values)


def _readable(count: int) -> str:
    return ngettext("{count:,} instance that could be read", "{count:,} instances that could be read", count)
