import time

import pytest

from reach_ci.engine.recipe.load import load_recipe
from tests.fakes.server import Response
from tests.support import ROOT, made_up

ECHO = """
    vars: %s
    agents: {it: {type: shell, command: echo}}
    workflow: {steps: [{name: said, tool: it, input: {args: ["{{ x }}"]}}]}
"""


def test_only_a_marked_var_can_be_set_and_both_messages_name_the_cure(folder, start):
    declared = {"plain": "{x: {default: a}}", "bare": "{}", "marked": "{x: {default: a, settable: true}}"}
    folder.write({f"{name}.yaml": ECHO % text for name, text in declared.items()} | {".env": "X=a"})
    server = start(*(f"--expose={name}" for name in declared))
    assert server.run("marked", x="b")["outputs"] == {"said": "b"}
    for name in ("plain", "bare"):
        answer = server.post("/run", {"recipe": name, "vars": {"x": "b"}})
        [line] = [line for line in server.log.splitlines() if f"Exposing {name}" in line]
        assert answer.status_code == 422
        for text in (answer.json()["detail"], line):
            assert all(words in text for words in ("ot settable: x", "settable: true", "--settable"))


def test_a_var_that_nobody_can_supply_stops_the_start(folder):
    folder.write({"bare.yaml": ECHO % "{}"})
    outcome = folder.reach("serve", "--port", 0, "--config", "bare.yaml")
    assert (outcome.code, "--settable" in outcome.err) == (2, True)


def test_the_option_opens_the_date_and_a_secret_for_one_run(folder, start, serve):
    ours, theirs, hook = made_up(), made_up(), serve(lambda request: Response({}))
    mail = f"""
        agents:
          send:
            type: http
            url: "{hook.url}/{{{{ today_date }}}}"
            headers: {{X-Login: "{{{{ gmail_app_password }}}}"}}
          inner: {{type: recipe, recipe: inner.yaml}}
        workflow: {{steps: [{{tool: send}}, {{name: date, tool: inner}}]}}
    """
    inner = ECHO.replace("{{ x }}", "{{ today_date }}") % "{}"
    folder.write({"mail.yaml": mail, "inner.yaml": inner, ".env": f"GMAIL_APP_PASSWORD={ours}"})
    server = start("--config", "mail.yaml", "--settable", "today_date", "--settable", "gmail_app_password")
    given = {"today_date": "2024-06-15", "gmail_app_password": theirs}
    answers = [server.run(**given), server.ended(server.submit(**given))["result"], server.run()]
    dates = ["2024-06-15", "2024-06-15", time.strftime("%Y-%m-%d")]
    assert [each["outputs"]["date"] for each in answers] == [each.path[1:] for each in hook.requests] == dates
    assert [each.headers["X-Login"] for each in hook.requests] == [theirs, theirs, ours]
    shown = f"{answers}{server.log}{server.get('/openapi.json').text}"
    assert (ours in shown, theirs in shown) == (False, False)


@pytest.mark.parametrize("file", sorted(ROOT.glob("recipes/*.yaml")), ids=lambda file: file.stem)
def test_no_packaged_recipe_lets_a_caller_name_a_path_or_url(file):
    places = {"paths", "disk_paths", "journal", "log", "diff", "lint_reports", "api_url", "ignore"}
    assert places.isdisjoint(name for name, var in load_recipe(file).vars.items() if var.settable)
