"""Each line is read exactly once."""

import gzip
import itertools
import os
import shutil
import tempfile
import time
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reach_ci.core.deadline import Deadline
from reach_ci.logs.reading.cursor import Cursor
from reach_ci.logs.reading.lines import BLOCK, LONGEST_LINE
from reach_ci.logs.reading.reader import LogReader
from reach_ci.logs.reading.streams import file_blocks


class Watcher:
    """Runs of the reader, with the cursor stored between them as the store would."""

    def __init__(self, *patterns, journal="", encoding=""):
        self.encoding = encoding
        self._patterns, self._journal = list(map(str, patterns)), journal
        self._stored = b"null"
        self.lines = []
        self.losses = []

    def run(self, *, seconds=60, crash=False, between_blocks=None):
        cursor = msgspec.json.decode(self._stored, type=Cursor | None)
        self.reader = LogReader(self._patterns, self._journal, cursor, Deadline(), seconds, self.encoding)
        lines = []
        for block in self.reader.blocks():
            assert block.data.endswith(b"\n")
            lines += block.data.decode().splitlines()
            between_blocks = between_blocks and between_blocks()
        if not crash:
            self._stored = msgspec.json.encode(self.reader.cursor)
            self.lines += lines
            self.losses += self.reader.losses.values()
        return lines


class Log:
    """A log with a writer that, like a real one, keeps its file open until it is told to reopen."""

    def __init__(self, folder, banner=""):
        self.path = Path(folder, "app.log")
        self.written = []
        self._numbers = itertools.count()
        self._banner = banner
        self._owed = b""
        self._file = None
        self.reopen()

    def reopen(self):
        self.finish_line()
        if self._file:
            self._file.close()
        self._file = self.path.open("ab", buffering=0)
        if self._banner and not self.path.stat().st_size:
            self.written.append(self._banner)
            self._file.write(f"{self._banner}\n".encode())
            self.write()  # Files that are equal to the byte cannot be told from copies.

    def finish_line(self):
        if self._owed:
            self._file.write(self._owed)
            self._owed = b""

    def write(self, count=1, *, half=False, width=0):
        self.finish_line()
        lines = [f"line {next(self._numbers):07} {'x' * width}end" for _ in range(count)]
        self.written += lines
        data = "".join(f"{line}\n" for line in lines).encode()
        self._file.write(data[:-4] if half else data)
        self._owed = data[-4:] if half else b""

    def shift(self):
        old = sorted(self.path.parent.glob("app.log.*"), key=lambda file: -int(file.name.split(".")[2]))
        for file in old:
            _, _, number, *packed = file.name.split(".")
            file.rename(file.with_name(".".join(["app", "log", str(int(number) + 1), *packed])))
        return self.path.with_name("app.log.1")

    def rename(self):
        self.path.rename(self.shift())
        self.path.touch()

    def copy(self):
        self.finish_line()
        shutil.copy(self.path, self.shift())

    def truncate(self):
        os.truncate(self.path, 0)

    def compress(self):
        for file in self.path.parent.glob("app.log.*[0-9]"):
            file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
            file.unlink()

    def close(self):
        self.finish_line()
        self._file.close()


@pytest.fixture
def log(tmp_path):
    log = Log(tmp_path)
    yield log
    log.close()


ACTIONS = ["write", "write", "half", "many", "run", "run", "crash"]
ACTIONS += ["rename", "late", "copytruncate", "mid-copy", "compress"]


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(ACTIONS), max_size=25), st.sampled_from(["app.log", "app.log*", "*.log"]), st.booleans()
)
def test_any_order_of_writes_rotations_crashes_and_runs(actions, pattern, has_banner):
    with tempfile.TemporaryDirectory() as folder:
        log, watcher = Log(folder, "Started" * has_banner), Watcher(Path(folder, pattern))
        watcher.run()
        for action in actions:
            if action in ("write", "half", "many"):
                log.write(70 if action == "many" else 1, half=action == "half")
            elif action in ("run", "crash"):
                watcher.run(crash=action == "crash")
            elif action in ("rename", "late"):
                log.finish_line()
                log.rename()
                if action == "late":  # The writer has not noticed yet.
                    watcher.run()
                    log.write()
                log.reopen()
            elif action == "compress":
                log.compress()
            else:
                log.copy()
                if action == "mid-copy":
                    watcher.run()
                log.truncate()
        log.close()
        watcher.run()
        assert sorted(watcher.lines) == sorted(log.written)
        assert (watcher.losses, watcher.reader.problems, watcher.run()) == ([], [], [])


def test_the_first_run_leaves_rotated_files_alone_and_a_half_line_waits(log):
    for _ in range(2):
        log.write(3)
        log.compress()
        log.rename()
        log.reopen()
    log.write(2, half=True)
    watcher = Watcher(log.path)
    assert (watcher.run(), watcher.reader.is_baseline) == (log.written[-2:-1], True)
    log.finish_line()
    log.compress()
    assert (watcher.run(), watcher.reader.is_baseline) == (log.written[-1:], False)


def test_a_last_line_that_is_never_finished_is_read_once(log):
    log.write(half=True)
    os.utime(log.path, (time.time() - 7200,) * 2)
    watcher = Watcher(log.path)
    assert len(watcher.run()) == 1
    log.write()
    assert watcher.run() == log.written[1:]


@pytest.mark.parametrize("how", ["rename", "copytruncate"])
def test_rotation_during_the_read(log, how):
    def rotate():
        if how == "rename":
            log.rename()
        else:
            log.copy()
            log.truncate()
        log.reopen()
        log.write(3500, width=1000)

    log.write(3000, width=1000)
    watcher = Watcher(log.path)
    watcher.run(between_blocks=rotate)
    watcher.run()
    assert (sorted(watcher.lines), watcher.losses) == (log.written, [])


def test_a_backlog_is_reported_and_continued_even_after_compression(log):
    log.write(4000, width=1000)
    watcher = Watcher(log.path)
    watcher.run(seconds=0)
    assert watcher.reader.backlog[str(log.path)] > 2 * BLOCK
    log.rename()
    log.compress()
    while watcher.reader.backlog:
        watcher.run(seconds=0)
        assert watcher.reader.is_baseline
    assert watcher.lines == log.written


@pytest.mark.parametrize("how", ["truncated", "replaced"])
def test_lines_that_may_be_gone_are_told_of_once(log, how):
    log.write(5)
    watcher = Watcher(log.path)
    watcher.run()
    log.write()
    log.truncate() if how == "truncated" else log.path.unlink()
    log.reopen()
    log.write(9)
    assert watcher.run() == log.written[-9:]
    watcher.run()
    assert len(watcher.losses) == 1


def test_a_file_renamed_to_anything_is_finished_and_not_read_again(log):
    log.write(2)
    watcher = Watcher(log.path.with_name("*.log"))
    watcher.run()
    log.write()
    log.path.rename(log.path.with_name("saved.log"))
    log.reopen()
    log.write()
    watcher.run()
    watcher.run()
    assert (watcher.lines, watcher.losses) == (log.written, [])


def test_equal_files_are_two_logs_and_dated_files_are_one(tmp_path):
    watcher = Watcher(tmp_path / "*.log")
    for name in ("a.log", "b.log", "day-2027-01-01.log"):
        (tmp_path / name).write_text("same\n")
    assert len(watcher.run()) == 3
    (tmp_path / "day-2027-01-02.log").write_text("same\nmore\n")
    assert watcher.run() == ["same", "more"]
    (tmp_path / "day-2027-01-01.log").unlink()
    assert (watcher.run(), watcher.losses) == ([], [])
    assert sorted(Path(each).name for each in watcher.reader.sources) == ["a.log", "b.log", "day.log"]


def test_a_link_is_followed_to_where_its_file_is_rotated(log, tmp_path):
    link = tmp_path / "links" / "web.log"
    link.parent.mkdir()
    link.symlink_to(log.path)
    watcher = Watcher(link)
    for _ in range(3):
        log.write()
        watcher.run()
        log.write()
        log.rename()
        log.reopen()
        log.compress()
    watcher.run()
    assert (watcher.lines, watcher.losses) == (log.written, [])


def test_a_huge_line_is_cut_and_a_hole_is_skipped(tmp_path):
    path = tmp_path / "app.log"
    with path.open("wb") as file:
        file.seek(20 * 2**30)
        file.write(b"first\n" + b"y" * (3 * BLOCK) + b"\nlast\n")
    assert Watcher(path).run() == ["first", "y" * LONGEST_LINE, "last"]


def test_what_cannot_be_read_is_a_problem_and_its_place_is_kept(log, tmp_path):
    log.write()
    (tmp_path / "bad.gz").write_bytes(b"not gzip")
    os.mkfifo(tmp_path / "pipe")
    watcher = Watcher(log.path, *(tmp_path / name for name in ("absent.log", "*.none", "bad.gz", "pipe", ".")))
    watcher.run()
    assert len(watcher.reader.problems) == 5
    away = tmp_path / "away"
    away.mkdir()
    log.path.rename(away / "app.log")
    watcher.run()
    assert any("app.log: No such file" in problem for problem in watcher.reader.problems)
    (away / "app.log").rename(log.path)
    log.write()
    watcher.run()
    assert watcher.lines == log.written


@pytest.mark.parametrize("where", ["logs/old", "archive", "archive/logs"])
@pytest.mark.parametrize("packed", [False, True])
def test_rotation_into_another_folder_loses_and_repeats_nothing(tmp_path, where, packed):
    for each in ("logs", where):
        (tmp_path / each).mkdir(parents=True, exist_ok=True)
    log, archive = Log(tmp_path / "logs"), tmp_path / where
    (archive / "app.log.9").write_text("from before the first run\n")
    watcher = Watcher(log.path)
    for number in range(3):
        log.write()
        watcher.run()
        log.write()
        name = archive / f"app.log-2027010{number + 1}{'.gz' * packed}"
        name.write_bytes(gzip.compress(log.path.read_bytes()) if packed else log.path.read_bytes())
        log.path.unlink()
        log.reopen()
    log.close()
    watcher.run()
    assert (watcher.lines, watcher.losses, watcher.run()) == (log.written, [], [])


def test_another_log_that_starts_alike_is_not_taken_for_the_archive(tmp_path):
    for name, text in {"a/app.log": "Started\n", "b/app.log": "b\n", "b/app.log.1": "Started\nof b\n"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    watcher = Watcher(tmp_path / "a/app.log")
    watcher.run()
    (tmp_path / "a/app.log").write_text("of a\n")
    assert (watcher.run(), len(watcher.losses)) == (["of a"], 1)


def test_a_whole_file_comes_in_whole_lines(tmp_path):
    text = b"".join(b"line %d\n" % number for number in range(300_000)) + b"no end"
    (tmp_path / "a.gz").write_bytes(gzip.compress(text, 1))
    assert b"".join(file_blocks(str(tmp_path / "a.gz"))) == text + b"\n"


def test_a_log_that_is_rotated_while_its_neighbour_is_read_loses_nothing(tmp_path):
    def rotate():
        (tmp_path / "c.log").write_text("c one\nc two\n")
        shutil.copy(tmp_path / "c.log", tmp_path / "c.log.1")
        (tmp_path / "c.log").write_text("c three\n")

    for name in "abc":
        (tmp_path / f"{name}.log").write_text(f"{name} one\n")
    watcher = Watcher(tmp_path / "*.log")
    watcher.run()
    for name in "ab":
        (tmp_path / f"{name}.log").write_text(f"{name} one\n{name} two\n")

    def let_the_listing_settle():
        time.sleep(0.05)
        return rotate

    assert watcher.run(between_blocks=let_the_listing_settle) == ["a two", "b two", "c two", "c three"]
