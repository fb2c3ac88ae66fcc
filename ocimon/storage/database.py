"""This module reaches a database that may be full, slow or gone, without holding anybody up."""

import logging
import os
import re
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, func, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from ocimon.core.data_folder import data_file, private_file
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import ENGLISH, _, sentences, using_language
from ocimon.core.threads import in_thread
from ocimon.storage.faults import CHECK, RESTORE, RETRY, SEE_LOG, UPGRADE, remedy_for
from ocimon.storage.tables import FORMAT, metadata, versions

log = logging.getLogger(__name__)

T = TypeVar("T")
Work = Callable[[Connection], T]

_AT_IN_PASSWORD = re.compile(r"postgres[^:]*://[^:/]*:[^@]*@([^?]*|[^=]*)@")
DEFAULT_FILE = "ocimon.db"
_MAX_BACKLOG = 400


class DatabaseUnavailable(OcimonError):
    """The database failed, or did not answer in time."""


class DatabaseMissing(DatabaseUnavailable):
    """The file that is named does not exist, and was not to be made."""


class Database:
    """Once a read has failed, every call fails at once until `recover` finds the database again."""

    def __init__(self, url: str | None, timeout: float) -> None:
        self.problem = ""
        """This Message says why saving has stopped. It is kept in English, so that two can be compared."""
        self._engine = _engine(url)
        self._timeout = timeout
        self._lock = threading.Lock()
        self._prepared = False
        self._file_checked = False
        self._unreachable = False
        self._is_writer = True
        self._backlog: deque[Work[object]] = deque(maxlen=_MAX_BACKLOG)

    def read(self, work: Work[T]) -> T:
        if self._unreachable:
            raise DatabaseUnavailable(self.problem)
        try:
            return self._with_timeout(lambda: self._transact(work))
        except DatabaseUnavailable:
            self._unreachable = True
            raise

    def read_and_close(self, work: Work[T]) -> T:
        """This is for a process that saves nothing, so it makes no file and leaves a fault to its caller."""
        url, self._is_writer = self._engine.url, False
        if url.get_backend_name() == "sqlite" and not os.path.lexists(_location(url)):
            remedy = _("The dashboard makes it when it first starts. If it has, correct OCIMON_DATABASE_URL.")
            raise DatabaseMissing(_("There is no database at {location}.", location=_location(url)), remedy)
        try:
            return self.read(work)
        finally:
            self.close()

    def write(self, work: Work[T]) -> T:
        """The backlog, and then the work, are committed on return."""
        if self._unreachable:
            raise DatabaseUnavailable(self.problem)

        def in_order() -> T:
            while self._backlog:
                self._transact(self._backlog[0])
                self._backlog.popleft()
            return self._transact(work)

        return self._with_timeout(in_order)

    def write_or_keep(self, work: Work[object]) -> None:
        """The work is committed on return, or else kept until the database is back. It may run twice."""
        try:
            self.write(work)
        except DatabaseUnavailable:
            self._backlog.append(work)

    def recover(self, probe: Work[object]) -> None:
        """This clears the problem if the backlog, and then `probe`, can be written."""
        with suppress(DatabaseUnavailable):
            self._with_timeout(lambda: self._transact(lambda connection: connection.scalar(select(1))))
            self._unreachable = False
            self.write(probe)
            if self.problem and not self._backlog:
                self.problem = ""
                log.info("Saving has resumed.")

    def close(self) -> None:
        self._engine.dispose()

    def _with_timeout(self, task: Callable[[], T]) -> T:
        # No driver time-out covers a server that accepts a query and never answers; a thread does.
        deadline = time.monotonic() + self._timeout

        def attempt() -> T:
            # A task whose caller has given up must not start.
            if (left := deadline - time.monotonic()) <= 0 or not self._lock.acquire(timeout=left):
                raise TimeoutError
            try:
                return task()
            finally:
                self._lock.release()

        outcome = in_thread(attempt, "database")
        try:
            return outcome.result(self._timeout)
        except Exception as error:  # noqa: BLE001 - A damaged value can raise anything.
            raise self._failed(*self._diagnose(error)) from None

    def _diagnose(self, error: Exception) -> tuple[str, str]:
        """This returns the cause, and the remedy as a message that is yet to be translated."""
        if isinstance(error, TimeoutError):
            self._unreachable = True
            return _("The database does not answer."), RETRY
        if isinstance(error, DatabaseUnavailable):
            return error.cause, error.remedy
        if not isinstance(error, DBAPIError | OSError):
            if not self.problem:
                log.error("The database could not be used", exc_info=error)
            return _("An unexpected {error} occurred.", error=type(error).__name__), SEE_LOG
        fault, url = error.orig if isinstance(error, DBAPIError) else error, self._engine.url
        # Only the driver's first line is shown: the rest may quote what was being saved.
        text = str(fault).partition("\n")[0]
        for password in filter(None, (url.password, *url.normalized_query.get("password", ()))):
            text = text.replace(password, "***")
        return _("The error was: {error}.", error=text), remedy_for(fault)

    def _failed(self, cause: str, remedy: str) -> DatabaseUnavailable:
        location = _location(self._engine.url)
        if not self._is_writer:
            cause = sentences(_("{location} could not be read.", location=location), cause)
            return DatabaseUnavailable(cause, _(CHECK if remedy == RETRY else remedy))
        cause = sentences(_("Saving has stopped: {location}.", location=location), cause)
        error, before = DatabaseUnavailable(cause, _(remedy)), self.problem
        with using_language(ENGLISH):
            self.problem = str(error)
        if self.problem != before:
            log.warning("%s", self.problem)
        self._prepared = False
        if remedy == RESTORE:
            self._file_checked = False
        return error

    def _transact(self, work: Work[T]) -> T:
        if not self._prepared:
            with self._engine.begin() as connection:
                if not self._file_checked:
                    _check_file(connection)
                    self._file_checked = True
                _prepare(connection)
            self._prepared = True
        with self._engine.begin() as connection:
            return work(connection)


def _location(url: URL) -> str:
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return URL.create("postgresql", host=url.host, port=url.port, database=url.database).render_as_string()


def _check_file(connection: Connection) -> None:
    """SQLite would write on in a file with a bad page, which makes the rest harder to recover."""
    if connection.dialect.name == "sqlite" and connection.scalar(text("PRAGMA integrity_check(1)")) != "ok":
        raise DatabaseUnavailable(_("The database file is malformed."), RESTORE)


def _prepare(connection: Connection) -> None:
    versions.create(connection, checkfirst=True)
    found = connection.scalar(select(func.max(versions.c.format)))
    if found is not None and found > FORMAT:
        cause = _(
            "The database has format {found}, from a newer ocimon, and this one knows format {known}.",
            found=found,
            known=FORMAT,
        )
        raise DatabaseUnavailable(cause, UPGRADE)
    metadata.create_all(connection)
    if found is None:
        connection.execute(versions.insert().values(format=FORMAT))


def _engine(given: str | None) -> Engine:
    if given and _AT_IN_PASSWORD.match(given):
        # The rest of the password would be taken for the host, and quoted in errors.
        raise OcimonError(_("OCIMON_DATABASE_URL has an @ in its password."), _("Write that @ as %40."))
    with suppress(ArgumentError, ValueError):
        url = make_url(given or "sqlite://")
        if url.get_backend_name() in ("postgres", "postgresql"):
            return _postgresql(url)
        if url.get_backend_name() == "sqlite" and (not given or url.database not in (None, "", ":memory:")):
            return _sqlite(Path(url.database).expanduser() if url.database else data_file(DEFAULT_FILE))
    raise OcimonError(
        _("OCIMON_DATABASE_URL names no database that ocimon can use."),
        _("Write it as postgresql://user:password@host/name or sqlite:////path/to/file."),
    )


def _postgresql(url: URL) -> Engine:
    # Without these, a connection whose network has gone would hold the lock for hours.
    timeouts = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 15_000}
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            hide_parameters=True,
            pool_pre_ping=True,
            connect_args=timeouts,
        )
    except ImportError:
        remedy = _('Run: pip install "psycopg[binary]"')
        raise OcimonError(_("The PostgreSQL driver is missing."), remedy) from None


def _sqlite(path: Path) -> Engine:
    # Without a pool, a file that was deleted or restored is noticed at the next call.
    path = path.absolute()
    engine = create_engine(URL.create("sqlite", database=str(path)), hide_parameters=True, poolclass=NullPool)

    @event.listens_for(engine, "do_connect")
    def open_privately(*_event: object) -> None:
        private_file(path)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: object) -> None:
        connection.execute("PRAGMA secure_delete = ON")
        # By default, one undecodable byte fails the whole query.
        connection.text_factory = lambda raw: raw.decode(errors="surrogateescape")

    return engine
