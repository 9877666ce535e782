"""A real `agent-reach serve` on a free loopback port."""

import json
import os
import re
import signal
import subprocess
import threading
from contextlib import suppress

import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.fakes.server import Response, Server
from tests.support import made_up, wait_until

TOKEN_VARIABLE = "AGENT_REACH_SERVER_TOKEN"

GREET = """
    description: Greet <b>someone</b>
    vars:
      who: {default: world, settable: true, description: Whom to greet}
      times: {type: integer, default: 1, settable: true}
      api_key: {type: string, default: "", settable: true}
      word: Hello
    agents:
      say: {type: shell, command: echo}
    workflow:
      steps:
        - {name: greet, tool: say, input: {args: ["{{ word }} {{ who }} {{ times }}{{ api_key }}"]}, output_key: said}
"""


class Running:
    def __init__(self, folder, *arguments, env=None, token=None):
        self.folder = folder
        self.token = token
        self._log = folder.path.parent / f"serve-{made_up(8)}.log"
        env = (env or {}) | ({TOKEN_VARIABLE: token} if token else {})
        with self._log.open("wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = folder.start("serve", "--port", 0, *arguments, env=env, start_new_session=True, **streams)
        try:
            wait_until(lambda: "Serving on" in self.log or self.process.poll() is not None, 60)
            assert self.process.poll() is None, self.log
            self.url = re.search(r"Serving on (\S+)", self.log)[1]
            self.port = int(self.url.rpartition(":")[2])
            self.get("/ready")
        except BaseException:
            self.kill()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        assert "Traceback" not in self.log, self.log
        assert "a bug in reach-ci" not in self.log, self.log

    @property
    def log(self):
        return self._log.read_text()

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def request(self, method, path, headers=None, **options):
        """A header that is None is left out."""
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        with requests.Session() as session:
            session.trust_env = False
            options |= {"headers": bearer | (headers or {}), "timeout": 60, "allow_redirects": False}
            return session.request(method, self.url + path, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, json=None, **options):
        return self.request("POST", path, json=json, **options)

    def run(self, recipe=None, **values):
        answer = self.post("/run", {"recipe": recipe, "vars": values})
        assert answer.status_code == {"ok": 200, "failed": 500}.get(answer.json().get("status")), answer.text
        return answer.json()

    def submit(self, recipe=None, **values):
        answer = self.post("/tasks", {"recipe": recipe, "vars": values})
        assert answer.status_code == 202, answer.text
        return answer.json()["task_id"]

    def task(self, task_id):
        return self.get(f"/tasks/{task_id}").json()

    def ended(self, task_id):
        wait_until(lambda: self.task(task_id)["result"], 60)
        return self.task(task_id)

    def events(self, task_id, **options):
        """Each event as it comes: its id, its kind and its data."""
        with self.get(f"/tasks/{task_id}/events", stream=True, **options) as answer:
            assert answer.headers["Content-Type"].startswith("text/event-stream")
            fields = {}
            for line in answer.iter_lines(chunk_size=None, decode_unicode=True):
                name, _, value = line.partition(": ")
                fields[name] = value
                if not line and "data" in fields:
                    yield fields.get("id"), fields["event"], json.loads(fields["data"])
                    fields = {}

    def metrics(self):
        """Each sample's value, by its name without the prefix and by its labels' values."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return {(each.name.removeprefix("agent_reach_"), *each.labels.values()): each.value for each in samples}


class Gate(Server):
    """What a recipe calls: `/wait` answers only once the gate is open."""

    def __init__(self):
        super().__init__()
        self.open = threading.Event()

    def handle(self, request):
        if request.path == "/wait":
            self.open.wait(90)
        return Response({"passed": request.path})

    def __exit__(self, *error):
        self.open.set()
        super().__exit__(*error)

    def calls(self, path):
        return sum(request.path == path for request in self.requests)

    @property
    def recipe(self):
        return f"""
            vars:
              code: {{default: "", secret: true, settable: true}}
            agents:
              call: {{type: http, url: "{self.url}/{{{{ path }}}}", timeout: 90, headers: {{X-Code: "{{{{ code }}}}"}}}}
            workflow:
              steps:
                - {{name: first, tool: call, input: {{path: first}}, output_key: first}}
                - {{name: wait, tool: call, input: {{path: wait}}}}
                - {{name: last, tool: call, input: {{path: "last{{{{ first.passed }}}}"}}, output_key: last}}
        """


def stored_bytes(folder):
    return b"".join(file.read_bytes() for file in (folder.home / ".agent-reach").glob("store.db*"))
