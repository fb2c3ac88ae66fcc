"""This package reads times as people write them, in English and Japanese.

`tokens` splits a text, `grammar` says what it states, `days` and `instants` place that on the calendar, and
`windows` checks the outcome. `sentences` finds a time inside a question.
"""

from ocimon.core.periods.point import LAST_HOUR
from ocimon.core.periods.sentences import (
    has_bare_hours,
    has_part_of_day,
    is_moment,
    is_time,
    is_time_word,
    length_of,
    phrase_at,
    whole_day_ago,
)
from ocimon.core.periods.tokens import fold_time
from ocimon.core.periods.windows import resolve

__all__ = [
    "LAST_HOUR",
    "fold_time",
    "has_bare_hours",
    "has_part_of_day",
    "is_moment",
    "is_time",
    "is_time_word",
    "length_of",
    "phrase_at",
    "resolve",
    "whole_day_ago",
]
