"""Outside text that ends up as a query, a command, markup or a path."""

from reach_ci.review.checks.mistakes import CODE, IT, JS, JVM, ON, PARENS, Mistake, Motif
from reach_ci.review.checks.mistakes.conditions import earlier, in_file, inside, no, parent
from reach_ci.review.checks.mistakes.requests import from_request

_QUERY = (
    r"""[fF$@]{0,2}["'`]++\s*+(?:(?i:select\s.{1,300}?\sfrom|insert\s+into|update\s+\S+\s+set|delete\s+from)"""
    r"""|(?:WHERE|AND)(?= [\w.]+ ?(?:=|LIKE)))\s"""
)
_COMPARED = r"""(?:[=<>]|(?i:\blike|\bvalues ?\()|, (?=')) ?\\?['"]?%?"""
# Names in capitals are constants, and the others say that the value was made safe or is a parameter's mark.
_VALUE = (
    r"(?![A-Z_]{2,}\b|sql[A-Z_]|[\w.$>:-]*?(?i:escape|quote|placeholder|param\b|bind|itoa|int\(|int\b))[A-Za-z_$(@]"
)
_JOINED = rf"""{_COMPARED}["'`]\s*+[+.]\s*+{_VALUE}"""
_FILLED = rf"{_COMPARED}(?:[$#]\{{|\$(?=[a-z])){_VALUE}"
_FORMAT = r"(?:fmt\.Sprintf|[sS]tring\.[fF]ormat|sprintf|format!)\(\s*"
# A string with something put into it.
_BUILT = rf"""\s*+(?:(?:f|\$)["'][^\n]*\{{|["`][^\n]*[$#][{{a-z]|["'][^\n]*["']\s*+(?:[+%]\s*+{_VALUE}|\.format\())"""
_SHELL = r'"(?:/bin/)?(?:(?:ba)?sh|cmd(?:\.exe)?)",\s*+"[-/][cC]"'
_STARTS_SHELL = (
    rf"(?:exec\.Command\w*|(?:new )?ProcessBuilder|{ON}exec)\((?:ctx, |arrayOf\(|new String\[\] ?\{{ ?)?{_SHELL},"
)
_NODE_EXEC = r"(?:(?:child_?[pP]rocess|cp)\.)?exec(?:Sync|Async)?\("
_PYTHON_EXEC = r"os\.(?:system|popen)\(|subprocess\.(?:get\w*output\(|\w+\((?=.*shell=True))"
_FIRST = rf"""\s*+(?P<value>(?:"[^"]*+"|'[^']*+'|`[^`]*+`|{PARENS}|[^,()])++)"""
# The whole argument, with no fixed text in front that would pin it down.
_BARE = (
    r"""\s*+(?P<value>[\w$.>-]++(?:\[[^\]]*\]|\(["'][^()]*\)|\(\)\.Get\([^()]*\))?)(?: as string)?\s*+(?:[,)]|\|\|"""
    r"""|\?\?|$)"""
)
_PEOPLES_TEXT = r"(?:[\w?]+\.)*(?:\w*[nN]ame|title|text|comment|message|bio|body|content|description|value|query)"
# A tagged template, or a call that makes parameters of what is filled in.
_UNBOUND = (
    no(parent(r"call_expression [^(]*`")),
    no(inside("call", r"[^(]*(?:Interpolated|FromSql\(|SqlQuery[<(]|ExecuteSql(?:Async)?\()")),
)

MISTAKES = (
    Mistake(
        "sql-injection", "major", "A value is pasted into an SQL query",
        "Whoever controls the value controls the query. Pass it as a parameter.",
        "select insert update delete where and order having",
        (
            Motif(CODE, "operation", rf"{_QUERY}.*?{_JOINED}"),
            Motif(f"{JS} kotlin ruby", "string", rf"{_QUERY}.*?{_FILLED}", *_UNBOUND),
            Motif("php", "string", rf"(?!'){_QUERY}.*?{_COMPARED}\{{?\$(?!wpdb)\w++(?!\}}?\.)"),
            Motif("python csharp", "string", rf"(?=@?[fF$]){_QUERY}.*?{_COMPARED}\{{{_VALUE}", *_UNBOUND),
            Motif("python", "operation", rf"""{_QUERY}.*?{_COMPARED}%[sr].*["']\s*+%\s*+{_VALUE}"""),
            Motif(f"python {JVM}", "call", rf"""{_QUERY}.*?{_COMPARED}(?:\{{|%s).*["']\s*+\.format(?:ted)?\("""),
            Motif(CODE, "call", rf"{_FORMAT}{_QUERY}.*?{_COMPARED}(?:%[sv]|\{{)"),
            Motif(CODE, "operation", rf"(?={_QUERY})", from_request),
            Motif(CODE, "string", rf"(?={_QUERY})", from_request, *_UNBOUND),
            Motif(CODE, "call", rf"{_FORMAT}(?={_QUERY}.*%[sv])", from_request),
            Motif("ruby php go", "call",
                  rf""".*\b(?:[wW]here|find_by|having|[oO]rder|\w+Raw)[( ](?=["']){_FIRST}[^\n]*$""", from_request),
            Motif("ruby", "call", rf'.*\b(?:where|find_by|having)[( ]"[^"]*?{_FILLED}[^\n]*"\)?$'),
            Motif("ruby", "call", r".*\b(?:order|group|pluck|having|find_by_sql)\((?=params\[:\w+\]\)$)", from_request),
        ),
    ),
    Mistake(
        "command-injection", "major", "A request decides what is run",
        "Whoever sends it can run their own code. Pass arguments as a list, and never evaluate input.",
        "eval exec system popen shell command function process passthru ` %x constantize send vm. call_user",
        (
            Motif(f"{JS} python ruby php", "call",
                  r"(?:eval|exec|new Function|instance_eval|class_eval|vm\.runIn\w+)[( ]", from_request),
            Motif(JS, "call", rf"{_NODE_EXEC}{_FIRST}", from_request),
            Motif("python", "call", rf"(?:{_PYTHON_EXEC}){_FIRST}", from_request),
            Motif("ruby", "call", r"""(?:system|IO\.popen)[( ](?!["'][^"'#]*["'],)|(?=`)|%x""", from_request),
            Motif("ruby", "call", rf"{ON}(?:public_)?send\({_BARE}|(?=[^\n(]*\.constantize$)", from_request),
            Motif("php", "call", r"(?:system|shell_exec|passthru|popen|proc_open)\(|(?=`)", from_request),
            Motif(f"go {JVM}", "call", _STARTS_SHELL, from_request),
            Motif(f"{JVM} csharp", "call",
                  r"Runtime\.getRuntime\(\)\.exec\((?!new|arrayOf)|Process\.Start\(", from_request),
        ),
    ),
    Mistake(
        "shell-string", "minor", "A value is pasted into a shell command",
        "A space or a `;` in it changes the command. Pass the arguments as a list.",
        "exec system popen shell command process passthru ` /c -c",
        (
            Motif(JS, "call", rf"{_NODE_EXEC}{_BUILT}"),
            Motif("python", "call", rf"(?:{_PYTHON_EXEC})(?!.*quote){_BUILT}"),
            Motif(f"{JS} python", "call", rf"(?:{_NODE_EXEC}|{_PYTHON_EXEC})(?P<it>\w+)[,)]",
                  earlier(rf"<it> =(?![^\n]*quote){_BUILT}")),
            Motif("ruby", "call", r'(?:system[( ]"|`)[^"]* [^"]*#\{(?![^}]*escape)'),
            Motif("php", "call", r"""(?:system|exec|shell_exec|passthru)\((?!.*escapeshell)["'].*\$"""),
            Motif(f"go {JVM} csharp", "call",
                  rf"(?:{_STARTS_SHELL}|Runtime\.getRuntime\(\)\.exec\()(?:{_BUILT}|\s*{_FORMAT})"),
            Motif("csharp", "call", rf'(?:Process\.Start|new ProcessStartInfo)\("[\w/.]+",(?= \$?"[-/][cC] ){_BUILT}'),
            Motif("rust", "call",
                  r'[\w:]*Command::new\("(?:ba)?sh"\)\s*\.(?:arg\("-c"\)\s*\.arg\(|args\(&?\["-c", )\s*&?format!'),
            Motif("python", "call", rf"subprocess\.\w+\({IT},.*shell=True",
                  inside("function", r"(?:async )?def [^)]*<it>")),
        ),
    ),
    Mistake(
        "eval", "minor", "Text is run as code",
        "Whoever controls the text can run their own code. Parse it instead.",
        "eval function( settimeout setinterval regexp pickle objectinput unsafe_load",
        (
            Motif(f"{JS} python ruby php", "call", rf"(?:eval|new Function)\((?:[\w$.]++[)(\[]|{_BUILT})"),
            Motif(JS, "call", rf"set(?:Timeout|Interval)\({_BUILT}"),
            Motif("bash", "call", r'eval [^(\n]*\$\{?[1-9]'),
            Motif("bash", "call", r'eval [^(\n]*?\$\{?(?P<it>\w+)', in_file(r'<it>="?\$\{?[1-9]|\bread [^\n]*<it>')),
            Motif(JS, "call", rf"new RegExp\({_BARE}", from_request),
            Motif("python", "call", r"pickle\.loads\((?=.*(?:recv|body|payload|\.content|b64decode|cookie))"),
            Motif(JVM, "call", r"(?:new )?ObjectInputStream\(.*(?i:body|payload|socket|upload|request|cookie)"),
            Motif("ruby", "call", r"YAML\.unsafe_load\((?!File|ERB)"),
        ),
    ),
    Mistake(
        "unsafe-load", "major", "Data is loaded in a way that can run code",
        "Whoever writes the data can run their own code. Use JSON, or a safe loader.",
        "load unserialize formatter typenamehandling defaulttyping objectinputstream",
        (
            Motif("python", "call",
                  r"yaml\.(?:unsafe_load\(|load\((?:[^,]*\)$|.*Loader=(?:yaml\.)?(?:Unsafe)?Loader\b))",
                  no(in_file("ruamel"))),
            Motif(f"python ruby php {JVM}", "call",
                  r"(?:pickle\.loads?|Marshal\.load|YAML\.(?:unsafe_)?load|unserialize|(?:new )?ObjectInputStream)\(",
                  from_request),
            Motif("csharp", "call", r"new (?:Binary|Soap|Los)Formatter\("),
            Motif("csharp", "setting", rf"{ON}TypeNameHandling = TypeNameHandling\.(?:All|Auto|Objects)"),
            Motif(JVM, "call", rf"{ON}enableDefaultTyping\("),
        ),
    ),
    Mistake(
        "html-injection", "major", "A request's text is sent back as HTML",
        "A link can then run script in the reader's session. Escape it.",
        "echo print send html render_template_string write raw mark response content respond $",
        (
            Motif("php", "statement", r"(?:echo|print) (?!json_)", from_request),
            Motif(CODE, "call",
                  rf"""(?:res\.(?:status\(\d+\)\.)?(?:send|write|end)|{ON}(?:HttpResponse|HTMLResponse|Content"""
                  rf"""|respondText"""
                  r"""|getWriter\(\)\.\w+|Response\.Write\w*))\((?=\s*[f$]?["'`][^\n]*<\w)""", from_request),
            Motif(JS, "setting", r".{1,100}\.(?:inner|outer)HTML\s*\+?=|dangerouslySetInnerHTML=", from_request),
            Motif(JS, "call", rf"document\.write\(|{ON}insertAdjacentHTML\(", from_request),
            Motif("python", "call", rf"(?:render_template_string|mark_safe|Markup)\({_FIRST}", from_request),
            Motif("go", "call", r'(?:fmt\.Fprint\w*\(w,|w\.Write\(\[\]byte\()(?= *["`]<)|template\.HTML\(',
                  from_request),
            Motif("ruby", "call", r"(?=.*\.html_safe$)|raw[( ]|render inline:", from_request),
            Motif("php", "statement", r"(?=\$)", earlier(r"<\?=\s*\Z"), from_request),
            Motif(JS, "call", rf"res\.send\((?={_BUILT})", from_request),
        ),
    ),
    Mistake(
        "raw-html", "minor", "A value is inserted as HTML",
        "If it can hold a user's text, that text can run script. Escape it, or insert it as text.",
        "html mark_safe autoescape",
        (
            Motif(JS, "setting",
                  rf"(?!.*(?i:escape|saniti|purif))(?:.{{1,100}}\.innerHTML\s*\+?=(?:{_BUILT}| {_PEOPLES_TEXT}$)"
                  rf"|dangerouslySetInnerHTML=\{{\{{\s*__html: {_PEOPLES_TEXT}\s*\}})"),
            Motif("ruby", "call", r'"(?!.*(?:escape|sanitize|\bh\()).*<.*#\{.*"\.html_safe$'),
            Motif("python", "call", rf"(?:mark_safe|Markup)\((?!.*escape){_BUILT}"),
        ),
    ),
    Mistake(
        "request-path", "minor", "A request decides which file is opened",
        "With `../` it reaches any file. Check that the resolved path is inside its folder.",
        "file open include require unlink remove create stream",
        (
            Motif(JS, "call", r"(?:(?:fs\.)?(?:promises\.)?(?:(?:read|write)File|create(?:Read|Write)Stream|unlink)\w*"
                  rf"|res\.(?:sendFile|download))\((?!.*root){_FIRST}", from_request),
            Motif("python", "call", rf"(?:open|send_file|FileResponse|os\.(?:remove|unlink))\({_FIRST}", from_request),
            Motif("go", "call", r"(?:(?:os|ioutil)\.(?:Open|Create|Remove|ReadFile|WriteFile)\w*\("
                  rf"|http\.ServeFile\(\w+, \w+,){_FIRST}", from_request),
            Motif("ruby php", "call", r"(?:send_file|File\.(?:read|open|delete)|open|readfile|file_(?:get|put)_contents"
                  rf"|fopen|unlink)[( ]{_FIRST}", from_request),
            Motif("php", "statement", r"(?:include|require)(?:_once)?\b", from_request),
            Motif(f"{JVM} csharp", "call", r"(?:(?:new )?File(?:InputStream|Reader|Stream)?|PhysicalFile|Files\.read\w+"
                  r"|(?:System\.IO\.)?File\.(?:Read|Open|Delete)\w*)\(", from_request),
            Motif("php", "call", r"move_uploaded_file\([^,]*,(?=.*\[.name.\])", from_request),
        ),
    ),
    Mistake(
        "request-url", "minor", "A request decides where this goes",
        "It can send a user to a stranger's site, or this server to an inner address. Check it against a list.",
        "redirect location fetch .get( urlopen",
        (
            Motif(CODE, "call", rf"{ON}(?:[rR]edirect(?:_to)?|sendRedirect|HttpResponseRedirect)[( ](?:w, r,)?{_BARE}",
                  from_request),
            Motif("php", "call", r"""header\((?=["']Location: ?(?:["']|\{?\$))""", from_request),
            Motif(CODE, "call", rf"(?:fetch|(?:axios|requests|httpx|https?)\.[gG]et|{ON}urlopen)\({_BARE}",
                  from_request),
        ),
    ),
    Mistake(
        "mass-assignment", "major", "A request may set any attribute",
        "That includes roles and owners. List the attributes that it may set.",
        "permit! extract",
        (Motif("ruby", "call", r"params\b[^\n]*\.permit!$"), Motif("php", "call", r"extract\(\$_[A-Z]+\)")),
    ),
)  # fmt: skip
