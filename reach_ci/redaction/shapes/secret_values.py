"""Every value of a file that exists to hold secrets, or of a Kubernetes Secret."""

import re
from collections.abc import Iterator

from reach_ci.redaction.scan import Credential, Scan, matches
from reach_ci.redaction.secret_names import is_about_something
from reach_ci.redaction.values import (
    from_base64,
    is_hexadecimal,
    is_protected,
    is_reference,
    is_variable,
    looks_generated,
    looks_random,
)

_ROW = r"""(?m)^[ \t]*+(?P<comment>(?:#|;|//)++[ \t]++|#++)?(?:- |export )?(?P<rest>\S[^\r\n]*+)"""
_NAMED = r"""["']?([\w./@-]{1,100}+)["']?[ \t]*+(?:=>?|:(?!//))[ \t]*+"""
_NO_VALUE = r"""(?i)[\W_]*+(?:(?:true|false|null)\W*+)?|\[[\w ."-]++\]|-----[A-Z0-9 ]++-----|<<-?[A-Z]++"""
_QUOTED = r"""(["'])(.*)\1(?: ++#[ A-Za-z.,]*+)?"""
_PIECE = r"""[^\s"':,;<>()\[\]{}@]{8,}+"""
_FIELD = r"\{\{.{0,200}?\}\}|\$\{\w++\}"
# What stands in a file whose values are encrypted or public.
_SEALED = ("ENC[", "sops:", "$ANSIBLE_VAULT", "encryptedData", "-----BEGIN", "DOTENV_PUBLIC_KEY", "EJ[")

_LAST_VALUE = r"(?<=[A-Z0-9]=)([A-Za-z0-9][\w+/-]{15,200}+=*+)(?=\r?(?:\n|\Z))"
_SECRET_KIND = r"""kind["']?: *+["']?Secret["']?(?![\w.])"""
_DATA_ON_ONE_LINE = r""""(?:data|stringData)": ?\{([^{}\n]++)"""
_DATA = (
    r"""(?m)^([ \t]{0,40}+)["']?(?:data|stringData)["']?:"""
    r"""([^\n]*+(?:\n(?:\1[ \t]|[ \t]*+(?:\{\{|#|\r?$))[^\n]*+)*+)"""
)


def in_file(scan: Scan, *, only_random: bool) -> Iterator[Credential]:
    """A manifest says itself which of its values are secret."""
    is_manifest = "apiVersion:" in scan.text and "kind:" in scan.text
    is_sealed = any(map(scan.text.__contains__, _SEALED))
    for found in _values(scan, 0, len(scan.text)):
        if not (only_random or is_manifest):
            yield found._replace(is_doubtful=found.is_doubtful or is_sealed)
        elif looks_random(found.value):
            yield found._replace(is_doubtful=True)


def find(scan: Scan) -> Iterator[Credential]:
    if "=" in scan.mixed_words:
        yield from _in_an_environment(scan)
    if "Secret" in scan.text and "kind" in scan.text:
        yield from _in_manifests(scan)


def _in_an_environment(scan: Scan) -> Iterator[Credential]:
    """A step may print an env file, and then nothing tells its name."""
    for match in matches(scan.text, "=", _LAST_VALUE):
        name = re.search(r"(?:^|\s)([A-Z][A-Z0-9_]++)\Z", scan.before(match.start()))
        if name and looks_random(match[1]) and not is_hexadecimal(match[1]) and not is_about_something(name[1]):
            yield scan.found(match.span(1), "file", name[1], is_doubtful=True)


def _in_manifests(scan: Scan) -> Iterator[Credential]:
    start = 0
    for document in scan.text.split("\n---"):
        for first, last in _data_of(document) if re.search(_SECRET_KIND, document) else ():
            for found in _values(scan, start + first, start + last):
                yield found._replace(kind="encoded", name="Value in a Kubernetes Secret")
        start += len(document) + len("\n---")


def _data_of(manifest: str) -> Iterator[tuple[int, int]]:
    for block in re.finditer(_DATA, manifest):
        yield block.span(2)
    for block in re.finditer(_DATA_ON_ONE_LINE, manifest):
        yield block.span(1)


def _values(scan: Scan, start: int, stop: int) -> Iterator[Credential]:
    """Names, comments and layout stay, so that what is left can still be reviewed."""
    text = scan.text[start:stop]
    for row in re.finditer(_ROW, text):
        first, last = row.span("rest")
        named = re.compile(_NAMED).match(text, first, last)
        name = named[1] if named and not looks_random(named[1]) else ""
        first = named.end() if named and name else first
        value = text[first:last].rstrip(" \t,")
        if quoted := re.fullmatch(_QUOTED, value):
            first, value = first + 1, quoted[2]
        if re.fullmatch(_NO_VALUE, value):
            continue
        pieces = [piece for piece in re.findall(_PIECE, re.sub(_FIELD, " ", value[:1000])) if looks_generated(piece)]
        if not pieces and (is_variable(value) or (row["comment"] and not (name and " " not in value))):
            continue
        secret = max(reversed(pieces), key=looks_random, default=value)
        is_harmless = is_reference(value) or is_protected(value) or is_protected(secret) or is_about_something(name)
        title = f"Secret assigned to `{name}`" if name else "Secret in a file of secrets"
        span = start + first, start + first + len(value)
        yield Credential(*span, "file", title, from_base64(secret).strip() or secret, is_harmless)
