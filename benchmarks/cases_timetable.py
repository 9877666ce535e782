"""The `schedule` commands, on a usual timetable and on the longest that is allowed."""

import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cases import Case

_RECIPE = "agents: {say: {type: shell, command: echo}}\nworkflow: {steps: [{tool: say}]}\n"


def _timetable(folder: Path, size: int) -> Path:
    chance = random.Random(size)
    lines = ["schedules:"]
    for number in range(size):
        hour, weekday = chance.choice(["*", "*/2", *range(24)]), chance.choice(["*", "1-5", "sun"])
        when = f'cron: "{chance.randrange(60)} {hour} * * {weekday}"' if number % 4 else "every: 15m"
        lines.append(f"  - {{name: job{number}, recipe: job.yaml, {when}, timezone: Europe/Berlin, jitter: 30s}}")
    folder.mkdir(exist_ok=True)
    (folder / "job.yaml").write_text(_RECIPE)
    (folder / "agent_reach.yaml").write_text("\n".join(lines))
    return folder


def cases(folder: Path) -> Iterator[Case]:
    for size in (5, 1000, 10_000):
        place = _timetable(folder / str(size), size)
        for command in ("list", "fire job1 --now", "export crontab --cron-timezone Europe/Paris", "export systemd"):
            name = command.partition(" --")[0].removesuffix(" job1")
            yield Case(f"schedule {name}, {size:,} schedules", place, arguments=("schedule", *command.split()))
    for count in (5, 10_000):
        arguments = ("schedule", "next", "*/5 9-17 * * 1-5", "--timezone=Europe/Berlin", f"--count={count}")
        yield Case(f"schedule next, {count:,} times", folder, arguments=arguments)
