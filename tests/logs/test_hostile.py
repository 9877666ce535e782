"""Bombs and megabyte-long lines, through the real commands, in little memory and time."""

import bz2
import gzip
import lzma
import resource
import struct
import zlib

import pytest

from tests.delivery.support import send
from tests.fakes.chat import SERVICES
from tests.fakes.hacker_news import FakeHackerNews

MB = 2**20
COMMANDS = {
    "group": lambda name: ("logs", "group", name, "--per-line"),
    "inspect": lambda name: ("recipe", "run", "log-inspect", "--var", f"paths={name}"),
    "diagnose": lambda name: ("ci", "diagnose", "--log", name),
}
# A start, and what is repeated after it: each is what some regular expression looks for, and never completes.
SHAPES = [
    *(("", unit) for unit in ("a", "1", " ", "\t", "A", "a.", "a/", "a ", "1 ", "1,", "1:", "1.", "-.@", "a@", "é")),
    *(
        ("", unit)
        for unit in ("[", "[a] ", '"', "'a ", "`", "\\", "a=", 'a="', "a=b ", "<*> ", "| ", "$", "AE", "Error.")
    ),
    *(
        ("", unit)
        for unit in ("\x1b[", "\x1b]", "#033[1", "\r", "section_start:1:a[", "##[er", "ROR -.", "a. > ", "a::")
    ),
    *(
        ("", unit)
        for unit in ("GET /", "exit ", "status=", "HTTP/1", '] "', '1 200 1 "', "user ", "http://", "0 failed ")
    ),
    *(("\tat ", unit) for unit in ("a.b(", "a ", "a:1")),
    *(("2026-03-01 10:00:00 ", unit) for unit in ("|  Dec", "[[1", "$a.", "- a ", "ERROR ", "a[1] ")),
    *(("{", unit) for unit in ('"a":{', '"a":"b",', '"a')),
    ('{"a":', "["),
    ('{"log":"', "\\t"),
    ('  File "', "a"),
    ("goroutine 1 ", "["),
    ("E, [2026-03-01T10:00:00.1 #7] ERROR -- ", "a:"),
    ('status=200 "level":50 ', "xit "),
    ("FAILED ", "a::b "),
    ("Mar  1 10:00:00", " "),
    *(
        ("", unit)
        for unit in (":1:in `a", " #1 ", ',LOG,00000,"', "\t 1", "  a/b:1", "\u0301\u0316", "\ta: ", "a (PID 1")
    ),
    ('{"level":1,"msg":"', 'level\\":'),
    ("E0301 10:00:00.1 7 a.go:1] ", '"a\\'),
    ("#Fields: sc-status ", '"a '),
    ("<testsuite>", "<testcase "),
]


CAPS = {resource.RLIMIT_DATA: 600 * MB, resource.RLIMIT_CPU: 40}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_megabyte_long_line_of_any_shape(folder, command):
    with (folder.path / "a.log").open("w", newline="") as file:
        for start, unit in SHAPES:
            # Lines are cut at several lengths on their way, and are also read as the neighbours of a frame.
            for size in (490, 1400, 15_000, MB - 1000):
                file.write(f"{start}{unit * (size // len(unit.encode()))}!\n\tat a.B.c(B.java:1)\n")
        file.write("INFO ready\nFATAL the last line\n")
    outcome = folder.reach(*COMMANDS[command]("a.log"), *["--var=limit=999"] * (command == "inspect"), limits=CAPS)
    assert outcome.code == 0, outcome.err
    assert outcome.out.count("\n") == 8 * len(SHAPES) + 2 if command == "group" else "the last line" in outcome.out


@pytest.mark.parametrize(
    ("command", "suffix", "pack", "unit"),
    [
        ("group", "gz", gzip.compress, b"\n"),
        ("group", "xz", lzma.compress, b"\0"),
        ("inspect", "bz2", bz2.compress, b"\n"),
        ("inspect", "gz", gzip.compress, b"\0"),
        ("diagnose", "xz", lzma.compress, b"error\n"),
        ("diagnose", "gz", gzip.compress, b"a"),
    ],
)
def test_a_bomb_is_refused(folder, command, suffix, pack, unit):
    folder.write({f"bomb.{suffix}": pack(unit * 8 * MB) * 2000})
    outcome = folder.reach(*COMMANDS[command](f"bomb.{suffix}"), limits=CAPS)
    assert (outcome.code, "it unpacks to more than 500 times its size" in outcome.everything) == (1, True)


def test_an_xz_file_that_asks_for_gigabytes(folder):
    packed = lzma.compress(b"hello\n")
    header = packed[12:16] + bytes([40]) + packed[17:20]  # The first block's, with the largest dictionary.
    folder.write({"a.xz": packed[:12] + header + struct.pack("<I", zlib.crc32(header)) + packed[24:]})
    assert "it needs too much memory" in folder.reach("logs", "group", "a.xz", limits=CAPS).err


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["wecom", "mattermost"])
def test_a_report_with_long_lines_of_any_shape(folder, serve, kind):
    units = ["@", "<", "&a", "&#", "_", "a_", "*", "**a ", "`", "\\", "]", "[", "[a](", "1", " ", "http://a", "|", "- "]
    body = "\n\n".join(f"x{unit * (MB // len(units) // len(unit))}" for unit in units)
    outcome = send(folder, body, "--to", f"{kind}={serve(SERVICES[kind]()).hook}", "--dry-run", limits=CAPS)
    assert outcome.code == 0, outcome.err


@pytest.mark.slow
def test_a_story_with_a_megabyte_of_markup(folder, serve):
    news = serve(FakeHackerNews())
    for number, unit in zip(news.top, ["<a ", "<p", "&#", "&a", "["], strict=False):
        news.items[number] |= dict.fromkeys(("title", "text"), unit * (MB // len(unit)))
    outcome = folder.reach("recipe", "run", "hn-digest", "--var", f"api_url={news.api_url}", limits=CAPS)
    assert (outcome.code, len(outcome.out) < 10_000) == (0, True), outcome.err
