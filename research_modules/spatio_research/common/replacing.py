"""Standing in for a layer, without touching its weights."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from torch import nn

Forward = Callable[..., Any]
# For each class, its own forward and then the stand-ins, of which the last is in use.
_FORWARDS: dict[type[nn.Module], list[Forward]] = {}


@contextmanager
def replaced(layer: nn.Module, forward: Forward) -> Iterator[None]:
    before = vars(layer).get("forward")
    layer.forward = forward
    try:
        yield
    finally:
        if before:
            layer.forward = before
        else:
            del layer.forward


@contextmanager
def replaced_everywhere(kind: type[nn.Module], around: Forward) -> Iterator[None]:
    """Meanwhile every layer of this class in the process calls ``around`` instead.

    That is given the layer's own forward, and then its inputs. Uses may end in any order.
    """
    forwards = _FORWARDS.setdefault(kind, [kind.forward])

    def forward(layer: nn.Module, *inputs: Any, **options: Any) -> Any:
        return around(forwards[0].__get__(layer), *inputs, **options)

    forwards.append(forward)
    kind.forward = forward
    try:
        yield
    finally:
        forwards.remove(forward)
        kind.forward = forwards[-1]
