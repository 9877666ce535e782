"""Log grouping beside Drain3: accuracy, time and memory.

python -m benchmarks.logs FOLDER --data DIR

DIR has loghub/ (X.log, with each line's true template id in X.labels) and ci-logs/ (*.log).
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
from collections import Counter
from itertools import islice
from pathlib import Path

from benchmarks import log_samples
from benchmarks.measure import REACH, measure, median, peer, print_table

# Drain3 masks the kinds of value that its example settings do, unless it is run "bare". Its accuracy is best at the
# threshold 0.8 and its speed at the default, so each is measured at its best.
_DRAIN = r"""
import sys, time
from drain3 import TemplateMiner
from drain3.masking import MaskingInstruction
from drain3.template_miner_config import TemplateMinerConfig

log, mode, patience = sys.argv[1:]
values = r"([0-9a-f]{2,}:){3,}[0-9a-f]{2,}", r"\d{1,3}(\.\d{1,3}){3}", "([0-9a-f]{6,} ?){3,}", "([0-9A-F]{4} ?){4,}"
values += "0x[0-9a-fA-F]+", r"[-+]?\d+"
config = TemplateMinerConfig()
if mode != "bare":
    config.masking_instructions = [MaskingInstruction(f"(?<![A-Za-z0-9]){each}(?![A-Za-z0-9])", "N") for each in values]
if mode == "accuracy":
    config.drain_sim_th = 0.8
miner = TemplateMiner(config=config)
with open(log, errors="replace", newline="\n") as lines:
    for number, line in enumerate(lines, 1):
        cluster = miner.add_log_message(line.rstrip())["cluster_id"]
        if mode == "accuracy":
            print(cluster)
        elif number % 1000 == 0 and time.process_time() > float(patience):
            break
if mode != "accuracy":
    print(number, time.process_time())
"""


def grouping_accuracy(found, true):
    """The share of lines whose group holds exactly the lines of their true template."""
    sizes, true_sizes = Counter(found), Counter(true)
    pairs = Counter(zip(found, true, strict=True))
    return sum(size for (ours, theirs), size in pairs.items() if size == sizes[ours] == true_sizes[theirs]) / len(true)


def _output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def _accuracy(data, drain):
    scores = {}
    for log in sorted((data / "loghub").glob("*.log")):
        answers = _output(REACH, "logs", "group", log, "--per-line"), _output(*drain, log, "accuracy", "inf")
        true = log.with_suffix(".labels").read_text().split()
        scores[log.stem] = [grouping_accuracy(answer.split(), true) for answer in answers]
    scores["Mean"] = list(map(statistics.mean, zip(*scores.values(), strict=True)))
    rows = [[name, *(f"{score:.3f}" for score in pair)] for name, pair in scores.items()]
    print_table(["Grouping accuracy", "reach-ci", "Drain3"], rows)


def _groups(*files):
    return len(json.loads(_output(REACH, "logs", "group", *files, "--format", "json")))


def _first_run(log, folder):
    shutil.rmtree(folder / "home", ignore_errors=True)
    env = {"PATH": os.environ["PATH"], "HOME": str(folder / "home"), "LANG": "C.UTF-8"}
    return measure([REACH, "recipe", "run", "log-inspect", "--var", f"paths={log}"], folder, env)


def _sample(folder, name, lines, count):
    log = folder / f"{name}-{count}.log"
    if not log.exists():
        with open(unfinished := log.with_suffix(".part"), "w", encoding="utf-8", newline="") as file:
            file.writelines(islice(lines, count))
        unfinished.rename(log)
    return log


def _speed(folder, data, drain, count, runs, patience):
    loghub, ci_logs = (sorted((data / name).glob("*.log")) for name in ("loghub", "ci-logs"))
    labels = sum(len(set(log.with_suffix(".labels").read_text().split())) for log in loghub)
    cases = {
        "application": (log_samples.application(), log_samples.TRUE_GROUPS),
        "json": (log_samples.json_lines(), log_samples.TRUE_GROUPS),
        "access": (log_samples.access(), 2),
        "loghub": (log_samples.repeated(loghub), labels),
        "random-words": (log_samples.application(random_words=True), log_samples.TRUE_GROUPS),
        # Nobody has labelled these, so the yardstick is the number of groups in a single pass.
        "ci-logs": (log_samples.repeated(ci_logs), _groups(*ci_logs)),
    }
    rows = []
    for name, (lines, true_groups) in cases.items():
        log = _sample(folder, name, lines, count)
        ours = median([_first_run(log, folder) for _ in range(runs)])
        theirs = []
        for mode in ("masked", "bare"):
            done, seconds = map(float, _output(*drain, log, mode, str(patience)).split())
            seconds *= count / done
            theirs.append(f"{seconds:.1f}{'*' * (done < count)} = {seconds / ours.cpu:.1f}x")
        rows.append([name, f"{ours.cpu:.2f}", f"{ours.megabytes:.0f}", f"{_groups(log)} / {true_groups}", *theirs])
    print_table([f"{count:,} lines", "CPU s", "MB", "Groups / true", "Drain3, CPU s", "With no masks"], rows)
    print(f"* Scaled up from the lines that it had read after {patience:g} s.")


def _scaling(folder, count, runs):
    rows = []
    for name, random_words in (("application", False), ("random-words", True)):
        once = _sample(folder, name, log_samples.application(random_words=random_words), count)
        tenfold = _sample(folder, name, log_samples.application(random_words=random_words), 10 * count)
        small, large = median([_first_run(once, folder) for _ in range(runs)]), _first_run(tenfold, folder)
        rows.append([name, f"{large.cpu:.1f}", f"{large.cpu / small.cpu:.1f}x", f"{large.megabytes:.0f}"])
    print_table([f"{10 * count:,} lines", "CPU s", "Against a tenth of them", "MB"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the peer and the inputs, which take 3 GB")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--lines", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--patience", type=float, default=30, help="CPU seconds after which Drain3's time is scaled up")
    parser.add_argument("--only", choices=["accuracy", "speed", "scaling"])
    arguments = parser.parse_args()
    folder, data = arguments.folder.resolve(), arguments.data.resolve()
    # Drain3 has no command of its own, so the one to ask for is its environment's interpreter.
    drain = [peer(folder, "drain3==0.9.11", "python"), "-c", _DRAIN]
    if arguments.only in (None, "accuracy"):
        _accuracy(data, drain)
    if arguments.only in (None, "speed"):
        _speed(folder, data, drain, arguments.lines, arguments.runs, arguments.patience)
    if arguments.only in (None, "scaling"):
        _scaling(folder, arguments.lines, arguments.runs)


if __name__ == "__main__":
    main()
