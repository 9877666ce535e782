"""Servers and frameworks whose header follows no common pattern."""

from typing import NamedTuple

from reach_ci.logs.parsing.lazy import lazy
from reach_ci.logs.parsing.levels import Level, level_of

POSTGRES_LEVEL = r"(?:DEBUG[1-5]?|LOG|INFO|NOTICE|WARNING|ERROR|FATAL|PANIC)"
POSTGRES_CSV = rf',({POSTGRES_LEVEL}),[0-9A-Z]{{5}},"'
DOTNET = r"(trce|dbug|info|warn|fail|crit): [^\s\[]++\[-?\d++\]"
# The name of the program or of its source, the kind of event and its number.
TRACE_LISTENER = (
    r"(?:[\w./-]++ ){1,3}(Critical|Error|Warning|Information|Verbose|Start|Stop|Suspend|Resume|Transfer): -?\d++ : "
)
TRACE_OPTION = rb"^    (?:ProcessId|LogicalOperationStack|ThreadId|DateTime|Timestamp)="
ERLANG_REPORT = r"(?:[\d-]{10} [\d:]{8} )?=([A-Z]{4,10}) REPORT====(?: \d\S++(?: UTC)? ===)?"
MYSQL_COMMAND = r"\t *+\d++ ((?:Query|Connect|Quit|Init DB|Prepare|Execute|Close stmt|Reset stmt|Field List)(?:\t|$))"

_POSTGRES = lazy(rf"(?<![\w.])({POSTGRES_LEVEL}):  (?:[0-9A-Z]{{5}}: )?")
_POSTGRES_CSV = lazy(POSTGRES_CSV + r'((?:[^"]|"")*+)')
_REDIS = lazy(r":[CMSX] \d\d [A-Z][a-z]{2} (?:\d{4} )?\d\d:\d\d:\d\d\.\d{3} ([.*#-]) ")
_MYSQL_SYSTEM = lazy(r" \[System\] \[MY-\d++\] \[\w++\] ")
_MYSQL_COMMAND = lazy(MYSQL_COMMAND)
_SLOW_QUERY = lazy(r"# Query_time: [^|]*+\| ")
# Each starts its line, and has one group: the level.
_HEADERS = (
    rf"(?:[\d\[][\d\s:.,/TZ+\]-]{{5,40}})?{DOTNET} ++(?=\S)",
    r"\[(NOTICE|WARNING|ALERT)\] ++(?:\d++/\d++ )?\(\d++\) : ",  # HAProxy
    r"([IWEF])\d{6}(?:\d\d)? \d\d:\d\d:\d\d\.\d++ ++\w++ \S+:\d++\]? ",  # glog with a year, and CockroachDB
    r"\[([DIWEC]) [\d-]{6,10} \d\d:\d\d:\d\d[\d.]*+ [^\]]{1,80}\] ",  # Tornado and Jupyter
    r"[\d-]{10} [\d:]{8}\.\d++:? ([DIWECF]) (?:\| |\S+:\d++\] )",  # etcd and TensorFlow
    r"\[[\d:]*+/\d{6}\.\d++:(INFO|WARNING|ERROR|FATAL):[^\]]{1,120}\] ",  # Chromium
    r"\d\d?:\d\d[AP]M (DBG|INF|WRN|ERR|FTL) ",  # The console of zerolog
    r"(FATA|PANI|DEBU|TRAC)\[[\d:.TZ+-]++\] ",  # That of logrus
    r"\[[^\]\d][^\]]{0,60}\] (TRACE|DEBUG|INFO|WARN|ERROR) (?=[\w.$]++ - )\S++ - ",  # SLF4J's simple logger
    r"npm (ERR|error|WARN|warn|notice|info)!? ",
    r"\w{3} \w{3} [ \d:]{16} [a-z\d]++\.(debug|info|notice|warn|err|crit|alert|emerg) [^\s:]++: ",  # OpenWrt
    TRACE_LISTENER,
    rf"{ERLANG_REPORT} (?=\S)",
)
_HEADER = lazy("|".join(_HEADERS))
_OWN_LEVELS: dict[str, Level] = {
    **dict.fromkeys(("C", "FATA", "PANI"), "fatal"),
    **dict.fromkeys(("CRASH", "SUPERVISOR"), "error"),
    **dict.fromkeys(("DEBU", "TRAC"), "debug"),
}
_REACH = 300


class Header(NamedTuple):
    """`spelling` is the level as the line has it. `is_record` means that the line starts with a time or the like."""

    message: str
    level: Level
    spelling: str
    is_record: bool = True


def read_dialect(line: str) -> Header | None:
    if ',"' in line and (found := _POSTGRES_CSV.search(line)):
        return Header(found[2].replace('""', '"'), level_of(found[1].rstrip("12345")), found[1])
    if ":" in line and (found := _REDIS.search(line, 0, _REACH)):
        # It marks its start, its end and its failures alike with #, so there the words must decide.
        message = line[found.end() :]
        level: Level = "info" if found[1] != "#" else "warning" if message.upper().startswith("WARNING") else ""
        return Header(message, level, found[1])
    if found := _HEADER.match(line):
        spelling = found[found.lastindex or 0]
        return Header(line[found.end() :], _OWN_LEVELS.get(spelling) or level_of(spelling) or "info", spelling)
    if "[System]" in line and (found := _MYSQL_SYSTEM.search(line, 0, _REACH)):
        return Header(line[found.end() :], "info", "System")
    if "\t" in line and (found := _MYSQL_COMMAND.search(line, 0, 60)):
        return Header(f"statement: {line[found.start(1) :]}", "info", found[1])
    if found := _SLOW_QUERY.match(line):
        return Header(f"slow statement: {line[found.end() :]}", "info", "")
    return None


def read_postgres(line: str) -> Header | None:
    """Its prefix is whatever the administrator chose."""
    found = _POSTGRES.search(line, 0, _REACH) if ":  " in line else None
    return found and Header(line[found.end() :], level_of(found[1].rstrip("12345")), found[1])
