"""In this baseline the model calls a function, is handed its result, and writes the answer itself."""

import re

from benchmarks.evaluation.grading import unbacked_figures
from benchmarks.evaluation.questions import Question
from benchmarks.evaluation.truth import Truth
from ocimon.chat.answer import Answer
from ocimon.chat.model.client import ModelClient
from ocimon.chat.model.messages import ChatMessage, ModelError, ModelRequest, Step, ToolCall, compact
from ocimon.core.errors import InputError
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.kit.result import Result
from ocimon.tools.registry import TOOLS, run
from ocimon.tools.view import View

_INSTRUCTIONS = (
    "You answer questions about the CPU and memory of servers. Call get_metrics, then answer briefly."
)
_MAX_ROWS = 20
_MAX_STEPS = 3


def suits(question: Question, truth: Truth) -> bool:
    """These are lookups of a few instances, whose prose can be graded by the names in it."""
    simple = question.value and "," not in question.value and not (question.after or question.by)
    return bool(simple) and 1 <= len(truth.rows(question)) <= 5


def ask(question: str, connection: ModelClient, layer: MetricsLayer, view: View) -> Answer:
    """To be kind to a small context, it gets only the one tool that these questions need."""
    tool = TOOLS["get_metrics"]
    tools = [{"name": tool.name, "description": tool.description, "parameters": tool.schema()}]
    transcript = [ChatMessage("system", _INSTRUCTIONS), ChatMessage("user", question)]
    exchanges, results, prose = [], [], ""
    for _ in range(_MAX_STEPS):
        try:
            reply = connection.send(ModelRequest(transcript, tools, small=True), exchanges)
        except ModelError:
            break
        if not reply.calls:
            prose = reply.text
            break
        transcript.append(Step(reply, [_output(call, layer, view, results) for call in reply.calls]))
    return Answer(
        question=question,
        answer="",
        commentary=prose,
        results=results,
        answered_by="model",
        exchanges=exchanges,
    )


def _output(call: ToolCall, layer: MetricsLayer, view: View, results: list[Result]) -> str:
    try:
        results.append(result := run(call.name, call.arguments or {}, layer, view))
    except InputError as error:
        return str(error)
    rows = [{"name": row.get("name"), "value": round(row["value"], 1)} for row in result.rows[:_MAX_ROWS]]
    return compact({"total": result.total, "rows": rows})


def grade(question: Question, answer: Answer, truth: Truth, names: set[str]) -> str:
    """An answer is right if it rests on a result, names just the right instances and invents no figure."""
    prose = answer.commentary
    said = {name for name in names if re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", prose, re.ASCII)}
    unbacked = unbacked_figures(prose, question.ask, answer.results)
    if not (answer.results and prose) and not unbacked and all(name in question.ask for name in said):
        return "declined"
    return (
        "right" if answer.results and said == set(truth.rows(question)["name"]) and not unbacked else "wrong"
    )
