"""A loopback stand-in for OCI, to be driven through the real SDK.

    fleet = [Vm("web-01", cpu=93.4, compartment="prod/web"), Vm("db-01", memory=samples)]
    with OciStandIn(fleet, clock=clock) as oci:      # or synthetic(1000), or bitbrains(folder, now)
        source = oci.source()                        # or give `oci.environment` to a process
        oci.fail(503, region=OSAKA)
        oci.recover()

`OciProcess` and `python -m tests.stand_ins.oci` run it in a process of its own.
"""

from tests.stand_ins.oci.audit import AuditEvent, deployment, done_to
from tests.stand_ins.oci.fleets import bitbrains, bitbrains_usage, synthetic
from tests.stand_ins.oci.process import OciProcess
from tests.stand_ins.oci.resources import Service, autonomous, balancer, mysql
from tests.stand_ins.oci.server import OciStandIn, settings_from
from tests.stand_ins.oci.tenancy import OSAKA, TENANCY, TOKYO, AlarmRule, Vm, compartment_id, pool_id

__all__ = [
    "OSAKA",
    "TENANCY",
    "TOKYO",
    "AlarmRule",
    "AuditEvent",
    "OciProcess",
    "OciStandIn",
    "Service",
    "Vm",
    "autonomous",
    "balancer",
    "bitbrains",
    "bitbrains_usage",
    "compartment_id",
    "deployment",
    "done_to",
    "mysql",
    "pool_id",
    "settings_from",
    "synthetic",
]
