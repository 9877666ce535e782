"""Read a crontab as Debian's cron does."""

import pwd
import re
import shutil
from collections.abc import Iterator
from typing import NamedTuple

_VARIABLE = r"""("[^"=]+"|'[^'=]+'|[^\s=]+)\s*=\s*(.*?)\s*"""
_ENTRY = r"(@\S+|\S+(?:[ \t]+\S+){4})[ \t]+(\S.*)"
_USER_AND_COMMAND = r"([A-Za-z_][\w.-]*\$?)[ \t]+(\S.*)"
# The heading that `crontab -e` starts with, and lines that were switched off.
_NO_NAME = r"(?i)m\s+h\s+dom|[*@]|[\d,/-]+\s+[\d*,/-]+\s+[\d*]|\w+=|\W*$"


class CrontabLine(NamedTuple):
    """`times` is empty if the line makes no sense. `variables` are those set above it, and `comment` stands just there.

    In a system's crontab, `rest` starts with a user.
    """

    number: int
    text: str
    times: str
    rest: str
    variables: dict[str, str]
    comment: str


def read_lines(text: str) -> Iterator[CrontabLine]:
    variables: dict[str, str] = {}
    comment, is_in_a_comment = "", False
    for number, raw in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        line = raw.lstrip()
        if line.startswith("#"):
            words = line.strip("# \t")
            if not (is_in_a_comment and comment):
                comment = words
            comment, is_in_a_comment = "" if re.match(_NO_NAME, words) and not _is_a_rule(words) else comment, True
            comment = "" if _is_a_rule(comment) else comment
            continue
        is_in_a_comment = False
        if variable := re.fullmatch(_VARIABLE, line):
            variables = variables | {_unquoted(variable[1]): _unquoted(variable[2]).rstrip()}  # In quotes too.
            continue
        if line:
            entry = re.fullmatch(_ENTRY, line)
            times, rest = (" ".join(entry[1].split()), entry[2]) if entry else ("", "")
            yield CrontabLine(number, line, times, rest, variables, comment)
        comment = ""


def _is_a_rule(words: str) -> bool:
    """As in `-----`, above or below a heading."""
    return bool(re.fullmatch(r"([-=_~])\1+", words))


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def user_and_command(rest: str) -> tuple[str, str] | None:
    return (found[1], found[2]) if (found := re.fullmatch(_USER_AND_COMMAND, rest)) else None


def names_users(lines: list[CrontabLine]) -> bool:
    """Whether this is a system's crontab. Some accounts, such as `sync` and `man`, are programs too."""
    firsts = [user_and_command(line.rest) for line in lines if line.times]
    users = {each[0] for each in firsts if each}
    return "root" in users or (all(firsts) and any(_is_an_account(each) and not shutil.which(each) for each in users))


def _is_an_account(name: str) -> bool:
    try:
        return bool(pwd.getpwnam(name))
    except KeyError:
        return False


def command_and_input(text: str) -> tuple[str, str]:
    """The first % starts the standard input, in which each further one is a line break."""
    found = re.match(r"((?:\\.|[^\\%])*\\?)%?(.*)", text)
    assert found
    stdin = re.sub(r"\\?%", lambda match: "\n" if match[0] == "%" else "%", found[2])
    return re.sub(r"\\([\\%])", r"\1", found[1]), stdin and stdin.removesuffix("\n") + "\n"
