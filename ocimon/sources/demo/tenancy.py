"""Who is in the demo fleet, and what goes wrong with whom.

The past must never change, yet there must be trouble whenever somebody looks. So the machines of a group
take turns at it, at intervals that drift across the day and leave each one over a week of peace.
"""

import base64
import hashlib
import random
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from ocimon.catalog.fleet import Resource
from ocimon.sources.demo.signals import DAY, HOUR, Episode, Machine

TOKYO, ASHBURN = REGIONS = ("ap-tokyo-1", "us-ashburn-1")


def ocid(kind: str, key: str, region: str = "") -> str:
    unique = base64.b32encode(hashlib.sha512(key.encode()).digest()).decode().lower()[:56]
    return f"ocid1.{kind}.oc1.{region}.demo{unique}"


TENANCY = ocid("tenancy", "root")
COMPARTMENT_IDS = {"root": TENANCY} | {
    path: ocid("compartment", path)
    for path in (
        *("prod", "prod/checkout", "prod/web", "prod/api", "prod/workers", "prod/data"),
        *("shared", "staging", "dev"),
    )
}
WEB_POOL = ocid("instancepool", "web-pool", TOKYO)
_CLUSTER = ocid("cluster", "shop-oke", ASHBURN)
_NODE_POOLS = [ocid("nodepool", name, ASHBURN) for name in ("blue", "green")]
GROUP_NAMES = {
    WEB_POOL: "web-pool",
    _CLUSTER: "shop-oke",
    _NODE_POOLS[0]: "np-blue",
    _NODE_POOLS[1]: "np-green",
}

INCIDENT_EVERY = 41 * HOUR
"""This often a deployment floods the next checkout machine with traffic."""

# Where `every` is given to a group, it is the time from one machine's turn to the next one's.
_SATURATION = Episode(((0, 0), (4, 100), (44 * HOUR, 100)), every=INCIDENT_EVERY)
_LEAK = Episode(((0, 0), (60 * HOUR, 58)), every=37 * HOUR)
_DEPLOY = Episode(((0, 35), (30 * HOUR, 35), (140 * HOUR, 0)), every=21 * HOUR)
_SILENCE = Episode(((0, 1), (30 * HOUR, 1)), every=29 * HOUR)
_SPIKE = Episode(((0, 100),), every=25 * HOUR + 7)
_NIGHTLY_BATCH = Episode(((0, 0), (3, 90), (100, 90), (105, 0)), every=DAY, start=17 * HOUR)
_SAWTOOTH = Episode(((0, 0), (309, 36)), every=155)
_BOOT = Episode(((0, 80), (4, 80), (7, 0)))
RELEASE_EVERY = 53 * HOUR

_TEAMS = {
    "prod/checkout": "payments",
    "prod/web": "storefront",
    "prod/api": "storefront",
    "prod/data": "data",
}
_IMAGES = [ocid("image", name) for name in ("Oracle Linux 9", "Ubuntu 24.04")]


def moment_of(minute: int) -> datetime:
    return datetime.fromtimestamp(minute * 60, UTC)


def usual_tags(path: str) -> dict[str, str]:
    environment, _, service = path.partition("/")
    tags = {"env": environment, "team": _TEAMS.get(path, "platform")}
    return tags | {"service": service, "Finance.CostCenter": f"CC-{100 + len(service)}"} if service else tags


def _machine(
    seed: int,
    name: str,
    path: str,
    region: str,
    size: tuple[int, int],
    usage: tuple[float, float],
    **more: Any,
) -> Machine:
    """`size` is OCPUs and gigabytes, `usage` the usual CPU and memory, and `more` any field of Resource."""
    key = f"{seed} {path} {name}"
    chance = random.Random(key)
    tags = usual_tags(path)
    usual = Resource(
        id=ocid("instance", key, region),
        name=name,
        region=region,
        compartment_id=COMPARTMENT_IDS[path],
        compartment=path,
        shape="VM.Standard.E4.Flex",
        ocpus=float(size[0]),
        memory_gb=float(size[1]),
        availability_domain="Demo:"
        + (f"US-ASHBURN-AD-{chance.randint(1, 3)}", "AP-TOKYO-1-AD-1")[region == TOKYO],
        fault_domain=f"FAULT-DOMAIN-{chance.randint(1, 3)}",
        image=_IMAGES[tags["env"] == "dev"],
        tags=tags | more.pop("tags", {}),
        created=datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=chance.randrange(300 * DAY)),
    )
    cpu, memory = usage
    return Machine(replace(usual, **more), cpu * chance.uniform(0.9, 1.1), memory + chance.uniform(-1, 1))


def _in_turn(group: list[Machine], field: str, episode: Episode) -> Iterator[Machine]:
    for place, machine in enumerate(group):
        turn: dict[str, Any] = {
            field: Episode(episode.points, episode.every * len(group), episode.every * place)
        }
        yield replace(machine, **turn)


def standing(seed: int) -> list[Machine]:
    """The machines that are always there."""

    def one(*where_and_what: Any, **more: Any) -> Machine:
        return _machine(seed, *where_and_what, **more)

    def group(name: str, count: int, *where_and_what: Any, **more: Any) -> list[Machine]:
        return [one(f"{name}-{n:02}", *where_and_what, **more) for n in range(1, count + 1)]

    e5, arm, intel = "VM.Standard.E5.Flex", "VM.Standard.A1.Flex", "VM.Standard3.Flex"
    checkout = group("checkout-api", 5, "prod/checkout", TOKYO, (4, 32), (34, 52), shape=e5)
    unmoved = ("disk_read", "disk_write", "disk_read_iops", "disk_write_iops", "network_out")
    checkout = [replace(machine, unmoved=unmoved) for machine in checkout]
    workers = group("worker", 6, "prod/workers", TOKYO, (2, 16), (27, 40))
    api = [
        one(
            f"api-{n:02}",
            "prod/api",
            ASHBURN,
            (2, 16),
            (24, 35),
            cluster_id=_CLUSTER,
            node_pool_id=_NODE_POOLS[n > 5],
        )
        for n in range(1, 10)
    ]
    search = group("search", 2, "prod/data", ASHBURN, (4, 32), (22, 44), shape=intel)
    return [
        # Trouble.
        *_in_turn(checkout, "cpu_episode", _SATURATION),
        *_in_turn(workers, "memory_episode", _LEAK),
        *_in_turn(api, "memory_episode", _DEPLOY),
        *_in_turn(group("stg-web", 3, "staging", TOKYO, (2, 16), (7, 24), shape=arm), "silence", _SILENCE),
        *_in_turn(group("dev-box", 7, "dev", TOKYO, (4, 32), (6, 18), shape=arm), "cpu_episode", _SPIKE),
        one("render-01", "prod/workers", ASHBURN, (2, 16), (250, 63)),
        replace(one("wiki-01", "shared", TOKYO, (1, 8), (30, 57), baseline=0.125), cpu_ceiling=12.6),
        one("legacy-erp-01", "shared", TOKYO, (2, 30), (41, 60), shape="VM.Standard2.2", monitoring=False),
        one("db-02", "prod/data", TOKYO, (8, 128), (19, 72), shape=e5, maintenance_due=moment_of(0)),
        # Waste.
        *group("sandbox", 2, "dev", ASHBURN, (4, 64), (0.6, 4)),
        one("old-jenkins", "shared", ASHBURN, (8, 64), (0.9, 6), shape=intel),
        # What only looks like trouble or waste.
        replace(one("batch-01", "prod/workers", TOKYO, (8, 64), (3, 22)), cpu_episode=_NIGHTLY_BATCH),
        *_in_turn(search, "memory_episode", _SAWTOOTH),
        one("db-01", "prod/data", TOKYO, (52, 768), (38, 95), shape="BM.Standard2.52"),
        one("db-standby-01", "prod/data", ASHBURN, (8, 128), (1.2, 9), shape=e5, tags={"role": "standby"}),
        replace(one("loadtest-01", "dev", TOKYO, (16, 64), (0, 0), state="STOPPED"), life=range(0)),
        replace(one("ci-runner-01", "dev", TOKYO, (2, 8), (0, 0), created=None), life=range(0)),
        # The rest.
        one("checkout-db-01", "prod/checkout", TOKYO, (8, 128), (29, 78), shape=e5),
        one("checkout-cache-01", "prod/checkout", TOKYO, (2, 32), (12, 66)),
        *group("web", 4, "prod/web", ASHBURN, (2, 16), (42, 47)),
        one("bastion-01", "shared", TOKYO, (1, 4), (3, 28), baseline=0.5),
        one("経理サーバー", "shared", TOKYO, (2, 16), (14, 43), tags={"team": "経理"}),
        one("app-01", "staging", TOKYO, (2, 16), (11, 33)),
        one("app-01", "dev", ASHBURN, (1, 8), (8, 26)),
        one("train-01", "prod/data", ASHBURN, (64, 1024), (48, 55), shape="BM.GPU.A10.4"),
        one("infer-01", "prod/data", TOKYO, (15, 240), (21, 34), shape="VM.GPU.A10.1"),
    ]


def ordinary(seed: int, count: int) -> Iterator[Machine]:
    """Machines with nothing to tell, to make up a large fleet."""
    chance = random.Random(seed)
    paths = [path for path in COMPARTMENT_IDS if path not in ("root", "prod")]
    for n in range(1, count + 1):
        ocpus, usage = chance.choice((1, 2, 4, 8)), (chance.uniform(4, 50), chance.uniform(15, 75))
        yield _machine(
            seed, f"node-{n:05}", chance.choice(paths), chance.choice(REGIONS), (ocpus, 8 * ocpus), usage
        )


def pool_members(seed: int, minutes: range) -> Iterator[Machine]:
    """Whoever was in the web pool during these minutes: three that each release replaces, and two by day."""
    # Each slot is filled every so often, from some minute on, for so long.
    slots = [(RELEASE_EVERY, 10 * n, RELEASE_EVERY + 5) for n in range(3)]
    slots += [(DAY, 5, 10 * HOUR), (DAY, 2 * HOUR + 5, 6 * HOUR)]
    for slot, (every, offset, lifetime) in enumerate(slots):
        earliest = minutes.start - lifetime + 1
        for launch in range(earliest + (offset - earliest) % every, minutes.stop, every):
            member = _machine(
                seed,
                f"inst-{ocid('member', f'{seed} {slot} {launch}')[-5:]}-web-pool",
                "prod/web",
                TOKYO,
                (2, 16),
                (33, 38 + 14 * (launch // RELEASE_EVERY % 2)),
                pool_id=WEB_POOL,
                created=moment_of(launch),
            )
            yield replace(
                member, cpu_episode=replace(_BOOT, start=launch), life=range(launch + 2, launch + lifetime)
            )
