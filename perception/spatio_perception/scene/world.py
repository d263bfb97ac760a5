"""What the robot knows about its table at one instant."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from spatio_robot import Camera

from spatio_perception.geometry.solids import covers
from spatio_perception.scene.plans import TaskPlan

_SQUARE = 1.05  # a footprint this nearly square counts as its disc, so that its yaw does not matter
_EDGE = 0.01  # the share of a picture's side, within which an object may go on past it
CUT_OFF = "cut_off"  # a cue of a fused object that has no box, and that no view showed whole
RIVAL = "rival"  # a cue of a match that a module could not rule out
CLOSE = 0.1  # two matches whose confidences differ by less fit about as well
_OUTDONE = 2.0  # times the best match's doubt
LOOK_ALIKE = 0.85  # the cosine between two appearances
BASE_FRAME, OPTICAL_FRAME = "base_link", "camera_optical_frame"


@dataclass(frozen=True, eq=False)
class SceneObject:
    """A thing in an upright box. Metres and radians, in the scene's frame."""

    kind: str
    colour: str
    confidence: float  # that it is there and, as a match, that it fits the phrase
    position: np.ndarray  # (3,) its centre
    width: float  # the shorter side of its footprint
    height: float
    yaw: float  # of its length, about the vertical; it means nothing for round things
    pixel: np.ndarray  # (2,) u and v of its centre in the undistorted image
    hollow: bool = False  # whether things go into it, and not on top of it
    cues: Mapping[str, float] = field(default_factory=dict)  # signs of how well it was seen
    # These come from uncertainty modules: (N, 3) points round where its centre may be, the labels
    # that it may have, and those of them that would not fit the phrase that it is a match for.
    region: np.ndarray | None = None
    candidates: tuple[str, ...] = ()
    misfits: tuple[str, ...] = ()
    id: int | None = None  # the same in one camera's successive scenes
    length: float = 0.0  # the longer side of its footprint; by default its width
    # Whether its footprint is a disc, and whether things stay on top of it.
    # By default a "cube" alone is not round, and a "ball" alone has no flat top.
    round: bool | None = None
    flat_top: bool | None = None
    box: np.ndarray | None = None  # (4,) left, top, right and bottom, in whole undistorted pixels
    mask: np.ndarray | None = None  # (h, w) booleans, stretched over the box
    points: np.ndarray | None = None  # (N, 3) on the surface that the camera sees
    appearance: np.ndarray | None = None  # a unit vector that changes little when it is moved
    # How well it fits each name that was asked for, from 0 to 1, whether it is a match or not.
    fits: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "length", max(self.length, self.width))
        if self.round is None:
            object.__setattr__(self, "round", self.kind != "cube")
        if self.flat_top is None:
            object.__setattr__(self, "flat_top", self.kind != "ball")

    @property
    def size(self) -> np.ndarray:
        """(3,) its length, width and height."""
        return np.array([self.length, self.width, self.height])

    @property
    def label(self) -> str:
        return f"{self.colour} {self.kind}".strip()

    @property
    def may_be_other(self) -> bool:
        """Whether a module thinks that this match may be nothing of the name at all."""
        return bool(self.misfits and not self.candidates)

    @property
    def top(self) -> float:
        return float(self.position[2] + self.height / 2)

    @property
    def underside(self) -> float:
        return float(self.position[2] - self.height / 2)

    def is_same(self, other: SceneObject) -> bool:
        """Return whether the two are one object. Without ids, they must be in exactly one place."""
        if self.id is None or other.id is None:
            return np.array_equal(self.position, other.position)
        return self.id == other.id

    def covers(self, point: np.ndarray, scale: float = 1.0) -> bool:
        """Return whether a point lies over or under its footprint, grown by ``scale``."""
        is_disc = bool(self.round) or self.length < _SQUARE * self.width
        return bool(covers(self.position, scale * self.size, self.yaw, is_disc, point))

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Return whether each of (N, 3) points is within about 2 cm of its box, or under it."""
        grown = self.size + 0.03
        over = covers(self.position, grown, self.yaw, bool(self.round), points)
        return over & (points[:, 2] <= self.top + 0.02)

    def distance_to(self, point: np.ndarray) -> float:
        """Across the table, from its centre."""
        return float(np.linalg.norm(self.position[:2] - point[:2]))


@dataclass(frozen=True)
class Intent:
    """An instruction as understood. The phrases are keys of ``Scene.matches``.

    ``plan`` has all of it. The other fields describe only a lift, or puts in or on something.
    """

    instruction: str
    verb: str | None  # "lift", "put" or "sort"; None for anything else, or if the model is unsure
    object: str | None
    destination: str | None
    unknown: tuple[str, ...] = ()  # the phrases with words that the weights do not know
    by_place: bool = False  # whether a phrase tells look-alikes apart by where they are
    steps: tuple[Intent, ...] = ()  # with the verb "sort": its clauses, each a "put"
    plan: TaskPlan | None = None

    @property
    def phrases(self) -> tuple[str, ...]:
        own = tuple(filter(None, (self.object, self.destination)))
        own += tuple(referent.name for referent in self.plan.referents) if self.plan else ()
        return own + tuple(phrase for step in self.steps for phrase in step.phrases)


@dataclass(frozen=True, eq=False)
class Scene:
    """In the arm's base frame if the camera's pose is known, and else in the optical frame."""

    stamp: float  # when the image was taken, in seconds
    frame: str
    objects: tuple[SceneObject, ...]  # everything recognised
    matches: Mapping[str, tuple[SceneObject, ...]]  # for each phrase asked about, best first
    # (N, 3) points that stand above the table and belong to none of the objects, the arm included.
    obstacles: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    intent: Intent | None = None
    table_height: float = 0.0
    aligned: bool = True  # whether the depth was made metric, by the table or by a sensor
    familiar: bool = True  # whether this picture's geometry can be trusted
    features: Mapping[str, np.ndarray] = field(default_factory=dict)  # those that were asked for
    model: str = ""  # the fingerprint of the weights that saw it
    ambiguous: tuple[str, ...] = ()  # the phrases that ask for one thing, and fit several as well
    doubt: str = ""  # why it is not familiar, as a sentence
    camera: Camera | None = None  # that took the picture, if its pose is known
    arm_mask: np.ndarray | None = None  # (h, w) booleans over the picture, where an arm is seen
    error: float = 0.05  # the share of its size by which an object's box may be off
    notes: Mapping[str, str] = field(default_factory=dict)  # what each module did, by its name

    def shows_whole(self, thing: SceneObject) -> bool:
        """Return False if the edge of the picture cuts the thing off."""
        if thing.box is None or self.camera is None:
            return not thing.cues.get(CUT_OFF)
        shares = thing.box / np.tile([self.camera.width, self.camera.height], 2)
        return bool(shares.min() > _EDGE and shares.max() < 1 - _EDGE)

    def best(self, phrase: str) -> SceneObject | None:
        """The best match for a phrase that was asked about, or None if it is absent."""
        return next(iter(self.matches[phrase]), None)


def closest(matches: Sequence[SceneObject]) -> tuple[SceneObject, ...]:
    """Return those that fit about as well as the first, which is the best."""
    return tuple(thing for thing in matches if is_rival(thing, matches[0]))


def is_rival(thing: SceneObject, best: SceneObject) -> bool:
    """Return whether a match fits about as well as the best one.

    Near 1 a small lead is much evidence, so there it counts, unless the two look alike.
    """
    if thing.cues.get(RIVAL):
        return True
    if thing.confidence <= best.confidence - CLOSE:
        return False
    if thing.appearance is None or best.appearance is None:
        return True
    is_outdone = 1 - thing.confidence > _OUTDONE * (1 - best.confidence)
    return not is_outdone or float(thing.appearance @ best.appearance) >= LOOK_ALIKE
