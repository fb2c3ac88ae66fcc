"""What the docs show is what the product does."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from docs import generate
from ocimon.chat.assistant import Assistant
from ocimon.cli import app
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from tests.conftest import FakeClock

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
MANUAL = "\n".join(PAGES.values())
COMMANDS = sorted(
    set(re.findall(r"(?m)^(?:\$ )?(?:\.venv/bin/)?ocimon ((?:ask|call|report|doctor)\b.*)", MANUAL))
)
QUESTIONS = re.findall(r"(?m)^\| ([^|`]+) \| `(\w+)` \|$", MANUAL)
ASKED = sorted({shlex.split(command, comments=True)[-1] for command in COMMANDS if command.startswith("ask")})


def test_the_generated_pages_are_current():
    for path, text in generate.pages().items():
        assert PAGES[path] == text, "run python docs/generate.py"


def test_every_setting_that_is_mentioned_exists():
    documented = set(re.findall(r"OCIMON_\w+", generate.settings()))
    assert set(re.findall(r"OCIMON_[A-Z_]*[A-Z]\b", MANUAL)) <= documented


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[path]):
        linked = (path.parent / target).resolve() if target else path
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", PAGES[linked])
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


@pytest.mark.parametrize("command", COMMANDS)
def test_commands_run(command):
    name, *arguments = shlex.split(command, comments=True)
    outcome = CliRunner().invoke(app, [name, "--demo", *arguments], catch_exceptions=False)
    assert outcome.exit_code == 0
    assert outcome.stdout.strip()


@pytest.fixture(scope="module")
def assistant():
    clock = FakeClock()
    return Assistant(MetricsLayer(DemoSource(clock), clock))


@pytest.mark.parametrize(("question", "tool"), QUESTIONS)
def test_the_built_in_reader_answers_the_example_questions(assistant, question, tool):
    assert [result.tool for result in assistant.ask(question).results] == [tool]


@pytest.mark.parametrize("question", ASKED)
def test_no_question_in_a_command_is_declined(assistant, question):
    assert assistant.ask(question).results
