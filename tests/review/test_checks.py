"""The checks other than the one for credentials. Each test reviews many files at once."""

import pytest

CONFLICT = f"{'<' * 7} HEAD\na\n{'=' * 7}\nb\n{'>' * 7} topic\n"
OVERRIDE = "\u202e"
MIB = 2**20

# By path: the file before, the file after, and the rule, line and severity of its one finding.
HITS = {
    "merge.c": ("a\n", CONFLICT, "conflict-marker", 1, "critical"),
    "merge.py": ("a = 1\n", CONFLICT, "conflict-marker", 1, "critical"),
    "half.md": ("a\n", f"a\n{'>' * 7} topic\n", "conflict-marker", 2, "critical"),
    "fixtures/merged.txt": ("a\n", CONFLICT, "conflict-marker", 1, "critical"),
    "a.json": ('{\n"a": 1\n}\n', '{\n"a": 1,\n}\n', "syntax/json", 2, "major"),
    "tsconfig.json": ('// Why\n{"a": 1}\n', '// Why\n{"a": 1\n', "syntax/json", 2, "major"),
    "fixtures/a.json": ("[1]\n", "[1\n", "syntax/json", 1, "minor"),
    "package.json": ("{}\n", "{\n// Why\n}\n", "syntax/json", 2, "major"),
    "new.yaml": (None, "a: 1\n  b: 2\n", "syntax/yaml", 2, "major"),
    "filled.yaml": ("a: 1\n", "a: 1\nb: [@b@\n", "syntax/yaml", 2, "major"),
    "dedented.py": (
        "def f():\n    a = 1\n    return a\n",
        "def f():\n    a = 1\nreturn 1\n",
        "python/F706",
        3,
        "major",
    ),
    "a.yaml": ("a: 1\n", "a: 1\n  b: 2\n", "syntax/yaml", 2, "major"),
    "alias.yml": ("a: &x 1\nb: *x\n", "a: 1\nb: *x\n", "syntax/yaml", 1, "major"),
    "a.toml": ("a = 1\n", "a = 1\na = 2\n", "syntax/toml", 2, "major"),
    "Cargo.lock": ("a = 1\n", "a = \n", "syntax/toml", 1, "major"),
    "syntax.py": ("a = 1\n", "a = 1\ndef f(:\n    pass\n", "python/syntax", 2, "major"),
    "name.py": (None, "print(totl)\nprint(totl)\n", "python/F821", 1, "major"),
    "removed.py": ("import os\n\nprint(os.sep)\n", "\nprint(os.sep)\n", "python/F821", 1, "major"),
    "ported.py": (None, "print(unicode(1))\n", "python/F821", 1, "major"),
    "format.py": (None, 'print("%s %s" % (1,))\n', "python/F507", 1, "major"),
    "itself.py": (None, "class A:\n  def __init__(a):\n    return a\n", "python/PLE0101", 3, "major"),
    "parent.py": (None, "class A:\n  def __init__(a):\n    return super().__init__()\n", "python/PLE0101", 3, "minor"),
    "keys.py": (None, 'a = {"k": 1, "k": 2}\n', "python/F601", 1, "minor"),
    "tests/test_wrong.py": (None, 'def test():\n    raise "text"\n', "python/B016", 2, "minor"),
    "test_twice.py": (None, "def test_a(): ...\ndef test_a(): ...\n", "python/F811", 2, "minor"),
    "stub.pyi": (None, "a: Missing\n", "python/F821", 1, "minor"),
    "stop.py": ('"""Why.\n"""\n', '"""Why.\n"""\nbreakpoint()\n', "debugger", 3, "major"),
    "trace.py": (None, "import pdb; pdb.set_trace()\n", "debugger", 1, "major"),
    "stop.ts": (None, "const a = `\n`;\nif (a) { debugger; }\n", "debugger", 3, "major"),
    "stop.rb": (None, "  binding.pry\n", "debugger", 1, "major"),
    "stop.go": (None, "\truntime.Breakpoint()\n", "debugger", 1, "major"),
    "stop.php": (None, "dd($a);\n", "debugger", 1, "major"),
    "stop.cs": (None, "Debugger.Break();\n", "debugger", 1, "major"),
    "stop.ex": (None, "require IEx; IEx.pry\n", "debugger", 1, "major"),
    "stop.rs": (None, "dbg!(a);\n", "debugger", 1, "minor"),
    "a.test.js": (None, "  it.only('adds', () => {});\n", "focused-test", 1, "major"),
    "b.test.js": (None, "fdescribe('cart', () => {});\n", "focused-test", 1, "major"),
    "a_spec.rb": (None, "it 'adds', :focus do\nend\n", "focused-test", 1, "major"),
    "a_test.go": (None, 'FIt("adds", func() {})\n', "focused-test", 1, "major"),
    "test_a.py": (None, "import pytest\n@pytest.mark.only\ndef test(): ...\n", "focused-test", 2, "major"),
    "hidden.c": (None, f"/* {OVERRIDE} \u05d0 */\n", "bidi", 1, "major"),
    "vendor/hidden.js": (None, f"// {OVERRIDE}\n", "bidi", 1, "minor"),
}

# By path: the file before and after.
NEAR_MISSES = {
    "heading.rst": (None, f"Heading\n{'=' * 7}\n{'>' * 20}\n"),
    "guide.md": (None, f"```\n{CONFLICT}```\n"),
    "prompt.txt": (None, CONFLICT.replace("HEAD", "SEARCH").replace("topic", "REPLACE")),
    "fixtures/conflict.txt": (None, CONFLICT),
    "tests/new.json": (None, "{"),
    "empty.json": (None, "\n"),
    "lines.json": (None, '{"a": 1}\n{"a": 2}\n'),
    "global.json": ("{}\n", '{\n// Why\n"a": 1,\n}\n'),
    "filled.json": ("{}\n", '{"port": ${PORT}, "size": {{ size }}}\n'),
    "filled.yml": ("a: 1\n", "a: @project.version@\nb: {{ b }}/c\nc: [${C}, %env(D)%]\n"),
    "filled.toml": ("a = 1\n", "a = <%= @a %>\n"),
    "vault.yml": ("a: 1\n", "$ANSIBLE_VAULT;1.1;AES256\n3132\n"),
    "crypt.py": ("a = 1\n", b"\0GITCRYPT\0" + bytes(range(40, 127)) + b"\xff\xfe\x81"),
    "converted.py": (b"breakpoint()\na = {1: 1, 1: 2}\n", b"breakpoint()\r\na = {1: 1, 1: 2}\r\n"),
    "indented.js": ("debugger;\n", "if (a) {\n  debugger;\n}\n"),
    "broken.json": ("{", "{{"),
    "gone.json": ("{}", None),
    "tsconfig.json": ("{}\n", '{\n// Why\n"a": ["//",], /* b */\n}\n'),
    "windows.json": (b"\xef\xbb\xbf[\r\n1]\r\n", b"\xef\xbb\xbf[\r\n2]\r\n"),
    "tags.yaml": ("a: 1\n", "a: !Ref b\n---\nc: 1\n"),
    "chart.yaml": ("a: 1\n", "a: 1\n{{- if .Values.b }}\nb: 2\n{{- end }}\n"),
    "deep.yaml": ("a: 1\n", "[" * 600 + "]" * 600),
    "deep.json": ("1\n", "[" * 100_000),
    "deep.toml": ("a = 1\n", "a." * 100_000),
    "style.py": (None, "import os, sys\nl=1\n"),
    "newest.py": (None, "type Pair[T] = tuple[T, T]\n"),
    "python2.py": ('print "a"\n', 'print "b"\n'),
    "compat.py": (None, "import sys\nif sys.version_info < (3,):\n    text = unicode\n"),
    "ambient.py": (None, 'print(_("Hello"))\nprint(missing)  # noqa: F821\n'),
    "made.py": (None, "globals().update(a=1)\nprint(a)\n"),
    "injected.py": ("print(given)\n", "print(given)\nprint(given, 2)\n"),
    "exports.py": (None, "from a import one, two\n__all__ = one + two\n"),
    "redefined.py": (None, "import json\nimport json\n"),
    "modes.py": (None, 'from compat import Literal\nmode: Literal["ON", "OFF"]\n'),
    "meant.py": (None, "1wrong  # noqa\n"),
    "{{name}}/template.py": (None, "import {{name}}\n"),
    "mention.py": (
        None,
        '# breakpoint()\na = "breakpoint()"\nb = """\nbreakpoint()\n"""\nbreakpoint()  # noqa: T100\n',
    ),
    "mention.js": (None, "// debugger;\nconst a = `\ndebugger;\nit.only('a')\n`;\n/*\ndebugger\n*/\ndebugger_.on();\n"),
    "allowed.js": (None, "// eslint-disable-next-line no-debugger\ndebugger;\n"),
    "fit.js": (None, "fit(points);\nit('only adds', () => {});\nlist.only(1);\n"),
    "app.min.js": (None, "debugger;\n"),
    "he.json": (None, f'"{OVERRIDE}\u05d0"\n'),
    "tests/urls.json": (None, f'"{OVERRIDE}"\n'),
    "escaped.js": (None, '"\\u202e"\n'),
    "small.png": (None, b"\0" * (MIB - 1)),
    "deleted.bin": (b"\0" * MIB, None),
}


def commit_pairs(repo, cases):
    repo.commit({path: case[0] for path, case in cases.items() if case[0] is not None})
    repo.commit({path: case[1] for path, case in cases.items()})


def reported(outcome):
    return sorted((each["path"], each["rule"], each.get("line"), each["severity"]) for each in outcome.findings)


@pytest.mark.parametrize("source", ["commits", "work tree", "applied diff", "diff to apply"])
def test_hits(repo, source):
    commit_pairs(repo, HITS)
    patch = repo.git("diff", "HEAD~").encode() + b"\n"
    if source in ("work tree", "diff to apply"):
        repo.git("reset", "--mixed" if source == "work tree" else "--hard", "HEAD~")
    outcome = repo.review("--diff", "-", stdin=patch) if "diff" in source else repo.review()
    assert reported(outcome) == sorted((path, *case[2:]) for path, case in HITS.items())


def test_a_diff_alone_gets_the_checks_that_need_no_whole_file(repo, tmp_path):
    commit_pairs(repo, {path: HITS[path] for path in ("merge.c", "name.py", "stop.py", "a.json")})
    (tmp_path / "elsewhere").mkdir()
    patch = repo.git("diff", "HEAD~").encode() + b"\n"
    outcome = repo.review("--diff", "-", stdin=patch, cwd=tmp_path / "elsewhere")
    assert [path for path, *_ in reported(outcome)] == ["merge.c", "name.py", "stop.py"]
    assert "could not be parsed whole" in outcome.out


def test_near_misses(repo):
    commit_pairs(repo, NEAR_MISSES)
    assert reported(repo.review()) == []


def test_faults_on_unchanged_lines_are_not_reported(repo):
    commit_pairs(repo, {path: (case[1], case[1] + "\n") for path, case in HITS.items()})
    assert reported(repo.review()) == []


def test_large_binaries(repo):
    repo.commit({"moved.bin": b"\0\1" * MIB})
    repo.git("mv", "moved.bin", "here.bin")
    repo.commit({"photo.png": b"\0" * MIB, "dump.bin": b"\0" * 10 * MIB})
    expected = [("dump.bin", "large-binary", None, "major"), ("photo.png", "large-binary", None, "minor")]
    assert reported(repo.review()) == expected


def test_a_marker_silences_its_line(repo):
    marks = ["ignore", "ignore[debugger]", "ignore[bidi, debugger]", "ignore[python]"]
    lines = [f"breakpoint()  # reach-ci: {mark}\n" for mark in marks]
    lines += ["one  # reach-ci: ignore[python]\n", "two  # reach-ci: ignore[python/F821]\n", "three\n"]
    repo.commit({"a.py": "".join(lines)})
    assert reported(repo.review()) == [("a.py", "debugger", 4, "major"), ("a.py", "python/F821", 7, "major")]


@pytest.mark.parametrize(
    ("setting", "left"),
    [
        ("[debugger]", [("a.py", "python/F821"), ("old/a.py", "python/F821")]),
        ("{old/: [python, debugger], '*.py': [python/F821]}", [("a.py", "debugger")]),
    ],
)
def test_a_setting_silences_rules(repo, setting, left):
    repo.commit({"agent_reach.yaml": f"review:\n  disable: {setting}\n"})
    repo.commit(dict.fromkeys(["a.py", "old/a.py"], "breakpoint()\nmissing\n"))
    assert [finding[:2] for finding in reported(repo.review())] == left
