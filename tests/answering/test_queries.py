"""Reading questions as things to measure, with the default model's reader."""

import pytest
from spatio_perception.answering.queries import read_query
from spatio_robot import SpatioError


def read(everyday, question):
    query = read_query(question, everyday.understand, "AB")
    return query and (query.topic, *(subject.text for subject in query.subjects), query.unit)


@pytest.mark.parametrize(
    ("question", "meaning"),
    [
        ("How many packs of crackers are on the table?", ("count", "packs of crackers", "cm")),
        ("How many apples are in the bowl?", ("count", "apples in the bowl", "cm")),
        ("How many tennis balls appear?", ("count", "tennis balls", "cm")),
        (
            "How far is the apple in the bowl from the mug, in inches?",
            ("distance", "the apple in the bowl", "the mug", "in"),
        ),
        ("How far is the mug from the camera?", ("range", "the mug", "cm")),
        ("How tall is the can on the left?", ("height", "the can on the left", "cm")),
        ("How high is the box on the plate?", ("height", "the box on the plate", "cm")),
        ("how long is the banana in mm", ("length", "the banana", "mm")),
        ("Which is taller, the mug or the jar?", ("which taller", "the mug", "the jar", "cm")),
        ("Is there a fork on the plate?", ("whether on", "a fork", "the plate", "cm")),
        ("Is the cup on the left of the plate?", ("whether left", "the cup", "the plate", "cm")),
        ("What\u2019s in the bowl?", ("what in", "the bowl", "cm")),
        ("I wonder how far the pen is from the cup", ("distance", "the pen", "the cup", "cm")),
        ("How far apart are the two points?", ("distance", "A", "B", "cm")),
        ("How far apart are the points A and B?", ("distance", "A", "B", "cm")),
        ("How tall is the bottle? Answer in metres.", ("height", "the bottle", "m")),
        ("Which point is nearer?", ("which nearer", "A", "B", "cm")),
        ("Which is farther, point b or point a?", ("which farther", "B", "A", "cm")),
        ("What is the depth of point B, in metres?", ("range", "B", "m")),
        ("How far is A from the mug?", ("distance", "A", "the mug", "cm")),
    ],
)
def test_a_question_is_read_whole(everyday, question, meaning):
    assert read(everyday, question) == meaning


@pytest.mark.parametrize(
    "question",
    [
        "How many legs does the chair have?",
        "Which is closer to the mug, the apple or the ball?",
        "Is the mug above the bowl?",
        "How many people are in the room?",
        "How far is the mug to the left of the plate?",
        "How high is the mug off the table?",
        "Is there any water in the glass?",
        "Which is heavier, the mug or the bottle?",
        "What is the depth of the bowl?",
        "What is on the table?",
        "What is in this picture?",
        "What colour is B?",
        "How high is point A?",
        "How much water is in the glass?",
        "How " + "very " * 100 + "far is it?",
    ],
)
def test_other_questions_are_not_taken_for_measurements(everyday, question):
    assert read(everyday, question) is None


@pytest.mark.parametrize("question", ["How far is point C?", "How far apart are A and C?"])
def test_a_point_that_was_not_marked_is_refused(everyday, question):
    with pytest.raises(SpatioError, match="point C, which was not marked"):
        read(everyday, question)
