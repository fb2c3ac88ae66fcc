"""Handles tell a model enough to choose a query, and come back as what the asker meant."""

import re
import time
import tracemalloc
from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest

from ocimon.chat.privacy.handles import HANDLE, Handles
from ocimon.chat.privacy.roles import ROLES
from ocimon.core.errors import InputError
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.sources.protocol import Details
from ocimon.tools.registry import run
from ocimon.tools.view import View
from tests.chat.assistant.naming import with_names
from tests.stand_ins.source import MemorySource, fleet_of, instance

LANGUAGES = ["en", "ja"]


@pytest.fixture
def demo(clock):
    with MetricsLayer(DemoSource(clock), clock) as layer:
        yield layer


@pytest.fixture
def fleet(demo):
    return demo.snapshot().with_details().fleet


@pytest.mark.parametrize(
    ("question", "sent"),
    [
        ("CPU of db-standby-01 and db-standby-01", "CPU of instance_1 (db, standby) and instance_1"),
        ("how are the db servers", "how are the instance_1 (db) servers"),
        ("本番のCPU", "compartment_1 (prod)のCPU"),
        ("memory by team", "memory by tag_1 (team)"),
        ("CPU of legacy-erp-01", "CPU of instance_1"),
        ("Who has ocid1.instance.oc1..a1db2?", "Who has instance_1?"),
        ("Why did checkout cpu high fire?", "Why did alarm_1 fire?"),
        ("Tell me about Checkout CPU high", "Tell me about alarm_1"),
        ("「Web CPU high」は？", "「alarm_1 (web)」は?"),
        ("Is Checkout CPU high?", "Is compartment_1 CPU high?"),
        ("checkout cpu high since 9", "compartment_1 cpu high since 9"),
    ],
)
def test_what_a_model_is_asked(fleet, question, sent):
    assert Handles(fleet, question).question == sent


@pytest.mark.parametrize(
    ("name", "tags", "roles"),
    [
        ("acmeDBReplica2", {}, " (db, replica)"),
        ("PRD_ledger_redis01", {}, " (prod, cache)"),
        ("経理本番ＤＢサーバー", {}, " (prod, db)"),
        ("non-prod-web", {}, " (nonprod, web)"),
        ("product-webb-devon-rapid", {}, ""),
        ("zeus", {"Ops.Role": "Standby of hera", "team": "api"}, " (standby)"),
    ],
)
def test_role_words_are_whole_words_of_a_name_or_of_its_role(name, tags, roles):
    handles = Handles(fleet_of([instance(name, "x", tags=tags)]), "")
    assert handles.arguments({"instances": [name]}) == {"instances": ["instance_1"]}
    assert handles.prose(f"{name} is busy. So is {name}.") == f"instance_1{roles} is busy. So is instance_1."
    assert handles.described(handles.learn(name)) == "instance_1"


@pytest.mark.parametrize("seed", range(4))
def test_only_listed_role_words_leave(seed):
    random = Random(seed)
    parts = [*sorted(ROLES), "本番", "Redis", *["zqj", "Acme", "経理", "-", "_", "7", "."] * 6]
    for _ in range(50):
        name, role = ("zqj-" + "".join(random.choices(parts, k=6)) for _ in range(2))
        handles = Handles(fleet_of([instance(name, tags={"role": role})]), "")
        sent = handles.prose(name)
        assert set(re.findall(r"[^ (),]+", sent)) <= {"instance_1", *ROLES}, name
        assert with_names(handles, sent) == name


@pytest.mark.parametrize(
    ("question", "given", "restored"),
    [
        ("CPU in web", {"compartment": "compartment_1"}, {"compartment": "web"}),
        ("CPU in web", {"pool": "compartment_1"}, {"pool": "web-pool"}),
        ("CPU in web", {"instances": ["compartment_1 (web)"]}, {"instances": ["web-*"]}),
        ("CPU in web", {"tag": "Compartment_1"}, {"tag": "service=web"}),
        ("CPU in web", {"exclude": ["compartment_1（web）"]}, {"exclude": ["web"]}),
        ("CPU of the web pool", {"pool": "pool_1"}, {"pool": "web-pool"}),
        ("CPU of the web pool", {"compartment": "pool_1"}, {"compartment": "web"}),
        ("the db servers", {"instances": ["instance_1"]}, {"instances": ["db-*"]}),
        ("the db servers", {"instances": ["*instance_1*", "*db*"]}, {"instances": ["*db*", "*db*"]}),
        ("CPU of web-01", {"instances": "instance_1 (web)*"}, {"instances": "web-01*"}),
        ("本番のCPU", {"tag": "env=compartment_1", "limit": 3}, {"tag": "env=prod", "limit": 3}),
        ("by team, for payments", {"tag": "tag_1 (team)=tag_2"}, {"tag": "team=payments"}),
        ("by team", {"group_tag": "tag_1"}, {"group_tag": "team"}),
        ("CPU of payments", {"group_tag": "tag_1"}, {"group_tag": "team"}),
        ("CPU of payments", {"tag": "tag_1"}, {"tag": "team=payments"}),
        (
            "prod and checkout",
            {"compartment": "compartment_1/compartment_2"},
            {"compartment": "prod/checkout"},
        ),
        ("CPU of web-01", {"instances": ["instance_10 (db)"]}, {"instances": ["instance_10 (db)"]}),
    ],
)
def test_the_argument_says_what_a_handle_means(fleet, question, given, restored):
    assert Handles(fleet, question).restore_arguments(given) == restored


def test_a_pool_is_selected_before_its_name_has_been_read(demo):
    handles = Handles(demo.snapshot().fleet, "CPU of the web pool")
    [handle] = HANDLE.findall(handles.question)
    rows = run("list_instances", handles.restore_arguments({"pool": handle}), demo).rows
    assert rows and all(row["name"].endswith("-web-pool") for row in rows)


def test_a_models_words_get_the_real_names(fleet):
    handles = Handles(fleet, "db-standby-01 or 経理サーバー in prod")
    said = "Instance_1 (db, standby) is idle, instance_2 (see above) is not.compartment_1（prod）のpool_9"
    assert with_names(handles, said) == "db-standby-01 is idle, 経理サーバー (see above) is not.prodのpool_9"
    assert handles.find(said)[0] == (0, 24, handles.learn("db-standby-01"))


def test_shared_names_have_no_role_words(fleet):
    handles = Handles(fleet, "CPU of db-standby-01", share=True)
    assert handles.question == "CPU of db-standby-01"
    assert handles.prose('Alarm "Gone" is on db-01.') == 'Alarm "Gone" is on db-01.'


def test_a_quoted_name_is_hidden_though_nothing_has_it_now(fleet):
    handles = Handles(fleet, "")
    said = 'Alarm "The "big" one" and “7” and 「旧「経理」監視」. The "big" one ended.'
    assert handles.prose(said) == 'Alarm "name_1" and “name_2” and 「name_3」. name_1 ended.'


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    "given", [{"window": "never"}, {"start": "25:99"}, {"window": "1m1"}, {"instances": ["*zebra*"]}]
)
def test_an_error_about_what_the_model_wrote_stays_readable(demo, fleet, language, given):
    handles = Handles(fleet, "")
    arguments = handles.restore_arguments(given) if "instances" in given else given
    with pytest.raises(InputError) as error:
        run("get_history", arguments, demo, View(language=language))
    assert not HANDLE.search(handles.prose(str(error.value)))


def test_the_periods_of_a_comparison_stay_readable(demo, fleet):
    result = run("what_changed", {}, demo, View(language="ja"))
    assert "「" in result.summary and "name_" not in Handles(fleet, "").prose(result.summary + result.read_as)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("seed", range(3))
def test_tags_that_look_like_words_are_hidden_and_the_words_are_not(clock, language, seed):
    """A fleet whose tags look like words must be described just as one whose tags are plainly names."""

    def sent(key, *values):
        source = MemorySource(clock)
        for number, value in enumerate(values):
            for copy in range(number + 1):
                source.add(instance(f"vm-{number}{copy}", "x9", tags={key: value}), cpu=number + 1)
        grouped, cpu = {"group_by": "tag", "group_tag": key}, {"metric_type": "cpu"}
        with MetricsLayer(source, clock) as layer:
            for tool, arguments in [
                ("list_instances", grouped),
                ("get_metrics", cpu | grouped),
                ("get_metrics", cpu | {"tag": values[2]}),
                ("get_metrics", cpu | {"exclude": values[:2]}),
            ]:
                result = run(tool, arguments, layer, View(language=language))
                handles = Handles(layer.snapshot().fleet, "", earlier=[result])
                facts = (text for fact in result.facts for text in (fact.about, fact.text))
                yield [handles.prose(text) for text in (result.summary, result.read_as, *facts)]
            with pytest.raises(InputError) as error:
                run("list_instances", grouped | {"group_tag": f"{key}q"}, layer, View(language=language))
            yield [Handles(layer.snapshot().fleet, "").prose(str(error.value))]

    random = Random(seed)
    values = random.sample(["2", "3", "6", "2.5", "A", "h", "data", "latest", "running", "high", "経理"], 3)
    key = random.choice(["id", "state", "name"])
    assert list(sent(key, *values)) == list(sent("zqjkey", "zqja", "zqjb", "zqjc"))


PUMPS = [
    *(
        "a",
        "a.",
        "a-",
        "1.",
        "1:",
        "ab:",
        "ocid1.",
        "-",
        " ",
        "web-01 ",
        "data, ",
        "1 ",
        "経理",
        "\u0301\u0316",
    ),
    *('"', ' "a', '"a" ', "“", "「", "「a」", "instance_1", "instance_1 (db, ", "tag_1=", "Did you mean a, "),
]


def fastest(work, text):
    times = []
    for _ in range(3):
        start = time.thread_time()
        work(text)
        times.append(time.thread_time() - start)
    return min(times)


@pytest.mark.parametrize("seed", range(3))
def test_work_grows_in_step_with_the_text(fleet, seed):
    """Eight times the text takes 8 times the work if that is linear, and 64 times if it is quadratic."""

    def work(text):
        handles = Handles(fleet, "web-01 by team")
        handles.prose(text), with_names(handles, text), handles.invents_a_name(text)
        handles.arguments(handles.restore_arguments({"tag": text}))

    random = Random(seed)
    for pump in [*PUMPS[seed::3], *("".join(random.sample(PUMPS, 2)) for _ in range(3))]:
        first = random.choice(PUMPS)
        short, long = (f"{first}{pump * (size // len(pump))}!" for size in (2_000, 16_000))
        assert fastest(work, long) < 24 * fastest(work, short), (first, pump)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("pump", ["a", "a.", "ab:", "ocid1."])
def test_memory_grows_in_step_with_the_text(fleet, pump):
    handles, text = Handles(fleet, ""), pump * 20_000
    assert peak_bytes(lambda: handles.prose(text)) < 200 * len(text)


def test_a_question_does_not_copy_the_index():
    one = instance("web-0")
    large = fleet_of([replace(one, id=f"{one.id}{n}", name=f"web-{n}") for n in range(10_000)])
    assert Handles(large, "CPU of web-7").question == "CPU of instance_1 (web)"
    assert peak_bytes(lambda: Handles(large, "CPU of web-8").know(large)) < 50_000


def test_alarm_names_come_with_the_details_and_outlast_a_listing(clock):
    source = MemorySource(clock)
    source.add(instance("web-01"), cpu=5)
    source.extra = Details(alarm_names=frozenset({"Zebra launch watch"}))
    with MetricsLayer(source, clock) as layer:
        layer.snapshot().with_details()
        clock.now += timedelta(minutes=10)
        sent = Handles(layer.snapshot().fleet, "What is zebra launch watch?").question
    assert sent == "What is alarm_1?"


def test_an_alarm_that_a_page_has_shown_is_known(demo):
    demo.snapshot().alarms()
    assert Handles(demo.snapshot().fleet, "Did Database CPU high fire?").question == "Did alarm_1 (db) fire?"
