"""What a person makes of a message, from its words alone."""

import re
from typing import NamedTuple

CAUSES = ("quota", "password", "network")
NEWS = ("new", "worse", "new cause", "cleared", "past")

_SUBJECTS = {
    "level": r"tank is at (\d+)",
    "first": r"step first failed",
    "last": r"step last failed",
    "start": r"a run could not start|\.yaml:\d+:",
    "crash": r"a run crashed",
    "store": r"the store cannot be written",
    "ops": r"\bops (?:refused|has|did)",
    "chat": r"\bchat (?:refused|has|did)",
}
_LABELS = {"Since the last message": "past", "Still": "standing", "Reminder": "reminder"}


class Claim(NamedTuple):
    """`value` is a level or a cause, where the subject has one."""

    subject: str
    news: str
    value: int | str | bool


class Message(NamedTuple):
    job: str
    heading: str
    claims: list[Claim]
    is_marked: bool
    text: str


def read(body):
    return _read_json(body) if "alerts" in body else _read_text(body["content"]["text"])


def _read_json(body):
    claims = [_claim(each["news"], f"{each['title']} {each['detail']}") for each in body["alerts"]]
    text = str({key: value for key, value in body.items() if key != "repeat"})
    return Message(body["job"], body["title"], claims, "repeat" in body, text)


def _read_text(whole):
    text = whole.removeprefix("Possibly a repeat:").strip()
    heading, *lines, origin = filter(None, text.splitlines())
    claims = []
    for line in lines:
        if found := re.match(r"\W+(New|Worse|New cause|Cleared|Still|Reminder|Since the last message): (.*)", line):
            claims.append(_claim(_LABELS.get(found[1], found[1].lower()), found[2]))
        elif re.match(r"\W*The run (failed|could not start)", line):
            claims.append(_claim("reminder" if " again " in heading else "new cause", line))
        elif "(level)" in line and all(each.subject != "level" for each in claims):
            claims.append(_claim("reminder" if "still: " in heading else "standing", line))
    return Message(origin.split()[0], heading, claims, whole.startswith("Possibly"), text)


def _claim(news, words):
    subject, found = next((name, found) for name, sign in _SUBJECTS.items() if (found := re.search(sign, words)))
    cause = next((each for each in CAUSES if each in words), True) if subject in ("first", "last", "start") else True
    return Claim(subject, news, False if news == "cleared" else int(found[1]) if subject == "level" else cause)
