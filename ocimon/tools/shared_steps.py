"""Steps that several tools take."""

from collections.abc import Sized
from datetime import timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator

from ocimon.errors import OcimonError
from ocimon.metrics.snapshot import Provenance
from ocimon.times import Window
from ocimon.tools.arguments import Period
from ocimon.tools.context import Context


def _without_percent_sign(given: Any) -> Any:
    if isinstance(given, bool):
        raise ValueError("must be a number")
    return given.removesuffix("%") if isinstance(given, str) else given


Threshold = Annotated[float, BeforeValidator(_without_percent_sign)]


def window_or_page(context: Context, period: Period, default: timedelta) -> Window:
    """The window asked for; failing that the page's, and then the default."""
    page = None if period.window or period.start or period.end else context.view.window
    return page or context.window(period, default)


def require_some(read: Provenance, instances: Sized) -> None:
    """Reading nothing at all is a failure, not an empty answer."""
    if read.gaps and len(read.unread) >= len(instances):
        gap = read.gaps[0]
        raise OcimonError(f"{gap.place} could not be read. {gap.cause}", gap.remedy)
