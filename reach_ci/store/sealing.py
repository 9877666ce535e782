"""Secrets that must be stored, as in a queued request, are encrypted under a key that is not in the store.

A sealed text is a stored format: `sealed1:` and the base64 of scrypt's salt, AES-GCM's nonce and the ciphertext.
"""

import os
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from reach_ci.config.environment import Environment
from reach_ci.core.errors import UsageError
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_VARIABLE = "AGENT_REACH_QUEUE_KEY"
KEY_FILE = "queue.key"

_PREFIX = "sealed1:"
_SALT_SIZE = 16
_NONCE_SIZE = 12
# One for each process, because deriving a key is slow on purpose.
_SALT = os.urandom(_SALT_SIZE)


def current_key(store: Store, environment: Environment) -> bytes:
    return next(iter(_shared_keys(store, environment)), None) or _own_key(_key_file(store, environment))


def seal(text: str, owner: str, store: Store, environment: Environment) -> str:
    """It opens only for the same `owner`, which is the id of its row."""
    key = current_key(store, environment)
    nonce = os.urandom(_NONCE_SIZE)
    return (
        _PREFIX + b64encode(_SALT + nonce + _cipher(key, _SALT).encrypt(nonce, text.encode(), owner.encode())).decode()
    )


def unseal(stored: str, owner: str, store: Store) -> str:
    """What was never sealed comes back as it is. Every key is tried, so that setting a new one strands no run."""
    if not stored.startswith(_PREFIX):
        return stored
    from cryptography.exceptions import InvalidTag

    environment = Environment.of()
    keys = _shared_keys(store, environment)
    with suppress(OSError):
        keys.append(_key_file(store, environment).read_bytes())
    for key in keys:
        with suppress(InvalidTag, ValueError):
            data = b64decode(stored.removeprefix(_PREFIX))
            salt, rest = data[:_SALT_SIZE], data[_SALT_SIZE:]
            return _cipher(key, salt).decrypt(rest[:_NONCE_SIZE], rest[_NONCE_SIZE:], owner.encode()).decode()
    cure = f"give every server, scheduler and worker the same {KEY_VARIABLE}"
    cure = cure if store.is_shared else f"keep {KEY_FILE} beside the store, and {KEY_VARIABLE} as it was"
    raise UsageError(
        f"the task's secrets are encrypted under a key that this process lacks; {cure}, and queue it again"
    )


def _shared_keys(store: Store, environment: Environment) -> list[bytes]:
    """Every machine has the database's password, while the database and its backups have only a hash of it."""
    given = "" if environment.is_from_a_tracked_file(KEY_VARIABLE) else environment.get(KEY_VARIABLE) or ""
    return [os.fsencode(key) for key in (*map(str.strip, given.split(",")), store.password) if key]


def _key_file(store: Store, environment: Environment) -> Path:
    return (store.file.parent if store.file else environment.home) / KEY_FILE


def _own_key(file: Path) -> bytes:
    try:
        if not file.exists():
            import tempfile

            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Linked into place when it is whole, and only by the first of several processes.
            with tempfile.NamedTemporaryFile(dir=file.parent) as draft, suppress(FileExistsError):
                draft.write(os.urandom(32).hex().encode())
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, file)
        return file.read_bytes()
    except OSError as error:
        raise StoreError(f"cannot use {file} ({error.strerror}); mend that, or set {KEY_VARIABLE}") from None


@lru_cache(maxsize=256)
def _cipher(key: bytes, salt: bytes) -> "AESGCM":
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM
    from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

    return AESGCM(Scrypt(salt, length=32, n=2**14, r=8, p=1).derive(key))
