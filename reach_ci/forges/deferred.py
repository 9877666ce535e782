"""Put off a costly import that a library makes and seldom needs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any


@contextmanager
def deferring(name: str) -> Iterator[None]:
    """Inside, `import name` gives a stand-in that loads the module when it is first used.

    importlib's LazyLoader will not do: the import statement itself sets it off.
    """
    stand_in = ModuleType(name)

    def withdraw() -> None:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]

    def load(attribute: str) -> Any:
        withdraw()
        return getattr(import_module(name), attribute)

    vars(stand_in)["__getattr__"] = load
    sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        withdraw()
