"""This module holds the kinds of resource. All that ocimon knows of one derives from its entry."""

from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE
from ocimon.catalog.loading import Catalog, CatalogSettings, load
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _


def _at_import() -> Catalog:
    """Schemas are made of the catalogue, so it is read this early. `check_catalog` reports any fault."""
    with suppress(OcimonError):
        return load(CatalogSettings.load().catalog)
    return load(None)


CATALOG = _at_import()
RESOURCE_KINDS = CATALOG.kinds
SERVICE_KINDS = {key: kind for key, kind in RESOURCE_KINDS.items() if key != INSTANCE}
"""Whatever is not a compute instance is called a service."""

METRICS_BY_KEY: dict[str, list[Metric]] = {}
"""Each `metric_type` has a metric for every kind that can be asked for it."""
for _kind in RESOURCE_KINDS.values():
    for _metric in _kind.metrics.values():
        METRICS_BY_KEY.setdefault(_metric.key, []).append(_metric)

if TYPE_CHECKING:
    KindName = str
    AnyMetricType = str
else:
    KindName, AnyMetricType = Literal[tuple(RESOURCE_KINDS)], Literal[tuple(METRICS_BY_KEY)]


def check_catalog() -> None:
    if load(CatalogSettings.load().catalog).digest != CATALOG.digest:
        raise OcimonError(
            _("The catalogue (OCIMON_CATALOG) has changed since ocimon was loaded."),
            _("Start again. From Python, set it before importing ocimon."),
        )
