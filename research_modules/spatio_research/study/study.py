"""One folder of shared records. Each part is built when it is first needed, and resumes."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from operator import attrgetter
from pathlib import Path

from spatio_perception import Perceiver
from spatio_perception.scene.serialization import scene_from_json
from spatio_robot import SO101, Kinematics, SpatioError
from spatio_robot.utils.ranks import ALONE, Ranks
from spatio_sim.benchmarks.records import Record, collect
from spatio_sim.world.layout import Layout
from spatio_sim.world.objects.library import Library

from spatio_research.common.remotes import OWN, REMOTES, load_remote
from spatio_research.study.courses import Trial, episode_of, record_first_look
from spatio_research.study.everyday_tables import everyday_episode, record_everyday_table
from spatio_research.study.questions import record_answers, record_local_answers
from spatio_research.study.small_tables import record_small_table, small_layout
from spatio_research.study.tables import Table, split_of

_SIZES = {"tables": 700, "everyday": 490, "obstacles": 72, "sorts": 40, "questions": 60}
_FEWEST = 8
SPLITS = ("training", "calibration", "test")


class Study:
    """``scale`` multiplies the number of records used, and the effort of evaluations.

    With a ``library``, the test tables are set with its objects, which no fit has then seen.
    """

    def __init__(
        self,
        folder: Path,
        perceiver: Perceiver,
        scale: float = 1.0,
        ranks: Ranks = ALONE,
        library: Library | None = None,
    ) -> None:
        self.folder, self.perceiver, self.scale, self._ranks = folder, perceiver, scale, ranks
        self.model, self.kinematics = perceiver.fingerprint, Kinematics(SO101)
        self.is_open, self._library = perceiver.knows_any_name, library
        if library and not self.is_open:
            raise SpatioError("--library needs a model that takes any name, such as the default.")
        self._suffix = f"-{_digest(library.identity)}" if library else ""
        self._tables: dict[str, list[Table]] = {}

    def count(self, usual: int, fewest: int = 2) -> int:
        return max(fewest, round(usual * self.scale))

    def records(self, name: str, count: int, run: Callable[[int], Record]) -> list[Record]:
        path = self.folder / f"{name}.jsonl"
        return collect(path, range(count), run, f"Recording {name}", self._ranks)

    def test_records(self, name: str, count: int, run: Callable[[int], Record]) -> list[Record]:
        """As ``records``, for ones that rest on the test tables, and so on the library."""
        return self.records(f"{name}{self._suffix}", count, run)

    def _part(self, name: str, run: Callable[[int], Record]) -> list[Record]:
        return self.records(name, self.count(_SIZES[name.partition("-")[0]], _FEWEST), run)

    def tables(self, *splits: str) -> list[Table]:
        """Return the tables of these ``SPLITS``. A table is wholly in one."""
        for split in splits:
            if split not in self._tables:
                self._tables[split] = self._record_tables(split)
        return sorted(
            (one for split in splits for one in self._tables[split]), key=attrgetter("number")
        )

    def _record_tables(self, split: str) -> list[Table]:
        library = self._library if split == "test" else None
        count = self.count(_SIZES["everyday" if self.is_open else "tables"], _FEWEST)
        numbers = [number for number in range(count) if split_of(number) == split]
        path = self.folder / f"tables{self._suffix if library else ''}.jsonl"

        def run(number: int) -> Record:
            if self.is_open:
                return record_everyday_table(self.perceiver, library, number)
            return record_small_table(self.perceiver, number)

        def draw(number: int) -> Layout:
            return (
                everyday_episode(library, number).layout if self.is_open else small_layout(number)
            )

        records = collect(path, numbers, run, f"Recording {split} tables", self._ranks)
        return [Table(record, draw) for record in records]

    @cached_property
    def obstacles(self) -> list[Record]:
        return self._part("obstacles", partial(record_first_look, self.perceiver, "obstacle"))

    def trials(self, split: str) -> list[Trial]:
        """Return the blocked carries for "training" or for "test": past a bottle, or among everyday things."""
        views = [
            (row["seed"], scene_from_json(row["scene"]), episode_of("obstacle", row["seed"]).layout)
            for row in self.obstacles
            if (row["seed"] % 3 == 0) == (split == "test")
        ]
        if self.is_open:
            views += [(table.number, table.scene, table.layout) for table in self.tables(split)]
        return [trial for view in views if (trial := Trial.of(*view, self.kinematics))]

    @cached_property
    def sorts(self) -> list[Record]:
        return self._part("sorts", partial(record_first_look, self.perceiver, "sort"))

    def answers(self, answerer: str) -> list[Record]:
        """Of "local", or of a remote."""
        if answerer == "local":
            return self._part("questions-local", partial(record_local_answers, self.perceiver))
        name = answerer if answerer in (*REMOTES, *OWN) else _digest(answerer)
        remote = cache(partial(load_remote, answerer, self.perceiver))
        return self._part(
            f"questions-{name}",
            lambda number: record_answers(remote(), answerer not in OWN, self.is_open, number),
        )

    def build(self) -> dict[str, int]:
        """Everything that the evaluations share, and how many records each part has."""
        parts = {"tables": self.tables(*SPLITS), "obstacles": self.obstacles, "sorts": self.sorts}
        sizes = {name: len(part) for name, part in parts.items()}  # type: ignore[arg-type]
        answerers = ("local", *REMOTES, "auto") if self.is_open else ("local", *REMOTES)
        return sizes | {f"questions-{name}": len(self.answers(name)) for name in answerers}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


@contextmanager
def open_study(
    folder: Path,
    perceiver: Perceiver,
    scale: float,
    ranks: Ranks = ALONE,
    library: Library | None = None,
) -> Iterator[Study]:
    with ranks.job_folder(folder, {"job": "study", "model": perceiver.fingerprint}):
        yield Study(folder, perceiver, scale, ranks, library)
