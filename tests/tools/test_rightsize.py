"""Sizing advice and its money, through the real SDK against planted stories."""

from dataclasses import replace

import numpy as np
import pytest

from ocimon.catalog.decision import Decision, advice_key
from ocimon.core.errors import OcimonError
from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.review.decided import lapsed
from ocimon.tools.view import View
from tests.stand_ins.oci import Vm
from tests.stand_ins.oci.audit import done_to
from tests.tools.stories import NOW, serving, signal, since

BIG = {"ocpus": 8, "memory_gb": 64}
ROOMY, IDLE = {"cpu": 20, "memory": 10, **BIG}, {"cpu": 1, "memory": 5, **BIG}
BY_TEAM = {"group_by": "tag", "group_tag": "team"}


def price(ocpus, memory_gb, share=1, ocpu_hour=0.025):
    return pytest.approx((ocpus * ocpu_hour + memory_gb * 0.0015) * 730 * share, abs=0.02)


def advice(result, *keys):
    keys = keys or ("verdict", "new_ocpus", "new_memory_gb", "monthly_saving")
    return {row["name"]: tuple(row[key] for key in keys) for row in result.rows}


def reasons(entries):
    return {entry.name: entry.reason for entry in entries}


@pytest.fixture(scope="module")
def oci():
    month_end = signal(2, (700.1 * HOUR, 700 * HOUR, 90))
    fleet = [
        Vm("roomy", tags={"team": "a"}, **ROOMY),
        Vm("month-end", cpu=month_end, memory=75, **BIG),
        Vm("idle", tags={"team": "b"}, **IDLE),
        Vm("waiting", tags={"team": "b", "role": "standby"}, **IDLE),
        Vm("cache", cpu=1, memory=80, ocpus=4, memory_gb=128, tags={"team": "A "}),
        Vm("cramped", cpu=96, memory=10),
        Vm("burstable", cpu=10, memory=75, baseline="BASELINE_1_2", **BIG),
        Vm("new", created=NOW - 3 * DAY, **IDLE),
        Vm("fixed", shape="VM.Standard2.8", tags={"team": "c"}, **ROOMY),
        Vm("unpriced", shape="VM.Standard.A2.Flex", **ROOMY),
        Vm("sizeless", extra={"shapeConfig": None}, **ROOMY),
        Vm("stopped", **ROOMY).end(NOW - DAY, "STOPPED"),
        Vm("member-1", cpu=5, memory=75, pool="web", created=NOW - 5 * HOUR, **BIG),
        Vm("member-2", cpu=10, memory=75, pool="web", **BIG),
        Vm("member-0", cpu=38, memory=75, pool="web", **BIG).end(NOW - 200 * HOUR, listed=False),
    ]
    with serving(fleet) as oci:
        yield oci


def test_cpu_and_memory_are_sized_separately_and_the_idle_are_stopped(oci):
    result = oci.ask("rightsize")
    assert advice(result) == {
        "roomy": ("shrink", 2, 14, price(6, 50)),
        "idle": ("idle", 1, 10, price(8, 64)),
        "cache": ("shrink", 2, 128, price(2, 0)),
        "cramped": ("undersized", 2, 16, 0),
        "burstable": ("shrink", 2, 64, price(6, 0, 0.5)),
        # The busiest member needed 4 OCPUs, and a lone survivor would need 5.
        "member-1": ("shrink", 5, 64, price(3, 0)),
        "member-2": ("shrink", 5, 64, price(3, 0)),
    }
    assert result.summary.startswith("At present sizes, compute costs an estimated USD 1,923 a month")
    assert result.facts[0].text.startswith(
        "5 of 8 instances can shrink, saving an estimated USD 365 a month (USD 4,380 a year). "
        "1 other is idle. Stopping it would save an estimated USD 216 a month (USD 2,593 a year). "
        "1 of 8 is undersized. 1 standby is left out."
    )
    assert reasons(result.no_data) == {
        "new": "too little history: 2.9 days of CPU and memory, and it takes 6",
        "fixed": "VM.Standard2.8 comes only in set sizes",
        "unpriced": "VM.Standard.A2.Flex has no known price; add it to the price file",
        "sizeless": "OCI did not give its size",
    }
    assert all(word in " ".join(result.notes) for word in ("reboots", "Kubernetes", "estimates"))


def test_a_short_month_end_peak_is_seen_and_marked(oci):
    result = oci.ask("rightsize", instances="month-end")
    assert advice(result, "verdict", "cpu_peak") == {"month-end": ("keep", 90)}
    assert abs(result.charts[0].marks[0].start - (NOW - 700 * HOUR)) <= DAY


def test_a_standby_is_left_out_unless_it_is_asked_for(oci):
    assert reasons(oci.ask("rightsize").left_out) == {"waiting": "a tag marks it as a standby"}
    assert "marks it as a standby" in oci.ask("rightsize", instances="waiting").summary
    assert advice(oci.ask("rightsize", standbys="include"))["waiting"][0] == "idle"


@pytest.mark.parametrize("verdict", [None, " Shrink", "idle", "undersized"])
def test_the_teams_add_up_to_the_headline_and_to_the_rows(oci, verdict):
    plain, grouped = (oci.ask("rightsize", verdict=verdict, **more) for more in ({}, BY_TEAM))
    assert (grouped.totals, grouped.facts[0]) == (plain.totals, plain.facts[0])
    for key in (column.key for column in grouped.columns[1:]):
        assert sum(row[key] or 0 for row in grouped.rows) == pytest.approx(grouped.totals[key])
    assert plain.totals["count"] == len(plain.rows)
    assert plain.totals["monthly_saving"] == pytest.approx(sum(row["monthly_saving"] for row in plain.rows))


def test_spend_counts_all_that_runs_and_an_unknown_price_is_not_zero(oci):
    result = oci.ask("rightsize", **BY_TEAM)
    spend = {row["group"]: row["monthly_cost"] for row in result.rows}
    assert spend == {"a": price(12, 192), "b": price(16, 128), "c": None, "(none)": price(38, 336)}
    assert "That leaves out 3 instances with no known price." in result.summary


def test_a_rate_converts_every_amount_and_a_fixed_shape_can_have_a_price(oci, tmp_path, monkeypatch):
    text = 'currency = "JPY"\nrate = 160\n[shapes]\n"VM.Standard2.8" = { ocpu_hour = 10, gb_hour = 0 }'
    (tmp_path / "prices.toml").write_text(text)
    monkeypatch.setenv("OCIMON_PRICES", str(tmp_path / "prices.toml"))
    assert "JPY 5,840" in oci.ask("rightsize", View(language="ja"), instances="cache").summary
    result = oci.ask("rightsize", instances="fixed")
    assert (result.rows, result.totals["monthly_cost"]) == ([], 58_400)


def test_a_decision_covers_a_whole_pool_and_no_model_reads_its_author_or_reason(oci):
    before = oci.ask("rightsize")
    keys = advice(before, "key")
    decisions = [
        Decision(*keys["member-1"], "web", "rejected", "quarter-end", "lead@example.com", NOW),
        Decision(*keys["idle"], "idle", "accepted", "", "lead@example.com", NOW),
    ]
    result = oci.ask("rightsize", View(decisions=lambda: decisions))
    assert advice(before).keys() - advice(result).keys() == {"member-1", "member-2"}
    assert (
        "lead@example.com at 2026-06-17 05:32 UTC. Reason: quarter-end"
        in reasons(result.left_out)["member-2"]
    )
    assert before.totals["shrink_saving"] - result.totals["shrink_saving"] == price(6, 0)
    assert (result.totals["accepted"], result.totals["accepted_saving"]) == (1, price(8, 64))
    told = " ".join([result.summary, *result.notes, *(fact.text for fact in result.facts)])
    assert "example.com" not in told
    assert "quarter-end" not in told


def test_accepted_advice_is_carried_out_once_its_instance_has_stopped_or_changed(oci):
    result, fleet = oci.ask("rightsize"), oci.layer.snapshot().fleet
    named = {instance.name: instance for instance in fleet.instances.values()}
    keys = [
        advice_key(named["stopped"], "idle"),
        advice_key(replace(named["roomy"], ocpus=16), "shrink"),
        advice_key(named["month-end"], "shrink"),
    ]
    decisions = [Decision(key, "", "accepted", "", "", NOW) for key in keys]
    assert list(lapsed(decisions, result, fleet).values()) == [
        "Carried out",
        "Carried out",
        "No longer advised",
    ]


def test_decisions_that_cannot_be_read_are_a_caveat(oci):
    def failing():
        raise OcimonError("The database is down.")

    assert "decisions could not be read" in oci.ask("rightsize", View(decisions=failing)).summary


def test_what_is_in_trouble_now_or_too_young_to_tell_is_not_cut():
    fleet = [
        Vm("saturated", signal(20, since(20 * MINUTE, 99)), 10, ocpus=64, memory_gb=64),
        Vm("woken", signal(1, since(20 * MINUTE, 60)), 5, **BIG),
        Vm("full", 20, signal(10, since(20 * MINUTE, 98)), **BIG),
        Vm("leaking", 20, lambda seconds: (30 + (seconds - NOW.timestamp()) / 3600).clip(10), **BIG),
        Vm("spiking", signal(1, since(4 * MINUTE, 100)), 5, **BIG),
        Vm("silent", signal(1, since(5 * DAY, np.nan)), 5, **BIG),
        Vm("young", created=NOW - 8 * DAY, **ROOMY),
        Vm("worker-1", 2, 10, cluster="k", node_pool="n", **BIG),
        Vm("worker-2", signal(2, since(20 * MINUTE, 99)), 10, cluster="k", node_pool="n", **BIG),
    ]
    with serving(fleet) as oci:
        assert oci.ask("triage", instances="saturated").rows[0]["kind"] == "saturated"
        assert advice(oci.ask("rightsize"), "new_ocpus", "new_memory_gb") == {
            "woken": (6, 10),
            "leaking": (2, 64),
            "young": (2, 64),
        }
        assert "silent since" in oci.ask("rightsize", instances="silent").summary
        assert advice(oci.ask("rightsize", instances="spiking"), "cpu_peak") == {"spiking": (100,)}
        assert advice(oci.ask("rightsize", instances="worker-1"), "verdict") == {"worker-1": ("keep",)}


def test_only_what_oci_would_stop_billing_is_saved():
    terms = {
        "dedicated": {"dedicatedVmHostId": "ocid1.dedicatedvmhost.oc1..a"},
        "preemptible": {"preemptibleInstanceConfig": {"preemptionAction": {"type": "TERMINATE"}}},
        "reserved": {"capacityReservationId": "ocid1.capacityreservation.oc1..a"},
    }
    fleet = [
        *(Vm(name, extra=extra, **ROOMY) for name, extra in terms.items()),
        *(Vm(f"idle-{name}", extra=extra, **IDLE) for name, extra in terms.items()),
        Vm("router", address="10.0.0.2", vnics=5, **ROOMY),
        Vm("arm", 10, 5, shape="VM.Standard.A1.Flex", ocpus=4, memory_gb=24),
    ]
    with serving(fleet) as oci:
        result = oci.ask("rightsize")
    paid_arm = price(4 - 1500 / 730, 24 - 9000 / 730, ocpu_hour=0.01)
    assert advice(result, "monthly_cost", "monthly_saving") == {
        "dedicated": (0, 0),
        "preemptible": (price(8, 64, 0.5), price(6, 50, 0.5)),
        "reserved": (price(8, 64), price(6, 50, 0.15)),
        "idle-dedicated": (0, 0),
        "idle-preemptible": (price(8, 64, 0.5), price(8, 64, 0.5)),
        "idle-reserved": (price(8, 64), price(8, 64, 0.15)),
        "router": (price(8, 64), price(3, 50)),
        "arm": (paid_arm, paid_arm),
    }


def test_the_free_allowance_is_given_once_whatever_the_scope():
    arm = {"shape": "VM.Standard.A1.Flex", **ROOMY}
    with serving([Vm("a", **arm), Vm("b", compartment="dev", **arm)]) as oci:
        whole, part = oci.ask("rightsize"), oci.ask("rightsize", compartment="dev")
    assert whole.totals["monthly_cost"] == price(16 - 1500 / 730, 128 - 9000 / 730, ocpu_hour=0.01)
    assert advice(whole)["b"] == advice(part)["b"] == ("shrink", 2, 14, price(6, 50, ocpu_hour=0.01))


def test_nothing_from_before_a_resize_counts():
    vm = Vm("resized", cpu=10, memory=75, ocpus=16, memory_gb=64)
    with serving([vm]) as oci:
        [row] = oci.ask("rightsize").rows
        assert row["new_ocpus"] == 2
        vm.ocpus = 8
        oci.clock.now += HOUR
        result = oci.ask("rightsize")
    assert result.rows == []
    assert "since it was resized" in result.no_data[0].reason


def test_audit_tells_of_a_resize_from_before_the_first_run():
    then, update = 20 * DAY, "computeApi.UpdateInstance"
    halved = signal(80, since(then, 20))
    restarted = signal(80, since(then, 20), (then, then - 3 * MINUTE, np.nan))
    usage = {
        "stated": halved,
        "restarted": restarted,
        "retagged": halved,
        "refused": halved,
        "lately": halved,
    }
    fleet = {name: Vm(name, cpu, 75, **BIG) for name, cpu in usage.items()}
    sizes = {"previous": {"shapeConfig": {"ocpus": 2}}, "current": {"shapeConfig": {"ocpus": 8}}}
    audit = [
        done_to(fleet["stated"], NOW - then, update, state_change=sizes),
        done_to(fleet["restarted"], NOW - then, update),
        done_to(fleet["retagged"], NOW - then, update),
        done_to(fleet["refused"], NOW - then, update, state_change=sizes, status="409"),
        done_to(fleet["lately"], NOW - 2 * DAY, update, state_change=sizes),
    ]
    with serving(list(fleet.values()), audit=audit) as oci:
        result = oci.ask("rightsize")
    assert advice(result, "new_ocpus", "days") == {"stated": (2, 20), "restarted": (2, 20)}
    assert "since it was resized" in reasons(result.no_data)["lately"]


@pytest.mark.parametrize(
    ("days", "percent", "ocpus", "is_idle"),
    [(35, 100, 8, False), (2, 30, 8, False), (35, 100, 2, False), (35, 12, 8, True), (1, 100, 8, True)],
)
def test_a_job_of_two_minutes_night_after_night_is_not_idleness(days, percent, ocpus, is_idle):
    nights = (day * DAY + 3.25 * HOUR for day in range(days))
    cpu = signal(0.5, *((ago + 2 * MINUTE, ago, percent) for ago in nights))
    with serving([Vm("backup", cpu=cpu, memory=5, ocpus=ocpus)]) as oci:
        [row] = oci.ask("rightsize", instances="backup").rows
    assert (row["verdict"] == "idle", round(row["cpu_peak"])) == (is_idle, percent)
