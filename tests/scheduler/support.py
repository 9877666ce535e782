"""Timetables, real schedulers, and what their runs leave behind."""

import json
import os
import signal
import subprocess
from contextlib import suppress

import psutil

from tests.store.support import sql
from tests.support import wait_until

# Runs the var `do` in a shell.
JOB = """
vars:
  do: "true"
agents:
  sh: {type: shell, command: [sh, -c, 'eval "$1"', sh]}
workflow:
  steps:
    - {name: work, tool: sh, timeout: 300, input: {args: ["{{ do }}"]}}
"""
# Leaves a child, a child in a session of its own and itself waiting, with their ids in `pids`.
FAMILY = "sleep 300 & a=$!; setsid sleep 300 & echo $PPID $$ $a $! > pids.new; mv pids.new pids; wait"
HOLD = "echo >> started; while [ ! -e go ]; do sleep 0.05; done; echo >> ended"
NEVER = {"cron": "0 0 29 2 *", "every": None}


def entry(name="job", do="true", **keys):
    found = {"name": name, "recipe": "job.yaml", "every": "1s", "vars": {"do": do}} | keys
    return {key: value for key, value in found.items() if value is not None}


def timetable(folder, *entries, **sections):
    text = json.dumps(sections | {"schedules": list(entries)}, indent=1)
    folder.write({"job.yaml": JOB, "agent_reach.yaml": text.encode()})


def lines(folder, name):
    file = folder.path / name
    return file.read_text().splitlines() if file.exists() else []


def ticks(folder, name="job", status="%"):
    query = "SELECT due, status, number, detail, run, ready, started, finished FROM tick"
    rows = sql(folder, f"{query} WHERE schedule LIKE ? AND status LIKE ? ORDER BY due", f"{name}@%", status)
    return [dict(zip(query[7:-10].split(", "), row, strict=True)) for row in rows]


def overdue(folder, start):
    """Make each schedule's last tick one that was missed."""
    start().stop()
    sql(folder, "UPDATE schedule SET claimed = claimed - 1500 * 86400")


def family(folder):
    """The run's process, and those of its step."""
    wait_until((folder.path / "pids").exists)
    run, *step = (psutil.Process(int(pid)) for pid in lines(folder, "pids")[0].split())
    return run, step


def are_gone(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(is_alive, processes))


class Scheduler:
    def __init__(self, folder, *arguments, **options):
        self._log = folder.home / f"scheduler-{os.urandom(4).hex()}.log"
        with self._log.open("wb") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            self.process = folder.start("schedule", "run", *arguments, **streams, **options)

    @property
    def log(self):
        return self._log.read_text()

    def wait_for(self, text, times=1):
        wait_until(lambda: self.log.count(text) >= times or self.process.poll() is not None, 60)
        assert self.log.count(text) >= times, self.log

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
