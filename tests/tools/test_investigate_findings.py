"""An investigation agrees with triage, and both date a collapse from today's onset."""

import numpy as np
import pytest

from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.tools.kit.result import iso
from tests.stand_ins.oci import Vm, balancer, mysql
from tests.tools.stories import NOW, serving, signal, since

SLOW = balancer("slow", latency=signal(50, since(100 * MINUTE, 250)))


def traffic(ago, level):
    """It is 200 until 09:00 of each day and then 10, but has been at the level for so long."""

    def values(at):
        return np.where(at > (NOW - ago).timestamp(), level, np.where((at - 1) % 86400 < 9 * 3600, 200, 10.0))

    return values


def tenancy(*services, machines=1):
    return serving([Vm(f"web-{n}") for n in range(machines)], services=list(services))


@pytest.mark.parametrize(("ago", "level"), [(30 * MINUTE, 0), (4 * HOUR, 10)])
def test_a_named_balancer_s_collapse_leads_and_is_not_called_normal(ago, level):
    with tenancy(balancer("lb", requests=traffic(ago, level)), SLOW) as oci:
        result = oci.ask("investigate", instances="lb")
    first = result.rows[0]
    assert (first["name"], first["after"], first["began"]) == ("lb", level, iso(NOW - ago))
    assert "That level is not normal for this time of day." in result.summary
    assert "been there" not in result.summary


def test_a_collapse_is_dated_from_its_own_onset():
    began = {
        "to the night's level": (HOUR, 10),
        "soon after the night": (5 * HOUR, 10),
        "through the night": (DAY + HOUR, 10),
        "in the night": (9 * HOUR, 0),
    }
    services = [balancer(name, requests=traffic(*fall)) for name, fall in began.items()]
    with tenancy(*services, balancer("no morning", requests=traffic(12 * HOUR, 10))) as oci:
        found = {row["name"]: row["since"] for row in oci.ask("triage", kind="load_balancer").rows}
    midnight = NOW.replace(hour=0, minute=0)
    assert found == {name: iso(NOW - ago) for name, (ago, _) in began.items()} | {"no morning": iso(midnight)}


def test_a_collapse_is_told_beside_another_suspect():
    with tenancy(balancer("lb", requests=traffic(4 * HOUR, 0)), SLOW) as oci:
        result = oci.ask("investigate")
    assert result.rows[0]["name"] == "slow"
    assert "lb: Request rate is at 0.0 req/s, against a usual 200.0 req/s" in result.summary


def test_a_collapse_is_found_in_a_wide_scope():
    with tenancy(balancer("lb", requests=traffic(HOUR, 10)), machines=26) as oci:
        first = oci.ask("investigate").rows[0]
    assert (first["name"], first["began"]) == ("lb", iso(NOW - HOUR))


def test_a_named_resource_s_finding_leads_though_it_has_no_move():
    with tenancy(mysql("db", state="FAILED"), SLOW) as oci:
        told = [oci.ask(tool, instances="db").summary for tool in ("first_lines", "investigate")]
    assert told[0] == "db: OCI reports its state as FAILED."
    assert told[1].startswith(told[0])


def test_a_level_that_was_only_approached_has_not_been_seen_before():
    def cpu(earlier):
        return signal(10, (DAY + HOUR, DAY, earlier), (2 * HOUR, HOUR, 70))

    with serving([Vm("near", cpu=cpu(56)), Vm("there", cpu=cpu(69))]) as oci:
        facts = oci.ask("investigate").facts
    assert {fact.about: "been there" in fact.text for fact in facts if fact.id} == {
        "near": False,
        "there": True,
    }
