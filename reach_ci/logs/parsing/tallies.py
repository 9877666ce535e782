"""`0 failed` and `error: 0`, which are what healthy programs print."""

import re

from reach_ci.logs.parsing.lazy import lazy

_WHAT = r"(?i:fail(?:s|ed|ure)?|error|fatal|critical|killed|crashed|aborted|denied|refused|unreachable|timed out)"
_AFTER_A_NUMBER = rf" (?:\w+s )?{_WHAT}\b(?![:=])"
_BEFORE_A_NUMBER = rf"\b{_WHAT}(?: \w+s| count)?: ++"
_ZERO = r"0(?![\w-]|[.:]\w)"
# A zero that starts no clause is a name, as in "disk 0 failed".
_CLAUSE = r"(?:^|(?<=[(\[])|(?<=[,;:.|=-] )|(?<=  )|(?<=passed )|(?<=ok )|(?<=with )|(?<=and ))"
_OF_NONE = lazy(rf"{_CLAUSE}0{_AFTER_A_NUMBER}(?! to )|{_BEFORE_A_NUMBER}{_ZERO}(?= *+(?:$|[,;.)\]|]|\w++[:=]))")
# Its group is empty unless the line has such a number, and all of them are 0. A line's key cannot show that.
_ALL_ARE_NONE = lazy(
    rf"^(?=.)((?=.*?(?:\b0{_AFTER_A_NUMBER}|{_BEFORE_A_NUMBER}{_ZERO}))"
    rf"(?!.*?(?:(?<![\w.:])(?!0 )[\da-f]++{_AFTER_A_NUMBER}|{_BEFORE_A_NUMBER}(?!{_ZERO}))).|)".encode()
)
_ANY = lazy(rf"\d{_AFTER_A_NUMBER}|{_BEFORE_A_NUMBER}\d")


def finder_of_tallies(message: str) -> re.Pattern[bytes] | None:
    return _ALL_ARE_NONE if _ANY.search(message) else None


def without_tallies_of_none(message: str, line: bytes) -> str:
    found = _ALL_ARE_NONE.match(line)
    return _OF_NONE.sub("", message) if found and found[1] else message
