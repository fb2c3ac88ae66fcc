"""This module builds the heat map: instances by time, grouped by compartment, in a fixed number of cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from itertools import accumulate
from unicodedata import east_asian_width

import numpy as np
import pandas as pd

from ocimon.catalog.entries import Metric
from ocimon.core.i18n import _
from ocimon.metrics.history import history
from ocimon.tools.kit.arguments import PlainScope
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import format_duration
from ocimon.tools.kit.reasons import explain_missing
from ocimon.tools.kit.result import Result
from ocimon.ui.views.fleet_data import highest_in, page_window
from ocimon.ui.widgets.chart_data import milliseconds
from ocimon.ui.widgets.specs import Spec, heat_layers, with_datasets

MOST_ROWS = 72
MOST_COLUMNS = 60
ROW_HEIGHT = 13
_MOST_GROUPS = 36
_NAME_WIDTH, _GROUP_WIDTH = 24, 48
"""A label has room for this many narrow characters."""


@dataclass(frozen=True)
class HeatMap:
    title: str
    lanes: pd.DataFrame
    """A lane is a row of the map, with its group and label."""
    cells: pd.DataFrame
    """A cell holds the highest value among its row's instances, and whose that is."""
    result: Result

    @property
    def rows(self) -> pd.DataFrame:
        return self.cells

    @property
    def row_count(self) -> int:
        return len(self.lanes) + self.lanes["group"].nunique()


def heat_map(context: Context, metric: Metric) -> HeatMap:
    window = page_window(context)
    selection = context.select(PlainScope(), window)
    past = history(context.snapshot, metric, window, selection.instances)
    peaks, step = highest_in(past, MOST_COLUMNS)
    peaks = peaks.dropna(axis=1, how="all")
    no_data = explain_missing(context, metric, selection.other_than(peaks.columns), past, window)
    result = context.result("", selection=selection, read=past, no_data=no_data)
    title = _("{metric}, max per {step}", metric=capitalized(metric.title), step=format_duration(step))
    if peaks.empty:
        return HeatMap(title, pd.DataFrame(), pd.DataFrame(), result)

    values, labels = peaks.to_numpy(), np.array([context.fleet.labels[ocid] for ocid in peaks.columns])
    # By mean and peak together, so that both the steadily busy and the briefly saturated come first.
    heat = np.nanmean(values, axis=0) + np.nanmax(values, axis=0)
    groups = _groups([context.fleet.instances[ocid].compartment for ocid in peaks.columns])
    ends = milliseconds(peaks.index).to_numpy()
    starts = np.maximum(ends - step.total_seconds() * 1000, [0, *ends[:-1]])
    lanes, cells = [], []
    for row, (group, members) in enumerate(_lanes(groups, heat)):
        more = f" +{len(members) - 1:,}" if len(members) > 1 else ""
        lanes.append((row, group, f"{labels[members[0]]}{more}"))
        hottest = members[np.nan_to_num(values[:, members], nan=-1).argmax(axis=1)]
        value = values[np.arange(len(values)), hottest]
        who = {"who": labels[hottest], "id": peaks.columns[hottest]}
        cells.append(pd.DataFrame({"row": row, "from": starts, "to": ends, "value": value, **who}))
    return HeatMap(
        title,
        pd.DataFrame(lanes, columns=["row", "group", "label"]),
        pd.concat(cells, ignore_index=True).dropna(),
        result,
    )


def _groups(paths: Sequence[str]) -> "pd.Series[str]":
    """Groups are compartments. Too many give way to their parents, and then the smallest are merged."""
    groups = pd.Series(paths)
    for depth in range(groups.str.count("/").max(), 0, -1):
        if groups.nunique() > _MOST_GROUPS:
            groups = groups.str.split("/").str[:depth].str.join("/")
    return groups.where(groups.isin(groups.value_counts().index[:_MOST_GROUPS]), _("(others)"))


def _lanes(groups: "pd.Series[str]", heat: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """The group with the hottest instance is first.

    Rows grow geometrically down a group: its hottest instances stand alone, and the quiet ones share.
    """
    lanes, spare = [], MOST_ROWS - groups.nunique()
    by_name = sorted(groups.groupby(groups).indices.items())
    for group, positions in sorted(by_name, key=lambda pair: -heat[pair[1]].max()):
        members = np.asarray(positions)[np.argsort(-heat[positions], kind="stable")]
        count = len(members)
        rows = count if len(groups) <= MOST_ROWS else min(count, 1 + spare * count // len(groups))
        sizes = np.geomspace(1, count - rows + 1, rows)[:-1].astype(int)
        lanes += [(str(group), lane) for lane in np.split(members, sizes + np.arange(rows - 1))]
    return lanes


def shortened(names: Sequence[str], width: int) -> list[str]:
    """Long names lose their middle. The end keeps most room, unless another cut tells more apart."""

    def fitting(text: str, room: int) -> str:
        widths = accumulate(2 if east_asian_width(character) in "WF" else 1 for character in text)
        return text[: sum(taken <= room for taken in widths)]

    def cut(name: str, head: int) -> str:
        if fitting(name, width) == name:
            return name
        return f"{fitting(name, head)}…{fitting(name[::-1], width - head - 1)[::-1]}"

    heads = sorted(range(width - 1), key=lambda head: abs(head - width // 3))
    return max(([cut(name, head) for name in names] for head in heads), key=lambda cuts: len(set(cuts)))


def heat_spec(heat: HeatMap, zone: tzinfo) -> Spec:
    """Each group's name has a row of its own, which leaves a phone's width to the cells."""
    rows = heat.lanes["row"] + pd.factorize(heat.lanes["group"])[0] + 1
    groups = heat.lanes.assign(row=rows - 1).drop_duplicates("group")[["row", "group"]]
    cells = heat.cells.drop(columns="id").assign(row=heat.cells["row"].map(rows))
    names = heat.lanes["label"]
    datasets = {
        "cells": cells.rename_axis("cell").reset_index(),
        "lanes": pd.DataFrame({"row": rows, "label": names, "short": shortened(list(names), _NAME_WIDTH)}),
        "groups": groups.assign(short=shortened(list(groups["group"]), _GROUP_WIDTH)),
    }
    return with_datasets(heat_layers(heat.row_count, zone is UTC), datasets)
