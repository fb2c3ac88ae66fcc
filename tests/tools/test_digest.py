import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocimon.catalog.fleet import Gap
from ocimon.tools.kit.digest import digest
from ocimon.tools.kit.result import NoData, Result, iso

NOW = datetime(2026, 6, 17, tzinfo=UTC)


def result_of(count, name="web", summary="Some are busy.", silent=0, **more):
    rows = [{"id": f"ocid1.instance.{n}", "name": f"{name}-{n}", "value": 79.996} for n in range(count)]
    no_data = [NoData(id=str(n), name=name, label=name, reason="silent") for n in range(silent)]
    return Result(summary=summary, as_of=NOW, total=count, rows=rows, no_data=no_data, **more)


def test_a_small_result_is_whole_and_unrounded():
    result = result_of(3)
    short = digest(result)
    assert (short["summary"], short["rows"], short["left_out"]) == (result.summary, result.rows, {})


def test_many_rows_do_not_crowd_out_what_is_missing():
    short = digest(result_of(10_000, silent=500, gaps=[Gap("us-ashburn-1", "", "timed out")]))
    assert short["gaps"][0]["region"] == "us-ashburn-1"
    assert len(short["rows"]) > 10 * len(short["no_data"]) > 0
    assert short["total"] == 10_000


def test_a_long_summary_keeps_both_ends():
    summary = digest(result_of(1, summary=f"Two are busy. {'x' * 9000} Tokyo was not read."))["summary"]
    assert summary.startswith("Two are busy.")
    assert summary.endswith("Tokyo was not read.")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 300), st.integers(0, 50), st.text(), st.integers(0, 400), st.integers(500, 8000))
def test_any_result_fits_and_accounts_for_every_row(count, silent, text, repeats, limit):
    long = text * repeats
    result = result_of(count, text, long, silent, read_as=long, notes=[long], tool="forecast_memory")
    short = digest(result, limit)
    assert len(json.dumps(short, ensure_ascii=False).encode()) <= limit
    assert short["rows"] == result.rows[: count - short["left_out"].get("rows", 0)]
    assert len(short.get("no_data", [])) + short["left_out"].get("no_data", 0) == silent


def test_japanese_gets_as_many_rows_as_english_of_the_same_size():
    english, japanese = (digest(result_of(500, name)) for name in ("billing-server1", "請求サーバ"))
    assert len(japanese["rows"]) == len(english["rows"])


@pytest.mark.parametrize("limit", [1500, 4000, 16_000])
def test_a_long_history_is_merged_and_ends_at_its_latest_point(limit):
    def point(name, ago):
        value = {0: 99.0, 700: 80.0}.get(ago, 20.0)
        time = iso(NOW - timedelta(minutes=ago))
        return {"id": name, "label": name, "timestamp": time, "value": value, "max": value + 1}

    rows = [point(name, ago) for name in ("a", "b") for ago in range(1440, -1, -1)]
    short = digest(Result(summary="", as_of=NOW, total=len(rows), rows=rows), limit)
    assert len(json.dumps(short)) <= limit
    assert short["left_out"] == {}
    for name in ("a", "b"):
        *buckets, latest = (row for row in short["rows"] if row["label"] == name)
        assert latest == point(name, 0)
        assert (buckets[0]["start"], buckets[-1]["timestamp"]) == (
            "2026-06-15T23:59:00Z",
            "2026-06-16T23:59:00Z",
        )
        assert [b["start"] for b in buckets[1:]] == [b["timestamp"] for b in buckets[:-1]]
        [burst] = (bucket for bucket in buckets if bucket["max"] == 81)
        minutes = (
            datetime.fromisoformat(burst["timestamp"]) - datetime.fromisoformat(burst["start"])
        ).total_seconds() / 60
        assert burst["value"] == pytest.approx(20 + 60 / minutes)
