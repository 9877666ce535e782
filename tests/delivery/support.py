"""Send a given report through the real command."""

import json

from tests.fakes.chat import SERVICES

LOOK_ALIKES = str.maketrans("\u02cb\u2217\u02cd\u223c\uff3b\uff3d\uff1e", "`*_~[]>")

RECIPE = """
    version: "0.2"
    agents:
      read: {type: shell, command: cat report.json, output_filter: "json.loads(x)"}
    workflow:
      steps:
        - {name: read, tool: read, output_key: given}
    report: {title: "{{ given.title }}", body: "{{ given.body }}"}
"""


def options(names):
    return [word for name in names for word in ("--to", name)]


def send(folder, body, *arguments, title="Nightly", **more):
    folder.write({"report.json": json.dumps({"title": title, "body": body})})
    return folder.run(RECIPE, *arguments, **more)


def configure(folder, smtp=None, **destinations):
    """Write the home folder's settings."""
    tables = {f"destinations.{name}": keys for name, keys in destinations.items()} | ({"smtp": smtp} if smtp else {})
    file = folder.home / ".agent-reach" / "config.toml"
    file.parent.mkdir(exist_ok=True)
    file.write_text(
        "".join(
            f"[{table}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
            for table, keys in tables.items()
        )
    )


def start_chats(folder, serve, kinds=SERVICES):
    """A fake of each kind, as a destination of that name."""
    fakes = {kind: serve(SERVICES[kind]()) for kind in kinds}
    configure(folder, **{kind: {"type": kind, "url": fake.hook} for kind, fake in fakes.items()})
    return fakes


def statuses(outcome):
    return {receipt["to"]: receipt["status"] for receipt in outcome.json["deliveries"]}


def detail(outcome):
    [receipt] = outcome.json["deliveries"]
    return receipt["detail"]
