import gc
import weakref

import pytest

from ocimon.chat.reader.language import language_of
from ocimon.chat.reader.vocabulary import mentions, terms


def found(question, fleet):
    return [(question[m.start : m.end], m.kind, m.value) for m in mentions(question, fleet)]


@pytest.mark.parametrize(
    ("typed", "kind", "value"),
    [
        ("WEB-01", "instance", "web-01"),
        ("ｗｅｂ－０１", "instance", "web-01"),
        ("web-010", "instance", "web-010"),
        ("web-0100", "instance", "web-0100"),
        ("web", "instance", "web-*"),
        ("web-*", "instance", "web-*"),
        ("経理*", "instance", "経理*"),
        ("経理ｻｰﾊﾞｰ", "instance", "経理サーバー"),
        ("billing  server (old)", "instance", "Billing Server (old)"),
        ("app-01 (dev)", "instance", "app-01 (dev)"),
        ("10.9.9.9", "instance", "10.9.9.9"),
        ("ocid1.instance.oc1..1", "instance", "ocid1.instance.oc1..1"),
        ("production", "compartment", "prod"),
        ("prod/data", "compartment", "prod/data"),
        ("東京", "region", "ap-tokyo-1"),
        ("payments team", "tag", "team=payments"),
        ("front", "pool", "front"),
    ],
)
def test_a_name_is_found_where_it_was_typed(fleet, typed, kind, value):
    assert found(f"Ｗｈａｔ   about {typed}?", fleet) == [(typed, kind, value)]


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("Which are over 80% memory?", []),
        ("Top 5 by memory, all of the data", []),
        ("CPU and memory of web-01", ["web-01"]),
        ("What is the CPU of memory?", ["memory"]),
        ("memory usage of memory", ["memory"]),
        ("memoryのCPUは？", ["memory"]),
        ('Is "top" busy?', ["top"]),
        ("the instance named all", ["all"]),
        ("CPU in data", ["data"]),
        ("CPU of 80", ["80"]),
    ],
)
def test_an_ordinary_word_is_a_name_only_where_it_is_used_as_one(with_instances_named, question, names):
    fleet = with_instances_named("memory", "top", "all", "the", "80")
    assert [typed for typed, _, _ in found(question, fleet)] == names


@pytest.mark.parametrize(
    ("question", "language"),
    [
        ("cpu > 80", None),
        ("cpu over 80", "en"),
        ("web-01", None),
        ("経理サーバー CPU", None),
        ("東京 CPU", "ja"),
        ("What is the CPU of 経理さーばー?", "en"),
        ("ﾒﾓﾘ80%以上", "ja"),
        ("network in が高いのは？", "ja"),
    ],
)
def test_the_language_is_that_of_the_small_words(fleet, question, language):
    assert language_of(question, fleet) == language


def test_remembered_terms_keep_no_old_fleet_alive(with_instances_named):
    fleet = with_instances_named("old-01")
    assert terms("CPU of old-01", fleet) is terms("CPU of old-01", fleet)
    old = weakref.ref(fleet)
    for name in ("new-01", "new-02"):
        fleet = with_instances_named(name)
        assert [term.value for term in mentions(f"CPU of {name}", fleet)] == [name]
    gc.collect()
    assert old() is None
