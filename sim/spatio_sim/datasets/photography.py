"""What a real room and a real camera add to a flat render."""

from __future__ import annotations

import cv2
import numpy as np

from spatio_sim.rendering.renderer import Sensor


def photograph(rng: np.random.Generator, rgb: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Add shadows, uneven light and sensor flaws to a render, and return (H, W, 3) uint8 RGB.

    ``heights`` is each pixel's (H, W) metres above the table.
    """
    size, image = rgb.shape[1::-1], rgb.astype(np.float32)
    # Soft shadows gather on what is low and beside something higher.
    relief = heights.clip(0, 0.04).astype(np.float32)
    shift = np.array([[1, 0, rng.normal(0, 4)], [0, 1, rng.normal(2, 3)]])
    around = cv2.warpAffine(cv2.GaussianBlur(relief, (0, 0), rng.uniform(2, 9)), shift, size)
    shade = 1 - rng.uniform(0, 22) * (around - relief).clip(0, 0.025)
    # Light falls unevenly, and a polished table shows it as a sheen.
    uneven, sheen = (
        cv2.resize(rng.normal(0, 1, (3, 4)).astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
        for _ in range(2)
    )
    image *= (shade * np.exp(rng.uniform(0, 0.2) * uneven))[..., None]
    image += (35 * rng.random() ** 3 * sheen.clip(min=0))[..., None]
    grey = image.mean(2, keepdims=True)
    image = grey + rng.uniform(0.65, 1.2) * (image - grey)
    image *= (rng.uniform(95, 165) / max(float(grey.mean()), 10)) ** rng.uniform(0.2, 0.8)
    sensor = Sensor(rng.uniform(0.45, 1.1), 6 * rng.random() ** 2, rng.uniform(0.75, 1.3))
    exposed = sensor.expose(image.clip(0, 255).astype(np.uint8), rng)
    encoded = cv2.imencode(".jpg", exposed, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 98))])[
        1
    ]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
