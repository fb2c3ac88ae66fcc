import os
from unittest.mock import patch

import pytest

from docs import generate
from ocimon.access import AccessSettings
from ocimon.chat.providers import ModelSettings, choose_provider
from ocimon.errors import OcimonError
from ocimon.limits import LimitSettings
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
        ("OCIMON_PROVIDR", "OCIMON_PROVIDER"),
        ("OCIMON-PROVIDERS", "OCIMON_PROVIDER"),
        ("OICMON_PROVIDER", "OCIMON_PROVIDER"),
        ("OPENAI_BASE_ULR", "OPENAI_BASE_URL"),
        ("compartmentid", "COMPARTMENT_ID"),
        ("HTTPS_PORXY", "HTTPS_PROXY"),
    ],
)
def test_a_misspelt_name_is_refused_whichever_settings_are_read(env_file, name, meant):
    env_file.write_text(f"# Mine\n{name}=off")
    with pytest.raises(OcimonError, match=rf"Line 2 of \.env sets {name.upper()}.* {meant}\."):
        LimitSettings.load()


def test_other_programs_variables_are_let_be(env_file):
    others = ["OPENAI_API_KEY2", "COMPARTMENT_OCID", "FTP_PROXY", "AWS_REGION", "spring.port"]
    env_file.write_text("".join(f"{name}=x\n" for name in others) + "OCIMON_ALLOW=a@example.com")
    assert list(AccessSettings.load().allow) == ["a@example.com"]
    assert not os.environ.keys() & others


def test_the_environment_wins_unless_it_is_empty(env_file):
    env_file.write_text("OCIMON_MODEL=file\nOCIMON_CALLS=constrained\nHTTPS_PROXY=file\nno_proxy=file")
    os.environ.pop("no_proxy", None)
    os.environ.update(ocimon_model="shell", OCIMON_CALLS="", https_proxy="shell", HTTPS_PROXY="", NO_PROXY="")
    settings = ModelSettings.load()
    assert (settings.model, settings.calls) == ("shell", "constrained")
    assert (os.environ["HTTPS_PROXY"], os.environ["NO_PROXY"]) == ("", "file")


def test_a_folder_named_env_is_no_file_of_settings(env_file):
    env_file.mkdir()
    assert ModelSettings.load().provider is None


def test_the_list_of_names_is_current():
    assert generate.NAMES_FILE.read_text("utf-8") == generate.setting_names(), "run python docs/generate.py"
