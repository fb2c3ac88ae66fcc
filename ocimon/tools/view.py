"""Who is asking, and what they are looking at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

from ocimon.catalog.decision import Decision
from ocimon.catalog.mute import Mute
from ocimon.core.i18n import Language
from ocimon.core.times import Window
from ocimon.tools.kit.arguments import Scope


@dataclass(frozen=True)
class View:
    zone: tzinfo = UTC
    language: Language = "en"
    filters: Scope = field(default_factory=Scope)
    """The page's filters: they apply to a call, less each kind that it names itself."""
    page: str = ""
    instance_id: str | None = None
    """The instance whose page is open."""
    window: Window | None = None
    """The page's time range, or the part of it that is brushed."""
    mutes: Callable[[], Sequence[Mute]] = tuple
    """Returns the team's mutes that are in force, or raises OcimonError. Few tools need them."""
    about_now: bool = False
    """A call that names no time is about now, however long ago `window` ended."""
    dragged: bool = False
    """`window` was dragged across a chart, so it is what "this" and "here" mean."""
    decisions: Callable[[], Sequence[Decision]] = tuple
    """Returns what the team decided about sizing advice, or raises OcimonError."""
    metric_type: str | None = None
    """The line of `instance_id` was clicked on a chart of this metric."""
