"""Printing results."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any


@contextmanager
def working() -> Iterator[None]:
    """Meanwhile, whatever a library prints, from Python or from C, goes to standard error."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(original, 1)
        os.close(original)


def say(message: str) -> None:
    print("\n".join(map(_printable, message.split("\n"))), file=sys.stderr, flush=True)


def _printable(line: str) -> str:
    """Users' text and file names must not steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in line)


def report(result: Any, as_json: bool, lines: Sequence[str]) -> None:
    if os.environ.get("RANK", "0") != "0" and os.environ.get("WORLD_SIZE", "1") != "1":
        return  # the first process of a launch speaks for all
    if as_json:
        print(json.dumps(result, indent=2, allow_nan=False))
        return
    for line in lines:
        print(_printable(line))


def module_lines(notes: Mapping[str, str]) -> list[str]:
    """Return a line for each active module, which says what it did."""
    return [f"Module:       {name} {note}" for name, note in notes.items()]


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
