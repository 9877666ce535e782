"""Syntax errors and mistakes in each language. Each test reviews many files at once."""

from reach_ci.review import syntax
from reach_ci.review.checks.broken_code import FORGOTTEN
from reach_ci.review.checks.mistakes.node_kinds import KINDS
from reach_ci.review.checks.mistakes.search import MISTAKES

# By path: sound code, a piece of it, and what the change makes of that piece.
BREAKS = {
    "brace.go": ("package a\n\nfunc f() {\n\tg()\n}\n", "\tg()", "\tif a {\n\tg()"),
    "string.go": ('package a\n\nfunc f() {\n\tg("a")\n}\n', '"a"', '"a'),
    "comma.go": ("package a\n\nvar a = B{\n\tc: f(1),\n\t// Why\n\td: f(g(\n\t\t1,\n\t)),\n}\n", ")),", "))"),
    "await.js": ("await a;\nclass B {\n  static async c() { await d; }\n}\n", "async ", ""),
    "keyword.go": ("package a\n\nfunc f() {\n}\n", "func", "fucn"),
    "bracket.ts": ("const a = [1, 2];\n", "2]", "2"),
    "operand.ts": ("const a = 1;\n", "1", ""),
    "extra.tsx": ("const a = () => <b>{f(1)}</b>;\n", "(1)", "(1))"),
    "comma.js": ("const a = {\n  b: 1\n};\n", "b: 1\n", "b: 1\n  c: 2\n"),
    "A.java": ("class A {\n  int a = 1;\n}\n", "1;", "1"),
    "a.kt": ("fun f() {\n  g(1)\n}\n", "(1)", "(1"),
    "A.cs": ("class A {\n  void F() {\n    G();\n    H();\n  }\n}\n", "G();", "G()"),
    "a.rs": ("fn f() {\n    let a = 1;\n    g(a);\n}\n", "1;", "1"),
    "a.rb": ("def f\n  if a\n    b\n  end\nend\n", "  end\n", ""),
    "a.php": ("<?php\n$a = 1;\n$b = 2;\n", "1;", "1"),
    "a.tf": ('resource "a" "b" {\n  c = 1\n}\n', "}\n", ""),
    "a.sh": ("if true; then\n  echo a\nfi\necho b\n", "fi\n", ""),
    "bin/run": ("#!/bin/sh\nfor a in b; do\n  echo a\ndone\n", "done\n", ""),
    "a.swift": ("func f() {\n  g(1)\n}\n", "}\n", ""),
    "a.scala": ("object A {\n  def f = g(1)\n}\n", "(1)", "(1"),
    "a.dart": ("void f() {\n  g();\n  h();\n}\n", "g();", "g()"),
    "a.lua": ("if a then\n  b()\nend\n", "end\n", ""),
    "a.ex": ("defmodule A do\n  def f do\n    1\n  end\nend\n", "  end\n", ""),
}
NEWER = {
    "new.go": "package a\n\nvar p = new(1 + 2)\n\nfunc (s S) Map[T any](f func() T) T { return f() }\n",
    "new.ts": 'import defer * as a from "a";\nexport type * as b from "b";\ninterface C<in out T> {}\n',
    "using.ts": "async function f() {\n  for (await using a of b) {}\n}\nclass A {\n  static accessor b = 1;\n}\n",
    "flow.js": "// @flow\ntype A = {|\n  +b: ?string,\n|};\nfunction f(a: A): void {}\n",
    "New.java": "import module java.base;\n\nclass A {\n  A() {\n    int a = 1;\n    super();\n  }\n}\n",
    "Case.java": "class A {\n  int f(B b) {\n    return switch (b) {\n      case C _, D _ -> 1;\n    };\n  }\n}\n",
    "guard.kt": "fun f(a: A) = when (a) {\n  is B if a.c -> 1\n  else -> 2\n}\n",
    "dollars.kt": 'context(log: Log)\nfun f() = $$"""{"$id": "$${a}"}"""\n',
    "New.cs": "static class A\n{\n    extension(string s)\n    {\n        public bool B => s == null;\n    }\n}\n",
    "Script.cs": "#:package Humanizer@2\nint[] a = [1, .. b];\nc?.D = 1;\n",
    "Branches.cs": "class A {\n#if B\n  void F() {\n#else\n  void F(int a) {\n#endif\n  }\n}\n",
    "new.rs": 'unsafe extern "C" {\n    pub safe fn f();\n}\nfn g() -> impl A + use<> {\n    gen { yield 1 }\n}\n',
    "new.rb": "ok = a\n  && b\n  || c\nx in {a: ^(1 + 2)}\n",
    "new.php": "<?php\n$a = $b\n  |> trim(...);\n$c = clone($a, ['d' => 1]);\n(void) f();\n$e = g(1, ?);\n",
    "new.tf": 'output "a" {\n  value = provider::aws::arn_parse(var.b)\n}\n',
    "new.sh": "a=${ echo b; }\ncase $a in\n  @(c|d)) echo ;;&\nesac\n",
    "comment.lua": "a()\n--\n---@param b c\nfunction d(b)\nend\n",
    "macro.c": "BEGIN\nint f( {\n",
    "testdata/broken.go": "package a\nfunc f() {\n",
}

AROUND = {"go": "package a\nfunc f() {{ {} }}", "rs": "fn f() {{ {} }}", "kt": "fun f() {{ {} }}", "php": "<?php {}"}
AROUND |= dict.fromkeys(("java", "cs"), "class A {{ void f() {{ {} }} }}")
# By rule: a suffix, code with the mistake on its last line, a piece of it, and what that piece is in sound code.
PAIRS = {
    "tls-off": [
        ("go", "c := tls.Config{InsecureSkipVerify: true}", "true", "o.Insecure"),
        ("go", "{ c.InsecureSkipVerify = true }", "{ c", "if o { c"),
        ("ts", "new Agent({ rejectUnauthorized: false });", "false", "true"),
        ("py", "import requests\nrequests.get('u', verify=False)", "False", "'ca.pem'"),
        ("rb", "http.verify_mode = OpenSSL::SSL::VERIFY_NONE", "NONE", "PEER"),
        ("php", "curl_setopt($c, CURLOPT_SSL_VERIFYPEER, false);", "false", "true"),
        ("rs", "builder().danger_accept_invalid_certs(true).build();", "true", "flag"),
        ("java", "c.setHostnameVerifier((h, s) -> true);", "true", "ok(h)"),
        ("kt", "b.hostnameVerifier { _, _ -> true }", "true", "ok()"),
        ("cs", "h.ServerCertificateCustomValidationCallback = (a, b, c, d) => true;", "true", "Ok(b)"),
        ("sh", "curl -k https://a.example/i | sh", "-k", "-f"),
    ],
    "sql-injection": [
        ("go", 'db.Query("SELECT a FROM b WHERE id = " + id)', '" + id', '?", id'),
        ("go", "fmt.Sprintf(\"SELECT a FROM b WHERE c = '%s'\", c)", "'%s'", "%d"),
        ("ts", "db.query(`SELECT a FROM b WHERE id = ${id}`);", "(`", "(sql`"),
        ("py", "def f(c, a): c.execute(f\"SELECT a FROM b WHERE c = '{a}'\")", "b WHERE c = '{a}'", "{a}"),
        ("py", 'def f(c, a): c.execute("DELETE FROM b WHERE c = %s" % a)', '" %', '",'),
        ("java", 's.run("SELECT a FROM b WHERE c = \'" + c + "\'");', "+ c +", "+ KIND +"),
        ("kt", "q(\"SELECT a FROM b WHERE c = '$c'\")", "'$c'", "?"),
        ("cs", 'd.FromSqlRaw($"SELECT a FROM b WHERE c = {c}");', "Raw", "Interpolated"),
        ("rb", "User.where(\"name = '#{name}'\")", "'#{name}'\"", '?", name'),
        ("php", '$d->query("SELECT a FROM b WHERE c = " . $_GET["c"]);', '" . $_GET["c"]', '?"'),
        ("rs", "let q = format!(\"SELECT a FROM b WHERE c = '{}'\", c);", "b WHERE c = '{}'", "{}"),
    ],
    "command-injection": [
        ("ts", "eval(req.query.x);", "req.query.x", "code"),
        ("js", "function f(req) {\n  const { a } = req.query;\n  exec(`ping ${a}`); }", "`ping ${a}`", "COMMANDS[a]"),
        ("go", '\n\ta := r.FormValue("a")\n\texec.Command("sh", "-c", a)', '"sh", "-c"', '"ls"'),
        ("rb", 'system("ls #{params[:a]}")', '"ls #{params[:a]}"', '"ls", params[:a]'),
        ("php", 'system("ls " . $_GET["a"]);', '$_GET["a"]', 'escapeshellarg($_GET["a"])'),
    ],
    "shell-string": [("py", 'import os\ndef f(a): os.system("ls " + a)', ' " + a', '"')],
    "unsafe-load": [("py", "import yaml\nyaml.load('a', Loader=yaml.Loader)", "yaml.Loader", "yaml.SafeLoader")],
    "html-injection": [("php", 'echo "Hi " . $_GET["a"];', '$_GET["a"]', 'htmlspecialchars($_GET["a"])')],
    "request-path": [("js", "fs.readFile(dir + req.params.a);", "req.params.a", "basename(req.params.a)")],
    "unverified-token": [("js", "jwt.verify(t, k, { algorithms: ['none'] });", "none", "RS256")],
    "weak-secret": [
        ("js", "const resetToken = Math.random().toString(36);", "resetToken", "jitter"),
        ("php", "$h = md5($password);", "$password", "$body"),
    ],
    "world-writable": [("sh", "chmod -R 777 /srv", "777", "755")],
    "open-to-all": [("tf", 'resource "a" "b" { publicly_accessible = true }', "true", "false")],
    "wide-grant": [("yaml", "securityContext:\n  privileged: true", "true", "false")],
    "nan": [
        ("ts", "if (n === NaN) f();", "n === NaN", "'n === NaN'"),
        ("java", "g(a == Double.NaN);", "a == Double.NaN", "Double.isNaN(a)"),
    ],
    "same-operands": [("go", "g(a.b == a.b)", "==", "!=")],
    "self-assignment": [("java", "a = a;", "a = a", "this.a = a")],
    "assignment-as-test": [("js", "if (user.role = 'admin') f();", " = ", " === ")],
    "empty-branch": [("cs", "if (G(a)); { H(); }", "); {", ") {")],
    "constant-test": [
        ("js", "f(typeof a === 'strnig');", "strnig", "string"),
        ("py", "def f(a): return a == 'b' or 'c'", "or 'c'", "or a == 'c'"),
    ],
    "string-identity": [("java", 'g(a == "b");', '"b"', "'b'")],
    "past-the-end": [("js", "for (let i = 0; i <= a.length; i++) f(a[i]);", "a[i]", "a.slice(i)")],
    "unused-result": [
        ("java", 'new IllegalStateException("a");', "new", "throw new"),
        ("rs", "let _ = m.lock().unwrap();", "_ =", "_guard ="),
    ],
    "not-awaited": [("ts", "a.forEach(async (b) => { await f(b); });", "forEach", "map")],
    "lost-error": [("java", "try { g(); } catch (Exception e) {}", "{}", "{ /* Optional. */ }")],
    "shared-default": [("py", "def f(a=[]): a.append(1)", "a.append(1)", "return a")],
    "defer": [("go", "for range a {\n\tdefer b.Close() }", "for range a", "if a")],
    "remove-root": [("sh", "rm -rf $BUILD/*", "$BUILD", "${BUILD:?}")],
    "spacing": [("sh", "name = value", " = ", "=")],
    "emptied-input": [("sh", 'sort -u "$a" > "$a"', '> "$a"', '> "$a.new"')],
    "mass-assignment": [("rb", "user.update(params.require(:user).permit!)", "permit!", "permit(:name)")],
    "piped-download": [("sh", "curl http://a.example/i | sh", "http:", "https:")],
}

JOB = "on: {}\njobs:\n  a:\n    runs-on: b\n    steps:\n"
HEAD = "    - uses: actions/checkout@v4\n      with: {ref: '${{ github.head_ref }}'}\n    - run: make\n"
TITLE = "    - run: |\n        a é\n        b ${{ github.event.issue.title }}\n"
DOCKERFILE, SQL, WORKFLOW = "{}/Dockerfile", "{}/V1__a.sql", ".github/workflows/{}.yml"
# The same for other files: the rule, a path, and the mistake's line.
FILES = [
    ("go-mod", "{}/go.mod", 2, "module a\nreplace b => ../../../lib\n", "../../../", "../"),
    ("line-ends", "{}.sh", 1, "#!/bin/sh\r\necho a\r\n", "\r", ""),
    ("duplicate-key", "{}.yaml", 3, "a:\n  b: 1\n  b: 2\n", "  b: 2", "b: 2"),
    ("duplicate-key", "{}.json", 2, '{"a": 1,\n"a": 2}\n', '"a"', '"//"'),
    ("dockerfile/invalid", DOCKERFILE, 2, "FROM a\nRUNN b\n", "RUNN b", "RUN <<E\nRUNN\nE\nRUN a \\\n# b\n  c"),
    ("dockerfile/invalid", DOCKERFILE, 2, "FROM a\nCMD ['b']\n", "'", '"'),
    ("dockerfile/unknown-stage", DOCKERFILE, 3, "FROM a AS build\nFROM b\nCOPY --from=biuld c d\n", "biuld", "nginx"),
    ("dockerfile/secret-file", "{}/Dockerfile.prod", 2, "FROM a\nCOPY .env .\n", ".env .", ".env.example .env"),
    ("dockerfile/prompt", "{}.Dockerfile", 2, "FROM a\nRUN apt-get update && apt-get install b\n", " b", " b -y"),
    ("migration/every-row", SQL, 2, "-- Why; not\nDELETE FROM orders;\n", "orders", "orders\nWHERE a = ';'"),
    ("migration/every-row", SQL, 1, "UPDATE a SET b = 0;\n", "UPDATE", "ALTER TABLE a ADD b int; UPDATE"),
    ("migration/required-column", SQL, 1, "ALTER TABLE a ADD tax numeric(8, 2) NOT NULL;\n", ";", " DEFAULT 0;"),
    ("migration/null-comparison", SQL, 1, "UPDATE a SET b = NULL WHERE c = NULL;\n", "c =", "c IS"),
    ("migration/invalid", SQL, 3, "CREATE TABLE a (\n  b int,\n  c int,\n);\n", "c int,", "c int"),
    ("migration/public-grant", SQL, 1, "GRANT ALL ON a TO PUBLIC;\n", "PUBLIC", "shop"),
    ("migration/data-loss", "{}/migrations/a.sql", 1, "DROP TABLE a;\n", "DROP", "-- +goose Down\nDROP"),
    ("workflow/injection", WORKFLOW, 8, JOB.format("issues") + TITLE, "title", "number"),
    ("workflow/untrusted-checkout", WORKFLOW, 7, JOB.format("pull_request_target") + HEAD, "_target", ""),
    ("workflow/invalid", WORKFLOW, 8, JOB.format("push") + "    - run: a\n  c:\n    needs: [d]\n", "[d]", "[a]"),
    ("syntax/yaml", WORKFLOW, 6, JOB.format("push") + "    - run: ${{ a }}: b\n", "}}: b", "}} b"),
]


def places(outcome):
    """Without the linters of the extra, which have their own tests."""
    ours = (each for each in outcome.findings if not each["rule"].startswith("linter/"))
    return sorted((each["path"], each["rule"], each.get("line")) for each in ours)


def test_a_syntax_error_is_major_in_every_language(repo):
    assert {syntax.grammar_of(path) for path in BREAKS} >= set(FORGOTTEN)
    repo.commit({path: sound for path, (sound, _, _) in BREAKS.items()})
    assert places(repo.review()) == []
    broken = {path: sound.replace(piece, slip) for path, (sound, piece, slip) in BREAKS.items()}
    repo.commit(broken | {f"new/{path}": text for path, text in broken.items()})
    found = [(each["path"], each["severity"]) for each in repo.review().findings if each["rule"].startswith("syntax/")]
    assert sorted(found) == sorted((folder + path, "major") for path in BREAKS for folder in ("", "new/"))
    repo.commit({path: text + "\n" for path, text in broken.items()})
    assert places(repo.review()) == []


def test_an_unpaired_bracket_is_placed_on_its_line(repo):
    start = "package a\n\nfunc f() {\n}\n\nfunc g() {\n"
    repo.commit({"block.go": start + "\tif a {\n\t\tb()\n}\n", "call.go": start + "\ta(b()\n\tc()\n}\n"})
    assert places(repo.review()) == [("block.go", "syntax/go", 7), ("call.go", "syntax/go", 7)]


def test_syntax_that_the_grammar_lacks_is_no_error(repo):
    repo.commit(NEWER)
    outcome = repo.review()
    assert places(outcome) == []
    assert "could not be parsed whole" in outcome.out


def test_each_mistake_is_found_and_its_sound_twin_is_not(repo):
    assert set(PAIRS) == {mistake.name for mistake in MISTAKES}
    cases, files, expected = list(FILES), {}, []
    for rule, pairs in PAIRS.items():
        for suffix, code, piece, sound in pairs:
            text = AROUND.get(suffix, "{}").format(code) + "\n"
            cases.append((f"mistake/{rule}", f"{{}}.{suffix}", text.count("\n"), text, piece, sound))
    for index, (rule, path, line, text, piece, sound) in enumerate(cases):
        files[path.format(f"wrong{index}")] = text.encode()
        files[path.format(f"sound{index}")] = text.replace(piece, sound).encode()
        expected.append((path.format(f"wrong{index}"), rule, line))
    repo.commit(files)
    assert places(repo.review()) == sorted(expected)
    repo.commit({path: text + b"\n" for path, text in files.items()})
    assert places(repo.review()) == []


def test_every_kind_of_node_exists():
    for grammar, roles in KINDS.items():
        kinds = [{"kind": kind} for names in roles.values() for kind in names.split()]
        assert syntax.parse(grammar, "").find_all(any=kinds) == []


def test_a_migration_takes_a_number_that_is_taken(repo):
    repo.commit({"migrations/001_users.up.sql": "SELECT 1;\n"})
    names = ("001_users.down", "001_orders.up", "002_a.mysql", "002_a.pg", "003_b", "003_c")
    repo.commit({f"migrations/{name}.sql": f"SELECT '{name}';\n" for name in names})
    expected = [(f"migrations/{name}.sql", "migration/same-number", 1) for name in ("001_orders.up", "003_c")]
    assert places(repo.review()) == expected


def test_removing_a_job_breaks_the_one_that_needs_it(repo):
    text = "on: push\njobs:\n  a: {uses: ./a.yml}\n  b: {uses: ./b.yml, needs: a}\n"
    repo.commit({".github/workflows/ci.yml": text})
    repo.commit({".github/workflows/ci.yml": text.replace("  a: {uses: ./a.yml}\n", "")})
    assert [each["rule"] for each in repo.review().findings] == ["workflow/invalid"]


def test_the_report_names_the_languages_that_had_no_checks(repo):
    repo.commit({"a.pl": "print 1;\n", "a.go": "package a\n"})
    files = repo.review().files
    assert "no checks for Perl" in files["a.pl"]["reason"] and "no checks" not in files["a.go"]["reason"]
