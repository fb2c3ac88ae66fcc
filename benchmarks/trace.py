"""A folder of real machines' usage, and the aggregates of it that OCI would give."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ocimon.analysis.usage import Usage, recent, settled
from ocimon.catalog.fleet import Resource
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR

DATA = Path(__file__).parents[2] / "shared" / "data"
CREDIT = "The default data is trace GWA-T-12 of the Grid Workloads Archive, from Bitbrains IT Services Inc."


@dataclass(frozen=True)
class Trace:
    cpu: pd.DataFrame
    """Percent, with a row for every five minutes and a column for each machine."""
    memory: pd.DataFrame
    instances: dict[str, Resource]

    def day(self, number):
        """When a day starts. The first is day 1."""
        return self.cpu.index[0].floor("h") + (number - 1) * DAY

    def days(self, frame, first, last):
        return frame[(frame.index >= self.day(first)) & (frame.index < self.day(last + 1))]


def load(folder):
    try:
        usage = pd.read_parquet(folder / "usage.parquet", columns=["vm", "time", "cpu", "memory"])
        shapes = pd.read_csv(folder / "shapes.csv", usecols=["vm", "vcpus", "memory_gb"], dtype={"vm": str})
    except (OSError, ValueError) as error:
        raise SystemExit(
            f"{folder} must hold usage.parquet (vm, time, cpu, memory) "
            f"and shapes.csv (vm, vcpus, memory_gb): {error}"
        ) from None
    usage["time"] = pd.to_datetime(usage.time, utc=True).dt.ceil(FIVE_MINUTES)
    wide = usage.groupby(["time", "vm"], observed=True).mean().unstack().asfreq(FIVE_MINUTES)
    cpu, memory = (
        wide[metric].rename(columns=str).reindex(columns=shapes.vm.tolist()).astype(float)
        for metric in ("cpu", "memory")
    )
    instances = {
        vm: Resource(
            vm, vm, "", "", shape="VM.Standard.E4.Flex", ocpus=np.ceil(vcpus / 2), memory_gb=np.ceil(gb)
        )
        for vm, vcpus, gb in zip(shapes.vm, shapes.vcpus, shapes.memory_gb, strict=True)
    }
    return Trace(cpu, memory, instances)


def hourly(frame, aggregate):
    """Stamped, as OCI does it, with the end of each hour."""
    whole = frame.reindex(
        pd.date_range(
            frame.index[0].ceil("h") - HOUR + FIVE_MINUTES, frame.index[-1].ceil("h"), freq=FIVE_MINUTES
        )
    )
    values = whole.to_numpy().reshape(-1, 12, whole.shape[1])
    with np.errstate(invalid="ignore"):
        means = np.nansum(values, axis=1) / np.isfinite(values).sum(axis=1)
    return pd.DataFrame(
        np.fmax.reduce(values, axis=1) if aggregate == "max" else means, whole.index[11::12], whole.columns
    )


def within(frame, window, step):
    return frame.reindex(pd.date_range(window.start + step, window.end, freq=step))


def usage_at(fine, hours, now, history):
    """What the product reads at `now`, from a frame of five minutes and its hourly means."""
    return Usage(within(hours, settled(now, history), HOUR), within(fine, recent(now), FIVE_MINUTES))


def print_table(header, *rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()
