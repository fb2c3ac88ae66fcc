"""The dashboard on the real SDKs, against a fleet and a model whose every value is known."""

import csv
import io
import re
import threading
from datetime import datetime
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from ocimon.core.times import MINUTE
from tests.browser.driving import (
    ask,
    button,
    choose,
    column,
    drag_across,
    eventually,
    open_from_menu,
    params,
    running_server,
    settled,
    visit,
)
from tests.stand_ins.model import ModelStandIn, calls, says
from tests.stand_ins.oci import OciStandIn, Vm

HOSTILE = "![x](http://127.0.0.1:9/x) <img src=//127.0.0.1:9> **b** :red[r] :smile: $a$ -> \"'"
FLEET = [
    Vm("web-01", cpu=93.4, compartment="prod/web", address="10.0.0.7"),
    Vm("web-02", cpu=79.996, compartment="prod/web"),
    Vm("=1+1", cpu=85, compartment="dev"),
    Vm("経理サーバー", cpu=12, memory=61, compartment="dev"),
    Vm(HOSTILE, cpu=99, compartment="lab", tags={"note": HOSTILE}),
    Vm("quiet-01", cpu=None, memory=None, monitoring=False, compartment="dev"),
    *(Vm(f"bulk-{n:03}", cpu=20 + n / 10, compartment="bulk") for n in range(210)),
]
OVER_80 = calls("get_metrics", metric_type="cpu", filter="gt", threshold=80)


@pytest.fixture(scope="module")
def model():
    with ModelStandIn(default=OVER_80) as model:
        yield model


@pytest.fixture(scope="module")
def url(tmp_path_factory, model):
    with OciStandIn(FLEET, rate_limit=None) as oci:
        environment = oci.environment | model.environment | {"OCIMON_MODEL_TIMEOUT": "120"}
        with running_server(tmp_path_factory.mktemp("server"), environment=environment) as server:
            yield server.url
            assert "Traceback" not in server.log.read_text()


def test_both_charts_are_in_view_and_a_question_finds_the_right_instances(page, url):
    visit(page, url)
    charts = page.get_by_test_id("stVegaLiteChart")
    expect(charts).to_have_count(2)
    for chart in charts.all():
        expect(chart.locator("canvas, svg.marks")).to_be_in_viewport(ratio=1)
    expect(page.get_by_test_id("stChatInput")).to_be_in_viewport(ratio=1)
    expect(page.locator(".st-key-headline")).to_contain_text(re.compile("216 running.*215 reporting", re.S))

    chat = ask(page, "Which instances are over 80% CPU?")
    expect(column(chat)).to_have_text([HOSTILE, "web-01", "=1+1"])
    expect(chat).to_contain_text("3 of 215")
    expect(chat).to_contain_text("quiet-01: monitoring plugin is off")
    expect(chat.get_by_test_id("stVegaLiteChart")).to_have_count(1)
    with page.expect_download() as download:
        button(chat, "CSV").click()
    rows = list(csv.reader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert [row[0] for row in rows[2:]] == ["web-01", "'=1+1"]
    button(chat, "Markdown").click()
    expect(page.get_by_test_id("stPopoverBody")).to_contain_text("| web-01 | 93.4% |")


def test_a_line_clicked_in_an_answer_is_this_to_the_model_on_any_page(page, url, model):
    visit(page, f"{url}/conversations")
    chat, this = ask(page, "Which instances are over 80% CPU?"), page.locator(".st-key-this")
    key = chat.locator(".chart-legend button", has_text="web-01")
    expect(key).to_be_visible()
    settled(page)
    key.click()
    expect(this).to_contain_text('"This" is web-01')
    expect(key).to_have_attribute("aria-pressed", "true")
    assert params(page)["chart"] == "cpu"

    settled(page)
    model.will(calls("get_metrics", metric_type="memory", instances=["instance_1"]))
    ask(page, "memory of this")
    expect(column(chat.locator(".st-key-turn-1"))).to_have_text(["web-01"])
    assert '"This instance" is instance_1.' in model.requests[-1].messages[0]["content"]
    assert "web-01" not in model.requests[-1].text

    settled(page)
    button(this, "Deselect").click()
    expect(key.first).to_have_attribute("aria-pressed", "false")


def test_a_slow_answer_survives_a_filter_a_page_and_a_reload(page, url, model):
    released = threading.Event()
    model.will(lambda request: released.wait(120) and OVER_80)
    visit(page, url)
    chat = ask(page, "Which instances are over 80% CPU?")
    expect(button(chat, "Stop")).to_be_visible()

    choose(page, "Compartment", "prod/web")
    expect(column(page.locator(".st-key-fleet-table"))).to_have_text(["web-01", "web-02"])
    expect(page.locator(".st-key-headline")).to_contain_text("1 needs attention")
    page.get_by_role("link", name="Alarms").click()
    expect(page.get_by_role("heading", name="Firing")).to_be_visible()
    page.reload()
    expect(button(chat, "Stop")).to_be_visible()
    released.set()
    expect(column(chat)).to_have_text([HOSTILE, "web-01", "=1+1"])
    assert params(page)["compartment"] == "prod/web"


def test_stop_ends_an_answer_and_explain_adds_commentary(page, url, model):
    model.will(OVER_80.but(delay=120))
    visit(page, f"{url}/conversations")
    earlier, chat = len(model.requests), ask(page, "Which instances are over 80% CPU?")

    def has_arrived():
        """Or the slow reply would be left for the next question."""
        assert len(model.requests) > earlier

    eventually(has_arrived)
    button(chat, "Stop").click()
    expect(chat).to_contain_text("Stopped")

    ask(page, "Which ones are over 80% CPU?")
    expect(chat).to_contain_text("3 of 215")
    model.will(says("They may be busy."))
    button(chat, "Explain").click()
    expect(chat).to_contain_text(re.compile("commentary.*They may be busy", re.S))
    chat.get_by_text("What was sent").last.click()
    expect(chat).to_contain_text("Request 2")


def test_hostile_text_stays_text_and_no_request_leaves_the_host(page, url, model):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    content = page.get_by_test_id("stMain")
    visit(page, f"{url}/?compartment=lab")
    expect(page.locator(".chart-legend").first).to_have_text(f"{HOSTILE} saturated")
    ask(page, f"over 80% CPU? {HOSTILE}")
    expect(page.get_by_test_id("stChatMessage").first).to_contain_text(HOSTILE)
    expect(button(page, "CSV")).to_have_count(2)

    def shows_the_name(place):
        expect(place).to_have_text(re.compile("\u2060?".join(map(re.escape, HOSTILE)).replace("/", r"\/")))

    page.get_by_role("link", name="Triage").click()
    name = page.locator('[class*="st-key-open-"] button')
    shows_the_name(name)
    name.click()
    shows_the_name(page.locator(".st-key-page-instance h3").first)
    page.get_by_role("combobox", name="Tag").click()
    page.get_by_role("option", name="note=").click()
    settled(page)
    expect(content.locator('img, a[href*="127.0.0.1:9/"]')).to_have_count(0)
    page.get_by_role("searchbox", name="Search").fill(f"no {HOSTILE}")
    page.keyboard.press("Enter")
    overview = page.get_by_role("link", name="Overview")
    expect(overview).to_have_attribute("href", re.compile("search="))
    overview.click()
    expect(content.get_by_test_id("stAlert")).to_contain_text("No instance matches")
    expect(content.locator('img, a[href*="127.0.0.1:9/"]')).to_have_count(0)
    assert {urlsplit(r).netloc for r in requests if r.startswith("http")} == {urlsplit(url).netloc}


def test_a_heading_sorts_the_whole_scope_and_a_row_opens_its_instance(page, url):
    visit(page, f"{url}/?compartment=bulk")
    table = page.locator(".st-key-fleet-table")
    expect(column(table).first).to_have_text("bulk-209")
    page.get_by_text("Show all 210 rows").click()
    expect(column(table)).to_have_count(200)
    with page.expect_download() as download:
        button(page, "CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 211

    table.get_by_role("link", name="Instance").press("Enter")
    expect(column(table).first).to_have_text("bulk-000")
    column(table, 2).nth(1).click()
    expect(page.get_by_role("heading", name="bulk-001")).to_be_visible()
    console = f"https://cloud.oracle.com/compute/instances/{params(page)['instance']}?region=ap-tokyo-1"
    expect(page.get_by_role("link", name="OCI Console")).to_have_attribute("href", console)
    assert params(page)["compartment"] == "bulk"


def test_the_view_lives_in_the_url(page, url):
    visit(page, f"{url}/?search=10.0.0.7&range=3h")
    expect(column(page.locator(".st-key-fleet-table"))).to_have_text(["web-01"])
    expect(page.get_by_text(re.compile("^as of"))).to_contain_text("JST")
    page.get_by_text("UTC", exact=True).click()
    expect(page.get_by_text(re.compile("^as of"))).to_contain_text("UTC")
    assert params(page) == {"search": "10.0.0.7", "range": "3h", "tz": "UTC"}
    page.go_back()
    expect(page.get_by_text(re.compile("^as of"))).to_contain_text("JST")
    button(page, "Clear filters").click()
    expect(page.locator(".st-key-headline")).to_contain_text("216 running")
    expect(page.get_by_role("searchbox", name="Search")).to_have_value("")


def test_a_damaged_link_says_so_and_shows_no_fleet(page, url):
    for address, message in {
        "/?compartment=prdo": 'No compartment matches "prdo". Did you mean prod',
        "/?compartment=": "This link is damaged",
        "/heat_map?from=2026-13-45": "could not be read",
        "/shared?link=12ab": "damaged or cut short",
    }.items():
        visit(page, url + address)
        expect(page.get_by_test_id("stAlert")).to_contain_text(message)
        expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(0)
    button(page, "Show the whole fleet").click()
    expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(2)


def test_a_drag_asks_what_changed_and_can_be_zoomed_into(page, url):
    visit(page, f"{url}/?compartment=prod")
    drag_across(page, page.get_by_test_id("stVegaLiteChart").first)
    expect(page.get_by_text("None of 2 instances changed")).to_be_visible()
    settled(page)
    focus = params(page)["focus"]
    assert params(page)["chart"] == "cpu"
    button(page, "Zoom in").click()
    expect(page.get_by_text("Not live")).to_be_visible()
    assert "{from}/{to}".format_map(params(page)) == focus
    start, end = map(datetime.fromisoformat, focus.split("/"))
    assert 25 * MINUTE < end - start < 40 * MINUTE


def test_the_charts_share_a_crosshair_and_can_be_worked_by_keyboard(page, url):
    visit(page, f"{url}/?compartment=prod")
    readouts = page.locator(".chart-readout")
    page.locator("svg.marks").last.hover()
    expect(readouts).to_have_count(2)
    expect(readouts.first).to_contain_text("web-0193.4%")

    page.locator(".chart-legend button", has_text="web-02").first.press("Enter")
    expect(button(page, "Open web-02")).to_be_visible()
    settled(page)
    button(page, re.compile("^Pin$")).press("Enter")
    expect(button(page, "Unpin")).to_be_visible()
    assert params(page)["pin"] == params(page)["line"]
    expect(readouts.filter(has_text="web-01")).to_have_count(0)

    settled(page)
    for key in ("End", "Shift+PageUp", "Shift+ArrowLeft", "Enter"):
        page.get_by_role("slider").first.press(key)
    expect(button(page, "Zoom in")).to_be_visible()
    start, end = map(datetime.fromisoformat, params(page)["focus"].split("/"))
    assert end - start == 11 * MINUTE


def test_on_a_phone_a_tap_shows_values_and_a_drag_selects_what_was_dragged(new_page, url):
    page = new_page(viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
    visit(page, f"{url}/?compartment=prod")
    plot = page.locator("svg.marks .role-frame .background").first
    plot.scroll_into_view_if_needed()
    box, finger = plot.bounding_box(), page.context.new_cdp_session(page)
    points = [{"x": box["x"] + box["width"] * part / 12, "y": box["y"] + 40} for part in range(3, 10)]
    page.touchscreen.tap(**points[0])
    expect(page.locator(".chart-readout").first).to_contain_text("93.4%")

    for point in points:
        kind = "touchStart" if point is points[0] else "touchMove"
        finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(button(page, "Zoom in")).to_be_attached()
    start, end = map(datetime.fromisoformat, params(page)["focus"].split("/"))
    assert (end - start, "line" in params(page)) == (30 * MINUTE, False)


def test_shared_links_freeze_the_time_until_they_are_revoked(new_page, url):
    author, colleague = new_page(), new_page()

    def share(place):
        button(place, "Share").first.click()
        link = place.locator("code", has_text="/shared?link=").inner_text()
        button(place, "Done").click()
        expect(button(author, "Done")).to_have_count(0)
        return link

    visit(author, f"{url}/?compartment=prod")
    chat = ask(author, "Who is over 80% CPU?")
    expect(column(chat)).to_have_text(["web-01"])
    answer, view = share(chat), share(author)

    visit(colleague, view)
    expect(column(colleague.locator(".st-key-fleet-table"))).to_have_text(["web-01", "web-02"])
    assert params(colleague).keys() == {"compartment", "from", "to"}
    visit(colleague, answer)
    expect(column(colleague)).to_have_text(["web-01"])

    open_from_menu(author, "Conversations")
    author.locator(f".st-key-revoke-{answer[-32:]} button").click()
    expect(button(author, "Revoke")).to_have_count(1)
    colleague.reload()
    expect(colleague.get_by_test_id("stAlert")).to_contain_text("revoked")


def test_a_mute_reaches_another_viewer_without_disturbing_their_typing(new_page, url):
    muter, typist = new_page(), new_page()
    visit(typist, f"{url}/?compartment=prod")
    expect(typist.locator(".st-key-headline")).to_contain_text("1 needs attention")
    box = typist.get_by_test_id("stChatInputTextArea")
    box.click()
    keyboard = typist.context.new_cdp_session(typist)
    keyboard.send("Input.imeSetComposition", {"text": "めもり", "selectionStart": 3, "selectionEnd": 3})

    visit(muter, f"{url}/triage?compartment=prod")
    button(muter, "Mute").click()
    muter.get_by_role("textbox", name="Reason").fill("Load test")
    button(muter, "Mute for everyone").click()
    expect(muter.get_by_text(re.compile("Muted by .* until .*: Load test"))).to_be_visible()

    expect(typist.locator(".st-key-headline")).to_contain_text("0 need attention · 1 muted")
    # Had the composition been broken off, this would be added to it and not replace it.
    keyboard.send("Input.insertText", {"text": "メモリー"})
    expect(box).to_have_value("メモリー")
    button(muter, "Unmute").click()
    expect(muter.locator(".st-key-headline")).to_contain_text("1 needs attention")


def test_a_conversation_is_reopened_exported_and_deleted(page, url):
    visit(page, f"{url}/conversations")
    chat = ask(page, "Anything over 80% CPU to keep?")
    expect(chat).to_contain_text("3 of 215")
    saved = params(page)["chat"]
    button(page, "New chat").click()
    expect(chat).not_to_contain_text("3 of 215")
    page.reload()
    page.locator(f".st-key-open-{saved} button").click()
    expect(chat).to_contain_text("3 of 215")
    with page.expect_download() as download:
        page.locator(f".st-key-export-{saved} button").click()
    assert "## Anything over 80% CPU to keep?" in download.value.path().read_text()
    page.locator(f".st-key-delete-{saved} button").click()
    button(page, "Delete for good").click()
    expect(page.get_by_text("Anything over 80% CPU to keep?")).to_have_count(0)


def test_rejected_credentials_are_an_error_and_never_the_demo(page, start_server):
    with OciStandIn(FLEET[:1], rate_limit=None) as oci:
        oci.fail(401)
        page.goto(start_server(environment=oci.environment).url)
        expect(page.get_by_test_id("stAlert")).to_contain_text("OCI could not be read")
        settled(page)
        expect(page.get_by_text("Demo fleet")).to_have_count(0)
