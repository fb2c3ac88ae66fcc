"""The refresh and the cache under a clock that is set, and a disk that fails."""

import os
import threading
import time
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

from ocimon.core.errors import OcimonError
from ocimon.core.times import DAY, HOUR, MINUTE, floor
from ocimon.metrics.layer import MetricsLayer
from ocimon.server.health import _freshness
from ocimon.sources.protocol import SourceError
from tests.metrics.test_layer import eventually, failing, last_hour
from tests.stand_ins.source import MemorySource, instance

STEPS = [HOUR, 365 * DAY]


@pytest.fixture
def source(clock):
    source = MemorySource(clock)
    source.add(instance("web"), cpu=40, memory=50)
    return source


def set_clock(source, clock, step):
    """The clock moves, and the time at which the source has points stays."""
    clock.now += step
    source.delay += step


def is_current(layer, clock):
    return layer.status().as_of == floor(clock.now, MINUTE)


@pytest.mark.parametrize("step", STEPS)
def test_after_a_step_back_the_refresh_saves_and_sleeps_on_time(source, clock, tmp_path, step):
    with MetricsLayer(source, clock, tmp_path) as layer:
        layer.start()
        layer.snapshot()
        clock.now -= step
        assert layer.snapshot().as_of == floor(clock.now, MINUTE)
        for _ in range(2):
            layer.peek()
            clock.now += 3 * MINUTE
            eventually(lambda: is_current(layer, clock))
        eventually(lambda: list(tmp_path.rglob("inventory.parquet")))
        clock.now += 3 * MINUTE
        assert layer.status().asleep


@pytest.mark.parametrize("step", STEPS)
def test_data_from_the_future_is_never_offered_as_current(source, clock, step):
    layer = MetricsLayer(source, clock)
    layer.snapshot()
    clock.now -= step
    assert layer.peek() is None
    assert _freshness(SimpleNamespace(layer=layer)) == "loading"
    source.before_read = failing(SourceError("Down."))
    with pytest.raises(OcimonError, match="Down"):
        layer.snapshot()
    assert _freshness(SimpleNamespace(layer=layer)) == "unavailable"


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("step", [4 * MINUTE, *STEPS])
def test_points_read_while_the_clock_was_ahead_are_read_again(source, clock, tmp_path, step, restart):
    layer = MetricsLayer(source, clock, tmp_path)
    layer.snapshot()
    set_clock(source, clock, step)
    assert last_hour(layer).frame.isna().any().all()
    if restart:
        layer.close()
    set_clock(source, clock, -step)
    if restart:
        layer = MetricsLayer(source, clock, tmp_path)
    layer.snapshot()
    clock.now += min(step, HOUR)
    assert last_hour(layer).frame.notna().all().all()
    assert layer.status().cache_points <= 2 * 120


def test_a_start_notices_a_cache_from_the_future_before_anybody_looks(source, clock, tmp_path):
    with MetricsLayer(source, clock, tmp_path) as layer:
        last_hour(layer)
    clock.now -= HOUR
    layer = MetricsLayer(source, clock, tmp_path)
    clock.now += 2 * HOUR
    assert layer.peek() is None
    assert not list(tmp_path.rglob("*.parquet"))


@pytest.mark.parametrize("error", [OSError("No space left"), ValueError("Bad table"), MemoryError()])
def test_a_failed_save_leaves_no_file_and_is_made_up_for(source, clock, tmp_path, monkeypatch, caplog, error):
    write = pq.write_table

    def fail_for_tiles(table, file, **options):
        write(table, file, **options)
        if "values" in table.column_names:
            raise error

    with MetricsLayer(source, clock, tmp_path) as layer:
        last_hour(layer)
        with monkeypatch.context() as patch:
            patch.setattr(pq, "write_table", fail_for_tiles)
            layer.start()
            clock.now += 5 * MINUTE
            eventually(lambda: "not saved" in caplog.text)
        assert [path.name for path in tmp_path.glob("*/*")] == ["inventory.parquet"]
        layer.peek()
        clock.now += MINUTE
        eventually(lambda: is_current(layer, clock))
    source.requests.clear()
    last_hour(MetricsLayer(source, clock, tmp_path))
    assert not source.requests


def test_a_thread_that_cannot_be_started_does_not_end_the_refresh(source, clock, monkeypatch, caplog):
    start = threading.Thread.start

    def fail_for_details(thread):
        if "details" in thread.name:
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", fail_for_details)
    with MetricsLayer(source, clock) as layer:
        layer.start()
        layer.peek()
        eventually(lambda: "can't start" in caplog.text)
        clock.now += MINUTE
        eventually(lambda: is_current(layer, clock))


def test_a_leftover_file_dated_in_the_future_is_cleared_away(source, clock, tmp_path):
    with MetricsLayer(source, clock, tmp_path) as layer:
        layer.snapshot()
    [folder] = tmp_path.iterdir()
    (folder / "left").touch()
    os.utime(folder / "left", (0, time.time() + 365 * DAY.total_seconds()))
    with MetricsLayer(source, clock, tmp_path) as layer:
        clock.now += MINUTE
        layer.snapshot()
    assert not (folder / "left").exists()
