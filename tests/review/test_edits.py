import difflib

from hypothesis import given
from hypothesis import strategies as st

from reach_ci.git.diff_parser import parse_diff
from reach_ci.review.edits import edit_at, edits_of, excerpt

LINES = st.lists(st.integers(0, 400).map("line number {}".format), max_size=300)


def diffs(old, new):
    return parse_diff("\n".join(difflib.unified_diff(old, new, "a/f", "b/f", lineterm="")), "d")


@given(LINES, LINES)
def test_each_changed_line_is_in_one_edit_whose_excerpt_shows_it_under_its_number(old, new):
    for file in diffs(old, new):
        edits = edits_of(file)
        covered = []
        for edit in edits:
            lines = list(file.hunks[edit.hunk].lines())[edit.start : edit.end]
            assert set(lines) <= set(excerpt(file, [edit]).lines())
            assert all(edit_at(edits, line.new) == edit for line in lines if line.sign == "+")
            covered += lines
        assert covered == [line for line in file.lines() if line.sign != " "]
        assert len({edit.name for edit in edits}) == len(edits)
        assert [line for line in excerpt(file, edits).lines() if line.sign != " "] == covered


@given(LINES, LINES)
def test_old_numbers(old, new):
    for file in diffs(old, new):
        added = {line.new for line in file.lines() if line.sign == "+"}
        for number, text in enumerate(new, 1):
            was = file.old_number(number)
            assert was is None if number in added else old[was - 1] == text
