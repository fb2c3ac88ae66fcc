"""What a chosen line or range leads to, and how long it stays chosen."""

from ocimon.core.times import DAY, HOUR, Window
from ocimon.ui.state.url import UrlState, stamp
from ocimon.ui.widgets.pointing import inquiry_into_line, moved_most
from tests.tools.stories import NOW


def test_a_range_is_about_what_moved_on_its_chart_and_a_drawn_line_comes_first():
    rows = [
        {"id": name, "label": name, "metric_type": metric, "moved": name != "calm"}
        for name, metric in [("a", "memory"), ("b", "cpu"), ("c", "cpu"), ("d", "cpu"), ("calm", "cpu")]
    ]
    assert moved_most(rows, "cpu", {"a", "d", "c"}) == "c"
    assert moved_most(rows, "cpu", {"calm"}) == "b"
    assert moved_most(rows, None, ()) == "a"
    assert moved_most(rows[1:], "memory", {"b"}) is None


def test_a_line_leads_to_its_finding_on_that_chart_and_never_to_an_older_one_on_another():
    step = {"id": "a", "key": "step/memory", "metric": "memory", "since": stamp(NOW - DAY), "others": []}
    hour = Window.ending(NOW, HOUR)
    assert inquiry_into_line("a", "memory", [step], hour)["start"] == stamp(NOW - DAY)
    about = inquiry_into_line("a", "cpu", [step], hour)
    assert about == {"resource": "a", "symptom": "cpu", "start": stamp(hour.start), "end": stamp(NOW)}
    assert inquiry_into_line("b", "memory", [step], Window.ending(NOW, 7 * DAY))["start"] == stamp(
        NOW - 3 * DAY
    )


def test_a_line_stays_chosen_until_a_page_has_a_resource_of_its_own():
    url = UrlState({"line": "a", "chart": "cpu"})
    assert url.on_page("triage", {}) == url.params
    assert url.on_page("instance", {"instance": "b"}) == {"instance": "b"}
    assert url.changed({"line": None}) == {}
