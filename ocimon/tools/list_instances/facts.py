"""This module chooses the facts of `list_instances`: all about a few instances, or the notable of many."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain

from ocimon.catalog.fleet import Resource
from ocimon.catalog.nouns import _
from ocimon.core.i18n import N_, listed, sentences
from ocimon.core.times import DAY
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import FEW, SEVERAL
from ocimon.tools.kit.readings import extreme
from ocimon.tools.kit.result import Fact
from ocimon.tools.list_instances import wording

_LAUNCHES = N_("Launched today: {today:,} of {total:,} instances. In the last 7 days: {week:,}.")


def group_facts(context: Context, groups: Mapping[str, Sequence[Resource]]) -> Iterator[Fact]:
    """The highest group is the one with the most instances. Small groups then have their members named."""
    counts, everyone = [len(members) for members in groups.values()], list(chain(*groups.values()))
    for name, members in groups.items():
        end, fact = extreme(len(members), min(counts), max(counts)), wording.tally(members)
        text = sentences(fact.text, wording.shares(members, everyone) if len(groups) > 1 else "")
        yield Fact(about=name, text=text, shows=[end] if end else [], figures=fact.figures)
    for name, members in groups.items():
        if len(members) <= SEVERAL:
            labels = _(
                "The members are {labels}.", labels=listed(context.fleet.labels[i.id] for i in members)
            )
            yield Fact(about=name, text=sentences(labels, wording.makeup(members)))


def instance_facts(context: Context, instances: Sequence[Resource], sort: str | None) -> Iterator[Fact]:
    """The instances come in the order of the table."""
    if len(instances) <= SEVERAL:
        yield from (wording.size_fact(context, instance) for instance in instances)
        yield from details(context, instances)
    elif sort in ("newest", "oldest"):
        yield from _launch_count(context, instances)
        yield from (_launched(context, instance) for instance in instances if instance.created)
    else:
        # Whatever is not running would otherwise be lost among the rest.
        stopped = [instance for instance in instances if not (instance.running or sort)][:FEW]
        listing = [*stopped, *(instance for instance in instances if instance not in stopped)]
        yield from (wording.size_fact(context, instance) for instance in listing[:SEVERAL])
        yield from _launch_count(context, instances)
        yield from _newest_and_oldest(context, instances)
        yield from (wording.size_fact(context, instance) for instance in listing[SEVERAL:])


def details(context: Context, instances: Sequence[Resource]) -> Iterator[Fact]:
    launch: Callable[[Resource], str] = partial(wording.launch, context)
    kinds = [wording.place, wording.domains, wording.tags, launch]
    for describe in [*kinds, wording.addresses] if len(instances) <= FEW else kinds:
        yield from _shared(context, instances, describe)


def _shared(
    context: Context, instances: Sequence[Resource], describe: Callable[[Resource], str]
) -> Iterator[Fact]:
    """Instances that are described alike share one fact, which leaves room for the others."""
    alike = defaultdict(list)
    for instance in instances:
        alike[describe(instance)].append(instance.id)
    for text, ids in alike.items():
        if text:
            about = listed(context.fleet.labels[ocid] for ocid in ids)
            yield Fact(about=about, id=ids[0] if len(ids) == 1 else None, text=text)


def _launched(context: Context, instance: Resource, remark: str = "") -> Fact:
    return context.fact(context.row(instance), sentences(wording.launch(context, instance), remark))


def _launch_count(context: Context, instances: Sequence[Resource]) -> Iterator[Fact]:
    now = context.snapshot.as_of.astimezone(context.view.zone)
    if times := [instance.created.astimezone(now.tzinfo) for instance in instances if instance.created]:
        today, week = sum(t.date() == now.date() for t in times), sum(t > now - 7 * DAY for t in times)
        yield Fact(text=_(_LAUNCHES, total=len(times), today=today, week=week))


def _newest_and_oldest(context: Context, instances: Sequence[Resource]) -> Iterator[Fact]:
    """The few newest are given only where they are from the last week."""
    times = {instance.id: instance.created for instance in instances if instance.created}
    if len(times) < 2:
        return
    newest, *between, oldest = context.fleet.of(sorted(times, key=times.__getitem__, reverse=True))
    yield _launched(context, newest, _("That is the newest of {count:,}.", count=len(times)))
    week_ago = context.snapshot.as_of - 7 * DAY
    yield from (_launched(context, instance) for instance in between[:FEW] if times[instance.id] > week_ago)
    yield _launched(context, oldest, _("That is the oldest of {count:,}.", count=len(times)))
