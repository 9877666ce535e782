import json

import pytest
import yaml

from tests.support import made_up

FILES = {"gitlab": ".gitlab/reach-ci.yml", "github": ".github/workflows/reach-ci.yml"}
COMMIT = "0123456789" * 4
SECRET = made_up()
URL = "git+https://git.example/a/reach-ci.git"


def init(folder, *arguments, forge="gitlab", **options):
    return folder.reach("ci", "init", forge, *arguments, **options)


def written_source(folder):
    header, _ = yaml.safe_load_all((folder.path / FILES["gitlab"]).read_text())
    return header["spec"]["inputs"]["source"]["default"]


def installed_from(folder, origin):
    """Variables under which the package's record says that pip installed it from there."""
    record = {"METADATA": "Name: reach-ci\nVersion: 1\n", "direct_url.json": json.dumps(origin) if origin else ""}
    folder.write({f"site/reach_ci-1.dist-info/{name}": text for name, text in record.items()})
    return {"PYTHONPATH": str(folder.path / "site")}


@pytest.mark.parametrize(
    ("given", "expected", "warning"),
    [
        (f"{URL}@v1", f"{URL}@v1", "not pinned"),
        ("https://git.example/a/b/reach-ci", "git+https://git.example/a/b/reach-ci", "not pinned"),
        ("git@git.example:a/reach-ci.git", "git+ssh://git@git.example/a/reach-ci.git", "not pinned"),
        ("ssh://git@git.example:2222/a.git@v1", "git+ssh://git@git.example:2222/a.git@v1", "not pinned"),
        ("https://files.example/reach_ci-1.tar.gz", "https://files.example/reach_ci-1.tar.gz", ""),
        ("https://SECRET@git.example/a/reach-ci.git@v1", f"{URL}@v1", "credentials"),
        ("git+https://me@corp:x@SECRET@git.example/a/reach-ci.git", URL, "credentials"),
        ("git+ssh://git:SECRET@git.example/a.git", "git+ssh://git@git.example/a.git", "credentials"),
        ("/srv/our tools/reach-ci", "/srv/our tools/reach-ci", "a runner may lack"),
        ("git+file:///srv/reach-ci@v1", "git+file:///srv/reach-ci@v1", "a runner may lack"),
        ("vendor/reach-ci", "vendor/reach-ci", "the change's own copy"),
    ],
)
def test_each_kind_of_source(folder, given, expected, warning):
    outcome = init(folder, "--source", given.replace("SECRET", SECRET))
    assert (outcome.code, written_source(folder)) == (0, expected)
    assert warning in outcome.err if warning else outcome.err == ""
    assert SECRET not in outcome.everything


@pytest.mark.parametrize(
    "given",
    [
        "reach-ci",
        "reach-ci==1.0",
        "-r/requirements.txt",
        f'{URL}"\nscript: x',
        f"{URL}@${{{{ github.head_ref }}}}",
        "https://files.example/a.whl?token=SECRET",
        "https://me:x/SECRET@git.example/a.git",
    ],
)
def test_a_name_on_pypi_or_an_unsafe_source_is_refused(folder, given):
    outcome = init(folder, f"--source={given.replace('SECRET', SECRET)}")
    assert (outcome.code, list(folder.path.iterdir())) == (2, [])
    assert SECRET not in outcome.everything


GIT = {"url": "https://SECRET@git.example/a/reach-ci.git", "vcs_info": {"vcs": "git", "commit_id": COMMIT}}


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        (GIT, f"{URL}@{COMMIT}"),
        (GIT | {"subdirectory": "tool"}, f"{URL}@{COMMIT}#subdirectory=tool"),
        ({"url": "https://files.example/a.whl?token=SECRET"}, "https://files.example/a.whl"),
        ({"url": "file:///srv/our%20tools", "dir_info": {"editable": True}}, "/srv/our tools"),
    ],
)
def test_the_source_defaults_to_where_this_copy_came_from(folder, origin, expected):
    outcome = init(folder, env=installed_from(folder, origin | {"url": origin["url"].replace("SECRET", SECRET)}))
    assert written_source(folder) == expected
    assert ("local path" in outcome.err) == expected.startswith("/")


def test_a_copy_of_unknown_origin_asks_for_the_source(folder):
    outcome = init(folder, env=installed_from(folder, None))
    assert (outcome.code, "pass --source" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("source", "line"),
    [
        (f"git+https://github.com/a/reach.ci.git@{COMMIT}", f"- uses: a/reach.ci@{COMMIT}\n"),
        ("https://github.com/a/reach-ci", 'REACH_CI_SOURCE: "git+https://github.com/a/reach-ci"\n'),
        (f"{URL}@v1", f'REACH_CI_SOURCE: "{URL}@v1"\n'),
    ],
)
def test_github_gets_the_action_only_for_a_revision_on_github(folder, source, line):
    init(folder, "--source", source, forge="github")
    assert line in (folder.path / FILES["github"]).read_text()


@pytest.mark.parametrize("forge", FILES)
def test_it_writes_at_the_root_and_never_overwrites(repo, forge):
    repo.write({"deep/file": ""})
    assert init(repo, forge=forge, cwd=repo.path / "deep").code == 0
    assert (repo.path / FILES[forge]).exists()
    repo.commit({FILES[forge]: "mine\n"})
    outcome = init(repo, forge=forge)
    assert (outcome.code, "exists already" in outcome.err, repo.git("status", "--short")) == (2, True, "")


def test_a_folder_that_cannot_be_made_is_named(folder):
    folder.write({".gitlab": ""})
    outcome = init(folder)
    assert (outcome.code, "cannot write .gitlab/reach-ci.yml" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("existing", "printed", "not_printed"),
    [
        ("unit: {script: [make]}\n", "when: never", "stage:"),
        ("stages: [build, test]\n", "when: never", "stage:"),
        ("spec: {}\n---\nstages: [.pre, check]\na: !reference [b, c]\n", 'stage: "check"', "second include"),
        ("workflow: {rules: []}\n", "among your workflow rules", "when: never"),
        ("include: other.yml\n", "second include", "stage:"),
        ("not: [yaml\n", "when: never", "stage:"),
        ("", "when: never", "stage:"),
    ],
)
def test_an_existing_pipeline_is_left_alone_and_the_lines_to_add_fit_it(folder, existing, printed, not_printed):
    folder.write({".gitlab-ci.yml": existing})
    out = init(folder).out
    assert (folder.path / ".gitlab-ci.yml").read_text() == existing
    assert "include:\n  - local: .gitlab/reach-ci.yml\n" in out
    assert (printed in out, not_printed in out) == (True, False)


@pytest.mark.parametrize("revision", ["", "@main", "@v1", f"@{COMMIT[:8]}", f"@{COMMIT}", f"@{COMMIT}#subdirectory=a"])
def test_a_source_that_can_move_is_warned_of(folder, revision):
    outcome = init(folder, "--source", URL + revision)
    assert (outcome.code, "not pinned to a commit" in outcome.err) == (0, COMMIT not in revision)


@pytest.mark.parametrize("source", ["https://git.example/reach-ci.git", "https://github.com/us/reach-ci@v1"])
def test_github_starts_a_review_when_a_reason_to_skip_ends(folder, source):
    folder.reach("ci", "init", "github", "--source", source)
    events = yaml.safe_load((folder.path / ".github/workflows/reach-ci.yml").read_text())[True]  # YAML's `on`.
    by_default = {"opened", "synchronize", "reopened"}
    assert set(events["pull_request"]["types"]) == by_default | {"ready_for_review", "unlabeled", "edited"}
