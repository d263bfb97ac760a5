"""The data sets, as LeRobot's own reader and writer see them."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from spatio_perception.data.lerobot_set import load_lerobot, to_rgb
from spatio_policies.recording import columns
from spatio_policies.recording.dataset import open_recording
from spatio_policies.recording.teleoperation import record_on_arm
from spatio_robot import SO101, Camera, Pose
from spatio_robot.drivers.so101.leader import Leader
from spatio_sim.demo import demo_episode
from spatio_sim.emulator.rehearsal import connected
from spatio_sim.emulator.rig import Rig

pytest.importorskip("lerobot", reason="LeRobot needs Python 3.12")

SMALL = columns.Columns("cart", 10, (32, 16), ("x",), ("push", "brake"))


def add_episode(recording, number):
    with recording.take() as take:
        for frame in range(5):
            take.add(np.full((16, 32, 3), 40 * frame, np.uint8), [number], [frame, -frame])
        recording.keep(take, str(number), f"errand {number % 2}")


def test_lerobot_reads_back_what_was_written_and_can_add_to_it(tmp_path, request):
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    # As root, LeRobot's AV1 encoder leaves its thread at real-time priority, which starves other tests.
    request.addfinalizer(lambda: os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0)))
    for numbers in ([0, 1], [2]):
        with open_recording(tmp_path, SMALL) as recording:
            for number in numbers:
                add_episode(recording, number)
    dataset = load_lerobot(tmp_path)
    assert (len(dataset), dataset.num_episodes, dataset.fps) == (15, 3, 10)
    row = dataset[8]
    assert (row["task"], row["action"].tolist(), int(row["episode_index"])) == (
        "errand 1",
        [3, -3],
        1,
    )
    assert np.abs(to_rgb(row[columns.IMAGE]).astype(int) - 120).max() <= 2
    assert dataset.meta.stats["action"]["std"] == pytest.approx([2**0.5] * 2)
    assert dataset.meta.stats[columns.STATE]["mean"] == pytest.approx([1])

    more = LeRobotDataset.resume("local/set", root=tmp_path)
    for _ in range(3):
        frame = {columns.STATE: np.zeros(1, "f4"), "action": np.ones(2, "f4"), "task": "theirs"}
        more.add_frame({**frame, columns.IMAGE: np.zeros((16, 32, 3), np.uint8)})
    more.save_episode()
    more.finalize()
    assert load_lerobot(tmp_path)[17]["task"] == "theirs"


class KilledError(BaseException):
    pass


@pytest.mark.parametrize("renames", range(8))
def test_a_kill_at_any_write_keeps_the_finished_episodes(tmp_path, monkeypatch, renames):
    folder, left, replace = tmp_path / "set", iter(range(renames)), Path.replace

    def rename_or_die(path, target):
        if next(left, None) is None:
            shutil.copytree(folder, tmp_path / "killed")  # before any clearing up
            raise KilledError
        return replace(path, target)

    with open_recording(folder, SMALL) as recording:
        add_episode(recording, 0)
        with monkeypatch.context() as patch, pytest.raises(KilledError):
            patch.setattr(Path, "replace", rename_or_die)
            add_episode(recording, 1)
    killed = load_lerobot(tmp_path / "killed")
    assert (len(killed), killed[4]["task"]) == (5, "errand 0")
    with open_recording(tmp_path / "killed", SMALL) as recording:
        assert recording.keys == ["0"]
        add_episode(recording, 3)
    resumed = load_lerobot(tmp_path / "killed")
    assert [float(resumed[row][columns.STATE]) for row in range(len(resumed))] == [0] * 5 + [3] * 5
    assert resumed.meta.stats[columns.STATE]["mean"] == pytest.approx([1.5])


def test_simulated_actions_replay_to_the_recorded_states(demonstrations, command):
    dataset = load_lerobot(demonstrations)
    table = dataset.hf_dataset.with_format("numpy")[:100]
    targets = columns.to_joints(table["action"])
    assert np.abs(targets[:-1] - table[columns.STATE][1:])[:, :5].max() < 0.15
    assert np.ptp(targets, axis=0).max() > 0.5
    again = command("data", "record", "--task", "lift", "--episodes", 1, "--out", demonstrations)
    assert again["episodes"] == 2
    assert "Cannot record" in command("data", "record", "--task", "juggle", status=2)
    assert "leader" in command("data", "record", "--task", "x", "--from", "arm", status=2)


def test_a_calibration_survives_its_column():
    pose = Pose.looking_at([0.5, 0.1, 0.4], [0.2, 0, 0])
    camera = Camera(32, 16, 30, 31, 15, 8, (-0.1, 0.02, 0, 0, 0.3), pose, 0.01)
    back = columns.camera_from_vector(columns.camera_vector(camera), np.zeros((16, 32, 3)))
    assert back.pose.apply(back.rays([3, 4])) == pytest.approx(pose.apply(camera.rays([3, 4])))
    assert back.distort_pixel([3, 4]) == pytest.approx(camera.distort_pixel([3, 4]), abs=1e-4)


class ScriptedTeacher:
    """Holds the leader raised. Keeps an episode, drops one, and keeps another."""

    def __init__(self):
        self.lines, self.ticks = iter(["", "", "", "x", "", ""]), 0

    def pose(self):
        return np.array([0.0, *SO101.home[1:]])

    def tell(self, request):
        self.ticks = 0

    def answer(self):
        self.ticks += 1
        return next(self.lines) if self.ticks == 12 else None


def test_the_arm_follows_gently_is_recorded_and_is_parked(tmp_path):
    with closing(Rig(demo_episode(None, None, "red cube", 0).layout)) as rig:
        known = rig.true_calibration()
        with connected(rig, known) as devices:
            count, frames, ending = record_on_arm(
                tmp_path, "wave", 2, *devices, known.camera, ScriptedTeacher()
            )
    assert (count, frames, ending) == (2, 24, "The arm is parked and released.")
    targets = columns.to_joints(
        load_lerobot(tmp_path).hf_dataset.with_format("numpy")[:12]["action"]
    )
    assert 0.005 < np.abs(np.diff(targets, axis=0)).max() < 0.021


def test_a_leader_is_read_in_the_models_radians():
    with closing(Rig(demo_episode(None, None, "red cube", 0).layout)) as rig:
        leader = Leader(rig.line.port, str(rig.ranges_file), [0.0] * 6)
        assert leader.read() == pytest.approx(rig.world.joints, abs=0.02)
        leader.close()
