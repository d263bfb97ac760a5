"""The guard against the makers' own meshes, posed by MuJoCo from the makers' own files."""

from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
import trimesh
import yaml
from scipy.spatial.transform import Rotation
from spatio_robot import CONTROL_PERIOD, Guard, Kinematics, Pose, UnsafeCommandError, load_arm
from spatio_robot.model.resources import Packages

EXAMPLE = Path(__file__).parents[2] / "launch/config/example_arm.yaml"
DATA = "package://example-robot-data/robots"
# The file, and metres that its meshes may dip. The SO-101's shipped model is of boxes.
MAKERS = {
    "so101": (f"{DATA}/so_arm_description/urdf/so101.urdf", 0.012),
    "panda": (f"{DATA}/panda_description/urdf/panda.urdf", 1e-4),
    "ur5e": ("package://airo_models/arms/ur5e/ur5e.urdf", 1e-4),
}


class MakersModel:
    """MuJoCo's own reading of a URDF's joints, with every vertex of its collision meshes."""

    def __init__(self, address):
        path = Packages().locate(address, EXAMPLE)
        root, self.points = ElementTree.fromstring(path.read_text().replace("drake:", "")), {}
        for link in root.findall("link"):
            for part in [*link.findall("visual"), *link.findall("collision")]:
                link.remove(part)
                mesh, origin = part.find("geometry/mesh"), part.find("origin")
                if part.tag == "collision" and mesh is not None:
                    origin = {} if origin is None else origin.attrib
                    xyz, rpy = (
                        np.fromstring(origin.get(k, "0 0 0"), sep=" ") for k in ("xyz", "rpy")
                    )
                    points = trimesh.load_mesh(
                        Packages().locate(mesh.get("filename"), path)
                    ).vertices
                    points = Rotation.from_euler("xyz", rpy).apply(np.array(points)) + xyz
                    self.points.setdefault(link.get("name"), []).append(points)
        compiler = {"fusestatic": "false", "boundmass": "0.01", "boundinertia": "0.01"}
        ElementTree.SubElement(ElementTree.SubElement(root, "mujoco"), "compiler", compiler)
        self.model = mujoco.MjModel.from_xml_string(ElementTree.tostring(root, encoding="unicode"))
        self.data = mujoco.MjData(self.model)

    def lowest(self, names, joints):
        for number in range(self.model.njnt):
            if (name := self.model.joint(number).name) in names:
                self.data.qpos[number] = joints[names.index(name)]
        mujoco.mj_kinematics(self.model, self.data)
        return min(
            (points @ self.data.body(link).xmat[6:]).min() + self.data.body(link).xpos[2]
            for link, meshes in self.points.items()
            for points in meshes
            if self.model.body(link).weldid
        )


def wander(kinematics, seed, targets=25):
    """Yields what the guard admits on the way to random targets, and None at each refusal."""
    rng, ready = np.random.default_rng(seed), np.array(kinematics.description.ready)
    for _ in range(targets):
        guard = Guard(kinematics, ready)
        target = (ready + rng.uniform(-2, 2, len(ready))).clip(kinematics.lower, kinematics.upper)
        try:
            for _ in range(40):
                yield guard.admit(target)
        except UnsafeCommandError:
            while not guard.at_rest:
                yield guard.brake()
            yield None


@pytest.mark.parametrize("name", MAKERS)
def test_no_admitted_command_puts_a_real_mesh_into_the_table_or_the_arm_into_itself(name):
    arm, (address, dip) = load_arm(name), MAKERS[name]
    kinematics, makers = Kinematics(arm), MakersModel(address)
    commands = list(wander(kinematics, 0))
    stops = [commands[at - 1] for at, one in enumerate(commands) if one is None]
    assert len(stops) >= 5
    for joints in stops + [one for one in commands[::15] if one is not None]:
        assert makers.lowest(arm.joints, joints) > -dip
    assert min(kinematics.extent(joints).lowest for joints in stops) < 0.02

    # Distances between hulls come from MuJoCo's own query, for links three or more joints apart.
    model = mujoco.MjModel.from_xml_string(arm.mjcf)
    data, depth = mujoco.MjData(model), np.zeros(model.nbody, int)
    for body in range(1, model.nbody):
        depth[body] = depth[model.body_parentid[body]] + model.body_jntnum[body]
    depths = depth[model.geom_bodyid].clip(max=len(arm.joints) - 1)
    for joints in stops:
        data.qpos[:] = kinematics.configuration(joints)
        mujoco.mj_kinematics(model, data)
        for first, second in np.argwhere(depths[:, None] + 2 < depths):
            assert mujoco.mj_geomDistance(model, data, first, second, 0.01, None) > -1e-3


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_each_joint_keeps_to_its_own_speed_and_the_gripper_closes(name):
    arm = load_arm(name)
    kinematics = Kinematics(arm)
    for joint, speed in enumerate(kinematics.speeds):
        guard, target = Guard(kinematics, arm.home), np.array(arm.home)
        is_jaw = joint == len(target) - 1
        target[joint] = arm.gripper.closed if is_jaw else target[joint] + 0.6
        sent = np.array([arm.home, *(guard.admit(target) for _ in range(40))])
        assert np.abs(np.diff(sent[:, joint])).max() <= speed * CONTROL_PERIOD + 1e-9
        assert sent[-1] == pytest.approx(target, abs=1e-3)
    assert tuple(Kinematics(load_arm("panda")).speeds[3:]) == (2.175, 2.61, 2.61, 2.61, 0.2)


def test_a_link_that_always_dips_lends_no_leeway_to_the_tool(tmp_path):
    skirt = '<collision><origin xyz="0 0 -0.06"/><geometry><sphere radius="0.05"/></geometry></collision>'
    model = EXAMPLE.with_suffix(".urdf").read_text()
    (tmp_path / "a.urdf").write_text(
        model.replace('<link name="turret">', f'<link name="turret">{skirt}')
    )
    (tmp_path / "a.yaml").write_text(
        yaml.safe_dump({**yaml.safe_load(EXAMPLE.read_text()), "model": "a.urdf"})
    )
    kinematics = Kinematics(arm := load_arm(tmp_path / "a.yaml"))
    joints, rotation = arm.ready, kinematics.tool_pose(arm.ready).rotation
    guard = Guard(kinematics, joints)
    with pytest.raises(UnsafeCommandError, match="table"):
        for height in np.arange(0.12, -0.05, -0.001):
            joints = kinematics.solve(Pose(rotation, np.array([0.25, 0, height])), joints)
            guard.admit(joints)
    assert 0.01 <= kinematics.tool_pose(guard.last).translation[2] < 0.014
