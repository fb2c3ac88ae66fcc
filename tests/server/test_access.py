import pytest

from ocimon.core.errors import OcimonError
from ocimon.server.access import AccessDenied, AccessSettings, is_loopback

OIDC = {"OIDC_ISSUER": "https://id.example.com/", "OIDC_CLIENT_ID": "id", "OIDC_CLIENT_SECRET": "hunter2"}


@pytest.fixture
def load(monkeypatch, tmp_path):
    def with_variables(**variables):
        monkeypatch.setenv("HOME", str(tmp_path))
        for name, value in variables.items():
            monkeypatch.setenv(f"OCIMON_{name}", value)
        return AccessSettings.load()

    return with_variables


@pytest.mark.parametrize("name", ["oncall@example.com", " OnCall@EXAMPLE.com ", "DBA@kiosk.example", "wall"])
def test_the_allow_list_ignores_case_spacing_and_width(load, name):
    assert load(ALLOW=" ＠Example.COM，dba@Kiosk.example ,\nWall,").admit(name) == name.strip().lower()


@pytest.mark.parametrize(
    "name",
    [
        "oncall@notexample.com",
        "oncall@sub.example.com",
        "oncall@example.com.example.net",
        "oncall@example.com@example.net",
        "visitor@example.net@example.com",
        "visitor, oncall@example.com",
        "oncall@ｅxample.com",
        "dba@\N{KELVIN SIGN}iosk.example",
        "not-dba@kiosk.example",
        "@example.com",
        "example.com",
        "",
    ],
)
def test_only_whole_addresses_and_whole_domains_match(load, name):
    with pytest.raises(AccessDenied, match="OCIMON_ALLOW"):
        load(ALLOW="@example.com,dba@kiosk.example").admit(name)


@pytest.mark.parametrize("allow", ["", " , ", "*", "@"])
def test_an_empty_list_lets_nobody_in(load, allow):
    with pytest.raises(AccessDenied):
        load(ALLOW=allow).admit("oncall@example.com")


@pytest.mark.parametrize("claim", ["email_verified", "xms_edov"])
def test_an_address_that_the_provider_has_not_verified_is_refused(load, claim):
    settings, claims = load(ALLOW="@example.com"), {"email": "oncall@example.com"}
    for verdict in (False, "false", "0", None):
        with pytest.raises(AccessDenied, match="not verified"):
            settings.admit_claims(claims | {claim: verdict})
    assert settings.admit_claims(claims | {claim: True}) == settings.admit_claims(claims) == claims["email"]


def test_no_other_claim_names_the_user_unless_chosen(load):
    claims = {"sub": "oncall@example.com", "preferred_username": "dba@example.com"}
    with pytest.raises(AccessDenied, match="OCIMON_OIDC_CLAIM"):
        load(ALLOW="@example.com").admit_claims(claims)
    assert load(OIDC_CLAIM="sub").admit_claims(claims) == "oncall@example.com"


def test_the_proxy_is_loopback_unless_named(load):
    peers = ["127.0.0.1", "::1", "::ffff:127.0.0.1", "10.0.0.7", "10.0.1.7", ""]
    assert list(filter(load().is_proxy, peers)) == peers[:3]
    assert list(filter(load(PROXIES="10.0.0.0/24, 192.0.2.1").is_proxy, peers)) == ["10.0.0.7"]
    assert not any(map(is_loopback, ["0.0.0.0", "::", "", "localhost.example.com", "127.0.0.1.example.com"]))


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"OIDC_CLIENT_SECRET": "hunter2"}, "needs OCIMON_OIDC_ISSUER and OCIMON_OIDC_CLIENT_ID"),
        (OIDC | {"USER_HEADER": "X-User"}, "not both"),
        ({"PROXIES": "nginx"}, "OCIMON_PROXIES"),
        ({"PUBLIC_URL": "ocimon.example.com"}, "OCIMON_PUBLIC_URL"),
        ({"USER_HEADER": "X-User: me"}, "OCIMON_USER_HEADER"),
    ],
)
def test_a_broken_set_up_is_named(load, variables, named):
    with pytest.raises(OcimonError, match=named) as raised:
        load(**variables)
    assert "hunter2" not in str(raised.value)


def test_three_settings_make_a_whole_auth_section_whose_key_lasts(load, tmp_path):
    section = load(**OIDC, PUBLIC_URL="https://ocimon.example.com/").oidc_section("http://localhost:8501")
    assert section["redirect_uri"] == "https://ocimon.example.com/oauth2callback"
    assert section["server_metadata_url"] == "https://id.example.com/.well-known/openid-configuration"
    assert load().oidc_section("") == section
    [key] = tmp_path.rglob("cookie.key")
    assert key.stat().st_mode & 0o077 == 0
    key.unlink()
    assert load().oidc_section("")["cookie_secret"] != section["cookie_secret"]
