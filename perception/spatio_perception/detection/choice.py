"""Choosing the observer that goes with a model."""

from __future__ import annotations

from spatio_robot import SpatioError

from spatio_perception.detection.detectors import DEFAULT_DETECTOR, Detectors
from spatio_perception.detection.naming import Namer
from spatio_perception.detection.observer import Observer
from spatio_perception.detection.open_observer import OpenObserver
from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.detection.tabletop.observer import TabletopObserver
from spatio_perception.model.open import OpenModel


def observer_for(model: OpenModel | TabletopModel, detector: str | None) -> Observer:
    if isinstance(model, TabletopModel):
        if detector is not None:
            raise SpatioError(
                "A closed-vocabulary model, such as the tabletop-0.2 that a learned policy or a module "
                "may call for, has its own detector. Leave out --detector."
            )
        return TabletopObserver(model)
    device, dtype = model.backbone.device, model.backbone.model.dtype
    detectors = Detectors(DEFAULT_DETECTOR if detector is None else detector, device, dtype)
    return OpenObserver(model, Namer(model), detectors)
