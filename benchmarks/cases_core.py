"""The engine and the commands about recipes, on a small input and on a large one."""

import os

from benchmarks.cases import Case

_TOOLS = "agents:\n  say: {type: shell, command: echo}\nworkflow:\n  steps:\n"


def _chain(steps):
    """No two templates are the same, and each needs Jinja2."""
    step = "    - {name: s%d, tool: say, input: {args: ['{{ out%d | length }}']}, output_key: out%d}\n"
    return "vars: {out0: start}\n" + _TOOLS + "".join(step % (n, n, n + 1) for n in range(steps))


def _each(items, argument, keys=""):
    return (
        f'{_TOOLS}    - {{tool: say, output_filter: "list(range({items}))", output_key: items}}\n'
        f"    - {{tool: say, for_each: '{{{{ items }}}}', input: {argument}{keys}}}\n"
    )


_RECIPES = {
    "10 templated steps": _chain(10),
    "2,000 templated steps": _chain(2000),
    "`for_each` of 100,000 items, of which 1,000 run": _each(
        100_000, "{args: ['{{ item }}']}", ", when: '{{ item % 100 == 0 }}'"
    ),
    "`for_each` of 2,000 items, each with a secret": _each(2000, "{env: {API_TOKEN: 'made-up-{{ item }}-value'}}"),
}


def cases(folder):
    folder = folder / "core"
    (folder / "recipes").mkdir(parents=True, exist_ok=True)
    for number, (name, text) in enumerate(_RECIPES.items()):
        (folder / f"case{number}.yaml").write_text(text)
        yield Case(name, folder, recipe=f"case{number}.yaml")
    for number in range(200):
        (folder / f"recipes/own{number}.yaml").write_text(f"description: Number {number}\n{_chain(20)}")
    secrets = {f"SERVICE{number}_TOKEN": os.urandom(16).hex() for number in range(5000)}
    yield Case("10 steps with 5,000 secrets in the environment", folder, recipe="case0.yaml", env=secrets)
    yield Case("`recipe validate`, 10 steps", folder, arguments=("recipe", "validate", "case0.yaml"))
    yield Case("`recipe validate`, 2,000 steps", folder, arguments=("recipe", "validate", "case1.yaml"))
    yield Case("`recipe list`, 200 recipes", folder, arguments=("recipe", "list"))
    yield Case("`doctor`", folder, arguments=("doctor",))
