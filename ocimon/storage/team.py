"""This module lets the command line and the integrations read the dashboard's mutes and decisions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ocimon.catalog.decision import Decision
from ocimon.catalog.mute import Mute
from ocimon.core.errors import Check, OcimonError
from ocimon.core.i18n import _
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.view import View

if TYPE_CHECKING:
    from ocimon.storage.store import Store


def with_mutes(view: View, layer: MetricsLayer) -> View:
    """The view reads the dashboard's database whenever a tool asks for the mutes or the decisions."""
    return replace(view, mutes=partial(_read_mutes, layer), decisions=partial(_read_decisions, layer))


def database_check(layer: MetricsLayer) -> Check:
    from ocimon.storage.database import DatabaseMissing

    try:
        return Check(_("Database"), "ok", _("Mutes in force: {count:,}.", count=len(_read_mutes(layer))))
    except OcimonError as error:
        missing = isinstance(error, DatabaseMissing)
        return Check(_("Database"), "warning" if missing else "failed", error.cause, error.remedy)


def _read_mutes(layer: MetricsLayer) -> Sequence[Mute]:
    return store.mutes() if (store := _read_store(layer)) else ()


def _read_decisions(layer: MetricsLayer) -> Sequence[Decision]:
    return store.decisions.all() if (store := _read_store(layer)) else ()


def _read_store(layer: MetricsLayer) -> "Store | None":
    from ocimon.storage.store import Store, StoreSettings, tenancy_of  # SQLAlchemy is slow to import.

    settings = StoreSettings.load()
    if not settings.is_in_use:
        return None
    return Store(tenancy_of(layer.source), settings, layer.clock).read_once()
