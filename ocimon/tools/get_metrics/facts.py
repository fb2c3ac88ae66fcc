"""This module states the values of `get_metrics` as facts, each of which is true standing alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ocimon.core.i18n import N_, _, sentences
from ocimon.tools.get_metrics.wording import MetricWording
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.numbers import count_instances
from ocimon.tools.kit.readings import extreme, silent_fact, with_silent
from ocimon.tools.kit.reasons import without_data
from ocimon.tools.kit.result import Fact, Figure, Row

_QUANTITIES = {
    "latest": N_("{metric} at {time}"),
    "mean": N_("mean {metric} over {period}"),
    "max": N_("peak {metric} over {period}"),
    "min": N_("minimum {metric} over {period}"),
    "p95": N_("95th percentile {metric} over {period}"),
}
_OF_GROUP = {
    "mean": N_("{value} (the mean of {members})"),
    "max": N_("{value} (the highest of {members})"),
    "min": N_("{value} (the lowest of {members})"),
}
_RANKS = {"highest": N_("That is the highest of {all}."), "lowest": N_("That is the lowest of {all}.")}


@dataclass(frozen=True)
class MetricFacts:
    wording: MetricWording
    matched: int
    groups: Sequence[Row]
    """These are all the groups, before any limit."""

    def headline(self) -> Fact:
        wording, query = self.wording, self.wording.query
        if not wording.count:
            lone = len(wording.no_data) == 1
            return silent_fact(query.metric, wording.no_data[0]) if lone else Fact(text=wording.nothing())
        if wording.is_single or (wording.count == 1 and not self.matched):
            return self._single()
        figures = {
            "measured": Figure(
                title=_("instances with {metric} data", metric=query.metric.title), value=wording.count
            )
        }
        if query.condition:
            text = wording.matches(query.condition, self.matched)
            title = _(
                "instances with {quantity} {condition}",
                quantity=self._quantity,
                condition=query.condition.words,
            )
            figures["count"] = Figure(title=title, value=self.matched)
        elif query.statistic in ("latest", "mean"):
            mean = float(wording.values.mean())
            text = self._statement(_(_OF_GROUP["mean"], value=self._value(mean), members=wording.instances))
            figures["mean"] = self._figure(mean)
        else:
            quantity = capitalized(self._quantity)
            text = _(
                "{quantity} was measured for {instances}.", quantity=quantity, instances=wording.instances
            )
        return Fact(text=sentences(text, without_data(wording.no_data)), figures=figures)

    def of_rows(self, rows: Sequence[Row]) -> Iterator[Fact]:
        """What the headline says of a lone instance is not said again."""
        wording = self.wording
        if not wording.count and len(wording.no_data) == 1:
            return iter(())
        facts = map(
            self._group if wording.query.group_by else self._instance, [] if wording.is_single else rows
        )
        return with_silent(facts, wording.query.metric, wording.no_data)

    @cached_property
    def _quantity(self) -> str:
        """This is what was measured and when, such as `peak CPU over the last 24 h`."""
        context, query, window = self.wording.context, self.wording.query, self.wording.measured.window
        if self.wording.is_now:
            return _("current {metric}", metric=query.metric.title)
        when = {"time": context.time(window.end), "period": context.period(window)}
        return _(_QUANTITIES[query.statistic], metric=query.metric.title, **when)

    @cached_property
    def _range(self) -> tuple[float, float]:
        values = [row["value"] for row in self.groups] or self.wording.values.to_numpy().tolist()
        return min(values), max(values)

    def _value(self, number: float) -> str:
        return self._hedged(self.wording.value(number))

    def _hedged(self, value: str) -> str:
        return _("about {value}", value=value) if self.wording.is_estimate else value

    def _figure(self, number: float) -> Figure:
        return Figure(title=self._quantity, value=number, unit=self.wording.query.metric.unit)

    def _statement(self, value: str) -> str:
        statement = N_("{subject} is {value}.") if self.wording.is_now else N_("{subject} was {value}.")
        return _(statement, subject=capitalized(self._quantity), value=value)

    def _single(self) -> Fact:
        wording, condition = self.wording, self.wording.query.condition
        ocid, value, verdict = wording.values.index[0], float(wording.values.iloc[0]), ""
        if condition:
            meets = N_("That is {condition}.") if self.matched else N_("That is not {condition}.")
            verdict = _(meets, condition=condition.words)
        statement = self._statement(wording.with_source(self._value(value), ocid))
        return Fact(
            about=wording.context.fleet.labels[ocid],
            id=ocid,
            text=sentences(statement, verdict, without_data(wording.no_data)),
            figures={"value": self._figure(value)},
        )

    def _instance(self, row: Row) -> Fact:
        value = self.wording.with_source(self._value(row["value"]), row["id"])
        return self._ranked(row, value, self.wording.instances, {})

    def _group(self, row: Row) -> Fact:
        query, members = self.wording.query, count_instances(row["count"])
        if query.condition:
            members = _("{instances} {condition}", instances=members, condition=query.condition.words)
        value = _(_OF_GROUP[query.group_statistic], value=self._value(row["value"]), members=members)
        count = Figure(title=_("instances"), value=row["count"])
        return self._ranked(row, value, _("{count:,} groups", count=len(self.groups)), {"count": count})

    def _ranked(self, row: Row, value: str, among: str, figures: dict[str, Figure]) -> Fact:
        end = extreme(row["value"], *self._range)
        return self.wording.context.fact(
            row,
            sentences(self._statement(value), _(_RANKS[end], all=among) if end else ""),
            shows=[end] if end else [],
            figures={"value": self._figure(row["value"]), **figures},
        )
