"""The sentences that say what limits an answer. Every page, export and note takes them from the Result."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from ocimon.catalog.fleet import Gap, Subject
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import current_language
from ocimon.core.times import clock_time
from ocimon.tools.kit.numbers import format_duration
from ocimon.tools.kit.result import Caveat
from ocimon.tools.view import View

_MOST_PLACES = 10
_MOST_CAUSES = 3
_UNREAD: dict[Subject, tuple[str, str]] = {
    "instances": (
        "This is incomplete: {places} could not be read. {causes}",
        "{places} を読み取れなかったため、この結果は不完全です。{causes}",
    ),
    "alarms": (
        "Alarms could not be read in {places}, so some may be missing. {causes}",
        "{places} のアラームを読み取れなかったため、漏れている可能性があります。{causes}",
    ),
    "host_health": (
        "Host health could not be read in {places}, so a host may be down unseen. {causes}",
        "{places} のホストの状態を読み取れなかったため、障害を見落としている可能性があります。{causes}",
    ),
    "hypervisor": (
        "The hypervisor could not be read in {places}, so CPU is unknown where the plugin is off. {causes}",
        "{places} のハイパーバイザーを読み取れず、プラグインが無効なものの CPU は不明です。{causes}",
    ),
}


def unread(gaps: Iterable[Gap]) -> list[Caveat]:
    """There is one caveat for each subject that could not be read somewhere."""
    gaps = list(gaps)
    return [
        Caveat(
            kind="unread",
            text=say(*wordings).format(places=_places(of_it), causes=_causes(of_it)).strip(),
            remedy=" ".join(dict.fromkeys(gap.remedy for gap in of_it if gap.remedy)),
        )
        for subject, wordings in _UNREAD.items()
        if (of_it := [gap for gap in gaps if gap.subject == subject])
    ]


def stale(view: View, as_of: datetime, outage: Gap) -> Caveat:
    when = clock_time(as_of, view.zone, as_of)
    text = say(
        f"This is the last good data, from {when}, as nothing newer could be read. {outage.cause}",
        f"OCI を読み取れないため、{when} 時点の最後のデータです。{outage.cause}",
    )
    return Caveat(kind="stale", text=text, remedy=outage.remedy)


def untagged(count: int) -> Caveat:
    text = say(
        f"Left out because OCI no longer lists them and their tags are unknown: {count:,} that ran then.",
        f"この期間に稼働していた{count:,}台は、OCI の一覧になくタグが不明なため、含まれていません。",
    )
    remedy = say("Filter by compartment to include them.", "コンパートメントで絞り込むと含まれます。")
    return Caveat(kind="left_out", text=text, remedy=remedy)


def cleared_alarms() -> Caveat:
    text = say("Alarms that have since cleared are not seen.", "すでに解消したアラームは含まれません。")
    return Caveat(kind="unseen", text=text)


def memory_stopped(count: int, labels: str) -> Caveat:
    text = say(
        f"Memory is no longer reported by {count:,}, so only CPU was judged there: {labels}.",
        f"{count:,}台はメモリーの報告が止まっているため、CPU のみで判定しました: {labels}。",
    )
    return Caveat(kind="unseen", text=text)


def estimate(step: timedelta) -> Caveat:
    length = format_duration(step)
    text = say(f"This is an estimate, from means per {length}.", f"{length}ごとの平均値からの推定です。")
    return Caveat(kind="estimate", text=text)


def muted(count: int) -> Caveat:
    english = "1 finding is muted." if count == 1 else f"{count:,} findings are muted."
    return Caveat(kind="muted", text=say(english, f"{count:,}件がミュート中です。"))


def mutes_unknown(error: OcimonError) -> Caveat:
    text = say(
        "The mutes could not be read, so muted findings are listed too.",
        "ミュートを読み取れないため、ミュート中のものも表示しています。",
    )
    return Caveat(kind="muted", text=text, remedy=str(error))


def _places(gaps: Sequence[Gap]) -> str:
    places = [gap.place for gap in gaps]
    named, more = "; ".join(places[:_MOST_PLACES]), len(places) - _MOST_PLACES
    return say(f"{named} and {more:,} more", f"{named} ほか{more:,}か所") if more > 0 else named


def _causes(gaps: Sequence[Gap]) -> str:
    return " ".join(list(dict.fromkeys(gap.cause for gap in gaps))[:_MOST_CAUSES])


def say(english: str, japanese: str) -> str:
    return japanese if current_language() == "ja" else english
