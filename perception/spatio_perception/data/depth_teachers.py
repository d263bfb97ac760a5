"""Depth from Depth Anything V2, run here, or from the files that Depth Anything 3 exports."""

from __future__ import annotations

import zipfile
from pathlib import Path

import numpy as np
import torch
from spatio_robot import Camera, Pose, SpatioError

from spatio_perception.data.footage import Shot
from spatio_perception.data.labelling import Estimate
from spatio_perception.data.labels import DepthLabel
from spatio_perception.data.token_teacher import to_grid
from spatio_perception.model import hub

# The only size of V2 whose licence, Apache-2.0, allows commercial use.
DEFAULT_DEPTH_TEACHER = "depth-anything/Depth-Anything-V2-Small-hf"
MAX_EXPORT_BYTES = 8 << 30


class DepthAnything:
    """The Depth Anything V2 teacher.

    A relative checkpoint gives inverse depth, and a metric one gives metres.
    """

    def __init__(self, name: str, device: torch.device) -> None:
        from transformers import AutoImageProcessor, DepthAnythingForDepthEstimation

        if hub.read_config(name).get("model_type") != "depth_anything":
            raise SpatioError(f"{name} is not a Depth Anything model for transformers.")
        folder = hub.fetch(name)
        self._model = hub.load_frozen(
            DepthAnythingForDepthEstimation, folder, torch.float32, attention=None
        ).to(device)
        self._processor = hub.load_processor(AutoImageProcessor, folder)

    @torch.no_grad()
    def __call__(self, shot: Shot, image: np.ndarray) -> Estimate:
        model, features = self._model, []
        pixels = self._processor(
            images=image, input_data_format="channels_last", return_tensors="pt"
        ).pixel_values.to(model.device)
        with model.neck.register_forward_pre_hook(lambda _, inputs: features.append(inputs[0][-1])):
            values = model(pixels).predicted_depth[0].cpu().numpy()
        tokens = to_grid(features[0][0, 1:], pixels.shape[2] // model.config.patch_size)
        if model.config.depth_estimation_type == "metric":
            return Estimate(DepthLabel(np.where(values > 0, values, np.nan)), tokens)
        # Zero is the sky, or whatever else was cut off as too far.
        return Estimate(DepthLabel(np.where(values > 0, values, np.nan), "inverse"), tokens)


class DepthExport:
    """Depth Anything 3's ``results.npz``, in either of its ``npz`` and ``mini_npz`` formats."""

    def __init__(self, path: Path, metric: bool = False) -> None:
        self._path, self._metric = path, metric
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_EXPORT_BYTES:
                    raise ValueError(f"it unpacks to over {MAX_EXPORT_BYTES >> 30} GB")
            with np.load(path) as file:
                self._arrays = {name: file[name] for name in file}
            self.frames = self._check_shapes()
        except Exception as error:  # zipfile, zlib and NumPy share no base class
            raise SpatioError(f"{path} is not a whole Depth Anything 3 export: {error}.") from error

    def _check_shapes(self) -> int:
        if "depth" not in self._arrays or self._arrays["depth"].ndim != 3:
            raise ValueError('it has no "depth" of shape (frames, height, width)')
        frames, *size = self._arrays["depth"].shape
        shapes = {
            "conf": [size],
            "image": [[*size, 3]],
            "intrinsics": [[3, 3]],
            "extrinsics": [[3, 4], [4, 4]],
        }
        for name, allowed in shapes.items():
            if name in self._arrays and list(self._arrays[name].shape) not in [
                [frames, *shape] for shape in allowed
            ]:
                raise ValueError(f'"{name}" has the shape {self._arrays[name].shape}')
        return frames

    def image(self, number: int) -> np.ndarray:
        if "image" not in self._arrays:
            raise SpatioError(
                f"{self._path} holds no pictures. Give the pictures, with this as --depth-teacher."
            )
        return self._arrays["image"][number]

    def __call__(self, shot: Shot, image: np.ndarray) -> Estimate:
        own = {name: array[shot.number] for name, array in self._arrays.items() if array.ndim > 2}
        values = np.where(
            np.isfinite(own["depth"]) & (own["depth"] > 0), own["depth"], np.nan
        ).astype(np.float32)
        confidence = own["conf"].astype(np.float32) if "conf" in own else None
        camera = pose = None
        if "intrinsics" in own:
            (fx, _, cx), (_, fy, cy) = own["intrinsics"][:2].tolist()
            camera = Camera(values.shape[1], values.shape[0], fx, fy, cx, cy)
        if "extrinsics" in own:
            pose = Pose(
                own["extrinsics"][:3, :3].astype(float), own["extrinsics"][:3, 3].astype(float)
            ).inverse()
        return Estimate(
            DepthLabel(values, "metric" if self._metric else "relative", confidence),
            None,
            camera,
            pose,
        )
