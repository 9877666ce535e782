import json
import re

from tests.store.support import BLOCK, DOWN, Inbox, as_vars, gauge, gauge_command, runs, sql
from tests.support import ROOT, github_token, wait_until

JUDGED = """
vars: {found: {default: [], tuning: true}, unknown: {default: [], tuning: true}}
agents: {change_rule: {type: builtin, name: alerts.changes}}
workflow:
  steps: [{tool: change_rule, input: {findings: "{{ found }}", unknown: "{{ unknown }}"}, output_key: alerts}]
"""


def let_pass(folder, hours):
    sql(folder, "UPDATE told SET at = at - ?", hours * 3600)


def test_a_finding_is_sent_when_new_worse_and_cleared_and_does_not_flap(folder, inbox):
    outcomes = [gauge(folder, *inbox.to(), level=level) for level in (79, 80, 77, 95, 92, 96, 85, 75, 79)]
    assert inbox.titles == ["main is at 80", "main is at 95", "cleared: main is at 75"]
    assert [message["report"]["severity"] for message in inbox.taken] == ["major", "critical", "info"]
    assert {(outcome.code, outcome.err) for outcome in outcomes} == {(0, "")}
    assert [number for number, outcome in enumerate(outcomes) if outcome.out] == [1, 3, 7]


def test_a_standing_finding_is_printed_always_and_sent_daily(folder, inbox):
    gauge(folder, *inbox.to(), level=90)
    let_pass(folder, 23)
    outcome = gauge(folder, *inbox.to(), "--format", "json", level=91)
    assert [finding["title"] for finding in outcome.findings] == ["main is at 91"]
    let_pass(folder, 0.98)  # Cron is a minute earlier today.
    for level in (92, 93):
        gauge(folder, *inbox.to(), level=level)
    assert inbox.titles == ["main is at 90", "still: main is at 92"]


def test_always_sends_every_time(folder, inbox):
    for _ in range(2):
        gauge(folder, *inbox.to(), always="true")
    assert inbox.titles == ["all is well"] * 2


def test_state_goes_by_what_is_watched_and_who_is_told_but_not_by_thresholds(folder, inbox, serve):
    other = serve(Inbox())
    gauge(folder, *inbox.to(), level=90)
    gauge(folder, *inbox.to(), level=0, tank="spare")
    gauge(folder, *other.to(), level=90)
    gauge(folder, *inbox.to(), level=90, warn=70, tank="main")
    gauge(folder, *inbox.to(), level=90, warn=99)
    assert (inbox.titles, other.titles) == (["main is at 90", "cleared: main is at 90"], ["main is at 90"])


def test_the_example_in_the_docs_works(folder, inbox):
    example = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/alerts.md").read_text())[1]
    folder.write({f"spool/{number}": "" for number in range(3)})
    for limit in (1000, 3, 2, 1000):
        assert folder.run(example, *inbox.to(), *as_vars({"folder": "spool", "limit": limit})).code == 0
    assert inbox.titles == ["Spool: 3 files are waiting", "Spool: cleared: 3 files are waiting"]


def test_a_finding_is_known_again_even_if_its_name_is_redacted(folder):
    token = github_token()
    finding = {"rule": "leak", "severity": "major", "title": "Leak", "path": f"/{token}", "fingerprint": token}
    rounds = [{"found": json.dumps([finding])}] * 2 + [{"unknown": f"/{token}"}, {}]
    sent = [folder.run(JUDGED, *as_vars(values)).outputs["alerts"]["send"] for values in rounds]
    assert sent == [True, False, False, True]


def test_a_failing_step_is_told_once_until_it_has_worked(folder, inbox):
    rounds = [{"last": "false"}] * 2 + [{"first": "false"}, {"last": "false"}, {}, {"last": "false"}]
    counts = []
    for values in rounds:
        assert gauge(folder, *inbox.to(), **values).code == bool(values)
        counts.append(len(inbox.taken))
    assert counts == [1, 1, 2, 3, 4, 5]
    what = [title.removeprefix("gauge ").partition(" on ")[0] for title in inbox.titles]
    assert what == ["failed", "failed", "failed again", "recovered", "failed"]
    assert [(each["news"], each["title"]) for each in inbox.taken[2]["alerts"]] == [
        ("standing", "step last failed"),
        ("cleared", "step first failed"),
    ]


def test_a_finding_is_not_used_up_by_a_run_that_gave_no_report(folder, inbox):
    gauge(folder, *inbox.to(), level=90, last="false")
    gauge(folder, *inbox.to(), level=90)
    assert inbox.titles[1:] == ["main is at 90"]


def test_a_short_outage_of_one_destination_is_nothing_to_tell_another(folder, inbox, serve):
    other = serve(Inbox())
    other.will(DOWN)
    assert [gauge(folder, *inbox.to(), *other.to(), level=90).code for _ in range(2)] == [1, 1]
    assert inbox.titles == ["main is at 90"]


def test_runs_of_one_job_take_turns_and_other_jobs_do_not_wait(folder):
    with folder.start(*gauge_command(folder, first=BLOCK, level=90)) as first:
        wait_until((folder.path / "reached").exists)
        with folder.start(*gauge_command(folder, "--log-level", "INFO", first="test -e go", level=90)) as second:
            assert any(b"Waiting for another run" in line for line in second.stderr)
            assert gauge(folder, tank="spare").code == 0
            folder.write({"go": ""})
            assert second.communicate()[0] == b""
        assert b"main is at 90" in first.communicate()[0]
    assert [run["status"] for run in runs(folder)] == ["ok"] * 3
