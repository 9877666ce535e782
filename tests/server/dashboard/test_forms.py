"""The forms: who may post them, what they do, and what they refuse to start."""

import json
import re
from html import unescape

import pytest
import requests

from tests.server.dashboard.support import NIGHTLY, Page, nightly, ran
from tests.server.support import GREET, Running
from tests.store.support import DATABASE, gauge, runs, sql
from tests.support import Folder, made_up, wait_until

TOKEN = made_up(32)


class Visitor:
    """A signed-in browser, without the browser."""

    def __init__(self, server):
        self.url = server.url
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.headers["Accept"] = "text/html"
        self.session.post(f"{self.url}/sign-in", {"token": TOKEN})

    def get(self, address="/"):
        return Page(self.session.get(self.url + address))

    def forms(self, action, address="/"):
        found = re.findall(rf'(?s)action="/actions/{action}">(.*?)</form>', self.get(address).html)
        return [
            {key: unescape(value) for key, value in re.findall(r'name="(\w+)" value="(.*?)"', each)} for each in found
        ]

    def post(self, action, fields, **headers):
        return self.session.post(f"{self.url}/actions/{action}", fields, headers=headers)

    def press(self, action, address="/", **fields):
        [form] = self.forms(action, address)
        return Page(self.post(action, form | fields))

    def ask(self, action, which):
        """What no page offers."""
        return Page(self.post(action, self.forms("forget")[0] | {"id": which}))


def states(folder):
    return [each["state"] for each in folder.reach("alerts", "list", "--format=json").json]


def has_ended(folder, status):
    wait_until(lambda: sql(folder, "SELECT status FROM run ORDER BY started DESC LIMIT 1") == [(status,)], 60)


def test_without_a_token_there_is_no_form_but_there_is_the_command(folder):
    run_id = nightly(folder)
    with Running(folder) as server:
        visitor = Visitor(server)
        for address in ("/", f"/runs/{run_id}"):
            page = visitor.get(address)
            assert "<form" not in page.html and f"agent-reach history resume {run_id}" in page.text
        assert visitor.post("forget", {"id": "nightly", "key": ""}).status_code == 404
        for address in ("/nope", "/runs/a/b", "/actions/forget"):
            assert visitor.get(address).heading == "No such page"
        assert (visitor.get("/runs/?status=failed").heading, server.get("/nope").json()) == (
            "Runs",
            {"detail": "Not Found"},
        )
    assert states(folder) == ["open"]


def test_a_form_counts_only_from_a_page_of_its_own_session(folder):
    gauge(folder, level=85)
    with Running(folder, token=TOKEN) as server:
        visitor, other = Visitor(server), Visitor(server)
        [form] = visitor.forms("acknowledge")
        assert visitor.get("/sign-in").heading == "1 thing needs attention"
        refused = [
            visitor.post("acknowledge", form | {"key": ""}),
            visitor.post("acknowledge", form | {"key": "é"}),
            other.post("acknowledge", form),
            visitor.post("acknowledge", form, Origin="http://127.0.0.1:1"),
            visitor.post("acknowledge", form, Origin="null"),
            server.post("/actions/acknowledge", data=form | {"key": ""}),
        ]
        assert [each.status_code for each in refused] == [403] * 6
        assert server.post("/actions/acknowledge", data=form, headers={"Authorization": None}).status_code == 401
        assert visitor.session.post(f"{server.url}/run", form).status_code == 401
        cookies = visitor.session.cookies.copy()
        visitor.session.post(f"{server.url}/sign-out")
        visitor.session.cookies = cookies
        assert visitor.post("acknowledge", form).status_code == 401
        assert states(folder) == ["open"]
        assert (
            other.post("acknowledge", other.forms("acknowledge")[0] | {"next": "//127.0.0.1:1"}).url == f"{server.url}/"
        )
        assert states(folder) == ["acknowledged"]


def test_alerts_are_acknowledged_snoozed_and_forgotten(folder, either_store, inbox):
    gauge(folder, level=85)
    gauge(folder, *inbox.to(), level=85)
    with Running(folder, token=TOKEN) as server:
        visitor = Visitor(server)
        assert len(set(re.findall(r"job (gauge\S*)", visitor.get().part("findings")))) == 2
        gauge(folder, *inbox.to(), level=10)
        page = visitor.press("acknowledge")
        assert "Acknowledged" in page.part("notice") and page.tone == "unknown" and not visitor.get().part("notice")
        assert "is no duration" in visitor.press("snooze", **{"for": "soon"}).text
        assert "snoozed until" in visitor.press("snooze", **{"for": "4h"}).part("findings")
        assert states(folder) == ["snoozed"]
        assert "no longer snoozed" in visitor.press("snooze").part("notice")

        job = f"/runs?job={visitor.forms('forget')[0]['id']}"
        assert "Snoozed until" in visitor.press("snooze", job, **{"for": "1d"}).part("job")
        assert "The job gauge is no longer snoozed" in visitor.press("snooze").part("notice")
        assert [visitor.ask("forget", which).status for which in ("nothing", "\0", "")] == [409] * 3
        assert visitor.press("forget").heading == "Nothing needs attention"


def test_a_schedule_is_resumed_and_run_from_the_servers_settings(folder, inbox):
    run_id = nightly(folder, to=inbox.to()[1])
    with Running(folder, token=TOKEN) as server:
        visitor = Visitor(server)
        folder.write({"dump.sql": "rows"})
        assert "Resumed" in visitor.press("resume").part("notice")
        has_ended(folder, "ok")
        assert ran(folder) == ["prepare", "upload"] and len(runs(folder)) == 1
        assert visitor.get().tone == "ok" and "ok nightly" in visitor.get().part("jobs")
        assert folder.reach("schedule", "list", "--format=json").json[0]["last"]["status"] == "ok"

        sql(folder, "UPDATE schedule SET recipe = 'other.yaml'")
        folder.write({"hold": "", "other.yaml": NIGHTLY.replace("echo prepare", "echo other")})
        [form] = visitor.forms("run")
        page = Page(visitor.post("run", form))
        assert "Started nightly" in page.part("notice") and run_id not in page.text
        assert "reloads until it ends" in page.text
        assert "running already" in Page(visitor.post("run", form)).text and not visitor.forms("run")
    folder.write({"hold": None})  # The run outlives the server.
    has_ended(folder, "ok")
    assert ran(folder) == ["prepare", "upload"] * 2


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda plan: plan["vars"].update(src="elsewhere"), "keeps its vars"),
        (lambda plan: plan["vars"].update(more="x"), "other settings"),
        (lambda plan: plan.update(python_path=["."]), "other settings"),
        (lambda plan: plan.update(folder="/"), "not the one"),
        (lambda plan: plan["files"][plan["file"]].update(digest="0"), "not the one"),
        (lambda plan: plan["files"][plan["file"]].update(text=NIGHTLY), "has changed"),
    ],
)
def test_what_only_the_store_names_is_not_started(unchanged, change, why):
    folder, visitor, run_id, stored = unchanged
    change(plan := json.loads(stored))
    sql(folder, "UPDATE run SET plan = ?", json.dumps(plan))
    assert why in visitor.ask("resume", run_id).text and ran(folder) == ["prepare"]


@pytest.fixture(scope="module")
def unchanged(tmp_path_factory):
    place = tmp_path_factory.mktemp("forms")
    run_id = nightly(folder := Folder(place / "work", place / "home"))
    folder.write({"dump.sql": "rows"})
    with Running(folder, token=TOKEN) as server:
        yield folder, Visitor(server), run_id, sql(folder, "SELECT plan FROM run")[0][0]


def test_a_server_resumes_its_exposed_recipe_and_nothing_of_another_folder(folder):
    by_schedule = nightly(folder)
    [(schedule_id,)] = sql(folder, "SELECT id FROM schedule")
    folder.write({"agent_reach.yaml": None, "greet.yaml": GREET.replace("command: echo", "command: cat")})
    with Running(folder, "--config", "greet.yaml", token=TOKEN) as server:
        visitor, exposed = Visitor(server), server.run(who="you")["run_id"]
        assert "cannot resume it" in visitor.get(f"/runs/{by_schedule}").part("next-step") and not visitor.forms("run")
        assert (visitor.ask("run", schedule_id).status, visitor.ask("resume", by_schedule).status) == (409, 409)
        folder.write({"Hello you 1": ""})
        visitor.press("resume", f"/runs/{exposed}")
        has_ended(folder, "ok")
    assert ran(folder) == ["prepare"]


def test_a_scheduled_command_is_run_again_even_beside_a_broken_schedule(folder):
    entries = [
        {"name": "backup", "command": "env > environment; cat dump.sql", "every": "1d"},
        {"recipe": "gone.yaml", "every": "1d"},
    ]
    folder.write({"agent_reach.yaml": json.dumps({"schedules": entries})})
    with Running(folder, token=TOKEN) as server:
        visitor = Visitor(server)
        assert "not run backup" in visitor.get().part("jobs")
        backup, gone = visitor.forms("run")
        assert "there is no recipe file gone.yaml" in Page(visitor.post("run", gone)).part("errors")
        address = visitor.post("run", backup).url.removeprefix(server.url)
        wait_until(
            lambda: "dump.sql: No such file" in visitor.get(address).part("output") and visitor.forms("run", address)
        )
        assert not visitor.forms("resume", address) and "schedule fire backup" in visitor.get(address).part("next-step")
    assert TOKEN not in (folder.path / "environment").read_text()


@pytest.mark.slow
def test_two_hosts_share_a_store_and_each_acts_only_as_itself(folder, database_url):
    folder.env[DATABASE] = database_url
    db, web = ({"AGENT_REACH_HOST": name} for name in ("db-1", "web-1"))
    for host, command in ((db, "echo disk is gone; exit 3"), (web, "true")):
        folder.reach("exec", "--name=backup", "--every=1d", "--", "sh", "-c", command, env=host)
    entry = {"name": "nightly", "recipe": "b.yaml", "every": "1d", "queue": "db-1"}
    folder.write({"b.yaml": NIGHTLY, "agent_reach.yaml": json.dumps({"schedules": [entry]})})
    with (
        Running(folder, env=db, token=TOKEN) as on_db,
        Running(folder, env=web, token=TOKEN) as on_web,
        folder.start("worker", "--queue=db-1", env=db) as worker,
    ):
        try:
            there, here = Visitor(on_db), Visitor(on_web)
            rows = here.get().part("jobs")
            assert re.search(r"failed backup Every 1d · db-1", rows) and re.search(r"ok backup Every 1d · web-1", rows)
            assert "nightly" in here.press("run").part("notice")
            wait_until(lambda: there.forms("resume"), 60)
            [form] = there.forms("resume")
            assert not here.forms("resume") and "On db-1: agent-reach history resume" in here.get().text
            assert "was made on db-1" in here.ask("resume", form["id"]).text
            wait_until(lambda: sql(folder, "SELECT status FROM tick") == [("failed",)])
            folder.write({"dump.sql": "rows"})
            there.press("resume")
            wait_until(lambda: "ok nightly" in here.get().part("jobs"), 60)
            here.press("acknowledge")
            assert "acknowledged backup" in there.get().text
        finally:
            worker.terminate()
