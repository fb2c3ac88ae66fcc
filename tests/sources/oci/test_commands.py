"""The `ocimon` command as a process, against the stand-in."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ocimon.core.times import utc_now
from tests.stand_ins.oci import OSAKA, OciProcess, Vm
from tests.stand_ins.oci.tenancy import CLOUD_INIT

OVER_80 = ("call", "get_metrics", '{"metric_type": "cpu", "filter": "gt", "threshold": 80}')


@pytest.fixture
def ocimon(tmp_path):
    def command(oci, *arguments):
        environment = {**os.environ, **oci.environment, "HOME": str(tmp_path), "OCIMON_OCI_TIMEOUT": "3"}
        program = Path(sys.executable).with_name("ocimon")
        return subprocess.run([program, *arguments], env=environment, capture_output=True, text=True)

    return command


def test_a_partial_answer_succeeds_and_says_what_it_lacks(tenancy, ocimon, tmp_path):
    oci = tenancy(Vm("hot", 95), Vm("far", 95, region=OSAKA), clock=utc_now)
    oci.fail("drop", region=OSAKA)
    done = ocimon(oci, *OVER_80)
    result = json.loads(done.stdout)
    assert (done.returncode, [row["name"] for row in result["rows"]]) == (0, ["hot"])
    assert OSAKA in result["summary"]
    saved = b"".join(path.read_bytes() for path in tmp_path.rglob("*.parquet"))
    assert saved
    assert CLOUD_INIT.encode() not in saved + done.stdout.encode()


def test_reading_nothing_fails_with_cause_and_remedy(ocimon):
    with OciProcess("--size", 5, "--rate-limit", 0) as oci:
        oci.fail(404, operation="summarize")
        done = ocimon(oci, *OVER_80)
        assert oci.counts()["summarize"]
    assert (done.returncode, done.stdout) == (1, "")
    assert "Allow group ocimon to read metrics in tenancy" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_doctor_fails_on_a_missing_permission_and_prints_its_line(tenancy, ocimon):
    oci = tenancy(Vm("a"), clock=utc_now)
    oci.fail(404, operation="list_instances")
    done = ocimon(oci, "doctor")
    assert done.returncode == 1
    assert "Allow group ocimon to read instances in tenancy" in done.stdout


def test_the_doctor_blames_a_web_filter_and_prints_no_policy(tenancy, ocimon):
    oci = tenancy(Vm("a"), clock=utc_now)
    oci.fail("blocked")
    done = ocimon(oci, "doctor")
    assert done.returncode == 1
    assert done.stderr.startswith("ocimon: Failed: OCI connection. A proxy or web filter blocked")
    assert "Allow" not in done.stdout + done.stderr
