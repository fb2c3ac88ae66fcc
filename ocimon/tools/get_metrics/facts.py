"""This module states the values of `get_metrics` as facts, each of which is true standing alone."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import pandas as pd

from ocimon.catalog.nouns import _
from ocimon.core.i18n import N_, sentences
from ocimon.tools.get_metrics import totals
from ocimon.tools.get_metrics.sized import Sized
from ocimon.tools.get_metrics.wording import MetricWording
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.conditions import MetricCondition
from ocimon.tools.kit.numbers import QUOTED, format_threshold
from ocimon.tools.kit.readings import extreme, silent_fact, with_silent
from ocimon.tools.kit.result import Fact, Figure, Row
from ocimon.tools.kit.statements import share_of_total, with_asides

_OF_GROUP = {
    "mean": N_("{value} (the mean of {members})"),
    "max": N_("{value} (the highest of {members})"),
    "min": N_("{value} (the lowest of {members})"),
}
_RANKS = {"highest": N_("That is the highest of {all}."), "lowest": N_("That is the lowest of {all}.")}


@dataclass(frozen=True)
class MetricFacts:
    wording: MetricWording
    matched: pd.Index
    groups: Sequence[Row]
    """These are all the groups, before any limit."""
    sized: Sized | None
    dated: Container[str]
    """The time of these instances' peak or minimum is known closely enough to state."""

    @cached_property
    def _condition(self) -> MetricCondition | None:
        return self.wording.query.condition

    @cached_property
    def total(self) -> Fact | None:
        """Amounts are added up. A lone one needs only its hours."""
        wording, sized = self.wording, self.sized
        if sized and wording.is_single:
            return Fact(text=totals.in_hours(wording, sized, sized.total(wording.values.index)))
        return totals.total(wording, sized, self.matched) if sized and len(self.matched) > 1 else None

    def headline(self) -> Fact:
        wording, query = self.wording, self.wording.query
        if not wording.count:
            lone = len(wording.no_data) == 1
            return (
                silent_fact(query.measure.title, wording.no_data[0]) if lone else Fact(text=wording.nothing())
            )
        if wording.is_single:
            return self._single()
        title = _("instances with {metric} data", metric=query.metric.title)
        figures, text = {"measured": Figure(title=title, value=wording.count)}, ""
        if condition := query.condition:
            text = wording.matches(condition, len(self.matched))
            title = _(
                "instances with {quantity} {condition}", quantity=wording.quantity, condition=condition.words
            )
            figures["count"] = Figure(title=title, value=len(self.matched))
        if self.total and not query.picks_some:
            text, figures = sentences(text, self.total.text), figures | self.total.figures
        elif not text and not self.sized and query.statistic in ("latest", "mean"):
            mean = float(wording.values.mean())
            text = wording.statement(
                _(_OF_GROUP["mean"], value=wording.hedged(mean), members=wording.instances)
            )
            figures["mean"] = wording.figure(mean)
        elif not text:
            quantity = capitalized(wording.quantity)
            text = _(
                "{quantity} was measured for {instances}.", quantity=quantity, instances=wording.instances
            )
        return Fact(text=sentences(text, wording.lacking), figures=figures)

    def of_rows(self, rows: Sequence[Row], near: Sequence[Row], beside: Sequence[Fact]) -> Iterator[Fact]:
        """What the headline says of a lone instance is not said again."""
        wording = self.wording
        if not wording.count and len(wording.no_data) == 1:
            return iter(beside)
        facts: Iterator[Fact] = (self._instance(row) if "id" in row else self._group(row) for row in rows)
        if near:
            facts = chain(facts, map(replace(self, wording=wording.fit_to(near))._instance, near))
        if self.total and wording.query.picks_some:
            facts = with_asides(facts, [self.total])
        facts = with_asides(() if wording.is_single else facts, beside)
        return with_silent(facts, wording.query.measure.title, wording.no_data)

    def _single(self) -> Fact:
        wording, ocid = self.wording, self.wording.values.index[0]
        sizes = self.sized.total([ocid]) if self.sized else {}
        row = {
            "id": ocid,
            "label": wording.context.fleet.labels[ocid],
            "value": wording.values.iloc[0],
            **sizes,
        }
        fact = self._instance(row)
        return fact.model_copy(update={"text": str(sentences(fact.text, wording.lacking))})

    def _instance(self, row: Row) -> Fact:
        wording, condition, remarks = self.wording, self._condition, []
        if row["id"] in self.dated:
            time = wording.measured.times[row["id"]]
            remarks.append(_("Reached by {time}.", time=wording.context.time(time)))
        if condition and not condition.holds(row["value"]):
            remarks.append(_("That is not {condition}.", condition=condition.words))
        elif condition and wording.is_single:
            remarks.append(_("That is {condition}.", condition=condition.words))
        if (
            self.sized
            and self.sized.amount.size == "ocpus"
            and (baseline := wording.context.fleet.instances[row["id"]].baseline)
        ):
            remarks.append(
                _(
                    "Burstable, so only {share} of the size is assured.",
                    share=format_threshold(100 * baseline, "%"),
                )
            )
        if self.sized:
            text = totals.statement(wording, self.sized, row, ocid=row["id"])
        else:
            text = wording.statement(wording.with_source(wording.hedged(row["value"]), row["id"]))
        return self._fact(row, text, wording.instances, remarks)

    def _group(self, row: Row) -> Fact:
        wording, count = self.wording, row["count"]
        members, remarks = wording.members(count), []
        if self.sized:
            text = totals.statement(wording, self.sized, row, members)
            # Hours are what is charged for, and they differ from means where instances came and went.
            key = "value_hours" if "value_hours" in row else "value"
            remarks = [
                share_of_total(row[key], [group[key] for group in self.groups]),
                totals.apart(wording, count),
            ]
        else:
            message = _OF_GROUP[wording.query.group_statistic]
            text = wording.statement(_(message, value=wording.hedged(row["value"]), members=members))
        fact = self._fact(row, text, _("{count:,} groups", count=len(self.groups)), remarks)
        return fact.model_copy(
            update={"figures": fact.figures | {"count": Figure(title=_("instances"), value=count)}}
        )

    @cached_property
    def _range(self) -> tuple[float, float]:
        values = pd.Series([row["value"] for row in self.groups]) if self.groups else self.wording.values
        return float(values.min()), float(values.max())

    def _fact(self, row: Row, text: str, among: str, remarks: Sequence[str]) -> Fact:
        wording, sized, end = self.wording, self.sized, extreme(row["value"], *self._range)
        is_among_many = (len(self.groups) or wording.count) > QUOTED
        rank = _(_RANKS[end], all=among) if end and is_among_many else ""
        more = [rank, totals.in_hours(wording, sized, row) if sized else "", *remarks]
        return wording.context.fact(
            row,
            sentences(text, *more) if any(more) else text,
            shows=[end] if end else [],
            figures=totals.figures(wording, sized, row) if sized else {"value": wording.figure(row["value"])},
        )
