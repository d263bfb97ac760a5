"""Loading the model for a job that several processes may share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from spatio_cli.output import working

if TYPE_CHECKING:
    from spatio_perception import Perceiver
    from spatio_robot.ranks import Ranks


@contextmanager
def shared_work(
    model: str | None, device: str, dtype: str
) -> Iterator[tuple[Ranks, Callable[[], Perceiver]]]:
    """This process's rank, and a way to load the model on its device."""
    with working():
        from spatio_perception import Perceiver
        from spatio_robot.ranks import launched_ranks

        with launched_ranks(device) as ranks:
            yield ranks, lambda: Perceiver.load(model, ranks.device(device), dtype)
