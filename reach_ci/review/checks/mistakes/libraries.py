"""Functions of standard libraries that are called in a way that cannot work."""

import re
from math import prod

from reach_ci.review.checks.mistakes import BRACES, IT, JS, JVM, ON, PARENS, Mistake, Motif, Suspect
from reach_ci.review.checks.mistakes.conditions import declared, discarded, earlier, in_file, inside, no, parent
from reach_ci.review.checks.mistakes.formats import misfits

_PURE = (
    r"(?:(?i:trim(?:_?(?:start|end))?|[lr]?strip|to_?(?:lower|upper)(?:_?case|invariant)?|lower(?:case)?|upper(?:case)?"
    r"|downcase|upcase)(?:\(\))?"
    rf"|(?:[sS]ubstring|pad(?:Start|End)|toFixed|Add(?:Days|Hours|Minutes|Seconds|Months|Years)|(?:plus|minus)[A-Z]\w+s"
    rf"|setScale){PARENS})"
)
_REPLACES = r"""(?:[rR]eplace(?:All)?|gsub)\(["'/][^\n]*, ?["'][^\n]*\)"""


def _overflows(suspect: Suspect) -> bool:
    """Whole numbers are multiplied in 32 bits, whatever takes the product."""
    return prod(map(int, re.findall(r"\d+", suspect.found.string[suspect.found.end() :]))) >= 2**31


MISTAKES = (
    Mistake(
        "unused-result", "major", "The result is thrown away",
        "This makes a new value and changes nothing. Assign it, or throw it if it is an error.",
        "error exception trim strip lower upper case substring replace gsub pad fixed add plus minus scale append "
        "sprintf sort concat == subtract multiply .map( .filter(",
        (
            Motif(BRACES, "statement", rf"new [\w.\\]*(?:Error|Exception){PARENS};?$", no(parent("switch_rule"))),
            Motif("python kotlin ruby", "call", rf"(?:[A-Z][\w:]*)?(?:Error|Exception)(?:\.new)?{PARENS}$", discarded),
            Motif(f"{JS} {JVM} csharp python ruby rust", "call", rf"[\w@.]+\.(?:{_PURE}|{_REPLACES})$", discarded,
                  no(earlier(r"Builder|Buffer|\btry\b|\bsb\b|(?i:builder)"))),
            Motif("java", "call", rf"{IT}\.(?:add|subtract|multiply|divide|concat){PARENS}$", discarded,
                  declared(r"\b(?:BigDecimal|BigInteger|String) <it>")),
            Motif(f"{JS} kotlin", "call",
                  rf"\w+\.(?:concat|toSorted|sorted|sortedBy|reversed|plus)(?:{PARENS}| \{{[^{{}}]*\}})$", discarded),
            Motif("go php python", "call",
                  r"(?:strings\.(?:Trim|To|Replace)\w*|errors\.New|fmt\.(?:Errorf|Sprintf)|append(?=\(\w+, )"
                  rf"|trim|strto(?:lower|upper)|str_replace|htmlspecialchars|array_merge|sorted){PARENS}$", discarded),
            Motif(f"{BRACES} rust kotlin ruby python", "operation", r"""[\w$@.>\[\]'"-]+ ===? [\w$@.'":]+$""",
                  discarded,
                  no(earlier(r"\btry\b"))),
            Motif("rust", "statement", rf"[\w.]+\.(?:iter|iter_mut|into_iter)\(\)\s*\.(?:map|filter){PARENS};"),
        ),
    ),
    Mistake(
        "no-result", "major", "This call returns nothing",
        "It changes the list in place, so the name is now `None`. Call it on a line of its own.",
        ".sort( .reverse( .append( .extend( shuffle(",
        (Motif("python", "statement",
               rf"\w+ = (?:\w+\.(?:sort\((?:(?:key|reverse)=.*)?\)|reverse\(\))|random\.shuffle{PARENS})$"
               rf"|(\w+) = \1\.(?:append|extend){PARENS}$", no(in_file(r"pandas|polars|torch|spark|django|pyarrow"))),),
    ),
    Mistake(
        "format", "major", "The format does not fit its arguments",
        "It fails, or prints the wrong thing. Give each placeholder one argument of its kind.",
        "% {",
        (
            Motif("go", "call", r"(?:fmt|log)\.(?:[SF]?[pP]rintf|Errorf|Fatalf|Panicf)\(", misfits),
            Motif("go", "call", r'(?:fmt|log)\.(?:S?[pP]rint|Fatal)(?:ln)?\("[^"]*%[sdvwq][^"]*", '),
            Motif("java php", "call", r"(?:String\.format|System\.\w+\.printf|s?printf)\(", misfits),
            Motif("java", "call", r"(?i:log(?:ger)?)\.(?:trace|debug|info|warn|error)\((?=[^\n]*\{\})", misfits),
            Motif("csharp", "call", r"(?:[sS]tring\.Format|Console\.WriteLine(?=\(.*\", ))\(", misfits),
            Motif("rust", "call",
                  r'(?:e?println|format|panic)!\("[^"{]*\{[:?]*\}(?:[^"{]*"\)|[^"{]*\{[:?]*\}[^"{]*", [\w.&]+\))$'),
        ),
    ),
    Mistake(
        "date-format", "major", "This date format has the wrong letters",
        "`YYYY` is the week's year, `mm` minutes and `DD` the day of the year. Go spells a date `2006-01-02`.",
        "yyyy 20 hh:mm %m",
        (
            Motif(f"{JVM} csharp", "call",
                  rf'(?:new )?{ON}(?:SimpleDateFormat|ofPattern|ToString|ParseExact)\([^"]*"(?![^"]*w)'
                  r'[^"]*(?:YYYY[-/]?MM|[-/]YYYY|yyyy[-/]?mm|mm/yyyy|MM[-/]DD|HH:MM)'),
            Motif("go", "call", r'(?:.*\.Format|time\.Parse)\("(?:(?i:yyyy)|2006-02-01|20(?!06)\d\d-\d\d-\d\d)'),
            Motif("python ruby", "call", r""".*\.str[fp]time\([^\n]*(?:%Y-%M-%d|%H:%m)"""),
        ),
    ),
    Mistake(
        "misused-call", "minor", "This call does not do what it seems to",
        "Check its arguments against its documentation: their unit, their type, or what it does with them.",
        "sleep timeout decimal split replace parseint json: ?. uninit zeroed forget sort() hash md5 validates ={set "
        "length() throw var close commit flush save start join rollback set_len token password signature long",
        (
            Motif("go", "call", r"time\.(?:Sleep|After|NewTicker)\([1-9]\d{0,3}\)|strings\.Replace\(.*, 0\)$"
                  r"|context\.WithTimeout\([\w.()]+, [1-9]\d{0,3}\)"),
            Motif("go", "setting", r"\w*Timeout:\s+[1-9]\d{0,3}$",
                  inside("setting", r"[^{]*http\.(?:Client|Server)\{")),
            Motif("go", "declaration",
                  r'[a-z]\w*\s[^`]*`json:"[a-z]|[^`]*`(?:json|yaml|xml|db):(?: "|[a-z]|"\w*, |"[^"]*`)'),
            Motif(f"{JVM} python", "call", r"(?:new Big|Big)?Decimal\(\d+\.\d*[1-46-9]\)"),
            Motif("java", "call", r'.*\.(?:split|replaceAll)\("[.|]"[,)]'),
            Motif(JS, "call", r".*\.map\(parseInt\)$"),
            Motif(JS, "call", rf"(?:\[\.\.\.)?{IT}\]?\.sort\(\)$", declared(r": number\[\]|= \[\d")),
            Motif("kotlin", "operation", r"[\w.]+\?\.[\w.]+!!$"),
            Motif("rust", "call", r"(?:std::)?(?:mem::uninitialized|(?:mem::)?MaybeUninit::uninit\(\)\.assume_init)\b"),
            Motif("php", "operation",
                  rf"(?:md5|sha1|hash|hash_hmac){PARENS} [!=]= |[^=]* [!=]= (?:md5|sha1|hash|hash_hmac)\("),
            Motif("ruby", "call", r"validates\w* (?!.*multiline).*with: /\^.*\$/"),
            Motif(JS, "setting", r"on[A-Z]\w+=\{set[A-Z]\w*\(", in_file("useState")),
            Motif(JS, "call", r"[\w.]+\.length\(\)$", parent(r"binary_expression .*\(\) (?:[<>]|===?) 0")),
            Motif(JS, "exit", r"""throw ["'`]"""),
            Motif(JS, "loop", r"for \(var (\w+) = [^\n]*\{\s*(?:setTimeout|[\w.\[\]]+\.addEventListener)\([^\n]*"
                  r"(?:\(\) =>|function ?\(\)).*\b\1\b"),
            Motif("python", "statement", r"[\w.]+\.(?:close|commit|flush|save|start|join|rollback)$"),
            Motif("rust", "call", rf"{IT}\.set_len\(",
                  earlier(r"<it>[^=\n]*= Vec::with_capacity[^\n]*\s*unsafe \{\s*\Z")),
            Motif("php", "operation", r"\$_[A-Z]+\[.\w*(?:token|password|hash|signature).\] [!=]= \$"),
            Motif("java csharp", "declaration", r"(?:\w+ )*long \w+ = (?=(?:\d+ \* )+\d+;)", _overflows),
        ),
    ),
)  # fmt: skip
