"""Runs the command without paying for its imports, which are most of a short run."""

import atexit
import json
import os
import queue
import selectors
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

_SERVER = Path(__file__).with_name("fork_server.py")
# Python, the C library or GitPython reads these once, at the start.
_READ_AT_START = ("PATH", "LANG", "LC_", "LD_", "PYTHON", "GIT_PYTHON")
START_ENV = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}


class _Forker:
    """One fork server, started on first use. It runs one command at a time."""

    def __init__(self):
        self._process = None

    def _start(self):
        self._socket, theirs = socket.socketpair()
        self._answers = self._socket.makefile("rb")
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)  # Python sets its streams up by kind.
        with theirs:
            command = [sys.executable, "-P", _SERVER, str(theirs.fileno())]
            self._process = subprocess.Popen(command, env=START_ENV, cwd="/", pass_fds=[theirs.fileno()], **pipes)
        atexit.register(self._stop)

    def _stop(self):
        self._answers.close()
        self._socket.close()
        self._process.communicate()

    def _answer(self):
        line = self._answers.readline()
        assert line, self._process.stderr.read().decode()
        return int(line)

    def run(self, argv, env, cwd, stdin, timeout):
        if not self._process:
            self._start()
        request = json.dumps({"argv": argv, "env": env, "cwd": cwd}, default=os.fsdecode).encode()
        with ExitStack() as stack:
            ends = [zip(os.pipe(), ("rb", "wb"), strict=True) for _ in range(3)]
            pipes = [[stack.enter_context(open(end, mode, 0)) for end, mode in pipe] for pipe in ends]
            (their_in, our_in), (our_out, their_out), (our_err, their_err) = pipes
            with their_in, their_out, their_err:
                socket.send_fds(self._socket, [b"."], [their_in.fileno(), their_out.fileno(), their_err.fileno()])
            self._socket.sendall(request + b"\n")
            pid = self._answer()
            try:
                out, err = _exchange(our_in, stdin, [our_out, our_err], timeout)
            except BaseException:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                raise
            finally:
                code = self._answer()
        return code, out, err


def _exchange(writer, data, readers, timeout):
    """Write the data, and read each of the readers to its end."""
    end, unsent, read = time.monotonic() + timeout, memoryview(data or b""), {each: bytearray() for each in readers}
    os.set_blocking(writer.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(writer, selectors.EVENT_WRITE)
        for reader in readers:
            selector.register(reader, selectors.EVENT_READ)
        while selector.get_map():
            assert time.monotonic() < end, f"the command did not end in {timeout} s"
            for key, _ in selector.select(end - time.monotonic()):
                if (pipe := key.fileobj) is writer:
                    try:
                        left = unsent = unsent[writer.write(unsent) or 0 :]
                    except BrokenPipeError:
                        left = b""
                else:
                    read[pipe] += (left := pipe.read(65536))
                if not left:
                    selector.unregister(pipe)
                    pipe.close()
    return map(bytes, read.values())


# Two take turns, so that one run and the next differ in their hash seeds, as real ones do.
_idle = queue.SimpleQueue()
_idle.put(_Forker())
_idle.put(_Forker())


def can_fork(env):
    """Whether a fork would behave as a new process with this environment does."""
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)} == START_ENV


def run_forked(argv, env, cwd, stdin, timeout):
    """The exit code and both outputs, or None if other threads have the servers."""
    try:
        forker = _idle.get_nowait()
    except queue.Empty:
        return None
    try:
        return forker.run(argv, env, cwd, stdin, timeout)
    finally:
        _idle.put(forker)
