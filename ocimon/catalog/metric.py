"""The metrics that ocimon reads, under the names OCI Monitoring gives them."""

from dataclasses import dataclass
from typing import Literal

from ocimon.core.i18n import current_language

SAMPLES_A_MINUTE = 6
"""The agent samples every ten seconds."""

Unit = Literal["%", "B/s", "ops/s", ""]
MetricType = Literal[
    "cpu",
    "memory",
    "load",
    "disk_read",
    "disk_write",
    "disk_read_iops",
    "disk_write_iops",
    "network_in",
    "network_out",
]


@dataclass(frozen=True)
class Metric:
    key: str
    oci_name: str
    english: str
    japanese: str
    unit: Unit = ""
    counter: bool = False
    """A running total, which only means something as a rate."""
    namespace: str = "oci_computeagent"

    @property
    def title(self) -> str:
        return self.japanese if current_language() == "ja" else self.english


CPU = Metric("cpu", "CpuUtilization", "CPU", "CPU使用率", "%")
MEMORY = Metric("memory", "MemoryUtilization", "memory", "メモリー使用率", "%")

METRICS = {
    metric.key: metric
    for metric in (
        CPU,
        MEMORY,
        Metric("load", "LoadAverage", "load average", "ロードアベレージ"),
        Metric("disk_read", "DiskBytesRead", "disk read", "ディスク読み取り", "B/s", True),
        Metric("disk_write", "DiskBytesWritten", "disk write", "ディスク書き込み", "B/s", True),
        Metric("disk_read_iops", "DiskIopsRead", "disk read IOPS", "読み取りIOPS", "ops/s", True),
        Metric("disk_write_iops", "DiskIopsWritten", "disk write IOPS", "書き込みIOPS", "ops/s", True),
        Metric("network_in", "NetworksBytesIn", "network in", "ネットワーク受信", "B/s", True),
        Metric("network_out", "NetworksBytesOut", "network out", "ネットワーク送信", "B/s", True),
    )
}

HYPERVISOR_CPU = Metric(
    "hypervisor_cpu", "CpuUtilization", "CPU", "CPU使用率", "%", namespace="oci_vmi_resource_utilization"
)

# For these three, anything above zero is bad news.
_HEALTH = "oci_compute_infrastructure_health"
HOST_DOWN = Metric("host_down", "instance_status", "host down", "ホスト停止", namespace=_HEALTH)
HOST_DEFECT = Metric("host_defect", "health_status", "host defect", "ホスト障害", namespace=_HEALTH)
MAINTENANCE = Metric("maintenance", "maintenance_status", "maintenance", "メンテナンス", namespace=_HEALTH)
