from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocimon.core.errors import InputError
from ocimon.core.periods.sentences import phrase_at
from ocimon.core.periods.windows import resolve
from ocimon.core.times import HOUR, RETENTION

TOKYO, NEW_YORK = ZoneInfo("Asia/Tokyo"), ZoneInfo("America/New_York")
NOW = datetime(2026, 6, 17, 14, 32, tzinfo=TOKYO).astimezone(UTC)  # a Wednesday


def window(words=None, start=None, end=None, now=NOW, zone=TOKYO):
    return resolve(words, start, end, now=now, zone=zone, default=HOUR)


def edges(found):
    return " ".join(f"{edge.astimezone(TOKYO):%m-%d %H:%M}" for edge in (found.start, found.end))


PHRASES = {
    "06-17 14:02 06-17 14:32": [
        "30m",
        "30 MIN",
        "３０分",
        "half an hour",
        "the last half hour",
        "直近30分間",
    ],
    "06-17 13:02 06-17 14:32": ["1h30m", "1.5 hours", "90m", "1時間半"],
    "06-17 11:32 06-17 14:32": ["3h", "past three hours", "過去3時間", "ここ三時間", "since 3 hours ago"],
    "06-10 14:32 06-17 14:32": ["7d", "last week", "the past 7 days", "1週間", "過去7日間"],
    "03-19 14:32 06-17 14:32": ["90d", "3 months"],
    "06-17 00:00 06-17 14:32": ["today", "今日", "since midnight", "2026-06-17"],
    "06-16 00:00 06-17 00:00": [
        "yesterday",
        "昨日",
        "on Tuesday",
        "火曜日",
        "June 16",
        "6月16日",
        "16th jun",
    ],
    "06-15 00:00 06-16 00:00": ["the day before yesterday", "一昨日"],
    "06-10 00:00 06-11 00:00": ["last Wednesday"],
    "06-16 18:00 06-17 06:00": ["last night", "overnight", "昨夜", "昨日の夜"],
    "06-16 12:00 06-16 18:00": ["yesterday afternoon", "昨日の午後"],
    "06-15 00:00 06-17 14:32": ["this week", "今週", "since Monday"],
    "06-08 00:00 06-15 00:00": ["先週"],
    "05-01 00:00 06-01 00:00": ["先月"],
    "06-17 09:00 06-17 14:32": [
        "since 9",
        "since 9am",
        "9時から",
        "今朝9時以降",
        "since 0:00 UTC",
        "9am to 5pm",
    ],
    "06-16 22:00 06-17 14:32": ["since 22:00", "since 10 last night", "since 10pm", "夜10時から"],
    "06-17 02:00 06-17 03:00": [
        "2 to 3 last night",
        "between 2 and 3 last night",
        "last night from 2 to 3",
        "2-3am",
        "昨夜の2時から3時まで",
        "昨夜2時〜3時",
        "around 2:30",
        "2時半ごろ",
    ],
    "06-16 23:00 06-17 01:00": ["11 to 1 last night", "23:00-01:00", "11pm to 1am"],
    "06-16 14:00 06-16 15:00": [
        "2 to 3pm yesterday",
        "yesterday 14:00 to 15:00",
        "昨日の午後2時から3時",
        "yesterday 15:00",
        "昨日の15時",
        "at 3pm yesterday",
        "2026-06-16T05:00:00Z/2026-06-16T06:00:00Z",
    ],
    "06-16 09:00 06-16 17:00": ["9 to 5 yesterday", "yesterday between 9am and 5pm"],
    "06-17 11:00 06-17 13:00": ["11 to 1pm"],
}
CASES = [(words, expected) for expected, phrases in PHRASES.items() for words in phrases]


@pytest.mark.parametrize(("words", "expected"), CASES)
def test_words_are_read_in_the_viewers_zone(words, expected):
    assert edges(window(words)) == expected


@pytest.mark.parametrize(
    ("words", "start", "end", "expected"),
    [
        (None, None, None, "06-17 13:32 06-17 14:32"),
        ("2h", None, "yesterday 15:00", "06-16 13:00 06-16 15:00"),
        ("24h", None, "24h ago", "06-15 14:32 06-16 14:32"),
        ("2h", None, "today", "06-17 12:32 06-17 14:32"),
        ("2h", "09:00", None, "06-17 09:00 06-17 11:00"),
        (None, "09:00", None, "06-17 09:00 06-17 14:32"),
        (None, "now-2h", "now", "06-17 12:32 06-17 14:32"),
        (None, "14:00", "yesterday 15:00", "06-16 14:00 06-16 15:00"),
        (None, "2026-06-16T09:00", "2026-06-16T01:00:00+00:00", "06-16 09:00 06-16 10:00"),
        (None, "2026-06-17T14:00", "2026-06-18T00:00", "06-17 14:00 06-17 14:32"),
        (None, "2026-06-15", "2026-06-16", "06-15 00:00 06-17 00:00"),
    ],
)
def test_a_length_a_start_and_an_end_combine(words, start, end, expected):
    assert edges(window(words, start, end)) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a while"], "30m, 24h or 7d"),
        (["25:00"], "could not be read"),
        (["2026-02-30"], "could not be read"),
        (["half past 99"], "could not be read"),
        ([None, "0000-01-01T00:00:00Z"], "could not be read"),
        (["6/16/4026"], "future.* 4026-06-16"),
        (["6/16/1999"], "90 days.* 1999-06-16"),
        (["-5m"], "could not be read"),
        (["30"], "could not be read"),
        (["12"], "could not be read"),
        (["0m"], "must end after"),
        (["91d"], "90 days"),
        (["99999999999999999999d"], "90 days"),
        (["1h", None, "2025-01-01T00:00Z"], "90 days"),
        ([None, None, "90d ago"], "90 days"),
        (["9" * 100_000], "could not be read"),
        (["tomorrow"], "future"),
        (["1h", None, "2027-01-01T00:00Z"], "future"),
        ([None, "2026-06-16T10:00", "2026-06-16T09:00"], "must end after"),
        (["yesterday", "09:00"], "no length"),
        (["7d", "09:00", "10:00"], "does not fit"),
    ],
)
def test_what_cannot_be_answered_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        window(*arguments)


@pytest.mark.parametrize(
    ("day", "words", "hours"),
    [
        ((3, 9), "yesterday", 23),
        ((11, 2), "yesterday", 25),
        ((3, 8), "24h", 24),
        ((3, 8), "1 to 4 last night", 2),
        ((11, 1), "1 to 2 last night", 2),
        ((11, 1), "today", 13),
    ],
)
def test_a_change_of_clocks_is_counted(day, words, hours):
    now = datetime(2026, *day, 12, tzinfo=NEW_YORK).astimezone(UTC)
    assert window(words, now=now, zone=NEW_YORK).length == hours * HOUR


def test_a_time_that_the_clocks_skipped_is_refused():
    with pytest.raises(InputError, match="skipped"):
        window("2 to 3 last night", now=datetime(2026, 3, 8, 17, tzinfo=UTC), zone=NEW_YORK)


@pytest.mark.parametrize(
    "text", ["5 yesterday", "between 10 and 20", "10-20%", "at 20%", "5 machines", "80%"]
)
def test_a_count_or_a_threshold_in_a_sentence_is_no_time(text):
    assert phrase_at(text, 0) == ""


WORDS = sorted({word for words, _ in CASES for word in words.split()})


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.lists(st.none() | st.lists(st.sampled_from(WORDS), max_size=4).map(" ".join), min_size=3, max_size=3)
)
def test_any_words_give_a_window_that_oci_keeps_or_a_clear_error(arguments):
    try:
        found = window(*arguments)
    except InputError:
        return
    assert NOW - RETENTION <= found.start < found.end <= NOW
