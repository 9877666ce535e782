"""Build a git repository from a project's published releases: one commit each, tagged with its version.

    python benchmarks/releases.py FOLDER pypi:click 8.2.1 8.3.0

A project is `pypi:NAME`, `npm:NAME` or `debian:NAME`, and is fetched by pip, npm or apt as they are set up here.
pip runs the build backend of what it downloads, so name only projects that you would install.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

# Neither the user's git settings nor the clock may change the result.
_GIT_ENV = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"} | {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "Release", "EMAIL": "release@example.com", "DATE": "2020-01-01T00:00:00Z"}.items()
}


def fetch(project: str, version: str, folder: Path) -> Path:
    """Download a release's source archive into an empty folder. A Debian version is a suite, such as `trixie`."""
    registry, _, name = project.partition(":")
    command, archive = {
        "pypi": (["pip", "download", "--no-deps", "--no-binary", name, f"{name}=={version}"], "*.tar.gz"),
        "npm": (["npm", "pack", "--ignore-scripts", f"{name}@{version}"], "*.tgz"),
        "debian": (["apt-get", "source", "--download-only", "--only-source", f"{name}/{version}"], "*.orig.tar.*[z2]"),
    }[registry]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{project} {version} could not be fetched:\n{done.stderr}")
    return next(folder.glob(archive))


def git(repository: Path, *arguments: str) -> str:
    command = ["git", "-C", str(repository), *arguments]
    return subprocess.check_output(command, env=os.environ | _GIT_ENV).decode(errors="replace")


def build_repository(project: str, versions: Sequence[str], repository: Path) -> None:
    """The history starts with an empty commit tagged `empty`. Releases that are already there are kept."""
    repository.mkdir(parents=True, exist_ok=True)
    if not any(repository.iterdir()):
        git(repository, "init", "--quiet", "--initial-branch=main")
        git(repository, "commit", "--quiet", "--allow-empty", "--message", "Start")
        git(repository, "tag", "empty")
    present = git(repository, "tag").split()
    if "empty" not in present:
        raise SystemExit(f"{repository} holds something else, which would be overwritten; name a new folder")
    for version in (version for version in versions if version not in present):
        with tempfile.TemporaryDirectory() as scratch:
            tree = Path(scratch, "tree")
            shutil.unpack_archive(fetch(project, version, Path(scratch)), tree, filter="data")
            top = list(tree.iterdir())
            # Unpacked files can match the index in size and time, so git must not rely on it.
            git(repository, "read-tree", "--empty")
            git(repository, f"--work-tree={top[0] if len(top) == 1 else tree}", "add", "--all", "--force")
        git(repository, "commit", "--quiet", "--allow-empty", "--message", f"{project.partition(':')[2]} {version}")
        git(repository, "tag", version)
        git(repository, "restore", "--source=HEAD", ":/")
        git(repository, "clean", "--quiet", "--force", "-dx")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("project")
    parser.add_argument("versions", nargs="+")
    arguments = parser.parse_args()
    build_repository(arguments.project, arguments.versions, arguments.folder)
