"""Logs to order, and two ways to inspect them: as cron would, and on a clock that the test sets."""

import random
import time
from types import SimpleNamespace
from unittest.mock import patch

from reach_ci.core.checkpoints import Checkpoints
from reach_ci.core.deadline import Deadline
from reach_ci.logs.inspect_logs import inspect_logs
from reach_ci.logs.memory import Memory
from reach_ci.redaction.redactor import Redactor

START = 1_772_359_200
HOUR, DAY = 3600, 86_400


def stamped(second, text):
    return f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(START + second))} {text}\n"


def traffic(start, seconds, step=5):
    """Requests and logins, and an error about every three minutes."""
    rng, lines = random.Random(start), []
    for second in range(start, start + seconds, step):
        user = "".join(rng.choices("ghijklmnopqrstuvwxyz", k=6))
        usual = [f"INFO served /items/{rng.randrange(999)} status=200", f"INFO {user} logged in from {user}.example"]
        is_error = second % 180 == 0 or rng.random() < 0.002
        lines.append(stamped(second, "ERROR mail 7 bounced" if is_error else rng.choice(usual)))
    return "".join(lines)


def burst(start, count, text="ERROR mail 7 bounced"):
    return "".join(stamped(start + number // 5, text) for number in range(count))


class Watch:
    def __init__(self, folder, hook):
        self.folder = folder
        self.hook = hook
        self.log = folder.path / "app.log"

    def run(self, text="", *variables, recipe="log-inspect", **options):
        with self.log.open("a") as file:
            file.write(text)
        arguments = [part for each in ("paths=app.log", *variables) for part in ("--var", each)]
        arguments += ["--to", f"webhook={self.hook.url}", "--format", "json"]
        return self.folder.reach("recipe", "run", recipe, *arguments, **options)

    @property
    def sent(self):
        return len(self.hook.requests)

    @property
    def titles(self):
        return [request.json["title"] for request in self.hook.requests]


def rules(outcome):
    return [finding["rule"] for finding in outcome.findings]


def data(outcome):
    return outcome.json["report"]["data"]


def repeated(start, seconds, text, step=5):
    return "".join(stamped(second, text) for second in range(start, start + seconds, step))


class Runs:
    """The builtin alone."""

    def __init__(self, folder, checkpoint=None):
        self.log = folder / "app.log"
        self.saved = {"": checkpoint} if checkpoint else {}

    @property
    def memory(self):
        return Checkpoints(saved=self.saved).recall(Memory)

    def run(self, text, second, **options):
        with self.log.open("a") as file:
            file.write(text)
        checkpoints = Checkpoints(saved=self.saved)
        context = SimpleNamespace(checkpoints=checkpoints, deadline=Deadline(), redactor=Redactor())
        with patch("reach_ci.logs.inspect_logs.time", SimpleNamespace(time=lambda: START + second)):
            result = inspect_logs(context, paths=[str(self.log)], **options)
        self.saved = checkpoints.staged
        return result

    def rules(self, text, second):
        """Those of the events, and then those of the conditions, marked."""
        result = self.run(text, second)
        return [each.rule for each in result["events"]] + [f"open {each.rule}" for each in result["conditions"]]
