"""A stateful job, a destination for it, and ways to look into the store."""

import json
import shlex
import sqlite3
import subprocess
import threading
from contextlib import closing
from functools import cache

import pytest

from tests.fakes.postgres import ask, dump
from tests.fakes.server import Response, Server
from tests.support import COMMAND, made_up, wait_until

GAUGE = """
vars:
  level: {default: 0, tuning: true}
  warn: {default: 80, tuning: true}
  first: {default: "true", tuning: true}
  last: {default: "true", tuning: true}
  lines: {default: 0, tuning: true}
  tank: main
  always: false
agents:
  sh: {type: shell, command: [sh, -c, 'eval "$1"', sh]}
  change_rule: {type: builtin, name: alerts.changes}
workflow:
  steps:
    - {name: first, tool: sh, input: {args: ["{{ first }}"]}}
    - name: changes
      tool: change_rule
      input:
        readings:
          - {rule: level, title: "{{ tank }} is at {{ level }}", value: "{{ level }}", warn: "{{ warn }}", critical: 95}
        always: "{{ always }}"
      output_key: alerts
    - {name: last, tool: sh, input: {args: ["{{ last }}"]}}
report:
  title: "{{ alerts.headline }}"
  body: |
    {{ alerts.summary }}
    {% for number in range(lines) %}

    line{{ number }} {{ 'word ' * 100 }}
    {% endfor %}
  findings: "{{ alerts.findings }}"
  when: "{{ alerts.send }}"
"""
PLAIN = "agents: {say: {type: shell, command: echo hello}}\nworkflow: {steps: [{tool: say}]}\n"
# Marks that it was reached, and waits to be let go.
BLOCK = "touch reached; for _ in $(seq 400); do [ -e go ] && break; sleep 0.05; done"
DOWN = Response(b"down", 503, {"Retry-After": 0})
HANG = "hang"
DATABASE = "AGENT_REACH_DATABASE_URL"


class Inbox(Server):
    """A webhook. `taken` has what it accepted, and `hanging` is set once a request is left without an answer."""

    def __init__(self):
        super().__init__()
        self.token = made_up(30) + "7"
        self.taken = []
        self.hanging = threading.Event()
        self._closed = threading.Event()
        self.will(None)

    def will(self, *script):
        """Answers in order, the last for ever: a Response, HANG, or None to take the message."""
        self._script = list(script)

    def to(self, kind="webhook"):
        return "--to", f"{kind}={self.url}/hook/{self.token}"

    @property
    def titles(self):
        return [message["title"] for message in self.taken]

    def handle(self, request):
        answer = self._script.pop(0) if self._script[1:] else self._script[0]
        if answer == HANG:
            self.hanging.set()
            self._closed.wait(60)
            return DOWN
        if answer is None and len(request.body) == int(request.headers["Content-Length"]):
            self.taken.append(request.json)
        return answer or Response({"id": "1"})

    def __exit__(self, *_):
        self._closed.set()
        super().__exit__()


def as_vars(values):
    return [part for name, value in values.items() for part in ("--var", f"{name}={value}")]


def gauge_command(folder, *arguments, **values):
    if not (folder.path / "gauge.yaml").exists():
        folder.write({"gauge.yaml": GAUGE})
    return ["run", "--config", "gauge.yaml", "--quiet", *arguments, *as_vars(values)]


def gauge(folder, *arguments, env=None, **values):
    return folder.reach(*gauge_command(folder, *arguments, **values), env=env)


def kill(process, folder):
    """On PostgreSQL, the leases of a dead process run out; here that takes no time."""
    with process:
        process.kill()
    if url := folder.env.get(DATABASE):
        others = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND state = 'active'"
        wait_until(lambda: len(ask(url, others)) == 1)
        wait_until(lambda: ask(url, "SELECT 1 WHERE pg_postmaster_start_time() < now() - interval '12 s'"))
        sql(folder, "UPDATE lease SET renewed = renewed - interval '1 min'")


def store_file(folder):
    return folder.home / ".agent-reach" / "store.db"


def sql(folder, statement, *values):
    if url := folder.env.get(DATABASE):
        return ask(url, statement, *values)
    with closing(sqlite3.connect(store_file(folder), isolation_level=None)) as db:
        return db.execute(statement, values).fetchall()


def stored_bytes(folder):
    if url := folder.env.get(DATABASE):
        return dump(url)
    return b"".join(file.read_bytes() for file in store_file(folder).parent.rglob("*") if file.is_file())


def runs(folder, *arguments):
    return folder.reach("history", "list", "--format", "json", *arguments).json


def edit_checkpoint(folder, name, change):
    [(text,)] = sql(folder, "SELECT value FROM checkpoint WHERE name = ?", name)
    sql(folder, "UPDATE checkpoint SET value = ? WHERE name = ?", json.dumps(change(json.loads(text))), name)


@cache
def _can_mount():
    return subprocess.run("unshare -rm mount -t tmpfs none /tmp", shell=True, capture_output=True).returncode == 0


def with_own_mounts(folder, script):
    """Run a shell script, in which `reach` is the command, in a private mount namespace. Gives what it printed."""
    if not _can_mount():
        pytest.skip("needs a mount namespace")
    script = f'set -e; reach() {{ {shlex.join(COMMAND)} "$@"; }}\n{script}'
    options = {"cwd": folder.path, "env": folder.env, "capture_output": True, "text": True, "timeout": 90}
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], **options)
    assert done.returncode == 0 and "a bug in" not in done.stderr, done.stderr
    return done.stdout
