"""Check all that can be checked, take the port, and hand over to uvicorn."""

import errno
import logging
import os
import resource
import signal
import socket
import time
from contextlib import closing, suppress
from typing import Any

import msgspec
import uvicorn
from starlette.types import ASGIApp

from reach_ci.core.errors import ReachError, UsageError
from reach_ci.core.events import Event, Message
from reach_ci.core.markup import one_line
from reach_ci.core.stored_json import from_json, to_json
from reach_ci.redaction.redactor import Redactor
from reach_ci.server.access import is_loopback, split_authority
from reach_ci.server.app import Surroundings, build, look_around
from reach_ci.server.exposed import HOW_TO_OPEN
from reach_ci.server.lifecycle import SECONDS_TO_STOP
from reach_ci.server.serve_options import Options
from reach_ci.server.server_token import HOW_TO_MAKE_ONE
from reach_ci.server.sessions import TOKEN_VARIABLE
from reach_ci.store.opening import open_store

_OPTIONS_VARIABLE = "AGENT_REACH_SERVE_OPTIONS"
_BACKLOG = 2048
_OPEN_FILES = 65_536

_log = logging.getLogger(__name__)


def serve(options: Options, redactor: Redactor) -> None:
    _start_log(options.log_level)
    family, address = _resolve(options)
    surroundings = look_around(options, redactor)
    options = msgspec.structs.replace(
        options, is_loopback=is_loopback(address[0]), had_token=bool(surroundings.token), started=time.time()
    )
    _check_access(options)
    _check_recipes(options, surroundings)
    _allow_open_files()
    settings: dict[str, Any] = {
        "log_config": None,
        "access_log": False,  # It would show paths and queries.
        "server_header": False,
        "ws": "none",
        "lifespan": "on",
        "backlog": _BACKLOG,
        "timeout_keep_alive": 75,  # Longer than a proxy's, or it would reuse a connection just as we close it.
        "timeout_graceful_shutdown": options.grace + SECONDS_TO_STOP,
    }
    with _listen(family, address) as listener:
        host, port = listener.getsockname()[:2]
        _log.info("Serving on http://%s:%s", f"[{host}]" if ":" in host else host, port)
        if options.workers > 1:
            os.environ[_OPTIONS_VARIABLE] = to_json(options)
            uvicorn.run(
                f"{__name__}:in_worker", factory=True, fd=listener.fileno(), workers=options.workers, **settings
            )
            return
        server = uvicorn.Server(uvicorn.Config(build(options, surroundings, redactor), workers=1, **settings))
        # uvicorn raises the signal again after its orderly end, which would pass for a crash.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        server.run([listener])
        if not (server.started or server.should_exit):
            raise ReachError("the server could not start; the lines above say why")


def in_worker() -> ASGIApp:
    options, redactor = from_json(os.environ.pop(_OPTIONS_VARIABLE), Options), Redactor()
    _start_log(options.log_level)
    return build(options, look_around(options, redactor), redactor)


def _check_access(options: Options) -> None:
    if not all(split_authority(name)[0] for name in options.allow_host):
        raise UsageError("--allow-host takes one bare name, as in --allow-host reach.example.com")
    if not options.is_loopback and not options.had_token:
        raise UsageError(f"--host {options.host} can be reached from outside; set {TOKEN_VARIABLE} ({HOW_TO_MAKE_ONE})")
    if options.allow_host and not options.had_token:
        raise UsageError(f"--allow-host lets a proxy bring callers in; set {TOKEN_VARIABLE} ({HOW_TO_MAKE_ONE})")


def _check_recipes(options: Options, surroundings: Surroundings) -> None:
    with closing(open_store(surroundings.environment)) as store:
        if options.queue and not store.is_shared:
            raise UsageError(
                "--queue needs workers, and they need AGENT_REACH_DATABASE_URL; set it, or leave --queue out"
            )
        surroundings.webhooks.announce(runs_here=not store.is_shared)
    said: set[str] = set()

    def listener(event: Event) -> None:
        if isinstance(event, Message) and event.text not in said:
            said.add(event.text)
            _log.log(getattr(logging, event.level), "%s", event.text)

    surroundings.exposed.check_named_vars()
    if not options.queue:  # Otherwise the workers' settings count, and those may be other than ours.
        surroundings.exposed.rehearse(listener)
    for name, offer in surroundings.exposed.offers.items():
        closed = ", ".join(sorted(offer.closed))
        cure = f". Not settable: {closed}; {HOW_TO_OPEN}" if closed else ""
        _log.info("Exposing %s; callers may set: %s%s", name, ", ".join(sorted(offer.settable)) or "nothing", cure)
    if not (surroundings.exposed.offers or surroundings.webhooks.secret):
        _log.info("No recipe is exposed, so this is the dashboard alone; add --config FILE or --expose NAME")


def _resolve(options: Options) -> tuple[socket.AddressFamily, Any]:
    try:
        found = socket.getaddrinfo(options.host.strip("[]"), options.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UsageError(f'--host "{options.host}" is unknown; give an address of this machine') from None
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    return family, address


def _listen(family: socket.AddressFamily, address: Any) -> socket.socket:
    try:
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
    except OSError as error:
        option = "--host" if error.errno == errno.EADDRNOTAVAIL else "--port"
        why = os.strerror(error.errno or 0)
        raise UsageError(f"cannot listen on {address[0]}, port {address[1]} ({why}); choose another {option}") from None
    # Connections inherit it. A worker takes this for a Unix socket, and would leave each answer to wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _allow_open_files() -> None:
    """Each run holds several, and the usual limit of 1,024 is less than a full server needs."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"[{record.levelname}] {one_line(super().format(record))}"


def _start_log(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines())
    for name, least in {"reach_ci.server": level, "reach_ci.workers": level, "uvicorn": "WARNING"}.items():
        logger = logging.getLogger(name)
        logger.setLevel(least)
        logger.addHandler(handler)
        logger.propagate = False
