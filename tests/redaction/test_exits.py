"""Values are real inside a run, and masked alike wherever they leave it."""

import pytest

from reach_ci.redaction.credentials import MASK
from reach_ci.redaction.redactor import Redactor
from tests.redaction.test_credentials import password


@pytest.mark.parametrize("code", [0, 1])
def test_what_a_step_prints_is_masked_at_every_exit(folder, inbox, code):
    cookie = password()
    folder.write({"job.sh": f"echo 'password=bluehorse Cookie: sid={cookie}' >&{code + 1}; exit {code}"})
    recipe = """
        agents: {job: {type: shell, command: sh job.sh}}
        workflow: {steps: [{tool: job, output_key: said}]}
        report: {title: Done, body: "{{ said }}"}
    """
    outcome = folder.run(recipe, *inbox.to())
    stored = b"".join(file.read_bytes() for file in folder.home.rglob("store.db*")).decode("latin-1")
    for text in (outcome.everything, str(inbox.taken), stored):
        assert "REDACTED" in text and "bluehorse" not in text and cookie not in text


def test_a_sub_recipe_hands_on_real_values(folder):
    secret = password()
    folder.write(
        {
            "secret": secret,
            "inner.yaml": "agents: {read: {type: shell, command: cat secret}}\n"
            "workflow: {steps: [{tool: read, output_key: got}]}\n"
            "report: {title: Page, data: {continuation_token: page-0002, access_token: '{{ got }}'}}",
        }
    )
    recipe = """
        agents: {inner: {type: recipe, recipe: inner.yaml}, keep: {type: shell, command: tee got.txt}}
        workflow:
          steps:
            - {tool: inner, output_key: page}
            - {tool: keep, input: {stdin: "{{ page.data.continuation_token }} password={{ page.data.access_token }}"}}
    """
    outcome = folder.run(recipe)
    assert (folder.path / "got.txt").read_text() == f"page-0002 password={secret}"
    assert outcome.code == 0 and secret not in outcome.everything


@pytest.mark.parametrize("name", ["SECRET_NAMESPACE", "TOKEN_STAGE", "DB_PASSWORD"])
def test_a_plain_word_in_the_environment_leaves_paths_whole(repo, name):
    repo.commit({"production/a.py": "breakpoint()\n"})
    assert [each["path"] for each in repo.review(env={name: "production"}).findings] == ["production/a.py"]


def test_which_values_of_an_environment_are_masked():
    redactor, key = Redactor(), password()
    redactor.add_variables(
        {"SECRET_STAGE": "eu-west-1", "DB_PASSWORD": "sunshine", "CREDENTIALS": "/etc/shop/key.json", "TOKEN_EU": key}
    )
    text = "eu-west-1 /etc/shop/key.json sunshine/a.py a/sunshine.py"
    assert redactor.text(f"{text} sunshine. {key}") == f"{text} {MASK}. {MASK}"
    redactor.add("sunshine")
    assert redactor.text("/hook/sunshine") == f"/hook/{MASK}"


def test_the_heading_of_a_hunk_is_masked_like_its_file(repo, model):
    secret = password()
    rest = "".join(f"# {number}\n" for number in range(30))
    repo.commit({"secrets.yaml": f"stripe: {secret}\n{rest}"})
    repo.commit({"secrets.yaml": f"stripe: {secret}\n{rest}mail: bluehorse\n"})
    model.will({"findings": []})
    repo.review(env=model.env())
    [prompt] = model.prompts
    assert f"stripe: {MASK}" in prompt and secret not in prompt and "bluehorse" not in prompt


def test_an_agent_and_an_error_handler_hand_on_real_values(folder, model):
    model.will("password=bluehorse")
    recipe = """
        agents:
          think: {type: agent}
          fail: {type: shell, command: "sh -c 'echo token=redfox; false'"}
          keep: {type: shell, command: tee got.txt}
        workflow:
          steps:
            - {tool: think, input: {prompt: Choose}, output_key: answer}
            - {tool: fail, error_handler: "lambda e: e.split()[-1]", output_key: said}
            - {tool: keep, input: {stdin: "{{ answer }} {{ said }}"}}
    """
    outcome = folder.run(recipe, env=model.env())
    assert (folder.path / "got.txt").read_text() == "password=bluehorse token=redfox"
    assert "bluehorse" not in outcome.everything and "redfox" not in outcome.everything
