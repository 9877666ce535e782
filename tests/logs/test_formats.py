"""What common programs print. The samples are made up, in the shapes that their manuals give."""

import json
import unicodedata

import msgspec
import pytest

from reach_ci.core.checkpoints import Checkpoints
from tests.logs.support import HOUR, stamped
from tests.logs.test_grouping import RUNTIMES, TRACES, events, kinds_of

POSTGRES = "2026-03-01 10:00:00.123 UTC [77] shop@carts "
REDIS = "7:M 01 Mar 2026 10:00:00.123 "
NGINX = "2026/03/01 10:00:00 [error] 7#7: *4 "
HAPROXY = "Mar  1 10:00:00 edge haproxy[7]: "


def levels(text):
    return [kind.level for kind in kinds_of(f"{text}\n") if kind]


@pytest.mark.parametrize(
    ("record", "values"),
    [
        ('{"s":"%s","c":"NETWORK","msg":"tick"}', "I W E F"),
        ('{"@level":"%s","@message":"tick"}', "info warn error fatal"),
        ('{"@l":"%s","@mt":"tick"}', "Information Warning Error Fatal"),
        ('{"log":{"level":"%s"},"message":"tick"}', "info warn error fatal"),
        ('{"SeverityText":"%s","Body":"tick"}', "INFO2 WARN ERROR3 FATAL"),
        ('{"severity":"%s","jsonPayload":{"message":"tick"}}', "NOTICE WARNING ERROR EMERGENCY"),
        ('{"record":{"level":{"name":"%s","no":1},"message":"tick"}}', "SUCCESS WARNING ERROR CRITICAL"),
        ('{"type":"log","tags":["%s","plugins"],"message":"tick"}', "info warning error fatal"),
        ('{"level":"%s","msg":"tick","player":{"level":2}}', "info warn error fatal"),
        ('{"player":{"level":2},"level":%s,"msg":"tick"}', "30 40 50 60"),
        ('{"levelno":%s,"msg":"tick"}', "20 30 40 50"),
        ('{"level":%s,"lineno":4,"msg":"tick"}', "20 30 40 50"),
        ('{"level":%s,"channel":"app","message":"tick"}', "250 300 400 550"),
        ('{"severity":%s,"message":"tick"}', "300 400 500 600"),
        ('{"level_value":%s,"message":"tick"}', "20000 30000 40000 50000"),
        ('{"severity_number":%s,"body":"tick"}', "9 13 17 21"),
        ('{"reqId":"a","level":%s,"message":"tick"}', "1 2 3 4"),
        ('{"LogLevel":%s,"Message":"tick"}', "2 3 4 5"),
        ('{"Level":%s,"ProviderName":"Disk","Message":"tick"}', "4 3 2 1"),
        ('{"level":%s,"short_message":"tick"}', "6 4 3 2"),
        ('{"PRIORITY":"%s","__CURSOR":"s","MESSAGE":"tick"}', "6 4 3 2"),
        ("level=%s msg=tick", "30 40 50 60"),
        ('2026-03-01T10:00:00Z INFO shop: {"level":%s,"msg":"tick"}', "30 40 50 60"),
        ("2026-03-01 10:00:00 UTC [7]: user=kim db=shop app psql %s:  tick", "LOG WARNING ERROR PANIC"),
        ('2026-03-01 10:00:00.1 UTC,"kim",,7,,a.b,1,,,,0,%s,00000,"tick",,,', "LOG WARNING ERROR FATAL"),
        ("%s: Shop.Till[0]\n      => RequestPath:/failed\n      tick", "info warn fail crit"),
        ('%s0301 10:00:00.123456 7 a.go:1] "tick"', "I W E F"),
        ('Mar  1 10:00:00 n1 kubelet[7]: %s0301 10:00:00.123456 7 a.go:1] "tick"', "I W E F"),
        ('2026-03-01T10:00:00Z INFO kubelet: %s0301 10:00:00.123456 7 a.go:1] "tick"', "I W E F"),
        ("[%s 260301 10:00:00 web:7] tick", "I W E C"),
        ("[%s 2026-03-01 10:00:00.123 ServerApp] tick", "I W E C"),
        ("%s20260301 10:00:00.123456    77 till.cc:1] tick", "I W E F"),
        ("%s260301 10:00:00.123456 7 server/a.go:1 tick", "I W E F"),
        ("2026-03-01 10:00:00.123456 %s | tick", "I W E C"),
        ("2026-03-01 10:00:00.123456: %s core/a.cc:1] tick", "I W E F"),
        ("[7:7:0301/100000.123:%s:gpu.cc(1)] tick", "INFO WARNING ERROR FATAL"),
        ("[10:00:00] [Server thread/%s]: tick", "INFO WARN ERROR FATAL"),
        ("9:05AM %s tick", "INF WRN ERR FTL"),
        ("%s[0007] tick", "INFO WARN ERRO FATA"),
        ("Sun Mar  1 10:00:00 2026 daemon.%s dnsmasq[7]: tick", "notice warn err crit"),
        ("Till.exe %s: 0 : tick\n    ProcessId=7\n    ThreadId=1", "Information Warning Error Critical"),
        ("=%s REPORT==== 1-Mar-2026::10:00:00.123456 ===\ntick\n", "PROGRESS WARNING CRASH CRITICAL"),
        ("2026-03-01T10:00:00.000Z\t%s\ttick", "INFO WARN DPANIC FATAL"),
        ('{"text":"10:00 | tick","record":{"level":{"name":"%s"},"message":"tick"}}', "INFO WARNING ERROR CRITICAL"),
        ('{"name":"shop","level":%s,"message":"tick"}', "20 30 40 50"),
    ],
)
@pytest.mark.parametrize("runtime", ["none", "docker"])
def test_the_level_is_read_from_its_field_on_its_scale(record, values, runtime):
    lines = [RUNTIMES[runtime](line) for value in values.split() * 2 for line in (record % value).split("\n")]
    assert events(*lines) == {("tick", level): 2 for level in ("info", "warning", "error", "fatal")}


@pytest.mark.parametrize(
    "text",
    [
        '{"level":"info","count":3}',
        '{"level":"info","what":"no fatal error today"}',
        '{"level":"info","msg":"ERROR budget is fine"}',
        '{"level":1,"msg":"tick"}',
        '{"priority":1,"msg":"job queued"}',
        "2026-03-01 10:00:00 INFO Alert: sent to kim",
        "2026-03-01 10:00:00 INFO com.shop.Sums - Error: none",
        f"{POSTGRES}FATAL:  terminating connection due to administrator command\n{POSTGRES}STATEMENT:  select failed",
        f"{POSTGRES}FATAL:  the database system is starting up",
        f'{POSTGRES}LOG:  background worker "logical replication launcher" (PID 9) exited with exit code 1',
        f"{POSTGRES}LOG:  statement: update jobs set status = 500\n\twhere error is null\n\tor failed",
        '2026-03-01 10:00:00.1 UTC,,,7,,a.b,1,,,,0,LOG,00000,"statement: select\nerror\nfrom failed",,,',
        "2026-03-01T10:00:00.1Z 1 [System] [MY-010229] [Server] Starting XA crash recovery...",
        "# User@Host: a[a] @ b []\n# Query_time: 2.0\n# Killed: 0\nuse a;\nSET timestamp=1;\nselect\nerror from b;",
        "260301 10:00:00\t    4 Query\tselect\nerror from jobs\n\t\t    4 Query\tshow error",
        f"{REDIS}# WARNING a background save may fail under low memory\n{REDIS}# User requested shutdown...",
        f"{REDIS}* Partial resynchronization not possible (cannot find a master)",
        f'{NGINX}open() "/srv/favicon.ico" failed (2: No such file or directory), client: ::1',
        f"{HAPROXY}Server tills/a is going DOWN for maintenance.",
        "[ALERT]    (7) : Current worker (8) exited with code 143 (Terminated)",
        "Shop Information: 0 : Error pages are set\nShop Verbose: 0 : none failed\nShop Start: 1 : Failure scan",
        "=PROGRESS REPORT==== 1-Mar-2026::10:00:00 ===\n    supervisor: {local,shop}\n    started: [{id,error}]",
        "Mar  1 10:00:00 lb Keepalived_vrrp[7]: (VI_1) Entering BACKUP STATE",
        "Mar  1 10:00:00 lb systemd[1]: Started Crash recovery kernel arming.",
        "Mar  1 10:00:00 lb CRON[7]: (root) CMD (backup || echo failed)",
        "Mar  1 10:00:00 lb sudo:      kim : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND=/bin/grep error app.log",
        "2026-03-01 10:00:00.123 +00:00 [VRB] Error handler installed",
        "[main] INFO com.shop.App - error page is set",
        "npm WARN deprecated till@1.0.0: it cannot print",
        "Alert: the shop opens at nine",
        "ALERT: the shop opens at nine",
        "Mar  1 10:00:00 lb shop[7]: Alert: the shop opens at nine",
    ],
)
def test_what_a_healthy_program_prints_is_no_error(text):
    found = levels(text)
    assert found
    assert not {"error", "fatal"} & set(found)


@pytest.mark.parametrize(
    "text",
    [
        f"{POSTGRES}LOG:  server process (PID 9) was terminated by signal 9: Killed\n{POSTGRES}DETAIL:  It ran: select",
        f"{POSTGRES}LOG:  archive command failed with exit code 1",
        f"{REDIS}# Background saving error",
        f"{NGINX}connect() failed (111: Connection refused) while connecting to upstream, client: ::1",
        f'{NGINX}open() "/srv/a" failed (13: Permission denied), client: ::1',
        f"{HAPROXY}Backup Server tills/a is DOWN, reason: Layer7 wrong status, code: 404",
        f"{HAPROXY}10.0.0.1:3 [01/Mar/2026:10:00:00.1] shop tills/<NOSRV> -1/-1/0 0 SC 0/0/0/0/0 0/0",
        '{"ts":1772359200.1,"caller":"a.go:1","msg":"Reconcile","err":"no paper"}',
        "thread 'a' panicked at src/a.rs:2:5:\nno paper",
        "Error: no start\n\nCaused by:\n    0: no config\n    1: not found\n\nStack backtrace:\n   0: shop::main",
        'ERROR lost\nTraceback (most recent call last):\n  File "a.py", line 1\nValueError: one\ntwo failed\nthree',
        f"{HAPROXY}[WARNING]  (7) : Server tills/a is DOWN, reason: Layer4 timeout",
        '{"severity":"INFO","textPayload":"2026-03-01 10:00:00 ERROR no paper"}',
        "2026-03-01T10:00:00Z INFO shop: ERROR no paper",
        'E0301 10:00:00.123456 7 a.go:1] "Lease lost" err=<\n\tfirst\n\tsecond failed\n >',
        "2026-03-01T10:00:00Z\terror\tno paper\nmain.open\n\t/app/till.go:4\nmain.main\n\t/app/main.go:9",
        "Mar 01, 2026 10:00:00 AM shop.Till open\nSEVERE: no paper\n\nshop.Error: 0\n\tat shop.Till.a(Till.java:1)",
        "Mar  1 10:00:00 lb Keepalived_vrrp[7]: (VI_1) Entering FAULT STATE",
        "Mar  1 10:00:00 lb Keepalived_vrrp[7]: VRRP_Instance(web) Now in FAULT state",
        "Mar  1 10:00:00 lb systemd[1]: Failed to start Crash recovery kernel arming.",
        "Mar  1 10:00:00 lb shop[7]: Starting the till failed",
        "Mar  1 10:00:00 lb sudo: kim : command not allowed, denied ; TTY=pts/0 ; PWD=/ ; COMMAND=/bin/sh",
        "Mar  1 10:00:00 lb kernel: [7.1] watchdog: BUG: soft lockup - CPU#0 stuck for 22s! [java:7]",
        "Mar  1 10:00:00 lb kernel: [7.1] INFO: task java:7 blocked for more than 120 seconds.",
        "Mar  1 10:00:00 lb shop[7]: connect ECONNREFUSED 10.0.0.1:5432",
        "Mar  1 10:00:00 lb shop[7]: write /srv/a: Read-only file system",
        "2026-03-01 10:00:00,123 INFO gave up: web entered FATAL state, too many start retries too quickly",
        "Till.exe Error: 0 : System.IO.IOException: jam\n   at Shop.Till.Print()\n    ProcessId=7",
        "npm ERR! code ELIFECYCLE",
        "Alert: the backup failed",
        *("disk 0 failed", "md: 0 failed to start", "Error: 0 rows were found", "0 failed, but the upload crashed"),
    ],
)
def test_a_real_failure_is_one_error(text):
    assert levels(text) == ["error"]


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("time", ["", "10:00:00 "])
def test_a_dotnet_record_is_known_by_its_message_and_exception(runtime, time):
    lines = ["      No paper", "      System.IO.IOException: jam", "         at Shop.Till.Print()"]
    lines = [f"{time}fail: Shop.Till[0]", *lines, f"{time}fail: Shop.Till[0]", "      Drawer is stuck"]
    assert events(*map(RUNTIMES[runtime], lines)) == {
        ("No paper | System.IO.IOException: jam", "error"): 1,
        ("Drawer is stuck", "error"): 1,
    }


LONG_MESSAGE = "2026-03-01 10:00:00 %s Order 7 was dropped:\n  by: kim\n\nThe card failed.\nCall\nthe\nbank"


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("exception", ["IllegalStateException", "KeyError"])
def test_a_message_of_many_lines_is_one_event_with_its_trace(runtime, exception):
    lines = f"INFO ready\n{LONG_MESSAGE % 'ERROR'}\n{TRACES[exception]}\nINFO ready".split("\n")
    found = events(*map(RUNTIMES[runtime], lines))
    assert found.pop(("ready", "info")) == 2
    [((text, label), count)] = found.items()
    assert (text.startswith("Order <*> was dropped"), exception in text, label, count) == (True, True, "error", 1)


def test_a_trace_does_not_take_in_an_ordinary_message_before_it():
    assert levels(f"{LONG_MESSAGE % 'INFO'}\n{TRACES['KeyError']}") == ["info", "error", "", "", "", "error"]


@pytest.mark.parametrize("header", ["", "2026-03-01 10:00:01 ", "Mar  1 10:00:00 lb shop[7]: "])
@pytest.mark.parametrize(
    "tally",
    [
        *("%s failed", "3 passed, %s failed", "%s tests failed", "Done: %s failed, 0 aborted", "0 killed, %s failed"),
        *("error: %s", "Failed: %s, Passed: 3", "sync done (error count: %s)", "passed: 3 failed: %s"),
    ],
)
def test_a_tally_of_failures_is_an_error_unless_it_is_zero(header, tally):
    for numbers in ([0, 2, 0, 10], [10, 0, 2, 0]):
        text = "\n".join(header + tally % number for number in numbers)
        assert levels(text) == ["error" if number else "" for number in numbers]


BANNER = """2026-03-01T10:00:00.123Z ERROR 7 --- [main] o.s.b.d.LoggingFailureAnalysisReporter   :

***************************
APPLICATION FAILED TO START
***************************

Description:

%s

Action:

Look into it, and start again.
"""
READY = "2026-03-01 10:00:01 INFO ready"


@pytest.mark.parametrize("carrier", [*RUNTIMES.values(), "web-1  | {}".format, "Mar  1 10:00:00 lb shop[7]: {}".format])
def test_a_message_of_many_lines_with_no_trace_is_one_event_for_each_cause(carrier):
    causes = ["Port 80 is taken.", "Some beans form a cycle.", "Port 8080 is taken."]
    text = "".join(f"{READY}\n{BANNER % cause}\n" for cause in causes)
    found = events(*map(carrier, text.split("\n")))
    assert [(text.rpartition(" | ")[2], label, count) for (text, label), count in found.items()] == [
        ("ready", "info", 3),
        ("Port <*> is taken.", "error", 2),
        ("Some beans form a cycle.", "error", 1),
    ]


def test_a_long_message_is_one_event_wherever_a_block_ends():
    lines = "\n".join([READY, BANNER % "Port 80 is taken.", *["and so on"] * 60, READY, ""]).splitlines(keepends=True)
    for cut in range(len(lines)):
        kinds = kinds_of("".join(lines[:cut]), "".join(lines[cut:]))
        assert [kind.level for kind in kinds if kind] == ["info", "error", "info"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{READY}\n  port = 80\nand more\n{READY}", ["info", "info"]),
        (f"{READY}\nSegmentation fault", ["info", "error"]),
        (f"{READY}\nGET /cart 404 3ms", ["info", "warning"]),
        ("2026-03-01 10:00:01 WARN retrying\n  cause: connection refused", ["warning"]),
        ("2026-03-01 10:00:01 WARN retrying\nSegmentation fault", ["error"]),
        ('{"time":"2026-03-01 10:00:01","level":"info","msg":"ready"}\nhello', ["info", ""]),
        ("2026/03/01 10:00:01 settings\n  port = 80\nsent 4 files\nsent 5 files", ["", "", ""]),
        ("2026/03/01 10:00:01 cannot start\n\nPort 80 is taken.\n2026/03/01 10:00:02 bye", ["error", ""]),
        (READY + "\ncopied a file" * 300, ["info", *[""] * 300]),
    ],
    ids=range(9),
)
def test_a_message_hides_no_failure_and_takes_in_no_other_output(text, expected):
    assert levels(text) == expected


def test_what_is_too_long_for_a_message_is_none_wherever_a_block_ends():
    lines = [f"{READY}\n", *["copied a file\n"] * 220]
    for cut in range(0, len(lines), 10):
        assert all(kinds_of("".join(lines[:cut]), "".join(lines[cut:]), f"{READY}\n"))


def test_rows_of_a_key_in_a_long_message_are_hidden():
    rows = [f"{'aB' * 31}{letter}=" for letter in "xyz"]
    [kind] = filter(None, kinds_of("\n".join(["2026-03-01 10:00:01 ERROR cannot load:", *rows, ""])))
    assert kind.example.endswith("cannot load: | [REDACTED] | [REDACTED] | [REDACTED]")


def test_a_long_message_waits_with_its_half_written_trace(runs):
    runs.run(stamped(0, "INFO ready"), 10)
    first, rest = f"{LONG_MESSAGE % 'ERROR'}\n{TRACES['KeyError']}\n".split("    open(path)")
    assert (runs.rules(first, 20), runs.rules(f"    open(path){rest}", 30)) == ([], ["new-error"])


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_an_erlang_report_is_known_by_its_first_line_and_its_reason(runtime):
    report = """=ERROR REPORT==== 1-Mar-2026::10:00:00.123456 ===
** Generic server <0.9.0> terminating
** Last message in was {add,"10:00:00"}
** Reason for termination ==
** {%s,[{cart,total,1,[{file,"cart.erl"},{line,5}]},
        {gen_server,try_handle_call,4,[]}]}
"""
    text = report % "badarith" + report % "badarith" + "\n" + report % "timeout" + "2026-03-01 10:00:01 INFO ready"
    assert events(*map(RUNTIMES[runtime], text.split("\n"))) == {
        ("** Generic server <<*>> terminating | {badarith", "error"): 2,
        ("** Generic server <<*>> terminating | {timeout", "error"): 1,
        ("ready", "info"): 1,
    }


def test_an_indented_line_after_an_ordinary_one_is_an_event():
    assert levels("INFO copying\n\tconnection refused") == ["info", "error"]


def test_the_columns_of_a_w3c_log_are_remembered_until_it_names_others(runs):
    def counts(text, second):
        return [row["counts"] for row in runs.run(text, second)["templates"]]

    fields = "#Software: Web 1.0\n#Fields: date time time-taken cs-method sc-status sc-bytes\n"
    assert counts(f"{fields}2026-03-01 10:00:00 500 GET 200 503\n", 0) == [{"info 2xx": 1}]
    assert counts("2026-03-01 10:00:05 200 GET 503 200\n", 10) == [{"error 5xx": 1}]
    assert counts("#Fields: cs-method\tsc-status\tcs(User-Agent)\nGET\t404\ta b\n", 20) == [{"warning 4xx": 1}]
    assert list(runs.memory.columns.values()) == ["cs-method sc-status -"]


def test_blank_lines_make_no_template(folder):
    blanks = ["", " \t", "\r", "\x1b[0m", RUNTIMES["cri"](""), RUNTIMES["docker"](""), "web-1  | "]
    assert events(*blanks, "INFO ready", "17", *blanks) == {("ready", "info"): 1, ("<*>", ""): 1}
    assert folder.reach("logs", "group", "-", "--per-line", stdin=b"\n\n").out == "-\n-\n"


def test_composed_and_decomposed_accents_give_one_template():
    lines = [unicodedata.normalize(form, "ERROR café fermé à côté") for form in ("NFD", "NFC")]
    assert events(*lines, json.dumps({"level": "error", "msg": lines[0][6:]})) == {("café fermé à côté", "error"): 3}


def as_before_the_upgrade(runs, rewrite):
    checkpoints = Checkpoints(saved=runs.saved)
    clusters = [changed for known in runs.memory.clusters if (changed := rewrite(known))]
    checkpoints.keep(msgspec.structs.replace(runs.memory, clusters=clusters, errors={}, parsing=0))
    runs.saved = checkpoints.staged


def test_an_error_whose_template_an_upgrade_changed_is_not_new(runs):
    runs.run(stamped(0, "fail: Shop.Till[0]\n      No paper"), 10)
    as_before_the_upgrade(runs, lambda known: msgspec.structs.replace(known, ids=["a"], patterns=["Shop.Till <*>"]))
    assert runs.rules(stamped(HOUR, "fail: Shop.Till[0]\n      No paper"), HOUR + 10) == []
    assert runs.rules(stamped(HOUR + 20, "fail: Shop.Till[0]\n      Drawer is stuck"), HOUR + 30) == ["new-error"]


def test_an_error_that_was_overlooked_before_an_upgrade_is_told(runs):
    down = "Server tills/a is DOWN"
    runs.run(stamped(0, down), 10)
    as_before_the_upgrade(runs, lambda known: msgspec.structs.replace(known, usual={"": known.usual["error"]}))
    assert runs.rules(stamped(HOUR, down), HOUR + 10) == ["new-error"]


@pytest.mark.parametrize(
    ("line", "level"),
    [
        ("2026-03-01T10:00:00Z I! Error handler loaded", "info"),
        ("2026-03-01T10:00:00Z E! [outputs.file] gave up", "error"),
        ("2026-03-01 10:00:00.12 spid7       Error: 823, Severity: 24, State: 2.", "error"),
        ('{"level":8,"msg":"gave up"}', "error"),
        ("terminate called after throwing an instance of 'std::bad_alloc'", "error"),
        ("1772359200.123 12 10.0.0.1 TCP_MISS/503 400 GET http://shop.example/ - HIER_NONE/- text/html", "error"),
        ('h2 2026-03-01T10:00:00.1Z app/a 10.0.0.1:2 - -1 -1 -1 503 - 34 366 "GET http://a/ HTTP/2.0" "curl"', "error"),
    ],
)
def test_a_level_is_found_in_a_mark_or_a_proxys_status(line, level):
    assert levels(line) == [level]


def test_dockers_keys_may_come_in_any_order():
    lines = TRACES["KeyError"].split("\n")
    rewritten = [json.dumps({"stream": "stderr", "log": f"{line}\n"}) for line in lines]
    assert events(*rewritten) == events(*lines)


def test_a_level_may_be_written_with_a_point():
    assert levels('{"level":30.0,"msg":"tick"}\n{"level":50.0,"msg":"tick"}') == ["info", "error"]


def test_a_database_that_is_killed_or_cut_off_has_an_error():
    killed = f"{REDIS}# Background saving terminated by signal"
    lines = [f"{killed} 10", f"{killed} 9", f"{REDIS}* Connection with master lost."]
    assert levels("\n".join(lines)) == ["", "error", "error"]
    assert levels("10:00:00 UTC - mysqld got signal 11 ;") == ["error"]
