"""Messages of common servers whose level or wording misleads, with what each really is."""

from reach_ci.logs.parsing.lazy import lazy
from reach_ci.logs.parsing.levels import Level

_MESSAGES: dict[Level, tuple[str, ...]] = {
    "info": (
        # PostgreSQL calls the end of any session fatal, and so each orderly start and stop has some.
        r"terminating [^:]{1,80} due to administrator command",
        r"the database system is (?:starting up|shutting down|not yet accepting)",
        r'background worker "logical replication launcher" \(PID \d+\) exited with exit code 1$',
        r"canceling autovacuum task",
        # HAProxy warns of each reload and stop.
        r"Proxy \S++ stopped \(|Stopping (?:frontend|backend|proxy) |Exiting Master process|All workers exited",
        r"(?:Current|Former) worker [#\d ]*\(\d+\) exited with code (?:0|143) |(?:Backup )?Server \S+/\S++ is UP",
        r"\w++ +The error log has been reinitialized",  # SQL Server.
        # What a command line of cron or sudo says is data.
        r"\(\S+\) CMD \(|\S++ : (?:HOST=\S++ ; )?(?:TTY|PWD)=",
    ),
    "warning": (
        r"canceling statement due to user request|connection to client lost",
        # nginx's side of a 4xx, which any visitor can cause.
        r'\d+#\d+: \*\d+ (?:(?:open|stat)\(\) "[^"]*+" failed \(20?: |"[^"]*+" is not found \(2: )',
        r'\d+#\d+: \*\d+ (?:directory index of "|access forbidden by rule|client intended to send too large)',
        r"\d+#\d+: \*\d+ SSL_do_handshake\(\) failed .{0,200} while SSL handshaking, client",
        r"(?:Backup )?Server \S+/\S++ is going DOWN for maintenance|Health check for (?:backup )?server \S++ failed",
        r"\S+/\S+: SSL handshake failure",
        r"PHP (?:Deprecated|Notice): ",
    ),
    "error": (
        # PostgreSQL only notes a crash, and HAProxy's levels are lost in a syslog file.
        r"(?=[^(]*+\(PID )[^(:]{1,80}+\(PID \d+\) was terminated by (?:signal|exception)",
        r"(?:Backup )?Server \S+/\S++ is DOWN|(?:backend|proxy|listener) \S++ has no server available",
        r"\S++ \S+/\S++ -?\d+/-1/\+?\d+ \+?\d+ [Ss][CQ] ",
        r"PHP message: PHP (?:Fatal|Parse) error",
        r"\w++ +Error: \d+, Severity: (?:1[1-9]|2\d), State: ",  # SQL Server.
        r"(?:VRRP_\w++)?\(\S+\):? (?:Entering|Now in|Syncing instances to) FAULT (?i:state)",  # keepalived.
        r"gave up: \S++ entered FATAL state",  # Supervisor calls it information.
        # Redis ends a child that it no longer needs with SIGUSR1, which is 10.
        r"Background (?:saving|AOF rewrite|transfer) terminated by signal (?!10\b)",
        r"Connection with (?:master|primary) lost",
        r"(?:MASTER|PRIMARY) timeout: |Timeout connecting to the (?:MASTER|PRIMARY)",
        r"(?:UTC - )?(?:\S*/)?(?:mysqld|mariadbd) got (?:signal|exception) \d",
        r"ORA-(?!00000)\d{5}: ",
        # The kernel's levels are lost in a syslog file, and so are those of mdadm and smartd.
        r"(?:watchdog: )?BUG: |Oops: |task \S++ blocked for more than |\S++ invoked oom-killer",
        r"\S++ \(\S+\): Remounting filesystem read-only|nf_conntrack: (?:\S++ )?table full",
        r"DegradedArray event |Device: [^,]++, \d+ (?:Currently unreadable|Offline uncorrectable)",
    ),
}
_REACH = 400
_MESSAGE = lazy("|".join(f"(?P<{level}>{'|'.join(each)})" for level, each in _MESSAGES.items()))
# What a query says is data.
_STATEMENT = lazy(r"(?:duration: [\d.]+ ms +|slow )?(?:statement|plan|(?:execute|parse|bind) \S+): ")
# So is the description of a unit, such as "Crash recovery kernel arming". systemd starts its complaints otherwise.
_UNIT_JOB = lazy(
    r" systemd\[\d+\]: (?:Start(?:ing|ed)|Stopp(?:ing|ed)|Finished|Listening on|Closed|Condition check resulted in"
    r"|.* was skipped because) "
)


def true_level(line: str, message: str, level: Level) -> Level:
    """Empty unless the line's message is one of these."""
    if " systemd[" in line and not level and _UNIT_JOB.search(line, 0, _REACH):
        return "info"
    if level == "info" and _STATEMENT.match(message):
        return level
    if "This is an informational message" in message:  # SQL Server.
        return "info"
    found = _MESSAGE.match(message)
    return next(level for level in _MESSAGES if found[level]) if found else ""
