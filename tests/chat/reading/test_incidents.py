"""Questions typed when paged reach the investigation or the timeline, and a service is read by its kind."""

from dataclasses import replace

import pytest

from ocimon.catalog.fleet import Resource
from ocimon.chat.answer import Answer
from ocimon.chat.reader.language import language_of
from ocimon.chat.reader.reading import interpret
from ocimon.chat.suggestions import next_questions
from ocimon.core.i18n import LANGUAGES, using_language
from ocimon.tools.view import View
from tests.chat.reading.conftest import brief

WEB_01, WEB_02 = "ocid1.instance.oc1..1", "ocid1.instance.oc1..2"


@pytest.fixture(scope="module")
def shop(fleet):
    """The fleet also has services in prod, and web-02 is an OKE worker."""
    web = fleet.instances[WEB_01]
    kinds = {"front-lb": "load_balancer", "orders-db": "autonomous_database", "stock-mysql": "mysql"}
    services = [
        Resource(f"ocid1.{kind}.oc1..1", name, web.region, web.compartment_id, "prod", kind)
        for name, kind in kinds.items()
    ]
    worker = replace(
        fleet.instances[WEB_02], cluster="blue", cluster_id="c", node_pool="arm", node_pool_id="n"
    )
    return replace(
        fleet, instances={**fleet.instances, WEB_02: worker}, services={one.id: one for one in services}
    )


@pytest.fixture
def ask(shop, result_of):
    """This reads the last of some questions. Each answer before it listed web-01 and web-02."""

    def reading(*questions, view=None):
        history = []
        for question in questions:
            with using_language(language_of(question, shop) or "en"):
                found = interpret(question, shop, view or View(), history)
            results = list(map(result_of, found.calls))
            history.append(Answer(question=question, answer="", results=results, answered_by="built-in"))
        return found

    return reading


@pytest.mark.parametrize(
    ("question", "arguments"),
    [
        ("why is prod slow?", "compartment=prod"),
        ("Why is CPU so high on web-01?", "cpu instances=web-01"),
        ("why is web-01 over 90% memory", "memory instances=web-01"),
        ("why is latency high in prod", "latency compartment=prod"),
        ("what's wrong with front-lb", "instances=front-lb"),
        ("why is the load balancer slow", "kind=load_balancer"),
        ("why was web-01 slow at 3am", "instances=web-01 window=around 3am"),
        ("why did web-01 spike yesterday", "instances=web-01 window=yesterday"),
        ("is it only web-01?", "instances=web-01"),
        ("before and after the 14:00 deploy", "start=the 14:00"),
        ("prod CPU before and after yesterday's 14:00 deploy", "cpu compartment=prod start=yesterday 14:00"),
        ("we deployed at 14:00, is prod ok?", "compartment=prod start=at 14:00"),
        ("before and after the deploy", ""),
        ("なぜ遅い", ""),
        ("prodが遅いのはなんで？", "compartment=prod"),
        ("web-01のCPUが高い原因は？", "cpu instances=web-01"),
        ("14時のデプロイの前後で比較して", "start=14時"),
    ],
)
def test_a_why_is_read_exactly_as_an_investigation(ask, question, arguments):
    reading = ask(question)
    assert (brief(reading.calls), reading.exact) == (f"investigate {arguments}".strip(), True)


@pytest.mark.parametrize(
    ("question", "arguments"),
    [
        ("who rebooted web-01", "instances=web-01 only=changes"),
        ("when was the last deploy?", "only=changes"),
        ("who deployed today", "window=today"),
        ("any deploys today?", "window=today"),
        ("what was deployed in prod", "compartment=prod"),
        ("what have we deployed today", "window=today"),
        ("what was changed", ""),
        ("which alarms fired last night", "window=last night"),
        ("post-mortem timeline for prod yesterday", "compartment=prod window=yesterday"),
        ("who changed the load balancer", "kind=load_balancer only=changes"),
        ("今日デプロイあった？", "window=今日"),
        ("昨夜鳴ったアラームは？", "window=昨夜"),
    ],
)
def test_a_who_or_a_past_alarm_is_read_exactly_as_a_timeline(ask, question, arguments):
    reading = ask(question)
    assert (brief(reading.calls), reading.exact) == (f"timeline {arguments}".strip(), True)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("how come memory on web-01 doubled", "investigate memory instances=web-01"),
        ("昨夜web-01が重かったのはなぜ", "investigate instances=web-01 window=昨夜"),
        ("why is frodo slow", "investigate instances=frodo"),
        ("web-01を再起動したのは誰？", "timeline instances=web-01 only=changes"),
        ("why is the busiest host so busy", "cpu desc 1; investigate cpu within=previous"),
        ('Why is "Prod CPU high" firing?', "list_alarms"),
        ("アラームはいつから鳴ってる", "list_alarms"),
        ("since when is web-01 leaking", "forecast_memory instances=web-01"),
        ("why is web-01 idle", "rightsize verdict=idle instances=web-01"),
        ("anything wrong with web-01?", "triage instances=web-01"),
        ("what changed since the 14:00 deploy", "what_changed window=since the 14:00"),
        ("cpu timeline of web-01", "get_history cpu instances=web-01"),
        ("deploy web-01", ""),
        ("prod is slow", "investigate compartment=prod"),
        ("prod feels really sluggish", "investigate compartment=prod"),
        ("the load balancer is slow", "investigate kind=load_balancer"),
        ("prodが遅い", "investigate compartment=prod"),
        ("prod重いんだけど何が起きてる？", "investigate compartment=prod"),
        ("anything slow in prod?", "triage compartment=prod"),
        ("which hosts are slow in prod", "triage compartment=prod"),
        ("rollback helped prod?", "investigate compartment=prod"),
        ("did the restart of web-01 work?", "investigate instances=web-01"),
        ("prodのロールバックの効果は？", "investigate compartment=prod"),
        ("rollback prod", ""),
        ("restart web-01 to fix it", ""),
        ("reboot web-01", ""),
        ("why does linux use so much memory", ""),
    ],
)
def test_the_rest_of_a_question_decides_what_such_words_ask_for(ask, question, expected):
    assert brief(ask(question).calls) == expected


@pytest.mark.parametrize(
    ("first", "then", "expected"),
    [
        ("CPU of web-01", "why?", "investigate cpu instances=web-01"),
        ("CPU of web-01", "いつから？", "investigate cpu instances=web-01"),
        ("CPU of web-01", "why though", "investigate cpu instances=web-01"),
        ("CPU of web-01", "is it only this host?", "investigate cpu instances=web-01"),
        ("CPU of web-01", "why is it slow?", "investigate instances=web-01"),
        ("CPU of web-01", "who rebooted it?", "timeline instances=web-01 only=changes"),
        ("CPU of web-01", "why is the site slow?", "investigate"),
        ("CPU of web-01", "サイトが遅いのはなぜ", "investigate"),
        ("CPU of web-01", "why is everything slow?", "investigate"),
        ("How is web-01?", "since when?", "investigate instances=web-01"),
        ("latency of front-lb", "since when?", "investigate latency instances=front-lb"),
        ("top 2 by memory", "why?", "investigate memory within=previous"),
        ("top 2 by memory", "why is the second one so high?", f"investigate instances={WEB_02}"),
        ("CPU history of web-01 yesterday", "why?", "investigate cpu instances=web-01 window=yesterday"),
        ("CPU history of web-01 in the last hour", "since when?", "investigate cpu instances=web-01"),
        ("why is prod slow?", "is it only this host?", "investigate compartment=prod"),
        ("why is prod slow?", "what about yesterday?", "investigate compartment=prod window=yesterday"),
        ("why is prod slow?", "and what was changed?", "timeline compartment=prod"),
        ("what can shrink?", "why?", ""),
        ("is front-lb ok?", "which backend?", "investigate unhealthy_backends instances=front-lb"),
        ("is front-lb ok?", "どのバックエンド？", "investigate unhealthy_backends instances=front-lb"),
        (
            "anything wrong in prod?",
            "which backend is unhealthy?",
            "investigate kind=load_balancer unhealthy_backends compartment=prod",
        ),
    ],
)
def test_a_bare_why_is_about_the_last_answer(ask, first, then, expected):
    assert brief(ask(first, then).calls) == expected


@pytest.mark.parametrize("question", ["since when?", "is it only this host?", "なぜ遅い"])
def test_with_no_answer_it_is_about_the_instance_on_the_page(ask, question):
    assert brief(ask(question, view=View(instance_id=WEB_01)).calls) == f"investigate instances={WEB_01}"


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("over 80% CPU?", "cpu gt 80"),
        ("databases over 80% CPU", "cpu kind=autonomous_database gt 80; cpu kind=mysql gt 80"),
        ("LBs with latency over half a second", "latency kind=load_balancer gt 500"),
        ("slowest load balancer", "latency kind=load_balancer desc 1"),
        ("is any MySQL system running out of storage?", "storage kind=mysql"),
        ("chart the 5xx of front-lb", "get_history kind=load_balancer errors instances=front-lb"),
        ("ロードバランサー一覧", "list_instances kind=load_balancer"),
        ("what changed on orders-db", "what_changed kind=autonomous_database instances=orders-db"),
        ("how long was latency over 2 seconds", "time_above 2000 kind=load_balancer latency"),
        ("CPU by node pool", "cpu group_by=node_pool"),
        ("CPU of the OKE nodes", "cpu cluster=blue"),
        ("ノードプールarmのメモリ", "memory node_pool=arm"),
    ],
)
def test_a_service_or_a_cluster_is_read_with_its_kind(ask, question, expected):
    assert brief(ask(question).calls) == expected


@pytest.mark.parametrize(
    ("question", "topic"),
    [
        ("show the logs of front-lb", "logs"),
        ("why is the pod crashing", "kubernetes"),
        ("which SQL is slowest", "in_a_database"),
        ("network load balancer traffic", "other_services"),
        ("latency of web-01", "latency"),
    ],
)
def test_what_is_still_unseen_is_declined(ask, question, topic):
    reading = ask(question)
    assert (list(reading.calls), reading.unseen) == ([], [topic])


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("question", "offered"),
    [
        ("What needs attention?", "investigate instances=web-01"),
        ("peak CPU over 90% in the last 30 days", "investigate cpu instances=web-01"),
        ("why is prod slow?", "timeline instances=web-01"),
    ],
)
def test_the_next_step_of_an_incident_is_offered(ask, shop, result_of, language, question, offered):
    with using_language(language):
        choices = next_questions(list(map(result_of, ask(question).calls)), shop)
    assert offered in [brief(ask(question, choice.question).calls) for choice in choices]


def test_an_unclear_question_about_something_is_offered_its_investigation(ask):
    assert "Investigate web-01" in [one.question for one in ask("what made web-01 lose its mind").choices]
    assert "Investigate everything" not in [one.question for one in ask("Which pods are busy?").choices]


@pytest.mark.parametrize(
    "question",
    ["prod 500s wtf", "why is prod throwing 500s", "prod is throwing 502s", "prodで500エラー出てる"],
)
def test_a_status_code_is_the_error_rate_of_a_scope_that_has_a_balancer(ask, question):
    reading = ask(question)
    assert (brief(reading.calls), list(reading.unseen)) == ("investigate errors compartment=prod", [])
