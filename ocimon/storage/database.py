"""A database that may be full, slow or gone without holding anybody up."""

import logging
import os
import re
import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, func, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from ocimon.core.data_folder import data_file, private_file
from ocimon.core.errors import OcimonError
from ocimon.storage.faults import CHECK, RESTORE, RETRY, remedy_for
from ocimon.storage.tables import FORMAT, metadata, versions

log = logging.getLogger(__name__)

T = TypeVar("T")
Work = Callable[[Connection], T]

_AT_IN_PASSWORD = re.compile(r"postgres[^:]*://[^:/]*:[^@]*@([^?]*|[^=]*)@")
DEFAULT_FILE = "ocimon.db"
_BACKLOG = 400


class Unavailable(OcimonError):
    """The database failed, or did not answer in time."""


class NoDatabase(Unavailable):
    """The file that is named does not exist, and was not to be made."""


class Database:
    """Once a read has failed, every call fails at once until `recover` finds the database again."""

    def __init__(self, url: str | None, patience: float) -> None:
        self.problem = ""
        self._engine = _engine(url)
        self._patience = patience
        self._turn = threading.Lock()
        self._prepared = False
        self._sound = False
        self._lost = False
        self._saves = True
        self._backlog: deque[Work[object]] = deque(maxlen=_BACKLOG)

    def read(self, work: Work[T]) -> T:
        if self._lost:
            raise Unavailable(self.problem)
        try:
            return self._within_patience(lambda: self._transact(work))
        except Unavailable:
            self._lost = True
            raise

    def read_and_close(self, work: Work[T]) -> T:
        """This is for a process that saves nothing, so it makes no file and leaves a fault to its caller."""
        url, self._saves = self._engine.url, False
        if url.get_backend_name() == "sqlite" and not os.path.lexists(_place(url)):
            remedy = "The dashboard makes it when it first starts. If it has, correct OCIMON_DATABASE_URL."
            raise NoDatabase(f"There is no database at {_place(url)}.", remedy)
        try:
            return self.read(work)
        finally:
            self.close()

    def write(self, work: Work[T]) -> T:
        """Committed on return, after the backlog."""
        if self._lost:
            raise Unavailable(self.problem)

        def in_order() -> T:
            while self._backlog:
                self._transact(self._backlog[0])
                self._backlog.popleft()
            return self._transact(work)

        return self._within_patience(in_order)

    def write_or_keep(self, work: Work[object]) -> None:
        """Committed on return, or else kept until the database is back. It must bear being done twice."""
        try:
            self.write(work)
        except Unavailable:
            self._backlog.append(work)

    def recover(self, probe: Work[object]) -> None:
        """Clears the problem if the backlog, and then `probe`, can be written."""
        with suppress(Unavailable):
            self._within_patience(lambda: self._transact(lambda connection: connection.scalar(select(1))))
            self._lost = False
            self.write(probe)
            if self.problem and not self._backlog:
                self.problem = ""
                log.info("Saving has resumed.")

    def close(self) -> None:
        self._engine.dispose()

    def _within_patience(self, task: Callable[[], T]) -> T:
        # No driver time-out covers a server that accepts a query and never answers; a thread does.
        outcome: Future[T] = Future()

        def attempt() -> None:
            if not self._turn.acquire(timeout=self._patience):
                return
            try:
                if outcome.set_running_or_notify_cancel():
                    outcome.set_result(task())
            except BaseException as error:  # noqa: BLE001 - raised again in the caller's thread
                outcome.set_exception(error)
            finally:
                self._turn.release()

        threading.Thread(target=attempt, name="database", daemon=True).start()
        try:
            return outcome.result(self._patience)
        except TimeoutError:
            outcome.cancel()
            self._lost = True
            raise self._failed("the database does not answer") from None
        except DBAPIError as error:
            # The driver's first line only: the rest may quote what was being saved.
            raise self._failed(str(error.orig).partition("\n")[0], remedy_for(error.orig)) from None
        except OSError as error:
            raise self._failed(str(error), remedy_for(error)) from None
        except Unavailable as error:
            raise self._failed(error.cause, error.remedy) from None
        except Exception as error:
            # A damaged value can raise anything.
            if not self.problem:
                log.exception("The database could not be used")
            raise self._failed(f"an unexpected {type(error).__name__}", "See the server's log.") from None

    def _failed(self, cause: str, remedy: str = RETRY) -> Unavailable:
        url = self._engine.url
        for password in filter(None, (url.password, *url.normalized_query.get("password", ()))):
            cause = cause.replace(password, "***")
        if not self._saves:
            return Unavailable(
                f"{_place(url)} could not be read: {cause}.", CHECK if remedy == RETRY else remedy
            )
        error = Unavailable(f"Saving has stopped: {_place(url)}: {cause}.", remedy)
        if str(error) != self.problem:
            log.warning("%s", error)
        self.problem = str(error)
        self._prepared = False
        if remedy == RESTORE:
            self._sound = False
        return error

    def _transact(self, work: Work[T]) -> T:
        if not self._prepared:
            with self._engine.begin() as connection:
                if not self._sound:
                    _check_file(connection)
                    self._sound = True
                _prepare(connection)
            self._prepared = True
        with self._engine.begin() as connection:
            return work(connection)


def _place(url: URL) -> str:
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return URL.create("postgresql", host=url.host, port=url.port, database=url.database).render_as_string()


def _check_file(connection: Connection) -> None:
    """SQLite would write on in a file with a bad page, which makes the rest harder to recover."""
    if connection.dialect.name == "sqlite" and connection.scalar(text("PRAGMA integrity_check(1)")) != "ok":
        raise Unavailable("database disk image is malformed", RESTORE)


def _prepare(connection: Connection) -> None:
    versions.create(connection, checkfirst=True)
    found = connection.scalar(select(func.max(versions.c.format)))
    if found is not None and found > FORMAT:
        raise Unavailable(
            f"the database has format {found}, from a newer ocimon, and this one knows format {FORMAT}",
            "Nothing in it was changed. Upgrade ocimon, or name another database in OCIMON_DATABASE_URL.",
        )
    metadata.create_all(connection)
    if found is None:
        connection.execute(versions.insert().values(format=FORMAT))


def _engine(given: str | None) -> Engine:
    if given and _AT_IN_PASSWORD.match(given):
        # The rest of the password would be taken for the host, and quoted in errors.
        raise OcimonError("OCIMON_DATABASE_URL has an @ in its password.", "Write that @ as %40.")
    with suppress(ArgumentError, ValueError):
        url = make_url(given or "sqlite://")
        if url.get_backend_name() in ("postgres", "postgresql"):
            return _postgresql(url)
        if url.get_backend_name() == "sqlite" and (not given or url.database not in (None, "", ":memory:")):
            return _sqlite(
                Path(url.database).expanduser().absolute() if url.database else data_file(DEFAULT_FILE)
            )
    raise OcimonError(
        "OCIMON_DATABASE_URL names no database that ocimon can use.",
        "Write it as postgresql://user:password@host/name or sqlite:////path/to/file.",
    )


def _postgresql(url: URL) -> Engine:
    # Without these, a connection whose network has gone would hold its turn for hours.
    give_up = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 15_000}
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            hide_parameters=True,
            pool_pre_ping=True,
            connect_args=give_up,
        )
    except ImportError:
        raise OcimonError("The PostgreSQL driver is missing.", 'Run: pip install "psycopg[binary]"') from None


def _sqlite(path: Path) -> Engine:
    # No pool: a file that was deleted or restored is noticed at the next call.
    engine = create_engine(URL.create("sqlite", database=str(path)), hide_parameters=True, poolclass=NullPool)

    @event.listens_for(engine, "do_connect")
    def open_privately(dialect: object, record: object, arguments: list[str], options: object) -> None:
        private_file(path)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: object) -> None:
        connection.execute("PRAGMA secure_delete = ON")
        # By default, one undecodable byte fails the whole query.
        connection.text_factory = lambda raw: raw.decode(errors="surrogateescape")

    return engine
