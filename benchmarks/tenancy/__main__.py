"""Measure ocimon in tenancies shaped like real ones: python -m benchmarks.tenancy [PART ...]"""

import argparse

from benchmarks.tenancy import alarms, history, listing, pools
from ocimon.core.allocator import use_one_heap

PARTS = {part.__name__: part for module in (listing, alarms, history, pools) for part in module.PARTS}
"""Each yields rows: what was measured, ocimon's figure, the baseline's, and the verdict on the target."""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
names = parser.parse_args().parts or PARTS
use_one_heap()  # As the server does.
print("| What | ocimon | Baseline | Target |\n|---|---|---|---|")
for name in names:
    for row in PARTS[name]():
        print(f"| {' | '.join(map(str, row))} |", flush=True)
