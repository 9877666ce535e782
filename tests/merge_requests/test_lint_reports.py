import json

import pytest

from tests.fakes.model import claim, findings
from tests.merge_requests.support import numbered


def sarif(path, lines):
    results = [
        {
            "ruleIndex": 0,
            "message": {"text": f"Problem {line}"},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": path}, "region": {"startLine": line}}}],
        }
        for line in lines
    ]
    results.append(results[-1] | {"message": {"text": "Hidden"}, "suppressions": [{"kind": "inSource"}]})
    rules = [{"id": "R1", "defaultConfiguration": {"level": "error"}}]
    return json.dumps({"version": "2.1.0", "runs": [{"tool": {"driver": {"rules": rules}}, "results": results}]})


def checkstyle(path, lines):
    errors = "".join(f'<error line="{n}" severity="error" message="Problem {n}" source="R1"/>' for n in lines)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<checkstyle><file name="{path}">{errors}</file></checkstyle>'


def code_quality(path, lines):
    shared = {"check_name": "R1", "severity": "blocker", "fingerprint": "f"}
    return json.dumps(
        [shared | {"description": f"Problem {n}", "location": {"path": path, "lines": {"begin": n}}} for n in lines]
    )


@pytest.fixture
def change(repo):
    repo.commit({"src/a b.go": "one\ntwo\n", "lib/src/a b.go": "other\n"})
    repo.commit({"src/a b.go": "one\nnew\ntwo\n"})
    return repo


@pytest.mark.parametrize(
    ("write", "path"),
    [
        (sarif, "src/a%20b.go"),
        (sarif, "file://{root}/src/a%20b.go"),
        (checkstyle, "/builds/elsewhere/src/a b.go"),
        (checkstyle, "C:\\work\\src\\a b.go"),
        (code_quality, "./src/a b.go"),
    ],
)
def test_only_what_falls_on_changed_lines_is_reported(change, write, path):
    (change.home / "report").write_bytes(write(path.format(root=change.path), [1, 3, 2]).encode("utf-8-sig"))
    outcome = change.review("--lint-report", change.home / "report")
    found = [(each["rule"], each["severity"], each["title"], each["path"], each["line"]) for each in outcome.findings]
    assert (outcome.code, found) == (0, [("lint/R1", "major", "Problem 2", "src/a b.go", 2)])


def test_an_unchanged_file_with_the_same_ending_is_not_mistaken(change):
    (change.home / "report").write_text(checkstyle("/builds/x/lib/src/a b.go", [2]))
    assert change.review("--lint-report", change.home / "report").findings == []


@pytest.mark.parametrize(
    "text", ["", "{", '{"a": 1}', "[1]", "<html/>", "<checkstyle>", '{"runs": [{"results": [{}, 3]}]}']
)
def test_a_report_that_cannot_be_read_is_never_a_pass(change, text):
    (change.home / "report").write_text(text)
    outcome = change.review("--lint-report", change.home / "report")
    assert outcome.code == 1
    assert "Have the linter write SARIF" in outcome.err
    assert outcome.json["report"]["title"].startswith("Review incomplete")


def test_lines_counted_in_a_merged_checkout_are_moved_to_the_head(team):
    team.push_to_main({"app.py": "a = 1\nb = 2\n" + numbered("app")})
    team.edit("app.py", "app_30 = 30", "app_30 = 0")
    job = team.job("merged_result" if team.is_gitlab else "pull_request")
    job.write({"report.json": code_quality("app.py", [30, 32])})
    assert [each["title"] for each in job.review("--lint-report", "report.json").findings] == ["Problem 32"]
    assert team.places == [("app.py", 30)]
    team.review()
    assert not team.forge.threads[0].resolved


def test_a_linters_finding_does_not_swallow_the_models_on_that_line(change, model):
    (change.home / "report").write_text(checkstyle("src/a b.go", [2]))
    model.will(findings(claim("new", title="Problem of authorisation")))
    outcome = change.review("--lint-report", change.home / "report", env=model.env())
    assert [each["rule"] for each in outcome.findings] == ["lint/R1", "model"]
