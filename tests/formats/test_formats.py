import pytest

from tests.fakes.model import claim, error, findings

HOSTILE = "<img src=x onerror=alert(1)> ![a](http://a.example/a.png) \x1b[2J"


@pytest.fixture
def change(repo, model):
    repo.commit({"a b.py": "x = 1\nprint(missing)\n"})
    model.will(
        findings(claim("x = 1", title=HOSTILE, scenario=f"# Big\n{HOSTILE}", severity="minor", replacement="x = 2"))
    )
    repo.env |= model.env()
    return repo


def test_text_lists_the_worst_first_and_moves_no_cursor(change):
    out = change.reach("ci", "review").out
    assert out.index("[major] a b.py:2 Undefined name `missing`") < out.index("[minor] a b.py:1")
    assert "\x1b" not in out


def test_markdown_and_html_keep_outside_text_as_text(change):
    assert "\\<img" in change.reach("ci", "review", "--format", "markdown").out
    page = change.reach("ci", "review", "--format", "html").out
    assert "&lt;img" in page
    assert not any(tag in page for tag in ("<img", "<a ", "<h1"))


def test_sarif(change):
    log = change.reach("ci", "review", "--format", "sarif").json
    [run] = log["runs"]
    assert (log["version"], run["invocations"][0]["executionSuccessful"]) == ("2.1.0", True)
    assert [result["ruleId"] for result in run["results"]] == ["python/F821", "model"]
    assert run["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b.py"},
        "region": {"startLine": 2, "endLine": 2},
    }


def test_code_quality_fingerprints_are_unique_and_survive_a_shift(change):
    first = change.reach("ci", "review", "--format", "codequality").json
    assert first[0]["location"] == {"path": "a b.py", "lines": {"begin": 2}}
    change.commit({"a b.py": "\n\nx = 1\nprint(missing)\n"})
    second = change.reach("ci", "review", "--format", "codequality", "--base", "HEAD~2").json
    assert [item["fingerprint"] for item in first] == [item["fingerprint"] for item in second]
    assert len({item["fingerprint"] for item in first}) == 2


@pytest.mark.parametrize(
    ("name", "sign"),
    [("sarif", '"executionSuccessful": false'), ("codequality", "incomplete"), ("markdown", "The run failed")],
)
def test_every_format_shows_a_failure(change, model, name, sign):
    model.will(error(401, "No"))
    assert change.reach("ci", "review", "--format", name, "--output", change.home / "out").out == ""
    assert sign in (change.home / "out").read_text()
