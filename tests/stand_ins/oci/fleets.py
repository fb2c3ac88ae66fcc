"""Whole fleets: a synthetic one of any size, and a replay of real machines."""

import math
from datetime import timedelta
from functools import partial

import numpy as np
import pandas as pd

from tests.stand_ins.oci.monitoring import Scaled
from tests.stand_ins.oci.tenancy import OSAKA, TOKYO, Vm

COMPARTMENTS = ("prod/web", "prod/db", "prod/batch", "staging", "dev")
ROLES = ("web", "db", "batch", "stage", "dev")
COUNTERS = ("DiskBytesRead", "DiskBytesWritten", "DiskIopsRead", "DiskIopsWritten")
COUNTERS += ("NetworksBytesIn", "NetworksBytesOut")


def rhythm(phase, times):
    """A daily wave between 0 and 1, with noise that depends only on the time."""
    noise = np.sin(times // 60 * 12.9898 + phase) * 43758.5453 % 1
    return 0.4 + 0.4 * np.sin(times * (2 * np.pi / 86400) + phase) + 0.2 * noise


def uptime(times):
    return times - 1.5e9


def synthetic(size, regions=(TOKYO, OSAKA), compartments=COMPARTMENTS, seed=0):
    """Every 20th instance, from web-00000 on, stays over 85% CPU. The rest stay under 70%."""
    random = np.random.default_rng(seed)
    rhythms = [partial(rhythm, phase) for phase in np.linspace(0, 3, 7)]
    fleet = []
    for n, (cpu, memory, swing) in enumerate(random.random((size, 3)).tolist()):
        base, role = rhythms[n % 7], ROLES[n % 5]
        busy = Scaled(base, 6, 86 + 7 * cpu) if n % 20 == 0 else Scaled(base, 2 + 25 * swing, 1 + 40 * cpu**2)
        traffic = Scaled(uptime, 1e3 + 1e6 * swing)
        fleet.append(
            Vm(
                f"{role}-{n:05}",
                cpu=busy,
                memory=Scaled(base, 3, 10 + 65 * memory),
                signals={"LoadAverage": Scaled(base, 2 * swing), **dict.fromkeys(COUNTERS, traffic)},
                hypervisor_cpu=busy,
                compartment=compartments[n % len(compartments)],
                region=regions[n // len(compartments) % len(regions)],
                fault_domain=n % 3 + 1,
                pool="web-pool" if n % 10 == 0 and n < 200 else "",
                tags={"role": role, "ops.team": f"team-{n % 4}"},
                address=f"10.0.{n // 250}.{n % 250 + 2}",
                host_name=f"host{n}",
            )
        )
    return fleet


def bitbrains_usage(folder, now, day=None):
    """The trace (vm, time, cpu, memory), shifted so that its end, or the end of `day`, falls on `now`."""
    usage = pd.read_parquet(folder / "usage.parquet")
    end = usage.time.max() if day is None else usage.time.min() + timedelta(days=day)
    return usage.assign(time=usage.time + (pd.Timestamp(now).floor("5min") - end))


def bitbrains(folder, now, day=None):
    """The 485 machines of trace GWA-T-12, from Bitbrains IT Services Inc. and the Grid Workloads Archive."""
    shapes = pd.read_csv(folder / "shapes.csv", index_col="vm")
    usage = bitbrains_usage(folder, now, day)
    usage = usage.set_index(usage.time.dt.as_unit("s"))
    return [
        Vm(
            name,
            cpu=rows.cpu,
            memory=rows.memory,
            compartment=COMPARTMENTS[n % len(COMPARTMENTS)],
            fault_domain=n % 3 + 1,
            ocpus=math.ceil(shapes.vcpus[name] / 2),
            memory_gb=math.ceil(shapes.memory_gb[name]),
        )
        for n, (name, rows) in enumerate(usage.groupby("vm", observed=True))
    ]
