"""Say of each kind of event in a run whether it is new, spiking or as usual. `incidents` rates the errors."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from reach_ci.logs.event_counts import EventCounts, Tally
from reach_ci.logs.memory import Usual
from reach_ci.logs.mining.classifier import PLACEHOLDERS, EventKind
from reach_ci.logs.mining.table import Cluster
from reach_ci.logs.parsing.levels import is_error
from reach_ci.logs.rates import History, Spike

State = Literal["ignored", "known", "baseline", "spike", "new"]
STATES: tuple[State, ...] = ("ignored", "known", "baseline", "spike", "new")

_FEWEST_IN_A_SPIKE = 30


class Judged(NamedTuple):
    """`baseline` is what `new` is called while there is nothing to compare with."""

    cluster: Cluster
    kind: EventKind
    tallies: list[Tally]
    events: int
    state: State
    spike: Spike | None
    usual: Usual


class Ignored:
    """Each rule is a cluster's id, or text or a regular expression that occurs in the cluster or its example."""

    def __init__(self, rules: Sequence[str]) -> None:
        self._rules = [rule for rule in map(str.strip, rules) if rule]
        self._patterns = [pattern for rule in self._rules for pattern in (re.escape(rule), _if_valid(rule)) if pattern]

    def covers(self, cluster: Cluster, example: str) -> bool:
        if not self._rules:
            return False
        if not {*cluster.ids, cluster.natural_id}.isdisjoint(self._rules):
            return True
        return any(re.search(pattern, text) for pattern in self._patterns for text in (cluster.text, example))


def _if_valid(pattern: str) -> str:
    try:
        return re.compile(pattern).pattern
    except (re.error, OverflowError, RecursionError):
        return ""


def judge(event_counts: EventCounts, ignored: Ignored, spike_factor: float, *, is_baseline: bool) -> list[Judged]:
    merged: dict[tuple[Cluster, str], list[EventKind]] = defaultdict(list)
    for kind in event_counts.tallies:
        merged[kind.cluster.current, kind.label].append(kind)
    judged = []
    for (cluster, _), kinds in merged.items():
        kind, tallies = kinds[0], [event_counts.tallies[each] for each in kinds]
        history = History([tally.rate for tally in tallies], event_counts.usual(kind), event_counts.age)
        timeline = event_counts.timelines[tallies[0].source]
        spike = None
        state: State = "known"
        if ignored.covers(cluster, kind.example):
            state = "ignored"
        elif history.is_known and not is_baseline and not is_error(kind.level):
            watched_until = timeline.before.last if timeline.before else event_counts.now
            spike = history.spike(spike_factor, _FEWEST_IN_A_SPIKE, watched_until, timeline.span)
            state = "spike" if spike else "known"
        elif not history.is_known and cluster.text not in PLACEHOLDERS and _is_news(cluster, kind):
            state = "baseline" if is_baseline else "new"
        is_guess = is_baseline and timeline.is_undated
        usual = history.learnt(is_guess=is_guess, is_spiking=bool(spike))
        judged.append(Judged(cluster, kind, tallies, sum(tally.count for tally in tallies), state, spike, usual))
    return judged


def learnt(judged: Sequence[Judged]) -> dict[Cluster, dict[str, Usual]]:
    usual: dict[Cluster, dict[str, Usual]] = defaultdict(dict)
    for each in judged:
        usual[each.cluster][each.kind.label] = each.usual
    return usual


def _is_news(cluster: Cluster, kind: EventKind) -> bool:
    """The first 500 among 200s is news, and the first 304 is not."""
    return not (cluster.ids or cluster.is_variation) or kind.level == "warning" or is_error(kind.level)
