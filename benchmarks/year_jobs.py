"""The ten jobs of a small server, and what happens around them."""

import os
import random
import string
import time
from collections.abc import Callable
from typing import NamedTuple

MINUTE, HOUR, DAY = 60, 3600, 86_400

_EXPORT = """
agents: {sh: {type: shell, command: [sh, -c]}}
workflow:
  steps:
    - {name: list, tool: sh, input: {args: [seq 20000]}, output_key: orders}
    - {tool: sh, input: {args: ["wc -l; test ! -e broken-export"], stdin: "{{ orders }}"}, output_key: sent}
report: {title: "Exported {{ sent }} orders"}
"""
_PRINTING = "head -c {} /dev/urandom | od -An -tx4 | sed 's/^/copied/'; test ! -e broken-{} || ! echo 'error: no route'"


class CronLine(NamedTuple):
    """`set_scene(is_in_trouble)` brings the job's world up to now. It has `troubles` in a year."""

    name: str
    every: int
    troubles: int
    arguments: list[str]
    set_scene: Callable[[bool], list[str] | None]


def _log(name):
    """Six lines a minute, of 60 kinds, of which a release replaces one each week. It is rotated daily."""
    chance, written = random.Random(name), time.time() - DAY

    def words():
        return " ".join("".join(chance.choices(string.ascii_lowercase, k=chance.randint(4, 9))) for _ in range(5))

    kinds, errors = [words() for _ in range(60)], [words() for _ in range(20)]

    def set_scene(is_in_trouble):
        nonlocal written
        if os.path.exists(name) and written // DAY < time.time() // DAY:
            os.replace(name, f"{name}.1")
            if chance.random() < 1 / 7:
                kinds[chance.randrange(len(kinds))] = words()
        with open(name, "a") as log:
            while written + 5 * MINUTE <= time.time():
                written += 5 * MINUTE
                when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(written))
                log.writelines(
                    f"{when} INFO {kind} in {chance.randrange(999)} ms\n" for kind in chance.sample(kinds, 30)
                )
            log.write(f"{when} ERROR {chance.choice(errors)}\n" * 50 if is_in_trouble else "")
        os.utime(name, (written, written))

    return set_scene


def _flag(name):
    def set_scene(is_in_trouble):
        if is_in_trouble:
            os.close(os.open(f"broken-{name}", os.O_CREAT))
        elif os.path.exists(f"broken-{name}"):
            os.remove(f"broken-{name}")

    return set_scene


def crontab(site, news):
    """For the current folder. `site` is a web server whose status can be set, and `news` is Hacker News."""

    def recipe(name, every, troubles, file, set_scene, **values):
        arguments = ["recipe", "run", file, f"--name={name}", "--to=ops", "--quiet"]
        return CronLine(name, every, troubles, arguments + [f"--var={k}={v}" for k, v in values.items()], set_scene)

    def command(name, every, troubles, lines):
        script = _PRINTING.format(16 * lines, name)
        arguments = ["exec", f"--name={name}", "--to=ops", f"--every={every}s", "--grace=2d", "sh", "-c", script]
        return CronLine(name, every, troubles, arguments, _flag(name))

    def fill_the_disk(is_in_trouble):
        return [f"--var=warn={0 if is_in_trouble else 101}"]

    def break_the_site(is_in_trouble):
        site.status = 503 if is_in_trouble else 200

    def post_stories(_):
        news.top = news.top[5:] + news.top[:5]

    with open("export.yaml", "w") as file:
        file.write(_EXPORT)
    calm = {"critical": 101, "memory_warn": 101, "load_warn": 1000, "forecast_days": 0, "scan_seconds": 0}
    return [
        recipe("app-log", 10 * MINUTE, 24, "log-inspect", _log("app.log"), paths="app.log"),
        recipe("mail-log", 10 * MINUTE, 6, "log-inspect", _log("mail.log"), paths="mail.log"),
        recipe("disks", 10 * MINUTE, 4, "disk-check", fill_the_disk, **calm),
        recipe("site", 5 * MINUTE, 12, "host-check", break_the_site, urls=site.url, ports=site.url.partition("//")[2]),
        command("sync", 15 * MINUTE, 24, lines=20),
        command("sessions", HOUR, 6, lines=1),
        command("renew", 12 * HOUR, 2, lines=10),
        command("backup", DAY, 8, lines=2000),
        recipe("export", DAY, 8, "export.yaml", _flag("export")),
        recipe("digest", DAY, 0, "hn-digest", post_stories, api_url=news.api_url),
    ]
