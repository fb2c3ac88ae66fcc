"""Every way to sign in. Signers that would call a metadata service are injected."""

import os
import threading
import urllib.request

import pytest
from oci._vendor import requests
from oci.auth.signers import SecurityTokenSigner

from ocimon.core.errors import OcimonError
from ocimon.sources import oci_configured, open_source
from ocimon.sources.oci.credentials import Credentials
from ocimon.sources.oci.settings import OciSettings
from ocimon.sources.oci.source import OciSource
from ocimon.sources.protocol import Denied, SourceError
from tests.stand_ins.network import AUTHORITY, Relay
from tests.stand_ins.oci import OSAKA, TENANCY, TOKYO, Vm, keys

API_KEY = {"OCI_CLI_USER": keys.USER, "OCI_CLI_TENANCY": TENANCY, "OCI_CLI_FINGERPRINT": keys.FINGERPRINT}


@pytest.fixture
def oci(tenancy, tmp_path, monkeypatch):
    """An empty home, with only the endpoint set."""
    oci = tenancy(Vm("a"))
    (tmp_path / ".oci").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in oci.environment.keys() - {"OCI_CLI_CONFIG_FILE"}:
        monkeypatch.setenv(name, oci.environment[name])
    oci.profile = (oci.folder / "config").read_text()
    return oci


@pytest.fixture
def config(tmp_path):
    return tmp_path / ".oci/config"


@pytest.fixture
def rc_file(tmp_path):
    return tmp_path / ".oci/oci_cli_rc"


def works(source=None):
    return len((source or open_source(demo=False)).inventory().instances) == 1


def session_profile(oci, token_file):
    return (
        f"[DEFAULT]\ntenancy={TENANCY}\nregion={TOKYO}\nkey_file={oci.folder}/key.pem\n"
        f"security_token_file={token_file}\n"
    )


def principal(**given):
    signer = SecurityTokenSigner(keys.token(subject=given.get("delegation_token", "machine")), keys.KEY)
    signer.region = TOKYO
    return signer


def test_oci_counts_as_configured_by_any_setting_or_file(tmp_path, monkeypatch, config):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert not oci_configured()
    (tmp_path / ".env").write_text("OCI_CLI_PROFILE=work")
    assert oci_configured()
    (tmp_path / ".env").write_text("OCI_CLI_PROFILE=")
    assert not oci_configured()
    config.parent.mkdir()
    config.write_text("broken")
    assert oci_configured()


@pytest.mark.parametrize(
    "retype",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "# mine\n" + text.replace("=", " = ").replace("\n", "  \n\n"),
        lambda text: text.replace(TOKYO, "NRT").replace(keys.FINGERPRINT, keys.FINGERPRINT.upper()),
        lambda text: "＃ 本番\n" + text.replace("=", "＝").replace("region", "ＲＥＧＩＯＮ"),
        lambda text: text + "pass_phrase=\n[OTHER]\nuser=nobody\n",
    ],
)
def test_the_default_profile_however_it_was_saved(oci, config, retype):
    config.write_bytes(retype(oci.profile).encode())
    assert works()


@pytest.mark.parametrize(
    ("file", "text"),
    [(".env", "OCI_CLI_PROFILE=work"), (".oci/oci_cli_rc", "[OCI_CLI_SETTINGS]\ndefault_profile=work")],
)
def test_a_named_profile_inherits_from_the_default(oci, config, tmp_path, file, text):
    config.write_text(oci.profile.replace(keys.USER, "ocid1.user.oc1..other") + f"[work]\nuser={keys.USER}")
    (tmp_path / file).write_text(text)
    assert works()


def test_variables_override_the_profile(oci, config, monkeypatch):
    config.write_text(oci.profile.replace("key.pem", "missing.pem"))
    monkeypatch.setenv("OCI_CLI_KEY_FILE", str(oci.folder / "key.pem"))
    monkeypatch.setenv("OCI_CLI_REGION", OSAKA)
    assert works()
    assert oci.calls[0].region == OSAKA


def test_a_locked_key_in_dot_env_needs_no_config_file(oci, tmp_path):
    variables = API_KEY | {"OCI_CLI_KEY_CONTENT": keys.pem(b"pass word"), "OCI_CLI_PASSPHRASE": "pass word"}
    lines = [f'{name}="{value}"' for name, value in variables.items()]
    (tmp_path / ".env").write_text("\n".join([*lines, f"OCI_CLI_REGION={TOKYO}"]))
    assert works()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text.replace("[DEFAULT]", "pass_phrase=hunter2"), "malformed at line 1"),
        (lambda text: text + "pass_phrase=hunter2\npass_phrase=hunter2", "malformed at line 8"),
        (lambda text: text + "pass_phrase hunter2", "malformed at line 7"),
        (lambda text: text.replace("DEFAULT", "work"), "no profile DEFAULT.*: work"),
        (lambda text: text.replace("fingerprint", "thumb"), "no fingerprint.*OCI_CLI_FINGERPRINT"),
        (lambda text: text.replace("ab:ab:", "", 1), "fingerprint is malformed"),
        (lambda text: text.replace("key.pem", "gone.pem"), "gone.pem: No such file"),
        (lambda text: text.replace("key.pem", "config"), "private key cannot be used"),
        (lambda text: text.replace(TOKYO, "Japan East (Tokyo)"), "not an OCI region"),
        (lambda text: text.replace(keys.USER, "ocid1.user.oc1..other"), "did not accept.*API key"),
    ],
)
def test_broken_credentials_name_their_cause(oci, config, spoil, message):
    config.write_text(spoil(oci.profile))
    with pytest.raises(SourceError, match=message) as caught:
        works()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OCI_CLI_AUTH", "password"),
        ("COMPARTMENT_ID", "prod"),
        ("OCIMON_OCI_RATE", "0"),
        ("OCIMON_OCI_ENDPOINT", "http://127.0.0.1/{zone}"),
    ],
)
def test_a_bad_setting_is_named(oci, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(OcimonError, match=name):
        OciSettings.load()


def test_an_expired_session_fails_at_once_and_a_renewed_one_is_picked_up(oci, config, tmp_path):
    token = tmp_path / "token"
    token.write_text(keys.token(lasts=-1))
    config.write_text(session_profile(oci, token))
    source = open_source(demo=False)
    with pytest.raises(SourceError, match="oci session refresh"):
        source.inventory()
    assert len(oci.calls) == 2
    token.write_text(keys.token() + "\n")
    assert works(source)
    assert [call.status for call in oci.calls].count(401) == 2
    assert open_source(demo=False).identity == source.identity


@pytest.mark.parametrize(
    ("method", "subject"),
    [
        ("instance_principal", "dynamic-group ocimon"),
        ("resource_principal", "dynamic-group ocimon"),
        ("oke_workload_identity", "any-user"),
    ],
)
def test_a_principal_needs_no_profile_and_gets_its_own_policy_line(oci, method, subject):
    settings = OciSettings(OCI_CLI_AUTH=method.upper())
    source = OciSource(settings, credentials=Credentials(settings, {method: principal}))
    assert works(source)
    oci.fail(404)
    with pytest.raises(Denied, match=f"Allow {subject} to read instances in tenancy"):
        source.inventory()


def test_cloud_shell_s_profile_lends_its_delegation_token(oci, config, tmp_path):
    (tmp_path / "token").write_text("delegated\n")
    config.write_text(
        f"[DEFAULT]\ntenancy={TENANCY}\nregion={TOKYO}\nauthentication_type=instance_principal\n"
        "delegation_token_file=~/token"
    )
    credentials = Credentials(OciSettings(), {"instance_obo_user": principal})
    assert credentials.principal == "delegated"
    assert works(OciSource(OciSettings(), credentials=credentials))


def test_the_sdk_s_resource_principal_reads_its_files(oci, tmp_path, monkeypatch):
    (tmp_path / "rpst").write_text(keys.token())
    monkeypatch.setenv("OCI_CLI_AUTH", "resource_principal")
    files = {"RPST": tmp_path / "rpst", "PRIVATE_PEM": oci.folder / "key.pem"}
    for name, value in {"VERSION": "2.2", "REGION": TOKYO, **files}.items():
        monkeypatch.setenv(f"OCI_RESOURCE_PRINCIPAL_{name}", os.fspath(value))
    assert works()


def test_a_principal_s_signer_is_rebuilt_when_oci_rejects_it(oci):
    signers = [principal(), SecurityTokenSigner(keys.token(lasts=-1), keys.KEY)]
    settings = OciSettings(OCI_CLI_AUTH="resource_principal", OCI_CLI_REGION=TOKYO)
    assert works(OciSource(settings, credentials=Credentials(settings, {"resource_principal": signers.pop})))
    assert [call.status for call in oci.calls[:2]] == [401, 200]


def test_a_principal_that_cannot_sign_in_says_where_it_works(oci):
    def unreachable():
        raise ConnectionError("no route")

    with pytest.raises(SourceError, match=r"no route.*only on an OCI instance"):
        Credentials(OciSettings(OCI_CLI_AUTH="instance_principal"), {"instance_principal": unreachable})


@pytest.mark.parametrize("profile", [None, "", "[DEFAULT]\nauthentication_type=instance_principal"])
def test_an_instance_principal_is_never_tried_unasked(oci, config, profile):
    if profile is not None:
        config.write_text(profile)
    with pytest.raises(SourceError, match=r"no OCI config file|has no tenancy"):
        Credentials(OciSettings(), dict.fromkeys(["instance_principal", "instance_obo_user"], pytest.fail))


def test_identities_differ_by_principal_and_scope(oci):
    others = [{}, {"OCI_CLI_USER": "ocid1.user.oc1..other"}, {"COMPARTMENT_ID": "ocid1.compartment.oc1..a"}]
    assert len({oci.source(**variables).identity for variables in others}) == 3


def test_the_lent_signer_signs_another_client_s_request(oci):
    url = f"http://127.0.0.1:{oci.port}/oci/{TOKYO}/query/20180409/resources?limit=5"
    body = '{"query": "日本語"}'.encode()
    given = {"Content-Type": "application/json", "Authorization": "Bearer unused"}
    headers = Credentials(oci.settings()).signed_headers("POST", url, given, body)
    with urllib.request.urlopen(urllib.request.Request(url, body, headers)) as response:
        assert response.status == 200


@pytest.mark.parametrize("name", ["oci_cli_rc", "cli-defaults"])
def test_the_rc_file_gives_the_profile_its_defaults(oci, config, rc_file, tmp_path, monkeypatch, name):
    (tmp_path / "token").write_text(keys.token())
    config.write_text(oci.profile + "[work]\nuser=ocid1.user.oc1..other\nsecurity_token_file=~/token")
    rc_file.with_name(name).write_text(
        "[OCI_CLI_SETTINGS]\ndefault_profile=work\n[DEFAULT]\nauth=security_token\nregion=nowhere-1\n"
        f"[work]\nregion={OSAKA}\nendpoint={os.environ['OCIMON_OCI_ENDPOINT']}"
    )
    assert works()
    assert oci.calls[0].region == OSAKA
    monkeypatch.delenv("OCIMON_OCI_ENDPOINT")
    assert Credentials(OciSettings()).options.endpoint == oci.environment["OCIMON_OCI_ENDPOINT"]
    overridden = Credentials(OciSettings(OCI_CLI_AUTH="api_key", OCI_CLI_REGION=TOKYO))
    assert (overridden.method, overridden.region) == ("api_key", TOKYO)


def test_a_profile_without_a_section_in_the_rc_file_takes_nothing_from_it(oci, config, rc_file, monkeypatch):
    config.write_text(oci.profile + "[work]")
    rc_file.write_text("[DEFAULT]\nauth=security_token")
    monkeypatch.setenv("OCI_CLI_PROFILE", "work")
    assert works()


def test_an_rc_file_alone_configures_a_principal(oci, rc_file, monkeypatch):
    for name in oci.environment:
        monkeypatch.delenv(name, raising=False)
    rc_file.write_text("[DEFAULT]\nauth = Instance_Principal")
    assert oci_configured()
    assert Credentials(OciSettings(), {"instance_principal": principal}).tenancy_id == TENANCY


@pytest.mark.parametrize("line", ["auth=password", "endpoint=iaas.example.com"])
def test_a_bad_value_in_the_rc_file_is_named(oci, config, rc_file, monkeypatch, line):
    monkeypatch.delenv("OCIMON_OCI_ENDPOINT")
    config.write_text(oci.profile)
    rc_file.write_text(f"[DEFAULT]\n{line}")
    with pytest.raises(SourceError, match=f"{line.partition('=')[0]} in {rc_file} is invalid"):
        Credentials(OciSettings())


@pytest.mark.parametrize("text", ["broken", "[work]\nuser=other", "[DEFAULT]\npass_phrase=another key's"])
def test_a_complete_environment_skips_the_config_file(oci, config, rc_file, text):
    config.write_text(text)
    rc_file.write_text(f"[DEFAULT]\nregion={TOKYO}")
    assert works(OciSource(OciSettings(**API_KEY, OCI_CLI_KEY_CONTENT=keys.pem())))


@pytest.mark.parametrize(("profile", "method"), [("session", "security_token"), ("plain", "api_key")])
def test_a_profile_s_own_keys_say_whether_it_uses_a_token(oci, config, tmp_path, profile, method):
    (tmp_path / "token").write_text(keys.token())
    config.write_text(oci.profile + f"[session]\nsecurity_token_file=~/token\n[plain]\nregion={OSAKA}")
    assert Credentials(OciSettings(OCI_CLI_PROFILE=profile)).method == method


@pytest.mark.parametrize(("profile", "region"), [("DEFAULT", OSAKA), ("missing", TOKYO)])
def test_the_profile_s_region_outranks_the_signer_s(oci, config, profile, region):
    config.write_text(f"[DEFAULT]\nregion={OSAKA}")
    settings = OciSettings(OCI_CLI_AUTH="instance_principal", OCI_CLI_PROFILE=profile)
    assert Credentials(settings, {"instance_principal": principal}).region == region


def test_an_instance_principal_federates_where_and_how_it_is_told(oci, rc_file, tmp_path):
    def federate(federation_endpoint, federation_client_cert_bundle_verify=None):
        requests.get(federation_endpoint, verify=federation_client_cert_bundle_verify, timeout=10)
        return principal()

    with Relay(oci.port, certificate="good") as front:
        url = f"https://{front.address}/oci/{TOKYO}/auth/v1/x509"
        settings = OciSettings(OCI_CLI_AUTH="instance_principal", OCI_CLI_FEDERATION_ENDPOINT=url)
        with pytest.raises(SourceError, match=f"certificate shown for {front.address} is not trusted"):
            Credentials(settings, {"instance_principal": federate})
        AUTHORITY.cert_pem.write_to_path(tmp_path / "ca.pem")
        rc_file.write_text("[DEFAULT]\ncert-bundle=~/ca.pem")
        assert Credentials(settings, {"instance_principal": federate}).tenancy_id == TENANCY


def test_a_proxy_before_the_metadata_service_is_named(oci, monkeypatch):
    def refused():
        raise RuntimeError("403 Forbidden")

    with Relay(oci.port, proxy="http") as proxy:
        monkeypatch.setenv("http_proxy", proxy.address)
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(SourceError, match="to NO_PROXY"):
            Credentials(OciSettings(OCI_CLI_AUTH="instance_principal"), {"instance_principal": refused})


@pytest.mark.parametrize(
    ("suffix", "argument"), [("PATH", "service_account_token_path"), ("STRING", "service_account_token")]
)
def test_a_workload_is_given_its_token(oci, suffix, argument):
    given = {}
    variables = {
        "OCI_CLI_AUTH": "oke_workload_identity",
        f"OCI_KUBERNETES_SERVICE_ACCOUNT_TOKEN_{suffix}": "t",
    }
    Credentials(
        OciSettings(**variables), {"oke_workload_identity": lambda **it: given.update(it) or principal()}
    )
    assert given == {argument: "t"}


def test_a_principal_whose_token_never_arrives_is_given_up_on(oci):
    release = threading.Event()

    class Renewing(SecurityTokenSigner):
        def __call__(self, request):
            release.wait(10)
            return super().__call__(request)

    settings = OciSettings(OCI_CLI_AUTH="resource_principal", OCI_CLI_REGION=TOKYO, OCIMON_OCI_TIMEOUT=0.5)
    credentials = Credentials(settings, {"resource_principal": lambda: Renewing(keys.token(), keys.KEY)})
    with pytest.raises(SourceError, match=r"did not end within 0\.5 seconds"):
        OciSource(settings, credentials=credentials).inventory()
    with pytest.raises(SourceError, match=r"did not end within 0\.5 seconds"):
        Credentials(settings, {"resource_principal": lambda: release.wait(10)})
    release.set()
