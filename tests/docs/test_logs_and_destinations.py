"""The examples of the pages on logs, disks and destinations run."""

import re
import shutil
import subprocess
import sys

from tests.docs.support import blocks, page
from tests.fakes.chat import SERVICES
from tests.fakes.server import Response
from tests.support import COMMAND, ROOT


def test_the_crontab_lines_work_in_crons_environment(folder, serve):
    slack = serve(SERVICES["slack"]())
    (folder.home / ".agent-reach").mkdir()
    (folder.home / ".agent-reach/config.toml").write_text(blocks(page("destinations.md"), "toml")[0])
    (folder.home / ".env").write_text(f"SLACK_URL={slack.hook}\n")
    folder.write({"app.log": "ERROR the café is closed\n"})
    for line in (*blocks(page("log-inspect.md"), "crontab"), *blocks(page("disk-check.md"), "crontab")):
        command = line.split(maxsplit=5)[5].replace("/usr/local/bin/agent-reach", COMMAND[0])
        command = command.replace("/var/log/app", str(folder.path)).strip() + " --var warn=0 --var scan_seconds=0" * (
            "log-inspect" not in command
        )
        bare = {"HOME": str(folder.home), "LOGNAME": "ops", "PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}
        done = subprocess.run(command, shell=True, cwd=folder.home, env=bare, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
    assert re.findall(r"(?m)^(\S+) on \S+, \d{4}", slack.text) == ["log-inspect", "inspection", "disk-check"]
    assert "the café is closed" in slack.text


def test_a_new_kind_of_destination_is_one_file_and_one_line(folder, serve):
    text, package = page("destinations.md"), folder.path / "reach_ci"
    shutil.copytree(ROOT / "reach_ci", package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "delivery/channels/rocketchat.py").write_text(blocks(text, "python")[0])
    table, line = package / "delivery/__init__.py", re.search(r'`("rocketchat": .*?)`', text)[1]
    table.write_text(table.read_text().replace("CHANNELS = {", f"CHANNELS = {{{line},"))
    hook = serve(lambda request: Response({"success": True}))
    folder.write(
        {"r.yaml": "agents: {a: {type: shell, command: 'true'}}\nworkflow: {steps: [{tool: a}]}\nreport: {title: Hi}"}
    )
    command = [sys.executable, "-m", "reach_ci", "run", "--config=r.yaml", f"--to=rocketchat={hook.url}"]
    subprocess.run(command, cwd=folder.path, env=folder.env, check=True)
    assert hook.requests[0].json["text"].startswith("*Hi*")
