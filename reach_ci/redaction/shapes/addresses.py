"""A login: before the `@` of a URL or a connection string, or by itself as `user:password`."""

import re
from collections.abc import Iterator

from reach_ci.redaction.scan import Credential, Scan, matches
from reach_ci.redaction.secret_names import is_about_something
from reach_ci.redaction.values import is_hexadecimal, is_reference, looks_generated, looks_random

_URL_PASSWORD = r"""([^\s/:@"'<>]{0,100}+):([^\s/"'`\\]{1,200})@(?=[\w\[${/])"""
# A database's path has no `@`, so all before the last one is the password, however badly it is escaped.
_DATABASE = r"(?i)(?:postgres|mysql|mariadb|mssql|sqlserver|redis|amqp|mongodb|clickhouse)[\w+]*\Z"
_DATABASE_PASSWORD = r"""([^\s/:@"'<>]{0,100}+):(?!\d++/)((?:(?![,;]\w++://|[?&;]\w++=)[^\s"'`\\]){1,200})@(?=[\w\[])"""
_AFTER_A_PORT = r"^\d+[?#,;)|]|[?&]\w+="
_NO_REAL_HOST = r"@(?:127\.0\.0\.1|\[::1\]|[\w-]+|(?:[\w-]+\.)*(?:example(?:\.\w+)?|test|invalid|localhost))(?![\w.-])"
_URL_TOKEN = r"([\w.~%+=-]{12,200}+)(?::(?:x-oauth-basic|x|X|api_token)?)?@([\w.-]{1,100}+)"
# These name a mail or a person, which looks like a login.
_MAIL_SCHEME = r"(?i)\b(?:message|mid|cid|mailto|news|acct)(?:://)?\Z"
_PUBLISHED_AT = ("sentry", "glitchtip")

# With no scheme to say that it is an address: what may follow the `@`, and what may lead up to the login.
_DRIVER_HOST = r"(?:tcp\d?|unix|cloudsql)?\(|//"
_ORACLE_TOOL = r"(?i)jdbc:oracle|sqlplus|sqlldr|expdp|impdp|rman|\bconn(?:ect)?\b"
_LOGIN_END = r"""(?<=[^\s"'/:@]{4}@)(?=[\w(\[/$])(?!sha\d+:|v?\d+(?:\.\d+){0,2}(?![\w.]))"""
_LOGIN = r"""(?<![\w.$-])[\w.$-]{1,64}+([:/])(?!//)([^\s"'`]{4,}+)\Z"""
_LAST_FIELD = r"""(?<!sha256:)([A-Za-z0-9+][A-Za-z0-9+/]{19,200}+=*+)(?=["']|\r?(?:\n|\Z))"""
_FIELDS_BEFORE = r"""(?:^|(["'])|\d )((?:[\w.*-]++:){0,3}[\w.@-]++)\Z"""


def find(scan: Scan) -> Iterator[Credential]:
    yield from _by_itself(scan)
    if "@" in scan.text:
        yield from _in_urls(scan)
        yield from _without_a_scheme(scan)


def _by_itself(scan: Scan) -> Iterator[Credential]:
    """A line or a literal, as a file of logins has them. A hash after the name of its kind looks much the same."""
    for match in matches(scan.text, ":", _LAST_FIELD) if scan.mixed_words or '"' in scan.text else ():
        if looks_random(match[1]) and (lead := re.search(_FIELDS_BEFORE, scan.before(match.start(), 120))):
            is_hash = is_about_something(lead[2]) or (is_hexadecimal(match[1]) and not is_hexadecimal(lead[2]))
            if not is_hash and not re.fullmatch(r"h1|zh|md5|blake\w+", lead[2]):
                yield scan.found(match.span(1), "url", "Login", is_doubtful=True)


def _in_urls(scan: Scan) -> Iterator[Credential]:
    for match in matches(scan.text, "://", _URL_TOKEN):
        if looks_random(match[1]):
            is_an_id = re.search(_MAIL_SCHEME, scan.before(match.start(), 12))
            is_published = bool(is_an_id) or any(host in match[2] for host in _PUBLISHED_AT)
            yield scan.found(match.span(1), "url", "Token in a URL", is_doubtful=is_published)
    for match in filter(
        None, (_login_after(scan, each) for each in matches(scan.text, "://", r"(?=[^\s/:]{0,100}+:)"))
    ):
        user, password = match.groups()
        if not is_reference(password) and not re.search(_AFTER_A_PORT, password):
            is_local = password == user or re.compile(_NO_REAL_HOST).match(scan.text, match.end(2), match.end() + 80)
            is_doubtful = bool(is_local) and not looks_generated(password)
            yield scan.found(match.span(2), "url", "Password in a URL", is_doubtful=is_doubtful)


def _login_after(scan: Scan, slashes: re.Match[str]) -> re.Match[str] | None:
    is_database = re.search(_DATABASE, scan.before(slashes.start(), 30))
    login = re.compile(_DATABASE_PASSWORD).match(scan.text, slashes.end()) if is_database else None
    return login or re.compile(_URL_PASSWORD).match(scan.text, slashes.end())


def _without_a_scheme(scan: Scan) -> Iterator[Credential]:
    """Also a URL whose password has a slash that nobody escaped."""
    done = 0
    for sign in matches(scan.text, "@", _LOGIN_END):
        at = sign.start()
        before, done = scan.before(at, min(at - done, 160)), at
        word = re.split(r"""[\s"'`]""", before)[-1].rpartition("://")[2] if ":" in before or "/" in before else ""
        if not (login := re.search(_LOGIN, re.sub(r"^jdbc(?::\w+){2}:", "", word))):
            continue
        joint, password = login.groups()
        if joint == "/":
            is_secret = is_sure = bool(re.search(_ORACLE_TOOL, before))
        else:
            is_sure = bool(re.compile(_DRIVER_HOST).match(scan.text, at + 1))
            is_secret = is_sure or (looks_random(password) and not re.match(r"\d+/", password))
        if is_secret and not is_reference(password):
            is_doubtful = not looks_generated(password) or not (is_sure or password.isalnum())
            span = at - len(password), at
            yield scan.found(span, "url", "Password in a connection string", is_doubtful=is_doubtful)
