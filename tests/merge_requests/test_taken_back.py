"""Pushes that take away what made the rest of a change safe."""

import pytest

from reach_ci.forges import marker
from tests.fakes.model import NO_FINDINGS, STANDS, call, claim, error, findings
from tests.merge_requests.support import only_gitlab
from tests.merge_requests.test_outcomes import outcomes_on

pytestmark = only_gitlab
STEPS = "".join(f"    print({n})\n" for n in range(12))
FILES = {
    "pay.py": f"from sizes import size\n\nLEAST = 0\n\n\ndef mean(xs):\n{STEPS}    return sum(xs)\n",
    "sizes.py": f"def size(xs):\n{STEPS}    return len(xs)\n",
    "api.py": f"from pay import mean\n\n\ndef view(xs):\n{STEPS}    return mean(xs)\n",
    "far.py": f"def far(xs):\n{STEPS}    return xs\n",
}
DIVISION = "    return sum(xs) / size(xs)"
DIVIDES = findings(claim(DIVISION, path="pay.py", replacement="    return sum(xs) / max(size(xs), 1)"))
REFUTED = {"reason": "The caller checks it.", "verdict": "refuted"}
FIRST, GUARDED = "    print(0)\n", "    assert xs\n    print(0)\n"
GUARDS = {
    "function": ("pay.py", FIRST, GUARDED),
    "callee": ("sizes.py", FIRST, GUARDED),
    "caller": ("api.py", FIRST, GUARDED),
    "constant": ("pay.py", "LEAST = 0", "LEAST = 1"),
}


@pytest.fixture
def dividing(team):
    team.push_to_main(FILES)
    team.repo.git("rebase", "--quiet", "main")
    team.edit("pay.py", "    return sum(xs)", DIVISION)
    return team


def gate(team, *arguments):
    outcome, prompts, _ = team.cost_of(lambda: team.review("--fail-on", "major", *arguments))
    assert team.cost_of(lambda: team.review("--fail-on", "major", *arguments))[1:] == ([], [])
    return outcome, "".join(prompts)


@pytest.mark.parametrize("where", GUARDS)
def test_what_leant_on_an_edit_is_read_again_when_that_goes(dividing, where):
    team, (path, old, new) = dividing, GUARDS[where]
    team.edit(path, old, new)
    team.edit("far.py", "return xs", "return xs[:]")
    team.model.will(NO_FINDINGS, DIVIDES)
    assert team.review().findings == []
    team.edit(path, new, old)
    outcome, prompt = gate(team)
    assert (outcome.code, f"+{DIVISION}" in prompt, "xs[:]" in prompt) == (3, True, False)


def test_taking_back_what_nothing_leant_on_asks_no_model(dividing):
    dividing.edit("far.py", FIRST, GUARDED)
    dividing.review()
    dividing.edit("far.py", GUARDED, FIRST)
    assert gate(dividing)[1] == ""


def test_an_outage_does_not_lose_what_was_to_be_read_again(dividing):
    dividing.edit("pay.py", FIRST, GUARDED)
    dividing.model.will(NO_FINDINGS, error(401, "No"))
    dividing.review()
    dividing.edit("pay.py", GUARDED, FIRST)
    assert dividing.review().code == 1
    dividing.model.will(DIVIDES)
    assert gate(dividing)[0].code == 3


def test_a_marker_that_does_not_say_where_edits_stood_has_all_read_again(dividing):
    team = dividing
    team.edit("pay.py", FIRST, GUARDED)
    team.model.will(NO_FINDINGS, DIVIDES)
    team.review()
    state = marker.read("mr-review", marker.SummaryState, team.summary)
    del state.memory["model"]["extents"]
    team.forge.comments[0].body = marker.write("mr-review", state) + "\n" + team.summary.partition("\n")[2]
    assert team.cost_of(team.review)[1] == []
    team.edit("pay.py", GUARDED, FIRST)
    assert gate(team)[0].code == 3


def test_one_line_taken_from_a_function_that_all_call_stays_cheap(team):
    def module(n):
        body = "".join(f"    xs = check(xs) + [{n}, {row}, 'some longer text to read']\n" for row in range(12))
        return "from base import check\n" + "".join(f"\n\ndef use_{n}_{each}(xs):\n{body}" for each in range(6))

    team.push({f"m{n}.py": module(n) for n in range(70)} | {"base.py": f"def check(xs):\n{GUARDED}    return xs\n"})
    first = team.cost_of(team.review)[1]
    team.edit("base.py", GUARDED, FIRST)
    outcome, prompt = gate(team)
    assert "check(xs) +" in prompt and "pass --full" in outcome.err
    assert len(prompt) < len("".join(first)) * 0.05


@pytest.mark.parametrize("path", ["pay.py", "far.py"])
def test_a_guard_fixes_a_finding_and_it_returns_when_the_guard_is_spoilt(dividing, path):
    team = dividing
    team.model.will(call("find_definition", name="far"), DIVIDES, NO_FINDINGS, DIVIDES)
    team.review()
    team.edit(path, FIRST, GUARDED)
    team.review(env={"AGENT_REACH_MODEL": ""})
    assert "1 fixed" in gate(team)[0].err
    assert "**Fixed**" in team.forge.threads[0].body
    team.edit(path, "assert xs", "assert len")
    outcome, prompt = gate(team)
    assert (outcome.code, "Wrong result" in prompt) == (3, True)
    assert [each.fate for each in outcomes_on(team)] == ["fixed", "open"]


def test_a_finding_that_goes_with_no_edit_is_not_counted_as_fixed(dividing):
    dividing.model.will(DIVIDES, NO_FINDINGS)
    dividing.review()
    assert "0 fixed, 1 no longer reported" in dividing.review("--full").err


@pytest.mark.parametrize("look", [call("read_file", path="./far.py"), call("search_files", text="print(0)")])
def test_a_refutation_lasts_as_long_as_its_evidence(dividing, look):
    team = dividing
    team.model.will(DIVIDES, NO_FINDINGS, DIVIDES)
    team.model.will_judge(look, REFUTED, STANDS)
    assert gate(team, "--effort=deep")[0].code == 0
    team.edit("app.py", "app_10 = 10", "app_10 = 0")
    assert DIVISION not in gate(team, "--effort=deep")[1]
    team.edit("far.py", FIRST, "")
    outcome, prompt = gate(team, "--effort=deep")
    assert (outcome.code, f"+{DIVISION}" in prompt) == (3, True)


@pytest.mark.parametrize("above", [2, 5])
def test_a_wider_quote_keeps_the_thread_and_its_suggestion_until_it_is_fixed(dividing, above):
    team = dividing
    wider = "\n".join([*STEPS.splitlines()[-above:], DIVISION])
    team.model.will(DIVIDES, findings(claim(wider, path="pay.py")), NO_FINDINGS)
    team.review()
    team.edit("pay.py", "    print(6)\n", "    # Mean.\n    print(6)\n")
    assert gate(team)[0].code == 3
    [thread] = team.forge.threads
    assert ("```suggestion" in thread.body, thread.resolved) == (True, False)
    team.edit("pay.py", FIRST, GUARDED)
    assert gate(team)[0].code == 0
    assert thread.resolved and "**Fixed**" in thread.body


def test_in_a_file_that_the_marker_has_no_room_for_the_neighbours_are_read_again(dividing):
    team = dividing
    team.push({f"a{n}.py": "a = 1\n" for n in range(200)})
    team.edit("pay.py", FIRST, GUARDED)
    team.model.will(NO_FINDINGS)
    team.review()
    team.edit("pay.py", GUARDED, FIRST)
    prompt = gate(team)[1]
    assert (f"+{DIVISION}" in prompt, prompt.count("\n## ") <= 2) == (True, True)
