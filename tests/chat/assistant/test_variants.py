"""A name is hidden however it is spaced, and its handle selects what was meant."""

import re
import time
from dataclasses import replace
from random import Random

import pytest

from ocimon.chat.privacy.handles import HANDLE, Handles
from ocimon.core.text import fold
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from tests.stand_ins.model import calls
from tests.stand_ins.source import fleet_of, instance


@pytest.fixture
def layer(clock):
    with MetricsLayer(DemoSource(clock), clock) as layer:
        yield layer


def read(fleet, question):
    """This is the question as it is sent, with what each handle stands for in brackets."""
    handles = Handles(fleet, question)
    return re.sub(
        rf"{HANDLE.pattern}(?: \([a-z, ]+\))?",
        lambda found: f"[{handles.restore_arguments({'any': found[0]})['any']}]",
        handles.question,
    )


@pytest.mark.parametrize(
    ("question", "meant"),
    [
        ("is legacy erp ok?", "is [legacy-erp-*] ok?"),
        ("legacy_erp_01, Legacy ERP 1", "[legacy-erp-01], [legacy-erp-01]"),
        ("anything legacy–erp-related?", "anything [legacy-erp-*]-related?"),
        ("checkout api #3 cpu", "[checkout-api-03] cpu"),
        ("db 1 vs db2", "[db-01] vs [db-02]"),
        ("WebPool and old jenkins", "[web-pool] and [old-jenkins]"),
        ("the ci runners", "the [ci-runner-*]"),
        ("load test 01", "[loadtest-01]"),
        ("store front team", "[team=storefront]"),
        ("cc103", "[Finance.CostCenter=CC-103]"),
        ("prod / checkout", "[prod/checkout]"),
        ("why did checkout-cpu-high fire", "why did [Checkout CPU high] fire"),
        ("ｌｅｇａｃｙ　ｅｒｐのCPU", "[legacy-erp-*]のCPU"),
        ("legacyーerpー01のメモリ", "[legacy-erp-01]のメモリ"),
        ("経理 サーバのCPU", "[経理サーバー]のCPU"),
        ("checkout api 3 days ago", "[checkout-api-*] 3 days ago"),
        ("checkout api 5% cpu", "[checkout-api-*] 5% cpu"),
        ("web 2台のCPU", "[web] 2台のCPU"),
        ("check out prod web-01", "check out [prod] [web-01]"),
        ("Look at prod. Web is slow", "Look at [prod]. [web] is slow"),
        ("a data-driven view", "a data-driven view"),
    ],
)
def test_the_demos_names_as_people_type_them(layer, question, meant):
    assert read(layer.snapshot().with_details().fleet, question) == meant


@pytest.mark.parametrize(
    ("question", "meant"),
    [
        ("zeus 01 and zeus 1", "[zeus-01] and [zeus-1]"),
        ("hera 1 2 and hera 12", "[hera-1-2] and [hera-12]"),
        ("CPU of server 7", "CPU of [server-07]"),
        ("billing db", "[billing-db]"),
        ("top 5 with high cpu", "top 5 with high cpu"),
        ("is prod cpu high?", "is [prod] cpu high?"),
        ("did prod cpu high fire?", "did [prod-cpu-high] fire?"),
    ],
)
def test_names_are_told_from_each_other_and_from_words(question, meant):
    names = ["zeus-1", "zeus-01", "hera-1-2", "hera-12", "server-07", "billing-db", "top-5", "high-cpu"]
    fleet = replace(fleet_of([instance(name, "prod") for name in names]), alarm_names=("prod-cpu-high",))
    assert read(fleet, question) == meant


@pytest.mark.parametrize("seed", range(4))
def test_no_name_leaves_with_other_separators(seed):
    random = Random(seed)

    def joined(parts, separators):
        return "".join(part + random.choice(separators) for part in parts[:-1]) + parts[-1]

    for _ in range(20):
        parts = [[f"zqj{kind}", *random.sample(["web", "Acme", "経理", "07", "cpu"], 2)] for kind in "abcde"]
        name, compartment, pool, value, alarm = (joined(p, "-_ .") for p in parts)
        one = instance(name, compartment, pool=pool, tags={"team": value})
        fleet = replace(fleet_of([one]), alarm_names=(alarm,))
        for chosen in parts:
            typed = joined(chosen, ["", " ", "　", "_", "-", "–", "・", " - "])
            question = random.choice(["How is {}?", "{}のCPUは？"]).format(typed.swapcase())
            assert "zqj" not in fold(Handles(fleet, question).question), question


def test_the_models_call_selects_the_instance(connect, model):
    model.default = calls("get_metrics", metric_type="cpu", instances=["instance_1"])
    answer = connect().ask("CPU of legacy erp 1")
    assert [row["name"] for row in answer.results[0].rows] == ["legacy-erp-01"]
    assert model.requests[0].question == "CPU of instance_1"
    assert not any("legacy" in request.text for request in model.requests)


@pytest.mark.parametrize("unit", ["a ", "web 1 ", "web_", "1 ", "ー"])
def test_a_long_question_about_a_large_fleet_is_masked_quickly(unit):
    one = instance("web-0")
    names = ["-".join("a" * 120), *(f"web-{number}" for number in range(10_000))]
    large = fleet_of([replace(one, id=f"{one.id}{n}", name=name) for n, name in enumerate(names)])
    handles, began = Handles(large, "web 7"), time.thread_time()
    handles.typed(unit * (2000 // len(unit)))
    assert time.thread_time() - began < 2
