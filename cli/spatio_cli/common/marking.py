"""A window in which to drag a box round each named object."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image
from spatio_perception.data.boxes import split_name
from spatio_perception.data.footage import Footage
from spatio_robot import SpatioError

_SIDE = 900
_LEAST_DRAG = 4  # pixels. Less is a slip of the hand.


def complete_marks(marks: Sequence[str], footage: Footage) -> list[str]:
    """Ask for the box of each mark that is only a name."""
    names = [mark for mark in marks if "=" not in mark]
    for name in names:
        split_name(name)
    drawn = iter(MarkWindow(next(footage.shots()).image(), names).run() if names else ())
    return [mark if "=" in mark else next(drawn) for mark in marks]


class MarkWindow:
    def __init__(self, image: np.ndarray, names: Sequence[str]) -> None:
        try:
            import tkinter

            self.root = tkinter.Tk()
        except Exception as error:  # without tkinter there is no TclError to name
            raise SpatioError(
                f"No window can be opened ({error}). Give each as --mark NAME=LEFT,TOP,RIGHT,BOTTOM."
            ) from error
        self._names, self._size = names, image.shape[1::-1]
        self._scale = _SIDE / max(self._size)
        self._marks: list[str] = []
        shown = Image.fromarray(image).resize(
            (round(self._size[0] * self._scale), round(self._size[1] * self._scale))
        )
        self._picture = tkinter.PhotoImage(data=b"P6 %d %d 255 " % shown.size + shown.tobytes())
        self.canvas = tkinter.Canvas(
            self.root,
            width=shown.width,
            height=shown.height,
            highlightthickness=0,
            cursor="crosshair",
        )
        self.canvas.create_image(0, 0, image=self._picture, anchor="nw")
        self.canvas.pack()
        for event, handler in {
            "<Button-1>": self._press,
            "<B1-Motion>": self._drag,
            "<ButtonRelease-1>": self._release,
        }.items():
            self.canvas.bind(event, handler)
        self._prompt()

    def run(self) -> list[str]:
        self.root.mainloop()
        if len(self._marks) < len(self._names):
            raise SpatioError(
                f"The window was closed before the {self._names[len(self._marks)]} was marked."
            )
        return self._marks

    def _prompt(self) -> None:
        self.root.title(f"Drag a box round the {self._names[len(self._marks)]}")

    def _press(self, event: Any) -> None:
        self._start = event.x, event.y
        self._box = self.canvas.create_rectangle(
            *self._start, *self._start, outline="yellow", width=2
        )

    def _drag(self, event: Any) -> None:
        self.canvas.coords(self._box, *self._start, event.x, event.y)

    def _release(self, event: Any) -> None:
        corners = (np.sort([self._start, (event.x, event.y)], axis=0) / self._scale).clip(
            0, self._size
        )
        if np.diff(corners, axis=0).min() * self._scale < _LEAST_DRAG:
            self.canvas.delete(self._box)
            return
        self._marks.append(
            f"{self._names[len(self._marks)]}={','.join(f'{value:.0f}' for value in corners.flat)}"
        )
        if len(self._marks) == len(self._names):
            self.root.destroy()
        else:
            self._prompt()
