import numpy as np
import pandas as pd
import pytest

from ocimon.analysis.anomalies import anomalies, unusual
from ocimon.core.times import FIVE_MINUTES, HOUR, Window

DAY = 288
TIMES = pd.date_range("2026-03-01", periods=12 * DAY, freq="5min", tz="UTC")
NOISE = np.random.default_rng(0).uniform(-1, 1, len(TIMES))
RHYTHM = 40 + 25 * np.sin(np.arange(len(TIMES)) * 2 * np.pi / DAY) + NOISE


def found(values):
    return [w for w in anomalies(pd.Series(values, TIMES), FIVE_MINUTES) if w.start > TIMES[2 * DAY]]


def test_a_spike_is_shaded_from_its_own_bucket():
    values = 20 + NOISE
    values[3000] = 60
    (window,) = found(values)
    assert window.start == TIMES[2999]
    assert window.length <= HOUR


@pytest.mark.parametrize("level, wiggle", [(50, 1), (0, 0.2), (3e6, 1e5)])
def test_a_flat_series_does_not_alert_on_a_wiggle(level, wiggle):
    values = np.full(len(TIMES), float(level))
    values[2500] += wiggle
    assert found(values) == []


def test_a_new_level_stops_alerting():
    (window,) = found(20 + NOISE + 30 * (np.arange(len(TIMES)) >= 2500))
    assert window.start == TIMES[2499]
    assert window.length <= 2 * HOUR


def test_a_daytime_level_is_unusual_at_night():
    assert found(RHYTHM) == []
    values, night = RHYTHM.copy(), 9 * DAY + 216
    values[night : night + 6] = 55
    assert [window.start for window in found(values)] == [TIMES[night - 1]]


def test_a_nightly_job_that_keeps_loose_time_is_normal():
    values = 5 + NOISE
    for day, late in enumerate([0, 3, -2, 5, 1, -4, 6, 0, -5, 4, 2, -1]):
        values[day * DAY + 30 + late :][:9] = 90
    assert found(values) == []


def test_it_never_looks_ahead():
    series = pd.Series(np.random.default_rng(1).pareto(1.5, len(TIMES)), TIMES)
    flags = unusual(series)
    assert flags.sum() > 3
    for cut in [*np.flatnonzero(flags)[::7] + 1, 900, 2000]:
        assert unusual(series.iloc[:cut]).equals(flags.iloc[:cut])


def test_gaps_are_not_anomalies():
    values = RHYTHM.copy()
    values[2000:2400] = np.nan
    assert found(values) == []
    assert found(np.full(len(TIMES), np.nan)) == []


def test_hourly_series_are_judged_too():
    series = pd.Series(RHYTHM, TIMES).resample("h").mean()
    series.iloc[250] = 99
    assert anomalies(series, HOUR)[-1] == Window(series.index[249], series.index[250])
