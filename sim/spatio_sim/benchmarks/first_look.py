"""The time to a new picture's Scene, in a running process and from a cold start."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception import Perceiver
from spatio_perception.io.images import save_image
from spatio_robot import SpatioError
from spatio_robot.utils.progress import track

from spatio_sim.benchmarks import owl_sam
from spatio_sim.benchmarks.records import rate_of
from spatio_sim.benchmarks.timing import interleaved, speed_row, timed
from spatio_sim.tasks.everyday import IMAGE_SIZE, VIEWS, shuffled_items
from spatio_sim.world.layout import Layout, arrange, sample_camera
from spatio_sim.world.world import World

_OBJECTS, _PICTURES, _STARTS = 8, 10, 5


def _table(number: int) -> tuple[Layout, np.ndarray]:
    """Return about eight everyday things, and their picture. No two tables begin with the same names."""
    kinds, rng = list(shuffled_items(np.random.default_rng(0), None)), np.random.default_rng(number)
    items = [kinds[(2 * number + row) % len(kinds)] for row in range(_OBJECTS)]
    camera = sample_camera(rng, (), IMAGE_SIZE, VIEWS)
    placed = arrange(rng, items, (0, 1), camera, may_omit=True)
    layout = Layout(tuple(placed), Layout.arm.home, camera, int(rng.integers(2**63)))
    with closing(World(layout)) as world:
        return layout, world.photograph()


def _is_on(pixel: np.ndarray | None, layout: Layout, row: int) -> bool:
    """Return whether the pixel is nearer to this item than to any other, and within its length."""
    optical = layout.camera.pose.inverse().apply([item.position for item in layout.items])
    if pixel is None:
        return False
    offsets = np.linalg.norm(layout.camera.project(optical) - pixel, axis=1)
    reach = layout.items[row].length * layout.camera.fx / optical[row, 2]
    return bool(offsets.argmin() == row and offsets[row] < reach)


def first_look_row(perceiver: Perceiver, pictures: int = _PICTURES) -> dict[str, Any]:
    """Each picture, sentence and name is new. A first picture warms both up, and is not counted."""
    baseline, device = owl_sam.OwlSam(perceiver.device), perceiver.device
    times, right, counts = [], [], []
    for number in track(range(pictures + 1), "First looks"):
        layout, image = _table(number)
        names = [item.name for item in layout.items[:2]]
        sentence = "put the {} on the {}".format(*names)
        seen, ours = timed(
            partial(perceiver.perceive, image, layout.camera, instruction=sentence), device
        )
        pixels, theirs = timed(partial(baseline, image, names), device)
        if number:
            times.append((ours, theirs))
            counts.append(len(layout.items))
            for row, name in enumerate(names):
                found = next(iter(seen.scene.matches.get(f"the {name}", ())), None)
                right.append(
                    [
                        _is_on(one, layout, row)
                        for one in (found.pixel if found else None, pixels[row])
                    ]
                )
    return {
        **speed_row(
            "first-look", [own for own, _ in times], [own for _, own in times], "ms", owl_sam.NAME
        ),
        **rate_of("right", [own for own, _ in right]),
        **rate_of("baseline_right", [own for _, own in right]),
        "objects": float(np.mean(counts)),
    }


def cold_start_row(options: list[str], starts: int = _STARTS) -> dict[str, Any]:
    """Time ``spatio perceive`` with these options, from the start of its process to its exit."""
    layout, image = _table(0)
    names = [item.name for item in layout.items[:2]]

    def run(*arguments: str) -> None:
        done = subprocess.run(
            [sys.executable, "-m", *arguments], capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise SpatioError(f"{arguments[0]} failed: {done.stderr.strip()[-300:]}")

    with tempfile.TemporaryDirectory() as folder:
        save_image(path := Path(folder) / "table.png", image)
        find = [f"--find=the {name}" for name in names]
        ways = {
            "ours": partial(
                run, "spatio_cli", "perceive", str(path), *find, "--out", folder, *options
            ),
            "theirs": partial(run, owl_sam.__name__, str(path), *names),
        }
        ours, theirs = ((own / 1000).tolist() for own in interleaved(ways, starts).values())
    return speed_row("cold-start", ours, theirs, "s", owl_sam.NAME)
