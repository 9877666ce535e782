"""Logs, disks and Hacker News."""

from itertools import islice

from benchmarks import log_samples
from benchmarks.cases import Case
from tests.fakes.hacker_news import FakeHackerNews

_MB = 1_000_000


def write_up_to(path, lines, size):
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
        write_up_to(log := folder / f"job-{megabytes}.log", log_samples.job(), megabytes * _MB)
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


def cases(folder):
    for group in (_logs, _job_logs, _disks, _news):
        yield from group(folder)
