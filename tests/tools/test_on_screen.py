"""A call takes from the page whatever time and scope it does not name itself."""

from dataclasses import replace

import pytest

from ocimon.core.times import HOUR, MINUTE, Window
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.view import View
from tests.stand_ins.oci import Vm
from tests.tools.stories import NOW, serving, signal

PAST = View(window=Window(NOW - 4 * HOUR, NOW - 3 * HOUR))
PROD_IN_TOKYO = View(filters=Scope(compartment="prod", region="tokyo"))
CPU = {"metric_type": "cpu"}


@pytest.fixture(scope="module")
def oci():
    fleet = [
        Vm("was-hot", cpu=signal(20, (5 * HOUR, 2 * HOUR, 99)), compartment="prod", region="ap-tokyo-1"),
        Vm("prod-west", cpu=10, compartment="prod", region="ap-osaka-1"),
        Vm("dev-west", cpu=10, compartment="dev", region="ap-osaka-1"),
    ]
    with serving(fleet) as oci:
        yield oci


def labels(result):
    return sorted(row["label"] for row in result.rows)


@pytest.mark.parametrize(("tool", "given"), [("get_metrics", CPU), ("triage", {}), ("handover", {})])
def test_a_page_in_the_past_is_answered_for_its_end(oci, tool, given):
    result = oci.ask(tool, PAST, **given)
    assert result.until == NOW - 3 * HOUR
    assert (result.rows[0]["label"], result.rows[0]["value"]) == ("was-hot", pytest.approx(99))
    for text in (result.summary, result.facts[0].text):
        assert "02:32 UTC" in text
        assert "as of the end of the page's time range" in text


@pytest.mark.parametrize("now", ["now", "Now", "今", "現在"])
@pytest.mark.parametrize(("tool", "given"), [("get_metrics", CPU), ("triage", {}), ("what_changed", {})])
def test_now_overrides_the_page(oci, tool, given, now):
    result, plain = oci.ask(tool, PAST, end=now, **given), oci.ask(tool, **given)
    assert (result.until, result.summary) == (None, plain.summary)


@pytest.mark.parametrize(
    "tool", ["list_instances", "list_alarms", "forecast_memory", "rightsize", "draft_alarm"]
)
def test_a_tool_that_only_knows_now_says_so(oci, tool):
    result = oci.ask(tool, PAST)
    assert result.summary == f"{oci.ask(tool).summary} This is for now, not for the page's time range."
    assert result.facts[0].text.endswith("This is for now, not for the page's time range.")


@pytest.mark.parametrize(
    "view", [View(window=Window.ending(NOW - 2 * MINUTE, HOUR)), replace(PAST, about_now=True)]
)
def test_a_range_that_follows_the_clock_is_not_the_past(oci, view):
    assert oci.ask("triage", view).summary == oci.ask("triage").summary


def test_naming_one_kind_of_scope_keeps_the_pages_other_filters(oci):
    result = oci.ask("list_instances", PROD_IN_TOKYO, region="osaka")
    assert labels(result) == ["prod-west"]
    assert result.summary.endswith("Scope: region osaka, within the page's filters (compartment prod).")
    assert labels(oci.ask("list_instances", PROD_IN_TOKYO, instances=["*-*"])) == ["was-hot"]
    assert oci.ask("draft_alarm", PROD_IN_TOKYO, region="osaka").snippets == (
        oci.ask("draft_alarm", compartment="prod", region="osaka").snippets
    )


def test_names_and_within_ignore_the_pages_filters(oci):
    west = oci.ask("list_instances", PROD_IN_TOKYO, within="fleet", region="osaka")
    assert labels(west) == ["dev-west", "prod-west"]
    assert labels(oci.ask("list_instances", PROD_IN_TOKYO, west, within="previous")) == labels(west)
    assert labels(oci.ask("list_instances", PROD_IN_TOKYO, instances=["dev-west"])) == ["dev-west"]


def test_a_scope_that_the_page_hides_is_answered_without_the_page(oci):
    result = oci.ask("list_instances", PROD_IN_TOKYO, compartment="dev")
    assert labels(result) == ["dev-west"]
    assert result.facts[0].text.endswith(
        "Scope: compartment dev, ignoring the page's filters (region tokyo), which leave none of it."
    )
