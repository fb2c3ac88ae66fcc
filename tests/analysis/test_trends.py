import numpy as np
import pandas as pd
import pytest

from benchmarks.trace import hourly, usage_at
from ocimon.analysis.forecast import climbing_since, trends
from ocimon.analysis.usage import MEMORY_HISTORY

TIMES = pd.date_range(end="2026-03-20 14:35", periods=16 * 288, freq="5min", tz="UTC")
HOURS = ((TIMES - TIMES[-1]) / pd.Timedelta("1h")).to_numpy()
"""Negative, up to now."""
PHASES = np.arange(12) / 12


def usage_of(*machines):
    noise = np.random.default_rng(0).normal(0, 0.4, (len(TIMES), len(machines)))
    frame = pd.DataFrame(np.transpose(machines) + noise, TIMES)
    return usage_at(frame, hourly(frame, "mean"), TIMES[-1], MEMORY_HISTORY)


def judged(*machines):
    return list(trends(usage_of(*machines)).values())


def rhythm(phase):
    return 8 * np.sin(2 * np.pi * (HOURS / 24 + phase))


@pytest.mark.parametrize("rate, age", [(0.2, 150), (0.5, 48), (1, 24), (2, 12), (6, 5), (20, 1.5)])
def test_a_leak_is_timed_within_a_fifth_at_any_time_of_day(rate, age):
    truth = 70 / rate - age
    for trend in judged(*(30 + rhythm(phase) + rate * (HOURS + age).clip(0) for phase in PHASES)):
        earliest, likeliest, latest = trend.hours_to(100)
        assert likeliest == pytest.approx(truth, rel=0.2)
        assert earliest < truth < latest


@pytest.mark.parametrize("period", [0.5, 1, 2, 3, 6, 17, 24, 72, 168])
def test_a_sawtooth_is_never_a_leak(period):
    teeth = [
        low + height * ((HOURS / period + p) % 1) for p in PHASES for low, height in ((30, 55), (50, 20))
    ]
    assert [trend.hours_to(100) for trend in judged(*teeth)] == [None] * len(teeth)


def test_a_sawtooth_is_named_with_its_ceiling():
    (trend,) = judged(40 + 40 * (HOURS / 17 % 1))
    assert (trend.pattern, trend.ceiling) == ("sawtooth", pytest.approx(80, abs=3))


def test_a_sawtooth_that_fills_memory_or_misses_its_reset_is_a_leak():
    crashing = 40 + 60 * ((HOURS + 20) / 30 % 1)
    overrun = 30 + 2 * np.where(HOURS > -26, HOURS + 26, (HOURS + 26) % 12)
    assert [trend.hours_to(100)[1] for trend in judged(crashing, overrun)] == pytest.approx([10, 9], rel=0.2)


def test_steps_rhythms_plateaus_and_restarts_have_no_trend():
    machines = [
        *(50 + rhythm(phase) for phase in PHASES),
        *(35 + 35 * (-ago < HOURS) for ago in (0.3, 1, 3, 7, 13, 30, 70)),
        30 + (HOURS + 60).clip(0, 40),
        np.where(HOURS > -0.3, 30, 30 + (HOURS + 48).clip(0)),
    ]
    assert [trend.pattern for trend in judged(*machines)] == ["no_trend"] * len(machines)


def test_a_machine_that_has_gone_quiet_gets_no_forecast():
    assert judged(np.where(HOURS > -0.5, np.nan, 90 + HOURS / 10)) == []


@pytest.mark.parametrize("rate, age", [(1, 21), (1, 40), (1, 58), (0.5, 100), (6, 5), (20, 1.7)])
def test_a_leak_is_dated_from_its_foot_whatever_window_found_it(rate, age):
    memory = usage_of(30 + rate * (HOURS + age).clip(0))
    since = climbing_since(memory, 0, trends(memory)[0])
    assert (TIMES[-1] - since) / pd.Timedelta("1h") == pytest.approx(age, abs=min(1.5, age / 10))
