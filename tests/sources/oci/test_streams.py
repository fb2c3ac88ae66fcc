import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ocimon.catalog.metric import CPU, HOST_DOWN, METRICS
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, MINUTE, Window, floor
from ocimon.sources.oci.streams import parse_reply
from ocimon.sources.protocol import NO_POOL, Denied, MetricRequest, Refused, SourceError
from tests.stand_ins.oci import TENANCY, TOKYO, Vm, compartment_id, pool_id, synthetic


@pytest.fixture
def request_for(clock):
    def request(buckets=3, step=MINUTE, metric=CPU, aggregate="mean", **more):
        window = Window.ending(floor(clock(), step), buckets * step)
        return MetricRequest(metric, aggregate, step, window, TOKYO, TENANCY, True, **more)

    return request


@pytest.mark.parametrize("step", [MINUTE, FIVE_MINUTES, HOUR, DAY])
def test_a_bucket_holds_the_time_up_to_and_including_its_stamp(tenancy, request_for, step):
    request = request_for(3, step, aggregate="max")
    start, end, second = request.window.start, request.window.end, pd.Timedelta("1s")
    cpu = pd.Series({start: 99, start + second: 1, end: 3, end + second: 98})
    values = tenancy(Vm("a", cpu)).source().read(request).values
    np.testing.assert_array_equal(values, [[1, np.nan, 3]])


def test_a_rename_gives_two_streams_with_the_new_name_last(tenancy, request_for):
    request = request_for()
    vm = Vm("old", 5).change(request.window.end - MINUTE, name="new")
    oci = tenancy(vm)
    summarize = oci.summarize
    oci.summarize = lambda call: summarize(call)[::-1]
    reply = oci.source().read(request)
    assert list(reply.values.index) == [vm.id, vm.id]
    assert [seen.name for seen in reply.sightings] == ["old", "new"]
    np.testing.assert_array_equal(reply.values, [[5, 5, np.nan], [np.nan, np.nan, 5]])


def test_sightings_carry_the_pool_and_the_compartment(tenancy, request_for):
    reply = tenancy(Vm("a", pool="web", compartment="x/y"), Vm("b")).source().read(request_for())
    assert [(seen.pool_id, seen.compartment_id, seen.state) for seen in reply.sightings] == [
        (pool_id("web"), compartment_id("x/y"), "UNLISTED"),
        ("", compartment_id("prod"), "UNLISTED"),
    ]


def test_filters_take_whole_ocids_and_endings(tenancy, request_for):
    a, b, c = Vm("a"), Vm("b"), Vm("c")
    source = tenancy(a, b, c).source()
    assert list(source.read(request_for(resource_ids=(a.id, f"*{b.id[-4:]}"))).values.index) == [a.id, b.id]


def test_a_filter_that_oci_ignores_does_not_return_the_fleet(tenancy, request_for):
    a = Vm("a")
    oci = tenancy(a, Vm("b"))
    summarize = oci.summarize
    oci.summarize = lambda call: summarize(
        replace(call, body=call.body | {"query": call.body["query"].replace("resourceId", "typo")})
    )
    assert len(oci.source().read(request_for()).values) == 2
    assert list(oci.source().read(request_for(resource_ids=(a.id,))).values.index) == [a.id]


def test_health_comes_from_its_own_namespace(tenancy, request_for):
    source = tenancy(Vm("a", health={"instance_status": 1}), Vm("b")).source()
    assert source.read(request_for(1, metric=HOST_DOWN)).values.to_numpy().tolist() == [[1]]


def test_a_counter_that_restarts_leaves_a_gap(tenancy, request_for):
    request = request_for(metric=METRICS["network_in"], aggregate="rate")
    total = pd.Series([6000, 6600, 60, 1260], pd.date_range(request.window.start, periods=4, freq="min"))
    values = tenancy(Vm("a", signals={"NetworksBytesIn": total})).source().read(request).values
    np.testing.assert_array_equal(values, [[10, np.nan, 20]])


@pytest.mark.parametrize("oversize", ["refuse", "cut points", "cut streams"])
def test_a_reply_over_the_point_cap_is_refused_however_oci_treats_it(tenancy, request_for, oversize):
    source = tenancy(*synthetic(70, [TOKYO]), oversize=oversize).source()
    with pytest.raises(Refused):
        source.read(request_for(1440))


def test_a_reply_with_room_for_another_stream_is_whole(tenancy, request_for):
    assert tenancy(*synthetic(68, [TOKYO])).source().read(request_for(1440)).values.count().sum() == 68 * 1440


@pytest.mark.parametrize("size", [2000, 2001])
def test_a_reply_at_the_stream_cap_is_refused(tenancy, request_for, size):
    with pytest.raises(Refused):
        tenancy(*synthetic(size, [TOKYO])).source().read(request_for(1))


def test_streams_that_were_each_shortened_are_refused(request_for):
    point = {"timestamp": "2026-06-17T05:32:00.000Z", "value": 1}
    with pytest.raises(Refused):
        parse_reply(json.dumps([{"aggregatedDatapoints": [point] * 66}] * 1500), request_for(67))


@pytest.mark.parametrize("status", [403, 404])
def test_a_denial_names_the_policy_line(tenancy, request_for, status):
    with pytest.raises(Denied, match=r"Allow group ocimon to read metrics in tenancy .*'<domain>'/'ocimon'"):
        tenancy(Vm("a"), subtree_status=status).source().read(request_for())


def test_a_compartment_is_read_without_its_children(tenancy, request_for):
    a = Vm("a")
    request = replace(request_for(), compartment_id=compartment_id("prod"), subtree=False)
    assert list(tenancy(a, Vm("b", compartment="prod/web")).source().read(request).values.index) == [a.id]


def test_odd_streams_are_tolerated(request_for):
    points = [
        {"timestamp": "2026-06-17T05:30:00Z", "value": None},
        {"timestamp": "2026-06-17T14:31:00.000+09:00", "value": 4},
        {"timestamp": "2026-06-17T05:33:00.000Z", "value": 9},
    ]
    streams = [
        {"name": "CPUUtilization", "dimensions": {"resourceId": "OCID1.INSTANCE.A"}},
        {"name": "CpuUtilization", "dimensions": {"region": TOKYO}},
        {"name": "CpuUtilization", "dimensions": None},
    ]
    reply = parse_reply(json.dumps([s | {"aggregatedDatapoints": points} for s in streams]), request_for())
    assert list(reply.values.index) == ["ocid1.instance.a"]
    np.testing.assert_array_equal(reply.values, [[np.nan, 4, np.nan]])


def test_each_stream_keeps_its_own_stamps(request_for):
    minutes = {"a": {30: 1, 31: 2}, "b": {31: 3, 32: 4}, "c": {}, "d": {31: "NaN", 32: 5}}
    streams = [
        {
            "dimensions": {"resourceId": name},
            "aggregatedDatapoints": [
                {"timestamp": f"2026-06-17T05:{m}:00Z", "value": v} for m, v in own.items()
            ],
        }
        for name, own in minutes.items()
    ]
    values = parse_reply(json.dumps(streams), request_for()).values
    assert list(values.index) == ["a", "b", "d"]
    np.testing.assert_array_equal(values, [[1, 2, np.nan], [np.nan, 3, 4], [np.nan, np.nan, 5]])


@pytest.mark.parametrize(
    "body",
    [
        *({}, {"items": []}, ["text"], [{"name": "CpuUtilization"}]),
        [{"aggregatedDatapoints": [{"timestamp": "2026-06-17T05:31:00Z"}]}],
        [{"aggregatedDatapoints": [{"timestamp": "2026-06-17T05:31:00Z", "value": "high"}]}],
        [{"aggregatedDatapoints": [{"timestamp": "noon", "value": 1}]}],
    ],
)
def test_json_of_another_shape_is_an_error_and_not_an_empty_fleet(tenancy, request_for, body):
    oci = tenancy()
    oci.summarize = lambda call: body
    with pytest.raises(SourceError, match="unknown form"):
        oci.source().read(request_for())


@pytest.mark.parametrize("step", [MINUTE, FIVE_MINUTES, HOUR, DAY])
def test_the_first_bucket_is_whole_though_oci_counts_nothing_before_the_start(tenancy, request_for, step):
    source = tenancy(Vm("a"), counts_before_start=False).source()
    values = source.read(request_for(2, step, aggregate="count")).values
    np.testing.assert_array_equal(values, [[6 * (step // MINUTE)] * 2])


@pytest.mark.parametrize("second", [0, 20, 59])
@pytest.mark.parametrize("step", [MINUTE, HOUR])
def test_the_newest_bucket_is_read_though_oci_refuses_a_future_end(tenancy, request_for, clock, step, second):
    clock.now = clock().replace(minute=0, second=second)
    values = tenancy(Vm("a"), refuses_future_end=True).source().read(request_for(2, step)).values
    np.testing.assert_array_equal(values, [[10, 10]])


def test_no_end_is_in_the_future_of_an_oci_whose_clock_is_behind(tenancy, request_for, clock):
    oci = tenancy(Vm("a"), refuses_future_end=True, skew=-180)
    source, oci.clock = oci.source(), lambda: clock() - 3 * MINUTE
    source.inventory()
    request = replace(request_for(), window=Window.ending(request_for().window.end - 2 * MINUTE, 3 * MINUTE))
    np.testing.assert_array_equal(source.read(request).values, [[10, 10, np.nan]])


@pytest.mark.parametrize(("step", "seconds"), [(MINUTE, 1), (HOUR, 60), (DAY, 7 * 3600)])
def test_a_stamp_off_the_grid_is_an_error(tenancy, request_for, step, seconds):
    with pytest.raises(SourceError, match="off the grid"):
        tenancy(Vm("a"), off_grid=seconds).source().read(request_for(3, step))


@pytest.mark.parametrize("longest", [150, 1000, 4000])
def test_a_limit_on_the_length_of_a_query_is_found_once(tenancy, request_for, longest):
    fleet = [Vm(f"vm-{n}", n) for n in range(50)]
    oci = tenancy(*fleet, longest_query=longest)
    source, request = oci.source(), request_for(resource_ids=tuple(vm.id for vm in fleet))
    for _ in range(2):
        oci.calls.clear()
        reply = source.read(request)
        assert reply.values.iloc[:, 0].to_dict() == {vm.id: vm.cpu for vm in fleet}
        assert [seen.id for seen in reply.sightings] == list(reply.values.index)
        assert reply.values.size + reply.dropped_points == oci.counts()["points"]
    assert {call.status for call in oci.calls} == {200}


@pytest.mark.parametrize("fault", [{"oversize": "refuse"}, {"subtree_status": 400}])
def test_another_refusal_is_not_taken_for_a_limit_on_length(tenancy, request_for, fault):
    fleet = [Vm(f"vm-{n}") for n in range(20)]
    oci, ids = tenancy(*fleet, **fault), tuple(vm.id for vm in fleet)
    source = oci.source()
    with pytest.raises(Refused):
        source.read(request_for(5100, resource_ids=ids))
    oci.calls.clear()
    oci.subtree_status = 200
    assert (len(source.read(request_for(resource_ids=ids)).values), len(oci.calls)) == (20, 1)


@pytest.mark.parametrize(("aggregate", "value"), [("max", 50), ("mean", 30), ("count", 12)])
def test_a_pools_series_is_of_all_its_members_of_a_shape(tenancy, request_for, aggregate, value):
    others = [Vm("c", 90, pool="web", shape="VM.Standard2.1"), Vm("d", 90, pool="batch"), Vm("e", 90)]
    source = tenancy(Vm("a", 10, pool="web"), Vm("b", 50, pool="web"), *others).source()
    reply = source.read(request_for(1, aggregate=aggregate, pools=(pool_id("web"),), shape=Vm.shape))
    assert (reply.values[0].to_dict(), reply.sightings) == ({pool_id("web"): value}, [])


def test_grouping_does_not_lift_the_cap_on_streams(tenancy, request_for):
    source = tenancy(*(Vm(f"m-{n}", pool="web") for n in range(2001))).source()
    with pytest.raises(Refused):
        source.read(request_for(pools=(pool_id("web"),)))


def test_pools_can_be_left_out(tenancy, request_for):
    source = tenancy(Vm("a", pool="web"), Vm("b", pool="batch"), Vm("c")).source()
    for left_out, names in (((pool_id("web"),), ["b", "c"]), ((NO_POOL, pool_id("web")), ["b"])):
        reply = source.read(request_for(without_pools=left_out))
        assert ([seen.name for seen in reply.sightings], reply.dropped_points) == (names, len(names))
