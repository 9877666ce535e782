"""Mistakes that let a stranger in."""

from reach_ci.review.checks.mistakes import CODE, JS, JVM, ON, Mistake, Motif
from reach_ci.review.checks.mistakes.shell import SHELL_TLS_OFF, WORLD_WRITABLE

_QUERY = r"""[fF$@]{0,2}["'`]++\s*+(?i:select\s.{1,300}?\sfrom|insert\s+into|update\s+\S+\s+set|delete\s+from)\s"""
_COMPARED = r"""(?:[=<>]|(?i:\blike|\bvalues ?\()) ?\\?['"]?%?"""
# Names in capitals are constants, and the others say that the value was made safe or is a parameter's mark.
_VALUE = r"(?![A-Z_]{2,}\b|[\w.$>:-]*?(?i:escape|quote|placeholder|param\b|bind|itoa|int\(|int\b))[A-Za-z_$(@]"
_JOINED = rf"""{_COMPARED}["'`]\s*+[+.]\s*+{_VALUE}"""
_FILLED = rf"{_COMPARED}(?:[$#]\{{|\$(?=[a-z])){_VALUE}"
# A string with something put into it.
_BUILT = rf"""\s*+(?:(?:f|\$)["'][^\n]*\{{|["`][^\n]*[$#]\{{|["'][^\n]*["']\s*+(?:[+%]\s*+{_VALUE}|\.format\())"""
_SHELL = r'"(?:/bin/)?(?:ba)?sh",\s*+"-c",'

MISTAKES = (
    Mistake(
        "tls-off", "major", "TLS checks are switched off",
        "Anyone on the way can read and change this traffic. Trust the server's CA instead.",
        "verif unauthorized cert curl",
        (
            Motif("go", "setting", rf"{ON}InsecureSkipVerify\s*[:=]\s*true"),
            Motif(JS, "setting",
                  rf"""{ON}(?:rejectUnauthorized\s*[:=]\s*false|NODE_TLS_REJECT_UNAUTHORIZED\s*=\s*["']?0)"""),
            Motif("python", "setting", rf"{ON}(?:verify\s*=\s*False|(?:verify_mode|cert_reqs)\s*=\s*ssl\.CERT_NONE)"),
            Motif("python", "call", r"ssl\._create_unverified_context\("),
            Motif("ruby", "setting", rf"{ON}verify_mode\s*(?::|=>?)\s*OpenSSL::SSL::VERIFY_NONE"),
            Motif("php", "call", r"curl_setopt\([^,]+,\s*CURLOPT_SSL_VERIFY(?:PEER|HOST),\s*(?i:false|0)"),
            Motif("php", "setting", r"""(?:CURLOPT_SSL_VERIFYPEER|["']verify(?:_peer)?["'])\s*=>\s*(?i:false|0)"""),
            Motif("rust", "call", r".*\.danger_accept_invalid_(?:certs|hostnames)\(true\)$"),
            Motif(JVM, "call",
                  r".*[hH]ostnameVerifier\s*[({][^;{}]*(?:->\s*true|NoopHostnameVerifier|ALLOW_ALL)[^;{}]*[)}]$"),
            Motif("java", "function", r"[^{]*void checkServerTrusted\([^{]*\{\s*\}"),
            Motif("csharp", "setting",
                  rf"{ON}\w*Certificate\w*ValidationCallback\s*\+?=[^;]*(?:=>\s*true|return true|DangerousAccept)"),
            Motif("bash", "call", rf"(?:sudo )?(?:{SHELL_TLS_OFF})"),
        ),
    ),
    Mistake(
        "sql-injection", "major", "A value is pasted into an SQL query",
        "Whoever controls the value controls the query. Pass it as a parameter.",
        "select insert update delete where",
        (
            Motif(CODE, "operation", rf"{_QUERY}.*?{_JOINED}"),
            Motif(f"{JS} kotlin ruby", "string", rf"{_QUERY}.*?{_FILLED}"),
            Motif("php", "string", rf"{_QUERY}.*?{_COMPARED}\{{?\$(?!wpdb)\w"),
            Motif("python csharp", "string", rf"(?=@?[fF$]){_QUERY}.*?{_COMPARED}\{{{_VALUE}"),
            Motif("python", "operation", rf"""{_QUERY}.*?{_COMPARED}%[sr].*["']\s*+%\s*+{_VALUE}"""),
            Motif("python", "call", rf"""{_QUERY}.*?{_COMPARED}\{{.*["']\s*+\.format\("""),
            Motif(CODE, "call",
                  rf"(?:fmt\.Sprintf|[sS]tring\.[fF]ormat|sprintf|format!)\(\s*{_QUERY}.*?{_COMPARED}(?:%[sv]|\{{)"),
            Motif("ruby", "call", rf'.*\.(?:where|find_by|having)[( ]"[^"]*?{_FILLED}[^\n]*"\)?$'),
        ),
    ),
    Mistake(
        "command-injection", "major", "A request decides what is run",
        "Whoever sends it can run their own code. Pass arguments as a list, and never evaluate input.",
        "eval exec system popen shell command function process passthru ` constantize",
        (
            Motif(f"{JS} python ruby php", "call", r"(?:eval|exec|new Function|instance_eval)[( ]", True),
            Motif(JS, "call", r"(?:(?:child_?[pP]rocess|cp)\.)?exec(?:Sync|Async)?\(", True),
            Motif("python", "call", r"os\.(?:system|popen)\(|subprocess\.\w+\((?=.*shell=True)", True),
            Motif("ruby", "call", r"""(?:system|IO\.popen)[( ](?!["'][^"'#]*["'],)|`|%x""", True),
            Motif("php", "call", r"(?:system|shell_exec|passthru|popen)\(", True),
            Motif(f"go {JVM}", "call", rf"(?:exec\.Command\w*|(?:new )?ProcessBuilder)\((?:ctx, )?{_SHELL}", True),
            Motif(f"{JVM} csharp", "call", r"Runtime\.getRuntime\(\)\.exec\((?!new|arrayOf)|Process\.Start\(", True),
        ),
    ),
    Mistake(
        "shell-string", "minor", "A value is pasted into a shell command",
        "A space or a `;` in it changes the command. Pass the arguments as a list.",
        "exec system popen shell command process",
        (
            Motif(JS, "call", rf"(?:(?:child_?[pP]rocess|cp)\.)?exec(?:Sync|Async)?\({_BUILT}"),
            Motif("python", "call", rf"(?:os\.(?:system|popen)\(|subprocess\.\w+\((?=.*shell=True)){_BUILT}"),
            Motif("ruby", "call", r'system[( ]"[^"]* [^"]*#\{(?![^}]*escape)'),
            Motif("php", "call", r"""(?:system|exec|shell_exec|passthru)\((?!.*escapeshell)["'].*\$"""),
            Motif(f"go {JVM}", "call",
                  rf"(?:exec\.Command\w*|(?:new )?ProcessBuilder)\((?:ctx, )?{_SHELL}(?:{_BUILT}|\s*fmt\.)"),
            Motif(JVM, "call", rf"Runtime\.getRuntime\(\)\.exec\({_BUILT}"),
            Motif("rust", "call", r'Command::new\("(?:ba)?sh"\)\s*\.arg\("-c"\)\s*\.arg\(&?format!\([^\n]*\)\)$'),
        ),
    ),
    Mistake(
        "unsafe-load", "major", "Data is loaded in a way that can run code",
        "Whoever writes the data can run their own code. Use JSON, or a safe loader.",
        "load unserialize formatter",
        (
            Motif("python", "call",
                  r"yaml\.(?:unsafe_load\(|load\((?:[^,]*\)$|.*Loader=(?:yaml\.)?(?:Unsafe)?Loader\b))"),
            Motif("python ruby php", "call", r"(?:pickle\.loads?|Marshal\.load|YAML\.unsafe_load|unserialize)\(", True),
            Motif("csharp", "call", r"new BinaryFormatter\("),
        ),
    ),
    Mistake(
        "html-injection", "major", "A request's text is sent back as HTML",
        "A link can then run script in the reader's session. Escape it.",
        "echo send html render_template_string fprint",
        (
            Motif("php", "statement", r"echo (?!json_)", True),
            Motif(JS, "call", r"""res\.send\((?=\s*["'`]\s*<)""", True),
            Motif(JS, "setting", r".{1,100}\.innerHTML\s*\+?=", True),
            Motif("python", "call", r"render_template_string\((?=[^,]*$)", True),
            Motif("go", "call", r'fmt\.Fprintf?\(w,(?= *["`]<)|template\.HTML\(', True),
            Motif("ruby", "call", r"(?=.*\.html_safe$)", True),
        ),
    ),
    Mistake(
        "request-path", "minor", "A request decides which file is opened",
        "With `../` it reaches any file. Check that the resolved path is inside its folder.",
        "file open include require",
        (
            Motif(JS, "call",
                  r"(?:fs\.(?:promises\.)?(?:readFile|createReadStream|unlink)\w*|res\.sendFile)\((?!.*root)", True),
            Motif("python go", "call", r"(?:open|send_file|(?:os|ioutil)\.(?:Open|ReadFile))\(", True),
            Motif("ruby php", "call", r"(?:send_file|File\.(?:read|open)|readfile|file_get_contents|fopen)[( ]", True),
            Motif("php", "statement", r"(?:include|require)(?:_once)?\b", True),
            Motif(f"{JVM} csharp", "call",
                  r"(?:(?:new )?File(?:InputStream)?|(?:System\.IO\.)?File\.(?:Read|Open)\w*)\(", True),
        ),
    ),
    Mistake(
        "mass-assignment", "major", "A request may set any attribute",
        "That includes roles and owners. List the attributes that it may set.",
        "permit!",
        (Motif("ruby", "call", r"params\b[^\n]*\.permit!$"),),
    ),
    Mistake(
        "unverified-token", "minor", "A token is accepted without its signature",
        "Anyone can forge one. Verify it, with a fixed list of algorithms.",
        "jwt",
        (Motif(CODE, "call",
         r"""(?i)jwt\.(?:decode|verify)\(.*(?:verify_signature["']: *False|["']none["']|, nil, false)"""),),
    ),
    Mistake(
        "weak-secret", "minor", "A secret is made or kept with a weak function",
        "Use the system's secure random source for tokens, and Argon2, scrypt or bcrypt for passwords.",
        "md5 sha1 rand",
        (
            Motif(CODE, "call", rf"(?i){ON}(?:md5|sha1)(?:\.sum|\.hexdigest)?\((?:\[\]byte\()?[\w$.\['\"]*passw"
                  rf"(?:or)?d[^()]*(?:\(\))?\)+$"),
            Motif(JS, "call",
                  r"""(?:crypto\s*\.)?createHash\(["'](?:md5|sha1)["']\)\s*\.update\([\w.]*[pP]assword\)$"""),
            Motif(CODE, "setting", r"(?i)(?:va[lr] )?[\w$.]*(?:token|secret|password|otp|session_?id)\s*:?=[^;\n]*"
                  r"(?-i:Math\.random\(|\brandom\.(?:choices?|randint|random)\(|\b(?:mt_)?rand\(|new Random\()"),
        ),
    ),
    Mistake(
        "world-writable", "minor", "Files that anyone may write",
        "Any user of the machine can replace them. Give them to the user who needs them.",
        "chmod",
        (
            Motif("bash", "call", rf"(?:sudo )?{WORLD_WRITABLE}"),
            Motif(CODE, "call", rf"{ON}[cC]hmod(?:Sync)?\(.*\b0o?777\b"),
        ),
    ),
    Mistake(
        "open-to-all", "major", "Open to the whole internet",
        "Anyone can reach this data or port. Name who needs it.",
        "public 0.0.0.0/0 allusers",
        (
            Motif("hcl", "setting", r'acl\s*=\s*"public-read-write"|publicly_accessible\s*=\s*true'),
            Motif("hcl", "block", r'(?:ingress|resource "aws_\w*(?:security_group|ingress)_rule")(?![^}]*"egress")'
                  r'(?=[^}]*from_port\s*=\s*(?:22|3389|3306|5432|6379|27017)\b)[^}]*"0\.0\.0\.0/0"'),
        ),
    ),
    Mistake(
        "wide-grant", "minor", "A very wide grant",
        "One flaw then gives away everything. Grant only what is used.",
        'public "*" privileged write-all docker.sock',
        (
            Motif("hcl", "setting", r'acl\s*=\s*"public-read"|"?(?:actions|Action)"?\s*[=:]\s*\[?"\*"'),
            Motif("yaml", "setting", r"privileged: true|permissions: write-all"),
        ),
    ),
)  # fmt: skip
