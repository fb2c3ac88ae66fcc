import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

import psutil
import psycopg
import pytest
from tenacity import retry, stop_after_delay, wait_fixed

from ocimon.storage.store import Store, StoreSettings
from tests.browser.driving import free_port
from tests.conftest import unavailable


class Postgres:
    """A real server of our own, on loopback."""

    def __init__(self, programs, folder):
        self._programs, self._folder, self._port, self._names = programs, folder, free_port(), count()
        # It will not run as root.
        self._as = {"user": "nobody", "cwd": folder} if os.geteuid() == 0 else {}
        if self._as:
            shutil.chown(folder, "nobody")
        create = [
            programs / "initdb",
            "--no-sync",
            "-A",
            "trust",
            "-U",
            "ocimon",
            "-E",
            "UTF8",
            "--no-locale",
        ]
        subprocess.run([*create, folder], check=True, capture_output=True, **self._as)

    def start(self):
        options = ["-D", self._folder, "-h", "127.0.0.1", "-p", str(self._port), "-k", "", "-F"]
        self._process = subprocess.Popen([self._programs / "postgres", *options], **self._as)
        retry(stop=stop_after_delay(60), wait=wait_fixed(0.05))(self._execute)("SELECT 1")

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    @contextmanager
    def frozen(self):
        """Connections stay open, and nothing answers."""
        server = psutil.Process(self._process.pid)
        server.suspend()
        workers = server.children()
        for worker in workers:
            worker.suspend()
        try:
            yield
        finally:
            for process in (*workers, server):
                process.resume()

    def new_database(self):
        name = f"test_{next(self._names)}"
        self._execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://ocimon:hunter2@127.0.0.1:{self._port}/{name}"

    def _execute(self, statement):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)


@pytest.fixture(scope="session")
def postgres():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        unavailable("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(initdb).resolve().parent, folder)
        server.start()
        yield server
        server.stop()


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/ocimon.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def open_store(clock):
    """Each call is a start of the server."""
    with ExitStack() as stores:

        def start(url, tenancy="tenancy", timeout=60, **settings):
            settings = StoreSettings(database_url=url, **settings)
            return stores.enter_context(Store(tenancy, settings, clock, timeout))

        yield start
