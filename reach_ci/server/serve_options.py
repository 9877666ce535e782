"""What the operator chose on the command line."""

from pathlib import Path

from msgspec import Struct

BODY_LIMIT = 1024 * 1024
NESTING_LIMIT = 32
# Each is searched for, in all its spellings, in every text of the run.
SECRETS_LIMIT = 200
SECRET_CHARACTERS_LIMIT = 65_536
STREAM_LIMIT = 512


class Options(Struct, frozen=True, kw_only=True):
    """`config` is the recipe that runs when a caller names none. The last three are found out at the start."""

    config: str | None
    expose: tuple[str, ...]
    vars: dict[str, str]
    settable: tuple[str, ...]
    to: tuple[str, ...]
    queue: str
    timeout: float | None
    settings_file: Path | None
    python_path: tuple[Path, ...]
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
