"""A password among the words of a command. An option with a telling name, such as `--password`, needs no row here."""

import re
from collections.abc import Iterator

from reach_ci.redaction.scan import Credential, Scan, last_group
from reach_ci.redaction.values import is_reference, is_words, looks_generated, looks_random

# How programs take a password. `-p` is an option with the password as the next word or attached, `-p+` takes it only
# attached, and `-u:` takes a user and a password joined by that sign. `*` is any generated word, wherever it stands.
# In a name, `~` is a space.
_PROGRAMS = {
    "-p+": "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mysqlbinlog mariadb mariadb-dump mariadb-admin "
    "7z 7za 7zz 7zr rar unrar",
    "-p": "sshpass mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell login "
    "useradd usermod rabbitmqadmin twine xcrun altool couchbase-cli nmcli wsk ncftpput ncftpget mydumper myloader",
    "-P": "sqlcmd bcp osql isql tsql ipmitool mosquitto_pub mosquitto_sub zip unzip",
    "-a": "redis-cli valkey-cli keydb-cli redis-benchmark",
    "-w": "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd",
    "-s": "ldappasswd slappasswd",
    "-k": "nuget openssl",
    "-p -P -w": "security",
    "-A -X -c": "snmpwalk snmpget snmpset snmpbulkwalk snmptrap",
    "-N -P": "ssh-keygen",
    "-pw": "plink pscp putty psftp",
    "/p /rp": "signtool schtasks cmdkey xfreerdp",
    "-u: --user: -U: --proxy-user:": "curl",
    "-a: --auth:": "httpie xh",
    "--user:": "etcdctl",
    "-u,": "lftp",
    "-U% --user%": "smbclient rpcclient smbcacls net",
    "*": "htpasswd chpasswd smbpasswd mosquitto_passwd wpa_passphrase convertto-securestring rabbitmqctl setuser "
    "--password-stdin --with-token --from-literal kinit net~use net~user mc~alias mc~config vault~login "
    "operator~unseal kv~put secret~set secrets~set secret~create put-secret-value create-secret sudo~-s",
}
_ROWS = [(name.replace("~", " "), options.split()) for options, names in _PROGRAMS.items() for name in names.split()]
_FIRST_WORDS = frozenset(program.partition(" ")[0] for program, _ in _ROWS)

_LONGEST = 600
# To the end of the line, with those that continue it after a backslash, or as the items of a list.
_COMMAND = r"""(?:[^\n\\|&]++|\\\r?\n?|(?<! )[|&]|\n[ \t]*+(?=-|["']))*+"""
_GAP = r"""["']?,?(?:[ \t]|\\\r?\n|\r?\n[ \t]*+(?:- )?)++"""
_VALUE = r"""(?:\\?"([^"\\\n]++)|'([^'\n]++)'|(?![-<>|])([^\s"'`\\]++))"""
_ANY_OPTION = r""" -(?:[pPw]|-?pass(?:in|out)?)[ =]?["']?(?:pass:)?([^\s"'`\\]{12,200}+)"""
_WORD = r"""(?<![^\s"'=:>])[^\s"'`=:>\\|-][^\s"'`:\\|]{7,}+"""
# In a program's list of arguments, an item without quotes after one with them.
_LISTED_VARIABLE = r"""(?i)["'],\s++[a-z_.]*(?:pass|phrase|pw)[a-z_]*+[,\])]*+\Z"""
_NAME = "Password in a command"


def find(scan: Scan) -> Iterator[Credential]:
    if present := _FIRST_WORDS.intersection(scan.words.split()):
        for program, options in _ROWS:
            if program.partition(" ")[0] in present:
                yield from _of_program(scan, program, options)
    # Of a program that the table lacks.
    for match in re.finditer(_ANY_OPTION, scan.text) if " -" in scan.text else ():
        if looks_random(match[1]) and not is_reference(match[1]):
            has_user = re.search(r" (?:-[uUl]|--user(?:name)?)[ =]|-pass", scan.before(match.start(1), 200))
            yield scan.found(match.span(1), "argument", _NAME, is_doubtful=not has_user)


def _of_program(scan: Scan, program: str, options: list[str]) -> Iterator[Credential]:
    done = 0
    while (at := scan.lower.find(program, done)) >= 0:
        start, done = done, at + len(program)
        if scan.lower[at - 1 : at].isalnum() or not re.match(r"""[\s"'=]|\.exe|$""", scan.lower[done : done + 4]):
            continue
        command = re.compile(_COMMAND).match(scan.text, done, done + _LONGEST)
        assert command
        for option in options:
            if option == "*":  # It may come through a pipe.
                piped = scan.before(at, min(at - start, 200))
                yield from _generated_words(scan, at - len(piped) if "|" in piped else done, command.end())
            elif option[:2] in command[0]:
                yield from _after_option(scan, option, *command.span())
        # A command that is cut short is searched again from near its end.
        done = max(done, command.end() - 80 * (len(command[0]) == _LONGEST))


def _after_option(scan: Scan, option: str, start: int, stop: int) -> Iterator[Credential]:
    flag = option.rstrip("+:,%")
    joint = option[len(flag) :]
    gap = "" if joint == "+" else f"(?:{_GAP}|[=:])" + "?" * (len(flag) == 2 and flag[0] == "-")
    pattern = re.compile(rf"""{re.escape(flag)}(?<![^\s"']{re.escape(flag)}){gap}{_VALUE}""")
    for match in pattern.finditer(scan.text, start, stop):
        first, last = last_group(match)
        is_attached = first - match.start() == len(flag)
        if joint.strip("+"):
            first = scan.text.find(joint, first, last) + 1 or last
        value = scan.text[first:last]
        # Programs with long options after one dash, as in `-port`, would seem to have it attached.
        is_longer_option = is_attached and not joint and is_words(value)
        is_a_variable = re.search(_LISTED_VARIABLE, match[0])
        if len(value) < 3 or is_longer_option or is_a_variable or is_reference(value) or value[0] == "$":
            continue
        yield scan.found((first, last), "url" if joint.strip("+") and looks_generated(value) else "argument", _NAME)


def _generated_words(scan: Scan, start: int, stop: int) -> Iterator[Credential]:
    for match in re.compile(_WORD).finditer(scan.text, start, stop):
        word = match[0].partition("=")[2] if "=" in match[0].rstrip("=") else match[0]
        if looks_generated(word) and not is_words(word) and not is_reference(word) and not word.startswith("//"):
            span = match.end() - len(word), match.end()
            yield scan.found(span, "argument", _NAME, is_doubtful=not looks_random(word))
