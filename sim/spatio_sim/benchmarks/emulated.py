"""The place task on the emulated arm, knowing only what its own calibration found."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception import Perceiver
from spatio_policies import PolicyFactory
from spatio_policies.runtime.hardware import carry_out
from spatio_robot.calibration.file import Calibration
from spatio_robot.errors import PoorFitError
from spatio_robot.utils.ranks import ALONE, Ranks

from spatio_sim.benchmarks import records
from spatio_sim.emulator.rehearsal import connected, flawed, rehearse_calibration
from spatio_sim.emulator.rig import Rig
from spatio_sim.tasks.phrasings import check_phrasing
from spatio_sim.tasks.tasks import sample_episode


def bench_emulated(
    perceiver: Perceiver,
    seeds: range,
    out: Path | None = None,
    phrasing: str = "held-out",
    noise: float = 0.0,
    calibrated: bool = True,
    pilot: PolicyFactory | None = None,
    ranks: Ranks = ALONE,
) -> dict[str, Any]:
    """Run or resume the place task on the emulated arm, and return the summary.

    Each episode has its own room, camera and flaws, and so a calibration of its own. The baseline,
    with ``calibrated`` false, is given the true camera and takes the offsets to be zero.
    """
    check_phrasing(phrasing)
    settings = {
        "job": "bench arm",
        "phrasing": phrasing,
        "noise": noise,
        "calibrated": calibrated,
        "model": perceiver.identity,
        **({"policy": pilot.identity} if pilot and pilot.head else {}),
    }
    folder = out or records.default_folder("bench-arm", settings)
    with ranks.job_folder(folder, settings):
        rows = records.collect(
            folder / "episodes.jsonl",
            seeds,
            lambda seed: run_episode(perceiver, seed, phrasing, noise, calibrated, pilot),
            "place (emulated arm)",
            ranks,
        )
        results = {
            **records.success_of(rows),
            "failures": {row["seed"]: row["reason"] for row in rows if not row["success"]},
        }
        return records.write_summary(folder, results, settings, seeds)


def run_episode(
    perceiver: Perceiver,
    seed: int,
    phrasing: str,
    noise: float,
    calibrated: bool,
    pilot: PolicyFactory | None = None,
) -> records.Record:
    episode = sample_episode("place", np.random.default_rng(seed), phrasing)
    assert episode.task is not None
    layout, flaws = flawed(episode.layout, seed)
    known, residual = Calibration(layout.camera, (0.0,) * len(flaws.offsets)), None
    if calibrated:
        try:
            found = rehearse_calibration(layout, flaws, seed)
        except PoorFitError as error:
            return {"success": False, "outcome": "poor_calibration", "reason": str(error)}
        known, residual = found.calibration, found.residual
    with closing(Rig(layout, flaws, seed)) as rig:
        rig.line.noise = noise
        with connected(rig, known) as (arm, webcam):
            done = carry_out(
                episode.instruction,
                perceiver,
                arm,
                webcam,
                known.camera,
                patience=None,
                pilot=pilot,
            )
        rig.sleep_until(rig.now() + 1.0)
        return {
            "instruction": episode.instruction,
            "success": episode.task.achieved(rig.world),
            "outcome": done.outcome.code,
            "reason": done.outcome.reason,
            "arm": done.ending,
            "calibration_residual": residual,
        }
