"""Open the store that the environment names."""

import atexit
import os
import threading
from contextlib import suppress

from reach_ci.config.environment import Environment
from reach_ci.core.errors import UsageError
from reach_ci.core.retry import OUTAGE_PATIENCE
from reach_ci.store.address import VARIABLE, database_address
from reach_ci.store.database import FILE_NAME, Store
from reach_ci.store.errors import StoreError


def open_store(environment: Environment, patience: float = OUTAGE_PATIENCE) -> Store:
    """The caller closes it. `patience` is how many seconds to wait for a server that does not answer."""
    if not (address := database_address(environment)):
        return Store(environment.home)
    try:
        from reach_ci.store.postgres import PostgresStore

        return PostgresStore(address, patience)
    except ImportError as error:
        cure = "install reach-ci with its extra, as in `pip install '.[postgres]'`, or unset it"
        raise UsageError(f"{VARIABLE} is set, but {error.name or 'psycopg'} is missing; {cure}") from None


def has_store(environment: Environment) -> bool:
    """For those who only read, and should create nothing."""
    return bool(database_address(environment)) or os.path.exists(environment.home / FILE_NAME)


_lasting: dict[tuple[int, str], tuple[Store, object]] = {}
_lasting_lock = threading.Lock()


def lasting_store(environment: Environment) -> Store:
    """The store of the whole process, open until it exits: opening one costs more than a short run."""
    address = database_address(environment)
    key = (
        os.getpid(),
        address.url if address else os.path.abspath(environment.home),
    )  # A connection must not cross a fork.
    with _lasting_lock:
        store, identity = _lasting.get(key, (None, None))
        # A damaged file may have been moved away, as our message asks.
        if store is None or identity != _identity(store):
            store = open_store(environment)
            _lasting[key] = store, _identity(store)
        return store


@atexit.register
def _close_lasting() -> None:
    for (process, _), (store, _) in _lasting.items():
        if process == os.getpid():
            store.close()


def _identity(store: Store) -> object:
    try:
        return store.file and os.stat(store.file).st_ino
    except OSError:
        return None


def label_of(environment: Environment) -> str:
    """That of the store, also if it cannot be opened."""
    address = database_address(environment)
    return address.label if address else str(environment.home / FILE_NAME)


def readable_store(environment: Environment) -> Store | None:
    """An SQLite store on a disk that is too full to open it in the usual way. The caller closes it."""
    with suppress(StoreError):
        return (
            Store(environment.home, as_it_lies=True)
            if has_store(environment) and not database_address(environment)
            else None
        )
    return None
