import pytest

from ocimon.chat.assistant import Assistant
from ocimon.metrics.layer import MetricsLayer
from tests.stand_ins.model import ModelStandIn
from tests.stand_ins.source import MemorySource, instance


@pytest.fixture
def source(clock):
    source = MemorySource(clock)
    for name, compartment, cpu, memory in [
        ("web-01", "prod/shop", 93.4, 20),
        ("web-02", "prod/shop", 85.2, 71.5),
        ("batch-01", "staging", 79.996, 30),
        ("db-01", "prod/data", 12, 64),
        ("db-01", "staging", 7, 25),
        ("memory", "staging", 3, 9),
        ("経理サーバー", "staging", 5, 11),
    ]:
        source.add(instance(name, compartment), cpu=cpu, memory=memory)
    return source


@pytest.fixture
def layer(source, clock):
    with MetricsLayer(source, clock) as layer:
        yield layer


@pytest.fixture
def model():
    with ModelStandIn() as model:
        yield model
    assert model.refusals == []


@pytest.fixture
def connect(layer, model, monkeypatch):
    """An Assistant that talks to `model`, with any further environment variables."""

    def connect(**variables):
        for name, value in (model.environment | variables).items():
            monkeypatch.setenv(name, value)
        return Assistant(layer)

    return connect


@pytest.fixture(params=["chat", "responses"])
def assistant(request, connect):
    return connect(OCIMON_MODEL_API=request.param)
