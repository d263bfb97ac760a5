"""Faults and exits, with an oracle for eyes: no model is needed to see how they end."""

import os
import re
import signal
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from spatio_policies import Outcome, PolicyFactory
from spatio_policies.runtime.hardware import carry_out
from spatio_policies.slots import PolicyPlugins
from spatio_robot import Guard, SafetyStopError
from spatio_sim.emulator import servos as registers
from spatio_sim.scene_sources import OracleSource
from spatio_sim.tasks.judges import Task

PLACE = Task("place", 0, 1)


@pytest.fixture
def run(rig, devices):
    """Carries out a task, calling ``act`` once the arm is carrying the cube."""

    def run(act=lambda: None, task=PLACE, familiar=True, on_parking=lambda: None, **options):
        def perceive(image, camera, instruction, stamp=0.0, features=()):
            scene = OracleSource(rig.world, task).look(instruction, stamp)
            return SimpleNamespace(scene=replace(scene, familiar=familiar))

        def on_activity(activity):
            if activity.startswith("carrying"):
                due = rig.now() + 0.25

                def once():
                    if rig.now() > due:
                        rig.on_step = lambda: None
                        act()

                rig.on_step = once
            if activity == "parking":
                on_parking()

        oracle, camera = SimpleNamespace(perceive=perceive, fingerprint=""), rig.world.layout.camera
        oracle.stream = lambda: oracle
        return carry_out(
            "", oracle, *devices, camera, patience=None, on_activity=on_activity, **options
        )

    return run


def test_a_place_over_a_noisy_line_succeeds_and_ends_parked(rig, run, is_parked):
    rig.line.noise = 0.05
    assert run().outcome == Outcome("done", "Put the red cube in the white bowl.")
    assert PLACE.achieved(rig.world) and is_parked()


def test_what_was_lifted_is_put_back_before_the_release(rig, run, is_parked):
    start = rig.world.item_positions()[0]
    assert run(task=Task("lift", 0, None)).outcome.code == "done"
    assert np.linalg.norm(rig.world.item_positions()[0] - start) < 0.012
    assert is_parked()


def test_a_dry_run_and_an_unfamiliar_picture_write_nothing(rig, wire, run):
    planned = run(dry_run=True)
    grasp = next(step for step in planned.preview.steps if step.name == "grasp")
    assert np.linalg.norm(grasp.tool - rig.world.item_positions()[0]) < 0.025
    assert (planned.outcome.code, run(familiar=False).outcome.code) == ("planned", "unfamiliar")
    wary = PolicyFactory(
        advisers=PolicyPlugins([SimpleNamespace(objection=lambda *_: "Too near the edge.")])
    )
    assert [run(dry_run=dry, pilot=wary).outcome.code for dry in (True, False)] == ["risky"] * 2
    assert not wire.goals
    assert run(familiar=False, allow_unfamiliar=True).outcome.code == "done"


FAULTS = {
    "stopped answering": lambda rig: rig.line.unplug(),
    "shoulder_pan is (overloaded|.* from its command)": lambda rig: rig.servos.block(0),
    "elbow_flex is overheating": lambda rig: rig.servos.set(
        2, registers.STATUS, registers.OVERHEAT
    ),
    "gripper is overloaded": lambda rig: rig.servos.set(5, registers.STATUS, 32),
    "has stopped answering": lambda rig: rig.line.mute.add(6),
    "camera is frozen": lambda rig: setattr(rig.camera, "frozen", True),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_stops_the_arm_within_half_a_second(rig, wire, run, is_parked, monkeypatch, cause):
    times, stop = [], Guard.stop
    monkeypatch.setattr(Guard, "stop", lambda *args: (times.append(rig.now()), stop(*args)))
    report = run(lambda: (times.append(rig.now()), FAULTS[cause](rig)))
    assert report.outcome.code == "stopped" and re.search(cause, report.outcome.reason)
    assert times[1] - times[0] <= 0.5
    if cause == "has stopped answering":
        moving = np.array(wire.goals)[np.array(wire.times) > times[0] - 0.1]
        assert np.abs(np.diff(moving, axis=0)).max() * 2 * np.pi / 4096 <= 0.1
    if "overheating" in cause:
        parking = np.array(wire.goals)[np.array(wire.times) > times[1] + 0.1]
        assert np.abs(np.diff(parking, axis=0)).max() * 2 * np.pi / 4096 * 30 < 0.7
        assert is_parked()
    else:
        rig.sleep_until(rig.now() + 0.3)
        held = rig.world.joints
        rig.sleep_until(rig.now() + 2)
        np.testing.assert_allclose(rig.world.joints, held, atol=0.01)
        assert rig.servos.all(registers.TORQUE_ENABLE).all() and "holds" in report.ending
        assert "arm" in rig.world.contacts_of(0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_parks_the_arm_and_a_second_does_not_cut_that_short(rig, run, is_parked, number):
    def again():
        rig.on_step = lambda: os.kill(os.getpid(), signal.SIGINT)

    before = signal.getsignal(signal.SIGINT)
    report = run(lambda: os.kill(os.getpid(), number), on_parking=again)
    rig.on_step = lambda: None
    assert report.outcome.code == "cancelled" and is_parked()
    assert signal.getsignal(signal.SIGINT) is before


def test_a_jammed_gripper_is_no_success(rig, run):
    outcome = run(lambda: rig.servos.block(5)).outcome
    assert outcome == Outcome("stopped", "Safety stop. The gripper did not open. Is it jammed?")


def test_an_exception_parks_the_arm(run, is_parked):
    with pytest.raises(ZeroDivisionError):
        run(lambda: 1 / 0)
    assert is_parked()


def test_every_motor_is_released_though_one_has_an_alarm_and_another_is_mute(rig, arm):
    arm.engage()
    rig.servos.set(0, registers.STATUS, 32)
    rig.line.mute = {2}
    with pytest.raises(SafetyStopError, match=r"^shoulder_lift did not confirm"):
        arm.release()
    assert not rig.servos.all(registers.TORQUE_ENABLE).any()
