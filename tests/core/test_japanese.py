"""An error that is made in English reaches a Japanese reader in Japanese."""

import os
import re
from datetime import UTC

import pytest

from ocimon.chat.model.providers import ModelSettings
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import using_language
from ocimon.core.network.faults import explain_reply, forbidden
from ocimon.core.network.route import Network
from ocimon.core.periods.windows import resolve
from ocimon.core.times import HOUR
from ocimon.server.access import AccessSettings
from ocimon.server.limits import LimitSettings


def in_japanese(error):
    with using_language("ja"):
        text = str(error)
    assert not re.findall(r"[a-z]{2,} [a-z]{2,}", text)
    return text


@pytest.mark.parametrize(
    ("settings", "line", "reason"),
    [
        (LimitSettings, "OCIMON_TOKENS_PER_DAY=lots", "OCIMON_TOKENS_PER_DAY: 整数を指定してください。"),
        (ModelSettings, "OCIMON_MODEL_TIMEOUT=-1", "OCIMON_MODEL_TIMEOUT: 0より大きい値"),
        (ModelSettings, "OCIMON_CALLS=x", "'native' または 'constrained' を"),
        (ModelSettings, "OCIMON_SHARE_NAMES=x", "true または false"),
        (ModelSettings, "OCIMON_GENAI_REGION=a/b", "パターン"),
        (ModelSettings, "OPENAI_BASE_URL=x", "有効な URL"),
        (AccessSettings, "OCIMON_PROXIES=x", "IP アドレス"),
        (ModelSettings, "OCIMON_MODL=x", "最も近い設定は OCIMON_MODEL です。"),
        (ModelSettings, "A='open", ".env の1行目"),
    ],
)
def test_settings(settings, line, reason, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text(line)
    with pytest.raises(OcimonError) as raised:
        settings.load()
    assert reason in in_japanese(raised.value)


@pytest.mark.parametrize("status", [302, 403, 407, 502])
def test_a_proxy_s_refusal(status, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.invalid:3128")
    route = Network("SSL_CERT_FILE").route("https://api.invalid")
    assert "api.invalid" in in_japanese(explain_reply(status, b"<html>", route))
    assert "プロキシ proxy.invalid:3128" in in_japanese(forbidden(route, ""))


def test_a_time_names_its_weekday(clock):
    with using_language("ja"), pytest.raises(OcimonError) as raised:
        resolve("6月15日(火)", None, None, now=clock(), zone=UTC, default=HOUR)
    assert "2026-06-15 は月曜日で" in in_japanese(raised.value)
