"""Questions and predictions in VSI-Bench's columns, and the benchmark's prompts."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, field_validator, model_validator
from spatio_robot import SpatioError
from spatio_robot.utils.settings_file import validate
from spatio_robot.utils.storage import FORMAT_VERSION

from spatio_perception.vsi.rows import in_our_columns, read_rows

NUMERIC = (
    "object_counting",
    "object_abs_distance",
    "object_size_estimation",
    "room_size_estimation",
)
DIRECTIONS = tuple(f"object_rel_direction_{level}" for level in ("easy", "medium", "hard"))
TYPES = (*NUMERIC, "object_rel_distance", *DIRECTIONS, "route_planning", "obj_appearance_order")
SOURCES = ("arkitscenes", "scannet", "scannetpp")
FULL_SIZE, DEBIASED_SIZE = 5130, 2362
MAX_NEW_TOKENS = 16

# Scores compare only under these exact words.
_PREAMBLE = "These are frames of a video."
_FOR_CHOICES = "Answer with the option's letter from the given choices directly."
_FOR_NUMBERS = "Please answer the question using a single word or phrase."


def _text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def _name(value: Any) -> Any:
    """Return a numeric id or name as text, with 17 for the 17.0 that pandas may write."""
    return _text(int(value) if isinstance(value, float) and value.is_integer() else value)


def _absent(value: Any) -> Any:
    return None if value == "" or (isinstance(value, float) and math.isnan(value)) else value


Text = Annotated[str, BeforeValidator(_text)]
Name = Annotated[str, BeforeValidator(_name)]


class Question(BaseModel):
    """One question of the benchmark. Columns that are not named here are kept as they are."""

    model_config = ConfigDict(extra="allow")

    id: Annotated[int | str, BeforeValidator(_name)]
    dataset: Name
    scene_name: Name
    question_type: str
    question: str = ""
    options: Annotated[list[str] | None, BeforeValidator(_absent)] = None
    ground_truth: Text
    pruned: Annotated[bool | None, BeforeValidator(_absent)] = None
    prediction: Text | None = None
    set_size: int | None = None  # how many questions the whole set has, where our runs know

    @field_validator("id")
    @classmethod
    def _one_spelling(cls, value: int | str) -> int | str:
        return int(text) if (text := str(value).strip()).isdecimal() else text

    @field_validator("question_type")
    @classmethod
    def _known(cls, value: str) -> str:
        if value not in TYPES:
            raise ValueError(f"{value[:60]!r} is unknown. The types are {', '.join(TYPES)}")
        return value

    @model_validator(mode="after")
    def _scorable(self) -> Question:
        try:
            sound = not self.numeric or 0 < float(self.ground_truth) < math.inf
        except ValueError:
            sound = False
        if not (sound and self.ground_truth):
            raise ValueError(f"ground_truth {self.ground_truth[:30]!r} cannot be scored against")
        return self

    @property
    def numeric(self) -> bool:
        return self.question_type in NUMERIC

    @property
    def scene(self) -> tuple[str, str]:
        return self.dataset, self.scene_name

    @property
    def stem(self) -> str:
        return f"{_PREAMBLE}\n{self.question}"

    @property
    def choices(self) -> dict[str, str]:
        """The options' texts, by their letters."""
        return {
            option[0]: option.partition(" ")[2] or option for option in self.options or () if option
        }

    def to_prompt(self) -> str:
        if self.numeric:
            return f"{self.stem}\n{_FOR_NUMBERS}"
        return "\n".join([self.stem, "Options:", *(self.options or ()), _FOR_CHOICES])


def read_questions(path: Path, answered: bool = False) -> list[Question]:
    """Read questions from JSON Lines, a JSON array, a table, or lmms-eval's logs.

    Errors name the line or row.
    """
    questions: list[Question] = []
    seen: dict[int | str, str] = {}
    for place, row in read_rows(path):
        try:
            row = in_our_columns(row)
            question = validate(Question, row)
            if row.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
                raise SpatioError("it has a later format_version. Upgrade Spatio.")
            if answered and "prediction" not in row:
                raise SpatioError("it has no prediction.")
            if not (answered or (question.question and (question.numeric or question.options))):
                raise SpatioError("it lacks its question or its options.")
            if question.id in seen:
                raise SpatioError(f"the id {question.id!r} is already on {seen[question.id]}.")
        except SpatioError as error:
            raise SpatioError(f"{path}, {place}: {error}") from error
        seen[question.id] = place
        questions.append(question)
    if not questions:
        raise SpatioError(f"{path} holds no questions.")
    return questions
