"""Run a command in our own place: with our environment, folder, input, open files, process group and signals."""

import errno
import fcntl
import math
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import IO

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.core.outlet import Outlet
from reach_ci.core.process import BLOCK, LINGER_SECONDS, failure_to_start, pipes_of, watched
from reach_ci.core.transcript import Copies, WholeLines

# As `timeout` and the shells have them.
TIMED_OUT, CANNOT_RUN, NOT_FOUND = 124, 126, 127
_OUTPUT_LOST = 1
SECONDS_TO_END = 5

_ENDING = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
_PASSED_ON = (*_ENDING, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM)
_LONGEST_POLL_SECONDS = 86_400


class Foreground:
    """`code` is the command's, as a shell would give it, and None until it has been tried.

    `stopped_by` is the signal that asked it to end.

    Its output goes wherever ours was sent. Standard output with a place of its own is data, such as a dump: the command
    writes there itself, and we read none of it. `passes_output` makes it so wherever it leads. The rest is a log.
    """

    def __init__(self, *, passes_output: bool = False) -> None:
        self.code: int | None = None
        self.stopped_by: signal.Signals | None = None
        self._output, self._errors = output, errors = Outlet(1), Outlet(2)
        is_one_log = output.is_chosen and output.leads_to_the_same(errors)
        self._passes_output = passes_output or (output.is_chosen and not (is_one_log or output.is_a_terminal))
        self._joins_streams = is_one_log and not passes_output  # Only one pipe keeps their order.
        self._process: subprocess.Popen[bytes] | None = None
        self._early: list[int] | None = None
        self._interrupt: Callable[[], None] | None = None
        self._input_at = _place_in(0)
        is_appended = fcntl.fcntl(1, fcntl.F_GETFL) & os.O_APPEND
        self._output_at = _place_in(1) if self._passes_output and output.is_a_file and not is_appended else None

    @property
    def can_try_again(self) -> bool:
        """Not once data has gone into a pipe or a device, where a second attempt's would follow a broken first."""
        return self._output.is_a_file or not self._passes_output

    @contextmanager
    def passing_signals(self, deadline: Deadline) -> Iterator[None]:
        """While no command runs, one that asks for an end cancels the `deadline`. Ignored ones stay so."""

        def handle(number: int, _frame: object) -> None:
            if number in _ENDING:
                self.stopped_by = signal.Signals(number)
            if self._process:
                # The terminal's keys have reached the whole group.
                if number in (signal.SIGINT, signal.SIGQUIT) and _has_the_terminal():
                    self._interrupt = partial(deadline.cancel, signal.Signals(number).name)
                else:
                    self._process.send_signal(number)
            elif self._early is not None:
                self._early.append(number)
            elif number in _ENDING:
                if deadline.cancelled_by:
                    raise KeyboardInterrupt
                deadline.cancel(signal.Signals(number).name)

        heeded = [number for number in _PASSED_ON if signal.getsignal(number) != signal.SIG_IGN]
        previous = {number: signal.signal(number, handle) for number in heeded}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def run(self, command: Sequence[str], seconds: float, copies: Copies) -> int | None:
        """How it ended, negative for a signal, or None if it was ended after `seconds`."""
        if self.code is not None and self._input_at is not None:
            os.lseek(0, self._input_at, os.SEEK_SET)
        if self.code is not None and self._output_at is not None:
            os.ftruncate(1, os.lseek(1, self._output_at, os.SEEK_SET))
        early: list[int] = []
        self._early = early
        try:
            with watched(partial(self._start, command), may_leave_others=True) as process:
                self.code, self._process = CANNOT_RUN, process
                for number in early:
                    process.send_signal(number)
                is_in_time = _follow(process, seconds, copies, (self._output, self._errors))
        finally:
            self._process = self._early = None
        if (code := process.returncode) and self._interrupt:
            self._interrupt()  # Whoever pressed Ctrl-C needs no alert.
        self.code = (code if code >= 0 else 128 - code) if is_in_time else TIMED_OUT
        if not self.code and (problem := self._output.problem or self._errors.problem):
            self.code = _OUTPUT_LOST
            raise ToolError(f"{command[0]} worked, but the file for its output could not be written: {problem}")
        return code if is_in_time else None

    def _start(self, command: Sequence[str], badge: int) -> subprocess.Popen[bytes]:
        os.set_inheritable(badge, True)
        output = None if self._passes_output else subprocess.PIPE
        errors = subprocess.STDOUT if self._joins_streams else subprocess.PIPE

        def start(words: Sequence[str]) -> subprocess.Popen[bytes]:
            env = _environment()
            return subprocess.Popen(words, stdout=output, stderr=errors, bufsize=0, env=env, close_fds=False)

        try:
            try:
                return start(command)
            except OSError as error:
                if error.errno != errno.ENOEXEC:
                    raise
                return start(["/bin/sh", "-c", '"$@"', "sh", *command])  # A shell runs a script that has no #! line.
        except (OSError, ValueError) as error:
            self.code = NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_RUN
            raise failure_to_start(error, command[0], None) from None


def _follow(process: subprocess.Popen[bytes], seconds: float, copies: Copies, outlets: Sequence[Outlet]) -> bool:
    """Whether it ended in time. Nothing wakes us but its output and its end, so a long command costs no more."""
    with ExitStack() as cleanup:
        ended, other_end = os.pipe()
        cleanup.callback(os.close, ended)
        threading.Thread(target=_close_at_the_end, args=(process, other_end), daemon=True).start()
        streams = {
            pipe.fileno(): (pipe, cleanup.enter_context(closing(WholeLines(*transcripts))), outlet)
            for pipe, outlet, transcripts in zip((process.stdout, process.stderr), outlets, copies, strict=True)
            if pipe
        }
        poller = select.poll()
        for fd in (*streams, ended):
            poller.register(fd, select.POLLIN)
        act_at = time_is_up = time.monotonic() + seconds
        is_running = is_in_time = True
        while streams or is_running:
            if (left := act_at - time.monotonic()) <= 0:
                if is_in_time and not is_running:
                    break
                from reach_ci.core.process_tree import ask_to_end, kill_tree

                (ask_to_end if is_in_time else kill_tree)({process.pid}, pipes_of(process))
                if not is_in_time:
                    break
                act_at, is_in_time = time.monotonic() + SECONDS_TO_END, False
                continue
            for fd, _ in poller.poll(math.ceil(min(left, _LONGEST_POLL_SECONDS) * 1000)):
                if fd == ended:
                    poller.unregister(fd)
                    is_running = False
                    act_at = time.monotonic() + LINGER_SECONDS if is_in_time else act_at
                elif block := os.read(fd, BLOCK):
                    _, lines, outlet = streams[fd]
                    lines.write(block)
                    if outlet.is_chosen:
                        outlet.write(block, time_is_up)
                else:
                    poller.unregister(fd)
                    del streams[fd]
        for pipe, _, outlet in streams.values():
            _keep_reading(pipe, outlet)
    return is_in_time


def _close_at_the_end(process: subprocess.Popen[bytes], fd: int) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, _PASSED_ON)  # They must wake the thread that handles them.
    process.wait()
    os.close(fd)


def _keep_reading(pipe: IO[bytes], outlet: Outlet) -> None:
    """A server that the command left running would die of SIGPIPE at its next line."""
    quiet = subprocess.DEVNULL
    to = outlet.fd if outlet.is_chosen and not outlet.is_a_terminal else quiet
    with suppress(OSError):
        env = {"PATH": os.defpath}
        reader = subprocess.Popen(["cat"], stdin=pipe, stdout=to, stderr=quiet, cwd="/", env=env, process_group=0)
        reader.returncode = 0  # It outlives us.


def _environment() -> dict[bytes, bytes]:
    """As we were given it. With no locale, as under cron, Python has set LC_CTYPE for itself."""
    environment = dict(os.environb)
    if environment.get(b"LC_CTYPE") in (b"C.UTF-8", b"C.utf8"):
        with suppress(OSError), open("/proc/self/environ", "rb") as file:
            given = [each for each in file.read().split(b"\0") if each.startswith(b"LC_CTYPE=")]
            del environment[b"LC_CTYPE"]
            if given:
                environment[b"LC_CTYPE"] = given[0].partition(b"=")[2]
    return environment


def _place_in(fd: int) -> int | None:
    """Only a file can be read or written again by another attempt."""
    with suppress(OSError):
        return os.lseek(fd, 0, os.SEEK_CUR)
    return None


def _has_the_terminal() -> bool:
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
