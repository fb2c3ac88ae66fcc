"""These are the reasons for refusing a time, each in English and Japanese."""

from dataclasses import dataclass

from ocimon.core.errors import InputError
from ocimon.core.input_limits import excerpt


@dataclass(frozen=True)
class Fault:
    cause: str
    remedy: str
    japanese: str


class TimeError(InputError):
    """A time cannot be read, or cannot be answered for."""

    def __init__(self, fault: Fault, **parts: object) -> None:
        shown = {name: excerpt(str(part)) for name, part in parts.items()}
        super().__init__(fault.cause.format(**shown), fault.remedy)
        self.japanese = fault.japanese.format(**shown)


_ACCEPTED = (
    "Give a length such as 30m, 24h or 7d; an ISO 8601 time; or words such as 'yesterday 15:00', "
    "'last night', 'since 9', 'Dec 14 to 18' or 「過去3時間」."
)

UNREAD = Fault(
    "The time '{text}' could not be read.",
    _ACCEPTED,
    "時間の指定「{text}」を読み取れませんでした。"
    "「過去3時間」「昨日の15時」「12月14日から18日まで」のように指定してください。",
)
VAGUE = Fault(
    "The time could not be read: '{text}' has no exact start and end.",
    _ACCEPTED,
    "時間の指定「{text}」は範囲が定まりません。日付か時刻で指定してください。",
)
DAY_OR_HOUR = Fault(
    "The time is ambiguous: '{text}' could be a day or an hour.",
    "Write a day as Dec 14, and an hour as 14:00.",
    "時間の指定「{text}」は日付か時刻かが曖昧です。「12月14日」「14時」のように指定してください。",
)
DAY_OR_LENGTH = Fault(
    "The time is ambiguous: '{text}' could be a date or a length.",
    "Write a date as 「3日まで」, and a length as 「3日間」.",
    "時間の指定「{text}」は日付か日数かが曖昧です。「3日まで」「3日間」のように指定してください。",
)
MINUTE_OR_LENGTH = Fault(
    "The time is ambiguous: '{text}' could be the minute that it ends at, or a length.",
    "Write an end as 「50分まで」, and a length as 「50分間」.",
    "時間の指定「{text}」は終了時刻か長さかが曖昧です。「50分まで」「50分間」のように指定してください。",
)
MINUTES_OR_MONTHS = Fault(
    "The time is ambiguous: '{text}' could be minutes or months.",
    "Write minutes as 1m, and a month as 30d.",
    "時間の指定「{text}」は分か月かが曖昧です。「1分」「1か月」のように指定してください。",
)
END_OR_OFFSET = Fault(
    "The time is ambiguous: '{text}' could be an end or an offset from UTC.",
    "Write an end as 'to 05:00', and an offset as UTC-5.",
    "時間の指定「{text}」は終了時刻か時差かが曖昧です。「〜05:00」「UTC-5」のように指定してください。",
)
WHICH_ZONE = Fault(
    "The time is ambiguous: '{text}' names several time zones.",
    "Give an offset such as UTC+8, or a name such as Asia/Kolkata.",
    "タイムゾーン「{text}」は曖昧です。「UTC+8」「Asia/Kolkata」のように指定してください。",
)
NO_START = Fault(
    "The time '{text}' has an end but no start.",
    "Give both, as in 'from Dec 14 to 18'.",
    "時間の指定「{text}」には始まりがありません。「12月14日から18日まで」のように指定してください。",
)
NO_DAY_BEFORE = Fault(
    "The time could not be read: 'the next day' follows no day.",
    "Give the date.",
    "時間の指定を読み取れませんでした。「翌日」の基準になる日がありません。日付で指定してください。",
)
NO_MONTH = Fault(
    "The time could not be read: day {day} has a year but no month.",
    "Give the month too.",
    "時間の指定を読み取れませんでした。{day}日の月を指定してください。",
)
NO_SUCH_DATE = Fault(
    "The time could not be read: there is no date {date}.",
    "Check the month and the day.",
    "{date} という日付はありません。月と日を確認してください。",
)
TWO_DAYS = Fault(
    "The time contradicts itself: {date} is a {weekday}, which does not fit the day named beside it.",
    "Give the date alone.",
    "日付 {date} が、併記された曜日や日と一致しません。日付だけで指定してください。",
)
SKIPPED = Fault(
    "The clocks skipped {time} in {zone}.",
    "Name another time.",
    "{zone} では夏時間への切り替えのため {time} は存在しません。別の時刻を指定してください。",
)
FUTURE = Fault(
    "The time '{text}' is in the future: it was read as starting at {start}.",
    "Ask about a time that has passed.",
    "時間の指定「{text}」（{start} から）は未来です。過去の時間を指定してください。",
)
BACKWARDS = Fault(
    "The time '{text}' must end after it starts.",
    _ACCEPTED,
    "時間の指定「{text}」は、終わりが始まりより後になっていません。",
)
TOO_SHORT = Fault(
    "The time '{text}' is too short: OCI has one point a minute.",
    "Ask about a minute or more.",
    "時間の指定「{text}」は短すぎます。OCI のデータは1分ごとです。1分以上を指定してください。",
)
TOO_OLD = Fault(
    "OCI keeps metrics for 90 days. The time '{text}' was read as starting at {start}.",
    "Ask about a time within the last 90 days.",
    "OCI がメトリックを保持するのは90日間です。時間の指定「{text}」は {start} からと解釈しました。",
)
NO_LENGTH = Fault(
    "'{text}' is no length to count from a start or an end.",
    _ACCEPTED,
    "「{text}」は、始まりや終わりから数えられる時間の長さではありません。",
)
MISFIT = Fault(
    "The window does not fit the start and the end.",
    "Give two of the three.",
    "時間の長さが、始まりと終わりに一致しません。3つのうち2つを指定してください。",
)
