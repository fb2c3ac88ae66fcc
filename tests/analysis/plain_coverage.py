"""Coverage the plain way, an alarm and an instance at a time. The indexed way must agree with it."""

import re

from ocimon.analysis.coverage import metrics_in
from ocimon.catalog import mql
from ocimon.catalog.metric import NAMESPACES

DIMENSIONS = {
    "resourceid": lambda i: i.id,
    "resourcedisplayname": lambda i: i.name,
    "instancepoolid": lambda i: i.pool_id or "Default",
    "availabilitydomain": lambda i: i.availability_domain,
    "faultdomain": lambda i: i.fault_domain,
    "imageid": lambda i: i.image,
    "region": lambda i: i.region,
    "shape": lambda i: i.shape,
}


def passes(given):
    read, pattern = DIMENSIONS[given.dimension], re.escape(given.value)
    if "~" in given.operator:
        pattern = pattern.replace(r"\*", ".*").replace(r"\|", "|")
    matcher = re.compile(pattern, re.IGNORECASE | re.DOTALL)
    return lambda instance: bool(matcher.fullmatch(read(instance))) != given.operator.startswith("!")


def plainly_covered(alarm, instances, fleet):
    if not alarm.enabled or not alarm.on_compute or alarm.resource_group:
        return []
    namespace, queries = NAMESPACES[alarm.namespace], {alarm.query, *alarm.queries}
    compartments = {alarm.metric_compartment_id, *(fleet.compartments if alarm.subtree else ())}
    known = DIMENSIONS.keys() & map(str.lower, namespace.dimensions or DIMENSIONS)
    metrics = metrics_in(alarm, queries)
    selectors = [
        [passes(each) for each in filters if each.dimension in known]
        for query in queries
        for filters in mql.filters(query)
    ]
    return [
        instance
        for instance in instances
        if instance.compartment_id in compartments
        and instance.region == alarm.region
        and (not metrics or any(metric.applies_to(instance) for metric in metrics))
        and any(all(test(instance) for test in tests) for tests in selectors)
        and (instance.monitoring or not namespace.agent)
    ]
