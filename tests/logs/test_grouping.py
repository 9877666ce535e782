"""Templates, formats and stack traces."""

import calendar
import gzip
import json
import random
import string
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_ci.logs.mining.classifier import MOST_CLUSTERS, OVERFLOW
from reach_ci.logs.mining.grouper import Grouper
from reach_ci.logs.mining.table import ClusterTable
from reach_ci.logs.parsing.timestamps import time_of
from reach_ci.redaction.redactor import Redactor
from tests.support import github_token, made_up


def kinds_of(*blocks, table=None):
    grouper = Grouper(ClusterTable() if table is None else table, Redactor())
    data = [block if isinstance(block, bytes) else block.encode() for block in blocks]
    return [kind for batch in grouper.batches(data) for kind in batch.kinds]


def events(*lines):
    kinds = kinds_of("".join(f"{line}\n" for line in lines))
    return Counter((kind.cluster.current.text, kind.level_and_code) for kind in kinds if kind)


def name(rng):
    return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 9)))


@pytest.mark.parametrize(
    "line",
    [
        "2026-03-01 10:00:00,123 ERROR [pool-1] com.shop.Mailer: %s",
        "2026-03-01 10:00:00,123 - mailer - ERROR - %s",
        "2026-03-01 10:00:00,123 - ERROR [Sender[id=1]/0:0:25:Mailer@77] - %s",
        "2026-03-01T10:00:00Z\terror\t%s",
        "2026/03/01 10:00:00 [error] %s",
        "[Sun Mar 01 10:00:00.123 2026] [core:error] [pid 7] %s",
        "[2026-03-01 10:00:00] production.ERROR: %s",
        "ERROR 2026-03-01 10:00:00 %s",
        "E, [2026-03-01T10:00:00.123456 #77] ERROR -- : %s",
        "E, [2026-03-01T10:00:00.123456 #77] ERROR -- Shop::Mailer: [7f3a-b2] [kim] %s",
        "E0301 10:00:00.123456    4321 mailer.go:77] %s",
        "Mar  1 10:00:00 alpha mailer[77]: error: %s",
        "<27>Mar  1 10:00:00 alpha mailer: %s",
        "2026-03-01T10:00:00.1+00:00 alpha mailer: ERROR %s",
        "2026-03-01T10:00:00Z INFO mailer: 2026-03-01 10:00:00 ERROR %s",
        "\x1b[2m2026-03-01T10:00:00Z\x1b[0m \x1b[31mERROR\x1b[0m %s\r",
        '{"level":50,"time":1772359200000,"msg":"%s","user":"kim"}',
        'web-1  | {"severity":"ERROR","message":"%s"}',
        '{"log":"2026-03-01 10:00:00 ERROR %s\\n","stream":"stderr"}',
        "2026-03-01T10:00:00.1Z stderr F ERROR %s",
        'time=2026-03-01T10:00:00Z level=error msg="%s" user=kim',
    ],
)
def test_the_header_is_no_part_of_the_template(line):
    assert events(line % "queue holds 17 letters") == {("queue holds <*> letters", "error"): 1}


def test_a_time_in_a_sentence_is_not_a_header():
    assert events("backup finished at 10:00:00 as planned") == {("backup finished at <*> as planned", ""): 1}


@pytest.mark.parametrize(
    "line",
    [
        b"2026-03-01T12:00:00.5+02:00 up",
        b'::1 - - [01/Mar/2026:05:00:00 -0500] "GET /2020-01-01T00:00:00Z HTTP/1.1" 200 1',
        b'{"msg":"due 2020-01-01T00:00:00Z","time":"2026-03-01T10:00:00Z"}',
        b'{"time":1772359200123}',
        b"=ERROR REPORT==== 1-Mar-2026::10:00:00.123456 ===",
    ],
)
def test_a_line_is_dated_by_its_own_time(line):
    assert time_of(line, 0) == calendar.timegm((2026, 3, 1, 10, 0, 0))


@pytest.mark.parametrize("line", [b"01/Jan/0000:00:00:00 +0100 a", b"02/28/9999 10:00:00 a", b"1000-01-01 00:00:00"])
def test_an_impossible_year_is_no_time(line):
    assert time_of(line, 0) is None


def test_a_date_with_no_year_is_not_in_the_future():
    now = calendar.timegm((2027, 1, 2, 0, 0, 0))
    assert 0 < now - time_of(b"Dec 31 10:00:00 alpha cron: ran", now) < 3 * 86_400


@pytest.mark.parametrize(
    "line",
    [
        '10.0.0.1 - kim [01/Mar/2026:10:00:00 +0000] "GET /a HTTP/1.1" %d 512 "-" "curl/8"',
        '{"level":"info","msg":"served","status":%d}',
        '{"level":30,"msg":"served","res":{"statusCode":%d}}',
        "2026-03-01 10:00:00 INFO request done status=%d in 500 ms",
        "2026-03-01 10:00:00 INFO GET /orders/7 %d 12ms",
    ],
)
def test_status_classes_are_counted_apart_within_one_template(line):
    found = events(*(line % status for status in (200, 201, 404, 200, 500, 503)))
    assert len({text for text, _ in found}) == 1
    assert {label: count for (_, label), count in found.items()} == {"info 2xx": 3, "warning 4xx": 1, "error 5xx": 2}


@given(st.lists(st.sampled_from(["200", "404", "503", "7", "", "2000", "500 status=200"]), min_size=1), st.data())
def test_each_line_of_a_later_block_gets_its_own_status(statuses, data):
    forms = st.sampled_from(["INFO served status=%s\n", "%s sent\n", "WARN slow status=%s\n"])
    lines = [
        form % status for status in (200, 404, 503) for form in ("INFO served status=%s\n", "WARN slow status=%s\n")
    ]
    lines = lines * 10
    later = [data.draw(forms) % status for status in statuses]
    codes = [kind.code for kind in kinds_of("".join(lines), "".join(later))[len(lines) :]]
    assert codes == [kinds_of(line)[0].code for line in later]


def test_a_coloured_status_is_counted_apart_too():
    lines = [f"GET /cart \x1b[{colour}m{status}\x1b[0m 5 ms" for colour, status in [(32, 200)] * 9 + [(31, 500)]]
    assert {label: count for (_, label), count in events(*lines).items()} == {"info 2xx": 9, "error 5xx": 1}


def test_exit_codes_and_levels_are_counted_apart():
    lines = [f"task 7 exited with code {code}" for code in (0, 0, 137)]
    lines += [f'{{"level":{level},"msg":"tick"}}' for level in (30, 50)]
    assert events(*lines) == {
        ("task <*> exited with code <*>", "info exit 0"): 2,
        ("task <*> exited with code <*>", "error exit 137"): 1,
        ("tick", "info"): 1,
        ("tick", "error"): 1,
    }


@pytest.mark.parametrize("line", ["finished with no error", "12 passed, 0 failed", "saved /var/log/error", "error=0"])
def test_a_healthy_line_is_no_error_for_naming_one(line):
    assert [label for _, label in events(line)] == [""]


def test_a_failed_outcome_is_not_just_another_value():
    lines = [f"INFO backup ended result={result}" for result in ("ok", "done", "fine", "good", "ok2", "failed")]
    assert sorted(events(*lines).values()) == [1, 5]


def test_opposites_stay_apart():
    verbs = ("started", "stopped", "failed", "restarted", "added", "dead")
    assert len(events(*(f"INFO the mail service has {verb}" for verb in verbs))) == len(verbs)


@given(st.integers(0, 10**6))
def test_names_hosts_and_paths_make_no_templates(seed):
    rng = random.Random(seed)
    forms = ["{} logged in from {}.example.net", "copied /srv/{}/{} for {}", "moved {} from {} into {} at last"]
    lines = [rng.choice(forms).format(name(rng), name(rng), name(rng)) for _ in range(120)]
    assert len({text for text, _ in events(*lines)}) == len(forms)


def test_a_short_option_tells_lines_apart_however_their_paths_vary():
    rng = random.Random(1)
    lines = [f"cc {option} /srv/{name(rng)}" for option in ("-o", "-g") for _ in range(50)]
    assert events(*lines) == {("cc -o <*>", ""): 50, ("cc -g <*>", ""): 50}


def test_a_long_trace_is_one_event_in_a_containers_log():
    lines = ["java.lang.Error: deep", *["\tat com.shop.Pool.take(Pool.java:41)"] * 150, "INFO ready"]
    assert len(events(*map(RUNTIMES["docker"], lines))) == 2


def test_a_failure_does_not_pass_for_a_name():
    lines = [f"sync of share {each} done" for each in ("kiwi", "plum", "lynx", "otter", "failed")]
    assert events(*lines) == {("sync of share <*> done", ""): 4, ("sync of share <*> done", "error"): 1}


TRACES = {
    "KeyError": """Traceback (most recent call last):
  File "/app/db.py", line 3, in load
    open(path)
OSError: gone

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "/app/main.py", line 9, in <module>
    rows[key]
    ~~~~^^^^^
KeyError: 'id'""",
    "ExceptionGroup": """  + Exception Group Traceback (most recent call last):
  |   File "/app/main.py", line 2, in <module>
  |     run()
  | ExceptionGroup: tasks (1 sub-exception)
  +-+---------------- 1 ----------------
    | OSError: gone
    +------------------------------------""",
    "IllegalStateException": """java.lang.IllegalStateException: pool is closed
\tat com.shop.Pool.take(Pool.java:41)
\tat com.shop.Main.main(Main.java:7)
Caused by: java.io.IOException: reset
\tat com.shop.Wire.read(Native Method)
\t... 2 more""",
    "index out of range": """panic: runtime error: index out of range [3] with length 2

goroutine 1 [running]:
main.pick(...)
\t/app/main.go:8
main.main()
\t/app/main.go:12 +0x1d

goroutine 6 [select]:
main.watch()
\t/app/watch.go:30 +0x5
exit status 2""",
    "TypeError": """/app/index.js:4
  cart.total();
       ^

TypeError: cart.total is not a function
    at pay (/app/index.js:4:8)
    at node:internal/main/run_main_module:28:49 {
  code: 'E_CART'
}

Node.js v22.1.0""",
    "MappingException": """com.shop.MappingException:
cart has no owner
(1) no such field
(2) no such getter
(3) Error in the setter
(4) no constructor
(5) no default
\tat com.shop.Carts.load(Carts.java:9)
\tSuppressed: java.io.IOException: cannot close
the stream
\t\tat com.shop.Wire.close(Wire.java:3)
Caused by: java.sql.SQLException: no table
Hint: make it

\tat com.shop.Db.run(Db.java:5)""",
    "InvalidOperationException": """Unhandled exception. System.InvalidOperationException: no till
 ---> System.IO.IOException: gone
for good
   at Shop.Till.Open() in /app/Till.cs:line 4
   --- End of inner exception stack trace ---
   at Shop.Program.Main()""",
    "IntegrityError": """Traceback (most recent call last):
  File "/app/db.py", line 3, in save
    run()
db.Violation: duplicate key
on two
more lines

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "/app/db.py", line 5, in save
    raise
db.IntegrityError: duplicate key
DETAIL:  Key (id)=(1) already exists.

[SQL: insert into carts
values (1)]
(Background on this error at: https://example.com/e)""",
    "IOError": """/app/cart.rb:3:in `load': cannot load (IOError)
Did you mean?  loads
\tfrom /app/cart.rb:9:in `<main>'
/app/cart.rb:2:in 'Integer': invalid value (ArgumentError)
\tfrom /app/cart.rb:9:in '<main>'""",
    "left == right": """thread 'main' panicked at src/main.rs:4:5:
assertion left == right failed
  left: 0
 right: 1
stack backtrace:
   0: shop::main
             at ./src/main.rs:4:5
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.""",
    "ArithmeticError": """** (ArithmeticError) bad argument in arithmetic expression
    (shop 0.1.0) lib/cart.ex:5: Shop.Cart.total/1
    (stdlib 5.0) gen_server.erl:1113: :gen_server.try_handle_call/4""",
    "attempt to index": """lua: cart.lua:2: attempt to index a nil value
stack traceback:
\tcart.lua:2: in main chunk
\t[C]: in ?""",
    "no ledger": """no ledger at cart.pl line 1.
\tmain::load(1) called at cart.pl line 2""",
}
RECORDS = [
    "fail: Shop.Till[0]\n      no paper",
    "Mar 01, 2026 10:00:00 AM shop.Till open\nSEVERE: no paper",
    "2026-03-01 10:00:00 UTC [7] ERROR:  no table\n2026-03-01 10:00:00 UTC [7] STATEMENT:  select\n\tfailed",
    "# Time: 260301 10:00:00\n# Query_time: 2.0\nselect\nerror;",
    "=CRASH REPORT==== 1-Mar-2026::10:00:00 ===\n  crasher:\n    exception exit: killed",
    "Till.exe Warning: 0 : low paper\n    ProcessId=7",
    "ERROR no sale:\n" + "\n".join(["for this reason"] * 25),
    "#Fields: sc-status cs-method\n500 GET",
    "#Fields: cs-method sc-status\nPUT 200",
    "\n".join(["INFO ready"] * 37),
]
RUNTIMES = {
    "none": str,
    "padded": "{:90}".format,
    "cri": "2026-03-01T10:00:00.1Z stderr F {}".format,
    "docker": lambda line: json.dumps({"log": f"{line}\n", "stream": "stderr"}, separators=(",", ":")),
}


@pytest.mark.parametrize(
    "line", ["INFO due  at 10:00:01", "INFO seen  at home (kim)", "ERROR BadError: no#012#011at a.B.c(B.java:1)"]
)
def test_a_line_that_ends_like_a_frame_is_its_own_event(line):
    assert len(events("INFO ready", line)) == 2


@pytest.mark.parametrize("exception", TRACES)
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_stack_trace_is_one_event(exception, runtime):
    lines = ["INFO ready", "ERROR order 7 was dropped", *TRACES[exception].split("\n")] * 2 + ["INFO ready"]
    found = events(*map(RUNTIMES[runtime], lines))
    assert found.pop(("ready", "info")) == 3
    [((text, label), count)] = found.items()
    assert (text.startswith("order <*> was dropped"), exception in text, label, count) == (True, True, "error", 2)


@given(st.lists(st.sampled_from([*TRACES.values(), "INFO ready", "WARN slow 7", "", *RECORDS]), max_size=8), st.data())
def test_where_blocks_end_makes_no_difference(parts, data):
    lines = "".join(f"{part}\n" for part in parts).splitlines(keepends=True)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(lines)), max_size=6)))
    blocks = ["".join(lines[start:end]) for start, end in zip([0, *cuts], [*cuts, len(lines)], strict=True)]
    whole, pieces = ([kind and kind.cluster.id for kind in kinds_of(*each)] for each in (["".join(lines)], blocks))
    assert whole == pieces
    assert len(whole) == len(lines)


PIECES = [b"\xff", b"\x1b[", b'{"msg":', b'"', b"[", b"]", b" ", b"\n", b"\r", b"=", b"10:00:00", b"ERROR", b"<3>"]
PIECES += [b"\tat a(b)", b'  File "a", line 1', b"goroutine 1 [a]:", b"status=500", b"9999-99-99 ", "错误".encode()]


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=5), max_size=40))
def test_any_bytes_give_one_answer_for_each_line(pieces):
    data = b"".join(pieces) + b"\n"
    kinds = kinds_of(data)
    assert len(kinds) == data.count(b"\n")
    assert kinds[0] or not data.startswith(b"ERROR")
    for line in data.split(b"\n"):
        time_of(line, 0)


@pytest.mark.parametrize("filler", ["x", "x ", "a.", "[", '"', "a=", "1 ", "\tat ", "-", "a/"])
def test_a_huge_line_is_cut(filler):
    [kind] = kinds_of(f"ERROR dump {filler * (1_000_000 // len(filler))}\n")
    assert kind.level == "error"
    assert len(kind.cluster.text) + len(kind.example) < 1000


def test_the_table_is_bounded_and_keeps_room_for_errors():
    rng, table = random.Random(1), ClusterTable()
    noise = "".join(f"{name(rng)}x {name(rng)}x\n" for _ in range(MOST_CLUSTERS + 500))
    kinds = kinds_of(noise + "ERROR the disk is gone\n", table=table)
    assert len(table) <= MOST_CLUSTERS + 1
    assert [kind.cluster.text for kind in kinds[-2:]] == [OVERFLOW, "the disk is gone"]


def test_the_command_lists_templates_and_ids(folder):
    text = f"INFO took 1 ms\nINFO took 22 ms\n\n{TRACES['KeyError']}\nINFO took 3 ms"
    folder.write({"a.log.gz": gzip.compress(text.encode())})
    ids = folder.reach("logs", "group", "a.log.gz", "-", "--per-line", stdin=b"INFO took 4 ms\n").out.split("\n")[:-1]
    assert len(ids) == text.count("\n") + 2
    assert sorted(Counter(ids).values()) == [5, 12]
    assert folder.reach("logs", "group", "a.log.gz").out.startswith(f"{ids[0]}  3  took <*> ms\n")
    assert folder.reach("logs", "group", "missing.log").code == 2


def test_the_command_shows_no_secret(folder):
    token, row = github_token(), made_up(64)
    folder.write({"a.log": f"ERROR {'pad ' * 95}refused {token}\n-----BEGIN PRIVATE" + f" KEY-----\n{row}\n"})
    out = folder.reach("logs", "group", "a.log", "--format", "json").out
    assert len(json.loads(out)) == 3
    assert token[:9] not in out
    assert row[:9] not in out
