"""Enough GraphQL for a fake: one operation, with variables, aliases and inline fragments.

A schema maps a type to its fields, and a field to its type or to a pair of its type and its arguments' types.
A value is a dict whose entries are plain, or functions of the field's arguments.
"""

import json
import re
from dataclasses import dataclass

TOKEN = re.compile(r'#[^\n]*|"(?:[^"\\\n]|\\.)*"|\.\.\.|-?\d+|\w+|[^\s,]')
SCALARS = {"Int": int, "String": str, "ID": str, "Boolean": bool}


class Invalid(Exception):
    """The document is rejected before anything runs."""


class FieldError(Exception):
    """Takes a type and a message. The field becomes null and the rest of the answer stands."""


@dataclass
class Variable:
    name: str


@dataclass
class Selection:
    """A field, or an inline fragment on the type `name` if it has no `alias`."""

    alias: str | None
    name: str
    arguments: dict
    children: list


class Operation:
    def __init__(self, text):
        self.tokens = [token for token in reversed(TOKEN.findall(text)) if token[0] != "#"]
        self.root, self.declared, self.defaults, self.used = "Query", {}, {}, set()
        if self.peek() in ("query", "mutation"):
            self.root = self.take().title()
            if self.peek() not in ("(", "{"):
                self.take(r"\w+")
            if self.peek() == "(":
                self.enclosed("(", ")", self.declaration)
        self.selections = self.enclosed("{", "}", self.selection)
        if self.tokens:
            raise Invalid(f"Parse error on {self.peek()!r}: this fake reads one operation and no named fragments")

    def peek(self):
        return self.tokens[-1] if self.tokens else ""

    def take(self, pattern=".+"):
        if not re.fullmatch(pattern, self.peek()):
            raise Invalid(f"Parse error on {self.peek()!r}")
        return self.tokens.pop()

    def skip(self, token):
        return self.tokens.pop() if self.peek() == token else ""

    def enclosed(self, opening, closing, read):
        self.take(re.escape(opening))
        items = [read()]
        while not self.skip(closing):
            items.append(read())
        return items

    def declaration(self):
        _, name, _ = self.take(r"\$"), self.take(r"\w+"), self.take(":")
        self.declared[name] = self.take(r"\w+") + self.skip("!")
        if self.skip("="):
            self.defaults[name] = self.value()

    def selection(self):
        if self.skip("..."):
            self.take("on")
            return Selection(None, self.take(r"\w+"), {}, self.enclosed("{", "}", self.selection))
        alias = self.take(r"\w+")
        name = self.take(r"\w+") if self.skip(":") else alias
        arguments = dict(self.enclosed("(", ")", self.pair)) if self.peek() == "(" else {}
        return Selection(alias, name, arguments, self.enclosed("{", "}", self.selection) if self.peek() == "{" else [])

    def pair(self):
        name, _ = self.take(r"\w+"), self.take(":")
        return name, self.value()

    def value(self):
        if self.skip("$"):
            return Variable(self.take(r"\w+"))
        if self.peek() == "{":
            return dict(self.enclosed("{", "}", self.pair))
        return json.loads(self.take(r'".*"|-?\d+|true|false|null'))

    def run(self, schema, roots, variables):
        self.schema, self.variables, self.errors = schema, self.defaults | variables, []
        self.check(self.root, self.selections)
        if unused := self.declared.keys() - self.used:
            raise Invalid(f"Variable ${min(unused)} is declared but not used")
        data = self.select(roots[self.root] | {"__typename": self.root}, self.root, self.selections, [])
        return {"data": data} | ({"errors": self.errors} if self.errors else {})

    def field(self, owner, name):
        definition = "String" if name == "__typename" else self.schema.get(owner, {}).get(name)
        if not definition:
            raise Invalid(f"Field '{name}' doesn't exist on type '{owner}'")
        return definition if isinstance(definition, tuple) else (definition, {})

    def check(self, owner, selections):
        """Goes by the schema and not the data, so a wrong field is an error even below an empty list."""
        for selection in selections:
            kind, accepted = self.field(owner, selection.name) if selection.alias else (selection.name, {})
            if (kind in self.schema) != bool(selection.children):
                raise Invalid(f"Field '{selection.name}' of type {kind} has the wrong selections")
            selection.arguments = self.bind_all(selection.name, selection.arguments, accepted)
            self.check(kind, selection.children)

    def bind_all(self, owner, given, accepted):
        if unknown := given.keys() - accepted.keys():
            raise Invalid(f"'{owner}' doesn't accept argument '{min(unknown)}'")
        return {name: self.bind(name, given.get(name), kind) for name, kind in accepted.items()}

    def bind(self, name, value, kind):
        if isinstance(value, Variable):
            declared = self.declared.get(value.name, "undeclared")
            if kind not in (declared, declared.rstrip("!"), declared + "!" * (value.name in self.defaults)):
                raise Invalid(f"Type mismatch on variable ${value.name} and argument {name} ({declared} / {kind})")
            self.used.add(value.name)
            value, kind = self.variables.get(value.name), declared
        if value is None and not kind.endswith("!"):
            return None
        bare = kind.rstrip("!")
        if type(value) is not SCALARS.get(bare, dict):
            raise Invalid(f"Argument '{name}' has an invalid value ({value!r}). Expected type '{kind}'.")
        return value if bare in SCALARS else self.bind_all(bare, value, self.schema[bare])

    def select(self, value, kind, selections, path):
        if value is None or not selections:
            return value
        if isinstance(value, list):
            return [self.select(item, kind, selections, [*path, index]) for index, item in enumerate(value)]
        value, answer = {"__typename": kind} | value, {}
        for selection in selections:
            if not selection.alias:
                if selection.name in (kind, value["__typename"]):
                    answer |= self.select(value, selection.name, selection.children, path)
                continue
            found, here = value[selection.name], [*path, selection.alias]
            try:
                found = found(**selection.arguments) if callable(found) else found
            except FieldError as error:
                found = None
                self.errors.append({"type": error.args[0], "path": here, "message": error.args[1]})
            answer[selection.alias] = self.select(found, self.field(kind, selection.name)[0], selection.children, here)
        return answer
