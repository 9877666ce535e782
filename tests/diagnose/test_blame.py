"""Only what failed is blamed. The logs here are made up, in the shapes that the tools print."""

import json
import string

import pytest

from reach_ci.diagnose.evidence import examine
from reach_ci.redaction.redactor import Redactor
from tests.diagnose.test_evidence import TIME, TOKEN, chatter, evidence_of, excerpt_of
from tests.support import made_up

NOISE = "net/wire.py:3: error: timeout"


@pytest.mark.parametrize(
    ("log", "tests", "files"),
    [
        ("t.py::a[an ERROR b] PASSED\nt.py::a[x] FAILED y] PASSED\nt.py::b[x y] FAILED [ 9%]", ["t.py::b[x y]"], []),
        (f"t.py::a ERROR:root:slow\n{NOISE}\nPASSED\nt.py::b adding\nFAILED", ["t.py::b"], []),
        (f"=== PASSES ===\n{NOISE}\n=== short summary ===\nFAILED t.py::b - no", ["t.py::b"], ["t.py"]),
        (
            "FAILED t.py::a[x - y] - no [1] - 2\nFAILED t.py::b[[1] - z]",
            ["t.py::a[x - y]", "t.py::b[[1] - z]"],
            ["t.py"],
        ),
        (f"test_a (m.A) ... {NOISE}\n{NOISE}\nok\ntest_b (m.A) ... sum\nFAIL", ["test_b (m.A)"], []),
        (f"test a ... ERROR shop::db slow\nERROR shop::db slow\n{NOISE}\nok\ntest b ... FAILED", ["b"], []),
        ("TRY 1 FAIL [ 1s] shop a\nTRY 2 PASS [ 1s] shop a\nFAIL [ 1s] shop b", ["shop b"], []),
        (
            "PASS a.test.js\n  console.error\n    Error: slow\n      at a.test.js:9:3\nFAIL b.test.js",
            ["b.test.js"],
            ["b.test.js"],
        ),
        (
            "  console.error\n    Error: slow\n      at a.test.js:9:3\nPASS a.test.js\nFAIL b.test.js",
            ["b.test.js"],
            ["b.test.js"],
        ),
        (
            "  ● Console\n    console.error\n      Error: slow\n        at n.js:9:3\n  ● adds\n      at a.js:2:1",
            ["adds"],
            ["a.js:2"],
        ),
        ("Error: slow\n    at n.js:9:3\n✖ adds (1ms)\n    at a.js:2:1\n\u2139 duration_ms 5", ["adds"], ["a.js:2"]),
        ("# Error: slow\n#   at n.js:9:3\nnot ok 1 - adds\n    a.js:2:1\n# duration_ms 5", ["adds"], ["a.js:2"]),
        ("# Error: no\n#   at n.js:9:3\nnot ok 1 - a.test.js\n# duration_ms 5", ["a.test.js"], ["n.js:9"]),
        ('<testsuite><testcase name="later"><skipped type="todo"/><failure/></testcase></testsuite>', [], []),
        (f"stderr | a.ts > waits\n{NOISE}\n ✓ a.ts (1)\n FAIL  b.ts > adds", ["b.ts > adds"], []),
        (f"  ✔ a\n{NOISE}\n  ✔ b\n  1 failing\n  1) cart\n     adds:\n  at c.js:2:1", ["cart adds"], ["c.js:2"]),
        (
            "panic: test timed out\n\trunning tests:\n\t\tTestA (1s)\n\t/opt/go/src/time/sleep.go:2\n\t/b/a_test.go:4",
            ["TestA"],
            ["/b/a_test.go:4"],
        ),
        ("Error: no\n  at /srv/shop/lib/a.js:2:1\n  at lib/a.js:2:1", [], ["lib/a.js:2"]),
        (f"=== RUN TestV2Api\n{NOISE}\n--- PASS: TestV2Api (0s)\n--- FAIL: B (0s)", ["B"], []),
        (f"=== RUN TestV2Api\n{NOISE}\n=== RUN B\n--- FAIL: B (0s)\n--- PASS: TestV2Api (0s)\nFAIL", ["B"], []),
        (f"=== RUN TestA\n{NOISE}\nFAIL\tshop\t1s\nFAIL", [], ["net/wire.py:3"]),
        ("t/a.py::a\nt/b.py::b\n[gw1] [ 9%] FAILED t/b.py::b", ["t/b.py::b"], []),
        (f"✓ bundled\n{NOISE}\n✓ cleaned", [], ["net/wire.py:3"]),
        (
            f"=== RUN A\n=== RUN B\n  b_test.go:2: no\n=== NAME A\n{NOISE}\n--- FAIL: B (0s)\n--- PASS: A (0s)",
            ["B"],
            ["b_test.go:2"],
        ),
        (
            f"Wire > waits() STANDARD_ERROR\n    {NOISE}\nCart > adds() FAILED\n    AssertionError at Cart.kt:7",
            ["Cart > adds()"],
            ["Cart.kt:7"],
        ),
        ("w: src/A.kt: (1, 2): unused\ne: src/B.kt: (3, 4): Type mismatch\nw: src/C.kt:5:6 unused", [], ["src/B.kt:3"]),
        (
            "╷\n│ Warning: Old\n│ \n│   on a.tf line 2:\n│ It failed.\n╵\n╷\n│ Error: No\n│   on m/b.tf line 4:\n╵",
            [],
            ["m/b.tf:4"],
        ),
        ("Warning: Old\n\n  with a.b,\n  on a.tf line 2:\n\nError: No\n\n  on b.tf line 4, in x:", [], ["b.tf:4"]),
        (
            "  1) test adds two (Shop.CartTest)\n  test/cart_test.exs:7\n  (elixir 1.17.2) lib/enum.ex:9: Enum.a/2",
            ["adds two (Shop.CartTest)"],
            ["test/cart_test.exs:7"],
        ),
        (
            "  1) Skipped:\nA#test_later [x]:\n"
            "  2) Failure:\nCart#test_adds [test/cart.rb:7]:\nError:\nB::c d#test_01_e f:",
            ["Cart#test_adds", "B::c d#test_01_e f"],
            ["test/cart.rb:7"],
        ),
        (" FAIL Cart#test_adds (0.01s)\nERROR Cart#test_pays (0.02s)", ["Cart#test_adds", "Cart#test_pays"], []),
        (
            f"Test Case 'A.waits' started.\n{NOISE}\nTest Case 'A.waits' passed (1 seconds).\n"
            "Test Case '-[A adds]' started.\nT/A.swift:7: error: -[A adds] : no\n"
            "Test Case '-[A adds]' failed (0 seconds).",
            ["-[A adds]"],
            ["T/A.swift:7"],
        ),
        ("✘ Test adds() failed after 0.1 seconds.\n✘ Test run with 2 tests failed after 1 seconds.", ["adds()"], []),
        (
            "[info] WireSpec:\n[info] - should log ERROR at Wire.scala:3\n[info] CartSpec:\n[info] A cart\n"
            "[info] - should add *** FAILED *** (2 milliseconds)\n[info]   3 did not equal 4 (CartSpec.scala:7)",
            ["CartSpec: should add"],
            ["CartSpec.scala:7"],
        ),
        (
            f"FAIL: //net:wire (Exit 1) (see /o/testlogs/net/wire/test.log)\n{'=' * 20} Test output for //net:wire:\n"
            f"{NOISE}\n--- FAIL: TestWaits (0s)\n{'=' * 80}\nFAIL: //shop:cart (see /o/testlogs/shop/cart/test.log)\n"
            f"{'=' * 20} Test output for //shop:cart:\n"
            f"/o/cart.runfiles/_main/shop/cart.py:7: AssertionError\n{'=' * 80}\n"
            "//net:wire    FLAKY, failed in 1 out of 2 in 1.0s\n//shop:cart    FAILED in 0.1s\n"
            "  /o/testlogs/shop/cart/test.log\n//shop:pay    TIMEOUT in 60.0s\n//shop:error    NO STATUS",
            ["//shop:cart", "//shop:pay"],
            ["shop/cart.py:7"],
        ),
        ("ERROR: /builds/g/p/shop/BUILD:3:8: Linking failed\n//shop:cart    FAILED TO BUILD", [], ["shop/BUILD:3"]),
        (
            "  Failed Adds (2,3) [< 1 ms]\n  at Microsoft.Assert.Equal() in /_/src/Assert.cs:line 9\n"
            "  at Shop.Adds() in T/Cart.cs:line 7\n  Failed Shop.Pays [1 m 2 s]",
            ["Adds (2,3)", "Shop.Pays"],
            ["T/Cart.cs:7"],
        ),
        ("  \u00d7 adds 3ms\n  \u00d7 pays 1ms\n FAIL  c.ts > adds", ["pays", "c.ts > adds"], []),
        ("  \u2715 adds (3 ms)\n  \u25cf cart \u203a adds", ["cart \u203a adds"], []),
        ("[09:10] INFO net/wire.go:3 sent\n2031/05/06 07:08:09 --- FAIL: TestA (1s)", ["TestA"], []),
        ("In file included from a.h:1,\n        from a.c:2:\nb.h:3:1: error: no\n/var/log/make.log", [], ["b.h:3"]),
        ("src\\cart.h(52): error C2143: syntax error\n  self.add(3)", [], ["src/cart.h:52"]),
        ("a.c:3:1: error: 'DEBUG' undeclared", [], ["a.c:3"]),
        ("would reformat shop/cart.py\n1 file would be reformatted", [], ["shop/cart.py"]),
    ],
)
def test_what_passed_or_only_warned_is_not_blamed(log, tests, files):
    found = evidence_of(f"{log}\n")
    assert (found.tests, found.files) == (tests, files)


@pytest.mark.parametrize(
    ("warning", "error", "blamed"),
    [
        ("[warn] src/Old.scala:2:3: is deprecated", "[error] src/New.scala:7:5: not found: rate", "src/New.scala:7"),
        ("Old.cs(2,3): warning CS0168: unused", "New.cs(7,5): error CS0103: no rate", "New.cs:7"),
        ("  info \u2022 Unused \u2022 old.dart:2:3", " error \u2022 No rate \u2022 new.dart:7:5", "new.dart:7"),
        ("warning: unused\n  lib/old.ex:2: Old.f/0", "** (CompileError) lib/new.ex:7: no rate/0", "lib/new.ex:7"),
        ("CMake Warning at old.cmake:2 (message):\n  Old", "CMake Error at new.cmake:7 (rate):", "new.cmake:7"),
        ("/b/old.js\n  2:3  warning  Unused", "/b/new.js\n  1:1  warning  Old\n  7:5  error  No rate", "/b/new.js"),
        ("  old.py:2:3 - warning: unused", "  new.py:7:5 - error: no rate", "new.py:7"),
        ("PHP Deprecated:  x in old.php on line 2", "PHP Parse error:  rate in new.php on line 7", "new.php:7"),
        (
            'File "old.ml", line 2, characters 4-5:\n2 | let x\n        ^\nWarning 26 [unused-var]: unused',
            'File "new.ml", line 7, characters 4-8:\nError: Unbound value rate',
            "new.ml:7",
        ),
        ("[WARNING]: old.yml:2", "ERROR! no rate\nThe error appears to be in 'new.yml': line 7, column 5", "new.yml:7"),
        ("w: Old.kt:2:3 unused", "startup failed:\nNew.groovy: 7: unable to resolve rate", "New.groovy:7"),
        ("w: Old.kt:2:3 unused", "Build file 'new.gradle' line: 7\n* What went wrong:\nNo rate()", "new.gradle:7"),
    ],
)
def test_among_many_warnings_only_the_error_is_blamed(warning, error, blamed):
    warnings = f"{warning}\n" * 40
    log = f"{warnings}{error}\n{warnings}"
    assert evidence_of(log).files == [blamed]
    assert "rate" in excerpt_of(log, 400)


def test_steps_are_found_in_what_gh_prints():
    rows = ["\ufeff" + f"{TIME} ##[group]Run make", f"{TIME} ##[endgroup]"]
    rows.append(f"{TIME} ##[error]Process completed with exit code 2.")
    assert evidence_of("".join(f"build\tMake\t{row}\n" for row in rows)).steps == ["Run make"]


def test_warnings_are_blamed_where_they_fail_the_job():
    log = "/b/old.js\n  2:3  warning  Unused\nESLint found too many warnings (maximum: 0).\n"
    assert evidence_of(log).files == ["/b/old.js"]


def test_what_a_failed_test_logged_does_not_crowd_out_the_next_failure():
    logged = "".join(f"ERROR root:a.py:1 {made_up(9, string.ascii_lowercase)} is slow\n" for _ in range(99))
    log = f"--- Captured log call ---\n{logged}___ b ___\nE   KeyError: 'rate'\n--- Captured log call ---\n{logged}"
    assert "KeyError: 'rate'" in excerpt_of(log, 400)


def test_kotlins_error_is_found_in_the_middle_of_a_huge_log():
    filler = f"{'.' * 999}\n".encode() * 1000
    blocks = [filler, b"e: src/Fare.kt:3:4 Unresolved reference: rate\n", *[filler] * 4, b"BUILD FAILED\n"]
    assert examine(blocks, 1000, Redactor()).files == ["src/Fare.kt:3"]


def go_event(action, test="", output=""):
    fields = {"Time": TIME, "Action": action, "Package": "shop", "Test": test, "Output": output}
    return f"{TIME} {json.dumps({key: value for key, value in fields.items() if value}, separators=(',', ':'))}\n"


def test_go_events_are_decoded_and_a_secret_split_between_two_is_masked():
    events = [
        ("output", "TestSum", f"    sum_test.go:7: <got> {TOKEN[:12]}"),
        ("output", "TestRetry", "    retry_test.go:18: error: timeout\n"),
        ("output", "TestSum", f"{TOKEN[12:]}\n--- FAIL: TestSum (0.00s)\n"),
        ("pass", "TestRetry"),
        ("fail", "TestSum"),
        ("output", "TestHang", "panic: test timed out\n"),
        ("fail",),
    ]
    log = "".join(go_event(*event) for event in events) + '{"Action":"deploy"}\n'
    assert (evidence_of(log).tests, evidence_of(log).files) == (["TestSum"], ["sum_test.go:7"])
    assert excerpt_of(log).split("\n") == [
        "    sum_test.go:7: <got> [REDACTED]",
        "--- FAIL: TestSum (0.00s)",
        "panic: test timed out",
        '{"Action":"deploy"}',
    ]


def terraform_diagnostic(severity, file, detail):
    place = {"range": {"filename": file, "start": {"line": 4}}, "snippet": {"code": "size = 0", "start_line": 4}}
    return {"severity": severity, "summary": "Bad size", "detail": detail} | place


@pytest.mark.parametrize("command", ["apply", "validate"])
@pytest.mark.parametrize("lines_to_a_block", [1, 1000])
def test_terraforms_json_reads_as_its_text(command, lines_to_a_block):
    said = [
        terraform_diagnostic("warning", "old.tf", "It failed once.\nERROR"),
        terraform_diagnostic("error", "db/main.tf", f'Size "0" is < 1\n{TOKEN}'),
    ]
    events = [{"@level": each["severity"], "@module": "terraform.ui", "diagnostic": each} for each in said]
    printed = {
        "apply": "\n".join(json.dumps(event, separators=(",", ":")) for event in events),
        "validate": json.dumps({"format_version": "1.0", "valid": False, "diagnostics": said}, indent=2),
    }[command]
    run = '{"@level":"info","@message":"  \\"sizes\\"... fail","@module":"tofu.ui","type":"test_run"}'
    other = '{"@level":"error","@message":"sealed","@module":"core","error":"no key"}'
    lines = f"{printed}\n{run}\n{other}\n{{\n".encode().splitlines(keepends=True)
    blocks = [b"".join(lines[at : at + lines_to_a_block]) for at in range(0, len(lines), lines_to_a_block)]
    found = examine(blocks, 8000, Redactor())
    shown = "\n".join(each.text for each in sorted(found.candidates))
    assert (found.tests, found.files) == (["sizes"], ["db/main.tf:4"])
    assert 'Size "0" is < 1' in shown and shown.endswith(f"{other}\n{{") and TOKEN not in shown


PASSED = f'<testcase classname="Wire" name="waits"><system-err>{NOISE}</system-err></testcase>'
FLAKY = f'<testcase classname="Wire" name="retries"><flakyFailure>{NOISE}</flakyFailure></testcase>'
FAILED = '<testcase classname="Cart" name="adds"><failure message="3 &lt; 4">at Cart.kt:7</failure></testcase>'


def test_a_junit_report_on_one_endless_line(folder):
    report = f'<?xml version="1.0"?><testsuites><testsuite>{PASSED * 15_000}{FAILED}{FLAKY}</testsuite></testsuites>'
    folder.write({"report.xml": report})
    data = folder.reach("ci", "diagnose", "--log", "report.xml", "--format", "json").json["report"]["data"]
    assert (data["tests"], data["files"]) == (["Cart.adds"], ["Cart.kt:7"])
    assert data["excerpt"] == "Failed test: Cart.adds\n3 < 4\nat Cart.kt:7\n15,002 tests, 1 failed"


def test_a_junit_report_in_a_log_and_one_with_no_failure():
    assert evidence_of(f"{chatter(3)}<testsuite>\n{PASSED}\n{FAILED}\n</testsuite>\n{chatter(3)}").tests == [
        "Cart.adds"
    ]
    assert not evidence_of(f"<testsuite>{PASSED}</testsuite>\n").shows_failure


@pytest.mark.parametrize("rest", ["", "<testcase name='&bomb;'/></testsuite>\n"])
def test_a_damaged_junit_report_says_so_and_keeps_what_it_had(rest):
    log = f'<!DOCTYPE a [<!ENTITY bomb "x">]>\n<testsuite>\n{FAILED}\n{rest}'
    assert evidence_of(log).tests == ["Cart.adds"]
    assert "damaged or cut" in excerpt_of(log)


def test_a_junit_report_whose_lines_end_in_carriage_returns(folder):
    failed = FAILED.replace("at Cart", "no\rat Cart")
    folder.write({"report.xml": f'<?xml version="1.0"?>\r<testsuite>{failed}{PASSED}\r</testsuite>\r'.encode()})
    data = folder.reach("ci", "diagnose", "--log", "report.xml", "--format", "json").json["report"]["data"]
    assert (data["tests"], data["files"]) == (["Cart.adds"], ["Cart.kt:7"])
