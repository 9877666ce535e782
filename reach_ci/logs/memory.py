"""What `logs.inspect` keeps from run to run. These records are a stored format, and hold no unredacted line."""

from collections.abc import Mapping

from msgspec import Struct, field, structs

from reach_ci.logs.error_memory import ErrorWatch
from reach_ci.logs.mining.classifier import MOST_CLUSTERS, MOST_ORIGINS
from reach_ci.logs.mining.table import Cluster, ClusterTable
from reach_ci.logs.reading.cursor import Cursor

# The rest is room for what the next run finds.
_KEPT_PATTERNS = MOST_CLUSTERS * 4 // 5
_KEPT_IDS = 8
_KEPT_LABELS = 2 * MOST_ORIGINS
# Raise it when a line that was read before would now get another template or level.
PARSING = 4
FIRST_PARSING_WITH_ORIGINS = 4


class Usual(Struct, frozen=True, omit_defaults=True):
    """How often one kind of event comes. The lists have an entry for each of `rates.WINDOWS`.

    `open_windows` are the number and the count so far of those in which the last run ended. `since` is by the log's
    clock and `seen` by `Memory.age`. `is_guess` means that nobody knows how long the counted lines took to write.
    What was counted before origins were told apart stands for any of them up to the age `any_origin_until`.
    """

    peaks: list[float]
    open_windows: list[tuple[int, int]]
    since: float
    seen: float
    is_guess: bool = False
    was_spiking: bool = False
    any_origin_until: float = 0.0


class Known(Struct, frozen=True):
    """A cluster. Each of its `patterns` is words with spaces between, and `usual` goes by a kind's label."""

    ids: list[str]
    text: str
    patterns: list[str]
    usual: dict[str, Usual]


class Pulse(Struct, frozen=True):
    """How busy one log is. `heard` is when a run last found lines in it; `first` and `last` are by its own clock.

    `shift` is `Timeline`'s. `doubted` is the time of its last line, if that was not believed.
    """

    heard: float
    first: float
    last: float
    lines: int
    longest_gap: float
    shift: float = 0.0
    doubted: float | None = None


class Memory(Struct, frozen=True):
    """`age` is `time`, but never goes back or leaps far. `pulses`, `errors` and W3C `columns` go by log."""

    cursor: Cursor | None = None
    time: float = 0.0
    clusters: list[Known] = field(default_factory=list, name="templates")
    pulses: dict[str, Pulse] = {}
    errors: dict[str, ErrorWatch] = {}
    age: float = 0.0
    columns: dict[str, str] = {}
    parsing: int = 0


def restore(known: list[Known]) -> ClusterTable:
    table = ClusterTable()
    for each in known:
        first, *twins = (table.add(Cluster(tuple(words.split(" ")), each.text, each.ids)) for words in each.patterns)
        for twin in twins:
            twin.join(first)
    return table


def remember(table: ClusterTable, before: list[Known], learnt: Mapping[Cluster, dict[str, Usual]]) -> list[Known]:
    """When there are too many, those that were seen longest ago are forgotten, and errors last."""
    earlier = {each.ids[0]: each.usual for each in before}
    known: dict[Cluster, Known] = {}
    for pattern in table:
        cluster = pattern.current
        if cluster not in known:
            usual = {label: rate for name in reversed(cluster.ids) for label, rate in earlier.get(name, {}).items()}
            ids = cluster.ids[:_KEPT_IDS] or [cluster.id]
            known[cluster] = Known(ids, cluster.text, [], _updated(usual, learnt.get(cluster, {})))
        known[cluster].patterns.append(" ".join(pattern.words))
    kept, room = [], _KEPT_PATTERNS
    for each in sorted((each for each in known.values() if each.usual), key=_worth, reverse=True):
        if room > 0:
            kept.append(structs.replace(each, patterns=each.patterns[:room]))
            room -= len(each.patterns)
    return kept


def _updated(before: dict[str, Usual], learnt: dict[str, Usual]) -> dict[str, Usual]:
    if not learnt:
        return before
    usual = before | learnt
    for label in learnt.keys() & before.keys():
        if until := before[label].any_origin_until:
            usual[label] = structs.replace(usual[label], any_origin_until=until)
    return dict(sorted(usual.items(), key=lambda item: -item[1].seen)[:_KEPT_LABELS])


def _worth(known: Known) -> float:
    head_start = 30 * 86_400 * any(label.startswith(("error", "fatal")) for label in known.usual)
    return max(usual.seen for usual in known.usual.values()) + head_start
