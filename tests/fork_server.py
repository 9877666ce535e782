"""A process that has the command's imports done, and runs the command in a fork of itself for each request.

Its argument is an open socket. A request is the three standard streams, then a line of JSON. The answer is a line with
the fork's id, and later one with its exit code. It imports nothing of the tests, so that a fork holds only the product.
"""

import atexit
import gc
import json
import os
import socket
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import reach_ci
from reach_ci.cli import main

# Programs of their own, and what takes longer to import than the few forks that need it would save.
LEFT_OUT = ("__main__", "server", "workers.postgres_worker", "workers.connector")
# What the product imports inside functions.
LIBRARIES = (
    *("asyncio", "difflib", "dotenv.parser", "git", "jsonschema", "markdown_it", "pathspec", "psutil"),
    *("tomllib", "tzlocal"),
)


def import_everything():
    package = Path(reach_ci.__file__).parent
    ours = [".".join(file.relative_to(package).with_suffix("").parts) for file in sorted(package.rglob("*.py"))]
    wanted = [f"reach_ci.{name}".removesuffix(".__init__") for name in ours if not name.startswith(LEFT_OUT)]
    for name in (*wanted, *LIBRARIES):
        with suppress(Exception):  # It fails again in the tests that need it, and only in those.
            import_module(name)


def become(streams, argv, env, cwd):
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
        sys.exit(main())
    except SystemExit as end:
        code = end.code or 0
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


def serve(tests):
    while streams := socket.recv_fds(tests, 1, 3)[1]:
        with tests.makefile("rb") as lines:
            request = json.loads(lines.readline())
        if not (pid := os.fork()):
            tests.close()
            become(streams, **request)
            run_command()
        for stream in streams:
            os.close(stream)
        tests.sendall(b"%d\n" % pid)
        tests.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


if __name__ == "__main__":
    gc.disable()
    import_everything()
    gc.freeze()
    gc.enable()
    serve(socket.socket(fileno=int(sys.argv[1])))
