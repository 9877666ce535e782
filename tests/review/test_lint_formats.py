"""The reports of particular linters. ruff is the real one."""

import json
import subprocess
import sys
import unicodedata

import pytest

RUFF_FORMATS = ("concise", "pylint", "json", "sarif", "gitlab")
PYLINT = {"symbol": "no-member", "message": "No member", "path": "é.py", "line": 2}
ESLINT = {"ruleId": "eqeqeq", "severity": 2, "message": "Use ===", "line": 2}


@pytest.fixture
def change(repo):
    repo.commit({"é.py": "import os\n"})
    repo.commit({"é.py": "import os\nimport sys\nos.a(b)  # reach-ci: ignore[python]\n"})
    return repo


def review(change, report):
    (change.home / "report").write_text(report if isinstance(report, str) else json.dumps(report), encoding="utf-8")
    outcome = change.review("--lint-report", change.home / "report")
    found = [(each["rule"], each["severity"], each["line"]) for each in outcome.findings]
    return outcome, sorted(each for each in found if each[0].startswith("lint/"))


def ruff(change, form, path):
    options = ["--isolated", "--no-cache", "--select=F,E902", f"--output-format={form}", path]
    command = [sys.executable, "-m", "ruff", "check", *options]
    return subprocess.run(command, cwd=change.path, capture_output=True, encoding="utf-8", check=False).stdout


@pytest.mark.parametrize("form", RUFF_FORMATS)
def test_ruffs_format_changes_neither_severity_nor_failure(change, form):
    outcome, found = review(change, ruff(change, form, "."))
    assert (outcome.code, found) == (0, [("lint/F401", "minor", 2), ("lint/F821", "major", 3)])
    outcome, _ = review(change, ruff(change, form, "nope.py"))
    assert outcome.code == 1 and "nope.py (E902)" in outcome.err


@pytest.mark.parametrize(
    ("report", "rule"),
    [
        ([PYLINT | {"message-id": "E1101"}], "E1101"),
        ({"messages": [PYLINT | {"messageId": "E1101"}]}, "E1101"),
        ("é.py(2): [E1101(no-member)f] No member", "E1101"),
        ("é.py:2:5:2:12: error: No member  [attr-defined]", "attr-defined"),
        ([{"filePath": "/builds/é.py", "messages": [ESLINT]}, {"filePath": "b.js", "messages": []}], "eqeqeq"),
        (unicodedata.normalize("NFD", "é.py:2: error: No member [a1]"), "a1"),
    ],
)
def test_an_error_is_read_with_its_rule(change, report, rule):
    outcome, found = review(change, report)
    assert (outcome.code, found) == (0, [(f"lint/{rule}", "major", 2)])


@pytest.mark.parametrize(
    ("report", "said"),
    [
        ("nope.py:1:0: F0001: No module named nope.py (fatal)", "could not check nope.py (F0001)"),
        ("b.py:1: error: No  [syntax]\nFound 1 error in 1 file (errors prevented further checking)", "prevented"),
        ([{"description": "No", "location": {"path": "é.py", "lines": {"begin": None}}}], "its line is null"),
        ([{"filePath": "b.js", "messages": [ESLINT | {"ruleId": None, "fatal": True}]}], "could not check b.js"),
        ("/a.js\n  1:7  error  Unused  no-unused-vars", "ESLint --format json"),
    ],
)
def test_a_report_that_leaves_code_unchecked_is_no_pass(change, report, said):
    outcome, _ = review(change, report)
    assert outcome.code == 1 and said in outcome.err
