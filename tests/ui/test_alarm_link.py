"""What a link in an alarm's message is taken to mean."""

import pytest

from ocimon.core.errors import InputError
from ocimon.core.times import DAY, MINUTE
from ocimon.tools.kit.context import Context
from ocimon.ui.state.url import UrlState
from ocimon.ui.views.alarm_link import fired_at, subject_of
from tests.stand_ins.oci import AlarmRule, Vm, balancer
from tests.tools.stories import NOW, serving

HOT, CALM, LB = Vm("web-01", memory=99), Vm("web-02"), balancer("shop-lb")
FIRED = NOW - 10 * MINUTE
MEMORY = AlarmRule("Full", "MemoryUtilization[1m].mean() > 90", firing={HOT.id: FIRED})
SLOW = AlarmRule("Slow", "responseTimeHttpHeader[1m].mean() > 500", namespace="oci_lbaas")
BUCKET = AlarmRule("Bucket", "StoredBytes[1h].max() > 1", namespace="oci_objectstorage")
LITERAL = "{{{dimensions.resourceId}}}"
STRANGER = "ocid1.instance.oc1.ap-tokyo-1.elsewhere"


@pytest.fixture(scope="module")
def oci():
    fleet = [HOT, CALM, Vm("box", compartment="dev")]
    with serving(fleet, services=[LB], alarms=[MEMORY, SLOW, BUCKET]) as served:
        yield served


def subject(oci, resource, alarm, fired=FIRED):
    return subject_of(Context(oci.layer.snapshot()), resource, alarm, fired)


@pytest.mark.parametrize(
    "text",
    ["1781674320000", "1781674320", "2026-06-17T05:32:00Z", "2026-06-17T14:32:00 09:00", "2026-06-17 05:32"],
)
def test_a_time_is_read_in_each_form(text):
    assert fired_at(text) == NOW


@pytest.mark.parametrize("text", ["", "{{timestampEpochMillis}}", "9" * 400, "-5", "1e12", "soon"])
def test_any_other_time_is_none(text):
    assert fired_at(text) is None


@pytest.mark.parametrize(("resource", "alarm", "symptom"), [(HOT, MEMORY, "memory"), (LB, SLOW, "latency")])
def test_the_resource_is_the_subject_and_the_alarm_gives_the_symptom(oci, resource, alarm, symptom):
    found = subject(oci, resource.id.upper(), f"{alarm.id.upper()}.")
    assert (found.alarm, found.symptom, found.notice) == (alarm.name, symptom, "")
    assert oci.ask("investigate", **dict(found.scope)).facts[0].id == resource.id


def test_a_deleted_alarm_does_not_spoil_a_known_resource(oci):
    found = subject(oci, HOT.id, "ocid1.alarm.oc1.ap-tokyo-1.deleted")
    assert (dict(found.scope), found.alarm, found.notice) == ({"instances": (HOT.id,)}, "", "")


@pytest.mark.parametrize(
    ("resource", "alarm", "fired", "meant"),
    [
        (LITERAL, MEMORY, FIRED, [HOT]),
        ("", MEMORY, None, [HOT]),
        # What it fires on today is not what it fired on then.
        (LITERAL, MEMORY, NOW - 2 * DAY, [HOT, CALM]),
        (LITERAL, SLOW, FIRED, [LB]),
    ],
)
def test_without_a_resource_the_alarms_own_are_taken(oci, resource, alarm, fired, meant):
    found = subject(oci, resource, alarm.id, fired)
    assert set(dict(found.scope)["instances"]) == {one.id for one in meant}
    assert found.notice.startswith("The link names no resource.")
    assert all(one.name in found.notice for one in meant)


@pytest.mark.parametrize(("resource", "alarm"), [(STRANGER, MEMORY), (LITERAL, BUCKET)])
def test_failing_that_the_alarms_compartment_is_taken(oci, resource, alarm):
    found = subject(oci, resource, alarm.id)
    assert found.notice.endswith("This is about all of prod in ap-tokyo-1 instead.")
    assert (STRANGER in found.notice) == (resource == STRANGER)
    assert oci.ask("investigate", **dict(found.scope)).checked == 3


@pytest.mark.parametrize("resource", [LITERAL, STRANGER])
def test_a_link_that_leads_nowhere_gets_no_all_clear(oci, resource):
    with pytest.raises(InputError, match=r"Its alarm was not found\. It may be outside the compartments"):
        subject(oci, resource, "{{id}}")


def test_only_the_investigate_page_keeps_the_link():
    url = UrlState({"resource": "a", "at": "1", "alarm": "b", "end": "c", "tz": "UTC"})
    assert url.on_page("overview", {}) == {"tz": "UTC"}
    assert url.on_page("investigate", {}) == url.params


def test_only_an_alarm_excuses_an_empty_resource():
    UrlState({"resource": "", "at": "", "alarm": "b"}).check()
    with pytest.raises(InputError, match="damaged"):
        UrlState({"resource": ""}).check()
