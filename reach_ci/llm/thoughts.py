"""Take out the reasoning that a local model's server has left in its text."""

import re

from reach_ci.llm.marks import marks_in

# The marks that open and close it.
_MODELS_OWN = (
    (r"<(?:\w{1,12}:)?think>", r"</(?:\w{1,12}:)?think>"),
    (r"\[THINK\]", r"\[/THINK\]"),
    (r"◁think▷", r"◁/think▷"),
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
    (r"<\|channel>thought", r"<channel\|>"),
    # gpt-oss goes on in its final channel, or with a call.
    (
        r"(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>",
        r"<\|channel\|>final<\|message\|>|assistantfinal|<\|end\|>(?=<\|start\|>assistant[^\n]{0,40}to=)",
    ),
)
# A prompt may ask for one of these as a part of the answer.
_PLAIN_TAGS = ("thinking", "thought", "thoughts", "reasoning", "scratchpad")
_AROUND_THE_ANSWER = r"<\|(?:begin_of_solution|end_of_solution|START_RESPONSE|END_RESPONSE|return)\|>"


def without_thoughts(text: str, asked: str = "") -> str:
    """Either mark may be missing: a chat template writes the first, and a model may never reach the second."""
    if not re.search(r"[<◁]|THINK\]|assistantfinal", text):
        return text.strip()
    pairs = [*_MODELS_OWN, *((f"<{tag}>", f"</{tag}>") for tag in _PLAIN_TAGS if f"<{tag}>" not in asked)]
    opening, closing = ("|".join(marks) for marks in zip(*pairs, strict=True))
    kept, at, is_mentioned = [], 0, False
    for mark in marks_in(text, re.compile(f"(?i)(?P<opening>{opening})|{closing}")):
        if mark.start() < at:
            continue
        if not mark["opening"]:
            at = at if at or is_mentioned else mark.end()
        elif text[max(at, mark.start() - 8) : mark.start()].rstrip(" ")[-1:] in ("", "\n"):
            kept.append(text[at : mark.start()])
            end = re.compile(f"(?i){closing}").search(text, mark.end())
            at = end.end() if end else len(text)
        else:
            is_mentioned = True
    return re.sub(_AROUND_THE_ANSWER, "", "".join([*kept, text[at:]])).strip() if at else text.strip()
