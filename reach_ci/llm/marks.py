"""Tell a model's own marks, such as `</think>`, from its talk of them."""

import re
from collections.abc import Iterator

_QUOTED = re.compile(r'(?ms)^ {0,3}```.*?^ {0,3}```|`[^`\n]+`|(?<!\\)"(?:[^"\\\n]|\\.)*+"')
_GOES_ON = re.compile(r" [a-z]+[ ,.]|[.,;:?]")


def marks_in(text: str, mark: re.Pattern[str]) -> Iterator[re.Match[str]]:
    """Not those in code, in quotes (as in a JSON answer), or between the words of a sentence."""
    if not mark.search(text):
        return
    plain = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text)
    for found in mark.finditer(plain):
        follows_a_word = re.fullmatch(r"[\w,] ", plain[max(found.start() - 2, 0) : found.start()])
        if not (follows_a_word and _GOES_ON.match(plain, found.end())):
            yield found
