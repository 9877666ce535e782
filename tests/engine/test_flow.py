import pytest

SH = "agents:\n  sh: {type: shell, command: sh -c}\n  say: {type: shell, command: echo}\nworkflow:\n  steps:\n"
# Each side waits for the other's file, so the pair ends only if both run at once.
MEET = "touch {0}; until [ -e {1} ]; do sleep 0.02; done"


def recipe(*steps, rest=""):
    return SH + "".join(f"    - {{{step}}}\n" for step in steps) + rest


def test_a_pipe_gets_plain_lines_and_the_last_result(folder):
    folder.write(
        {"hi.yaml": recipe("tool: say, output_key: a", "name: greet, tool: say, input: {args: [hi]}, output_key: b")}
    )
    outcome = folder.reach("run", "--config", "hi.yaml")
    assert outcome.out == '[RESULT] {"b": "hi"}\n'
    assert outcome.err.splitlines() == [
        "[INFO] Running workflow hi.yaml",
        "[STEP 1/2] step1 -> say... OK",
        "[STEP 2/2] greet -> say... OK",
    ]


def test_steps_follow_each_other(folder):
    folder.run(
        recipe("tool: sh, input: {args: ['sleep 0.1; echo 1 >> log']}", "tool: sh, input: {args: [echo 2 >> log]}")
    )
    assert (folder.path / "log").read_text() == "1\n2\n"


def test_empty_needs_run_in_parallel_and_a_reference_waits(folder):
    outcome = folder.run(
        recipe(
            'needs: [], tool: say, input: {args: ["{{ a }}{{ b }}"]}, output_key: both',
            f"needs: [], tool: sh, input: {{args: ['{MEET.format('a', 'b')}; echo A']}}, output_key: a",
            f"needs: [], tool: sh, input: {{args: ['{MEET.format('b', 'a')}; echo B']}}, output_key: b",
        )
    )
    assert outcome.outputs["both"] == "AB"


def test_a_skipped_step_holds_up_no_other(folder):
    outcome = folder.run(
        recipe(
            'name: maybe, tool: say, when: "{{ go }}", output_key: a',
            "tool: say, input: {args: [\"{{ a | default('none') }}\"]}, output_key: b",
        ),
        "--var=go=false",
    )
    assert outcome.steps["maybe"]["status"] == "skipped"
    assert outcome.outputs == {"b": "none"}


def test_a_failure_stops_its_followers_but_not_other_branches(folder):
    outcome = folder.run(
        recipe(
            "name: bad, tool: sh, input: {args: ['echo disk full >&2; exit 7']}",
            "name: next, tool: say",
            "name: other, tool: say, needs: []",
            rest="report: {title: All is well}\n",
        )
    )
    assert (outcome.code, outcome.json["status"], outcome.json["report"]) == (1, "failed", None)
    assert [step["status"] for step in outcome.steps.values()] == ["failed", "skipped", "ok"]
    assert "step bad failed: sh exited with status 7: disk full" in outcome.err


def test_for_each_keeps_order_filters_and_bounds_its_concurrency(folder):
    script = "mkdir busy && sleep 0.05 && rmdir busy && echo $0"
    outcome = folder.run(
        recipe(
            f"""tool: sh, for_each: "{{{{ range(7) }}}}", when: "{{{{ item != 3 }}}}", concurrency: 1, """
            f"""input: {{args: ['{script}', "{{{{ item }}}}"]}}, output_filter: int(x), output_key: all""",
            f"""tool: sh, for_each: [[a, b], [b, a]], input: {{args: ['{MEET.format("$0", "$1")}; echo $0', """
            """"{{ item.0 }}", "{{ item.1 }}"]}, output_key: pair""",
        )
    )
    assert outcome.outputs == {"all": [0, 1, 2, 4, 5, 6], "pair": ["a", "b"]}


def test_one_failing_item_fails_the_step(folder):
    outcome = folder.run(recipe("""tool: sh, for_each: [0, 1], input: {args: ["exit $0", "{{ item }}"]}"""))
    assert outcome.code == 1
    assert "item 2 of 2" in outcome.err


def test_retry_tries_again(folder):
    outcome = folder.run(recipe("name: s, tool: sh, retry: 2, input: {args: ['[ -e f ] || { touch f; exit 1; }']}"))
    assert (outcome.steps["s"]["status"], outcome.steps["s"]["attempts"]) == ("ok", 2)


def test_a_permanent_error_goes_straight_to_the_fallback(folder):
    outcome = folder.run("""\
        agents:
          gone: {type: shell, command: no-such-program}
          say: {type: shell, command: echo}
        workflow:
          steps:
            - {name: s, tool: gone, retry: 5, fallback: say, input: {args: [hi]}, preprocess: x.upper(), output_key: a}
        """)
    assert outcome.outputs == {"a": "HI"}
    assert (outcome.steps["s"]["status"], outcome.steps["s"]["attempts"]) == ("recovered", 2)


def test_the_error_handler_supplies_the_output(folder):
    outcome = folder.run(
        recipe("""name: s, tool: sh, input: {args: [exit 3]}, error_handler: "lambda e: [e]", output_key: a""")
    )
    assert outcome.outputs == {"a": ["sh exited with status 3"]}
    assert outcome.steps["s"]["status"] == "recovered"


def test_preprocess_comes_before_the_output_filter(folder):
    step = "tool: say, input: {args: ['[2]']}, output_filter: 'x[0] * 2', preprocess: json.loads(x), output_key: a"
    assert folder.run(recipe(step)).outputs == {"a": 4}


def test_a_missing_value_names_the_step_and_the_path(folder):
    outcome = folder.run(
        recipe(
            """tool: say, output_filter: "{'main': {'temp': 1}}", output_key: w""",
            'name: greet, tool: say, input: {args: ["{{ w.main.tmp }}"]}',
        )
    )
    assert outcome.code == 1
    assert 'step greet failed: {{ w.main.tmp }}: there is no key "tmp"; did you mean "temp"?' in outcome.err


@pytest.mark.parametrize(("gate", "code"), [("never", 0), ("critical", 0), ("major", 3), ("info", 3)])
def test_findings_meet_the_gate(folder, gate, code):
    report = "report: {title: Disk, findings: [{rule: space, severity: major, title: Nearly full}]}\n"
    outcome = folder.run(recipe("tool: say", rest=report), "--fail-on", gate)
    assert outcome.code == code
    assert outcome.json["report"]["severity"] == "major"
    assert outcome.findings[0]["fingerprint"]


@pytest.mark.parametrize(("hot", "printed"), [("true", "Weather\n\nHot\n"), ("false", "")])
def test_quiet_prints_only_a_report_that_is_worth_sending(folder, hot, printed):
    folder.write({"r.yaml": recipe("tool: say", rest='report: {title: Weather, body: Hot, when: "{{ hot }}"}\n')})
    outcome = folder.reach("recipe", "run", "r.yaml", "--quiet", "--var", f"hot={hot}")
    assert (outcome.code, outcome.out, outcome.err) == (0, printed, "")
