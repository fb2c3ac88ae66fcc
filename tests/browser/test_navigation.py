"""Links, the Back button, and controls whose value is in the URL."""

import re
from os.path import getmtime

from playwright.sync_api import expect

from ocimon.core.times import DAY, MINUTE, floor
from ocimon.ui.state.url import stamp
from tests.browser.driving import (
    ask,
    button,
    choose,
    column,
    open_from_menu,
    params,
    settled,
    type_into,
    visit,
)
from tests.stand_ins.oci import Vm

FLEET = [
    Vm("web-01", cpu=93.4, address="10.0.0.7", tags={"team": "shop"}),
    Vm("web-02", cpu=8, address="10.0.0.8", tags={"team": "shop", "role": "standby"}),
    Vm("build-01", cpu=9, compartment="stand", tags={"team": "tools"}),
]


def heading(page, name):
    return page.get_by_role("heading", name=name)


def alert(page):
    return page.get_by_test_id("stAlert")


def names(page):
    return column(page.locator(".st-key-fleet-table"))


def test_back_from_a_shared_view_leads_to_where_the_link_was(page, url):
    visit(page, f"{url}/instance?instance=web-01")
    button(page, "Share").click()
    link = page.locator("code", has_text="/shared?link=").inner_text()
    visit(page, f"{url}/conversations")
    page.goto(link)
    expect(heading(page, "web-01")).to_be_visible()
    settled(page)
    page.go_back()
    expect(heading(page, "Links you shared")).to_be_visible()
    page.go_forward()
    expect(heading(page, "web-01")).to_be_visible()


def test_an_unknown_setting_is_named_until_it_is_corrected_or_removed(page, url):
    visit(page, f"{url}/?compartmen=prod&fbclid=1")
    expect(names(page)).to_have_count(3)
    expect(ask(page, "Which instances are over 80% CPU?")).to_contain_text("1 of 3")
    expect(alert(page)).to_have_text(
        [re.compile('"compartmen".*Did you mean "compartment"'), re.compile("fbclid")]
    )
    button(page, "Use compartment").click()
    expect(names(page)).to_have_text(["web-01", "web-02"])
    expect(button(page, "Dismiss")).to_have_count(1)
    button(page, "Dismiss").click()
    expect(alert(page)).to_have_count(0)
    assert params(page).keys() == {"compartment", "chat"}


def test_search_chooses_the_instance_and_a_typo_can_be_retyped(page, url):
    visit(page, f"{url}/instance?instance=10.0.0.7")
    type_into(page, "Search", "10.0.0.8")
    expect(heading(page, "web-02")).to_be_visible()
    type_into(page, "Search", "10.0.0.77")
    expect(alert(page)).to_contain_text('No instance matches "10.0.0.77"')
    expect(page.get_by_label("Which instance?")).to_have_value("10.0.0.77")
    type_into(page, "Which instance?", "wbe-01")
    expect(alert(page)).to_contain_text("Did you mean web-01")
    type_into(page, "Which instance?", "web-01")
    expect(heading(page, "web-01")).to_be_visible()
    assert params(page) == {"instance": "web-01"}
    type_into(page, "Search", "web")
    button(page, "web-02").click()
    expect(heading(page, "web-02")).to_be_visible()


def test_a_past_range_has_both_its_dates_on_the_page_and_in_its_link(page, url, clock):
    end = floor(clock(), MINUTE) - MINUTE
    visit(page, f"{url}/?tz=UTC&from={stamp(end - DAY)}&to={stamp(end)}")
    written = f"{end - DAY:%Y-%m-%d %H:%M} UTC to {end:%Y-%m-%d %H:%M} UTC"
    expect(page.get_by_text(written)).to_be_visible()
    button(page, "Share").click()
    button(page, "Done").click()
    open_from_menu(page, "Conversations")
    expect(page.get_by_text(f"Overview, {written}")).to_be_visible()


def test_a_typo_on_capacity_keeps_the_page_and_its_controls_outlast_a_reload(page, url):
    visit(page, f"{url}/capacity")
    for label, typo, meant in [
        ("Leave out", "role=standy", "role=standby"),
        ("Total by tag", "taem", "team"),
    ]:
        type_into(page, label, typo)
        expect(alert(page)).to_contain_text(f'No tag matches "{typo}". Did you mean {meant}')
        expect(heading(page, "What runs out")).to_be_visible()
        expect(button(page, "Show the whole fleet")).to_have_count(0)
        type_into(page, label, meant)
        expect(alert(page)).to_have_count(0)
    choose(page, "Show", "Shrink")
    page.wait_for_url(re.compile("show=shrink"))
    page.reload()
    expect(column(page.locator(".st-key-teams-table"))).to_have_text(["tools", "shop"])
    expect(column(page.locator(".st-key-sizing-table"))).to_have_text(["build-01"])
    assert params(page) == {"except": "role=standby", "total_by": "team", "show": "shrink"}


def test_advice_is_rejected_by_keyboard_through_a_database_fault_and_undone(page, url, tmp_path_factory):
    visit(page, f"{url}/capacity?sort=sizing:-label")
    advice, dialog = page.locator(".st-key-sizing-table"), page.get_by_role("dialog")
    expect(column(advice)).to_have_text(["web-01", "build-01"])
    total = advice.locator("tfoot td.number").last
    saving = total.inner_text()
    advice.get_by_role("link", name="Decide").last.press("Enter")
    dialog.get_by_label("Reason").fill("**Release** week")

    database = max(tmp_path_factory.getbasetemp().glob("server*/**/ocimon.db"), key=getmtime)
    saved = database.read_bytes()
    database.write_text("not a database" * 100)
    button(dialog, "Reject").press("Enter")
    expect(dialog).to_contain_text("Nothing was saved. Saving has stopped")
    # The store recovers at its next upkeep, and only the end of this warning tells when.
    warning = page.get_by_test_id("stMain").get_by_text("Saving has stopped")
    expect(warning).to_have_count(1)
    database.write_bytes(saved)
    expect(warning).to_have_count(0)

    button(dialog, "Reject").press("Enter")
    expect(column(advice)).to_have_text(["web-01"])
    expect(total).to_have_text("0.00")
    expect(advice.get_by_role("link", name="Decide")).to_be_focused()
    expect(page.locator(".st-key-part-decisions")).to_contain_text("**Release** week")
    button(page, "Undo").press("Enter")
    expect(total).to_have_text(saving)


def test_a_comparison_and_a_tables_order_outlast_a_reload(page, url, clock):
    now = floor(clock(), MINUTE)
    visit(page, f"{url}/?tz=UTC&focus={stamp(now - 20 * MINUTE)}/{stamp(now)}")
    choose(page, "Against", "against last week")
    page.wait_for_url(re.compile("against=last_week"))
    settled(page)
    page.locator(".st-key-fleet-table").get_by_role("link", name="Instance").click()
    expect(names(page)).to_have_text(["build-01", "web-01", "web-02"])
    page.reload()
    expect(names(page)).to_have_text(["build-01", "web-01", "web-02"])
    expect(page.get_by_test_id("stMain")).to_contain_text(f"against {now - 20 * MINUTE - 7 * DAY:%Y-%m-%d}")
