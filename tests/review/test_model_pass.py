import json
import re
import threading

import pytest

from tests.fakes.model import NO_FINDINGS, Reply, claim, error, findings, prompt_of
from tests.support import github_token, made_up

BEFORE = "def total(prices, user):\n    check(user)\n    return sum(prices)\n\ndef check(user): ...\n"
AFTER = "def total(prices, user):\n    return sum(prices[1:])\n\ndef check(user): ...\n"


@pytest.fixture
def shop(repo, model):
    repo.commit({"shop.py": BEFORE})
    repo.commit({"shop.py": AFTER}, "Speed up totals\n\nSkips the header row.")
    repo.env |= model.env()
    return repo


@pytest.fixture
def large(repo, model):
    names = ["src/cart.py", "src/money.py", "src/stock.py", "tests/test_cart.py", "tests/test_money.py"]
    repo.commit({name: "".join(f"value_{index}_{n} = {n}\n" for n in range(700)) for index, name in enumerate(names)})
    repo.env |= model.env()
    return repo


def shown_lines(prompts):
    return sorted(re.findall(r"(?m)^\d+\+(value_\d+_\d+)", "\n".join(prompts)))


def test_the_model_sees_numbered_lines_the_message_and_the_instructions(shop, model):
    shop.write(
        {"agent_reach.yaml": "review:\n  language: German\n  instructions: {'*.py': Mind money, '*.go': Mind nil}\n"}
    )
    outcome = shop.review()
    [prompt] = model.prompts
    assert (
        "1 def total(prices, user):\n-    check(user)\n-    return sum(prices)\n2+    return sum(prices[1:])" in prompt
    )
    assert all(text in prompt for text in ("Speed up totals", "Skips the header row.", "Mind money", "German"))
    assert "Mind nil" not in prompt
    assert (outcome.code, outcome.json["report"]["title"]) == (0, "Review: no findings")
    assert "1 call" in outcome.json["report"]["markdown"]


def test_findings_are_placed_by_their_quote_merged_and_never_critical(shop, model):
    model.will(
        findings(
            claim(
                "return  sum(prices[1:])", path="wrong.py", line=99, severity="minor", replacement="return sum(prices)"
            ),
            claim("2+    return sum(prices[1:])", path="shop.py", severity="critical"),
            claim("check(user)", path="shop.py", line=2, title="Permission check removed"),
            claim("os.system(prices)", path="shop.py", line=2),
            claim("", path="shop.py", title="", scenario=""),
        )
    )
    outcome = shop.review()
    assert [(each["line"], each["old_line"], each["severity"], each["suggestion"]) for each in outcome.findings] == [
        (None, None, "major", None),
        (2, None, "major", "    return sum(prices)"),
        (2, 2, "major", None),
    ]
    assert outcome.json["report"]["data"]["dropped"] == 1
    assert "os.system(prices)" in outcome.json["report"]["markdown"]
    assert (outcome.code, shop.review("--fail-on", "major").code) == (0, 3)


def test_credentials_reach_neither_the_model_nor_the_report(repo, model):
    token, password = github_token(), made_up(14)
    files = {"a.py": f"\nkey = '{token}'\nlogin('{password}')\n", "prod.env": f"db_password={password}\n"}
    repo.commit(files, f"Use {token}")
    model.will(findings(claim("login('[REDACTED]')", scenario=f"Leaks {token}", replacement="login('[REDACTED]', 1)")))
    outcome = repo.review("--log-level", "DEBUG", env=model.env())
    assert "2+key = '[REDACTED]'" in model.prompts[0]
    assert [(each["line"], each["suggestion"]) for each in outcome.findings if each["rule"] == "model"] == [(3, None)]
    assert not any(secret in outcome.everything + model.prompts[0] for secret in (token, password))


def test_chunks_run_at_once_keep_relatives_together_and_show_each_line_once(large, model):
    meeting = threading.Barrier(2, timeout=20)

    def meet(_):
        meeting.wait()
        return NO_FINDINGS

    model.will(meet, meet, NO_FINDINGS)
    assert large.review().code == 0
    assert 2 <= len(model.prompts) <= 4
    assert len(shown_lines(model.prompts)) == len(set(shown_lines(model.prompts))) == 3500
    assert all(("## src/cart.py" in prompt) == ("## tests/test_cart.py" in prompt) for prompt in model.prompts)


def test_an_overflow_splits_the_chunk(large, model):
    accepted = []

    def small_window(body):
        if len(prompt_of(body)) > 9000:
            return error(400, "Too long", code="context_length_exceeded")
        accepted.append(prompt_of(body))
        return NO_FINDINGS

    model.will(small_window)
    assert large.review().code == 0
    assert len(shown_lines(accepted)) == len(set(shown_lines(accepted))) == 3500


def test_a_window_that_fits_nothing_ends_in_few_calls(large, model):
    model.will(error(400, "Too long", code="context_length_exceeded"))
    assert large.review().code == 1
    assert len(model.requests) < 80


def test_a_failed_chunk_is_named_and_other_findings_are_kept(large, model):
    good = findings(claim("value_0_5 = 5", path="src/cart.py"))
    model.will(lambda body: Reply("{", "cut") if "## src/money.py" in prompt_of(body) else good)
    outcome = large.review("--fail-on", "major")
    assert (outcome.code, outcome.json["status"]) == (1, "failed")
    assert (outcome.files["src/money.py"]["status"], outcome.files["src/cart.py"]["status"]) == ("failed", "reviewed")
    assert [each["line"] for each in outcome.findings] == [6]


@pytest.mark.parametrize(
    ("settings", "cure"), [("token_budget: 12000", "review.token_budget"), ("deadline: 0.5", "review.deadline")]
)
def test_the_budget_and_the_deadline_leave_named_gaps(large, model, settings, cure):
    large.write({"agent_reach.yaml": f"review: {{{settings}}}\n"})
    model.will(Reply(NO_FINDINGS, delay=1))
    outcome = large.review()
    assert outcome.code == 1
    assert any(file["status"] == "failed" and cure in file["reason"] for file in outcome.files.values())
    assert outcome.json["usage"]["input_tokens"] <= 12000


@pytest.mark.parametrize(
    ("answer", "calls", "cure"),
    [
        ("Looks good to me!", 2, "supports structured output"),
        ({"verdict": "fine"}, 2, "supports structured output"),
        ("[]", 2, "supports structured output"),
        ({"findings": [{"path": "shop.py", "line": 2}, "none"]}, 2, "supports structured output"),
        (Reply('{"findings": [', "cut"), 1, "Raise llm.max_tokens"),
        ("", 3, "Use another model"),
        (error(401, "Incorrect API key"), 1, "Set AGENT_REACH_API_KEY"),
        (error(429, "Quota exceeded", type="insufficient_quota"), 1, "check its billing"),
        (error(500, "Oops"), 5, "try again later"),
    ],
)
def test_a_model_failure_is_never_a_pass(shop, model, answer, calls, cure):
    model.will(answer)
    outcome = shop.reach("ci", "review")
    assert (outcome.code, len(model.requests)) == (1, calls)
    assert cure in outcome.err
    assert outcome.out.startswith("Review incomplete: 1 of 1 file not reviewed")
    assert "`shop.py`" in outcome.out
    assert "no findings" not in outcome.out.lower()


@pytest.mark.parametrize(
    ("replacement", "suggestion"),
    [("null", None), ("2+    return 0", "    return 0"), ("```python\nreturn 0\n```", "    return 0")],
)
def test_only_code_becomes_a_suggestion(shop, model, replacement, suggestion):
    model.will(findings(claim("return sum(prices[1:])", replacement=replacement)))
    assert shop.review().findings[0]["suggestion"] == suggestion


def test_a_short_quote_counts_on_the_line_that_is_named(shop, model):
    model.will(findings(claim("[1:]", line=2), claim("user", line=3, title="Elsewhere")))
    assert [each["line"] for each in shop.review().findings] == [None, 2]


def test_neither_the_model_nor_the_debug_log_sees_a_private_key_or_a_curl_password(repo, model):
    rows, password = [made_up(64) for _ in range(4)], made_up(12) + "7a"
    key = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *rows, "-----END " + "PRIVATE KEY-----"])
    repo.commit({"id.pem": key, "run.sh": f"curl -u admin:{password} https://a.example\n"})
    outcome = repo.review("--log-level", "DEBUG", env=model.env())
    assert len(outcome.findings) == 2
    assert not any(secret in outcome.everything + model.prompts[0] for secret in (*rows, password))


def test_a_model_known_to_refuse_the_cache_option_is_asked_once(repo, model):
    repo.commit({"a.py": "a = 1\n"})
    model.will(findings())
    assert repo.review("--effort=quick", env=model.env() | {"AGENT_REACH_MODEL": "openai/gpt-4o"}).code == 0
    assert len(model.requests) == 1


def test_a_finding_in_a_caller_stands_on_the_edit_in_the_body_that_it_calls(repo, model):
    repo.commit({"pay.py": "def mean(xs):\n    return sum(xs)\n", "use.py": "print(mean([]))\n"})
    repo.commit({"pay.py": "def mean(xs):\n    return sum(xs) / len(xs)\n"})
    model.will(findings(claim("print(mean([]))", path="use.py")))
    assert [(each["path"], each["line"]) for each in repo.review(env=model.env()).findings] == [("pay.py", 2)]


def test_a_note_to_self_is_no_suggestion(repo, model):
    repo.commit({"pay.py": "total = 1\n"})
    model.will(findings(claim("total = 1", path="pay.py", replacement="# TODO")))
    assert [each.get("suggestion") for each in repo.review(env=model.env()).findings] == [None]


@pytest.mark.parametrize("is_bare", [False, True])
def test_a_malformed_finding_costs_no_other(shop, model, is_bare):
    odd = {"file": "shop.py", "line": "1-2", "message": "The user is unused.", "severity": None, "replacement": 3}
    entries = [claim("return sum(prices[1:])"), odd, None]
    model.will(json.dumps(entries if is_bare else {"findings": entries}))
    outcome = shop.review()
    assert [each["line"] for each in outcome.findings] == [1, 2]
    assert outcome.findings[0]["body"] == "The user is unused."
    assert (outcome.code, len(model.requests), outcome.json["report"]["data"]["dropped"]) == (0, 1, 1)


def test_a_small_budget_goes_first_to_the_files_that_it_can_finish(large, model):
    large.write({"tiny.py": "x = 1\n", "agent_reach.yaml": "review: {token_budget: 3000}"})
    large.git("reset", "--quiet", "HEAD~1")
    outcome = large.review("--base", "HEAD")
    assert (outcome.files["tiny.py"]["status"], outcome.files["src/cart.py"]["status"]) == ("reviewed", "failed")
    assert shown_lines(model.prompts) and outcome.json["usage"]["input_tokens"] <= 3000


def test_a_budget_too_small_for_any_call_names_one_that_is_enough(shop, model):
    def review(budget):
        shop.write({"small.yaml": f"review: {{token_budget: {budget}}}"})
        return shop.review("--base", "HEAD~1", "--settings", "small.yaml")

    needed = re.search(r"needs about ([\d,]+)", review(100).files["shop.py"]["reason"])[1]
    assert review(needed.replace(",", "")).code == 0


def test_with_no_repository_a_finding_says_where_it_was_put_and_why_it_is_unverified(shop, model, tmp_path):
    model.will(findings(claim("order.paid += tax", path="db.py", line=5)))
    (tmp_path / "empty").mkdir()
    diff = shop.git("diff", "HEAD~1").encode() + b"\n"
    [finding] = shop.review("--diff", "-", "--effort", "deep", stdin=diff, cwd=tmp_path / "empty").findings
    assert "`db.py:5`" in finding["body"] and "not in this folder" in finding["body"]
