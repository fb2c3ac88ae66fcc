from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from ocimon.analysis.usual import AROUND, Usual, ever
from ocimon.core.times import DAY, HOUR

START = pd.Timestamp("2026-03-01", tz="UTC")


def plainly(series, moment, width):
    """The usual high, the highest and the days known, read off each earlier day in turn."""

    def around(days_ago, width):
        last = moment.ceil("h") - days_ago * DAY + width // HOUR // 2 * HOUR
        return series[(series.index > last - width) & (series.index <= last)].dropna()

    days = [around(number, width) for number in range(1, 29)]
    highs = sorted((day.max() for day in days if len(day)), reverse=True) or [np.nan]
    known = sum(day.index.ceil("h").nunique() for day in days) / (width / HOUR)
    pairs = [around(7, AROUND).max()]
    for (first, newer), (second, older) in combinations(enumerate(days, 1), 2):
        if width == DAY and second == first + 1:
            older = older[older.index <= moment.ceil("h") - second * DAY + DAY / 2 - AROUND]
        pairs.append(np.minimum(newer.max(), older.max()))
    return np.fmax.reduce(pairs) if known > 2 else highs[0], highs[0], known


@pytest.mark.parametrize("width", [DAY, AROUND])
def test_the_range_of_uneven_series_with_gaps_is_the_plain_one(width):
    random = np.random.default_rng(0)
    times = START + pd.to_timedelta(np.sort(random.integers(0, 33 * 1440, 1500)), "min")
    past = pd.DataFrame(random.normal(size=(1500, 2)), times).mask(random.random((1500, 2)) < [0, 0.7])
    moments = times[[0, 40, 90, 150, 400, 1499]]
    usual, highest = Usual(past, moments, width), Usual(past, moments, width, once_counts=True)
    expected = [[plainly(past[column], moment, width) for column in past] for moment in moments]
    np.testing.assert_allclose(np.dstack([usual.high, highest.high, usual.days]), expected)
    np.testing.assert_array_equal(usual.low, -Usual(-past, moments, width).high)


def test_what_is_typical_is_that_of_the_same_hour():
    times = pd.date_range(START + HOUR, periods=5 * 24, freq="h")
    past = pd.DataFrame({"rhythm": times.hour, "silent": np.nan}, times)
    past.iloc[26, 0] = 99
    typical = Usual(past, times[-1:] + 2.5 * HOUR).typical
    np.testing.assert_array_equal(typical, [[3, np.nan]])


def test_ever_reaches_up_to_the_last_point():
    series = pd.Series(np.arange(100.0), pd.date_range(START, periods=100, freq="h"))
    assert (ever(series).low.item(), ever(series).high.item()) == (0, 99)
    assert ever(series[:0]).high.size == 0
