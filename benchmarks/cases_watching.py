"""`host-check` and `exec`."""

from benchmarks.cases import Case
from tests.fakes.server import Response, Server


def cases(folder):
    with Server(lambda request: Response({})) as site:
        for count in (2, 500):
            for number in range(count):
                (folder / f"backup-{number}.gz").write_text("rows")
            entries = {
                "urls": [f"{site.url}/{number}" for number in range(count)],
                "files": [f"backup-{number}.gz" for number in range(count)],
                "processes": [f"worker-{number}" for number in range(count)],
            }
            for var, listed in entries.items():
                yield Case(f"`host-check`, {count} {var}", folder, "host-check", {var: listed})
    for name, script in (("nothing", "true"), ("100 MB", "yes 'copied one more file' | head -c 100000000")):
        yield Case(f"`exec`, printing {name}", folder, arguments=("exec", "--name=job", "sh", "-c", script))
