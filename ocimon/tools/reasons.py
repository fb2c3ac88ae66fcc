"""Why an instance has no value."""

from collections.abc import Sequence

from ocimon.fleet import UNLISTED, Instance
from ocimon.metric import Metric
from ocimon.metrics.silence import SEARCHED, last_heard
from ocimon.metrics.snapshot import Provenance
from ocimon.times import HOUR, MINUTE, Window, floor
from ocimon.tools.context import Context
from ocimon.tools.result import NoData

# An agent takes a few minutes after boot to send its first points.
_STARTING_UP = 15 * MINUTE


def explain_missing(
    context: Context, metric: Metric, instances: Sequence[Instance], read: Provenance, window: Window
) -> list[NoData]:
    """A reason for each of `instances`, which had no value in `window`."""
    say, now = context.say, context.snapshot.as_of

    def evident(instance: Instance) -> str | None:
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
        if window.end < now:
            return say("sent no data in this period", "この期間のデータがありません")
        return None

    reasons = {instance.id: evident(instance) for instance in instances}
    quiet = [instance for instance in instances if reasons[instance.id] is None]
    heard = last_heard(context.snapshot, metric, quiet)

    def silent(instance: Instance) -> str:
        if instance.id not in heard:
            return say(
                f"silent: no data in the last {SEARCHED.days} days; check the agent and its route to OCI",
                f"過去{SEARCHED.days}日間データがありません。エージェントと OCI への経路を確認してください",
            )
        since = context.time(heard[instance.id])
        if heard[instance.id] == floor(heard[instance.id], HOUR) < now - HOUR:
            return say(f"silent since about {since}", f"{since} ごろから応答がありません")
        return say(f"silent since {since}", f"{since} 以降、応答がありません")

    return [context.no_data(instance, reasons[instance.id] or silent(instance)) for instance in instances]
