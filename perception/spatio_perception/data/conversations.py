"""Conversation files as training sets."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from spatio_robot import SpatioError
from spatio_robot.utils.ranks import Ranks

from spatio_perception.data.dataset import Dataset, Exchange
from spatio_perception.data.footage import Footage, Shot, file_identity
from spatio_perception.data.labelling import Teachers, label_footage
from spatio_perception.data.records import check_records, read_records


def open_conversations(path: Path) -> Footage:
    """Open a conversation file as footage.

    Consecutive records of the same pictures share frames.
    """
    total = check_records(path)

    def groups() -> Iterator[tuple[Exchange, list[np.ndarray]]]:
        count = 0
        for media, records in itertools.groupby(read_records(path), lambda record: record.media):
            visuals = media.read()
            frames = range(count, count := count + len(visuals.images))
            times = None if visuals.times is None else list(visuals.times)
            threads = [record.thread for record in records]
            yield Exchange(list(frames), threads, times, visuals.duration), list(visuals.images)

    def shots() -> Iterator[Shot]:
        for exchange, images in groups():
            for row, frame in enumerate(exchange.frames):
                yield Shot(partial(images.__getitem__, row), number=frame)

    return Footage(
        file_identity([path]),
        shots,
        total,
        total,
        exchanges=lambda: (exchange for exchange, _ in groups()),
    )


def open_sets(paths: Sequence[Path], imports: Path, ranks: Ranks) -> list[Dataset]:
    """Open training sets, given their folders or conversation files.

    A conversation file is first converted to a set under ``imports``.
    """
    for path in paths:
        if not path.exists():
            raise SpatioError(
                f"There is no training set or conversation file at {path}. Make a set with spatio data."
            )
    files = {path: open_conversations(path) for path in paths if path.is_file()}
    folders = {path: imports / footage.identity for path, footage in files.items()}
    for path, footage in files.items():
        label_footage(footage, folders[path], Teachers(), ranks)
    return [Dataset(folders.get(path, path)) for path in paths]
