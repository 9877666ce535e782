"""A small repository with every kind of changed file, for the tests of the fake forges."""

from .forge_repository import git

ODD_NAME = 'docs/caf\u00e9 "a b"\t.md'


def numbered(word, count=40):
    return [f"{word} {number}\n" for number in range(1, count + 1)]


class Sample:
    """In app.py, new line 5 is added and old line 30 removed. moved.py was old.py and changes line 2."""

    def __init__(self, directory):
        self.work, self.origin = directory / "work", directory / "origin.git"
        git(directory, "init", "--bare", "--initial-branch=main", self.origin)
        git(directory, "init", "--initial-branch=main", self.work)
        app, moved = numbered("app"), numbered("moved")
        self.push({"app.py": app, "old.py": moved, "gone.py": ["gone\n"], "link": ["text\n"]})
        git(self.work, "branch", "feature")
        self.push({"later.txt": ["only on main\n"]})
        git(self.work, "switch", "feature")
        for name in ("old.py", "gone.py", "link"):
            (self.work / name).unlink()
        (self.work / "link").symlink_to("app.py")
        self.app = [*app[:4], "added\n", *app[4:29], *app[30:]]
        moved[1] = "changed\n"
        self.push({"app.py": self.app, "moved.py": moved, ODD_NAME: ["-- a\rb\fc\n", "end"], "blob.bin": ["\0"]})

    def push(self, files):
        for name, lines in files.items():
            (self.work / name).parent.mkdir(exist_ok=True)
            (self.work / name).write_bytes("".join(lines).encode())
        git(self.work, "add", "--all")
        git(self.work, "commit", "--message", "Change files")
        git(self.work, "push", self.origin, "HEAD")
        return git(self.work, "rev-parse", "HEAD").decode().strip()
