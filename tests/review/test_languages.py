"""Syntax errors and mistakes in each language. Each test reviews many files at once."""

from reach_ci.review import syntax
from reach_ci.review.checks.broken_code import FORGOTTEN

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

JOB = "on: {}\njobs:\n  a:\n    runs-on: b\n    steps:\n"
HEAD = "    - uses: actions/checkout@v4\n      with: {ref: '${{ github.head_ref }}'}\n    - run: make\n"
TITLE = "    - run: |\n        a é\n        b ${{ github.event.issue.title }}\n"
DOCKERFILE, SQL, WORKFLOW = "{}/Dockerfile", "{}/V1__a.sql", ".github/workflows/{}.yml"
# The rule, a path, the mistake's line, the text, a piece of it, and what that piece is in a sound file.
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
    *(
        (f"workflow/{rule}", WORKFLOW, 6, JOB.format("push") + f"    - {step}\n", piece, sound)
        for rule, step, piece, sound in (
            ("invalid", "{uses: actions/checkout}", "out", "out@v4"),
            ("invalid", "{name: a}", "name", "run"),
            ("invalid", "{run: a, with: {b: c}}", "with", "env"),
            ("invalid", "{run: a, working_directory: b}", "_", "-"),
            ("invalid", "{run: a, if: secrets.B}", "secrets", "env"),
            ("invalid", '{run: a, if: env.B == "c"}', '"', "'"),
            ("invalid", "{run: a, if: env.B = 1}", "=", "=="),
            ("invalid", "run: a ${{ secret.B }}", "secret", "secrets"),
            ("constant-test", "if: ${{ env.B }} == 1\n      run: a", " }} == 1", " == 1 }}"),
            ("constant-test", "{run: a, if: env.B == 'c' || 'd'}", "|| ", "|| env.B == "),
            ("undefined", "run: a ${{ matrix.b }}\n    strategy: {matrix: {include: [{c: 1}]}}", "c: 1", "b: 1"),
            ("undefined", "run: a ${{ steps.b.outputs.c }}\n      id: d", "id: d", "id: B"),
            ("undefined", "run: a ${{ needs.b.result }}", "needs.b.result", "env.B"),
            ("undefined", "run: a ${{ inputs.b && 1 }}", "inputs", "vars"),
            ("risky", "run: echo ${{ secrets.B }}", "}}", "}} | login"),
            ("risky", "run: echo ::set-env name=A::b", "::set-env name=A::b", "A=b >> $GITHUB_ENV"),
            ("risky", "run: curl -k a", "-k", "-f"),
            ("risky", "{uses: a/b@main, with: {c: '${{ secrets.D }}'}}", "main", "v1"),
        )
    ),
    (
        "workflow/invalid",
        WORKFLOW,
        7,
        JOB.format("push") + "    - {run: a, id: b}\n    - {run: c, id: b}\n",
        "c, id: b",
        "c",
    ),
    ("workflow/invalid", WORKFLOW, 1, "on: pull-request\n", "-", "_"),
    ("workflow/invalid", WORKFLOW, 1, "on: {push: {paths: [a], paths-ignore: [b]}}\n", "paths:", "tags:"),
    ("workflow/invalid", WORKFLOW, 1, "on: {schedule: [cron: 0 24 * * *]}\n", "24", "*/24"),
    ("workflow/invalid", WORKFLOW, 1, "jobs: {a: {needs: a}, b: {}}\n", "needs: a", "needs: b"),
    ("workflow/undefined", WORKFLOW, 1, "jobs: {a: {runs-on: ubuntu-lastest}}\n", "lastest", "latest-m"),
    ("workflow/invalid", "{}/action.yml", 1, "runs: {steps: [{run: a}]}\n", "a}", "a, shell: sh}"),
    *(
        (f"dockerfile/{rule}", DOCKERFILE, 2, f"FROM a\n{step}\n", piece, sound)
        for rule, step, piece, sound in (
            ("invalid", 'CMD ["a" "b"]', '" "', '", "'),
            ("invalid", 'CMD ["node a.js"]', "node ", 'node", "'),
            ("invalid", "ENV A = b", " = ", "="),
            ("no-effect", "RUN export A=b", "RUN export", "ENV"),
            ("no-effect", 'CMD ["a", "$PORT"]', '"a"', '"sh", "-c"'),
            ("no-effect", "RUN apt-get update\nRUN apt-get install -y a", "\nRUN apt-get i", " && apt-get i"),
            ("secret-file", "ENV NPM_TOKEN=$NPM_TOKEN", "ENV", "ARG"),
            ("tls-off", "ADD http://a.example/b /b", "http", "https"),
            ("unknown-stage", "COPY --from=builder a b", "builder", "nginx"),
        )
    ),
    ("dockerfile/invalid", DOCKERFILE, 2, "FROM debian:12\nRUN apk add a\n", "debian", "alpine"),
    ("dockerfile/invalid", DOCKERFILE, 3, "FROM alpine:3\nUSER a\nRUN apk add a\n", "USER a", "USER root"),
    ("dockerfile/invalid", DOCKERFILE, 2, "FROM debian:12\nRUN apt install -y a\n", "RUN", "RUN apt update &&"),
    ("dockerfile/invalid", DOCKERFILE, 1, "ENV A=b\nFROM a\n", "ENV", "ARG"),
    ("dockerfile/no-effect", DOCKERFILE, 3, "ARG A\nFROM b\nRUN c $A\n", "RUN", "ARG A\nRUN"),
    *(
        (f"migration/{rule}", SQL, 2, f"CREATE TABLE t (a int, b int);\n{statement};\n", piece, sound)
        for rule, statement, piece, sound in (
            ("invalid", "CREATE TABLE u (c int, c text)", "c text", "d text"),
            ("invalid", "CREATE TABLE u (c int PRIMARY KEY, d int PRIMARY KEY)", "d int PRIMARY KEY", "d int"),
            ("invalid", "CREATE TABLE u (c varchar(9) NOT NULL d varchar(9))", "NULL", "NULL,"),
            ("invalid", "CREATE TABLE u (c int NOT NULL REFERENCES t ON DELETE SET NULL)", "NOT NULL", ""),
            ("invalid", "CREATE TABLE u (c int, PRIMARY KEY (d))", "(d)", "(c)"),
            ("invalid", "CREATE TABLE u (c numeric(8, 2)", "2)", "2))"),
            ("invalid", "CREATE TABLE u (c int) CREATE INDEX ON u (c)", ") CREATE", "); CREATE"),
            ("invalid", "CREATE TABLE u (order int)", "order", '"order"'),
            ("invalid", "CREATE TABEL u (c int)", "TABEL", "TABLE"),
            ("invalid", "CREATE INDEX i ON t (c DESC)", "(c", "(b"),
            ("invalid", "INSERT INTO t (a, b) VALUES (f(1, 2))", "2))", "2), ',')"),
            ("invalid", "ALTER TABLE u ADD COLUMN c int ADD COLUMN d int", "c int", "c int,"),
            ("invalid", "UPDATE u SET c = 1 AND d = 2 WHERE e", " AND", ","),
            ("every-row", "DELETE FROM u WHERE id = id", "= id", "= 1"),
            ("null-comparison", "DELETE FROM u WHERE c NOT IN (1, NULL)", ", NULL", ""),
            ("inexact-money", "CREATE TABLE u (price float)", "float", "numeric"),
        )
    ),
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


def test_each_fault_in_other_files_is_found_and_its_sound_twin_is_not(repo):
    files, expected = {}, []
    for index, (rule, path, line, text, piece, sound) in enumerate(FILES):
        files[path.format(f"wrong{index}")] = text.encode()
        files[path.format(f"sound{index}")] = text.replace(piece, sound).encode()
        expected.append((path.format(f"wrong{index}"), rule, line))
    repo.commit(files)
    assert places(repo.review()) == sorted(expected)
    repo.commit({path: text + b"\n" for path, text in files.items()})
    assert places(repo.review()) == []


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
