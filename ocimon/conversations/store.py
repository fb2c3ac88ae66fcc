"""One tenancy's conversations, shared links and mutes, and the model tokens spent."""

import re
import secrets
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from datetime import UTC, date, datetime, tzinfo
from typing import Any, Self

from pydantic import Field, SecretStr, TypeAdapter
from sqlalchemy import ColumnElement, Connection, Table, func, select

from ocimon.chat.answer import Answer
from ocimon.conversations.database import Database, Unavailable
from ocimon.conversations.markdown import transcript
from ocimon.conversations.records import Entry, Mute, Share, SharedView
from ocimon.conversations.tables import answers, mutes, shares, spending, versions
from ocimon.errors import InputError
from ocimon.settings import Settings
from ocimon.times import DAY, HOUR, Clock, utc_now
from ocimon.tools.result import Row

MAX_REASON = 500
_SHARED: TypeAdapter[Answer | SharedView] = TypeAdapter(Answer | SharedView)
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
        self._mutes: list[Mute] = []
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
        spans = (
            select(func.min(answers.c.position).label("first"), func.max(answers.c.created).label("updated"))
            .where(self._own(answers, user))
            .group_by(answers.c.conversation)
            .subquery()
        )
        listing = select(answers.c.conversation, answers.c.title, spans.c.updated)
        query = listing.join(spans, spans.c.first == answers.c.position)
        return self._entries(query.order_by(spans.c.updated.desc(), spans.c.first.desc()))

    def open(self, user: str, conversation: str) -> list[Answer]:
        """Empty unless it is this user's."""
        query = select(answers.c.body).where(self._in(user, conversation)).order_by(answers.c.position)
        bodies = self._database.read(lambda connection: connection.scalars(query).all())
        return [Answer.model_validate_json(body) for body in bodies]

    def append(self, user: str, conversation: str, answer: Answer) -> None:
        """Never raises for the database's sake: `problem` then says that the answer waits to be saved."""
        row = self._row(user, answer) | {"conversation": _line(conversation)}
        self._database.write_or_keep(lambda connection: _insert_once(connection, answers, row))

    def revise(self, user: str, conversation: str, old: Answer, new: Answer) -> None:
        """Puts `new` in the place of `old`, on the terms of `append`."""
        query = select(answers.c.id, answers.c.body).where(self._in(user, conversation))
        wanted = old.model_dump_json()

        def work(connection: Connection) -> None:
            for key, body in connection.execute(query.order_by(answers.c.position.desc())).all():
                # Read back first: an earlier release may have written fewer fields.
                if Answer.model_validate_json(body).model_dump_json() == wanted:
                    change = answers.update().where(answers.c.id == key).values(body=new.model_dump_json())
                    connection.execute(change)
                    return

        self._database.write_or_keep(work)

    def delete(self, user: str, conversation: str) -> None:
        self._execute(answers.delete().where(self._in(user, conversation)))

    def export(self, user: str, conversation: str, zone: tzinfo = UTC) -> str:
        return transcript(self.open(user, conversation), zone)

    def share(self, user: str, content: Answer | SharedView) -> str:
        """Keeps a copy that anyone let in can open by the id returned."""
        if isinstance(content, Answer):
            # What was sent to the model holds the rest of the conversation, which stays private.
            content = content.model_copy(update={"exchanges": [], "choices": []})
        row = self._row(user, content)
        self._execute(shares.insert().values(row))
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
        return Share(row.id, row.author, row.created, _SHARED.validate_json(row.body))

    def shares(self, user: str) -> list[Entry]:
        query = select(shares.c.id, shares.c.title, shares.c.created).where(self._own(shares, user))
        return self._entries(query.order_by(shares.c.created.desc()))

    def revoke(self, user: str, share_id: str) -> None:
        if not self._execute(shares.delete().where(self._own(shares, user), shares.c.id == _line(share_id))):
            raise InputError("You have no such link.", "Only its author can revoke one.")

    def mute(self, user: str, row: Row, reason: str, until: datetime) -> None:
        """Mutes a triage row for everybody."""
        reason = _line(reason)
        if not 0 < len(reason) <= MAX_REASON:
            raise InputError(f"A mute needs a reason, of at most {MAX_REASON} characters.")
        if until <= self._clock():
            raise InputError("A mute must expire in the future.")
        mute = Mute(row["id"], row["kind"], _line(row["label"]), row["severity"], reason, user, until)
        self._replace_mute(mute, mutes.insert().values(tenancy=self._tenancy, **asdict(mute)))

    def unmute(self, mute: Mute) -> None:
        self._replace_mute(mute)

    def mutes(self) -> list[Mute]:
        """Those in force. From memory, so that no chart waits for the database."""
        now = self._clock()
        return [mute for mute in self._mutes if mute.until > now]

    def mute_of(self, row: Row) -> Mute | None:
        """The mute on a triage row, unless the finding has got worse since."""
        return next((mute for mute in self.mutes() if mute.covers(row)), None)

    def sift(self, rows: Sequence[Row]) -> tuple[list[Row], list[Row]]:
        """Triage rows as those that need attention, and the muted findings, which stay counted.

        Muting an instance's main finding brings up the next of its `others`.
        """
        unmuted, muted = [], []
        for row in rows:
            findings: list[Row] = [row | each | {"others": []} for each in (row, *row.get("others", ()))]
            muted += [finding for finding in findings if self.mute_of(finding)]
            if left := [finding for finding in findings if not self.mute_of(finding)]:
                unmuted.append(left[0] | {"others": left[1:]})
        return unmuted, muted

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
            self._spent = {key: spent for key, spent in self._spent.items() if spent[0] == today}
            return sum(tokens for _, tokens in self._spent.values())

    def upkeep(self) -> None:
        """Looks for a lost database, applies the retention, and reads what other servers have written."""
        if self.problem or self._clock() - self._purged >= HOUR:
            self._purged = self._clock()
            self._database.recover(self._purge)
        with suppress(Unavailable):
            self._database.read(self._recall)

    def _keep_up(self) -> None:
        while not self._closed.wait(3):
            self.upkeep()

    def _recall(self, connection: Connection) -> None:
        columns = select(*(mutes.c[field.name] for field in fields(Mute)))
        rows = connection.execute(columns.where(mutes.c.tenancy == self._tenancy).order_by(mutes.c.until))
        self._mutes = [Mute(*row) for row in rows]
        spent = connection.execute(spending.select().where(spending.c.day == self._today())).all()
        with self._lock:
            self._spent |= {row.id: (row.day, row.tokens) for row in spent}

    def _purge(self, connection: Connection) -> None:
        now = self._clock()
        # Always a change, so that it also proves that the database can be written.
        connection.execute(versions.update().values(written=now))
        connection.execute(mutes.delete().where(mutes.c.until <= now))
        connection.execute(spending.delete().where(spending.c.day < self._today()))
        if self._retention:
            oldest, here = now - self._retention, answers.c.tenancy == self._tenancy
            recent = select(answers.c.conversation).where(here, answers.c.created >= oldest)
            connection.execute(answers.delete().where(here, answers.c.conversation.not_in(recent)))
            connection.execute(
                shares.delete().filter_by(tenancy=self._tenancy).where(shares.c.created < oldest)
            )

    def _replace_mute(self, mute: Mute, *replacement: Any) -> None:
        old = mutes.delete().filter_by(tenancy=self._tenancy, instance_id=mute.instance_id, kind=mute.kind)
        self._execute(old, *replacement)
        self._database.read(self._recall)

    def _execute(self, *statements: Any) -> int:
        """In one transaction. Returns how many rows changed."""
        return self._database.write(
            lambda connection: sum(connection.execute(s).rowcount for s in statements)
        )

    def _entries(self, query: Any) -> list[Entry]:
        return self._database.read(lambda connection: [Entry(*row) for row in connection.execute(query)])

    def _row(self, user: str, content: Answer | SharedView) -> dict[str, object]:
        title = content.question if isinstance(content, Answer) else content.title
        kept = {"title": _line(title), "body": content.model_dump_json()}
        return {"id": new_id(), "tenancy": self._tenancy, "author": user, "created": self._clock(), **kept}

    def _own(self, table: Table, user: str) -> ColumnElement[bool]:
        return (table.c.tenancy == self._tenancy) & (table.c.author == user)

    def _in(self, user: str, conversation: str) -> ColumnElement[bool]:
        return self._own(answers, user) & (answers.c.conversation == _line(conversation))

    def _today(self) -> date:
        return self._clock().astimezone(UTC).date()


def _insert_once(connection: Connection, table: Table, row: dict[str, Any]) -> None:
    if connection.scalar(select(table.c.id).where(table.c.id == row["id"])) is None:
        connection.execute(table.insert().values(row))


def _line(text: str) -> str:
    """PostgreSQL takes no NUL in text."""
    return " ".join(text.replace("\0", " ").split())
