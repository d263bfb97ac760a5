"""All of a real arm's cameras, as the eyes of a policy."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from spatio_perception import Perceiver, Perception
from spatio_robot import CONTROL_PERIOD, Camera
from spatio_robot.drivers.so101.driver import SO101Arm
from spatio_robot.drivers.webcam import Picture, Webcam

from spatio_policies.interfaces import CameraRig, Cameras
from spatio_policies.runtime.webcam_source import CarriedWebcamSource, WebcamSource


class Webcams:
    """The cameras are numbered from 0 with the fixed ones first, and ``on_look`` gets that number."""

    def __init__(
        self,
        perceiver: Perceiver,
        arm: SO101Arm,
        cameras: Sequence[tuple[Webcam, Camera]],
        patience: float | None,
        features: Sequence[str],
        on_look: Callable[[Perception, int], None],
    ) -> None:
        self._clock = arm.clock
        self.fixed: list[WebcamSource] = []
        self.carried: list[CarriedWebcamSource] = []
        for number, (webcam, camera) in enumerate(
            sorted(cameras, key=lambda one: bool(one[1].mount))
        ):
            camera.check_size(webcam.poll().image)

            def saw(seen: Perception, number: int = number) -> None:
                on_look(seen, number)

            if camera.mount:
                self.carried.append(
                    CarriedWebcamSource(arm, perceiver, webcam, camera, patience, features, saw)
                )
            else:
                self.fixed.append(WebcamSource(perceiver, webcam, camera, patience, features, saw))
        self._sources = [*self.fixed, *self.carried]
        is_plain = len(self.fixed) == 1 and not self.carried
        self.eyes: Cameras = self.fixed[0] if is_plain else CameraRig(self.fixed, self.carried)

    def poll(self) -> None:
        """Call it every control period. It raises if any camera is frozen."""
        for source in self._sources:
            source.webcam.poll()

    def capture(self) -> list[tuple[Picture, Camera]]:
        """Wait for a new picture from each camera, and return it with the camera as it stood then."""
        pictures = []
        for source in self._sources:
            asked = self._clock.now()
            while (taken := source.picture(asked)) is None:
                self._clock.sleep_until(self._clock.now() + CONTROL_PERIOD)
            pictures.append(taken)
        return pictures

    def close(self) -> None:
        for source in self._sources:
            source.close()
