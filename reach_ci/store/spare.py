"""A second store, in memory-backed files, for the jobs that run while the real one cannot be written.

A full disk is just when alerts are needed most, and each must still be told once.
"""

import os
from contextlib import suppress
from pathlib import Path

from reach_ci.core.records import fingerprint
from reach_ci.store.database import FILE_NAME, Store
from reach_ci.store.errors import StoreError

VARIABLE = "AGENT_REACH_SPARE_DIR"


def _folder(label: str) -> Path:
    """`label` is the real store's. A new folder at the same path is a new store, which inherits nothing."""
    identity: tuple[int, ...] = ()
    with suppress(OSError):
        identity = os.stat(os.path.dirname(label))[1:3]
    parent = os.environ.get(VARIABLE) or ("/dev/shm" if os.access("/dev/shm", os.W_OK) else "/tmp")
    return Path(parent, f"reach-ci-{os.getuid()}-{fingerprint(label, *identity)}")


def _is_ours(folder: Path) -> bool:
    """Anyone may have made a folder of this name."""
    try:
        status = folder.lstat()
    except OSError:
        return False
    return status.st_uid == os.getuid() and status.st_mode & 0o170077 == 0o040000


def existing(label: str) -> Store | None:
    """The caller closes it."""
    folder = _folder(label)
    with suppress(StoreError):
        return Store(folder) if _is_ours(folder) and (folder / FILE_NAME).exists() else None
    return None


def opened(label: str) -> Store | None:
    """None where no such folder can be had either."""
    folder = _folder(label)
    with suppress(OSError, StoreError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return Store(folder) if _is_ours(folder) else None
    return None
