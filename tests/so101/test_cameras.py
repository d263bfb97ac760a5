"""A camera on the arm, and several at once, through the real driver."""

from collections import deque
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from naming import NamingSource
from spatio_policies import Outcome, PolicyFactory
from spatio_policies.interfaces import MAX_CAMERAS, CameraRig, WatchingSceneSource
from spatio_policies.runtime.hardware import ArmRun, carry_out
from spatio_policies.runtime.webcam_source import CarriedWebcamSource
from spatio_robot import SO101, Guard, Mount, Pose, SafetyStopError, SpatioError
from spatio_robot.calibration.cameras import for_the_arm, load_calibrations
from spatio_robot.calibration.file import Calibration, save_calibration
from spatio_robot.drivers.webcam import Webcam
from spatio_robot.drivers.wrist_webcam import WristWebcam
from spatio_robot.safety.parking import follow, plan_path, raised
from spatio_sim.demo import demo_episode
from spatio_sim.emulator.rehearsal import connected, connected_to_all
from spatio_sim.emulator.rig import Rig
from spatio_sim.tasks.judges import Task
from spatio_sim.world.wrist import wrist_camera

LAYOUT = demo_episode(None, None, "red cube,bowl", 0).layout
# The eyes in these tests are oracles, so small pictures do.
FIXED, WRIST = LAYOUT.camera.resized(32, 24), wrist_camera(SO101, (32, 24))
NO_OFFSETS = (0.0,) * 6


@pytest.fixture
def rig():
    with closing(Rig(replace(LAYOUT, camera=FIXED), wrist=WRIST)) as rig:
        yield rig


@pytest.fixture
def both(rig):
    known = [Calibration(camera, NO_OFFSETS) for camera in (WRIST, FIXED)]
    with connected_to_all(rig, known) as (arm, cameras):
        yield arm, *cameras


class BufferedCamera:
    """Its pictures come late, and hold the true time and joints of their exposure."""

    def __init__(self, rig, delay):
        self._rig, self._delay, self._frames = rig, delay, deque()
        rig.on_step = self._expose
        self._expose()

    def _expose(self):
        self._frames.append(np.append(self._rig.now(), self._rig.world.joints))

    def read_latest(self, max_age_ms):
        while len(self._frames) > 1 and self._frames[1][0] <= self._rig.now() - self._delay:
            self._frames.popleft()
        return self._frames[0]


def oracle(perceive):
    eyes = SimpleNamespace(perceive=perceive, fingerprint="")
    eyes.stream = lambda: eyes
    return eyes


def naming_oracle(rig, change=lambda scene, camera: scene):
    source = NamingSource(rig.world)

    def perceive(image, camera, instruction, stamp=0.0, features=()):
        scene = replace(source.look(instruction, stamp), camera=camera)
        return SimpleNamespace(scene=change(scene, camera))

    return oracle(perceive)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_a_late_picture_is_placed_where_the_camera_really_stood(rig, both, noise):
    def perceive(image, camera, stamp, **_):
        return SimpleNamespace(scene=SimpleNamespace(stamp=stamp, image=image, camera=camera))

    arm, webcam = both[0], Webcam(BufferedCamera(rig, delay=0.3), rig)
    guard, scenes = Guard(arm.kinematics, arm.engage()), []
    rig.line.noise = noise
    with closing(CarriedWebcamSource(arm, oracle(perceive), webcam, WRIST, None)) as source:
        assert not isinstance(source, WatchingSceneSource)
        path, since = (
            plan_path(arm.kinematics, guard.last, [raised(arm.kinematics, guard.last)], 1.5),
            rig.now(),
        )
        # It is asked all along, and so also while the arm moves.
        follow(arm, guard, path, lambda: scenes.append(source.look("", since)))
        assert not any(scenes)
        while (scene := source.look("", since)) is None:
            arm.send(guard.brake())
        true = arm.kinematics.placed(WRIST, scene.image[1:]).pose
        np.testing.assert_allclose(scene.camera.pose.translation, true.translation, atol=0.002)
        assert scene.camera.mount == WRIST.mount
        since = rig.now() + 1
        while (scene := source.look("", since)) is None:
            arm.send(guard.brake())
        assert scene.image[0] >= since


def test_an_arm_folds_round_a_camera_that_is_behind_its_fixed_finger(rig):
    mount = Mount("tool", Pose.looking_at([-0.045, 0, 0.09], [0, 0, -0.2]))
    with connected(rig, Calibration(replace(WRIST, mount=mount), NO_OFFSETS)) as (arm, _):
        assert arm.kinematics.extent(SO101.rest).overlap > 0.01
        rest = np.array(arm.kinematics.description.rest)
        assert plan_path(arm.kinematics, raised(arm.kinematics, rest), [rest], 1.5) is not None


def test_an_arm_that_never_rests_is_stopped(rig, both):
    arm, (webcam, _), _ = both
    start = arm.engage()
    with pytest.raises(SafetyStopError, match="did not come to rest"):
        WristWebcam(webcam, arm).capture(
            lambda: arm.send(start + np.eye(6)[0] * 0.05 * np.sin(9 * rig.now()))
        )


@pytest.mark.parametrize("names", ["fixed", "wrist", "wrist fixed"])
def test_the_policy_is_given_each_camera_as_what_it_is(rig, both, names):
    given, (arm, wrist, fixed) = [], both

    class Pilot(PolicyFactory):
        def start(self, kinematics, eyes, *more):
            given.append(eyes)
            return super().start(kinematics, eyes, *more)

    first, *others = ({"fixed": fixed, "wrist": wrist}[name] for name in names.split())
    settings = {"patience": None, "pilot": Pilot(), "more_cameras": others, "dry_run": True}
    report = carry_out("lift the cube", naming_oracle(rig), arm, *first, **settings)
    assert report.outcome.code == "planned" and not arm.engaged
    (eyes,), shown = given, report.first_look.scene.camera
    if names == "fixed":
        assert not isinstance(eyes, CameraRig)
    else:
        assert [one.camera for one in eyes.carried] == [WRIST]
        assert [one.camera for one in eyes.fixed] == [FIXED] * ("fixed" in names)
    true = rig.world.kinematics.placed(FIXED if "fixed" in names else WRIST, rig.world.joints)
    np.testing.assert_allclose(shown.pose.translation, true.pose.translation, atol=0.002)


def test_a_wrist_camera_alone_does_not_unfold_for_nonsense(rig, both, wire):
    eyes = naming_oracle(rig, lambda scene, _: replace(scene, familiar=False))
    report = carry_out("juggle the cube", eyes, both[0], *both[1], patience=None)
    assert report.outcome.code == "not_understood" and not wire.times


def test_a_doubtful_second_camera_keeps_the_arm_still(rig, both, wire):
    arm, _, fixed = both
    other = replace(FIXED, table_height=0.001)
    eyes = naming_oracle(rig, lambda scene, camera: replace(scene, familiar=camera is FIXED))
    more = [(Webcam(rig.camera, rig), other)]
    outcome = carry_out(
        "lift the cube", eyes, arm, *fixed, patience=None, more_cameras=more
    ).outcome
    assert outcome.code == "unfamiliar" and outcome.reason.startswith("Fixed camera 2")
    with pytest.raises(SpatioError, match="for 64x48 images"):
        ArmRun(eyes, arm, *fixed, more_cameras=[(more[0][0], FIXED.resized(64, 48))])
    assert not wire.times


def test_any_frozen_camera_stops_the_arm(rig, both):
    arm, _, fixed = both
    more = [(Webcam(rig.wrist_camera, rig, "/dev/video2"), WRIST)]

    def freeze(_):
        rig.wrist_camera.frozen = True

    settings = {"patience": None, "more_cameras": more, "on_activity": freeze}
    outcome = carry_out("lift the cube", naming_oracle(rig), arm, *fixed, **settings).outcome
    assert outcome.code == "stopped" and "/dev/video2 is frozen" in outcome.reason


@pytest.mark.thorough
@pytest.mark.parametrize("with_fixed", [False, True])
def test_a_place_ends_parked_though_the_folded_arm_saw_nothing(rig, both, is_parked, with_fixed):
    def blind_when_low(scene, camera):
        is_low = camera.mount and not both[0].engaged
        return replace(scene, objects=(), matches={}, familiar=False) if is_low else scene

    arm, wrist, fixed = both
    eyes, settings = naming_oracle(rig, blind_when_low), {"more_cameras": [fixed] * with_fixed}
    report = carry_out("put the cube in the bowl", eyes, arm, *wrist, patience=None, **settings)
    assert report.outcome == Outcome("done", "Put the red cube in the white bowl.")
    assert report.first_look.scene.objects
    assert Task("place", 0, 1).achieved(rig.world) and is_parked()


@pytest.fixture
def files(tmp_path):
    def write(name, camera, offsets=NO_OFFSETS, ranges=None):
        save_calibration(tmp_path / name, Calibration(camera, offsets, ranges))
        return tmp_path / name

    write("fixed.yaml", FIXED, ranges="a")
    write("wrist.yaml", WRIST, (0, 0.02, 0, 0, 0, 0))
    return write


def test_the_arm_goes_by_the_offsets_that_the_mount_was_fitted_with(files, tmp_path):
    chosen = for_the_arm(load_calibrations([tmp_path / "fixed.yaml", tmp_path / "wrist.yaml"]))
    assert (chosen.joint_offsets[1], chosen.servo_ranges) == (0.02, "a")


NUDGE = Pose.from_quaternion([0.002, 0, 0.003], [0.005, 0, 0, 1])  # as calibrating again gives
OTHER_WRIST = replace(WRIST, mount=Mount("wrist", Pose(np.eye(3), np.array([0.05, 0, 0]))))


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("fixed", (FIXED,), "in the same place"),
        ("fixed", (replace(FIXED, base_from_camera=FIXED.pose @ NUDGE),), "in the same place"),
        ("fixed", (WRIST, NO_OFFSETS, "b"), "different LeRobot calibrations"),
        ("fixed", (replace(WRIST, table_height=0.02),), "height by 20 mm"),
        ("fixed", (WRIST, (0, 0, 0.1, 0, 0, 0)), "elbow_flex by 5.7 degrees"),
        ("wrist", (OTHER_WRIST,), "--joints-from"),
        ("fixed", (replace(WRIST, mount=replace(WRIST.mount, link="hand")),), "'hand', which"),
    ],
)
def test_calibrations_that_disagree_are_refused(files, tmp_path, first, second, cause):
    with pytest.raises(SpatioError, match=f"other.yaml.*{cause}"):
        load_calibrations([tmp_path / f"{first}.yaml", files("other.yaml", *second)])


@pytest.mark.parametrize(
    ("webcams", "calibrations", "cause"),
    [
        ([], ["fixed", "wrist"], "1 of --webcam and 2 of --calibration"),
        (["a", "b"], [], "2 of --webcam and 1 of --calibration"),
        (["a", "link"], ["fixed", "wrist"], "a and --webcam link are the same device"),
        (["97", "/dev/video97"], ["fixed", "wrist"], "same device"),
        (range(100, 101 + MAX_CAMERAS), ["fixed"], f"at most {MAX_CAMERAS}"),
        (["a", "b"], ["wrist", "wrist"], "same place"),
    ],
)
def test_bad_camera_flags_are_refused_first(command, files, tmp_path, webcams, calibrations, cause):
    (tmp_path / "link").symlink_to("a")
    flags = [f"--webcam={one}" for one in webcams]
    flags += [f"--calibration={one}.yaml" for one in calibrations]
    arm = "--port", tmp_path / "none", "--id", "none.json"
    assert cause in command("arm", "run", "lift the cube", *arm, *flags, status=2)


@pytest.mark.parametrize(
    "words",
    [
        "arm adapt --webcam none",
        "data record --from arm --task x --port a --id a.json --leader-port b --leader-id b.json",
    ],
)
def test_jobs_that_need_a_fixed_camera_say_so_first(command, files, words):
    assert "needs a fixed one" in command(*words.split(), "--calibration", "wrist.yaml", status=2)
