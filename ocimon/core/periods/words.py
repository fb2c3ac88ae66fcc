"""These tables hold the words of time. Each key is a pattern for folded text."""

from calendar import SATURDAY
from datetime import UTC, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

from ocimon.core.numerals import KANJI_DIGITS
from ocimon.core.periods.point import AFTERNOON, AM, EVENING, MORNING, NIGHT, PM, Hours, TimeOfDay
from ocimon.core.times import DAY, HOUR, MINUTE

Fields = dict[str, Any]
"""These are some of the fields of a Point."""

KEYWORDS = {
    "since": "(?:ever )?since(?: the (?:start|beginning) of)?",
    "from": "from(?: the (?:start|beginning) of)?|(?:starting|beginning)(?: from)?|on (?:or|and) after",
    "after": "after",
    "between": "between",
    "and": "and|&|と",
    "to": "to(?: the end of)?|->|→",
    "until": "(?:(?:up )?until|'?till?|through|thru|ending)(?: the end of| and including)?"
    "|by(?= [0-9]| [a-z]+ [0-9])",
    "dash": "--?|[‐‑–—―−ー]",
    "tilde": r"[~〜]|\.\.\.?",
    "slash": "/",
    "before": "before|prior to",
    "for": "for",
    "kara": "から|より(?= ?[0-9])",
    "onward": "以降|以後|以来|(?:and )?onwards?",
    "made": "まで|迄|にかけて|以前",
    "around": "around|about|approx(?:imately)?|circa",
    "thereabouts": "頃|ごろ|ころ|前後|あたり|付近|過ぎ|すぎ|-?ish",
    "recent": "last|(?:this )?past|previous|過去|直近|最近|ここ|この",
    "ago": "ago|前",
    "closer": "の間|以内|時点|(?<=[0-9時分半])現在|inclusive|so far|all day|終日",
    "at": "at|@",
    "the": "the",
    "filler": "on|of|in|this|earlier(?= t)|の|[,、()]|(?<=[0-9])t(?=[0-9])|(?<=/20[0-9]{2}):",
}

UNITS = {
    "minutes?|mins?|m|分間?": MINUTE,
    "hours?|hrs?|h|時間": HOUR,
    "days?|d|日(?:間|分|以内)?": DAY,
    "weeks?|wks?|w|週間?": 7 * DAY,
    "fortnights?": 14 * DAY,
    "months?|mos?|[かヶケカヵ箇]月間?": 30 * DAY,
    "years?|yrs?|y|年間?": 365 * DAY,
    "seconds?|secs?|s|秒間?": MINUTE / 60,
}

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SHORT_WEEKDAYS = ("mon", "tues?", "weds?", "thu(?:rs?)?", "fri", "sat", "sun")
_BEFORE_AN_HOUR = f"(?=の? ?[0-9{KANJI_DIGITS}零十]{{1,3}} ?[時:])"

FIELDS: dict[str, Fields] = {
    "(?:right )?now|present|現在|今|いま": {"ago": timedelta()},
    "(?:this|same) time yesterday|昨日の(?:今頃|今ごろ|同時刻)": {"ago": DAY},
    "(?:this|same) time last week|先週の(?:今頃|今ごろ|同時刻)": {"ago": 7 * DAY},
    "today|now/d|今日(?:の?[1一]日中?)?|本日|きょう": {"days_ago": 0},
    "yesterday|昨日(?:の?[1一]日中?)?|きのう": {"days_ago": 1},
    "day before yesterday|一昨日|おととい|おとつい": {"days_ago": 2},
    "一昨[昨々]日|さきおととい": {"days_ago": 3},
    "tomorrow|明日|あした": {"days_ago": -1},
    "(?:next|following) day|翌日?|次の日": {"next_day": True},
    "(?:next|following) morning|翌朝": {"next_day": True, "part": MORNING},
    "this morning|今朝|けさ": {"days_ago": 0, "part": MORNING},
    "this afternoon": {"days_ago": 0, "part": AFTERNOON},
    "this evening": {"days_ago": 0, "part": EVENING},
    "tonight|今夜|今晩": {"days_ago": 0, "part": NIGHT},
    "last evening": {"days_ago": 1, "part": EVENING},
    "last night|overnight|昨夜|昨晩|ゆうべ": {"days_ago": 1, "part": NIGHT},
    "night before last|一昨[夜晩]": {"days_ago": 2, "part": NIGHT},
    "this week|week to date|(?<=of )the week|now/w|今週": {"weeks_ago": 0},
    "week (?:of|commencing)|の週(?![間末明])": {"whole_week": True},
    "先週": {"weeks_ago": 1},
    "week before last|先[々先]週": {"weeks_ago": 2},
    "this month|month to date|(?<=of )the month|now/[mM]|今月": {"months_ago": 0},
    "先月|前月": {"months_ago": 1},
    "先[々先]月": {"months_ago": 2},
    "this year|year to date|(?<=of )the year|今年": {"years_ago": 0},
    "去年|昨年": {"years_ago": 1},
    "weekend|週末|土日": {"weekday": SATURDAY, "days": 2},
    "先週末": {"weeks_ago": 1, "weekday": SATURDAY, "days": 2},
    "new year'?s day|元日|元旦": {"month": 1, "day": 1},
    "new year'?s eve|大晦日|大みそか": {"month": 12, "day": 31},
    "christmas(?: day)?|クリスマス": {"month": 12, "day": 25},
    "christmas eve|クリスマス・?イブ": {"month": 12, "day": 24},
    "a\\.?m\\.?": {"meridiem": AM},
    f"(?:午前|早朝|明け方){_BEFORE_AN_HOUR}": {"meridiem": MORNING},  # 「午前12時」 may end a morning.
    f"p\\.?m\\.?|午後{_BEFORE_AN_HOUR}": {"meridiem": PM},
    f"お?昼{_BEFORE_AN_HOUR}": {"meridiem": Hours(10, 17)},
    "morning|朝|午前中?": {"part": MORNING},
    "未明": {"part": Hours(0, 6)},
    "afternoon|午後": {"part": AFTERNOON},
    "evening|夕方": {"part": EVENING},
    "night|深夜|夜中|夜間|夜|晩": {"part": NIGHT},
    "(?:12 ?)?(?:noon|midday)|正午": {"clock": TimeOfDay(12, exact=True)},
    "(?:12 ?)?midnight": {"clock": TimeOfDay(0, exact=True)},
    **{rf"{name}|{name[:3]}\.?": {"month": number} for number, name in enumerate(MONTHS, start=1)},
    "z": {"zone": UTC},
    r"sept\.?": {"month": 9},
    **{
        rf"{name}|{short}\.?|{kanji}曜日?|\({kanji}(?:・祝)?\)": {"weekday": number}
        for number, (name, short, kanji) in enumerate(
            zip(WEEKDAYS, _SHORT_WEEKDAYS, "月火水木金土日", strict=True)
        )
    },
}

ROLLING = {"last week": ("weeks_ago", 7 * DAY), "last month": ("months_ago", 30 * DAY)}
"""Alone, each of these is a length. Beside a day, as in `Monday last week`, it is the calendar's."""

VAGUE = (
    "(?:a |last |past )?(?:few|couple(?: of)?|several) (?:minutes|hours|days|weeks|months)"
    "|(?:first|second|third|fourth|[1-4](?:st|nd|rd|th)) (?:week|half|[a-z]{3,6}day)|第.(?:週|.曜日?)"
    "|lunch(?: ?time)?|daytime|dawn|(?:business|working|office) hours|holidays|other day|a while"
    "|[上中下初]旬|[年月][末初]|(?<=月)(?:末日?|初め|頭|半ば|中頃)|年末年始|年始|年明け|週明け|お?正月|連休"
    "|日中|お?昼(?:間|休み)?|早朝|明け方"
    "|先日|[1一]日(?:中|あたり|当たり)|[前後]半|(?:過去|直近|ここ)?数(?:分|時間|日|週間)間?|毎[朝晩]"
)
"""These name a time whose edges are not agreed, or are not worked out here."""
MODIFIERS = "every|each|next|early|late|mid-?|(?:start|beginning|middle|end) of|毎[日週月]|来[週月年]"
"""These turn the time after them into one that is not read."""

_OFFSETS = {
    "utc|gmt|zulu|協定世界時": 0,
    "jst|kst|日本時間|(?:japan|tokyo) time": 9,
    "sgt|hkt|awst": 8,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
    "cet|bst": 1,
    "cest|eet": 2,
    "eest|msk": 3,
    "brt": -3,
    "edt": -4,
    "est|cdt": -5,
    "mdt": -6,
    "mst|pdt": -7,
    "pst": -8,
    "hst": -10,
}
FIXED_ZONES = {names: timezone(hours * HOUR) for names, hours in _OFFSETS.items()}
REGIONAL_ZONES = {
    "et|eastern(?: time)?|new york time": ZoneInfo("America/New_York"),
    "ct|central time": ZoneInfo("America/Chicago"),
    "mt|mountain time": ZoneInfo("America/Denver"),
    "pt|pacific(?: time)?": ZoneInfo("America/Los_Angeles"),
    "(?:london|uk) time": ZoneInfo("Europe/London"),
}
AMBIGUOUS_ZONES = "cst|ist|ast|gst"
