"""One tenancy's conversations, shared links and mutes, and the model tokens spent."""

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
from ocimon.core.settings import Settings
from ocimon.core.times import DAY, HOUR, Clock, is_recent, utc_now
from ocimon.storage.bodies import exportable, read_answer, read_body
from ocimon.storage.database import DEFAULT_FILE, Database, Unavailable
from ocimon.storage.markdown import transcript
from ocimon.storage.records import Entry, Share, SharedView
from ocimon.storage.retention import GRACE, purge
from ocimon.storage.tables import answers, mutes, shares, spending, stamps
from ocimon.storage.timeline import Timeline, advance_timeline, read_timeline
from ocimon.tools.kit.result import Row

log = logging.getLogger(__name__)

MAX_REASON = 500
_UPKEEP_SECONDS = 3
_MUTE = TypeAdapter(Mute)
_ID = re.compile(r"[0-9a-f]{32}")


class StoreSettings(Settings):
    database_url: SecretStr | None = Field(
        None,
        description="Where conversations, shared links and mutes are kept, such as "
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
        """Whether a database is named, or the dashboard has made the default one."""
        return self.database_url is not None or data_file(DEFAULT_FILE).exists()


def tenancy_of(source: object) -> str:
    """What is stored is kept apart for each tenancy, and for the demo."""
    return getattr(source, "tenancy_id", "demo")


def new_id() -> str:
    return secrets.token_hex(16)


class Store:
    """Safe to call from many threads. A call that needs the database raises Unavailable without it."""

    def __init__(
        self, tenancy: str, settings: StoreSettings, clock: Clock = utc_now, patience: float = 4
    ) -> None:
        url = settings.database_url
        self._database = Database(url.get_secret_value() if url else None, patience)
        self._tenancy = tenancy
        self._retention = settings.retention_days * DAY
        self._clock = clock
        self._timeline = Timeline(clock())
        self._mutes: list[Mute] = []
        self._damaged_mutes = 0
        self._spent: dict[str, tuple[date, int]] = {}
        self._purged = datetime.min.replace(tzinfo=UTC)
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        self.upkeep()
        threading.Thread(target=self._keep_up, name="store", daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closed.set()
        if self.problem:
            self._database.recover(self._purge)
        self._database.close()

    @property
    def problem(self) -> str:
        """Why saving has stopped. Empty while it works."""
        return self._database.problem

    def conversations(self, user: str) -> list[Entry]:
        """The latest first, each titled with its first question."""
        query = select(answers.c.conversation, answers.c.title, answers.c.created)
        entries: dict[str, Entry] = {}
        for key, title, created in self._rows(
            query.where(self._own(answers, user)).order_by(answers.c.position)
        ):
            first = entries.pop(key, Entry(key, title, created))
            entries[key] = replace(first, updated=created or first.updated)
        return list(reversed(entries.values()))

    def open(self, user: str, conversation: str) -> list[Answer]:
        """Empty unless it is this user's. A DamagedAnswer stands for each that cannot be read."""
        query = select(answers.c.title, answers.c.body).where(self._in(user, conversation))
        return [read_answer(*row) for row in self._rows(query.order_by(answers.c.position))]

    def append(self, user: str, conversation: str, answer: Answer) -> None:
        """Never raises for the database's sake: `problem` then says that the answer waits to be saved."""
        row = self._row(user, answer) | {"conversation": _line(conversation)}
        self._database.write_or_keep(lambda connection: self._insert_stamped(connection, answers, row))

    def revise(self, user: str, conversation: str, old: Answer, new: Answer) -> None:
        """Puts `new` in the place of `old`, on the terms of `append`."""
        query = select(answers.c.id, answers.c.body).where(self._in(user, conversation))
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
        self._execute(answers.delete().where(self._in(user, conversation)))

    def export(self, user: str, conversation: str, zone: tzinfo = UTC) -> str:
        return transcript([exportable(answer) for answer in self.open(user, conversation)], zone)

    def share(self, user: str, content: Answer | SharedView) -> str:
        """Keeps a copy that anyone let in can open by the id returned."""
        if isinstance(content, Answer):
            # What was sent to the model holds the rest of the conversation, which stays private.
            content = content.model_copy(update={"exchanges": [], "choices": []})
        row = self._row(user, content)
        self._database.write(lambda connection: self._insert_stamped(connection, shares, row))
        return str(row["id"])

    def open_share(self, share_id: str) -> Share:
        share_id = share_id.strip().lower()
        if not _ID.fullmatch(share_id):
            raise InputError("This link is damaged or cut short.", "Ask its sender to copy all of it again.")
        query = shares.select().where(shares.c.tenancy == self._tenancy, shares.c.id == share_id)
        row = self._database.read(lambda connection: connection.execute(query).first())
        if row is None:
            raise InputError(
                "This link leads nowhere: it was revoked, has expired or is mistyped.",
                "Ask its sender for a new one.",
            )
        if row.created is None or (content := read_body(row.body)) is None:
            raise InputError(
                "What this link shared is damaged in the database.", "Ask its sender for a new one."
            )
        return Share(row.id, row.author, row.created, content)

    def shares(self, user: str) -> list[Entry]:
        query = select(shares.c.id, shares.c.title, shares.c.created).where(self._own(shares, user))
        return [Entry(*row) for row in self._rows(query.order_by(shares.c.created.desc()))]

    def revoke(self, user: str, share_id: str) -> None:
        if not self._execute(shares.delete().where(self._own(shares, user), shares.c.id == _line(share_id))):
            raise InputError("You have no such link.", "Only its author can revoke one.")

    def mute(self, user: str, rows: Sequence[Row], reason: str, until: datetime) -> None:
        """The findings of these triage rows are muted for everybody: all of them, or none."""
        reason = _line(reason)
        if not 0 < len(reason) <= MAX_REASON:
            raise InputError(f"A mute needs a reason, of at most {MAX_REASON} characters.")
        if until <= self._clock():
            raise InputError("A mute must expire in the future.")
        # It is stored on the timeline, so that it lasts as long as was meant if the clock is wrong.
        until += self._database.write(self._advance).shift
        new = [
            Mute(row["id"] or "", row["key"], _line(row["label"]), row["severity"], reason, user, until)
            for row in rows
        ]
        self._replace_mutes(new, new)

    def unmute(self, instance_id: str | None, key: str) -> None:
        """Every mute on this finding is lifted."""
        self._replace_mutes([mute for mute in self._mutes if mute.is_on(instance_id or "", key)], [])

    def mutes(self) -> list[Mute]:
        """Those in force. From memory, so that no chart waits for the database."""
        now = self._clock()
        return [mute for mute in self._mutes if mute.until > now]

    def read_mutes(self) -> list[Mute]:
        """Those in force, from the database. This is for a process that does not keep the store open."""
        self._database.read_and_close(self._recall)
        return self.mutes()

    def spend(self, tokens: int) -> None:
        key, day = new_id(), self._today()
        with self._lock:
            self._spent[key] = (day, tokens)
        row = {"id": key, "day": day, "tokens": tokens}
        self._database.write_or_keep(lambda connection: _insert_once(connection, spending, row))

    def tokens_today(self) -> int:
        """By UTC. Counted in memory too, so that the limit holds without the database."""
        today = self._today()
        with self._lock:
            self._spent = {key: spent for key, spent in self._spent.items() if abs(today - spent[0]) <= GRACE}
            return sum(tokens for day, tokens in self._spent.values() if day == today)

    def upkeep(self) -> None:
        """Looks for a lost database, applies the retention, and reads what other servers have written."""
        if self.problem or not is_recent(self._purged, self._clock(), HOUR):
            self._purged = self._clock()
            self._database.recover(self._purge)
        with suppress(Unavailable):
            self._database.read(self._recall)

    def _keep_up(self) -> None:
        while not self._closed.wait(_UPKEEP_SECONDS):
            try:
                self.upkeep()
            except Exception:
                # Without this thread, saving would never resume.
                log.exception("The store's upkeep failed")

    def _recall(self, connection: Connection) -> None:
        self._timeline = read_timeline(connection, self._clock())
        self._recall_mutes(connection)
        today = self._today()
        query = select(spending.c.id, spending.c.tokens).where(spending.c.day == today)
        spent = connection.execute(query).all()
        with self._lock:
            self._spent |= {key: (today, tokens) for key, tokens in spent if isinstance(tokens, int)}

    def _recall_mutes(self, connection: Connection) -> None:
        columns = select(*(mutes.c[field.name].label(field.name) for field in fields(Mute)))
        query = columns.where(mutes.c.tenancy == self._tenancy).order_by(mutes.c.until)
        rows, sound = connection.execute(query).all(), []
        for row in rows:
            with suppress(ValidationError):
                sound.append(_MUTE.validate_python(row._asdict()))
        self._mutes = [replace(mute, until=mute.until - self._timeline.shift) for mute in sound]
        if (damaged := len(rows) - len(sound)) > self._damaged_mutes:
            log.warning("A stored mute is damaged, so its finding shows. Muting it again replaces it.")
        self._damaged_mutes = damaged

    def _advance(self, connection: Connection) -> Timeline:
        self._timeline = advance_timeline(connection, self._clock())
        return self._timeline

    def _purge(self, connection: Connection) -> None:
        purge(connection, self._tenancy, self._retention, self._clock())

    def _replace_mutes(self, old: Sequence[Mute], new: Sequence[Mute]) -> None:
        def work(connection: Connection) -> None:
            if old:
                same = mutes.delete().filter_by(
                    tenancy=self._tenancy, instance_id=bindparam("of"), key=bindparam("on")
                )
                connection.execute(same, [{"of": mute.instance_id, "on": mute.key} for mute in old])
            if new:
                connection.execute(
                    mutes.insert(), [asdict(mute) | {"tenancy": self._tenancy} for mute in new]
                )

        self._database.write(work)
        self._database.read(self._recall)

    def _execute(self, *statements: Any) -> int:
        """In one transaction. Returns how many rows changed."""
        return self._database.write(
            lambda connection: sum(connection.execute(s).rowcount for s in statements)
        )

    def _rows(self, query: Any) -> Sequence[Any]:
        return self._database.read(lambda connection: connection.execute(query).all())

    def _insert_stamped(self, connection: Connection, table: Table, row: dict[str, Any]) -> None:
        _insert_once(connection, stamps, {"id": row["id"], "written": self._advance(connection).now})
        _insert_once(connection, table, row)

    def _row(self, user: str, content: Answer | SharedView) -> dict[str, object]:
        title = content.question if isinstance(content, Answer) else content.title
        kept = {"title": _line(title), "body": content.model_dump_json()}
        return {"id": new_id(), "tenancy": self._tenancy, "author": user, "created": self._clock(), **kept}

    def _own(self, table: Table, user: str) -> ColumnElement[bool]:
        return (table.c.tenancy == self._tenancy) & (table.c.author == user)

    def _in(self, user: str, conversation: str) -> ColumnElement[bool]:
        return self._own(answers, user) & (answers.c.conversation == _line(conversation))

    def _today(self) -> date:
        return self._timeline.day(self._clock())


def _insert_once(connection: Connection, table: Table, row: dict[str, Any]) -> None:
    if connection.scalar(select(table.c.id).where(table.c.id == row["id"])) is None:
        connection.execute(table.insert().values(row))


def _line(text: str) -> str:
    """PostgreSQL takes no NUL in text."""
    return " ".join(text.replace("\0", " ").split())
