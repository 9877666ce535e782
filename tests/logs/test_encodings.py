"""A log in another encoding is never misread in silence."""

import pytest

from reach_ci.logs.reading.streams import file_blocks
from tests.logs.test_reading import Watcher

CHINESE = [f"2026-03-01T10:00:0{second}.000000+08:00 worker-17 连接超时" for second in range(3)]
FRENCH = ["INFO le café est prêt", "INFO idle", "ERROR accès refusé"]


def append(path, lines, encoding):
    with path.open("ab") as file:
        file.write("".join(f"{line}\n" for line in lines).encode(encoding))


@pytest.mark.parametrize(
    ("lines", "encoding"), [(CHINESE, "gbk"), (CHINESE, "utf-16-le"), (FRENCH, "utf-16-be"), (FRENCH, "latin-1")]
)
def test_its_lines_wait_until_the_encoding_is_stated(tmp_path, lines, encoding):
    append(path := tmp_path / "app.log", lines, encoding)
    watcher = Watcher(path)
    assert watcher.run() == []
    assert "set the var encoding" in watcher.reader.problems[0]
    watcher.encoding = encoding
    assert (watcher.run(), watcher.reader.problems, watcher.reader.is_baseline) == (lines, [], True)
    append(path, lines[:1], encoding)
    assert (watcher.run(), watcher.losses) == (lines[:1], [])


def test_stating_it_later_goes_on_from_the_same_byte(tmp_path):
    append(path := tmp_path / "app.log", ["started"], "ascii")
    watcher = Watcher(path)
    watcher.run()
    append(path, CHINESE, "gbk")
    watcher.run()
    watcher.encoding = "cp936"
    watcher.run()
    assert (watcher.lines, watcher.losses) == (["started", *CHINESE], [])


def test_utf8_that_is_said_to_be_utf16_is_refused(tmp_path):
    append(path := tmp_path / "app.log", FRENCH, "utf-8")
    watcher = Watcher(path, encoding="utf-16le")
    assert watcher.run() == []
    assert "is not utf-16le text" in watcher.reader.problems[0]


@pytest.mark.parametrize("data", [b"ERROR caf\xe9\n", b"E\0RROR\n", "a \ufffd\ufffd\ufffd\n".encode() * 3])
def test_a_stray_byte_is_not_worth_a_word(tmp_path, data):
    (path := tmp_path / "app.log").write_bytes(data)
    assert b"".join(file_blocks(str(path))) == data.replace(b"\0", b"")


def test_damage_further_on_is_told_and_holds_nothing_up(folder):
    def run(*options):
        return folder.reach("recipe", "run", "log-inspect", "--var", "paths=app.log", "--format", "json", *options)

    append(path := folder.path / "app.log", ["INFO all is quiet"] * 1000, "ascii")
    assert run().code == 0
    append(path, [*CHINESE * 20, "ERROR the disk is gone"], "gbk")
    outcome = run()
    assert (outcome.code, "set the var encoding" in outcome.everything) == (1, True)
    assert "New error: the disk is gone" in [finding["title"] for finding in outcome.findings]
    outcome = run("--var", "encoding=gbk")
    assert (outcome.code, outcome.json["report"]["data"]["lines"]) == (0, 0)


def test_the_commands_name_the_cure(folder):
    append(folder.path / "app.log", CHINESE, "gbk")
    outcome = folder.reach("logs", "group", "app.log")
    assert (outcome.code, "--encoding" in outcome.everything) == (1, True)
    assert folder.reach("logs", "group", "app.log", "--encoding", "utf-8").code == 0
    for command in ("logs group app.log --encoding klingon", "recipe run inspection --var encoding=klingon"):
        outcome = folder.reach(*command.split())
        assert (outcome.code, '"klingon" is no known encoding' in outcome.everything) == (2, True)
