"""Faults are met with no language set, as on a shared thread, and then read in Japanese."""

import re

import pytest

from ocimon.catalog.metric import CPU
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import translate, using_language
from ocimon.core.times import HOUR, MINUTE, Window, floor
from ocimon.sources.oci.credentials import Credentials
from ocimon.sources.oci.principals import PRINCIPALS
from ocimon.sources.oci.settings import OciSettings
from ocimon.sources.protocol import MetricRequest
from tests.stand_ins.network import Relay
from tests.stand_ins.oci import OSAKA, TENANCY, TOKYO, AlarmRule, Vm, compartment_id, keys

# Policies, commands and OCI's own codes are never translated.
VERBATIM = r"Allow [ -~]+|`.*?`|「(read|inspect) [\w-]+」|OCI \w+ サービス"


def assert_japanese(*texts, quoting=VERBATIM):
    with using_language("ja"):
        shown = [translate(text) for text in texts if text]
    assert shown
    for text in shown:
        assert re.search("[ぁ-ん]|[ァ-ン]|[一-龠]", text), text
        assert not re.search(r"[A-Za-z][,.]? [a-z]{2}", re.sub(f"{VERBATIM}|{quoting}", "…", text)), text


def assert_fails_in_japanese(work, **options):
    with pytest.raises(OcimonError) as caught:
        work()
    assert str(caught.value).isascii()
    assert_japanese(caught.value.cause, caught.value.remedy, **options)


@pytest.fixture
def cpu(clock):
    window = Window.ending(floor(clock(), HOUR), HOUR)
    return lambda source: source.read(MetricRequest(CPU, "mean", MINUTE, window, TOKYO, TENANCY, True))


@pytest.mark.parametrize("fault", [400, 401, 404, 429, 500, "hang", "drop", "html", "blocked"])
def test_a_failed_call(tenancy, cpu, fault):
    oci = tenancy(Vm("a"))
    oci.fail(fault)
    source = oci.source(OCIMON_OCI_TIMEOUT=0.5)
    for _attempt in range(2):  # The second may only be reminded of the first.
        assert_fails_in_japanese(lambda: cpu(source), quoting=r"(?<=InvalidParameter）): .*")


@pytest.mark.parametrize("oddity", [{"skew": 600}, {"off_grid": 1}])
def test_a_wrong_time(tenancy, cpu, oddity):
    assert_fails_in_japanese(lambda: cpu(tenancy(Vm("a"), **oddity).source(OCIMON_OCI_TIMEOUT=3)))


@pytest.mark.parametrize("body", [{}, [{"aggregatedDatapoints": []}] * 2000])
def test_a_reply_that_is_malformed_or_cut_short(tenancy, cpu, body):
    oci = tenancy()
    oci.summarize = lambda call: body
    assert_fails_in_japanese(lambda: cpu(oci.source()))


def test_an_untrusted_certificate(tenancy, cpu):
    oci = tenancy()
    with Relay(oci.port, certificate="good") as front:
        assert_fails_in_japanese(lambda: cpu(oci.source(OCIMON_OCI_ENDPOINT=f"https://{front.address}")))


@pytest.mark.parametrize("variables", [{}, {"COMPARTMENT_ID": compartment_id("prod")}])
def test_an_inventory_with_no_rights(tenancy, variables):
    oci = tenancy(Vm("a"))
    oci.fail(404)
    assert_fails_in_japanese(oci.source(**variables).inventory)


def test_gaps_and_the_places_that_they_describe(tenancy):
    oci = tenancy(Vm("a"), alarms=[AlarmRule("hot")], rights="prod")
    source = oci.source()
    fleet = source.inventory()
    gaps = (*fleet.gaps, *source.alarms(fleet).gaps)
    assert_japanese(*(text for gap in gaps for text in (gap.cause, gap.remedy)))
    with using_language("ja"):
        places = {translate(name) for gap in gaps for name in (gap.region, gap.compartment)}
    assert {f"{TOKYO} 以外のリージョン", "root 配下のコンパートメント"} < places


@pytest.mark.parametrize(
    ("options", "fault", "where"),
    [
        ({}, None, {}),
        ({"skew": 120}, 404, {}),
        ({"skew": -600}, None, {}),
        ({}, 503, {}),
        ({}, 503, {"region": OSAKA}),
        ({}, 503, {"service": "telemetry"}),
    ],
)
def test_checks(tenancy, options, fault, where):
    oci = tenancy(Vm("a"), Vm("b", region=OSAKA), **options)
    if fault:
        oci.fail(fault, **where)
    for check in oci.source(OCIMON_OCI_TIMEOUT=2).checks():
        assert_japanese(check.name, check.detail, check.remedy)


def test_a_cause_that_several_checks_share_is_given_once(tenancy):
    oci = tenancy(Vm("a"))
    oci.fail(503, operation="list_regions")
    oci.fail(503, operation="list_alarms")
    with using_language("ja"):
        [check] = [check for check in oci.source(OCIMON_OCI_TIMEOUT=2).checks() if check.status != "ok"]
    assert check.detail.endswith("未確認の項目: リージョン、アラームの読み取り権限。")
    assert check.remedy.count("ocistatus") == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[DEFAULT]", ""),
        ("DEFAULT", "work"),
        ("DEFAULT", "é"),
        ("fingerprint", "thumb"),
        (keys.FINGERPRINT, "ab"),
        ("key.pem", "gone.pem"),
        ("key.pem", "config"),
        ("key.pem", "empty.pem"),
        ("key.pem", "binary.pem"),
        (TOKYO, "Tokyo!"),
    ],
)
def test_a_broken_profile(tenancy, old, new):
    oci = tenancy()
    (oci.folder / "empty.pem").touch()
    (oci.folder / "binary.pem").write_bytes(b"\xff")
    config = oci.folder / "config"
    config.write_text(config.read_text().replace(old, new), encoding="latin-1")
    assert_fails_in_japanese(oci.source, quoting="No such file or directory|(?<=秘密キーを使用できません).*")


@pytest.mark.parametrize("line", ["", "auth=password", "endpoint=nowhere", "cert-bundle=gone.pem"])
def test_a_broken_rc_file_or_no_config_file(tmp_path, line):
    (tmp_path / "rc").write_text(f"[DEFAULT]\n{line}")
    settings = OciSettings(OCI_CLI_RC_FILE=str(tmp_path / "rc"), OCI_CLI_CONFIG_FILE=str(tmp_path / "gone"))
    assert_fails_in_japanese(lambda: Credentials(settings, {}), quoting="No such file or directory")


@pytest.mark.parametrize("name", ["COMPARTMENT_ID", "OCIMON_OCI_ENDPOINT"])
def test_a_bad_setting(monkeypatch, name):
    monkeypatch.setenv(name, "prod")
    assert_fails_in_japanese(OciSettings.load)


@pytest.mark.parametrize("method", PRINCIPALS)
def test_a_principal_that_cannot_sign_in(tmp_path, method):
    def fail(**options):
        raise RuntimeError("404")

    (tmp_path / "token").write_text("delegated")
    settings = OciSettings(OCI_CLI_AUTH=method, OCI_CLI_DELEGATION_TOKEN_FILE=str(tmp_path / "token"))
    assert_fails_in_japanese(lambda: Credentials(settings, {method: fail}))


def test_an_expired_session(tenancy, tmp_path):
    (tmp_path / "token").write_text(keys.token(lasts=-1))
    variables = {"OCI_CLI_AUTH": "security_token", "OCI_CLI_SECURITY_TOKEN_FILE": str(tmp_path / "token")}
    assert_fails_in_japanese(tenancy().source(**variables).inventory)
