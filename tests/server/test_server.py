"""Real servers, each in a process of its own, asked over HTTP and WebSocket."""

import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest
from tenacity import Retrying, stop_after_delay, wait_fixed
from websockets import InvalidStatus

from tests.browser.driving import SERVE, free_port, running_server
from tests.stand_ins.model import ModelStandIn, calls
from tests.stand_ins.oci import OciStandIn, Vm
from tests.stand_ins.viewer import Viewer
from tests.storage.samples import ANA, BEN

APP = Path(__file__).parents[2] / "app.py"
STREAMLIT_RUN = (sys.executable, "-m", "streamlit", "run", str(APP))
HEADER_SIGN_IN = {"OCIMON_USER_HEADER": "X-User", "OCIMON_ALLOW": "@example.com"}
KEY = "the-teams-model-key"
QUESTION, ANSWER = "Which instances are over 80% CPU?", "1 of 2 instances"


@pytest.fixture(scope="module")
def oci():
    with OciStandIn([Vm("payroll-01", cpu=93.4), Vm("payroll-02")], rate_limit=None) as stand_in:
        yield stand_in


@pytest.fixture(scope="module")
def team(oci, tmp_path_factory):
    """Under `streamlit run`, from another folder, with Streamlit told to be unsafe."""
    port = free_port()
    with ModelStandIn(default=calls("get_metrics", metric_type="cpu", filter="gt", threshold=80)) as model:
        environment = oci.environment | model.environment | HEADER_SIGN_IN
        environment |= {"OCIMON_PUBLIC_URL": "https://ocimon.example.com", "OPENAI_API_KEY": KEY}
        unsafe = [
            "--browser.gatherUsageStats=true",
            "--client.showErrorDetails=full",
            "--server.enableAgentApi=true",
        ]
        command = [*STREAMLIT_RUN, f"--server.port={port}", *unsafe]
        folder = tmp_path_factory.mktemp("team")
        with running_server(folder, environment=environment, port=port, command=command) as server:
            yield server


def get(server, path, **headers):
    return httpx2.get(server.url + path, headers=headers, timeout=60, trust_env=False)


def eventually(check):
    Retrying(stop=stop_after_delay(60), wait=wait_fixed(0.1), reraise=True)(check)


def sees_the_fleet(server, headers=None, **options):
    with Viewer(server.url, headers, **options) as viewer:
        viewer.wait(lambda: viewer.shows("payroll-01") or viewer.elements("alert"))
        return viewer.shows("payroll-01")


def test_the_header_is_believed_from_loopback_whatever_x_forwarded_for_says(team):
    assert sees_the_fleet(team, {"X-User": "OnCall@Example.com", "X-Forwarded-For": "203.0.113.9:4711"})


@pytest.mark.parametrize(
    "headers", [[], [("X-User", "")], [("X-User", "visitor@example.net")], [("X-User", ANA), ("X-User", BEN)]]
)
def test_a_stranger_gets_a_refusal_and_nothing_else(team, headers):
    with Viewer(team.url, headers) as viewer:
        assert b"payroll" not in viewer.received
        assert (len(viewer.elements("alert")), viewer.elements("chat_input")) == (1, [])


def test_private_paths_need_a_user(team):
    for path in ("/media/export.csv", "/_stcore/metrics", "/_stcore/agent/openapi.json"):
        assert (
            get(team, path).status_code == get(team, path, **{"X-User": "a@example.net"}).status_code == 403
        )
    assert get(team, "/media/export.csv", **{"X-User": ANA}).status_code == 404


def test_only_local_names_and_the_public_one_are_answered(team):
    for host in ("localhost:1", "127.0.0.1", "[::1]:8501", "OCIMON.example.com", "ocimon.example.com:443"):
        assert get(team, "/", Host=host).status_code == 200
    for host in ("example.net", "ocimon.example.com.example.net", "localhost.example.net", "10.0.0.7", "["):
        assert get(team, "/", Host=host).status_code == 400
    assert get(team, "/healthz", Host="10.0.0.7:8501").status_code == 200
    assert get(team, "/healthz", Host="example.net").status_code == 400

    with (
        socket.create_connection(("127.0.0.1", urlsplit(team.url).port)) as ours,
        pytest.raises(InvalidStatus),
    ):
        Viewer("http://example.net", {"X-User": ANA}, sock=ours).__enter__()
    with pytest.raises(InvalidStatus):
        Viewer(team.url, {"X-User": ANA}, origin="https://example.net").__enter__()
    assert sees_the_fleet(team, {"X-User": ANA}, origin="https://ocimon.example.com")


@pytest.mark.parametrize(
    ("query", "browser", "text"),
    [
        ("", "ja-JP,en;q=0.8", "先にサインインしてください。"),
        ("?lang=ja", "en-US", "先にサインインしてください。"),
        ("?lang=en", "ja", "Sign in first."),
        ("?lang=xx", "ja;q=0.9", "先にサインインしてください。"),
        ("", "*", "Sign in first."),
    ],
)
def test_a_refusal_is_in_the_visitors_language(team, query, browser, text):
    assert get(team, f"/media/export.csv{query}", **{"Accept-Language": browser}).text == text


def test_streamlits_unsafe_settings_are_overruled(team):
    with Viewer(team.url, {"X-User": ANA}) as viewer:
        assert not viewer.session.config.gather_usage_stats
    reply = httpx2.post(
        f"{team.url}/_stcore/agent/interact", json={}, headers={"X-User": ANA}, trust_env=False
    )
    assert "does not serve the agent API" in reply.text


def test_a_conversation_is_its_users_alone_and_the_log_has_no_key(team):
    with Viewer(team.url, {"X-User": ANA}) as viewer:
        viewer.ask(f"{QUESTION} {KEY}")
        assert viewer.wait(lambda: viewer.shows(ANSWER))
    for user in (ANA, BEN):
        with Viewer(f"{team.url}/?{viewer.query}", {"X-User": user}) as again:
            assert again.shows(ANSWER) == again.shows(KEY) == (user == ANA)
    assert re.search(
        rf"answered user='{ANA}' question='.* \[key\]' by=model tools=get_metrics", team.log.read_text()
    )
    assert KEY not in team.log.read_text()


def test_only_the_named_proxy_is_believed(oci, tmp_path):
    environment = oci.environment | HEADER_SIGN_IN | {"OCIMON_PROXIES": "192.0.2.1"}
    with running_server(tmp_path, environment=environment) as server:
        headers = {"X-User": ANA, "X-Forwarded-For": "192.0.2.1"}
        assert not sees_the_fleet(server, headers)
        assert get(server, "/media/export.csv", **headers).status_code == 403


def test_health_a_killed_server_and_a_clean_stop(tmp_path):
    with OciStandIn([Vm("payroll-01", cpu=93.4), Vm("payroll-02")], rate_limit=None) as oci:
        with running_server(tmp_path, environment=oci.environment) as server:
            eventually(lambda: get(server, "/healthz/data").raise_for_status())
            assert get(server, "/healthz").json() == {"status": "up", "data": "asleep", "saving": True}
            assert oci.calls == []
            with Viewer(server.url) as viewer:
                viewer.ask(QUESTION)
                assert viewer.wait(lambda: viewer.shows(ANSWER))
                assert get(server, "/healthz/data").json()["data"] == "fresh"
                server.process.kill()

        oci.fail(401)
        with running_server(tmp_path, environment=oci.environment) as server:
            with Viewer(f"{server.url}/?{viewer.query}") as again:
                assert again.shows(ANSWER)
                assert again.wait(lambda: get(server, "/healthz/data").status_code == 503)
                assert get(server, "/healthz").status_code == 200
                server.process.send_signal(signal.SIGTERM)
                assert server.process.wait(60) == 0
            assert "Stopped." in server.log.read_text()
            assert "Traceback" not in server.log.read_text()


def test_broken_credentials_are_an_error_and_never_the_demo(tmp_path):
    environment = {"OCI_CLI_CONFIG_FILE": str(tmp_path / "missing")}
    with running_server(tmp_path, environment=environment) as server, Viewer(server.url) as viewer:
        assert any("missing" in alert.body for alert in viewer.elements("alert"))
        assert viewer.elements("vega_lite_chart") == viewer.elements("exception") == []
        assert get(server, "/healthz/data").json()["data"] == "unavailable"


ENTRA = {"OCIMON_OIDC_CLIENT_ID": "id", "OCIMON_OIDC_CLIENT_SECRET": "secret"}
ENTRA |= {"OCIMON_OIDC_ISSUER": "https://login.microsoftonline.com/common/v2.0"}


@pytest.mark.parametrize(
    ("command", "settings", "reason"),
    [
        ((*SERVE, "--host=0.0.0.0", "--port"), {"OCIMON_ALLOW": "@example.com"}, "ssh -L"),
        ((*STREAMLIT_RUN, "--server.address=0.0.0.0", "--server.port"), {}, "OCIMON_USER_HEADER"),
        ((*SERVE, "--port"), {"OCIMON_PUBLIC_URL": "https://ocimon.example.com"}, "Without sign-in"),
        ((*SERVE, "--port"), ENTRA, "every tenant"),
    ],
)
def test_it_refuses_to_start_unsafely(oci, tmp_path, command, settings, reason):
    environment = os.environ | oci.environment | settings
    done = subprocess.run(
        [*command, str(free_port())],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode != 0
    assert reason in " ".join(done.stderr.split())
    assert "Traceback" not in done.stderr
