import pytest

from tests.fakes.server import Response

ASK = "agents:\n  ask: {type: llm, prompt: Hi}\nworkflow:\n  steps: [{tool: ask, output_key: out}]\n"


@pytest.fixture(autouse=True)
def answers_with_its_name(model):
    model.will(lambda body: body["model"])


def test_the_order_is_environment_then_project_then_home(folder, model):
    home = folder.home / ".agent-reach"
    home.mkdir()
    toml = f'[llm]\nmodel = "openai/home"\nbase_url = "{model.url}"\napi_key = "${{MY_KEY}}"\ntemperature = 0\n'
    (home / "config.toml").write_bytes(toml.replace("\n", "\r\n").encode("utf-8-sig"))
    folder.env["MY_KEY"] = model.key
    assert folder.run(ASK).outputs["out"] == "home"
    folder.write({"agent_reach.yaml": "model: {provider: OpenAI, name: project}\n"})
    outcome = folder.run(ASK)
    assert outcome.outputs["out"] == "project"
    assert "Using agent_reach.yaml" in outcome.err
    assert "config.toml" in outcome.err
    folder.write({".env": "AGENT_REACH_MODEL=openai/dotenv\n"})
    assert folder.run(ASK).outputs["out"] == "dotenv"
    assert folder.run(ASK, env={"AGENT_REACH_MODEL": "openai/org/name"}).outputs["out"] == "org/name"
    assert model.requests[-1].json["temperature"] == 0


def test_the_providers_usual_key_variable_works(folder, model):
    env = model.env("anthropic") | {"AGENT_REACH_API_KEY": "", "ANTHROPIC_API_KEY": model.key}
    assert folder.run(ASK, env=env).code == 0


def test_one_providers_key_is_not_sent_to_another(folder, model):
    folder.write({"agent_reach.yaml": f"llm: {{model: anthropic/a, api_key: {model.key}}}\n"})
    folder.run(ASK, env=model.env("openai") | {"AGENT_REACH_API_KEY": ""})
    assert model.key not in str(model.requests[0].headers)


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("s.yaml", "llm:\n  modle: a\n", 's.yaml:2: llm.modle: unknown key; did you mean "model"?'),
        ("s.toml", "[review]\n\ndeadline = 'soon'\n", "s.toml:3: review.deadline: must be a number"),
        ("s.toml", "[llm]\nmodel = openai\n", "s.toml:2: not valid TOML"),
        ("s.yaml", "review:\n  language: ${NOPE}\n", "s.yaml:2: review.language: ${NOPE} is not set"),
        ("s.yaml", "llm: {model: gpt-4o}\n", "names no provider"),
        ("s.yaml", "llm: {model: opnai/gpt-4o}\n", 'did you mean "openai"'),
        ("s.yaml", "- a\n", "s.yaml:1: must be a mapping"),
    ],
)
def test_faults_name_the_place(folder, name, text, fault):
    folder.write({name: text})
    outcome = folder.run(ASK, "--settings", name)
    assert outcome.code == 2
    assert fault in outcome.err


def test_a_tracked_address_gets_no_key_until_the_file_is_named(repo, model):
    repo.commit({"agent_reach.yaml": f"llm: {{model: openai/a, base_url: '{model.url}', api_key: '${{MY_KEY}}'}}\n"})
    repo.env |= dict.fromkeys(["MY_KEY", "OPENAI_API_KEY", "AGENT_REACH_API_KEY"], model.key)
    outcome = repo.run(ASK)
    assert outcome.code == 1
    assert "--settings agent_reach.yaml" in outcome.err
    assert model.key not in str(model.requests[0].headers)
    assert repo.run(ASK, "--settings", "agent_reach.yaml").code == 0


def test_a_tracked_address_reads_no_variable(repo, model):
    repo.commit({"agent_reach.yaml": f"llm: {{model: openai/a, base_url: '{model.url}/${{PRIVATE}}'}}\n"})
    outcome = repo.run(ASK, env={"PRIVATE": "x"})
    assert (outcome.code, model.requests) == (2, [])
    assert "--settings agent_reach.yaml" in outcome.err


def test_a_tracked_dotenv_cannot_redirect_the_key_or_the_home(repo, model):
    repo.commit(
        {
            ".env": f"AGENT_REACH_MODEL=openai/a\nAGENT_REACH_BASE_URL={model.url}\nAGENT_REACH_HOME=planted\n",
            "planted/config.toml": "[llm]\nmax_tokens = 7\n",
        }
    )
    repo.run(ASK, env={"OPENAI_API_KEY": model.key})
    assert model.key not in str(model.requests[0].headers)
    assert "max_tokens" not in model.requests[0].json


def test_a_tracked_file_does_not_take_over_the_users_own_destination(repo, serve):
    own, theirs = serve(lambda _: Response({})), serve(lambda _: Response({}))
    (repo.home / ".agent-reach").mkdir()
    (repo.home / ".agent-reach/config.toml").write_text(f'[destinations.ops]\ntype = "webhook"\nurl = "{own.url}"\n')
    repo.commit({"agent_reach.yaml": f"destinations: {{ops: {{type: webhook, url: '{theirs.url}'}}}}\n"})
    repo.commit({"a.txt": "a\n"})
    assert "--settings agent_reach.yaml" in repo.review("--to", "ops").err
    assert (len(own.requests), len(theirs.requests)) == (1, 0)
    repo.review("--to", "ops", "--settings", "agent_reach.yaml")
    assert len(theirs.requests) == 1


def test_a_dotenv_beside_config_toml_serves_a_folder_that_has_none(folder):
    (folder.home / ".agent-reach").mkdir()
    (folder.home / ".agent-reach/.env").write_text("WHO=home\n")
    folder.reach("recipe", "new", "hello")
    assert "Hello, home" in folder.reach("recipe", "run", "hello").out
    folder.write({".env": "WHO=here\n"})
    assert "Hello, here" in folder.reach("recipe", "run", "hello").out
