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


def places(outcome):
    return [(each["path"], each["line"]) for each in outcome.findings]


@pytest.mark.parametrize("report", ["svc/l.sarif", "svc/build/reports/l.sarif"])
def test_paths_count_from_the_reports_own_folder(repo, report):
    repo.commit({"main.txt": "a\n"})
    repo.commit({"main.txt": "b\n", "svc/main.txt": "c\n"})
    repo.write({report: sarif("main.txt", [1])})
    assert places(repo.review("--base", "HEAD~", "--head", "HEAD", "--lint-report", report)) == [("svc/main.txt", 1)]


def test_a_path_from_an_unnamed_folder_counts_if_only_one_file_fits_and_else_the_run_warns(repo):
    repo.commit({"b/twice.txt": "a\n"})
    repo.commit({"infra/once.txt": "b\n", "a/twice.txt": "c\n"})
    (repo.home / "one").write_text(sarif("file:///once.txt", [1]))
    (repo.home / "two").write_text(sarif("file:///twice.txt", [1]))
    outcome = repo.review("--lint-report", repo.home / "one", "--lint-report", repo.home / "two")
    assert places(outcome) == [("infra/once.txt", 1)]
    assert outcome.err.count("No file that") == 1 and "two names is here" in outcome.err


def test_plain_lines_are_read(change):
    lines = [
        "# shop/src",
        "2031-01-02 10:11:12: started",
        "src/a b.go:2:5: unreachable code",
        "    an excerpt: 2",
        "\x1b[1m./src/a b.go:2:\x1b[0m error: Wrong type  [arg-type]",
        "src\\a b.go(2,7): warning TS2322: Not assignable",
        "src/a b.go:1: old",
    ]
    (change.home / "vet.txt").write_bytes("\r\n".join(lines).encode())
    (change.home / "clean.txt").write_text("")
    outcome = change.review("--lint-report", change.home / "vet.txt", "--lint-report", change.home / "clean.txt")
    found = [(each["rule"], each["severity"], each["line"]) for each in outcome.findings]
    expected = [("lint/TS2322", "minor", 2), ("lint/arg-type", "major", 2), ("lint/rule", "minor", 2)]
    assert (outcome.code, sorted(found)) == (0, expected)


def test_pylints_text_is_read(change):
    score = "\n-----\nYour code has been rated at 10.00/10\n"
    lines = "src/a b.go:2:0: E1101: No member (no-member)\nsrc/a b.go:2: [W0611(unused-import), f] Unused\n"
    (change.home / "pylint.txt").write_text(f"************* Module a\n{lines}{score}")
    (change.home / "clean.txt").write_text(score)
    outcome = change.review("--lint-report", change.home / "pylint.txt", "--lint-report", change.home / "clean.txt")
    found = [(each["rule"], each["severity"], each["title"]) for each in outcome.findings]
    assert found == [("lint/E1101", "major", "No member (no-member)"), ("lint/W0611", "minor", "Unused")]
    assert outcome.code == 0


@pytest.mark.parametrize(
    ("write", "piece", "spoilt"),
    [
        (sarif, '"startLine": 1', '"startLine": "one"'),
        (sarif, '"results"', '"invocations": [{"executionSuccessful": false}], "results"'),
        (checkstyle, 'line="1"', 'line="undefined"'),
        (code_quality, '"location"', '"place"'),
    ],
)
def test_one_bad_entry_keeps_the_rest_and_is_no_pass(change, write, piece, spoilt):
    (change.home / "report").write_text(write("src/a b.go", [1, 2]).replace(piece, spoilt, 1))
    outcome = change.review("--lint-report", change.home / "report")
    assert (outcome.code, places(outcome)) == (1, [("src/a b.go", 2)])


def test_converted_line_ends_make_no_old_complaint_new(repo):
    repo.commit({"a.txt": b"a\nb\n"})
    repo.commit({"a.txt": b"a\r\n b\r\n"})
    (repo.home / "report").write_text(checkstyle("a.txt", [1, 2]))
    assert places(repo.review("--lint-report", repo.home / "report")) == [("a.txt", 2)]
