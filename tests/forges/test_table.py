"""A forge is one folder and one line."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import reach_ci
from reach_ci.forges.table import FORGES

PACKAGE = Path(reach_ci.__file__).parent
PARTICULAR = re.compile("|".join(FORGES) + r"|(?-i:\bCI_[A-Z])", re.IGNORECASE)
# These know a kind of text, which can turn up under any forge: a token, a git attribute, an LFS pointer.
KNOW_FORMATS = {"config/schema.py", "redaction/token_formats.py", "review/attributes.py", "review/machine_made.py"}
# These read workflow files.
KNOW_FORMATS |= {f"review/checks/{name}.py" for name in ("languages", "linters", "workflows", "workflow_validity")}

SMITHY = """
from reach_ci.forges.merge_request import MergeRequest
from reach_ci.forges.pipeline import CiJobPage


class Smithy:
    url_tail = "forgings"

    def from_env(self, env):
        return MergeRequest(
            forge="smithy", api_url="", number=7, label="forging 7", head=env["SMITHY_HEAD"], target_branch="main",
            in_pipeline=True,
        )

    def ci_job_page(self, env):
        return CiJobPage("the anvil", summary_file="anvil.md", summary_limit=9000)

    def annotations(self, findings):
        return [f"!strike {finding.path}" for finding in findings]

    def defused(self, text, *, is_json):
        return text.replace("!strike", "strike")

    def write_pipeline(self, root, source):
        return f"Would install {source}"


PLATFORM = Smithy()
"""


def strings_in_code(file):
    tree = ast.parse(file.read_bytes())
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            yield node.value
        elif isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.alias):
            yield node.name


def test_only_its_folder_and_the_table_name_a_forge():
    own = ("forges/table.py", *(f"forges/{forge}/" for forge in FORGES))
    names = (file.relative_to(PACKAGE).as_posix() for file in PACKAGE.rglob("*.py"))
    others = (name for name in names if not name.startswith(own))
    assert {name for name in others if any(map(PARTICULAR.search, strings_in_code(PACKAGE / name)))} == KNOW_FORMATS


def loaded_after(code):
    program = f"import sys; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], env={}, text=True).split())


def test_no_platform_loads_an_sdk():
    loaded = loaded_after("from reach_ci.forges.platform import platforms; list(platforms())")
    assert {f"reach_ci.forges.{forge}.platform" for forge in FORGES} <= loaded
    assert not loaded & {"requests", *FORGES}


def test_a_run_outside_ci_loads_no_platform():
    loaded = loaded_after("from reach_ci.forges.locate import from_pipeline; assert not from_pipeline({})")
    assert not [name for name in loaded if name.startswith("reach_ci.") and name.endswith(".platform")]


@pytest.fixture
def with_smithy(tmp_path):
    """A copy of the package that has a made-up forge."""
    copy = shutil.copytree(PACKAGE, tmp_path / "site" / "reach_ci")
    (copy.parent / "recipes").symlink_to(PACKAGE.parent / "recipes")
    (copy / "forges/smithy").mkdir()
    (copy / "forges/smithy/platform.py").write_text(SMITHY)
    table = copy / "forges/table.py"
    row = '"smithy": ForgeRow("SMITHY_TOKEN", ("SMITHY_HEAD",)),'
    table.write_text(table.read_text().replace("FORGES = {", "FORGES = {" + row))
    return copy.parent


def test_a_third_forge_is_one_folder_and_one_line(with_smithy, tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PYTHONPATH": str(with_smithy)}

    def git(*arguments):
        command = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.org", *arguments]
        return subprocess.check_output(command, cwd=work, env=env, text=True).strip()

    def reach(*arguments):
        command = [sys.executable, "-m", "reach_ci", *arguments]
        outcome = subprocess.run(command, cwd=work, env=env, text=True, capture_output=True, check=False)
        return outcome.stdout + outcome.stderr

    git("init", "-q", "-b", "main")
    git("remote", "add", "origin", str(work))
    git("commit", "-q", "--allow-empty", "-m", "Start")
    git("checkout", "-q", "-b", "topic")
    (work / "cart.py").write_text("\n".join(["<" * 7 + " ours", "a = 1", "=" * 7, "a = 2", ">" * 7 + " theirs", ""]))
    git("add", ".")
    git("commit", "-q", "-m", "Add a cart")

    assert "Would install ./here" in reach("ci", "init", "smithy", "--source", "./here")
    assert "/forgings/1" in reach("ci", "review", "--mr", "nonsense")
    env["SMITHY_HEAD"] = git("rev-parse", "HEAD")
    said = reach("ci", "review")
    assert "SMITHY_TOKEN is not set. The findings are in the anvil" in said
    assert "!strike cart.py" in said
    assert "cart.py" in (work / "anvil.md").read_text()
