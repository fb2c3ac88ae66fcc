"""A fact is read alone, beside facts of other results, so each must be whole and give nothing away."""

import re
from dataclasses import replace
from zoneinfo import ZoneInfo

import pytest

from ocimon.catalog.mute import Mute
from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.tools.kit.result import MOST_FACTS
from ocimon.tools.registry import TOOLS, run
from ocimon.tools.view import View
from tests.stand_ins.oci import Vm
from tests.tools.stories import NOW, serving, signal, since

REQUIRED = {"get_metrics": {"metric_type": "cpu"}, "time_above": {"threshold": 80}}
SCOPES = [{}, {"instances": ["worker-02"]}, {"instances": ["checkout-api-01", "db-01", "legacy-erp-01"]}]
CALLS = [(tool, REQUIRED.get(tool, {}) | scope) for tool in TOOLS for scope in SCOPES] + [
    ("triage", {"end": "yesterday 15:00"}),
    ("what_changed", {"window": "6h"}),
    ("what_changed", {"against": "peers"}),
    ("what_changed", {"metric_type": "network_in", "against": "yesterday"}),
    ("rightsize", {"group_by": "compartment"}),
    ("rightsize", {"verdict": "idle"}),
    ("list_alarms", {"state": "all"}),
    ("list_alarms", {"state": "uncovered"}),
]
MOST_BYTES = {"en": 220, "ja": 300}


@pytest.fixture(scope="module")
def demo():
    with MetricsLayer(DemoSource(lambda: NOW), lambda: NOW) as layer:
        yield layer


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize(("tool", "arguments"), CALLS, ids=str)
def test_every_fact_stands_alone(demo, tool, arguments, language):
    result = run(tool, arguments, demo, View(ZoneInfo("Asia/Tokyo"), language))
    snapshot, (headline, *others) = demo.snapshot(), result.facts
    private = ["ocid1.", *(alarm.query for alarm in snapshot.alarms().alarms)]
    private += (snippet.text for snippet in result.snippets)

    # Only an answer about named instances has a headline that is about someone.
    named = arguments.get("instances", [])
    is_lookup = named == [headline.about]
    assert all(name in headline.about for name in named)
    assert named or (headline.about, headline.id) == ("", None)
    assert len(others) <= MOST_FACTS
    assert others or is_lookup or not result.rows
    assert len({(fact.about, fact.text) for fact in others}) == len(others)
    for fact in result.facts:
        words = " ".join([fact.text, *(figure.title for figure in fact.figures.values())])
        unquoted = re.sub(r'"[^"]*"|「[^」]*」', "", words)
        # A host name is an address, though it may begin with its instance's name.
        unquoted = re.sub(r"\S+\.oraclevcn\.com", "", unquoted)
        assert not [i.name for i in snapshot.fleet.instances.values() if i.name in unquoted], words
        assert not [text for text in private if text in words]
        assert fact.text.endswith("。" if language == "ja" else "."), fact.text
        assert not re.search(r"[{}]|\bnan\b|\bby [\d.]+%", words)
        assert len(fact.text.encode()) <= MOST_BYTES[language] * (2 if fact is headline else 1), fact.text
        assert not {"rise", "fall"} <= set(fact.shows)
        assert fact.about or not fact.id
        if {"before", "after"} <= fact.figures.keys() and {"rise", "fall"} & set(fact.shows):
            is_burst = "Peak" in fact.text or "ピーク" in fact.text
            assert is_burst or ("rise" in fact.shows) == (
                fact.figures["after"].value > fact.figures["before"].value
            )


def test_a_change_has_its_direction_its_periods_and_the_mean_of_its_scope():
    fleet = [
        Vm("up", cpu=signal(20, since(HOUR, 60))),
        Vm("down", cpu=signal(50, since(HOUR, 40))),
        Vm("flat", cpu=20),
    ]
    with serving(fleet) as oci:
        headline, up, *_ = oci.ask("what_changed", metric_type="cpu").facts
        calm = oci.ask("what_changed", metric_type="cpu", window="20m").facts
    assert "Across 3 instances, mean CPU rose by 10.0 points, from 30.0% to 40.0%." in headline.text
    assert [headline.figures[key].value for key in ("before", "after")] == pytest.approx([30, 40])
    assert (up.about, up.shows) == ("up", ["rise", "highest"])
    assert up.text.startswith("Mean CPU rose by 40.0 points, from 20.0% to 60.0%.")
    assert up.text.endswith("That is for the last 1 h, against 03:32 UTC to 04:32 UTC today.")
    assert calm[0].text == (
        "None of 3 instances changed much over the last 20 min, against 04:52 UTC to 05:12 UTC today. "
        "Across 3 instances, mean CPU changed little, from 40.0% to 40.0%."
    )
    assert [fact.text.split(",")[0] for fact in calm[1:]] == ["Mean CPU changed little"] * 3


def test_a_tie_has_no_leader():
    with serving([Vm("a", cpu=95), Vm("b", cpu=95), Vm("c", cpu=signal(10, since(30 * MINUTE, 95)))]) as oci:
        assert not any(fact.shows for fact in oci.ask("time_above", threshold=80, limit=1).facts)
        led = oci.ask("time_above", threshold=80, exclude=["b"]).facts
    assert [(fact.about, fact.shows) for fact in led[1:]] == [("a", ["highest"]), ("c", [])]


def test_a_headline_counts_mutes_without_saying_who_or_why(demo):
    first = run("triage", {}, demo).rows[0]
    mute = Mute(
        instance_id=first["id"],
        key=first["key"],
        severity=first["severity"],
        label=first["label"],
        author="alice",
        reason="a secret launch",
        until=NOW + DAY,
    )
    result = run("triage", {}, demo, replace(View(), mutes=lambda: [mute]))
    assert result.facts[0].text.endswith("1 could not be judged. 1 finding is muted.")
    assert not [fact for fact in result.facts if re.search("alice|secret", fact.text)]


def test_an_all_clear_for_one_instance_cannot_pass_for_the_fleets(demo):
    fact, _usage = run("triage", {"instances": ["db-01"]}, demo).facts
    assert (fact.about, fact.text) == ("db-01", "Nothing needs attention (1 checked).")
    many = run("triage", {"instances": [f"worker-0{n}" for n in range(1, 7)]}, demo).facts[0]
    assert many.text.endswith("Scope: the 6 instances that were named.")


def test_every_fact_about_the_past_says_when(demo):
    result = run("triage", {"end": "2026-06-16T06:00Z"}, demo)
    findings = [fact for fact in result.facts if fact.id not in {one.id for one in result.no_data}]
    assert len(findings) == 1 + sum(1 + len(row["others"]) for row in result.rows)
    assert all("2026-06-16 06:00 UTC" in fact.text for fact in findings)
