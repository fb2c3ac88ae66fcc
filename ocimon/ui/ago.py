"""This module says how long ago something happened. Only what is redrawn each minute may use it."""

from datetime import datetime, timedelta
from html import escape

from ocimon.core.i18n import _
from ocimon.core.times import DAY, HOUR, MINUTE, clock_time
from ocimon.ui.state.visit import Visit

BEHIND = 3 * MINUTE
"""Data of this age is no longer being refreshed each minute."""


def ago(age: timedelta) -> str:
    """An age has one unit, and is rounded down: `90 min ago`, `33 h ago` or `3 days ago`."""
    if age < MINUTE:
        return _("just now")
    if age < 2 * HOUR:
        return _("{minutes} min ago", minutes=age // MINUTE)
    return _("{hours} h ago", hours=age // HOUR) if age < 2 * DAY else _("{days} days ago", days=age // DAY)


def says_ages(visit: Visit) -> bool:
    """Times stay exact on a page about the past, and while no new data comes to redraw it."""
    return visit.about_now and visit.services.layer.clock() - visit.as_of <= BEHIND


def ago_text(visit: Visit, moment: datetime) -> str:
    """A time that is still to come stays exact too."""
    now = visit.services.layer.clock()
    if moment > now + MINUTE or not says_ages(visit):
        return clock_time(moment, visit.zone)
    return ago(now - moment)


def ago_html(visit: Visit, moment: datetime) -> str:
    """This is `ago_text` as safe HTML. Hovering over it, or a tap, shows the exact time."""
    exact, text = escape(clock_time(moment, visit.zone)), escape(ago_text(visit, moment))
    hint = "" if text == exact else f' title="{exact}" tabindex="-1"'
    return f'<time class="ago" datetime="{moment.isoformat()}"{hint}>{text}</time>'
