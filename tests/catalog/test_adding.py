"""A metric is added in one file, and nothing outside a tool knows it by name."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

import ocimon
from ocimon.tools.kit.tool import Role
from ocimon.tools.registry import TOOLS

ROOT = Path(__file__).parents[2]
ENTRY = """
[metrics.jobs]
namespace = "batch"
oci_name = "JobsDone"
type = "count"
unit = "ops/s"
bad = "low"
combine = "sum"
titles = { en = "finished jobs", ja = "完了ジョブ" }
words = ["job rate"]
demo_peak = 40
"""
PROGRAM = """
import json
from ocimon.chat.reader.read import read
from ocimon.metrics.layer import open_layer
from ocimon.tools.registry import TOOLS, run
from ocimon.tools.view import View
from tests.stand_ins.oci import Vm
from tests.tools.stories import serving

def worker(name, *per_sample):
    return Vm(name, custom={("batch", None): {"JobsDone": list(per_sample)}})

jobs = {"metric_type": "jobs"}
questions = ["worst job rate", "完了ジョブが3未満", "alert me if job rate hits 2"]
with serving([worker("fast-01", 20.0, 30.0), worker("slow-01", 10.0)]) as oci:
    layer = oci.layer
    fleet = layer.snapshot().fleet
    found = {
        "values": [
            [[row["name"], row["value"]] for row in run("get_metrics", jobs | more, layer).rows]
            for more in ({}, {"statistic": "mean", "window": "20d"})
        ],
        "calls": [read(q, fleet, View())[0].arguments for q in questions],
        "draft": run("draft_alarm", jobs | {"threshold": 2}, layer).summary,
        "help": TOOLS["get_metrics"].schema()["properties"]["metric_type"],
    }
with open_layer(demo=True) as demo:
    found["demo"] = run("get_history", jobs | {"instances": ["db-01"]}, demo, View(language="ja")).summary
print(json.dumps(found))
"""


def run_with(entry, program, folder):
    copy = shutil.copytree(Path(ocimon.__file__).parent, folder / "ocimon")
    with (copy / "catalog" / "instance.toml").open("a", encoding="utf-8") as catalogue:
        catalogue.write(entry)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (folder, ROOT)))}
    return subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("unit =", "units =", "units: Extra inputs"),
        ('"ops/s"', '"ns"', "unit: Input should be"),
        ('oci_name = "JobsDone"', "", "oci_name: Field required"),
        ("JobsDone", "jobs done", "oci_name: String should match"),
        ("job rate", "job(s rate", "words: String should match"),
        ("ja =", "jp =", "titles needs en"),
        ("demo_peak = 40", "live = true", "must be a percentage"),
        ("demo_peak = 40", 'fallback = "hypervisor_cpu"', "same oci_name"),
    ],
)
def test_a_mistake_in_an_entry_is_named(tmp_path, right, wrong, named):
    error = run_with(ENTRY.replace(right, wrong), "import ocimon.catalog.metric", tmp_path).stderr
    assert "[metrics.jobs] in instance.toml is invalid" in error
    assert named in error


def test_one_entry_adds_a_metric_everywhere(tmp_path):
    done = run_with(ENTRY, PROGRAM, tmp_path)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)

    # Six samples a minute make a tenth of each sample a second, and the lowest is the worst.
    assert found["values"] == 2 * [[["slow-01", 1], ["fast-01", 5]]]
    assert found["calls"] == [
        {"metric_type": "jobs", "order": "asc", "limit": 1},
        {"metric_type": "jobs", "filter": "lt", "threshold": 3},
        {"metric_type": "jobs", "filter": "le", "threshold": 2},
    ]
    assert "finished jobs < 2 ops/s" in found["draft"]
    assert "on 1 of 2 instances" in found["draft"]
    assert "jobs" in found["help"]["enum"]
    assert "jobs: ops/s" in found["help"]["description"]
    assert found["demo"].startswith("db-01 の完了ジョブは")


def test_the_chat_knows_no_tool_by_name():
    files = [*ROOT.glob("ocimon/chat/**/*.py"), ROOT / "ocimon/locales/words.toml"]
    assert not {
        path.name: names for path in files if (names := re.findall("|".join(TOOLS), path.read_text("utf-8")))
    }


def test_a_tool_outranks_only_tools_and_each_role_has_one():
    assert {name for tool in TOOLS.values() for name in tool.outranks} <= TOOLS.keys()
    assert sorted(tool.role for tool in TOOLS.values() if tool.role) == sorted(get_args(Role))
