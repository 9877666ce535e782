"""Whether the placeholders of a format fit the arguments of its call."""

import re

from reach_ci.review.checks.mistakes import Suspect
from reach_ci.review.checks.mistakes.conditions import declaration_of

# By the verb, the declaration or literal of an argument that it cannot print.
_TEXT = r'^"|^\w+(?:, \w+)* string$|^(?:final )?String \w+|^\w+ := "[^"]*"$'
_WHOLE_NUMBER = r"^\d+$|^\w+(?:, \w+)* u?int\d*$|^\w+ := \d+$"
_UNFIT = {
    "go": {"d": rf"{_TEXT}|^\w+ float\d+$", "f": rf"{_TEXT}|{_WHOLE_NUMBER}", "s": _WHOLE_NUMBER},
    "java": {"d": rf"{_TEXT}|^(?:double|float) \w+", "f": rf"{_TEXT}|^(?:int|long) \w+"},
}


def misfits(suspect: Suspect) -> bool:
    listed = suspect.node.field("arguments")
    nodes = [each for each in listed.children() if each.is_named() and each.kind() != "comment"] if listed else []
    texts = [each.text() for each in nodes][suspect.found[0].startswith("fmt.F") :]
    if not texts or not re.fullmatch(r""""(?:[^"\\]|\\.)*+"|'[^']*'|`[^`]*`""", texts[0]):
        return False
    form, *arguments = texts
    # One array may stand for all of them.
    if any("..." in each for each in arguments) or re.search(r"%[-+# \d.]*[*\[$<']", form):
        return False
    declarations = [declaration_of(each, suspect.node) if each.isidentifier() else each for each in arguments]
    if (
        suspect.grammar in ("java", "csharp")
        and len(arguments) == 1
        and re.search(r"\[|\.\.\.|^$|rray", declarations[0])
    ):
        return False
    if suspect.grammar == "csharp":
        return any(int(index) >= len(arguments) for index in re.findall(r"(?<!\{)\{(\d{1,3})[},:]", form))
    if re.match(r"(?i)log(?:ger)?\.(?-i:[a-z])", suspect.found[0]):
        return form.count("{}") > len(arguments)
    verbs = [verb for verb in re.findall(r"%[-+# ,(\d.]*([A-Za-z%])", form) if verb not in "%n"]
    if "w" in verbs and not suspect.found[0].startswith("fmt.Errorf"):
        return True
    unfit = _UNFIT.get(suspect.grammar, {})
    return len(verbs) != len(arguments) or any(
        verb in unfit and re.search(unfit[verb], declaration)
        for verb, declaration in zip(verbs, declarations, strict=True)
    )
