"""A real PostgreSQL on loopback. Import the fixtures `postgres` and `database_url` into a conftest.py."""

import itertools
import os
import pwd
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support import made_up, wait_until

USER = "reach"


def programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Postgres:
    def __init__(self, *, durable=False):
        self.password = made_up(20) + "7"
        self._folder = Path(tempfile.mkdtemp(prefix="reach-postgres-"))
        self._durable = durable
        self._numbers = itertools.count(1)
        self._process = None
        self._as_owner = {"cwd": self._folder}
        if os.geteuid() == 0:  # The server refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._as_owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def __enter__(self):
        (self._folder / "password").write_text(self.password)
        (self._folder / "password").chmod(0o644)
        options = [f"--username={USER}", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"]
        command = [programs() / "initdb", *options, "--locale=C", "data"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as_owner)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        settings = ["listen_addresses=127.0.0.1", f"port={self.port}", "unix_socket_directories=", "max_connections=60"]
        settings += [] if self._durable else ["fsync=off"]
        command = [programs() / "postgres", "-D", "data", *(f"--{each}" for each in settings)]
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_owner)
        wait_until(self._is_ready, 60)

    def _is_ready(self):
        assert self._process.poll() is None, self.log
        ask = [programs() / "pg_isready", "--quiet", "--host=127.0.0.1", f"--port={self.port}", f"--username={USER}"]
        return subprocess.run([*ask, "--dbname=postgres"]).returncode == 0

    def stop(self, *, crash=False):
        """A crash leaves the next start to recover from the log."""
        if process := self._process:
            self._process = None
            process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            process.wait(60)

    @property
    def is_running(self):
        return self._process is not None

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def url(self, database):
        return f"postgresql://{USER}:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """Its URL. Like most real ones, it does not order text by its bytes."""
        name = f"store{next(self._numbers)}"
        ask(self.url("postgres"), f"CREATE DATABASE {name} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
        return self.url(name)


def ask(url, statement, *values):
    """Rows as tuples, for a statement with `?` placeholders."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as db:
        cursor = db.execute(statement.replace("%", "%%").replace("?", "%s"), values)
        return cursor.fetchall() if cursor.description else []


def dump(url):
    """Every row of every table."""
    tables = ask(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")
    return repr(ask(url, " UNION ALL ".join(f"SELECT t::text FROM {name} t" for (name,) in tables))).encode()


class Relay:
    """A network between one client and the server, which can fail. `url` leads through it."""

    def __init__(self, url):
        self.is_up = threading.Event()  # While it is not, nothing gets through, and nothing is refused either.
        self.is_up.set()
        self._cut = None
        self._port = urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self._port}/", f":{self._listener.getsockname()[1]}/")

    def cut_once(self, words, *, delivered, after=b""):
        """Break the connection that next sends `words`, having sent `after`. The server may have got them."""
        self._cut = words, delivered, after

    @property
    def has_cut(self):
        return self._cut is None

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.is_up.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=(self._listener.accept()[0],), daemon=True).start()

    def _carry(self, client):
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._port)) as server:
            sent = b""
            while True:
                source = select.select([client, server], [], [])[0][0]
                self.is_up.wait()
                if not (data := source.recv(65536)):
                    return
                sent = sent[-4096:] + data if source is client else sent
                if source is client and (cut := self._cut) and cut[0] in data and cut[2] in sent:
                    self._cut = None
                    if cut[1]:
                        server.sendall(data)
                        server.recv(65536)
                    return
                (server if source is client else client).sendall(data)


@pytest.fixture(scope="session")
def postgres():
    if not programs():
        pytest.skip("needs PostgreSQL's server")
    with Postgres() as server:
        yield server


@pytest.fixture
def database_url(postgres):
    """An empty database. A test may stop the server."""
    url = postgres.new_database()
    yield url
    if not postgres.is_running:
        postgres.start()
    ask(postgres.url("postgres"), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
