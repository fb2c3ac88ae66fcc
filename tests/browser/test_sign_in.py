"""Signing in with Chromium: through a real OpenID Connect server, and through the nginx recipe."""

import json
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect
from tenacity import retry, stop_after_delay, wait_fixed

from tests.browser.driving import ask, button, free_port, late_ticks, settled
from tests.conftest import unavailable
from tests.stand_ins.oci import OciStandIn, Vm
from tests.storage.samples import ANA

ROOT = Path(__file__).parents[2]
PAGES = [f"/{page.stem}" for page in sorted(ROOT.glob("pages/*.py"))] + ["/"]
UNVERIFIED = {"sub": "unverified", "email": ANA, "email_verified": False}


@pytest.fixture(scope="module")
def tenancy():
    with OciStandIn([Vm("payroll-01", cpu=93.4)], rate_limit=None) as oci:
        yield oci


@pytest.fixture(scope="module")
def issuer():
    program, port = Path(sys.prefix, "oidc", "bin", "oidc-provider-mock"), free_port()
    if not program.exists():
        unavailable("oidc-provider-mock is not installed: run `make test`")
    with listening([program, f"--port={port}", f"--user-claims={json.dumps(UNVERIFIED)}"], port):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def visitor(new_page):
    """Opens a page, whose `frames` are all that the server has sent it."""

    def arrive(**options):
        page = new_page(ignore_https_errors=True, **options)
        # The provider's form links a style sheet on another host.
        page.context.route(
            re.compile(r"^https?://(?!127\.0\.0\.1|(ocimon\.)?localhost)"), lambda r: r.abort()
        )
        page.received = []
        page.on("websocket", lambda stream: stream.on("framereceived", lambda f: page.received.append(f)))
        return page

    return arrive


@contextmanager
def listening(command, port):
    process = subprocess.Popen(command)
    try:
        connect = retry(stop=stop_after_delay(60), wait=wait_fixed(0.05))(socket.create_connection)
        connect(("127.0.0.1", port)).close()
        yield
    finally:
        process.kill()
        process.wait()


def nginx(folder, port, upstream, passwords=None):
    """deploy/nginx.conf, with this test's ports and files."""
    program = (
        shutil.which("nginx") or shutil.which("/usr/sbin/nginx") or unavailable("nginx is not installed")
    )
    certificate = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=ocimon.localhost -keyout privkey.pem -out fullchain.pem"
    )
    subprocess.run(["openssl", *certificate.split()], cwd=folder, check=True, capture_output=True)
    recipe = (ROOT / "deploy" / "nginx.conf").read_text()
    recipe = recipe.replace("listen 443", f"listen 127.0.0.1:{port}").replace(
        "http://127.0.0.1:8501", upstream
    )
    recipe = re.sub("/etc/ssl/ocimon|/etc/nginx", str(folder), recipe)
    if passwords:
        recipe = re.sub(r"#(?=\w)", "", recipe)
        (folder / "ocimon.htpasswd").write_text("".join(f"{u}:{{PLAIN}}{p}\n" for u, p in passwords.items()))
    paths = "".join(
        f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    main = f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}"
    (folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {paths}\n{recipe} }}")
    return listening([program, "-e", "stderr", "-c", folder / "nginx.conf"], port)


def sign_in(page, subject):
    page.get_by_role("button", name="Sign in").click()
    page.get_by_placeholder("sub").fill(subject)
    page.get_by_role("button", name="Authorize").click()


def got_the_fleet(page):
    return any(b"payroll" in frame for frame in page.received)


def expect_the_dashboard(page):
    expect(page.get_by_text("Signed in as")).to_be_visible()
    expect(page.get_by_test_id("stVegaLiteChart").first).to_be_visible()
    assert got_the_fleet(page)


def download_status(page):
    """404 once past the gate, as there is no such file."""
    return page.evaluate("fetch('/media/export.csv').then(reply => reply.status)")


def openid_settings(issuer, url):
    return {
        "OCIMON_PUBLIC_URL": url,
        "OCIMON_OIDC_ISSUER": issuer,
        "OCIMON_OIDC_CLIENT_ID": "ocimon",
        "OCIMON_OIDC_CLIENT_SECRET": "secret",
        "OCIMON_ALLOW": "@Example.com",
    }


def expect_to_be_signed_out(page):
    expect(button(page, "Sign in")).to_be_visible()
    expect(page.get_by_test_id("stChatInput")).to_have_count(0)
    assert download_status(page) == 403


def test_openid_connect_behind_nginx(start_server, visitor, tenancy, issuer, tmp_path):
    port = free_port()
    url = f"https://ocimon.localhost:{port}"
    server = start_server(environment=tenancy.environment | openid_settings(issuer, url))
    with nginx(tmp_path, port, server.url):
        page = visitor()
        for path in PAGES:
            page.goto(url + path)
            expect(page.get_by_role("button", name="Sign in")).to_be_visible()
        for subject, refusal in [
            ("visitor@example.net", "is not allowed in"),
            ("unverified", "has not verified"),
        ]:
            sign_in(page, subject)
            expect(page.get_by_text(refusal)).to_be_visible()
            assert (got_the_fleet(page), download_status(page)) == (False, 403)
            page.context.clear_cookies()
            page.goto(f"{url}/triage?compartment=prod")

        sign_in(page, ANA)
        expect(page.get_by_role("heading", name="Triage")).to_be_visible()
        assert page.url == f"{url}/triage?compartment=prod"
        page.goto(url)
        expect_the_dashboard(page)
        assert download_status(page) == 404
        assert all(cookie["secure"] for cookie in page.context.cookies(url))

        page.get_by_role("button", name="Sign out").click()
        page.get_by_role("button", name="End session").click()
        expect(page.get_by_role("button", name="Sign in")).to_be_visible()
        assert download_status(page) == 403

        page.goto(url + "/?resource=payroll*&at={{timestampEpochMillis}}&alarm={{id}}")
        sign_in(page, ANA)
        expect(page.get_by_text("The link's time cannot be read")).to_be_visible()
        assert page.url.startswith(f"{url}/investigate?resource=payroll")


def test_the_sign_in_page_and_a_refusal_are_in_the_browsers_language(start_server, visitor, tenancy, issuer):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    start_server(environment=tenancy.environment | openid_settings(issuer, url), port=port)
    page = visitor(locale="ja-JP")
    page.goto(url)
    button(page, "サインイン").click()
    page.get_by_placeholder("sub").fill("visitor@example.net")
    button(page, "Authorize").click()
    expect(button(page, "サインアウト")).to_be_visible()
    expect(page.get_by_test_id("stAlert")).to_contain_text("ません")


def test_a_wall_says_why_it_is_shut_out_and_comes_back_once_allowed(start_server, visitor, tenancy, issuer):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    settings = tenancy.environment | openid_settings(issuer, url)
    server = start_server(environment=settings | {"OCIMON_ALLOW": "@example.net"}, port=port)
    wall = visitor()
    warning = wall.locator(".wall-warning")
    wall.goto(f"{url}/?wall=1")
    expect(warning).to_have_text("Signed out Sign in to see the fleet.")
    expect(warning).to_be_in_viewport(ratio=0.99)
    sign_in(wall, ANA)
    expect(warning).to_contain_text("No access")
    expect(button(wall, "Sign out")).to_be_visible()
    assert not got_the_fleet(wall)

    server.process.kill()
    server.process.wait()
    start_server(environment=settings, port=port)
    expect(wall.locator(".headlines")).to_contain_text("payroll-01")
    expect(warning).to_have_count(0)


def test_signing_out_ends_that_sign_in_everywhere_and_no_other(start_server, visitor, tenancy, issuer):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    options = {"environment": tenancy.environment | openid_settings(issuer, url), "port": port}
    server = start_server(**options)
    laptop, phone, copy = visitor(), visitor(), visitor()
    earlier_tab, other_tab = laptop.context.new_page(), laptop.context.new_page()
    # Both of the laptop's tabs sign in, so the first holds a sign-in whose cookie has been replaced.
    for page in (earlier_tab, laptop, phone):
        page.goto(f"{url}/conversations")
        expect(button(page, "Sign in")).to_be_visible()
    for page in (earlier_tab, laptop, phone):
        sign_in(page, ANA)
        settled(page)
    other_tab.goto(f"{url}/conversations")
    for page in (earlier_tab, other_tab):
        expect(ask(page, "Which instances are over 80% CPU?")).to_contain_text("payroll-01")
    copy.context.add_cookies(laptop.context.cookies())

    button(laptop, "Sign out").click()
    button(laptop, "End session").click()
    copy.goto(url)
    for page in (laptop, other_tab, earlier_tab, copy):
        expect_to_be_signed_out(page)
    assert not got_the_fleet(copy)
    expect(ask(phone, "Which instances are over 80% CPU?")).to_contain_text("payroll-01")

    server.process.kill()
    server.process.wait()
    start_server(**options)
    copy.reload()
    expect_to_be_signed_out(copy)
    assert download_status(phone) == 404
    sign_in(copy, ANA)
    expect_the_dashboard(copy)


def test_a_tick_that_crosses_a_sign_out_draws_nothing(start_server, visitor, tenancy, issuer):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    start_server(environment=tenancy.environment | openid_settings(issuer, url), port=port)
    page = visitor()
    # This keeps the tab in the moment before it leaves for the provider.
    page.route("**/auth/logout", lambda route: route.fulfill(status=204))
    with late_ticks(page, f"{url}/conversations"):
        sign_in(page, ANA)
        settled(page)
        button(page, "Sign out").click(no_wait_after=True)
        expect(button(page, "Sign in")).to_be_visible()
        page.received.clear()
    assert not any(b"as of" in frame or b"No data yet" in frame for frame in page.received)
    expect(button(page, "Sign in")).to_be_visible()


def test_openid_connect_from_secrets_toml(start_server, visitor, tenancy, issuer, tmp_path):
    port = free_port()
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text(f"""
        [auth]
        redirect_uri = "http://127.0.0.1:{port}/oauth2callback"
        cookie_secret = "long enough for a test"
        [auth.company]
        client_id = "ocimon"
        client_secret = "secret"
        server_metadata_url = "{issuer}/.well-known/openid-configuration"
    """)
    server = start_server(environment=tenancy.environment | {"OCIMON_ALLOW": ANA}, port=port)
    page = visitor()
    page.goto(server.url)
    sign_in(page, ANA)
    expect_the_dashboard(page)


def test_a_header_from_nginx(start_server, visitor, tenancy, tmp_path):
    port = free_port()
    url = f"https://ocimon.localhost:{port}"
    settings = {"OCIMON_PUBLIC_URL": url, "OCIMON_USER_HEADER": "X-Forwarded-User", "OCIMON_ALLOW": ANA}
    server = start_server(environment=tenancy.environment | settings)
    page = visitor()
    for path in PAGES:
        page.goto(server.url + path)
        expect(page.get_by_text("You are not signed in")).to_be_visible()
    assert (got_the_fleet(page), download_status(page)) == (False, 403)

    with nginx(tmp_path, port, server.url, {ANA: "one", "visitor@example.com": "two"}):
        claim = {"X-Forwarded-User": ANA}
        page = visitor(
            http_credentials={"username": "visitor@example.com", "password": "two"}, extra_http_headers=claim
        )
        page.goto(url + PAGES[0])
        expect(page.get_by_text("is not allowed in")).to_be_visible()
        assert (got_the_fleet(page), download_status(page)) == (False, 403)

        page = visitor(http_credentials={"username": ANA, "password": "one"})
        page.goto(url)
        expect_the_dashboard(page)
        assert download_status(page) == 404
