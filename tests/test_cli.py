"""The command as a script would use it. OCI's side of it is tested in tests/sources/oci."""

import json
import os
import re
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from ocimon.chat.answer import Answer
from ocimon.cli import app
from ocimon.core.times import utc_now
from ocimon.terminal import show_answer


def ocimon(*arguments, stdin=b"", **environment):
    command = [Path(sys.executable).with_name("ocimon"), *arguments]
    done = subprocess.run(
        command, input=stdin, capture_output=True, env=os.environ | environment, timeout=120
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def english_in(text):
    """This finds runs of English words. A name, an option or a command stands alone."""
    return re.findall(r"\b[A-Za-z][a-z]+ [a-z]{2,}\b", re.sub(r"ocimon \w+", "", text))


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


def test_ctrl_c_ends_a_batch_quietly():
    command = [Path(sys.executable).with_name("ocimon"), "ask", "--demo", "--json", "-"]
    pipe = subprocess.PIPE
    # A test run in the background would pass on that it ignores the signal.
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, preexec_fn=restore) as process:
        process.stdin.write(b"top 1 by CPU\n")
        process.stdin.flush()
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, b"")


def test_a_name_cannot_drive_the_terminal(capsys):
    show_answer(Answer(question="", answer="[red]a\x1b[2Jb", answered_by="model"), utc_now().tzinfo)
    assert capsys.readouterr().out == "[red]a\N{REPLACEMENT CHARACTER}[2Jb\n"


@pytest.mark.parametrize(
    ("locale", "heading"),
    [
        ({"LANG": "ja_JP.UTF-8"}, "使い方"),
        ({"LANG": "ja_JP.UTF-8", "LC_MESSAGES": "en_US.UTF-8"}, "Usage"),
        ({"LC_MESSAGES": "en_US.UTF-8", "LC_ALL": "ja_JP.UTF-8"}, "使い方"),
        ({"LC_ALL": "en_US.UTF-8", "LANGUAGE": "fr:ja:en"}, "使い方"),
        ({"LANG": "ja_JP.UTF-8", "LANGUAGE": "en:ja"}, "Usage"),
        ({"LC_ALL": "C", "LANGUAGE": "ja"}, "Usage"),
        ({"LANG": "fr_FR.UTF-8"}, "Usage"),
    ],
)
def test_the_locale_chooses_the_language(locale, heading):
    code, out, _ = ocimon("--help", **locale)
    assert (code, out.partition(":")[0]) == (0, heading)
    assert bool(english_in(out)) == (heading == "Usage")


@pytest.mark.parametrize("command", app.commands)
def test_help_in_japanese(command):
    code, out, _ = ocimon(command, "--help", LANGUAGE="ja")
    assert (code, english_in(out)) == (0, [])
    assert not re.search("Options|default|required", out)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask"], "次の引数を指定してください"),
        (["serv"], "候補: 'serve'"),
        (["serve", "--hort"], "候補: '--host', '--port'"),
        (["serve", "--port"], "値が必要です"),
        (["serve", "--port", "0"], "1から65535まで"),
        (["serve", "--demo=1"], "値は指定できません"),
        (["doctor", "a", "b"], "余分な引数"),
        (["call", "triage", "[]"], "JSON オブジェクト"),
        (["report", "--demo", "--window", "lunch"], "「lunch」は範囲が定まりません"),
    ],
)
def test_mistakes_in_japanese(arguments, cause):
    code, out, err = ocimon(*arguments, LANGUAGE="ja")
    assert (bool(code), out, english_in(err)) == (True, "", [])
    assert cause in err


@pytest.mark.parametrize("locale", ["en", "ja"])
def test_an_answer_and_its_labels_follow_the_question(locale):
    _, out, _ = ocimon("ask", "--demo", "-", stdin="top 1 by CPU\nCPU 上位1台".encode(), LANGUAGE=locale)
    english, japanese = out.split("Answered by the built-in reader, without a model.")
    assert "Read as: " in english
    assert "解釈: " in japanese
    assert japanese.endswith("モデルを使わず、内蔵パーサーが回答しました。\n")


def test_a_report_is_in_japanese_by_option_or_by_locale():
    _, by_option, _ = ocimon("report", "--demo", "--japanese")
    _, by_locale, _ = ocimon("report", "--demo", LANGUAGE="ja")
    assert "引き継ぎ" in by_option
    assert "引き継ぎ" in by_locale
