"""The sentences of `what_changed`, in English and Japanese."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from ocimon.analysis import changes
from ocimon.catalog.metric import Metric, Unit
from ocimon.core.i18n import sentences
from ocimon.core.times import Window
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED, count_instances, format_threshold, format_value
from ocimon.tools.kit.result import Column, NoData, Row


@dataclass(frozen=True)
class ChangeWording:
    context: Context
    metrics: Sequence[Metric]
    window: Window
    earlier: Window | None
    """None when the comparison is with peers."""

    @property
    def unit(self) -> Unit:
        return self.metrics[0].unit

    @property
    def baseline(self) -> str:
        return self.context.say(*(("before", "比較期間") if self.earlier else ("peers", "同類の中央値")))

    @property
    def mean(self) -> str:
        return self.context.say(*(("after", "対象期間") if self.earlier else ("mean", "平均")))

    def value(self, number: float) -> str:
        return format_value(number, self.unit)

    def read_as(self) -> str:
        context = self.context
        titles = context.say(" and ", "と").join(m.title for m in self.metrics)
        period = context.period(self.window)
        other = context.period(self.earlier) if self.earlier else context.say("peers", "同類")
        return context.say(
            f"mean {titles} over {period}, against {other}", f"{period}の{titles}の平均を {other} と比較"
        )

    def summary(
        self, rows: Sequence[Row], moved: int, compared: int, no_data: Sequence[NoData], silent: Sequence[str]
    ) -> str:
        say = self.context.say
        if not compared and len(no_data) == 1:
            label, reason = no_data[0].label, no_data[0].reason
            return say(f"{label} cannot be compared: {reason}.", f"{label} は比較できません: {reason}。")
        names = self.context.some_labels(silent)
        return sentences(
            self._headline(moved, compared, rows),
            *map(self._move, rows[:QUOTED]),
            say(
                f"{len(silent):,} stopped reporting: {names}.",
                f"{len(silent):,}台の報告が止まりました: {names}。",
            )
            * bool(silent),
            say(f"{len(no_data):,} could not be compared.", f"{len(no_data):,}台は比較できません。")
            * bool(no_data),
        )

    def remark(self, row: Mapping[Hashable, Any]) -> str:
        say = self.context.say
        if pd.notna(row["peak"]):
            peak, before = self.value(row["peak"]), self.value(row["peak_before"])
            return say(f"peaked at {peak}, against {before} before", f"最大 {peak}（比較期間は {before}）")
        if pd.isna(row["members"]):
            return ""
        count = int(row["members"])
        if not self.earlier:
            return say(f"in a group of {count}", f"{count}台のグループ内")
        if row["replaced"]:
            return say(
                f"new pool member, against the {count} replaced", f"新メンバー。入れ替え前の{count}台と比較"
            )
        return say(
            f"new pool member, against the {count} already there", f"新メンバー。既存の{count}台と比較"
        )

    def nothing_to_compare(self) -> str:
        if self.earlier:
            return self.context.say("no data in the earlier period", "比較期間のデータがありません")
        return self.context.say("too few similar instances", "同類のインスタンスが足りません")

    def rule(self) -> str:
        say, least = self.context.say, changes.LEAST_MOVE[self.unit]

        def amount(moves: int) -> str:
            if self.unit == "%":
                return say(f"{moves * least:g} points", f"{moves * least:g}ポイント")
            size, ratio = format_threshold(moves * least, self.unit), changes.LEAST_RATIO
            return say(f"{size} and a factor of {ratio}", f"{size} かつ{ratio}倍")

        if self.earlier:
            return say(
                f"A change is a mean that moved by {amount(1)} or more, or a peak {amount(changes.BURST)} "
                "above the earlier one.",
                f"平均が{amount(1)}以上動いたか、最大値が{amount(changes.BURST)}以上上がったものを変化とします。",
            )
        return say(
            f"An odd one out is {amount(changes.ODD)} or more from its group's median, and "
            f"{changes.ODD_SPREADS} times as far from it as is typical there.",
            f"グループの中央値から{amount(changes.ODD)}以上、かつ通常のばらつきの"
            f"{changes.ODD_SPREADS}倍以上離れたものを外れ値とします。",
        )

    def columns(self) -> list[Column]:
        say = self.context.say
        numbers = {"before": self.baseline, "after": self.mean, "change": say("difference", "差")}
        return [
            self.context.column("instance"),
            Column(key="metric", title=say("Metric", "メトリック")),
            *(Column(key=k, title=capitalized(t), kind="number", unit=self.unit) for k, t in numbers.items()),
            Column(key="began", title=say("Began", "開始"), kind="time"),
            Column(key="remark", title=say("Remark", "備考")),
        ]

    def _headline(self, moved: int, compared: int, rows: Sequence[Row]) -> str:
        say, period = self.context.say, self.context.period(self.window)
        if not compared:
            return say(
                f"There is nothing to compare for {period}.", f"{period}は比較できるデータがありません。"
            )
        if compared == 1 and rows:
            who = rows[0]["label"]
            verbs = ("stood out", "changed") if moved else ("did not stand out", "did not change much")
            japanese = f"{who} には{'目立った' * (not moved)}違いが{'あります' if moved else 'ありません'}"
        else:
            who, verbs = (
                f"{f'{moved:,} of' if moved else 'None of'} {count_instances(compared)}",
                ("stood out", "changed"),
            )
            japanese = (
                f"{compared:,}台中{moved:,}台に目立った違いがあります"
                if moved
                else f"{compared:,}台のどれにも目立った違いはありません"
            )
        if not self.earlier:
            return say(
                f"{who} {verbs[0]} from similar ones over {period}.",
                f"{period}を同類と比べると、{japanese}。",
            )
        earlier = self.context.period(self.earlier)
        return say(
            f"{who} {verbs[1]} over {period}, against {earlier}.",
            f"{period}を {earlier} と比べると、{japanese}。",
        )

    def _move(self, row: Row) -> str:
        say, subject = self.context.say, f"{row['label']} {row['metric']}"
        before, after = self.value(row["before"]), self.value(row["after"])
        if row["peak"] is not None:
            move = row["remark"]
        elif self.earlier:
            move = say(f"mean {before} → {after}", f"平均 {before} → {after}")
        else:
            move = say(f"mean {after}, peers {before}", f"平均 {after}、同類は {before}")
        if row["began"]:
            began = self.context.time(datetime.fromisoformat(row["began"]))
            move += say(f", from {began}", f"（{began} から）")
        return say(f"{subject}: {move}.", f"{subject}: {move}。")
