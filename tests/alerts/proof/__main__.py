"""Play seeded histories of two jobs and two destinations: `unshare -rm python -m tests.alerts.proof FOLDER COUNT`."""

import argparse
import gc
import json
import os
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

from tests.alerts.proof.machine import IN_A_SEND, IN_A_STEP, Condition, Machine
from tests.alerts.proof.oracle import Facts, MaybeLost, Reader, judge
from tests.alerts.proof.reading import CAUSES, read
from tests.alerts.proof.receiver import WORKS, Receiver

JOBS = ("named", "unnamed")
RUNS = 6

_JUMPS = (3600, -3600, 90_000, -90_000, 40 * 86_400, 400 * 86_400, -400 * 86_400)
_MOMENTS = 22


class History:
    """It ends with a run for which everything works, so that all that was owed falls due."""

    def __init__(self, seed, machine, receivers, totals):
        self._random = random.Random(seed)
        self._machine, self._receivers, self._totals = machine, receivers, totals
        self._facts = Facts()
        self._readers = [Reader(each, self._facts) for each in receivers]
        self._conditions = dict.fromkeys(JOBS, Condition())
        self.story = []

    def play(self):
        self._machine.wipe(has_a_store=self._happens(0.9))
        self._mend()
        weights = self._random.choice(((3, 1), (1, 3)))
        for number in range(1, RUNS + 1):
            job = self._random.choices(JOBS, weights)[0]
            self._change_the_job(job)
            self._mend() if number == RUNS else self._change_the_world()
            self._run(job, *(self._mishap() if number < RUNS else ()))
        self._totals["messages"] += sum(each.messages for each in self._readers)
        self._totals["marked copies"] += sum(each.copies for each in self._readers)

    def _happens(self, chance):
        return self._random.random() < chance

    def _mend(self):
        self._machine.empty_the_disk()
        for receiver in self._receivers:
            receiver.behave(WORKS)

    def _change_the_job(self, job):
        condition, choice = self._conditions[job], self._random.choice
        if self._happens(0.4):
            condition = condition._replace(level=choice((0, 90, 99)))
        for part in ("first", "last", "start"):
            if getattr(condition, part) and self._happens(0.6):
                condition = condition._replace(**{part: choice(("", "", choice(CAUSES)))})
            elif self._happens(0.08):
                condition = condition._replace(**{part: choice(CAUSES)})
        self._conditions[job] = condition

    def _change_the_world(self):
        machine, choice = self._machine, self._random.choice
        for receiver in self._receivers:
            if self._happens(0.15 if receiver.how == WORKS else 0.5):
                receiver.behave(choice(receiver.troubles) if receiver.how == WORKS else WORKS)
            if self._happens(0.06):
                receiver.move()
                self._totals["new URLs"] += 1
        if self._happens(0.3 if machine.is_full else 0.07):
            machine.empty_the_disk() if machine.is_full else machine.fill_the_disk()
        if self._happens(0.12):
            machine.clock += choice(_JUMPS)
            self._totals["clock jumps"] += 1

    def _mishap(self):
        machine, moment = self._machine, self._random.randrange(_MOMENTS)
        if self._happens(0.17):
            return machine.kill, self._random.choice((IN_A_STEP, IN_A_SEND, moment, moment, moment))
        if self._happens(0.3 if machine.is_full else 0.1):
            return machine.empty_the_disk if machine.is_full else machine.fill_the_disk, moment
        return ()

    def _run(self, job, mishap=None, moment=None):
        machine, facts, condition = self._machine, self._facts, self._conditions[job]
        was_full, could_not_write = machine.is_full, machine.cannot_write
        places = ", ".join(f"{each.name} at {each.url[-7:]} {each.how}" for each in self._receivers)
        twist = f", {mishap.__name__} at {moment}" if mishap else ""
        self.story.append(f"{job} {condition}; {places}; clock {machine.clock}; full {was_full}{twist}")
        is_green = machine.run(job, condition, mishap, moment)
        was_killed, has_room = is_green is None, not (was_full or machine.is_full)
        self.story.append(f"  green: {is_green}")
        self.story += [f"  {each.name} took {read(body)[:4]}" for each in self._receivers for _, body in each.taken]
        self._totals.update({"runs": 1, "kills": was_killed, "runs on a full disk": not has_room})
        self._totals["runs with a destination in trouble"] += any(each.how != WORKS for each in self._receivers)

        facts.clocks.append(machine.clock)
        facts.note(job, condition, was_killed=was_killed)
        facts.note_the_store(cannot_write=could_not_write and machine.is_full, has_room=has_room)
        is_in_a_step = was_killed and moment == IN_A_STEP
        was_cut_off = (was_killed and not is_in_a_step) or (mishap == machine.fill_the_disk and machine.is_full)
        for reader in self._readers:
            reader.read_the_news(was_cut_off=was_cut_off)
            if is_in_a_step:
                reader.note_a_crash(job)
        if not was_killed:
            is_healthy = has_room and not (condition.first or condition.last or condition.start)
            judge(self._readers, job, is_green=is_green, is_healthy=is_healthy)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="an empty one")
    parser.add_argument("count", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    subprocess.run(["mount", "-t", "tmpfs", "none", options.folder], check=True)
    gc.set_threshold(50_000)
    receivers = [Receiver("ops", "webhook"), Receiver("chat", "feishu")]
    machine, totals = Machine(options.folder.resolve(), receivers), Counter(broken=0, excused=0)
    for seed in range(options.first_seed, options.first_seed + options.count):
        history = History(seed, machine, receivers, totals)
        try:
            history.play()
        except (AssertionError, MaybeLost) as error:
            totals[verdict := "excused" if isinstance(error, MaybeLost) else "broken"] += 1
            print(f"Seed {seed} is {verdict}: {error}", *history.story, sep="\n  ", file=sys.stderr)
            for receiver in receivers:
                receiver.taken.clear()
        totals["histories"] += 1
        if totals["histories"] == 10:
            gc.freeze()  # The imports are done, and a collection in a fork would copy all their pages.
        if totals["histories"] % 500 == 0 or totals["histories"] == options.count:
            print(json.dumps({**totals, "CPU s": round(sum(os.times()[:4]))}), flush=True)
    raise SystemExit(bool(totals["broken"]))


if __name__ == "__main__":
    main()
