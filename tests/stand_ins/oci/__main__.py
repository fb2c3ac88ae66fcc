"""Serve the OCI stand-in on loopback, and print the variables that point ocimon at it."""

import argparse
import json
import shlex
import signal
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from tests.stand_ins.oci import OSAKA, TOKYO, OciStandIn, bitbrains, compartment_id, synthetic
from tests.stand_ins.oci.shapes import REGIONS, SHAPES

parser = argparse.ArgumentParser(prog="python -m tests.stand_ins.oci", description=__doc__)
parser.add_argument("--size", type=int, default=100, help="instances in the synthetic fleet")
parser.add_argument("--regions", nargs="+", default=[TOKYO, OSAKA], help="those of the synthetic fleet")
parser.add_argument("--shape", choices=SHAPES, help="a tenancy of this shape instead")
parser.add_argument("--seed", type=int, default=0, help="that of the shape's signals")
parser.add_argument("--now", type=datetime.fromisoformat, default=datetime.now(UTC), help="its present")
parser.add_argument("--latency", type=float, default=0, help="seconds for each request and each connection")
parser.add_argument("--bitbrains", type=Path, metavar="FOLDER", help="replay this trace instead")
parser.add_argument("--day", type=float, default=27, help="the day of the trace that ends now")
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--rate-limit", type=int, default=10, help="metric queries a second; 0 for no limit")
parser.add_argument("--oversize", choices=["refuse", "cut points", "cut streams"], default="refuse")
parser.add_argument("--piped", action="store_true", help="take OciProcess's orders on standard input")
options = parser.parse_args()

if options.bitbrains:
    tenancy = {"fleet": bitbrains(options.bitbrains, options.now, options.day)}
elif options.shape:
    tenancy = SHAPES[options.shape](options.size, options.now, options.seed)
else:
    tenancy = {"fleet": synthetic(options.size, options.regions)}
manner = {key: getattr(options, key) for key in ("port", "rate_limit", "oversize", "latency")}
oci = OciStandIn(**tenancy, **manner)


def stop_clock(at):
    oci.clock = lambda: datetime.fromisoformat(at)


signal.signal(signal.SIGTERM, signal.default_int_handler)
with suppress(KeyboardInterrupt), oci:
    if options.piped:
        orders = {"fail": oci.fail, "recover": oci.recover, "counts": oci.counts, "stop_clock": stop_clock}
        print(json.dumps(oci.environment), flush=True)
        for order, arguments in map(json.loads, sys.stdin):
            print(json.dumps(orders[order](**arguments)), flush=True)
    else:
        scope = {"COMPARTMENT_ID": compartment_id("lz"), "OCIMON_REGIONS": ",".join(REGIONS)}
        for name, value in (oci.environment | (scope if options.shape == "fenced" else {})).items():
            print(f"export {name}={shlex.quote(value)}", flush=True)
        signal.pause()
