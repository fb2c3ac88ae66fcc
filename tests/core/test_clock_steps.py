"""Durations stay right when somebody sets the clock."""

import time

import pytest

from ocimon.core.errors import OcimonError
from ocimon.core.times import DAY, HOUR, MINUTE, Stopwatch
from ocimon.server.limits import Limits, LimitSettings


def test_a_stopwatch_counts_real_time_across_a_step_back(clock):
    elapsed = Stopwatch(clock)
    clock.now += MINUTE
    assert elapsed() == MINUTE
    time.sleep(0.02)
    clock.now -= DAY
    across = elapsed()
    assert 60.02 <= across.total_seconds() < 120
    clock.now += HOUR
    assert elapsed() == across + HOUR


@pytest.mark.parametrize("step", [HOUR, 365 * DAY])
def test_a_step_back_neither_lifts_nor_lengthens_the_limit_on_questions(clock, step):
    limits = Limits(LimitSettings(questions_per_minute=1), clock)
    limits.count_question("ana")
    clock.now -= step
    with pytest.raises(OcimonError, match=r"again in \d\d s"):
        limits.count_question("ana")
    clock.now += MINUTE
    limits.count_question("ana")
