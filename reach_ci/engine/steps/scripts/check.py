"""A template inside a script is a fault, unless a shell gets its value through `quote` and outside any quotes."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from reach_ci.core.values import TemplateError, to_text
from reach_ci.engine.recipe.site import Site
from reach_ci.engine.templates.template import compile_template, has_template

if TYPE_CHECKING:
    from reach_ci.engine.steps.scripts.finding import Script


class ScriptWord(Struct, frozen=True):
    """As the recipe has it, before templates are filled in."""

    text: str
    site: Site


def check_scripts(command: Sequence[ScriptWord], given: dict[str, Any], site: Site) -> None:
    """`given` is the input of a call, which stands at `site`."""
    extra = given.get("args")
    words = [*command]
    if isinstance(extra, list):
        words += [ScriptWord(to_text(word), site.at("args", index)) for index, word in enumerate(extra)]
    elif isinstance(extra, str):
        words.append(ScriptWord(extra, site.at("args")))
    piped = ScriptWord(to_text(given.get("stdin")), site.at("stdin"))
    if not command or not any(has_template(word.text) for word in (*words, piped)):
        return
    texts = [word.text for word in words]
    for script, word, problem in _problems(words, piped, ends_in_a_list=isinstance(extra, str)):
        # Each step that calls a tool would repeat the fault of its command.
        if word.site.path not in word.site.document.faulty_paths:
            from reach_ci.engine.steps.scripts.cure import FOR_A_LIST, cure

            is_the_list = isinstance(extra, str) and word is words[-1]
            word.site.fault(f"{problem}; {FOR_A_LIST if is_the_list else cure(script, texts, word.text)}")


def _problems(
    words: Sequence[ScriptWord], piped: ScriptWord, *, ends_in_a_list: bool
) -> Iterator[tuple["Script", ScriptWord, str]]:
    from reach_ci.engine.steps.scripts.finding import find_scripts

    for script in find_scripts([word.text for word in words], ends_in_a_list=ends_in_a_list):
        parts = [words[index] for index in script.words] or [piped]
        # Quotes that one word opens go on in the next, so the first word that spoils the script is the one to blame.
        if problem := _problem(script, parts):
            templated = [end for end, part in enumerate(parts, 1) if has_template(part.text)]
            end = next((end for end in templated[:20] if _problem(script, parts[:end])), templated[-1])
            yield script, parts[end - 1], problem


def _problem(script: "Script", parts: Sequence[ScriptWord]) -> str:
    source = " ".join(part.text for part in parts)
    if not has_template(source):
        return ""
    from reach_ci.engine.steps.scripts.quoting import places
    from reach_ci.engine.templates.outline import RAW, TooManyOutlines, outlines

    try:
        compile_template(source)
        found = {each for outline in outlines(source) for each in places(outline)}
    except TemplateError:
        return ""  # It is reported where the template is compiled.
    except TooManyOutlines:
        return f"the script of {script.program} has too many conditions to tell whether a value could become a command"
    if any(mark == RAW or script.interpreter.reads for mark, _ in found):
        return f"a value inside the script of {script.program} could become a command"
    place = max((place for _, place in found), default="")
    return (
        place
        and f"quote does not protect a value {place}, so in the script of {script.program} it could become a command"
    )
