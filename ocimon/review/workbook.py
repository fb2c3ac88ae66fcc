"""This module lays a whole review out as the sheets of one workbook."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from ocimon.catalog.decision import Decision, subject_of
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, pgettext, sentences, using_language
from ocimon.core.times import clock_time
from ocimon.review.decided import CHOICES, lapsed, subject_title, verdict_title
from ocimon.review.gather import Review
from ocimon.review.headline import amounts, unpriced
from ocimon.review.spreadsheet import Sheet, Table, to_xlsx
from ocimon.tools.kit.export import file_name, total_row
from ocimon.tools.kit.result import Column, Result, Row, iso
from ocimon.tools.kit.selection import tag_value

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_OCID = Column(key="id", title="OCID")


def workbook_name(advice: Result) -> str:
    return file_name(advice, "ocimon-review", "xlsx")


def workbook(review: Review) -> bytes:
    with using_language(review.view.language):
        sheets = [
            _summary(review),
            Sheet(_("Spend by team"), _table(review.teams)),
            Sheet(pgettext("heading", "Advice"), _advice(review)),
            Sheet(_("Decisions"), _decisions(review)),
            Sheet(_("Left out"), _left_out(review)),
            Sheet(_("Failover"), _failover(review.failover)),
            Sheet(_("What runs out"), _table(review.memory)),
            Sheet(_("Notes"), _notes(review)),
        ]
        return to_xlsx(sheets, review.view.zone)


def _parts(review: Review) -> dict[str, Result | OcimonError]:
    return {
        pgettext("heading", "Advice"): review.advice,
        _("Failover"): review.failover,
        _("What runs out"): review.memory,
    }


def _results(review: Review) -> Iterator[tuple[str, Result]]:
    return ((title, part) for title, part in _parts(review).items() if isinstance(part, Result))


def _summary(review: Review) -> Sheet:
    advice = review.advice
    currency = advice.totals.get("currency", "")
    columns = [
        Column(key="title", title=_("Capacity review")),
        _money("monthly", _("{currency} a month", currency=currency)),
        _money("yearly", _("{currency} a year", currency=currency)),
        Column(key="instances", title=pgettext("count", "Instances"), kind="number", decimals=0),
        Column(key="remark", title=_("Note")),
    ]
    rows = [asdict(amount) | {"yearly": amount.yearly} for amount in amounts(advice)]
    rows[0]["remark"] = unpriced(advice)
    remarks = [
        (_("Data as of"), clock_time(advice.as_of, review.view.zone)),
        (_("Scope"), review.scope or _("the whole fleet")),
        *((title, _sentence(part)) for title, part in _parts(review).items()),
    ]
    if isinstance(review.decisions, OcimonError):
        remarks.append((_("Decisions"), _sentence(review.decisions)))
    remarks += [(_("Note"), note) for note in advice.notes]
    return Sheet(pgettext("sheet", "Summary"), Table(columns, rows), remarks)


def _sentence(part: Result | OcimonError) -> str:
    return part.summary if isinstance(part, Result) else sentences(_("This could not be read."), str(part))


def _only(part: Result | OcimonError) -> Table:
    """A sheet with no rows says why, so that a failure cannot pass for an all-clear."""
    return Table([Column(key="text", title=_("Result"))], [{"text": _sentence(part)}])


def _table(part: Result | OcimonError) -> Table:
    if isinstance(part, OcimonError) or not (part.rows and part.columns):
        return _only(part)
    about = [column for column in (*_places(), _OCID) if any(row.get(column.key) for row in part.rows)]
    return Table([*part.columns, *about], part.rows, total_row(part))


def _places() -> list[Column]:
    return [Column(key="compartment", title=_("Compartment")), Column(key="region", title=_("Region"))]


def _failover(part: Result | OcimonError) -> Table:
    """The peak is a number beside its unit, where a page words the two together."""
    table = _table(part)
    peak = [
        Column(key="peak", title=_("Peak"), kind="number", decimals=2),
        Column(key="unit", title=_("Unit")),
    ]
    columns = [new for old in table.columns for new in (peak if old.key == "peak_used" else [old])]
    return replace(table, columns=columns)


def _advice(review: Review) -> Table:
    advice = review.advice
    if not advice.rows:
        return _only(advice)
    currency, tag = advice.totals["currency"], review.teams.arguments.get("group_tag")
    columns = [
        *(column for column in advice.columns if column.key not in ("working", "decided")),
        _money("yearly_saving", _("Saving ({currency} a year)", currency=currency)),
        *_decision_columns(),
        *([Column(key="team", title=tag)] if tag else []),
        _money("present_cost", _("Spend ({currency} a month)", currency=currency)),
        *_places(),
        Column(key="pool", title=_("Pool")),
        Column(key="shape", title=_("Shape")),
        *(column for column in advice.columns if column.key == "working"),
        _OCID,
    ]
    decisions = [] if isinstance(review.decisions, OcimonError) else review.decisions
    decided, rows = {one.key: _decision_cells(one) for one in decisions}, []
    for row in advice.rows:
        instance = review.fleet.instances.get(row["id"])
        team = tag_value(instance, tag) if instance and tag else None
        rows.append(row | decided.get(row["key"], {}) | {"team": team, "present_cost": row["monthly_cost"]})
    return Table(columns, rows, total_row(advice.model_copy(update={"columns": columns})))


def _decisions(review: Review) -> Table:
    if isinstance(review.decisions, OcimonError):
        return _only(review.decisions)
    over = lapsed(review.decisions, review.advice, review.fleet)
    rows = [
        _decision_cells(one)
        | {
            "label": subject_title(one.key, one.label),
            "advice": verdict_title(one.key),
            "id": subject_of(one.key),
        }
        | {"note": over.get(one.key)}
        for one in review.decisions
    ]
    about = [Column(key="label", title=_("Name")), Column(key="advice", title=_("Advice"))]
    return Table([*about, *_decision_columns(), Column(key="note", title=_("Note")), _OCID], rows)


def _decision_columns() -> list[Column]:
    return [
        Column(key="choice", title=_("Decision")),
        Column(key="reason", title=_("Reason")),
        Column(key="author", title=_("Decided by")),
        Column(key="made", title=_("Decided at"), kind="time"),
    ]


def _decision_cells(one: Decision) -> Row:
    return {
        "choice": _(CHOICES[one.choice]),
        "reason": one.reason,
        "author": one.author,
        "made": iso(one.made),
    }


def _left_out(review: Review) -> Table:
    rows = [
        {"part": title, "how": how, **entry.model_dump()}
        for title, result in _results(review)
        for how, entries in ((_("Left out"), result.left_out), (_("No data"), result.no_data))
        for entry in entries
    ]
    titles = {"label": _("Name"), "part": _("Sheet"), "how": _("State"), "reason": _("Reason")}
    return Table([*(Column(key=key, title=title) for key, title in titles.items()), _OCID], rows)


def _notes(review: Review) -> Table:
    rows = [
        {"part": title, "text": text}
        for title, result in _results(review)
        for text in (*_limits(result), *result.notes, _("Read as: {query}", query=result.read_as))
    ]
    return Table([Column(key="part", title=_("Sheet")), Column(key="text", title=_("Note"))], rows)


def _limits(result: Result) -> Sequence[str]:
    return [sentences(caveat.text, caveat.remedy) for caveat in result.caveats]


def _money(key: str, title: str) -> Column:
    return Column(key=key, title=title, kind="number", decimals=2)
