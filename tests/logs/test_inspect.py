"""The recipes `log-inspect` and `inspection`, run as cron would."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fakes.model import error
from tests.logs.support import DAY, HOUR, Runs, burst, data, rules, stamped, traffic
from tests.support import ROOT, github_token, made_up, wait_until


def test_the_baseline_reports_errors_and_more_of_the_same_reports_nothing(watch):
    first = watch.run(traffic(0, HOUR))
    assert (first.code, rules(first), data(first)["lines"]) == (0, ["error"], 720)
    assert "first at 2026-03-01 10:00:00 UTC, last at 2026-03-01 10:5" in first.findings[0]["body"]
    assert "No model took part" in first.json["report"]["markdown"]
    second = watch.run(traffic(HOUR, 5 * HOUR))
    assert (second.findings, data(second)["lines"], watch.sent) == ([], 3600, 1)
    assert {row["id"] for row in data(second)["templates"]} == {row["id"] for row in data(first)["templates"]}
    assert {row["state"] for row in data(second)["templates"]} == {"known"}
    assert (data(watch.run())["lines"], watch.sent) == (0, 1)


def test_only_the_latest_quiet_run_keeps_all_of_its_templates(watch):
    def shown(outcome):
        return data(watch.folder.reach("history", "show", outcome.json["run_id"], "--format", "json"))

    def lines(second, level="INFO"):
        return "".join(stamped(second, f"{level} {'the queue ' * times}is open") for times in range(1, 21))

    told, earlier, latest = watch.run(lines(0, "ERROR")), watch.run(lines(60)), watch.run(lines(120))
    assert (watch.sent, [len(data(each)["templates"]) for each in (told, earlier, latest)]) == (1, [20] * 3)
    assert (shown(told), shown(latest)) == (data(told), data(latest))
    assert shown(earlier) == {
        "lines": 20,
        "templates": data(earlier)["templates"][:2],
        "cut": "templates: 2 of 20 kept",
    }


def test_news_is_ranked_and_sent_once_and_never_clears(watch):
    watch.run(traffic(0, HOUR))
    news = ["INFO cache warmed", "FATAL the disk is gone", "INFO served /a status=503", "INFO served /a status=304"]
    found = watch.run("".join(stamped(HOUR + 5 * at, text) for at, text in enumerate(news)) + burst(HOUR + 20, 200))
    assert rules(found) == ["new-error", "spike", "new-error", "new-template"]
    assert [finding["severity"] for finding in found.findings] == ["critical", "major", "major", "info"]
    assert "(5xx)" in found.findings[2]["title"]
    assert (watch.run(traffic(HOUR + 60, 600)).findings, watch.sent) == ([], 2)


def test_findings_are_capped_and_can_be_ignored(watch):
    known = watch.run(traffic(0, 600)).findings[0]["body"].split()[-1].rstrip(".")
    news = ["ERROR the disk is gone", "ERROR no route (v6", "ERROR leader lost its lease", "WARN queue is slow today"]
    text = burst(600, 200) + "".join(stamped(700, each) for each in news)
    found = watch.run(text, f"ignore={known},^the d.sk,route (v6", "limit=1")
    assert rules(found) == ["new-error", "more"]
    assert "leader" in found.findings[0]["title"]
    assert [row["state"] for row in data(found)["templates"]].count("ignored") == 3


def test_an_undated_log_is_judged_by_our_clock(watch):
    usual = "served 7 items\n" * 200 + "ERROR mail 7 bounced\n" * 4
    watch.run(usual)
    assert watch.run(usual).findings == []
    assert rules(watch.run("ERROR mail 7 bounced\n" * 300)) == ["spike"]


def test_silence_is_told_once_and_clears(watch):
    ticks = stamped(0, "INFO tick") * 50
    watch.run(ticks + stamped(1, "INFO tick") * 50)
    wait_until(lambda: rules(watch.run("", "silence_minutes=0.01")) == ["silence"])
    assert (rules(watch.run("", "silence_minutes=0.01")), watch.sent) == (["silence"], 1)
    assert "cleared" in watch.run(stamped(9, "INFO tick"), "silence_minutes=0.01").json["report"]["title"]
    assert watch.sent == 2


def test_a_missing_log_fails_the_run_but_the_others_are_reported(watch):
    outcome = watch.run(stamped(0, "ERROR the disk is gone"), "paths=app.log,gone.log")
    assert (outcome.code, rules(outcome)) == (1, ["error"])
    again = watch.run("", "paths=app.log,gone.log")
    assert (again.code, data(again)["lines"]) == (1, 0)
    assert "all is well" not in again.json["report"]["title"]


def test_a_finding_names_a_file_that_exists(folder):
    folder.write({"worker.0": "ERROR disk 1 is gone\n"})
    outcome = folder.reach("recipe", "run", "log-inspect", "--var", "paths=worker.*", "--format", "json")
    assert [finding["path"] for finding in outcome.findings] == [str(folder.path / "worker.0")]


def test_a_folder_is_a_failure_that_names_the_cure(folder):
    outcome = folder.reach("recipe", "run", "log-inspect", "--var", "paths=.")
    assert (outcome.code, f"as in {folder.path}/*.log" in outcome.err, "baseline" in outcome.out) == (1, True, False)


def test_nothing_to_read_is_a_failure(folder):
    outcome = folder.reach("recipe", "run", "log-inspect")
    assert outcome.code == 1
    assert "--var paths=" in outcome.err


def test_a_backlog_and_a_loss_are_findings(watch):
    text = stamped(0, "INFO tick") * 60_000
    first, second = watch.run(text, "seconds=0"), watch.run()
    assert (rules(first), rules(second)) == (["backlog"], [])
    assert (first.code, second.code, "raise the var seconds" in first.err) == (1, 0, True)
    assert data(first)["lines"] + data(second)["lines"] == 60_000
    watch.log.write_text(stamped(DAY, "INFO tick"))
    assert rules(watch.run()) == ["lines-lost"]


def test_the_model_sees_only_a_digest_and_only_when_there_is_news(watch, model):
    model.will("Check the **mail** relay.")
    first = watch.run(traffic(0, 6 * HOUR), env=model.env())
    assert r"Check the \*\*mail\*\* relay." in first.json["report"]["markdown"]
    assert "mail <*> bounced" in model.prompts[0]
    assert len(model.prompts[0]) < 1500
    watch.run(traffic(6 * HOUR, HOUR), env=model.env())
    assert len(model.prompts) == 1
    model.will(error(400, "no"))
    failed = watch.run(stamped(7 * HOUR, "ERROR the disk is gone"), env=model.env())
    assert (watch.sent, "The model failed" in failed.json["report"]["markdown"]) == (2, True)


def test_no_secret_is_shown_sent_or_stored(watch, model):
    model.will("Rotate it.")
    model.key = made_up(20, "ghijklmnopqrstuvwxyz")  # It would pass for a word of the template.
    secrets = [github_token(), made_up(), model.key]
    texts = [f"push with {secrets[0]} refused", f"no way to db://app:{secrets[1]}@db/x", f"bad {secrets[2]} given"]
    outcome = watch.run("".join(stamped(0, f"ERROR {text}") for text in texts), env=model.env())
    assert len(outcome.findings[0]["quote"].splitlines()) == 3
    stored = b"".join(file.read_bytes() for file in watch.folder.home.rglob("*") if file.is_file()).decode("latin-1")
    seen = outcome.everything + model.prompts[0] + str(watch.hook.requests[0].json) + stored
    assert [secret for secret in secrets if secret in seen] == []


def test_log_text_stays_text(watch):
    from markdown_it import MarkdownIt

    line = stamped(0, "ERROR see ``` ![pixel](x) <img src> **now** {{ has_model }} `a")
    for outcome in (watch.run(line), watch.run(line)):
        html = MarkdownIt().render(outcome.json["report"]["markdown"])
        assert "<img" not in html
        assert "**now** {{ has_model }}" in html


def test_the_morning_report_has_both_parts_and_is_always_sent(watch):
    variables = ("checks=space", "disk_paths=.", "warn=0", "scan_seconds=0")
    first = watch.run(traffic(0, 600), *variables, recipe="inspection")
    assert (first.code, len(first.findings), "error" in rules(first)) == (0, 2, True)
    assert first.json["report"]["markdown"].count("Error: mail") == 1
    second = watch.run(traffic(600, 600), *variables, recipe="inspection")
    assert (watch.sent, data(second)["lines"], len(data(second)["mounts"])) == (2, 120, 1)
    assert "Known errors" in second.json["report"]["markdown"]


def test_the_morning_report_survives_a_missing_log(watch):
    outcome = watch.run("", "paths=gone.log", "checks=space", "disk_paths=.", recipe="inspection")
    assert (outcome.code, len(data(outcome)["mounts"]), watch.sent) == (1, 1, 1)


def test_the_morning_report_takes_the_vars_of_both():
    machine, host, logs, both = (
        yaml.safe_load((ROOT / "recipes" / f"{name}.yaml").read_text())["vars"]
        for name in ("disk-check", "host-check", "log-inspect", "inspection")
    )
    wanted = machine | {"disk_paths": machine["paths"]} | logs
    wanted |= {name: var for name, var in host.items() if var.get("type") == "list"}
    del wanted["always"]
    assert {name: var | {"description": ""} for name, var in both.items()} == {
        name: var | {"description": ""} for name, var in wanted.items()
    }


@pytest.mark.parametrize(
    ("wrong", "rule", "excuse"),
    [("checks=spaec", "error", "the check failed"), ("paths=gone.log", "space", "not all could be read")],
)
def test_each_half_of_the_morning_report_works_alone(watch, wrong, rule, excuse):
    variables = ("checks=space", "disk_paths=.", "warn=0", "scan_seconds=0", wrong)
    first, second = (watch.run(text, *variables, recipe="inspection") for text in (stamped(0, "FATAL no disk"), ""))
    assert (first.code, rules(first), second.code, watch.sent) == (1, [rule], 1, 2)
    assert [title for title in watch.titles if "all is well" in title] == []
    assert second.json["report"]["title"].count(excuse) == 1


def test_the_morning_report_is_well_only_if_both_halves_are(watch):
    calm = ("checks=space", "disk_paths=.", "warn=101", "critical=101")
    for text in (stamped(0, "INFO tick"), stamped(1, "ERROR no disk")):
        watch.run(text, *calm, recipe="inspection")
    assert [title.count("all is well") for title in watch.titles] == [2, 0]


@pytest.mark.parametrize("recipe", ["disk-check", "inspection"])
@pytest.mark.parametrize("wrong", ["warn=96 critical=90", "warn=150", "critical=200"])
def test_a_threshold_that_makes_no_sense_is_refused_before_any_step(folder, recipe, wrong):
    outcome = folder.reach("recipe", "run", recipe, *(f"--var={each}" for each in wrong.split()))
    assert (outcome.code, "STEP" in outcome.err, f"vars.{wrong.split('=')[0]}" in outcome.err) == (2, False, True)


@settings(max_examples=40)
@given(st.lists(st.sampled_from([60, 300, HOUR, 3 * HOUR]), min_size=1, max_size=8), st.sampled_from([180, HOUR]))
def test_the_interval_between_runs_neither_makes_nor_hides_a_spike(tmp_path_factory, intervals, at):
    runs = Runs(tmp_path_factory.mktemp("log"))
    runs.rules(traffic(0, at), at)
    for interval in intervals:
        assert runs.rules(traffic(at, interval), at + interval) == []
        at += interval
    text = traffic(at, intervals[0]) + burst(at + intervals[0], 150)
    assert runs.rules(text, at + intervals[0] + 60) == ["spike"]


def test_a_nightly_error_alerts_the_first_night_and_when_it_is_much_worse(runs):
    told = []
    runs.rules(traffic(0, HOUR), HOUR)
    for night, count in enumerate([100, 130, 80, 110, 1000], 1):
        told.append(runs.rules(burst(night * DAY, count, "ERROR backup lock is held"), night * DAY + 600))
        assert runs.rules(traffic(night * DAY + 600, HOUR), night * DAY + 2 * HOUR) == []
    assert told == [["new-error"], [], [], [], ["spike"]]


def test_a_second_user_is_not_news(runs):
    runs.rules(stamped(0, "INFO Accepted key for kiwi from 10.0.0.1"), 1)
    [before] = runs.memory.clusters
    assert runs.rules(stamped(60, "INFO Accepted key for plum from 10.0.0.2"), 61) == []
    assert [known.ids[0] for known in runs.memory.clusters] == before.ids


def test_a_second_name_is_news_only_in_an_error(runs):
    text = stamped(0, "INFO NAME has signed in") + stamped(0, "ERROR NAME is not answering")
    runs.rules(text.replace("NAME", "kiwi"), 1)
    assert runs.rules(text.replace("NAME", "plum"), 61) == ["new-error"]


def test_only_a_log_that_is_normally_busier_is_silent(tmp_path_factory):
    def silent(text, hours):
        runs = Runs(tmp_path_factory.mktemp("log"))
        runs.run(text, 5 * DAY)
        return runs.rules("", 5 * DAY + hours * HOUR) == ["open silence"]

    nightly = "".join(burst(night * DAY, 50, "INFO tick") for night in range(5))
    assert [silent(traffic(0, HOUR), hours) for hours in (0.5, 2)] == [False, True]
    assert [silent(nightly, hours) for hours in (30, 100)] == [False, True]
    assert not silent(burst(0, 50), 100)


@pytest.mark.parametrize("recipe", ["log-inspect", "inspection"])
def test_a_spike_factor_of_one_is_refused_before_the_run(watch, recipe):
    outcome = watch.run("", "spike_factor=1", recipe=recipe)
    assert (outcome.code, "vars.spike_factor" in outcome.everything) == (2, True)
