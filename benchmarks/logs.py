"""Log grouping beside Drain3: accuracy, time, memory and the room that it takes in the store.

python -m benchmarks.logs FOLDER --data DIR

DIR has loghub/ (X.log, with each line's true template id in X.labels) and ci-logs/ (*.log).
"""

import argparse
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import time
from collections import Counter
from contextlib import closing
from io import BytesIO
from itertools import islice
from pathlib import Path

from benchmarks import log_samples
from benchmarks.measure import REACH, measure, median, peer, print_table
from reach_ci.logs.mining.shortcuts import key_of
from reach_ci.logs.reading.lines import BLOCK

# For accuracy, Drain3 has the masks of its example settings and its best threshold, 0.8. For speed it has its default
# threshold, which is its fastest, and either no masks or two: addresses and numbers.
_DRAIN = r"""
import sys, time
from drain3 import TemplateMiner
from drain3.masking import MaskingInstruction
from drain3.template_miner_config import TemplateMinerConfig

log, mode, patience = sys.argv[1:]
values = r"([0-9a-f]{2,}:){3,}[0-9a-f]{2,}", r"\d{1,3}(\.\d{1,3}){3}", "([0-9a-f]{6,} ?){3,}", "([0-9A-F]{4} ?){4,}"
values += "0x[0-9a-fA-F]+", r"[-+]?\d+"
config = TemplateMinerConfig()
values = {"accuracy": values, "two masks": (values[1], values[-1]), "no masks": ()}[mode]
config.masking_instructions = [MaskingInstruction(f"(?<![A-Za-z0-9]){each}(?![A-Za-z0-9])", "N") for each in values]
if mode == "accuracy":
    config.drain_sim_th = 0.8
miner = TemplateMiner(config=config)
start = time.process_time()
with open(log, errors="replace", newline="\n") as lines:
    for number, line in enumerate(lines, 1):
        cluster = miner.add_log_message(line.rstrip())["cluster_id"]
        if mode == "accuracy":
            print(cluster)
        elif number % 100 == 0 and time.process_time() > float(patience):
            break
if mode != "accuracy":
    print(number, start, time.process_time() - start)
"""
_MODES = ("two masks", "no masks")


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


def _run(logs, folder):
    env = {"PATH": os.environ["PATH"], "HOME": str(folder / "logs-home"), "LANG": "C.UTF-8"}
    return measure([REACH, "recipe", "run", "log-inspect", "--var", f"paths={logs}"], folder, env)


def _first_run(logs, folder):
    shutil.rmtree(folder / "logs-home", ignore_errors=True)
    return _run(logs, folder)


def _drain_seconds(drain, log, mode, count, patience):
    """Also whether they are scaled up. Its start-up counts once."""
    done, start, seconds = map(float, _output(*drain, log, mode, str(patience)).split())
    return start + seconds * count / done, done < count


def _floor(log, folder):
    """A run on one line, and then no more than counting the keys of the log's lines."""
    (one_line := folder / "one-line.log").write_text("INFO started\n")
    start, keys = time.process_time(), Counter()
    with log.open("rb") as file:
        while block := file.read(BLOCK):
            keys.update(BytesIO(key_of(block)))
            if len(keys) > 20_000:
                keys.clear()
    return time.process_time() - start + _first_run(one_line, folder).cpu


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
        # In turns, so that a machine whose speed drifts treats both alike.
        turns = [
            (_first_run(log, folder), *(_drain_seconds(drain, log, mode, count, patience) for mode in _MODES))
            for _ in range(runs)
        ]
        costs, *drained = zip(*turns, strict=True)
        ours = median(costs)
        theirs = [
            f"{seconds:.1f}{'*' * is_scaled} = {seconds / ours.cpu:.1f}x"
            for seconds, is_scaled in map(statistics.median_low, drained)
        ]
        figures = f"{ours.cpu:.2f}", f"{_floor(log, folder):.2f}", f"{ours.megabytes:.0f}"
        rows.append([name, *figures, f"{_groups(log)} / {true_groups}", *theirs])
    peers = (f"Drain3, {mode}" for mode in _MODES)
    print_table([f"{count:,} lines", "CPU s", "Floor", "MB", "Groups / true", *peers], rows)
    print("The floor is the command's start, and counting the lines' keys with nothing else done.")
    print(f"* Scaled up from the lines that it had read after {patience:g} s.")


def _unrepeated(folder, drain, patience):
    rows = []
    for name, header, count in (
        ("unrepeated", "", 30_000),
        ("unrepeated", "", 200_000),
        ("unrepeated-with-headers", "2027-01-02 10:00:00,123 INFO [worker-1] ", 200_000),
    ):
        log = _sample(folder, name, (header + line for line in log_samples.unrepeated()), count)
        ours = _first_run(log, folder)
        seconds, is_scaled = _drain_seconds(drain, log, "no masks", count, patience)
        speeds = f"{count / ours.cpu:,.0f}", f"{count / seconds:,.0f}{'*' * is_scaled}"
        rows.append([f"{count:,} lines{', with time and level' * bool(header)}", *speeds, f"{ours.megabytes:.0f}"])
    print_table(["No repeated shapes", "Lines a CPU second", "Drain3, no masks", "MB"], rows)


def _many_files(folder, runs):
    rows, before = [], None
    for count in (500, 2000, 8000):
        shutil.rmtree(logs := folder / "many-logs", ignore_errors=True)
        logs.mkdir()
        for number in range(count):
            (logs / f"service{number}.log").write_text("2027-01-02T10:00:00Z INFO started\n")
        turns = [(_first_run(logs / "*.log", folder), _run(logs / "*.log", folder)) for _ in range(runs)]
        first, quiet = (median(costs).cpu for costs in zip(*turns, strict=True))
        rows.append([f"{count:,}", f"{first:.2f}", f"{first / before:.1f}x" if before else "", f"{quiet:.2f}"])
        before = first
    print_table(["Logs in a folder", "CPU s", "Against a quarter of them", "With nothing new"], rows)


def _store_growth(folder, templates=640, warm_up=5, runs=60):
    """The room in use: SQLite keeps free pages for what comes next."""
    shutil.rmtree(folder / "logs-home", ignore_errors=True)
    (log := folder / "quiet.log").write_text("")
    messages, sizes = list(islice(log_samples.unrepeated(), templates)), []
    for _ in range(warm_up + runs):
        with log.open("a") as file:
            file.writelines(f"{time.strftime('%Y-%m-%d %H:%M:%S')} INFO {message}" for message in messages)
        _run(log, folder)
        [store] = (folder / "logs-home").rglob("store.db")
        with closing(sqlite3.connect(store)) as database:
            query = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
            sizes += database.execute(query + "pragma_page_size").fetchone()
    growth = (sizes[-1] - sizes[warm_up - 1]) / runs / 1000
    print_table([f"Mean of {runs} quiet runs", "Store growth, kB"], [[f"{templates} templates", f"{growth:.1f}"]])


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
    parser.add_argument("folder", type=Path, help="for the peer and the inputs, which take 0.8 GB")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--lines", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--patience", type=float, default=1.5, help="CPU seconds after which Drain3's time is scaled up"
    )
    parser.add_argument(
        "--only",
        choices=["accuracy", "speed", "unrepeated", "files", "store", "scaling"],
        help="scaling, which takes 2 GB more, runs only when named",
    )
    arguments = parser.parse_args()
    folder, data = arguments.folder.resolve(), arguments.data.resolve()
    # Drain3 has no command of its own, so the one to ask for is its environment's interpreter.
    drain = [peer(folder, "drain3==0.9.11", "python"), "-c", _DRAIN]
    if arguments.only in (None, "accuracy"):
        _accuracy(data, drain)
    if arguments.only in (None, "speed"):
        _speed(folder, data, drain, arguments.lines, arguments.runs, arguments.patience)
    if arguments.only in (None, "unrepeated"):
        _unrepeated(folder, drain, arguments.patience)
    if arguments.only in (None, "files"):
        _many_files(folder, arguments.runs)
    if arguments.only in (None, "store"):
        _store_growth(folder)
    if arguments.only == "scaling":
        _scaling(folder, arguments.lines, arguments.runs)


if __name__ == "__main__":
    main()
