"""A metric is added in one file, and nothing outside a tool knows it by name."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import ocimon
from ocimon.tools.registry import TOOLS

ROOT = Path(__file__).parents[2]
ENTRIES = """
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
with serving([worker("fast-01", 20.0, 30.0), worker("slow-01", 10.0)]) as oci:
    layer = oci.layer
    fleet = layer.snapshot().fleet
    found = {
        "values": [
            [[row["name"], row["value"]] for row in run("get_metrics", jobs | more, layer).rows]
            for more in ({}, {"statistic": "mean", "window": "20d"})
        ],
        "calls": [read(q, fleet, View())[0].arguments for q in ("worst job rate", "完了ジョブが3未満")],
        "draft": run("draft_alarm", jobs | {"threshold": 2}, layer).summary,
        "help": TOOLS["get_metrics"].schema()["properties"]["metric_type"],
    }
with open_layer(demo=True) as demo:
    found["demo"] = run("get_history", jobs | {"instances": ["db-01"]}, demo, View(language="ja")).summary
print(json.dumps(found))
"""


def test_one_entry_adds_a_metric_everywhere(tmp_path):
    copy = shutil.copytree(Path(ocimon.__file__).parent, tmp_path / "ocimon")
    with (copy / "catalog" / "instance.toml").open("a", encoding="utf-8") as catalogue:
        catalogue.write(ENTRIES)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, ROOT)))}
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)

    # Six samples a minute make a tenth of each sample a second, and the lowest is the worst.
    assert found["values"] == 2 * [[["slow-01", 1], ["fast-01", 5]]]
    assert found["calls"] == [
        {"metric_type": "jobs", "order": "asc", "limit": 1},
        {"metric_type": "jobs", "filter": "lt", "threshold": 3},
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
    assert sorted(tool.role for tool in TOOLS.values() if tool.role) == ["history", "inventory", "values"]
