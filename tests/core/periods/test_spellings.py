"""Each way of writing a time means the same as an argument and inside a question."""

import random
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from ocimon.catalog.fleet import Fleet, Resource
from ocimon.chat.assistant import Assistant
from ocimon.chat.reader.read import read
from ocimon.core.errors import InputError
from ocimon.core.periods.windows import resolve
from ocimon.core.times import DAY, HOUR, MINUTE, Window
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.tools.view import View

TOKYO = ZoneInfo("Asia/Tokyo")
NOW = datetime(2027, 1, 1, 14, tzinfo=TOKYO)
NAMES = ("web-01", "april", "dec-01")
FLEET = Fleet({name: Resource(name, name, "ap-tokyo-1", "c", "prod") for name in NAMES}, {"c": "prod"}, ())


def listed(mark):
    text = Path(__file__).with_name("spellings.txt").read_text("utf-8")
    blocks = re.findall(rf"^{mark} (.*)\n((?:[^=!\n].*\n)+)", text, re.MULTILINE)
    return [(words, heading) for heading, lines in blocks for words in re.split(r" \| |\n", lines.strip())]


def as_argument(window=None, start=None, end=None, now=NOW, zone=TOKYO):
    return resolve(window, start, end, now=now, zone=zone, default=HOUR)


def in_a_question(words, now=NOW, zone=TOKYO):
    japanese = re.search("[ぁ-ヺ一-鿿]", words)
    calls = read(f"{words}のCPU最大値トップ5" if japanese else f"top 5 by peak CPU {words}", FLEET, View())
    assert calls, words
    given = dict(calls[0].arguments)
    period = {key: given.pop(key) for key in ("window", "end") if key in given}
    assert given == {"metric_type": "cpu", "statistic": "max", "order": "desc", "limit": 5}
    return as_argument(**period, now=now, zone=zone)


def edges(found):
    return ", ".join(f"{edge.astimezone(TOKYO):%m-%d %H:%M}" for edge in (found.start, found.end))


@pytest.mark.parametrize(("words", "expected"), listed("="))
def test_a_spelling_is_read(words, expected):
    assert edges(as_argument(words)) == expected
    assert edges(in_a_question(f"on {words}" if words == "Wed" else words)) == expected


@pytest.mark.parametrize(("words", "cause"), listed("!"))
def test_what_is_ambiguous_or_impossible_is_refused_with_its_cause(words, cause):
    with pytest.raises(InputError, match=cause):
        as_argument(words)


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("Dec 14", "18", "12-14 00:00, 12-19 00:00"),
        ("2026-12-30 09:00 JST", "2026-12-30 03:00 UTC", "12-30 09:00, 12-30 12:00"),
        ("2026-12-30 09:00", "2026-12-30 03:00 UTC", "12-30 09:00, 12-30 12:00"),
        ("2026-12-29 19:00-05:00", "2026-12-30 12:00", "12-30 09:00, 12-30 12:00"),
        ("now-2d", "now-1d", "12-30 14:00, 12-31 14:00"),
        ("-2h", "1h", "01-01 12:00, 01-01 13:00"),
    ],
)
def test_a_start_and_an_end_keep_their_own_zones_and_days(start, end, expected):
    assert edges(as_argument(None, start, end)) == expected


@pytest.fixture(scope="module")
def ask():
    assistant = Assistant(MetricsLayer(DemoSource(lambda: NOW.astimezone(UTC)), lambda: NOW.astimezone(UTC)))
    return lambda question: assistant.ask(question, view=View(zone=TOKYO))


@pytest.mark.parametrize(
    ("question", "shown"),
    [
        ("peak CPU of web-01 on 12/11", "2026-12-11 00:00 JST"),
        ("peak CPU of web-01 between 9 and 10 yesterday", "2026-12-31 09:00 JST to 10:00"),
        ("web-01の20日のCPU最大値", "2026-12-20 00:00 JST"),
        ("web-01の1日のCPUの平均", "過去24時間"),
        ("web-01のCPUの7日平均", "過去7日"),
    ],
)
def test_the_answer_shows_how_a_time_was_read(ask, question, shown):
    assert shown in ask(question).answer


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("CPU over the last 1M", "'1M' could be minutes or months"),
        ("CPU on Decmber 20", 'could not read the time in "Decmber'),
        ("CPU since the deploy", 'could not read the time in "since'),
        ("CPU at 3pm WIB", 'could not read the time in "at 3pm WIB"'),
        ("CPU at 15.30", 'could not read the time in "15.30"'),
        ("CPUの7日の平均", "「7日」は日付か日数かが曖昧"),
        ("CPU 7日 最大", "「7日」は日付か日数かが曖昧"),
        ("CPU to Dec 20", "no start"),
        ("CPU in Q4", "could not read the time"),
        ("CPU on Dec 20 and 21", 'could not read the time in "Dec 20 and 21"'),
        ("peak CPU in the first week of December", "The time could not be read"),
        ("peak CPU up to Dec 20", "no start"),
        ("peak CPU every Monday", "'every' has no exact start"),
        ("12月20日までのCPU最大値", "「12月20日まで」には始まりがありません"),
        ("12月上旬のCPU", "時間の指定「上旬」"),
        ("給料日のCPU", "時間の指定「給料日」"),
        ("20日と21日のCPU", "時間の指定「20日と21日」"),
        ("11月31日のCPU", "2026-11-31 という日付はありません"),
    ],
)
def test_a_question_whose_time_cannot_be_read_says_so(ask, question, said):
    answer = ask(question)
    assert said in answer.answer
    assert not answer.results


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("CPU top 5 Dec 20", {"limit": 5, "window": "dec 20"}),
        ("CPU top 5 in December", {"limit": 5, "window": "december"}),
        ("CPU over 20 Dec 14", {"threshold": 20, "window": "dec 14"}),
        ("CPU Dec 14 20% or more", {"threshold": 20, "window": "dec 14"}),
        ("12月20日のCPUが高い順に3台", {"limit": 3, "window": "12月20日"}),
        ("12月一番CPUが高かったのは", {"limit": 1, "window": "12月"}),
        ("CPU on april", {"instances": ["april"], "window": None}),
        ("CPU on dec-01", {"instances": ["dec-01"], "window": None}),
        ("CPU between 10 and 20", {"upper": 20, "window": None}),
        ("network in over 1500000000", {"threshold": 1_500_000_000, "window": None}),
        ("network in over 2000", {"threshold": 2000, "window": None}),
        ("What was wrong 2 days ago?", {"end": "2 days ago"}),
    ],
)
def test_a_count_a_threshold_or_a_name_beside_a_date_stays_what_it_is(question, expected):
    [call] = read(question, FLEET, View())
    assert {key: call.arguments.get(key) for key in expected} == expected


def nth(day):
    return f"{day}{'th' if day in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(day % 10, 'th')}"


def kanji(count):
    tens, units = divmod(count, 10)
    return ["", "十", "二十", "三十"][tens] + " 一二三四五六七八九"[units].strip()


DATES = {
    "en": [
        lambda t: f"{t:%Y-%m-%d}",
        lambda t: f"{t:%b} {t.day}",
        lambda t: f"{t:%B} {nth(t.day)}, {t.year}",
        lambda t: f"{t.day} {t:%B}",
        lambda t: f"{t:%a} {t.day} {t:%b %Y}",
        lambda t: f"{t:%A}, the {nth(t.day)} of {t:%B}",
        lambda t: f"{t.month}/{t.day}",
    ],
    "ja": [
        lambda t: f"{t.month}月{t.day}日",
        lambda t: f"{t.year}年{t:%m}月{t:%d}日（{'月火水木金土日'[t.weekday()]}）",
        lambda t: f"{kanji(t.month)}月{kanji(t.day)}日",
        lambda t: f"{t:%Y/%m/%d}",
    ],
}
DAYS = {"en": [lambda t: f"{t.day}", lambda t: f"the {nth(t.day)}"], "ja": [lambda t: f"{t.day}日"]}
CLOCKS = {
    "en": [
        lambda t: f" {t:%H:%M}",
        lambda t: f", {t:%I:%M %p}",
        lambda t: f" at {t:%I}:{t:%M%p}".replace(" 0", " "),
    ],
    "ja": [
        lambda t: f" {t:%H:%M}",
        lambda t: f"の{'午後' if t.hour > 11 else '午前'}{t.hour % 12}時{t.minute}分".replace("30分", "半"),
    ],
}
RANGES = {
    "en": ["from {} to {}", "between {} and {}", "{} - {}", "{}–{}", "{} through {}", "{} until {}"],
    "ja": ["{}から{}まで", "{}〜{}", "{} ～ {}", "{}から{}までの間"],
}
ZONES = {"": None, " UTC": UTC, " JST": TOKYO, " Europe/Paris": ZoneInfo("Europe/Paris")}
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def written(choose, first, last, zone):
    """Return one way to write a range of instants, or of days when `first` is a midnight."""
    language = choose(["en", "ja"])
    if (first.hour, first.minute) == (0, 0):
        near = last - first < 15 * DAY
        ends = [choose(DATES[language])(first), choose(DATES[language] + DAYS[language] * near)(last)]
    else:
        names = choose([("", ""), (choose(list(ZONES)[1:]), choose(list(ZONES)[1:]))])
        local = [
            (t.astimezone(ZONES[name] or zone), name) for t, name in zip((first, last), names, strict=True)
        ]
        ends = [choose(DATES[language])(t) + choose(CLOCKS[language])(t) + name for t, name in local]
    return choose([str, str.upper, lambda text: text.translate(FULL_WIDTH)])(
        choose(RANGES[language]).format(*ends)
    )


@pytest.mark.parametrize("zone", [TOKYO, ZoneInfo("America/New_York")], ids=str)
def test_a_range_written_any_way_is_read_back(zone):
    dice = random.Random(7)
    for _ in range(400):
        now = datetime(2026, 1, 1, 12, tzinfo=zone) + dice.randrange(800) * DAY
        first = now.replace(hour=0) - dice.randrange(42, 85) * DAY
        last, beyond = first + dice.randrange(1, 40) * DAY, DAY
        if dice.random() < 0.5:
            # The small hours are left out, since a change of clocks skips or repeats them.
            first, last = (day + dice.randrange(21, 96) * 15 * MINUTE for day in (first, last))
            beyond = timedelta()
        words = written(dice.choice, first, last, zone)
        expected = Window(first.astimezone(UTC), (last + beyond).astimezone(UTC))
        assert as_argument(words, now=now, zone=zone) == expected, words
        assert in_a_question(words, now, zone) == expected, words
