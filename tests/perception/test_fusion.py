"""Fusing views. Each is made here from a true box, with the errors that a real one has."""

from dataclasses import replace

import numpy as np
import pytest
from spatio_perception import Scene, SceneObject
from spatio_perception.language.intents import intent_of
from spatio_perception.parsing.choice import default_parser
from spatio_perception.scene.fusion import fuse
from spatio_perception.scene.plans import Referent, Selector, Step, TaskPlan
from spatio_perception.scene.selection import select
from spatio_perception.scene.world import closest
from spatio_robot import Camera, Pose, SpatioError

NAME = "the tea"
INTENT = intent_of("lift the tea", TaskPlan((Step("lift", Referent(NAME, NAME)),)), [])
FRONT, ABOVE = (0.7, 0.0, 0.4), (0.12, 0.02, 0.25)


def box(x, y, side=0.04, height=0.04, underside=0.0, fit=0.1, pixels=80, **more):
    position, corners = (
        np.array([x, y, underside + height / 2]),
        100 + pixels * np.array([0, 0, 1, 1]),
    )
    own = {"fits": {NAME: fit}, "box": corners} | more
    return SceneObject("box", "", 0.9, position, side, height, 0.0, np.zeros(2), **own)


def view(eye, things, error=Scene.error):
    camera = Camera.from_field_of_view(640, 480, 1.0, Pose.looking_at(eye, [0.2, 0, 0]))
    things = tuple(replace(one, id=number) for number, one in enumerate(things))
    found = [replace(one, confidence=one.fits[NAME]) for one in things if one.fits[NAME] >= 0.5]
    matches = {NAME: tuple(sorted(found, key=lambda one: -one.confidence))}
    return Scene(0.0, "base_link", things, matches, intent=INTENT, camera=camera, error=error)


def misjudged(thing, eye, scale):
    """Return what looks the same from the eye, at so many times the distance."""
    position = eye + scale * (thing.position - eye)
    sizes = {side: scale * getattr(thing, side) for side in ("length", "width", "height")}
    return replace(thing, position=position, **sizes)


@pytest.mark.parametrize("seed", range(20))
def test_two_rays_mend_errors_of_distance_and_keep_twins_apart(seed):
    rng = np.random.default_rng(seed)
    truth = [box(0.2 + rng.uniform(-0.03, 0.03), y, underside=0.05) for y in (-0.08, 0.0, 0.08)]
    views = [
        view(eye, [misjudged(truth[n], np.array(eye), 1 + sign * 0.05) for n in rng.permutation(3)])
        for eye, sign in zip((FRONT, ABOVE), rng.choice([-1, 1], 2), strict=True)
    ]
    fused = sorted(fuse(views).objects, key=lambda one: one.position[1])
    assert len(fused) == 3
    for found, true in zip(fused, truth, strict=True):
        alone = min(np.linalg.norm(one.position - true.position) for one in views[0].objects)
        assert np.linalg.norm(found.position - true.position) < alone / 5
        assert found.size == pytest.approx(true.size, rel=0.02)


def test_a_close_view_names_what_a_far_one_could_not():
    far = view(FRONT, [box(0.2, 0, fit=0.35, pixels=30), box(0.2, 0.1, fit=0.55, pixels=30)])
    near = view(ABOVE, [box(0.2, 0.1, fit=0.1, pixels=200), box(0.2, 0, fit=0.9, pixels=200)])
    assert [one.position[1] for one in fuse([far, near]).matches[NAME]] == pytest.approx([0])


def test_a_twin_that_only_another_camera_sees_makes_the_name_ambiguous():
    tea, twin = box(0.2, 0, fit=0.9), box(0.2, 0.1, fit=0.88)
    fused = fuse([view(FRONT, [tea]), view(ABOVE, [tea, twin])])
    assert fused.ambiguous == (NAME,)
    assert [one.box is None for one in fused.objects] == [False, True]


def test_a_part_and_a_view_that_is_cut_off_change_no_shape():
    bottle = box(0.2, 0, 0.06, 0.15, fit=0.9)
    cap, half = box(0.2, 0, 0.03, 0.15), box(0.21, 0, 0.05, 0.15, box=np.array([0, 9, 99, 99]))
    for other in (cap, half):
        (found,) = fuse([view(FRONT, [bottle], 0.02), view(ABOVE, [other], 0.02)]).matches[NAME]
        assert (*found.position, *found.size) == pytest.approx((*bottle.position, *bottle.size))


def test_views_of_nothing_fuse_and_a_view_with_no_pose_is_refused():
    empty = view(FRONT, [])
    assert fuse([empty, empty]).matches == {NAME: ()}
    with pytest.raises(SpatioError, match="pose is known"):
        fuse([empty, replace(empty, frame="camera_optical_frame")])


@pytest.mark.parametrize(("looks", "count"), [([1.0, 0], 2), ([0.0, 1], 1)])
def test_a_small_lead_near_one_counts_only_between_things_that_look_different(looks, count):
    best = replace(box(0.2, 0, appearance=np.array([1.0, 0])), confidence=0.95)
    other = replace(box(0.2, 0.1, appearance=np.array(looks)), confidence=0.87)
    assert len(closest([best, other])) == count


@pytest.mark.parametrize(
    ("error", "elsewhere", "found"), [(0.02, False, 1), (0.02, True, 0), (Scene.error, False, 0)]
)
def test_a_thing_that_hides_its_support_is_on_it_only_by_a_sensors_word(error, elsewhere, found):
    scene = view(FRONT, [box(0.2, 0, underside=0.03, fit=0.9), box(0.2, 0.1, fit=0.9)], error)
    tin = [replace(box(0.3, -0.1), id=9)] * elsewhere
    scene = replace(scene, matches={**scene.matches, "the tin": tuple(tin)})
    on_tin = Referent("", NAME, 0, selectors=(Selector("on", (Referent("", "the tin", 1),)),))
    assert [one.id for one in select(on_tin, scene, scene.camera).things] == [0] * found


def test_a_support_that_plainly_is_something_else_is_not_taken_for_the_hidden_one():
    book = box(0.2, 0, 0.08, 0.02, mask=np.ones((4, 4), bool))
    scene = view(FRONT, [box(0.2, 0, underside=0.02, fit=0.9), book], 0.02)
    on_tin = Referent("", NAME, 0, selectors=(Selector("on", (Referent("", "the tin", 1),)),))
    assert select(on_tin, scene, scene.camera).things == ()


def test_the_tables_centre_picks_one_of_two_and_a_bare_middle_does_not():
    places = ((0.2, 0, 0.9), (0.2, 0.2, 0.9), (0.1, -0.2, 0.1), (0.3, -0.1, 0.1))
    scene = view(FRONT, [box(x, y, fit=fit) for x, y, fit in places])
    for phrase, ids in (("the tea from table center", [0]), ("the middle tea", [0, 1])):
        (step,) = default_parser().parse(f"pick up {phrase}").steps
        found = select(replace(step.object, name=NAME), scene, scene.camera)
        assert [one.id for one in found.things] == ids
