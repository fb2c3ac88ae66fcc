"""The command line and the integrations read the dashboard's mutes, and never make or hide its database."""

import json
import os
import subprocess

import pytest

from ocimon.core.times import DAY, utc_now
from ocimon.integrations.langchain import tools
from ocimon.metrics.layer import open_layer
from ocimon.storage.store import Store, StoreSettings
from ocimon.tools.registry import run
from tests.browser.driving import SERVE

RENDER = '{"instances": ["render-01"]}'


@pytest.fixture
def database(tmp_path, monkeypatch):
    path = tmp_path / "data" / "team.db"
    monkeypatch.setenv("OCIMON_DATABASE_URL", f"sqlite:///{path}")
    return path


def ocimon(*arguments):
    return subprocess.run([*SERVE[:-1], *arguments, "--demo"], env=os.environ, capture_output=True, text=True)


def test_a_mute_made_on_a_page_holds_for_a_question_and_an_agent(database):
    with Store("demo", StoreSettings.load()) as store, open_layer(demo=True) as layer:
        store.mute("oncall", run("triage", json.loads(RENDER), layer).rows, "Rendering", utc_now() + DAY)
    answer = ocimon("ask", "What needs attention?").stdout
    assert "1 finding is muted." in answer
    assert answer.count("render-01") == answer.count(": Rendering") == 1
    triage = next(tool for tool in tools(demo=True) if tool.name == "triage")
    told = json.loads(triage.invoke(json.loads(RENDER)))
    assert (told["rows"], told["muted"][0]["author"]) == ([], "oncall")


def test_a_database_that_is_missing_is_named_and_not_made(database):
    [caveat] = json.loads(ocimon("call", "triage", RENDER).stdout)["caveats"]
    assert f"no database at {database}" in caveat["remedy"]
    assert not database.parent.exists()


def test_a_corrupt_database_fails_the_doctor_and_no_answer(database):
    database.parent.mkdir()
    database.write_text("not a database" * 100)
    called, doctor = ocimon("call", "triage", RENDER), ocimon("doctor")
    assert (json.loads(called.stdout)["total"], called.stderr) == (1, "")
    assert doctor.returncode == 1
    assert f"FAIL  Database: {database} could not be read" in doctor.stdout
