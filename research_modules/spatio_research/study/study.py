"""One folder of shared records. Each part is built when it is first needed, and resumes."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path

from spatio_perception import Perceiver
from spatio_robot import SO101, Kinematics
from spatio_robot.utils.ranks import ALONE, Ranks
from spatio_sim.benchmarks.records import Record, collect

from spatio_research.common.remotes import REMOTES, load_remote
from spatio_research.study.courses import Trial, record_first_look
from spatio_research.study.questions import record_answers, record_local_answers
from spatio_research.study.tables import Table, record_table

_SIZES = {"tables": 700, "obstacles": 72, "sorts": 40, "questions": 60}
_FEWEST = 8


class Study:
    """``scale`` multiplies the number of records used, and the effort of evaluations."""

    def __init__(
        self, folder: Path, perceiver: Perceiver, scale: float = 1.0, ranks: Ranks = ALONE
    ) -> None:
        self.folder, self.perceiver, self.scale, self._ranks = folder, perceiver, scale, ranks
        self.model, self.kinematics = perceiver.fingerprint, Kinematics(SO101)

    def count(self, usual: int, fewest: int = 2) -> int:
        return max(fewest, round(usual * self.scale))

    def records(self, name: str, count: int, run: Callable[[int], Record]) -> list[Record]:
        path = self.folder / f"{name}.jsonl"
        return collect(path, range(count), run, f"Recording {name}", self._ranks)

    def _part(self, name: str, run: Callable[[int], Record]) -> list[Record]:
        return self.records(name, self.count(_SIZES[name.partition("-")[0]], _FEWEST), run)

    @cached_property
    def all_tables(self) -> list[Table]:
        run = partial(record_table, self.perceiver, self.kinematics)
        return [Table(record) for record in self._part("tables", run)]

    def tables(self, *splits: str) -> list[Table]:
        """ "training", "calibration" or "test". A table is wholly in one."""
        return [table for table in self.all_tables if table.split in splits]

    @cached_property
    def obstacles(self) -> list[Record]:
        return self._part("obstacles", partial(record_first_look, self.perceiver, "obstacle"))

    def trials(self, split: str) -> list[Trial]:
        """ "training" or "test"."""
        own = (row for row in self.obstacles if (row["seed"] % 3 == 0) == (split == "test"))
        return [trial for row in own if (trial := Trial.of(row, self.kinematics))]

    @cached_property
    def sorts(self) -> list[Record]:
        return self._part("sorts", partial(record_first_look, self.perceiver, "sort"))

    def answers(self, answerer: str) -> list[Record]:
        """Of "local", or of a remote."""
        if answerer == "local":
            return self._part("questions-local", partial(record_local_answers, self.perceiver))
        name = (
            answerer if answerer in REMOTES else hashlib.sha256(answerer.encode()).hexdigest()[:8]
        )
        remote = cache(partial(load_remote, answerer, self.perceiver))
        return self._part(
            f"questions-{name}",
            lambda number: record_answers(remote(), answerer != "scene", number),
        )

    def build(self) -> dict[str, int]:
        """Everything that the evaluations share, and how many records each part has."""
        parts = {"tables": self.all_tables, "obstacles": self.obstacles, "sorts": self.sorts}
        sizes = {name: len(part) for name, part in parts.items()}  # type: ignore[arg-type]
        return sizes | {
            f"questions-{name}": len(self.answers(name)) for name in ("local", *REMOTES)
        }


@contextmanager
def open_study(
    folder: Path, perceiver: Perceiver, scale: float, ranks: Ranks = ALONE
) -> Iterator[Study]:
    with ranks.job_folder(folder, {"job": "study", "model": perceiver.fingerprint}):
        yield Study(folder, perceiver, scale, ranks)
