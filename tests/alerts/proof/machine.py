"""A machine whose clock can jump, whose disk can fill, and whose runs can be killed, at any moment of a run.

A moment is when a run is about to change a store for good or to connect, or when a step begins.
"""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import UsageError
from reach_ci.core.events import StepEvent
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.request import RunRequest
from reach_ci.runs.run import run
from reach_ci.store import opening
from reach_ci.store.database import Store

IN_A_STEP, IN_A_SEND = "in a step", "in a send"

_GREEN, _RED, _BUG = 0, 1, 2
# The alert rule refuses a finding of an unknown severity, and names it. That fails a step with no process to start.
_RECIPE = """
agents: {rule: {type: builtin, name: alerts.changes}}
workflow:
  steps:
    - {name: first, tool: rule, input: {findings: [%(first)s]}}
    - name: changes
      tool: rule
      input: {readings: [{rule: level, title: tank is at %(level)d, value: %(level)d, warn: 80, critical: 95}]}
      output_key: alerts
    - {name: last, tool: %(tool)s, input: {findings: [%(last)s]}}
report:
  title: "{{ alerts.headline }}"
  body: "{{ alerts.summary }}"
  findings: "{{ alerts.findings }}"
  when: "{{ alerts.send }}"
"""


class Condition(NamedTuple):
    """What a job would find: a level, the causes for which its steps fail, and one for which it cannot start."""

    level: int = 0
    first: str = ""
    last: str = ""
    start: str = ""


class Machine:
    """One to a process, which must be free to mount. The store has a small disk of its own."""

    def __init__(self, folder, receivers):
        self._folder, self._receivers = folder, receivers
        self._disk = folder / "disk"
        self._disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "none", self._disk], check=True)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(
            HOME=str(folder), AGENT_REACH_HOME=str(self._disk / "home"), AGENT_REACH_SPARE_DIR=str(folder / "spare")
        )
        self._at_a_moment = lambda: None
        self._is_full = False
        self.clock = 0
        Store(folder / "empty").close()
        self._set_the_clocks()
        self._watch_for_moments()

    def _set_the_clocks(self):
        """A pause takes no time, and passes only for the thread that makes it."""
        wall, steady, slept = time.time, time.monotonic, threading.local()
        time.time = lambda: wall() + self.clock
        time.monotonic = lambda: steady() + getattr(slept, "seconds", 0)
        time.sleep = lambda seconds: setattr(slept, "seconds", getattr(slept, "seconds", 0) + seconds)

    def _watch_for_moments(self):
        def connect(*arguments, connect=sqlite3.connect, **options):
            def trace(statement):
                is_a_write = statement.startswith(("INSERT", "UPDATE", "DELETE"))
                if statement == "COMMIT" or (is_a_write and not db.in_transaction):
                    self._at_a_moment()

            db = connect(*arguments, **options)
            db.set_trace_callback(trace)
            return db

        sqlite3.connect = connect
        sys.addaudithook(lambda event, _: event == "socket.connect" and self._at_a_moment())

    def wipe(self, *, has_a_store):
        self.empty_the_disk()
        self.clock = 0
        for folder in (self._disk / "home", self._folder / "spare"):
            shutil.rmtree(folder, ignore_errors=True)
        if has_a_store:
            shutil.copytree(self._folder / "empty", self._disk / "home")
        else:
            (self._disk / "home").mkdir()

    @property
    def is_full(self):
        return self._is_full

    @property
    def cannot_write(self):
        """A log that a run left behind may have room in it."""
        return self._is_full and not (self._disk / "home" / "store.db-wal").exists()

    def fill_the_disk(self):
        self._is_full = True
        with (self._disk / "filler").open("ab") as file:
            if room := shutil.disk_usage(self._disk).free:
                with suppress(OSError):  # Another thread has taken some.
                    os.posix_fallocate(file.fileno(), file.tell(), room)

    def empty_the_disk(self):
        self._is_full = False
        (self._disk / "filler").unlink(missing_ok=True)

    def run(self, job, condition, mishap=None, moment=None):
        """Whether it was green, or None if it was killed. The `mishap` is a method, called at that `moment`."""
        self._write_files(job, condition)
        if self._is_full:
            self.fill_the_disk()
        if mishap != self.kill:
            return self._carry_out(job, mishap, moment) == _GREEN
        if not (child := os.fork()):
            os._exit(self._carry_out(job, mishap, moment))
        for receiver in self._receivers if moment == IN_A_SEND else ():
            receiver.before_answering = lambda: os.kill(child, signal.SIGKILL)
        os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        for receiver in self._receivers:
            receiver.settle()
            receiver.before_answering = None
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return None if code == -signal.SIGKILL else self._checked(code) == _GREEN

    def kill(self):
        os.kill(os.getpid(), signal.SIGKILL)

    def _write_files(self, job, condition):
        def finding(cause):
            return cause and f"{{rule: a, title: a, severity: {cause}}}"

        fields = {"first": finding(condition.first), "last": finding(condition.last), "level": condition.level}
        destinations = {each.name: {"type": each.kind, "url": each.url} for each in self._receivers}
        files = {
            f"{job}.yaml": _RECIPE % (fields | {"tool": condition.start or "rule"}),
            "agent_reach.yaml": json.dumps({"destinations": destinations}),
        }
        for name, text in files.items():
            (self._folder / name).write_text(text)

    def _checked(self, code):
        assert code != _BUG, "a run ended in a traceback"
        return code

    def _carry_out(self, job, mishap, moment):
        moments = count()

        def listener(event):
            if isinstance(event, StepEvent) and not event.result and moment == IN_A_STEP:
                mishap()

        self._at_a_moment = lambda: next(moments) == moment and mishap()
        to = tuple(each.name for each in self._receivers)
        request = RunRequest(recipe=f"{job}.yaml", to=to, name=job if job == "named" else "")
        try:
            return _GREEN if run(request, Redactor(), Deadline(), listener).status == "ok" else _RED
        except UsageError:
            return _RED
        except Exception:
            traceback.print_exc()
            return _BUG if mishap == self.kill else self._checked(_BUG)
        finally:
            self._at_a_moment = lambda: None
            # As when a process exits.
            opening._close_lasting()
            opening._lasting.clear()
