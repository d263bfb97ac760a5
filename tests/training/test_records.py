import json

import numpy as np
import pytest
from PIL import Image
from spatio_perception.data.conversations import open_sets
from spatio_robot.utils.ranks import Ranks

TURNS = [
    {"role": "user", "content": "<image>\nCombien y a-t-il de dés ?"},
    {"role": "assistant", "content": "2"},
]
GOOD = json.dumps({"messages": TURNS, "images": ["a.png"]}, ensure_ascii=False)


@pytest.fixture(autouse=True)
def picture(tmp_path):
    Image.fromarray(np.zeros((30, 40, 3), np.uint8)).save(tmp_path / "a.png")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\n\n"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, ending):
    (tmp_path / "chat.jsonl").write_bytes(ending.join([GOOD, GOOD]).encode(encoding))
    (dataset,) = open_sets([tmp_path / "chat.jsonl"], tmp_path / "imported", Ranks())
    assert dataset.manifest.frames == 1
    assert dataset.exchange(0).threads == [[["Combien y a-t-il de dés ?", "2"]]] * 2


def test_every_bad_record_is_reported_by_line_before_anything_starts(command, tmp_path):
    bad = {
        "not valid JSON": GOOD[:-9],
        "gone.png": GOOD.replace("a.png", "gone.png"),
        "ending with the assistant": json.dumps({"messages": TURNS[:1], "images": ["a.png"]}),
        'either "images"': json.dumps({"messages": TURNS}),
        "not UTF-8": GOOD.replace("é", "\udce9"),
        "answer is empty": GOOD.replace('"2"', '" "'),
    }
    text = "\n".join([GOOD, "", *bad.values(), GOOD])
    (tmp_path / "chat.jsonl").write_text(text, "utf-8", "surrogateescape")
    _, *faults = command("train", "--data", "chat.jsonl", status=2).splitlines()
    for number, (cause, fault) in enumerate(zip(bad, faults, strict=True), 3):
        assert f"line {number}: " in fault
        assert cause in fault
    assert not (tmp_path / "runs").exists()
