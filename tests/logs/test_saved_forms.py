"""Logs as people and Windows save them give the clean file's result."""

import codecs
import gzip
import io
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_ci.logs.reading.lines import BLOCK
from reach_ci.logs.reading.streams import stream_blocks
from tests.logs.test_reading import Watcher

TEXT = """2026-03-01 10:00:00 INFO le café est prêt
2026-03-01 10:00:01 ERROR échec du paiement à Zürich
Traceback (most recent call last):
  File "shop/pay.py", line 3, in pay
ValueError: crème
FAILED tests/test_pay.py::test_crème - ValueError
"""
FORMS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "joined files, each with a BOM": lambda text: b"".join(line.encode("utf-8-sig") for line in text.splitlines(True)),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 LE, no BOM": lambda text: text.encode("utf-16-le"),
    "UTF-16 BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "UTF-16 BE, no BOM": lambda text: text.encode("utf-16-be"),
    "GB18030": lambda text: text.encode("gb18030"),
    "NULs": lambda text: b"\0" + text.replace("\n", "\n\0\0\0").encode(),
}
STATED = {"UTF-16 LE, no BOM": "utf-16-le", "UTF-16 BE, no BOM": "UTF-16BE", "GB18030": "gb18030"}
WHOLE_FORMS = FORMS | {
    "no last newline": lambda text: text[:-1].encode(),
}


def results(folder, data, encoding=""):
    options = ("--encoding", encoding, "--format", "json")
    folder.write({"app.log": data})
    grouped = folder.reach("logs", "group", "app.log", *options).json
    return grouped, folder.reach("ci", "diagnose", "--log", "-", *options, stdin=data).json["report"]["data"]


def test_whole_files(folder):
    clean = results(folder, TEXT.encode())
    assert clean[1]["tests"] == ["tests/test_pay.py::test_crème"]
    assert [
        name for name, save in WHOLE_FORMS.items() if results(folder, save(TEXT), STATED.get(name, "")) != clean
    ] == []


@pytest.mark.parametrize("form", ["UTF-16", "CR", "GB18030"])
def test_the_recipe_goes_on_where_it_stopped(folder, form):
    def titles(text):
        folder.write({"app.log": WHOLE_FORMS[form](text)})
        options = ("--var", "paths=app.log", "--var", f"encoding={STATED.get(form, '')}", "--format", "json")
        outcome = folder.reach("recipe", "run", "log-inspect", *options)
        return [finding["title"] for finding in outcome.findings]

    assert titles("INFO prêt\nERROR échec à Zürich\n") == ["Error: échec à Zürich"]
    assert titles("INFO prêt\nERROR échec à Zürich\nERROR accès refusé\n") == ["New error: accès refusé"]


# In UTF-16, the first two hold the bytes of a line feed and of a carriage return, and the third those of a NUL.
@given(st.lists(st.text("上不一😀é a", max_size=9), max_size=8), st.sampled_from(list(FORMS)), st.data())
def test_a_run_after_any_byte_reads_each_line_once(words, form, data):
    start = "the first line\nand the second\n"
    lines = [*start.splitlines(), *(f"line {word}." for word in words)]
    saved = FORMS[form]("".join(f"{line}\n" for line in lines))
    cuts = data.draw(st.lists(st.integers(len(FORMS[form](start)), len(saved)), max_size=5))
    with tempfile.TemporaryDirectory() as folder:
        watcher = Watcher(path := Path(folder, "app.log"), encoding=STATED.get(form, ""))
        for cut in [*sorted(cuts), len(saved)]:
            path.write_bytes(saved[:cut])
            watcher.run()
    assert (watcher.lines, watcher.losses) == (lines, [])


@pytest.mark.parametrize("form", FORMS)
def test_blocks_may_end_inside_a_character(form):
    text = "".join(f"line {number} 😀😀😀上\n" for number in range(BLOCK // 8))
    blocks = stream_blocks(io.BytesIO(FORMS[form](text)).read, "", STATED.get(form, ""))
    assert b"".join(blocks).decode().splitlines() == text.splitlines()


def test_an_archive_is_not_read_as_text(folder):
    with zipfile.ZipFile(folder.path / "logs.zip", "w") as archive:
        archive.writestr("build.txt", TEXT)
    for command in (["logs", "group"], ["ci", "diagnose", "--log"]):
        assert "it holds zip data, not text; unpack it" in folder.reach(*command, "logs.zip").everything
        assert "it holds gzip data" in folder.reach(*command, "-", stdin=gzip.compress(b"a\n")).everything
    outcome = folder.reach("recipe", "run", "log-inspect", "--var", "paths=logs.zip")
    assert (outcome.code, "it holds zip data" in outcome.everything) == (1, True)
