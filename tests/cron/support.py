"""Commands that are run as watched jobs."""

from tests.store.support import sql


def watched(folder, script, *options, name="backup", **more):
    return folder.reach("exec", "--name", name, *options, "--", "sh", "-c", script, **more)


def latest_run(folder):
    return sql(folder, "SELECT id FROM run ORDER BY started DESC LIMIT 1")[0][0]


def logs(folder, *options):
    return folder.reach("history", "logs", latest_run(folder), *options).out


def rules(folder):
    return [(each["job"], each["rule"]) for each in folder.reach("alerts", "list", "--format", "json").json]


def make_late(folder):
    sql(folder, "UPDATE due_time SET next_due = next_due - period - grace - 1")


def stored_bytes(folder):
    return b"".join(file.read_bytes() for file in (folder.home / ".agent-reach").glob("store.db*"))
