"""This module asks OCI how it spells a service's metrics, on which its pages and its clients disagree."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE
from ocimon.core.i18n import N_
from ocimon.core.threads import SingleFlight
from ocimon.core.times import HOUR, is_recent
from ocimon.sources.oci.connection import Connection, parsing
from ocimon.sources.oci.policy import LIST_METRICS
from ocimon.sources.protocol import Denied, MetricRequest, Refused


@parsing(N_("list of metrics"))
def listed_names(
    connection: Connection, metric: Metric, region: str, compartment_id: str, subtree: bool
) -> dict[str, str]:
    """These are the names in the metric's namespace and resource group, by their lower case."""
    details = {"namespace": metric.namespace, "groupBy": ["name"]}
    if metric.resource_group:
        details["resourceGroup"] = metric.resource_group
    options = {"compartment_id_in_subtree": True} if subtree else {}
    items = connection.items(LIST_METRICS, region, compartment_id, details, **options)
    return {item["name"].lower(): item["name"] for item in items}


class Spellings:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._asking = SingleFlight()
        self._names: dict[tuple[str, str], str] = {}
        """OCI's spelling is kept by namespace and lower case."""
        self._asked: dict[tuple[str, str | None, str], datetime] = {}

    def respelled(self, request: MetricRequest) -> MetricRequest:
        """A name that OCI does not list stays as the catalogue has it, and is asked for again each hour."""
        metric = request.metric
        if metric.kind == INSTANCE:
            return request
        names = filter(None, (metric.oci_name, metric.divided_by))
        if not all((metric.namespace, name.lower()) in self._names for name in names):
            place = (metric.namespace, metric.resource_group, request.region)
            self._asking.run(place, lambda: self._ask(request, place))
        name = metric.oci_name
        if divisor := metric.divided_by:
            divisor = self._names.get((metric.namespace, divisor.lower()), divisor)
            # OCI lists no name for failures before the first one, which a wrong case would read as zero.
            if name.lower().startswith(divisor.lower()):
                name = divisor + name[len(divisor) :]
        name = self._names.get((metric.namespace, name.lower()), name)
        return replace(request, metric=replace(metric, oci_name=name, divided_by=divisor))

    def _ask(self, request: MetricRequest, place: tuple[str, str | None, str]) -> None:
        now, metric = self._connection.clock(), request.metric
        if place in self._asked and is_recent(self._asked[place], now, HOUR):
            return
        # The query itself says what is denied. Any other failure, unless raised, would pass for no data.
        with suppress(Denied, Refused):
            target = (request.region, request.compartment_id, request.subtree)
            names = listed_names(self._connection, metric, *target)
            self._names |= {(metric.namespace, key): name for key, name in names.items()}
            self._asked[place] = now
