"""What a method has fitted, stored with the fingerprint of the model that it was fitted for."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic_core import core_schema
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from spatio_perception.model.shipped import DEFAULT, TABLETOP, TABLETOP_FINGERPRINT
from spatio_robot import SpatioError
from spatio_robot.utils.storage import FORMAT_VERSION, atomic_path

SHIPPED = Path(__file__).parent / "fitted"
MAX_BYTES = 200_000_000


def shipped_path(module: str, weights: str) -> Path:
    """Return where the fit for the shipped weights of this name is, if there is one."""
    return SHIPPED / weights / f"{module}.safetensors"


@dataclass(frozen=True)
class Fit:
    module: str
    model: str | None  # None where it holds for any
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)

    suffix = ".safetensors"

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        """So that an option may be a ``Path | Fit``. Text is then always a path."""
        return core_schema.is_instance_schema(cls)

    @property
    def is_open(self) -> bool:
        """Whether its notes say that it is for an open-vocabulary model."""
        return bool(self.notes.get("open"))

    def save(self, path: Path) -> None:
        header = {"format_version": FORMAT_VERSION, "module": self.module, "model": self.model}
        arrays = {name: np.array(array, order="C") for name, array in self.arrays.items()}
        with atomic_path(path) as scratch:
            save_file(arrays, scratch, {"spatio": json.dumps({**header, "notes": self.notes})})

    @classmethod
    def load(cls, module: str, source: Path | Fit | None) -> Fit:
        """With no ``source``, return the one shipped for the default weights, or else for 0.2's."""
        if isinstance(source, Fit):
            return source
        path = source or shipped_path(module, DEFAULT)
        if not (source or path.is_file()):
            path = shipped_path(module, TABLETOP)
        advice = f"Run spatio modules fit {module}, and give its file as {module}:fit=FILE."
        if not path.is_file():
            raise SpatioError(f"There is no fit at {source or 'hand'}. {advice}")
        try:
            if path.stat().st_size > MAX_BYTES:
                raise ValueError
            with safe_open(path, "np") as file:
                header = json.loads(file.metadata()["spatio"])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            version, fit = (
                header["format_version"],
                cls(header["module"], header["model"], arrays, header["notes"]),
            )
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise SpatioError(f"{path} is damaged, or is not a fit. {advice}") from error
        if version != FORMAT_VERSION:
            raise SpatioError(f"{path} has format_version {version!r}. Upgrade Spatio.")
        if fit.module != module:
            raise SpatioError(f"{path} was fitted for {fit.module}, and not for {module}.")
        return fit

    def check(self, model: str) -> None:
        if self.model not in (None, model):
            raise SpatioError(
                f"{self.module} was fitted for the model {self.model}, and this is "
                f"{model or 'none'}. Fit it again: spatio modules fit {self.module}"
            )

    def restore(self, network: torch.nn.Module, prefix: str = "network") -> None:
        state = {
            name: torch.tensor(self.arrays[f"{prefix}.{name}"]) for name in network.state_dict()
        }
        network.load_state_dict(state)
        network.eval()


def weights_of(network: torch.nn.Module, prefix: str = "network") -> dict[str, np.ndarray]:
    return {
        f"{prefix}.{name}": value.cpu().numpy().copy()
        for name, value in network.state_dict().items()
    }


class Fitted:
    """A plug-in that rests on a fit. If it is given none, it uses the one shipped for the model in use.

    A subclass stores its options, calls this constructor, and builds the rest in ``take_up``.
    """

    def __init__(self, module: str, source: Path | Fit | None) -> None:
        self.fit, self._is_shipped = Fit.load(module, source), source is None
        self.open_vocabulary = self.fit.model != TABLETOP_FINGERPRINT
        self.note = ""  # what it last did, as words that follow its name
        self.take_up()

    def take_up(self) -> None:
        """Build whatever depends on ``self.fit``."""

    def check(self, model: str) -> None:
        if self._is_shipped and self.fit.model not in (None, model):
            weights = TABLETOP if model == TABLETOP_FINGERPRINT else DEFAULT
            path = shipped_path(self.fit.module, weights)
            if path.is_file() and (other := Fit.load(self.fit.module, path)).model == model:
                self.fit = other
                self.take_up()
        self.fit.check(model)
