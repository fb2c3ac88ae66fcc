"""Every tool returns a Result: enough to word, tabulate and chart the answer with no further query."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from ocimon.catalog.entries import Unit
from ocimon.catalog.fleet import Gap

Row = dict[str, Any]
"""A row holds JSON values, with times as ISO 8601. A row about an instance has `id`, `name` and `label`."""
Direction = Literal["rise", "fall", "highest", "lowest"]
ISO_TIME = "%Y-%m-%dT%H:%M:%SZ"


def iso(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).strftime(ISO_TIME) if moment else None


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Column(Frozen):
    """A Column is one key of the rows that a table shows."""

    key: str
    title: str
    kind: Literal["text", "number", "time"] = "text"
    unit: Unit = ""
    decimals: int = 1
    """There are enough of them that no shown value contradicts the comparison that selected it."""


class Series(Frozen):
    label: str
    id: str | None = None
    values: list[float | None]
    """There is one for each of the chart's `times`. None is a gap."""
    peaks: list[float | None] | None = None
    """These are the maxima within each interval, where `values` are means."""
    behind: bool = False
    """It is there to compare with, as last week is, and is drawn faintly."""


class Band(Frozen):
    """A Band is the spread of a whole scope, or of a forecast."""

    label: str
    low: list[float | None]
    middle: list[float | None]
    high: list[float | None]


class Level(Frozen):
    """A Level is a horizontal line: a threshold, a quoted value or a burstable baseline."""

    value: float
    label: str


class Mark(Frozen):
    """A Mark is a moment, or with `end` a stretch of time."""

    label: str
    start: datetime
    end: datetime | None = None
    kind: Literal["note", "event", "alarm", "critical_alarm"] = "note"


class Chart(Frozen):
    """A Chart shows values over time. Its size does not depend on the fleet's."""

    title: str
    """It names the metric, the statistic and the interval."""
    unit: Unit
    start: datetime
    end: datetime
    times: list[datetime]
    series: list[Series]
    band: Band | None = None
    levels: list[Level] = []
    marks: list[Mark] = []
    metric: str = ""
    """This is the metric's key, where the lines are its plain history."""


class NoData(Frozen):
    id: str
    name: str
    label: str
    reason: str


class Caveat(Frozen):
    """A Caveat limits an answer. The summary ends with it, and every page and export carries it."""

    kind: Literal["unread", "stale", "left_out", "unseen", "estimate", "muted"]
    text: str
    remedy: str = ""


class Muted(Frozen):
    """This is a finding that a mute keeps out of the rows."""

    id: str | None
    """This is the instance's OCID, or None for an alarm that names no instance."""
    name: str
    label: str
    kind: str
    key: str
    finding: str
    since: datetime | None
    author: str
    reason: str
    until: datetime
    text: str
    """This sentence says who muted it, why and until when."""


class Snippet(Frozen):
    """A Snippet is text to copy, such as a command or a note."""

    title: str
    language: str
    text: str


class Figure(Frozen):
    """A Figure is a number of a Fact that can be calculated with."""

    title: str
    """This says what was measured and when, as it stands inside a sentence: "mean CPU over the last 1 h"."""
    value: float
    unit: str = ""
    """This is a metric's unit, or a word such as "GB" or "USD"."""


class Fact(Frozen):
    """A Fact is a statement that is true standing alone: it has its metric, statistic, time and direction."""

    about: str = ""
    """This is an instance's label or a group's name, which `text` leaves out.

    A headline has one only where a few instances were chosen by name or by a glob.
    """
    id: str | None = None
    """This is that instance's OCID."""
    text: str
    shows: list[Direction] = []
    figures: dict[str, Figure] = {}


MOST_FACTS = 30


class Result(Frozen):
    tool: str = ""
    arguments: dict[str, Any] = {}
    summary: str
    """This is the answer as plain text. It names whatever could not be read."""
    facts: list[Fact] = []
    """The headline comes first, and then the leading rows in words. A model reads and chooses these."""
    read_as: str = ""
    """This is the query in words: condition, statistic, window and scope."""
    as_of: datetime
    until: datetime | None = None
    """Where the answer is about the past, this is the end of that time."""
    query: str = ""
    """This is the MQL behind the answer, one query a line."""
    total: int
    """This many matched, before any limit."""
    checked: int | None = None
    """Where a tool judges a whole scope, this many instances had the data for it."""
    rows: list[Row] = []
    totals: Row = {}
    """These are sums over the whole scope. A table ends with those that its columns have."""
    no_data: list[NoData] = []
    left_out: list[NoData] = []
    """These could have been judged, but were set aside for the reason given."""
    gaps: list[Gap] = []
    caveats: list[Caveat] = []
    muted: list[Muted] = []
    notes: list[str] = []
    rules: list[str] = []
    """These of the notes only describe the method, so a page may fold them away."""
    columns: list[Column] = []
    charts: list[Chart] = []
    snippets: list[Snippet] = []

    @property
    def narrows(self) -> bool:
        """The query kept to the instances of an earlier result."""
        return self.arguments.get("within") == "previous"

    @property
    def incomplete(self) -> bool:
        """A source or some instances are missing, so a count is a lower bound and "none" is not certain."""
        judged_none = self.checked == 0 and bool(self.no_data)
        return judged_none or any(caveat.kind in ("unread", "left_out") for caveat in self.caveats)
