"""The invariant, judged from what the test did and what the receivers took. It never looks into a store."""

from collections import defaultdict

from tests.alerts.proof.reading import NEWS, read
from tests.alerts.proof.receiver import NO_ANSWER, WORKS

_ALMOST_A_DAY = 86_400 - 600
# The store is every job's, so a reader has one belief about it.
_STORE = ("", "store")


class MaybeLost(Exception):
    """The one excuse: two runs were cut off, so both copies of a message may have been counted and never sent."""


class Facts:
    """What the test did. Topics are pairs of a job and a subject.

    `shown` has each topic's values in turn, as any run may have seen them. `known` has the latest for certain.
    """

    def __init__(self):
        self.shown = defaultdict(lambda: [False])
        self.known = {}
        self.kills = defaultdict(int)
        self.clocks = []

    def note(self, job, condition, *, was_killed):
        looked_at = {"start": condition.start}
        if not condition.start:
            looked_at["first"] = condition.first
            if not condition.first:
                looked_at["last"] = condition.last
                if not condition.last:  # What a run finds counts only together with its report.
                    looked_at["level"] = condition.level
        self.kills[job] += was_killed
        for subject, value in looked_at.items():
            topic, value = (job, subject), value or False
            if self.shown[topic][-1] != value:
                self.shown[topic].append(value)
            if not was_killed:
                self.known[topic] = value
            elif self.known.get(topic) != value:
                self.known.pop(topic, None)

    def note_the_store(self, *, cannot_write, has_room):
        self.known.pop(_STORE, None)
        if cannot_write or has_room:
            self.known[_STORE] = cannot_write


class Reader:
    """The person behind one receiver. `beliefs` has the values heard of each topic since it last cleared."""

    def __init__(self, receiver, facts):
        self.receiver = receiver
        self._facts = facts
        self._beliefs = defaultdict(list)
        self._heard_in_run = {}
        self._position = defaultdict(int)
        self._crashes_heard = defaultdict(int)
        self._unheard_crashes = set()
        self._last = {}
        self._cut_off = self._unanswered = 0
        self.copies = self.messages = 0

    def require(self, is_so, otherwise):
        if not is_so:
            raise (MaybeLost if self._cut_off >= 2 else AssertionError)(otherwise)

    @property
    def may_be_in_doubt(self):
        """The run that finds a message's copies used up is red, even if one of them arrived."""
        return self._cut_off and self._cut_off + self._unanswered >= 2

    def note_a_crash(self, job):
        if not self._beliefs[job, "crash"]:
            self._unheard_crashes.add(job)

    def read_the_news(self, *, was_cut_off):
        """A run `was_cut_off` if it may have been unable to record a send."""
        self._cut_off += was_cut_off
        self._unanswered += self.receiver.how == NO_ANSWER
        for path, body in self.receiver.taken:
            message = read(body)
            self.messages += 1
            last_path, last = self._last.get(message.job, (None, None))
            self._last[message.job] = path, message
            if message.is_marked and last and last.text == message.text:
                assert not (last.is_marked and path == last_path), f"a third copy: {message}"
                self.copies += 1
            else:
                self._take_in(message)
        self.receiver.taken.clear()

    def _take_in(self, message):
        news = [each for each in message.claims if each.news in NEWS]
        topics = {each: _STORE if each.subject == "store" else (message.job, each.subject) for each in message.claims}
        assert "all is well" not in message.heading, f"no message here is an all-clear: {message}"
        is_due = any(self._has_a_day_passed(topics[each]) for each in message.claims if each.news == "reminder")
        assert news or is_due, f"neither news nor a day's reminder: {message}"
        for claim in news:
            if claim.news in ("new", "cleared"):
                is_believed = bool(self._beliefs[topics[claim]])
                self.require(is_believed == (claim.news == "cleared"), f"known already: {claim} in {message}")
            assert self._is_news(topics[claim], claim), f"said twice, or untrue: {claim} in {message}"
        for claim, topic in topics.items():
            is_over = claim.news in ("cleared", "past")
            self._beliefs[topic] = [] if is_over else [*self._beliefs[topic], claim.value]
            self._heard_in_run[topic] = len(self._facts.clocks) - 1
            if claim.subject == "crash":
                self._unheard_crashes.discard(message.job)

    def _has_a_day_passed(self, topic):
        clocks = self._facts.clocks[self._heard_in_run.get(topic, 0) :]
        return max(clocks) - min(clocks) > _ALMOST_A_DAY

    def _is_news(self, topic, claim):
        if claim.subject == "crash":
            self._crashes_heard[topic] += claim.news != "cleared"
            return self._crashes_heard[topic] <= self._facts.kills[topic[0]]
        if topic not in self._facts.shown:
            return True
        # Each piece of news uses up one change that really took place.
        later = self._facts.shown[topic][self._position[topic] + 1 :]
        if claim.value in later:
            self._position[topic] += later.index(claim.value) + 1
        return claim.value in later

    def unheard(self, job):
        """What is true of the job and has not arrived, be it a trouble or its end."""
        missing = ["a crash"] * (job in self._unheard_crashes)
        for topic, value in self._facts.known.items():
            believed = self._beliefs[topic]
            has_heard = max(believed, default=0) >= value if topic[1] == "level" else value in believed
            if topic[0] in (job, "") and (not has_heard if value else believed):
                missing.append((topic, value))
        return missing


def judge(readers, job, *, is_green, is_healthy):
    """After a run that got to its end."""
    for reader in readers:
        missing = reader.unheard(job)
        if reader.receiver.how != WORKS:  # The store's recovery may be waiting in another job's message.
            missing = [each for each in missing if is_green and each != (_STORE, False)]
        reader.require(not missing, f"{reader.receiver.name} has not heard of {missing}")
    if is_healthy and all(each.receiver.how == WORKS and not each.may_be_in_doubt for each in readers):
        assert is_green, "nothing is wrong, and the run is red"
