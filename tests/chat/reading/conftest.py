from dataclasses import replace

import pytest

from ocimon.catalog.fleet import Fleet, Resource
from ocimon.chat.answer import Answer
from ocimon.chat.reader.reading import interpret
from ocimon.tools.kit.result import Result
from ocimon.tools.view import View
from tests.conftest import FakeClock

TOKYO, ASHBURN = "ap-tokyo-1", "us-ashburn-1"


def brief(calls):
    """`cpu gt 80 compartment=prod`: the tool unless it is get_metrics, then the arguments."""
    bare = ("metric_type", "filter", "threshold", "upper", "statistic", "order", "limit")

    def words(call):
        yield from [call.tool] * (call.tool != "get_metrics")
        for key, value in call.arguments.items():
            text = "+".join(value) if isinstance(value, list) else value
            yield str(text) if key in bare else f"{key}={text}"

    return "; ".join(" ".join(words(call)) for call in calls)


def _instance(number, name, path, region=TOKYO, **more):
    return Resource(
        f"ocid1.instance.oc1..{number}", name, region, f"ocid1.compartment.oc1..{path}", path, **more
    )


def _fleet_of(instances):
    paths = {instance.compartment_id: instance.compartment for instance in instances}
    return Fleet({instance.id: instance for instance in instances}, paths, (TOKYO, ASHBURN))


@pytest.fixture(scope="session")
def fleet():
    return _fleet_of(
        [
            _instance(1, "web-01", "prod", addresses=("10.0.0.5",), tags={"team": "payments"}),
            _instance(2, "web-02", "prod", ASHBURN, pool="front", tags={"team": "search"}),
            _instance(3, "web-010", "prod/data", shape="VM.Standard.E4.Flex"),
            _instance(4, "app-01", "staging"),
            _instance(5, "app-01", "dev"),
            _instance(6, "経理サーバー", "dev"),
            _instance(7, "Billing Server (old)", "dev"),
        ]
    )


@pytest.fixture(scope="session")
def with_instances_named(fleet):
    def extended(*names):
        model = next(iter(fleet.instances.values()))
        added = (replace(model, id=f"ocid1.instance.oc1..x{n}", name=name) for n, name in enumerate(names))
        return _fleet_of([*fleet.instances.values(), *added])

    return extended


@pytest.fixture(scope="session")
def result_of(fleet):
    """An earlier result that listed web-01 and web-02."""
    rows = [{"id": instance.id, "name": instance.name} for instance in list(fleet.instances.values())[:2]]

    def result(call):
        return Result(
            tool=call.tool, arguments=call.arguments, summary="", as_of=FakeClock()(), total=2, rows=rows
        )

    return result


@pytest.fixture(scope="session")
def after(fleet, result_of):
    """The history that some questions leave."""

    def history_of(*questions):
        history = []
        for question in questions:
            results = list(map(result_of, interpret(question, fleet, View(), history).calls))
            history.append(Answer(question=question, answer="", results=results, answered_by="built-in"))
        return history

    return history_of
