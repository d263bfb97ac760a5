"""One instruction after another on the emulated arm, with true poses for eyes."""

import os
from types import SimpleNamespace

import numpy as np
import pytest
from naming import NamingSource
from spatio_policies.runtime.console import Console
from spatio_policies.runtime.hardware import ArmRun
from spatio_robot import SpatioError
from spatio_robot.drivers.so101.session import HOLDING
from spatio_sim.tasks.judges import Task


@pytest.fixture
def start(rig, devices):
    """Starts a run, at whose keyboard "stop" is typed when an activity begins."""
    reading, writing = os.pipe()
    source = NamingSource(rig.world)

    def perceive(image, camera, instruction, stamp=0.0, features=()):
        if instruction == "fail":
            raise SpatioError("The endpoint cannot be reached.")
        return SimpleNamespace(scene=source.look(instruction, stamp))

    def run(stop_at="never"):
        def on_activity(activity):
            if activity.startswith(stop_at):
                os.write(writing, b"stop!\n")

        eyes, console = (
            SimpleNamespace(perceive=perceive, fingerprint=""),
            Console(reading, print, 0),
        )
        eyes.stream = lambda: eyes
        settings = {"patience": None, "on_activity": on_activity, "console": console}
        return ArmRun(eyes, *devices, rig.world.layout.camera, **settings)

    return run


def test_what_one_line_lifts_the_next_puts_away(rig, start, is_parked):
    with start() as run:
        reports = [
            run.follow(line) for line in ("lift the cube", "juggle it", "put it in the bowl")
        ]
        assert [report.outcome.code for report in reports] == ["done", "not_understood", "done"]
        run.finish(reports[-1])
    assert Task("place", 0, 1).achieved(rig.world) and is_parked()


def test_after_stop_it_holds_its_place_and_its_grip_even_past_a_declined_line(rig, start):
    with start(stop_at="carrying") as run:
        assert run.follow("put the cube in the bowl").outcome.code == "cancelled"
        stopped = rig.world.joints
        assert run.finish(run.follow("what happened?")).ending == HOLDING
    rig.sleep_until(rig.now() + 1)
    np.testing.assert_allclose(rig.world.joints, stopped, atol=0.03)
    assert set(rig.world.contacts_of(0)) == {"arm"}


def test_an_error_does_not_drop_what_is_held(rig, start):
    with pytest.raises(SpatioError, match="cannot be reached"), start() as run:
        run.follow("lift the cube")
        run.follow("fail")
    rig.sleep_until(rig.now() + 1)
    assert Task("lift", 0, None).achieved(rig.world)
