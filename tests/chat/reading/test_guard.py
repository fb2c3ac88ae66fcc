import pytest

from ocimon.chat.answer import Answer, Call
from ocimon.chat.guard import objection
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.view import View

WEB_01, WEB_02, WEB_010 = (f"ocid1.instance.oc1..{number}" for number in (1, 2, 3))


def cpu(side=None, level=None, **more):
    compared = {"filter": side, "threshold": level} if side else {}
    return Call("get_metrics", {"metric_type": "cpu", **compared, **more})


@pytest.mark.parametrize(
    ("question", "call"),
    [
        ("Which are above 80% CPU?", cpu("gt", 80.0)),
        ("CPUが８０％以上", cpu("ge", 80)),
        ("not over eighty-five percent", cpu("le", 85)),
        ("more than half", cpu("gt", 50)),
        ("at least three quarters used", cpu("ge", 75)),
        ("7割5分を超えた", cpu("gt", 75)),
        ("CPU above 0.8", cpu("gt", 80)),
        ("less than 10% CPU free", cpu("gt", 90)),
        ("less than 50% CPU free", cpu("gt", 50)),
        ("over 80%, inclusive", cpu("ge", 80)),
        ("Are all instances under 80% CPU?", cpu("ge", 80)),
        ("all except those over 80%", cpu("le", 80)),
        ("Which went up to 90%?", cpu("ge", 90)),
        ("between 10 and 20 yesterday", cpu("between", 10, upper=20)),
        ("over 50 and under 80", cpu("between", 50, upper=80)),
        ("Welche haben mehr als achtzig Prozent?", cpu("gt", 80)),
        ("network in over 10 MB/s", cpu("gt", 10 * 2**20, metric_type="network_in")),
        ("CPU of wbe-01", cpu(instances=["web-01"])),
        ("CPU of web 02", cpu(instances=["web-02"])),
        ("CPU of web-01 and 02", cpu(instances=["web-01", "web-02"])),
        ("CPU of 10.0.0.5", cpu(instances=[WEB_01])),
        ("the web servers", cpu(instances=["web*"])),
        ("本番の東京", cpu(compartment="prod", region="ap-tokyo-1")),
        ("non-prod", cpu(exclude=["prod"])),
        ("payments", cpu(tag="team=payments")),
        ("決済チームのCPU", cpu(tag="team=payments")),
        ("Alert me if this happens again", Call("draft_alarm", {"threshold": 90})),
        ("When does memory run out?", Call("forecast_memory", {"threshold": 100})),
    ],
)
def test_a_right_call_passes(fleet, question, call):
    assert objection([call], question, [], fleet, View()) is None


@pytest.mark.parametrize(
    ("question", "call", "fault"),
    [
        ("Which are above 80% CPU?", cpu("ge", 80), "is gt, not ge"),
        ("Show all instances above 80% CPU", cpu("le", 80), "is gt, not le"),
        ("Which are not over 80% CPU?", cpu("gt", 80), "is le, not gt"),
        ("CPUが80%以上のもの", cpu("gt", 80), "is ge, not gt"),
        ("CPUが80%未満のもの", cpu("le", 80), "is lt, not le"),
        ("Which are above 80% CPU?", cpu("gt", 90), "threshold 90"),
        ("Which are above 80% CPU?", cpu("gt", 20), "threshold 20"),
        ("Which have high CPU?", cpu("gt", 80), "threshold 80"),
        ("Is web-01 busy?", cpu("gt", 1), "threshold 1"),
        ("between 10% and 20%", cpu("between", 10, upper=30), "upper 30"),
        ("CPU of web-01", cpu(instances=["web-02"]), "web-02"),
        ("CPU of web-010", cpu(instances=["web-01"]), "web-01"),
        ("Kindly show the CPU of web-01", cpu(instances=[WEB_02]), WEB_02),
        ("Show the CPU", cpu(compartment="prod"), "prod"),
        ("CPU in prod", cpu(compartment="prod/data"), "prod/data"),
        ("CPU in prod", cpu(compartment="prod", exclude=["web-*"]), "web-*"),
    ],
)
def test_an_invented_or_twisted_argument_is_named(fleet, question, call, fault):
    assert fault in objection([call], question, [], fleet, View())


def test_the_history_and_the_page_are_sources_too(fleet, result_of):
    earlier = result_of(cpu("gt", 80, region="us-ashburn-1"))
    history = [Answer(question="over 80% there?", answer="", results=[earlier], answered_by="model")]
    view = View(filters=Scope(compartment="staging"), instance_id=WEB_010)
    sourced = cpu("gt", 80, instances=[WEB_02, WEB_010], region="us-ashburn-1", compartment="staging")
    assert objection([sourced], "and memory?", history, fleet, view) is None
    assert objection([sourced], "and memory?", [], fleet, view)
    assert objection([sourced], "and memory?", history, fleet, View())
    assert objection([cpu("gt", 70)], "and memory?", history, fleet, view)
