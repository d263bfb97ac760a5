"""Fitting and measuring the sets of objects that a name may mean, on renders and on photographs."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
from spatio_perception import load_image
from spatio_perception.scene.serialization import scene_from_json, scene_to_json
from spatio_robot import SpatioError, load_camera
from spatio_sim.benchmarks.photo_lists import identity_of, read_photos
from spatio_sim.benchmarks.records import Record

from spatio_research.common.everyday_situations import unlikeness
from spatio_research.fits import Fit
from spatio_research.methods.class_similarity_conformal.names import Cases, cases_of, joined
from spatio_research.methods.class_similarity_conformal.plugin import NAME, Candidates, Variant
from spatio_research.study.rows import Row, first_against_rest
from spatio_research.study.study import Study

VARIANTS: dict[str, Variant] = {"MS-CS": "features", "MA-CS": "groups", "no penalty": "plain"}
_FOLDS = 5


class _Asked(NamedTuple):
    cases: Cases
    pictures: np.ndarray  # the number of each case's picture
    picked: np.ndarray  # without the module: its match's fit, or 0 if it is absent or ambiguous

    def only(self, chosen: np.ndarray) -> _Asked:
        return _Asked(self.cases.only(chosen), self.pictures[chosen], self.picked[chosen])


def _asked(records: list[Record]) -> _Asked:
    """Each record has a scene, its objects' ``unlikeness``, and the rows that each name ``meant``."""
    parts, pictures, picked = [], [], []
    for record in records:
        scene, meant = scene_from_json(record["scene"]), record["meant"]
        parts.append(cases_of(scene, record["unlikeness"], meant))
        pictures += [record["seed"]] * len(meant)
        for name in meant:
            best = scene.best(name)
            picked.append(best.confidence if best and name not in scene.ambiguous else 0)
    return _Asked(joined(parts), np.array(pictures), np.array(picked))


def _rendered(study: Study, split: str) -> _Asked:
    def meant(record: Record) -> dict[str, list[int]]:
        return {
            name: [
                row for row, own in enumerate(record["items"]) if item is not None and own == item
            ]
            for name, item in record["names"].items()
        }

    return _asked([{**one.record, "meant": meant(one.record)} for one in study.tables(split)])


def _photographed(study: Study, frames: Path) -> _Asked:
    """An object is right if its centre is in the phrase's box, as in ``spatio bench photos``."""
    photos = [one for one in read_photos(frames) if any(thing.phrase for thing in one.objects)]
    if len(photos) < _FOLDS:
        raise SpatioError(
            f"{frames} needs at least {_FOLDS} photographs whose objects have phrases."
        )

    def record(number: int) -> Record:
        photo = photos[number]
        boxes = {one.phrase: np.array(one.box) for one in photo.objects if one.phrase}
        camera = load_camera(photo.camera) if photo.camera else None
        seen = study.perceiver.perceive(
            load_image(photo.image), camera, find=[*boxes, *photo.absent]
        )
        pixels = np.reshape([one.pixel for one in seen.scene.objects], (-1, 2))
        meant = {
            name: np.flatnonzero(((box[:2] <= pixels) & (pixels <= box[2:])).all(1)).tolist()
            for name, box in boxes.items()
        }
        return {
            "scene": scene_to_json(seen.scene),
            "unlikeness": unlikeness(seen.instances).round(4).tolist(),
            "meant": {name: [] for name in photo.absent} | meant,
        }

    return _asked(study.records(f"photographs-{identity_of(photos)}", len(photos), record))


def _fit(model: str, training: _Asked, calibration: _Asked) -> Fit:
    arrays, counts = dict[str, np.ndarray](), {}
    for split, asked in (("training", training), ("calibration", calibration)):
        counts[split] = len(set(asked.pictures.tolist()))
        arrays |= {
            f"{split}.{name}": part if name == "right" else part.astype(np.float32)
            for name, part in asked.cases._asdict().items()
        }
    return Fit(NAME, model, arrays, {"open": True, "pictures": counts})


def fit_names(study: Study, frames: Path | None) -> Fit:
    calibration = _photographed(study, frames) if frames else _rendered(study, "calibration")
    return _fit(study.model, _rendered(study, "training"), calibration)


def _sets(fitted: Fit, alpha: float, test: _Asked) -> dict[str, np.ndarray]:
    return {
        name: Candidates(variant, alpha, fit=fitted).name_sets(test.cases)
        for name, variant in VARIANTS.items()
    }


def _rows(where: str, sets: dict[str, np.ndarray], test: _Asked, alpha: float) -> list[Row]:
    """The threshold is raised until it withholds as many of the picks as our sets do."""
    (probabilities, *_, right), picks = test.cases, test.picked > 0
    is_wrong = picks & ~right[np.arange(len(right)), probabilities.argmax(1)]
    asks = {name: picks & (own.sum(1) > 1) for name, own in sets.items()}
    order = np.argsort(np.argsort(np.where(picks, test.picked, np.inf), kind="stable"))
    asks["the threshold alone, asking as often"] = order < asks["MS-CS"].sum()
    asks["no module"] = np.zeros_like(picks)
    covered = {name: (own & right).any(1) for name, own in sets.items()}
    measures = (
        ("wrong picks", {name: is_wrong & ~own for name, own in asks.items()}, False),
        (f"coverage, of {100 - 100 * alpha:g} wanted", covered, True),
        ("asks", asks, False),
    )
    return [
        row
        for name, samples, higher in measures
        for row in first_against_rest(
            f"{where}: {name}", samples, "%", higher, groups=test.pictures
        )
    ]


def evaluate_names(study: Study, alpha: float, frames: Path | None) -> list[Row]:
    fitted, rendered = fit_names(study, None), _rendered(study, "test")
    rows = _rows("test tables", _sets(fitted, alpha, rendered), rendered, alpha)
    if frames is None:
        return rows
    photos, training = _photographed(study, frames), _rendered(study, "training")
    folded = {name: np.zeros_like(photos.cases.right) for name in VARIANTS}
    for held_out in (photos.pictures % _FOLDS == fold for fold in range(_FOLDS)):
        own = _fit(study.model, training, photos.only(~held_out))
        for name, sets in _sets(own, alpha, photos.only(held_out)).items():
            folded[name][held_out] = sets
    return [
        *_rows("photographs", _sets(fitted, alpha, photos), photos, alpha),
        *_rows("photographs, calibrated on the others", folded, photos, alpha),
        *rows,
    ]
