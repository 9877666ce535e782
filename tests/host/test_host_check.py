"""`host-check`, against real sockets, files and processes, and a strict stand-in for systemctl."""

import os
import socket
import ssl
import subprocess
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest
import trustme

from tests.fakes.server import Response
from tests.store.support import as_vars
from tests.support import made_up

SYSTEMCTL = """\
#!/bin/sh
[ "$1 ${2%%=*} $3" = "show --property --" ] || exit 64
unit() { printf 'Id=%s\\nLoadState=%s\\nActiveState=%s\\nSubState=%s\\nResult=%s\\nType=%s\\nTriggeredBy=\\n\\n' "$@"; }
case "$4" in
  web) unit web.service loaded active running success simple;;
  backup) unit backup.service loaded inactive dead success oneshot;;
  queue) unit queue.service loaded inactive dead success simple;;
  loop) unit loop.service loaded activating auto-restart exit-code simple;;
  '*') unit web.service loaded active running success simple; unit a.mount loaded failed failed timeout ''
       unit b.service loaded failed failed oom-kill simple;;
  nobus) echo 'Failed to connect to bus' >&2; exit 1;;
  *) unit "$4.service" not-found inactive dead success '';;
esac
"""


def check(folder, *arguments, env=None, **values):
    values = {"failures": 1} | {
        name: ",".join(each) if isinstance(each, list) else each for name, each in values.items()
    }
    return folder.reach("recipe", "run", "host-check", "--format", "json", *arguments, *as_vars(values), env=env)


def titles(outcome):
    return [finding["title"] for finding in outcome.findings]


@pytest.fixture
def closed_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


def test_a_url_is_judged_by_its_status_text_and_time(folder, serve):
    pages = {
        "/down": Response(b"no", 503),
        "/moved": Response(b"", 301, {"Location": "/"}),
        "/big": Response(b"fine" * 5_000_000),
    }
    url = serve(lambda request: pages.get(request.path, Response("all fine, 好".encode()))).url
    right = ["/", "/moved text=fine", "/moved status=301", "/down status=503", "/big text=fine", "/a TEXT=好"]
    assert titles(check(folder, urls=[url + each for each in right], slow="1m")) == []
    wrong = ["/down", "/ status=204", "/b text=all wrong", "/c slow=0.0s"]
    said = [title.removeprefix(url) for title in titles(check(folder, urls=[url + each for each in wrong]))]
    assert said == ["/down answers 503", "/ answers 200, not 204", '/b lacks the text "all wrong"', "/c is slow"]


def test_checks_that_hang_run_side_by_side_and_mute_no_other(folder, serve, closed_port):
    all_there = threading.Barrier(5)
    over = threading.Event()

    def hang(request):
        all_there.wait(30)
        over.wait(30)
        return Response(b"late")

    url = serve(hang).url
    outcome = check(folder, urls=[f"{url}/{number}" for number in range(5)], ports=closed_port, check_seconds=2)
    over.set()
    assert not all_there.broken and outcome.code == 0
    assert [title.rpartition(" ")[2] for title in titles(outcome)] == ["answer"] * 5 + ["connection"]


def test_a_check_alerts_after_two_failures_in_a_row_and_clears(folder, inbox):
    def run(*, is_there):
        folder.write({"made": ""})
        if not is_there:
            folder.write({"made": None})
        return folder.reach("recipe", "run", "host-check", "--var", "files=made", "--format", "json", *inbox.to())

    headings = [
        run(is_there=each).json["report"]["title"].partition(": ")[2]
        for each in (False, True, False, False, False, True)
    ]
    doubt = "1 check failed, not yet 2 times in a row"
    assert headings == [doubt, "all is well", doubt, "made is missing", "made is missing", "cleared: made is missing"]
    assert len(inbox.taken) == 2


@pytest.mark.parametrize(
    ("days", "found"),
    [(60, []), (10, [("certificate", "major")]), (1, [("certificate", "critical")]), (-1, [("url", "critical")])],
)
def test_a_certificate_is_told_of_before_it_expires_and_once_after(folder, days, found):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", not_after=datetime.now(UTC) + timedelta(days)).configure_cert(context)
    authority.cert_pem.write_to_path(folder.path / "ca.pem")

    def answer(listener):
        for _ in range(2):
            try:
                with context.wrap_socket(listener.accept()[0], server_side=True) as connection:
                    if connection.recv(65536):
                        connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
            except OSError:
                continue

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, args=(listener,), daemon=True).start()
        url = f"https://127.0.0.1:{listener.getsockname()[1]}/"
        outcome = check(folder, urls=url, slow="1m", env={"REQUESTS_CA_BUNDLE": "ca.pem"})
    assert [(each["rule"], each["severity"]) for each in outcome.findings] == found, outcome.err


def test_a_port_takes_connections(folder, serve, closed_port):
    port = serve(lambda _: Response(b"")).url.rpartition(":")[2]
    outcome = check(folder, ports=[port, f"127.0.0.1:{port}", f"127.0.0.1:{closed_port}"])
    assert titles(outcome) == [f"Port 127.0.0.1:{closed_port} takes no connection"]


def test_the_newest_file_of_a_glob_or_folder_must_be_fresh_and_large_enough(folder):
    folder.write({"dumps/mon.gz": "x" * 5000, "dumps/tue.gz": "x", "old [1].tar": "", "empty/.keep": ""})
    for name in ("dumps/mon.gz", "old [1].tar"):
        os.utime(folder.path / name, (time.time() - 30 * 3600,) * 2)
    assert (
        titles(check(folder, files=["dumps", "dumps/*.gz", "old [1].tar age=2d", "dumps/mon.gz age=0 size=4k"])) == []
    )
    assert titles(check(folder, files=["dumps/*.gz size=1KB", "old [1].tar", "empty", "none/*.gz"])) == [
        "dumps/*.gz is smaller than 1.0 KiB",
        "old [1].tar is older than 26 hours",
        "empty is missing",
        "none/*.gz is missing",
    ]


def test_units_must_run_unless_they_are_meant_to_rest(folder):
    folder.write({"bin/systemctl": SYSTEMCTL})
    (folder.path / "bin/systemctl").chmod(0o755)
    env = {"PATH": f"{folder.path}/bin:{os.environ['PATH']}"}
    outcome = check(folder, units=["web", "backup", "queue", "loop", "wbe", "*", "nobus"], env=env)
    assert titles(outcome) == [
        "queue.service is not running",
        "loop.service has failed",
        "There is no unit wbe.service",
        "a.mount has failed",
        "b.service has failed",
    ]
    assert outcome.code == 1 and "cannot check nobus" in outcome.err and "connect to bus" in outcome.err


def test_a_process_is_found_by_its_name_or_command_line_but_not_in_our_own(folder):
    script = f"{made_up(20)}.sh"
    folder.write({script: "read line"})
    with subprocess.Popen(["sh", script, "--pool", "a"], cwd=folder.path, stdin=subprocess.PIPE) as running:
        wanted = [script, f"{script} --pool a", f"{script} --pool b", f"{script} least=2", "no-such-program"]
        found = titles(check(folder, "--quiet", processes=wanted))
        running.stdin.close()
    assert found == [
        f"{script} --pool b is not running",
        f"{script} runs too few times",
        "no-such-program is not running",
    ]


def test_a_wrong_entry_fails_the_run_and_the_others_are_still_checked(folder, serve):
    url, password = serve(lambda _: Response(b"no", 500)).url, made_up()
    hidden = url.replace("//", f"//ops:{password}@") + f"/x?key={password}"
    outcome = check(folder, urls=["shop.example", f"{url} txt=ok", hidden], ports="web", files="a age=soon")
    assert (outcome.code, titles(outcome)) == (1, [f"{url}/x answers 500"])
    assert all(
        words in outcome.err for words in ("starts with http", 'did you mean "text"', "entry 1 of ports", "no duration")
    )
    assert password not in outcome.everything


def test_the_inspection_has_a_part_for_them_only_when_there_are_any(folder):
    folder.write({"app.log": "INFO started\n"})
    quiet = {"paths": "app.log", "checks": "space", "warn": 101, "critical": 101}

    def report(**more):
        return folder.reach("recipe", "run", "inspection", "--format", "json", *as_vars(quiet | more)).json["report"]

    assert "Services" not in report()["markdown"]
    assert report(files="app.log")["title"].endswith("Logs: all is well. Services: all is well")
    assert report(files="dump.gz")["title"].endswith("Logs: nothing found. Services: dump.gz is missing")
