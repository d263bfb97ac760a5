"""What a run trains, and for how long."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from spatio_robot import SpatioError

from spatio_perception.data.token_teacher import DEFAULT_TOKEN_TEACHER
from spatio_perception.model.config import ModelConfig, OpenConfig
from spatio_perception.training.loop import Schedule

STAGES = ("reader", "module", "heads", "close-up", "language", "ablations")
# In the language stage: every loss trains every part; the language loss trains only what
# the heads do not depend on; or it trains the whole module, with no other loss.
LANGUAGE_MODES = ("joint", "frozen-geometry", "language-only")


@dataclass(frozen=True)
class Recipe:
    """The defaults train from new."""

    config: ModelConfig = field(default_factory=ModelConfig)  # of a new model
    teacher: str = DEFAULT_TOKEN_TEACHER
    stages: tuple[str, ...] = ()  # by default, those that the data calls for
    language_mode: str = "joint"
    sentences: int = 30_000
    reader: Schedule = field(default=Schedule(6, 64, 3e-3, piece_size=32))
    module: Schedule = field(default=Schedule(2, 12, 1.5e-3))
    heads: Schedule = field(default=Schedule(10, 12, 1.5e-3, weight_decay=0.2))
    close_up: Schedule = field(default=Schedule(8, 6, 2e-3, weight_decay=0.05))
    language: Schedule = field(default=Schedule(2, 2, 3e-3, weight_decay=0.01, piece_size=1))
    ablations: Schedule = field(default=Schedule(1.5, 12, 1.5e-3))

    def __post_init__(self) -> None:
        _check("stage", self.stages, STAGES)
        _check("language mode", [self.language_mode], LANGUAGE_MODES)

    @classmethod
    def open(cls, config: OpenConfig | None = None) -> Recipe:
        """Return the recipe that trains an open-vocabulary model from new."""
        return cls(
            config or OpenConfig(),
            sentences=12_000,
            reader=Schedule(3, 64, 1.5e-3, piece_size=32),
            module=Schedule(1, 12, 3e-3),
            heads=Schedule(12, 12, 3e-3),
            ablations=Schedule(0.5, 12, 3e-3),
        )

    @classmethod
    def answers(cls) -> Recipe:
        """Return the recipe that gives a trained open-vocabulary model an answer module."""
        return cls(
            OpenConfig(),
            stages=("language",),
            module=Schedule(14, 32, 3e-3, piece_size=16),
            language=Schedule(14, 6, 7e-4, weight_decay=0.02, piece_size=1),
            ablations=Schedule(2.5, 6, 7e-4, weight_decay=0.02, piece_size=1),
        )

    def for_fine_tuning(self) -> Recipe:
        """Lower rates and more epochs, for a trained model and a few hundred frames."""
        if isinstance(self.config, OpenConfig):
            gentle = replace(self.heads, epochs=4, learning_rate=2e-4)
            return replace(self, module=replace(gentle, epochs=1), heads=gentle)
        return replace(
            self,
            sentences=self.sentences // 6,
            reader=replace(self.reader, epochs=3, learning_rate=1e-3),
            module=replace(self.module, epochs=3, batch_size=6, learning_rate=5e-4),
            heads=replace(self.heads, epochs=12, batch_size=6, learning_rate=7e-4),
            close_up=replace(self.close_up, epochs=20, learning_rate=7e-4),
        )

    def scaled(self, effort: float = 1.0, batch: int = 1, rate: float = 1.0) -> Recipe:
        """Return the recipe with its epochs, batch sizes and learning rates multiplied by these."""
        schedules: dict[str, Any] = {
            name: replace(
                old,
                epochs=old.epochs * effort,
                batch_size=old.batch_size * batch,
                learning_rate=old.learning_rate * rate,
            )
            for name, old in vars(self).items()
            if isinstance(old, Schedule)
        }
        return replace(self, **schedules)


def _check(what: str, given: Sequence[str], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            raise SpatioError(f"Unknown {what} {name!r}. Choose from {', '.join(known)}.")
