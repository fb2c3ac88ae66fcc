"""The sentences of `get_metrics`, in English and Japanese."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ocimon.catalog.metric import METRICS, Metric
from ocimon.core.i18n import sentences
from ocimon.core.times import MINUTE
from ocimon.metrics.statistics import Measured
from ocimon.tools.get_metrics.query import MetricQuery
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import (
    QUOTED,
    count_instances,
    decimals_for,
    format_threshold,
    format_value,
)
from ocimon.tools.kit.reasons import without_data
from ocimon.tools.kit.result import NoData, Row

_STATISTICS = {
    "latest": ("latest", "最新"),
    "mean": ("mean", "平均"),
    "max": ("peak", "最大"),
    "min": ("minimum", "最小"),
    "p95": ("95th percentile", "95パーセンタイル"),
}
_FILTERS = {
    "gt": ("over {}", "{}を超える", "> {}"),
    "ge": ("at or over {}", "{}以上の", "≥ {}"),
    "le": ("at or under {}", "{}以下の", "≤ {}"),
    "lt": ("under {}", "{}未満の", "< {}"),
    "between": ("between {} and {}", "{}以上{}以下の", "{} – {}"),
}


@dataclass(frozen=True)
class Wording:
    context: Context
    query: MetricQuery
    measured: Measured
    decimals: int

    @property
    def metric(self) -> Metric:
        return METRICS[self.query.metric_type]

    @property
    def title(self) -> str:
        return self.metric.title

    @property
    def statistic(self) -> str:
        return self.context.say(*_STATISTICS[self.query.statistic])

    @property
    def is_now(self) -> bool:
        return self.query.statistic == "latest" and self.measured.window.end >= self.context.snapshot.as_of

    @property
    def is_estimate(self) -> bool:
        sampled = self.measured.sampled_at
        return bool(sampled and (sampled > MINUTE or self.query.statistic == "p95"))

    @property
    def when(self) -> str:
        """`peak over the last 24 h`, `at 14:00`, or `latest`."""
        say, window = self.context.say, self.measured.window
        if self.query.statistic != "latest":
            period = self.context.period(window)
            return say(f"{self.statistic} over {period}", f"{period}の{self.statistic}")
        moment = self.context.time(window.end)
        return self.statistic if self.is_now else say(f"at {moment}", f"{moment} 時点")

    @property
    def bounds(self) -> list[str]:
        given = (self.query.threshold, self.query.upper)
        return [format_threshold(bound, self.metric.unit) for bound in given if bound is not None]

    @property
    def column_title(self) -> str:
        return capitalized(self.title) + ("" if self.query.statistic == "latest" else f" ({self.statistic})")

    def value(self, number: float) -> str:
        return format_value(number, self.metric.unit, self.decimals)

    def read_as(self) -> str:
        say, query = self.context.say, self.query
        condition = _FILTERS[query.filter][2].format(*self.bounds) if query.filter else ""
        parts = [f"{self.title} {condition}".strip(), self.when]
        if group := query.group_tag or query.group_by:
            parts.append(say(f"by {group.replace('_', ' ')}", f"{group} ごと"))
        if query.limit:
            lowest, highest = (
                (f"lowest {query.limit}", f"下位{query.limit}件"),
                (f"highest {query.limit}", f"上位{query.limit}件"),
            )
            parts.append(say(*lowest) if query.order == "asc" else say(*highest))
        return say(", ", "、").join(parts)

    def summary(self, rows: Sequence[Row], matched: int, no_data: Sequence[NoData], partial: bool) -> str:
        say = self.context.say
        measured = int(self.measured.values.count())
        if not measured:
            return self._nothing(no_data)
        if measured == 1 and not self.query.group_by:
            return sentences(self._single(), without_data(self.context, no_data))
        read = say(" that could be read", "読み取れた") if partial else ""
        instances = say(count_instances(measured) + read, f"{read}{measured:,}台")
        if self.query.filter:
            headline = self._count(self.query.filter, matched, instances)
        else:
            title = self.title + self._aside
            headline = say(
                f"{capitalized(self.title)} of {instances}{self._aside}.", f"{instances}の{title}です。"
            )
        details = self._average(), self._leaders(rows), without_data(self.context, no_data)
        return sentences(headline, *details)

    def notes(self) -> list[str]:
        say, notes = self.context.say, []
        if self.query.group_by:
            of = self.query.statistic if self.query.statistic in ("max", "min") else "mean"
            english, japanese = _STATISTICS[of]
            notes.append(
                say(
                    f"A group's value is the {english} of its instances'.",
                    f"グループの値は各インスタンスの{japanese}です。",
                )
            )
        return notes

    @property
    def _aside(self) -> str:
        if self.is_now:
            return ""
        estimate = self.context.say(", estimated", "、推定") if self.is_estimate else ""
        return self.context.say(f" ({self.when}{estimate})", f"（{self.when}{estimate}）")

    def _count(self, comparison: str, matched: int, instances: str) -> str:
        english, japanese, _ = (form.format(*self.bounds) for form in _FILTERS[comparison])
        verb = (("are", "is"), ("were", "was"))[not self.is_now][1 in (matched, self.measured.values.count())]
        some, found = (f"{matched:,} of", f"{matched:,}台です") if matched else ("None of the", "ありません")
        return self.context.say(
            f"{some} {instances} {verb} {english} {self.title}{self._aside}.",
            f"{self.title}{self._aside}が{japanese}インスタンスは、{instances}中{found}。",
        )

    def _single(self) -> str:
        """The value of the only instance that has one, and whether it passes the filter."""
        say, holds, values = self.context.say, self.query.holds, self.measured.values.dropna()
        ocid, value = values.index[0], values.iloc[0]
        decimals = decimals_for([value], self.metric.unit, lambda shown: holds(shown) == holds(value))
        label, quoted = self.context.fleet.labels[ocid], replace(self, decimals=decimals)._quoted(value, ocid)
        english = (
            f"{capitalized(self.title)} of {label}{self._aside} {'is' if self.is_now else 'was'} {quoted}"
        )
        japanese = f"{label} の{self.title}{self._aside}は {quoted} で"
        if not self.query.filter:
            return say(f"{english}.", f"{japanese}す。")
        condition = say(*_FILTERS[self.query.filter][:2]).format(*self.bounds)
        if holds(value):
            return say(f"{english}: {condition}.", f"{japanese}、{condition}値です。")
        return say(f"{english}: not {condition}.", f"{japanese}、{condition}値ではありません。")

    def _average(self) -> str:
        """Only where all were asked for, which is how "the fleet's average CPU" arrives."""
        query = self.query
        if query.filter or query.limit or query.group_by or query.statistic not in ("latest", "mean"):
            return ""
        mean = self.value(self.measured.values.mean())
        return self.context.say(f"They average {mean}.", f"全体の平均は {mean} です。")

    def _leaders(self, rows: Sequence[Row]) -> str:
        if not rows:
            return ""
        say = self.context.say
        listed = say(", ", "、").join(
            f"{r.get('label') or r['group']} {self._quoted(r['value'], r.get('id'))}" for r in rows[:QUOTED]
        )
        rank = say("Lowest", "低い順") if self.query.order == "asc" else say("Highest", "高い順")
        return say(f"{rank}: {listed}.", f"{rank}: {listed}。")

    def _quoted(self, value: float, ocid: str | None) -> str:
        outside = self.context.say(" (hypervisor)", "（ハイパーバイザー）")
        return self.value(value) + outside * (ocid in self.measured.from_hypervisor)

    def _nothing(self, no_data: Sequence[NoData]) -> str:
        say, count = self.context.say, len(no_data)
        if count == 1:
            label, reason = no_data[0].label, no_data[0].reason
            return say(
                f"{label} has no {self.title} data: {reason}.",
                f"{label} の{self.title}のデータはありません: {reason}。",
            )
        if unread := len(self.measured.unread):
            read = len(self.measured.values) - unread
            return say(
                f"There is no {self.title} data for the {count_instances(read)} that could be read.",
                f"読み取れた{read:,}台には{self.title}のデータがありません。",
            )
        if count:
            return say(
                f"There is no {self.title} data for any of the {count:,} instances.",
                f"{count:,}台のどれにも{self.title}のデータがありません。",
            )
        return say(
            "No running instance was found in this scope.", "対象に稼働中のインスタンスが見つかりません。"
        )
