import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocimon.catalog.metric import CPU
from ocimon.core.errors import OcimonError
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, MINUTE, Window, ceil, floor
from ocimon.metrics.disk import DiskCache
from ocimon.metrics.history import history
from ocimon.metrics.layer import MetricsLayer
from ocimon.metrics.percentile import Cutoff, p95
from ocimon.metrics.statistics import latest, pinpointed, summarize
from ocimon.sources.protocol import Denied, Refused, SourceError
from tests.conftest import FakeClock
from tests.stand_ins.source import MemorySource, instance


@pytest.fixture
def source(clock):
    source = MemorySource(clock)
    source.add(instance("web"), cpu=40, memory=50)
    source.add(instance("db", "data", "ap-osaka-1"), cpu=60, memory=70)
    return source


def everyone(snapshot):
    return list(snapshot.fleet.instances.values())


def last_hour(layer):
    snapshot = layer.snapshot()
    return snapshot.read(CPU, "mean", MINUTE, Window.ending(snapshot.as_of, HOUR), everyone(snapshot))


def failing(error, when=lambda request: True):
    def before_read(request):
        if when(request):
            raise error

    return before_read


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def gappy_source(clock, random, size, whole_tenancy=True):
    source = MemorySource(clock, whole_tenancy)
    minutes = source.minutes(3 * DAY, DAY)
    samples = {}
    for n in range(size):
        series = pd.Series(random.uniform(0, 100, len(minutes)), minutes)
        series[random.random(len(minutes)) < random.choice([0, 0.1, 0.9])] = np.nan
        series.iloc[slice(*sorted(random.integers(0, len(minutes), 2)))] = np.nan
        vm = source.add(instance(f"vm-{n}", f"c{n % 2}"), cpu=series)
        samples[vm.id] = series
    return source, pd.DataFrame(samples)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    seed=st.integers(0, 999),
    size=st.integers(1, 5),
    whole_tenancy=st.booleans(),
    delay=st.integers(0, 4),
    cache_mb=st.sampled_from([0.002, 64]),
    reads=st.lists(
        st.tuples(
            st.sampled_from([0, 1, 2, 7, 150]),
            st.sampled_from([MINUTE, FIVE_MINUTES, HOUR]),
            st.sampled_from(["mean", "max", "count"]),
            st.integers(1, 40),
            st.sampled_from([0, 0, 25]),
        ),
        min_size=3,
        max_size=8,
    ),
)
def test_the_cache_equals_one_direct_query(seed, size, whole_tenancy, delay, cache_mb, reads):
    clock, random = FakeClock(), np.random.default_rng(seed)
    source, samples = gappy_source(clock, random, size, whole_tenancy)
    source.delay = delay * MINUTE
    layer = MetricsLayer(source, clock, cache_mb=cache_mb)
    for wait, step, aggregate, buckets, ago in reads * 2:
        clock.now += wait * MINUTE
        snapshot = layer.snapshot()
        chosen = [i for i in everyone(snapshot) if random.random() < 0.7]
        window = Window.ending(floor(snapshot.as_of, step) - ago * step, buckets * step)

        frame = snapshot.read(CPU, aggregate, step, window, chosen).frame

        arrived = samples.loc[: clock.now - source.delay, [i.id for i in chosen]]
        buckets = arrived.groupby(arrived.index.ceil(step))
        direct = buckets.agg(aggregate).where(buckets.count() > 0).reindex(frame.index)
        np.testing.assert_allclose(frame.to_numpy(), direct.to_numpy(float))
        assert layer.status().cache_bytes <= cache_mb * 2**20


@settings(derandomize=True, deadline=None, max_examples=15)
@given(seed=st.integers(0, 999), minutes=st.integers(1, 2 * 1440), ago=st.sampled_from([0, 0, 77, 600]))
def test_a_statistic_is_that_of_exactly_its_window(seed, minutes, ago):
    clock = FakeClock()
    source, samples = gappy_source(clock, np.random.default_rng(seed), 3)
    snapshot = MetricsLayer(source, clock).snapshot()
    window = Window.ending(snapshot.as_of - ago * MINUTE, minutes * MINUTE)
    inside = samples.loc[window.start + MINUTE : window.end]
    expected = {"mean": inside.mean(), "max": inside.max(), "min": inside.min()}
    for statistic, values in expected.items():
        measured = summarize(snapshot, CPU, statistic, window, everyone(snapshot))
        np.testing.assert_allclose(measured.values, values, atol=1e-8)
    percentile = p95(snapshot, CPU, window, everyone(snapshot), Cutoff())
    np.testing.assert_allclose(percentile.values, inside.quantile(0.95), atol=1e-8)
    charted = history(snapshot, CPU, window, everyone(snapshot), exact=True)
    np.testing.assert_allclose(charted.peak.max(), inside.max())


@pytest.mark.parametrize("whole_tenancy", [True, False])
def test_a_rename_and_a_move_inside_one_bucket_do_not_bias_the_mean(clock, whole_tenancy):
    source = MemorySource(clock, whole_tenancy)
    minutes = source.minutes(3 * DAY)
    series = pd.Series(np.where(np.arange(len(minutes)) < 2000, 10.0, 90.0), minutes)
    neighbour = source.add(instance("neighbour", "old"), cpu=1)
    now = source.add(instance("new-name", "new"), cpu=series.iloc[2000:])
    before = replace(now, name="old-name", compartment_id=neighbour.compartment_id)
    source.add(before, listed=False, cpu=series.iloc[:2000])
    snapshot = MetricsLayer(source, clock).snapshot()

    measured = summarize(snapshot, CPU, "mean", Window.ending(snapshot.as_of, 3 * DAY), everyone(snapshot))

    assert measured.values[now.id] == pytest.approx(series.mean())
    assert snapshot.renewed().fleet.instances[now.id].name == "new-name"


def test_an_instance_found_to_have_moved_is_read_in_its_former_compartment_too(clock):
    source = MemorySource(clock, whole_tenancy=False)
    series = pd.Series(10.0, source.minutes(3 * HOUR))
    neighbour = source.add(instance("neighbour", "old"), cpu=1)
    moved = source.add(instance("moved", "new"), cpu=series.iloc[120:])
    source.add(replace(moved, compartment_id=neighbour.compartment_id), listed=False, cpu=series.iloc[:120])
    snapshot = MetricsLayer(source, clock).snapshot()
    reading = snapshot.read(CPU, "max", MINUTE, Window.ending(snapshot.as_of, 3 * HOUR), everyone(snapshot))
    assert reading.frame[moved.id].count() == 180


def test_a_survey_that_is_denied_the_subtree_goes_by_compartment(source, clock):
    gone = source.add(instance("gone"), listed=False, cpu=pd.Series(5.0, source.minutes(DAY)[:60]))
    snapshot = MetricsLayer(source, clock).snapshot()
    source.before_read = failing(Denied("No."), lambda request: request.subtree)
    assert gone.id in snapshot.with_departed(Window.ending(snapshot.as_of, DAY)).fleet.instances


def test_the_version_grows_with_the_minute_and_the_fleet(source, clock):
    source.add(instance("gone"), listed=False, cpu=pd.Series(5.0, source.minutes(DAY)[:60]))
    layer = MetricsLayer(source, clock)
    first = layer.snapshot()
    last_hour(layer)
    assert layer.snapshot().version == first.version
    first.with_departed(Window.ending(first.as_of, DAY))
    wider = layer.snapshot()
    assert (len(first.fleet.instances), len(wider.fleet.instances)) == (2, 3)
    assert layer.peek().version == wider.version
    clock.now += MINUTE
    assert first.version < wider.version < layer.snapshot().version


def test_a_refresh_reads_only_the_tail(source, clock):
    layer = MetricsLayer(source, clock)
    last_hour(layer)
    source.requests.clear()
    clock.now += MINUTE
    last_hour(layer)
    assert len(source.requests) == 4
    assert {request.window.length for request in source.requests} == {6 * MINUTE}


def test_points_that_come_very_late_still_become_current(source, clock):
    source.delay = 8 * MINUTE
    layer = MetricsLayer(source, clock)
    for _ in range(12):
        clock.now += MINUTE
        snapshot = layer.snapshot()
    assert list(latest(snapshot, CPU, everyone(snapshot)).values) == [40, 60]


def test_viewers_who_ask_together_share_one_fetch(source, clock):
    alone = MetricsLayer(source, clock)
    last_hour(alone)
    source.before_read = lambda request: time.sleep(0.05)
    together = MetricsLayer(source, clock)
    with ThreadPoolExecutor(20) as pool:
        readings = list(pool.map(lambda _: last_hour(together), range(20)))
    assert together.status().requests == alone.status().requests
    assert all(reading.frame.notna().all().all() for reading in readings)


def test_a_long_read_does_not_hold_up_current_values(source, clock):
    layer, release = MetricsLayer(source, clock), threading.Event()
    snapshot = layer.snapshot()
    source.before_read = lambda request: request.step == DAY and release.wait(60)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(
            history, snapshot, CPU, Window.ending(snapshot.as_of, 90 * DAY), everyone(snapshot)
        )
        eventually(lambda: any(request.step == DAY for request in source.requests))
        clock.now += MINUTE
        assert last_hour(layer).frame.notna().all().all()
        assert not slow.done()
        release.set()


def test_streams_that_the_inventory_cannot_foresee_are_read_in_parts(source, clock):
    minutes = source.minutes(DAY)
    for n in range(20):
        source.add(instance(f"gone-{n}"), listed=False, cpu=pd.Series(5.0, minutes[60 * n : 60 * n + 30]))
    source.max_streams = 6
    snapshot = MetricsLayer(source, clock).snapshot()
    reading = snapshot.read(CPU, "max", HOUR, Window.ending(snapshot.as_of, DAY), everyone(snapshot))
    assert not reading.gaps
    assert len(snapshot.renewed().fleet.instances) == 22


@pytest.mark.parametrize("error", [Denied("No."), Refused("No.")])
def test_without_rights_to_the_subtree_each_compartment_is_read(source, clock, error):
    source.before_read = failing(error, lambda request: request.subtree)
    reading = last_hour(MetricsLayer(source, clock))
    assert not reading.gaps
    assert list(reading.frame.mean()) == [40, 60]


def test_a_region_that_is_down_is_named_left_alone_and_read_again_later(source, clock):
    layer = MetricsLayer(source, clock)
    source.before_read = failing(SourceError("Down."), lambda request: request.region == "ap-osaka-1")
    layer.snapshot()
    source.requests.clear()

    reading = last_hour(layer)
    assert [gap.place for gap in reading.gaps] == ["ap-osaka-1"]
    assert reading.unread == {instance("db", "data", "ap-osaka-1").id}
    assert {request.region for request in source.requests} == {"ap-tokyo-1"}

    source.before_read = lambda request: None
    clock.now += MINUTE
    assert last_hour(layer).frame.notna().all().all()


def test_in_an_outage_the_last_good_data_stays_until_it_is_stale(source, clock):
    layer = MetricsLayer(source, clock)
    good = layer.snapshot()
    source.before_read = failing(SourceError("Down."))
    clock.now += 3 * MINUTE
    assert layer.snapshot().as_of == good.as_of
    assert layer.snapshot().gaps[0].cause == "Down."
    clock.now += 8 * MINUTE
    with pytest.raises(OcimonError, match="Down"):
        layer.snapshot()
    assert list(latest(layer.peek(), CPU, everyone(good)).values) == [40, 60]


def test_the_refresh_sleeps_until_somebody_looks(source, clock):
    with MetricsLayer(source, clock) as layer:
        layer.start()
        time.sleep(0.5)
        assert layer.status().asleep
        assert not source.requests
        assert layer.peek() is None
        eventually(lambda: layer.status().as_of)
        clock.now += MINUTE
        eventually(lambda: layer.status().as_of == floor(clock.now, MINUTE))
        requests = len(source.requests)
        clock.now += HOUR
        time.sleep(0.5)
        assert len(source.requests) == requests
        assert layer.snapshot().as_of == floor(clock.now, MINUTE)


def test_memory_stays_flat_over_many_refreshes(source, clock):
    layer, sizes = MetricsLayer(source, clock), []
    for _ in range(60):
        clock.now += 10 * MINUTE
        layer.snapshot()
        sizes.append(layer.status().cache_bytes)
    assert max(sizes[30:]) <= max(sizes[:30])


def test_the_status_counts_what_is_held_as_tiles_fill_and_go(source, clock):
    layer = MetricsLayer(source, clock)
    layer.snapshot()
    assert layer.status().cache_points == 2 * 2 * 11
    last_hour(layer)
    assert layer.status().cache_points == 2 * (11 + 60)
    clock.now += 3 * HOUR
    layer.snapshot()
    assert layer.status().cache_points == 2 * 2 * 11


def test_instances_are_followed_as_they_appear_resize_and_go(source, clock):
    layer = MetricsLayer(source, clock)
    web, db = everyone(layer.snapshot())
    new = source.add(instance("new", ocpus=2), cpu=5)
    source.listed[web.id] = replace(web, ocpus=8)
    source.listed[db.id] = replace(db, state="STOPPED")
    clock.now += MINUTE
    instances = layer.snapshot().fleet.instances
    assert instances[new.id].running
    assert instances[web.id].resized == floor(clock.now, MINUTE)
    assert instances[db.id].state == "STOPPED"
    assert instances[db.id].resized is None

    del source.listed[new.id]
    clock.now += FIVE_MINUTES
    assert layer.snapshot().fleet.instances[new.id].state == "TERMINATED"


def test_the_fleet_stays_the_same_object_until_the_inventory_changes(source, clock):
    layer = MetricsLayer(source, clock)
    first = layer.snapshot().fleet
    clock.now += FIVE_MINUTES
    assert layer.snapshot().fleet is first
    web = everyone(layer.snapshot())[0]
    source.listed[web.id] = replace(web, tags={"team": "a"})
    clock.now += FIVE_MINUTES
    assert layer.snapshot().fleet.instances[web.id].tags == {"team": "a"}


def test_a_slow_listing_delays_no_refresh_and_shows_when_it_ends(source, clock):
    inventory, release = source.inventory, threading.Event()
    with MetricsLayer(source, clock) as layer:
        layer.start()
        web = everyone(layer.snapshot())[0]
        source.listed[web.id] = replace(web, name="renamed")
        source.inventory = lambda: release.wait(60) and inventory()
        for later in (FIVE_MINUTES, MINUTE):
            layer.peek()
            clock.now += later
            eventually(lambda: layer.snapshot().as_of == floor(clock.now, MINUTE))
        assert layer.snapshot().once("names", lambda: "before") == "before"
        release.set()
        eventually(lambda: layer.snapshot().fleet.instances[web.id].name == "renamed")
        assert layer.snapshot().once("names", lambda: "after") == "after"


def test_after_a_sleep_no_answer_rests_on_the_old_listing(source, clock):
    with MetricsLayer(source, clock) as layer:
        layer.start()
        web = everyone(layer.snapshot())[0]
        source.listed[web.id] = replace(web, state="STOPPED")
        clock.now += HOUR
        assert layer.snapshot().fleet.instances[web.id].state == "STOPPED"


class TestRestart:
    @pytest.fixture
    def saved(self, source, clock, tmp_path):
        with MetricsLayer(source, clock, tmp_path) as layer:
            frame = last_hour(layer).frame
        source.requests.clear()
        return frame

    def test_is_warm(self, saved, source, clock, tmp_path):
        layer = MetricsLayer(source, clock, tmp_path)
        assert len(layer.peek().fleet.instances) == 2
        pd.testing.assert_frame_equal(last_hour(layer).frame, saved)
        assert not source.requests

    def test_a_slow_disk_holds_up_nobody_else(self, saved, source, clock, tmp_path, monkeypatch):
        layer, reading, release = MetricsLayer(source, clock, tmp_path), threading.Event(), threading.Event()
        snapshot = layer.snapshot()
        monkeypatch.setattr(DiskCache, "load_tile", lambda *_: reading.set() or (release.wait(60) and None))
        with ThreadPoolExecutor(1) as pool:
            slow = pool.submit(last_hour, layer)
            assert reading.wait(30)
            assert list(latest(snapshot, CPU, everyone(snapshot)).values) == [40, 60]
            assert not slow.done()
            release.set()

    def test_files_are_private(self, saved, tmp_path):
        paths = list(tmp_path.rglob("*"))
        assert len(paths) > 2
        assert not any(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) for path in paths)

    def test_another_identity_sees_nothing(self, saved, source, clock, tmp_path):
        source.identity = "another"
        assert MetricsLayer(source, clock, tmp_path).peek() is None

    @pytest.mark.parametrize(
        "damage",
        [
            lambda data: b"",
            lambda data: data[: len(data) // 2],
            lambda data: data[:60] + bytes(400) + data[460:],
        ],
    )
    def test_damaged_files_are_thrown_away(self, saved, source, clock, tmp_path, damage):
        for path in tmp_path.rglob("*.parquet"):
            path.write_bytes(damage(path.read_bytes()))
        pd.testing.assert_frame_equal(last_hour(MetricsLayer(source, clock, tmp_path)).frame, saved)
        assert source.requests

    def test_saved_data_does_not_hide_a_failure(self, saved, source, clock, tmp_path):
        source.before_read = failing(SourceError("Bad key."))
        clock.now += MINUTE
        with pytest.raises(OcimonError, match="Bad key"):
            MetricsLayer(source, clock, tmp_path).snapshot()

    def test_a_folder_that_cannot_be_written_costs_only_the_warmth(self, source, clock, tmp_path, caplog):
        (tmp_path / "file").touch()
        with MetricsLayer(source, clock, tmp_path / "file") as layer:
            assert list(last_hour(layer).frame.mean()) == [40, 60]
        assert "not saved" in caplog.text


@pytest.mark.parametrize(
    ("days_ago", "precision"), [(0.01, MINUTE), (5, MINUTE), (12, FIVE_MINUTES), (40, HOUR)]
)
def test_a_peak_is_dated_as_finely_as_oci_still_can(clock, days_ago, precision):
    source = MemorySource(clock)
    series = pd.Series(3.0, source.minutes(41 * DAY))
    moment = floor(clock.now - days_ago * DAY, MINUTE)
    series[moment] = 99.5
    spiky = source.add(instance("spiky"), cpu=series)
    snapshot = MetricsLayer(source, clock).snapshot()
    measured = summarize(snapshot, CPU, "max", Window.ending(snapshot.as_of, 60 * DAY), [spiky])
    assert pinpointed(snapshot, CPU, "max", measured, [spiky]).times[spiky.id] == ceil(moment, precision)
