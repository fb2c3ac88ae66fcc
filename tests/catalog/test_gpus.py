"""The GPU metrics are two entries of the catalogue, read here through the real SDK."""

import numpy as np
import pytest

from ocimon.chat.answer import Call
from ocimon.chat.reader.read import read
from ocimon.core.errors import InputError
from ocimon.core.times import DAY
from ocimon.tools.kit.context import Context
from ocimon.tools.registry import run
from ocimon.tools.view import View
from ocimon.ui.views.instance_data import OTHERS, metric_charts
from tests.stand_ins.oci import AlarmRule, Vm
from tests.tools.stories import NOW, serving

NAMESPACE = "gpu_infrastructure_health"
GPU = {"metric_type": "gpu"}
SPIKE = (NOW - 3 * DAY).timestamp() // 3600 * 3600 + 420


def gpu_vm(name, utilization, **more):
    signals = {"GpuUtilization": utilization, "GpuMemoryUtilization": [20.0, 61.0]}
    return Vm(name, shape="BM.GPU.A10.4", custom={(NAMESPACE, None): signals}, **more)


@pytest.fixture(scope="module")
def layer():
    fleet = [
        gpu_vm("train-01", [5.0, 92.0, 40.0, 0.0], cpu=0.5, memory=3, pool="trainers"),
        gpu_vm("train-02", [10.0, lambda t: np.where(t == SPIKE, 99.0, 30.0)], monitoring=False),
        Vm("no-plugin-01", shape="VM.GPU.A10.1"),
        Vm("web-01", compartment="prod"),
        Vm("web-02", compartment="dev"),
    ]
    alarm = AlarmRule("GPU memory high", "GpuMemoryUtilization[1m].mean() > 95", namespace=NAMESPACE)
    with serving(fleet, alarms=[alarm]) as served:
        yield served.layer


def values(result):
    return {row["name"]: row["value"] for row in result.rows}


@pytest.mark.parametrize("statistic", ["latest", "mean", "min", "max", "p95"])
def test_an_instance_has_the_value_of_its_busiest_gpu(layer, statistic):
    result = run("get_metrics", GPU | {"statistic": statistic, "window": "2h"}, layer)
    assert values(result) == {"train-01": 92, "train-02": 30}


def test_a_peak_is_exact_and_timed_to_the_minute(layer):
    result = run("get_metrics", GPU | {"statistic": "max", "window": "20d", "limit": 1}, layer)
    assert values(result) == {"train-02": 99}
    assert result.rows[0]["timestamp"].endswith(":07:00Z")
    assert not result.caveats


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("get_metrics", {}),
        ("get_history", {}),
        ("time_above", {"threshold": 80}),
        ("what_changed", {}),
        ("draft_alarm", {}),
    ],
)
def test_only_a_machine_with_a_gpu_can_lack_its_data(layer, tool, arguments):
    result = run(tool, GPU | arguments, layer)
    assert {one.name: one.reason for one in result.no_data} == {
        "no-plugin-01": "no data in the last 7 days; it needs the HPC plugin"
    }
    assert "Scope: shape *.GPU*." in result.summary


def test_a_machine_without_a_gpu_says_so_when_it_is_named(layer):
    summary = run("get_metrics", GPU | {"instances": ["web-01"]}, layer).summary
    assert summary == "web-01 has no GPU data: its shape, VM.Standard.E4.Flex, has no such metric."
    for tool in ("get_metrics", "get_history", "what_changed"):
        result = run(tool, GPU | {"compartment": "dev"}, layer)
        assert result.summary.startswith("No instance in this scope has GPU, which needs shape *.GPU*.")
        assert not result.no_data
    with pytest.raises(InputError, match="No instance in this scope has GPU"):
        run("draft_alarm", GPU | {"instances": ["web-01"]}, layer)


def test_an_instance_page_has_gpu_charts_only_where_there_is_one(layer):
    context = Context(layer.snapshot())
    ids = {instance.name: instance.id for instance in context.fleet.instances.values()}
    pages = {name: metric_charts(context, ids[name], OTHERS) for name in ids}
    assert [chart.title.split(",")[0] for chart in pages["train-01"].charts] == ["GPU", "GPU memory"]
    assert "GPU" not in " ".join(pages["web-01"].notes)
    assert "HPC plugin" in " ".join(pages["no-plugin-01"].notes)


def test_a_gpu_alarm_covers_only_machines_with_a_gpu(layer):
    uncovered = run("list_alarms", {"state": "uncovered"}, layer)
    assert {row["name"] for row in uncovered.rows} == {"web-01", "web-02"}


def test_a_draft_watches_the_busiest_gpu_and_names_no_pool(layer):
    """OCI would ignore a filter on the pool, which these streams do not name."""
    draft = run("draft_alarm", GPU | {"pool": "trainers", "filter": "lt", "threshold": 10}, layer)
    assert "It would not have fired" in draft.summary
    assert "(GpuUtilization[1m]{resourceId = " in draft.snippets[0].text
    assert ".mean()).groupBy(resourceId).max() < 10" in draft.snippets[0].text


def test_a_machine_that_works_on_its_gpu_is_not_called_idle(layer):
    result = run("rightsize", {"instances": ["train-01"]}, layer)
    assert not result.rows
    assert "GPU" in result.no_data[0].reason


@pytest.mark.parametrize(
    ("question", "metric"),
    [
        ("GPU usage over 80%", "gpu"),
        ("which GPUs are above 80%?", "gpu"),
        ("gpu memory utilization over 80", "gpu_memory"),
        ("VRAM > 80%", "gpu_memory"),
        ("ＧＰＵ使用率が80%を超えるインスタンスは？", "gpu"),
        ("GPUのメモリが80%超のサーバー", "gpu_memory"),
    ],
)
def test_the_reader_knows_them_by_their_words(layer, question, metric):
    asked = {"metric_type": metric, "filter": "gt", "threshold": 80}
    assert read(question, layer.snapshot().fleet, View()) == [Call("get_metrics", asked)]


@pytest.mark.parametrize(
    ("question", "metric"),
    [
        ("CPU of GPU machines", "cpu"),
        ("memory on the instances with a GPU", "memory"),
        ("GPUマシンのCPU使用率", "cpu"),
        ("GPUのあるサーバーのメモリ", "memory"),
        ("How many GPU instances do we have?", None),
    ],
)
def test_gpu_machines_are_a_scope(layer, question, metric):
    [call] = read(question, layer.snapshot().fleet, View())
    assert call.arguments.get("metric_type") == metric
    assert {row["name"] for row in run(call.tool, call.arguments, layer).rows} >= {"train-01", "no-plugin-01"}
    assert "web-01" not in str(run(call.tool, call.arguments, layer))


@pytest.mark.parametrize(
    "question",
    [
        "alert me if GPU instances go over 90%",
        "how many GPU hosts are over 90%?",
        "instances with GPU and CPU over 90%",
    ],
)
def test_beside_its_level_gpu_stays_a_metric(layer, question):
    first = read(question, layer.snapshot().fleet, View())[0].arguments
    assert (first["metric_type"], first["threshold"]) == ("gpu", 90)
