"""What a run stores, and what it costs, as the history grows."""

from contextlib import closing

from reach_ci.core.records import Finding, Report, RunResult, StepResult, Usage
from reach_ci.store import history, kept_outputs
from reach_ci.store.database import Store


def test_a_good_run_does_not_read_all_of_its_jobs_runs():
    def instructions(runs):
        with closing(Store(None)) as store:
            for number in range(runs):
                row = (str(number), "ok" if number else "failed", number)
                store.query("INSERT INTO run (id, status, started, recipe, job) VALUES (?, ?, ?, 'r', 'j')", *row)
            counted = []
            store._db.set_progress_handler(lambda: counted.append(1), 1)
            kept_outputs.drop_before(store, "j", str(runs - 1))
            return len(counted)

    assert instructions(500) == instructions(5)


def test_a_result_is_stored_without_its_defaults_and_comes_back_whole():
    report = Report(title="t", findings=[Finding(rule="r", title="t", severity="minor")], data={"none": [], "n": 0})
    steps = [StepResult("a", "ok")]
    result = RunResult(run_id="1", recipe="r", status="ok", steps=steps, report=report, usage=Usage(calls=1))
    with closing(Store(None)) as store:
        history.begin(store, "1", "r", "j")
        history.save_result(store, result, finished=True)
        row = history.exactly(store, "1")
        assert history.result_of(store, row) == result and "tokens" not in row["result"]
