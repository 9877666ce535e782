import threading

import pytest

from tests.fakes.model import STANDS, call, calling, claim, error, findings, last_said, prompt_of, tools_of
from tests.support import github_token, made_up

REFUTED = {"reason": "The caller checks it.", "verdict": "refuted"}
BEFORE = "def total(prices):\n    return sum(prices)\n\n\ndef mean(prices):\n    return 0\n"
AFTER = (
    "def total(prices):\n    return sum(prices[1:])\n\n\ndef mean(prices):\n    return total(prices) / len(prices)\n"
)
SKIPS, DIVIDES = claim("sum(prices[1:])", title="Skips one"), claim("/ len(prices)", title="Divides by zero")


@pytest.fixture
def shop(repo, model):
    repo.commit({"shop.py": BEFORE, "cart.py": "from shop import mean\n\nprint(mean([1]))\n"})
    repo.commit({"shop.py": AFTER})
    repo.env |= model.env()
    model.will(findings(SKIPS, DIVIDES, claim("def mean(prices):", severity="minor", title="Vague")))
    return repo


def deeply(shop, *arguments, **options):
    return shop.review("--effort", "deep", *arguments, **options)


def titles(outcome):
    return [finding["title"] for finding in outcome.findings]


def test_major_findings_are_checked_at_once_and_the_refuted_are_counted(shop, model):
    together = threading.Barrier(2, timeout=30)
    model.will_judge(lambda body: together.wait() * 0 or (REFUTED if "Divides by zero" in prompt_of(body) else STANDS))
    outcome = deeply(shop)
    assert (outcome.code, titles(outcome), outcome.json["usage"]["calls"]) == (0, ["Skips one", "Vague"], 3)
    assert outcome.json["report"]["data"]["refuted"] == 1
    assert "1 model finding dropped, refuted by the second pass" in outcome.json["report"]["markdown"]
    assert tools_of(model.checks[0].json).keys() >= {"read_file", "list_directory", "search_files"}


def test_it_costs_nothing_when_off_or_with_no_major_finding(shop, model):
    assert len(shop.review().findings) == len(deeply(shop, "--no-verify").findings) == 3
    model.will(findings(SKIPS | {"severity": "minor"}))
    assert (len(deeply(shop).findings), model.checks) == (1, [])


def test_it_reads_the_head_commit_through_the_redactor(shop, model):
    token, password = github_token(), made_up()
    base = shop.commit(
        {"shop.py": BEFORE, "keys.py": f"KEY = '{token}'  # mean\n", ".env": f"MEAN={password}", "skip/a.py": "mean"}
    )
    (shop.path / "link.py").symlink_to(shop.home / "private.txt")
    (shop.home / "private.txt").write_text(password)
    head = shop.commit({"shop.py": AFTER, ".gitattributes": "cart.py -diff\n"})
    shop.write({"cart.py": "mean = 'only in the work tree'\n", "agent_reach.yaml": "review: {ignore: [skip/]}"})
    model.will(findings(DIVIDES))
    reads = [
        ("read_file", {"path": path}) for path in ("cart.py", ".env", "link.py", "../home/private.txt", "skip/a.py")
    ]
    model.will_judge(calling(("search_files", {"text": "mean"}), ("list_directory", {}), *reads), REFUTED)
    assert deeply(shop, "--base", base, "--head", head).findings == []
    seen = prompt_of(model.checks[-1].json)
    assert "cart.py:3: print(mean([1]))\nkeys.py:1: KEY = '[REDACTED]'" in seen and "1: from shop import mean" in seen
    assert not any(text in seen for text in (token, password, "only in the work tree", "skip/a.py:1"))


@pytest.mark.parametrize("trouble", [error(400, "No"), "Perhaps.", call("read_file", path="shop.py")])
def test_a_finding_that_cannot_be_checked_is_kept_and_marked(shop, model, trouble):
    model.will_judge(trouble)
    outcome = deeply(shop)
    assert [finding["body"].startswith("Not verified") for finding in outcome.findings] == [True, False, True]
    assert (outcome.code, outcome.json["report"]["data"]["unverified"]) == (0, 2)


def test_checks_stay_within_the_reviews_budget(shop, model):
    shop.write({"agent_reach.yaml": "review: {token_budget: 10000}"})
    assert (deeply(shop).json["report"]["data"]["unverified"], len(model.checks)) == (1, 1)


def test_a_diff_that_is_not_applied_is_checked_as_if_it_were(shop, model, tmp_path):
    diff = shop.git("diff", "HEAD~1").encode() + b"\n"
    shop.git("checkout", "--quiet", "HEAD~1")
    model.will(findings(SKIPS))
    model.will_judge(call("read_file", path="shop.py"), STANDS)
    deeply(shop, "--diff", "-", stdin=diff)
    assert "2:     return sum(prices[1:])" in last_said(model.checks[-1].json)
    (tmp_path / "empty").mkdir()
    assert deeply(shop, "--diff", "-", stdin=diff, cwd=tmp_path / "empty").json["report"]["data"]["unverified"] == 1


def test_a_binary_file_is_neither_read_nor_searched(shop, model):
    (shop.path / "logo.png").write_bytes(b"\0pixels")
    model.will(findings(SKIPS))
    model.will_judge(calling(("read_file", {"path": "logo.png"}), ("search_files", {"text": "pixel"})), STANDS)
    deeply(shop)
    assert "is not text" in prompt_of(model.checks[-1].json) and "pixels" not in prompt_of(model.checks[-1].json)
