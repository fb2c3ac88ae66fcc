"""Pools that have had more members than OCI reads in one query."""

from contextlib import contextmanager

import numpy as np
import pytest

from ocimon.catalog.metric import CPU
from ocimon.core.times import DAY, HOUR, MINUTE, Window
from tests.stand_ins.oci import Vm, compartment_id, pool_id
from tests.stand_ins.oci.tenancy import Rejection
from tests.tools.stories import NOW, serving, signal, since

BIG = {"ocpus": 8, "memory_gb": 64}


def gone(name, ago, life=HOUR, pool="ci", **more):
    return Vm(name, pool=pool, created=NOW - ago - life, **more).end(NOW - ago, listed=False)


@contextmanager
def churning(*more, cpu=2, variables=None):
    """The pool `ci` has lost 150 members a day for two weeks."""
    departed = [gone(f"old-{n}", HOUR + n * DAY / 150, cpu=cpu, memory=10) for n in range(2100)]
    others = [Vm(f"other-{n}", compartment="dev") for n in range(60)]
    member = Vm("member", 2, 10, pool="ci", created=NOW - 3 * HOUR, **BIG)
    with serving([*departed, *others, member, *more], variables) as oci:
        yield oci


def by_name(result):
    return {row["name"]: row for row in result.rows}


@pytest.mark.parametrize("variables", [None, {"COMPARTMENT_ID": compartment_id("prod")}])
def test_a_pool_is_sized_for_its_busiest_departed_member_without_reading_each(variables):
    fleet = [
        gone("busiest", 10 * DAY, cpu=38, memory=20),
        gone("of-another-shape", 9 * DAY, cpu=99, shape="VM.Standard2.1"),
        Vm("steady", 2, 10, pool="web", **BIG),
        gone("steady-before", 20 * DAY, 5 * DAY, "web", cpu=signal(55, (25 * DAY, 25 * DAY - MINUTE, 100))),
    ]
    with churning(*fleet, variables=variables) as oci:
        result = oci.ask("rightsize")
        rows, cold = by_name(result), len(oci.queries)
        assert [rows["member"][key] for key in ("cpu_peak", "new_ocpus", "new_memory_gb")] == [38, 4, 22]
        # A pool that does not churn is still read member by member, which leaves out a first boot.
        assert rows["steady"]["cpu_peak"] == 55
        assert "first boots included" in result.notes[-1]
        # Of the 2,100 that have gone, only those of the newest hours were read.
        assert len(oci.layer.peek().fleet.instances) < 85
        assert cold < 55
        assert (oci.ask("rightsize").rows, len(oci.queries)) == (result.rows, cold)


def test_advice_is_the_same_and_as_cheap_once_every_member_is_known():
    with churning() as oci:
        fresh, cold = oci.ask("rightsize").rows, len(oci.queries)
    with churning() as oci:
        oci.layer.snapshot().with_departed(Window.ending(NOW, 20 * DAY))
        before = len(oci.queries)
        assert oci.ask("rightsize").rows == fresh
        assert len(oci.queries) - before <= cold


@pytest.mark.parametrize(("cpu", "verdict"), [(2, "idle"), (12, "shrink")])
def test_a_pool_is_not_idle_if_one_member_was_busy(cpu, verdict):
    with churning(gone("one", 2 * DAY, cpu=cpu, memory=10)) as oci:
        assert by_name(oci.ask("rightsize"))["member"]["verdict"] == verdict


def test_a_pool_whose_series_cannot_be_read_gets_no_advice():
    with churning() as oci:
        summarize = oci.summarize

        def without_grouping(call):
            if "groupBy" in call.body["query"]:
                raise Rejection(400)
            return summarize(call)

        oci.summarize = without_grouping
        result = oci.ask("rightsize")
    assert "member" not in by_name(result)
    assert "member" in [missing.name for missing in result.no_data]
    assert result.incomplete


def test_a_read_that_avoids_a_pool_still_has_what_its_former_members_sent():
    detached = Vm("detached", pool="ci").change(NOW - 3 * DAY, pool="")
    with churning(detached, Vm("neighbour")) as oci:
        snapshot = oci.layer.snapshot()
        assert [list(churn.pools) for churn in snapshot.churning()] == [[pool_id("ci")]]
        old = [i for i in snapshot.fleet.instances.values() if i.name != "member"]
        counts = snapshot.read(CPU, "count", DAY, Window.ending(NOW, 14 * DAY), old).frame
        assert oci.layer.peek().fleet.instances.keys() == snapshot.fleet.instances.keys()
    assert counts.shape == (14, 62)
    assert (counts == 8640).all().all()


def test_triage_judges_a_young_member_by_what_its_pool_used_to_do():
    def nightly(seconds):
        return np.where((NOW.timestamp() + 1800 - seconds) % 86400 < 3 * 3600, 99.0, 10.0)

    young = {"pool": "ci", "created": NOW - 5 * HOUR}
    fleet = [Vm("on-its-job", nightly, 10, **young), Vm("bloated", 2, 60, **young)]
    with churning(*fleet, cpu=nightly) as oci:
        rows = oci.ask("triage").rows
        assert len(oci.layer.peek().fleet.instances) < 150
    assert ("bloated", "step", 10) in [(row["name"], row["kind"], row["before"]) for row in rows]
    assert "saturated" not in [row["kind"] for row in rows]


def test_a_step_is_no_news_when_a_churning_pool_has_just_shrunk():
    def stays(name, ago):
        return Vm(name, signal(20, since(ago, 70)), 10, pool="batch")

    turns = [gone(f"turn-{n}", DAY * 2 + n * HOUR, pool="batch") for n in range(120)]
    left = gone("left", 3 * HOUR, 20 * DAY, "batch")
    with churning(*turns, left, stays("took-over", 3 * HOUR), stays("stepped", 10 * HOUR)) as oci:
        assert len(oci.layer.snapshot().churning()[0].pools) == 2
        assert list(by_name(oci.ask("triage"))) == ["stepped"]


def test_departed_members_are_not_read_for_times_when_they_did_not_exist():
    with serving([Vm("member", pool="ci"), gone("early", 9 * DAY, cpu=90)]) as oci:
        snapshot = oci.layer.snapshot().with_departed(Window.ending(NOW, 10 * DAY))
        early, before = [i for i in snapshot.fleet.instances.values() if i.name == "early"], len(oci.queries)
        assert snapshot.read(CPU, "max", HOUR, Window.ending(NOW, DAY), early).frame.isna().all().all()
        assert len(oci.queries) == before
        assert snapshot.read(CPU, "max", HOUR, Window.ending(NOW, 10 * DAY), early).frame.max().max() == 90
