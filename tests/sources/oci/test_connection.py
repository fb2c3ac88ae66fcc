import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from ocimon.catalog.metric import CPU
from ocimon.core.threads import in_parallel
from ocimon.core.times import HOUR, MINUTE, Window, floor
from ocimon.sources.oci.connection import ATTEMPTS, PAUSE, WORKERS, Connection, TransientError
from ocimon.sources.oci.credentials import Credentials
from ocimon.sources.oci.policy import LIST_INSTANCES, SUMMARIZE
from ocimon.sources.oci.settings import OciSettings
from ocimon.sources.protocol import MetricRequest, SourceError
from tests.stand_ins.network import Relay
from tests.stand_ins.oci import OSAKA, TENANCY, TOKYO, Vm, compartment_id

FAULTS = {
    429: "too many requests",
    500: r"failing \(500",
    502: r"failing \(502",
    "hang": "did not answer in time",
    "drop": "could not be reached",
    "html": "HTML page",
}


@pytest.fixture
def cpu(clock):
    def read(source, region=TOKYO, ids=()):
        window = Window.ending(floor(clock(), MINUTE), MINUTE)
        return (
            source.read(MetricRequest(CPU, "mean", MINUTE, window, region, TENANCY, True, ids))
            .values[0]
            .tolist()
        )

    return read


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried(tenancy, cpu, fault):
    oci = tenancy(Vm("a", 7))
    oci.fail(fault, times=1)
    assert cpu(oci.source(OCIMON_OCI_TIMEOUT=3)) == [7]
    assert len(oci.queries) == 2


@pytest.mark.parametrize(("fault", "cause"), FAULTS.items())
def test_a_lasting_fault_is_named_left_alone_and_recovered_from(tenancy, cpu, clock, fault, cause):
    oci = tenancy(Vm("a", 7))
    source = oci.source(OCIMON_OCI_TIMEOUT=1)
    oci.fail(fault)
    with pytest.raises(SourceError, match=f"{TOKYO}.*{cause}"):
        cpu(source)
    asked = len(oci.queries)
    with pytest.raises(SourceError, match=cause):
        cpu(source)
    assert len(oci.queries) == asked
    oci.recover()
    clock.now += PAUSE
    assert cpu(source) == [7]


@pytest.mark.parametrize("fault", ["trickle", "trickle headers"])
def test_a_reply_that_never_ends_is_hung_up_on(tenancy, cpu, fault):
    oci = tenancy(Vm("a", 7))
    oci.fail(fault)
    with ThreadPoolExecutor(1) as pool:
        try:
            error = pool.submit(cpu, oci.source(OCIMON_OCI_TIMEOUT=0.5)).exception(timeout=10)
            assert oci.hung_up.wait(10)
        finally:
            oci.closing.set()
    assert "did not answer in time" in str(error)


def test_a_clock_that_is_set_back_does_not_lengthen_a_pause(tenancy, cpu, clock):
    oci = tenancy(Vm("a", 7))
    source = oci.source(OCIMON_OCI_TIMEOUT=1)
    oci.fail(503)
    with pytest.raises(SourceError):
        cpu(source)
    oci.recover()
    clock.now += PAUSE - HOUR
    assert cpu(source) == [7]


@pytest.mark.parametrize("status", [401, 403, 404])
@pytest.mark.parametrize("page", [b"<html>No</html>", b'{"blocked": true}'])
def test_only_oci_s_own_refusal_is_blamed_on_the_key_or_the_policy(tenancy, cpu, status, page):
    oci = tenancy(Vm("a", 7))
    with Relay(oci.port, refusal=status, page=page) as front, pytest.raises(TransientError, match="proxy"):
        cpu(oci.source(OCIMON_OCI_ENDPOINT=f"http://{front.address}", OCIMON_OCI_TIMEOUT=0.5))


def test_a_busy_service_is_waited_for_and_not_asked_twice(tenancy, cpu):
    oci = tenancy(Vm("a", 7))
    source, summarize = oci.source(OCIMON_OCI_TIMEOUT=3), oci.summarize
    cpu(source)
    oci.calls.clear()
    oci.summarize = lambda call: time.sleep(1.5) or summarize(call)
    assert (cpu(source), len(oci.queries)) == ([7], 1)


def test_one_region_s_faults_do_not_cut_off_another(tenancy, cpu, clock):
    oci = tenancy(Vm("a", 7), Vm("b", region=OSAKA))
    source = oci.source(OCIMON_OCI_TIMEOUT=1)
    oci.fail(503, region=OSAKA)
    while len(oci.queries) < 2 * ATTEMPTS:  # The SDK's own breaker would open at ten.
        clock.now += PAUSE
        with suppress(SourceError):
            cpu(source, OSAKA)
    assert cpu(source) == [7]


def test_a_wrong_clock_is_named(tenancy, cpu):
    with pytest.raises(SourceError, match="clock is 10 minutes off"):
        cpu(tenancy(skew=600).source(OCIMON_OCI_TIMEOUT=3))


def test_one_budget_holds_across_regions_threads_and_sources(tenancy, cpu):
    oci = tenancy(Vm("a", 7), Vm("b", 7, region=OSAKA), rate_limit=10)
    work = [(source, region) for source in (oci.source(), oci.source()) for region in (TOKYO, OSAKA)] * 4
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(lambda job: cpu(*job), work)) == [[7]] * 16
    assert oci.counts()["throttled"] == 0


def test_listing_is_bounded_by_workers_and_not_by_monitoring_s_rate(tenancy):
    oci = tenancy(empty_compartments=[f"c{n}" for n in range(40)], latency=0.02)
    oci.source(OCIMON_OCI_RATE=0.1).inventory()  # At that rate, this would take seven minutes.
    assert oci.counts()["list_instances"] == 41
    assert oci.counts()["connections"] <= WORKERS


def test_nested_pools_share_the_workers_and_their_connections(tenancy, cpu):
    oci = tenancy(Vm("a", 7), latency=0.02)
    source = oci.source()
    in_parallel(lambda _: in_parallel(lambda _: cpu(source), range(8), 8), range(6), 6)
    assert len(oci.queries) == 48
    assert oci.counts()["connections"] <= WORKERS


def test_concurrent_readers_each_get_their_own_reply(tenancy, cpu):
    vms = [Vm(f"vm-{n}", n) for n in range(40)]
    source = tenancy(*vms).source()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda vm: cpu(source, ids=(vm.id,)), vms)) == [[n] for n in range(40)]


def test_replies_skip_the_sdk_s_slow_models(tenancy):
    settings = tenancy(Vm("a")).settings()
    response = Connection(settings, Credentials(settings)).call(LIST_INSTANCES, TOKYO, compartment_id("prod"))
    assert response.data[0]["displayName"] == "a"


def test_a_government_region_gets_its_own_realm_s_host(tenancy):
    settings = OciSettings(OCI_CLI_CONFIG_FILE=tenancy().environment["OCI_CLI_CONFIG_FILE"])
    credentials = Credentials(settings)
    # The client is only built. Nothing is sent.
    client = Connection(settings, credentials)._client(SUMMARIZE, "us-langley-1", credentials.signer())
    assert client.base_client.endpoint == "https://telemetry.us-langley-1.oraclegovcloud.com/20180401"
