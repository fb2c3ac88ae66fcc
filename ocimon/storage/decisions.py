"""This module keeps one tenancy's decisions on sizing advice. They last until somebody undoes them."""

import logging
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, fields

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection, bindparam, select
from sqlalchemy.dialects import postgresql, sqlite

from ocimon.catalog.decision import Choice, Decision
from ocimon.core.errors import InputError
from ocimon.core.i18n import _
from ocimon.core.times import Clock
from ocimon.storage.database import Database, DatabaseUnavailable
from ocimon.storage.tables import decisions
from ocimon.storage.text import MAX_REASON, one_line

log = logging.getLogger(__name__)

_DECISION = TypeAdapter(Decision)
_FIELDS = [field.name for field in fields(Decision)]


class Decisions:
    """Decisions are read from memory, so that no page waits for the database. `load` renews that copy."""

    def __init__(self, database: Database, tenancy: str, clock: Clock) -> None:
        self.revision = 0
        """This rises whenever the decisions change, and is 0 until they have been read."""
        self._database, self._tenancy, self._clock = database, tenancy, clock
        self._rows: Sequence[object] | None = None
        self._valid: tuple[Decision, ...] = ()

    def all(self) -> Sequence[Decision]:
        """The latest comes first. A server that has never reached its database cannot say "none"."""
        if not self.revision:
            raise DatabaseUnavailable(self._database.problem)
        return self._valid

    def decide(self, user: str, labels: Mapping[str, str], choice: Choice, reason: str = "") -> None:
        """The advice under each key of `labels` is decided for everybody: all of it, or none."""
        reason, now = one_line(reason), self._clock()
        if not labels:
            raise InputError(_("Choose the advice to decide on."))
        if choice == "rejected" and not reason:
            raise InputError(_("Rejecting advice needs a reason."))
        if len(reason) > MAX_REASON:
            raise InputError(_("A reason has at most {limit} characters.", limit=MAX_REASON))
        # In one order, so that two servers that write the same rows cannot deadlock.
        new = [Decision(key, one_line(labels[key]), choice, reason, user, now) for key in sorted(labels)]

        def work(connection: Connection) -> None:
            dialect = sqlite if connection.dialect.name == "sqlite" else postgresql
            insert = dialect.insert(decisions).values(tenancy=self._tenancy)
            replaced = {name: insert.excluded[name] for name in _FIELDS}
            upsert = insert.on_conflict_do_update(index_elements=decisions.primary_key, set_=replaced)
            connection.execute(upsert, list(map(asdict, new)))

        self._database.write(work)
        self._database.read(self.load)

    def undo(self, keys: Collection[str]) -> None:
        delete = decisions.delete().filter_by(tenancy=self._tenancy, key=bindparam("undone"))
        if undone := [{"undone": key} for key in sorted(keys)]:
            self._database.write(lambda connection: connection.execute(delete, undone))
            self._database.read(self.load)

    def load(self, connection: Connection) -> None:
        query = select(*(decisions.c[name].label(name) for name in _FIELDS))
        query = query.where(decisions.c.tenancy == self._tenancy)
        rows = connection.execute(query.order_by(decisions.c.made.desc(), *decisions.c["label", "key"])).all()
        if rows == self._rows:
            return
        valid = []
        for row in rows:
            with suppress(ValidationError):
                valid.append(_DECISION.validate_python(row._asdict()))
        if len(valid) < len(rows):
            log.warning("A stored decision is damaged, so its advice shows. Deciding it again replaces it.")
        self._rows, self._valid = rows, tuple(valid)
        self.revision += 1
