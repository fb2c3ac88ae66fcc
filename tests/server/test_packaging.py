import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.browser.driving import running_server
from tests.stand_ins.viewer import Viewer

ROOT = Path(__file__).parents[2]


def test_the_wheel_serves_the_demo_from_an_empty_folder(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    site, empty = tmp_path / "site", tmp_path / "empty"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    dashboard = site / "ocimon" / "dashboard"
    assert sorted(path.name for path in site.iterdir() if path.suffix != ".dist-info") == ["ocimon"]
    assert (site / "ocimon/locales/ja/LC_MESSAGES/messages.mo").is_file()
    assert [path.name for path in (dashboard / ".streamlit").iterdir()] == ["config.toml"]
    assert {page.name for page in dashboard.glob("pages/*")} == {
        page.name for page in ROOT.glob("pages/*.py")
    }

    empty.mkdir()
    with (
        running_server(empty, "--demo", environment={"PYTHONPATH": str(site)}) as server,
        Viewer(server.url) as viewer,
    ):
        assert viewer.wait(lambda: len(viewer.elements("vega_lite_chart")) >= 2)
        assert viewer.session.main_script_path == str(dashboard / "app.py")
        assert viewer.session.HasField("custom_theme")


def test_requirements_pins_what_pyproject_asks_for_and_nothing_but_versions():
    lines = [
        line for line in (ROOT / "requirements.txt").read_text().splitlines() if not line.startswith("#")
    ]
    pins = [re.fullmatch(r"([\w.-]+)==([\w.]+)( ; .+)?", line).group(1, 2) for line in lines]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, project["dependencies"]):
        versions = [version for name, version in pins if name == canonicalize_name(wanted.name)]
        assert versions and all(version in wanted.specifier for version in versions), f"make pin: {wanted}"
