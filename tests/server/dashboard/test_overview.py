"""The first page says what is wrong, and never that all is well where it cannot know."""

import time

import pytest
from msgspec import structs

from reach_ci.alerts.keeping import raise_alert
from reach_ci.alerts.raising import broken_off
from reach_ci.core.records import Finding
from reach_ci.server.dashboard import attention
from reach_ci.store import queued_runs, schedules, ticks
from reach_ci.store.jobs import of_schedule
from tests.fakes.server import Response
from tests.server.dashboard.support import DAY, HOUR, Page, Site, add_run
from tests.server.support import Running
from tests.store.support import BLOCK, DATABASE, DOWN, GAUGE, PLAIN, gauge, gauge_command, kill, store_file
from tests.support import wait_until


def schedule(store, name, *, due_in=HOUR, ended=None, run="0" * 16):
    now = time.time()
    schedules.register(
        store, [schedules.ScheduleEntry(name, name, "settings", "nightly", "daily", HOUR, now + due_in)], now
    )
    if ended:
        ticks.add(store, tick := ticks.Tick(name, now, "waiting", claimed=now, ready=now))
        ticks.finish(store, ticks.start(store, tick, run, "owner"), ended, f"its tick {ended}")


def test_an_empty_store_is_not_well(site):
    page = site.get()
    assert (page.tone, page.heading) == ("unknown", "No run has finished yet, so nothing is known")


def test_a_finding_is_open_from_its_report_until_it_clears(site, folder):
    gauge(folder, level=10)
    assert (site.get().tone, site.get().heading) == ("ok", "Nothing needs attention")
    gauge(folder, level=85)
    gauge(folder, level=86)  # Nothing is sent, and it still stands.
    gauge(folder, level=99, tank="spare")
    page = site.get()
    assert (page.tone, page.heading) == ("critical", "2 things need attention")
    assert page.part("findings").index("spare is at 99") < page.part("findings").index("main is at 86")
    gauge(folder, level=10, tank="spare")
    assert (site.get().tone, site.get().heading) == ("major", "1 thing needs attention")


def test_a_failed_run_does_not_hide_what_stood_before_it(site, folder):
    gauge(folder, level=85)
    gauge(folder, first="echo no such tank >&2; false")
    page = site.get()
    assert page.part("findings").count("main is at 85") == 1
    assert "no such tank" in page.part("failures")
    gauge(folder)
    assert site.get().tone == "ok"


def test_what_the_alert_rule_holds_open_shows_though_the_report_leaves_it_out(site, folder):
    folder.write({"gauge.yaml": GAUGE.replace('findings: "{{ alerts.findings }}"', "")})
    gauge(folder, level=85)
    assert "main is at 85" in site.get().part("findings")


def test_information_is_listed_but_is_no_problem(site):
    with site.store() as store:
        add_run(store, findings=[Finding(rule="new", severity="info", title="A new template")])
    assert site.get().tone == "ok" and "A new template" in site.get().part("findings")


def test_a_killed_run_is_seen_without_another_run(site, folder):
    process = folder.start(*gauge_command(folder, last=BLOCK))
    try:
        wait_until((folder.path / "reached").exists)
        page = site.get()
        assert page.tone == "unknown" and "1 run in progress" in page.text
        [run_id] = site.get("/runs").run_ids
        assert "still going" in site.get(f"/runs/{run_id}").text
    finally:
        kill(process, folder)
        folder.write({"go": ""})
    wait_until(lambda: "crashed gauge" in site.get().part("failures"))
    steps = site.get(f"/runs/{run_id}").part("steps")
    assert "ok changes" in steps and "crashed last" in steps


def test_an_undelivered_report_counts_once_and_its_address_stays_secret(site, folder, inbox):
    inbox.will(DOWN)
    folder.run(PLAIN, *inbox.to())
    page = site.get()
    assert page.heading == "1 thing needs attention"
    assert "1 message waiting" in page.part("deliveries") and "503" in page.part("deliveries")
    run = site.get(f"/runs/{page.run_ids[0]}")
    assert "queued" in run.part("deliveries") and inbox.token not in page.html + run.html

    inbox.will(None)
    folder.run(PLAIN, *inbox.to())
    assert site.get().tone == "ok" and "sent" in site.get(f"/runs/{page.run_ids[0]}").part("deliveries")

    inbox.will(Response(b"gone", 404))
    folder.run(PLAIN, *inbox.to())
    assert "refused 1 message" in site.get().part("deliveries")


def test_failed_and_overdue_schedules_are_problems(site):
    with site.store() as store:
        schedule(store, "fine", ended="ok", run=add_run(store, "other"))
        broken, unstartable = (
            of_schedule(name, name, "nightly", is_shared=store.is_shared) for name in ("broken", "unstartable")
        )
        schedule(
            store,
            "broken",
            ended="failed",
            run=(failed := add_run(store, "broken", job=broken.id, status="failed", errors=["no"])),
        )
        schedule(store, "unstartable", ended="crashed")
        raise_alert(store, unstartable, structs.replace(broken_off("crashed", "it was killed"), run="0" * 16))
        schedule(store, "forgotten", due_in=-3 * HOUR)
        ticks.add(store, ticks.Tick("fine", 1, "missed", 3, claimed=time.time()))
    page = site.get()
    assert page.heading == "3 things need attention" and not page.part("failures")
    listed = page.part("schedules")
    assert "broken: the report failed no" in listed and "forgotten is overdue" in listed and "due 3 hours ago" in listed
    assert "fine" not in listed and "3 ticks missed" in page.part("jobs")
    assert failed in page.run_ids and "0" * 16 not in page.run_ids


def test_tasks_that_never_became_runs_are_problems(site):
    with site.store() as store:
        for name in ("stuck", "fresh", "faulty"):
            queued_runs.add(store, name, "nightly", "db-1", "{}", None)
        store.query("UPDATE task SET created = created - ? WHERE id = 'stuck'", HOUR)
        queued_runs.end(store, "faulty", "failed", "nightly.yaml:3: unknown key")
    listed = site.get().part("tasks")
    assert "1 task waiting" in listed and "queue db-1" in listed
    assert "queued" in site.get("/runs/stuck", 404).text and "unknown key" in site.get("/runs/faulty", 404).text


def test_silence_and_old_problems_are_not_green(site, folder):
    folder.run(PLAIN)
    site.age(3 * DAY)
    assert (site.get().tone, site.get().heading) == ("unknown", "Nothing has run for 3 days")
    gauge(folder, level=99)
    site.age(7 * DAY)
    assert site.get().tone == "critical"
    site.age(2 * DAY)
    folder.run(PLAIN)
    page = site.get()
    assert (page.tone, page.heading) == ("unknown", "Nothing new, but 1 old problem never cleared")
    assert "main is at 99" in page.part("old")


def test_healthy_jobs_do_not_crowd_out_one_in_trouble(site, monkeypatch):
    monkeypatch.setattr(attention, "JOB_LIMIT", 5)
    with site.store() as store:
        add_run(store, "needle", job="needle", status="failed", errors=["it broke"])
        for number in range(6):
            add_run(store, job=str(number))
    assert "needle: the report failed it broke" in site.get().part("failures")
    assert "failed needle" in site.get().part("jobs") and "left out" in site.get().part("jobs")


@pytest.mark.parametrize("address", ["/", "/runs", "/runs/abc", "/disks"])
def test_a_damaged_store_is_an_error(folder, address):
    store_file(folder).parent.mkdir()
    store_file(folder).write_bytes(b"not a database" * 100)
    assert "move it away" in Site(folder).get(address, 503).text


def test_success_on_one_host_does_not_clear_a_failure_on_another(folder, database_url):
    folder.env[DATABASE] = database_url
    recipe = "vars: {test: ''}\nagents: {sh: {type: shell, command: sh -c}}\n"
    recipe += "workflow: {steps: [{tool: sh, input: {args: ['eval $0', '{{ test }}']}}]}"
    for host, status in (("db-1", 1), ("web-1", 0)):
        assert folder.run(recipe, f"--var=test=exit {status}", env={"AGENT_REACH_HOST": host}).code == status
    assert "db-1" in Site(folder).get().part("failures")


def test_the_server_says_that_its_database_is_down_and_recovers(folder, database_url, postgres):
    with Running(folder, env={DATABASE: database_url}) as server:
        postgres.stop()
        page = Page(server.get("/"))
        assert page.status == 503 and "check that it is running" in page.text and postgres.password not in page.html
        postgres.start()
        assert server.get("/").status_code == 200
