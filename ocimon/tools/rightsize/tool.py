"""This tool advises each instance's size, and totals the spend and the savings."""

from typing import Literal

from pydantic import Field

from ocimon.analysis import billing, sizing
from ocimon.analysis.prices import PriceSettings, load_prices
from ocimon.analysis.usage import settled
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import CPU, MEMORY
from ocimon.core.i18n import N_, _, pgettext, sentences
from ocimon.core.times import Window
from ocimon.metrics.history import history
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.charts import chart_of
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.grouping import Grouping, group_columns
from ocimon.tools.kit.numbers import QUOTED
from ocimon.tools.kit.result import Chart, Column, Level, Mark, Result, Row
from ocimon.tools.kit.statements import not_judged, with_asides
from ocimon.tools.kit.tool import Tool
from ocimon.tools.rightsize import wording
from ocimon.tools.rightsize.judging import judge
from ocimon.tools.rightsize.totals import by_group, totals, with_verdict

_LISTED = {
    None: ("shrink", "idle", "undersized"),
    "shrink": ("shrink", "idle"),  # Whoever asks what can be smaller must also hear what can go.
    "idle": ("idle",),
    "undersized": ("undersized",),
}


class SizingQuery(Grouping, Scope):
    verdict: Literal["shrink", "idle", "undersized"] | None = Field(None, description="Default: all three.")
    standbys: Literal["include"] | None = Field(None, description="Default: left out.")


def rightsize(query: SizingQuery, context: Context) -> Result:
    """Which instances can shrink, are idle or are undersized, with new sizes, savings and estimated spend."""
    prices = load_prices(PriceSettings.load().prices)
    currency, window = prices.currency, settled(context.snapshot.as_of, sizing.HISTORY)
    # Selecting for the whole window would look for every member that the pools have had.
    if churns := context.snapshot.churning():
        context.include_departed(window, besides=churns)
    selection = context.select(query, None if churns else window)
    judged = judge(context, selection, window, prices, standbys=bool(query.standbys))
    billed = [judged.instances.get(one.id, one) for one in selection.instances if billing.is_billed(one)]
    wanted = (*_LISTED[query.verdict], *(["keep"] if selection.named and not query.verdict else []))
    listed = [row for row in judged.rows if row["verdict"] in wanted]
    total = totals(billed, listed, judged.bills, currency)
    if query.group_by:
        shown = by_group(context, query, billed, listed, judged.bills, currency)
        facts, columns = wording.group_facts(shown), _group_columns(context, query, currency)
    else:
        shown, stated = listed, judged.rows if selection.is_small and not query.verdict else listed
        # What is undersized saves nothing, so a few go first or none would fit.
        first = with_verdict(stated, "undersized")[:QUOTED]
        stated = [*first, *(row for row in stated if row not in first)]
        facts = wording.instance_facts(context, stated, judged.demands)
        columns = _columns(context, currency, any(row["decision"] for row in listed))
    headline = wording.headline(judged, total, query.verdict)
    summary = wording.summary(judged, headline, selection.named, is_listed=bool(listed))
    spend = wording.spend(total) if billed and not query.verdict else ""
    charted = listed[0] if listed and not query.group_by else None
    return context.result(
        sentences(spend, summary),
        headline=headline,
        facts=with_asides(
            facts,
            wording.total_facts(listed, total, selection.words),
            wording.left_out_facts(judged),
            not_judged(judged.no_data),
        ),
        selection=selection,
        read=judged.read,
        caveats=judged.caveats,
        read_as=_("Sizes from up to {days} days of hourly peaks", days=sizing.HISTORY.days),
        rows=shown,
        totals=total,
        no_data=judged.no_data,
        left_out=[*judged.standbys, *judged.rejected],
        rules=[wording.sizing_rule()],
        notes=[wording.price_basis(prices), *wording.notes(listed, billed), *judged.notes],
        columns=columns,
        charts=_charts(context, judged.instances[charted["id"]], charted, window) if charted else [],
    )


def _money(key: str, title: str) -> Column:
    return Column(key=key, title=title, kind="number", decimals=2)


def _counts(**titles: str) -> list[Column]:
    return [Column(key=key, title=title, kind="number", decimals=0) for key, title in titles.items()]


def _columns(context: Context, currency: str, has_decisions: bool) -> list[Column]:
    return [
        context.column("instance"),
        Column(key="advice", title=_("Advice")),
        *_counts(ocpus=_("OCPUs"), new_ocpus=_("New OCPUs"), memory_gb="GB", new_memory_gb=_("New GB")),
        _money("monthly_saving", _("Saving ({currency} a month, estimate)", currency=currency)),
        *([Column(key="decided", title=_("Decision"))] if has_decisions else []),
        Column(key="working", title=pgettext("column", "Working")),
    ]


def _group_columns(context: Context, query: SizingQuery, currency: str) -> list[Column]:
    group, count = group_columns(context, query)
    by_verdict = {
        "shrink": [*_counts(shrink=_("Can shrink")), _money("shrink_saving", _("Saved by shrinking"))],
        "idle": [*_counts(idle=_("Idle")), _money("stop_saving", _("Saved by stopping"))],
        "undersized": _counts(undersized=_("Undersized")),
    }
    return [
        group,
        *_counts(instances=count.title),
        _money("monthly_cost", _("Spend ({currency} a month)", currency=currency)),
        *(column for verdict in _LISTED[query.verdict] for column in by_verdict[verdict]),
        _money("monthly_saving", _("Saving ({currency} a month, estimate)", currency=currency)),
        _money("yearly_saving", _("Saving ({currency} a year)", currency=currency)),
    ]


def _charts(context: Context, instance: Resource, row: Row, window: Window) -> list[Chart]:
    """The charts show CPU and memory, with each peak marked and the new size as a share of the old."""
    charts = []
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
        "": "right(|-| )(size|sizing), estimated (spend|cost), ライトサイジング, 概算(費用|コスト)",
        "standbys=include": "(including|include|with) standby(|s), 待機系(も|を)含め(|て)",
        "verdict=shrink": """shrink, shrunk, downsize, downsizing, over(|-)(sized|provisioned), too big,
        smaller, under(|-)(utilized|utilised|used), waste, wasting, save, saving, scale down,
        (save|savings) (per|a|each) (month|year),
        (cut|reduce|lower) cost, 縮小, ダウンサイズ, サイズダウン, スケールダウン, 削減, 節約, 無駄, 過剰,
        オーバースペック, 小さくでき(|る)""",
        "verdict=idle": """idle, be (stopped|shut down|turned off), アイドル(|状態), 遊休,
        使われていない, 遊んで, 停止(でき(る|そう|ます)|可能), 止められ(る|そう|ます)""",
        "verdict=undersized": "under(|-)(sized|provisioned), too small, スペック(不足|足りてない|が足りない)",
    },
    asides="money, cost, candidate, recommendation, where, why, spend, spent, なぜ, コスト, 費用, 候補",
)
