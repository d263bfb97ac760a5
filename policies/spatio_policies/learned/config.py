"""The shape of an action head, stored beside its weights."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from spatio_perception.language.text import clean_text
from spatio_perception.scene.features import CELL_FEATURES, OPEN

from spatio_policies.learned.observation import Observation
from spatio_policies.recording.columns import ACTION, SPATIO_ARM, STATE

VARIANTS = ("spatiolm", "positions", "vlm", "none")
_LOOK_BACK = 0.1


class HeadConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    features: Literal["spatiolm", "positions", "vlm", "none"]
    model: str  # the fingerprint of the weights that gave the features
    robot: str
    fps: float = Field(gt=0, le=1000)
    state_size: int = Field(gt=0, le=256)
    action_size: int = Field(gt=0, le=256)
    # Whether an action is a target for the state, as with joint positions, and not a change in it.
    positional: bool
    refresh: float = Field(gt=0, le=60)  # seconds from one picture to the next
    cells: int = Field(ge=0, le=4096)
    cell_width: int = Field(ge=0, le=8192)
    word_width: int = Field(gt=0, le=32768)
    width: int = Field(320, gt=0, le=4096)
    keypoints: int = Field(6, gt=0, le=64)
    longest: float = Field(30.0, gt=0)  # seconds, of a demonstration
    # Whether SpatioLM found what nearly every demonstration named. If not, only the ``sentences``
    # that it was taught are carried out.
    grounded: bool = False
    sentences: tuple[str, ...] = ()
    # Whether it learnt from open-vocabulary weights, which also give each thing's length and axis.
    open_vocabulary: bool = False

    @classmethod
    def for_set(
        cls, meta: Any, features: str, model: str, refresh: float, sample: Observation, **more: Any
    ) -> HeadConfig:
        """``meta`` is a LeRobot data set's. An action that sets the state has the state's names."""
        state, action = meta.features[STATE], meta.features[ACTION]
        return cls(
            features=features,  # type: ignore[arg-type]
            model=model,
            robot=meta.robot_type or "",
            fps=meta.fps,
            state_size=state["shape"][0],
            action_size=action["shape"][0],
            positional=bool(action.get("names")) and action["names"] == state.get("names"),
            refresh=refresh,
            cells=sample.cells.shape[1],
            cell_width=sample.cells.shape[2],
            word_width=sample.words.shape[1],
            **more,
        )

    def has_sentence(self, instruction: str) -> bool:
        return clean_text(instruction) in map(clean_text, self.sentences)

    @property
    def on_spatio_arm(self) -> bool:
        return self.robot == SPATIO_ARM

    @property
    def horizon(self) -> int:
        """Steps in a chunk. Changes add up their errors, so those are planned less far ahead."""
        return max(2, round(self.fps * (0.8 if self.positional else 0.1)))

    @property
    def refresh_steps(self) -> int:
        return max(1, round(self.refresh * self.fps))

    @property
    def look_back(self) -> int:
        """Steps to the earlier state, from which the head can tell how the arm is moving."""
        return max(1, round(_LOOK_BACK * self.fps))

    @property
    def has_cells(self) -> bool:
        return self.features in CELL_FEATURES

    @property
    def asks_for(self) -> tuple[str, ...]:
        """The features that its scenes must carry."""
        return features_for(self.features, self.open_vocabulary)


def features_for(variant: str, open_vocabulary: bool) -> tuple[str, ...]:
    """Return the features that a head of this variant asks its scenes for."""
    cells = [variant] if variant in CELL_FEATURES else []
    return (*cells, "words", *([OPEN] if open_vocabulary else []))
