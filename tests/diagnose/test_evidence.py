"""From a raw log to its evidence. The logs here are made up, in the shapes that the tools print."""

import gzip
import io
import string
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_ci.diagnose.evidence import examine
from reach_ci.diagnose.excerpt import excerpt
from reach_ci.diagnose.runner_markup import split_tag, strip_markup
from reach_ci.logs.reading.lines import BLOCK, LONGEST_LINE
from reach_ci.logs.reading.streams import stream_blocks
from reach_ci.redaction.redactor import Redactor
from tests.support import github_token, made_up

TIME = "2031-05-06T07:08:09.1234567Z"
TOKEN = github_token()


def evidence_of(log, budget=8000):
    return examine([log.encode()], budget, Redactor())


def excerpt_of(log, budget=8000):
    return excerpt(evidence_of(log, budget).candidates, budget, Redactor())


def chatter(lines, word="Building"):
    return "".join(f"{word} part {number} of the shop\n" for number in range(lines))


DECORATIONS = [
    lambda text: text,
    lambda text: f"\x1b[31;1m{text}\x1b[0;m",
    lambda text: f"^[[31;1m{text}^[[0m",
    lambda text: f"\x1b]8;;https://example.com\x1b\\{text}\x1b]8;;\x07\x1b(B",
    lambda text: f" 10%\r 99%\r\x1b[2K{text}\r",
    lambda text: f"section_end:1:a\r\x1b[0K\x1b[0Ksection_start:2:b_c[collapsed=true]\r\x1b[0K{text}",
    lambda text: f"##[group]{text}",
    lambda text: f"{text}section_end:17:step_script\r\x1b[0K",
]
STAMPS = [
    lambda text: text,
    lambda text: f"{TIME} {text}",
    lambda text: f"[{TIME}] {text}",
    lambda text: f"unit\tRun tests\t{TIME} {text}",
    lambda text: f"{TIME} 01O {text}",
    lambda text: f"{TIME} 01E {text[: len(text) // 2]}\n{TIME} 01E+{text[len(text) // 2 :]}",
]


@given(
    st.lists(
        st.tuples(st.text(string.ascii_letters + " .:[]é", min_size=1, max_size=20), st.sampled_from(DECORATIONS)),
        max_size=8,
    ),
    st.sampled_from(STAMPS),
    st.integers(1, 5),
)
def test_markup_goes_and_the_text_stays_wherever_the_blocks_end(lines, stamp, size):
    raw = [line + b"\n" for text, decorate in lines for line in stamp(decorate(text)).encode().split(b"\n")]
    blocks = [b"".join(raw[at : at + size]) for at in range(0, len(raw), size)]
    stripped = b"".join(strip_markup(blocks)).decode().split("\n")[:-1]
    assert [split_tag(line)[1] for line in stripped] == [text for text, _ in lines]


@given(st.lists(st.binary(max_size=30) | st.sampled_from([b"\x1b[", b"\x1b]", b"\r", b"\n", TIME.encode()])))
def test_no_control_character_outlives_the_stripper(pieces):
    assert not set(b"".join(strip_markup([b"".join(pieces) + b"\n"]))) & (set(range(32)) - set(b"\t\n"))


PIECES = ["error: ", "FAILED a.py::b", "\n", "\n", TOKEN, " ", "x" * 300, "\u202e", "DB_PASSWORD=", "hunt", "…", "1"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=9), max_size=60), st.integers(1, 900))
def test_the_excerpt_fits_any_budget_and_shows_no_part_of_a_secret(pieces, budget):
    text = excerpt_of("".join(f" {piece} " if piece == TOKEN else piece for piece in pieces) + "\n", budget)
    assert len(Redactor().text(text)) <= budget
    assert TOKEN[:8] not in text
    assert TOKEN[-8:] not in text


def test_a_secret_is_masked_before_a_long_line_is_cut_and_after_a_split_one_is_joined():
    for padding in range(280, 340, 7):
        assert TOKEN[:7] not in excerpt_of(f"error: {'x' * padding} {TOKEN} {'y' * 900}\n")
    blocks = [f"{TIME} 01O error: {TOKEN[:12]}\n".encode(), f"{TIME} 01O+\x1b[1m{TOKEN[12:]}\n".encode()]
    assert examine(blocks, 100, Redactor()).candidates[0].text == "error: [REDACTED]"
    endless = io.BytesIO(f"{'x' * (LONGEST_LINE - 20)} {TOKEN} {'y' * BLOCK}".encode())
    assert TOKEN[:7] not in examine(stream_blocks(endless.read, ""), 1000, Redactor()).candidates[0].text


@pytest.mark.parametrize(
    ("output", "test", "file"),
    [
        (
            "tests/test_a.py:9: KeyError\nFAILED tests/test_a.py::test_b[x y] - KeyError",
            "tests/test_a.py::test_b[x y]",
            "tests/test_a.py:9",
        ),
        (
            'FAIL: test_b (shop.A.test_b)\n  File "/builds/g/p/shop/a.py", line 4, in b',
            "test_b (shop.A.test_b)",
            "shop/a.py:4",
        ),
        ("    cart_test.go:12: total = 3, want 4\n--- FAIL: TestTotal (0.00s)", "TestTotal", "cart_test.go:12"),
        ("test cart::sums ... FAILED\nthread 'cart::sums' panicked at src/cart.rs:8:5:", "cart::sums", "src/cart.rs:8"),
        (
            "  ● Cart adds\n    at x (node_modules/y/z.js:1:2)\n    at Object.f (src/cart.test.js:5:3)",
            "Cart adds",
            "src/cart.test.js:5",
        ),
        (
            "[ERROR] shop.CartTest.adds -- Time elapsed: 0.01 s <<< FAILURE!\n"
            "\tat org.junit.Assert.fail(Assert.java:89)\n\tat shop.CartTest.adds(CartTest.java:14)",
            "shop.CartTest.adds",
            "CartTest.java:14",
        ),
        ("#9 4.21 --- FAIL: TestBuild (1.00s)\n#9 4.21     b_test.go:3: no", "TestBuild", "b_test.go:3"),
        ("rspec ./spec/cart_spec.rb:7 # Cart adds", "./spec/cart_spec.rb:7 # Cart adds", "spec/cart_spec.rb:7"),
        ("old.c:1:2: warning: unused\ncart.c:3:9: error: 'n' undeclared", None, "cart.c:3"),
        ("=== RUN   TestA\n    a_test.go:2: error: as planned\n--- PASS: TestA\n--- FAIL: TestB", "TestB", None),
        ("warning: unused\n --> a.rs:1:2\n  |\nerror[E0308]: mismatched types\n --> b.rs:3:4", None, "b.rs:3"),
        ("src/cart.ts(4,1): error TS2322: no", None, "src/cart.ts:4"),
        ("[ERROR] /__w/shop/shop/src/Cart.java:[6,2] cannot find symbol", None, "src/Cart.java:6"),
        ("error: no answer from db.example.com:5432", None, None),
    ],
)
def test_the_failed_test_and_its_file_are_named_and_shown(output, test, file):
    log = chatter(400) + output + "\n" + chatter(400, "Removing")
    found = evidence_of(log)
    assert (found.tests, found.files) == ([test] if test else [], [file] if file else [])
    assert output.split("\n")[-1] in excerpt_of(log, 1000)


def github_step(command, output):
    return f"##[group]Run {command}\n\x1b[36;1m{command}\x1b[0m\nshell: bash\n##[endgroup]\n{output}"


def test_githubs_failed_step_is_found_though_others_are_noisier():
    noise = "".join(f"error: {made_up(9, string.ascii_lowercase)} is harmless\n" for _ in range(200))
    failure = (
        "##[group]Run of the mill\nPlease sort:\nsrc/a.js\n##[endgroup]\n##[error]Process completed with exit code 2.\n"
    )
    log = github_step("make deps", noise) + github_step("make lint", failure) + github_step("dump", noise)
    found = evidence_of(log)
    assert (found.steps, found.files) == (["Run make lint"], ["src/a.js"])
    assert "Please sort:\nsrc/a.js\n##[error]Process completed with exit code 2." in excerpt_of(log, 400)


def test_gitlabs_failed_step_is_the_last_command_of_the_script():
    def commands(*names):
        return "".join(f"\x1b[32;1m$ {name}\x1b[0;m\n" for name in names)

    script = 'Executing "step_script" stage of the job script\n' + commands("yarn", "yarn test") + "$ jest\nboom\n"
    verdict = "ERROR: Job failed: exit code 1\n"
    assert evidence_of(script + "Running after_script\n" + commands("tidy") + verdict).steps == ["yarn test"]
    assert evidence_of('Preparing the "docker" executor\nno image\n' + verdict).steps == [
        'Preparing the "docker" executor'
    ]


def test_a_repeated_error_does_not_crowd_out_a_single_one():
    loud = "".join(f"src/m{number}.c:1:1: error: unknown type name 'money'\n" for number in range(500))
    assert "fatal error: money.h" in excerpt_of(loud + "cc1: fatal error: money.h: No such file\n" + loud, 1000)


def test_the_signature_ignores_times_and_order_but_not_values():
    def signature(seconds, value, order=1):
        lines = [f"--- FAIL: TestA ({seconds}s)", f"  a_test.go:1: got {value} in /tmp/{made_up()}", "--- FAIL: TestB"]
        return evidence_of("\n".join([*lines[::order], f"ok shop/b {seconds}s", ""])).signature

    assert signature(0.1, 3) == signature(2.5, 3, order=-1) != signature(0.1, 4)


def test_a_huge_log_takes_bounded_memory_and_its_middle_is_not_lost():
    filler = "".join(f"test_error_{number} ... ok {'.' * 400}\n" for number in range(2000)).encode()
    cause = github_step("make", "ld: fatal: the disk is full\n").encode()
    verdict = b"the last words\n##[error]Process completed with exit code 2.\nPost job cleanup.\n"
    tracemalloc.start()
    try:
        found = examine([*[filler] * 15, cause, *[filler] * 15, verdict, *[filler] * 15], 2000, Redactor())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 30_000_000 < 45 * len(filler)
    assert found.steps == ["Run make"]
    assert all(text in excerpt(found.candidates, 2000, Redactor()) for text in ("disk is full", "the last words"))


def test_a_file_a_compressed_file_and_standard_input_give_one_excerpt(folder):
    log = (chatter(900) + "a.c:1:1: error: \xff no\n" + chatter(900)).encode("latin-1")
    folder.write({"job.log": log, "job.log.gz": gzip.compress(log)})
    reports = [
        folder.reach("ci", "diagnose", "--log", name, "--var", "budget=500", "--format=json", stdin=log).json["report"]
        for name in ("job.log", "job.log.gz", "-")
    ]
    [text] = {report["data"]["excerpt"] for report in reports}
    assert ("a.c:1:1: error" in text, len(text) <= 500) == (True, True)
    assert "No model took part" in reports[0]["markdown"]


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        ([], 2, "--log FILE"),
        (["--log", "absent.log"], 2, "absent.log"),
        (["--log", "-"], 1, "standard input is empty"),
        (["--log", "fine.log", "--var", "budget=0"], 1, "the budget is 0"),
        (["--log", "fine.log"], 0, "No error was recognised in fine.log"),
    ],
)
def test_what_is_said_when_there_is_no_failure_to_read(folder, arguments, code, said):
    folder.write({"fine.log": "3 passed, 0 failed\n"})
    outcome = folder.reach("ci", "diagnose", *arguments)
    assert (outcome.code, said in outcome.everything) == (code, True), outcome.everything


def test_nothing_is_blamed_in_a_log_whose_end_the_runner_dropped(folder):
    start = 'Executing "step_script" stage\n$ make\nsrc/cache.py:3: error: no cache yet\n' + chatter(300)
    notice = "\n\x1b[33;1mJob's log exceeded limit of 4194304 bytes.\nJob execution will continue.\x1b[0;m\n"
    folder.write({"job.log": (start + notice).encode()})
    report = folder.reach("ci", "diagnose", "--log", "job.log", "--format", "json").json["report"]
    assert report["title"] == "The end of job.log is lost"
    assert "output_limit" in report["markdown"].replace("\\", "")
    assert (report["data"]["steps"], report["data"]["files"]) == ([], [])
    assert evidence_of(notice + start).files == ["src/cache.py:3"]
