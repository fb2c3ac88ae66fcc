"""This module counts, tabulates and charts the alarms of `list_alarms`."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain
from typing import Literal

import numpy as np
from pydantic import Field

from ocimon.analysis.alarms import Firing, metric_of
from ocimon.catalog.alarm import Alarm
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.core.i18n import _, ngettext, pgettext, sentences
from ocimon.core.times import HOUR, Window
from ocimon.tools.kit.alarms import (
    alarm_gaps,
    alarm_marks,
    firing_on_instances,
    firing_on_other_resources,
    firing_title,
    resource_column,
    unsearched,
)
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.charts import MOST_LINES, read_chart
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED, count_instances
from ocimon.tools.kit.result import Chart, Column, Fact, Figure, Result, Row, iso
from ocimon.tools.kit.scoping import Selection, nothing_read
from ocimon.tools.kit.statements import not_judged, with_asides
from ocimon.tools.kit.tool import Tool
from ocimon.tools.list_alarms.facts import alarm_fact, blind_spots, firing_fact, quiet_facts
from ocimon.tools.list_alarms.watch import watch_over


class AlarmQuery(Scope):
    state: Literal["firing", "uncovered", "all"] = Field(
        "firing", description="Default: firing. uncovered: instances with no alarm."
    )

    @property
    def kinds(self) -> tuple[str, ...]:
        """An alarm can fire on anything, but coverage is known only of instances."""
        return (INSTANCE,) if self.state == "uncovered" else tuple(RESOURCE_KINDS)


def list_alarms(query: AlarmQuery, context: Context) -> Result:
    """OCI alarms and their rules: what is firing, where and since when, and what covers an instance."""
    everything = context.select(query)
    selection = replace(everything, instances=[one for one in everything.instances if one.kind == INSTANCE])
    fleet, alarms, gaps = context.fleet, context.snapshot.alarms().alarms, alarm_gaps(context, everything)
    # What is firing is urgent, so it does not wait for thousands of definitions.
    watch = watch_over(context, selection.instances, wait=query.state != "firing")
    watched = watch.covered()
    unknown: list[Resource] = []
    uncovered: list[Resource] = []
    for instance in (i for i in selection.running if i.id not in watched):
        is_hidden = fleet.barrier(instance) or any(gap.region in ("", instance.region) for gap in gaps)
        (unknown if is_hidden or instance.id in watch.doubtful else uncovered).append(instance)
    if not alarms and any(not gap.compartment for gap in gaps) and unknown == selection.running:
        raise nothing_read(gaps)
    fired, others = firing_on_instances(context, selection), firing_on_other_resources(context, everything)
    partial = bool(gaps or selection.gaps)
    if everything.instances and not selection.instances:
        firing_count = _count_on_services([*fired, *others], partial=partial)
    else:
        firing_count = _count_firing(context, selection, fired, others, partial=partial)
    running, is_small = selection.running, selection.is_small
    is_lone = len(everything.instances) == len(running) == 1
    coverage = _coverage(len(uncovered), len(running), is_lone) if uncovered or not unknown else ""
    firing = [firing_fact(context, f) for f in fired]
    elsewhere = (firing_fact(context, f) for f in others)
    unwatched = (
        context.fact(context.row(instance), _("No alarm coverage.")) for instance in uncovered if not is_lone
    )
    # Where some alarms could not be read, one of those may watch what these do not.
    blind = blind_spots(context, watch, running, is_small) if watch.is_whole and not partial else iter(())
    quiet = quiet_facts(context, watch, fired) if is_small else iter(())

    alarm_columns = [
        Column(key="alarm", title=_("Alarm")),
        Column(key="severity", title=_("Severity")),
        Column(key="status", title=pgettext("column", "Status")),
        Column(key="since", title=_("Firing since"), kind="time"),
        Column(key="condition", title=_("Condition")),
    ]
    if query.state == "firing":
        listed = [*fired, *others]
        rows = [
            (context.row(f.instance) if f.instance else {"id": None}) | _row(f.alarm, f.since) for f in listed
        ]
        read_as, columns = _("firing alarms"), [resource_column(context, rows), *alarm_columns]
        quoted = [
            _("{alarm}, since {when}.", alarm=firing_title(context, f), when=context.time(f.since))
            for f in listed[:QUOTED]
        ]
        counts = firing_count
        facts = chain(with_asides(firing, elsewhere), quiet, chain(unwatched, blind) if is_small else ())
    elif query.state == "uncovered":
        read_as = _("running instances with no alarm")
        columns = [context.column(kind) for kind in ("instance", "compartment", "region")]
        rows, counts, quoted = [context.row(instance) for instance in uncovered], "", []
        facts = chain(unwatched, blind, quiet) if is_small else chain(with_asides(unwatched, blind))
    else:
        read_as = _("alarms on compute instances")
        reach = Column(key="instances", title=pgettext("watched", "Instances"), kind="number", decimals=0)
        columns = [*alarm_columns, reach, context.column("region")]
        reached = [(alarm, int(np.count_nonzero(reach))) for alarm, reach in watch.reaches]
        rows = [_row(alarm, alarm.firing_since) | {"instances": n} for alarm, n in reached]
        if partial or not watch.is_whole:
            total = _("Alarms on these instances that could be read: {count:,}.", count=len(rows))
        else:
            total = _("Alarms on these instances: {count:,}.", count=len(rows))
        counts, quoted = sentences(total if selection.instances or not others else "", firing_count), []
        rest = {f.alarm.id for f in (*fired, *others)} - {alarm.id for alarm, _reach in reached}
        rows += [_row(alarm, alarm.firing_since) | {"instances": 0} for alarm in alarms if alarm.id in rest]
        if is_small:
            facts = chain(with_asides(firing, elsewhere), quiet, unwatched, blind)
        else:
            each = (alarm_fact(context, alarm, n) for alarm, n in reached)
            facts = chain(with_asides(each, firing, elsewhere, blind))
    unsure = (
        _("It is unknown whether an alarm watches {instances}.", instances=count_instances(len(unknown)))
        if unknown
        else ""
    )
    # That nothing is firing means little where nothing is watched. Otherwise coverage is a fact of its own.
    is_aside = bool(counts and fired and coverage and not is_lone)
    asides = [Fact(text=coverage)] if is_aside and not is_small else []
    headline = sentences(counts, "" if is_aside else coverage, unsure) or _(
        "No instance in this scope is running."
    )
    if coverage and len(selection.running) == 1:
        label = fleet.labels[selection.running[0].id]
        coverage = (
            _("{label} has no alarm.", label=label)
            if uncovered
            else _("An alarm covers {label}.", label=label)
        )
    figures = {
        "uncovered": Figure(title=_("running instances with no alarm"), value=len(uncovered)),
        "total": Figure(title=_("running instances"), value=len(selection.running)),
    }
    if counts:
        figures["firing"] = Figure(
            title=_("firing alarms"), value=len({f.alarm.id for f in (*fired, *others)})
        )
    reason = _("alarms could not be read") if partial or watch.gaps else _("alarms are not all read yet")
    # A definition that is merely unread cannot hide a firing alarm.
    is_whole = query.state == "firing" and not (partial or watch.gaps)
    no_data = [] if is_whole else [context.no_data(instance, reason) for instance in unknown]
    return context.result(
        sentences(counts, *quoted, coverage, unsure) or headline,
        headline=context.fact(context.row(running[0]) if is_lone else {}, headline, figures=figures),
        facts=with_asides(facts, asides, not_judged(no_data)),
        selection=everything,
        gaps=[*gaps, *watch.gaps],
        caveats=[*watch.caveats, *(unsearched(context, everything) if _may_be_misplaced(alarms) else ())],
        read_as=read_as,
        rows=rows,
        no_data=no_data,
        rules=[_("An instance is covered when an enabled alarm's region, compartment and query select it.")],
        columns=columns,
        charts=_charts(context, [*fired, *others]) if query.state == "firing" else [],
    )


def _may_be_misplaced(alarms: Sequence[Alarm]) -> bool:
    """A service that was not found matters here only if an alarm may be firing on it."""
    return any(alarm.firing_since and not alarm.on_compute for alarm in alarms)


def _count_on_services(fired: Sequence[Firing], *, partial: bool) -> str:
    count = len({f.alarm.id for f in fired})
    if partial:
        return _("Firing in this scope, of the alarms that could be read: {count:,}.", count=count)
    some = ngettext(
        "{count} alarm is firing in this scope.", "{count} alarms are firing in this scope.", count
    )
    return some if count else _("No alarm is firing in this scope.")


def _count_firing(
    context: Context,
    selection: Selection,
    fired: Sequence[Firing],
    beside: Sequence[Firing],
    *,
    partial: bool,
) -> str:
    ids = {f.alarm.id for f in fired}
    count = len(ids)
    # "No alarm is firing" would be untrue while one on a database or a load balancer is.
    others = sum(bool(a.firing_since) and a.id not in ids for a in context.snapshot.alarms().alarms)
    if partial and others:
        none = _("No alarm that could be read is firing on these instances.")
        some = ngettext(
            "{count} alarm that could be read is firing on these instances.",
            "{count} alarms that could be read are firing on these instances.",
            count,
        )
    elif partial:
        none = _("No alarm that could be read is firing.")
        some = ngettext(
            "{count} alarm that could be read is firing.",
            "{count} alarms that could be read are firing.",
            count,
        )
    elif others:
        none = _("No alarm is firing on these instances.")
        some = ngettext(
            "{count} alarm is firing on these instances.",
            "{count} alarms are firing on these instances.",
            count,
        )
    else:
        none = _("No alarm is firing.")
        some = ngettext("{count} alarm is firing.", "{count} alarms are firing.", count)
    if selection.words:
        others = len({f.alarm.id for f in beside} - ids)
    elsewhere = _("Firing on other resources: {count:,}.", count=others) if others else ""
    return sentences(some if count else none, elsewhere)


def _coverage(uncovered: int, running: int, is_lone: bool) -> str:
    if is_lone:
        return _("No alarm coverage.") if uncovered else _("Covered by an alarm.")
    text = ngettext(
        "{count:,} of {total:,} running instances has no alarm.",
        "{count:,} of {total:,} running instances have no alarm.",
        uncovered,
        total=running,
    )
    return text if running else ""


def _row(alarm: Alarm, since: datetime | None) -> Row:
    status = _("firing") if since else pgettext("alarm", "OK") if alarm.enabled else _("disabled")
    return {
        "alarm": alarm.name,
        "alarm_id": alarm.id,
        "severity": alarm.severity,
        "status": _("{status}, suppressed", status=status) if alarm.suppressed else status,
        "since": iso(since),
        "condition": alarm.query,
        "region": alarm.region,
    }


def _charts(context: Context, fired: Sequence[Firing]) -> list[Chart]:
    """The chart shows the metric of the most severe alarm, from a while before it began."""
    if not (named := [f for f in fired if f.instance]):
        return []
    metric, now = metric_of(named[0].alarm, named[0].instance), context.snapshot.as_of
    shown = [f for f in named if metric_of(f.alarm, f.instance) == metric][:MOST_LINES]
    instances = {f.instance.id: f.instance for f in shown if f.instance}
    window = Window.ending(now, 1.5 * (now - min(f.since for f in shown)) + HOUR)
    marks = alarm_marks(context, list(instances.values()), window, metric)
    return [read_chart(context, metric, window, list(instances), marks=marks)]


LIST_ALARMS = Tool(
    list_alarms,
    counts_trouble=True,
    words={
        "": """(|open )(alarm|alert), firing(|:1|:2|:3|:4|:5),
        アラーム, アラート, 発報(|中), 発火(|中), 鳴って(|る)""",
        "state=all": """(alarm|alert) definition, (all|every)(| the| our) (alarm|alert),
        (アラーム|アラート)(定義|を全部|をすべて|を全て), (すべて|全て)の(アラーム|アラート)""",
        "state=uncovered": """uncovered, (not|aren't|isn't) covered(| by),
        (don't|do not) have (|an |any )alarm,
        (no|zero|without|without an|without any|lack|lack an|missing) (alarm|alert)(| coverage),
        (アラーム|アラート)(|が|の)(ない|無い|未設定|設定されていない)""",
    },
    asides="why, when, since when, trigger, (go|goes|going|gone) off, なぜ, なんで, いつ, いつから",
    outranks=["triage"],
)
