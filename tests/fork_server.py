"""A process that has the command's imports done, and runs the command in a fork of itself for each request.

Its first argument is an open socket. A request is the three standard streams and a pipe, then a line of JSON. The pipe
gets a line with the fork's id, and later one with its exit code. It imports nothing of the tests, so that a fork holds
only the product.
"""

import atexit
import gc
import json
import os
import resource
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import reach_ci
from reach_ci import cli

# These take longer to import than all the rest, so only the server whose second argument is "services" has them.
SERVICES = ("server", "workers.postgres_worker", "workers.connector")
NEVER = ("__main__", "mcp")
# What the product imports inside functions.
LIBRARIES = (
    *("asyncio", "difflib", "dotenv.parser", "git", "jsonschema", "markdown_it", "pathspec", "psutil"),
    *("tomllib", "tzlocal"),
)


def import_everything(left_out):
    package = Path(reach_ci.__file__).parent
    ours = [".".join(file.relative_to(package).with_suffix("").parts) for file in sorted(package.rglob("*.py"))]
    wanted = [f"reach_ci.{name}".removesuffix(".__init__") for name in ours if not name.startswith(left_out)]
    for name in (*wanted, *LIBRARIES):
        with suppress(Exception):  # It fails again in the tests that need it, and only in those.
            import_module(name)


def become(streams, argv, env, cwd, limits, has_own_session):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
    if has_own_session:
        os.setsid()
    for kind, most in limits:
        resource.setrlimit(kind, (most, most))
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.argv[:] = argv


def run_command():
    """End as the interpreter does, short of taking the modules apart, which would copy every shared page."""
    try:
        cli.run_command()
    except SystemExit as end:
        code = end.code or 0
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


def serve(tests):
    reports = {}

    def report_ends(*_):
        while reports and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            with suppress(BrokenPipeError), open(reports.pop(ended[0]), "wb", 0) as report:
                report.write(b"%d\n" % os.waitstatus_to_exitcode(ended[1]))

    signal.signal(signal.SIGCHLD, report_ends)
    while given := socket.recv_fds(tests, 1, 4)[1]:
        *streams, report = given
        with tests.makefile("rb") as lines:
            request = json.loads(lines.readline())
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        if not (pid := os.fork()):
            for other in (tests.detach(), report, *reports.values()):
                os.close(other)
            become(streams, **request)
            run_command()
        for stream in streams:
            os.close(stream)
        reports[pid] = report
        os.write(report, b"%d\n" % pid)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])


if __name__ == "__main__":
    gc.disable()
    import_everything(NEVER if sys.argv[2] == "services" else NEVER + SERVICES)
    gc.freeze()
    gc.enable()
    serve(socket.socket(fileno=int(sys.argv[1])))
