CHILD = """\
vars: {who: {}}
agents:
  say: {type: shell, command: echo}
workflow:
  steps:
    - {tool: say, input: {args: ["hi {{ who }}"]}, output_key: said}
"""
PARENT = "agents:\n  t: {type: recipe, recipe: child.yaml}\nworkflow:\n  steps:\n    - {tool: t, output_key: out, %s}\n"


def test_input_becomes_vars_and_the_last_output_comes_back(folder):
    folder.write({"child.yaml": CHILD})
    assert folder.run(PARENT % "input: {who: you}").outputs == {"out": "hi you"}


def test_a_report_comes_back_whole(folder):
    folder.write({"child.yaml": CHILD + 'report: {title: Greeting, body: "{{ said }}"}\n'})
    report = folder.run(PARENT % "input: {who: you}").outputs["out"]
    assert (report["title"], report["markdown"], report["findings"]) == ("Greeting", "hi you", [])


def test_the_called_recipe_is_checked_first_too(folder):
    folder.write({"child.yaml": CHILD.replace("command", "comand")})
    outcome = folder.run(PARENT % "")
    assert outcome.code == 2
    assert 'child.yaml:1: vars.who: nothing supplies "who"' in outcome.err
    assert "child.yaml:3: agents.say.comand: unknown key" in outcome.err


def test_its_failure_and_its_timeout_are_the_steps(folder):
    folder.write({"child.yaml": CHILD.replace("command: echo", "command: \"sh -c 'sleep 50'\"")})
    outcome = folder.run(PARENT % "input: {who: you}, timeout: 0.3")
    assert outcome.code == 1
    assert "timed out after 0.3 s" in outcome.err


def test_an_alert_is_not_used_up_by_an_attempt_that_failed(folder):
    child = """\
        agents:
          rule: {type: builtin, name: alerts.changes}
          check: {type: shell, command: test -e mended}
        workflow:
          steps:
            - {tool: rule, input: {findings: [{rule: r, severity: major, title: Down}]}, output_key: alerts}
            - {tool: check}
        report: {data: {new: "{{ alerts.new }}"}}
        """
    folder.write({"child.yaml": child})
    assert folder.run(PARENT % "error_handler: '0'").outputs == {"out": 0}
    folder.write({"mended": ""})
    assert folder.run(PARENT % "error_handler: '0'").outputs["out"]["data"] == {"new": ["Down"]}
