"""What people write who come from a shell, GitHub Actions or Ansible, or who paste from a page."""

import pytest

from reach_ci.config.settings_file import parse
from reach_ci.core.errors import FileFaults
from reach_ci.core.yaml_document import read_yaml

SAY = "agents: {say: {type: shell, command: echo}}\n"


def steps(*each):
    return f"{SAY}workflow: {{steps: [{', '.join(each)}]}}"


def command(text):
    return f"agents:\n  say:\n    type: shell\n    command: {text}\nworkflow: {{steps: [{{tool: say}}]}}"


@pytest.mark.parametrize(
    ("recipe", "cure"),
    [
        (steps("{tool: say}").replace("agents", "tools"), 'did you mean "agents"'),
        (f"{SAY}steps: [{{tool: say}}]", "indent this under workflow"),
        (f"{SAY}workflow: [{{tool: say}}]", "as in {steps: [{name: greet, tool: say}]}"),
        ("agents: [{name: say}]\nworkflow: {steps: [{tool: say}]}", "as in {NAME: {type: shell, command: echo}}"),
        (steps("{tool: shell}"), "define it there"),
        (steps("{agent: say}"), 'did you mean "tool"'),
        (steps("{tool: say, args: [a]}"), "indent this under input"),
        (steps("{tool: say, timeout: 5m}"), "seconds"),
        (steps("{tool: say, when: '{{ steps.a.output }}'}"), "give the step an output_key"),
        (steps("{tool: say, output_filter: 're.split(x)'}"), "use a python step"),
        (command("|\n      echo a\n      echo b"), "these lines would be one command"),
        (command("echo a; echo b"), '";" would be a plain argument'),
        (command("echo a >out.txt"), '">" would be a plain argument'),
        (command("A=1 env"), "input.env"),
        (command("cd /tmp"), "input.cwd"),
    ],
)
def test_a_slip_is_one_fault_with_its_cure(folder, recipe, cure):
    outcome = folder.run(recipe)
    [fault] = [line for line in outcome.err.splitlines() if line.startswith("recipe.yaml:")]
    assert (outcome.code, cure in fault) == (2, True)


@pytest.mark.parametrize(
    ("text", "output"),
    [
        ("|\n      echo a \\\n      b\n        c\n      -d", "a b c -d"),
        ("echo 'a; b' \\; \">\" >=1 a->b", "a; b ; > >=1 a->b"),
    ],
)
def test_a_command_that_only_looks_like_a_script_runs(folder, text, output):
    assert folder.run(command(text)).outputs == {"step1": output}


@pytest.mark.parametrize(
    ("content", "mode", "program", "cure"),
    [
        (b"#!/bin/sh\n", 0o755, "job.sh", "write ./job.sh"),
        (b"#!/bin/sh\n", 0o644, "./job.sh", "chmod +x"),
        (b"#!/bin/sh\r\n", 0o755, "./job.sh", "CRLF"),
        (b"echo a\n", 0o755, "./job.sh", "#!/bin/sh"),
    ],
)
def test_a_script_that_does_not_start_is_told_why(folder, content, mode, program, cure):
    folder.write({"job.sh": content})
    (folder.path / "job.sh").chmod(mode)
    assert cure in folder.run(command(program)).steps["step1"]["detail"]


def test_a_commands_digits_are_not_quietly_unequal_to_a_number(folder):
    def check(condition):
        return folder.run(
            steps("{tool: say, input: {args: [0]}, output_key: n}", f"{{tool: say, when: '{condition}'}}")
        )

    assert "| int" in check("{{ n == 0 }}").steps["step2"]["detail"]
    assert check("{{ n | int == 0 }}").steps["step2"]["status"] == "ok"


@pytest.mark.parametrize("printed", ["95%", "1,200", ""])
@pytest.mark.parametrize("kind", ["int", "float"])
def test_what_is_no_number_does_not_quietly_count_as_zero(folder, printed, kind):
    def second_step(conversion):
        measure = f"{{tool: say, input: {{args: ['{printed}']}}, output_key: n}}"
        return folder.run(steps(measure, f"{{tool: say, when: '{{{{ n | {conversion} > 80 }}}}'}}")).steps["step2"]

    assert f'"{printed}" is no number' in second_step(kind)["detail"]
    assert second_step(f"{kind}(100)")["status"] == "ok"


def test_a_reading_with_no_threshold_is_not_all_well(folder):
    rule = "agents: {rule: {type: builtin, name: alerts.changes}}\n"
    outcome = folder.run(rule + "workflow: {steps: [{tool: rule, input: {readings: [{rule: a, title: b, value: 9}]}}]}")
    assert (outcome.code, "give it warn or critical" in outcome.err) == (1, True)


@pytest.mark.parametrize("keys", ["url: 'http://127.0.0.1/${KEY}'", "url: 'http://127.0.0.1', headers: {A: '${KEY}'}"])
def test_a_shells_variable_in_a_request_gets_a_warning(folder, keys):
    folder.write({"get.yaml": f"agents: {{get: {{type: http, {keys}}}}}\nworkflow: {{steps: [{{tool: get}}]}}"})
    assert "write {{ key }}" in folder.reach("recipe", "validate", "get.yaml").everything


def test_a_variable_that_a_nearer_dotenv_hides_names_the_file_that_counts(folder):
    folder.write({".env": "OTHER=1\n"})
    outcome = folder.run(steps("{tool: say}"), "--to", "slack=${CHAT}")
    assert f"{folder.path / '.env'}, the only .env" in outcome.err


def test_the_history_calls_a_job_what_the_alerts_do(folder):
    folder.run("vars: {word: a}\n" + steps("{tool: say}"))
    folder.run("vars: {word: a}\n" + steps("{tool: say, input: {cwd: nowhere}}"), "--var", "word=b")
    [alert] = folder.reach("alerts", "list", "--format", "json").json
    assert f"  {alert['job']}" in folder.reach("history", "list").out.splitlines()[0]
    assert alert["job"] != "recipe"


@pytest.mark.parametrize(
    ("name", "text", "line", "cure"),
    [
        ("a.yaml", "a: 1\ncron: @daily", 2, '"@daily"'),
        ("a.yaml", "a: 1\ncron: */5 * * * *", 2, '"*/5 * * * *"'),
        ("a.yaml", "a:\xa01\nb: 2", 2, "no-break space"),
        ("a.yaml", "a:\n\xa0\xa0b: 2", 2, "no-break space"),
        ("a.yaml", "```yaml\na: 1\n```", 1, "remove the ```"),
        ("a.yaml", "a: 1\nb:2\nc: 3", 2, "a space after the colon"),
        ("a.yaml", "a: [Hello {{ b }}]", 1, "quote a value that holds a template"),
        ("a.yaml", "a: 1\n---\nb: 2", 2, "remove this ---"),
        ("a.toml", "[llm]\nmodel = \u201ca\u201d", 2, "straight quotes"),
        ("a.toml", "[llm]\rmodel =\xa0'a'", 2, "no-break space"),
    ],
)
def test_a_syntax_error_names_its_line_and_cure(name, text, line, cure):
    with pytest.raises(FileFaults) as caught:
        parse(name, text.encode())
    [fault] = caught.value.faults
    assert (fault.line, cure in fault.message) == (line, True)


def test_a_closing_separator_is_no_second_document():
    assert read_yaml("a.yaml", b"---\na: 1\n---\n").data == {"a": 1}


def test_a_merged_number_keeps_its_spelling_and_own_keys_win(folder):
    first = "{tool: say, input: &shared {args: [1.10]}, output_key: a}"
    merged = "{tool: say, input: {<<: *shared}, output_key: b}"
    replaced = "{tool: say, input: {args: [2.50], <<: *shared}, output_key: c}"
    assert folder.run(steps(first, merged, replaced)).outputs == {"a": "1.10", "b": "1.10", "c": "2.50"}


def test_a_recipes_name_is_not_sent_to_a_model_as_a_task(folder):
    outcome = folder.reach("run", "disk-check")
    assert (outcome.code, "--config disk-check" in outcome.err) == (2, True)
