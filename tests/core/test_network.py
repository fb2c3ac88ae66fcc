"""TLS and proxies, towards OCI and towards the model, as `ocimon doctor` reports them."""

import os
import re
import socket
from base64 import b64encode
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pytest
import trustme

from ocimon.chat.assistant import Assistant
from ocimon.core.errors import OcimonError
from ocimon.core.network import route
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources import open_source
from tests.stand_ins.model import ModelStandIn, says
from tests.stand_ins.network import AUTHORITY, Relay
from tests.stand_ins.oci import OciStandIn, Vm
from tests.stand_ins.source import MemorySource

WRONG_BLAME = r"(?i)Allow |policy|API.key|credentials|Check that it is up|hunter2"


@dataclass
class Peer:
    """OCI or the model, with the names by which ocimon is told of it."""

    server: object
    address_variable: str
    path: str
    bundle_variable: str
    first_check: object
    stack: ExitStack

    def relay(self, to=None, **options):
        return self.stack.enter_context(Relay((to.server_address[1] if to else self.server.port), **options))

    def behind_tls(self, certificate="good", scheme="https"):
        front = self.relay(certificate=certificate)
        os.environ[self.address_variable] = f"{scheme}://{front.address}{self.path}"
        os.environ[self.bundle_variable] = "company.pem"
        return front

    def complaint(self, **variables):
        """It is empty when all is well."""
        os.environ.update(variables)
        try:
            check = self.first_check()
            text = "" if check.status == "ok" else f"{check.detail} {check.remedy}"
        except OcimonError as error:
            text = str(error)
        assert not re.search(WRONG_BLAME, text)
        return text


@pytest.fixture
def stack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ocimon.core.env_file._seen", set())
    AUTHORITY.cert_pem.write_to_path("company.pem")
    trustme.CA().cert_pem.write_to_path("other.pem")
    with patch.dict(os.environ, HOME=str(tmp_path)), ExitStack() as stack:
        for name in [name for name in os.environ if re.search("(?i)_proxy$|_CA_BUNDLE$|^SSL_CERT", name)]:
            del os.environ[name]
        yield stack


@pytest.fixture
def oci(stack):
    server = stack.enter_context(OciStandIn([Vm("a")], rate_limit=None))
    os.environ.update(server.environment, OCIMON_OCI_TIMEOUT="2")

    def first_check():
        return open_source(demo=False).checks()[0]

    path = "/oci/{region}/{service}"
    return Peer(server, "OCIMON_OCI_ENDPOINT", path, "OCI_CLI_CERT_BUNDLE", first_check, stack)


@pytest.fixture
def model(stack, clock):
    server = stack.enter_context(ModelStandIn(default=says("OK")))
    os.environ.update(server.environment)
    layer = stack.enter_context(MetricsLayer(MemorySource(clock), clock))
    return Peer(server, "OPENAI_BASE_URL", "/v1", "SSL_CERT_FILE", lambda: Assistant(layer).check(), stack)


@pytest.fixture(params=["oci", "model"])
def peer(request):
    return request.getfixturevalue(request.param)


def write_rc_file(text):
    Path(".oci").mkdir()
    Path(".oci/oci_cli_rc").write_text(text)


def test_an_unknown_authority_is_named_with_the_variable_that_cures_it(peer):
    peer.behind_tls()
    assert peer.complaint() == ""
    del os.environ[peer.bundle_variable]
    assert re.search(f"certificate .* not trusted.*{peer.bundle_variable}", peer.complaint())


@pytest.mark.parametrize(
    ("certificate", "words"), [("other host", "another host's name"), ("expired", "expired.*clock")]
)
def test_a_bad_certificate_is_not_blamed_on_the_bundle(peer, certificate, words):
    peer.behind_tls(certificate)
    assert re.search(words, complaint := peer.complaint())
    assert peer.bundle_variable not in complaint


@pytest.mark.parametrize(
    ("bundle", "words"),
    [("gone.pem", "No such file"), ("empty.pem", "no certificate"), ("cut.pem", "no certificate")],
)
def test_a_bad_bundle_is_named(peer, bundle, words):
    peer.behind_tls()
    Path("empty.pem").touch()
    Path("cut.pem").write_bytes(AUTHORITY.cert_pem.bytes()[:200])
    complaint = peer.complaint(**{peer.bundle_variable: bundle})
    assert re.search(f"{bundle}.*{words}.*{peer.bundle_variable}", complaint)


def test_the_wrong_scheme_is_named(peer):
    secure = os.environ[peer.address_variable].replace("http:", "https:")
    assert "with http://" in peer.complaint(**{peer.address_variable: secure})
    peer.behind_tls(scheme="http")
    assert "with https://" in peer.complaint()


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_oci_s_own_bundle_outranks_the_general_ones(oci, variable):
    oci.behind_tls()
    assert oci.complaint(**{variable: "other.pem"}) == ""
    assert re.search(f"not trusted.*{variable}", oci.complaint(OCI_CLI_CERT_BUNDLE=""))
    write_rc_file("[DEFAULT]\ncert-bundle=$HOME/company.pem")
    assert oci.complaint() == ""
    assert "not trusted" in oci.complaint(OCI_CLI_CERT_BUNDLE="other.pem", **{variable: "company.pem"})


@pytest.mark.parametrize(
    ("variable", "scheme", "options"),
    [
        ("HTTPS_PROXY", "", {"proxy": "http"}),
        ("https_proxy", "https://", {"proxy": "http", "certificate": "good"}),
        ("ALL_PROXY", "socks5h://", {"proxy": "socks"}),
        ("all_proxy", "SOCKS://", {"proxy": "socks"}),
    ],
)
def test_a_proxy_and_a_bundle_in_dot_env_are_used(peer, variable, scheme, options):
    proxy = peer.relay(peer.behind_tls(), **options)
    bundle = os.environ.pop(peer.bundle_variable)
    Path(".env").write_text(f"{variable}={scheme}{proxy.address}\n{peer.bundle_variable}={bundle}")
    assert peer.complaint() == ""
    assert proxy.greetings


def test_a_proxy_gets_its_password(peer):
    proxy = peer.relay(proxy="http")
    assert peer.complaint(HTTP_PROXY=f"http://me:p%40ss@{proxy.address}") == ""
    assert b64encode(b"me:p@ss") in proxy.greetings[0]


@pytest.mark.parametrize("exempt", ["127.0.0.1", "example.com, 127.0.0.0/8", "example.com,*"])
def test_no_proxy_exempts_a_host_even_from_an_unusable_proxy(peer, exempt):
    proxy = peer.relay(proxy="socks", refusal=True)
    assert peer.complaint(ALL_PROXY=f"socks4://{proxy.address}", NO_PROXY=exempt) == ""


def test_the_rc_file_s_proxy_yields_only_to_the_scheme_s_own_variable(oci):
    front = oci.behind_tls()
    from_file, from_shell = oci.relay(front, proxy="http"), oci.relay(front, proxy="http", refusal=403)
    write_rc_file(f"[OCI_CLI_SETTINGS]\nproxy=http://{from_file.address}/")
    assert oci.complaint(ALL_PROXY=from_shell.address) == ""
    assert from_file.greetings
    assert "HTTPS_PROXY" in oci.complaint(HTTPS_PROXY=from_shell.address)


def test_generative_ai_is_reached_as_the_rest_of_oci_is(model):
    proxy = model.relay(model.behind_tls(), proxy="http")
    write_rc_file(f"[DEFAULT]\ncert-bundle=company.pem\n[OCI_CLI_SETTINGS]\nproxy={proxy.address}")
    assert model.complaint(OCIMON_PROVIDER="oci", OCIMON_GENAI_API_KEY="k", SSL_CERT_FILE="other.pem") == ""
    assert proxy.greetings


@pytest.mark.parametrize("tunnelled", [True, False])
@pytest.mark.parametrize(
    ("status", "words"), [(407, "password"), (403, "blocked"), (502, "could not pass")], ids=str
)
def test_a_proxy_s_refusal_is_named(peer, tunnelled, status, words):
    proxy = peer.relay(peer.behind_tls() if tunnelled else None, proxy="http", refusal=status)
    complaint = peer.complaint(ALL_PROXY=f"http://me:hunter2@{proxy.address}")
    assert re.search(f"proxy at {proxy.address} .*{words}.*ALL_PROXY", complaint)


def test_a_proxy_is_not_given_a_wrong_password_again_and_again(oci):
    proxy = oci.relay(proxy="http", refusal=407)
    assert oci.complaint(HTTP_PROXY=f"http://me:hunter2@{proxy.address}")
    assert len(proxy.greetings) == 1


def test_a_filter_that_no_setting_names_is_blamed_too(peer, shared):
    page = (shared / "cases/proxy-block-page.html").read_bytes()
    front = peer.relay(refusal=403, page=page)
    complaint = peer.complaint(**{peer.address_variable: f"http://{front.address}{peer.path}"})
    assert re.search("proxy or web filter blocked.*403", complaint)


def test_a_proxy_that_is_down_is_named(peer):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        complaint = peer.complaint(ALL_PROXY=f"socks5://me:hunter2@{address}")
    assert re.search(f"proxy at {address} could not be reached.*ALL_PROXY", complaint)


@pytest.mark.parametrize(
    ("scheme", "options", "words"),
    [
        ("socks5", {"proxy": "socks", "refusal": True}, "password"),
        ("socks5", {"proxy": "http"}, "another kind of proxy"),
        ("https", {"proxy": "socks"}, "another kind of proxy"),
        ("http", {"proxy": "socks"}, "another kind of proxy"),
        ("socks4", {"proxy": "socks"}, "cannot be used"),
        ("http://[", {"proxy": "http"}, "cannot be used"),
    ],
)
def test_a_proxy_of_another_kind_is_named(peer, scheme, options, words):
    proxy = peer.relay(**options)
    assert re.search(f"{words}.*ALL_PROXY", peer.complaint(ALL_PROXY=f"{scheme}://{proxy.address}"))


def test_a_model_without_tls_needs_no_bundle(model):
    assert model.complaint(SSL_CERT_FILE="gone.pem") == ""


@pytest.mark.parametrize("part", ["headers", "body"])
def test_a_trickling_model_is_hung_up_on(model, part):
    model.server.default = says("OK").but(trickles=part)
    assert "within 0.5 seconds" in model.complaint(OCIMON_MODEL_TIMEOUT="0.5")
    assert model.server.hung_up.wait(10)


@pytest.mark.parametrize(
    "address", ["127.0.0.1:99999", "127..1", '"http://127.0.0.1"', "me:hunter2/x@127.0.0.1"]
)
def test_a_mistyped_proxy_is_named(peer, address):
    assert re.search("cannot be used.*HTTP_PROXY", peer.complaint(HTTP_PROXY=address))


@pytest.mark.parametrize("host", ["127.0.0.1:99999", "127.0.0.1:port", "127.0.0.1,127.0.0.2"])
def test_a_mistyped_endpoint_is_named(oci, host):
    assert "OCIMON_OCI_ENDPOINT" in oci.complaint(OCIMON_OCI_ENDPOINT=f"http://{host}")


@pytest.fixture
def silent():
    """This address accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"


HASTY = {"OCIMON_OCI_TIMEOUT": "0.5", "OCIMON_MODEL_TIMEOUT": "0.5"}


@pytest.mark.parametrize(("scheme", "secure"), [("http", True), ("socks5", True), ("socks5", False)])
def test_a_proxy_that_opens_no_tunnel_is_named(peer, silent, scheme, secure):
    if secure:
        peer.behind_tls()
    complaint = peer.complaint(ALL_PROXY=f"{scheme}://{silent}", **HASTY)
    assert re.search(f"proxy at {silent} opened no connection.*ALL_PROXY.*NO_PROXY", complaint)
    assert "_TIMEOUT" not in complaint


def test_a_proxy_that_may_hold_the_request_is_a_suspect(peer, silent):
    complaint = peer.complaint(HTTP_PROXY=silent, **HASTY)
    assert re.search(f"proxy at {silent} may .*HTTP_PROXY.*NO_PROXY.*_TIMEOUT", complaint)


@pytest.mark.parametrize(("scheme", "kind"), [("http", "http"), ("socks5", "socks")])
def test_a_slow_model_beyond_an_open_tunnel_is_not_the_proxy_s_fault(model, scheme, kind):
    model.server.default = says("OK").but(trickles="headers")
    proxy = model.relay(model.behind_tls(), proxy=kind)
    complaint = model.complaint(ALL_PROXY=f"{scheme}://{proxy.address}", OCIMON_MODEL_TIMEOUT="2")
    assert "slow model" in complaint
    assert "proxy" not in complaint


@pytest.mark.parametrize("page", [b'{"error": {"message": "Blocked"}}', b'{"code": 403, "message": "No"}'])
@pytest.mark.parametrize("is_named", [True, False])
def test_a_refusal_in_json_is_not_blamed_on_the_credentials(peer, page, is_named):
    proxy = peer.relay(proxy="http", refusal=403, page=page)
    address = {peer.address_variable: f"http://{proxy.address}{peer.path}"}
    assert "proxy" in peer.complaint(**({"HTTP_PROXY": proxy.address} if is_named else address), **HASTY)


def test_an_empty_variable_turns_off_the_proxy_in_dot_env(peer):
    proxy = peer.relay(peer.behind_tls(), proxy="http", refusal=407)
    Path(".env").write_text(f"HTTPS_PROXY={proxy.address}")
    assert peer.complaint(HTTPS_PROXY="") == ""
    del os.environ["HTTPS_PROXY"]
    assert re.search(r"HTTPS_PROXY in \.env.*NO_PROXY", peer.complaint())


def test_a_bundle_is_said_to_come_from_dot_env(peer):
    peer.behind_tls()
    del os.environ[peer.bundle_variable]
    Path(".env").write_text(f"{peer.bundle_variable}=lost.pem")
    assert f"{peer.bundle_variable} in .env" in peer.complaint()
    assert ".env" not in peer.complaint(**{peer.bundle_variable: "mislaid.pem"})


@pytest.mark.parametrize(("variable", "host"), [("HTTP_PROXY", "127.0.0.1"), ("all_proxy", "LocalHost")])
def test_a_proxy_in_dot_env_is_not_shown_a_local_model_s_questions(model, variable, host):
    proxy = model.relay(proxy="http")
    Path(".env").write_text(f"{variable}={proxy.address}")
    assert model.complaint(OPENAI_BASE_URL=f"http://{host}:{model.server.port}/v1") == ""
    assert not proxy.greetings


def test_this_machine_is_not_reached_through_another(peer, monkeypatch):
    proxy = peer.relay(proxy="http")
    monkeypatch.setattr(route, "_is_this_machine", lambda host: host != "localhost")
    assert peer.complaint(HTTP_PROXY=f"localhost:{proxy.server_address[1]}") == ""
    assert not proxy.greetings


@pytest.mark.parametrize("fault", ["trickle", "hang", "blocked"])
def test_a_network_fault_is_not_titled_as_a_permission(oci, fault):
    oci.server.fail(fault, service="telemetry")
    os.environ["OCIMON_OCI_TIMEOUT"] = "1"
    (check,) = [check for check in open_source(demo=False).checks() if check.status != "ok"]
    assert (check.name, check.status) == ("OCI connection", "failed")
    assert "read metrics" in check.detail
