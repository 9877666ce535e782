"""What one line of a log says about a failure. The rules follow conventions that many tools share."""

import re
from enum import Enum
from typing import NamedTuple

GAP = "…"
PYTEST_NAME = r"[^\s:]++(?::\\[^\s:]++)?::[^\s\[]++(?:\[.*?\](?= |$))?"
BAZEL_LABEL = r"(?:@[^\s/]*+)?//[^\s:]*+:[^\s:]++"


class SignalKind(Enum):
    EXIT = "the runner's verdict"
    TALLY = "a count of failures"
    TEST = "a failed test"
    ERROR = "an error message"
    DETAIL = "what was expected, or what came"
    HINT = "words that often go with a failure"
    PLAIN = "nothing either way"
    ROUTINE = "progress, a pass or a warning"


class Signal(NamedTuple):
    kind: SignalKind
    test: str = ""


class LogLine(NamedTuple):
    text: str
    kind: SignalKind
    test: str = ""
    tag: str = ""

    @property
    def is_exit(self) -> bool:
        return self.kind is SignalKind.EXIT

    @property
    def is_gap(self) -> bool:
        return self.text.startswith(GAP)


# Every error, failed test and count has one of these, in lower case. They find the lines worth a closer look.
STEMS = ("err", "fail", "fatal", "panic", "exception", "assert", "not ok", "traceback", "\u25cf", "\u2716", "\u2715")
# As do these, at the start of a line.
STARTS = ("e: ", "* what went wrong", "** (")

_EXIT = re.compile(
    r"##\[error\](?:Process completed with exit code|The (?:operation was canceled|job .*exceeded|runner has received))"
    r"|ERROR: Job failed|Finished: FAILURE"
)
# BuildKit, Compose, Terraform, Go's logger and monorepo runners put a label before each line of a tool's output.
_LABEL = re.compile(
    r"(?:##\[error\])?(?:\u2502 |\d{4}/\d\d/\d\d \d\d:\d\d:\d\d "
    r"|#\d+ \d+\.\d+ |\d+\.\d+ |[\w.-]+ +\| |[\w@/.-]+:[a-z][\w:-]*: (?=\S*\s))?"
)
# pytest's may hold the ` - ` that otherwise ends the name, and brackets that do or do not pair up.
_PARAMETERS = r"\[(?:(?:[^\[\]]++|\[[^\[\]]*+\])*+|.*?)\]"
_TEST = re.compile(
    r"(?:\[gw\d+\] \[ *\d+%\] )?(?:FAILED|ERROR) "
    rf"([^\s:]+\.\w+::(?:[^\s\[]++(?!\[ *\d+%\]$){_PARAMETERS}|.+?)|\S+\.py)(?: - .*| *\[ *\d+%\])?$"
    rf"|({PYTEST_NAME}) (?:<- \S+ )?(?:FAILED|ERROR)(?: +\[[ \d%/]+\]| +[\d.]+ ?\w?s| \(.*\))?$"
    r"|Failed test: (.+)"
    r'|run "(.+)"\.\.\. fail$'
    r"|(?:FAIL|ERROR): (\w+ \([\w.]+\))"
    r"|--- FAIL: (\S+)"
    r"|test (.+?) \.\.\. FAILED$"
    r"|(?:TRY \d+ )?(?:FAIL|TIMEOUT|SIGSEGV|SIGABRT) \[[^\]]*\] +(?:\(.*?\) )?(.+)"
    rf"|(?:FAIL|FAILED|TIMEOUT): ({BAZEL_LABEL}) \("
    rf"|({BAZEL_LABEL}) +(?:FAILED|TIMEOUT) in "
    r"|(?:FAIL|ERROR) (\S+#test_.+) \([\d.]+s\)$"
    r"|FAIL:? +(?!\[)(\S*[./:]\S.*?)(?: \([\d.]+ ?m?s\))?$"
    r"|\u25cf (?!Console$|Validation|Deprecation|Test suite failed)(.+)"
    r"|[\u2716\u2715\u2717\u2718\u00d7] (?!failing tests|\d+ problem)(.+?) \(?[\d.]+ ?m?s\)?$"
    r"|not ok \d+ (?:- )?(?!.*# (?:TODO|SKIP))(.+)"
    r"|(?:\[ERROR\] +)?(?!Tests run)(\S+) +(?:-- )?Time elapsed.*<<< (?:FAILURE|ERROR)"
    r"|(\S.* > .+) FAILED$"
    r"|rspec (\S+:\d+.*|\S+\[[\d:]+\].*)"
    r"|\[  FAILED  \] (\w\S*\.\S+)"
    r"|\d+ - (\S+) \((?:Failed|Timeout|SEGFAULT|Subprocess aborted)\)"
    r"|Failed (\S.*) \[(?:< )?\d[\d m]* m?s?\]$"
    r"|\d+\) (\S+::\S+|\[\w+\] \u203a .+)"
    r"|\d+\) (?:test|doctest|property|feature) (.+ \([A-Z][\w.]*\))$"
    r"|Test [Cc]ase '(.+)' failed\b"
    r"|\u2718 Test (?!run with )(.+?)(?: with \d+ test cases)? failed after "
    r"|(?:\[info\] +)?- (.+) \*\*\* FAILED \*\*\*"
    r"|(?:\[info\] +)?(\S+) \*\*\* ABORTED \*\*\*"
)
_ROUTINE = re.compile(
    r"(?:\[gw\d+\] \[ *\d+%\] )?(?:PASS(?:ED)?|ok|SKIP(?:PED)?|XFAIL|XPASS|--- (?:PASS|SKIP)|=== (?:RUN|PAUSE|CONT))\b"
    r"|[\u2713\u2714\u221a\u25cb]|\[ +(?:OK|RUN) +\]|(?:##)?\[(?:warning|WARN(?:ING)?|DEBUG)\]"
    r"|(?:npm )?(?i:warn(?:ing)?)\b|[wW]: |> Task :\S+(?: (?!FAILED)[A-Z-]+)?$|\* Try:|> (?:Run with --|Get more help)"
    r"|\S+: (?:Refreshing state|Reading\.\.\.|Read complete|Still \w+ing\.\.\.|Creation complete)"
    r"|(?:\[INFO\] )?(?:Download(?:ing|ed)|Compiling|Checking|Collecting|Unpacking|Setting up|Selecting|Preparing to"
    r"|Requirement already|Using cached|Get:\d|remote: \w+ing|Receiving|Resolving|Progress|copying|adding|creating)\b"
    r"|[\d.]+s (?:call|setup|teardown) |# Subtest: |duration_ms: "
    rf"|{BAZEL_LABEL} +(?:NO STATUS|FLAKY)|\[info\] +- |Test (?:[Cc]ase|[Ss]uite) '.+' (?:started|passed|skipped)\b"
    r"|\S+#test_.* = [\d.]+ s = [.S]$"
)
_PASSED = re.compile(r" (?:PASSED|SKIPPED|XFAIL|XPASS)\b| \.\.\. (?:ok|ignored|skipped)\b|: warning:|\.Passed$")
_TALLY = re.compile(
    r"(?<![\w.:/-])[1-9]\d* (?:\w+ )?"
    r"(?:failed|failing|fails? (?:locally|remotely|to build)|failures?|errors?|problems?)\b(?!:)"
    r"|\b(?:failures|errors|failed)[:=] ?[1-9]|^(?:#|\u2139) fail [1-9]|\bbuild fail(?:ed|ure)\b"
)
_NONE_FAILED = re.compile(r"\b(?:0|no) (?:\w+ )?(?:fail\w*|errors?)\b|\b(?:fail\w*|errors?)[:=]? ?0\b")
_ERROR = re.compile(
    r"(?<![\w/.-])(?i:error|fatal(?: error)?|panic|fail(?:ure|ed))(?:\[\w+\]| [A-Z]+\d+)?(?::(?!:)|!)"
    r"|^(?i:error|fatal) |^E {2,}\S|(?<![\w/.=-])(?:ERROR|FATAL|FAIL|FAILED|FAILURE|ERR!|ERR_[A-Z_]+)(?![\w/.-])"
    r"|\w(?:Error|Exception|Failure)(?: \[\w+\])?(?::(?!:)|$)|^Traceback \(|^Caused by|panicked at|^npm error"
    r"|(?i:assertion).* failed|\d:\d+ +error |\*\*\* |undefined reference|Segmentation fault|^CMake Error|DATA RACE"
    r"|^[eE]: \S|^\* What went wrong|^Execution failed for|^CONFLICT \(|^SUMMARY: \w+Sanitizer|^Killed$|\d Killed  "
    r"|: command not found$|: line \d+: .*: (?:No such file|Permission denied|unbound variable)|: \d+: \S+: not found$"
    r"|^[\u25cf\u2716\u2715\u2717\u2718\u00d7\u274c]|^\[(?:error|E)\] |^\*\* \([A-Z]|\.\.\.Failed$"
)
# Whatever `_ERROR` finds past the start of a line has one of these, which are found ten times faster.
_ERROR_STEM = re.compile(
    r"err|fatal|panic|fail|exception|\*\*\* |undefined ref|segmentation|data race|not found|: line |killed"
)
# Compilers and linters that name no severity, as Go's do.
_DIAGNOSTIC = re.compile(r"[\w./\\-]+\.\w+:\d+(?::\d+)?: (?!in |note|warning|info)\S")
_DETAIL = re.compile(
    r"(?i:[-+] )?(?i:expected|received|actual|got|want|left|right|but was)\b.{0,12}:|>(?: {3}| +\d+ \|)"
    r"|on \S+ line \d+|@@ -\d|(?:---|\+\+\+) [\w./-]+\.\w+(?:\s|$)|_{3,} \S.* _{3,}$|---- \S+ stdout ----"
)
_HINT_WORDS = (
    r"errors?|fail(?:s|ed|ing|ures?)?|fatal|exception|cannot|can't|could not|couldn't|unable to"
    r"|not (?:found|accessible|permitted|allowed|match)|no such|no \w+ (?:found|left)|denied|refused|forbidden"
    r"|unauthorized|timed out|killed|aborted|out of memory|missing|invalid|unexpected|mismatch|conflict\w*"
    r"|exit(?:ed)? (?:with )?(?:code|status):? [1-9]\d*|out of date|would (?:be )?reformat\w*|diff --git"
)
_HINT_STEM = re.compile(_HINT_WORDS)
_HINT = re.compile(rf"(?<![\w/.-])(?:{_HINT_WORDS})(?![\w/-]|\.\w)")
_VOLATILE = re.compile(
    r"\d[\d.,:]* ?(?:[nµum]?s|secs?|seconds?|m|min|h|%|[kKMG]i?B(?:/s)?)(?![A-Za-z])|\d+:\d\d:\d\d[\d.,]*"
    r"|\d{4}[-/]\d\d[-/]\d\d[\dT_-]*|0x[0-9a-fA-F]+|\b(?=[a-f-]*\d)[0-9a-f-]{7,}\b|\d{5,}|\d+(?:\.\d+){3}"
    r"|/(?:tmp|_temp|var/folders)/\S+|(?i:gw|pid[ =:]*|goroutine |seed[ =:]*|runner-\w+|#|' \()\d+|duration_ms.*"
)


def classify(line: str) -> Signal:
    if _EXIT.match(line):
        return Signal(SignalKind.EXIT)
    whole = line.strip()
    text = unlabelled(whole)
    if test := _TEST.match(whole) or (text != whole and _TEST.match(text)):
        return Signal(SignalKind.TEST, test[test.lastindex or 0])
    if _ROUTINE.match(text) or _PASSED.search(text):
        return Signal(SignalKind.ROUTINE)
    lower = whole.lower()
    if ("fail" in lower or "error" in lower or "problem" in lower) and not _DIAGNOSTIC.match(text):
        if _TALLY.search(lower):
            return Signal(SignalKind.TALLY)
        if _NONE_FAILED.search(lower):
            return Signal(SignalKind.ROUTINE)
    if "##[error]" in whole or _DIAGNOSTIC.match(text) or _ERROR.match(text) or _ERROR.match(whole):
        return Signal(SignalKind.ERROR)
    if _ERROR_STEM.search(lower) and _ERROR.search(whole):
        return Signal(SignalKind.ERROR)
    if _DETAIL.match(text):
        return Signal(SignalKind.DETAIL)
    return Signal(SignalKind.HINT if _HINT_STEM.search(lower) and _HINT.search(lower) else SignalKind.PLAIN)


def unlabelled(line: str) -> str:
    text = line.strip()
    return text[label.end() :].lstrip() if (label := _LABEL.match(text)) else text


def steady(line: str) -> str:
    """Without what differs between two runs of one failure: times, ids, addresses and temporary paths."""
    return " ".join(_VOLATILE.sub("#", line).strip("=-_ ").split())
