"""Starts the command without paying for its imports, which are most of a short run."""

import atexit
import itertools
import json
import os
import select
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

_SERVER = Path(__file__).with_name("fork_server.py")
# Python, the C library or GitPython reads these once, at the start.
_READ_AT_START = ("PATH", "LANG", "LC_", "LD_", "PYTHON", "GIT_PYTHON")
_OPTIONS = {"stdin", "stdout", "stderr", "cwd", "start_new_session"}
START_ENV = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}


class _Forker:
    """One fork server, started on first use."""

    def __init__(self, kind):
        self._kind = kind
        self._process = None
        self._lock = threading.Lock()

    def _start(self):
        self._socket, theirs = socket.socketpair()
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)  # Python sets its streams up by kind.
        with theirs:
            command = [sys.executable, "-P", _SERVER, str(theirs.fileno()), self._kind]
            self._process = subprocess.Popen(command, env=START_ENV, cwd="/", pass_fds=[theirs.fileno()], **pipes)
        atexit.register(self._stop)

    def _stop(self):
        self._socket.close()
        self._process.communicate()

    def fork(self, streams, request):
        """The fork's id, and the pipe that will give its exit code."""
        reading, writing = os.pipe()
        reports = open(reading, "rb", 0)  # noqa: SIM115 - the process closes it
        with self._lock, open(writing, "wb", 0):
            if not self._process:
                self._start()
            socket.send_fds(self._socket, [b"."], [*streams, writing])
            self._socket.sendall(json.dumps(request, default=os.fsdecode).encode() + b"\n")
            assert select.select([reports], [], [], 120)[0], "the fork server does not answer"
        return int(reports.readline()), reports


# Two take turns, so that one run and the next differ in their hash seeds, as real ones do.
_for_commands = itertools.cycle([_Forker("commands"), _Forker("commands")])
_for_services = _Forker("services")


def can_fork(env, options):
    """Whether a fork would behave as a new process with this environment and these options of Popen does."""
    at_start = {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}
    return at_start == START_ENV and options.keys() <= _OPTIONS


class Forked(subprocess.Popen):
    """A `Popen` whose process is a fork server's child, so that its end is heard of through a pipe."""

    _child_created = False

    def __init__(self, args, env, cwd, limits, start_new_session=False, **streams):
        self._request = {"argv": args, "env": env, "cwd": cwd, "limits": limits, "has_own_session": start_new_session}
        super().__init__(args, **streams)

    def _execute_child(self, args, *rest):
        ends = rest[9:15]  # Both ends of the three streams.
        forker = _for_services if args[1:2] in (["serve"], ["worker"]) else next(_for_commands)
        streams = [number if end == -1 else end for number, end in enumerate((ends[0], ends[3], ends[5]))]
        self.pid, self._reports = forker.fork(streams, self._request)
        self._close_pipe_fds(*ends)

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._reports], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._reports:
                self.returncode = int(self._reports.readline())
        return self.returncode
