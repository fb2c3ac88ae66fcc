"""An alarm to create, with how often it would have fired. ocimon itself creates nothing."""

from collections import Counter
from collections.abc import Iterator

from pydantic import Field

from ocimon.analysis import drafts
from ocimon.analysis.departures import SATURATED
from ocimon.catalog.metric import CPU, MEMORY, METRICS, MetricType
from ocimon.core.errors import InputError
from ocimon.core.i18n import sentences
from ocimon.core.times import DAY, MINUTE, Window
from ocimon.tools.kit.arguments import Scope, Threshold
from ocimon.tools.kit.breaches import Side, breaches
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import format_threshold
from ocimon.tools.kit.reasons import explain_missing
from ocimon.tools.kit.result import Column, Result, Snippet, iso
from ocimon.tools.kit.scoping import Selection

_OPERATORS = {"gt": ">", "ge": ">=", "le": "<=", "lt": "<"}
_MOST_ALARMS = 25


class DraftQuery(Scope):
    metric_type: MetricType | None = Field(None, description="Default: that of the last result, or cpu.")
    filter: Side | None = Field(
        None, description="gt: over, the default. ge, le, lt: at least, at most, under."
    )
    threshold: Threshold | None = Field(
        None, description=f"Default: one that fits the last result, or {SATURATED} percent."
    )
    minutes: int = Field(5, ge=1, le=60, description="How long it must last before firing. Default: 5.")


def draft_alarm(query: DraftQuery, context: Context) -> Result:
    """Write an alarm as an oci command and as Terraform, and count how often it would have fired last week.

    For "alert me if this happens again", pass within='previous' alone. It creates nothing.
    """
    say, week = context.say, Window.ending(context.snapshot.as_of, 7 * DAY)
    widest = _widest(query, context)
    # An alarm on a pool or a compartment would have watched those that have since gone, too.
    selection = context.select(query, None if widest == "instance" else week)
    side, rule = _rule(query, context, selection)
    metric, targets = rule.metric, _targets(context, selection, widest)
    # The alarm reads the agent, so what the hypervisor saw would not have set it off.
    heard = [instance for instance in selection.instances if instance.monitoring]
    found = breaches(context.snapshot, metric, side, rule.threshold, week, heard)
    context.require_some(found, heard)
    firings = found.stretches[found.stretches["minutes"] >= rule.minutes]
    table = firings.groupby("id").agg(fired=("start", "size"), last=("start", "max"))
    rows = [
        context.row(
            context.fleet.instances[ocid],
            fired=fired,
            last=iso(last + rule.minutes * MINUTE),
        )
        for ocid, fired, last in table.sort_values("fired", ascending=False).itertuples()
    ]
    if selection.named:
        rows += [
            context.row(context.fleet.instances[i], fired=0) for i in found.heard.difference(table.index)
        ]
    missing = [instance for instance in selection.running if instance.id not in found.heard]
    no_data = explain_missing(context, metric, missing, found, week)

    title, level = metric.title, format_threshold(rule.threshold, metric.unit)
    condition = f"{title} {rule.operator} {level}" + say(
        f" for {rule.minutes} min", f" が{rule.minutes}分継続"
    )
    drafted = f"{len(targets)} alarms" if len(targets) > 1 else "an alarm"
    return context.result(
        sentences(
            say(f"Drafted {drafted}: {condition}.", f"アラーム{len(targets)}件の下書きです: {condition}。"),
            _record(context, len(firings), len(table), len(found.heard)),
            found.without_data(context, no_data),
            *_warnings(context, selection),
            say("Nothing has been created.", "アラームはまだ作成されていません。"),
        ),
        selection=selection,
        gaps=found.gaps,
        caveats=found.caveats(context),
        read_as=condition,
        query=found.query,
        rows=rows,
        no_data=no_data,
        notes=[
            say(
                "It fires once for each instance and stretch. Give it the OCID of a Notifications topic.",
                "インスタンスごと、連続した区間ごとに1回発報します。通知トピックの OCID を指定してください。",
            )
        ],
        columns=[
            context.column("instance"),
            Column(key="fired", title=say("Would have fired", "発報回数（試算）"), kind="number", decimals=0),
            Column(key="last", title=say("Last", "最後"), kind="time"),
        ],
        charts=found.charts(context, [row["id"] for row in rows], firings),
        snippets=[
            Snippet(
                title=say("oci command", "oci コマンド"), language="bash", text=drafts.command(rule, targets)
            ),
            Snippet(title="Terraform", language="hcl", text=drafts.terraform(rule, targets)),
        ],
    )


def _rule(query: DraftQuery, context: Context, selection: Selection) -> tuple[Side, drafts.Rule]:
    key, side, threshold = _what_happened(context, selection)
    if not (key or query.metric_type):
        raise InputError(
            context.say(
                "ocimon drafts only alarms on a metric's level.",
                "下書きできるのはしきい値のアラームだけです。",
            ),
            context.say("Give a metric and a threshold.", "メトリックとしきい値を指定してください。"),
        )
    metric = METRICS[query.metric_type or key]
    if query.threshold is not None or metric.key != key or query.filter not in (None, side):
        side, threshold = query.filter or "gt", query.threshold
    if threshold is None:
        if metric.unit != "%" or side in ("le", "lt"):
            raise InputError(
                context.say("Give the threshold for this alarm.", "しきい値を指定してください。")
            )
        threshold = SATURATED
    rule = drafts.Rule(metric, _OPERATORS[side], round(threshold, drafts.DECIMALS), query.minutes)
    if threshold and not rule.threshold:
        raise InputError(
            context.say(
                f"The threshold {threshold:g} is too small: a draft has {drafts.DECIMALS} decimals.",
                f"しきい値 {threshold:g} は小さすぎます。下書きは小数第{drafts.DECIMALS}位までです。",
            )
        )
    _require_both_outcomes(context, rule)
    return side, rule


def _require_both_outcomes(context: Context, rule: drafts.Rule) -> None:
    say, metric = context.say, rule.metric
    lowest, level, highest = (format_threshold(v, metric.unit) for v in (0, rule.threshold, rule.ceiling))
    condition = f"{metric.title} {rule.operator} {level}"
    remedy = say(
        f"Give a threshold above {lowest} and below {highest}.",
        f"{lowest} より大きく {highest} より小さいしきい値を指定してください。",
    )
    if True not in rule.outcomes:
        cause = say(
            f"An alarm on {condition} could never fire.",
            f"{condition} のアラームは発報することがありません。",
        )
        raise InputError(cause, remedy)
    if False not in rule.outcomes:
        cause = say(
            f"An alarm on {condition} could never clear.",
            f"{condition} のアラームは解除されることがありません。",
        )
        raise InputError(cause, remedy)


def _what_happened(context: Context, selection: Selection) -> tuple[str, Side, float | None]:
    """The metric, side and level that would catch what the last result showed of these instances.

    The metric is empty where no level would, as for a silent agent.
    """
    ids, previous = {instance.id for instance in selection.instances}, context.previous
    row = next((row for row in previous.rows if row.get("id") in ids), None) if previous else None
    if previous is None or row is None:
        return CPU.key, "gt", None
    if previous.tool == "forecast_memory":
        return MEMORY.key, "gt", None
    last = previous.arguments | row
    key = next((key for key in (last.get("metric_type"), last.get("metric")) if key in METRICS), CPU.key)
    if last.get("kind") in ("silent", "host_down", "maintenance", "throttled"):
        return "", "gt", None
    if last.get("threshold") is not None:
        return key, side if (side := last.get("filter")) in _OPERATORS else "gt", last["threshold"]
    if last.get("moved") or last.get("kind") in ("step", "anomaly", "outlier"):
        before, after = last["before"], last.get("peak") or last.get("after", last.get("value"))
        return key, "gt" if after > before else "lt", float(f"{(before + after) / 2:.2g}")
    return key, "gt", None


def _widest(query: DraftQuery, context: Context) -> drafts.Reach:
    own = query.model_dump(include=set(Scope.model_fields) - {"exclude"}, exclude_none=True)
    scope = own or context.view.filters.model_dump(exclude_none=True)
    if "instances" in scope or query.within == "previous":
        return "instance"
    if "pool" in scope:
        return "pool"
    return "tenancy" if scope.keys() <= {"region", "within", "exclude"} else "compartment"


def _targets(context: Context, selection: Selection, widest: drafts.Reach) -> list[drafts.Target]:
    say = context.say
    present = [instance for instance in selection.instances if instance.gone_by is None]
    if not present:
        raise InputError(
            say("There is no instance in this scope to watch.", "対象のインスタンスがありません。")
        )
    watched = drafts.targets(present, context.fleet, widest)
    targets = [target for target, members in watched.items() if any(i.monitoring for i in members)]
    if not targets:
        raise InputError(
            say(
                "This alarm could never fire: the monitoring plugin is off on every instance in this scope.",
                "対象のすべてでモニタリング・プラグインが無効なため、発報することがありません。",
            ),
            say(
                "Turn on the Compute Instance Monitoring plugin first.",
                "先に Compute Instance Monitoring プラグインを有効にしてください。",
            ),
        )
    if len(targets) > _MOST_ALARMS:
        raise InputError(
            say(
                f"This would take {len(targets):,} alarms, and at most {_MOST_ALARMS} are drafted at once.",
                f"アラームが{len(targets):,}件必要です。一度に作れる下書きは{_MOST_ALARMS}件までです。",
            ),
            say(
                "Name a compartment, a pool or fewer instances.",
                "コンパートメントやプールで絞り込んでください。",
            ),
        )
    return targets


def _warnings(context: Context, selection: Selection) -> Iterator[str]:
    if off := sum(not instance.monitoring for instance in selection.running):
        yield context.say(
            f"It cannot fire for {off:,} whose monitoring plugin is off.",
            f"{off:,}台はモニタリング・プラグインが無効なため、発報しません。",
        )
    # The alarms of a region share a topic.
    senders = Counter(i.region for i in selection.instances if i.monitoring and i.gone_by is None)
    if (most := max(senders.values(), default=0)) > drafts.TOPIC_MESSAGES:
        yield context.say(
            f"Each of {most:,} instances sends its own message to one topic, which takes "
            f"{drafts.TOPIC_MESSAGES} messages a minute and drops the rest. For one message in all, "
            "turn off notifications per metric dimension in the draft.",
            f"{most:,}台がそれぞれ同じトピックに通知しますが、トピックが受け付けるのは毎分"
            f"{drafts.TOPIC_MESSAGES}件までで、残りは破棄されます。1件にまとめるには、"
            "下書きのメトリック・ディメンションごとの通知を無効にしてください。",
        )


def _record(context: Context, times: int, instances: int, heard: int) -> str:
    say = context.say
    if not heard:
        return say(
            "There is no data from the last 7 days to try it on.",
            "試算に使える過去7日間のデータがありません。",
        )
    if not times:
        return say("It would not have fired in the last 7 days.", "過去7日間では発報しなかったはずです。")
    return say(
        f"In the last 7 days it would have fired {'once' if times == 1 else f'{times:,} times'}"
        + (f", on {instances:,} of {heard:,} instances." if heard > 1 else "."),
        f"過去7日間なら、{heard:,}台中{instances:,}台で計{times:,}回発報していました。",
    )
