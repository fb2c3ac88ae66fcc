"""What the pages say under faults, mutes and spikes: nothing stale, false or falsely calm."""

import os
import re
import subprocess
from datetime import UTC, datetime

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from ocimon.core.times import HOUR, MINUTE, floor
from tests.browser.driving import SERVE, ask, button, charts, choose, drawn, eventually, visit
from tests.stand_ins.oci import AlarmRule, Vm


def ago(length):
    return floor(datetime.now(UTC), MINUTE) - length


def stepped(before, after, at):
    return lambda seconds: np.where(seconds > at.timestamp(), after, before).astype(float)


def headline(page):
    return page.locator(".st-key-headline")


def cards(page):
    card = '[class*="st-key-event-"][data-testid=stVerticalBlock]:not([class*="-table"])'
    return page.locator(f".st-key-page-triage {card}")


def mute(page, place, reason):
    button(place, "Mute").first.click()
    form = page.get_by_test_id("stPopoverBody")
    form.get_by_role("textbox", name="Reason").fill(reason)
    button(form, "Mute for everyone").click()
    expect(page.get_by_text(re.compile(f"Muted by .* until .*: {reason}"))).to_be_visible()


def test_no_page_is_calm_while_alarms_cannot_be_read(page, serving):
    web = Vm("web")
    with serving([web], alarms=[AlarmRule("Paged", firing={web.id: ago(HOUR)})]) as oci:
        oci.fail(404, operation="list_alarms")
        for path in ("/instance?instance=web", "/", "/triage"):
            visit(page, oci.url + path)
            expect(page.get_by_test_id("stAlert")).to_contain_text(
                re.compile("Alarms could not.*Add the policy")
            )
            expect(page.get_by_text(re.compile("0 need attention|Nothing needs"))).to_have_count(0)
        expect(headline(page)).to_contain_text("Attention: unknown")
        button(page, "Hand-over note").click()
        expect(page.get_by_test_id("stPopoverBody")).to_contain_text(re.compile(r"Still open\s+Unknown"))
        page.keyboard.press("Escape")
        expect(ask(page, "What needs attention?").get_by_test_id("stAlert")).to_contain_text(
            "Alarms could not"
        )


def test_an_outage_leaves_the_last_good_triage_and_turns_status_red(new_page, serving):
    fleet = [Vm("hot", cpu=97), Vm("paged"), Vm("grown", memory=stepped(30, 70, ago(3 * HOUR)))]
    alarms = [
        AlarmRule("Paged", firing={fleet[1].id: ago(HOUR)}),
        AlarmRule("Average", "CpuUtilization[5m].grouping().mean() > 5", firing={"": ago(2 * HOUR)}),
    ]
    page, status = new_page(), new_page()
    with serving(fleet, alarms=alarms) as oci:
        visit(page, f"{oci.url}/triage")
        expect(cards(page)).to_have_count(4)
        expect(cards(page).filter(has_text="Average")).to_contain_text("names no instance")
        visit(status, f"{oci.url}/status")
        expect(status.get_by_text("Failed")).to_have_count(0)
        expect(page.get_by_role("button", name="Check failed")).to_have_count(0)

        # The outage begins between a refresh and the reads that follow it.
        oci.fail(409, operation="list_alarms")
        oci.clock.advance(MINUTE)
        expect(headline(page)).to_contain_text("At least 2 need attention")
        oci.fail(503)
        oci.clock.advance(5 * MINUTE)
        expect(page.get_by_test_id("stAlert")).to_have_text([re.compile("Showing the last good data")])
        expect(headline(page)).to_contain_text("4 need attention")
        expect(cards(page)).to_have_count(4)
        expect(status.get_by_test_id("stMain").get_by_text("Failed").first).to_be_visible()
        expect(page.get_by_role("button", name="Check failed")).to_be_visible()
        other = new_page()
        visit(other, f"{oci.url}/instance?instance=paged")
        expect(other.locator(".chart-title").first).to_contain_text("peak unknown")
        other.goto(f"{oci.url}/?wall=1")
        expect(other.locator(".wall-warning")).to_contain_text(re.compile(r"OCI cannot be read.*\d min ago"))
        mute(page, cards(page).filter(has_text="Average"), "In the outage")
        expect(headline(page)).to_contain_text("3 need attention · 1 muted")

        oci.recover()
        oci.clock.advance(MINUTE)
        expect(page.get_by_test_id("stAlert")).to_have_count(0)
        expect(other.locator(".wall-warning")).to_have_count(0)
        expect(status.get_by_text("Signed in by")).to_be_visible()
        expect(status.get_by_text("is failing")).to_have_count(0)


def test_check_again_holds_for_everyone_and_through_a_reload(page, serving):
    with serving([Vm("web")]) as oci:
        visit(page, f"{oci.url}/status")
        denied = page.get_by_text("OCI denied the right to read alarms")
        expect(denied).to_have_count(0)
        oci.fail(404, operation="list_alarms")
        button(page, "Check again").click()
        expect(denied).to_be_visible()
        page.reload()
        expect(denied).to_be_visible()


def test_each_finding_has_its_own_mute_and_the_chat_and_the_command_agree(page, serving, tmp_path):
    began = ago(3 * HOUR)
    twice = Vm("twice", cpu=stepped(20, 60, began), memory=stepped(30, 70, began))
    with serving([twice, *(Vm(f"hot-{n:02}", cpu=97) for n in range(22))]) as oci:
        visit(page, f"{oci.url}/triage")
        expect(cards(page)).to_have_count(20)
        page.get_by_test_id("stPagination").get_by_role("button", name="2").click()
        card = cards(page).filter(has_text="twice")
        mute(page, card, "Planned")
        expect(headline(page)).to_contain_text("23 need attention · 1 muted")
        page.keyboard.press("Escape")
        mute(page, card, "Also planned")
        expect(headline(page)).to_contain_text("22 need attention · 2 muted")

        chat = ask(page, "What needs attention?")
        expect(chat).to_contain_text(re.compile("22 of 23 instances.*2 findings are muted.*: Planned", re.S))
        environment = {**os.environ, "HOME": str(tmp_path), **oci.environment}
        note = subprocess.run([*SERVE[:-1], "report"], env=environment, capture_output=True, text=True).stdout
        assert re.search(r"## Muted\n\n- \*\*twice\*\*: CPU stepped.*: Planned\n.*: Also planned", note), note


def test_an_event_shows_each_kind_in_it_and_any_one_can_be_muted(page, serving):
    began = ago(2 * HOUR)
    fleet = [
        Vm("down", health={"instance_status": stepped(0, 1, began)}, compartment="pay"),
        Vm("hot", cpu=stepped(20, 97, began), compartment="pay"),
        Vm("grown", memory=stepped(30, 70, began), compartment="pay"),
        Vm("calm"),
    ]
    with serving(fleet) as oci:
        visit(page, f"{oci.url}/triage")
        told = "3 instances in compartment pay.*Host down: 1.*Saturated: 1.*Step: 1"
        expect(cards(page)).to_contain_text(re.compile(told, re.S))
        button(page, "Mute").click()
        choose(page, "Which", re.compile("^grown"))
        page.get_by_role("textbox", name="Reason").fill("Deployed")
        button(page, "Mute for everyone").click()
        expect(headline(page)).to_contain_text("2 need attention · 1 muted")


def test_a_spike_of_seconds_is_drawn_and_written_at_every_range(page, serving):
    at = ago(40 * MINUTE).timestamp()
    times = np.arange(at - 3600, at + 3000, 10)
    spike = np.where((times > at) & (times <= at + 20), 100.0, 10.0)
    with serving([Vm("web", cpu=pd.Series(spike, pd.to_datetime(times, unit="s", utc=True)))]) as oci:
        for length in ("3h", "7d"):
            visit(page, f"{oci.url}/instance?instance=web&range={length}")
            expect(page.locator(".chart-title").first).to_contain_text("peak 100.0%")

            def reaches_the_top():
                chart = charts(page).first
                points = [*drawn(chart, field="peak"), *drawn(chart, "symbol", "peak_dot")]
                assert max((value for _, value in points), default=0) == 100

            eventually(reaches_the_top)
