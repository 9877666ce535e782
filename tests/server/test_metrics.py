import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import yaml

from reach_ci.core.records import RunResult, StepResult, Trace, Usage
from reach_ci.server.sessions import COOKIE
from reach_ci.store import history, metrics, outbox, schedules, ticks
from reach_ci.store.database import Store
from tests.fakes.model import call
from tests.support import ROOT, made_up

RULES = ROOT / "ci-templates/prometheus-alerts.yml"
TEST = """
    vars: {number: {settable: true}}
    agents: {test: {type: shell, command: test}}
    workflow: {steps: [{name: compare, tool: test, input: {args: ["{{ number }}", -lt, 30]}}]}
"""

needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool, from prometheus")


@pytest.fixture
def store(folder):
    with closing(Store(folder.home / ".agent-reach")) as store:
        yield store


def test_four_workers_share_their_counts_tasks_and_sessions(folder, start):
    folder.write({"test.yaml": TEST})
    server = start("--config", "test.yaml", "--workers", 4, "--enable-metrics", token=made_up())
    session = server.post("/sign-in", data={"token": server.token}).cookies[COOKIE]
    as_browser = {"Authorization": None, "Cookie": f"{COOKIE}={session}"}

    def work(number):
        assert server.get("/metrics", headers=as_browser).status_code == 200
        return server.run(number=number) if number % 2 else server.ended(server.submit(number=number))

    with ThreadPoolExecutor(10) as threads:
        assert [each["status"] for each in threads.map(work, range(40))] == ["ok"] * 30 + ["failed"] * 10
        for seen in threads.map(lambda _: server.metrics(), range(20)):
            assert [seen["workflow_total", status] for status in ("success", "error")] == [30, 10]
            assert seen["step_duration_seconds_count", "compare"] == 40
    assert server.stop() == 0


def test_pruning_takes_old_runs_and_tasks_but_lowers_no_counter(folder, start, store):
    folder.write({"test.yaml": TEST})
    server = start("--config", "test.yaml", "--enable-metrics")
    task_id = server.submit(number=1)
    server.ended(task_id)
    store.query("UPDATE run SET started = 1, finished = 2")
    store.query("UPDATE task SET finished = 2")
    history.begin(store, "yesterday", "test", "")
    store.query("UPDATE run SET status = 'ok', started = started - 90000 WHERE id = 'yesterday'")
    assert folder.reach("run", "--config", "test.yaml", "--var", "number=2").code == 0
    assert [history.find(store, task_id), store.query("SELECT * FROM task_event")] == [[], []]
    assert server.get(f"/tasks/{task_id}").status_code == 404
    assert server.metrics()["workflow_total", "success"] == 2


def test_agents_steps_schedules_and_the_outbox_are_measured(start, store):
    trace = Trace(request_id="r", task="t", status="ok", iterations=3, usage=Usage(3, 900, 100, 450, 7), entries=[])
    odd = 'a "step"\\\n'
    steps = [StepResult(odd, "ok", 1, 0.5), StepResult("unused", "skipped")]
    steps += [StepResult(f"step{number}", "ok", 1, 2.0) for number in range(metrics.STEP_NAME_LIMIT + 9)]
    result = RunResult(run_id="r", recipe="x", status="ok", steps=steps, usage=trace.usage, traces=[trace])
    for _ in range(2):
        metrics.count_run(store, result)
    history.begin(store, "r", "x", "")
    outbox.add(store, "r", "job", "ops", "address", "ops", "", outbox.Contents(["text"]))
    store.query("UPDATE message SET created = created - 600")
    now = time.time()
    due = {"well": now + 3600, "late": now - 3600}
    schedules.register(
        store, [schedules.ScheduleEntry(name, name, "", "x", "hourly", 60, due[name]) for name in due], now
    )
    ticks.add(store, tick := ticks.Tick("well", now, "waiting"))
    ticks.finish(store, ticks.start(store, tick, "r", "owner"), "ok", "")

    seen = start("--enable-metrics").metrics()
    assert [seen["task_tokens_bucket", bound] for bound in ("500.0", "1000.0", "+Inf")] == [0, 2, 2]
    assert [seen["task_tokens_sum",], seen["task_iterations_sum",], seen["task_iterations_count",]] == [2000, 6, 2]
    assert [seen["model_tokens_total", "input"], seen["model_calls_total",]] == [1800, 6]
    assert [seen["model_cache_tokens_total", direction] for direction in ("read", "write")] == [900, 14]
    counts = {key[1]: value for key, value in seen.items() if key[0] == "step_duration_seconds_count"}
    assert (len(counts), counts[odd], counts[metrics.OTHER_STEPS]) == (metrics.STEP_NAME_LIMIT + 1, 2, 20)
    assert (seen["outbox_depth",], seen["outbox_oldest_age_seconds",] >= 600) == (1, True)
    assert [seen["schedule_overdue", name] for name in ("well", "late")] == [0, 1]
    assert seen["schedule_last_success_timestamp_seconds", "late"] == 0
    assert seen["schedule_last_success_timestamp_seconds", "well"] >= now


def test_a_callers_task_for_an_agent_is_measured_and_gets_no_grant(folder, start, model):
    model.will(call("write_file", path="new.txt", content="text"), "I could not.")
    server = start("--expose", "task", "--enable-metrics", env=model.env())
    assert server.post("/run", {"recipe": "task", "vars": {"prompt": "Write", "allow": "write"}}).status_code == 422
    [trace] = server.ended(server.submit("task", prompt="Write"))["result"]["traces"]
    assert not (folder.path / "new.txt").exists()
    seen = server.metrics()
    assert seen["task_iterations_sum",] == trace["iterations"] == 2
    assert seen["task_tokens_sum",] == trace["usage"]["input_tokens"] + trace["usage"]["output_tokens"]


def test_the_rules_use_only_metrics_that_exist(guarded):
    rules = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]
    used = {name for rule in rules for name in re.findall(r"agent_reach_\w+", rule["expr"])}
    assert len(used) >= 3
    assert used <= set(re.findall(r"# TYPE (\w+)", guarded.get("/metrics").text))


@needs_promtool
def test_prometheus_accepts_the_metrics(guarded):
    guarded.run()
    done = subprocess.run(["promtool", "check", "metrics"], input=guarded.get("/metrics").content, capture_output=True)
    assert done.returncode == 0, done.stderr


@needs_promtool
@pytest.mark.parametrize(
    ("series", "alert"),
    [
        ({'workflow_total{status="success"}': "0+9x90", 'workflow_total{status="error"}': "0+3x90"}, "RunsFailing"),
        ({'workflow_total{status="success"}': "0+99x90", 'workflow_total{status="error"}': "0+1x90"}, None),
        ({'workflow_total{status="success"}': "5+0x90", 'workflow_total{status="error"}': "5+0x90"}, None),
        ({'schedule_overdue{schedule="disk"}': "1+0x90"}, "ScheduleOverdue"),
        ({'schedule_overdue{schedule="disk"}': "0+0x90"}, None),
        ({"outbox_oldest_age_seconds{}": "0+60x90"}, "OutboxStuck"),
        ({"outbox_oldest_age_seconds{}": "120+0x90"}, None),
    ],
)
def test_each_rule_fires_once_for_two_servers_and_only_on_trouble(tmp_path, series, alert):
    inputs = [
        {"series": "agent_reach_" + name.replace("{", f'{{instance="{server}",'), "values": values}
        for name, values in series.items()
        for server in "ab"
    ]
    expected = [{"labels": f'{{alertname="ReachCi{alert}"}}', "value": 1}] if alert else []
    check = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "80m", "exp_samples": expected}
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": [check]}
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": [test]}))
    done = subprocess.run(["promtool", "test", "rules", "test.yml"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
