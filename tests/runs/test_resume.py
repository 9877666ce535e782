import pytest

from tests.fakes.server import Response
from tests.store.support import BLOCK, DATABASE, DOWN, HANG, PLAIN, gauge, gauge_command, kill, runs, stored_bytes
from tests.support import github_token, made_up, wait_until

pytestmark = pytest.mark.usefixtures("either_store")

# Each step notes that it ran. The second fails until there is a file named `mended`.
CHAIN = """
vars:
  one: {default: echo apple}
  two: {default: test -e mended}
agents: {sh: {type: shell, command: sh -c}}
workflow:
  steps:
    - {name: one, tool: sh, input: {args: ['echo one >> ran; eval "$0"', "{{ one }}"]}, output_key: fruit}
    - {name: two, tool: sh, input: {args: ['echo two >> ran; eval "$0"', "{{ two }}"]}}
    - name: three
      tool: sh
      input: {args: ['echo three >> ran; echo $0', "{{ fruit | length }}"]}
      output_key: size
report: {title: "{{ size }} letters"}
"""
MENDED = "test -e mended"


def ran(folder):
    return (folder.path / "ran").read_text().split()


def resume(folder, *arguments, mended=True, **options):
    folder.write({"mended": ""} if mended else {})
    return folder.reach("history", "resume", runs(folder)[-1]["run_id"][:8], "--format", "json", *arguments, **options)


def test_a_failed_run_goes_on_at_its_failed_step_as_the_recipe_was(folder, inbox):
    env = {"HOOK": inbox.url}
    failed = folder.run(CHAIN, "--var", "one=echo banana", "--to", "webhook=${HOOK}", env=env)
    folder.write({"recipe.yaml": "no longer a recipe"})
    assert resume(folder, mended=False, env=env).code == 1
    outcome = resume(folder, env=env)
    assert (outcome.code, outcome.json["run_id"]) == (0, failed.json["run_id"])
    assert ran(folder) == ["one", "two", "two", "two", "three"]
    assert inbox.titles[1:] == ["6 letters"]
    assert [run["status"] for run in runs(folder)] == ["ok"]
    assert b"banana" not in stored_bytes(folder)
    again = resume(folder)
    assert again.code == 2 and "nothing to resume" in again.err


def test_a_killed_run_goes_on_from_any_folder_but_a_live_one_is_left_alone(folder, tmp_path):
    folder.write({"recipe.yaml": CHAIN})
    process = folder.start("run", "--config", "recipe.yaml", "--var", f"two={BLOCK}")
    wait_until((folder.path / "reached").exists)
    if DATABASE not in folder.env:  # There it first waits to see whether the lease runs out.
        refused = resume(folder)
        assert refused.code == 2 and "is still going" in refused.err
    kill(process, folder)
    folder.write({"go": ""})
    assert resume(folder, "--output", "out.json", cwd=tmp_path).code == 0
    assert "5 letters" in (tmp_path / "out.json").read_text()
    assert ran(folder) == ["one", "two", "two", "three"]


def test_a_sub_recipe_is_as_it_was_too(folder):
    folder.write({"parts/inner.yaml": CHAIN})
    folder.run(
        "agents: {inner: {type: recipe, recipe: parts/inner.yaml}}\nworkflow: {steps: [{name: all, tool: inner}]}"
    )
    folder.write({"parts/inner.yaml": None})
    assert resume(folder).outputs["all"]["title"] == "5 letters"


def test_parallel_steps_and_conditions_keep_their_outcomes(folder):
    recipe = """
        agents: {sh: {type: shell, command: sh -c}}
        workflow:
          steps:
            - {name: left, tool: sh, needs: [], input: {args: [test -e mended]}}
            - {name: right, tool: sh, needs: [], input: {args: ["echo right >> ran; echo 7"]}, output_key: seven,
               output_filter: "(int(x), {1: None})"}
            - {name: never, tool: sh, when: "{{ seven[0] > 9 }}", input: {args: ["echo never >> ran"]}}
            - {name: soft, tool: sh, input: {args: ["echo soft >> ran; false"]}, error_handler: "5", output_key: five}
            - {name: sum, tool: sh, needs: [left], input: {args: [echo $0, "{{ seven[0] + five }}"]}, output_key: total}
    """
    folder.run(recipe)
    outcome = resume(folder)
    assert (outcome.outputs["total"], ran(folder)) == ("12", ["right", "soft"])
    assert [step["status"] for step in outcome.steps.values()] == ["ok", "ok", "skipped", "recovered", "ok"]


def test_a_models_answer_is_paid_for_once_and_still_counted(folder, model):
    model.will("Fine.")
    recipe = """
        agents: {ask: {type: llm, prompt: 'How is it?'}, gate: {type: shell, command: test -e mended}}
        workflow: {steps: [{tool: ask, output_key: answer}, {tool: gate}]}
    """
    failed = folder.run(recipe, env=model.env())
    outcome = resume(folder, env=model.env())
    assert (outcome.outputs["answer"], len(model.requests)) == ("Fine.", 1)
    assert outcome.json["usage"] == failed.json["usage"] and outcome.json["usage"]["calls"] == 1


def test_a_resumed_log_inspection_loses_and_repeats_no_line(folder):
    folder.write({"app.log": "INFO started\n"})
    recipe = """
        agents: {logs: {type: recipe, recipe: log-inspect}, gate: {type: shell, command: test -e mended}}
        workflow: {steps: [{tool: logs, input: {paths: app.log}, output_key: found}, {tool: gate}]}
        report: {title: "{{ found.data.lines }} read"}
    """
    folder.run(recipe)
    folder.write({"app.log": "INFO started\nINFO one\nINFO two\n"})
    assert resume(folder).json["report"]["title"] == "1 read"
    assert folder.run(recipe).json["report"]["title"] == "2 read"


def test_a_dry_run_of_a_resume_changes_nothing(folder):
    folder.run(CHAIN)
    assert resume(folder, "--dry-run").code == 0
    assert [run["status"] for run in runs(folder)] == ["failed"]
    assert ran(folder).count("one") == 1


def test_secrets_that_were_given_are_asked_for_again(folder, inbox):
    secret = made_up()
    given = ["--var", f"api_token={secret}", *inbox.to()]
    folder.run(CHAIN.replace("echo two", "echo {{ api_token | quote }}; echo two"), *given)
    assert secret.encode() not in stored_bytes(folder) and inbox.token.encode() not in stored_bytes(folder)
    refused = resume(folder)
    assert refused.code == 2 and "give them again: --var api_token=VALUE --to webhook=URL" in refused.err
    assert "keeps its vars" in resume(folder, *given, "--var", "one=other").err
    assert "keeps its destinations" in resume(folder, *given, *inbox.to("slack")).err
    assert resume(folder, *given).code == 0
    assert inbox.titles[-1] == "5 letters"


@pytest.mark.parametrize(("command", "size"), [("cat token", 40), ("seq 900000", 6188894)], ids=["masked", "large"])
def test_a_step_whose_output_was_not_kept_runs_again_alone(folder, command, size):
    token = github_token()
    folder.write({"token": token})
    folder.run(CHAIN, "--var", f"one={command}")
    assert token.encode() not in stored_bytes(folder)
    assert resume(folder).json["report"]["title"] == f"{size} letters"
    assert ran(folder) == ["one", "two", "one", "two", "three"]


LOGIN = """
vars: {last: {default: test -e mended}}
agents: {sh: {type: shell, command: sh -c}}
workflow:
  steps:
    - {name: login, tool: sh, input: {args: ["echo login >> ran; cat answer"]}, output_key: answer}
    - {name: pick, tool: sh, input: {args: ["echo $1", "{{ answer }}", "{{ answer[3:] }}"]}, output_key: word}
    - {name: deploy, tool: sh, input: {args: ["echo deploy >> ran"], env: {DB_PASSWORD: "{{ word }}"}}}
    - {name: last, tool: sh, input: {args: ['eval "$0"', "{{ last }}"], env: {DB_PASSWORD: "{{ word }}"}}}
"""


def test_an_output_that_turns_out_to_be_a_secret_is_erased_and_its_users_are_not_repeated(folder):
    word = made_up(12).lower()
    folder.write({"answer": f"ok {word}"})
    assert folder.run(LOGIN).code == 1
    assert word.encode() not in stored_bytes(folder)
    outcome = resume(folder)
    assert outcome.code == 0 and word not in outcome.everything
    assert ran(folder) == ["login", "deploy", "login"]


def test_it_is_erased_before_the_step_that_shows_that_can_be_killed(folder):
    word = made_up(12).lower()
    folder.write({"answer": f"ok {word}", "recipe.yaml": LOGIN.replace("echo deploy >> ran", BLOCK)})
    process = folder.start("run", "--config", "recipe.yaml")
    wait_until((folder.path / "reached").exists)
    kill(process, folder)
    folder.write({"go": ""})
    assert word.encode() not in stored_bytes(folder)


@pytest.mark.parametrize("tool", ["{type: shell, command: 'true'}", "{type: recipe, recipe: inner.yaml}"])
def test_a_var_that_a_step_would_have_shown_to_be_a_secret_is_not_stored(folder, tool):
    word, given = made_up(12).lower(), "{env: {DB_PASSWORD: '{{ pw }}'}}" if "shell" in tool else "{pin: '{{ pw }}'}"
    folder.write({"inner.yaml": "vars: {pin: {secret: true}}\n" + PLAIN})
    recipe = f"""
        agents: {{gate: {{type: shell, command: {MENDED}}}, use: {tool}}}
        workflow: {{steps: [{{tool: gate}}, {{tool: use, input: {given}}}]}}
    """
    assert folder.run(recipe, "--var", f"pw={word}").code == 1
    assert word.encode() not in stored_bytes(folder)
    assert resume(folder, "--var", f"pw={word}").code == 0


def test_a_recipe_that_spells_a_secret_is_not_stored(folder):
    word = made_up(12).lower()
    recipe = CHAIN.replace('length }}"]', f'length }}}}"], env: {{DB_PASSWORD: {word}}}')
    folder.run(recipe)
    assert word.encode() not in stored_bytes(folder)
    folder.write({"recipe.yaml": recipe + "# edited"})
    assert "has changed since the run" in resume(folder).err
    folder.write({"recipe.yaml": recipe})
    assert resume(folder).code == 0


def test_staged_state_is_saved_with_the_resumed_report(folder, inbox):
    gauge(folder, *inbox.to(), level=90, last=MENDED)
    outcome = resume(folder, *inbox.to())
    assert "2 of 3 steps done" in outcome.err and outcome.findings[0]["title"] == "main is at 90"
    gauge(folder, *inbox.to(), level=90)
    assert inbox.titles[1:] == ["main is at 90"]


def test_what_a_later_run_has_said_is_not_said_again(folder, inbox):
    gauge(folder, *inbox.to(), level=90, last=MENDED)
    gauge(folder, *inbox.to(), level=90)
    assert resume(folder, *inbox.to()).code == 0
    assert inbox.titles[1:] == ["main is at 90"]


@pytest.mark.parametrize("trouble", [DOWN, HANG, Response(b"no", 400)], ids=["outage", "killed", "refused"])
def test_a_committed_report_arrives_once_and_no_step_runs_again(folder, inbox, trouble):
    inbox.will(trouble)
    process = folder.start(*gauge_command(folder, *inbox.to(), level=90, first="echo first >> ran"))
    if trouble == HANG:
        wait_until(inbox.hanging.is_set)
        kill(process, folder)
    else:
        process.communicate()
    inbox.will(None)
    assert resume(folder, *inbox.to()).code == 0
    assert (inbox.titles, ran(folder)) == (["main is at 90"], ["first"])


def test_a_destination_that_took_the_report_does_not_get_it_again(folder, inbox, serve):
    refusing = serve(type(inbox)())
    refusing.will(Response(b"no", 400), None)
    gauge(folder, *inbox.to(), *refusing.to(), level=90)
    assert resume(folder, *inbox.to(), *refusing.to()).code == 0
    assert inbox.titles == refusing.titles == ["main is at 90"]


def test_a_packaged_tools_record_is_made_again(repo):
    repo.write({"README.md": "# Store\n"})
    recipe = """
        agents: {change: {type: builtin, name: review.change}, sh: {type: shell, command: sh -c}}
        workflow:
          steps:
            - {name: change, tool: change, output_key: change}
            - {name: gate, tool: sh, input: {args: [test -e ../mended]}}
        report: {title: "{{ change.files | length }} files"}
    """
    assert repo.run(recipe).code == 1
    (repo.path.parent / "mended").touch()
    outcome = resume(repo, mended=False)
    assert outcome.code == 0 and "0 of 2 steps done" in outcome.err


def test_a_secret_that_was_given_is_looked_up_in_the_environment(folder):
    recipe = """
        agents: {sh: {type: shell, command: sh -c}}
        workflow: {steps: [{tool: sh, input: {args: ['test -e mended && echo $0 > used', "{{ api_key }}"]}}]}
    """
    assert folder.run(recipe, "--var", f"api_key={made_up()}").code == 1
    folder.write({".env": f"API_KEY={(key := made_up())}"})
    assert (resume(folder).code, (folder.path / "used").read_text()) == (0, f"{key}\n")


def test_on_a_shared_store_a_run_does_not_move_to_another_host(folder):
    folder.run(CHAIN, env={"AGENT_REACH_HOST": "web1"})
    outcome = resume(folder, env={"AGENT_REACH_HOST": "laptop"})
    assert (outcome.code, "was made on web1" in outcome.err) == ((2, True) if DATABASE in folder.env else (0, False))
