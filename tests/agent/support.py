import os
import pty
import select
import subprocess


class Terminal:
    """A command whose three streams are a terminal."""

    def __init__(self, folder, *command):
        self.screen = ""
        self._ours, theirs = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.process = subprocess.Popen(command, cwd=folder.path, env=folder.env | {"TERM": "xterm"}, **streams)
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def wait_for(self, text):
        while text not in self.screen:
            assert select.select([self._ours], [], [], 30)[0], self.screen
            self.screen += os.read(self._ours, 65536).decode(errors="replace")

    def type(self, text):
        os.write(self._ours, text.encode())
