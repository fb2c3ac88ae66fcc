"""This module words the answers of `what_changed`."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from math import isclose
from typing import Any, Literal

import pandas as pd

from ocimon.analysis import changes
from ocimon.catalog.entries import Metric
from ocimon.catalog.nouns import _, is_of_services, pgettext
from ocimon.core.i18n import N_, all_of, sentences
from ocimon.core.times import Window
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED, count_instances, format_threshold, format_value
from ocimon.tools.kit.readings import value_column
from ocimon.tools.kit.result import Column, Fact, Figure, NoData, Row
from ocimon.tools.kit.statements import count_of, leads

Means = Mapping[Hashable, Any]
"""This is one row of a Comparison's table."""
Move = tuple[Row, Means]

# The keys are whether the answer is about one instance, and whether any moved.
_AGAINST_EARLIER = {
    (True, True): N_("{label} changed over {period}, against {earlier}."),
    (True, False): N_("{label} did not change much over {period}, against {earlier}."),
    (False, True): N_("{moved:,} of {instances} changed over {period}, against {earlier}."),
    (False, False): N_("None of {instances} changed much over {period}, against {earlier}."),
}
_AGAINST_PEERS = {
    (True, True): N_("{label} stood out from similar ones over {period}."),
    (True, False): N_("{label} did not stand out from similar ones over {period}."),
    (False, True): N_("{moved:,} of {instances} stood out from similar ones over {period}."),
    (False, False): N_("None of {instances} stood out from similar ones over {period}."),
}
_OF_INSTANCE = {
    "rise": N_("Mean {metric} rose by {amount}, from {before} to {after}."),
    "fall": N_("Mean {metric} fell by {amount}, from {before} to {after}."),
    None: N_("Mean {metric} changed little, from {before} to {after}."),
}
_OF_SCOPE = {
    "rise": N_("Across {instances}, mean {metric} rose by {amount}, from {before} to {after}."),
    "fall": N_("Across {instances}, mean {metric} fell by {amount}, from {before} to {after}."),
    None: N_("Across {instances}, mean {metric} changed little, from {before} to {after}."),
}
_LEVEL_WITHIN = 0.02
"""A scope's mean that moved by less than this share of itself has no direction."""
_BURST = N_("Peak {metric} rose from {peak_before} to {peak}, while the mean went from {before} to {after}.")
_AMONG_PEERS = N_("Mean {metric} was {after}, against a median of {before} for similar instances.")
_SCATTERED = N_("Yet mean {metric} varies widely among similar instances, from {lowest} to {highest}.")
_REPLACING = N_("Mean {metric} was {after} on this new pool member, against {before} on those it replaced.")
_JOINING = N_("Mean {metric} was {after} on this new pool member, against {before} on those already there.")


@dataclass(frozen=True)
class ChangeWording:
    context: Context
    metrics: Sequence[Metric]
    window: Window
    earlier: Window | None
    """It is None when the comparison is with peers."""

    @property
    def titles(self) -> dict[str, str]:
        """These name the two means that a row compares, by their keys."""
        if self.earlier:
            return {"before": pgettext("compared", "before"), "after": pgettext("compared", "after")}
        return {"before": pgettext("compared", "peers"), "after": _("mean")}

    @cached_property
    def by_key(self) -> dict[str, Metric]:
        return {metric.key: metric for metric in self.metrics}

    @cached_property
    def _is_mixed(self) -> bool:
        """A change in one of the metrics is not as large as the same change in another."""
        return len({(metric.unit, metric.noise) for metric in self.metrics}) > 1

    def size(self, before: pd.Series, after: pd.Series, metric: Metric) -> pd.Series:
        """Changes are ranked by this."""
        return changes.move_size(before, after, metric) if self._is_mixed else (after - before).abs()

    @property
    def _periods(self) -> dict[str, str | None]:
        period = self.context.period
        return {"period": period(self.window), "earlier": period(self.earlier) if self.earlier else None}

    def read_as(self) -> str:
        metrics = all_of(metric.title for metric in self.metrics)
        if self.earlier:
            return _("mean {metrics} over {period}, against {earlier}", metrics=metrics, **self._periods)
        return _("mean {metrics} over {period}, against peers", metrics=metrics, **self._periods)

    def summary(
        self, table: pd.DataFrame, moves: Sequence[Move], no_data: Sequence[NoData], silent: Sequence[str]
    ) -> str:
        if table.empty and len(no_data) == 1:
            return _("{label} cannot be compared: {reason}.", **no_data[0].model_dump())
        ids, labels = table.index.unique(1), self.context.some_labels(silent)
        return sentences(
            self._count(table, self.context.fleet.labels[ids[0]] if len(ids) == 1 else ""),
            *(mean.text for mean in self._scope_means(table).values() if len(ids) > 1 or not moves),
            self._scatter(table),
            *(f"{row['label']}: {self._change(row, means)}" for row, means in moves[:QUOTED]),
            _("{count:,} stopped reporting: {labels}.", count=len(silent), labels=labels) if silent else "",
            _uncompared(no_data),
        )

    def headline(self, table: pd.DataFrame, no_data: Sequence[NoData], silent: Sequence[str]) -> Fact:
        means = self._scope_means(table)
        text = sentences(
            self._count(table, _("The one instance compared")),
            *(mean.text for mean in means.values()),
            self._scatter(table),
            _("{count:,} stopped reporting.", count=len(silent)) if silent else "",
            _uncompared(no_data),
        )
        title = _("instances that changed") if self.earlier else _("instances that stood out")
        figures = count_of(title, *_counts(table))
        for key, mean in means.items():
            figures |= {f"{key}_{name}" if len(means) > 1 else name: f for name, f in mean.figures.items()}
        # A direction holds for the headline only if it holds for each of its metrics.
        first, *others = [mean.shows for mean in means.values()] or [[]]
        return Fact(
            text=text, shows=first if all(shows == first for shows in others) else [], figures=figures
        )

    def facts(self, moves: Sequence[Move], sizes: Sequence[float]) -> Iterator[Fact]:
        """`sizes` are those of all the changes, largest first."""
        if self.earlier:
            when = _("That is for {period}, against {earlier}.", **self._periods)
        else:
            when = _("That is for {period}.", **self._periods)
        for position, (row, means) in enumerate(moves):
            shows: list[str] = list(filter(None, [self._direction(means)]))
            if row["moved"] and means["size"] == sizes[0] and leads(position, sizes):
                shows.append("highest")
            figures = self._figures(self.by_key[row["metric_type"]], means)
            yield self.context.fact(
                row, sentences(self._change(row, means), when), shows=shows, figures=figures
            )

    def silences(self, silent: Sequence[str]) -> Iterator[Fact]:
        context = self.context
        text = _(
            "Had stopped reporting {metric} by {time}.",
            metric=self.metrics[0].title,
            time=context.time(self.window.end),
        )
        return (context.fact(context.row(instance), text) for instance in context.fleet.of(silent))

    def cells(self, metric: Metric, means: Means) -> Row:
        """A column has one unit, so where rows differ in theirs, each also has its figures as text."""
        if not self._is_mixed:
            return {}
        words = self._words(metric, means)
        is_level = words["before"] == words["after"]
        sign = "" if is_level else "+" if means["change"] > 0 else "-"
        texts = {"before": words["before"], "after": words["after"], "change": sign + words["amount"]}
        return {"unit": metric.unit, **{f"{key}_text": text for key, text in texts.items()}}

    def remark(self, metric: Metric, row: Means) -> str:
        if pd.notna(row["peak"]):
            peak, before = (format_value(row[key], metric.unit) for key in ("peak", "peak_before"))
            return _("peaked at {peak}, against {before} before", peak=peak, before=before)
        if pd.isna(row["members"]):
            return ""
        count = int(row["members"])
        if not self.earlier:
            return _("in a group of {count}", count=count)
        if row["replaced"]:
            return _("new pool member, against the {count} replaced", count=count)
        return _("new pool member, against the {count} already there", count=count)

    def rules(self) -> list[str]:
        titles = defaultdict(list)
        for metric in self.metrics:
            titles[self._rule(metric)].append(metric.title)
        if len(titles) == 1:
            return list(titles)
        return [
            _("{metrics}: {rule}", metrics=capitalized(all_of(alike)), rule=rule)
            for rule, alike in titles.items()
        ]

    def _rule(self, metric: Metric) -> str:
        if self.earlier:
            trouble = metric.trouble_at if metric.bad == "high" else None
            level = "" if trouble is None else format_threshold(trouble, metric.unit)
            rule = _(
                "A change is a mean that moved by {move} or more, or a peak {burst} above the earlier one.",
                move=_least(metric, 1),
                burst=_least(metric, changes.BURST),
            )
            return sentences(
                rule, level and _("A smaller rise of the peak counts if it reaches {level}.", level=level)
            )
        return _(
            "An odd one out is {distance} or more from its group's median, and {spreads} times as far from "
            "it as is typical there.",
            distance=_least(metric, changes.ODD),
            spreads=changes.ODD_SPREADS,
        )

    def columns(self, rows: Sequence[Row]) -> list[Column]:
        def figures(key: str, title: str) -> Column:
            if self._is_mixed:
                return Column(key=f"{key}_text", title=title)
            return value_column(key, title, self.metrics[0], rows)

        titles = self.titles | {"change": _("difference")}
        return [
            self.context.column("instance"),
            Column(key="metric", title=_("Metric")),
            *(figures(key, capitalized(title)) for key, title in titles.items()),
            Column(key="began", title=pgettext("column", "Began"), kind="time"),
            Column(key="remark", title=_("Remark")),
        ]

    def _count(self, table: pd.DataFrame, label: str) -> str:
        """The label stands for the instance, if only one was compared."""
        moved, compared = _counts(table)
        if not compared:
            return _("There is nothing to compare for {period}.", **self._periods)
        message = (_AGAINST_EARLIER if self.earlier else _AGAINST_PEERS)[compared == 1, moved > 0]
        return _(message, label=label, moved=moved, instances=count_instances(compared), **self._periods)

    def _scope_means(self, table: pd.DataFrame) -> dict[str, Fact]:
        """Each metric is averaged over the instances that have both means, so that like meets like.

        A service has many metrics, most of which drift all day. Those that moved must not be lost among them.
        """
        facts, is_any_moved = {}, table["moved"].any()
        for metric in self.metrics:
            rows = table[table.index.get_level_values(0) == metric.key]
            is_calm = is_of_services() and not rows["moved"].any()
            if self.earlier and len(rows) and not (is_calm and is_any_moved):
                means: Means = rows[["before", "after"]].mean().to_dict()
                words = self._words(metric, means)
                is_level = is_calm or isclose(means["before"], means["after"], rel_tol=_LEVEL_WITHIN)
                direction = None if is_level or words["before"] == words["after"] else _sign(means)
                facts[metric.key] = Fact(
                    text=_(_OF_SCOPE[direction], instances=count_instances(len(rows)), **words),
                    shows=[direction] if direction else [],
                    figures=self._figures(metric, means),
                )
        return facts

    def _scatter(self, table: pd.DataFrame) -> str:
        """None stands out from peers that are spread evenly, which must not pass for their being alike."""
        if self.earlier or table.empty or table["moved"].any():
            return ""
        spreads = []
        for key, rows in table.groupby(level=0):
            metric, lowest, highest = self.by_key[str(key)], rows["lowest"], rows["highest"]
            is_wide = changes.moved(lowest, highest, metric, 2 * changes.ODD)
            spreads.append(rows.assign(size=self.size(lowest, highest, metric))[is_wide])
        if (wide := pd.concat(spreads)).empty:
            return ""
        widest = wide.nlargest(1, "size")
        metric = self.by_key[widest.index[0][0]]
        ends = {end: format_value(widest[end].iloc[0], metric.unit) for end in ("lowest", "highest")}
        return _(_SCATTERED, metric=metric.title, **ends)

    def _words(self, metric: Metric, means: Means) -> dict[str, str]:
        before, after = means["before"], means["after"]
        values = {"before": before, "after": after, "amount": abs(after - before)}
        words = {key: format_value(value, metric.unit) for key, value in values.items()}
        if metric.unit == "%":
            # It is the difference of the figures as shown, so that the sentence adds up.
            words["amount"] = _("{size:.1f} points", size=abs(round(after, 1) - round(before, 1)))
        return {"metric": metric.title, **words}

    def _figures(self, metric: Metric, means: Means) -> dict[str, Figure]:
        periods = self._periods
        titles = {"after": _("mean {metric} over {period}", metric=metric.title, period=periods["period"])}
        if self.earlier:
            titles["before"] = _(
                "mean {metric} over {period}", metric=metric.title, period=periods["earlier"]
            )
        else:
            titles["before"] = _("median {metric} of similar instances", metric=metric.title)
        return {
            key: Figure(title=titles[key], value=means[key], unit=metric.unit) for key in ("before", "after")
        }

    def _direction(self, means: Means) -> Literal["rise", "fall"] | None:
        """An instance that is compared with others has not itself risen or fallen."""
        if not (self.earlier and means["moved"]) or pd.notna(means["members"]):
            return None
        return "rise" if pd.notna(means["peak"]) else _sign(means)

    def _change(self, row: Row, means: Means) -> str:
        metric = self.by_key[row["metric_type"]]
        words = self._words(metric, means)
        if not self.earlier:
            message = _AMONG_PEERS
        elif pd.notna(means["peak"]):
            message = _BURST
            words |= {key: format_value(means[key], metric.unit) for key in ("peak", "peak_before")}
        elif pd.notna(means["members"]):
            message = _REPLACING if means["replaced"] else _JOINING
        else:
            message = _OF_INSTANCE[self._direction(means)]
        if not row["began"]:
            return _(message, **words)
        time = self.context.time(datetime.fromisoformat(row["began"]))
        return sentences(_(message, **words), _("Began at about {time}.", time=time))


def _least(metric: Metric, moves: int) -> str:
    """This words a multiple of the least change that counts."""
    size = moves * metric.noise
    if metric.unit == "%":
        return _("1 point") if size == 1 else _("{size:g} points", size=size)
    size_in_unit = format_threshold(size, metric.unit)
    return _("{size} and a factor of {ratio}", size=size_in_unit, ratio=changes.LEAST_RATIO)


def _sign(means: Means) -> Literal["rise", "fall"]:
    return "rise" if means["after"] > means["before"] else "fall"


def _counts(table: pd.DataFrame) -> tuple[int, int]:
    """This counts the instances that moved, and those that were compared."""
    ids = table.index.get_level_values(1)
    return ids[table["moved"]].nunique(), ids.nunique()


def _uncompared(no_data: Sequence[NoData]) -> str:
    return _("{count:,} could not be compared.", count=len(no_data)) if no_data else ""
