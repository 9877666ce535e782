"""Dockerfiles that cannot be built, or that put into the image what must stay out."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from reach_ci.core.markup import code_span
from reach_ci.core.records import Severity
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import first_within, new_numbers, written_files
from reach_ci.review.checks.mistakes.shell import PIPED_DOWNLOAD, SHELL_TLS_OFF, WORLD_WRITABLE

_KNOWN = "ADD ARG CMD COPY ENTRYPOINT ENV EXPOSE FROM HEALTHCHECK LABEL MAINTAINER ONBUILD RUN SHELL STOPSIGNAL USER"
_INSTRUCTIONS = {*_KNOWN.split(), "VOLUME", "WORKDIR"}
# A rule, its severity, a title and a body.
_Fault = tuple[str, Severity, str, str]
_FAILS = "The build stops here."
# By the instruction's whole text.
_PATTERNS: dict[str, _Fault] = {
    r"^(?:COPY|ADD) (?!.*--from)(?:.*[ /\"])?(?:\.env(?:\.prod\w*|\.local)?|id_(?:rsa"
    r"|ed25519)|\.ssh/?|\.aws/?)[ \"]+\S": (
        "secret-file", "major", "File of secrets copied into the image",
        "Anyone who pulls the image can read it, even if a later step deletes it. Mount it as a secret.",
    ),
    r"^(?:CMD|ENTRYPOINT) \[ *'": (
        "invalid", "major", "Single quotes in the JSON form",
        "This is not JSON, so a shell gets the brackets as a command. Use double quotes.",
    ),
    r"^(?:COPY|ADD)(?: --\S+)*+ (?!\[|<<)[^ ]+$": ("invalid", "major", "Copy with no destination", _FAILS),
    r"^(?:COPY|ADD)(?: --(?!from)\S+)*+ \.\./": (
        "invalid", "minor", "Copy from outside the build context", "A build cannot see above its context.",
    ),
    r"^RUN (?!.*(?i:assume-?yes|yes \|)).*?\bapt(?:-get)?(?![^&;|]* (?:-[a-z]*y|--yes|-qq))(?: -\S+)* install ": (
        "prompt", "major", "`apt-get install` without `-y`",
        "It asks before it adds dependencies, and the build aborts.",
    ),
    r"^RUN (?:cd|export|source|\.) (?![^ ]*\.sh$)[^ ;&|]+$": (
        "no-effect", "major", "This step has no effect on the next", "Each starts anew. Use `WORKDIR` or `ENV`.",
    ),
    r'''^(?:CMD|ENTRYPOINT) \[(?:(?: ?"[^"]*",)* ?"[^"]*"(?: "|, ?\]$|$)|[a-z][^"]*\]$)''': (
        "invalid", "major", "The JSON form is not valid JSON", "A shell gets the brackets as a command.",
    ),
    r'^ENTRYPOINT \[ ?"[\w./-]+ [^"]*"|^CMD \[ ?"(?:node|npm|python3?|java|yarn|bundle|gunicorn|uvicorn|nginx) ': (
        "invalid", "major", "A whole command as one word", "No program has that name. Make each word an item.",
    ),
    r'^(?:CMD|ENTRYPOINT) \[(?!.*(?:sh"|"-\w*c"|entrypoint)).*\$\{?[A-Z]': (
        "no-effect", "minor", "A variable in the JSON form", "No shell runs, so it stays as written. Use `sh -c`.",
    ),
    r"^(?:ENV|ARG) \w+ = ": ("invalid", "major", "Spaces around `=`", "The sign becomes a part of the value."),
    r"^ENV (?:.* )?\w*(?:TOKEN|PASSWORD|SECRET|API_KEY)[= ]\"?\$": (
        "secret-file", "minor", "A secret is kept in the image", "Anyone who pulls it can read it. Mount it instead.",
    ),
    rf"^RUN .*?\b{PIPED_DOWNLOAD}|^ADD (?!.*--checksum)http://": (
        "tls-off", "minor", "A download is not checked", "Anyone on the way can replace it. Check its hash.",
    ),
    rf"^RUN .*?\b(?:{SHELL_TLS_OFF})": (
        "tls-off", "major", "Download with TLS checks switched off",
        "Anyone on the way can replace it. Trust the CA instead.",
    ),
    rf"^RUN .*?\b{WORLD_WRITABLE}": (
        "world-writable", "minor", "Files that anyone may write", "Give them to the user who needs them.",
    ),
}  # fmt: skip
_LONGEST = 4000


class _Instruction(NamedTuple):
    first: int
    last: int
    name: str
    arguments: str


def check(subject: CheckedChange) -> Iterator[Hit]:
    for file, _, after in subject.versions.read(written_files(subject)):
        # Another front end or escape character has its own syntax, and so has a template.
        if re.search(r"(?im)^# *(?:escape *=|syntax *= *+(?!\S*docker/dockerfile))|^[ \t]*(?:\{[{%]|<%)", after):
            continue
        new = new_numbers(file)
        for instruction, (rule, severity, title, body) in _faults(list(_instructions(after))):
            subject.context.deadline.check()
            if line := first_within(new, instruction.first, instruction.last):
                yield Hit(f"dockerfile/{rule}", severity, file.path, line, title, body)


def _instructions(text: str) -> Iterator[_Instruction]:
    pieces: list[str] = []
    first, ends_of_documents = 0, list[str]()
    for number, row in enumerate(map(str.strip, text.split("\n")), 1):
        if ends_of_documents:
            ends_of_documents = ends_of_documents[row == ends_of_documents[0] :]
        elif row and not row.startswith("#"):
            first = first if pieces else number
            pieces.append(row.removesuffix("\\"))
            if not row.endswith("\\"):
                name, _, arguments = " ".join(" ".join(pieces).split()).partition(" ")
                yield _Instruction(first, number, name.upper(), arguments[:_LONGEST])
                pieces, ends_of_documents = [], re.findall(r"""(?<!<)<<-? ?["']?([A-Za-z_][\w.-]*)""", arguments)


def _faults(instructions: list[_Instruction]) -> Iterator[tuple[_Instruction, _Fault]]:
    from difflib import get_close_matches

    named = (re.search(r"(?i) as (\S+)$", each.arguments) for each in instructions if each.name == "FROM")
    stages = [found[1].lower() for found in named if found][:100]
    for each in instructions:
        if each.name not in _INSTRUCTIONS:
            yield each, ("invalid", "major", "Unknown instruction", f"{_FAILS} Check its spelling, and the `\\` above.")
        # Any other name may be an image or a named context.
        source = re.search(r"--(?:mount=\S*,)?from=([a-z][\w-]{0,80})(?=[ ,])", each.arguments.lower())
        if source and source[1] not in stages:
            meant = get_close_matches(source[1], stages, 1, 0.75)
            body = "It would be pulled as an image." + "".join(f" Did you mean {code_span(name)}?" for name in meant)
            if meant or source[1] in ("build", "builder"):
                yield each, ("unknown-stage", "major", f"There is no stage `{source[1]}`", body)
        text = f"{each.name} {each.arguments}"
        yield from ((each, fault) for pattern, fault in _PATTERNS.items() if re.search(pattern, text))
    yield from _out_of_order(instructions)
    yield from _hopeless_installs(instructions)


def _hopeless_installs(instructions: list[_Instruction]) -> Iterator[tuple[_Instruction, _Fault]]:
    """Only a stage that starts from a bare distribution is known well enough."""
    system, user, has_lists = "", "root", False
    for each in instructions:
        if each.name == "FROM":
            found = re.match(r"(?:--\S+ )?(alpine|debian|ubuntu)[:@ ]", f"{each.arguments} ")
            system, user, has_lists = found[1] if found else "", "root", False
        user = each.arguments if each.name == "USER" else user
        has_lists = has_lists or "update" in each.arguments or (each.name == "RUN" and "apt" not in each.arguments)
        if not (system and each.name == "RUN" and re.match(r"apt(?:-get)? .*install |apk .*add ", each.arguments)):
            continue
        if (system == "alpine") != each.arguments.startswith("apk"):
            yield each, ("invalid", "major", "The base image has another package manager", _FAILS)
        elif not re.match(r"root|0|\$", user):
            yield each, ("invalid", "major", "Packages are installed after `USER`", f"{_FAILS} Only root may do so.")
        elif system != "alpine" and not has_lists:
            yield each, ("invalid", "major", "`apt-get install` with no `update`", f"{_FAILS} The image has no lists.")


def _out_of_order(instructions: list[_Instruction]) -> Iterator[tuple[_Instruction, _Fault]]:
    top = list(takewhile(lambda each: each.name != "FROM", instructions))
    for each in top if len(top) < len(instructions) else ():
        if each.name in _INSTRUCTIONS - {"ARG"}:
            yield each, ("invalid", "major", "An instruction before the first `FROM`", _FAILS)
    rest = instructions[len(top) :]
    declared = {
        name for each in rest if each.name in ("ARG", "ENV") for name in re.findall(r"(?<![${\w])\w+", each.arguments)
    }
    # A base image may set the variable that picks it, as those of Node.js and Python do.
    declared |= {"NODE_VERSION", "PYTHON_VERSION", "RUBY_VERSION", "GOLANG_VERSION", "PHP_VERSION", "RUST_VERSION"}
    lost = {each.arguments.partition("=")[0] for each in top if each.name == "ARG"} - declared
    for each, following in zip(rest, [*rest[1:], None], strict=False):
        if each.name != "FROM" and lost & set(re.findall(r"\$\{?(\w+)", re.sub(r"--from=\S+", "", each.arguments))):
            body = "An `ARG` above the first `FROM` is only for `FROM`. Declare it again in this stage."
            yield each, ("no-effect", "minor", "This argument is not set in this stage", body)
        if (
            re.fullmatch(r"apt(?:-get)? update(?: -\w+)*", each.arguments)
            and following
            and "install" in following.arguments
        ):
            body = "Its layer is cached, so later builds install from stale lists. Join the two steps with `&&`."
            yield each, ("no-effect", "minor", "`apt-get update` in a step of its own", body)
