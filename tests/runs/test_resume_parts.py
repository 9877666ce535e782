"""A resumed run repeats no finished item, and no finished step of a sub-recipe."""

import json

import pytest

from tests.runs.test_resume import CHAIN, ran, resume
from tests.store.support import BLOCK, GAUGE, kill, stored_bytes
from tests.support import github_token, made_up, wait_until

in_either_store = pytest.mark.usefixtures("either_store")

SHELL = {"type": "shell", "command": "sh -c"}


def recipe(*steps, **more):
    agents = {"sh": SHELL} | ({"inner": {"type": "recipe", "recipe": "inner.yaml"}} if "inner" in str(steps) else {})
    return json.dumps({"agents": agents, "workflow": {"steps": steps}} | more)


def sh(script, *values, **step):
    return {"tool": "sh", "input": {"args": [script, *values]} | step.pop("input", {})} | step


def each(items, then="true", stop="test -e mended", **step):
    script = f"echo $0 >> ran; test $0 != c || {{ {stop}; }} || exit 1; echo got $0; {then}"
    return sh(script, "{{ item }}", for_each=items, concurrency=1, **step)


@in_either_store
def test_only_the_items_that_did_not_finish_run_again(folder):
    report = {"title": "{{ got | join('+') }}"}
    assert folder.run(recipe(each(list("abacd"), output_key="got"), report=report)).code == 1
    assert resume(folder, mended=False).code == 1
    assert resume(folder).json["report"]["title"] == "got a+got b+got a+got c+got d"
    assert ran(folder) == list("abacccd")


def test_after_a_kill_neither_items_nor_the_steps_inside_them_are_repeated(folder):
    inner = recipe(
        sh("echo ${0}0 >> ran", "{{ host }}"), each("{{ letters }}", stop=BLOCK), vars={"host": {}, "letters": {}}
    )
    given = {"host": "{{ item.host }}", "letters": "{{ item.letters }}"}
    items = [{"host": "x", "letters": ["a"]}, {"host": "y", "letters": ["b", "c", "d"]}]
    outer = recipe({"name": "all", "tool": "inner", "for_each": items, "concurrency": 1, "input": given})
    folder.write({"inner.yaml": inner, "recipe.yaml": outer})
    process = folder.start("run", "--config", "recipe.yaml")
    wait_until((folder.path / "reached").exists)
    kill(process, folder)
    folder.write({"go": ""})
    assert resume(folder).outputs["all"] == [["got a"], ["got b", "got c", "got d"]]
    assert ran(folder) == ["x0", "a", "y0", "b", "c", "c", "d"]


def test_a_sub_recipe_goes_on_at_its_failed_step(folder):
    folder.write({"inner.yaml": CHAIN})
    folder.run(recipe({"name": "all", "tool": "inner"}))
    assert resume(folder).outputs["all"]["title"] == "5 letters"
    assert ran(folder) == ["one", "two", "two", "three"]


def test_items_are_known_by_what_they_are_when_the_list_is_made_again(folder):
    folder.write({"list": f"a b c {github_token()}"})
    steps = sh("cat list", output_key="words"), each("{{ words.split()[:-1] }}")
    folder.run(recipe(*steps))
    folder.write({"list": f"z c b a {github_token()}"})
    assert resume(folder).code == 0
    assert ran(folder) == list("abczc")


@pytest.mark.parametrize(("reader", "again"), [((), ""), ((sh("true", "{{ got }}"),), "b")], ids=["shown", "read"])
def test_an_item_that_printed_a_secret_is_repeated_only_if_a_step_needs_that(folder, reader, again):
    folder.write({"key": (token := github_token())})
    folder.run(recipe(each(list("abc"), "test $0 != b || cat key", output_key="got"), *reader))
    assert token.encode() not in stored_bytes(folder)
    assert resume(folder).code == 0
    assert ran(folder) == list(f"abc{again}c")


@in_either_store
def test_a_part_is_erased_once_its_output_turns_out_to_be_a_secret(folder):
    secret = made_up(12, "abcdefgh")
    use = sh("test -e mended", input={"env": {"PASSWORD": "{{ item }}"}}, for_each="{{ [word] }}")
    folder.write({"key": secret, "inner.yaml": recipe(sh("cat key", output_key="word"), use)})
    assert folder.run(recipe({"tool": "inner"})).code == 1
    assert secret.encode() not in stored_bytes(folder)
    assert resume(folder).code == 0


@in_either_store
def test_a_failed_run_keeps_one_copy_of_an_output_until_its_job_next_works(folder):
    def copies():
        return stored_bytes(folder).count(b"+2999+")

    def shown():
        return folder.reach("history", "show", failed, "--format", "json").json["outputs"]["numbers"]

    job = recipe(sh("seq -s+ 3000", output_key="numbers"), sh("test -e mended"))
    failed = folder.run(job).json["run_id"]
    folder.run(recipe(sh("true")), "--name", "another")
    assert (copies(), len(shown().split("+"))) == (1, 3000)
    folder.write({"mended": ""})
    assert folder.run(job).code == 0
    assert (copies(), shown()) == (1, "(no longer kept)")  # That of the run which worked is its result.
    assert folder.reach("history", "resume", failed).code == 0


@pytest.mark.parametrize("has_moved_on", [False, True])
def test_state_that_an_inner_step_staged_is_told_once(folder, inbox, has_moved_on):
    report = {"title": "News", "when": "{{ told.title }}"}
    given = {"level": 90, "first": "echo first >> ran", "last": "test -e mended"}
    outer = recipe({"tool": "inner", "input": given, "output_key": "told"}, report=report)
    folder.write({"inner.yaml": GAUGE.replace("alerts.headline", "alerts.send")})
    failed = folder.run(outer, *inbox.to()).json["run_id"]
    folder.write({"mended": ""})
    if has_moved_on:
        folder.run(outer, *inbox.to())
    assert folder.reach("history", "resume", failed, *inbox.to()).code == 0
    assert ran(folder) == ["first"] * (1 + has_moved_on)
    assert inbox.titles[1:] == ["News"]
