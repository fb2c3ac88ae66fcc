import json
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from ocimon.catalog.fleet import Gap
from ocimon.tools.kit.digest import digest
from ocimon.tools.kit.result import NoData, Result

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
    assert len(json.dumps(short)) <= limit
    assert short["rows"] == result.rows[: count - short["left_out"].get("rows", 0)]
    assert len(short.get("no_data", [])) + short["left_out"].get("no_data", 0) == silent
