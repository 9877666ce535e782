"""Opt-in: `pytest -m real_model`. These prove the plumbing; a model this small says nothing about reviews."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.real_model

ASK = """\
agents:
  ask: {type: llm, prompt: "{{ question }}", max_tokens: %d, temperature: 0, output_schema: %s}
workflow:
  steps: [{tool: ask, output_key: out}]
"""
SCHEMA = "{type: object, properties: {blue: {type: boolean}}, required: [blue]}"


@pytest.fixture(params=["openai", "anthropic", "ollama"])
def real(request, folder):
    provider = request.param
    variable = "OLLAMA_URL" if provider == "ollama" else "LLAMA_SERVER_URL"
    folder.write({"agent_reach.yaml": "llm: {context_window: 4096, max_tokens: 300, temperature: 0}\n"})
    folder.env |= {"AGENT_REACH_MODEL": f"{provider}/smol", "AGENT_REACH_BASE_URL": os.environ[variable]}
    return provider


# llama-server enforces no schema on its Anthropic route.
@pytest.mark.parametrize("real", ["openai", "ollama"], indirect=True)
def test_a_structured_answer(folder, real):
    outcome = folder.run(ASK % (50, SCHEMA), "--var", "question=Is the sky blue?")
    assert isinstance(outcome.outputs["out"]["blue"], bool)
    assert outcome.json["usage"]["input_tokens"] > 10


def test_a_cut_off_answer_fails(folder, real):
    assert "cut off" in folder.run(ASK % (3, "null"), "--var", "question=Tell a long story.").err


def test_a_long_prompt_is_refused_and_not_cut(folder, real):
    assert "does not fit" in folder.run(ASK % (9, "null"), "--var", "question=" + "one two three " * 3000).err


def test_a_review_either_completes_or_names_the_file(repo, real):
    repo.commit({}, "Settings come from before the reviewed commit")
    repo.commit({"shop.py": "def total(prices):\n    return sum(prices[1:])\n"})
    outcome = repo.review()
    assert outcome.json["usage"]["calls"] >= 1
    assert (outcome.code, outcome.files["shop.py"]["status"]) in [(0, "reviewed"), (1, "failed")]


def test_an_agents_answer_streams(folder, real):
    """Ollama refuses tools for this model, and so is asked in text. llama-server ignores them."""
    program = """
from reach_ci import Agent, Tool
words = []
result = Agent([Tool("clock", func=lambda: "noon")], on_text=words.append).run("Say hello, and nothing else.")
assert result.status == "ok" and result.usage["input_tokens"] > 10 and result in "".join(words), (result, words)
"""
    subprocess.run([sys.executable, "-c", program], cwd=folder.path, env=folder.env, check=True)
