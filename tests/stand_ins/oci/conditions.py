"""The MQL of alarms: thresholds, absence, groupings and joins, evaluated once a minute."""

import operator
import re
from datetime import datetime, timedelta

import pandas as pd

from tests.stand_ins.oci.monitoring import MAX_POINTS, seconds
from tests.stand_ins.oci.tenancy import Rejection, stamp

TERM = re.compile(
    r"(\w+)\[(\d+[mhd])\](\{.*\})?(?:\.(grouping|groupBy)\((\w*)\))?"
    r"\.(?:absent\(\)|(mean|max|min|count)\(\) *([<>]=?) *([\d.]+))"
)
COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
ABSENCE_MINUTES = 120


def evaluate(body, now, summarize, sends_false, counts_before_start):
    """`summarize` answers a plain query. A stream is known only if it has a sample in the range."""
    if body.get("resolution") != "1m":
        raise Rejection(400, "The stand-in evaluates a condition only at a resolution of 1m.")
    start = datetime.fromisoformat(body["startTime"])
    end = datetime.fromisoformat(body["endTime"]) - timedelta(seconds=1) if "endTime" in body else now
    terms = []
    for text in re.split(r" (?:&&|\|\|) ", body["query"]):
        if not (term := TERM.fullmatch(text)):
            raise Rejection(400, "The query is invalid.")
        since = start - timedelta(seconds=seconds(term[2]) - 60) if counts_before_start else start
        terms.append(truths(term, body, pd.date_range(since, min(end, now), freq="min"), summarize))
    table = pd.concat(terms, axis=1)
    joined = table.T.groupby(level=0).agg("min" if "&&" in body["query"] else "max").T[start:]
    if not sends_false:
        joined = joined.where(joined > 0)
    if joined.count().sum() > MAX_POINTS:
        raise Rejection(400, "The query exceeds the maximum of 100000 data points.")
    return [
        {
            "dimensions": dict(pair.split("=", 1) for pair in key.split("\n")),
            "aggregatedDatapoints": [{"timestamp": stamp(at), "value": v} for at, v in s.dropna().items()],
        }
        for key, s in joined.items()
        if s.count()
    ]


def truths(term, body, minutes, summarize):
    """A column of 1, 0 or NaN for each stream. A group carries all the dimensions of its first stream."""
    name, interval, selector, grouping, dimension, statistic, comparison, level = term.groups()
    query = f"{name}[1m]{selector or ''}.{statistic or 'count'}()"
    groups = {}
    for stream in summarize(body | {"query": query, "startTime": stamp(minutes[0])}):
        key = "\n".join(map("=".join, stream["dimensions"].items()))
        points = {datetime.fromisoformat(p["timestamp"]): p["value"] for p in stream["aggregatedDatapoints"]}
        group = stream["dimensions"].get(dimension) if grouping else key
        groups.setdefault(group, (key, []))[1].append(pd.Series(points).reindex(minutes))
    how = statistic if statistic in ("mean", "max", "min") else "max"
    columns = {}
    for key, members in groups.values():
        merged = pd.concat(members, axis=1).agg(how, axis=1)
        values = merged.rolling(seconds(interval) // 60, min_periods=1).agg(how)
        if statistic:
            columns[key] = COMPARISONS[comparison](values, float(level)).astype(float).where(values.notna())
        else:
            columns[key] = values.isna().astype(float).where(values.ffill(limit=ABSENCE_MINUTES).notna())
    return pd.DataFrame(columns, minutes)
