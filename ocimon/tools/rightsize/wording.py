"""Sizing advice in words."""

from collections import Counter
from collections.abc import Sequence

from ocimon.analysis import sizing
from ocimon.analysis.sizing import Advice, Demand, Verdict
from ocimon.catalog.fleet import Instance
from ocimon.core.i18n import sentences
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import count_instances
from ocimon.tools.kit.reasons import first_reasons, unjudged
from ocimon.tools.kit.result import NoData, Row

_VERDICTS = {
    "shrink": ("Can shrink", "縮小可能"),
    "idle": ("Idle", "アイドル"),
    "undersized": ("Undersized", "容量不足"),
    "keep": ("Keep its size", "現状維持"),
}
_MONTH = 31


def verdict_title(context: Context, verdict: Verdict) -> str:
    return context.say(*_VERDICTS[verdict])


def working(context: Context, instance: Instance, demand: Demand, advice: Advice | None, cost: str) -> str:
    say, days = context.say, round(demand.hours / 24)
    cpu, memory = f"{demand.cpu_peak:.1f}%", f"{demand.memory_peak:.1f}%"
    parts = []
    for share, english, japanese in (
        (demand.cpu_busy, "CPU", "CPU "),
        (demand.memory_busy, "Memory", "メモリー"),
    ):
        if share >= sizing.BUSY_SHARE:
            parts.append(
                say(
                    f"{english} reached {sizing.BUSY}% of its allowance in {share:.0%} of last week's hours.",
                    f"直近1週間の {share:.0%} の時間で{japanese}が割り当ての {sizing.BUSY}% 以上でした。",
                )
            )
    if sizing.condition(demand) == "idle":
        parts.append(
            say(
                f"No hour of the last week averaged {sizing.IDLE_CPU}% CPU.",
                f"直近1週間、CPU の1時間平均は常に {sizing.IDLE_CPU}% 未満でした。",
            )
        )
        if cost:
            parts.append(
                say(
                    f"Retiring it would save about {cost} a month.",
                    f"廃止すれば月に約 {cost} を削減できます。",
                )
            )
    whose = (
        say(f"across pool {instance.pool}, ", f"プール {instance.pool} 全体で、") if instance.pool_id else ""
    )
    parts.append(
        say(
            f"In {days} days, {whose}CPU peaked at {cpu} and memory at {memory}.",
            f"{days}日間のピークは、{whose}CPU {cpu}、メモリー {memory} です。",
        )
    )
    if advice and instance.ocpus and instance.memory_gb:
        if advice.ocpus < instance.ocpus:
            burstable = f" ÷ {instance.baseline:g}" if (instance.baseline or 1) < 1 else ""
            formula = f"{demand.cpu_peak / 100 * instance.ocpus:.2f} × {sizing.CPU_HEADROOM}{burstable}"
            parts.append(
                say(
                    f"OCPUs: {formula} fits in {advice.ocpus:g}.",
                    f"OCPU は {formula} で {advice.ocpus:g} に収まります。",
                )
            )
        if advice.memory_gb < instance.memory_gb:
            used = demand.memory_peak / 100 * instance.memory_gb
            formula = f"{used:.1f} × {sizing.MEMORY_HEADROOM} + {sizing.MEMORY_SPARE_GB}"
            parts.append(
                say(
                    f"GB: {formula} fits in {advice.memory_gb:g}.",
                    f"GB は {formula} で {advice.memory_gb:g} に収まります。",
                )
            )
    return sentences(*parts)


def summary(
    context: Context,
    rows: Sequence[Row],
    judged: int,
    no_data: Sequence[NoData],
    currency: str,
    verdict: str | None,
    named: bool,
) -> str:
    say, counts = context.say, Counter(row["verdict"] for row in rows)
    if not judged:
        nothing = say(
            "No instance has the history and the shape to be sized.",
            "サイズを判定できるインスタンスがありません。",
        )
        return sentences(nothing, first_reasons(context, no_data))
    savings = [row["monthly_saving"] for row in rows if row["monthly_saving"]]
    total = f"{currency} {sum(savings):,.0f}"
    saving = say(f", saving an estimated {total} a month", f"（月に概算 {total} の削減）") if savings else ""
    parts = {
        "shrink": say(
            f"{len(savings):,} of {count_instances(judged)} can shrink{saving}.",
            f"{judged:,}台中{len(savings):,}台を縮小できます{saving}。",
        ),
        **{
            kind: say(
                f"{counts[kind]:,} of {judged:,} {'is' if counts[kind] == 1 else 'are'} {kind}.",
                f"{judged:,}台中{counts[kind]:,}台が{_VERDICTS[kind][1]}です。",
            )
            for kind in ("idle", "undersized")
        },
    }
    said = [
        text
        for kind, text in parts.items()
        if kind == (verdict or "shrink") or (not verdict and counts[kind])
    ]
    if named and len(rows) == judged == 1:
        row = rows[0]
        said = [
            say(f"{row['label']}: {row['advice'].lower()}.", f"{row['label']}: {row['advice']}。"),
            row["working"],
        ]
        if savings:
            size = f"{row['new_ocpus']:g} OCPU, {row['new_memory_gb']:g} GB"
            said.append(say(f"New size: {size}{saving}.", f"推奨サイズは {size} です{saving}。"))
    return sentences(*said, unjudged(context, no_data))


def caveats(context: Context, rows: Sequence[Row], *, own_prices: bool) -> list[str]:
    say = context.say
    source = (
        say("your price file", "価格ファイル") if own_prices else say("Oracle's list prices", "Oracle の定価")
    )
    cpu, memory = sizing.CPU_HEADROOM, f"{sizing.MEMORY_HEADROOM} + {sizing.MEMORY_SPARE_GB} GB"
    notes = [
        say(
            f"A new size holds the CPU peak × {cpu} and the memory peak × {memory}, "
            f"and memory is cut only by {sizing.LEAST_CUT_GB} GB or more.",
            f"推奨サイズは CPU のピーク × {cpu}、メモリーのピーク × {memory} です。"
            f"メモリーは {sizing.LEAST_CUT_GB} GB 以上減らせる場合だけ縮小します。",
        ),
        say(
            "Resizing reboots the instance, and fewer OCPUs also mean less network bandwidth.",
            "リサイズするとインスタンスは再起動します。OCPU を減らすとネットワーク帯域も減ります。",
        ),
        say(
            "Kubernetes requests are unseen: a node that looks empty may be fully reserved.",
            "Kubernetes の requests は見えません。空いて見えるノードも予約済みの場合があります。",
        ),
        say(
            f"Savings are estimates from {source}, without licences. OCIMON_PRICES overrides them.",
            f"削減額は{source}による概算で、ライセンスは含みません。OCIMON_PRICES で変更できます。",
        ),
    ]
    if brief := sum(bool(row["monthly_saving"]) and row["days"] < _MONTH for row in rows):
        notes.append(
            say(
                f"For {brief:,} of them the history is shorter than a month, so month-end may be unseen.",
                f"{brief:,}台は履歴が1か月未満のため、月末の負荷を含まない可能性があります。",
            )
        )
    return notes
