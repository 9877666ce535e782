"""Under Debian's cron, which sees only the test's crontab and can send no mail but to a file."""

import os
import shlex
import shutil
import subprocess

import pytest

from tests.cron.support import rules
from tests.store.support import sql
from tests.support import COMMAND, wait_until

CRON = shutil.which("cron", path=os.pathsep.join(each.removesuffix("bin") + "sbin" for each in os.get_exec_path()))

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CRON, reason="needs Debian's cron"),
    pytest.mark.skipif(os.getuid() != 0, reason="cron sets its jobs' groups, which only root may"),
]

ALONE = r"""
set -e
cp "$1" cron; : > empty
for folder in /run /var/spool /usr/sbin /etc/cron.d; do
  [ ! -d $folder ] || mount -t tmpfs -o mode=755 none $folder
done
[ ! -e /etc/crontab ] || mount --bind empty /etc/crontab
printf '#!/bin/sh\ncat > %s/draft.$$; mv %s/draft.$$ %s/mail.$$\n' "$PWD" "$PWD" "$PWD" > /usr/sbin/sendmail
chmod +x /usr/sbin/sendmail
install -D -m 600 crontab /var/spool/cron/crontabs/root
exec ./cron -f
"""
TRICKY = r"""{ printf '\%s\n' 'a\\b\c' "$GREETING" "${RAW}" "$PWD"; cat; } > tricky%one%%two \% \x"""


def test_watched_and_imported_lines_mean_what_they_mean_to_cron(folder, inbox):
    watch = f"{shlex.join(COMMAND)} exec --name"
    variables = f"HOME={folder.home}\nGREETING = ' hi  there '\nRAW=$HOME/${{x}}\n"
    plain = f"{variables}# Tricky\n* * * * * {TRICKY}\n"
    lines = [
        "env > bare",
        f"{watch} quiet --cron '* * * * *' -- sh -c 'env > wrapped; echo chatter; echo more >&2'",
        f"{watch} mailed -- sh -c 'echo table is corrupt; exit 3'",
        f"{watch} told {shlex.join(inbox.to())} -- sh -c 'cat; exit 4'%from the crontab",
        f"{watch} dumped -- sh -c 'echo rows; echo note >&2' > dump",
        f"{watch} piped -- sh -c 'echo rows; echo note >&2' | cat > piped",
        f"{watch} logged -- sh -c 'echo rows; echo note >&2' >> log 2>&1",
        f"{watch} hushed -- sh -c 'echo rows; echo note >&2' 2> /dev/null",
    ]
    listed = "".join(f"* * * * * trap 'touch ended.{number}' EXIT; {line}\n" for number, line in enumerate(lines))
    folder.write({"crontab": (plain + listed).encode()})
    apart = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    with subprocess.Popen([*apart, "sh", "-c", ALONE, "sh", CRON], cwd=folder.path, env=folder.env) as cron:

        def is_done():
            assert cron.poll() is None
            return inbox.taken and len(list(folder.home.glob("ended.*"))) == 8 and list(folder.path.glob("mail.*"))

        try:
            wait_until(is_done, 150)
        finally:
            cron.kill()

    [mail] = (file.read_text().partition("\n\n")[2] for file in folder.path.glob("mail.*"))
    assert mail.startswith("mailed failed on ") and "table is corrupt" in mail
    assert len(inbox.taken) == 1 and "from the crontab" in str(inbox.taken)
    bare, wrapped = (sorted((folder.home / name).read_text().splitlines()) for name in ("bare", "wrapped"))
    assert bare == wrapped
    assert [(folder.home / name).read_text() for name in ("dump", "piped", "log")] == [
        "rows\n",
        "rows\n",
        "rows\nnote\n",
    ]
    assert [due % 60 for (due,) in sql(folder, "SELECT next_due FROM due_time")] == [0]
    assert ("mailed", "failed") in rules(folder)

    by_cron = (folder.home / "tricky").read_text()
    (folder.home / "tricky").unlink()
    folder.write({"agent_reach.yaml": folder.reach("schedule", "import", "-", stdin=plain.encode()).out})
    assert folder.reach("schedule", "fire", "tricky").code == 0
    assert (folder.home / "tricky").read_text() == by_cron and "one\n\ntwo %" in by_cron
