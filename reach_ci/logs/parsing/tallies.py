"""`0 failed` and `error: 0`, which are what healthy programs print."""

import re
from collections.abc import Callable

from reach_ci.logs.parsing.lazy import lazy

_WHAT = r"(?i:fail(?:s|ed|ure)?|error|fatal|critical|killed|crashed|aborted|denied|refused|unreachable|timed out)"
_AFTER_A_NUMBER = rf" (?:\w+s )?{_WHAT}\b(?![:=])"
_BEFORE_A_NUMBER = rf"\b{_WHAT}(?: \w+s| count)?: ++"
_ZERO = r"0(?![\w-]|[.:]\w)"
# A zero that starts no clause is a name, as in "disk 0 failed".
_CLAUSE = r"(?:^|(?<=[(\[])|(?<=[,;:.|=-] )|(?<=  )|(?<=passed )|(?<=ok )|(?<=with )|(?<=and ))"
_OF_NONE = lazy(rf"{_CLAUSE}0{_AFTER_A_NUMBER}(?! to )|{_BEFORE_A_NUMBER}{_ZERO}(?= *+(?:$|[,;.)\]|]|\w++[:=]))")
_NUMBER = lazy(r"\d+")
_ALL_ARE_NONE = lazy(
    rf"^(?=.)((?=.*?(?:\b0{_AFTER_A_NUMBER}|{_BEFORE_A_NUMBER}{_ZERO}))"
    rf"(?!.*?(?:(?<![\w.:])(?!0 )[\da-f]++{_AFTER_A_NUMBER}|{_BEFORE_A_NUMBER}(?!{_ZERO}))).|)".encode()
)


def finder_of_tallies(message: str, is_alarming: Callable[[str], bool]) -> re.Pattern[bytes] | None:
    """For a message that would be harmless if its numbers were 0. The group is empty in a line where they are not."""
    zeroed, numbers = _NUMBER.subn("0", message)
    rest, tallies = _OF_NONE.subn("", zeroed) if numbers else ("", 0)
    return _ALL_ARE_NONE if tallies and not is_alarming(rest) else None
