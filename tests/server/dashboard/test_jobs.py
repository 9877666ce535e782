"""Each job's row, and what the pages say of a run that went wrong."""

import re
import time

import pytest

from reach_ci.server.dashboard import attention
from reach_ci.store import due_times, jobs
from tests.fakes.server import Response
from tests.server.dashboard.support import HOUR, NIGHTLY, Site, add_run, nightly, write_nightly
from tests.store.support import DOWN, PLAIN
from tests.support import made_up, wait_until


@pytest.fixture
def local(folder):
    return Site(folder)


def test_a_cron_job_has_its_last_run_its_due_time_and_its_trend(site):
    with site.store() as store:
        for name, due_in in (("backup", 5 * HOUR), ("renew", -2 * HOUR)):
            job = jobs.enter(store, jobs.named(name, ""))
            due_times.put(store, job.id, due_times.DueTime("every day", time.time() + due_in + 60, 24 * HOUR, 60))
        for age, seconds in enumerate((40, 10, 9, 11), 1):
            run_id = add_run(store, job=jobs.named("backup", "").id, started=time.time() - 3 * age * HOUR)
            store.query("UPDATE run SET finished = started + ? WHERE id = ?", seconds, run_id)
    page = site.get()
    assert "ok backup every day · web-1 3 hours ago Done 40 s, usually 10 s in 5 hours" in page.part("jobs")
    assert "overdue renew every day Never" in page.part("jobs")
    heights = [float(each) for each in re.findall(r'width="4" height="([\d.]+)"', page.html)]
    assert heights[1] < heights[2] < heights[0] < heights[3] == 24


def test_every_job_is_on_one_of_the_pages(local, monkeypatch):
    monkeypatch.setattr(attention, "JOBS_ON_A_PAGE", 2)
    with local.store() as store:
        made = [add_run(store, job=str(number)) for number in range(5)]
    assert [each for page in (1, 2, 99) for each in local.get(page=page).run_ids] == made[::-1]
    assert local.get(page="x").run_ids == local.get().run_ids


def test_a_failed_run_has_its_cause_its_output_and_the_next_step(local, folder):
    run_id = nightly(folder)
    page = local.get(f"/runs/{run_id}")
    assert "step dump failed" in page.part("errors") and "dump.sql: No such file" in page.part("output")
    assert f"agent-reach history resume {run_id}" in page.part("next-step")
    assert "Schedule nightly Every day" in page.text
    assert local.get().heading == "1 thing needs attention" and run_id in local.get().run_ids
    for text in ("no such file", "DUMP", "nightly"):
        found = local.get("/runs", q=text)
        assert found.run_ids == [run_id] and "No such file" in found.text and "No report" not in found.text
    folder.write({"dump.sql": "rows"})
    folder.reach("schedule", "fire", "nightly")
    assert "worked since" in local.get(f"/runs/{run_id}").part("next-step")


def test_a_run_in_progress_and_a_killed_one_name_their_step(local, folder):
    password = made_up()
    write_nightly(folder, vars={"src": "dump.sql", "db_password": password})
    folder.write({"hold": "", "dump.sql": "rows"})
    with folder.start("schedule", "fire", "nightly") as process:
        wait_until((folder.path / "reached").exists)
        [run_id] = local.get("/runs").run_ids
        page = local.get(f"/runs/{run_id}")
        following = local.client.get(f"/runs/{run_id}?refresh").text
        process.kill()
    assert "still going, in step upload" in page.text and "running upload" in page.part("steps")
    assert page.part("vars") == "Vars src dump.sql db_password not stored, as it may be secret bucket s3://old default"
    wait_until(lambda: "crashed nightly" in local.get().part("jobs"))
    assert "killed in step upload" in local.get().part("schedules")
    assert '"refresh" content="5"' in following and '"refresh"' not in local.client.get(f"/runs/{run_id}?refresh").text
    assert "crashed upload" in local.get(f"/runs/{run_id}").part("steps")


def test_the_limit_that_was_hit_is_named(local, folder):
    folder.write({"hold": "", "dump.sql": "rows"})
    cause = local.get(f"/runs/{nightly(folder, timeout='1s')}").part("errors")
    assert "raise the schedule's timeout" in cause and "step's timeout" not in cause


def test_a_recipe_that_cannot_be_loaded_is_a_failed_schedule(local, folder, inbox):
    write_nightly(folder, to=inbox.to()[1])
    folder.write({"b.yaml": (folder.path / "b.yaml").read_text().replace("tool: cat", "tool: cta")})
    assert folder.reach("schedule", "fire", "nightly", "--now").code == 2
    page = local.get()
    assert "cta" in page.part("schedules") and "failed nightly" in page.part("jobs") and len(inbox.taken) == 1
    assert "schedule fire nightly --now" in local.get(f"/runs/{page.run_ids[0]}").part("next-step")
    assert "did not get to its first step" in folder.reach("history", "resume", page.run_ids[0]).err


def test_a_report_that_a_later_run_sent_is_delivered_everywhere(site, folder, inbox):
    inbox.will(DOWN)
    run_id = folder.run(PLAIN, *inbox.to()).json["run_id"]
    assert site.get("/runs", status="failed").run_ids == [run_id]
    assert "sends it at once" in site.get(f"/runs/{run_id}").part("next-step")
    inbox.will(None)
    folder.run(PLAIN, "--name=another")
    for address in ("/", "/runs", f"/runs/{run_id}"):
        text = site.get(address).text
        assert "delivered" in text and not re.search(r"failed (?!or overdue|crashed)", text), text
    assert [site.get("/runs", status=each).run_ids for each in ("failed", "delivered")] == [[], [run_id]]
    assert folder.reach("history", "list", "--format=json").json[-1]["status"] == "delivered"
    assert "delivered" in folder.reach("history", "show", run_id).out.partition("\n")[0]


def test_a_refused_report_is_one_problem_and_resuming_clears_it(local, folder, inbox, serve):
    def point_ops_at(server):
        folder.write({"../home/.agent-reach/config.toml": f'destinations.ops = {{type="webhook", url="{server.url}"}}'})

    point_ops_at(serve(lambda request: Response(b"gone", 404)))
    folder.write({"dump.sql": "rows"})
    run_id = nightly(folder, to="ops")
    assert local.get().heading == "1 thing needs attention" and f"history resume {run_id}" in local.get().text
    point_ops_at(inbox)
    assert folder.reach("history", "resume", run_id).code == 0 and len(inbox.taken) == 1
    assert local.get().tone == "ok" and "ok nightly" in local.get().part("jobs")


def test_the_wait_before_a_run_is_resumed_is_no_part_of_its_duration(site, folder):
    folder.write({"b.yaml": NIGHTLY})
    run_id = folder.reach("run", "--config=b.yaml", "--format=json").json["run_id"]
    site.age(3 * HOUR)
    folder.write({"dump.sql": ""})
    assert folder.reach("history", "resume", run_id).code == 0
    assert "No such file" not in site.get(f"/runs/{run_id}").text
    assert re.search(r"Took [\d.]+ m?s resumed after 3.0 h", site.get(f"/runs/{run_id}").text)
    assert re.search(r" [\d.]+ m?s$", site.get().part("jobs"))


def test_the_filter_of_a_job_is_shown(local, folder):
    nightly(folder)
    address = re.search(r'class="strip" href="([^"]*)"', local.get().html)[1]
    page = local.get(f"{address}&recipe=other")
    assert "Only the job nightly" in page.text and "No run of the job nightly matches" in page.text
