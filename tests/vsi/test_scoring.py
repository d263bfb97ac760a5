import csv
import json

import numpy as np
import openpyxl
import pytest
from spatio_perception.vsi import parsing, scoring
from spatio_perception.vsi.questions import Question, read_questions
from spatio_robot import SpatioError

CONSTANTS = {
    "object_counting": "2",
    "object_abs_distance": "1.5",
    "object_size_estimation": "100",
    "room_size_estimation": "20",
}


def row(prediction, truth="A", number=0, **more):
    kind = "object_counting" if truth[0].isdigit() else "route_planning"
    columns = {"id": number, "dataset": "scannet", "scene_name": "0", "question_type": kind}
    return {**columns, "ground_truth": truth, "prediction": prediction, **more}


def mark(prediction, truth, parser=parsing.PARSERS["thinking-in-space"]):
    question = Question(**row(prediction, truth, options=["A. sofa", "B. lamp"]))
    return scoring.mark(question, parser(question))


def test_constant_answers_get_the_official_scores(reference_data):
    whole = read_questions(reference_data / "vsibench" / "questions.jsonl")
    rows = [
        q.model_copy(update={"prediction": CONSTANTS.get(q.question_type, "A"), "pruned": None})
        for q in whole
    ]
    result = scoring.score(rows, whole=whole)
    assert [round(result[key], 4) for key in ("overall", "debiased")] == [33.5696, 27.8437]
    assert result["constant_baseline"] == result["overall"]
    assert (result["partial"], len(result["tasks"])) == (False, 8)
    alone = scoring.score(rows)
    assert alone["debiased"] is None and "No debiased score" in alone["notes"][0]


def test_real_answers_get_each_harnesss_own_marks(reference_data, spatio):
    path = reference_data / "vsibench" / "gemini_predictions.jsonl"
    result = json.loads(spatio("vsi", "score", path, "--json").stdout)
    assert (round(result["overall"], 6), result["partial"]) == (48.134921, True)
    for question in read_questions(path):
        recorded = [question.score_thinking_in_space, question.score_lmms_eval_0_7_3]
        assert [scoring.mark(question, p(question)) for p in parsing.PARSERS.values()] == recorded


@pytest.mark.parametrize(
    ("prediction", "truth", "official", "lmms", "lenient"),
    [
        ("4", "5", 0.6, 0.6, 0.6),
        ("3", "2", 0.1, 0.1, 0.1),
        ("9.", "10", 0.9, 0.9, 0.9),
        ("3m", "3", 0, 1, 1),
        ("There are twenty-one", "21", 0, 1, 1),
        (".5", "0.5", 1, 0, 1),
        ("1,200", "1200", 0, 0, 1),
        ("nan", "3", 0, 0, 0),
        (None, "3", 0, 0, 0),
        ("a.", "A", 1, 1, 1),
        ("A chair", "A", 1, 1, 1),
        *(
            (text, "A", 0, 0, 1)
            for text in ("A)", "(A)", "**A**", "Answer: A", " A", "A.\n", "sofa")
        ),
        ("The answer is B.", "A", 0, 0, 0),
    ],
)
def test_each_parser_has_its_own_quirks(prediction, truth, official, lmms, lenient):
    parsers = [*parsing.PARSERS.values(), parsing.lenient]
    assert [mark(prediction, truth, parser) for parser in parsers] == [official, lmms, lenient]


ROWS = [row("A"), row("3", "4", 1, question="é"), row("B", "A", 2)]
LINES = "\n".join(map(json.dumps, ROWS))
FORMS = {
    "bom, crlf and blank lines": ("\ufeff" + LINES.replace("\n", "\r\n\r\n")).encode(),
    "utf-16": LINES.encode("utf-16"),
    "array": json.dumps(ROWS, indent=2).encode(),
    "numbers": LINES.replace('"3"', "3").replace('"4"', "4").replace('"0"', "0").encode(),
    "lmms-eval": "\n".join(json.dumps({"doc_id": 0, "vsibench_overall": r}) for r in ROWS).encode(),
    "older lmms-eval": json.dumps(
        {
            "logs": [
                {
                    "doc": {k: r[k] for k in r if k != "prediction"},
                    "filtered_resps": [r["prediction"]],
                }
                for r in ROWS
            ]
        }
    ).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, form):
    (tmp_path / "p").write_bytes(FORMS[form])
    assert read_questions(tmp_path / "p", answered=True) == [Question(**r) for r in ROWS]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (json.dumps(row("A", number="1")), "line 5: the id 1 is already on line 2"),
        (json.dumps(row("A", number=9, question_type="colour")), "line 5: question_type: 'colour'"),
        (json.dumps(row("1", "0", 9)), "line 5: ground_truth '0'"),
        (json.dumps(row("A", number=9)).replace("prediction", "p"), "line 5: it has no prediction"),
        ('{"id": 9, "data', "line 5: this is not valid JSON"),
    ],
)
def test_a_bad_row_is_named_by_its_line(tmp_path, line, cause):
    (tmp_path / "p").write_text(f"{LINES}\n\n{line}")
    with pytest.raises(SpatioError, match=cause):
        read_questions(tmp_path / "p", answered=True)


VLMEVALKIT = [
    ["index", "video", "question", "candidates", "answer", "question_type", "prediction"],
    [0, "scannet/scene0_00.mp4", "How far?", "", 1.5, "object_abs_distance", 1.4],
    [
        1,
        "arkitscenes/41069.mp4",
        "Which, of these?",
        "['A. café', 'B. bed']",
        "B",
        "route_planning",
        "B.",
    ],
    [2, "arkitscenes/41069.mp4", "How many?", "", 3, "object_counting", ""],
]


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".xlsx", ".json"])
def test_vlmevalkits_predictions_are_read_in_each_of_its_forms(tmp_path, suffix):
    path, (names, *rows) = tmp_path / f"a{suffix}", VLMEVALKIT
    if suffix == ".json":
        path.write_text(json.dumps([dict(zip(names, one, strict=True)) for one in rows]))
    elif suffix == ".xlsx":
        book = openpyxl.Workbook()
        for one in VLMEVALKIT:
            book.active.append([None if cell == "" else cell for cell in one])
        book.save(path)
    else:
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, "excel-tab" if suffix == ".tsv" else "excel").writerows(VLMEVALKIT)
    read = [
        (q.id, q.scene, q.options, q.ground_truth, q.prediction) for q in read_questions(path, True)
    ]
    assert read == [
        (0, ("scannet", "scene0_00"), None, "1.5", "1.4"),
        (1, ("arkitscenes", "41069"), ["A. café", "B. bed"], "B", "B."),
        (2, ("arkitscenes", "41069"), None, "3", ""),
    ]


def test_a_table_from_pandas_keeps_its_options_and_its_own_ids(tmp_path):
    (tmp_path / "a.csv").write_text(
        "index,id,dataset,scene_name,question_type,question,options,answer\n"
        """0,17,scannet,s,route_planning,Which?,"['A. left' ""B. Jo's""]",A\n"""
    )
    (read,) = read_questions(tmp_path / "a.csv")
    assert (read.id, read.scene, read.options) == (17, ("scannet", "s"), ["A. left", "B. Jo's"])


def test_an_lmms_eval_reply_may_be_nested_twice(tmp_path):
    document = {key: value for key, value in row("A").items() if key != "prediction"}
    (tmp_path / "a.jsonl").write_text(json.dumps({"doc": document, "filtered_resps": [["B"]]}))
    assert read_questions(tmp_path / "a.jsonl", True)[0].prediction == "B"


def scenes_of(rights, each=20):
    return [
        Question(**row("A" if right else "B", number=each * scene + n, scene_name=str(scene)))
        for scene, right in enumerate(rights)
        for n in range(each)
    ]


def test_the_interval_counts_scenes_and_not_questions():
    low, high = scoring.score(scenes_of([True, False] * 50))["interval"]
    assert (high - low) / 2 == pytest.approx(1.96 * 100 * np.sqrt(0.25 / 100), rel=0.1)


def test_a_paired_difference_sees_what_two_intervals_would_hide():
    rights = np.arange(100) < 50
    first, second = scenes_of(rights), scenes_of(rights | (np.arange(100) > 93))
    result = scoring.compare(first, second[::-1])
    assert result["difference"] == pytest.approx(6) and result["interval"][0] > 0
    assert scoring.score(first)["interval"][1] > result["second"]
