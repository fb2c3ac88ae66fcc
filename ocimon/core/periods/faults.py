"""These are the reasons for refusing a time."""

from typing import NamedTuple

from ocimon.core.errors import InputError
from ocimon.core.i18n import N_, _
from ocimon.core.input_limits import excerpt


class Fault(NamedTuple):
    cause: str
    remedy: str


class TimeError(InputError):
    """A time cannot be read, or cannot be answered for."""

    def __init__(self, fault: Fault, **parts: object) -> None:
        shown = {name: excerpt(str(part)) for name, part in parts.items()}
        super().__init__(_(fault.cause, **shown), _(fault.remedy))


_ACCEPTED = N_(
    "Give a length such as 30m, 24h or 7d; an ISO 8601 time; or words such as 'yesterday 15:00', "
    "'last night', 'since 9', 'Dec 14 to 18' or 「過去3時間」."
)

UNREAD = Fault(N_("The time '{text}' could not be read."), _ACCEPTED)
VAGUE = Fault(N_("The time could not be read: '{text}' has no exact start and end."), _ACCEPTED)
DAY_OR_HOUR = Fault(
    N_("The time is ambiguous: '{text}' could be a day or an hour."),
    N_("Write a day as Dec 14, and an hour as 14:00."),
)
DAY_OR_LENGTH = Fault(
    N_("The time is ambiguous: '{text}' could be a date or a length."),
    N_("Write a date as 「3日まで」, and a length as 「3日間」."),
)
MINUTE_OR_LENGTH = Fault(
    N_("The time is ambiguous: '{text}' could be the minute that it ends at, or a length."),
    N_("Write an end as 「50分まで」, and a length as 「50分間」."),
)
MINUTES_OR_MONTHS = Fault(
    N_("The time is ambiguous: '{text}' could be minutes or months."),
    N_("Write minutes as 1m, and a month as 30d."),
)
END_OR_OFFSET = Fault(
    N_("The time is ambiguous: '{text}' could be an end or an offset from UTC."),
    N_("Write an end as 'to 05:00', and an offset as UTC-5."),
)
WHICH_ZONE = Fault(
    N_("The time is ambiguous: '{text}' names several time zones."),
    N_("Give an offset such as UTC+8, or a name such as Asia/Kolkata."),
)
NO_START = Fault(
    N_("The time '{text}' has an end but no start."), N_("Give both, as in 'from Dec 14 to 18'.")
)
NO_DAY_BEFORE = Fault(N_("The time could not be read: 'the next day' follows no day."), N_("Give the date."))
NO_MONTH = Fault(
    N_("The time could not be read: day {day} has a year but no month."), N_("Give the month too.")
)
NO_SUCH_DATE = Fault(
    N_("The time could not be read: there is no date {date}."), N_("Check the month and the day.")
)
TWO_DAYS = Fault(
    N_("The time contradicts itself: {date} is a {weekday}, which does not fit the day named beside it."),
    N_("Give the date alone."),
)
SKIPPED = Fault(N_("The clocks skipped {time} in {zone}."), N_("Name another time."))
FUTURE = Fault(
    N_("The time '{text}' is in the future: it was read as starting at {start}."),
    N_("Ask about a time that has passed."),
)
BACKWARDS = Fault(N_("The time '{text}' must end after it starts."), _ACCEPTED)
TOO_SHORT = Fault(
    N_("The time '{text}' is too short: OCI has one point a minute."), N_("Ask about a minute or more.")
)
TOO_OLD = Fault(
    N_("OCI keeps metrics for 90 days. The time '{text}' was read as starting at {start}."),
    N_("Ask about a time within the last 90 days."),
)
NO_LENGTH = Fault(N_("'{text}' is no length to count from a start or an end."), _ACCEPTED)
MISFIT = Fault(N_("The window does not fit the start and the end."), N_("Give two of the three."))
