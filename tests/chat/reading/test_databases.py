"""A question about databases covers the managed ones, and the instances that are named after them."""

from dataclasses import replace

import pytest

from ocimon.catalog.fleet import Resource
from ocimon.chat.reader.language import language_of
from ocimon.chat.reader.reading import interpret
from ocimon.core.i18n import using_language
from ocimon.tools.view import View
from tests.chat.reading.conftest import brief

HOSTS = "instances=db-*+*-db-*"
TRIAGED = f"triage kind=autonomous_database; triage kind=mysql; triage kind=instance {HOSTS}"


@pytest.fixture
def ask(with_instances_named):
    """The hosts and orders-db are in prod, and stock-mysql is in staging."""

    def calls(question, hosts=("db-01", "shop-db-01")):
        fleet = with_instances_named(*hosts)
        services = [
            Resource(f"ocid1.{kind}.oc1..1", name, "ap-tokyo-1", f"ocid1.compartment.oc1..{path}", path, kind)
            for name, path, kind in (
                ("orders-db", "prod", "autonomous_database"),
                ("stock-mysql", "staging", "mysql"),
            )
        ]
        fleet = replace(fleet, services={one.id: one for one in services})
        with using_language(language_of(question, fleet) or "en"):
            return interpret(question, fleet, View()).calls

    return calls


@pytest.mark.parametrize(
    "question",
    [
        "is the db ok",
        "are the databases ok",
        "DBの状態は？",
        "データベースは大丈夫？",
        "hows the db holding up",
    ],
)
def test_every_sort_of_database_is_checked(ask, question):
    assert brief(ask(question)) == TRIAGED


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (
            "is the db the problem for prod?",
            "triage kind=autonomous_database compartment=prod; "
            f"triage kind=instance {HOSTS} compartment=prod",
        ),
        ("is the db ok in staging?", "triage kind=mysql compartment=staging"),
        ("db memory", f"memory kind=mysql; memory {HOSTS}"),
        ("load average of the db", f"load {HOSTS}"),
        ("DBの容量やばいのある？", "storage kind=autonomous_database desc 5; storage kind=mysql desc 5"),
        ("any alarms on the db?", "list_alarms instances=orders-db+stock-mysql+db-*+*-db-*"),
        ("is mysql ok", "triage kind=mysql"),
        ("are the managed databases ok", "triage kind=autonomous_database; triage kind=mysql"),
        ("CPU of the db servers", f"cpu {HOSTS}"),
        ("CPU except db", "cpu exclude=db-*+*-db-*"),
    ],
)
def test_the_rest_of_the_question_narrows_them(ask, question, expected):
    assert brief(ask(question)) == expected


def test_hosts_need_no_family_of_their_own_and_an_exact_name_still_wins(ask):
    assert ask("is the db ok", ["shop_db"])[-1].arguments == {"instances": ["*_db"], "kind": "instance"}
    assert brief(ask("CPU of db", ["db"])) == "cpu instances=db"
