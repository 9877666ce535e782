"""The list of runs, and the page of one."""

import random
import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reach_ci.core.records import SEVERITIES, Finding, Report, StepResult, rank
from reach_ci.server.dashboard import run_list
from reach_ci.store import overview
from tests.fakes.model import call
from tests.server.dashboard.support import DAY, Site, add_run
from tests.support import github_token

TITLES = ["Disk is 100% full", "snake_case!", "磁盘已满", "All is well", "snake case"]

BRANCHES = """
    agents: {sh: {type: shell, command: sh -c}}
    workflow:
      steps:
        - {name: slow, tool: sh, input: {args: [sleep 0.4]}}
        - {name: beside, tool: sh, input: {args: [sleep 0.2]}, needs: []}
        - {name: after, tool: sh, input: {args: ["echo refused $0 >&2; false", "{{ key }}"]}, needs: [slow, beside]}
        - {name: never, tool: sh, input: {args: ["true"]}}
"""


def bars(page):
    return [(float(x), float(width)) for x, width in re.findall(r'<rect x="([\d.]+)%" width="([\d.]+)%"', page.html)]


def test_paging_under_any_filters_gives_each_matching_run_once(site, monkeypatch):
    monkeypatch.setattr(run_list, "PAGE_SIZE", 7)
    monkeypatch.setattr(overview, "SEARCHED_AT_ONCE", 11)
    pick, runs = random.Random(8).choice, {}
    values = {"recipe": ["a", "b & c"], "job": ["j1", "j2"], "host": ["web-1", "db-1"], "status": ["ok", "failed"]}
    with site.store() as store:
        for _ in range(60):
            run = {key: pick(choices) for key, choices in values.items()}
            run |= {"title": pick(TITLES), "started": 1.7e9 + pick(range(20)) / 7}  # Many start at the same instant.
            severity = pick([None, *SEVERITIES])
            findings = [Finding(rule="r", severity=severity, title="t")] if severity else []
            runs[add_run(store, findings=findings, **run)] = run | {"severity": severity}

    def matches(run, key, value):
        if key == "severity":
            return run[key] and rank(run[key]) >= rank(value)
        return value.lower() in run["title"].lower() if key == "q" else run[key] == value

    asked = values | {"severity": SEVERITIES, "q": ["%", "E_C", "!", "已满", "well", "'"]}

    @settings(max_examples=25)
    @given(st.fixed_dictionaries({}, optional={key: st.sampled_from(each) for key, each in asked.items()}))
    def check(query):
        page = site.get("/runs", **query)
        seen = page.run_ids
        while page.older:
            page = site.get(page.older)
            seen += page.run_ids
        back = page.run_ids
        for _ in range(len(runs)):
            if page.newer:
                page = site.get(page.newer)
                back = page.run_ids + back
        assert back == seen and not page.newer
        wanted = [key for key, run in runs.items() if all(matches(run, *pair) for pair in query.items())]
        assert sorted(seen) == sorted(wanted)
        assert [runs[key]["started"] for key in seen] == sorted((runs[key]["started"] for key in seen), reverse=True)

    check()


def test_a_search_that_stopped_early_says_so(site, monkeypatch):
    monkeypatch.setattr(overview, "SEARCHED_AT_ONCE", 2)
    with site.store() as store:
        needle, *_ = [add_run(store, title=title) for title in ("needle", "hay", "hay")]
    page = site.get("/runs", q="needle")
    assert "have not been searched" in page.text and site.get(page.older).run_ids == [needle]


def test_a_search_ignores_the_case_of_any_letter(site):
    with site.store() as store:
        run = add_run(store, title="Échec: ДИСК")
    assert [site.get("/runs", q=text).run_ids for text in ("échec", "ÉCHEC", "диск")] == [[run]] * 3


def test_runs_are_found_by_day_and_by_the_start_of_their_id(site):
    with site.store() as store:
        old, new = add_run(store, started=time.time() - 3 * DAY), add_run(store)
    day = time.strftime("%Y-%m-%d", time.localtime(time.time() - 3 * DAY))
    assert site.get("/runs", until=day).run_ids == [old]
    assert site.get("/runs", q=f" {new[:8].upper()} ").run_ids == [new]
    assert new in site.get(f"/runs/{new[:8].upper()}").text
    assert "No run matches" in site.get("/runs", recipe="other").text
    assert "no run" in site.get("/runs/nothing", 404).text and site.get("/runs/%00", 404)


@pytest.mark.parametrize(
    ("query", "cure"),
    [
        ({"status": "faild"}, 'did you mean "failed"'),
        ({"until": "31/01/2026"}, "write it as"),
        ({"until": "9999-12-31"}, "write it as"),
        ({"before": "nan_a"}, "start again"),
        ({"q": "a\0"}, "must be text"),
        ({"q": "a" * 2000}, "at most 1,000"),
    ],
)
def test_a_bad_filter_is_explained(folder, query, cure):
    assert cure in Site(folder).get("/runs", 400, **query).text


def test_the_timeline_shows_what_ran_side_by_side(site, folder):
    key = github_token()
    page = site.get(f"/runs/{folder.run(BRANCHES, '--var', f'key={key}').json['run_id']}")
    slow, beside, after = bars(page)[:3]
    assert beside[0] < sum(slow) <= after[0] + 1
    assert "refused [REDACTED]" in page.part("errors") and key not in page.html
    assert "skipped never after failed" in page.part("steps")


def test_steps_stored_without_their_start_follow_each_other(site):
    with site.store() as store:
        run_id = add_run(store, steps=[StepResult("a", "ok", 1, 0.25), StepResult("b", "ok", 1, 0.75)])
    assert bars(site.get(f"/runs/{run_id}")) == [(0, 25), (25, 75)]


def test_tokens_and_outputs_are_those_of_the_run(site, folder, model):
    model.will("Sunny.")
    recipe = "agents: {ask: {type: llm, prompt: How is it}}\nworkflow: {steps: [{tool: ask, output_key: answer}]}"
    result = folder.run(recipe, env=model.env()).json
    page = site.get(f"/runs/{result['run_id']}")
    assert "{input_tokens} in, {output_tokens} out 1 model call".format(**result["usage"]) in page.text
    assert '"answer": "Sunny."' in page.part("outputs")


def test_an_agents_trace_shows_each_turn(site, folder, model):
    folder.write({"notes.txt": "three apples"})
    model.will(call("read_file", path="missing.txt"), call("read_file", path="notes.txt"), "There are three.")
    result = folder.reach("run", "Count the apples", "--format=json", env=model.env()).json
    trace = site.get(f"/runs/{result['run_id']}").text.partition("Agent trace ")[2]
    assert trace.startswith(
        "ok 3 iterations, {input_tokens:,} tokens in, {output_tokens} out".format(**result["usage"])
    )
    turns = [
        "Task Count the apples",
        r'1 · Tool read_file {"path": "missing.txt"} \w+ error',
        "three apples",
        "3 · Model There",
    ]
    assert re.search(".*".join(turns), trace)


def test_a_report_too_long_to_parse_is_shown_whole_as_text(site):
    with site.store() as store:
        run_id = add_run(store, report=Report(title="Long", body="<b>*word*</b> " * 5000 + "the end"))
    page = site.get(f"/runs/{run_id}")
    assert "<b>*word*</b> the end" in page.part("report") and "<b>" not in page.html
