import os
from unittest.mock import patch

import pytest

from docs import generate
from ocimon.chat.model.providers import ModelSettings, choose_provider
from ocimon.core.errors import OcimonError
from ocimon.server.access import AccessSettings
from ocimon.server.limits import LimitSettings
from ocimon.sources.oci.settings import OciSettings


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ):
        yield tmp_path / ".env"


@pytest.mark.parametrize(
    "line",
    [
        "OCIMON_PROVIDER＝off",
        "ＯＣＩＭＯＮ_PROVIDER=off",
        "\u3000ｏｃｉｍｏｎ＿ｐｒｏｖｉｄｅｒ\u3000＝\u3000ＯＦＦ\u3000",
        "＃ 止める\r\nexport OCIMON_PROVIDER = 'off' # until Monday\r\n",
        "WORD=off\nOCIMON_PROVIDER=${WORD}",
    ],
)
def test_a_line_applies_however_it_was_typed(env_file, line):
    env_file.write_text(f"\ufeffOPENAI_API_KEY=key\n{line}", "utf-8")
    assert choose_provider(ModelSettings.load()) is None


def test_a_full_width_number_is_read_and_a_passphrase_is_left_alone(env_file):
    env_file.write_text("OCIMON_OCI_RATE＝２．５\nOCI_CLI_PASSPHRASE＝ａ＝ｂ", "utf-8")
    settings = OciSettings.load()
    assert (settings.rate, settings.pass_phrase.get_secret_value()) == (2.5, "ａ＝ｂ")


@pytest.mark.parametrize(
    "line",
    [
        "OCIMON_PROVIDER: off",
        "OCIMON_PROVIDER off",
        "OCIMON_PROVIDER",
        "set OCIMON_PROVIDER=off",
        '$env:OCIMON_PROVIDER="off"',
        "\u200bOCIMON_PROVIDER=off",
        'OPENAI_API_KEY="hunter2',
        "HTTPS_PROXY=a\0b",
        "OCIMON_MODEL=m OCIMON_PROVIDER=off",
        'OTHER="unclosed\nOCIMON_PROVIDER=off\nANOTHER=unopened"',
        "OPENAI_API_KEY=hunter2OCIMON_PROVIDER=off",
        "OPENAI_API_KEY=ocimon_provider＝off",
        "OCIMON_CALLS=nativeHTTPS_PROXY=x",
        "OTHER=hunter2OPENAI_BASE_URL=x",
        "OTHER=OCIMON_PROVIDER=off",
        "OTHER=1 # Mine.OCIMON_PROVIDER=off",
        "# OPENAI_API_KEY=hunter2OCIMON_PROVIDER=off",
        "hunter2",
        "=hunter2",
    ],
)
def test_a_line_that_cannot_be_read_is_refused_by_its_number(env_file, line):
    env_file.write_text(f"NOTE='two\nlines'\n\n\n{line}\nOCIMON_MODEL=m\n", "utf-8")
    with pytest.raises(OcimonError, match=r"Line 5 of \.env cannot be read") as caught:
        ModelSettings.load()
    assert "hunter2" not in str(caught.value).lower()


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("OCIMON_PROVDER", "OCIMON_PROVIDER"),
        ("ocimon_privoder", "OCIMON_PROVIDER"),
        ("OCIMON-PROVIDERS", "OCIMON_PROVIDER"),
        ("OICMON_PROVIDER", "OCIMON_PROVIDER"),
        ("OCI_MON_PROVIDER", "OCIMON_PROVIDER"),
        ("OCIMON_ALOW", "OCIMON_ALLOW"),
        ("OCIMON_MODEL_TIMOUT", "OCIMON_MODEL_TIMEOUT"),
        ("OPENAI_BASE_ULR", "OPENAI_BASE_URL"),
    ],
)
def test_a_misspelt_name_is_refused_whichever_settings_are_read(env_file, name, meant):
    env_file.write_text(f"# Mine\n{name}=off")
    with pytest.raises(OcimonError, match=rf"Line 2 of \.env sets {name.upper()}.* {meant}\."):
        LimitSettings.load()
    env_file.unlink()
    os.environ[name] = "off"
    with pytest.raises(OcimonError, match=rf"environment sets {name},.* {meant}\."):
        LimitSettings.load()


@pytest.mark.parametrize("name", ["OCIMON_PROVIDER ", "\ufeffOCIMON_PROVIDER", "ＯＣＩＭＯＮ_PROVIDER"])
def test_a_name_that_only_looks_right_is_refused_in_the_environment(env_file, name):
    os.environ[name] = "off"
    with pytest.raises(OcimonError, match="nearest setting is OCIMON_PROVIDER"):
        ModelSettings.load()


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "EDITOR"])
def test_a_lost_line_end_is_refused_in_the_environment(env_file, name):
    os.environ[name] = "hunter2OCIMON_PROVIDER=off"
    with pytest.raises(OcimonError, match=f"{name} holds another setting") as caught:
        ModelSettings.load()
    assert "hunter2" not in str(caught.value)


def test_the_environment_may_hold_other_names_that_begin_like_ocimon_s(env_file):
    injected = ["PORT", "SERVICE_HOST", "SERVICE_PORT", "PORT_8501_TCP", "MODEL_PORT", "DATABASE_PORT"]
    scripted = ["HOME", "URL", "USER", "MODE", "CACHE", "VERSION", "MODEL2", "DATABASE_URL_RO", "PUBLIC_IP"]
    os.environ.update({f"OCIMON_{name}": "x" for name in injected + scripted})
    os.environ.update(SUDO_COMMAND="env OCIMON_PROVIDER=off ocimon", OCIMON_PROVIDER="off")
    assert ModelSettings.load().provider == "off"


def test_an_unknown_name_of_ocimon_s_is_refused_in_the_file(env_file):
    env_file.write_text("OCIMON_MODEL_PROVIDER=off")
    with pytest.raises(OcimonError, match="OCIMON_MODEL_PROVIDER, which is not a setting"):
        ModelSettings.load()


@pytest.mark.parametrize(
    "line",
    [
        "#OCIMON_PROVIDER=off",
        "# Or write `OCIMON_PROVIDER=off`.",
        "# 止めるにはOCIMON_PROVIDER=off",
        "# AZURE_OPENAI_BASE_URL=x",
        "app.OPENAI_BASE_URL=x",
        "HELM='--set env.OPENAI_BASE_URL=x'",
        "JAVA_OPTS=-Dhttp_proxy=x",
        "BUILD='--build-arg HTTP_PROXY=x'",
    ],
)
def test_a_line_may_mention_a_setting(env_file, line):
    env_file.write_text(line, "utf-8")
    assert ModelSettings.load().provider is None


def test_other_programs_variables_are_let_be(env_file):
    others = ["OPENAI_API_KEY2", "COMPARTMENT_OCID", "FTP_PROXY", "AWS_REGION", "spring.port"]
    others += ["OCIR_REGION", "OIC_REGION", "OCI_REGIONS", "OPENAPI_BASE_URL", "OPENAI_BASE_URLS"]
    others += ["OPENAI_APIKEY", "OPENAI_BASEURL", "SSL_CERTFILE", "GO_PROXY", "COMMON_MODEL", "OCIMONITOR_ID"]
    env_file.write_text("".join(f"{name}=x\n" for name in others) + "OCIMON_ALLOW=a@example.com")
    assert list(AccessSettings.load().allow) == ["a@example.com"]
    assert not os.environ.keys() & others


def test_the_environment_wins_and_only_a_network_variable_may_be_empty(env_file):
    env_file.write_text("OCIMON_MODEL=file\nOCIMON_CALLS=constrained\nHTTPS_PROXY=file\nno_proxy=file")
    os.environ.pop("no_proxy", None)
    os.environ.update(ocimon_model="shell", OCIMON_CALLS="", https_proxy="shell", HTTPS_PROXY="", NO_PROXY="")
    settings = ModelSettings.load()
    assert (settings.model, settings.calls) == ("shell", "constrained")
    assert (os.environ["HTTPS_PROXY"], os.environ["NO_PROXY"]) == ("", "")


def test_a_folder_named_env_is_no_file_of_settings(env_file):
    env_file.mkdir()
    assert ModelSettings.load().provider is None


def test_the_list_of_names_is_current():
    assert generate.NAMES_FILE.read_text("utf-8") == generate.setting_names(), "run python docs/generate.py"
