"""What the analyses and the alarm tools show a Japanese reader holds no English."""

import re

import pytest

from ocimon.catalog.mute import Mute
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import using_language
from ocimon.core.times import DAY, HOUR
from ocimon.tools.kit.export import cell
from ocimon.tools.view import View
from tests.stand_ins.oci import AlarmRule, Vm
from tests.tools.stories import NOW, serving, signal, since

JAPANESE = View(language="ja")
NAMES = {"CPU", "OCI", "OCPU", "OCID", "GB", "UTC", "USD", "Oracle", "Kubernetes", "Terraform", "oci", "TOML"}
IDENTIFIERS = re.compile(r"OCIMON_PRICES|UTF-8|VNIC")


def english_in(*texts):
    return set(re.findall("[A-Za-z]{2,}", IDENTIFIERS.sub("", " ".join(texts)))) - NAMES


@pytest.fixture(scope="module")
def oci():
    def vm(name, **more):
        return Vm(name, **{"cpu": 20, "memory": 30, "compartment": "本番", **more})

    fleet = [
        vm("飽和", cpu=signal(20, since(2 * HOUR, 99))),
        vm("満杯", memory=signal(40, since(2 * HOUR, 98))),
        vm("段差", memory=signal(20, since(3 * HOUR, 70))),
        vm("無音", cpu=signal(20, since(HOUR, float("nan")))),
        vm("収束", cpu=signal(20, (5 * HOUR, 4 * HOUR, 99))),
        vm("漏れ", memory=lambda seconds: (80 + (seconds - NOW.timestamp()) / 3600).clip(20)),
        vm("遊休", cpu=1, memory=5, ocpus=8, memory_gb=64),
        vm("新品", created=NOW - DAY),
    ]
    alarms = [AlarmRule("高負荷", compartment="本番", firing={fleet[0].id: NOW - HOUR})]
    with serving(fleet, alarms=alarms) as oci:
        yield oci


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("triage", {}),
        ("triage", {"end": "3h ago"}),
        ("handover", {}),
        ("forecast_memory", {}),
        ("rightsize", {}),
        ("rightsize", {"instances": "遊休"}),
        ("list_alarms", {}),
        ("list_alarms", {"state": "all"}),
        ("draft_alarm", {"threshold": 90}),
    ],
)
def test_a_result_holds_no_english(oci, tool, arguments):
    result = oci.ask(tool, JAPANESE, **arguments)
    columns = [column for column in result.columns if column.key not in ("condition", "region")]
    with using_language("ja"):
        cells = [cell(row, column) for row in result.rows for column in columns]
    assert cells
    assert not english_in(
        *(result.summary, result.read_as, *result.notes, *cells),
        *(missing.reason for missing in result.no_data),
        *(part.title for part in (*result.columns, *result.charts, *result.snippets)),
        *(part.label for chart in result.charts for part in (*chart.levels, *chart.marks)),
        *(snippet.text for snippet in result.snippets if snippet.language == "markdown"),
    )


def test_a_mute_made_in_english_holds_in_japanese(oci):
    row = oci.ask("triage", instances="段差").rows[0]
    mute = Mute(row["id"], row["key"], row["label"], row["severity"], "既知", "佐藤", NOW + DAY)
    result = oci.ask("triage", View(language="ja", mutes=lambda: [mute]), instances="段差")
    assert (result.rows, [one.key for one in result.muted]) == ([], ["step/memory"])
    assert not english_in(result.summary, result.muted[0].text, result.muted[0].finding)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "ファイルが存在しません"),
        ('currency = "円"\n[shapes]', "3文字"),
        ('[shapes]\n"E4 Flex" = { ocpu_hour = 1, gb_hour = 1 }', "シェイプ名ではありません"),
    ],
)
def test_a_bad_price_file_is_explained_in_japanese(oci, tmp_path, monkeypatch, text, cause):
    if text:
        (tmp_path / "prices.toml").write_text(text, "utf-8")
    monkeypatch.setenv("OCIMON_PRICES", str(tmp_path / "prices.toml"))
    with using_language("ja"), pytest.raises(OcimonError, match=f"価格ファイル.*{cause}"):
        oci.ask("rightsize", JAPANESE)
