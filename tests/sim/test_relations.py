import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spatio_perception import Intent, Scene
from spatio_perception.scene.relations import by_place
from spatio_robot import SO101, Camera, Pose
from spatio_sim.rollout import roll_out
from spatio_sim.scene_sources import CameraSource, true_object
from spatio_sim.tasks.judges import Task
from spatio_sim.tasks.look_alikes import sample_look_alikes
from spatio_sim.tasks.tasks import sample_episode
from spatio_sim.world.catalogue import sample_item
from spatio_sim.world.layout import Layout
from spatio_sim.world.world import World

# It faces the arm, so its left is the arm's right: negative y.
CAMERA = Camera.from_field_of_view(640, 480, 1.1, Pose.looking_at([0.55, 0, 0.4], [0.18, 0, 0]))


def world_of(*things):
    rng = np.random.default_rng(0)
    items = tuple(sample_item(rng, kind, "red").at(x, y) for kind, x, y in things)
    return World(Layout(items, SO101.home, CAMERA, None))


def objects_of(world):
    return tuple(true_object(world, index) for index in range(len(world.layout.items)))


@pytest.mark.parametrize(
    ("relation", "expected"),
    {"left": 0, "right": 1, "front": 1, "behind": 0, "nearest": 0, "farthest": 1}.items(),
)
def test_relations_are_as_the_camera_sees_them(relation, expected):
    *cubes, ball = objects_of(
        world_of(("cube", 0.15, -0.05), ("cube", 0.27, 0.1), ("ball", 0.2, 0))
    )
    assert by_place(cubes, relation, [ball], CAMERA) == (cubes[expected],)
    assert by_place(cubes, relation, [], CAMERA) == ()


def test_a_tie_and_an_empty_side_pick_nothing():
    *cubes, ball = objects_of(
        world_of(("cube", 0.15, -0.05), ("cube", 0.15, 0.052), ("ball", 0.2, 0))
    )
    assert (
        by_place(cubes, "nearest", [ball], CAMERA) == by_place(cubes, "front", [ball], CAMERA) == ()
    )


@given(st.integers(0, 2**32))
def test_the_task_means_one_of_several_look_alikes(seed):
    layout, target, words = sample_look_alikes(np.random.default_rng(seed), "validation", None)
    twins = [item for item in layout.items if item.name == layout.items[target].name]
    assert len(twins) in (2, 3)
    (anchor,) = [
        item
        for item in layout.items[len(twins) :]
        if words.endswith((f"the {item.kind}", item.name))
    ]
    distances = [np.linalg.norm(np.subtract(item.position, anchor.position)) for item in twins]
    if "nearest" in words or "closest" in words:
        assert np.argmin(distances) == target
    if "left" in words:
        meant, other = layout.camera.pose.inverse().apply(
            np.array([twins[target].position, anchor.position])
        )
        assert meant[0] < other[0]


class PlaceEyes:
    """True poses for "put the cube nearest the ball in the bowl", whichever that now is."""

    def __init__(self, world, drop):
        self.world, self.drop = world, drop

    def look(self, instruction, since):
        if self.drop and Task("place", 0, 3).achieved(self.world):
            self.drop = False
            self.world.move_item(0, Pose(np.eye(3), np.array([0.17, -0.02, 0.018])))
        *cubes, ball, bowl = objects = objects_of(self.world)
        matches = {"cube": by_place(cubes, "nearest", [ball], CAMERA), "bowl": (bowl,)}
        return Scene(
            since,
            "base_link",
            objects,
            matches,
            intent=Intent(instruction, "put", "cube", "bowl", by_place=True),
        )


@pytest.mark.parametrize("drop", [False, True])
def test_the_skills_keep_to_the_chosen_one_when_the_words_come_to_fit_another(drop):
    world = world_of(
        ("cube", 0.17, 0.17), ("cube", 0.22, 0.1), ("ball", 0.1, 0.17), ("bowl", 0.2, -0.14)
    )
    outcome = roll_out(world, PlaceEyes(world, drop), "").outcome
    assert (outcome.code, Task("place", 0, 3).achieved(world)) == ("done", True)
    np.testing.assert_allclose(world.item(1).position, world.layout.items[1].position, atol=0.002)


def test_the_shipped_model_carries_out_a_relation(shipped):
    episode = sample_episode("relation", np.random.default_rng(100_000), "validation")
    world = World(episode.layout)
    roll_out(
        world, CameraSource(shipped, world.photograph, episode.layout.camera), episode.instruction
    )
    assert episode.task.achieved(world)
