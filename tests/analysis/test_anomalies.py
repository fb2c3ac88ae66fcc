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
    series = pd.Series(
        np.random.default_rng(1).pareto(1.5, len(TIMES)) * np.linspace(1, 9, len(TIMES)), TIMES
    )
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


def during(first, rows):
    return (np.arange(len(TIMES)) >= first) & (np.arange(len(TIMES)) < first + rows)


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(np.where(during(3000, 200), 50, 50 + 30 * NOISE), id="stuck"),
        pytest.param(50 + 30 * np.where(during(3000, 200), np.sign(NOISE), NOISE**3), id="flapping"),
        pytest.param(np.where(during(3000, 200), 40 + NOISE, RHYTHM), id="no rhythm"),
        pytest.param(np.where(during(3000, 200), 65 + 10 * NOISE, 50 + 30 * NOISE), id="held high"),
    ],
)
def test_a_change_of_spread_or_shape_shows_inside_the_usual_range(values):
    starts = [window.start for window in found(values) if window.start > TIMES[7 * DAY]]
    assert 1 <= len(starts) <= 2
    assert TIMES[2988] <= starts[0] <= TIMES[3060]


@pytest.mark.parametrize("apart", [DAY // 3, DAY, 4 * DAY, 7 * DAY + 100])
def test_a_second_incident_shows_though_it_is_smaller(apart):
    values = 20 + NOISE + 70 * during(1000, 6) + 20 * during(1000 + apart, 6)
    assert [window.start for window in found(values)] == [TIMES[999], TIMES[999 + apart]]


@pytest.mark.parametrize("hour", range(3, 24, 3))
def test_an_incident_of_some_hours_hides_no_later_one_whenever_it_came(hour):
    values = 20 + NOISE + 50 * during(5 * DAY + 12 * hour, 54) + 25 * during(10 * DAY, 12)
    assert TIMES[10 * DAY - 1] in [window.start for window in found(values)]


def test_quiet_weekends_do_not_excuse_a_busy_night():
    office = (TIMES.hour >= 9) & (TIMES.hour < 18) & (TIMES.day_of_week < 5)
    values = 10 + NOISE + 40 * (office | during(10 * DAY + 12, 24))
    assert found(values)[-1].start == TIMES[10 * DAY + 11]


def test_a_missed_job_is_not_shaded_before_it_was_due():
    values = 10 + NOISE + 60 * ((TIMES.hour == 3) & ~during(10 * DAY, DAY))
    (window,) = found(values)
    assert TIMES[10 * DAY + 35] <= window.start < TIMES[10 * DAY + 48]


def test_bursts_that_keep_coming_become_usual():
    values = 5 + NOISE
    values[1000::331] = 90
    assert [window.start for window in found(values)] == [TIMES[999], TIMES[1330]]


def test_a_weekly_job_is_news_only_once():
    values = 5 + NOISE + 80 * (during(1000, 12) | during(1006 + 7 * DAY, 12))
    assert [window.start for window in found(values)] == [TIMES[999]]


def test_a_new_series_is_judged_after_six_hours_and_is_not_shaded_for_being_new():
    assert anomalies(pd.Series(RHYTHM, TIMES), FIVE_MINUTES) == []
    values = 20 + NOISE + 40 * (during(5, 1) | during(100, 1))
    assert anomalies(pd.Series(values, TIMES), FIVE_MINUTES) == [Window(TIMES[99], TIMES[100])]


@pytest.mark.parametrize("step", ["1min", "15min", "1h"])
@pytest.mark.parametrize("scale", [1e-6, -1, 1e9])
def test_neither_the_step_nor_the_unit_matters(step, scale):
    series = pd.Series(RHYTHM + 60 * during(3000, 24), TIMES).resample(step).mean().interpolate()
    flags = unusual(scale * series)
    assert flags.any()
    assert flags[TIMES[2988] : TIMES[3024]].sum() == flags.sum()


@pytest.mark.parametrize("values", [[], [1.0], [np.inf, 1.0, 1.0]])
def test_next_to_no_data_is_no_anomaly(values):
    assert anomalies(pd.Series(values, TIMES[: len(values)], float), FIVE_MINUTES) == []
