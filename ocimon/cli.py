"""This is the `ocimon` command. Each subcommand imports what it needs, so that `--help` is quick."""

import gettext
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfoNotFoundError

import click
from rich.console import Console
from rich.status import Status
from tzlocal import get_localzone

from ocimon.core import i18n
from ocimon.core.errors import InputError, OcimonError
from ocimon.core.i18n import ENGLISH, N_, Language, _, current_language, translate, using_language
from ocimon.core.input_limits import MAX_DIGITS, MAX_QUESTION, excerpt

if TYPE_CHECKING:
    from ocimon.tools.kit.result import Result
    from ocimon.tools.view import View

_PORTS = range(1, 65536)
_INTERRUPTED = 130


class _Commands(click.Group):
    """This group lists its commands as they are declared, and ends on Ctrl-C as shells expect."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)


app = _Commands(
    "ocimon",
    help=N_(
        "Live CPU and memory of an Oracle Cloud fleet.\n\nTimes are in this machine's zone; TZ names another."
    ),
)
_demo = click.option("--demo", is_flag=True, help=N_("Use the demo fleet instead of OCI."))
_japanese = click.option(
    "--japanese", "language", flag_value="ja", help=N_("Write it in Japanese, whatever the locale.")
)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) not in _PORTS:
        raise ValueError(_("A port is a number from {first} to {last}.", first=_PORTS[0], last=_PORTS[-1]))
    return int(text)


@app.command(help=N_("Start the dashboard."))
@_demo
@click.option("--host", default="127.0.0.1", show_default=True, help=N_("The address to listen on."))
@click.option("--port", default="8501", show_default=True, type=_port, metavar="PORT", help=N_("The port."))
def serve(demo: bool, host: str, port: int) -> None:
    from ocimon.server import startup

    with using_language(ENGLISH):  # Each viewer has a language of their own, and logs are in English.
        startup.serve(demo, host, port)


@app.command(help=N_("Answer a question in English or Japanese."))
@click.argument(
    "question", nargs=-1, required=True, help=N_("A question, or - for one per line of standard input.")
)
@_demo
@click.option("--json", "as_json", is_flag=True, help=N_("Print each answer as one line of JSON."))
@click.option("--explain", is_flag=True, help=N_("Add the model's commentary."))
def ask(question: tuple[str, ...], demo: bool, as_json: bool, explain: bool) -> None:
    from ocimon.chat.answer import Answer
    from ocimon.chat.assistant import Assistant
    from ocimon.metrics.layer import open_layer
    from ocimon.storage.team import with_mutes
    from ocimon.terminal import show_answer

    view, batch = _view(), question == ("-",)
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
                answer = Answer(
                    question=shown, answer=str(error), answered_by="built-in", language=view.language
                )
            if as_json:
                print(answer.model_dump_json(), flush=True)
            else:
                show_answer(answer, view.zone)
    if refusals:
        raise refusals[0]


@app.command(help=N_("Run one tool without a model, and print its result as JSON."))
@click.argument("tool", help=N_("A tool's name, such as get_metrics."))
@click.argument("arguments", metavar="[JSON]", default="{}", help=N_("Its arguments, as an object."))
@_demo
def call(tool: str, arguments: str, demo: bool) -> None:
    print(_run(tool, _json_object(arguments), demo, _view()).model_dump_json())


@app.command(help=N_("Print a hand-over note for the last shift, as Markdown."))
@_demo
@click.option("--window", help=N_("The shift, such as 12h or 'since 9'."))
@_japanese
def report(demo: bool, window: str | None, language: Language | None) -> None:
    from ocimon.terminal import printable

    print(printable(_run("handover", {"window": window}, demo, _view(language)).snippets[0].text))


@app.command(help=N_("Write the monthly capacity review as an Excel workbook, and print its path."))
@_demo
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path, readable=False),
    default=".",
    help=N_("The file, or a folder for one named by its date. Default: this folder."),
)
@click.option(
    "--total-by", default="", help=N_("A tag's key, or compartment. Default: the fleet's team tag.")
)
@click.option("--compartment", help=N_("Only this compartment, and those below it."))
@click.option("--region", help=N_("Only this region."))
@click.option("--tag", help=N_("Only instances with this tag, such as team=shop."))
@click.option(
    "--except", "excluded", multiple=True, help=N_("Leave this name or tag out of spend and advice.")
)
@click.option("--standbys", is_flag=True, help=N_("Advise on standbys too."))
@_japanese
def review(
    demo: bool,
    output: Path,
    total_by: str,
    excluded: tuple[str, ...],
    standbys: bool,
    language: Language | None,
    **filters: str | None,
) -> None:
    from ocimon.catalog.kinds import check_catalog
    from ocimon.metrics.layer import open_layer
    from ocimon.review.gather import gather
    from ocimon.review.workbook import workbook, workbook_name
    from ocimon.storage.team import with_mutes
    from ocimon.terminal import printable
    from ocimon.tools.registry import find_tool

    check_catalog()
    # A mistake is reported before the tenancy is read, which can take minutes.
    find_tool("rightsize").validate({**filters, "exclude": [*excluded]})
    if not (output.is_dir() or (output.suffix.lower() == ".xlsx" and output.parent.is_dir())):
        cause = _("{path} is neither a folder nor an .xlsx file in one.", path=output)
        raise InputError(cause, _("Correct --output, or make the folder."))
    view = _view(language)
    with open_layer(demo) as layer, _progress():
        snapshot, view = layer.snapshot(), with_mutes(view, layer)
        found = gather(snapshot, view, total_by=total_by, excluded=excluded, standbys=standbys, **filters)
    path = output / workbook_name(found.advice) if output.is_dir() else output
    try:
        path.write_bytes(workbook(found))
    except OSError as error:
        raise OcimonError(
            _("{path} could not be written: {error}.", path=path, error=error.strerror)
        ) from None
    print(printable(str(path)))
    if lacks := found.lacks:
        raise OcimonError(_("The workbook was written, but is incomplete."), "\n".join(lacks))


@app.command(
    help=N_("Check credentials, permissions, the model and the database, and print the fix for each failure.")
)
@_demo
def doctor(demo: bool) -> None:
    from ocimon.chat.assistant import Assistant
    from ocimon.doctor import checks
    from ocimon.metrics.layer import open_layer
    from ocimon.storage.team import database_check
    from ocimon.terminal import show_checks

    with open_layer(demo) as layer, _progress():
        found = [*checks(layer, Assistant(layer), _view().zone), database_check(layer)]
    show_checks(found)
    if failed := [check for check in found if check.status == "failed"]:
        names = _("Failed: {names}.", names=i18n.listed(check.name for check in failed))
        raise OcimonError(i18n.sentences(names, failed[0].detail), failed[0].remedy)


@app.command(help=N_("Serve the tools, read-only, to an MCP client on standard input and output."))
@_demo
def mcp(demo: bool) -> None:
    from ocimon.integrations import mcp
    from ocimon.metrics.layer import open_layer

    with using_language(ENGLISH), open_layer(demo) as layer:  # A model reads the results.
        mcp.serve(layer)


def main() -> None:
    _set_language(_locale_language())
    try:
        app()
    except OcimonError as error:
        from ocimon.terminal import printable

        sys.exit(printable(f"ocimon: {translate(error.cause)}\n{translate(error.remedy)}".strip()))


def _locale_language() -> Language:
    """As in GNU gettext, LANGUAGE lists languages in order of preference, and the C locale overrules it."""
    locale = os.getenv("LC_ALL") or os.getenv("LC_MESSAGES") or os.getenv("LANG") or ""
    preferred = locale if locale in ("C", "POSIX") else os.getenv("LANGUAGE") or locale
    return next(filter(None, map(i18n.language_of_locale, preferred.split(":"))), ENGLISH)


def _set_language(language: Language) -> None:
    i18n.set_language(language)
    # Click words its own headings and errors through gettext's default domain, which reads LANGUAGE.
    os.environ["LANGUAGE"] = language
    gettext.bindtextdomain(gettext.textdomain(), i18n.LOCALES)
    for command in (app, *app.commands.values()):
        command.help = command.short_help = command.help and _(command.help)
        for parameter in command.params:
            parameter.help = parameter.help and _(parameter.help)


def _run(tool: str, arguments: dict[str, Any], demo: bool, view: "View") -> "Result":
    from ocimon.catalog.kinds import check_catalog
    from ocimon.metrics.layer import open_layer
    from ocimon.storage.team import with_mutes
    from ocimon.tools.registry import find_tool, run

    check_catalog()
    find_tool(tool).validate(arguments)  # A typo is reported before any credentials are needed.
    with open_layer(demo) as layer, _progress():
        return run(tool, arguments, layer, with_mutes(view, layer))


def _view(language: Language | None = None) -> "View":
    from ocimon.tools.view import View

    try:
        return View(zone=get_localzone(), language=language or current_language())
    except (ZoneInfoNotFoundError, ValueError):
        raise OcimonError(_("The time zone is unknown."), _("Set TZ to a name such as Asia/Tokyo.")) from None


def _json_object(text: str) -> dict[str, Any]:
    remedy = _("Write '{example}'.", example='{"metric_type": "cpu"}')
    try:
        arguments = json.loads(text.strip() or "{}")
    except json.JSONDecodeError as error:
        raise InputError(_("The arguments are not JSON: {error}.", error=error), remedy) from None
    except RecursionError:
        raise InputError(_("The arguments are nested too deeply."), remedy) from None
    except ValueError:  # Python refuses to convert thousands of digits.
        raise InputError(
            _("A number is too large, and the limit is {limit} digits.", limit=MAX_DIGITS)
        ) from None
    if not isinstance(arguments, dict):
        raise InputError(_("The arguments must be a JSON object."), remedy)
    return arguments


def _input_lines() -> Iterator[str]:
    """Bytes that are not UTF-8 stay in their line, so that only that question is refused."""
    with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="surrogateescape", closefd=False) as lines:
        yield from lines


def _progress() -> Status:
    return Console(stderr=True).status(_("Reading…"))
