import pytest

from reach_ci.review import syntax


@pytest.mark.parametrize(
    ("path", "sound", "broken"),
    [
        ("a.go", "package a\n\nfunc f() {\n}\n", "package a\n\nfunc f() {\n"),
        ("A.JAVA", "class A {\n  int a = 1;\n}\n", "class A {\n  int a = 1\n}\n"),
        ("a.tsx", "const a = <b>{''}</b>;\n", "const a = <b>{</b>;\n"),
    ],
)
def test_errors_and_missing_tokens_are_found(path, sound, broken):
    grammar = syntax.grammar_of(path)
    assert syntax.error_lines(grammar, sound) == syntax.error_lines(grammar, "") == []
    assert syntax.error_lines(grammar, broken)


def test_every_grammar_exists_and_other_files_get_no_verdict():
    assert all(syntax.parse(grammar, "a") for grammar in syntax._SUFFIXES)
    assert syntax.error_lines(syntax.grammar_of("a.sql"), "(") is None


def test_a_review_with_no_model_imports_no_loop_and_no_parser_without_a_cue(repo):
    repo.commit({"a.py": "def a():\n    return 1\n"})
    repo.commit({"a.py": "def a():\n    # Always one.\n    return 1\n"})
    imported = repo.reach("ci", "review", "--base=HEAD~", env={"PYTHONPROFILEIMPORTTIME": "1"}, fresh=True).err
    assert "reach_ci.review.placement" in imported
    assert "ast_grep_py" not in imported and "reach_ci.agent.loop" not in imported
