from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from spatio_perception import Scene, SceneObject
from spatio_perception.scene import tracking
from spatio_perception.scene.serialization import scene_from_json, scene_to_json
from spatio_perception.scene.tracking import ObjectTracker


def thing(x, y=0.0, looks=0, width=0.03):
    place = np.array([x, y, 0.015])
    return SceneObject(
        "object", "", 1.0, place, width, width, 0.0, np.zeros(2), appearance=np.eye(4)[looks]
    )


def ids(tracker, *things):
    return [one.id for one in tracker.update(things)]


@given(st.permutations(range(6)), st.integers(0, 99))
def test_ids_last_through_noise_and_any_order(order, seed):
    rng, tracker = np.random.default_rng(seed), ObjectTracker()
    first = ids(tracker, *(thing(0.05 * row, looks=row % 2) for row in range(6)))
    later = [thing(0.05 * row + rng.uniform(-0.005, 0.005), looks=row % 2) for row in order]
    assert ids(tracker, *later) == [first[row] for row in order]


def test_the_twin_that_was_moved_keeps_its_id_even_past_the_other():
    tracker = ObjectTracker()
    ids(tracker, thing(0.1), thing(0.2))
    assert ids(tracker, thing(0.2), thing(0.26)) == [1, 0]


def test_a_hidden_object_is_remembered_and_a_different_one_in_its_place_is_new():
    tracker = ObjectTracker()
    ids(tracker, thing(0.1))
    assert ids(tracker) == []
    assert ids(tracker, thing(0.1, looks=1), thing(0.3, width=0.09)) == [1, 2]
    assert ids(tracker, thing(0.1)) == [0]


def test_the_oldest_tracks_are_forgotten(monkeypatch):
    monkeypatch.setattr(tracking, "MAX_TRACKS", 2)
    tracker = ObjectTracker()
    assert [ids(tracker, thing(0.1, looks=looks)) for looks in (0, 1, 2, 1, 0)] == [
        [0],
        [1],
        [2],
        [1],
        [3],
    ]


def test_matches_get_the_ids_of_their_objects_and_keep_them_in_json():
    things = (thing(0.1), replace(thing(0.2), length=0.1, round=False))
    scene = Scene(
        0.0, "base_link", things, {"it": (replace(things[1], confidence=0.6),)}, ambiguous=("it",)
    )
    content = scene_to_json(ObjectTracker().identify(scene))
    content["intent"] = {
        "instruction": "",
        "verb": None,
        "object": None,
        "destination": None,
        "unknown": [],
        "new": 1,
    }
    read = scene_from_json(content)
    best = read.best("it")
    assert (best.id, best.length, best.round, read.ambiguous) == (1, 0.1, False, ("it",))
