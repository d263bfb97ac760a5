import json
import os
import shutil
import socket
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from spatio_perception import load_answerer
from spatio_perception.vsi import dataset
from spatio_perception.vsi.run import Options, run
from spatio_robot import SpatioError
from spatio_robot.utils.ranks import Ranks
from spatio_sim.datasets.tabletop.generate import draw_table


@pytest.fixture
def go(tiny_backbone, tabletop):
    def go(out, data=tabletop, load=lambda: load_answerer(tiny_backbone, "cpu"), **options):
        return run(load, data, out, Options(frames=3, **options), Ranks())

    return go


def predictions(folder):
    return [json.loads(line) for line in (folder / "predictions.jsonl").read_text().splitlines()]


def test_a_run_logs_all_prefills_each_video_once_and_resumes(go, tiny_backbone, tmp_path):
    model, prefills = load_answerer(tiny_backbone, "cpu"), []
    prefill = model.prefill

    def counted(visuals):
        prefills.append(len(visuals.images))
        if len(prefills) == 2:
            raise KeyboardInterrupt
        return prefill(visuals)

    model.prefill = counted
    with pytest.raises(KeyboardInterrupt):
        go(tmp_path / "killed", load=lambda: model)
    summary = go(tmp_path / "killed", load=lambda: model)
    assert prefills == [3] * 4
    assert (summary["partial"], summary["benchmark"]) == (False, "tabletop")

    assert go(tmp_path / "grown", limit=1)["partial"]
    assert [go(tmp_path / "grown", limit=limit)["questions"] for limit in (20, 99, 5)] == [
        20,
        54,
        54,
    ]
    assert predictions(tmp_path / "grown") == predictions(tmp_path / "killed")
    choice = predictions(tmp_path / "grown")[10]
    assert len(choice["frame_indices"]) == choice["prompt"].count("<image>*4") == 3
    assert (
        f"These are frames of a video.\n{choice['question']}\nOptions:\n{choice['options'][0]}\n"
        f"{choice['options'][1]}\nAnswer with the option's letter from the given choices directly."
    ) in choice["prompt"]
    with pytest.raises(SpatioError, match=r"other settings \(input\)"):
        go(tmp_path / "grown", input="images")


def test_bad_videos_are_listed_before_the_model_loads(go, tabletop, tmp_path):
    data = shutil.copytree(tabletop, tmp_path / "data")
    (data / "tabletop/table00000.mp4").unlink()
    cut = data / "tabletop/table00002.mp4"
    cut.write_bytes(cut.read_bytes()[:50_000])
    with pytest.raises(
        SpatioError, match=r"(?s)2 of 3 videos.*00000.mp4 is missing.*00002.mp4 is not"
    ):
        go(tmp_path / "run", data, load=pytest.fail)
    summary = go(tmp_path / "run", data, skip_broken=True)
    assert (summary["questions"], summary["partial"]) == (18, True)


def test_the_hubs_archives_are_unpacked_as_needed(go, tabletop, tmp_path, monkeypatch):
    remote = tmp_path / "remote"
    remote.mkdir()
    shutil.copy(tabletop / "test.jsonl", remote)
    (remote / "pruned_ids.txt").write_text("0\n2\n")
    with zipfile.ZipFile(remote / "tabletop.zip", "w") as archive:
        for video in tabletop.glob("tabletop/*"):
            archive.write(video, f"tabletop/{video.name}")
    monkeypatch.setattr(dataset, "_download", lambda name: remote / name)
    monkeypatch.setattr("huggingface_hub.constants.HF_HOME", str(tmp_path / "home"))
    assert go(tmp_path / "run", None, limit=4)["debiased"] is not None
    assert [row["pruned"] for row in predictions(tmp_path / "run")] == [True, False, True, False]
    ours, theirs = tmp_path / "home/spatio/vsibench", tmp_path / "home/vsibench"
    assert [path.name for path in ours.glob("*/*")] == ["table00000.mp4"] and not theirs.exists()

    ours.rename(theirs)
    assert go(tmp_path / "again", None, limit=4)["questions"] == 4 and not ours.exists()


@pytest.mark.thorough
def test_two_processes_give_the_results_of_one(go, tiny_backbone, tabletop, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launcher = [Path(sys.executable).with_name("accelerate"), "launch", "--multi_gpu"]
    launcher += [
        "--num_processes",
        2,
        "--main_process_ip",
        "127.0.0.1",
        "--main_process_port",
        port,
    ]
    words = ["vsi", "run", "--model", tiny_backbone, "--data", tabletop, "--frames", 3, "--json"]
    done = subprocess.run(
        map(
            str,
            [*launcher, "-m", "spatio_cli", *words, "--device", "cpu", "--out", tmp_path / "two"],
        ),
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["processes"] == 2
    ranks = {json.loads(path.read_text())["rank"] for path in tmp_path.glob("two/videos/*/*")}
    assert ranks == {0, 1}
    go(tmp_path / "one")
    assert predictions(tmp_path / "two") == predictions(tmp_path / "one")


def test_tabletop_answers_are_balanced_and_true_to_the_simulator():
    tables = [draw_table(0, number) for number in range(10)]
    rows = [row for _, _, questions in tables for row in questions]
    for kind in {row["question_type"] for row in rows if row["options"]} | {"object_counting"}:
        counts = Counter(row["ground_truth"] for row in rows if row["question_type"] == kind)
        assert len(counts) > 1 and max(counts.values()) - min(counts.values()) <= 1, kind
    for world, _, questions in tables:
        places = {
            item.name: world.pose_of(n).translation for n, item in enumerate(world.layout.items)
        }
        for row in questions:
            text = row["question"]
            named = [
                places[name] for name in sorted(filter(text.__contains__, places), key=text.index)
            ]
            if row["question_type"] == "object_abs_distance":
                distance = np.linalg.norm(named[0] - named[1])
                assert float(row["ground_truth"]) == pytest.approx(distance, abs=1e-3)
            if row["question_type"] == "object_rel_direction_hard":
                ahead, towards = ((place - named[0]) * [1, 1, 0] for place in named[1:])
                side = "left" if np.cross(ahead, towards)[2] > 0 else "right"
                truth = (
                    f"{row['ground_truth']}. {'front' if ahead @ towards > 0 else 'back'}-{side}"
                )
                assert truth in row["options"]


def test_the_commands_ask_about_a_video_chart_a_run_and_compare_two(
    go, spatio, tiny_backbone, tabletop, tmp_path
):
    video = tabletop / "tabletop/table00000.mp4"
    asked = spatio("ask", video, "--question", "why?", "--model", tiny_backbone, "--json")
    assert json.loads(asked.stdout)["frame_indices"] == [0, 6, 13, 20, 26, 33, 40, 47]

    go(tmp_path / "run")
    perfect = [row | {"prediction": row["ground_truth"]} for row in predictions(tmp_path / "run")]
    (tmp_path / "perfect.json").write_text(json.dumps(perfect))
    scored = spatio("vsi", "score", "perfect.json", "--chart", "chart.svg")
    assert "100.00" in scored.stdout and "no VSI-Bench score" in scored.stdout
    assert "100.0" in "".join(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    compared = json.loads(spatio("vsi", "compare", "run", "perfect.json", "--json").stdout)
    assert compared["difference"] == pytest.approx(100 - compared["first"])
