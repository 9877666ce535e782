"""Megabyte lines that aim at each of the review's patterns, and other bombs, under a cap on memory and CPU time."""

import json
import resource

import pytest

from reach_ci.forges import marker
from reach_ci.merge_requests.inert import inert
from tests.fakes.model import claim, findings
from tests.merge_requests.support import only_gitlab
from tests.support import github_token

MEGABYTE = 2**20

# Each is a start and a part that repeats. They get into a pattern and never let it finish.
CODE = {
    "space.py": ("", " "),
    "word.py": ("# auto ", "a"),
    "notice.js": ("// ", "generated "),
    "quotes.py": ("breakpoint()\n", '"\\'),
    "long_string.py": ("breakpoint()\n", "''' \"\"\" "),
    "statements.py": ("", "a; "),
    "literal.py": ("absent\n# ", "Literal['"),
    "names.py": ("absent\n# ", "globals()["),
    "comment.js": ("debugger;\n", "/* `\\"),
    "comment.go": ("runtime.Breakpoint()\n", "/* '"),
    "focus.rb": ("it ", ", "),
    "marker.js": ("debugger; // ", "reach-ci: ignore[,"),
    "conflict.md": ("<<<<<<< ", "SEARCH"),
    "bidi.c": ("", "\u202e"),
    "rows.txt": ("", "aB3" * 21 + "\n"),
    "heading.txt": ("-----BEGIN ", "PUBLIC KEY "),
    ".env": ("PASSWORD=", "ab1-"),
    "words.cfg": ("password = ", "abc1_"),
    "host.cfg": ("db://user:hunter22@", "a."),
    "signature.c": ("static int ", "a *"),
    "parameters.js": ("function name(", ", "),
    "imports.py": ("from ", "a "),
}
DATA = {
    "tsconfig.json": ("", '/*"\\'),
    "deno.json": ("", ",   "),
    "deep.json": ("", "["),
    "deep.yaml": ("", "["),
    "template.yaml": ("a: b: ", "{{  "),
    "deep.toml": ("a = ", "["),
    "dotted.toml": ("", "a."),
    "deep.py": ("", "("),
    "chain.py": ("a = 1", "+1"),
}
PROSE = ["@", "<", "`", "``` ", "\n```\n", "![", "fixes a/", "> ", " ", "\n /", "$", "a(", "[a](", "\\", "&#", "_"]


def line(start, part):
    return start + part * (MEGABYTE // len(part))


CAPS = {resource.RLIMIT_DATA: 1024 * MEGABYTE, resource.RLIMIT_CPU: 40}


def review(folder, *arguments, **options):
    return folder.review(*arguments, limits=CAPS, **options)


def files_of(table):
    return {name: (line(*parts) + "\n").encode() for name, parts in table.items()}


def test_long_lines_of_code_are_checked(repo):
    repo.commit(files_of(CODE))
    outcome = review(repo)
    assert (outcome.code, set(outcome.files)) == (3, set(CODE)), outcome.err
    assert {each["path"] for each in outcome.findings} >= {"comment.js", "bidi.c", "conflict.md"}


def test_deep_and_broken_data_is_checked(repo):
    repo.commit({name: "{}\n" if name.endswith(("json", "yaml")) else "a = 1\n" for name in DATA})
    repo.commit(files_of(DATA) | {"deep.py": "a = (\n" + "-\n" * 300_000 + "1)\n", "plain.py": "print(absent)\n"})
    outcome = review(repo)
    assert (outcome.code, set(outcome.files)) == (0, {*DATA, "plain.py"}), outcome.err
    assert "plain.py" in {each["path"] for each in outcome.findings}
    assert all("could not be parsed" in outcome.files[name]["reason"] for name in ("deep.py", "chain.py", "deep.json"))


def test_an_alias_bomb_is_not_expanded(repo):
    repo.commit({"bomb.yaml": "a0: &a0 [x]\n"})
    levels = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(30))
    repo.commit({"bomb.yaml": "a0: &a0 [x]\n" + "".join(levels)})
    assert review(repo).findings == []


def test_thousands_of_credentials_on_one_line(repo):
    repo.commit({"keys.txt": " ".join(github_token() + " " + "filler " * 25 for _ in range(5000))})
    assert len(review(repo).findings) == 5000


def test_long_lines_are_searched_for_callers_and_quoted_by_the_model(repo, model):
    chosen = {name: CODE[name] for name in ("signature.c", "parameters.js", "imports.py")}
    repo.commit(files_of(chosen) | {"same.py": "def old_name(a):\n"})
    repo.commit(dict.fromkeys(chosen, "\n") | {"same.py": "same = 1\n" * 20_000})
    odd = {"title": line("", "word "), "scenario": line("", "`"), "replacement": "```\n" * 400}
    model.will(findings(claim("same = 1", **odd), claim(line("", "1"))), findings())
    outcome = review(repo, env=model.env())
    assert (outcome.code, "same.py" in [each["path"] for each in outcome.findings]) == (0, True), outcome.err


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (line('diff --git "', "\\\\"), 2),
        (line("--- a\n+++ ", "test-") + "\n@@ -1 +1 @@\n-a\n+b\n", 2),
        (line("Binary file ", "a/") + " has changed\n", 2),
        (line("--- a\n+++ a\n@@ -1 +1 @@ ", "(,") + "\n-a\n+b\n", 0),
        (line("diff --git a/a b/a\nindex ", "0"), 2),
        ("--- a\n+++ a\n@@ -1,999999999 +1,999999999 @@\n a\n", 2),
        (f"--- /dev/null\n+++ {'test-' * 800}/{'a.' * 40}\n@@ -0,0 +1 @@\n+{github_token()}\n", 3),
        ("--- a\n+++ a\n@@ -0,0 +1 @@\n+b\n" * 30_000, 0),
    ],
    ids=["quoted", "path", "binary", "heading", "index", "counts", "longest path", "series"],
)
def test_diff_files(repo, text, code):
    outcome = review(repo, "--diff", "-", stdin=text.encode())
    assert outcome.code == code, outcome.err[:1000]


def sarif(message, path="app.txt", times=1, **driver):
    place = {"physicalLocation": {"artifactLocation": {"uri": path}, "region": {"startLine": 1}}}
    results = [{"ruleId": "r", "message": message, "locations": [place]}] * times
    return json.dumps({"runs": [{"tool": {"driver": driver}, "results": results}]})


ENTITIES = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(12))
STORED = [{"id": "r", "messageStrings": {"m": {"text": line("", "{0} ")}}}]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (sarif({"text": "{0}", "arguments": [f"{{{n + 1}}}" * 10 for n in range(12)]}), 0),
        (sarif({"id": "m", "arguments": ["word " * 100]}, times=2000, rules=STORED), 0),
        (sarif({"text": line("", "{1")}, path=line("", "/a")), 0),
        (f'<!DOCTYPE checkstyle [<!ENTITY a0 "a">{ENTITIES}]><checkstyle>&a12;</checkstyle>', 1),
        (line("<checkstyle>", "<file>"), 1),
        ("<checkstyle>" + '<file name="a"><error/>' * 30_000 + "</file>" * 30_000 + "</checkstyle>", 0),
        (line("", "["), 1),
        (sarif({"text": "\ud83d"}).replace('"r"', '"\\ude00"'), 0),
    ],
    ids=["arguments", "stored message", "path", "entities", "deep xml", "nested files", "deep json", "half"],
)
def test_lint_reports(repo, text, code):
    repo.commit({"app.txt": "Text.\n"})
    (report := repo.home / "report").write_text(text)
    outcome = review(repo, "--lint-report", report)
    assert (outcome.code, len(outcome.everything) < 20 * MEGABYTE) == (code, True), outcome.err[:1000]


def test_attributes(repo):
    repo.commit({".gitattributes": f"{line('', '*a')} linguist-generated\n{'*a' * 100}b linguist-generated\n"})
    repo.commit({"a" * 200: "Text.\n"})
    assert review(repo).code == 0


@only_gitlab
def test_what_people_write_on_the_merge_request(team):
    claims = (claim("A start.", path="notes.txt", title=part * 200, scenario=part * 3000) for part in PROSE)
    team.model.will(findings(*claims))
    bomb = marker.write("mr-review", marker.SummaryState(digest="a" * 100 * MEGABYTE))
    team.forge.comment_as(team.forge.bot, bomb)
    team.forge.comment_as(team.forge.bot, line(marker.START + "v1:summary:", "a."))
    job = team.job()
    team.forge.description = line(marker.START + "v", marker.DESCRIPTION_END)[:900_000]
    assert review(job).code == 0
    assert "major" in team.forge.comments[0].body

    del job.env["AGENT_REACH_MODEL"], job.env["AGENT_REACH_BASE_URL"], job.env["AGENT_REACH_API_KEY"]
    outcome = job.reach("ci", "describe", limits=CAPS)
    assert (outcome.code, "no room left" in outcome.err) == (1, True)


@pytest.mark.slow
@only_gitlab
def test_commit_messages_are_described_and_posted(team):
    for part in PROSE:
        (message := team.repo.home / "message").write_text("feat(" + (part * MEGABYTE)[: MEGABYTE // len(PROSE)] + "x")
        team.repo.git("commit", "--quiet", "--allow-empty", "--file", str(message))
    team.push({})
    job = team.job()
    del job.env["AGENT_REACH_MODEL"], job.env["AGENT_REACH_BASE_URL"], job.env["AGENT_REACH_API_KEY"]
    assert job.reach("ci", "describe", limits=CAPS).code == 0
    assert team.forge.description.startswith(marker.START)


@pytest.mark.parametrize("part", PROSE)
def test_inert_text(part):
    text = line("```\n@a\n```\n", part)[: MEGABYTE // 4]
    assert inert(text).replace("\u200b", "") == text


@pytest.mark.parametrize("part", ["a/", "@", "ssh://", ".tar.a", "a@"])
def test_addresses(repo, part):
    address = "https://" + (part * MEGABYTE)[:120_000] + "?"  # As long as an argument can be.
    assert review(repo, "--mr", address).code == 2
    assert repo.reach("ci", "init", "gitlab", "--source", address, limits=CAPS).code == 2
