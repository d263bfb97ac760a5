"""The skills among things of any shape, on real physics with true poses."""

from dataclasses import replace

import numpy as np
import pytest
from spatio_perception import Scene, SceneObject
from spatio_policies.grounding.parts import is_a_part
from spatio_robot import SO101
from spatio_sim.rollout import roll_out
from spatio_sim.scene_sources import OracleSource
from spatio_sim.tasks.judges import Task
from spatio_sim.world.catalogue import parse_items
from spatio_sim.world.layout import PAN_AXIS, Layout, sample_camera
from spatio_sim.world.world import World

PLACE = Task("place", 0, 1)


def world_of(names, places, **changes):
    """``places`` are bearings and radii from the base. ``changes`` apply to the last item."""
    rng = np.random.default_rng(0)
    *items, last = parse_items(rng, names)
    items.append(replace(last, **changes))
    spots = [
        PAN_AXIS + radius * np.array([np.cos(angle), np.sin(angle)]) for angle, radius in places
    ]
    placed = tuple(item.at(*spot) for item, spot in zip(items, spots, strict=True))
    return World(Layout(placed, SO101.home, sample_camera(rng), None))


@pytest.mark.parametrize("bearing", [-0.1, 0.1, 0.45])
def test_a_tall_object_that_has_a_name_is_never_knocked_over(bearing):
    world = world_of(
        "red cube, bowl, blue cylinder", [(0.8, 0.21), (-0.8, 0.21), (bearing, 0.21)], height=0.13
    )
    start = world.item_positions()[2].copy()
    outcome = roll_out(world, OracleSource(world, PLACE), "").outcome
    assert np.linalg.norm(world.item_positions()[2] - start) < 0.001
    assert (outcome.code, PLACE.achieved(world)) == ("done", True)


def test_an_object_that_is_walled_in_is_declined():
    world = world_of("red cube, soda can, soda can", [(0, 0.2), (0.3, 0.2), (-0.27, 0.2)])
    start = world.item_positions().copy()
    outcome = roll_out(world, OracleSource(world, Task("lift", 0, None)), "").outcome
    assert outcome.code == "blocked"
    np.testing.assert_allclose(world.item_positions(), start, atol=0.001)


@pytest.mark.parametrize(("name", "yaw"), [("banana", 0.3), ("screwdriver", 1.2), ("battery", 2.2)])
def test_a_long_object_is_gripped_across(name, yaw):
    world, task = world_of(name, [(0.2, 0.21)], yaw=yaw), Task("lift", 0, None)
    assert roll_out(world, OracleSource(world, task), "").outcome.code == "done"
    assert task.achieved(world)


def test_an_ambiguous_phrase_is_never_acted_on():
    class Unsure(OracleSource):
        def look(self, instruction, since):
            scene = super().look(instruction, since)
            return replace(scene, matches={"object": scene.objects}, ambiguous=("object",))

    world = world_of("red cube, red cube", [(0.4, 0.2), (-0.4, 0.2)])
    rollout = roll_out(world, Unsure(world, Task("lift", 0, None)), "")
    assert (rollout.outcome.code, rollout.moved) == ("ambiguous", None)


def test_the_arms_own_base_is_no_obstacle_when_a_detector_takes_it_for_an_object():
    class Fooled(OracleSource):
        def look(self, instruction, since):
            scene = super().look(instruction, since)
            base = replace(
                scene.objects[0],
                id=9,
                position=np.array([0.01, 0, 0.04]),
                width=0.09,
                length=0.12,
                height=0.08,
            )
            return replace(scene, objects=(*scene.objects, base))

    world, task = world_of("red cube", [(1.0, 0.18)]), Task("lift", 0, None)
    assert roll_out(world, Fooled(world, task), "").outcome.code == "done"


@pytest.mark.parametrize(("name", "is_part"), [("the red mug", True), ("a red thing", False)])
def test_what_touches_a_container_is_its_handle_only_if_they_share_a_noun(name, is_part):
    def seen(y, width, **more):
        position, box = np.array([0.2, y, 0.03]), np.array([0, 0, 9, 9])
        return SceneObject("", "", 0.9, position, width, 0.06, 0.0, np.zeros(2), box=box, **more)

    things = seen(0, 0.08, hollow=True), seen(0.052, 0.02)
    scene = Scene(0.0, "base_link", things, {name: things})
    assert [is_a_part(one, scene) for one in things] == [False, is_part]
