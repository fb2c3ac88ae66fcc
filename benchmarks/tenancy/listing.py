"""Hundreds of compartments are listed and read."""

import time
from contextlib import suppress

from benchmarks.metrics import verdict
from benchmarks.tenancy.bench import costing, tenancy
from ocimon.catalog.metric import CPU
from ocimon.chat.privacy.lexicon import lexicon_of
from ocimon.core.errors import InputError
from ocimon.core.threads import in_parallel
from ocimon.core.times import FIVE_MINUTES, HOUR, MINUTE, Window, floor
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.oci.connection import WORKERS
from ocimon.sources.oci.source import OciSource
from ocimon.tools.kit.names import names_in
from ocimon.tools.registry import run
from tests.stand_ins.oci import compartment_id, settings_from
from tests.stand_ins.oci.shapes import REGIONS

SIZE = 1000
BUSY = {"metric_type": "cpu", "filter": "gt", "threshold": 80}


def under_lz(bench):
    variables = {"COMPARTMENT_ID": compartment_id("lz"), "OCIMON_REGIONS": ",".join(REGIONS)}
    settings = settings_from(bench.stand_in.environment | variables)
    return MetricsLayer(OciSource(settings, lambda: bench.now), lambda: bench.now)


def answering(bench, layer, tool="get_metrics", arguments=BUSY):
    with costing(bench) as cost, suppress(InputError):
        run(tool, arguments, layer)
    return cost


def settle(bench):
    """This waits until the background has nothing more to ask."""
    before = None
    while before != (before := bench.stand_in.counts()["requests"]):
        time.sleep(2)


def next_refresh(bench, layer, later=MINUTE):
    """The cost runs from the turn of the minute until a started layer has answered as of it."""
    layer.peek()
    with costing(bench) as cost:
        bench.move_to(bench.now + later)
        while layer.status().as_of != floor(bench.now, MINUTE):
            time.sleep(0.01)
        run("get_metrics", BUSY, layer)
    return cost


def landing_zone():
    with tenancy("regional", SIZE) as bench:
        answering(bench, bench.layer())  # The SDK is imported.
        plain = answering(bench, bench.layer())
    with tenancy("landing_zone", SIZE) as bench:
        first = answering(bench, layer := bench.layer())
        met = verdict(first.seconds <= 2 * plain.seconds)
        yield "First answer, 400 compartments", first, f"5 compartments: {plain}", f"2 times: {met}"

        narrow = answering(bench, under_lz(bench))
        met = verdict(narrow.seconds <= 1.25 * first.seconds)
        yield "The same under one `COMPARTMENT_ID`", narrow, f"The tenancy: {first}", f"As fast: {met}"

        typo = answering(bench, layer, arguments={"metric_type": "cpu", "instances": ["wbe-00005"]})
        with costing(bench) as rest:
            layer.snapshot().with_details()
        met = verdict(typo.seconds < 2.25)
        yield (
            "A mistyped name",
            f"{typo.seconds:.3g} s",
            f"Addresses took {rest.seconds:.3g} s more",
            f"2 s: {met}",
        )

        with layer:
            layer.start()
            settle(bench)
            next_refresh(bench, layer, FIVE_MINUTES - 2 * MINUTE)
            usual, relisting = next_refresh(bench, layer), next_refresh(bench, layer)
            settle(bench)
        met = verdict(relisting.seconds <= usual.seconds + 0.5)
        figures = f"{relisting.seconds:.3g} s", f"Without: {usual.seconds:.3g} s"
        yield "A refresh and an answer while relisting", *figures, f"No delay: {met}"


def fenced():
    scope = BUSY | {"compartment": "lz/prod/team00"}
    with tenancy("fenced", SIZE) as bench, under_lz(bench) as layer:
        first = answering(bench, layer, arguments=scope)
        layer.start()
        bench.move_to(bench.now + MINUTE)
        with costing(bench) as minute:
            time.sleep(5)
            viewed = answering(bench, layer, arguments=scope)
            settle(bench)
    everything = 2 * len({(n % 160, n // 160 % 6) for n in range(SIZE)})
    spent = minute.counts["summarize"]
    met = verdict(spent <= 8 * 60 and not minute.counts["throttled"])
    yield "Rights to one subtree: queries a minute", spent, f"Every place: {everything:,}", f"480: {met}"
    yield "The same: one team's answer", f"{viewed.seconds:.3g} s", f"The first: {first}", "None"


def connections():
    with tenancy("plain", 100) as bench:
        snapshot = bench.layer().snapshot()
        instances = list(snapshot.fleet.instances.values())

        def read(hours_ago):
            snapshot.read(
                CPU, "max", MINUTE, Window.ending(snapshot.as_of - hours_ago * HOUR, HOUR), instances
            )

        in_parallel(lambda day: in_parallel(read, range(day * 14, day * 14 + 14)), range(7))
        counts = bench.stand_in.counts()
    opened, requests = counts["connections"], counts["requests"]
    yield (
        "Connections opened",
        opened,
        f"{requests} requests",
        f"{WORKERS} workers: {verdict(opened <= WORKERS)}",
    )


def tags():
    def indexing(layer):
        fleet = layer.snapshot().with_details().fleet
        with costing(bench) as cost:
            _indexes = names_in(fleet).meanings, lexicon_of(fleet)
        return cost.cpu

    with tenancy("tagged", 5000) as bench:
        first = indexing(layer := bench.layer())
        bench.move_to(bench.now + FIVE_MINUTES)
        again = indexing(layer)
    figures = f"{again:.2f} s of CPU", f"The first time: {first:.2f} s"
    yield (
        "Indexing 60 tags on each of 5,000, after a relist",
        *figures,
        f"Once: {verdict(again < first / 20)}",
    )


PARTS = (landing_zone, fenced, connections, tags)
