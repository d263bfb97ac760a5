"""A real camera's scenes, for a policy in this process."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np
from spatio_perception import Perceiver, Perception, Scene
from spatio_robot import Camera
from spatio_robot.drivers.so101.driver import SO101Arm
from spatio_robot.drivers.webcam import Picture, Webcam
from spatio_robot.drivers.wrist_webcam import WristWebcam

from spatio_policies.interfaces import LATENCY


class _ThreadedSource(ABC):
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
        self._perceiver, self.webcam, self.camera = perceiver.stream(), webcam, camera
        self._patience = patience
        self._worker = ThreadPoolExecutor(
            1, initializer=give_way_to_control if patience == 0 else None
        )
        self._pass: Future[Perception] | None = None
        self._taken = -np.inf

    @abstractmethod
    def picture(self, since: float) -> tuple[Picture, Camera] | None:
        """Return a picture taken at ``since`` or later, and the camera as it stood then, or None."""

    def look(self, instruction: str, since: float) -> Scene | None:
        if self._pass is None:
            if (taken := self.picture(since)) is None:
                return None
            (image, self._taken), camera = taken
            self._pass = self._worker.submit(
                self._perceiver.perceive,
                image,
                camera,
                instruction=instruction,
                stamp=self._taken,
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


class WebcamSource(_ThreadedSource):
    """A fixed camera, which can also watch while the arm moves."""

    def picture(self, since: float) -> tuple[Picture, Camera] | None:
        picture = self.webcam.poll()
        return (picture, self.camera) if picture.stamp >= since else None

    def glance(self, instruction: str) -> Scene | None:
        if self._pass:
            return self.look(instruction, self._taken)
        return self.look(instruction, self._taken + (1e-3 if self._patience == 0 else LATENCY))


class CarriedWebcamSource(_ThreadedSource):
    """A camera on the arm. It looks only while the arm is at rest, and so it has no ``glance``."""

    def __init__(
        self,
        arm: SO101Arm,
        perceiver: Perceiver,
        webcam: Webcam,
        camera: Camera,
        patience: float | None,
        features: Sequence[str] = (),
        on_look: Callable[[Perception], None] = lambda _: None,
    ) -> None:
        super().__init__(perceiver, webcam, camera, patience, features, on_look)
        self._kinematics, self._wrist = arm.kinematics, WristWebcam(webcam, arm)

    def picture(self, since: float) -> tuple[Picture, Camera] | None:
        if (taken := self._wrist.poll(since)) is None:
            return None
        picture, joints = taken
        return picture, self._kinematics.placed(self.camera, joints)
