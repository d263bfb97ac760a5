"""The example arm's YAML and URDF, as people edit them."""

import re
from pathlib import Path

import mujoco
import pytest
from spatio_robot import Kinematics, SpatioError, load_arm

EXAMPLE = Path(__file__).parents[2] / "launch/config/example_arm.yaml"
YAML, URDF = EXAMPLE.read_text(), EXAMPLE.with_suffix(".urdf").read_text()
LIMITS = 'lower="-3.0" upper="3.0"'


def arm_of(folder, settings=YAML, model=URDF, encoding="utf-8"):
    (folder / "example_arm.urdf").write_text(model, encoding, newline="\r\n")
    (folder / "example_arm.yaml").write_text(settings, encoding, newline="\r\n")
    return load_arm(folder / "example_arm.yaml")


@pytest.mark.parametrize(
    ("start", "encoding"), [("", "utf-8-sig"), ("", "utf-16"), ("\n", "utf-8")]
)
def test_an_arm_is_the_same_however_it_was_saved(tmp_path, start, encoding):
    assert arm_of(tmp_path, start + YAML, start + URDF, encoding) == load_arm(EXAMPLE)


def test_joints_may_be_named_by_numbers(tmp_path):
    arm = arm_of(tmp_path, YAML.replace("waist", "1"), URDF.replace('"waist"', '"1"'))
    assert (arm.joints[0], Kinematics(arm).upper[0]) == ("1", 3)


@pytest.mark.parametrize(
    "inertia", ["", '<inertia ixx="1" iyy="1" izz="1" ixy="2" ixz="0" iyz="0"/>'], ids=range(2)
)
def test_a_link_with_a_missing_or_impossible_inertia_keeps_its_mass(tmp_path, inertia):
    link = '<link name="hand">'
    model = URDF.replace(link, f'{link}<inertial><mass value="0.7"/>{inertia}</inertial>')
    compiled = mujoco.MjModel.from_xml_string(arm_of(tmp_path, model=model).mjcf)
    assert compiled.body("hand").mass[0] == pytest.approx(0.7)


def test_soft_limits_narrow_a_joint_and_a_continuous_one_needs_none(tmp_path):
    soft = '<safety_controller soft_lower_limit="-1" soft_upper_limit="4" k_velocity="9"/>'
    model = URDF.replace("</joint>", f"{soft}</joint>", 1)
    model = model.replace('"wrist_roll" type="revolute"', '"wrist_roll" type="continuous"')
    kinematics = Kinematics(arm_of(tmp_path, model=model.replace('lower="-3.1" upper="3.1"', "")))
    assert (kinematics.lower[0], kinematics.upper[0]) == (-1, 3)
    assert kinematics.upper[5] == pytest.approx(6.283, abs=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("max_speed: 2.0", "max_speed: 0.5\nmax_speed: 2.0", "line 12 gives 'max_speed' a second"),
        ("workspace:", "---\nworkspace:", "second document"),
        ("[0.55, 0.5]", "[550, 500]", "workspace: .*in metres"),
        ("table_height: 0.0", "table_height: -15", "workspace: .*in metres"),
        ("[0.55, 0.5]", "[0.55, -0.6]", "lower must be less than upper"),
        ("0, 0, 0.08", "0, 0, 80", "tool: xyz .*in metres"),
        ("3.14159265, 0]", "3.14159265, 90]", "tool: rpy .*in radians"),
        ("wrist_roll, finger]", "finger, wrist_roll]", "the tool moves with wrist_roll"),
    ],
    ids=range(8),
)
def test_a_slip_in_the_arm_file_is_named(tmp_path, old, new, cause):
    with pytest.raises(SpatioError, match=cause):
        arm_of(tmp_path, YAML.replace(old, new))


@pytest.mark.parametrize(
    ("pattern", "new", "cause"),
    [
        (LIMITS, 'lower="0" upper="0"', "'waist' needs a lower limit"),  # SolidWorks' default
        (LIMITS, 'lower="3" upper="-3"', "'waist' needs a lower limit"),
        (LIMITS, "", "'waist' needs a lower limit"),
        (r'lower="-\S+ upper=\S+', 'lower="-170" upper="170"', "in radians"),
        ("0 0 0.22", "0 0 220", "in metres"),
        ("0 0 0.22", "0 0 nan", "xyz of 'elbow' is not a finite"),
        ('mimic joint="finger"', 'mimic joint="fingr"', "mimics 'fingr'"),
        ("</geometry>", '<sphere radius="0.2"/></geometry>', "several shapes"),
        (r"robot\b", "sdf", "neither URDF nor MJCF"),
        ("</robot>", "<link/>" * 500 + "</robot>", "limits are 500"),
        ("</robot>", f"<link>{'<collision/>' * 2000}</link></robot>", "and 2,000"),
        ("</robot>", "</robot>" + " " * 10**7, "over 10 MB"),
    ],
    ids=range(12),
)
def test_a_slip_in_the_model_is_named(tmp_path, pattern, new, cause):
    with pytest.raises(SpatioError, match=cause):
        arm_of(tmp_path, model=re.sub(pattern, new, URDF))
