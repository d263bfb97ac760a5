"""The real lmms-eval, with its own VSI-Bench prompts and scorer, on a small local set."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spatio_perception import load_answerer
from spatio_perception.vsi import parsing, scoring
from spatio_perception.vsi.questions import Question, read_questions
from spatio_perception.vsi.run import Options, run
from spatio_robot.utils.ranks import Ranks

lmms_eval = pytest.importorskip("lmms_eval", reason="it needs the lmms-eval extra")

TASK = """
task: tabletop
dataset_path: json
dataset_kwargs: {{data_files: {{test: {questions}}}}}
test_split: test
output_type: generate_until
doc_to_visual: !function theirs.vsibench_doc_to_visual
doc_to_text: !function theirs.vsibench_doc_to_text
doc_to_target: ground_truth
generation_kwargs: {{max_new_tokens: 16, do_sample: false}}
process_results: !function theirs.vsibench_process_results
metric_list:
  - {{metric: vsibench_overall, aggregation: !function theirs.vsibench_aggregate_overall, higher_is_better: true}}
"""


@pytest.mark.thorough
def test_lmms_eval_finds_our_model_and_gets_our_answers_and_score(
    tiny_backbone, tabletop, tmp_path
):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "tasks/tabletop.yaml").write_text(TASK.format(questions=tabletop / "test.jsonl"))
    (tmp_path / "tasks/theirs.py").write_text("from lmms_eval.tasks.vsibench.utils import *\n")
    (tmp_path / "vsibench").symlink_to(tabletop)
    words = ["--model", "spatio", "--model_args", f"pretrained={tiny_backbone},frames=3"]
    words += [
        "--tasks",
        "tabletop",
        "--include_path",
        "tasks",
        "--log_samples",
        "--output_path",
        "logs",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "lmms_eval", *words],
        cwd=tmp_path,
        env={**os.environ, "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    logs = list(tmp_path.glob("logs/**/*samples_tabletop.jsonl"))
    assert logs, done.stdout[-3000:] + done.stderr[-3000:]
    theirs = read_questions(logs[0], answered=True)
    summary = run(
        lambda: load_answerer(tiny_backbone), tabletop, tmp_path / "run", Options(3), Ranks()
    )
    ours = read_questions(Path(summary["predictions"]))
    assert {row.id: row.prediction for row in theirs} == {row.id: row.prediction for row in ours}
    results = json.loads(next(tmp_path.glob("logs/**/*results.json")).read_text())
    assert 100 * results["results"]["tabletop"]["vsibench_overall,none"] == pytest.approx(
        scoring.score(theirs, "lmms-eval")["overall"], abs=1e-4
    )


WORDS = [
    "1",
    "2.5",
    "-3",
    ".",
    ",",
    " ",
    " ",
    "-",
    "m",
    "one",
    "Twenty",
    "hundred",
    "thousand",
    "and",
]


def test_our_lmms_eval_parser_and_totals_are_lmms_evals(tabletop):
    from lmms_eval.tasks.vsibench import utils

    rows = read_questions(tabletop / "test.jsonl")

    @settings(max_examples=1500)
    @given(st.lists(st.sampled_from(WORDS), max_size=8).map("".join))
    def same_number(text):
        row = rows[0].model_copy(update={"prediction": text})
        assert parsing.PARSERS["lmms-eval"](row) == utils.extract_number(text)

    same_number()
    replies = ["A", "b.", "C. left", "about three", "0.3 m", "4", "2"]
    docs = [
        utils.vsibench_process_results(row.model_dump(), [replies[row.id % 7]])["vsibench_overall"]
        for row in rows
    ]
    ours = scoring.score([Question(**doc) for doc in docs], "lmms-eval")["overall"]
    assert 0 < round(ours / 100, 6) == utils.vsibench_aggregate_overall(docs)
    assert [row.to_prompt() for row in rows] == list(map(utils.vsibench_doc_to_text, docs))
