"""What many alarms on the root compartment cost, and what is said of those not read yet."""

from collections import Counter

import pytest

from ocimon.core.times import HOUR, MINUTE
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.registry import run
from tests.stand_ins.oci import AlarmRule, Vm

COUNT = 25


@pytest.fixture
def oci(tenancy):
    """Each instance has an alarm of its own on the root, of which the first watches no subtree."""
    fleet = [Vm(f"vm-{n:02}") for n in range(COUNT)]
    query = 'CpuUtilization[5m]{{resourceId = "{}"}}.mean() > 90'
    alarms = [AlarmRule(vm.name, query.format(vm.id), "root", subtree=vm != fleet[0]) for vm in fleet]
    return tenancy(*fleet, alarms=alarms)


@pytest.fixture
def ask(oci, clock):
    """It asks a minute later, and returns the Result with the names of the definitions that were read."""
    layer, names = MetricsLayer(oci.source(), clock), {alarm.id: alarm.name for alarm in oci.alarms}

    def ask(tool="list_alarms", after=MINUTE, **arguments):
        clock.now += after
        oci.calls.clear()
        result = run(tool, arguments, layer)
        return result, sorted(names[call.target] for call in oci.calls if call.operation == "get_alarm")

    return ask


def names(result):
    return [row["name"] for row in result.rows]


def test_triage_reads_the_definitions_of_firing_alarms_alone(oci, ask, clock):
    oci.alarms[3].firing = {oci.fleet[3].id: clock()}
    for _ in range(2):
        result, read = ask("triage")
        assert (names(result), read, result.caveats) == (["vm-03"], ["vm-03"], [])


def test_coverage_waits_for_definitions_once_and_then_for_changed_ones(oci, ask):
    result, read = ask(state="uncovered")
    assert (names(result), len(read)) == (["vm-00"], COUNT)
    assert ask(state="uncovered")[1] == []
    oci.alarms[5].severity, oci.alarms[5].subtree = "INFO", False
    result, read = ask(state="uncovered")
    assert (names(result), read, result.caveats) == (["vm-00", "vm-05"], ["vm-05"], [])


def test_a_narrow_question_reads_only_the_alarms_that_may_answer_it(ask):
    result, read = ask(instances=["vm-07"])
    assert read == ["vm-07"]
    assert "An alarm covers vm-07." in result.summary


def test_the_firing_list_says_that_coverage_is_unknown_instead_of_waiting(ask):
    result, read = ask()
    assert (read, result.no_data) == ([], [])
    assert result.summary.startswith(
        "No alarm is firing. It is unknown whether an alarm watches 25 instances."
    )
    assert "not read yet" in result.caveats[0].text
    assert ask(state="all")[0].total == COUNT - 1
    assert ask()[0].summary == "No alarm is firing. 1 of 25 running instances has no alarm."


def test_a_change_that_no_list_shows_is_found_in_rotation(oci, ask):
    ask(state="uncovered")
    for alarm in oci.alarms:
        alarm.subtree = True
    result, first = ask(state="uncovered", after=HOUR)
    assert "up to 1 h ago" in result.caveats[0].text
    assert ask(state="uncovered", after=0 * MINUTE)[1] == []
    (_, second), (result, third) = ask(state="uncovered"), ask(state="uncovered")
    assert [len(read) for read in (first, second, third)] == [10, 10, 5]
    assert set(Counter(first + second + third).values()) == {1}
    assert (result.rows, result.caveats) == ([], [])


def test_definitions_that_nobody_has_needed_for_hours_are_read_again(ask):
    ask(state="uncovered")
    assert len(ask(state="uncovered", after=7 * HOUR)[1]) == COUNT


def test_denied_definitions_leave_coverage_unknown_and_are_not_all_tried(oci, ask):
    oci.fail(404, operation="get_alarm")
    result, read = ask(state="uncovered")
    assert (result.rows, len(result.no_data), len(read), result.incomplete) == ([], COUNT, 10, True)
    oci.recover()
    assert names(ask(state="uncovered")[0]) == ["vm-00"]
