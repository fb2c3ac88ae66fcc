"""This module words the answers of `what_changed`."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from ocimon.analysis import changes
from ocimon.catalog.metric import Metric
from ocimon.core.i18n import N_, _, all_of, pgettext, sentences
from ocimon.core.times import Window
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED, count_instances, format_threshold, format_value
from ocimon.tools.kit.result import Column, NoData, Row

# The keys are whether the answer is about one instance, and whether any moved.
_AGAINST_EARLIER = {
    (True, True): N_("{label} changed over {period}, against {earlier}."),
    (True, False): N_("{label} did not change much over {period}, against {earlier}."),
    (False, True): N_("{moved:,} of {instances} changed over {period}, against {earlier}."),
    (False, False): N_("None of {instances} changed over {period}, against {earlier}."),
}
_AGAINST_PEERS = {
    (True, True): N_("{label} stood out from similar ones over {period}."),
    (True, False): N_("{label} did not stand out from similar ones over {period}."),
    (False, True): N_("{moved:,} of {instances} stood out from similar ones over {period}."),
    (False, False): N_("None of {instances} stood out from similar ones over {period}."),
}


@dataclass(frozen=True)
class ChangeWording:
    context: Context
    metrics: Sequence[Metric]
    """They all have the same unit."""
    window: Window
    earlier: Window | None
    """It is None when the comparison is with peers."""

    @property
    def titles(self) -> dict[str, str]:
        """These name the two means that a row compares, by their keys."""
        if self.earlier:
            return {"before": pgettext("compared", "before"), "after": pgettext("compared", "after")}
        return {"before": pgettext("compared", "peers"), "after": _("mean")}

    def value(self, number: float) -> str:
        return format_value(number, self.metrics[0].unit)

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
        self, rows: Sequence[Row], moved: int, compared: int, no_data: Sequence[NoData], silent: Sequence[str]
    ) -> str:
        if not compared and len(no_data) == 1:
            return _("{label} cannot be compared: {reason}.", **no_data[0].model_dump())
        labels = self.context.some_labels(silent)
        return sentences(
            self._headline(moved, compared, rows),
            *map(self._change, rows[:QUOTED]),
            _("{count:,} stopped reporting: {labels}.", count=len(silent), labels=labels) if silent else "",
            _("{count:,} could not be compared.", count=len(no_data)) if no_data else "",
        )

    def remark(self, row: Mapping[Hashable, Any]) -> str:
        if pd.notna(row["peak"]):
            peak, before = self.value(row["peak"]), self.value(row["peak_before"])
            return _("peaked at {peak}, against {before} before", peak=peak, before=before)
        if pd.isna(row["members"]):
            return ""
        count = int(row["members"])
        if not self.earlier:
            return _("in a group of {count}", count=count)
        if row["replaced"]:
            return _("new pool member, against the {count} replaced", count=count)
        return _("new pool member, against the {count} already there", count=count)

    def rule(self) -> str:
        if self.earlier:
            return _(
                "A change is a mean that moved by {move} or more, or a peak {burst} above the earlier one.",
                move=self._amount(1),
                burst=self._amount(changes.BURST),
            )
        return _(
            "An odd one out is {distance} or more from its group's median, and {spreads} times as far from "
            "it as is typical there.",
            distance=self._amount(changes.ODD),
            spreads=changes.ODD_SPREADS,
        )

    def columns(self) -> list[Column]:
        numbers, unit = self.titles | {"change": _("difference")}, self.metrics[0].unit
        return [
            self.context.column("instance"),
            Column(key="metric", title=_("Metric")),
            *(Column(key=k, title=capitalized(t), kind="number", unit=unit) for k, t in numbers.items()),
            Column(key="began", title=pgettext("column", "Began"), kind="time"),
            Column(key="remark", title=_("Remark")),
        ]

    def _amount(self, least_moves: int) -> str:
        unit, ratio = self.metrics[0].unit, changes.LEAST_RATIO
        size = least_moves * changes.LEAST_MOVE[unit]
        if unit == "%":
            return _("{size:g} points", size=size)
        return _("{size} and a factor of {ratio}", size=format_threshold(size, unit), ratio=ratio)

    def _headline(self, moved: int, compared: int, rows: Sequence[Row]) -> str:
        if not compared:
            return _("There is nothing to compare for {period}.", **self._periods)
        label = rows[0]["label"] if compared == 1 and rows else None
        message = (_AGAINST_EARLIER if self.earlier else _AGAINST_PEERS)[label is not None, moved > 0]
        return _(message, label=label, moved=moved, instances=count_instances(compared), **self._periods)

    def _change(self, row: Row) -> str:
        means = {key: self.value(row[key]) for key in ("before", "after")}
        if row["peak"] is not None:
            change = row["remark"]
        elif self.earlier:
            change = _("mean {before} → {after}", **means)
        else:
            change = _("mean {after}, peers {before}", **means)
        values = {"label": row["label"], "metric": row["metric"], "change": change}
        if row["began"]:
            time = self.context.time(datetime.fromisoformat(row["began"]))
            return _("{label} {metric}: {change}, from {time}.", time=time, **values)
        return _("{label} {metric}: {change}.", **values)
