"""This module stores one tenancy's conversations, shared links, mutes and decisions, and tokens spent."""

import logging
import re
import secrets
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, fields, replace
from datetime import UTC, date, datetime, tzinfo
from typing import Any, Self

from pydantic import Field, SecretStr, TypeAdapter, ValidationError
from sqlalchemy import ColumnElement, Connection, Table, bindparam, select

from ocimon.catalog.mute import Mute
from ocimon.chat.answer import Answer
from ocimon.core.data_folder import data_file
from ocimon.core.errors import InputError
from ocimon.core.i18n import _, translate
from ocimon.core.settings import Settings
from ocimon.core.times import DAY, HOUR, Clock, is_recent, utc_now
from ocimon.storage.database import DEFAULT_FILE, Database, DatabaseUnavailable
from ocimon.storage.decisions import Decisions
from ocimon.storage.heartbeat import Heartbeat, end_beats
from ocimon.storage.markdown import transcript
from ocimon.storage.records import (
    AwaitedAnswer,
    Entry,
    MissingAnswer,
    Share,
    SharedView,
    read_answer,
    read_body,
)
from ocimon.storage.retention import GRACE, purge
from ocimon.storage.steady_clock import SteadyClock, advance_steady_clock, read_steady_clock
from ocimon.storage.tables import answers, heartbeats, mutes, shares, spending, stamps
from ocimon.storage.text import MAX_REASON, one_line
from ocimon.tools.kit.result import Row

log = logging.getLogger(__name__)

_UPKEEP_SECONDS = 3
_MUTE = TypeAdapter(Mute)
_ID = re.compile(r"[0-9a-f]{32}")


class StoreSettings(Settings):
    database_url: SecretStr | None = Field(
        None,
        description="Where conversations, shared links, mutes and decisions are kept, such as "
        "`postgresql://user:password@host/ocimon`. Default: a SQLite file in the user's data folder.",
    )
    retention_days: int = Field(
        365,
        ge=0,
        le=36_500,
        description="Days that a conversation is kept after its last question, and a shared link after "
        "it was made. 0 keeps them for ever.",
    )

    @property
    def is_in_use(self) -> bool:
        """A database is in use if it is named, or if the dashboard has made the default one."""
        return self.database_url is not None or data_file(DEFAULT_FILE).exists()


def tenancy_of(source: object) -> str:
    """What is stored is kept apart for each tenancy, and for the demo."""
    return getattr(source, "tenancy_id", "demo")


def new_id() -> str:
    return secrets.token_hex(16)


class Store:
    """Many threads may share a Store. A call that needs the database can raise DatabaseUnavailable."""

    def __init__(
        self, tenancy: str, settings: StoreSettings, clock: Clock = utc_now, timeout: float = 4
    ) -> None:
        url = settings.database_url
        self._database = Database(url.get_secret_value() if url else None, timeout)
        self.decisions = Decisions(self._database, tenancy, clock)
        self._tenancy = tenancy
        self._retention = settings.retention_days * DAY
        self._clock = clock
        self._steady = SteadyClock(clock())
        self._mutes: list[Mute] = []
        self._damaged_mutes = 0
        self._spent: dict[str, tuple[date, int]] = {}
        self._heartbeat = Heartbeat()
        self._purged = datetime.min.replace(tzinfo=UTC)
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        self.upkeep()
        threading.Thread(target=self._upkeep_loop, name="store", daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closed.set()
        if self.problem:
            self._database.recover(self._purge)
        if unanswered := self._heartbeat.own.copy():
            # The next server then knows at once that they are lost.
            self._heartbeat.own.clear()
            with suppress(DatabaseUnavailable):
                self._database.write(lambda connection: end_beats(connection, unanswered))
        self._database.close()

    @property
    def problem(self) -> str:
        """This says why saving has stopped, and is empty while it works."""
        return translate(self._database.problem)

    def conversations(self, user: str) -> list[Entry]:
        """The latest comes first, and each is titled with its first question."""
        query = select(*answers.c["conversation", "title", "created"]).order_by(answers.c.position)
        entries: dict[str, Entry] = {}
        for key, title, created in self._rows(query.where(self._owned_by(answers, user))):
            first = entries.pop(key, Entry(key, title, created))
            entries[key] = replace(first, updated=created or first.updated)
        return list(reversed(entries.values()))

    def open(self, user: str, conversation: str) -> list[Answer]:
        """Another user's conversation is empty. A DamagedAnswer stands for each unreadable answer."""
        return self._answers(self._in_conversation(user, conversation))

    def expect(self, user: str, conversation: str, question: str) -> AwaitedAnswer:
        """This saves a question that is yet to be answered, if it can. End it with `append` or `withdraw`."""
        missing = MissingAnswer.to(question, new_id())
        row = self._row(user, missing) | {"id": missing.row_id, "conversation": one_line(conversation)}

        def work(connection: Connection) -> None:
            self._insert_stamped(connection, answers, row)
            self._heartbeat.beat(connection)

        self._heartbeat.own.add(missing.row_id)
        with suppress(DatabaseUnavailable):
            self._database.write(work)
        return missing.awaited()

    def outcome(self, user: str, awaited: AwaitedAnswer) -> Answer | None:
        """This reads what stands in the answer's place by now, which is None if it was withdrawn."""
        return next(iter(self._answers(self._in_place_of(user, awaited))), None)

    def append(
        self, user: str, conversation: str, answer: Answer, awaited: AwaitedAnswer | None = None
    ) -> None:
        """If the database fails, this does not raise: the answer waits to be saved, and `problem` says so."""
        key = awaited.row_id if awaited else new_id()
        row = self._row(user, answer) | {"id": key, "conversation": one_line(conversation)}

        def work(connection: Connection) -> None:
            if not connection.execute(answers.update().filter_by(id=key).values(body=row["body"])).rowcount:
                self._insert_stamped(connection, answers, row)
            end_beats(connection, [key])

        self._heartbeat.own.discard(key)
        self._database.write_or_keep(work)

    def withdraw(self, user: str, missing: MissingAnswer) -> None:
        """This forgets a question that will get no answer, and outlasts a failure as `append` does."""
        place = self._in_place_of(user, missing)

        def work(connection: Connection) -> None:
            # A server that was given up on may have answered after all.
            if isinstance(
                read_body(connection.scalar(select(answers.c.body).where(place)) or ""), MissingAnswer
            ):
                connection.execute(answers.delete().where(place))
            end_beats(connection, [missing.row_id])

        self._heartbeat.own.discard(missing.row_id)
        self._database.write_or_keep(work)

    def revise(self, user: str, conversation: str, old: Answer, new: Answer) -> None:
        """This puts `new` in the place of `old`, and outlasts a failure as `append` does."""
        query = select(answers.c.id, answers.c.body).where(self._in_conversation(user, conversation))
        wanted = old.model_dump_json()

        def work(connection: Connection) -> None:
            for key, body in connection.execute(query.order_by(answers.c.position.desc())).all():
                # Read back first: an earlier release may have written fewer fields.
                if (stored := read_body(body)) and stored.model_dump_json() == wanted:
                    change = answers.update().where(answers.c.id == key).values(body=new.model_dump_json())
                    connection.execute(change)
                    return

        self._database.write_or_keep(work)

    def delete(self, user: str, conversation: str) -> None:
        self._delete(answers, self._in_conversation(user, conversation))

    def export(self, user: str, conversation: str, zone: tzinfo = UTC) -> str:
        return transcript(self.open(user, conversation), zone)

    def share(self, user: str, content: Answer | SharedView) -> str:
        """This keeps a copy, and returns the id by which any user can open it."""
        if isinstance(content, Answer):
            # What was sent to the model holds the rest of the conversation, which stays private.
            content = content.model_copy(update={"exchanges": []})
        row = self._row(user, content)
        self._database.write(lambda connection: self._insert_stamped(connection, shares, row))
        return str(row["id"])

    def open_share(self, share_id: str) -> Share:
        share_id = share_id.strip().lower()
        if not _ID.fullmatch(share_id):
            remedy = _("Ask its sender to copy all of it again.")
            raise InputError(_("This link is damaged or cut short."), remedy)
        rows = self._rows(shares.select().filter_by(tenancy=self._tenancy, id=share_id))
        remedy = _("Ask its sender for a new one.")
        if not rows:
            cause = _("This link leads nowhere: it was revoked, has expired or is mistyped.")
            raise InputError(cause, remedy)
        [row] = rows
        if row.created is None or (content := read_body(row.body)) is None:
            raise InputError(_("What this link shared is damaged in the database."), remedy)
        return Share(row.id, row.author, row.created, content)

    def shares(self, user: str) -> list[Entry]:
        query = select(shares.c.id, shares.c.title, shares.c.created).where(self._owned_by(shares, user))
        return [Entry(*row) for row in self._rows(query.order_by(shares.c.created.desc()))]

    def revoke(self, user: str, share_id: str) -> None:
        if not self._delete(shares, self._owned_by(shares, user), shares.c.id == one_line(share_id)):
            raise InputError(_("You have no such link."), _("Only its author can revoke one."))

    def mute(self, user: str, rows: Sequence[Row], reason: str, until: datetime) -> None:
        """The findings of these triage rows are muted for everybody: all of them, or none."""
        reason = one_line(reason)
        if not 0 < len(reason) <= MAX_REASON:
            raise InputError(_("A mute needs a reason, of at most {limit} characters.", limit=MAX_REASON))
        if until <= self._clock():
            raise InputError(_("A mute must expire in the future."))
        # It is stored in steady time, so that it lasts as long as was meant if the clock is wrong.
        until += self._database.write(self._advance).shift
        new = [
            Mute(row["id"] or "", row["key"], one_line(row["label"]), row["severity"], reason, user, until)
            for row in rows
        ]
        self._replace_mutes(new, new)

    def unmute(self, instance_id: str | None, key: str) -> None:
        """Every mute on this finding is lifted."""
        self._replace_mutes([mute for mute in self._mutes if mute.is_on(instance_id or "", key)], [])

    def mutes(self) -> list[Mute]:
        """The mutes in force come from memory, so that no chart waits for the database."""
        now = self._clock()
        return [mute for mute in self._mutes if mute.until > now]

    def read_once(self) -> Self:
        """This reads the mutes and the decisions, for a process that keeps no store open."""
        self._database.read_and_close(self._load)
        return self

    def spend(self, tokens: int) -> None:
        key, day = new_id(), self._today()
        with self._lock:
            self._spent[key] = (day, tokens)
        row = {"id": key, "day": day, "tokens": tokens}
        self._database.write_or_keep(lambda connection: _insert_once(connection, spending, row))

    def tokens_today(self) -> int:
        """The day is UTC's. Tokens are counted in memory too, so the limit holds without the database."""
        today = self._today()
        with self._lock:
            self._spent = {key: spent for key, spent in self._spent.items() if abs(today - spent[0]) <= GRACE}
            return sum(tokens for day, tokens in self._spent.values() if day == today)

    def upkeep(self) -> None:
        """This looks for a lost database, applies the retention, and keeps in touch with other servers."""
        if self.problem or not is_recent(self._purged, self._clock(), HOUR):
            self._purged = self._clock()
            self._database.recover(self._purge)
        with suppress(DatabaseUnavailable):
            self._database.read(self._load)
            self._database.read(self._heartbeat.listen)
            if self._heartbeat.own or self._heartbeat.silent:
                self._database.write(self._heartbeat.beat)

    def _upkeep_loop(self) -> None:
        while not self._closed.wait(_UPKEEP_SECONDS):
            try:
                self.upkeep()
            except Exception:
                # Without this thread, saving would never resume.
                log.exception("The store's upkeep failed")

    def _load(self, connection: Connection) -> None:
        self._steady = read_steady_clock(connection, self._clock())
        self._load_mutes(connection)
        self.decisions.load(connection)
        today = self._today()
        query = select(spending.c.id, spending.c.tokens).where(spending.c.day == today)
        spent = connection.execute(query).all()
        with self._lock:
            self._spent |= {key: (today, tokens) for key, tokens in spent if isinstance(tokens, int)}

    def _load_mutes(self, connection: Connection) -> None:
        columns = select(*(mutes.c[field.name].label(field.name) for field in fields(Mute)))
        query = columns.where(mutes.c.tenancy == self._tenancy).order_by(mutes.c.until)
        rows, valid = connection.execute(query).all(), []
        for row in rows:
            with suppress(ValidationError):
                valid.append(_MUTE.validate_python(row._asdict()))
        self._mutes = [replace(mute, until=mute.until - self._steady.shift) for mute in valid]
        if (damaged := len(rows) - len(valid)) > self._damaged_mutes:
            log.warning("A stored mute is damaged, so its finding shows. Muting it again replaces it.")
        self._damaged_mutes = damaged

    def _advance(self, connection: Connection) -> SteadyClock:
        self._steady = advance_steady_clock(connection, self._clock())
        return self._steady

    def _purge(self, connection: Connection) -> None:
        purge(connection, self._tenancy, self._retention, self._clock())

    def _replace_mutes(self, old: Sequence[Mute], new: Sequence[Mute]) -> None:
        delete = mutes.delete().filter_by(tenancy=self._tenancy)
        delete = delete.filter_by(instance_id=bindparam("of"), key=bindparam("on"))

        def work(connection: Connection) -> None:
            if old:
                connection.execute(delete, [{"of": mute.instance_id, "on": mute.key} for mute in old])
            if new:
                connection.execute(mutes.insert().values(tenancy=self._tenancy), list(map(asdict, new)))

        self._database.write(work)
        self._database.read(self._load)

    def _delete(self, table: Table, *conditions: ColumnElement[bool]) -> int:
        statement = table.delete().where(*conditions)
        return self._database.write(lambda connection: connection.execute(statement).rowcount)

    def _answers(self, condition: ColumnElement[bool]) -> list[Answer]:
        query = select(answers.c.title, answers.c.body, heartbeats.c.id)
        query = query.outerjoin(heartbeats, heartbeats.c.id == answers.c.id)
        found = []
        for title, body, beating in self._rows(query.where(condition).order_by(answers.c.position)):
            answer = read_answer(title, body)
            if isinstance(answer, MissingAnswer) and beating and beating not in self._heartbeat.silent:
                answer = answer.awaited()
            found.append(answer)
        return found

    def _rows(self, query: Any) -> Sequence[Any]:
        return self._database.read(lambda connection: connection.execute(query).all())

    def _insert_stamped(self, connection: Connection, table: Table, row: dict[str, Any]) -> None:
        _insert_once(connection, stamps, {"id": row["id"], "written": self._advance(connection).now})
        _insert_once(connection, table, row)

    def _row(self, user: str, content: Answer | SharedView) -> dict[str, object]:
        title = content.question if isinstance(content, Answer) else content.title
        kept = {"title": one_line(title), "body": content.model_dump_json()}
        return {"id": new_id(), "tenancy": self._tenancy, "author": user, "created": self._clock(), **kept}

    def _owned_by(self, table: Table, user: str) -> ColumnElement[bool]:
        return (table.c.tenancy == self._tenancy) & (table.c.author == user)

    def _in_conversation(self, user: str, conversation: str) -> ColumnElement[bool]:
        return self._owned_by(answers, user) & (answers.c.conversation == one_line(conversation))

    def _in_place_of(self, user: str, missing: MissingAnswer) -> ColumnElement[bool]:
        return self._owned_by(answers, user) & (answers.c.id == missing.row_id)

    def _today(self) -> date:
        return self._steady.day(self._clock())


def _insert_once(connection: Connection, table: Table, row: dict[str, Any]) -> None:
    if connection.scalar(select(table.c.id).where(table.c.id == row["id"])) is None:
        connection.execute(table.insert().values(row))
