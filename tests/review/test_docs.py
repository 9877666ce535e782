"""The examples in the review's pages do what the pages say."""

import re
import shlex

from reach_ci.review.checks import CHECKS
from reach_ci.review.checks.mistakes.search import MISTAKES
from tests.support import ROOT, github_token


def examples(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text())


def test_the_markers_silence_their_lines(repo):
    [code] = examples("checks.md", "python")
    code = "use = print\n" + code.replace("use(token)", f"use({github_token()!r})")
    repo.commit({"marked.py": code, "bare.py": re.sub("#.*", "", code)})
    assert [each["path"] for each in repo.review().findings] == ["bare.py"] * 3


def test_the_settings_silence_their_rules(repo):
    counts = []
    for index, settings in enumerate(["{}", *examples("checks.md", "yaml")]):
        repo.commit({"agent_reach.yaml": settings})
        repo.commit({f"logo{index}.png": bytes([0, 1, 0, 0, 2, index]) * 2**18})
        counts.append(len(repo.review().findings))
    assert counts == [1, 0, 0]


def test_a_copy_of_the_recipe_reviews_and_gates(repo):
    repo.git("checkout", "--quiet", "-b", "feature")
    repo.commit({"key.txt": github_token()})
    [script] = [each for each in examples("review.md", "sh") if "recipe new" in each]
    assert [repo.reach(*shlex.split(line)[1:]).code for line in script.splitlines()] == [0, 3]


def test_every_check_is_in_the_table_of_rules():
    page = (ROOT / "docs/checks.md").read_text()
    assert [name for name in CHECKS if f"| `{name}" not in page] == []


def test_the_tables_of_mistakes_have_the_real_rules_and_severities():
    section = (ROOT / "docs/checks.md").read_text().partition("\n## Mistakes")[2].partition("\n## ")[0]
    assert set(re.findall(r"(?m)^\| `([\w-]+)` \| (\w+)", section)) == {(each.name, each.severity) for each in MISTAKES}
