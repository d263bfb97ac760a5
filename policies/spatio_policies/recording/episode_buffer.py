"""One episode while it is being recorded."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np
from spatio_robot import Arm, JointState

from spatio_policies.recording.columns import Columns, to_action

_SAMPLE_PERIOD = 30  # frames between those that the pictures' statistics rest on


class EpisodeBuffer:
    """Collects one episode's pictures, states and actions.

    The video is encoded on a thread of its own, so that control never waits for it.
    """

    def __init__(self, video: Path, columns: Columns) -> None:
        self.video = video
        self.states: list[np.ndarray] = []
        self.actions: list[np.ndarray] = []
        self.thumbnails: list[np.ndarray] = []
        self._container = av.open(str(video), "w", options={"movflags": "faststart"})
        options = {"crf": "17", "preset": "ultrafast", "g": "15", "threads": "1"}
        stream = self._container.add_stream("libx264", rate=columns.fps, options=options)
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = columns.image_size
        stream.pix_fmt = "yuv420p"
        self._stream, self._worker = stream, ThreadPoolExecutor(1)
        self._encoded: list[Future[None]] = []
        self._shown: tuple[np.ndarray, av.VideoFrame] | None = None

    def add(self, image: np.ndarray, state: np.ndarray, action: np.ndarray) -> None:
        """Append a frame. ``image`` is (H, W, 3) uint8 RGB, and must not be changed afterwards."""
        number = len(self.states)
        if number % _SAMPLE_PERIOD == 0:
            self.thumbnails.append(image[::8, ::8])
        self.states.append(np.array(state, np.float32))
        self.actions.append(np.array(action, np.float32))
        self._encoded.append(self._worker.submit(self._encode, image, number))

    def _encode(self, image: np.ndarray, number: int) -> None:
        if self._shown is None or self._shown[0] is not image:
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            self._shown = image, frame.reformat(format="yuv420p")
        self._shown[1].pts = number
        self._container.mux(self._stream.encode(self._shown[1]))

    def close(self) -> None:
        self._worker.shutdown()
        encoded, self._encoded = self._encoded, []
        with self._container:
            for frame in encoded:
                frame.result()
            if encoded:
                self._container.mux(self._stream.encode())


class RecordedArm:
    """Wraps an arm, and records each command with the reading and the picture before it."""

    def __init__(self, arm: Arm, picture: Callable[[], np.ndarray], take: EpisodeBuffer) -> None:
        self._arm, self._picture, self._take = arm, picture, take
        self._state = arm.read()

    def read(self) -> JointState:
        self._state = self._arm.read()
        return self._state

    def send(self, target: np.ndarray) -> None:
        self._take.add(self._picture(), self._state.positions, to_action(target))
        self._arm.send(target)
