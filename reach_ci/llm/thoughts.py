"""Take out the reasoning that a local model's server has left in its text."""

import re

from reach_ci.llm.wire import Prompt

# Each pair opens and closes the reasoning, as regular expressions.
_MARKS = (
    (r"<(?:\w+:)?think>", r"</(?:\w+:)?think>"),
    (r"<(?:thinking|thoughts?|reasoning|scratchpad)>", r"</(?:thinking|thoughts?|reasoning|scratchpad)>"),
    (r"\[THINK\]", r"\[/THINK\]"),
    (r"◁think▷", r"◁/think▷"),
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
    (r"<\|channel>thought", r"<channel\|>"),
    # gpt-oss goes on in its final channel, or with a call.
    (
        r"(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>",
        r"<\|channel\|>final<\|message\|>|<\|end\|>(?=<\|start\|>assistant[^\n]{0,40}to=)|assistantfinal",
    ),
)
_OPENING = re.compile("|".join(opening for opening, _ in _MARKS), re.IGNORECASE)
_CLOSING = re.compile("|".join(closing for _, closing in _MARKS), re.IGNORECASE)
_AROUND_THE_ANSWER = r"<\|(?:begin_of_solution|end_of_solution|START_RESPONSE|END_RESPONSE|return)\|>"
_QUOTED = re.compile(r'(?ms)^ {0,3}```.*?^ {0,3}```|`[^`\n]+`|"(?:[^"\\\n]|\\.){0,2000}+"')


def unquoted(text: str) -> str:
    """The text at the same length, with its code and quotations blanked: a mark in those is only spoken of."""
    return _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text)


def without_thoughts(text: str, prompt: Prompt) -> str:
    """Either mark may be missing: a chat template writes the first, and a model may never reach the second."""
    text = text.strip()
    if not (mark := _OPENING.search(text) or _CLOSING.search(text)) or _is_asked_for(mark[0], prompt):
        return text
    plain, kept, at = unquoted(text), [], 0
    while True:
        opening = next((each for each in _OPENING.finditer(plain, at) if _starts_a_line(plain, each, at)), None)
        if not at and (closing := _closing_alone(plain, opening.start() if opening else len(plain))):
            at = closing.end()
        elif opening:
            kept.append(text[at : opening.start()])
            # Reasoning may leave a quote open, which then hides its end.
            closing = _CLOSING.search(plain, opening.end()) or _CLOSING.search(text, opening.end())
            at = closing.end() if closing else len(text)
            plain = plain if plain[at - 1] != "_" else plain[:at] + unquoted(text[at:])
        else:
            return re.sub(_AROUND_THE_ANSWER, "", "".join([*kept, text[at:]])).strip()


def _is_asked_for(mark: str, prompt: Prompt) -> bool:
    """A prompt may want `<reasoning>` as a part of the answer."""
    tag = mark.replace("/", "")
    return bool(re.fullmatch(_MARKS[1][0], tag)) and tag in f"{prompt.system}{prompt.turns[0]}"


def _starts_a_line(text: str, mark: re.Match[str], start: int) -> bool:
    before = text[max(start, mark.start() - 8) : mark.start()].rstrip(" ")
    return not before or before.endswith("\n")


def _closing_alone(text: str, end: int) -> re.Match[str] | None:
    """One that stands between the words of a sentence, or after its opening in one, is a mention."""
    closing = _CLOSING.search(text, 0, end)
    if not closing or _OPENING.search(text, 0, closing.start()):
        return None
    is_in_a_sentence = re.search(r"[\w,] $", text[max(closing.start() - 2, 0) : closing.start()]) and re.match(
        r" [a-z]|[.,;:]", text[closing.end() : closing.end() + 2]
    )
    return None if is_in_a_sentence else closing
