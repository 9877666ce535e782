"""Which words of a command are a script, read as its interpreter would read them."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from msgspec import Struct
from msgspec.structs import replace

from reach_ci.engine.steps.scripts import interpreters
from reach_ci.engine.steps.scripts.interpreters import SHELL, Interpreter, interpreter_named, program_name
from reach_ci.engine.templates.protocol import TAG
from reach_ci.engine.templates.template import has_template

# A command has one interpreter, or a few words that look like one. This bounds the work for a monstrous one.
_MOST_CANDIDATES = 50
_STANDARD_INPUT = ("-", "/dev/stdin", "/dev/fd/0")


class Script(Struct, frozen=True):
    """`words` are indexes into the command, and with none the script is read from standard input."""

    program: str
    interpreter: Interpreter
    words: tuple[int, ...] = ()


class _Reading(Struct, frozen=True):
    """`is_announced` means that an option such as -c told of the script."""

    words: tuple[int, ...] = ()
    is_announced: bool = False
    reads_input: bool = False


def find_scripts(words: Sequence[str], *, ends_in_a_list: bool = False) -> Iterator[Script]:
    """With `ends_in_a_list`, the last word is a template that gives any number of words."""
    first = program_name(words[0])
    runs_nothing = first in interpreters.CONTAINER_TOOLS and set(words).isdisjoint(interpreters.SUBCOMMANDS)
    if runs_nothing or first in interpreters.NEVER_WRAPPERS:
        return
    if (
        first in ("sudo", "doas")
        and not {"-s", "-i", "--shell", "--login"}.isdisjoint(words[1:])
        and _only_options(words)
    ):
        yield Script(words[0], replace(SHELL, is_remote=True))
    programs = set(_program_places(words))
    for start, interpreter in islice(_candidates(words), _MOST_CANDIDATES):
        is_named = bool(interpreter_named(words[start]))
        reading = _read(words, start, interpreter, ends_in_a_list=ends_in_a_list and is_named)
        if not (reading.is_announced or (is_named and start in programs)):
            continue
        if reading.reads_input:
            yield Script(words[start], interpreter)
        if reading.words:
            yield Script(words[start], interpreter, reading.words)
            if interpreter is SHELL or interpreter.operands == "host":
                yield from _readers_within(" ".join(words[index] for index in reading.words), interpreter)
            if "xargs" in map(program_name, words[:start]) and _is_filled_by_xargs(words[:start], words, reading):
                yield Script("xargs", replace(SHELL, reads='"$%s"'))
            if reading.is_announced:  # What follows are the script's arguments, such as the `sh` that is its $0.
                return


def _only_options(words: Sequence[str]) -> bool:
    return all(word.startswith("-") or before in ("-u", "-g") for before, word in pairwise(words))


def _program_places(words: Sequence[str]) -> Iterator[int]:
    """Where a program's name may stand. A word after a wrapper's option may be that, or the option's value."""
    operands_left = 0
    for index, word in enumerate(words):
        name = program_name(word)
        if operands_left >= 0:
            yield index
        if name in interpreters.WRAPPERS and (operands_left >= 0 or word.startswith("-exec")):
            operands_left = interpreters.WRAPPERS[name]
        elif not index or not (
            re.match(r"-|\w+=", word)
            or re.fullmatch(r"-\w|--[\w-]+", words[index - 1])
            or word in interpreters.SUBCOMMANDS
        ):
            operands_left -= 1


def _candidates(words: Sequence[str]) -> Iterator[tuple[int, Interpreter]]:
    entrypoint = words.index("--entrypoint") if "--entrypoint" in words else None
    for index, word in enumerate(words):
        if interpreter := interpreter_named(word):
            yield index, interpreter
        elif has_template(program_name(word)) and (not index or _looks_like_a_shell_call(words[index + 1 : index + 3])):
            yield index, SHELL
        elif index == entrypoint and (interpreter := interpreter_named("".join(words[index + 1 : index + 2]))):
            # Its arguments come after the image's name.
            yield from (
                (at - 1, interpreter) for at in range(index + 3, len(words)) if _announces(words[at], interpreter)
            )
        elif program_name(word) == "env":
            yield index, Interpreter(script="-S --split-string", valued="-u -C", operands="file", reads="${%s}")


def _looks_like_a_shell_call(following: Sequence[str]) -> bool:
    """As in `timeout 5 {{ shell }} -c 'echo hi'`, but not `sudo {{ tool }} -c {{ file }}`."""
    return len(following) == 2 and _announces(following[0], SHELL) and " " in re.sub(TAG, "", following[1])


def _announces(word: str, interpreter: Interpreter) -> bool:
    announcing = f"{interpreter.script} {interpreter.switches}".split()
    return word.startswith("-") and _option(word, interpreter)[0][-1] in announcing


def _option(word: str, interpreter: Interpreter) -> tuple[list[str], bool]:
    """The options in a word such as `-ec`, and whether the value of the last one is in the word too."""
    with_value = f"{interpreter.script} {interpreter.file} {interpreter.valued} {interpreter.attached}".split()
    if word.startswith("--") or word in (*with_value, *interpreter.switches.split()):
        return [word.partition("=")[0]], "=" in word
    found = []
    for at, letter in enumerate(word[1:], 2):
        found.append(word[0] + letter)
        # A shell takes the value of -o from the next word, wherever the letter stands.
        if letter == "{" or (found[-1] in with_value and interpreter is not SHELL):
            return found, at < len(word)
    return found or [word], False


def _read(words: Sequence[str], start: int, interpreter: Interpreter, *, ends_in_a_list: bool) -> _Reading:
    script_options, switches, file_options, valued = (
        set(each.split()) for each in (interpreter.script, interpreter.switches, interpreter.file, interpreter.valued)
    )
    scripts: list[int] = []
    operands: list[int] = []
    seen: set[str] = set()
    is_piped = False
    # Before a shell's -c, a template stands for further options.
    last_switch = max((index for index, word in enumerate(words) if word == "-c"), default=0)
    # Some take options after operands too: `su app -c`, `ssh host -p 22`, `sed file -e`.
    most_operands = {"user": len(words), "script": len(words), "host": 2, "lock": 2}.get(interpreter.operands, 1)
    at = start + 1
    while at < len(words) and len(operands) < most_operands:
        word = words[at]
        if ends_in_a_list and at == len(words) - 1:
            if interpreter.operands in ("file", "user") and not (scripts or seen & file_options):
                return _Reading((at,), bool(seen & switches))  # It could bring its own -c.
            break
        if word == "--" or (word == "-" and interpreter is SHELL):
            at += 1
            break
        if word in switches or re.match("[-+]." if interpreter is SHELL else "-.", word):
            options, has_value = _option(word, interpreter)
            seen.update(options)
            at += not has_value and not (script_options | file_options | valued).isdisjoint(options)
            if (options[-1] in script_options or (has_value and options[-1] in switches)) and at < len(words):
                scripts.append(at)
            if options[-1] in file_options and interpreter.operands == "script" and at < len(words):
                is_piped |= words[at] in _STANDARD_INPUT
            # After these, Python leaves every word to the script.
            if options[-1] in script_options | file_options and "-m" in file_options:
                return _Reading(tuple(scripts), bool(scripts))
        elif not (interpreter is SHELL and has_template(word) and "-c" not in seen and at < last_switch):
            operands.append(at)
        at += 1
    operands += range(at, len(words))
    if scripts and seen & (script_options | switches) - {"-M", "-m"}:
        return _Reading(tuple(scripts), True)
    if seen & switches:
        # With no operand, only xargs could bring the script.
        count = None if "-Command" in switches else 1
        return _Reading(tuple(operands[:count]), True, not operands or words[operands[0]] in _STANDARD_INPUT)
    if seen & file_options:
        return _Reading(reads_input=is_piped)
    reading = _from_operands(words, operands, interpreter, reads_input=interpreter is SHELL and "-s" in seen)
    return replace(reading, words=(*scripts, *reading.words))


def _from_operands(
    words: Sequence[str], operands: list[int], interpreter: Interpreter, *, reads_input: bool
) -> _Reading:
    match interpreter.operands:
        case "script":
            return _Reading(tuple(operands[:1]))
        case "user":
            return _Reading(reads_input=True)
        case "lock":
            return _Reading()
        case "host":
            return _Reading(tuple(operands[1:]), reads_input=len(operands) == 1)
        case "words":
            end = next((at for at in operands if words[at].startswith(":::")), len(words))
            return _Reading(tuple(at for at in operands if at < end), reads_input=not operands)
    return _Reading(reads_input=reads_input or not operands or words[operands[0]] in _STANDARD_INPUT)


def _readers_within(script: str, outer: Interpreter) -> Iterator[Script]:
    """`ssh host bash -s` or `sh -c 'cd app && python3'` hands standard input on."""
    if (last_command := re.split("&&|;", script)[-1].split()) and "ssh" not in map(program_name, last_command):
        for found in find_scripts(last_command):
            if not found.words:
                yield (
                    replace(found, interpreter=replace(found.interpreter, is_remote=True)) if outer.is_remote else found
                )


def _is_filled_by_xargs(before: Sequence[str], words: Sequence[str], reading: _Reading) -> bool:
    """`xargs -I{} sh -c 'echo {}'` writes its input into the script."""
    match = re.search(r" (?:-[0-9a-z]*I ?|-i|--replace=?)(\S*)", " ".join(before))
    return bool(match and any((match[1] or "{}") in words[index] for index in reading.words))
