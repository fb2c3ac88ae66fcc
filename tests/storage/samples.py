from datetime import UTC, datetime, timedelta

from ocimon.catalog.fleet import Gap
from ocimon.chat.answer import Answer, Choice, Exchange
from ocimon.tools.kit.result import Band, Caveat, Chart, Column, Level, Mark, NoData, Result, Series, Snippet

ANA, BEN = "oncall@example.com", "dba@example.com"
AS_OF = datetime(2026, 6, 17, 5, 32, tzinfo=UTC)


def finding(severity=50.0, key="saturated/cpu", id="ocid1.instance.web"):
    return {"id": id, "name": "web-01", "label": "web-01", "key": key, "severity": severity}


def answer(question="CPUが80%を超えているのは？", name="web-01"):
    """It has one of everything that an answer can hold."""
    chart = Chart(
        title="CPU, mean per minute",
        unit="%",
        start=AS_OF - timedelta(minutes=2),
        end=AS_OF,
        times=[AS_OF - timedelta(minutes=1), AS_OF],
        series=[Series(label=name, id="ocid1.instance.web", values=[None, 93.4], peaks=[None, 99.0])],
        band=Band(label="fleet", low=[1, 2], middle=[20, 21], high=[60, 93.4]),
        levels=[Level(value=80, label="80%")],
        marks=[Mark(label="deploy", start=AS_OF)],
    )
    result = Result(
        tool="get_metrics",
        arguments={"metric_type": "cpu", "filter": "gt", "threshold": 80},
        summary="1 of 2 instances is over 80% CPU.",
        read_as="CPU > 80%, latest",
        as_of=AS_OF,
        query="CpuUtilization[1m].mean()",
        total=1,
        rows=[{"id": "ocid1.instance.web", "name": name, "label": name, "value": 93.4}],
        no_data=[NoData(id="ocid1.instance.db", name="db-02", label="db-02", reason="plugin off")],
        gaps=[Gap("ap-osaka-1", "", "It timed out.")],
        notes=["Osaka was not read."],
        columns=[
            Column(key="label", title="Instance"),
            Column(key="value", title="CPU", kind="number", unit="%"),
        ],
        charts=[chart],
        snippets=[Snippet(title="Command", language="bash", text="oci monitoring alarm list")],
    )
    return Answer(
        question=question,
        answer=result.summary,
        results=[result],
        answered_by="model",
        commentary="It is busy.",
        choices=[Choice(label="Memory", question="and memory?")],
        exchanges=[
            Exchange(sent="an earlier question", received="", input_tokens=9, output_tokens=2, seconds=1)
        ],
    )


def analysis(prose="It may be a leak."):
    """It features a chart and a table. Another result repeats that chart, and the last has its own."""

    def result(read_as, name, **changes):
        labels = {"read_as": read_as, "summary": f"Summary of {read_as}.", "snippets": []}
        return answer(name=name).results[0].model_copy(update=labels | changes)

    muted = Caveat(kind="muted", text="1 finding is muted.")
    return Answer(
        question="What changed?",
        answer="First fact.\nSecond fact.\n1 finding is muted.",
        results=[
            result("the repeat", "web-01"),
            result("the chart", "web-01"),
            result("the table", "db-01", charts=[]),
            result("the aside", "ci-01", caveats=[muted]),
        ],
        featured=[1, 2],
        answered_by="model",
        method="The model chose these facts.",
        commentary=prose,
        next_steps="Restart it.",
        background="Leaks grow.",
        choices=[Choice(label="Memory", question="and memory?")],
    )
