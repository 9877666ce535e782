"""Real workers on a real database, and a destination that counts the steps that they run."""

import threading
from collections import Counter
from contextlib import closing

from reach_ci.config.environment import Environment
from reach_ci.config.project import Project
from reach_ci.runs.request import RunRequest
from reach_ci.store.opening import open_store
from reach_ci.workers.queue import submit
from tests.fakes.postgres import ask
from tests.fakes.server import Response, Server
from tests.store.support import DATABASE
from tests.support import wait_until

STEPS = ("one", "two", "three")
RECIPE = """
vars: {name: {default: task, settable: true}, api_token: {default: "", settable: true}}
agents: {call: {type: http, url: "URL/{{ name }}/{{ step }}", timeout: 120}}
workflow:
  steps:
"""


class Calls(Server):
    """`counts` goes by task and step. The step named by `held` gets no answer until `go` is set."""

    def __init__(self, held="", seconds=0):
        super().__init__()
        self.counts = Counter()
        self.held = held
        self.go = threading.Event()
        self._seconds = seconds
        self._lock = threading.Lock()

    def handle(self, request):
        _, name, step = request.path.split("/")
        with self._lock:
            self.counts[name, step] += 1
        self.go.wait(120 if step == self.held else self._seconds)
        return Response(b"done")

    def of(self, name):
        return [self.counts[name, step] for step in STEPS]


class Fleet:
    def __init__(self, folder, url, calls):
        self.folder = folder
        self.url = folder.env[DATABASE] = url
        self.calls = calls
        self._workers = {}
        steps = "".join(f"    - {{name: {step}, tool: call, input: {{step: {step}}}}}\n" for step in STEPS)
        folder.write({"calls.yaml": RECIPE.replace("URL", calls.url) + steps})

    def submit(self, *names, queue="", recipe="calls.yaml", to=(), **values):
        """Each name is a task's id too."""
        with closing(open_store(Environment({DATABASE: self.url}, Project(self.folder.path, None)))) as store:
            for name in names:
                request = RunRequest(recipe=recipe, vars={"name": name, **values}, to=to, run_id=name)
                submit(store, request, queue=queue)

    def start(self, *arguments, env=None):
        file = self.folder.home / f"worker{len(self._workers)}.log"
        with file.open("wb") as log:
            worker = self.folder.start("worker", *arguments, env=env, stdin=None, stdout=log, stderr=log)
        self._workers[worker] = file
        wait_until(lambda: "Taking tasks" in self.log(worker) or worker.poll() is not None, 60)
        assert worker.poll() is None, self.log(worker)
        return worker

    def log(self, worker):
        return self._workers[worker].read_text()

    def statuses(self):
        return dict(ask(self.url, "SELECT status, COUNT(*) FROM task GROUP BY status"))

    def wait_for_all(self, seconds=60):
        wait_until(lambda: ask(self.url, "SELECT pg_sleep(0.1), COUNT(*) FROM procrastinate_jobs")[0][1] == 0, seconds)

    def close(self):
        for worker in self._workers:
            worker.kill()
            worker.wait()
        self.calls.go.set()
        assert not any("Traceback" in self.log(worker) for worker in self._workers), list(map(self.log, self._workers))
