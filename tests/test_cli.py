"""The command as a script would use it. OCI's side of it is tested in tests/sources/oci."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ocimon.chat.answer import Answer
from ocimon.core.times import utc_now
from ocimon.terminal import show_answer


def ocimon(*arguments, stdin=b"", **environment):
    command = [Path(sys.executable).with_name("ocimon"), *arguments]
    done = subprocess.run(
        command, input=stdin, capture_output=True, env=os.environ | environment, timeout=120
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_call_prints_the_result_alone():
    code, out, err = ocimon("call", "--demo", "get_metrics", '{"metric_type": "cpu", "limit": 1}')
    result = json.loads(out)
    assert (code, err) == (0, "")
    assert {"tool", "arguments", "summary", "as_of", "query", "total", "rows", "no_data"} <= set(result)
    [row] = result["rows"]
    assert {"id", "name", "value", "timestamp"} <= set(row)
    assert row["name"] in result["summary"]


def test_a_batch_gives_one_answer_for_each_question_however_the_file_was_saved():
    lines = ["top 2 by CPU", "", "x" * 5000, "メモリーが３０％を超えるリソースは？ ", "Write me a poem"]
    code, out, err = ocimon("ask", "--demo", "--json", "-", stdin="\r\n".join(lines).encode("utf-8-sig"))
    top, too_long, japanese, declined = map(json.loads, out.splitlines())
    assert len(top["results"][0]["rows"]) == 2
    assert top["answered_by"] == "built-in"
    assert "limit" in too_long["answer"]
    assert japanese["results"][0]["arguments"] == {"metric_type": "memory", "filter": "gt", "threshold": 30}
    assert declined["results"] == []
    assert code == 1
    assert "limit" in err


def test_a_line_that_is_not_utf_8_is_refused_alone():
    code, out, _ = ocimon("ask", "--demo", "--json", "-", stdin=b"CPU of \x83\x65\ntop 2 by CPU\n")
    refused, top = map(json.loads, out.splitlines())
    assert "not UTF-8" in refused["answer"]
    assert (code, refused["results"], len(top["results"][0]["rows"])) == (1, [], 2)


@pytest.mark.parametrize(
    ("arguments", "environment", "cause"),
    [
        (["call", "get_metrics", '{"metric_type": "cpu"}'], {}, "--demo"),
        (["call", "get_metrics", "{cpu}"], {}, "not JSON"),
        (["call", "get_metrics", "[" * 5000 + "]" * 5000], {}, "nested too deeply"),
        (["call", "get_metrics", '{"limit": ' + "9" * 5000 + "}"], {}, "limit is 19 digits"),
        (["ask", "--demo", "CPU of テスト".encode("shift_jis")], {}, "not UTF-8"),
        (["call", "get_metric"], {}, "Did you mean get_metrics?"),
        (["call", "--demo", "get_history", '{"instances": "web01"}'], {}, "Did you mean web-01"),
        (["ask", "--demo", "CPU?"], {"OCIMON_CACHE_MB": "lots"}, "OCIMON_CACHE_MB"),
        (["report", "--demo"], {"TZ": "Mars/Olympus"}, "time zone"),
    ],
)
def test_a_failure_names_its_cause_without_a_traceback(arguments, environment, cause):
    code, out, err = ocimon(*arguments, **environment)
    assert (code, out) == (1, "")
    assert cause in err
    assert "Traceback" not in err


def test_a_name_cannot_drive_the_terminal(capsys):
    show_answer(Answer(question="", answer="[red]a\x1b[2Jb", answered_by="model"), utc_now().tzinfo)
    assert capsys.readouterr().out == "[red]a\N{REPLACEMENT CHARACTER}[2Jb\n"
