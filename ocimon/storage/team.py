"""The dashboard's database, as seen by a process that is not the dashboard but must agree with it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ocimon.catalog.mute import Mute
from ocimon.core.check import Check
from ocimon.core.errors import OcimonError
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.view import View


def with_mutes(view: View, layer: MetricsLayer) -> View:
    """The view reads the dashboard's database whenever a tool asks for the mutes."""
    return replace(view, mutes=partial(_read_mutes, layer))


def database_check(layer: MetricsLayer) -> Check:
    from ocimon.storage.database import NoDatabase

    try:
        return Check("Database", "ok", f"Mutes in force: {len(_read_mutes(layer)):,}.")
    except NoDatabase as error:
        return Check("Database", "warning", error.cause, error.remedy)
    except OcimonError as error:
        return Check("Database", "failed", error.cause, error.remedy)


def _read_mutes(layer: MetricsLayer) -> Sequence[Mute]:
    from ocimon.storage.store import Store, StoreSettings, tenancy_of  # SQLAlchemy is slow to import.

    settings = StoreSettings.load()
    if not settings.is_in_use:
        return ()
    return Store(tenancy_of(layer.source), settings, layer.clock).read_mutes()
