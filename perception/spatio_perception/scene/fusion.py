"""One Scene from several views of a table that did not change between them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit, logit
from spatio_robot import SpatioError

from spatio_perception.geometry.boxes import side_of
from spatio_perception.scene.selection import with_phrases
from spatio_perception.scene.world import (
    BASE_FRAME,
    CUT_OFF,
    LOOK_ALIKE,
    RIVAL,
    Scene,
    SceneObject,
    closest,
)

_BLUR = 0.004  # radians by which a ray to an object may be off
# Times the error across a ray that the error along it is, from RGB and with a depth sensor.
_ALONG_BY_EYE, _ALONG_BY_SENSOR = 4.0, 2.0
_WORSE = 0.2  # in confidence, from which a view's mask is left out
_PART = 0.75  # times the size in another view, below which only a part was seen
_SURE = 0.6  # the confidence that a thing needs, if the first view did not show it
_LEGIBLE = 160.0  # pixels across, past which a name is read no better
_UNMATCHED = 0.25  # the fit of an object that a view lists among no matches, and does not rate
_SILENT = 0.2  # the weight of a view that sees nothing of a name, beside 1.2 for a sure one
_UNLIKE = 1.5  # the cost of each unit of cosine by which two sightings do not look alike
_RESTING = 0.005  # metres above the table
_MOST_POINTS = 1000


@dataclass(frozen=True, eq=False)
class _Sighting:
    thing: SceneObject
    scene: Scene

    @cached_property
    def eye(self) -> np.ndarray:
        """A scene with no camera counts as seen from above."""
        camera = self.scene.camera
        return camera.pose.translation if camera else self.thing.position + np.array([0, 0, 1])

    @cached_property
    def ray(self) -> np.ndarray:
        return self.thing.position - self.eye

    @cached_property
    def is_whole(self) -> bool:
        return self.scene.shows_whole(self.thing)

    @property
    def extent(self) -> float:
        return max(self.thing.length, self.thing.height)

    @property
    def bulk(self) -> float:
        """The diagonal of its box, in metres."""
        return float(np.linalg.norm(self.thing.size))

    @property
    def is_measured(self) -> bool:
        return self.scene.error < Scene.error

    @cached_property
    def precision(self) -> float:
        """The inverse variance, in metres, of its place across its ray."""
        return float((self.scene.error * self.extent + _BLUR * np.linalg.norm(self.ray)) ** -2)

    @cached_property
    def information(self) -> np.ndarray:
        """The (3, 3) inverse covariance of its centre."""
        along = np.outer(self.ray, self.ray) / (self.ray @ self.ray)
        stretch = _ALONG_BY_SENSOR if self.is_measured else _ALONG_BY_EYE
        return self.precision * (np.eye(3) - along + along / stretch**2)

    @property
    def steepness(self) -> float:
        """From 0 for a view from the side, which shows its height, to 1 for one from above."""
        return float(np.clip(self.ray[2] ** 2 / (self.ray @ self.ray), 0.02, 0.98))

    @property
    def is_credible(self) -> bool:
        """Whether it counts as an object, though no earlier view showed it."""
        return self.thing.confidence > _SURE or any(map(self.match, self.scene.matches))

    def match(self, name: str) -> SceneObject | None:
        return next(filter(self.thing.is_same, self.scene.matches.get(name, ())), None)

    def fit(self, name: str) -> float:
        match = self.match(name)
        return match.confidence if match else self.thing.fits.get(name, _UNMATCHED)

    @property
    def legibility(self) -> float:
        box = self.thing.box
        side = _LEGIBLE if box is None else side_of(box)
        is_tall = self.thing.height > self.thing.length  # From above, it shows only its lid.
        return min(side, _LEGIBLE) * (1 - self.steepness if is_tall else 1.0)


def fuse(scenes: Sequence[Scene]) -> Scene:
    """Match objects across base-frame scenes of one instruction, and pool their shapes and names.

    The result has the first scene's camera, so its boxes and masks are of that picture, and a thing
    that only other views show has none. It has the oldest stamp, and its ids are new.
    """
    first = scenes[0]
    if len(scenes) == 1:
        return first
    if any(scene.frame != BASE_FRAME for scene in scenes):
        raise SpatioError("Several cameras can be used together only if each one's pose is known.")
    groups = [[_Sighting(thing, first)] for thing in first.objects]
    for scene in scenes[1:]:
        _associate(groups, [_Sighting(thing, scene) for thing in scene.objects])
    plan = first.intent.plan if first.intent else None
    referents = plan.referents if plan else []
    wholes = {one.text: one for one in referents}
    names = [one.name for one in referents] or list(first.matches)
    objects = []
    for number, group in enumerate(groups):
        views = _fair_views(group)
        fits = {name: _pooled(views, name) for name in names}
        objects.append(replace(_merged(views, group[0], first), id=number, fits=fits))
    matches = {name: _matches(name, objects, groups) for name in names}
    definite = {one.name for one in referents if one.kind == "the" and not one.selectors}
    definite |= {name for scene in scenes for name in scene.ambiguous}
    fused = replace(
        first,
        stamp=min(scene.stamp for scene in scenes),
        objects=tuple(objects),
        matches=matches,
        obstacles=_unnamed(np.vstack([scene.obstacles for scene in scenes]), objects),
        aligned=all(scene.aligned for scene in scenes),
        familiar=all(scene.familiar for scene in scenes),
        ambiguous=tuple(n for n in matches if n in definite and len(closest(matches[n])) > 1),
        doubt=next((scene.doubt for scene in scenes if scene.doubt), ""),
    )
    return with_phrases(fused, wholes, first.camera)


def _associate(groups: list[list[_Sighting]], new: list[_Sighting]) -> None:
    """Add each sighting to the group of the object that it shows, or start one for it."""
    costs = np.reshape(
        [min(_cost(one, other) for other in group) for one in new for group in groups],
        (len(new), len(groups)),
    )
    pairs = zip(*linear_sum_assignment(costs.clip(max=2)), strict=True)
    paired = {row: column for row, column in pairs if costs[row, column] < 1}
    known = [one.thing for group in groups for one in group]
    for row, one in enumerate(new):
        if row in paired:
            groups[paired[row]].append(one)
        elif one.is_credible and not any(_overlap(one.thing, other) for other in known):
            groups.append([one])


def _cost(first: _Sighting, second: _Sighting) -> float:
    """Return a cost that is under 1 if the two may be one object."""
    apart = first.thing.position - second.thing.position
    distance = np.linalg.norm(apart)
    if not (first.is_measured and second.is_measured):
        # RGB errs along its rays, so what counts most is how nearly the two rays meet.
        normal = np.cross(first.ray, second.ray)
        miss = abs(apart @ normal) / max(np.linalg.norm(normal), 1e-9)
        distance = min(distance, miss + distance / 2)
    small, large = sorted((first.extent, second.extent))
    resized = np.log(large / max(small, 1e-6)) * (
        0.6 if first.is_whole and second.is_whole else 0.3
    )
    looks = first.thing.appearance, second.thing.appearance
    likeness = 1.0 if looks[0] is None or looks[1] is None else float(looks[0] @ looks[1])
    unlike = _UNLIKE * max(0.0, LOOK_ALIKE - likeness)
    return float(distance / (0.3 * (small + large) + 0.01) + resized + unlike)


def _overlap(thing: SceneObject, other: SceneObject) -> bool:
    """Return whether one is a part of the other, since two solids cannot be in one place."""
    small, large = sorted((thing, other), key=lambda one: one.length)
    is_level = large.underside < small.position[2] < large.top
    is_inside = large.hollow and large.covers(small.position, 0.6)
    return is_level and large.covers(small.position, 1.15) and not is_inside


def _fair_views(group: list[_Sighting]) -> list[_Sighting]:
    """Return the sightings that show about all of the thing, with a mask that is about as good."""
    best = max(one.thing.confidence for one in group)
    views = [one for one in group if one.thing.confidence >= best - _WORSE]
    largest = max(views, key=lambda one: one.bulk)
    # From above, a bottle shows its cap alone, though that stands as high as all of it.
    whole = [
        one
        for one in views
        if one.is_whole
        and one.bulk >= _PART * largest.bulk
        and one.thing.length >= _PART * largest.thing.length
    ]
    return whole or [largest]


def _merged(views: list[_Sighting], own: _Sighting, first: Scene) -> SceneObject:
    """``own`` is the thing's earliest sighting."""
    main = max(views, key=lambda one: one.precision * one.steepness)
    thing = _tightened(views, main) if len(views) > 1 else main.thing
    return replace(
        thing,
        kind=views[0].thing.kind,
        colour=views[0].thing.colour,
        confidence=max(one.thing.confidence for one in views),
        cues=thing.cues if main.is_whole else {**thing.cues, CUT_OFF: 1.0},
        appearance=own.thing.appearance,
        pixel=own.thing.pixel,
        box=own.thing.box if own.scene is first else None,
        mask=own.thing.mask if own.scene is first else None,
    )


def _tightened(views: list[_Sighting], main: _Sighting) -> SceneObject:
    """Return the object where its rays meet, with each side from the views that show it best."""
    centre = np.linalg.solve(
        np.sum([one.information for one in views], axis=0),
        np.sum([one.information @ one.thing.position for one in views], axis=0),
    )
    # What RGB gives is a size for each metre of distance.
    scales = [
        1.0 if one.is_measured else np.linalg.norm(centre - one.eye) / np.linalg.norm(one.ray)
        for one in views
    ]
    sizes = np.array([scale * one.thing.size for scale, one in zip(scales, views, strict=True)])
    weights = [one.precision * abs(np.array([0, 0, 1]) - one.steepness) for one in views]
    length, width, height = np.average(sizes, axis=0, weights=np.array(weights)).tolist()
    table = main.scene.table_height
    if centre[2] - height / 2 < table + _RESTING or all(
        one.thing.underside < table + _RESTING for one in views
    ):
        height = max(centre[2] + height / 2 - table, height / 2)
        centre[2] = table + height / 2
    thing, points = main.thing, main.thing.points
    measured = [one.thing.points for one in views if one.is_measured]
    if main.is_measured and points is not None:
        points = np.vstack([one for one in measured if one is not None])
        points = points[:: 1 + len(points) // _MOST_POINTS]
    elif points is not None:
        stretch = np.array([width / thing.width] * 2 + [height / thing.height])
        points = centre + (points - thing.position) * stretch
    side_on = max(views, key=lambda one: one.precision * (1 - one.steepness)).thing
    return replace(
        thing,
        position=centre,
        length=length,
        width=width,
        height=height,
        flat_top=side_on.flat_top,
        points=points,
        region=None if thing.region is None else thing.region + centre - thing.position,
    )


def _pooled(group: list[_Sighting], name: str) -> float:
    """Return the views' mean evidence for a name, in which a view counts by its pixels.

    One that fits counts for more than one that does not, since a label faces only one way.
    """
    fits = np.clip([one.fit(name) for one in group], 0.01, 0.99)
    weights = (fits + _SILENT) * [one.legibility + 1e-6 for one in group]
    return float(expit(np.average(logit(fits), weights=weights)))


def _matches(
    name: str, objects: list[SceneObject], groups: list[list[_Sighting]]
) -> tuple[SceneObject, ...]:
    found = []
    for thing, group in zip(objects, groups, strict=True):
        views = [match for one in group if (match := one.match(name))]
        # A module's doubt stands until some view of the thing rules it out.
        is_rival = len(views) == len(group) and any(one.cues.get(RIVAL) for one in views)
        if views and (is_rival or thing.fits[name] >= 0.5):
            said, cues = views[0], {**thing.cues, RIVAL: 1.0} if is_rival else thing.cues
            words = {"kind": said.kind, "colour": said.colour, "misfits": said.misfits}
            found.append(replace(thing, confidence=thing.fits[name], cues=cues, **words))  # type: ignore[arg-type]
    found.sort(key=lambda one: -one.confidence)
    return tuple(found) if found and found[0].confidence >= 0.5 else ()


def _unnamed(points: np.ndarray, objects: Sequence[SceneObject]) -> np.ndarray:
    """What one view could not name, another may have."""
    for thing in objects:
        points = points[~thing.holds(points)]
    return points
