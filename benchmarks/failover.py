"""Compare the peaks that `failover` finds with those of every five minutes, on a trace of real machines.

    python -m benchmarks.failover DIR [--members 2 5 20]

The trace names no groups, so neighbouring machines are made into pools of each size.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmarks.metrics import START
from ocimon.analysis.failover import FULL, TIGHT
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.kit.group_peaks import month_before
from ocimon.tools.registry import run
from tests.stand_ins.oci import OciStandIn
from tests.stand_ins.oci.fleets import bitbrains


def compared(machines, members):
    """Each pool has a row, with the peak and the verdict that were found and the true ones."""
    fleet = [replace(vm, pool=f"pool-{n // members}", compartment="prod") for n, vm in enumerate(machines)]
    with (
        OciStandIn(fleet, clock=lambda: START, rate_limit=None) as oci,
        MetricsLayer(oci.source(), lambda: START) as layer,
    ):
        result = run("failover", {}, layer)
        window, requests = month_before(result.as_of), len(oci.queries)
    found = pd.DataFrame(result.rows).set_index("group")
    for pool, vms in pd.Series(fleet).groupby([vm.pool for vm in fleet]):
        used = pd.concat([vm.cpu.astype(float) * vm.ocpus / 100 for vm in vms], axis=1, sort=True).sum(axis=1)
        peak = used[(used.index > window.start) & (used.index <= window.end)].max()
        left = sum(vm.ocpus for vm in vms) - max(vm.ocpus for vm in vms)
        verdict = (
            "fails" if 100 * peak > FULL * left else "tight" if 100 * peak > TIGHT * left else "survives"
        )
        found.loc[pool, ["true_peak", "true_verdict"]] = peak, verdict
    return found.dropna(subset="peak"), requests


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--members", type=int, nargs="+", default=[2, 5, 20])
    options = parser.parse_args()
    machines = bitbrains(options.folder, START)
    print("| Members | Pools | Wrong verdicts | Unknown | Peak exact | Within 5% | Lowest found | Requests |")
    print("|--:|--:|--:|--:|--:|--:|--:|--:|")
    for members in options.members:
        found, requests = compared(machines, members)
        share, unknown = (found.peak / found.true_peak).fillna(1), found.member_verdict == "unknown"
        wrong = (found.member_verdict != found.true_verdict) & ~unknown
        shares = (f"{one:.0%}" for one in ((share > 0.9999).mean(), (share > 0.95).mean(), share.min()))
        cells = (members, len(found), wrong.sum(), unknown.sum(), *shares, requests)
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
