"""The tools of the first pass."""

import pytest

from reach_ci.git import search
from reach_ci.git.repository import Repository
from tests.fakes.model import call, calling, claim, error, findings, last_said, prompt_of, tools_of
from tests.support import github_token, made_up

FOUND = findings(claim("return rate(cart) + 1"))
CART = "def total(cart):\n    return rate(cart)\n"


@pytest.fixture
def shop(repo, model):
    repo.token, repo.password = github_token(), made_up()
    files = {
        "shop/cart.py": CART,
        "shop/tax.py": f"def rate(cart):\n    return 20\n\n\nRATE_KEY = '{repo.token}'\n",
        "bank/tax.py": "def rate(loan):\n    return 5\n",
        "long.py": "".join(f"value_{n} = {n}\n" for n in range(3000)),
        ".env": f"rate={repo.password}",
        "skip/a.py": "rate = 'ignored'",
        ".gitignore": "local.py\n",
        "agent_reach.yaml": "review: {ignore: [skip/]}",
    }
    repo.commit(files)
    repo.commit({"shop/cart.py": CART.replace("rate(cart)", "rate(cart) + 1")})
    repo.write({"local.py": "rate = 'ignored'"})
    repo.env |= model.env()
    return repo


def results(model):
    return [each["content"] for each in model.requests[-1].json["messages"] if each["role"] == "tool"]


@pytest.mark.parametrize("origin", ["commits", "work tree", "diff"])
def test_several_look_ups_at_once_are_answered_masked(shop, model, origin):
    arguments, diff = ["--base", "HEAD~1"], shop.git("diff", "HEAD~1").encode() + b"\n"
    if origin != "commits":
        shop.git("reset", "--quiet", "--hard" if origin == "diff" else "--mixed", "HEAD~1")
        arguments = ["--diff", "-"] if origin == "diff" else ["--base", "HEAD"]
    asked = {
        "shop/tax.py:\n1 def rate(cart):\n2     return 20\nbank/tax.py:": ("find_definition", {"name": "rate()"}),
        "5 RATE_KEY = '[REDACTED]'": ("find_uses", {"name": "RATE_KEY"}),
        "bank/tax.py:\n2 in rate: return 5": ("search", {"pattern": r"return \d$", "path": "**/*.{go,py}"}),
        "No line matches": ("search", {"pattern": f"ignored|{shop.token[:9]}|{shop.password[:5]}"}),
        "no file matches": ("search", {"pattern": "rate", "path": "shp/"}),
        "the search failed": ("search", {"pattern": "rate("}),
        "[Cut: there are more": ("search", {"pattern": "value_"}),
        "3,000 lines. For more, pass start_line=": ("read_file", {"path": "long.py"}),
        "2     return rate(cart) + 1": ("read_file", {"path": "./shop/cart.py"}),
        "2     return rate(cart)": ("read_file", {"path": "shop/cart.py", "start_line": 2, "before": True}),
        "may hold secrets": ("read_file", {"path": ".env"}),
        "review.ignore": ("read_file", {"path": "skip/a.py"}),
        "there is no file": ("read_file", {"path": "local.py"}),
        "no file of the repository": ("read_file", {"path": "../x"}),
    }
    model.will(calling(*asked.values()), FOUND)
    outcome = shop.review(*arguments, stdin=diff)
    assert (outcome.code, len(outcome.findings), len(model.requests)) == (0, 1, 2)
    assert [(wanted, got) for wanted, got in zip(asked, results(model), strict=True) if wanted not in got] == []
    assert "+ 1" not in results(model)[9]
    assert not any(text in model.prompts[1] for text in (shop.token, shop.password, "'ignored'"))


def test_a_long_result_among_short_ones_arrives_whole(shop, model):
    short = [("read_file", {"path": "long.py", "start_line": n * 30, "end_line": n * 30 + 20}) for n in range(1, 9)]
    model.will(calling(("read_file", {"path": "long.py", "start_line": 1000, "end_line": 1300}), *short), FOUND)
    shop.review()
    assert results(model)[0].split("\n") == [f"{n + 1} value_{n} = {n}" for n in range(999, 1300)]


def test_what_the_diff_shows_is_not_sent_again(shop, model):
    added = "".join(f"line_{n} = compute_the_total_of(the_cart, the_rate, {n})\n" for n in range(10))
    shop.commit({"long.py": added + (shop.path / "long.py").read_text()})
    model.will(
        calling(("read_file", {"path": "long.py", "end_line": 15}), ("find_uses", {"name": "line_3"})), findings()
    )
    shop.review()
    passage, uses = results(model)
    assert passage == "[Lines 1-13 are in the diff.]\n14 value_3 = 3\n15 value_4 = 4"
    assert uses == "long.py:\n4 [in the diff]"


def test_tests_do_not_crowd_the_code_out_of_a_search(shop, model):
    shop.commit({"tests/test_tax.py": "assert rate(1)\n" * 30, "deploy.yaml": "rate: 1\n", "shop/__init__.py": ""})
    shop.commit({"shop/cart.py": CART})
    asked = [("find_uses", {"name": "rate"}), ("search", {"pattern": "rate", "path": "tests"})]
    model.will(calling(*asked, ("read_file", {"path": "shop/__init__.py"})), findings())
    shop.review()
    everywhere, in_tests, empty = results(model)
    assert "deploy.yaml" in everywhere and "2 in total: return rate(cart)" in everywhere
    assert everywhere.count("assert") == 8 and "[Cut: tests and documents have more" in everywhere
    assert in_tests.count("assert") == 30 and "is empty" in empty


@pytest.mark.parametrize(("lines", "calls"), [(1, 4), (500, 3)], ids=["rounds", "characters"])
def test_when_the_look_ups_run_out_the_answer_is_asked_for(shop, model, lines, calls):
    def curious(body):
        start = 600 * len(model.requests)
        is_over = "Give your answer now" in last_said(body)
        return FOUND if is_over else call("read_file", path="long.py", start_line=start, end_line=start + lines)

    model.will(curious)
    outcome = shop.review()
    assert (outcome.code, len(outcome.findings), len(model.requests)) == (0, 1, calls)


def test_a_model_that_never_stops_calling_is_asked_without_tools(shop, model):
    model.will(lambda body: call("find_uses", name="rate") if tools_of(body) else FOUND)
    outcome = shop.review()
    assert (outcome.code, len(outcome.findings)) == (0, 1)


@pytest.mark.parametrize(
    "refusal", [error(400, "This model does not support tools"), error(500, "Unsupported param: tools")]
)
def test_a_server_with_no_tool_calling_still_reviews(shop, model, refusal):
    model.will(lambda body: refusal if tools_of(body) else FOUND)
    assert [each["line"] for each in shop.review().findings] == [2]


def test_a_small_budget_or_no_repository_gives_one_plain_call(shop, model, tmp_path):
    model.will(FOUND)
    (tmp_path / "empty").mkdir()
    diff = shop.git("diff", "HEAD~1").encode() + b"\n"
    assert len(shop.review("--diff", "-", stdin=diff, cwd=tmp_path / "empty").findings) == 1
    shop.write({"small.yaml": "review: {token_budget: 2000}"})
    assert len(shop.review("--base", "HEAD~1", "--settings", "small.yaml").findings) == 1
    assert [(tools_of(each.json), "+ 1" in prompt_of(each.json)) for each in model.requests] == [({}, True)] * 2


def test_a_large_checkout_stands_in_for_its_commit_only_where_they_agree(shop, monkeypatch):
    shop.write({"shop/tax.py": "rate = 'not committed'\n", "bank/tax.py": None, "new.py": "rate"})
    unpacked = search.search(Repository(shop.path), "HEAD", "rate", ["*.py"])
    monkeypatch.setattr(search, "_LARGE_INDEX", 0)
    assert search.search(Repository(shop.path), "HEAD", "rate", ["*.py"]) == unpacked
    assert len(unpacked.lines) == 4


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_path_that_is_no_file_says_what_to_ask_instead(shop, model, is_committed):
    shop.git("mv", "bank/tax.py", "bank/rates.py")
    shop.git("rm", "--quiet", "shop/tax.py")
    if is_committed:
        shop.git("commit", "--quiet", "-m", "Tidy")
    model.will(
        calling(*[("read_file", {"path": path}) for path in ("bank/tax.py", "shop/tax.py", "bank/")]), findings()
    )
    shop.review("--base", "HEAD~1" if is_committed else "HEAD")
    renamed, deleted, folder = results(model)
    assert "renamed to bank/rates.py" in renamed and "before=true" in deleted and "is a folder" in folder


def test_a_server_that_fails_on_tool_choice_is_asked_without_it(shop, model):
    def old_server(body):
        if "tool_choice" in body:
            return error(500, "Unsupported param: tool_choice")
        return FOUND if "response_format" in body else call("find_uses", name=f"rate{len(model.requests)}")

    model.will(old_server)
    assert [each["line"] for each in shop.review().findings] == [2]
