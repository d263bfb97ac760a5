"""The questions that the answer module is taught, and the form of its answers."""

from __future__ import annotations

import re

import numpy as np

from spatio_perception.language.grammar import expand, pick

_POINT = "(point |point |point |the point |mark |the point marked |)"
_TELL = "(what is|what is|what's|estimate|give|tell me|measure)"
_ROUGHLY = "(|||||about |roughly )"
_VIEWER = "(the camera|the camera|the camera|me|the viewer)"
_METRES = "(|||| in metres| in meters)"
_NEARER = (
    f"((nearer|closer|nearest|closest)(| to {_VIEWER})|(farther|further)(| away| from {_VIEWER}))"
)

# ``{a}`` and ``{b}`` are points' letters. The first template of a topic is also how "auto" asks.
TEMPLATES = {
    "point-range": (
        "how far is point {a} from the camera?",
        f"{_ROUGHLY}how far (away |)is {_POINT}{{a}}(| from {_VIEWER}){_METRES}?",
        f"{_TELL} the (depth of|distance to|range to) {_POINT}{{a}}{_METRES}?",
        f"{_TELL} the distance (from {_VIEWER} to|between {_VIEWER} and) {_POINT}{{a}}?",
        f"how many (metres|meters) (away |)is {_POINT}{{a}}(| from {_VIEWER})?",
    ),
    "point-order": (
        "which is nearer to the camera, point {a} or point {b}?",
        f"(which|which point|which mark|which one) is {_NEARER}(,|:) ({{a}} or {{b}}|point {{a}} or point {{b}})?",
        f"is {_POINT}{{a}} or (point |){{b}} {_NEARER}?",
        f"(of|between|out of) (points |){{a}} and {{b}}, which is {_NEARER}?",
        f"which (marked point|of the two points|point) is {_NEARER}?",
    ),
    "point-distance": (
        "how far apart are point {a} and point {b}?",
        f"{_ROUGHLY}how far apart are ({{a}} and {{b}}|points {{a}} and {{b}}|the two points|the marks){_METRES}?",
        f"{_ROUGHLY}how far is {_POINT}{{a}} from (point |){{b}}{_METRES}?",
        f"{_TELL} the (distance|gap) (between {_POINT}{{a}} and|from {_POINT}{{a}} to) (point |){{b}}{_METRES}?",
        f"{_TELL} the distance between the (two |)(marked points|points|marks)?",
    ),
    "camera-height": (
        "how high is the camera above the table?",
        f"{_TELL} the (height of the camera|camera's height)(| above the table| over the table)?",
        f"{_ROUGHLY}how (high|far) above the table (is the camera|was this taken)?",
    ),
    "nearest-range": (
        "how far away is the nearest thing in view?",
        f"{_TELL} the distance to the (nearest|closest) (surface|thing in view|thing in the picture)?",
        f"{_ROUGHLY}how (close|near) is the (nearest|closest) (surface|thing)?",
    ),
}
# The backbone's own answers to these are what keeps the module from disturbing other questions.
GENERAL = (
    "(describe|briefly describe|write a caption for|tell me about) (this|the) (picture|image|photo|scene)",
    "what (do you see|can be seen|is shown|is happening|stands out)(| here| in the image| in the photo)?",
    "what (objects|things|items) are (on the table|visible|in the image|in the background)?",
    "what (colour|color|shape|material) is the (table|background|wall|largest object|object on the left)?",
    "which (colours|colors|shapes) (appear|can you see|stand out|dominate)?",
    "is there (a person|an animal|any food|any text|a cup|a robot|a window|a car)(| in the image| here)?",
    "how many (objects|boxes|bottles|animals|chairs|colours|people|cups) (can you see|are visible|are in the image)?",
    "(where|when|why) (was|might have been) this (picture|photo) taken?",
    "is (this|it) (day or night|bright or dark|a photograph or a drawing)?",
    "is (this|it) (a kitchen or an office|tidy or messy|inside a building)?",
    "what (kind of|sort of) (place|room|scene|picture) is this?",
    "what is (the largest object|the object in the middle|the main subject|on the right|at the top)?",
    "(read|what is|translate) the text in the (image|picture)",
    "what (could|would) (you|a robot|someone) do with these things?",
    "which (object|thing) is (the biggest|the brightest|made of plastic|in the centre)?",
    "how (old|heavy|bright|useful) (is|does it look like) the (table|main object)?",
)
# Each answer names its topic before its number, so that the language model looks for the right one.
# An order is worded to be right whether the question asked for the nearer or the farther.
ANSWERS = {
    "point-range": "{a} is {m} m away",
    "point-order": "{a} is nearer",
    "point-distance": "They are {cm} cm apart",
    "camera-height": "The camera is {m} m up",
    "nearest-range": "It is {m} m away",
}
_STEPS = ((0.15, 0.01), (0.3, 0.02), (1.0, 0.05), (np.inf, 0.1))  # up to so many metres, this step


def word(rng: np.random.Generator, templates: tuple[str, ...], letters: str = "AB") -> str:
    """Return a sentence from one of the templates, about the points with these letters."""
    return as_sentence(expand(rng, pick(rng, templates)), letters)


def as_sentence(template: str, letters: str = "AB") -> str:
    text = template.format(a=letters[0], b=letters[-1])
    return f"{text[0].upper()}{text[1:]}{'.' * text[-1].isalpha()}"


def answer_in_words(topic: str, letter: str = "", metres: float = 0.0) -> str:
    """Return the training answer for a topic, with its length rounded.

    Finer digits cannot be told from a picture, and only add noise.
    """
    step = next(step for limit, step in _STEPS if metres < limit)
    metres = step * round(metres / step)
    return ANSWERS[topic].format(a=letter, m=f"{metres:.2f}", cm=round(100 * metres))


def read_answer(topic: str, text: str) -> tuple[str, float] | None:
    """Return the letter and the metres of an answer, or None unless it has the topic's form."""
    fields = {"a": "(?P<a>[AB])", "m": r"(?P<m>\d\.\d\d)", "cm": r"(?P<cm>\d{1,3})"}
    if not (match := re.fullmatch(ANSWERS[topic].format(**fields), text)):
        return None
    said = match.groupdict()
    return said.get("a", ""), float(said.get("m", 0)) + float(said.get("cm", 0)) / 100
