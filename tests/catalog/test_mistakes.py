"""A mistake in the user's catalogue is reported with its file, its table and its cause."""

import os

import pytest
from click.testing import CliRunner

from ocimon.catalog.loading import load
from ocimon.cli import app
from ocimon.core.errors import OcimonError
from ocimon.metrics.layer import open_layer
from tests.catalog.test_adding import ENTRY

KIND = """
[kinds.nlb]
search_type = "networkloadbalancer"
titles = { en = "network load balancer" }

[kinds.nlb.metrics.flows]
namespace = "oci_nlb"
oci_name = "NewConnections"
titles = { en = "flows" }
"""


@pytest.fixture
def own(tmp_path):
    return tmp_path / "own.toml"


def error_of(path, text=None):
    if text is not None:
        path.write_text(text, "utf-8")
    with pytest.raises(OcimonError) as raised:
        load(path)
    assert f"{path} (OCIMON_CATALOG)" in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("unit =", "units =", "no field units. Did you mean unit?"),
        ('"ops/s"', '"ns"', "unit: Input should be"),
        ('"ops/s"', '"%"', "a percentage must be a gauge"),
        ('oci_name = "JobsDone"', "", "oci_name: Field required"),
        ("JobsDone", "jobs done", "oci_name: write OCI's name"),
        ("job rate", "job(s rate", "words: write each in quotes"),
        ("job rate", 30 * "(a|b)", "at most 200 words"),
        ("job rate", "(Ｔop|best)", '"top" already means something'),
        ("finished jobs", "average", '"average" already means something'),
        ("finished jobs", "two\\nlines", "titles: write one line"),
        ("ja =", "jp =", "titles needs en"),
        ("demo_peak = 40", "live = true", "only for built-in metrics"),
        ("demo_peak = 40", "trouble_at = 5", "not for metrics of instances"),
        ("demo_peak = 40", "watch_collapse = true", "watch_collapse is not for instances"),
        ("demo_peak = 40", 'fallback = "hypervisor_cpu"', "same oci_name"),
        ("demo_peak = 40", 'kind = "mysql"', "no field kind"),
        ("demo_peak = 40", "custom = false", "no field custom"),
        ("demo_peak = 40", "demo_peak = nan", "finite"),
        ("demo_peak = 40", "[kinds.instance.metrics.jobs]" + ENTRY.partition("]")[2], "given twice"),
    ],
)
def test_a_mistake_in_an_entry_is_named(own, right, wrong, named):
    error = error_of(own, ENTRY.replace(right, wrong))
    assert error.startswith("[metrics.jobs] in ")
    assert named in error


@pytest.mark.parametrize(
    ("text", "table", "named"),
    [
        (ENTRY.replace("jobs]", "cpu]"), "metrics.cpu", "built in"),
        (ENTRY.replace("jobs]", "Jobs]"), "metrics.Jobs", "invalid: the table's name must"),
        (ENTRY.replace("jobs]", "name]"), "metrics.name", "a column of every table"),
        (
            ENTRY.replace("jobs]", "latency]"),
            "metrics.latency",
            'load_balancer has this key with the unit "ms"',
        ),
        (ENTRY.replace("metrics.", "metric."), "metric", "Did you mean metrics?"),
        (ENTRY.replace(".jobs", ""), "metrics", "such as [metrics.example]"),
        (ENTRY.replace("[metrics.jobs]", "[[metrics.jobs]]"), "metrics", "needs a table"),
        (
            ENTRY.replace("[metrics", "[kinds.loadbalancer.metrics"),
            "kinds.loadbalancer",
            "mean load_balancer?",
        ),
        (KIND.replace("nlb", "mysql"), "kinds.mysql", "only metrics can be added"),
        (KIND.replace("networkload", "Load"), "kinds.nlb", "load_balancer already has this search_type"),
        (KIND.partition("\n\n")[0], "kinds.nlb", "needs a metric"),
        (KIND.replace("\n\n", '\ngrant = "manage all"\n'), "kinds.nlb", "grant: write inspect or read"),
        (KIND.replace("\n\n", '\nwords = ["region"]\n'), "kinds.nlb", '"region" already means'),
        (KIND + 'unit = "%"\ntrouble_at = 900', "kinds.nlb.metrics.flows", "must be from 0 to 100"),
        (KIND + 'unit = "%"\ntrouble_at = -1', "kinds.nlb.metrics.flows", "must be from 0 to 100"),
        (KIND + "[namespaces.oci_nlb]", "kinds.nlb.metrics.flows", "only those of instances"),
        (ENTRY + "[namespaces.bach]", "namespaces.bach", "Did you mean batch?"),
    ],
)
def test_a_misplaced_table_is_named(own, text, table, named):
    error = error_of(own, text)
    assert error.startswith(f"[{table}] in ")
    assert named in error


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda path: None, "No such file"),
        (os.mkdir, "not an ordinary file"),
        (os.mkfifo, "not an ordinary file"),
        (lambda path: path.write_text(ENTRY, "utf-16"), "not UTF-8"),
        (lambda path: path.write_text(200_000 * "#"), "larger than 100 kB"),
        (lambda path: path.write_text("a = " + 50_000 * "["), "nested too deeply"),
        (lambda path: path.write_text("a = " + 5_000 * "9"), "digits"),
        (lambda path: path.write_text("\n[metrics.a]\nunit = %"), "line 3"),
    ],
)
def test_a_file_that_is_no_catalogue_is_refused(own, make, named):
    make(own)
    assert named in error_of(own)


def test_a_file_from_windows_without_japanese_is_taken(own):
    own.write_text(KIND + ENTRY.replace("[metrics", "[kinds.instance.metrics"), "utf-8-sig", newline="\r\n")
    kinds = load(own).kinds
    assert kinds["nlb"].metrics["flows"].titles == {"en": "flows", "ja": "flows"}
    assert kinds["instance"].metrics["jobs"].oci_name == "JobsDone"


@pytest.mark.parametrize("command", ["serve", "doctor", "report", "mcp", "ask cpu", "call triage"])
def test_no_command_runs_with_a_broken_catalogue(own, monkeypatch, command):
    own.write_text(ENTRY.replace("unit =", "units ="), "utf-8")
    monkeypatch.setenv("OCIMON_CATALOG", str(own))
    with pytest.raises(OcimonError, match="no field units"):
        CliRunner().invoke(app, [*command.split(), "--demo"], catch_exceptions=False)


def test_a_catalogue_that_is_set_after_the_import_is_not_ignored(own, monkeypatch):
    own.write_text(ENTRY, "utf-8")
    monkeypatch.setenv("OCIMON_CATALOG", str(own))
    with pytest.raises(OcimonError, match="before importing"):
        open_layer(demo=True)
