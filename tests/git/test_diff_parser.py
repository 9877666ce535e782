import difflib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_ci.core.errors import FileFaults
from reach_ci.git.diff_parser import parse_diff

HUNK = "@@ -1 +1 @@\n-a\n+b\n"
ROWS = st.lists(
    st.sampled_from(["a", "b", "", " ", "-- x", "++ x", "@@ -1 +1 @@", "\\ x", "c\rd", "\f", "diff --git a b"])
)


@given(ROWS, ROWS, st.integers(0, 3), st.sampled_from(["\n", "\r\n"]))
def test_a_parsed_diff_turns_one_version_into_the_other(old, new, context, line_end):
    rows = difflib.unified_diff(old, new, "a/f", "b/f", n=context, lineterm="")
    files = parse_diff("".join(row + line_end for row in rows), "d")
    before, after = ("".join(f"{row}\n" for row in side) for side in (old, new))
    assert len(files) == (old != new)
    for file in files:
        assert (file.applied(before), file.applied(after, backwards=True)) == (after, before)
        assert all(new[line.new - 1] == line.text for line in file.lines() if line.sign != "-")
        assert all(old[line.old - 1] == line.text for line in file.lines() if line.sign != "+")


PIECES = ["diff --git ", "--- ", "+++ ", "@@ -1 +1,2 @@", "rename to ", "index ", "a/x", '"', "\\", " ", "+", "-", "\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_is_parsed_or_refused(text):
    with suppress(FileFaults):
        assert all(file.added + file.removed <= text.count("\n") + 1 for file in parse_diff(text, "d"))


@pytest.mark.parametrize(
    ("text", "path", "status", "kind"),
    [
        (f"diff --git src/a.c src/a.c\n--- src/a.c\n+++ src/a.c\n{HUNK}", "src/a.c", "modified", "text"),
        (f"diff --git i/a b/c w/a b/c\n--- i/a b/c\t\n+++ w/a b/c\t\n{HUNK}", "a b/c", "modified", "text"),
        ('diff --git "a/\\303\\251\\t" "b/\\303\\251\\t"\nnew file mode 100644\n', "é\t", "added", "text"),
        ("diff --git a/x b/y z\nsimilarity index 100%\nrename from x\nrename to y z\n", "y z", "renamed", "text"),
        ("diff --git a/p b/p\nindex 1..2 100644\nGIT binary patch\nliteral 1\nIcmZPo\n", "p", "modified", "binary"),
        (
            f"Index: lib/a\n====\n--- lib/a\t(revision 3)\n+++ lib/a\t(working copy)\n{HUNK}",
            "lib/a",
            "modified",
            "text",
        ),
        ("Index: a.png\n====\nCannot display: file marked as a binary type.\n", "a.png", "modified", "binary"),
        ("diff -r 1f a\n--- a/a\tMon\n+++ /dev/null\tThu\n@@ -1,1 +0,0 @@\n-a\n", "a", "deleted", "text"),
        ("--- v1/a\t1970-01-01 00:00\n+++ v2/a\t2027\n@@ -0,0 +1 @@\n+a\n", "a", "added", "text"),
        ("Binary files v1/a.png and v2/a.png differ\n", "a.png", "modified", "binary"),
        (f"Subject: [PATCH] x\n---\n a | 2 +-\n\n--- a/a\n+++ b/a\n{HUNK}-- \n2.39.5\n", "a", "modified", "text"),
    ],
)
def test_dialects(text, path, status, kind):
    [file] = parse_diff(text, "d")
    assert (file.path, file.status, file.kind) == (path, status, kind)


@pytest.mark.parametrize("hunk", ["@@ -1,3 +1,3 @@\n-a\n+b\n", HUNK + "+more\n"])
def test_a_damaged_hunk_is_refused_rather_than_half_read(hunk):
    with pytest.raises(FileFaults, match=r"d:\d: the hunk"):
        parse_diff(f"--- a/f\n+++ b/f\n{hunk}", "d")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("--- a\n+++ a\n@@ -1 {1 @@\n-a\n+b\n", "d:3: this @@ header is damaged"),
        (f"--- a\n+++ a\n{HUNK}@@ -5 @@\n+c\n", "d:6: this @@ header is damaged"),
        ("diff --git a/a b/a\n--- a/a\n+++ b/a\n", "d:3: the diff ends before"),
        (f"--- a\n+++ a\n{HUNK} c\n+d\n", "d:6: the hunk does not have the lines"),
        (f"--- \n+++ \n{HUNK}", "has no name"),
    ],
)
def test_damage_that_would_hide_added_lines_is_refused(text, said):
    with pytest.raises(FileFaults, match=said):
        parse_diff(text, "d")


def test_a_hunk_that_changes_nothing_is_left_out_and_no_line_is_the_zeroth():
    [file] = parse_diff("--- a\n+++ a\n@@ -0,1 +0,1 @@\n-a\n+b\n@@ -9 +9 @@\n same\n", "d")
    assert [(line.old, line.new) for line in file.lines()] == [(1, 1), (2, 1)]


@pytest.mark.parametrize("line_end", ["\r", "  \n"], ids=["old Mac", "padded"])
def test_names_survive_other_line_ends(line_end):
    text = f"diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n{HUNK}"
    text += "diff --git a/b c b/b c\nnew file mode 100644\n--- /dev/null\n+++ b/b c\t\n@@ -0,0 +1 @@\n+a\n"
    files = parse_diff(text.replace("\n", line_end), "d")
    assert [(file.path, file.added) for file in files] == [("a.py", 1), ("b c", 1)]
