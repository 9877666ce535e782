from difflib import unified_diff
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from reach_ci.git.diff_parser import parse_diff
from reach_ci.git.series import joined

LINES = st.lists(st.sampled_from("abcdefgh"), max_size=25).map(lambda lines: [f"{line}\n" for line in lines])


@given(st.lists(LINES, min_size=2, max_size=6), st.integers(0, 3))
def test_the_joined_patches_lead_from_the_first_version_to_the_last(versions, context):
    text = "".join(row for old, new in pairwise(versions) for row in unified_diff(old, new, "a/f", "b/f", n=context))
    first, last = "".join(versions[0]), "".join(versions[-1])
    files = joined(parse_diff(text, "series"))
    assert len(files) == bool(text)
    for file in files:
        assert (file.applied(first), file.applied(last, backwards=True)) == (last, first)


def test_a_series_gives_the_review_of_its_commits(repo):
    lines = [f"value_{number} = {number}\n" for number in range(40)]
    base = repo.commit({"app.py": "".join(lines), "gone.py": "gone = 1\n"})
    repo.commit({"app.py": "".join([*lines, "breakpoint()\n"]), "passing.py": "print(absent)\n", "new.py": "a = 1\n"})
    repo.git("mv", "app.py", "main.py")
    repo.commit({"passing.py": None, "gone.py": None})
    repo.commit({"main.py": "".join(["top = 0\n", *lines, "breakpoint()\n"]), "new.py": "a = 2\n"})
    direct = repo.review("--base", base)
    series = repo.review("--diff", "-", stdin=repo.git("format-patch", "--stdout", base).encode())
    assert [(each["path"], each["line"]) for each in series.findings] == [("main.py", 42)]
    assert (series.findings, series.files) == (direct.findings, direct.files)
    assert len(series.json["report"]["data"]["files"]) == 3


def test_patches_in_the_wrong_order_are_refused(repo):
    base = repo.commit({"app.py": "a = 1\n"})
    for number in (2, 3):
        repo.commit({"app.py": f"a = {number}\n"})
    outcome = repo.review("--diff", "-", stdin=repo.git("log", "--patch", f"{base}..").encode())
    assert (outcome.code, "app.py that do not follow" in outcome.err, "oldest first" in outcome.err) == (2, True, True)
