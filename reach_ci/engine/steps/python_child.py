"""The child process of a `python` step. It runs as a script, and imports little so that it starts fast."""

import json
import os
import sys
from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class LastingFailure(Exception):
    """A mistake that trying again cannot mend."""


def find(module_name: str, function_name: str) -> "Any":
    module = import_module(module_name)
    if not callable(function := getattr(module, function_name, None)):
        names = [name for name, value in vars(module).items() if callable(value) and not name.startswith("_")]
        raise LastingFailure(f"does not exist; the module has {', '.join(names) or 'no functions'}")
    return function


def call(function: "Any", arguments: "dict[str, Any]") -> "Any":
    code = getattr(function, "__code__", None)
    # `env` is for this process. Only a function that asks for it gets it too.
    if isinstance(arguments.get("env"), dict) and code and "env" not in code.co_varnames:
        del arguments["env"]
    try:
        result = function(**arguments)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next is None:
            raise LastingFailure(f"does not take this input: {error}") from None
        raise
    if hasattr(result, "__await__"):
        import asyncio

        return asyncio.run(asyncio.wait_for(result, None))
    return result


def asks(error: Exception) -> bool:
    return any(kind.__name__ == "RequireConfirmation" for kind in type(error).__mro__)


def takes_consent(function: "Any") -> bool:
    import inspect

    parameters = inspect.signature(function).parameters
    return "confirmed" in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def call_with_consent(function: "Any", arguments: "dict[str, Any]") -> "Any":
    """A callback does not outlive the process that asked, so after a yes the function is called again to make it."""
    is_confirmed = arguments.get("confirmed") is True
    if is_confirmed and not takes_consent(function):
        del arguments["confirmed"]
    try:
        return call(function, arguments)
    except Exception as error:
        callback = getattr(error, "callback", None)
        if asks(error) and callback and is_confirmed:
            return call(callback, {})
        if asks(error) and not (callback or takes_consent(function)):
            cure = "give RequireConfirmation a callback, or take a parameter `confirmed`"
            raise LastingFailure(f"asks for consent, but a yes would do nothing; {cure}") from None
        raise


def plain(value: object) -> object:
    import msgspec

    if isinstance(value, os.PathLike):
        return os.fspath(value)
    try:
        return msgspec.to_builtins(value)
    except TypeError:
        raise LastingFailure(f"returned a {type(value).__name__}; return text, numbers, lists and mappings") from None


def describe(error: Exception) -> str:
    import traceback

    traceback.print_exception(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"raised {type(error).__name__}: {error} ({os.path.basename(frame.filename)}:{frame.lineno})"


def main() -> None:
    sys.path[:], module_name, function_name, arguments = json.load(sys.stdin.buffer)
    # What the function prints must not mix with its result.
    with os.fdopen(os.dup(1), "w") as results:
        os.dup2(2, 1)
        try:
            reply = json.dumps(
                {"result": call_with_consent(find(module_name, function_name), arguments)}, default=plain
            )
        except LastingFailure as error:
            reply = json.dumps({"problem": str(error), "retryable": False})
        except Exception as error:
            retryable = getattr(error, "retryable", not isinstance(error, ImportError | SyntaxError))
            reply = json.dumps(
                {"question": str(error)} if asks(error) else {"problem": describe(error), "retryable": bool(retryable)}
            )
        results.write(reply)


if __name__ == "__main__":
    main()
