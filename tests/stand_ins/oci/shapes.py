"""Tenancies of the shapes that real ones have. Each function returns options for an OciStandIn."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from tests.stand_ins.oci.audit import done_to
from tests.stand_ins.oci.fleets import COMPARTMENTS, synthetic
from tests.stand_ins.oci.resources import autonomous, balancer, mysql
from tests.stand_ins.oci.tenancy import OSAKA, TOKYO, AlarmRule

REGIONS = (TOKYO, OSAKA, "us-ashburn-1", "us-phoenix-1", "eu-frankfurt-1", "uk-london-1")
LANDING_ZONE = tuple(
    f"lz/{stage}/team{team:02}/{layer}"
    for team in range(40)
    for stage in ("prod", "test")
    for layer in ("app", "data", "network", "security")
)
"""With their parents, these make 403 compartments."""


def plain(size, now, seed=0):
    """Five compartments in one region."""
    return {"fleet": synthetic(size, [TOKYO], seed=seed)}


def regional(size, now, seed=0):
    """Five compartments in six regions."""
    return {"fleet": synthetic(size, REGIONS, seed=seed)}


def landing_zone(size, now, seed=0):
    """400 compartments in six regions. Half of the teams' compartments hold instances."""
    occupied = [path for path in LANDING_ZONE if path.endswith(("app", "data"))]
    return {"fleet": synthetic(size, REGIONS, occupied, seed), "empty_compartments": LANDING_ZONE}


def fenced(size, now, seed=0):
    """A landing zone, of which the caller may read `lz` and nothing above it."""
    return landing_zone(size, now, seed) | {"rights": "lz"}


def alarmed(size, now, seed=0, count=2000):
    """The root holds `count` alarms, each on a few instances. Three are firing."""
    fleet = synthetic(size, [TOKYO], seed=seed)
    alarms = []
    for n in range(count):
        vm = fleet[n * 20 % size]
        selectors = (f'resourceId = "{vm.id}"', f'resourceDisplayName =~ "{vm.name[:-1]}*"')
        query = f"{('Cpu', 'Memory')[n % 2]}Utilization[5m]{{{selectors[n % 3 == 2]}}}.mean() > {80 + n % 7}"
        firing = {vm.id: now - timedelta(hours=1)} if n in (0, 2, 4) else {}
        alarms.append(AlarmRule(f"alarm-{n:04}", query, "root", subtree=True, firing=firing))
    return {"fleet": fleet, "alarms": alarms}


def churning(size, now, seed=0, departed=25_000):
    """In the last 30 days, `departed` members of ten pools have each lived for two hours."""
    fleet = synthetic(size, [TOKYO], seed=seed)
    members = [vm for vm in fleet[: size // 2] if vm.compartment == "prod/batch"]
    for n, vm in enumerate(members):
        vm.pool = f"batch-pool-{n % 10}"
    for n in range(departed):
        ended = now - timedelta(minutes=30) - n / departed * timedelta(days=29.8)
        launched = ended - timedelta(hours=2)
        member = replace(members[n % len(members)], name=f"inst-{n:05}", id="", created=launched, address="")
        fleet.append(member.end(ended, listed=False))
    return {"fleet": fleet}


def pooled(size, now, seed=0):
    """The pools of `churning`, with no member departed."""
    return churning(size, now, seed, departed=0)


def shifting(size, now, seed=0):
    """In the last day, every 50th instance has stepped up in CPU, or in memory, or had a burst of CPU."""

    def raised(level, start, length):
        first, last = start.timestamp(), (start + length).timestamp()
        return lambda times: np.where((first < times) & (times <= last), level, 20.0)

    fleet, day = synthetic(size, [TOKYO], seed=seed), timedelta(days=1)
    for n, vm in enumerate(fleet[1::50]):
        start = now - timedelta(hours=8, minutes=97 * n % 900)
        signal = raised(95, start, timedelta(minutes=10)) if n % 3 == 2 else raised(60, start, day)
        setattr(vm, "memory" if n % 3 == 1 else "cpu", signal)
    return {"fleet": fleet}


def tagged(size, now, seed=0):
    """Each instance has 60 tags, of which a fifth are its own."""
    fleet = synthetic(size, [TOKYO], seed=seed)
    for n, vm in enumerate(fleet):
        vm.tags |= {f"corp.key{k}": f"value{k}-{n if k % 5 == 0 else n % (k + 1)}" for k in range(58)}
    return {"fleet": fleet}


def serviced(size, now, seed=0):
    """There are 3 services for each 100 instances, and the last day has an audit event for every third one.

    Every tenth balancer was slow for an hour, which ended two hours ago.
    """

    def slow_hour(times):
        return np.where(abs(now.timestamp() - 2.5 * 3600 - times) < 1800, 900.0, 50.0)

    fleet, services = synthetic(size, [TOKYO], seed=seed), []
    for n in range(max(1, size // 100)):
        where = {"compartment": COMPARTMENTS[n % len(COMPARTMENTS)]}
        services += (
            balancer(f"lb-{n:03}", latency=50.0 if n % 10 else slow_hour, failures=0.1, **where),
            autonomous(f"adb-{n:03}", **where),
            mysql(f"mysql-{n:03}", **where),
        )
    audit = [
        done_to(vm, now - 3 * n / size * timedelta(days=1), "computeApi.UpdateInstance")
        for n, vm in enumerate(fleet[::3])
    ]
    return {"fleet": fleet, "services": services, "audit": audit}


SHAPES = {
    shape.__name__: shape
    for shape in (
        plain,
        regional,
        landing_zone,
        fenced,
        alarmed,
        churning,
        pooled,
        shifting,
        tagged,
        serviced,
    )
}
