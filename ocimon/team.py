"""The team's mutes, for a process that is not the dashboard but must agree with it."""

from collections.abc import Sequence
from dataclasses import replace

from ocimon.metrics.layer import MetricsLayer
from ocimon.mute import Mute
from ocimon.tools.view import View


def with_mutes(view: View, layer: MetricsLayer) -> View:
    """The view reads the dashboard's database whenever a tool asks for the mutes."""

    def mutes() -> Sequence[Mute]:
        from ocimon.conversations.store import (  # SQLAlchemy is slow to import.
            Store,
            StoreSettings,
            tenancy_of,
        )

        settings = StoreSettings.load()
        return (
            Store(tenancy_of(layer.source), settings, layer.clock).read_mutes() if settings.is_in_use else ()
        )

    return replace(view, mutes=mutes)
