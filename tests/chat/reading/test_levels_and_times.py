"""A question's levels and its time both reach the call, or the question is declined."""

import random

import pytest

from ocimon.chat.reader.language import language_of
from ocimon.chat.reader.reading import interpret
from ocimon.core.i18n import using_language
from ocimon.tools.view import View

MEGA = 1_000_000


def reading(question, fleet):
    """Return the levels and the time of a question's one call, or why it was declined."""
    with using_language(language_of(question) or "en"):
        found = interpret(question, fleet, View())
    if not found.calls:
        return found.text
    [given] = (call.arguments for call in found.calls)
    return [given[key] for key in ("threshold", "upper") if key in given], given.get(
        "window", given.get("end")
    )


@pytest.mark.parametrize(
    ("question", "levels", "time"),
    [
        ("Which instances had CPU between 1 and 5 since Monday?", [1, 5], "since monday"),
        ("peak CPU between 10 and 20 since yesterday", [10, 20], "since yesterday"),
        ("memory since Dec 28 between 10 and 20", [10, 20], "since dec 28"),
        ("CPU between 10 and 20 last month", [10, 20], "last month"),
        ("CPU between 10 and 20 this month", [10, 20], "this month"),
        ("CPU between 20 and 30 yesterday", [20, 30], "yesterday"),
        ("Which instances had CPU between 10 and 20 yesterday?", [10, 20], "yesterday"),
        ("Which had load between 2 and 3 last night?", [2, 3], "last night"),
        ("CPU of the ones over 80", [80], None),
        ("CPU over 20 - yesterday", [20], "yesterday"),
        ("CPU up to 20 this month", [20], "this month"),
        ("read iops over 2000 yesterday", [2000], "yesterday"),
        ("read iops 1300-1700 yesterday", [1300, 1700], "yesterday"),
        ("load between 1.5 and 2.5.", [1.5, 2.5], None),
        ("CPU 10-20", [10, 20], None),
        ("CPU 12-30 yesterday", [12, 30], "yesterday"),
        ("network in over 100M", [100 * MEGA], None),
        ("disk write over 50m yesterday", [50 * MEGA], "yesterday"),
        ("network out between 1M and 5M", [MEGA, 5 * MEGA], None),
        ("ネットワーク受信が100M以上", [100 * MEGA], None),
        ("CPU over 30m", [], "30m"),
        ("network in history over 30m", [], "30m"),
        ("CPU between 2 and 3 last night", [], "between 2 and 3 last night"),
        ("CPU history between 9 and 10 yesterday", [], "between 9 and 10 yesterday"),
        ("peak CPU between 9 and 10 yesterday", [], "between 9 and 10 yesterday"),
        ("CPU over 80 between 9 and 10 yesterday", [80], "between 9 and 10 yesterday"),
        ("12-30 peak CPU over 80", [80], "12-30"),
        ("CPU 10-20% yesterday 1300-1700", [10, 20], "yesterday 1300-1700"),
        ("30日平均のCPU使用率", [], "30日間"),
        ("CPUの1日平均", [], "1日間"),
        ("CPUの20日の平均", [], "20日"),
        ("7日のCPU最大値", [], "7日"),
    ],
)
def test_a_figure_is_a_level_or_a_time_by_the_rest_of_the_question(fleet, question, levels, time):
    assert reading(question, fleet) == (levels, time)


@pytest.mark.parametrize(
    ("question", "part"),
    [
        ("CPU between 10 and 20 yesterday", '"between 10 and 20 yesterday" could be'),
        ("hosts with peak CPU 10-20 on Dec 30", '"10-20 on Dec 30" could be'),
        ("CPU between 2 and 3 yesterday from 9 to 17", '"between 2 and 3 yesterday" could be'),
        ("CPU 12-30", '"12-30" could be'),
        ("read iops yesterday 1300-1700", '"yesterday 1300-1700" could be'),
        ("network in over 30m", '"30m" could be'),
        ("network in over 100M from Monday", '"100M from Monday" could be'),
        ("memory over 500M", '"500M" could be'),
        ("CPUが昨日10から20のサーバー", "「昨日10から20」の数字は"),
    ],
)
def test_what_could_be_either_is_declined_by_name(fleet, question, part):
    assert part in reading(question, fleet)


def test_a_bare_range_that_follows_a_question_gives_it_new_levels(fleet, after):
    [call] = interpret("between 1000 and 2000?", fleet, View(), after("read iops over 500")).calls
    assert (call.arguments["threshold"], call.arguments["upper"]) == (1000, 2000)


TIMES = {
    "en": "since monday|since 9|since 9am|since dec 28|last month|this month|this week|24h|3 days ago|at 3pm"
    "|around 3pm|from dec 14 to dec 18|monday to wednesday|from 10:00 to 12:00|2 to 3 hours ago"
    "|yesterday|dec 30",
    "ja": "今週|先月|月曜から|9時以降|28日以降|過去3時間|過去7日|3日前|昨日の15時|14日から18日|昨日|12月14日",
}
COMPARISONS = {
    "en": [
        "between {0} and {1}{u}",
        "{0}-{1}{u}",
        "{0} to {1}{u}",
        "over {0}{u}",
        "up to {0}{u}",
        "hit {0}{u}",
    ],
    "ja": ["{0}から{1}{u}", "{0}〜{1}{u}", "{0}{u}以上{1}{u}以下", "{0}{u}未満", "{0}{u}を超えた"],
}
ORDERS = {
    "en": ["{m} {c} {t}", "Which instances had {m} {c} {t}?", "{t} {m} {c}", "{m} {c}, {t}"],
    "ja": ["{t}の{m}が{c}のインスタンスは？", "{m}が{c} {t}", "{m}が{t}{c}"],
}
METRICS = {"en": ["CPU", "memory"], "ja": ["CPU", "メモリ使用率", "CPUの平均"]}
PAIRS = [(1, 5), (2, 3), (9, 17), (10, 20), (12, 30), (20, 30), (60, 80), (1.5, 2.5)]


@pytest.mark.parametrize("language", ["en", "ja"])
def test_the_levels_and_the_time_both_survive_or_the_question_is_declined(fleet, language):
    choose, answered, asked = random.Random(9).choice, 0, 400
    for _ in range(asked):
        time, comparison, pair = (
            choose(TIMES[language].split("|")),
            choose(COMPARISONS[language]),
            choose(PAIRS),
        )
        question = choose(ORDERS[language]).format(
            m=choose(METRICS[language]), c=comparison.format(*pair, u=choose(["", "%"])), t=time
        )
        found = reading(question, fleet)
        if not isinstance(found, str):
            answered += 1
            assert found[0] == list(pair if "{1}" in comparison else pair[:1]), question
            assert found[1].endswith(time), question
    assert answered > 0.95 * asked
