"""Asking the person at the arm to handle the calibration's sheets, or to demonstrate."""

from __future__ import annotations

import select
import sys
import termios
import time
from collections.abc import Callable

import numpy as np
from spatio_robot import SpatioError

from spatio_cli.common.output import say


class TerminalOperator:
    def __init__(self) -> None:
        self._told = False
        if not sys.stdin.isatty():
            raise SpatioError("Calibrating needs a person at a terminal, to handle the sheets.")

    def show_board(
        self,
    ) -> None:
        if not self._told:
            self._told = True
            say(
                "Hold the board before the camera, still for a second at a time. Move it to each "
                "part of the picture, and tilt it a different way each time."
            )

    def lay_board(self) -> None:
        self._ask("Lay the board flat on the table in front of the arm.")

    def clear_table(self) -> None:
        self._ask("Clear the table, and keep away from the arm, which will now move.")

    def load_card(self, wait: Callable[[], None]) -> None:
        self._ask(
            "Hold the card's tab between the pads, print up. The gripper will shut on it.", wait
        )

    def unload_card(self, wait: Callable[[], None]) -> None:
        self._ask("Take hold of the card. The gripper will open, and then the arm will fold.", wait)

    def fix_board(self) -> None:
        self._ask(
            "Tape the board flat to the table, with its middle 28 cm ahead of the arm's base and "
            "its sentence towards the arm. Clear everything else away."
        )

    def touch_board(self) -> None:
        self._ask(
            'The arm is limp. Find the black square above the word "Print". By hand, point the '
            "gripper straight down, stand its fixed fingertip on that square's lower left corner "
            "and its moving one on the lower right, and hold it there."
        )

    def fold_arm(self) -> None:
        self._ask("Fold the arm as it was, and keep away from it, as it will now move.")

    def _ask(self, request: str, wait: Callable[[], None] = lambda: time.sleep(0.03)) -> None:
        # An earlier key press must not set the arm off.
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        say(f"{request} Then press Enter.")
        while not select.select([sys.stdin], [], [], 0)[0]:
            wait()
        if not sys.stdin.readline():
            raise SpatioError("The terminal was closed.")


class TerminalTeacher:
    def __init__(self, pose: Callable[[], np.ndarray]) -> None:
        self.pose = pose
        if not sys.stdin.isatty():
            raise SpatioError("Recording needs a person at a terminal, to start and end episodes.")

    def tell(self, request: str) -> None:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        say(request)

    def answer(self) -> str | None:
        if not select.select([sys.stdin], [], [], 0)[0]:
            return None
        if not (line := sys.stdin.readline()):
            raise KeyboardInterrupt
        return line.strip()
