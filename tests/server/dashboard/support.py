"""The dashboard over a folder's store, and ways to read its pages and to put a past into it."""

import json
import os
import re
import time
from contextlib import closing
from html import unescape

from fastapi import FastAPI
from fastapi.testclient import TestClient
from msgspec import structs

from reach_ci.alerts import raising
from reach_ci.alerts.keeping import raise_alert
from reach_ci.config.environment import Environment
from reach_ci.config.project import Project
from reach_ci.core.records import Report, RunResult
from reach_ci.server import dashboard
from reach_ci.store import history
from reach_ci.store.jobs import Job
from reach_ci.store.opening import open_store
from tests.store.support import runs

HOUR = 3600
DAY = 24 * HOUR

DISK_CHECK = ["recipe", "run", "disk-check", "--format=json", "--var=paths=/", "--var=checks=space"]
DISK_CHECK += ["--var=warn=101", "--var=critical=101", "--var=scan_seconds=0"]


NIGHTLY = """
    vars: {src: dump.sql, bucket: "s3://old", db_password: ""}
    agents: {sh: {type: shell, command: sh -c, timeout: 900}, cat: {type: shell, command: cat}}
    workflow:
      steps:
        - {name: prepare, tool: sh, input: {args: ["echo prepare >> ran"]}}
        - {name: dump, tool: cat, input: {args: ["{{ src }}"]}}
        - name: upload
          tool: sh
          input:
            args: ["touch reached; while [ -e hold ]; do sleep 0.05; done; echo upload >> ran"]
"""


def write_nightly(folder, **keys):
    entry = {"name": "nightly", "recipe": "b.yaml", "every": "1d", "vars": {"src": "dump.sql"}} | keys
    folder.write({"b.yaml": NIGHTLY, "agent_reach.yaml": json.dumps({"schedules": [entry]})})


def nightly(folder, **keys):
    """Fire a schedule that fails in its second step until there is a dump.sql. Gives the run's id."""
    write_nightly(folder, **keys)
    folder.reach("schedule", "fire", "nightly", "--now")
    return runs(folder)[0]["run_id"]


def ran(folder):
    return (folder.path / "ran").read_text().split()


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


class Page:
    def __init__(self, response):
        self.status = response.status_code
        self.html = response.text.partition("<main")[2].partition("</main>")[0]
        self.text = words(self.html)
        self.heading = words(re.search(r"(?s)<h1>(.*?)</h1>", self.html)[1])

    def part(self, name):
        """The words of the element with this id, which are none if it is absent."""
        found = re.search(rf'(?s)<(\w+)[^>]* id="{name}">(.*?)</\1>', self.html)
        return words(found[2]) if found else ""

    @property
    def tone(self):
        return re.search(r'class="verdict (\w+)"', self.html)[1]

    @property
    def run_ids(self):
        return re.findall(r'href="/runs/(\w+)"', self.html.rpartition('role="search"')[2])

    @property
    def newer(self):
        return next(map(unescape, re.findall(r'href="([^"]*)" rel="prev"', self.html)), None)

    @property
    def older(self):
        return next(map(unescape, re.findall(r'href="([^"]*)" rel="next"', self.html)), None)


class Site:
    def __init__(self, folder):
        self.folder = folder
        home = {"AGENT_REACH_HOME": str(folder.home / ".agent-reach")}
        self._environment = Environment(folder.env | home, Project(folder.path, None))
        app = FastAPI()
        app.include_router(dashboard.router(self.store))
        self.client = TestClient(app)

    def store(self):
        return closing(open_store(self._environment))

    def sql(self, statement, *values):
        with self.store() as store:
            return store.query(statement, *values)

    def get(self, address="/", code=200, **query):
        page = Page(self.client.get(address, params=query or None))
        assert page.status == code, page.text
        return page

    def age(self, seconds):
        self.sql("UPDATE run SET started = started - ?, finished = finished - ?", seconds, seconds)
        self.sql("UPDATE checkpoint SET saved = saved - ?", seconds)
        self.sql("UPDATE alert SET first_seen = first_seen - ?, last_seen = last_seen - ?", seconds, seconds)


def add_run(store, recipe="nightly", *, job="", host="web-1", started=None, title="Done", findings=(), **fields):
    """For what real runs would take too long to make. Gives the run's id."""
    run_id = os.urandom(8).hex()
    report = Report(title=title, findings=list(findings)) if title else None
    result = RunResult(run_id=run_id, recipe=recipe, **({"status": "ok", "steps": [], "report": report} | fields))
    with store.transaction():
        history.begin(store, run_id, recipe, job)
        history.save_result(store, result, finished=True)
        seen = [raising.of_steps(result), *([raising.of_report(report, [])] if report else [])]
        for source, alert in ((sighting.source, alert) for sighting in seen for alert in sighting.found):
            raise_alert(
                store, Job(job or recipe, recipe, recipe, host), structs.replace(alert, source=source, run=run_id)
            )
        started = started or time.time()
        store.query(
            "UPDATE run SET host = ?, started = ?, finished = ? WHERE id = ?", host, started, started + 1, run_id
        )
    return run_id


def grow_root(site, days_left):
    """Give disk-check a week of samples in which / fills steadily, and run it."""
    [root] = site.folder.reach(*DISK_CHECK).json["report"]["data"]["mounts"]
    now, hourly = int(time.time()), root["free"] // (days_left * 24)
    samples = [[now - hours * HOUR, root["used"] - hourly * hours] for hours in range(160, 0, -1)]
    site.sql("UPDATE checkpoint SET value = ? WHERE name = '/measure'", f'{{"/":{samples}}}'.replace(" ", ""))
    return site.folder.reach(*DISK_CHECK)
