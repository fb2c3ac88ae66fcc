"""A database that may be full, slow or gone without holding anybody up."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from ocimon.conversations.tables import FORMAT, metadata, versions
from ocimon.data_folder import private_file
from ocimon.errors import OcimonError

log = logging.getLogger(__name__)

T = TypeVar("T")
Work = Callable[[Connection], T]

_REMEDY = "The charts and the chat still work, and saving resumes by itself."
_BACKLOG = 400


class Unavailable(OcimonError):
    """The database failed, or did not answer in time."""


class Database:
    """Once a read has failed, every call fails at once until `recover` finds the database again."""

    def __init__(self, url: str | None, patience: float) -> None:
        self.problem = ""
        self._engine = _engine(url)
        self._patience = patience
        self._turn = threading.Lock()
        self._prepared = False
        self._lost = False
        self._backlog: deque[Work[object]] = deque(maxlen=_BACKLOG)

    def read(self, work: Work[T]) -> T:
        if self._lost:
            raise Unavailable(self.problem)
        try:
            return self._within_patience(lambda: self._transact(work))
        except Unavailable:
            self._lost = True
            raise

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
            raise self._failed(str(error.orig).partition("\n")[0]) from None
        except OSError as error:
            raise self._failed(str(error)) from None
        except Unavailable as error:
            raise self._failed(error.cause, error.remedy) from None

    def _failed(self, cause: str, remedy: str = _REMEDY) -> Unavailable:
        error = Unavailable(f"Saving has stopped: {cause}.", remedy)
        if str(error) != self.problem:
            log.warning("%s", error)
        self.problem = str(error)
        self._prepared = False
        return error

    def _transact(self, work: Work[T]) -> T:
        if not self._prepared:
            with self._engine.begin() as connection:
                _prepare(connection)
            self._prepared = True
        with self._engine.begin() as connection:
            return work(connection)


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
    with suppress(ArgumentError, ValueError):
        url = make_url(given or "sqlite://")
        if url.get_backend_name() in ("postgres", "postgresql"):
            return _postgresql(url)
        if url.get_backend_name() == "sqlite" and (not given or url.database not in (None, "", ":memory:")):
            return _sqlite(Path(url.database).expanduser().absolute() if url.database else "ocimon.db")
    raise OcimonError(
        "OCIMON_DATABASE_URL names no database that ocimon can use.",
        "Write it as postgresql://user:password@host/name or sqlite:////path/to/file.",
    )


def _postgresql(url: URL) -> Engine:
    # Without these, a connection whose network has gone would hold its turn for hours.
    give_up = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 15_000}
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"), pool_pre_ping=True, connect_args=give_up
        )
    except ImportError:
        raise OcimonError("The PostgreSQL driver is missing.", 'Run: pip install "psycopg[binary]"') from None


def _sqlite(path: Path | str) -> Engine:
    # No pool: a file that was deleted or restored is noticed at the next call.
    engine = create_engine("sqlite://", poolclass=NullPool)

    @event.listens_for(engine, "do_connect")
    def open_privately(dialect: object, record: object, arguments: list[str], options: object) -> None:
        arguments[0] = str(private_file(path))

    event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA secure_delete = ON"))
    return engine
