"""Makers' files as they come. Each is the example arm, written another way."""

import re
from pathlib import Path

import numpy as np
import pytest
import trimesh
import yaml
from spatio_robot import Kinematics, SpatioError, load_arm

EXAMPLE = Path(__file__).parents[2] / "launch/config/example_arm.yaml"
URDF = EXAMPLE.with_suffix(".urdf").read_text()
UPPER_ARM = '<box size="0.04 0.04 0.22"/>'
POSE = [0.4, 1.3, 0.6, 0.2, 0.9, 0.7, 0.02]


def arm_with(folder, model, name="a.urdf", **changes):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(model)
    content = {**yaml.safe_load(EXAMPLE.read_text()), "model": name, **changes}
    (folder / "arm.yaml").write_text(yaml.safe_dump(content))
    return load_arm(folder / "arm.yaml")


def assert_is_the_example(arm):
    """Every corner of every shape is where the example's is."""
    ours, example = (np.vstack(Kinematics(one).hulls(POSE)) for one in (arm, load_arm(EXAMPLE)))
    distances = np.linalg.norm(ours[:, None] - example, axis=-1)
    assert max(distances.min(0).max(), distances.min(1).max()) < 1e-4


def millimetre_box(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.creation.box([40, 40, 220]).export(path)


@pytest.mark.parametrize(
    ("address", "file"),
    [
        ("meshes/link.stl", "robot/urdf/meshes/link.stl"),
        ("../meshes/Link.STL", "robot/meshes/Link.STL"),
        ("package://robot/meshes/link.obj", "robot/meshes/link.obj"),
        ("package://renamed/meshes/link.ply", "robot/meshes/link.ply"),
        ("package://sourced/link.stl", "install/share/sourced/link.stl"),
        ("package://named/link.stl", "elsewhere/link.stl"),
        ("file://{}/link.stl", "link.stl"),
    ],
)
def test_a_collision_mesh_is_found_and_read(tmp_path, monkeypatch, address, file):
    millimetre_box(tmp_path / file)
    (tmp_path / "robot").mkdir(exist_ok=True)
    (tmp_path / "robot/package.xml").write_text("<package><name>renamed</name></package>")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    mesh = f'<mesh filename="{address.format(tmp_path)}" scale="0.001 0.001 0.001"/>'
    model = URDF.replace(UPPER_ARM, mesh)
    assert_is_the_example(
        arm_with(tmp_path, model, "robot/urdf/a.urdf", packages={"named": "elsewhere"})
    )


HALVES = [
    trimesh.creation.box([0.04, 0.04, 0.11]).apply_translation([0, 0, z]) for z in (-0.055, 0.055)
]
ASCII_STL = "".join(half.export(file_type="stl_ascii") for half in HALVES)
BINARY_STL = trimesh.util.concatenate(HALVES).export(file_type="stl")
# Its faces count their vertices backwards, as 3ds Max writes them.
OBJ = "".join(
    "".join(f"v {x} {y} {z}\n" for x, y, z in half.vertices)
    + "".join(f"f {a} {b} {c}\n" for a, b, c in half.faces - 8)
    for half in HALVES
)
COLLADA = trimesh.exchange.dae.export_collada(HALVES)


def arm_with_mesh(folder, name, content, scale="1 1 1"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return arm_with(folder, URDF.replace(UPPER_ARM, f'<mesh filename="{name}" scale="{scale}"/>'))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.obj", OBJ),
        ("a.OBJ", OBJ.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.obj", OBJ.replace(" ", "\t").replace("\n", "\r  ").encode("utf-16")),
        ("a.obj", OBJ.replace(".", ",")),
        ("a.stl", ASCII_STL),
        ("a.stl", ASCII_STL.upper().replace(".", ",")),
        ("a.stl", BINARY_STL + b"\0\0"),
        ("a.dae", COLLADA),
    ],
    ids=range(8),
)
def test_a_mesh_in_two_parts_is_read_whole_however_it_was_saved(tmp_path, name, content):
    assert_is_the_example(arm_with_mesh(tmp_path, name, content))


@pytest.mark.parametrize(
    ("name", "content", "scale", "cause"),
    [
        ("a.stl", ASCII_STL[:-500], "1 1 1", "no whole STL"),
        ("a.stl", BINARY_STL[:-70], "1 1 1", "no whole STL"),
        ("a.stl", re.sub(r"vertex \S+", "vertex nan", ASCII_STL, count=1), "1 1 1", "not numbers"),
        ("a.obj", OBJ[:-4], "1 1 1", "middle of a line"),
        ("a.obj", OBJ + "cstype bspline\nsurf 0 1 0 1 1 2 3 4\nend\n", "1 1 1", "free-form"),
        ("a.dae", COLLADA.replace(b'geometry url="#', b'geometry url="#x', 1), "1 1 1", "damaged"),
        ("a.obj", OBJ, "1000 1000 1000", "220 m long"),
        ("a.obj", OBJ, "0.001 0.001 0.001", "0.00022 m long"),
    ],
    ids=range(8),
)
def test_a_mesh_that_would_be_read_in_part_or_in_another_unit_is_refused(
    tmp_path, name, content, scale, cause
):
    with pytest.raises(SpatioError, match=f"link 'upper_arm'.*{cause}"):
        arm_with_mesh(tmp_path, name, content, scale)


def test_a_collada_mesh_is_read_in_its_own_unit(tmp_path):
    millimetre_box(path := tmp_path / "link.dae")
    path.write_text(
        path.read_text().replace("<up_axis>", '<unit meter="0.001" name="mm"/><up_axis>')
    )
    assert_is_the_example(
        arm_with(tmp_path, URDF.replace(UPPER_ARM, '<mesh filename="link.dae"/>'))
    )


@pytest.mark.parametrize(
    "shape",
    [
        '<mesh filename="missing.stl"/>',
        '<mesh filename="package://nowhere/link.stl"/>',
        '<mesh filename="pointer.stl"/>',
        '<cone radius="1"/>',
    ],
)
def test_a_shape_that_cannot_be_read_is_refused_by_its_link_unless_the_file_goes_without(
    tmp_path, shape
):
    (tmp_path / "pointer.stl").write_text("version 1\noid sha256:00\nsize 100\n")
    model = URDF.replace(UPPER_ARM, shape)
    for changes in ({}, {"without_shapes": ["forearm"]}):
        with pytest.raises(SpatioError, match=r"link 'upper_arm'.*without_shapes"):
            arm_with(tmp_path, model, **changes)
    for value in (["upper_arm"], True):
        arm = arm_with(tmp_path, model, without_shapes=value)
        assert Kinematics(arm).shapeless_links == ["upper_arm"]


def test_xacro_is_expanded_with_its_arguments_and_includes(tmp_path):
    (tmp_path / "parts").mkdir()
    namespace = 'xmlns:xacro="http://www.ros.org/wiki/xacro"'
    macro = (
        '<xacro:macro name="bar" params="length"><box size="0.04 0.04 ${length}"/></xacro:macro>'
    )
    (tmp_path / "parts/bar.xacro").write_text(f"<robot {namespace}>{macro}</robot>")
    head = f'<robot name="a" {namespace}><xacro:include filename="$(find parts)/bar.xacro"/>'
    model = URDF.replace('<robot name="example_arm">', head)
    model = model.replace(UPPER_ARM, '<xacro:bar length="$(arg length)"/>')
    assert_is_the_example(arm_with(tmp_path, model, "a.xacro", xacro_arguments={"length": 0.22}))
    with pytest.raises(SpatioError, match=r"length.*xacro_arguments"):
        arm_with(tmp_path, model, "a.xacro")


def test_an_mjcf_keeps_its_meshes_and_coupled_fingers_and_loses_its_scenery(tmp_path):
    millimetre_box(tmp_path / "assets/link.stl")
    model = load_arm(EXAMPLE).mjcf.replace("<compiler ", '<compiler meshdir="assets" ')
    model = model.replace(
        "<asset>", '<asset><mesh file="link.stl" scale="0.001 0.001 0.001"/><mesh file="gone.stl"/>'
    )
    (line,) = [line for line in model.splitlines() if 'size="0.02 0.02 0.11"' in line]
    model = model.replace(
        line,
        '<geom type="mesh" mesh="link" pos="0 0 0.11"/>'
        '<geom type="mesh" mesh="gone" contype="0" conaffinity="0"/>',
    )
    model = model.replace("<worldbody>", '<worldbody><geom type="plane" size="1 1 1"/>')
    for name in ("a.xml", "B.XML", "a.mjcf"):
        assert_is_the_example(arm_with(tmp_path, model, name))
    curved = model.replace('polycoef="0 1 0 0 0"', "").replace(
        " joint2=", ' polycoef="0 1 5 0 0" joint2='
    )
    with pytest.raises(SpatioError, match=r"gripper\.mimic"):
        arm_with(tmp_path, curved, "a.xml")


def test_a_mimic_finger_moves_with_its_leader():
    jaw = Kinematics(load_arm(EXAMPLE)).jaw
    assert [jaw.gap_at(value) for value in (0, 0.01, 0.03)] == pytest.approx(
        [0, 0.02, 0.06], abs=1e-6
    )


def test_a_mounted_base_is_the_origin_if_it_is_named(tmp_path):
    stand = (
        '<link name="world"/><joint name="stand" type="fixed"><parent link="world"/>'
        '<child link="base_link"/><origin xyz="1 2 0.8" rpy="0 0 1"/></joint></robot>'
    )
    assert_is_the_example(arm_with(tmp_path, URDF.replace("</robot>", stand), base="base_link"))


def test_the_shipped_arms_have_their_makers_kinematics():
    """The Panda's flange and the UR5e's at zero, from the lengths that their makers publish."""
    panda = Kinematics(load_arm("panda")).tool_pose(np.zeros(8)).translation
    assert panda == pytest.approx([0.088, 0, 0.333 + 0.316 + 0.384 - 0.107 - 0.1034], abs=1e-4)
    ur5e = Kinematics(load_arm("ur5e")).tool_pose(np.zeros(7)).translation
    assert ur5e == pytest.approx(
        [0.425 + 0.3922, 0.1333 + 0.0996 + 0.149, 0.1625 - 0.0997], abs=1e-4
    )


def test_arm_check_draws_an_arm_and_names_its_faults(command, tmp_path):
    sound = command("arm", "check", "panda")
    assert (sound["faults"], (tmp_path / sound["picture"]).is_file()) == ([], True)
    assert 0.2 < sound["reach"][0] < 0.75 < sound["reach"][1] < 0.855
    model = URDF.replace('<mimic joint="finger"/>', "").replace(
        UPPER_ARM, '<mesh filename="a.stl"/>'
    )
    arm_with(tmp_path, model, without_shapes=True)
    faults = " ".join(command("arm", "check", "arm.yaml", status=1)["faults"])
    assert "upper_arm has no collision shape" in faults
    assert "open 30 mm" in faults
    assert "Unknown arm 'franka'" in command("arm", "check", "franka", status=2)


def test_a_home_pose_in_self_collision_is_a_fault_and_exempts_nothing(command, tmp_path):
    arm = arm_with(tmp_path, URDF, home=[0, 0, 2.6, 0, 2.0, 0, 0.03])
    assert Kinematics(arm).extent(arm.home).overlap > 0.005
    assert "into one another" in command("arm", "check", "arm.yaml", status=1)["faults"][0]
