"""From the command line's names for teachers to the teachers themselves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from spatio_robot import SpatioError

from spatio_perception.data.boxes import split_name
from spatio_perception.data.coco import CocoBoxes
from spatio_perception.data.depth_teachers import DEFAULT_DEPTH_TEACHER, DepthAnything, DepthExport
from spatio_perception.data.detector import Detector
from spatio_perception.data.footage import Footage, file_identity
from spatio_perception.data.labelling import Teachers
from spatio_perception.data.marks import MarkedBoxes, parse_mark
from spatio_perception.data.masks import MaskTeacher
from spatio_perception.data.token_teacher import DEFAULT_TOKEN_TEACHER, TokenTeacher
from spatio_perception.detection.pretrained import OWL_VIT
from spatio_perception.model.families import choose_device


@dataclass(frozen=True)
class TeacherChoice:
    depth: str | None = None  # a model, an export, or "none"
    metric: bool = False  # whether an export is in metres
    tokens: str | None = None  # a DINOv2. By default the depth teacher's features, if it has any.
    detector: str | None = None
    names: Sequence[str] = ()
    threshold: float | None = None
    coco: Path | None = None
    marks: Sequence[str] = ()
    containers: Sequence[str] = ()
    masks: str | None = None  # detectors joined by "+", which include SAM

    def __post_init__(self) -> None:
        if sum(map(bool, (self.detector or self.names, self.coco, self.marks))) > 1:
            raise SpatioError("Objects come from one place: a detector, a COCO file, or marks.")
        for name in self.containers:
            split_name(name)

    def load(self, footage: Footage | None, device: str) -> Teachers:
        """Load the chosen teachers.

        Files and marks are checked against ``footage``, and models can be loaded without it.
        """
        place, name = choose_device(device), self.depth or DEFAULT_DEPTH_TEACHER
        settings = asdict(self) | {"depth": name, "coco": self.coco and file_identity([self.coco])}
        if not self.masks:
            del settings["masks"]  # so that sets which were begun without it resume
        boxes: Any = None
        if self.coco and footage:
            boxes = CocoBoxes(self.coco, footage.names)
            if not any(boxes.lists(shot.name) for shot in footage.shots()):
                raise SpatioError(
                    f"{self.coco} lists none of these pictures. It goes with an image folder."
                )
        elif self.marks and footage:
            first = next(footage.shots()).image()
            boxes = MarkedBoxes(
                first, [parse_mark(mark, *first.shape[1::-1]) for mark in self.marks]
            )
        elif self.detector or self.names:
            boxes = Detector(self.detector or OWL_VIT, self.names, self.threshold, place)
        depth: DepthAnything | DepthExport | None = None
        if name.lower().endswith(".npz"):
            depth, settings["depth"] = (
                DepthExport(Path(name), self.metric),
                file_identity([Path(name)]),
            )
            if footage and depth.frames != footage.total:
                raise SpatioError(
                    f"{name} has {depth.frames} frames, and the footage {footage.total}. Export one for each."
                )
        elif name != "none":
            depth = DepthAnything(name, place)
        own_features = isinstance(depth, DepthAnything) and not self.tokens
        tokens = (
            None
            if own_features or self.masks
            else TokenTeacher(self.tokens or DEFAULT_TOKEN_TEACHER, place)
        )
        wanted = [name.partition("=")[0] for name in self.names]
        masks = MaskTeacher(self.masks, place) if self.masks else None
        return Teachers(depth, boxes, tokens, self.containers, settings, wanted, masks)
