"""The targets on real traces, and that the scorers reproduce the peers' published figures."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import agreement, anomalies, forecast, incidents, rightsizing, suspects, triage
from benchmarks.trace import load
from ocimon.catalog.metric import CPU, MEMORY
from ocimon.core.times import DAY, HOUR


@pytest.fixture(scope="module")
def trace(shared):
    return load(shared / "data/bitbrains")


def printed(name, folder):
    command = [sys.executable, "-m", f"benchmarks.{name}", str(folder), "--json"]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))


@pytest.mark.parametrize("name, htm_score", [("nab", 74.2), ("nab-other", 69.5)])
def test_anomalies_reach_their_target(shared, name, htm_score):
    folder = shared / "data" / name
    labels = json.loads((folder / "labels.json").read_text())
    lengths = {name: len(anomalies.read(folder / f"{name}.csv")) for name in labels}
    htm = {name: labels[name]["htm_alerts"] for name in labels}
    assert anomalies.score(htm, labels, lengths)[0] == pytest.approx(htm_score, abs=0.05)
    assert anomalies.score(printed("anomalies", folder), labels, lengths)[0] >= 70


def test_rightsizing_keeps_its_score_on_the_next_month(shared, trace):
    krr = next(iter(rightsizing.peers(trace).values()))
    assert rightsizing.shown(*rightsizing.score(trace, krr)) == ("29.2%", "13.4% (32 of 239)")
    august = shared / "data/bitbrains-august"
    sizes = pd.DataFrame.from_dict(printed("rightsizing", august), orient="index")
    saved, hurt, shrunk = rightsizing.score(load(august), sizes)
    assert saved >= 0.21
    assert hurt / shrunk <= 0.015


def test_the_forecast_is_no_worse_than_the_last_value(trace):
    errors, _ = forecast.day_ahead(trace, every=53 * HOUR)
    assert errors["ocimon"] <= errors["The last value"]


def test_triage_is_quiet_and_finds_what_is_planted(trace):
    rows, _, _, tried, found = triage.replay(trace, 22, every=29 * HOUR)
    assert np.median(rows, axis=0)[0] <= 10
    steady = [key for key in tried if key[1] == "steady"]
    assert sum(found[key] for key in steady) >= 0.98 * sum(tried[key] for key in steady) > 100


def test_suspects_reach_their_target_without_seeing_the_causes(shared, tmp_path):
    folder = shared / "data/petshop"
    for path in folder.iterdir():
        if path.name != "causes.json":
            (tmp_path / path.name).symlink_to(path)
    causes = json.loads((folder / "causes.json").read_text())
    first, top_three = suspects.score(printed("suspects", tmp_path), causes)
    assert first >= 15
    assert top_three >= 24


def test_an_investigation_finds_what_is_planted(trace):
    counts = incidents.replay(trace, trials=10, sizes={"one machine": 1})
    assert counts["one machine", "right"] >= 0.8 * counts["one machine", "planted"] > 5


@pytest.mark.parametrize("days_with_the_job, is_normal", [(12, True), (1, False)])
def test_the_agreement_score_can_tell_a_normal_verdict(days_with_the_job, is_normal):
    times = pd.date_range(end="2026-06-17 05:30", periods=12 * 288, freq="5min", tz="UTC")
    is_running = (times.hour == 5) & (times > times[-1] - days_with_the_job * DAY + HOUR)
    cpu = pd.DataFrame({"batch": np.where(is_running, 99.0, 10)}, times)
    result = incidents.investigated(
        {"cpu": cpu, "memory": cpu * 0 + 30}, times[-1].to_pydatetime(), ["batch"]
    )
    assert [row["metric_type"] for row in result.rows] == ["cpu"]
    assert (agreement.calls_normal(result, CPU), agreement.calls_normal(result, MEMORY)) == (is_normal, False)
