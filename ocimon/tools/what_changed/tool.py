"""This module chooses the windows of `what_changed`, compares them, and charts the changes."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

import pandas as pd
from pydantic import Field

from ocimon.analysis import changes
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.catalog.kinds import AnyMetricType
from ocimon.catalog.metric import LIVE_METRICS
from ocimon.catalog.nouns import _
from ocimon.core.errors import InputError
from ocimon.core.i18n import listed
from ocimon.core.times import DAY, HOUR, RETENTION, Window
from ocimon.metrics.snapshot import Provenance
from ocimon.tools.kit.arguments import Period
from ocimon.tools.kit.charts import MOST_LINES, read_chart
from ocimon.tools.kit.comparisons import Comparison, as_kept, beginnings, with_earlier, with_peers
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.kinds import KindScope, of_any_kind
from ocimon.tools.kit.numbers import QUOTED, format_value
from ocimon.tools.kit.reasons import explain_missing, hypervisor_notes
from ocimon.tools.kit.result import Chart, Level, Mark, NoData, Result, Row, iso
from ocimon.tools.kit.statements import not_judged, with_asides
from ocimon.tools.kit.tool import Tool
from ocimon.tools.what_changed.wording import ChangeWording

_SHIFTS = {"yesterday": DAY, "last_week": 7 * DAY}


class ChangeQuery(Period, KindScope):
    metric_type: AnyMetricType | None = Field(None, description=f"Default: {', '.join(LIVE_METRICS)}.")
    against: Literal["before", "yesterday", "last_week", "peers"] = Field(
        "before", description="Default: just before the window. peers: finds the odd one out."
    )
    limit: int | None = Field(None, ge=1, description="Most rows.")


@of_any_kind
def what_changed(query: ChangeQuery, context: Context) -> Result:
    """Which instances moved most and since when, and the scope's mean before and after.

    Default window: the page's, or 1h.
    """
    window, earlier = _windows(query, context)
    span = Window(earlier.start if earlier else window.start, window.end)
    metrics = [query.metric] if query.metric_type else query.resource_kind.main_metrics
    selection = context.select(query, span).having(metrics[0])
    if earlier:
        if any(instance.pool_id for instance in selection.instances):
            context.include_departed(earlier, mates_of=selection.instances)
        compared = [with_earlier(context.snapshot, m, window, earlier, selection.instances) for m in metrics]
    else:
        chosen = bool(query.instances or query.tag or query.within == "previous")
        as_one = chosen and len(selection.instances) >= changes.LEAST_PEERS
        if not as_one and query.kind == INSTANCE:
            context.include_departed(window)
        compared = [
            with_peers(context.snapshot, m, window, selection.instances, as_one=as_one) for m in metrics
        ]
        # An odd one out has often been so for longer than the window.
        span = Window(max(window.start - DAY, context.snapshot.as_of - RETENTION), window.end)
    read = Provenance.combine(compared)
    context.require_some(read, selection.instances)

    wording = ChangeWording(context, metrics, window, earlier)
    tables = {
        c.metric.key: c.table.assign(size=wording.size(c.table["before"], c.table["after"], c.metric))
        for c in compared
    }
    table = pd.concat(tables).dropna(subset=["before", "after"])
    table["change"] = table["after"] - table["before"]
    table = table.sort_values(["moved", "size"], ascending=False)
    shown = table if selection.named or query.within == "previous" else table[table["moved"]]
    rows = _rows(wording, shown[: query.limit], span)
    ids = table.index.get_level_values(1)
    no_data = _uncompared(wording, selection.other_than(set(ids)), compared[0])
    silent = compared[0].fell_silent
    moves = list(zip(rows, shown[: query.limit].to_dict("records"), strict=True))
    # The largest of the rest show how near the call was, and a small scope has a fact for each instance.
    rest = (
        table[len(shown) :][: None if selection.is_small else QUOTED]
        if len(shown) == len(rows)
        else table[:0]
    )
    stated = [*moves, *zip(_rows(wording, rest, span), rest.to_dict("records"), strict=True)]
    sizes = table["size"].sort_values(ascending=False).tolist()
    return context.result(
        wording.summary(table, moves, no_data, silent),
        headline=wording.headline(table, no_data, silent),
        facts=with_asides(wording.facts(stated, sizes), wording.silences(silent), not_judged(no_data)),
        selection=selection,
        read=read,
        until=window.end,
        read_as=wording.read_as(),
        total=len(shown),
        rows=rows,
        no_data=no_data,
        rules=wording.rules(),
        notes=hypervisor_notes(context, read, (row["id"] for row in rows)),
        columns=wording.columns(rows),
        charts=[chart for metric in metrics for chart in _chart(wording, metric, rows, span)],
    )


def _windows(query: ChangeQuery, context: Context) -> tuple[Window, Window | None]:
    """This gives the window, and the earlier one to compare it with, which is None for peers."""
    window = as_kept(context.window_or_page(query, HOUR), context.snapshot.as_of)
    if query.against == "peers":
        return window, None
    earlier = Window.ending(window.start, window.length)
    if shift := _SHIFTS.get(query.against):
        if window.length > shift + HOUR and (query.window or query.start):
            cause = _("The window overlaps the one to compare it with.")
            raise InputError(cause, _("Shorten it, or compare with the time before."))
        window = Window.ending(window.end, min(window.length, shift))
        # By the asker's clock, so that the hours match across a change to summer time.
        end = (window.end.astimezone(context.view.zone) - shift).astimezone(UTC)
        earlier = Window.ending(end, window.length)
    if earlier.start < context.snapshot.as_of - RETENTION:
        days = RETENTION.days
        cause = _("The time to compare with is older than the {days} days that OCI keeps.", days=days)
        raise InputError(cause, _("Choose a shorter or later window."))
    return window, earlier


def _rows(wording: ChangeWording, shown: pd.DataFrame, span: Window) -> list[Row]:
    context, metrics = wording.context, wording.by_key
    began = {
        key: beginnings(context.snapshot, metrics[str(key)], moves.droplevel(0), wording.window, span.start)
        for key, moves in shown[shown["moved"]].groupby(level=0)
    }
    return [
        context.row(
            context.fleet.resources[ocid],
            metric_type=key,
            metric=metrics[key].title,
            **{name: row[name] for name in ("before", "after", "change", "moved")},
            began=iso(began.get(key, {}).get(ocid)),
            peak=None if pd.isna(row["peak"]) else row["peak"],
            remark=wording.remark(metrics[key], row),
            **wording.cells(metrics[key], row),
        )
        for (key, ocid), row in zip(shown.index, shown.to_dict("records"), strict=True)
    ]


def _uncompared(wording: ChangeWording, instances: Sequence[Resource], first: Comparison) -> list[NoData]:
    heard = set(first.table["after"].dropna().index) - first.unread
    context, silent = wording.context, [instance for instance in instances if instance.id not in heard]
    reason = _("no data in the earlier period") if wording.earlier else _("too few similar instances")
    unmatched = [context.no_data(instance, reason) for instance in instances if instance.id in heard]
    return explain_missing(context, first.metric, silent, first, wording.window) + unmatched


def _chart(wording: ChangeWording, metric: Metric, rows: Sequence[Row], span: Window) -> list[Chart]:
    context, window, earlier = wording.context, wording.window, wording.earlier
    leaders = [row for row in rows if row["metric_type"] == metric.key][:MOST_LINES]
    if not leaders:
        return []
    top, ids = leaders[0], [row["id"] for row in leaders]
    marks = [Mark(label=_("Asked about"), start=window.start, end=window.end)]
    if earlier and earlier.end < window.start:
        marks.append(Mark(label=wording.titles["before"], start=earlier.start, end=earlier.end))
    marks += [Mark(label=row["label"], start=row["began"]) for row in leaders if row["began"]]
    levels = [
        Level(value=top[key], label=f"{listed([top['label'], title])}: {format_value(top[key], metric.unit)}")
        for key, title in wording.titles.items()
    ]
    if starts := [datetime.fromisoformat(row["began"]) for row in leaders if row["began"]]:
        span = Window(min(span.start, *starts), span.end)
    return [read_chart(context, metric, span, ids, levels=levels, marks=marks)]


_VERSUS = "(with|compare to|compared to|vs|vs.|versus|against|than|different from)"
WHAT_CHANGED = Tool(
    what_changed,
    words={
        "": """change, changing, happen, different, move, who changed (|the )most,
        変化, 変更点, 変わ(っ|り|る), 変動, 何(が|か)(起き|起こっ|あっ)""",
        "against=yesterday": f"{_VERSUS} yesterday, 昨日(と比べ|に比べ|と比較|との比較|と違う)",
        "against=last_week": f"{_VERSUS} last week, 先週(と比べ|に比べ|と比較|との比較|と違う)",
        "against=peers": """odd one out, outlier, (|its |their |from its |from their )peers, stand(|s) out,
        仲間(外れ|はずれ), 外れ値, (他|ほか)と(違う|比べ)""",
    },
    asides="""when, recent, recently, lately, deploy, deployment, release, rollout,
        いつ, 最近, さっき, デプロイ, リリース""",
    outranks=["triage"],
    implied={"order": ["desc"]},
)
