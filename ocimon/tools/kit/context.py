"""A Context is what a tool works with: the data, the asker, and the steps that all tools share."""

from collections.abc import Collection, Iterable, Sequence, Sized
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from ocimon.catalog.fleet import GROUPS, INSTANCE, Fleet, Gap, Resource, distinct, nickname
from ocimon.catalog.nouns import _, is_of_services
from ocimon.core.i18n import all_of, listed, sentences
from ocimon.core.periods.windows import resolve
from ocimon.core.times import DAY, MINUTE, RETENTION, Window, clock_time
from ocimon.metrics.churn import Churn
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.tools.kit import caveats as wording
from ocimon.tools.kit.arguments import Period, Scope
from ocimon.tools.kit.numbers import FEW, QUOTED, format_duration
from ocimon.tools.kit.result import MOST_FACTS, Caveat, Column, Fact, NoData, Result, Row
from ocimon.tools.kit.scoping import SERVICE_PATIENCE, Selection, conditions, nothing_read, select
from ocimon.tools.kit.selection import kind_title
from ocimon.tools.view import View

_PAGE_LAG = 3 * MINUTE
"""A range that follows the clock can end this long before the snapshot that a tool reads."""


@dataclass
class Context:
    snapshot: Snapshot
    """Only `select` and the `include_` methods replace it, with one of that minute that knows more."""
    view: View = field(default_factory=View)
    previous: Result | None = None
    asked_at: datetime | None = None
    """When it differs from the snapshot's time, what is stale by then is not current."""
    is_filed: bool = field(default=False, init=False)
    """A tool sets this if its words go into a note, which is read on another day than today."""
    _took_page_end: bool = field(default=False, init=False)

    @property
    def fleet(self) -> Fleet:
        return self.snapshot.fleet

    def some_labels(self, ids: Sequence[str]) -> str:
        labels = listed(self.fleet.labels[ocid] for ocid in ids[:QUOTED])
        return f"{labels}…" if len(ids) > QUOTED else labels

    def time(self, moment: datetime) -> str:
        """A time has its date, or says that it is today's."""
        if self.is_filed:
            return clock_time(moment, self.view.zone)
        time = clock_time(moment, self.view.zone, self.snapshot.as_of)
        return _("{time} today", time=time) if self._same_day(moment, self.snapshot.as_of) else time

    def _same_day(self, one: datetime, other: datetime) -> bool:
        return one.astimezone(self.view.zone).date() == other.astimezone(self.view.zone).date()

    def period(self, window: Window) -> str:
        """A period is worded as "the last 24 h", or by both its ends."""
        if window.end >= self.snapshot.as_of:
            length = format_duration(window.length)
            if window.length > DAY and window.length % DAY:
                # It was given as a date, and the asker must see which.
                return _("the last {length} (since {start})", length=length, start=self.time(window.start))
            return _("the last {length}", length=length)
        return self.span(window.start, window.end)

    def span(self, start: datetime, end: datetime) -> str:
        """Two times of one day name that day once."""
        if not self._same_day(start, end):
            return _("{start} to {end}", start=self.time(start), end=self.time(end))
        now, zone = None if self.is_filed else self.snapshot.as_of, self.view.zone
        span = _("{start} to {end}", start=clock_time(start, zone, now), end=clock_time(end, zone, start))
        return _("{time} today", time=span) if now and self._same_day(start, now) else span

    def for_filing(self, result: Result, window: Window) -> Result:
        """The copy gives both ends of the window wherever the result says "the last 24 h"."""
        period, span = self.period(window), self.span(window.start, window.end)
        headline = result.facts[0].model_copy(update={"text": result.facts[0].text.replace(period, span, 1)})
        texts = {key: getattr(result, key).replace(period, span, 1) for key in ("summary", "read_as")}
        return result.model_copy(update={**texts, "facts": [headline, *result.facts[1:]]})

    @property
    def _past_end(self) -> datetime | None:
        """This is the end of the page's range, if that is fixed in the past."""
        page = None if self.view.about_now else self.view.window
        return page.end if page and page.end < self.snapshot.as_of - _PAGE_LAG else None

    def window(self, period: Period, default: timedelta) -> Window:
        """This is the window asked for. One that names no time ends where the page does."""
        now, zone = self.snapshot.as_of, self.view.zone
        if (end := self._past_end) and not period.is_given:
            self._took_page_end = True
            return Window(max(end - default, now - RETENTION), end)
        return resolve(period.window, period.start, period.end, now=now, zone=zone, default=default)

    def window_or_page(self, period: Period, default: timedelta) -> Window:
        """This is the window asked for, or failing that the page's, or else the default."""
        page = None if period.is_given else self.view.window
        return page or self.window(period, default)

    def select(self, scope: Scope, window: Window | None = None, *, remembered: bool = False) -> Selection:
        """The page's filters apply, less each kind that the scope names.

        With no window it is the fleet as it is now, and with `remembered` also those known to be terminated.
        """
        self.snapshot, selection = select(self.snapshot, self.view, self.previous, scope, window, remembered)
        return selection

    def include_departed(
        self, window: Window, besides: Sequence[Churn] = (), mates_of: Collection[Resource] = ()
    ) -> None:
        """A tool that looks beyond its scope, at pool mates or peers, calls this before it reads them."""
        pools = {instance.pool_id for instance in mates_of} - {""}
        pooled = (instance for instance in self.fleet.instances.values() if instance.pool_id in pools)
        homes = {instance.compartment_id for instance in (*mates_of, *pooled)}
        self.snapshot = self.snapshot.with_departed(window, besides, homes)

    def include_details(self) -> None:
        """A tool that needs every address, and not only those of its scope, calls this first."""
        self.snapshot = self.snapshot.with_details()

    def with_group_names(self, instances: Sequence[Resource]) -> list[Resource]:
        """A pool or cluster has only a nickname until the details are read, so whatever names one waits."""
        ids = ((one, group, getattr(one, f"{group}_id")) for one in instances for group in GROUPS)
        if any(ocid and getattr(one, group) == nickname(group, ocid) for one, group, ocid in ids):
            self.include_details()
        known = (self.fleet.resources.get(one.id, one) for one in instances)
        names = ({group: getattr(one, group) for group in GROUPS} for one in known)
        return [replace(one, **its) for one, its in zip(instances, names, strict=True)]

    def include_services(self, patience: float = SERVICE_PATIENCE) -> None:
        """A tool that looks at services beyond its scope calls this first."""
        self.snapshot = self.snapshot.with_services(patience)

    def is_whole(self, selection: Selection, gaps: Sequence[Gap], caveats: Sequence[Caveat] = ()) -> bool:
        """This says whether every instance of the scope, and every source, could be read."""
        return not self.result("", selection=selection, gaps=gaps, caveats=caveats).incomplete

    def require_some(self, read: Provenance, instances: Sized) -> None:
        if read.gaps and len(read.unread) >= len(instances):
            raise nothing_read(read.gaps)

    def row(self, instance: Resource, **more: Any) -> Row:
        identity = {"id": instance.id, "name": instance.name, "label": self.fleet.labels[instance.id]}
        if instance.kind != INSTANCE:
            identity["kind"] = instance.kind
        return {**identity, "compartment": instance.compartment, "region": instance.region, **more}

    def fact(self, row: Row, text: str, **more: Any) -> Fact:
        """The fact is about the row's instance or group."""
        return Fact(about=row.get("label") or row.get("group") or "", id=row.get("id"), text=text, **more)

    def dated(self, text: str, moment: datetime) -> str:
        """A statement in the present tense opens with its time, unless that is now."""
        if moment >= self.snapshot.as_of:
            return text
        return _("As of {time}: {statement}", time=self.time(moment), statement=text)

    def no_data(self, instance: Resource, reason: str) -> NoData:
        return NoData(id=instance.id, name=instance.name, label=self.fleet.labels[instance.id], reason=reason)

    def column(self, kind: str) -> Column:
        """The kind is `instance`, `compartment`, `region` or another kind of scope."""
        title = kind_title(kind)
        return Column(key="label" if kind == "instance" else kind, title=title[:1].upper() + title[1:])

    def result(
        self,
        summary: str,
        *,
        selection: Selection | None = None,
        read: Provenance | None = None,
        gaps: Iterable[Gap] = (),
        caveats: Iterable[Caveat] = (),
        until: datetime | None = None,
        read_as: str = "",
        headline: Fact | None = None,
        facts: Iterable[Fact] = (),
        rows: Sequence[Row] = (),
        total: int | None = None,
        rules: Sequence[str] = (),
        notes: Sequence[str] = (),
        **fields: Any,
    ) -> Result:
        """A tool's own words are followed by the scope, and by whatever limits the answer.

        The headline is the summary less the rows that it quotes. Only the first few facts are ever worded.
        A tool that gives no `until` can only answer for now.
        """
        snapshot, outage, read = self.snapshot, self.snapshot.outage, read or Provenance()
        lacking = distinct((*(selection.gaps if selection else ()), *snapshot.unsurveyed, *read.gaps, *gaps))
        limits = wording.unread(lacking)
        if outage:
            limits.append(wording.stale(self.view, snapshot.as_of, outage, with_date=self.is_filed))
            lacking = distinct((*lacking, outage))
        if selection and selection.untagged:
            limits.append(wording.untagged(selection.untagged))
        if selection and snapshot.fleet.provisional and INSTANCE in selection.scope.kinds:
            limits.append(wording.provisional())
        limits += caveats
        scope, headline = "", headline or Fact(text=summary)
        # Names can stand for a scope, unless the reader must learn that the page's filters took part.
        is_plain = not conditions(self.view.filters)
        if selection:
            if selection.emptied:
                summary, headline = selection.emptied, Fact(text=selection.emptied)
            words = listed([selection.kind_words, selection.words])
            unsaid = selection.words if selection.kind_words in read_as else words
            read_as = listed([read_as, unsaid or _("the whole fleet")])
            few = self._few(selection)
            # A tool that speaks of one kind has already named it.
            if (told := selection.words if is_of_services() else words) and not selection.named:
                scope = _("Scope: {scope}.", scope=told)
            if few and scope and is_plain:
                scope = "" if few in summary else _("Scope: {scope}.", scope=few)
            if few and not headline.about:
                ocid = selection.instances[0].id if len(selection.instances) == 1 else None
                headline = headline.model_copy(update={"about": few, "id": ocid})
        when = self._against_page(until)
        bounds = self._bounds(headline, selection)
        headline_text = sentences(headline.text, "" if headline.about and is_plain else scope, bounds, when)
        return Result(
            summary=sentences(summary, scope, when, *(caveat.text for caveat in limits)),
            facts=[headline.model_copy(update={"text": str(headline_text)}), *islice(facts, MOST_FACTS)],
            read_as=read_as,
            query=read.query,
            as_of=snapshot.as_of,
            until=until if until and until < snapshot.as_of else None,
            total=len(rows) if total is None else total,
            rows=list(rows),
            gaps=[gap.translated() for gap in lacking],
            caveats=limits,
            notes=[*rules, *notes],
            rules=list(rules),
            **fields,
        )

    def _few(self, selection: Selection) -> str:
        """These are the labels of a few instances that were chosen by name or by a glob."""
        if not (selection.scope.instances and 0 < len(selection.instances) <= FEW):
            return ""
        return str(all_of(sorted(self.fleet.labels[instance.id] for instance in selection.instances)))

    def _against_page(self, until: datetime | None) -> str:
        """Beside a page that is fixed in the past, an answer says which time it took without being told."""
        if self._past_end and until is None:
            return _("This is for now, not for the page's time range.")
        return _("This is as of the end of the page's time range.") if self._took_page_end else ""

    def _bounds(self, headline: Fact, selection: Selection | None) -> str:
        """A headline about named instances must not pass for the fleet's, nor an old one for fresh."""
        named = old = ""
        if selection and selection.named and not headline.about:
            named = _("Scope: the {count:,} instances that were named.", count=len(selection.instances))
        if self.snapshot.outage:
            old = _("That was as of {time}.", time=self.time(self.snapshot.as_of))
        return sentences(named, old)
