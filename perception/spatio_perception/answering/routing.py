"""Choosing, for each question, among the scene, the answer module and the backbone."""

from __future__ import annotations

from collections.abc import Sequence

from spatio_perception.answering.answerer import Answer, Answerer, details_of, with_details
from spatio_perception.answering.measuring import ESTIMATED, SceneAnswerer, comparison
from spatio_perception.answering.queries import OF_THE_VIEW, Query
from spatio_perception.answering.survey import can_survey
from spatio_perception.io.visuals import Visuals
from spatio_perception.language.meaning import UNITS
from spatio_perception.language.point_questions import TEMPLATES, as_sentence, read_answer

_MODULE_TOKENS = 16
_GUESSED = "This could not be measured, so it is the backbone's guess."


class Router:
    """The "auto" answerer of an open-vocabulary model. Each answer has ``answered_by``.

    Named things are measured in the scene. So are points and the view, if there is a calibration or a
    depth image, and otherwise the module judges them. The backbone answers the rest.
    """

    shares_prefill = True

    def __init__(self, scene: SceneAnswerer, module: Answerer | None, base: Answerer) -> None:
        self.scene, self.module, self.base = scene, module, base
        self.sampler, self.frames = base.sampler, base.frames
        self.identity: dict[str, object] = {**base.identity, "files": scene.identity["model"]}
        self.identity |= {**(module.identity if module else {}), "spatial": True}

    def answer(
        self, visuals: Visuals, questions: Sequence[str], max_new_tokens: int = 64
    ) -> list[Answer]:
        visuals = self.scene.calibrated(visuals)
        # What was given to measure with is used, or else refused.
        has_geometry = bool(visuals.cameras or visuals.depths)
        is_measured = has_geometry or can_survey(visuals)
        read = {
            question: query
            for question in questions
            if (is_measured or visuals.points)
            and (query := self.scene.read(question, visuals))
            and query.topic != "name"
        }
        answers = {} if has_geometry else self._judge(visuals, read)
        if is_measured and (left := [question for question in read if question not in answers]):
            for question, answer in zip(left, self.scene.answer(visuals, left), strict=True):
                details = details_of(answer)
                # Away from a table, to find nothing says little about what is there.
                is_blind = "warning" in details and ("declined" in details or answer.text == "0")
                if has_geometry or not is_blind:
                    answers[question] = with_details(answer, answered_by="scene")
        if left := [question for question in dict.fromkeys(questions) if question not in answers]:
            said = self.base.answer(visuals, left, max_new_tokens)
            for question, answer in zip(left, said, strict=True):
                note = {"note": _GUESSED} if question in read else {}
                answers[question] = with_details(answer, answered_by="base", **note)
        return [answers[question] for question in questions]

    def _judge(self, visuals: Visuals, read: dict[str, Query]) -> dict[str, Answer]:
        """Ask the module in the words that it knows best, with the points relettered A and B."""
        if self.module is None:
            return {}
        groups: dict[str, list[tuple[str, str, str]]] = {}
        for question, query in read.items():
            if topic := _module_topic(query, visuals):
                shown = "".join(visuals.points) if len(visuals.points) <= 2 else query.letters
                letters = "AB"[shown.index(query.letters)] if topic == "point-range" else "AB"
                asked = as_sentence(TEMPLATES[topic][0], letters)
                groups.setdefault(shown, []).append((question, topic, asked))
        answers = {}
        for shown, rows in groups.items():
            texts = [asked for _, _, asked in rows]
            said = self.module.answer(_showing(visuals, shown), texts, _MODULE_TOKENS)
            for (question, topic, _), answer in zip(rows, said, strict=True):
                if reworded := _reworded(answer, read[question], topic, shown):
                    answers[question] = with_details(reworded, answered_by="module")
        return answers


def _module_topic(query: Query, visuals: Visuals) -> str | None:
    """Return the module's own topic for the query, if it was taught one."""
    if query.topic in OF_THE_VIEW:
        return query.topic if len(visuals.images) == 1 else None
    if len(query.letters) < len(query.subjects):
        return None
    if query.topic == "distance":
        is_together = len({visuals.points[letter].image for letter in query.letters}) == 1
        return "point-distance" if is_together else None
    if query.topic.endswith(("depth", "nearer", "farther")):
        return "point-order"
    return "point-range" if query.topic == "range" else None


def _showing(visuals: Visuals, letters: str) -> Visuals:
    """Return the pictures that have these points, with them alone marked, as A and B."""
    points = [visuals.points[letter] for letter in letters]
    rows = sorted({point.image for point in points}) or [0]
    moved = [point._replace(image=rows.index(point.image)) for point in points]
    return Visuals([visuals.originals[row] for row in rows]).with_points(
        dict(zip("AB", moved, strict=False))
    )


def _reworded(answer: Answer, query: Query, topic: str, shown: str) -> Answer | None:
    """Return the module's answer in the question's own letters and unit, or None if it is not one."""
    if not (said := read_answer(topic, answer.text)):
        return None
    letter, metres = dict(zip("AB", shown, strict=False)).get(said[0], ""), said[1]
    if topic == "point-order":
        first_is = "nearer" if letter == query.letters[0] else "farther"
        return with_details(answer, comparison(query.topic, [first_is], query.letters))
    if not metres or (topic == "point-range" and letter != query.letters):
        return None
    number = round(metres / UNITS[query.unit], 2 if query.unit == "m" else 0)
    return with_details(answer, f"{number:g} {query.unit}", scale="estimated", note=ESTIMATED)
