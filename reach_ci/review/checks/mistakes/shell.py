"""Mistakes in shell scripts."""

from reach_ci.review.checks.mistakes import Mistake, Motif
from reach_ci.review.checks.mistakes.conditions import in_file, no

SHELL_TLS_OFF = (
    r"curl(?![^|;&]*(?:localhost|127\.0\.0\.1))[^|;&]* (?:-[fsSLO]*k[fsSLOo]*|--insecure)(?= |$)"
    r"|wget[^|;&]* --no-check-certificate"
)
PIPED_DOWNLOAD = (
    r"(?:curl|wget) (?=[^|]*(?:http://(?!localhost|127\.)|\| *sudo))[^|]*\| *(?:sudo (?:-\w+ )*)?(?:ba)?sh\b"
)
WORLD_WRITABLE = r"chmod (?:-R )?(?:0?777|[ao]\+r?wx?) "

MISTAKES = (
    Mistake(
        "remove-root", "major", "`rm -r` starts at `/` if this variable is empty",
        "Write `${NAME:?}`, which stops the script instead.",
        "rm",
        # Unless the script gives the variable a value that cannot be empty, or checks it.
        (Motif("bash", "call", r"""(?:sudo )?rm -\w*[rR]\w* (?:\S+ )*?"?\$\{?(?P<it>\w+)\}?"?/"?(?:\*|$| |\$)""",
               no(in_file(r"""<it>=["']?[\w/.~]|\{<it>:[?=-]|-[nzd] "?\$\{?<it>"""))),),
    ),
    Mistake(
        "spacing", "major", "The shell reads these spaces differently",
        "An assignment takes no spaces around `=`. A test needs them around `=` and inside its brackets.",
        "= [",
        (
            Motif("bash", "call", r"""(?:(?:export|local) )?[A-Za-z_]\w* = \S"""),
            Motif("bash", "test", r"""\[\[? +"?\$\{?\w+\}?"?[!=]?=\S+ +\]|\[["$]"""),
        ),
    ),
    Mistake(
        "emptied-input", "major", "The file is emptied before it is read",
        "The shell opens the output first. Write to another file, and move that into place.",
        ">",
        (Motif("bash", "statement", r"(?:sort|cat|sed|awk|grep|jq|uniq) [^>\n]*?(?<= )(\S+) [^>\n]*> ?\1$"),),
    ),
    Mistake(
        "unquoted", "minor", "A variable without quotes",
        "With a space in it, the command acts on other paths. When it is empty, this test is true. Put it in double "
        "quotes.",
        "rm cp mv chown chmod -n",
        (
            Motif("bash", "call", r"(?:sudo )?(?:rm|cp|mv|chown|chmod)(?: -\w+)* \$\{?(?P<it>\w+)",
                  in_file(r'(?:<it>="?\$\{?|(?=<it>)(?<=\$))[1-9]')),
            Motif("bash", "test", r"\[ -n \$\{?\w+\}? \]"),
        ),
    ),
    Mistake(
        "piped-download", "minor", "A download is run unchecked, from plain HTTP or as root",
        "Whoever can replace it runs their own code. Use HTTPS, and check its hash.",
        "curl wget",
        (Motif("bash", "pipe", PIPED_DOWNLOAD),),
    ),
)  # fmt: skip
