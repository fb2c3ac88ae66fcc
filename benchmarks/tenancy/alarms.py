"""Thousands of alarms are read and matched with instances."""

import time
from dataclasses import replace
from unittest.mock import patch

from benchmarks.metrics import START, verdict
from benchmarks.tenancy.bench import costing, tenancy
from ocimon.core.times import MINUTE
from ocimon.tools.registry import run
from tests.analysis.plain_coverage import plainly_covered

FIRING = 3
SUBTREE = {"metricCompartmentIdInSubtree": True}


def many_alarms():
    costs = {}
    for shape in ("plain", "alarmed"):
        with tenancy(shape, 500) as bench:
            layer = bench.layer()
            for minute in range(2):
                bench.move_to(START + minute * MINUTE)
                layer.snapshot()
                with costing(bench) as costs[shape, minute]:
                    run("triage", {}, layer)
    for minute, when in enumerate(("the first minute", "a later minute")):
        definitions = costs["alarmed", minute].counts["get_alarm"]
        yield (
            f"Triage with 2,000 alarms on the root, {when}",
            f"{costs['alarmed', minute]}, {definitions} of them for definitions",
            f"with no alarms: {costs['plain', minute]}",
            f"only the {FIRING} that fire: {verdict(definitions <= FIRING)}",
        )


def coverage():
    with tenancy("alarmed", 5000) as bench:
        layer = bench.layer()
        # Reading 2,000 definitions takes 200 s of OCI's rate limit, so their one answer is given instead.
        with patch("ocimon.sources.oci.definitions.read_definition", return_value=SUBTREE):
            run("list_alarms", {"state": "uncovered"}, layer)
        with costing(bench) as cost:
            result = run("list_alarms", {"state": "uncovered"}, layer)
        snapshot = layer.snapshot()
    fleet, began = snapshot.fleet, time.process_time()
    alarms = [replace(alarm, subtree=True) for alarm in snapshot.alarms().alarms]
    watched = {i.id for alarm in alarms for i in plainly_covered(alarm, fleet.instances.values(), fleet)}
    plain = time.process_time() - began
    assert {row["id"] for row in result.rows} == fleet.instances.keys() - watched
    yield (
        "Coverage, 2,000 alarms by 5,000 instances, warm",
        f"{cost.cpu:.2f} s of CPU for the whole answer",
        f"{plain:.1f} s to test each pair",
        f"20 times less: {plain / cost.cpu:.0f}, {verdict(plain >= 20 * cost.cpu)}",
    )


PARTS = (many_alarms, coverage)
