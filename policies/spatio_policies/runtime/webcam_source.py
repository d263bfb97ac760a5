"""A real camera's scenes, for a policy in this process."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np
from spatio_perception import Perceiver, Perception, Scene
from spatio_robot import Camera
from spatio_robot.drivers.webcam import Webcam

from spatio_policies.interfaces import LATENCY


class WebcamSource:
    """The model runs on a thread of its own, so that the arm is watched meanwhile.

    ``patience`` is how long a look may block. An emulator, whose time stands still, passes None.
    """

    def __init__(
        self,
        perceiver: Perceiver,
        webcam: Webcam,
        camera: Camera,
        patience: float | None,
        features: Sequence[str] = (),
        on_look: Callable[[Perception], None] = lambda _: None,
    ) -> None:
        from spatio_perception.model.speed import give_way_to_control

        self._features, self._on_look = features, on_look
        self._perceiver, self._webcam, self._camera = perceiver.stream(), webcam, camera
        self._patience = patience
        self._worker = ThreadPoolExecutor(
            1, initializer=give_way_to_control if patience == 0 else None
        )
        self._pass: Future[Perception] | None = None
        self._taken = -np.inf

    def glance(self, instruction: str) -> Scene | None:
        if self._pass:
            return self.look(instruction, self._taken)
        return self.look(instruction, self._taken + (1e-3 if self._patience == 0 else LATENCY))

    def look(self, instruction: str, since: float) -> Scene | None:
        if self._pass is None:
            image, stamp = self._webcam.poll()
            if stamp < since:
                return None
            self._taken = stamp
            self._pass = self._worker.submit(
                self._perceiver.perceive,
                image,
                self._camera,
                instruction=instruction,
                stamp=stamp,
                features=self._features,
            )
        if not wait([self._pass], self._patience).done:
            return None
        finished, self._pass = self._pass, None
        self._on_look(finished.result())
        scene = finished.result().scene
        # A pass may be left over from a look that was never waited for.
        return scene if scene.stamp >= since else None

    def close(self) -> None:
        self._worker.shutdown()
