"""Settings drawn from the findings that people dismissed, for a person to read and commit."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

import msgspec

from reach_ci.config.schema import ReviewSection
from reach_ci.core.markup import one_line
from reach_ci.core.text import clip, count
from reach_ci.git.path_kinds import matcher
from reach_ci.merge_requests.outcomes import FindingOutcome, reason_given
from reach_ci.merge_requests.past import PastReviews
from reach_ci.redaction.redactor import Redactor
from reach_ci.review.prompt import instructions_by_path
from reach_ci.review.silencing import disabled_rules, is_covered

_ENOUGH_FOR_EVERYWHERE = 3
_MOST_REASONS = 3
_REASON_LENGTH = 300


class Lesson(NamedTuple):
    """`text` is a rule to silence or an instruction, for the files that `pattern` matches."""

    pattern: str
    text: str
    merge_requests: list[int]


class Lessons(NamedTuple):
    disable: list[Lesson]
    instructions: list[Lesson]


def lessons(past: PastReviews, present: ReviewSection, redactor: Redactor) -> Lessons:
    """Less what the settings say already. An author's resolving of their own thread teaches nothing."""
    disabled, said = disabled_rules(present), " ".join(text for _, text in instructions_by_path(present))
    silenced: defaultdict[str, defaultdict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    told: defaultdict[str, defaultdict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    fixed = defaultdict(set)
    reasons: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for review in past.reviews:
        for finding in review.findings:
            if finding.fate == "fixed":
                fixed[finding.rule].add(finding.path)
            elif finding.fate not in ("dismissed", "withdrawn") or is_covered(finding.rule, disabled(finding.path)):
                continue
            elif finding.rule != "model":
                silenced[finding.rule][finding.path].add(review.request.number)
            elif finding.title and _quoted(finding) not in said:
                text = redactor.text(_instruction(finding))
                told[text][finding.path].add(review.request.number)
                if reason := finding.thread and reason_given(finding.thread):
                    reasons[text].append((finding.path, clip(one_line(redactor.text(reason)), _REASON_LENGTH)))
    return Lessons(
        sorted(each for rule, places in silenced.items() for each in _scoped(rule, places, fixed[rule])),
        sorted(_explained(each, reasons[text]) for text, places in told.items() for each in _scoped(text, places, ())),
    )


def _quoted(finding: FindingOutcome) -> str:
    return f'"{one_line(finding.title)}"'


def _instruction(finding: FindingOutcome) -> str:
    return f"Do not report {_quoted(finding)}; the team dismissed it."


def _explained(lesson: Lesson, reasons: list[tuple[str, str]]) -> Lesson:
    """`reasons` are pairs of a path and what was said there."""
    applies = matcher([lesson.pattern])
    given = list(dict.fromkeys(f'"{reason}"' for path, reason in reasons if applies(path)))[:_MOST_REASONS]
    return lesson._replace(text=f"{lesson.text} The reason given: {'; '.join(given)}") if given else lesson


def _scoped(text: str, places: dict[str, set[int]], useful_in: Collection[str]) -> Iterator[Lesson]:
    """The folder that holds every dismissal, unless the rule was of use there. A secret's stays with its files."""
    folder = posixpath.commonpath([posixpath.dirname(path).lstrip("/") for path in places])
    wide = f"{_pattern(folder)}/" if folder else "**"
    is_enough = len(places) >= (2 if folder else _ENOUGH_FOR_EVERYWHERE)
    if is_enough and not text.startswith("secret") and not any(map(matcher([wide]), useful_in)):
        yield Lesson(wide, text, sorted(set().union(*places.values())))
    else:
        yield from (Lesson(_pattern(path), text, sorted(places[path])) for path in places.keys() - useful_in)


def _pattern(path: str) -> str:
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path)


def lessons_yaml(learnt: Lessons, past: PastReviews) -> str:
    reviews = count(len(past.reviews), "review")
    if not any(learnt):
        return f"# Nothing new to learn from {reviews}: no finding was dismissed that the settings would raise again.\n"
    lines = [f"# From the dismissals in {reviews}. Read it, and add what is right to agent_reach.yaml.", "review:"]
    for key, group in zip(learnt._fields, learnt, strict=True):
        lines += [f"  {key}:"] if group else []
        for pattern in dict.fromkeys(each.pattern for each in group):
            here = [each for each in group if each.pattern == pattern]
            numbers = ", ".join(map(str, sorted({number for each in here for number in each.merge_requests})))
            texts = [each.text for each in here]
            value = f"[{', '.join(map(_scalar, texts))}]" if key == "disable" else _scalar("\n".join(texts))
            lines += [f"    # Dismissed in {numbers}", f"    {msgspec.json.encode(pattern).decode()}: {value}"]
    return "\n".join(lines) + "\n"


def _scalar(text: str) -> str:
    """JSON's strings are YAML's too. Settings would put a variable's value in place of `${NAME}`."""
    return msgspec.json.encode(re.sub(r"\$+\{", "$${", text)).decode()
