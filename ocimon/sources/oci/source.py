"""OciSource is the Source for a real tenancy."""

import hashlib
from collections.abc import Collection, Mapping, Sequence

from ocimon.catalog.alarm import Alarm, Alarms
from ocimon.catalog.change import AlarmHistory, Changes
from ocimon.catalog.fleet import Backends, Fleet, Place, Resource
from ocimon.core.allocator import return_freed_memory
from ocimon.core.errors import Check
from ocimon.core.times import Clock, Window, utc_now
from ocimon.sources.oci import streams
from ocimon.sources.oci.alarm_history import AlarmHistoryReader
from ocimon.sources.oci.alarms import AlarmReader
from ocimon.sources.oci.audit import AuditReader
from ocimon.sources.oci.backends import read_backends
from ocimon.sources.oci.checks import run_checks
from ocimon.sources.oci.connection import Connection
from ocimon.sources.oci.credentials import Credentials
from ocimon.sources.oci.details import DetailsReader
from ocimon.sources.oci.inventory import InstanceLister
from ocimon.sources.oci.services import ServiceFinder
from ocimon.sources.oci.settings import OciSettings
from ocimon.sources.oci.spellings import Spellings
from ocimon.sources.protocol import Details, FoundServices, MetricReply, MetricRequest

_LARGE_REPLY = 10_000


class OciSource:
    def __init__(
        self, settings: OciSettings, clock: Clock = utc_now, credentials: Credentials | None = None
    ) -> None:
        credentials = credentials or Credentials(settings)
        self._connection = Connection(settings, credentials, clock)
        self._lister = InstanceLister(self._connection)
        self._details = DetailsReader(self._connection)
        self._services = ServiceFinder(self._connection)
        self._spellings = Spellings(self._connection)
        self.rate = settings.rate
        self._alarms = AlarmReader(self._connection)
        self._histories = AlarmHistoryReader(self._connection)
        self._audit = AuditReader(self._connection)
        who = (credentials.tenancy_id, credentials.method, credentials.principal, credentials.region)
        what = (settings.compartment_id, settings.regions, credentials.options.endpoint)
        self.identity = hashlib.sha256(repr((who, what)).encode()).hexdigest()[:32]

    def first_inventory(self) -> Fleet:
        return self._lister.read(may_outline=True)

    def inventory(self) -> Fleet:
        return self._lister.read()

    def services(self, fleet: Fleet) -> FoundServices:
        return self._services.read(fleet)

    def read(self, request: MetricRequest) -> MetricReply:
        reply = streams.read(self._connection, self._spellings.respelled(request))
        self._lister.notice(reply.sightings)
        if reply.values.size > _LARGE_REPLY:
            return_freed_memory()
        return reply

    def alarms(self, fleet: Fleet) -> Alarms:
        return self._alarms.read(fleet)

    def alarm_history(self, alarm: Alarm, window: Window) -> AlarmHistory:
        return self._histories.read(alarm, window)

    def changes(self, fleet: Fleet, places: Collection[Place], window: Window) -> Changes:
        return self._audit.read(fleet, places, window)

    def details(self, fleet: Fleet) -> Details:
        return self._details.read(fleet)

    def backends(
        self, fleet: Fleet, balancers: Sequence[Resource], near: Sequence[Resource]
    ) -> Mapping[str, Backends]:
        return read_backends(self._connection, fleet, balancers, near)

    def checks(self) -> list[Check]:
        return run_checks(self._connection)
