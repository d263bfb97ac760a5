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


@pytest.mark.parametrize(
    ("question", "meaning"),
    [
        ("Hi! Do you know how many dark blue plates there are?", "count|dark blue plates"),
        ("Count how many apples you can see in the bowl, thanks.", "count|apples in the bowl"),
        ("What's the total number of cups in this photo?", "count|cups"),
        ("I'd like to know how tall the rubik's cube is.", "height|the rubik's cube"),
        ("What is the rubik's cube's width, roughly?", "width|the rubik's cube"),
        ("How many inches long is the pack of crackers?", "length|the pack of crackers"),
        ("The jar in the bowl: how big is it?", "size|the jar in the bowl"),
        ("How tall would you say the mug is?", "height|the mug"),
        ("Work out the gap between the mug and the jar for me.", "distance|the mug|the jar"),
        ("How far is it from the mug to the jar?", "distance|the mug|the jar"),
        ("How far are the mug and the jar from each other?", "distance|the mug|the jar"),
        ("How far from the camera is the mug?", "range|the mug"),
        ("How close is the mug to you?", "range|the mug"),
        ("How far away is the mug?", "range|the mug"),
        ("Check whether the mug is on the left side of the jar.", "whether left|the mug|the jar"),
        (
            "From your viewpoint, does the mug sit behind the jar?",
            "whether farther|the mug|the jar",
        ),
        ("Compared to the jar, is the mug closer to me?", "whether nearer|the mug|the jar"),
        ("Which side of the jar is the mug on?", "side|the mug|the jar"),
        ("Is the mug in front of or behind the jar?", "depth|the mug|the jar"),
        ("Of the mug and the jar, which one is more to the right?", "which right|the mug|the jar"),
        ("Is the mug or the jar closer to the camera?", "which nearer|the mug|the jar"),
        ("Which of the mug and the jar looks taller?", "which taller|the mug|the jar"),
        ("Does the bowl contain an apple? Yes or no.", "whether in|an apple|the bowl"),
        ("Quick question: what does the bowl contain?", "what in|the bowl"),
    ],
)
def test_everyday_wordings_are_read_without_the_reader(question, meaning):
    query = read_query(question, lambda _: None, "AB")
    assert "|".join([query.topic, *(subject.text for subject in query.subjects)]) == meaning


@pytest.mark.parametrize(
    "question",
    [
        "In the bowl, how many apples are there?",
        "Of the apple and the ball, which is closer to the mug?",
        "Is the apple or the ball closer to the mug?",
        "From the robot's point of view, is the mug left of the jar?",
        "How tall is the box if I turn it over?",
        "Tell me how heavy the mug is.",
        "How long does the banana last?",
        "How high is the mug, from the table?",
        "How long does the battery seem to last?",
        "How many times do I have to ask?",
        "How many legs do you have?",
        "How far are the mug and the jar from the camera?",
        "Does the glass contain any water?",
        "How many apples can you see that are rotten?",
    ],
)
def test_rewording_drops_no_place_or_topic(question):
    assert read_query(question, lambda _: None, "AB") is None
