"""A report to each kind of destination."""

import random
from itertools import count

from benchmarks.cases import Case
from benchmarks.cases_logs import write_up_to
from reach_ci.delivery import CHANNELS
from tests.fakes.mail import MailServer
from tests.fakes.server import Response, Server

_REPORT = """
agents:
  read: {type: shell, command: cat report.md}
workflow:
  steps:
    - {name: read, tool: read, output_key: text}
report: {title: Nightly, body: "{{ text }}"}
"""


def _report_lines(rng):
    while True:
        yield f"\n### Host {rng.randrange(999)}\n\nWhat was seen there in the night, and `how_long` it took.\n\n"
        yield from (f"- **Job {rng.randrange(9999)}** took {rng.random():.2f} s\n" for _ in range(40))
        yield "\n| Mount | Used | Free |\n|---|---|---|\n"
        yield from (f"| `/srv/{number}` | {rng.randrange(99)}% | {rng.randrange(999)} GiB |\n" for number in range(40))


def _table_lines():
    yield "| Mount | Used | Free |\n|---|---|---|\n"
    yield from (f"| /s/{number} | {number % 99}% | {number % 7} |\n" for number in count())


def cases(folder):
    mixed = _report_lines(random.Random(1))
    reports = {
        "2 KB report": (mixed, 2000),
        "1 MB report": (mixed, 1_000_000),
        "1 MB table": (_table_lines(), 1_000_000),
    }
    for label, (lines, size) in reports.items():
        (place := folder / label.replace(" ", "-")).mkdir(exist_ok=True)
        write_up_to(place / "report.md", lines, size)
        (place / "report.yaml").write_text(_REPORT)
        with MailServer(place / "ca.pem", tls=None) as mail:
            (place / "agent_reach.yaml").write_text(
                f"smtp: {{host: 127.0.0.1, port: {mail.port}, from: a@example.com}}"
            )
            yield Case(f"A {label}, mailed", place, "report.yaml", to=("email=b@example.com",))
        # Sending is paced to each service's rate limit, so only composing the messages is timed.
        with Server(lambda request: Response({})) as server:
            urls = {"telegram": f"{server.url}/bot1?chat_id=1", "apprise": server.url.replace("http", "json")}
            for kind in (kind for kind in CHANNELS if kind != "email"):
                arguments = ("run", "--config=report.yaml", f"--to={kind}={urls.get(kind, server.url)}", "--dry-run")
                yield Case(f"A {label}, composed for {kind}", place, arguments=arguments)
