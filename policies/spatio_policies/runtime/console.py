"""A person at a keyboard: instructions a line at a time, "stop" ahead of them, and answers."""

from __future__ import annotations

import codecs
import os
import select
from collections import deque
from collections.abc import Callable, Sequence

from spatio_perception import Scene, SceneObject
from spatio_perception.language.stopping import calls_for_stop, is_stop
from spatio_perception.language.text import MAX_INSTRUCTION, clean_instruction
from spatio_perception.parsing.parser import STOP_AND_MORE
from spatio_robot import SpatioError

from spatio_policies.runtime.answers import chosen_by, describe_choices

_QUIT = ("quit", "exit", "bye")
_MOST_WAITING, _MOST_ASKED = 1000, 3


class Console:
    """Reads a file descriptor, and never waits unless it is told to.

    ``say`` shows a line. With ``patience`` None an answer is waited for, as a simulator can afford.
    """

    def __init__(self, descriptor: int, say: Callable[[str], None], patience: float | None) -> None:
        self._descriptor, self.say, self._patience = descriptor, say, patience
        self._decoder, self._partial = codecs.getincrementaldecoder("utf-8-sig")("replace"), ""
        self._lines: deque[str] = deque()
        self._stop = self._is_closed = self.has_quit = False
        self._question: tuple[str, Sequence[SceneObject], Scene] | None = None
        self._asked = self._typed_ahead = 0

    def _read(self, timeout: float | None) -> None:
        while not self._is_closed and select.select([self._descriptor], [], [], timeout)[0]:
            data, timeout = os.read(self._descriptor, 65536), 0
            self._is_closed = not data
            text = self._partial + self._decoder.decode(data, final=self._is_closed)
            *lines, partial = (text + "\n" * self._is_closed).split("\n")
            self._partial = partial[: MAX_INSTRUCTION + 1]
            for line in filter(None, map(str.strip, lines)):
                self._take(line)

    def _take(self, line: str) -> None:
        if calls_for_stop(line):
            if self._lines:
                self.say(f"Dropped {len(self._lines)} waiting line(s).")
            self._lines.clear()
            self._stop, self._typed_ahead = True, 0
            if not is_stop(line):
                self.say(STOP_AND_MORE.reason)
        elif len(self._lines) < _MOST_WAITING:
            self._lines.append(line)
        else:
            raise SpatioError(f"Over {_MOST_WAITING} instructions are waiting.")

    def wants_stop(self) -> bool:
        """Return whether "stop" has been typed since the last call."""
        self._read(0)
        stop, self._stop = self._stop, False
        return stop

    def next_instruction(self, wait: Callable[[], None] | None = None) -> str | None:
        """Return the next valid line, "stop" if that was typed, or None at the end.

        ``wait`` is called again and again meanwhile, to keep an arm still.
        """
        while True:
            if self.wants_stop():
                return "stop"
            if self._lines:
                line = self._lines.popleft()
                self.has_quit = line.lower().strip(".!") in _QUIT
                try:
                    clean_instruction(line)
                except SpatioError as error:
                    self.say(str(error))
                else:
                    return None if self.has_quit else line
            elif self._is_closed:
                return None
            elif wait:
                wait()
            else:
                self._read(None)

    def ask(self, phrase: str, things: Sequence[SceneObject], scene: Scene) -> None:
        self._question, self._asked = (phrase, things, scene), 1
        # What a person typed before the question is no answer to it. A script's next line is.
        self._typed_ahead = len(self._lines) * os.isatty(self._descriptor)
        self.say(f'Which one is "{phrase}"?')
        for number, words in enumerate(describe_choices(things, scene), 1):
            self.say(f"  {number}. {words}")

    def answer(self) -> Sequence[SceneObject] | None:
        assert self._question is not None
        if len(self._lines) == self._typed_ahead and not self._stop:
            self._read(self._patience)
        if self._stop or len(self._lines) == self._typed_ahead:
            return () if self._is_closed and not self._stop else None
        reply = self._lines[self._typed_ahead]
        if reply.lower().strip(".!") in _QUIT:
            return ()
        del self._lines[self._typed_ahead]
        if reply.lower().strip(".!") in ("none", "neither"):
            return ()
        if thing := chosen_by(reply, *self._question):
            return (thing,)
        self._asked += 1
        if self._asked > _MOST_ASKED:
            return ()
        self.say('That does not pick one out. Type its number, or "none".')
        return None
