"""The table of mistakes, against the examples in mistakes.txt."""

import re
from pathlib import Path

from reach_ci.review import syntax
from reach_ci.review.checks.mistakes.node_kinds import KINDS
from reach_ci.review.checks.mistakes.search import MISTAKES

GO = 'package a; import ("fmt"; "os"; "net/http"; "path/filepath"); var _ = fmt.A + os.A + http.A + filepath.A'
AROUND = {"go": GO + "\nfunc f() {{ {} }}", "rs": "fn f() {{ {} }}", "kt": "fun f() {{ {} }}", "php": "<?php {}"}
AROUND |= dict.fromkeys(("java", "cs"), "class A {{ void f() {{ {} }} }}")


def examples():
    for row in Path(__file__).with_name("mistakes.txt").read_text(encoding="utf-8").splitlines():
        if row.startswith("["):
            rule = row.strip("[]")
        elif row and not row.startswith("#"):
            suffix, _, code = row.partition(" ")
            text = AROUND.get(suffix, "{}").format(code).replace("⏎", "\n")
            line = text.partition("▸")[0].count("\n") + 1
            wrong, sound = (re.sub("«([^→]*)→([^»]*)»|▸", side, text) + "\n" for side in (r"\1", r"\2"))
            yield rule, suffix.lstrip("^"), line, wrong, sound


def test_each_mistake_is_found_and_its_sound_twin_is_not(repo):
    assert {rule for rule, *_ in examples()} == {mistake.name for mistake in MISTAKES}
    files, expected = {}, set()
    for index, (rule, suffix, line, wrong, sound) in enumerate(examples()):
        files |= {f"wrong{index}.{suffix}": wrong, f"sound{index}.{suffix}": sound}
        expected.add((wrong, f"mistake/{rule}", line))
    repo.commit(files)
    found = [each for each in repo.review().findings if not each["rule"].startswith("linter/")]
    assert {(files[each["path"]], each["rule"], each["line"]) for each in found} ^ expected == set()
    repo.commit({path: text + "\n" for path, text in files.items()})
    assert repo.review().findings == []


def test_a_new_key_above_its_old_twin_is_reported(repo):
    repo.commit({"a.js": "f({\n  b: 1,\n});\n"})
    repo.commit({"a.js": "f({\n  b: 2,\n  b: 1,\n});\n"})
    assert [(each["rule"], each["line"]) for each in repo.review().findings] == [("mistake/given-twice", 2)]


def test_a_package_called_example_is_no_sample(repo):
    paths = ("src/main/java/com/example/demo/A.java", "examples/src/main/java/a/A.java")
    repo.commit(dict.fromkeys(paths, 'class A { boolean b = c == "d"; }\n'))
    assert [each["path"] for each in repo.review().findings] == [paths[0]]


def test_every_kind_of_node_exists():
    for grammar, roles in KINDS.items():
        kinds = [{"kind": kind} for names in roles.values() for kind in names.split()]
        assert syntax.parse(grammar, "").find_all(any=kinds) == []


def test_go_names_say_which_name_and_what_is_wrong_with_it(repo):
    repo.commit({"a.go": 'package a\n\nimport "os"\n\nfunc f() {\n\tspare := 3\n\tg(strconv.Itoa(1))\n}\n'})
    assert [each["title"] for each in repo.review().findings] == [
        "`os` is imported and not used",
        "`spare` is declared and not used",
        "`strconv` is used and not imported",
    ]
