"""Carry each log's tracks and its open incident through one run."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Sequence
from copy import deepcopy
from itertools import chain

from reach_ci.logs.bunches import Bunch
from reach_ci.logs.error_memory import ErrorWatch, Member, Track
from reach_ci.logs.event_counts import EventCounts
from reach_ci.logs.incidents.joining import LogNews, Onset, join, without
from reach_ci.logs.incidents.tracking import INHERITED_DAYS, Spell, Tracker
from reach_ci.logs.memory import Memory, Usual
from reach_ci.logs.mining.classifier import example_of
from reach_ci.logs.mining.table import Cluster
from reach_ci.logs.novelty import Judged
from reach_ci.logs.parsing.timestamps import time_of
from reach_ci.logs.timeline import BYTES_WITH_THE_TIME
from reach_ci.redaction.redactor import Redactor

# A log that has stopped altogether shows no end to its errors, so our clock must.
_IDLE_SECONDS = 3600
_MOST_TRACKS = 4000
_FEWEST_LINES_FOR_A_PACE = 30
_LAPSED = (
    f"It was there from the start and has gone on for {INHERITED_DAYS} days, so it now counts as this log's noise. "
    "It has not stopped."
)


class Watcher:
    """After `run`, `news` goes by log. `steady` counts the errors that came at a usual rate of one a minute or more."""

    def __init__(
        self, memory: Memory, counts: EventCounts, redactor: Redactor, factor: float, *, is_baseline: bool
    ) -> None:
        self.news: dict[str, LogNews] = {}
        self.steady = 0
        self._watches = dict(memory.errors)
        self._pulses = memory.pulses
        self._counts = counts
        self._redactor = redactor
        self._factor = factor
        self._is_baseline = is_baseline
        self._judged: dict[tuple[Cluster, str], Judged] = {}
        self._rates: dict[tuple[Cluster, str], tuple[float, float]] = {}

    def run(self, judged: Sequence[Judged], logs: Collection[str], readable: Collection[str]) -> list[Judged]:
        """Gives `judged` with the state and the usual rates of its errors. Logs that are not named are forgotten."""
        self._judged = {(each.cluster, each.kind.label): each for each in judged}
        self._watches = {log: self._watches.get(log) or ErrorWatch() for log in logs}
        for log, watch in self._watches.items():
            if log in self._counts.timelines:
                self.news[log] = self._follow(log, watch)
            elif log in readable and self._counts.now - self._pulses[log].heard > _IDLE_SECONDS:
                self.news[log] = LogNews(None, False, watch.incident, [], [])
                for track in (each for each in watch.tracks.values() if each.streak):
                    track.streak, track.recent = None, []
            else:
                self.news[log] = LogNews(watch.incident, False, None, [], [])
            watch.incident = self.news[log].incident
        for key, (level, peak) in self._rates.items():
            usual = Usual([round(peak, 3), round(peak + 60 * level, 3)], [(0, 0)] * 2, 0, self._counts.age)
            self._judged[key] = self._judged[key]._replace(usual=usual)
        return list(self._judged.values())

    def memory(self) -> dict[str, ErrorWatch]:
        """A track that is dropped starts again from its cluster's usual rates."""
        tracks = [(track, watch, name) for watch in self._watches.values() for name, track in watch.tracks.items()]
        tracks.sort(key=lambda row: row[0].recent[-1].number if row[0].recent else 0, reverse=True)
        for _, watch, name in tracks[_MOST_TRACKS:]:
            del watch.tracks[name]
        return {log: watch for log, watch in self._watches.items() if watch.tracks or watch.incident}

    def _follow(self, log: str, watch: ErrorWatch) -> LogNews:
        timeline = self._counts.timelines[log]
        start, end = self._counts.starts[log], (timeline.last or 0) + timeline.shift
        self._correct_pace(log, watch, end - start)
        streaks: list[Onset] = []
        others: list[Onset] = []
        dropped = []
        for key, bunches in self._bunches(log).items():
            judged = self._judged[key]
            name, track = self._track(log, watch, judged)
            if judged.state == "ignored":
                dropped.append(name)
                continue
            watch.tracks[name] = track
            tracker = Tracker(track, self._factor, is_baseline=self._is_baseline)
            if self._is_baseline:
                tracker.take_as_usual(bunches, start, end, timeline.lines)
            tracker.follow(bunches, is_new=judged.state == "new")
            dropped += [name] * tracker.has_lapsed
            streaks += [self._onset(log, name, judged, bunches, each) for each in tracker.streaks]
            others += [
                self._onset(log, name, judged, bunches, *each) for each in self._events(judged, tracker, bunches)
            ]
            self._note(key, tracker, bunches)
        return join(without(watch.incident, dropped), streaks, others, end // 60)

    def _correct_pace(self, log: str, watch: ErrorWatch, seconds: float) -> None:
        timeline = self._counts.timelines[log]
        pace = timeline.lines / max(seconds, 1)
        if self._is_baseline:
            watch.assumed_pace = pace if timeline.is_undated else 0
        elif watch.assumed_pace and timeline.lines >= _FEWEST_LINES_FOR_A_PACE:
            scale, watch.assumed_pace = pace / watch.assumed_pace, 0
            for track in watch.tracks.values():
                track.level, track.peak, track.inherited = (
                    scale * each for each in (track.level, track.peak, track.inherited)
                )
                track.recent, track.in_hour = [], 0

    def _bunches(self, log: str) -> dict[tuple[Cluster, str], list[Bunch]]:
        """Kinds whose clusters were merged during the run are one."""
        merged: dict[tuple[Cluster, str], list[list[Bunch]]] = defaultdict(list)
        for kind, bunches in self._counts.bunches.by_log[log].items():
            merged[kind.cluster.current, kind.label].append(bunches)
        return {key: sorted(chain(*parts)) if parts[1:] else parts[0] for key, parts in merged.items()}

    def _track(self, log: str, watch: ErrorWatch, judged: Judged) -> tuple[str, Track]:
        names = [f"{each} {judged.kind.label}" for each in judged.cluster.ids or [judged.cluster.id]]
        if known := [name for name in names if name in watch.tracks]:
            name = max(known, key=lambda each: (bool(watch.tracks[each].streak), watch.tracks[each].level))
            return name, watch.tracks[name]
        if judged.kind.origin and judged.state == "known" and (inherited := _inherit(watch, judged, names[0])):
            return names[0], inherited
        track, before = Track(), self._pulses.get(log)
        for usual in self._counts.usual(judged.kind):
            peak, in_an_hour = usual.peaks
            minutes = min(max((before.last - usual.since) / 60, 5), 60) if before else 60
            track.peak += peak
            track.level += max(in_an_hour - peak, in_an_hour / max(peak, 1)) / minutes
        return names[0], track

    def _events(self, judged: Judged, tracker: Tracker, bunches: list[Bunch]) -> list[tuple[Spell, str]]:
        """At most one, with its rule."""
        whole = Spell(bunches[0].first, bunches[-1].last, sum(each.errors for each in bunches), 0)
        if tracker.has_lapsed:
            return [(whole, "usual-error")]
        if judged.state in ("new", "baseline"):
            return [(whole, "")]
        bursts = [] if self._is_baseline else tracker.bursts
        return [(max(bursts, key=lambda each: each.busiest), "spike")] if bursts else []

    def _onset(self, log: str, name: str, judged: Judged, bunches: list[Bunch], spell: Spell, rule: str = "") -> Onset:
        kind, timeline = judged.kind, self._counts.timelines[log]
        bunch = bunches[min(bisect_left(bunches, spell.start, key=lambda each: each.last), len(bunches) - 1)]
        usual_rule = "spike" if spell.usual >= 1 else "incident"
        rule = rule or {"new": "new-error", "baseline": "error"}.get(judged.state, usual_rule)
        stamp = time_of(bunch.line[:BYTES_WITH_THE_TIME], self._counts.now)
        first = 0.0 if timeline.is_undated else spell.start - timeline.shift
        first = stamp if stamp and bunch.first == spell.start else first
        last = first and max(first, spell.last - timeline.shift)
        is_first = bunch is bunches[0] and judged.tallies[0].source == log
        example = kind.example if is_first else example_of(kind, bunch.line, self._redactor)
        member = Member(
            rule, judged.cluster.id, judged.cluster.text, kind.level, kind.detail, example, spell.errors, first, last
        )
        if rule == "usual-error":
            member.remark = _LAPSED
        elif spell.busiest:
            member.remark = f"Its busiest minute had {spell.busiest:,}, against {spell.usual:,.0f} before."
        return Onset(name, member, spell, bunch.place)

    def _note(self, key: tuple[Cluster, str], tracker: Tracker, bunches: list[Bunch]) -> None:
        judged, track = self._judged[key], tracker.track
        level, peak = self._rates.get(key, (0, 0))
        self._rates[key] = max(level, track.level), max(peak, track.peak)
        if judged.state == "known" and (tracker.streaks or tracker.bursts):
            self._judged[key] = judged._replace(state="spike")
        elif judged.state == "known" and track.level >= 1:
            self.steady += sum(each.errors for each in bunches)


def _inherit(watch: ErrorWatch, judged: Judged, name: str) -> Track | None:
    """Carry on the track, and the part in an incident, that an error had before origins were told apart."""
    for earlier in (f"{each} {judged.kind.level_and_code}" for each in judged.cluster.ids):
        if earlier in watch.tracks:
            if watch.incident:
                members = watch.incident.members.items()
                watch.incident.members = {name if key == earlier else key: member for key, member in members}
            return deepcopy(watch.tracks[earlier])
    return None
