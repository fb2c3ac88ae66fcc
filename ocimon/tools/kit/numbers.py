"""This module writes values, counts and durations as people read them."""

from collections.abc import Callable, Iterable
from datetime import timedelta

from ocimon.catalog import nouns
from ocimon.catalog.entries import Unit
from ocimon.core.i18n import _, pgettext
from ocimon.core.times import DAY, HOUR, MINUTE

QUOTED = 3
"""A sentence names at most this many rows."""
FEW = 5
"""A scope of at most this many instances is spoken of by their names."""
SEVERAL = 10
"""A scope of at most this many instances has facts about each."""
_BYTE_RATES = ((1e9, " GB/s"), (1e6, " MB/s"), (1e3, " kB/s"))
_MOST_DECIMALS = 15


def format_value(value: float, unit: Unit, decimals: int = 1) -> str:
    scale, suffix = _scale(value, unit)
    return f"{value / scale:z,.{decimals_of([value], unit, decimals)}f}{suffix}"


def decimals_of(values: Iterable[float], unit: Unit, decimals: int = 1) -> int:
    """A service's plain numbers are counts, so whole ones need no decimals. A trace is not shown as none."""
    if unit or not nouns.is_of_services():
        return decimals
    return 0 if all(not v or (abs(v) > 0.5 and round(v, decimals) % 1 == 0) for v in values) else decimals


def format_threshold(value: float, unit: Unit) -> str:
    """A threshold is written exactly as it was given, with no zeros added."""
    scale, suffix = _scale(value, unit)
    return "1 OCPU" if (value, unit) == (1, "OCPUs") else f"{value / scale:,.12g}{suffix}"


def format_share(part: float, whole: float) -> str:
    """A share is in whole percent, unless that would make some look like none or like all."""
    percent = 100 * part / whole
    telling = (n for n in range(_MOST_DECIMALS) if round(percent, n) not in (0, 100))
    return format_value(percent, "%", next(telling, 0))


def decimals_for(
    values: Iterable[float], unit: Unit, holds: Callable[[float], object], least: int = 1
) -> int:
    """This finds the fewest decimals at which every value still meets its condition: 79.996 is not 80.0."""
    scaled = [(value, _scale(value, unit)[0]) for value in values]
    for decimals in range(least, _MOST_DECIMALS):
        if all(holds(round(value / scale, decimals) * scale) for value, scale in scaled):
            return decimals
    return _MOST_DECIMALS


def count_instances(count: int) -> str:
    """They are counted as the kind that is being spoken of."""
    return nouns.counted(count) if nouns.is_of_services() else count_again(count)


def count_again(count: int) -> str:
    """This is for a sentence that names the kind anyway, where Japanese does not repeat it."""
    return nouns.ngettext("{count:,} instance", "{count:,} instances", count)


def format_duration(length: timedelta) -> str:
    """A length is given in its two largest units, such as `3 h 20 min`."""
    days, rest = divmod(length, DAY) if length >= 2 * DAY else (0, length)
    hours, minutes = rest // HOUR, rest % HOUR // MINUTE
    if days:
        return _("{days} days {hours} h", days=days, hours=hours) if hours else _("{days} days", days=days)
    if hours and minutes:
        return _("{hours} h {minutes} min", hours=hours, minutes=minutes)
    return _("{hours} h", hours=hours) if hours else _("{minutes} min", minutes=minutes)


def _scale(value: float, unit: Unit) -> tuple[float, str]:
    if unit == "B/s":
        return next((rate for rate in _BYTE_RATES if abs(value) >= rate[0]), (1, " B/s"))
    if unit == "OCPUs":
        return 1, " " + pgettext("unit", "OCPUs")
    return 1, unit if unit in ("%", "") else f" {unit}"
