"""What the operator chose on the command line."""

from pathlib import Path

from msgspec import Struct

BODY_LIMIT = 1024 * 1024
NESTING_LIMIT = 32
# Each is searched for, in all its spellings, in every text of the run.
SECRETS_LIMIT = 200
SECRET_CHARACTERS_LIMIT = 65_536
STREAM_LIMIT = 512


class Exposure(Struct, frozen=True, kw_only=True):
    """Which recipes callers may run, and how. `config` is the one that runs when a caller names none."""

    config: str | None
    expose: tuple[str, ...]
    vars: dict[str, str]
    settable: tuple[str, ...]
    to: tuple[str, ...]
    settings_file: Path | None
    python_path: tuple[Path, ...]


class Options(Exposure, frozen=True, kw_only=True):
    """The last three are found out at the start."""

    queue: str
    timeout: float | None
    host: str
    port: int
    allow_host: tuple[str, ...]
    workers: int
    concurrency: int
    max_queued: int
    grace: int
    enable_metrics: bool
    health_check_path: str
    log_level: str
    is_loopback: bool = True
    had_token: bool = False
    started: float = 0
