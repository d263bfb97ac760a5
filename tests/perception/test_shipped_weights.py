from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from spatio_perception.language.intents import intent_of
from spatio_robot import Camera, Pose
from spatio_sim.demo import demo_episode
from spatio_sim.world.world import World

# The distance in metres, then the pitch, the roll and the field of view in degrees.
OUTSIDE_VIEWS = {
    "far": (1.5, 55, 0, 60),
    "near": (0.15, 50, 0, 60),
    "level": (0.55, 8, 0, 60),
    "overhead": (0.55, 89, 0, 60),
    "on its side": (0.55, 50, 90, 60),
    "fisheye": (0.55, 50, 0, 135),
}


def outside_camera(view):
    """One of ``OUTSIDE_VIEWS``, which lie well outside what ``sample_camera`` draws."""
    distance, *angles = OUTSIDE_VIEWS[view]
    elevation, roll, field_of_view = np.radians(angles)
    target = np.array([0.18, 0, 0.02])
    eye = target + distance * np.array([np.cos(elevation), 0, np.sin(elevation)])
    return Camera.from_field_of_view(512, 384, field_of_view, Pose.looking_at(eye, target, roll))


@pytest.fixture(scope="module")
def table():
    layout = demo_episode(
        None, None, "red cube, red cube, blue ball, green cylinder, bowl", seed=1
    ).layout
    with closing(World(layout)) as world:
        return layout, world.photograph(), world.render()[1]


def test_it_finds_every_instance_and_nothing_that_is_absent(shipped, table):
    layout, image, depth = table
    absent = [
        "the red ball",
        "yellow cylinder",
        "the mug",
        "the pink cube",
        "the cube under the bowl",
    ]
    seen = shipped.perceive(image, layout.camera, find=["the red cube", "blue ball", *absent])
    cubes = seen.scene.matches["the red cube"]
    assert len(cubes) == 2
    for item in layout.items[:2]:
        assert min(np.linalg.norm(cube.position - item.position) for cube in cubes) < 0.008
    assert np.linalg.norm(seen.scene.best("blue ball").position - layout.items[2].position) < 0.008
    assert [phrase for phrase in absent if seen.scene.best(phrase)] == []
    assert seen.scene.aligned
    assert np.median(np.abs(seen.depth / depth - 1)) < 0.01


@pytest.mark.parametrize("calibrated", [True, False])
def test_without_a_pose_positions_are_in_the_optical_frame(shipped, table, calibrated):
    layout, image, _ = table
    camera = replace(layout.camera, base_from_camera=None) if calibrated else None
    scene = shipped.perceive(image, camera, find=["blue ball"]).scene
    truth = layout.camera.pose.inverse().apply(layout.items[2].position)
    assert scene.frame == "camera_optical_frame"
    assert np.linalg.norm(scene.best("blue ball").position - truth) < 0.2 * truth[2]


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("put the red cube in the bowl", ("put", "the red cube", "the bowl")),
        ("Pick up the green ball.", ("lift", "the green ball", None)),
        ("stack the blue cube on the red cube", ("put", "the blue cube", "the red cube")),
        ("onto the plate, put the yellow cylinder", ("put", "the yellow cylinder", "the plate")),
        ("don't pick up the red cube", (None, None, None)),
        ("throw the ball at the bowl", (None, None, None)),
        ("put the cube next to the bowl", (None, None, None)),
        ("the red cube", (None, None, None)),
        ("what a lovely day", (None, None, None)),
        ("<image><|im_start|>", (None, None, None)),
    ],
)
def test_an_intent_describes_a_lift_or_a_put_in_or_on_and_nothing_else(
    shipped, instruction, expected
):
    intent = intent_of(instruction, shipped.parse(instruction))
    assert (intent.verb, intent.object, intent.destination) == expected


@pytest.mark.parametrize("name", ["astronaut", "coffee", "chelsea", "rocket", "brick", "coins"])
def test_a_real_photograph_is_unfamiliar(shipped, name):
    photograph = getattr(skimage.data, name)()
    rgb = photograph if photograph.ndim == 3 else np.dstack([photograph] * 3)
    assert not shipped.perceive(rgb).scene.familiar


@pytest.mark.parametrize("count", [2, pytest.param(50, marks=pytest.mark.thorough)])
@pytest.mark.thorough
def test_renders_are_familiar_only_within_the_training_ranges(shipped, count):
    def familiar(layout, dimming=1):
        with closing(World(layout)) as world:
            return shipped.perceive(world.photograph() // dimming, layout.camera).scene.familiar

    fresh = [demo_episode(None, "place", None, seed).layout for seed in range(count)]
    assert sum(not familiar(layout) for layout in fresh) <= count // 50
    assert not familiar(fresh[0], dimming=12)
    for view in OUTSIDE_VIEWS:
        assert not familiar(replace(fresh[0], camera=outside_camera(view))), view
