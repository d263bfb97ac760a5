"""Progress bars and warnings, on standard error so that standard output stays machine-readable."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")

_LOG_PERIOD = 30.0


def warn(text: str) -> None:
    Console(stderr=True, markup=False, highlight=False).print(f"warning: {text}", soft_wrap=True)


def track(items: Sequence[T], description: str) -> Iterator[T]:
    """Iterate with a bar on a terminal, and with a line every half minute in a log file."""
    console = Console(stderr=True, markup=False, highlight=False)
    if not items:
        return
    if console.is_terminal:
        with Progress(
            *Progress.get_default_columns(), MofNCompleteColumn(), console=console
        ) as bar:
            yield from bar.track(items, description=description)
        return
    started = reported = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - reported > _LOG_PERIOD or done == len(items):
            console.print(f"{description}: {done}/{len(items)} in {now - started:.0f} s")
            reported = now
