"""What an answer lacks: why an instance has no value, or one that is estimated or not from its agent."""

from collections.abc import Iterable, Sequence

from ocimon.catalog.fleet import UNLISTED, Instance
from ocimon.catalog.metric import Metric
from ocimon.core.i18n import sentences
from ocimon.core.times import HOUR, MINUTE, STALE_AFTER, Window, floor
from ocimon.metrics.silence import SEARCHED, last_heard
from ocimon.metrics.snapshot import Provenance
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED
from ocimon.tools.kit.result import NoData

# An agent takes a few minutes after boot to send its first points.
_STARTING_UP = 15 * MINUTE


def explain_missing(
    context: Context, metric: Metric, instances: Sequence[Instance], read: Provenance, window: Window
) -> list[NoData]:
    """A reason for each of `instances`, which had no value in `window`."""
    say, now = context.say, context.snapshot.as_of
    none_in_period = say("sent no data in this period", "この期間のデータがありません")

    def evident(instance: Instance) -> str | None:
        if instance.may_report and context.fleet.barrier(instance):
            path = instance.compartment
            return say(f"compartment {path} could not be read", f"コンパートメント {path} を読み取れません")
        if instance.id in read.unread:
            return say(f"could not be read from {instance.region}", f"{instance.region} から読み取れません")
        if not instance.running:
            state = "no longer listed" if instance.state == UNLISTED else instance.state.lower()
            return say(f"not running ({state})", f"稼働していません（{instance.state}）")
        if not instance.monitoring:
            return say("monitoring plugin is off", "モニタリング・プラグインが無効です")
        if instance.created and window.end < now and instance.created > window.end - _STARTING_UP:
            launched = context.time(instance.created)
            return say(f"not launched until {launched}", f"{launched} に作成されました")
        if instance.created and instance.created > now - _STARTING_UP:
            launched = context.time(instance.created)
            return say(f"just launched, at {launched}", f"起動直後です（{launched}）")
        return none_in_period if window.end < now else None

    reasons = {instance.id: evident(instance) for instance in instances}
    quiet = [instance for instance in instances if reasons[instance.id] is None]
    last = last_heard(context.snapshot, metric, quiet)
    heard = last.times

    def silent(instance: Instance) -> str:
        if instance.id in last.unread:
            return say(
                "silent; since when could not be read", "応答がありません（いつからかは読み取れません）"
            )
        if instance.id not in heard:
            return say(
                f"silent: no data in the last {SEARCHED.days} days; check the agent and its route to OCI",
                f"過去{SEARCHED.days}日間データがありません。エージェントと OCI への経路を確認してください",
            )
        if heard[instance.id] > (context.asked_at or now) - STALE_AFTER:
            return none_in_period  # The window fell between two reports.
        since = context.time(heard[instance.id])
        if heard[instance.id] == floor(heard[instance.id], HOUR) < now - HOUR:
            return say(f"silent since about {since}", f"{since} ごろから応答がありません")
        return say(f"silent since {since}", f"{since} 以降、応答がありません")

    return [context.no_data(instance, reasons[instance.id] or silent(instance)) for instance in instances]


def first_reasons(context: Context, no_data: Sequence[NoData]) -> str:
    """For an answer that has nothing else to tell."""
    told = (f"{one.label}: {one.reason}{context.say('.', '。')}" for one in no_data[:QUOTED])
    more = len(no_data) - QUOTED
    rest = context.say(f"And {more:,} more.", f"ほか{more:,}台。")
    return sentences(*told, rest * (more > 0))


def unjudged(context: Context, no_data: Sequence[NoData]) -> str:
    count = len(no_data)
    return context.say(f"{count:,} could not be judged.", f"{count:,}台は判定できませんでした。") * bool(
        count
    )


def without_data(context: Context, no_data: Sequence[NoData]) -> str:
    count = len(no_data)
    english = f"{count:,} more {'has' if count == 1 else 'have'} no data."
    return context.say(english, f"ほかに{count:,}台はデータがありません。") * bool(count)


def hypervisor_notes(context: Context, read: Provenance, ids: Iterable[str]) -> list[str]:
    labels = context.some_labels([ocid for ocid in dict.fromkeys(ids) if ocid in read.from_hypervisor])
    note = context.say(
        f"CPU comes from the hypervisor where the agent is off: {labels}.",
        f"エージェントが無効なため、CPU はハイパーバイザーの値です: {labels}。",
    )
    return [note] if labels else []
