import re

import pytest

from reach_ci.redaction.credentials import MASK
from tests.support import made_up

RECIPE = (
    "agents:\n  t: {type: python, module: tools.text, function: %s}\n"
    "workflow:\n  steps:\n    - {tool: t, output_key: out, %s}\n"
)
MODULE = """\
import asyncio, datetime, os

def shorten(text, timeout=None):
    print("chatter")
    return {"text": text[:3], "timeout": timeout, "day": datetime.date(2027, 1, 2), "error": None}

async def later():
    await asyncio.sleep(0)
    return [os.environ.get("STRAY"), os.environ.get("GIVEN")]

def raises(): return {}["missing"]
def reports(): return {"error": "no rooms"}
def status(): return {"status": "error", "message": "closed"}
def exits(): os._exit(0)
def opaque(): return object()
def spins():
    while True: pass
"""


def test_input_becomes_keyword_arguments(folder):
    folder.write({"tools/text.py": MODULE})
    outcome = folder.run(RECIPE % ("shorten", "input: {text: abcdef, timeout: 0.0001}"))
    assert outcome.outputs["out"] == {"text": "abc", "timeout": 0.0001, "day": "2027-01-02", "error": None}


@pytest.mark.parametrize(("module_folder", "options"), [("jobs", []), ("lib", ["--python-path", "lib"])])
def test_a_coroutine_runs_beside_the_recipe_or_on_the_path(folder, module_folder, options):
    folder.write(
        {f"{module_folder}/tools/text.py": MODULE, "jobs/r.yaml": RECIPE % ("later", "input: {env: {GIVEN: a}}")}
    )
    outcome = folder.reach("recipe", "run", "jobs/r.yaml", "--format=json", *options, env={"STRAY": "1"})
    assert outcome.outputs["out"] == [None, "a"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("raises", "raised KeyError: 'missing' (text.py:11)"),
        ("reports", "reported an error: no rooms"),
        ("status", "reported an error: closed"),
        ("exits", "ended without a result"),
        ("opaque", "returned a object"),
        ("shorten", "does not take this input"),
        ("absent", "the module has shorten"),
        ("spins", "timed out after 2 s"),
    ],
)
def test_failures_say_what_happened(folder, function, message):
    folder.write({"tools/text.py": MODULE})
    outcome = folder.run(RECIPE % (function, "timeout: 2"))
    assert outcome.code == 1
    assert message in outcome.err


def test_the_debug_log_follows_each_step_from_its_input_to_its_end(folder):
    folder.write({"tools/text.py": MODULE})
    secret = made_up()
    recipe = """
        agents:
          cut: {type: python, module: tools.text, function: shorten}
          broken: {type: python, module: tools.text, function: raises}
        workflow:
          steps:
            - {name: one, tool: cut, input: {text: "a {{ api_key }}"}, output_key: short}
            - {name: never, tool: cut, when: false}
            - {name: two, tool: broken, for_each: [1]}
    """
    log = folder.run(recipe, "--var", f"api_key={secret}", "--log-level", "DEBUG").err
    said = re.findall(r"\[DEBUG\] ((?:Executing|Calling|Tool|Step) .*)", re.sub(r"\d+\.\ds", "2.3s", log))
    assert said == [
        f'Executing step one with input {{"text": "a {MASK}"}}',
        f'Calling python tool tools.text.shorten with kwargs={{"text": "a {MASK}"}}',
        f'Tool returned {{"text": "a {secret[0]}", "timeout": null, "day": "2027-01-02", "error": null}}',
        "Step one output stored as short",
        "Step one completed in 2.3s",
        'Executing step two with input {"items": 1}',
        "Calling python tool tools.text.raises with kwargs={}",
        "Step two completed in 2.3s (failed)",
    ]
