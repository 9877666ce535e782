"""Logs, disks, Hacker News, and a report to each kind of destination."""

import random
from itertools import islice

from benchmarks import log_samples
from benchmarks.cases import Case
from reach_ci.delivery import CHANNELS
from tests.fakes.hacker_news import FakeHackerNews
from tests.fakes.mail import MailServer
from tests.fakes.server import Response, Server

_MB = 1_000_000
_REPORT = """
agents:
  read: {type: shell, command: cat report.md}
workflow:
  steps:
    - {name: read, tool: read, output_key: text}
report: {title: Nightly, body: "{{ text }}"}
"""


def _write(path, lines, size):
    with path.open("w") as file:
        for line in lines:
            if (size := size - file.write(line)) <= 0:
                return


def _logs(folder):
    for count in (100_000, 1_000_000):
        name = f"app-{count}.log"
        with (folder / name).open("w") as file:
            file.writelines(islice(log_samples.application(seed=count, random_words=True), count))
        for recipe in ("log-inspect", "inspection"):
            yield Case(f"`{recipe}`, {count:,} lines", folder, recipe, {"paths": name})
        yield Case(f"`logs group`, {count:,} lines", folder, arguments=("logs", "group", name))
    (folder / "unrepeated.log").write_text("".join(islice(log_samples.unrepeated(), 30_000)))
    yield Case(
        "`logs group`, 30,000 lines with no repeated shape", folder, arguments=("logs", "group", "unrepeated.log")
    )


def _job_logs(folder):
    for megabytes in (1, 100):
        _write(log := folder / f"job-{megabytes}.log", log_samples.job(), megabytes * _MB)
        yield Case(f"`ci-diagnose`, {megabytes} MB", folder, "ci-diagnose", {"log": log.name})


def _disks(folder):
    yield Case("`disk-check`", folder, "disk-check")
    for number in range(50_000):
        file = folder / "tree" / str(number % 20) / str(number % 500) / str(number)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    # The scan of the whole mount, which goes with that of the named folder, takes all the time that it is given.
    variables = {"paths": "tree", "warn": 0, "scan_seconds": 1}
    yield Case("`disk-check`, a full disk, scanned for 1 s", folder, "disk-check", variables)


def _news(folder):
    with FakeHackerNews(stories=500) as news:
        for count in (5, 100):
            yield Case(f"`hn-digest`, {count} stories", folder, "hn-digest", {"api_url": news.api_url, "count": count})


def _report_lines(rng):
    while True:
        yield f"\n### Host {rng.randrange(999)}\n\nWhat was seen there in the night, and `how_long` it took.\n\n"
        yield from (f"- **Job {rng.randrange(9999)}** took {rng.random():.2f} s\n" for _ in range(40))
        yield "\n| Mount | Used | Free |\n|---|---|---|\n"
        yield from (f"| `/srv/{number}` | {rng.randrange(99)}% | {rng.randrange(999)} GiB |\n" for number in range(40))


def _reports(folder):
    for label, size in (("2 KB", 2000), ("1 MB", _MB)):
        (place := folder / f"report-{size}").mkdir(exist_ok=True)
        _write(place / "report.md", _report_lines(random.Random(size)), size)
        (place / "report.yaml").write_text(_REPORT)
        with MailServer(place / "ca.pem", tls=None) as mail:
            (place / "agent_reach.yaml").write_text(
                f"smtp: {{host: 127.0.0.1, port: {mail.port}, from: a@example.com}}"
            )
            yield Case(f"A {label} report, mailed", place, "report.yaml", to=("email=b@example.com",))
        # Sending is paced to each service's rate limit, so only composing the messages is timed.
        with Server(lambda request: Response({})) as server:
            urls = {"telegram": f"{server.url}/bot1?chat_id=1", "apprise": server.url.replace("http", "json")}
            for kind in (kind for kind in CHANNELS if kind != "email"):
                arguments = ("run", "--config=report.yaml", f"--to={kind}={urls.get(kind, server.url)}", "--dry-run")
                yield Case(f"A {label} report, composed for {kind}", place, arguments=arguments)


def cases(folder):
    for group in (_logs, _job_logs, _disks, _news, _reports):
        yield from group(folder)
