"""This tool advises each instance's size, and totals the savings."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from ocimon.analysis import sizing
from ocimon.analysis.prices import LIST_PRICES, Prices, PriceSettings, load_prices
from ocimon.analysis.sizing import Advice, Demand
from ocimon.analysis.usage import settled
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import CPU, GPU, MEMORY
from ocimon.core.i18n import N_, _, pgettext, sentences
from ocimon.core.times import Window
from ocimon.metrics.history import history
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.baselines import with_pool_mates
from ocimon.tools.kit.charts import chart_of
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.grouping import Grouping, group_columns, groups_of
from ocimon.tools.kit.numbers import QUOTED
from ocimon.tools.kit.reasons import explain_missing, first_reasons, unjudged
from ocimon.tools.kit.result import Chart, Column, Fact, Level, Mark, Result, Row
from ocimon.tools.kit.statements import not_judged, with_asides
from ocimon.tools.kit.tool import Tool
from ocimon.tools.rightsize import wording
from ocimon.tools.rightsize.peaks import read_demands


class SizingQuery(Grouping, Scope):
    verdict: Literal["shrink", "idle", "undersized"] | None = Field(None, description="Default: all three.")


def rightsize(query: SizingQuery, context: Context) -> Result:
    """Which instances can shrink, are idle or are undersized, with new sizes and savings, from 35 days of
    peaks. Use exclude for standbys.
    """
    prices = load_prices(PriceSettings.load().prices)
    window = settled(context.snapshot.as_of, sizing.HISTORY)
    # Selecting for the whole window would look for every member that the pools have had.
    if churns := context.snapshot.churning():
        context.include_departed(window, besides=churns)
    selection = context.select(query, None if churns else window)
    everyone = with_pool_mates(context, selection.running, window)
    snapshot = context.snapshot
    read = read_demands(snapshot, window, everyone)
    demands = read.demands

    rows, no_data, dataless = [], [], []
    for instance in context.with_group_names(selection.expected):
        demand = demands.get(instance.id)
        if not (instance.running and instance.monitoring) or instance.id in read.unread:
            dataless.append(instance)
        elif instance.shape and GPU.applies_to(instance):
            no_data.append(context.no_data(instance, _("its work is on a GPU, which sizing does not weigh")))
        elif demand is None or demand.hours < sizing.LEAST_HOURS:
            no_data.append(context.no_data(instance, wording.too_little_history(instance, demand)))
        elif not (instance.id in read.reported_lately or instance.pool_id):
            dataless.append(instance)  # What it did weeks ago says nothing of what it needs now.
        elif row := _row(context, instance, demand, prices):
            rows.append(row)
        else:
            reason = _("{shape} is not a flexible shape with a known price", shape=instance.shape)
            no_data.append(context.no_data(instance, reason))
    no_data += explain_missing(context, CPU, dataless, read, Window(snapshot.as_of, snapshot.as_of))

    rows.sort(key=lambda row: (-(row["monthly_saving"] or 0), row["verdict"] == "keep", row["label"]))
    listed = [row for row in rows if _is_wanted(row, query.verdict, selection.named)]
    if rows:
        counts = sentences(*wording.verdict_counts(listed, len(rows), prices.currency, query.verdict))
        is_one = selection.named and len(listed) == len(rows) == 1
        summary = [*(wording.advice_for_one(listed[0]) if is_one else [counts]), unjudged(no_data)]
    else:
        counts = _("No instance has the history and the shape to be sized.")
        summary = [counts, first_reasons(no_data)]
    totals = wording.total_facts(listed, selection.words)
    if query.group_by:
        groups = _grouped(context, query, listed)
        shown = [{"group": g, "count": len(of), "monthly_saving": _saving(of)} for g, of in groups.items()]
        facts = with_asides(wording.group_facts(groups), totals, not_judged(no_data))
    else:
        shown, stated = listed, rows if selection.is_small and not query.verdict else listed
        # What is undersized saves nothing, so a few go first or none would fit.
        first = [row for row in stated if row["verdict"] == "undersized"][:QUOTED]
        stated = [*first, *(row for row in stated if row not in first)]
        facts = with_asides(wording.instance_facts(context, stated, demands), totals, not_judged(no_data))
    figures = wording.total_figures(listed, len(rows), prices.currency, query.verdict)
    title = _("Saving ({currency} a month, estimate)", currency=prices.currency)
    saving = Column(key="monthly_saving", title=title, kind="number", decimals=2)
    charts = _charts(context, listed[0], window) if listed and not query.group_by else []
    return context.result(
        sentences(*summary),
        headline=Fact(text=sentences(counts, unjudged(no_data)), figures=figures),
        facts=facts,
        selection=selection,
        read=read,
        read_as=_("Sizes from up to {days} days of hourly peaks", days=sizing.HISTORY.days),
        rows=shown,
        no_data=no_data,
        rules=[wording.sizing_rule()],
        notes=[
            *wording.notes(listed, own_prices=prices is not LIST_PRICES),
            *wording.churn_notes(read.churning),
        ],
        columns=[*group_columns(context, query), saving] if query.group_by else _columns(context, saving),
        charts=charts,
    )


def _row(context: Context, instance: Resource, demand: Demand, prices: Prices) -> Row | None:
    """Any shape can be idle or undersized, but only one whose sizes and price are known gets a new size."""
    price, share = prices.of(instance.shape), instance.baseline or 1
    advice: Advice | None = None
    cost = saving = None
    if price and instance.ocpus and instance.memory_gb:
        advice = sizing.advise(demand, instance.ocpus, instance.memory_gb, instance.baseline)
        cost = round(price.monthly(instance.ocpus * share, instance.memory_gb), 2)
        ocpus, memory_gb = instance.ocpus - advice.ocpus, instance.memory_gb - advice.memory_gb
        saving = round(price.monthly(ocpus * share, memory_gb), 2)
    if not (verdict := advice.verdict if advice else sizing.condition(demand)):
        return None
    money = f"{prices.currency} {cost:,.2f}" if cost else ""
    return context.row(
        instance,
        verdict=verdict,
        advice=_(wording.VERDICTS[verdict]),
        shape=instance.shape,
        pool=instance.pool,
        ocpus=instance.ocpus,
        new_ocpus=advice and advice.ocpus,
        memory_gb=instance.memory_gb,
        new_memory_gb=advice and advice.memory_gb,
        cpu_peak=demand.cpu_peak,
        memory_peak=demand.memory_peak,
        days=demand.days,
        monthly_cost=cost,
        monthly_saving=saving,
        currency=prices.currency,
        working=sentences(*wording.reasoning(instance, demand, advice, money)),
    )


def _is_wanted(row: Row, verdict: str | None, named: bool) -> bool:
    if verdict == "shrink":
        return bool(row["monthly_saving"])
    return bool(row["verdict"] == verdict if verdict else named or row["verdict"] != "keep")


def _saving(rows: Sequence[Row]) -> float:
    return float(round(sum(row["monthly_saving"] or 0 for row in rows), 2))


def _grouped(context: Context, grouping: Grouping, rows: Sequence[Row]) -> dict[str, list[Row]]:
    """The group that saves most comes first."""
    by_id = {row["id"]: row for row in rows}
    members = groups_of(context, grouping, context.fleet.of(by_id))
    groups = {name: [by_id[instance.id] for instance in members[name]] for name in members}
    return dict(sorted(groups.items(), key=lambda group: (-_saving(group[1]), group[0])))


def _columns(context: Context, saving: Column) -> list[Column]:
    sizes = {
        "ocpus": _("OCPUs"),
        "new_ocpus": _("New OCPUs"),
        "memory_gb": "GB",
        "new_memory_gb": _("New GB"),
    }
    return [
        context.column("instance"),
        Column(key="advice", title=_("Advice")),
        *(Column(key=key, title=title, kind="number", decimals=0) for key, title in sizes.items()),
        saving,
        Column(key="working", title=pgettext("column", "Working")),
    ]


def _charts(context: Context, row: Row, window: Window) -> list[Chart]:
    """The charts show CPU and memory, with each peak marked and the new size as a share of the old."""
    instance, charts = context.fleet.instances[row["id"]], []
    start = max(window.start, instance.resized or instance.created or window.start)
    shown = Window(start, context.snapshot.as_of)
    for metric, size, unit in ((CPU, "ocpus", "OCPU"), (MEMORY, "memory_gb", "GB")):
        past = history(context.snapshot, metric, shown, [instance])
        peak, new = row[f"{metric.key}_peak"], row[f"new_{size}"]
        peaks = past.highest[instance.id]
        label = _("Peak {peak:.1f}%", peak=peak)
        levels = [Level(value=peak, label=label)]
        if new and new < row[size]:
            resized = _("New size: {size:g} {unit}", size=new, unit=unit)
            levels.append(Level(value=100 * new / row[size], label=resized))
        marks = [Mark(label=label, start=time) for time in peaks.index[peaks == peak][-1:]]
        charts.append(chart_of(context, past, [instance.id], levels=levels, marks=marks))
    return charts


RIGHTSIZE = Tool(
    rightsize,
    starters=[(5, N_("What can shrink?"))],
    words={
        "": "right(|-| )(size|sizing), ライトサイジング",
        "verdict=shrink": """shrink, shrunk, downsize, downsizing, over(|-)(sized|provisioned), too big,
        smaller, under(|-)(utilized|utilised|used), waste, wasting, save, saving, scale down,
        (cut|reduce|lower) cost, 縮小, ダウンサイズ, サイズダウン, スケールダウン, 削減, 節約, 無駄, 過剰,
        オーバースペック, 小さくでき(|る)""",
        "verdict=idle": "idle, アイドル(|状態), 遊休, 使われていない, 遊んで",
        "verdict=undersized": "under(|-)(sized|provisioned), too small, スペック(不足|足りてない|が足りない)",
    },
    asides="money, cost, candidate, recommendation, where, why, spend, spent, なぜ, コスト, 費用, 候補",
)
