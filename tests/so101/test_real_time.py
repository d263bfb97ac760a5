"""The parts that an emulated clock passes by: real sleeps, threads, processes and cameras."""

import io
import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from spatio_cli.common.prompts import TerminalOperator
from spatio_policies.runtime.webcam_source import WebcamSource
from spatio_robot import Guard, SafetyStopError, SpatioError
from spatio_robot.drivers.so101.driver import SO101Arm
from spatio_robot.drivers.webcam import Picture, Webcam
from spatio_robot.safety.parking import follow, plan_path, raised
from spatio_sim.emulator import servos as registers


def test_park_finishes_in_spite_of_two_sigints_and_a_sigterm(rig, is_parked, tmp_path):
    with closing(SO101Arm(rig.line.port, str(rig.ranges_file), clock=rig)) as arm:
        guard = Guard(arm.kinematics, arm.engage())
        follow(
            arm,
            guard,
            plan_path(arm.kinematics, guard.last, [raised(arm.kinematics, guard.last)], 2),
        )
    command = ["arm", "park", "--port", rig.line.port, "--id", rig.ranges_file, "--json"]
    process = subprocess.Popen(
        [sys.executable, "-m", "spatio_cli", *command], stdout=subprocess.PIPE, cwd=tmp_path
    )
    signals, held = [signal.SIGINT, signal.SIGINT, signal.SIGTERM], rig.world.joints
    while process.poll() is None:
        before = time.monotonic()
        time.sleep(0.01)
        rig.sleep_until(rig.now() + time.monotonic() - before)
        if signals and np.abs(rig.world.joints - held).max() > 0.2 * (4 - len(signals)):
            process.send_signal(signals.pop(0))
    assert json.loads(process.communicate()[0])["success"]
    assert not signals and is_parked()


def test_release_needs_no_calibration(rig, spatio):
    rig.servos.set(3, registers.TORQUE_ENABLE, 1)
    assert spatio("arm", "release", "--port", rig.line.port).returncode == 0
    assert not rig.servos.all(registers.TORQUE_ENABLE).any()


def test_a_look_does_not_hold_up_control():
    thinking, seen = threading.Event(), SimpleNamespace(stamp=1.0)

    class Slow:
        def poll(self):
            return Picture(None, 1.0)

        def stream(self):
            return self

        def perceive(self, *_, **__):
            thinking.wait()
            return SimpleNamespace(scene=seen)

    with closing(WebcamSource(Slow(), Slow(), None, patience=0.0)) as eyes:
        early = [eyes.look("", since=0.0) for _ in range(3)]
        thinking.set()
        while (scene := eyes.look("", since=0.0)) is None:
            time.sleep(0.01)
    assert (early, scene) == ([None] * 3, seen)


@pytest.mark.parametrize("fault", ["stopped sending", "same picture"])
def test_lerobots_camera_is_read_as_rgb_and_watched(tmp_path, fault):
    pipe, state, rng = tmp_path / "camera.mjpeg", ["live"], np.random.default_rng(0)
    os.mkfifo(pipe)

    def stream():
        with suppress(BrokenPipeError), pipe.open("wb", buffering=0) as file:
            while state[0] != "over":
                if state[0] == "live":
                    red = rng.integers([0, 0, 200], [30, 30, 255], (96, 128, 3), dtype=np.uint8)
                if state[0] != "stopped sending":
                    file.write(cv2.imencode(".jpg", red)[1].tobytes())
                time.sleep(0.01)

    threading.Thread(target=stream, daemon=True).start()
    with closing(Webcam.open(str(pipe), (128, 96))) as webcam:
        try:
            assert webcam.capture().image.mean((0, 1)).argmax() == 0
            state[0] = fault
            with pytest.raises(SafetyStopError, match="frozen"):
                for _ in range(500):
                    webcam.poll()
                    time.sleep(0.02)
        finally:
            state[0] = "over"


def test_the_operator_waits_for_a_fresh_enter_and_watches_the_arm_meanwhile(monkeypatch):
    keyboard, terminal = os.openpty()
    with os.fdopen(terminal) as stdin, os.fdopen(keyboard, "wb", buffering=0) as keys:
        monkeypatch.setattr(sys, "stdin", stdin)
        keys.write(b"\n")
        select.select([stdin], [], [])
        ticks = []

        def wait():
            ticks.append(time.sleep(0.01))
            if len(ticks) == 5:
                keys.write(b"\n")

        TerminalOperator().load_card(wait)
    assert len(ticks) >= 5
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    with pytest.raises(SpatioError, match="needs a person at a terminal"):
        TerminalOperator()


def test_a_missing_camera_is_named(tmp_path):
    with pytest.raises(SpatioError, match="video9 cannot be used"):
        Webcam.open(str(tmp_path / "video9"))


@pytest.mark.thorough
def test_a_rehearsed_dry_run_shows_its_plan(spatio, tmp_path):
    done = spatio(
        "arm", "run", "put the green ball on the plate", "--rehearse", "--dry-run", "--json"
    )
    result = json.loads(done.stdout)
    assert (done.returncode, result["outcome"], result["familiar"]) == (0, "planned", True)
    assert result["plan"][0]["step"] == "above the green ball"
    assert (tmp_path / result["overlay"]).exists()
    assert "--port" in spatio("arm", "run", "pick up the ball").stderr
