"""Errors with the same words are different errors if they come from different units or functions."""

import msgspec
import pytest

from reach_ci.core.checkpoints import Checkpoints
from tests.logs.support import DAY, repeated, stamped
from tests.logs.test_grouping import RUNTIMES, TRACES, kinds_of
from tests.support import github_token

FAILED = "Mar  1 10:00:00 vm systemd[1]: %s: Failed with result 'exit-code'.\n"
CARRIERS = RUNTIMES | {"syslog": lambda line: "Mar  1 10:00:00 vm shop[4]: " + line.replace("\t", "#011")}


def origins(text):
    return [kind.origin for kind in kinds_of(text) if kind]


def key_error(second, function, line=9, folder="/app"):
    trace = f'Traceback (most recent call last):\n  File "{folder}/shop.py", line {line}, in {function}\n    a[b]\n'
    return stamped(second, "ERROR request broke") + trace + "KeyError: 'id'\n" + stamped(second, "INFO ready")


def test_each_unit_fails_for_the_first_time_once(runs):
    def titles(unit, second):
        return [each.title for each in runs.run(FAILED % unit, second)["events"]]

    titles("nginx.service", 0)
    assert titles("mail.service", 10) == ["New error (in mail.service): Failed with result '<*>'."]
    assert titles("mail.service", 20) == titles("nginx.service", 30) == []


@pytest.mark.parametrize(
    "line",
    [
        FAILED,
        "2026-03-01T10:00:00Z WARNING systemd: %s: Failed with result 'signal'.\n",
        "Mar  1 10:00:00 vm systemd[1]: %s: Main process exited, code=exited, status=1/FAILURE\n",
        "Mar  1 10:00:00 vm systemd[1]: Failed to start %s - A daemon.\n",
        '{"_SYSTEMD_UNIT":"init.scope","_COMM":"systemd","MESSAGE":"%s: Failed with result 1"}\n',
    ],
)
def test_units_stay_apart_however_many_and_alike_they_are(line):
    units = [f"{name}.service" for name in ("db", "cd", "php8.2-fpm", "php7.4-fpm", *"ghijklmnop")] * 2
    blocks = ["".join(line % unit for unit in units)] * 2
    assert [kind.origin for kind in kinds_of(*blocks)] == units * 2


@pytest.mark.parametrize(
    ("units", "origin"),
    [
        ("sshd@3-10.0.0.1:22-10.0.0.9:511.service sshd@kim.service", "sshd@.service"),
        ("session-7.scope session-c12.scope", "session-*.scope"),
        ("run-u8.service run-r0a1b2c3d4e5f.service", "run-*.service"),
        ("job1041.service job1042.service", "job*.service"),
        ("snap.a.b-0a1b2c3d-abcd-4e5f.scope snap.a.b-abcdefab-1234-beef.scope", "snap.a.b-*.scope"),
    ],
)
def test_instances_and_transient_units_are_one(units, origin):
    assert set(origins("".join(FAILED % unit for unit in units.split()))) == {origin}


def test_a_logger_is_no_unit():
    assert origins("2026-03-01 10:00:00 ERROR shop.service: no till\n") == [""]


def test_another_function_is_news_and_a_deployment_is_not(runs):
    runs.run(key_error(0, "add"), 10)
    assert runs.rules(key_error(20, "bad"), 30) == ["new-error"]
    moved = runs.run(key_error(40, "add", 77, "/releases/next") + key_error(40, "bad"), 50)
    assert (moved["events"], [row["counts"] for row in moved["templates"]]) == ([], [{"error": 2}, {"info": 2}])


@pytest.mark.parametrize("carrier", CARRIERS)
@pytest.mark.parametrize(
    ("trace", "origin"),
    [
        (TRACES["KeyError"], "db.py:load"),
        (TRACES["IllegalStateException"], "Wire.read"),
        (TRACES["index out of range"], "main.pick"),
        (TRACES["TypeError"], "index.js:pay"),
        (TRACES["InvalidOperationException"], "Till.Open"),
        (TRACES["IOError"], "cart.rb:Integer"),
        (TRACES["ArithmeticError"], "Cart.total"),
        (
            "java.lang.Error: no\n\tat java.base/java.util.Optional.get(Optional.java:1)\n"
            "\tat a.Cart$$SpringCGLIB$$0.lambda$sum$3(Cart.java:1)",
            "Cart.sum",
        ),
        ("TypeError: no\n    at Xt (/app/main-Bq7xLm.js:1:88)", "main.js"),
        ("java.lang.OutOfMemoryError: heap\n\tat a.Cart.sum(Cart.java:1)", ""),
        (
            "panic: no\n\ngoroutine 1 [running]:\nweb.serve.func1()\n\t/a/w.go:1\npanic({0x1, 0x2})\n\t/go/p.go:1\n"
            "runtime.goPanicIndex(0x1)\n\t/go/p.go:2\na.example/shop.(*Cart).Sum(0x1)\n\t/a/c.go:1",
            "Cart.Sum",
        ),
    ],
)
def test_the_origin_of_a_trace(trace, origin, carrier):
    assert origins("".join(f"{CARRIERS[carrier](line)}\n" for line in trace.split("\n"))) == [origin]


@pytest.mark.parametrize("carrier", CARRIERS)
def test_ruby_keeps_its_message(carrier):
    lines = ["db.rb:8:in 'connect': base is gone (RuntimeError)", "\tfrom db.rb:9:in '<main>'"]
    [kind] = filter(None, kinds_of("".join(f"{CARRIERS[carrier](line)}\n" for line in lines)))
    assert kind.cluster.text == "base is gone (RuntimeError)"


@pytest.mark.parametrize("carrier", CARRIERS)
def test_rubys_logger_keeps_the_message_too(carrier):
    lines = ["E, [2026-03-01T10:00:00.1 #7] ERROR -- : base is gone (RuntimeError)", "db.rb:8:in 'Db#connect'"]
    [kind] = filter(None, kinds_of("".join(f"{CARRIERS[carrier](line)}\n" for line in lines)))
    assert (kind.cluster.text, kind.origin) == ("base is gone (RuntimeError)", "db.rb:connect")


@pytest.mark.parametrize(
    "wrapped",
    [
        'Traceback (most recent call last):\n  File "db.py", line 1, in run\nOSError: %s\n\n'
        "The above exception was the direct cause of the following exception:\n\n"
        'Traceback (most recent call last):\n  File "db.py", line 5, in save\nSaveError: the order was not saved\n',
        "Error: the order was not saved\n    at save (/a/db.js:5:1) {\n  [cause]: Error: %s\n"
        "      at run (/a/db.js:1:1)\n}\n",
        "TypeError: fetch failed\n    at save (/a/db.js:5:1) {\n  cause: Error: %s\n      at run (/a/db.js:1:1)\n}\n",
        "db.rb:5:in 'save': the order was not saved (SaveError)\n\tfrom db.rb:9:in '<main>'\n"
        "db.rb:1:in 'run': %s (IOError)\n\tfrom db.rb:9:in '<main>'\n",
    ],
)
def test_a_new_cause_behind_a_known_exception_is_news(runs, wrapped):
    def titles(cause, second):
        text = stamped(second, "ERROR request broke") + wrapped % cause + stamped(second, "INFO ready")
        return [each.title for each in runs.run(text, second + 5)["events"]]

    titles("connection refused", 0)
    [title] = titles("disk is full", 10)
    assert "disk is full" in title
    assert titles("connection refused", 20) == []


def test_an_origin_shows_no_part_of_a_secret():
    token = github_token()
    found = origins(FAILED % f"{token}.service" + key_error(0, token) + key_error(0, f"{token[:-2]}42"))
    assert not [each for each in found if token[4:12] in each]


def as_before_origins(runs):
    def plain(names):
        return {name.partition(" in ")[0]: each for name, each in names.items()}

    memory, checkpoints = runs.memory, Checkpoints(saved=runs.saved)
    for watch in memory.errors.values():
        watch.tracks = plain(watch.tracks)
        if watch.incident:
            watch.incident.members = plain(watch.incident.members)
    clusters = [msgspec.structs.replace(known, usual=plain(known.usual)) for known in memory.clusters]
    checkpoints.keep(msgspec.structs.replace(memory, clusters=clusters, parsing=3))
    runs.saved = checkpoints.staged


def test_an_upgrade_learns_origins_from_the_log(runs):
    runs.run(key_error(0, "cart") + key_error(5, "login"), 10)
    as_before_origins(runs)
    assert runs.rules(key_error(20, "cart"), 30) == runs.rules(key_error(40, "login"), 50) == []
    assert runs.rules(key_error(60, "pay"), 70) == ["new-error"]


def test_an_upgrade_takes_a_week_to_learn_those_of_lines_that_are_gone(runs):
    runs.run(key_error(0, "cart") + key_error(5, "login"), 10)
    runs.log.rename(runs.log.with_name("app.log.1"))
    runs.run(stamped(15, "INFO ready"), 20)
    runs.log.with_name("app.log.1").unlink()
    as_before_origins(runs)
    for day, function in enumerate(["cart", "login"] * 4):
        assert runs.rules(key_error(day * DAY + 30, function), day * DAY + 40) == []
    assert runs.rules(key_error(8 * DAY, "pay"), 8 * DAY + 10) == ["new-error"]


def test_an_incident_goes_on_through_an_upgrade(runs):
    def outage(start):
        return runs.run("".join(key_error(at, "cart") for at in range(start, start + 4000, 10)), start + 4000)

    runs.run(repeated(0, 600, "INFO ready"), 600)
    [before] = outage(600)["conditions"]
    as_before_origins(runs)
    after = outage(4600)
    assert (after["events"], [each.fingerprint for each in after["conditions"]]) == ([], [before.fingerprint])
    assert after["conditions"][0].title == before.title
