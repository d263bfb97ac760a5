"""This process's share of a job that ``accelerate launch`` or ``torchrun`` has started."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from spatio_robot.errors import SpatioError
from spatio_robot.utils import storage

T = TypeVar("T")


class Ranks:
    """The processes of a distributed job, and this one's place among them.

    Without a launcher there is one rank, and Accelerate is never imported.
    """

    def __init__(self, state: Any = None) -> None:
        self._state = state
        self.index: int = state.process_index if state else 0
        self.count: int = state.num_processes if state else 1

    @property
    def is_first(self) -> bool:
        return self.index == 0

    def device(self, asked: str) -> str:
        """Return this rank's own device, unless a particular one was asked for."""
        return str(self._state.device) if self._state and asked in ("auto", "cuda") else asked

    def share(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.index :: self.count]

    def gather(self, items: Sequence[T]) -> list[T]:
        """Wait for all ranks, and return their items in one list."""
        if self._state is None:
            return list(items)
        from accelerate.utils import gather_object

        return list(gather_object(list(items)))

    def add_up(self, tensors: Sequence[Any]) -> None:
        """Replace each float tensor by its sum over the ranks."""
        if self._state is None:
            return
        import torch
        from accelerate.utils import reduce

        sums = reduce(torch.cat([tensor.flatten() for tensor in tensors]), "sum")
        for tensor, part in zip(
            tensors, sums.split([tensor.numel() for tensor in tensors]), strict=True
        ):
            tensor.copy_(part.view(tensor.shape))

    def wait(self) -> None:
        self.gather([])

    @contextmanager
    def job_folder(
        self, folder: Path, settings: Mapping[str, Any], beside: str = ""
    ) -> Iterator[None]:
        """Lock a job's folder through the first rank. If that fails, every rank raises."""
        with ExitStack() as held:
            refusals = []
            if self.is_first:
                try:
                    held.enter_context(storage.job_folder(folder, settings, beside))
                except SpatioError as error:
                    refusals.append(str(error))
            if refusals := self.gather(refusals):
                raise SpatioError(refusals[0])
            yield
            self.wait()


ALONE = Ranks()


@contextmanager
def launched_ranks(device: str) -> Iterator[Ranks]:
    if int(os.environ.get("WORLD_SIZE", "1")) < 2:
        yield ALONE
        return
    import torch
    from accelerate import PartialState

    on_cpu = device == "cpu" or not torch.cuda.is_available()
    # One rank may finish hours before another, and must not take that for a hang.
    state = PartialState(cpu=on_cpu, timeout=timedelta(days=2))
    yield Ranks(state)
    state.destroy_process_group()
