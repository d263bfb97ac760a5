"""Pictures of a MuJoCo model through any calibrated camera."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import mujoco
import numpy as np
from spatio_robot import Camera

from spatio_sim.rendering import opengl


class Renderer:
    """An offscreen renderer, which holds one model's graphics resources until ``close``."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._scene = mujoco.MjvScene(model, maxgeom=400)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SKYBOX] = False
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        opengl.make_current()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR

    def render(self, data: mujoco.MjData, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        """Return (H, W, 3) uint8 RGB, and (H, W) float32 metres along the optical axis."""
        opengl.make_current()
        width, height = camera.width, camera.height
        if width > self._context.offWidth or height > self._context.offHeight:
            size = max(width, self._context.offWidth), max(height, self._context.offHeight)
            mujoco.mjr_resizeOffscreen(*size, self._context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        near, far = self._aim(data, camera)
        viewport = mujoco.MjrRect(0, 0, width, height)
        rgb, buffer = np.empty((height, width, 3), np.uint8), np.empty((height, width), np.float32)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(rgb, buffer, viewport, self._context)
        depth = near * far / (near + buffer[::-1] * (far - near))
        return np.ascontiguousarray(rgb[::-1]), depth.astype(np.float32)

    def segment(self, data: mujoco.MjData, camera: Camera) -> np.ndarray:
        """Return the (H, W) id of the geom at each pixel, or -1 where there is none."""
        flags, flag = self._scene.flags, mujoco.mjtRndFlag
        before = flags.copy()
        flags[[flag.mjRND_SEGMENT.value, flag.mjRND_IDCOLOR.value]] = True
        flags[flag.mjRND_SHADOW] = False
        codes = self.render(data, camera)[0].astype(int) @ [1, 2**8, 2**16]
        flags[:] = before
        ids = np.full(self._scene.ngeom + 1, -1)
        for geom in self._scene.geoms[: self._scene.ngeom]:
            ids[geom.segid + 1] = geom.objid
        return ids[codes]

    def _aim(self, data: mujoco.MjData, camera: Camera) -> tuple[float, float]:
        """Fill the scene as seen by the camera, and return the clipping distances."""
        pose = camera.pose
        forward = pose.rotation[:, 2]
        # The headlight follows this free camera, so it has to point the same way.
        view = mujoco.MjvCamera()
        view.distance, view.lookat = 1.0, pose.translation + forward
        view.azimuth = np.degrees(np.arctan2(forward[1], forward[0]))
        view.elevation = np.degrees(np.arcsin(forward[2]))
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, data, mujoco.MjvOption(), None, view, everything, self._scene
        )
        for eye in self._scene.camera:
            near = eye.frustum_near
            eye.pos, eye.forward, eye.up = pose.translation, forward, -pose.rotation[:, 1]
            eye.frustum_top = near * (camera.cy + 0.5) / camera.fy
            eye.frustum_bottom = -near * (camera.height - 0.5 - camera.cy) / camera.fy
            eye.frustum_center = near * ((camera.width - 1) / 2 - camera.cx) / camera.fx
            eye.frustum_width = near * camera.width / 2 / camera.fx
        return eye.frustum_near, eye.frustum_far

    def close(self) -> None:
        opengl.make_current()
        self._context.free()


@dataclass(frozen=True)
class Sensor:
    """A camera's flaws: blur in pixels, noise in grey levels, and its tone curve."""

    blur: float = 0.5
    noise: float = 0.0
    gamma: float = 1.0

    @classmethod
    def sample(cls, rng: np.random.Generator) -> Sensor:
        return cls(rng.uniform(0.3, 1.2), rng.uniform(0, 7), rng.uniform(0.8, 1.2))

    def expose(self, rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        tones = (255 * np.linspace(0, 1, 256) ** self.gamma).astype(np.float32)
        image: np.ndarray = cv2.GaussianBlur(cv2.LUT(rgb, tones), (0, 0), self.blur)
        image += self.noise * rng.standard_normal(image.shape, dtype=np.float32)
        return image.round().clip(0, 255).astype(np.uint8)


def sense_depth(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return (H, W) true metres as a stereo depth camera gives them, with NaN along depth edges.

    The noise is in blotches, and has a deviation of 1 mm at half a metre and 4 mm at one metre.
    """
    height, width = depth.shape
    blotches = rng.standard_normal((height // 4, width // 4), dtype=np.float32)
    noise = cv2.resize(blotches, (width, height), interpolation=cv2.INTER_NEAREST)
    at_edge = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0.03 * depth
    return np.where(at_edge, np.nan, (depth + 0.004 * depth**2 * noise).round(3)).astype(np.float32)
