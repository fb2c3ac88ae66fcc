import pytest

from ocimon.core.errors import InputError
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.registry import run
from tests.stand_ins.source import MemorySource, instance


@pytest.fixture
def draft(clock):
    def ask(*fleet, **arguments):
        source = MemorySource(clock)
        for each in fleet or [instance("web")]:
            source.add(each, **({"cpu": 40, "memory": 50} if each.monitoring else {}))
        return run("draft_alarm", arguments, MetricsLayer(source, clock))

    return ask


@pytest.mark.parametrize(
    ("metric", "side", "threshold", "fault"),
    [
        ("cpu", "gt", 150, "never fire"),
        ("cpu", "gt", "１００％", "never fire"),
        ("cpu", "gt", 99.9999999, "never fire"),
        ("cpu", "ge", 100.5, "never fire"),
        ("cpu", "lt", 0, "never fire"),
        ("cpu", "le", -5, "never fire"),
        ("cpu", "gt", -5, "never clear"),
        ("cpu", "ge", 0, "never clear"),
        ("cpu", "le", 100, "never clear"),
        ("cpu", "lt", 101, "never clear"),
        ("memory", "gt", 0, "never clear"),
        ("memory", "le", 0, "never fire"),
        ("network_in", "gt", -1, "never clear"),
        ("network_in", "lt", 0, "never fire"),
        ("network_in", "gt", 1e18, "never fire"),
        ("disk_read_iops", "lt", 1e15, "never clear"),
        ("load", "ge", 0, "never clear"),
        ("load", "gt", 1e9, "never fire"),
        ("cpu", "gt", 1e-9, "too small"),
        ("load", "lt", 1e-9, "too small"),
    ],
)
def test_a_condition_that_never_changes_is_refused(draft, metric, side, threshold, fault):
    with pytest.raises(InputError, match=fault):
        draft(metric_type=metric, filter=side, threshold=threshold)


@pytest.mark.parametrize(
    ("metric", "side", "threshold", "written"),
    [
        ("cpu", "ge", 100, ">= 100'"),
        ("cpu", "gt", 100 / 3, "> 33.333333'"),
        ("cpu", "lt", 0.5, "< 0.5'"),
        ("network_in", "le", -0.0, "<= 0'"),
        ("network_in", "gt", 0, "> 0'"),
        ("network_in", "gt", 1.25e10, "> 12500000000'"),
        ("load", "gt", 500, "> 500'"),
    ],
)
def test_a_condition_at_the_edge_of_the_possible_is_drafted(draft, metric, side, threshold, written):
    assert f"() {written}" in draft(metric_type=metric, filter=side, threshold=threshold).snippets[0].text


def test_no_alarm_is_drafted_for_instances_whose_plugin_is_off(draft):
    fleet = instance("on"), instance("off", "dev", monitoring=False)
    with pytest.raises(InputError, match=r"never fire.*plugin"):
        draft(*fleet, compartment="dev")
    result = draft(*fleet, instances=["on", "off"])
    assert result.snippets[0].text.count("alarm create") == 1
    assert "cannot fire for 1" in result.summary


@pytest.mark.parametrize(
    ("tokyo", "osaka", "is_warned"), [(60, 0, False), (61, 0, True), (40, 40, False), (1, 61, True)]
)
def test_a_draft_warns_when_one_topic_could_get_over_60_messages(draft, tokyo, osaka, is_warned):
    regions = ["ap-tokyo-1"] * tokyo + ["ap-osaka-1"] * osaka
    fleet = [instance(f"vm-{n}", f"c{n % 2}", region) for n, region in enumerate(regions)]
    assert ("60 messages a minute" in draft(*fleet, instances=["vm-*"]).summary) == is_warned


def test_a_draft_says_whether_it_would_be_firing_now(draft):
    assert "It would be firing now, on web." in draft(metric_type="cpu", threshold=30).summary
    assert "firing now" not in draft(metric_type="cpu", threshold=45).summary
