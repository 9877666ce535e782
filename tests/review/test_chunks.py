from hypothesis import given
from hypothesis import strategies as st

from reach_ci.git.diff import FileDiff, Hunk
from reach_ci.review import chunks

ROWS = st.lists(
    st.builds(lambda sign, n: sign + "x" * n, st.sampled_from("+- "), st.integers(0, 90)), min_size=1, max_size=40
)
PATHS = st.sampled_from(["a.py", "tests/test_a.py", "b.c", "b.h", "README.md"])


def changed_lines(files):
    return sorted((file.path, line) for file in files for line in file.lines() if line.sign != " ")


@given(st.dictionaries(PATHS, st.lists(ROWS, min_size=1, max_size=3)), st.integers(200, 4000))
def test_chunks_fit_and_hold_every_changed_line_once_with_its_number(change, limit):
    files = [
        FileDiff(
            path=path,
            old_path=path,
            disk_path=b"",
            hunks=[Hunk(100 * n + 1, 100 * n + 7, rows) for n, rows in enumerate(hunks)],
        )
        for path, hunks in change.items()
    ]
    planned = chunks.plan_chunks(files, limit)
    assert changed_lines(file for chunk in planned for file in chunk) == changed_lines(files)
    assert all(len("\n\n".join(map(chunks.render, chunk))) <= limit for chunk in planned)
