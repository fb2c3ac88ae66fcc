"""The `ocimon` command. Each subcommand imports what it needs, so that `--help` is quick."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import ZoneInfoNotFoundError

import typer
from rich.console import Console
from tzlocal import get_localzone

from ocimon.core.errors import InputError, OcimonError
from ocimon.core.input_limits import MAX_DIGITS, MAX_QUESTION, excerpt

if TYPE_CHECKING:
    from ocimon.tools.kit.result import Result
    from ocimon.tools.view import View

app = typer.Typer(
    help="Live CPU and memory of an Oracle Cloud fleet. Times are in this machine's zone; TZ names another.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Demo = Annotated[bool, typer.Option("--demo", help="Use the demo fleet instead of OCI.")]


@app.command()
def serve(
    demo: Demo = False,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8501,
) -> None:
    """Start the dashboard."""
    from ocimon.server import startup as server

    server.serve(demo, host, port)


@app.command()
def ask(
    question: Annotated[
        list[str], typer.Argument(help="A question, or - for one per line of standard input.")
    ],
    demo: Demo = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print each answer as one line of JSON.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add the model's commentary.")] = False,
) -> None:
    """Answer a question in English or Japanese."""
    from ocimon.chat.answer import Answer
    from ocimon.chat.assistant import Assistant
    from ocimon.metrics.layer import open_layer
    from ocimon.storage.team import with_mutes
    from ocimon.terminal import show_answer

    view, batch = _view(), question == ["-"]
    refusals = []
    with open_layer(demo) as layer:
        assistant, view = Assistant(layer), with_mutes(view, layer)
        for line in filter(str.strip, _input_lines()) if batch else [" ".join(question)]:
            try:
                with _progress():
                    answer = assistant.ask(line.strip(), view=view, explain=explain)
            except InputError as error:
                if not batch:
                    raise
                # One bad line neither ends the batch nor shifts the answers after it.
                refusals.append(error)
                shown = excerpt(line.strip(), MAX_QUESTION)
                answer = Answer(question=shown, answer=str(error), answered_by="built-in")
            if as_json:
                print(answer.model_dump_json(), flush=True)
            else:
                show_answer(answer, view.zone)
    if refusals:
        raise refusals[0]


@app.command()
def call(
    tool: Annotated[str, typer.Argument(help="A tool's name, such as get_metrics.")],
    arguments: Annotated[str, typer.Argument(metavar="[JSON]", help="Its arguments, as an object.")] = "{}",
    demo: Demo = False,
) -> None:
    """Run one tool without a model, and print its result as JSON."""
    print(_run(tool, _json_object(arguments), demo, _view()).model_dump_json())


@app.command()
def report(
    demo: Demo = False,
    window: Annotated[str | None, typer.Option(help="The shift, such as 12h or 'since 9'.")] = None,
    japanese: Annotated[bool, typer.Option("--japanese", help="Write it in Japanese.")] = False,
) -> None:
    """Print a hand-over note for the last shift, as Markdown."""
    from ocimon.terminal import printable

    print(printable(_run("handover", {"window": window}, demo, _view(japanese)).snippets[0].text))


@app.command()
def doctor(demo: Demo = False) -> None:
    """Check credentials, permissions, the model and the database, and print the fix for each failure."""
    from ocimon.chat.assistant import Assistant
    from ocimon.doctor import checks
    from ocimon.metrics.layer import open_layer
    from ocimon.storage.team import database_check
    from ocimon.terminal import show_checks

    with open_layer(demo) as layer, _progress():
        found = [*checks(layer, Assistant(layer), _view().zone), database_check(layer)]
    show_checks(found)
    if failed := [check for check in found if check.status == "failed"]:
        names = ", ".join(check.name for check in failed)
        raise OcimonError(f"Failed: {names}. {failed[0].detail}", failed[0].remedy)


@app.command()
def mcp(demo: Demo = False) -> None:
    """Serve the tools, read-only, to an MCP client on standard input and output."""
    from ocimon.integrations import mcp
    from ocimon.metrics.layer import open_layer

    with open_layer(demo) as layer:
        mcp.serve(layer)


def main() -> None:
    try:
        app()
    except OcimonError as error:
        from ocimon.terminal import printable

        sys.exit(printable(f"ocimon: {error.cause}\n{error.remedy}".strip()))


def _run(tool: str, arguments: dict[str, Any], demo: bool, view: "View") -> "Result":
    from ocimon.metrics.layer import open_layer
    from ocimon.storage.team import with_mutes
    from ocimon.tools.registry import find_tool, run

    find_tool(tool).validate(arguments)  # A typo is reported before any credentials are needed.
    with open_layer(demo) as layer, _progress():
        return run(tool, arguments, layer, with_mutes(view, layer))


def _view(japanese: bool = False) -> "View":
    from ocimon.tools.view import View

    try:
        return View(zone=get_localzone(), language="ja" if japanese else "en")
    except (ZoneInfoNotFoundError, ValueError):
        raise OcimonError("The time zone is unknown.", "Set TZ to a name such as Asia/Tokyo.") from None


def _json_object(text: str) -> dict[str, Any]:
    remedy = """Write '{"metric_type": "cpu"}'."""
    try:
        arguments = json.loads(text.strip() or "{}")
    except json.JSONDecodeError as error:
        raise InputError(f"The arguments are not JSON: {error}.", remedy) from None
    except RecursionError:
        raise InputError("The arguments are nested too deeply.", remedy) from None
    except ValueError:  # Python refuses to convert thousands of digits.
        raise InputError(f"A number is too large, and the limit is {MAX_DIGITS} digits.") from None
    if not isinstance(arguments, dict):
        raise InputError("The arguments must be a JSON object.", remedy)
    return arguments


def _input_lines() -> Iterator[str]:
    """Bytes that are not UTF-8 stay in their line, so that only that question is refused."""
    with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="surrogateescape", closefd=False) as lines:
        yield from lines


@contextmanager
def _progress() -> Iterator[None]:
    with Console(stderr=True).status("Reading…"):
        yield
