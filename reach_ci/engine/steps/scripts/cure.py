"""How to write a step so that its values stay out of its script."""

import json
import re
from collections.abc import Sequence

from reach_ci.engine.steps.scripts.finding import Script
from reach_ci.engine.steps.scripts.interpreters import SHELL
from reach_ci.engine.steps.scripts.quoting import DOUBLE, PLAIN, SINGLE, places
from reach_ci.engine.templates.outline import RAW
from reach_ci.engine.templates.protocol import TAG

FOR_A_LIST = (
    "these args could bring a script of their own, so write the script or its file's name into command,"
    """ as in [sh, -c, 'echo "$@"', sh] or [python3, tool.py]"""
)

_EVAL = ["sh", "-c", 'eval "$1"', "sh"]
_LONGEST_SHOWN = 600
_USES_ARGUMENTS = r"\$\{?[\d@*#]|\(\)|\b(?:shift|function|set --)"
_AS_A_VARIABLE = {PLAIN: '"%s"', DOUBLE: "%s", SINGLE: "'\"%s\"'"}
_OUTSIDE_QUOTES = {PLAIN: "%s", DOUBLE: '"%s"', SINGLE: "'%s'"}


def cure(script: Script, words: Sequence[str], text: str) -> str:
    """`text` is the part of the script that has the value."""
    tags = re.findall(TAG, text)
    values = list(dict.fromkeys(_bare(tag) for tag in tags if tag.startswith("{{")))[:9] or ["{{ value }}"]
    names = [f"VALUE{number}" if len(values) > 1 else "VALUE" for number in range(1, len(values) + 1)]
    variables = ", ".join(f"{name}: {_yaml(value)}" for name, value in zip(names, values, strict=True))
    env, args = f"input: {{env: {{{variables}}}}}", f"input: {{args: {_list(values)}}}"
    interpreter = script.interpreter
    if script.program == "xargs":
        return "have xargs pass its input as args, as in command: [xargs, '-I{}', sh, -c, 'echo \"$1\"', sh, '{}']"
    if interpreter.reads:
        return f"pass it in args, or write {env} and read it in the script as {interpreter.reads % names[0]}"
    if len(tags) == 1 and tags[0] == text.strip() and not (interpreter.is_remote and len(script.words) > 1):
        return f"if it is meant to be the script, say so with command: {_list(_on_purpose(script, words))} and {args}"

    def rewritten(forms: dict[str, str], fillings: list[str], rest: Sequence[str] = ()) -> str:
        new = _rewrite(text, forms, dict(zip(values, fillings, strict=True)))
        if new is None or not script.words:
            return f"stdin: {_yaml(new)}" if new else ""
        changed = [new if index in script.words and word == text else word for index, word in enumerate(words)]
        return f"command: {_list([*changed, *rest])}"

    def short(shown: str) -> str:
        return shown if len(shown) <= _LONGEST_SHOWN else ""

    if interpreter.is_remote:
        quoted = list(map(_quoted, values))
        shown = short(rewritten(_OUTSIDE_QUOTES, quoted)) or f"{quoted[0]}, outside any quotes"
        return f"args and env do not reach this script, so write {shown}"
    if script.words == (len(words) - 1,) and not re.search(_USES_ARGUMENTS, text):
        shown = rewritten(_AS_A_VARIABLE, [f"${{{number}}}" for number in range(1, len(values) + 1)], ["sh"])
        shown = short(re.sub(r"\$\{(\d)\}", r"$\1", shown))
        return (
            f"write {shown} with {args}"
            if shown
            else f'write "$1" in its place, add the word sh after the script, and give {args}'
        )
    shown = short(rewritten(_AS_A_VARIABLE, [f"${{{name}}}" for name in names]))
    shown = shown or f'"${names[0]}" in its place,'
    return f"pass it in args, or write {shown} with {env}"


def _on_purpose(script: Script, words: Sequence[str]) -> list[str]:
    """The command that takes its script as an argument."""
    if script.interpreter is SHELL and script.words:
        return [*words[: script.words[0]], *_EVAL[2:]]
    return ["sh", "-c", 'exec "$@"', "sh", *words[: script.words[0]]] if script.words else _EVAL


def _bare(tag: str) -> str:
    return "{{ " + re.sub(r"\|\s*quote$", "", tag[2:-2].strip("-+ \n")).strip() + " }}"


def _quoted(value: str) -> str:
    inner = value[3:-3]
    return "{{ " + (inner if re.fullmatch(r"[\w.]+", inner) else f"({inner})") + " | quote }}"


def _rewrite(text: str, forms: dict[str, str], fillings: dict[str, str]) -> str | None:
    """None if a value stands where no simple form fits."""
    tags = re.findall(TAG, text)
    found = [place for _, place in places(re.sub(TAG, RAW, text))]
    if len(found) != len(tags) or not (forms.keys() >= set(found) and fillings.keys() >= set(map(_bare, tags))):
        return None
    new = (forms[place] % fillings[_bare(tag)] for tag, place in zip(tags, found, strict=True))
    return re.sub(TAG, lambda _: next(new), text)


def _list(words: Sequence[str]) -> str:
    return f"[{', '.join(map(_yaml, words))}]"


def _yaml(text: str) -> str:
    if re.fullmatch(r"-{0,2}[A-Za-z/][\w./-]*", text):
        return text
    return (
        f"'{text}'" if '"' in text and "'" not in text and text.isprintable() else json.dumps(text, ensure_ascii=False)
    )
