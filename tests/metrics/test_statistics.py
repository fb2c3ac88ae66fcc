import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocimon.catalog.metric import CPU
from ocimon.core.times import DAY, MINUTE, Window
from ocimon.metrics.grid import joint_covers, readable, steps_for
from ocimon.metrics.layer import MetricsLayer
from ocimon.metrics.statistics import summarize, summarize_each
from tests.conftest import FakeClock
from tests.stand_ins.source import MemorySource, instance

NOW = FakeClock()().replace(second=0)
some_windows = st.lists(
    st.builds(
        lambda ago, length: Window.ending(NOW - ago * MINUTE, length * MINUTE),
        st.sampled_from([0, 3, 60, 1440, 7 * 1440, 30 * 1440]),
        st.sampled_from([1, 60, 77, 1440, 7 * 1440]),
    ),
    min_size=1,
    max_size=2,
)


@settings(derandomize=True, deadline=None)
@given(windows=some_windows, streams=st.sampled_from([0, 1, 50, 500, 5000]))
def test_joint_covers_fill_each_window_with_buckets_that_oci_has(windows, streams):
    covers, spans = joint_covers(windows, NOW, streams)
    for window, segments in zip(windows, covers, strict=True):
        kept = readable(window, NOW)
        assert [kept.start, *(s.window.end for s in segments)] == [
            *(s.window.start for s in segments),
            kept.end,
        ]
        for segment in segments:
            start, end = segment.window.start, segment.window.end
            assert (
                sum(s.step == segment.step and s.window.start <= start < end <= s.window.end for s in spans)
                == 1
            )
    assert all(span.step in steps_for(span.window.start, NOW) for span in spans)


@pytest.mark.parametrize(("streams", "requests"), [(5, 1), (500, 4)])
def test_two_days_are_read_in_a_few_requests(streams, requests):
    days = [Window.ending(NOW - DAY, DAY), Window.ending(NOW, DAY)]
    assert len(joint_covers(days, NOW, streams)[1]) == requests


@pytest.fixture(scope="module")
def snapshot():
    clock, random = FakeClock(), np.random.default_rng(0)
    source = MemorySource(clock)
    minutes = source.minutes(38 * DAY)
    for n, missing in enumerate([0, 0.1, 0.9]):
        series = pd.Series(random.uniform(0, 100, len(minutes)), minutes)
        source.add(instance(f"vm-{n}"), cpu=series.where(random.random(len(minutes)) >= missing))
    return MetricsLayer(source, clock).snapshot()


@settings(derandomize=True, deadline=None, max_examples=15)
@given(windows=some_windows, statistic=st.sampled_from(["mean", "max", "min"]))
def test_windows_read_together_have_the_values_of_each_alone(snapshot, windows, statistic):
    instances = list(snapshot.fleet.instances.values())
    together = summarize_each(snapshot, CPU, statistic, windows, instances)
    for window, measured in zip(windows, together, strict=True):
        alone = summarize(snapshot, CPU, statistic, window, instances)
        np.testing.assert_allclose(measured.values, alone.values, atol=1e-8)
        assert measured.window == alone.window
