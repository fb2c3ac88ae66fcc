import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocimon.analysis.prices import load_prices
from ocimon.analysis.sizing import Demand, advise
from ocimon.core.errors import OcimonError

E4, E5 = "VM.Standard.E4.Flex", "VM.Standard.E5.Flex"
OWN = f'[shapes]\n"{E4}" = {{ ocpu_hour = 0.02, gb_hour = 0.001 }}\n'


@settings(derandomize=True, deadline=None)
@given(st.floats(0, 100), st.floats(0, 100), st.integers(1, 64), st.integers(1, 64))
def test_advice_is_a_size_that_oci_allows_and_that_holds_the_peaks(cpu, memory, ocpus, gb_each):
    gb = ocpus * gb_each
    advice = advise(Demand(840, cpu, memory, 0, 0, False), ocpus, gb)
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
        (OWN.replace(E4, "BM.Standard2.52"), "BM.Standard2.52 is not"),
        (OWN + OWN.splitlines()[1].lower(), "twice"),
    ],
)
def test_a_bad_price_file_is_refused_with_its_cause(tmp_path, text, cause):
    if text:
        (tmp_path / "prices.toml").write_text(text)
    with pytest.raises(OcimonError, match=cause):
        load_prices(tmp_path / "prices.toml")
