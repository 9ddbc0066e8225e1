"""Lets Python's signal handlers run while a model does."""

import ctypes
from collections.abc import Iterator

Callback = ctypes.CFUNCTYPE(ctypes.c_bool)


def _run_handlers(caught: list[BaseException | None]) -> Iterator[bool]:
    """Yields whether a handler has raised an exception.

    Python runs a pending handler as soon as it enters any code, and ctypes drops what
    escapes from a callback. Unlike a function, a generator resumes inside its `try`.
    """
    try:
        yield False
        while True:
            ctypes.pythonapi.PyErr_CheckSignals()
            yield False
    except GeneratorExit:
        raise
    except BaseException as error:
        caught[0] = error
    yield True


class Listener:
    """A callback that tells the runtime, once, to stop a call."""

    def __init__(self) -> None:
        self._caught: list[BaseException | None] = [None]
        answers = _run_handlers(self._caught)
        next(answers)
        self.raise_caught()
        self.callback = Callback(answers.__next__)

    def has_caught(self) -> bool:
        return self._caught[0] is not None

    def raise_caught(self) -> None:
        if self._caught[0] is not None:
            raise self._caught[0]
