"""Finding every object in a picture, with its mask and its box in metres, and the picture's depth."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from spatio_robot import Camera, Pose

from spatio_perception.detection.changes import boxes_of, has_come, with_newcomers
from spatio_perception.detection.detectors import Detections, Detectors
from spatio_perception.detection.masks import Segment, join_parts, resolve, segment_of
from spatio_perception.detection.stacks import unstacked
from spatio_perception.geometry import trust
from spatio_perception.geometry.plane import Plane, fit_plane
from spatio_perception.geometry.solids import Solid, level_points, measured, settle, stand
from spatio_perception.geometry.windows import Window
from spatio_perception.model.heads.dense import Maps
from spatio_perception.model.open import OpenModel, propose_boxes
from spatio_perception.model.spatiolm import States
from spatio_perception.scene.segmentation import ARM, TABLE

MAX_OBJECTS = 128
_PROPOSED, _KEPT = 0.2, 0.35  # the least scores of a box, and of the mask in it
_POOR = 0.05  # the score below which the refiner has no faith in a mask
_AT_ONCE = 32
_LARGE = 30  # pixels across


@dataclass(frozen=True, eq=False)
class Findings:
    """The maps have the picture's size. The solids and their points are in the table frame."""

    camera: Camera
    table_from_camera: Pose
    depth: np.ndarray
    raw_depth: np.ndarray  # from RGB alone, before the table is levelled
    confidence: np.ndarray
    segments: list[Segment]
    solids: list[Solid]
    points: list[np.ndarray]
    checks: list[trust.Check]
    maps: Maps
    arm: np.ndarray  # the chance that each pixel shows an arm


def find_objects(
    model: OpenModel,
    states: States,
    image: np.ndarray,
    camera: Camera | None,
    sensor: np.ndarray | None,
    detectors: Detectors,
    others: Detections,
    arrivals: np.ndarray | None = None,
) -> Findings:
    """``camera`` and ``sensor`` have the picture's size. ``others`` are other detectors' boxes.

    ``arrivals`` is (H, W) booleans, where something has come since an earlier picture.
    """
    size = image.shape[1], image.shape[0]
    features, view = model.survey(states, image, camera)
    camera = camera or view.camera(*size)
    calibrated, rays = Plane.of(camera), camera.ray_grid()
    plane = calibrated or view.plane()
    maps = model.maps(features, image, camera, plane)
    classes = cv2.resize(maps.classes.softmax(0).permute(1, 2, 0).cpu().numpy(), size)
    on_table = classes[..., TABLE] > 0.5
    sample = np.s_[::4, ::4]
    sensed = (
        None
        if sensor is None
        else fit_plane(rays[sample][on_table[sample]], sensor[sample][on_table[sample]])
    )
    if sensed and not calibrated:
        plane, maps = sensed, model.maps(features, image, camera, sensed)
    # A camera on the arm comes too near for the table's slant and distance to be judged by eye.
    by_eye = camera.mount is None or not calibrated
    checks = [
        trust.check_table(float(on_table.mean())),
        *[trust.check_perspective(view.ups.cpu().numpy(), view.plane())] * by_eye,
        *trust.check_picture(image),
    ]
    if calibrated and (by_eye or sensed):
        checks += trust.check_calibration(calibrated, sensed or view.plane(), sensed is not None)

    if sensor is not None and sensed and calibrated:
        # Heights count from the table, so a sensor's own small errors of scale and tilt come out.
        sensor = (
            sensor * (calibrated.depth_along(rays) / sensed.depth_along(rays)).clip(0.9, 1.1)
        ).astype(np.float32)
    segments = _segments(model, maps, image, camera, plane, detectors, others, classes, arrivals)
    checks.append(trust.check_count(len(segments), MAX_OBJECTS))
    del segments[MAX_OBJECTS:]
    pose = plane.table_from_camera()
    solids = settle([one.window for one in segments], [one.said for one in segments], pose)
    raw = cv2.resize(maps.log_depth.exp().cpu().numpy(), size)
    depth = np.where(on_table, plane.depth_along(rays), raw).astype(np.float32)
    for segment, solid in zip(segments, solids, strict=True):
        own = _surface_depth(segment, solid, pose, rays[segment.region])
        # The dense head sees a large object about as well as the refiner, and errs in other ways.
        share = 0.5 * np.clip(np.sqrt(segment.mask.sum()) / _LARGE - 1, 0, 1)
        own += share * (raw[segment.region] - own)
        np.copyto(depth[segment.region], own, where=segment.mask)
    if sensor is not None:
        segments, solids = _measured(segments, solids, sensor, rays, pose)
        depth = np.where(np.isfinite(sensor), sensor, depth)
    points = [_points(segment, depth, rays, pose) for segment in segments]
    confidence = cv2.resize((1 - 1 / maps.confidence).cpu().numpy(), size)
    return Findings(
        camera,
        pose,
        depth,
        raw,
        confidence,
        segments,
        solids,
        points,
        checks,
        maps,
        classes[..., ARM],
    )


def _measured(
    segments: list[Segment], guesses: list[Solid], sensor: np.ndarray, rays: np.ndarray, pose: Pose
) -> tuple[list[Segment], list[Solid]]:
    """Return the objects, each with its box as a depth sensor has it."""

    def fitted(guess: Solid, segment: Segment) -> Solid:
        return measured(guess, _points(segment, sensor, rays, pose), pose.translation)

    cloud, found, solids = pose.apply(rays * sensor[..., None]), [], []
    for segment, guess in zip(segments, guesses, strict=True):
        whole = fitted(guess, segment)
        parts = unstacked(segment, whole, cloud[segment.region])
        found += parts
        solids += [whole if part is segment else fitted(whole, part) for part in parts]
    return found, stand(solids, level_points(cloud[::2, ::2]))


def _segments(
    model: OpenModel,
    maps: Maps,
    image: np.ndarray,
    camera: Camera,
    plane: Plane,
    detectors: Detectors,
    others: Detections,
    classes: np.ndarray,
    arrivals: np.ndarray | None,
) -> list[Segment]:
    own, _ = propose_boxes(maps, _PROPOSED, 2 * MAX_OBJECTS * detectors.uses_own)
    new = np.empty((0, 4)) if arrivals is None else boxes_of(arrivals, classes[..., ARM] > 0.5)
    boxes, segmenter = np.vstack([own, others.boxes, new]), detectors.segmenter
    windows = [Window.around(box, camera, plane) for box in boxes]
    masks = segmenter.segment(image, boxes) if segmenter and len(boxes) else [None] * len(boxes)
    rows: list[dict[str, np.ndarray]] = []
    for start in range(0, len(windows), _AT_ONCE):
        refined = model.refine(maps, image, windows[start : start + _AT_ONCE], plane)
        fields = [values.cpu().numpy() for values in refined]
        rows += [dict(zip(refined._fields, row, strict=True)) for row in zip(*fields, strict=True)]
    segments = [segment_of(*found) for found in zip(windows, rows, masks, strict=True)]
    if arrivals is not None:
        # A patch that is only a moved shadow would otherwise join the things round it.
        start = len(boxes) - len(new)
        segments[start:] = [one for one in segments[start:] if one and has_come(one, arrivals)]
    # The refiner's score is for its own masks, so SAM's are taken in the order of their boxes.
    ranked = [one for one in segments if one and (segmenter or one.score > _KEPT)]
    if not segmenter:
        ranked.sort(key=lambda one: -one.score)
    ranked = [one for one in ranked if _arm_share(one, classes) < 0.5]
    kept = resolve(ranked, image.shape)
    if arrivals is not None:
        kept = with_newcomers(kept, ranked, arrivals)
    wholes = zip(segments[len(own) :], others.scores.tolist(), strict=False)
    return join_parts(
        kept, [(one, score) for one, score in wholes if one and _is_off_arm(one, classes)]
    )


def _is_off_arm(segment: Segment, classes: np.ndarray) -> bool:
    """A poor mask that is partly on the arm is of the arm, and would swallow what stands before it."""
    return _arm_share(segment, classes) < (0.8 if segment.score > _POOR else 0.25)


def _arm_share(segment: Segment, classes: np.ndarray) -> float:
    return float(classes[segment.region][segment.mask, ARM].mean())


def _surface_depth(
    segment: Segment, solid: Solid, table_from_camera: Pose, rays: np.ndarray
) -> np.ndarray:
    """Return the depth over the segment's box: the refiner's relief, round the solid's centre."""
    window = segment.window
    distance = table_from_camera.inverse().apply(solid.centre) @ window.axes[:, 2]
    relief = window.paste(segment.said["relief"], segment.box.tolist())
    return distance * (1 + relief * window.span).clip(min=0.1) / (rays @ window.axes[:, 2])


def _points(
    segment: Segment, depth: np.ndarray, rays: np.ndarray, table_from_camera: Pose
) -> np.ndarray:
    """Return the (N, 3) points under a mask, without those that belong to what lies behind it."""
    inner = (
        cv2.erode(np.pad(segment.mask, 1).astype(np.uint8), np.ones((3, 3), np.uint8))[1:-1, 1:-1]
        > 0
    )
    own = depth[segment.region]
    inner &= np.isfinite(own)
    depths = own[inner]
    if len(depths):
        low, high = np.percentile(depths, [15, 85])
        reach = 0.01 + 0.7 * (high - low)
        inner[inner] = (depths > low - reach) & (depths < high + reach)
    return table_from_camera.apply(rays[segment.region][inner] * own[inner, None])
