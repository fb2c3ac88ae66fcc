import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocimon.analysis.prices import load_prices
from ocimon.analysis.sizing import Demand, advise
from ocimon.analysis.standby import standby_sign
from ocimon.catalog.fleet import Resource
from ocimon.core.errors import OcimonError

E4, E5 = "VM.Standard.E4.Flex", "VM.Standard.E5.Flex"
OWN = f'[shapes]\n"{E4}" = {{ ocpu_hour = 0.02, gb_hour = 0.001 }}\n'


@settings(derandomize=True, deadline=None)
@given(st.floats(0, 100), st.floats(0, 1), st.floats(0, 100), st.integers(1, 64), st.integers(1, 64))
def test_advice_is_a_size_that_oci_allows_and_that_holds_the_peaks(cpu, steadiness, memory, ocpus, gb_each):
    gb = ocpus * gb_each
    advice = advise(
        Resource("id", "app", "", "", ocpus=ocpus, memory_gb=gb), Demand(840, cpu, cpu * steadiness, memory)
    )
    assert max(1, cpu / 100 * ocpus) <= advice.ocpus <= ocpus
    assert memory / 100 * gb <= advice.memory_gb <= gb
    assert 1 <= advice.memory_gb / advice.ocpus <= 64
    assert advice.ocpus % 1 == advice.memory_gb % 1 == 0


@pytest.mark.parametrize(
    "text",
    [
        OWN,
        "\ufeff" + OWN.replace("\n", "\r\n"),
        OWN.replace(E4, f" {E4.lower()} "),
        f'currency = " ｕｓｄ"\n{OWN}',
    ],
)
def test_a_file_overrides_only_the_shapes_that_it_names(tmp_path, text):
    (path := tmp_path / "prices.toml").write_bytes(text.encode())
    prices = load_prices(path)
    assert (prices.of(E4).ocpu_hour, prices.of(E5).ocpu_hour, prices.currency) == (0.02, 0.03, "USD")


@pytest.mark.parametrize(
    "shape", ["BM.GPU.A100-v2.8", "VM.Standard.E2.1.Micro", "VM.DenseIO.E5.Flex", "VM.Standard4.Ax.Flex"]
)
def test_any_shape_can_be_priced(tmp_path, shape):
    (path := tmp_path / "prices.toml").write_text(OWN.replace(E4, shape))
    assert load_prices(path).of(shape).ocpu_hour == 0.02


def test_dollars_are_never_mixed_with_another_currency(tmp_path):
    (path := tmp_path / "prices.toml").write_text(f'currency = "JPY"\n{OWN}')
    assert load_prices(path).of(E5) is None


@pytest.mark.parametrize(
    "text, cause",
    [
        (None, "No such file"),
        (OWN.replace("0.02", "0,02"), "line 2"),
        (OWN.replace("0.02", "-1"), "ocpu_hour"),
        (OWN.replace("gb_hour", "gb"), "gb_hour"),
        (OWN.replace(E4, "E4 Flex"), "E4 Flex is not"),
        (OWN.replace(f'"{E4}"', E4), "VM is not a shape's name in quotes"),
        (OWN.replace(".Flex", ""), "VM.Standard.E4 is no shape without .Flex"),
        (OWN.replace("Flex", "Felx"), "VM.Standard.E4.Felx seems to misspell Flex"),
        (OWN.replace("Standard.E4", "Standrd3"), "VM.Standrd3.Flex seems to misspell Standard"),
        (OWN.replace("Standard.E4", "Optimised3"), "misspell Optimized"),
        ("rate = 150", "rate needs its currency"),
        ('currency = "JPY"', "JPY needs a rate"),
        ('currency = "JPY"\nrate = 0', "rate: .*greater than 0"),
        ('currency = "JPY"\nrate = nan', "rate: .*finite"),
        (f'currency = "JPY"\n{OWN}rate = 150', "rate must stand above"),
        (OWN + OWN.splitlines()[1].lower(), "twice"),
    ],
)
def test_a_bad_price_file_is_refused_with_its_cause(tmp_path, text, cause):
    if text:
        (tmp_path / "prices.toml").write_text(text)
    with pytest.raises(OcimonError, match=cause):
        load_prices(tmp_path / "prices.toml")


def test_a_rate_converts_the_list_prices_but_not_the_files_own(tmp_path):
    own = '[shapes]\n"VM.Standard.A1.Flex" = { ocpu_hour = 1, gb_hour = 0.2 }'
    (path := tmp_path / "prices.toml").write_text(f'currency = "jpy"\nrate = 150\n{own}')
    prices = load_prices(path)
    arm = prices.of("VM.Standard.A1.Flex")
    assert (prices.currency, prices.of(E4).ocpu_hour, arm.ocpu_hour) == ("JPY", 3.75, 1)
    assert arm.free_ocpu_hours == 1500


def sign(name="app-01", compartment="prod", **tags):
    return standby_sign(Resource("id", name, "", "", compartment, tags=tags))


def test_a_standby_is_known_however_it_is_marked():
    names = (
        "db-standby-01 DBSTANDBY2 erp_Stand-By appDR01 ＤＲ－ｗｅｂ db-stby fail-over-1 DB待機系 災対サーバー"
    )
    names += " pg-secondary mysql-slave orclstby DRapp01 proddr01 ERPDRDB01 副系DB"
    assert {sign(name) for name in names.split()} == {"name"}
    tags = [
        {"role": "Standby"},
        {"Ops.Purpose": "Disaster Recovery"},
        {"env": "prod-dr"},
        {"failover": "true"},
        {"DR": ""},
        {"standby-for": "db-01"},
        {"役割": "スタンバイ"},
    ]
    assert {sign(**one) for one in tags} == {"tag"}
    assert sign(compartment="prod/dr") == "compartment"


def test_what_only_looks_like_a_standby_is_none():
    names = "drupal-01 address-api cdr-ingest hydra ADR-wiki standalone-1 spark-driver 予備校 no-standby"
    assert {sign(name) for name in names.split()} == {None}
    tags = [
        {"standby": "false"},
        {"DR": "No"},
        {"dr-role": "primary"},
        {"tier": "non-DR"},
        {"dr-tier": "gold", "SecondaryOwner": "platform"},
        {"待機系": "なし"},
        {"owner": "dr.who@example.com"},
        {"Oracle-Tags.CreatedBy": "dr-automation"},
    ]
    assert {sign(**one) for one in tags} == {None}
