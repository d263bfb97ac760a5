import json

import av
import pytest
from spatio_perception import Perceiver
from spatio_robot import SpatioError
from spatio_sim.benchmarks import episodes, perceiving_speed
from spatio_sim.benchmarks.eval_policies import load_eval_policy
from spatio_sim.benchmarks.perception import bench_perception
from spatio_sim.benchmarks.statistics import wilson_interval


def bench_episodes(task, policy, seeds, perceiver, out, batch=1):
    evaluated = load_eval_policy(policy, lambda _: perceiver, "cpu")
    return episodes.bench_episodes(task, evaluated, seeds, out, batch=batch)


def records(folder):
    return sorted((folder / "episodes.jsonl").read_text().splitlines())


def test_wilson_intervals_match_the_formula():
    assert wilson_interval(45, 50) == pytest.approx([0.7864, 0.9565], abs=1e-4)
    assert wilson_interval(0, 10) == pytest.approx([0, 0.2775], abs=1e-4)


@pytest.mark.thorough
def test_results_do_not_depend_on_order_a_kill_or_batching(shipped, tmp_path):
    whole = bench_episodes("lift", "skills", range(3), shipped, tmp_path / "whole", batch=3)
    bench_episodes("lift", "skills", range(2, 3), shipped, tmp_path / "parts")
    with (tmp_path / "parts/episodes.jsonl").open("a") as file:
        file.write('{"seed": 0, "succ')
    parts = bench_episodes("lift", "skills", range(3), shipped, tmp_path / "parts")
    for pair in zip(records(tmp_path / "parts"), records(tmp_path / "whole"), strict=True):
        alone, batched = map(json.loads, pair)
        assert alone.pop("objects") == batched.pop("objects")
        assert alone == pytest.approx(batched, abs=0.05)  # a batch may round differently
    assert parts["success_rate"] == whole["success_rate"] >= 2 / 3
    with pytest.raises(SpatioError, match=r"other settings \(task\)"):
        bench_episodes("stack", "skills", range(3), shipped, tmp_path / "parts")


@pytest.mark.thorough
def test_with_the_wrong_image_it_fails_and_the_report_shows_why(shipped, tmp_path):
    summary = bench_episodes("place", "wrong-image", range(1), shipped, tmp_path)
    assert (summary["success_rate"], sum(summary["failures"].values())) == (0, 1)
    assert 'src="clips/0.mp4"' in (tmp_path / "report.html").read_text()
    with av.open(str(tmp_path / "clips/0.mp4")) as clip:
        assert clip.streams.video[0].frames > 30


@pytest.mark.thorough
def test_perception_beats_its_trivial_baselines(shipped, tmp_path):
    rows = {row["name"]: row for row in bench_perception(shipped, range(6), tmp_path)["rows"]}
    for name in (
        "right object",
        "absent object reported absent",
        "aligned position error, median",
        "depth AbsRel before alignment",
    ):
        row = rows[name]
        assert (row["ours"] > row["baseline"]) == row["higher_is_better"], name
        assert row["interval"][0] <= row["ours"] <= row["interval"][1]


@pytest.mark.thorough
def test_the_speed_rows_count_what_they_time(tiny_model):
    perceiver = Perceiver.load(tiny_model, "cpu")
    watch = perceiving_speed.Stopwatch(perceiver)
    watch.time = lambda work: (work(), 990.0)
    frame = perceiving_speed.frame_row(perceiver, watch, frames=2)
    stream = perceiving_speed.stream_row(perceiver, watch, films=1, slides=1)
    assert (frame["ours"], frame["speedup"], frame["position_error"]["frames"]) == (990, 1, 2)
    # At a second an update, a film of 10 to 20 seconds has as many.
    assert 10 < stream["updates"] < 20
    assert 0 < stream["matmul_share"] < frame["matmul_share"]
    assert stream["error_with_delay"]["stream"]["frames"] > 10


def test_another_arm_is_benchmarked_with_its_mishaps_counted(command, tmp_path):
    arguments = [
        "bench",
        "sim",
        "--task",
        "place",
        "--policy",
        "oracle",
        "--arm",
        "panda",
        "--out",
        "run",
    ]
    summary = command(*arguments, "--episodes", "1")
    rates = ("success_rate", "disturbed_rate", "safety_stop_rate", "false_success_rate")
    assert [summary[key] for key in rates] == [1, 0, 0, 0]
    first = json.loads(records(tmp_path / "run")[0])
    failed = {**first, "success": False, "cause": "unnoticed_miss"}
    more = [
        {**failed, "seed": 1, "disturbed": True},
        {**failed, "seed": 2},
        {**failed, "seed": 3, "outcome": "stopped"},
    ]
    with (tmp_path / "run/episodes.jsonl").open("a") as file:
        file.writelines(json.dumps(row) + "\n" for row in more)
    summary = command(*arguments, "--episodes", "4")
    assert [summary[key] for key in rates] == [0.25, 0.25, 0.25, 0.5]
    assert "other settings" in command(*arguments, "--arm", "ur5e", status=2)
    assert "Unknown sensor" in command(*arguments, "--sensor", "lidar", status=2)
