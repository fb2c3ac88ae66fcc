"""How an investigation is charted, and where the button under such an answer leads."""

from datetime import UTC

import pytest

from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.tools.view import View
from ocimon.ui.widgets.chart_data import colours_for
from ocimon.ui.widgets.charts import time_spec
from ocimon.ui.widgets.onward import inquiry_into, inquiry_of
from ocimon.ui.widgets.story import lines_of
from tests.stand_ins.oci import Vm
from tests.tools.stories import NOW, serving, signal, since

HOT = Vm("web-01", cpu=signal(20, since(20 * MINUTE, 99)))


@pytest.fixture(scope="module")
def oci():
    with serving([HOT, Vm("web-02", cpu=20)]) as served:
        yield served


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("name", ["web-01", "web-02", "web-*"])
def test_the_summary_is_cut_into_lines_and_loses_nothing(oci, name, language):
    result = oci.ask("investigate", View(language=language), instances=name)
    lines = list(lines_of(result.summary, result))
    assert "".join(map(str, lines)).replace(" ", "") == result.summary.replace(" ", "")
    assert {fact.text for fact in result.facts[1:]} <= {line.text for line in lines}
    if result.rows:
        assert str(lines[0]) == oci.ask("first_lines", View(language=language), instances=name).summary


def test_last_week_is_drawn_apart_in_the_colour_of_its_line(oci):
    chart = oci.ask("investigate").charts[0]
    colours = colours_for([chart])
    datasets = time_spec(chart, UTC, colours)["datasets"]
    assert list(colours) == ["web-01"]
    assert (datasets["lines"]["value"].max(), datasets["behind"]["value"].max()) == (99, 20)
    assert set(datasets["behind"]["colour"]) == {colours["web-01"]}


@pytest.mark.parametrize(
    ("asked", "later", "settings"),
    [
        ({}, 0 * DAY, {}),
        ({"compartment": "prod", "metric_type": "cpu"}, 0 * DAY, {"compartment": "prod", "symptom": "cpu"}),
        (
            {"instances": "web-01", "start": "05:10"},
            DAY,
            {"resource": "web-01", "start": "2026-06-17T05:10Z"},
        ),
        ({"window": "1h"}, 0 * DAY, {"start": "2026-06-17T04:32Z", "end": "2026-06-17T05:32Z"}),
        ({"end": "05:30"}, 0 * DAY, {"end": "2026-06-17T05:30Z"}),
        ({"instances": ["web-01", "web-02"]}, 0 * DAY, {"resource": HOT.id}),
        ({}, DAY, {"resource": HOT.id, "end": "2026-06-17T05:32Z"}),
    ],
)
def test_an_answer_leads_to_its_own_scope_and_time(oci, asked, later, settings):
    changes = inquiry_of(oci.ask("investigate", **asked), NOW + later, UTC)
    assert {key: value for key, value in changes.items() if value} == settings


@pytest.mark.parametrize(
    ("key", "hours", "start"),
    [("step/cpu", 9, "2026-06-16T20:32Z"), ("step/cpu", 1, None), ("saturated/cpu", 9, None)],
)
def test_an_older_step_is_investigated_at_its_own_time(key, hours, start):
    asked = inquiry_into("ocid", key, "cpu", NOW - hours * HOUR, NOW)
    assert asked == {"resource": "ocid", "symptom": "cpu", "start": start}
